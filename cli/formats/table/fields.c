#include "formats/table/fields.h"

#include <ctype.h>
#include <string.h>

static bool is_padding(char c)
{
    switch (c) {
    case '"':
    case '\'':
    case '[':
    case ']':
    case '\x1a': /* the end of a DOS file */
        return true;
    default:
        return is_space(c);
    }
}

static bool is_hard_space(const char *c)
{
    return c[0] == '\xc2' && c[1] == '\xa0';
}

/* A spreadsheet's error values, such as #N/A and #DIV/0!, are not comments. */
static bool starts_comment(span text)
{
    return span_starts_with(text, "#") && !span_starts_with(text, "#N/A") &&
           !span_starts_with(text, "#DIV/0!") && !span_starts_with(text, "#VALUE!") &&
           !span_starts_with(text, "#REF!") && !span_starts_with(text, "#NUM!") &&
           !span_starts_with(text, "#NAME?");
}

static bool holds(span text, char c)
{
    return memchr(text.begin, c, span_size(text)) != NULL;
}

static span stripped(span text, bool of_parentheses)
{
    for (;;) {
        size_t size = span_size(text);
        if (size >= 1 && (is_padding(text.begin[0]) || (of_parentheses && text.begin[0] == '(')))
            text.begin++;
        else if (size >= 1 && (is_padding(text.end[-1]) || (of_parentheses && text.end[-1] == ')')))
            text.end--;
        else if (size >= 2 && is_hard_space(text.begin))
            text.begin += 2;
        else if (size >= 2 && is_hard_space(text.end - 2))
            text.end -= 2;
        else
            return text;
    }
}

/* Parentheses round a whole row go. Those round one number stay, as they may mean a minus. */
static span trimmed(span text)
{
    text = stripped(text, false);
    if (span_size(text) == 0 || (text.begin[0] != '(' && text.end[-1] != ')'))
        return text;
    return stripped(text, !(holds(text, '(') && holds(text, ')')));
}

fields fields_of(span line, char separator)
{
    span content = trimmed(line);
    if (span_size(content) == 0 || span_starts_with(content, "%") ||
        span_starts_with(content, "//") || starts_comment(content))
        line.end = line.begin;
    for (const char *c = line.begin; c + 1 < line.end; c++)
        if (c[1] == '#' && is_space(c[0]) && starts_comment((span){c + 1, line.end}))
            line.end = c;
    while (line.end > line.begin &&
           (is_padding(line.end[-1]) || line.end[-1] == ';' || line.end[-1] == ','))
        line.end--;
    return (fields){line, separator};
}

static bool take_field(fields *line, span *field)
{
    const char *c = line->rest.begin;
    if (c == line->rest.end)
        return false;
    bool blanks = line->separator == ' ';
    for (bool quoted = false; c < line->rest.end; c++) {
        quoted ^= *c == '"';
        if (!quoted && (*c == line->separator || (blanks && *c == '\t')))
            break;
    }
    *field = trimmed((span){line->rest.begin, c});
    line->rest.begin = c + (c < line->rest.end);
    return true;
}

bool fields_next(fields *line, span *field)
{
    while (take_field(line, field))
        if (line->separator != ' ' || span_size(*field) > 0)
            return true;
    return false;
}

static bool could_group_thousands(span number, const char *comma)
{
    const char *first = number.begin + (*number.begin == '-' || *number.begin == '+');
    return number.end - comma == 4 && comma > first && comma - first <= 3 && *first != '0' &&
           is_digit(comma[2]);
}

bool field_to_number(span field, double *value, decimal_mark *mark)
{
    if (span_to_double(field, value)) {
        *mark = holds(field, '.') ? MARK_POINT : MARK_NONE;
        return true;
    }

    /* Try again with a point for the comma, and a hyphen for the typographer's minus. */
    char copy[128];
    char *end = copy;
    char *comma = NULL;
    if (span_size(field) > sizeof copy)
        return false;
    for (; field.begin < field.end; end++) {
        bool minus = span_starts_with(field, "\xe2\x88\x92");
        *end = minus ? '-' : *field.begin;
        field.begin += minus ? 3 : 1;
        if (*end == ',') {
            *end = '.';
            comma = end;
        }
    }
    span number = {copy, end};
    if (!span_to_double(number, value))
        return false;
    if (comma)
        *mark = could_group_thousands(number, comma) ? MARK_DOUBTFUL_COMMA : MARK_COMMA;
    else
        *mark = holds(number, '.') ? MARK_POINT : MARK_NONE;
    return true;
}

bool field_is_named(span field, const char *name)
{
    char letters[16];
    size_t count = 0;
    for (const char *c = field.begin; c < field.end && *c != '(' && *c != '['; c++)
        if (isalnum((uint8_t)*c) && count < sizeof letters)
            letters[count++] = (char)tolower((uint8_t)*c);
    if (count == 0 || count != strlen(name))
        return false;
    return memcmp(letters, name, count) == 0 ||
           (memcmp(letters, name + 1, count - 1) == 0 && letters[count - 1] == name[0]);
}
