/* Pieces of text that is not terminated, and the numbers in them. */
#ifndef CLI_FORMATS_IO_TEXT_H
#define CLI_FORMATS_IO_TEXT_H

#include "formats/io/input.h"

#include <string.h>

typedef struct span {
    const char *begin;
    const char *end;
} span;

/* The arguments of "%.*s", cut to what fits in a message. */
#define SPAN_SHOWN(text) (int)(span_size(text) < 40 ? span_size(text) : 40), (text).begin

static inline size_t span_size(span text)
{
    return (size_t)(text.end - text.begin);
}

static inline bool span_holds(span text, char c)
{
    return memchr(text.begin, c, span_size(text)) != NULL;
}

static inline bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

span span_of(const char *string);

/* The whole file, less a UTF-8 byte-order mark. */
span span_of_input(const input *file);

/* Whether `text` is, or starts with, `word`, in either case. */
bool span_is(span text, const char *word);
bool span_starts_with(span text, const char *word);

/* Likewise, whether it is one of `words`, which are separated by bars. */
bool span_is_among(span text, const char *words);

void span_skip_space(span *rest);
span span_trimmed(span text); /* of the blanks at both ends */

/* These take a piece from the front of `rest`. A word is empty at the end of the text. A line ends
 * at LF, CRLF or CR, which is dropped. */
span span_take_word(span *rest);
span span_take_line(span *rest);

/* The number, from 1, of the line of `whole` on which `place` lies. */
int64_t span_line_number(span whole, const char *place);

/* Whether all of `text` is a number; the result is correctly rounded. Reals may be "inf" or "nan",
 * and may have Fortran's exponent, as in 1.5D+03. One too large for its type is not a number. */
bool span_to_integer(span text, int64_t *value);
bool span_to_double(span text, double *value);
bool span_to_float(span text, float *value);

#endif
