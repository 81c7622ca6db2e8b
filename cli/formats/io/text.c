#include "formats/io/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The largest double, written out in full by "%f", has 309 digits before its point. */
enum {
    LONGEST_NUMBER = 400
};

#define LINE_STRETCH 256

span span_of(const char *string)
{
    return (span){string, string + strlen(string)};
}

span span_of_input(const input *file)
{
    const char *begin = (const char *)file->bytes;
    return (span){begin + (input_starts_with(file, "\xef\xbb\xbf") ? 3 : 0), begin + file->size};
}

bool span_starts_with(span text, const char *word)
{
    size_t length = strlen(word);
    return span_size(text) >= length && strncasecmp(text.begin, word, length) == 0;
}

bool span_is(span text, const char *word)
{
    return span_size(text) == strlen(word) && span_starts_with(text, word);
}

bool span_is_among(span text, const char *words)
{
    for (size_t length; *words; words += length + (words[length] == '|')) {
        length = strcspn(words, "|");
        if (length == span_size(text) && strncasecmp(text.begin, words, length) == 0)
            return true;
    }
    return false;
}

void span_skip_space(span *rest)
{
    while (rest->begin < rest->end && is_space(*rest->begin))
        rest->begin++;
}

span span_trimmed(span text)
{
    span_skip_space(&text);
    while (text.end > text.begin && is_space(text.end[-1]))
        text.end--;
    return text;
}

span span_take_word(span *rest)
{
    span_skip_space(rest);
    const char *begin = rest->begin;
    const char *c = begin;
    while (c < rest->end && !is_space(*c))
        c++;
    rest->begin = c;
    return (span){begin, c};
}

span span_take_line(span *rest)
{
    /* In short stretches, as a file may have none of one kind of line end. */
    const char *c = rest->begin;
    for (span stretch = {c, c}; c == stretch.end && c < rest->end;) {
        stretch.begin = stretch.end;
        stretch.end =
            rest->end - stretch.begin > LINE_STRETCH ? stretch.begin + LINE_STRETCH : rest->end;
        const char *feed = memchr(stretch.begin, '\n', span_size(stretch));
        c = feed ? feed : stretch.end;
        const char *carriage = memchr(stretch.begin, '\r', (size_t)(c - stretch.begin));
        c = carriage ? carriage : c;
    }
    span line = {rest->begin, c};
    if (c < rest->end && *c == '\r')
        c++;
    if (c < rest->end && *c == '\n')
        c++;
    rest->begin = c;
    return line;
}

int64_t span_line_number(span whole, const char *place)
{
    int64_t number = 1;
    while (span_take_line(&whole).end < place && span_size(whole) > 0)
        number++;
    return number;
}

/* The C library's parsers want a terminated string, and would pass over blanks. */
static bool terminate(span text, char copy[LONGEST_NUMBER + 1])
{
    size_t length = span_size(text);
    if (length == 0 || length > LONGEST_NUMBER || is_space(*text.begin))
        return false;
    memcpy(copy, text.begin, length);
    copy[length] = '\0';
    errno = 0;
    return true;
}

bool span_to_integer(span text, int64_t *value)
{
    char copy[LONGEST_NUMBER + 1];
    char *end;
    if (!terminate(text, copy))
        return false;
    *value = strtoll(copy, &end, 10);
    return end == copy + span_size(text) && errno == 0;
}

static bool to_real(span text, bool single, double *value)
{
    char copy[LONGEST_NUMBER + 1];
    char *end;
    if (!terminate(text, copy))
        return false;
    *value = single ? strtof(copy, &end) : strtod(copy, &end);
    if (*end == 'd' || *end == 'D') {
        *end = 'e';
        *value = single ? strtof(copy, &end) : strtod(copy, &end);
    }
    bool hexadecimal =
        tolower((uint8_t)copy[1 + (copy[1] == '0')]) == 'x'; /* 0x10 is more likely a size */
    return end == copy + span_size(text) && !hexadecimal && !(errno == ERANGE && isinf(*value));
}

bool span_to_double(span text, double *value)
{
    return to_real(text, false, value);
}

bool span_to_float(span text, float *value)
{
    double wide;
    if (!to_real(text, true, &wide))
        return false;
    *value = (float)wide;
    return true;
}
