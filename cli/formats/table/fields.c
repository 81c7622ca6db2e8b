#include "formats/table/fields.h"

#include <ctype.h>
#include <string.h>

bool field_could_group_thousands(span number)
{
    number.begin += span_starts_with(number, "-") || span_starts_with(number, "+");
    if (span_size(number) < 5 || span_size(number) > 7 || *number.begin == '0')
        return false;
    const char *mark = number.end - 4;
    return (*mark == ',' || *mark == '.') && is_digit(mark[2]) && is_digit(mark[3]);
}

bool field_to_number(span field, number_reader read, double *value, decimal_mark *mark)
{
    if (read(field, value)) {
        *mark = span_holds(field, '.') ? MARK_POINT : MARK_NONE;
        return true;
    }
    char copy[128];
    char *end = copy;
    bool comma = false;
    if (span_size(field) > sizeof copy)
        return false;
    for (; field.begin < field.end; end++) {
        bool minus = *field.begin == '\xe2' && span_starts_with(field, "\xe2\x88\x92");
        *end = minus ? '-' : *field.begin;
        field.begin += minus ? 3 : 1;
        if (*end == ',') {
            *end = '.';
            comma = true;
        }
    }
    span number = {copy, end};
    if (!read(number, value))
        return false;
    if (comma)
        *mark = field_could_group_thousands(number) ? MARK_DOUBTFUL_COMMA : MARK_COMMA;
    else
        *mark = span_holds(number, '.') ? MARK_POINT : MARK_NONE;
    return true;
}

bool field_is_error(span field)
{
    if (span_size(field) < 3 || span_size(field) > 32 || *field.begin != '#')
        return false;
    for (const char *c = field.begin; c < field.end; c++)
        if (is_space(*c) || islower((uint8_t)*c))
            return false;
    return field.end[-1] == '!' || field.end[-1] == '?' ||
           (span_holds(field, '/') && !is_digit(field.begin[1])) ||
           span_is_among(field, "#NV|#NA|#YOK|#GETTING_DATA");
}

static bool has_full_width_digit(span field)
{
    return span_size(field) >= 3 && span_starts_with(field, "\xef\xbc") &&
           (uint8_t)field.begin[2] >= 0x8d && (uint8_t)field.begin[2] <= 0x99;
}

bool field_is_spoilt(span field)
{
    if ((span_size(field) > 1 && *field.begin == '#') || has_full_width_digit(field) ||
        span_starts_with(field, "Err:5") ||
        span_is_among(
            field, "na|n/a|n.a.|<na>|null|none|nil|missing|-|--|?|.|\\N|\xe2\x80\x93|\xe2\x80\x94"))
        return true;
    int letters = 0;
    int digits = 0;
    for (const char *c = field.begin; c < field.end; c++) {
        letters += isalpha((uint8_t)*c) || (uint8_t)*c >= 0xc0;
        digits += is_digit(*c);
    }
    if (digits > 0 && letters <= 1 && span_holds(field, '.') &&
        !span_starts_with(field, "v")) /* O.25 or ~0.25, but not v1.0 */
        return true;
    while (span_size(field) > 0 && strchr("+-.$", *field.begin))
        field.begin++;
    return span_size(field) > 0 && is_digit(*field.begin);
}
