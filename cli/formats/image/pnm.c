/* PBM, PGM, PPM and PAM, as text or binary. A file may hold several images, one after another.
 * Netpbm's own library ends the program on an error, and is partly under the GPL. */
#include "formats/image/codec.h"

#include "failure.h"
#include "formats/io/bytes.h"
#include "formats/io/text.h"

#include <math.h>

typedef struct decoder {
    const input *file;
    span rest;
    bool is_text;
    bool is_bitmap; /* in which 1 is black, and eight pixels share a byte */
    bool has_alpha;
    int64_t width;
    int64_t height;
    int64_t channels;
    int64_t brightest;
} decoder;

static bool cannot_decode(const decoder *reader, const char *cause)
{
    return FAIL("%s: byte %td: cannot decode this PNM (%s); copy or save it again",
                reader->file->name, reader->rest.begin - (const char *)reader->file->bytes, cause);
}

static void skip_comments(span *rest)
{
    for (span_skip_space(rest); span_starts_with(*rest, "#"); span_skip_space(rest))
        span_take_line(rest);
}

/* The pixels of a text bitmap need nothing between them. */
static bool take_number(span *rest, bool one_digit, int64_t *value)
{
    skip_comments(rest);
    span digits = {rest->begin, rest->begin};
    while (digits.end < rest->end && is_digit(*digits.end) &&
           !(one_digit && span_size(digits) == 1))
        digits.end++;
    rest->begin = digits.end;
    return span_to_integer(digits, value);
}

static bool read_named_fields(decoder *reader)
{
    span *rest = &reader->rest;
    for (;;) {
        skip_comments(rest);
        span name = span_take_word(rest);
        int64_t *field = span_is(name, "WIDTH")    ? &reader->width
                         : span_is(name, "HEIGHT") ? &reader->height
                         : span_is(name, "DEPTH")  ? &reader->channels
                         : span_is(name, "MAXVAL") ? &reader->brightest
                                                   : NULL;
        if (span_is(name, "TUPLTYPE"))
            reader->has_alpha = span_is_among(span_take_word(rest),
                                              "RGB_ALPHA|GRAYSCALE_ALPHA|BLACKANDWHITE_ALPHA");
        else if (!field || !take_number(rest, false, field))
            return span_is(name, "ENDHDR");
    }
}

static bool read_header(decoder *reader)
{
    span *rest = &reader->rest;
    if (span_size(*rest) < 2 || rest->begin[0] != 'P' || rest->begin[1] < '1' ||
        rest->begin[1] > '7')
        return cannot_decode(reader, "what follows the pixels is not another image");
    int kind = rest->begin[1] - '0';
    const char *start = rest->begin;
    rest->begin += 2;
    *reader = (decoder){reader->file,
                        *rest,
                        .is_text = kind <= 3,
                        .is_bitmap = kind == 1 || kind == 4,
                        .channels = kind % 3 == 0 ? 3 : 1,
                        .brightest = 1};
    bool ok = kind == 7 ? read_named_fields(reader)
                        : take_number(rest, false, &reader->width) &&
                              take_number(rest, false, &reader->height) &&
                              (reader->is_bitmap || take_number(rest, false, &reader->brightest));
    if (!ok || span_size(*rest) == 0 || reader->brightest < 1 || reader->brightest > UINT16_MAX ||
        reader->channels <= reader->has_alpha)
        return cannot_decode(reader, "its header is damaged");
    /* One blank ends the header; or two, from a writer whose every line has ended so. */
    bool crlf =
        span_starts_with(*rest, "\r\n") && memmem(start, (size_t)(rest->begin - start), "\r\n", 2);
    rest->begin += reader->is_text ? 0 : 1 + crlf;
    return true;
}

static bool take_sample(decoder *reader, int64_t x, int64_t *value)
{
    span *rest = &reader->rest;
    if (reader->is_text)
        return take_number(rest, reader->is_bitmap, value) ||
               cannot_decode(reader, "a number is missing");
    int size = reader->brightest > UINT8_MAX ? 2 : 1;
    *value = (int64_t)unsigned_from_bytes(rest->begin, size, true);
    if (reader->is_bitmap)
        *value = *value >> (7 - x % 8) & 1;
    if (!reader->is_bitmap || x % 8 == 7 || x == reader->width - 1)
        rest->begin += size;
    return true;
}

/* Fewer than 8 bits are stretched to 8, as in a PNG. More are left as they are. */
static bool read_pixels(decoder *reader, const ferry_array *pixels)
{
    int64_t brightest = reader->brightest;
    int64_t row = reader->width * reader->channels;
    for (int64_t y = 0, at = 0; y < reader->height; y++) {
        for (int64_t x = 0; x < row; x++, at++) {
            int64_t value;
            if (!take_sample(reader, x, &value))
                return false;
            if (value > brightest)
                return cannot_decode(reader, "a sample is above the header's maximum");
            value ^= reader->is_bitmap;
            if (pixels->type == FERRY_UINT16)
                ((uint16_t *)pixels->data)[at] = (uint16_t)value;
            else
                ((uint8_t *)pixels->data)[at] =
                    (uint8_t)(brightest == UINT8_MAX
                                  ? value
                                  : (value * UINT8_MAX + brightest / 2) / brightest);
        }
    }
    return true;
}

static bool read_image(decoder *reader, const image_sink *sink)
{
    if (!read_header(reader))
        return false;
    ferry_type type = reader->brightest > UINT8_MAX ? FERRY_UINT16 : FERRY_UINT8;
    double row_bytes = (double)reader->width * (double)reader->channels;
    if (!reader->is_text)
        row_bytes =
            reader->is_bitmap ? ceil(row_bytes / 8) : row_bytes * (double)ferry_type_bytes(type);
    double before = (double)(reader->file->size - span_size(reader->rest));
    image_stack stack = {.has_alpha = reader->has_alpha};
    bool ok = image_check_claim(reader->file, reader->height, reader->width,
                                before + row_bytes * (double)reader->height) &&
              image_allocate(reader->file, sink, type, reader->height, reader->width,
                             reader->channels, &stack) &&
              read_pixels(reader, &stack.pixels);
    return image_deliver(sink, ok, stack, 1);
}

bool image_decode_pnm(const input *file, const image_sink *sink)
{
    decoder reader = {.file = file, .rest = span_of_input(file)};
    do {
        if (!read_image(&reader, sink))
            return false;
        skip_comments(&reader.rest);
    } while (span_size(reader.rest) > 0);
    return true;
}
