#include "formats/table/records.h"

#include "formats/table/fields.h"

#include <string.h>

static bool is_padding(char c)
{
    switch (c) {
    case '"':
    case '\'':
    case '[':
    case ']':
    case '{':
    case '}':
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
    span_skip_space(&text);
    if (span_size(text) > 2 && text.begin[0] == '"' && text.end[-1] == '"' &&
        memmem(text.begin + 1, span_size(text) - 2, "\"\"", 2))
        return (span){text.begin + 1, text.end - 1}; /* text, whose own quotes stay */
    text = stripped(text, false);
    if (span_size(text) == 0 || (text.begin[0] != '(' && text.end[-1] != ')'))
        return text;
    return stripped(text, !(span_holds(text, '(') && span_holds(text, ')')));
}

static bool separates(char c, char separator)
{
    return c == separator || (separator == ' ' && c == '\t');
}

static bool ends_field(char c, char separator)
{
    return separates(c, separator) || c == '\n' || c == '\r';
}

static const char *skip(const char *set, const char *c, const char *end, char separator)
{
    while (c < end && strchr(set, *c) && !separates(*c, separator))
        c++;
    return c;
}

/* Just past the quote that closes the field, or NULL if none does. */
static const char *closing_quote(const char *opening, const char *end, char separator)
{
    const char *c = opening + 1;
    while ((c = memchr(c, '"', (size_t)(end - c))) && c + 1 < end && c[1] == '"')
        c += 2;
    if (!c)
        return NULL;
    c = skip(" \t]})", c + 1, end, separator);
    const char *next = skip(",;", c, end, separator); /* as at the end of a row in brackets */
    return next == end || ends_field(*next, separator) ? next : NULL;
}

/* Any other quote, such as the mark for inches, is a character like the rest. */
static const char *field_end(const char *begin, const char *end, char separator)
{
    const char *c = skip(" \t[{(", begin, end, separator);
    const char *closed = c < end && *c == '"' ? closing_quote(c, end, separator) : NULL;
    if (closed)
        return closed;
    while (c < end && !ends_field(*c, separator))
        c++;
    return c;
}

static bool is_filler(char c)
{
    return is_space(c) || c == ',' || c == ';' || c == ']' || c == '\x1a';
}

/* A bracket that ends a field is left to that field. */
static void drop_empty_fields(record *fields)
{
    span *text = &fields->rest;
    const char *end = text->end;
    while (span_size(*text) > 0 && is_filler(text->end[-1]))
        text->end--;
    text->end += span_size(*text) > 0 && text->end < end && *text->end == ']';
}

bool records_next(records *text, record *next, bool *had_separators)
{
    if (span_size(text->rest) == 0)
        return false;
    /* Files that were joined each keep their byte-order mark. */
    if (*text->rest.begin == '\xef' && span_starts_with(text->rest, "\ufeff"))
        text->rest.begin += strlen("\ufeff");
    *next = (record){span_take_line(&text->rest), text->separator, ++text->lines};
    if (span_holds(next->rest, '"') && !record_comment_mark(*next)) {
        const char *end = text->rest.end;
        const char *c = field_end(next->rest.begin, end, text->separator);
        while (c < end && separates(*c, text->separator))
            c = field_end(c + 1, end, text->separator);
        for (; next->rest.end < c; text->lines++)
            next->rest.end = span_take_line(&text->rest).end;
    }
    span whole = next->rest;
    drop_empty_fields(next);
    *had_separators =
        span_size(next->rest) == 0 && (span_holds(whole, ',') || span_holds(whole, ';'));
    return true;
}

/* A digit, a minus or a point; or the slash that lies among those. Such a field has nothing to
 * trim. */
static bool is_plain(char c)
{
    return c >= '-' && c <= '9';
}

bool record_next(record *fields, span *field)
{
    span *rest = &fields->rest;
    while (span_size(*rest) > 0) {
        span whole = {rest->begin, rest->begin};
        while (whole.end < rest->end && is_plain(*whole.end))
            whole.end++;
        bool plain =
            span_size(whole) > 0 && (whole.end == rest->end || *whole.end == fields->separator);
        if (!plain)
            whole.end = field_end(rest->begin, rest->end, fields->separator);
        rest->begin = whole.end + (whole.end < rest->end);
        *field = whole;
        if (plain)
            return true;
        *field = trimmed(whole);
        if (fields->separator != ' ' || span_size(*field) > 0 || span_holds(whole, '"'))
            return true;
    }
    return false;
}

bool record_next_text(record *fields, span *field)
{
    const char *begin = fields->rest.begin;
    if (!record_next(fields, field))
        return false;
    span whole = {begin, fields->rest.begin};
    whole.end -= separates(whole.end[-1], fields->separator);
    whole = span_trimmed(whole);
    const char *closing = memrchr(whole.begin, '"', span_size(whole));
    bool quoted = closing && closing > whole.begin && *whole.begin == '"' &&
                  skip(" ]})", closing + 1, whole.end, fields->separator) == whole.end;
    *field = quoted ? (span){whole.begin + 1, closing} : whole;
    return true;
}

size_t record_comment_mark(record fields)
{
    span text = fields.rest;
    span_skip_space(&text);
    size_t blanks = (size_t)(text.begin - fields.rest.begin);
    if (span_size(text) > 0 && (*text.begin == '#' || *text.begin == '%'))
        return blanks + 1;
    return span_size(text) > 1 && text.begin[0] == '/' && text.begin[1] == '/' ? blanks + 2 : 0;
}

static bool starts_with_error(span text)
{
    const char *end = text.begin;
    while (end < text.end && !is_space(*end) && !strchr(",;|]", *end))
        end++;
    return field_is_error((span){text.begin, end});
}

bool record_drop_remark(record *fields)
{
    for (const char *c = fields->rest.begin; c + 1 < fields->rest.end; c++) {
        if (is_space(c[0]) && c[1] == '#' && !starts_with_error((span){c + 1, fields->rest.end})) {
            fields->rest.end = c;
            drop_empty_fields(fields);
            return true;
        }
    }
    return false;
}
