#include "formats/io/quote.h"

#include <math.h>
#include <stdbool.h>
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
