#include "formats/mesh/legacy_stream.h"

#include "failure.h"
#include "formats/io/bytes.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

span legacy_take_keyword(legacy_stream *stream)
{
    span word = span_take_word(&stream->rest);
    while (span_starts_with(word, "#")) {
        span_take_line(&stream->rest);
        word = span_take_word(&stream->rest);
    }
    return word;
}

bool legacy_accept(legacy_stream *stream, const char *keyword)
{
    span rest = stream->rest;
    if (!span_is(span_take_word(&rest), keyword))
        return false;
    stream->rest = rest;
    return true;
}

bool legacy_take_count(legacy_stream *stream, int64_t *count)
{
    span word = span_take_word(&stream->rest);
    if (!span_to_integer(word, count) || *count < 0)
        return FAIL("\"%.*s\" stands where a count should; write a whole number", SPAN_SHOWN(word));
    return true;
}

void legacy_take_name(legacy_stream *stream, char *name, size_t capacity)
{
    span word = span_take_word(&stream->rest);
    size_t length = 0;
    for (const char *c = word.begin; c < word.end && length + 1 < capacity; c++) {
        bool escape =
            *c == '%' && word.end - c > 2 && isxdigit((uint8_t)c[1]) && isxdigit((uint8_t)c[2]);
        name[length++] = escape ? (char)strtol((char[]){c[1], c[2], '\0'}, NULL, 16) : *c;
        c += escape ? 2 : 0;
    }
    name[length] = '\0';
}

static bool cut_short(int64_t count)
{
    return FAIL("the file ends before its %" PRId64 " values do; the count is wrong or the file "
                "is cut short",
                count);
}

static bool skip_bytes(legacy_stream *stream, uint64_t count)
{
    if (count > span_size(stream->rest))
        return false;
    stream->rest.begin += count;
    return true;
}

/* The top two bits of a string's length say whether that takes 8, 4, 2 or 1 bytes. */
static bool skip_binary_string(legacy_stream *stream)
{
    const char *length = stream->rest.begin;
    int size = 8 >> ((uint8_t)*length >> 6);
    return skip_bytes(stream, (uint64_t)size) &&
           skip_bytes(stream,
                      unsigned_from_bytes(length, size, true) & UINT64_MAX >> (66 - 8 * size));
}

static bool skip_strings(legacy_stream *stream, int64_t count, bool binary)
{
    span_take_line(&stream->rest);
    for (int64_t i = 0; i < count; i++) {
        if (span_size(stream->rest) == 0 || (binary && !skip_binary_string(stream)))
            return cut_short(count);
        if (!binary)
            span_take_line(&stream->rest);
    }
    return true;
}

static bool skip_words(legacy_stream *stream, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (span_size(span_take_word(&stream->rest)) == 0)
            return cut_short(count);
    return true;
}

static bool take_values(legacy_stream *stream, span type_name, int64_t count, numbers *array)
{
    ferry_type type = number_type_named(type_name);
    bool bits = span_is(type_name, "bit");
    if (!array && (span_is(type_name, "string") || span_is(type_name, "utf8_string")))
        return skip_strings(stream, count, stream->binary);
    if (!array && span_is(type_name, "variant"))
        return skip_strings(stream, count, false);
    if (!type && (array || !bits))
        return FAIL("\"%.*s\" is not a type of number; use one such as float or int",
                    SPAN_SHOWN(type_name));
    if (!stream->binary)
        return array ? numbers_from_text(array, count, type, &stream->rest)
                     : skip_words(stream, count);

    span_take_line(&stream->rest);
    const char *bytes = stream->rest.begin;
    if (!skip_bytes(stream, (uint64_t)(bits ? (count + 7) / 8 : count * ferry_type_bytes(type))))
        return cut_short(count);
    return !array || numbers_from_bytes(array, count, type, bytes, true);
}

/* It ends at a blank line, though the name of a component may be one too. */
static void skip_metadata(legacy_stream *stream, int64_t components)
{
    span_take_line(&stream->rest);
    for (;;) {
        span line = span_take_line(&stream->rest);
        span word = span_take_word(&line);
        if (span_size(word) == 0)
            return;
        if (span_is(word, "COMPONENT_NAMES"))
            for (int64_t i = 0; i < components && span_size(stream->rest) > 0; i++)
                span_take_line(&stream->rest);
    }
}

bool legacy_take_array(legacy_stream *stream, span type, int64_t tuples, int64_t components,
                       numbers *array)
{
    int64_t count;
    if (__builtin_mul_overflow(tuples, components, &count) || count > INT64_MAX / 8)
        return cut_short(tuples);
    if (!take_values(stream, type, count, array))
        return false;
    if (legacy_accept(stream, "METADATA"))
        skip_metadata(stream, components);
    return true;
}
