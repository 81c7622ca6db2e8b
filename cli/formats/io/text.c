#include "formats/io/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The largest double, written out in full by "%f", has 309 digits before its point. */
enum {
    LONGEST_NUMBER = 400
};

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

void span_skip_space(span *rest)
{
    while (rest->begin < rest->end && is_space(*rest->begin))
        rest->begin++;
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
    const char *c = rest->begin;
    while (c < rest->end && *c != '\n' && *c != '\r')
        c++;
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

/* Drops a leading sign, and says whether it was a minus. */
static bool take_sign(span *text)
{
    if (span_size(*text) == 0 || (*text->begin != '-' && *text->begin != '+'))
        return false;
    return *text->begin++ == '-';
}

bool span_to_integer(span text, int64_t *value)
{
    int64_t sign = take_sign(&text) ? -1 : 1;
    *value = 0;
    for (const char *c = text.begin; c < text.end; c++)
        if (!is_digit(*c) || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, sign * (*c - '0'), value))
            return false;
    return span_size(text) > 0;
}

/* Most numbers in files are plain decimals of up to 15 digits. Both their digits and the power of
 * ten are exact doubles, so one division rounds correctly, several times faster than strtod. */
static bool short_decimal(span text, double *value)
{
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    bool negative = take_sign(&text);
    const char *point = NULL;
    int64_t digits = 0;
    int count = 0;
    for (const char *c = text.begin; c < text.end; c++) {
        if (*c == '.' && !point)
            point = c;
        else if (is_digit(*c) && ++count <= 15)
            digits = 10 * digits + (*c - '0');
        else
            return false;
    }
    double magnitude = (double)digits / powers[point ? text.end - point - 1 : 0];
    *value = negative ? -magnitude : magnitude;
    return count > 0;
}

static bool any_real(span text, bool single, double *value)
{
    char copy[LONGEST_NUMBER + 1];
    size_t length = span_size(text);
    if (length == 0 || length > LONGEST_NUMBER || is_space(*text.begin))
        return false;
    for (size_t i = 0; i < length; i++) {
        char c = text.begin[i];
        if (c == 'x' || c == 'X')
            return false;
        copy[i] = c == 'd' || c == 'D' ? 'e' : c;
    }
    copy[length] = '\0';

    char *end;
    errno = 0;
    *value = single ? strtof(copy, &end) : strtod(copy, &end);
    return end == copy + length && !(errno == ERANGE && isinf(*value));
}

bool span_to_double(span text, double *value)
{
    return short_decimal(text, value) || any_real(text, false, value);
}

/* Rounding to double and then to float goes wrong only from a double halfway between floats. */
static bool halfway_between_floats(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits & 0x1fffffff) == 0x10000000;
}

bool span_to_float(span text, float *value)
{
    double wide;
    if ((!short_decimal(text, &wide) || halfway_between_floats(wide)) &&
        !any_real(text, true, &wide))
        return false;
    *value = (float)wide;
    return true;
}
