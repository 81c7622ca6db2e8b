#include "formats/io/quote.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void csv_write_text(FILE *stream, const char *text)
{
    char first = text[strspn(text, " \t\r\n")];
    bool formula = first && strchr("=+-@", first);
    if (!formula && !strpbrk(text, ",;\"\t\r\n") && text[0] != ' ') {
        fputs(text, stream);
        return;
    }
    fputs(formula ? "\"'" : "\"", stream);
    for (const char *c = text; *c; c++) {
        if (*c == '"')
            putc('"', stream);
        putc(*c, stream);
    }
    putc('"', stream);
}

/* The length of the well-formed UTF-8 character at `c`, or 0. */
static size_t character_length(const uint8_t *c)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (c[0] < 0x80)
        return 1;
    if (c[0] < 0xc0 || c[0] >= 0xf8)
        return 0;
    size_t length = 2 + (c[0] >= 0xe0) + (c[0] >= 0xf0);
    uint32_t code = c[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((c[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (c[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code < 0xe000;
    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

void json_write_text(FILE *stream, const char *text)
{
    putc('"', stream);
    for (const uint8_t *c = (const uint8_t *)text; *c;) {
        size_t length = character_length(c);
        if (length == 0)
            fputs("\\ufffd", stream);
        else if (*c == '"' || *c == '\\')
            fprintf(stream, "\\%c", *c);
        else if (*c < ' ')
            fprintf(stream, "\\u%04x", *c);
        else
            fwrite(c, 1, length, stream);
        c += length ? length : 1;
    }
    putc('"', stream);
}

void csv_write_number(FILE *stream, double value)
{
    char text[32] = "nan";
    for (int digits = 15; digits <= 17 && !isnan(value); digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    fputs(text, stream);
}

void json_write_number(FILE *stream, double value)
{
    if (isfinite(value))
        csv_write_number(stream, value);
    else
        fputs("null", stream);
}

void json_write_members(FILE *stream, const json_member *members)
{
    for (; members->name; members++) {
        fprintf(stream, ", \"%s\": ", members->name);
        json_write_number(stream, members->value);
    }
}
