#include "formats/table/table.h"

#include "failure.h"
#include "formats/io/unicode.h"
#include "formats/table/fields.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct parser {
    const char *name;
    const table_form *form;
    char layout[128]; /* the names, joined by commas */
    char separator;
    int64_t line;

    int64_t named_width;               /* fields in a header that has all the names, or 0 */
    int64_t places[TABLE_MAX_COLUMNS]; /* where it has each */
    bool bracketed;

    int64_t mark_lines[MARK_DOUBTFUL_COMMA + 1]; /* the first line with each decimal mark */
    int64_t lines_read;
    double *values;
    int64_t count;
    int64_t capacity;
} parser;

typedef struct census {
    int64_t fields;
    int64_t numbers;
} census;

static bool is_list(const parser *p)
{
    return p->form->columns == 1;
}

static census count_fields(fields line)
{
    census found = {0};
    double value;
    decimal_mark mark;
    for (span field; fields_next(&line, &field); found.fields++)
        found.numbers += field_to_number(field, &value, &mark);
    return found;
}

/* The separator that makes whole rows of the most lines near the top, or failing that finds the
 * most numbers. The comma comes last, so that on a tie it is a decimal mark. */
static char choose_separator(const parser *p, span text)
{
    char best = ',';
    int64_t best_rows = 0;
    int64_t best_numbers = 0;
    for (const char *separator = ";\t| ,"; *separator; separator++) {
        int64_t rows = 0;
        int64_t numbers = 0;
        span rest = text;
        for (int seen = 0; seen < 200 && span_size(rest) > 0;) {
            census found = count_fields(fields_of(span_take_line(&rest), *separator));
            seen += found.fields > 0;
            numbers += found.numbers;
            rows += found.numbers == found.fields &&
                    (is_list(p) ? found.fields > 0 : found.fields == p->form->columns);
        }
        if (rows > best_rows || (best_rows == 0 && numbers > best_numbers)) {
            best = *separator;
            best_rows = rows;
            best_numbers = numbers;
        }
    }
    return best;
}

/* What stands where a number was meant: a spreadsheet's mark for a missing one, or full-width
 * digits. */
static bool is_spoilt_number(span field)
{
    if (field_is_named(field, "na") || field_is_named(field, "null") ||
        field_is_named(field, "none"))
        return true;
    return span_size(field) >= 3 && span_starts_with(field, "\xef\xbc") &&
           (uint8_t)field.begin[2] >= 0x8d && (uint8_t)field.begin[2] <= 0x99;
}

/* Whether a line above the first row is a row itself, perhaps a damaged one, and not a title. */
static bool starts_the_rows(const parser *p, fields line)
{
    census found = count_fields(line);
    if (p->named_width > 0 && found.numbers > 0)
        return true;
    if (2 * found.numbers > found.fields ||
        (found.numbers >= 2 && 2 * found.numbers == found.fields))
        return true;
    span first;
    if (found.fields != p->form->columns && !is_list(p))
        return false;
    if (!fields_next(&line, &first))
        return false;
    if (is_spoilt_number(first))
        return true;
    while (span_size(first) > 0 && strchr("+-.$", *first.begin))
        first.begin++;
    return span_size(first) > 0 && is_digit(*first.begin);
}

/* Headers such as x0,y0,z0,x1,y1,z1 show another order without saying which side is which. */
static bool has_axes_out_of_order(const parser *p, fields line)
{
    bool differs = false;
    int column = 0;
    for (span field; fields_next(&line, &field); column++) {
        int axis = span_size(field) > 0 ? tolower((uint8_t)*field.begin) : 0;
        if (column == p->form->columns || axis < 'x' || axis > 'z')
            return false;
        differs |= axis != p->form->names[column][0];
    }
    return differs && column == p->form->columns && !is_list(p);
}

static bool read_heading(parser *p, fields line)
{
    int64_t places[TABLE_MAX_COLUMNS] = {0};
    unsigned found = 0;
    int64_t width = 0;
    fields rest = line;
    for (span field; fields_next(&rest, &field); width++) {
        for (int column = 0; column < p->form->columns; column++) {
            if (!field_is_named(field, p->form->names[column]))
                continue;
            if (found & 1U << column)
                return FAIL("%s: line %" PRId64 ": two columns are named %s; rename one", p->name,
                            p->line, p->form->names[column]);
            found |= 1U << column;
            places[column] = width;
        }
    }
    if (found + 1 == 1U << p->form->columns && !is_list(p)) {
        p->named_width = width;
        memcpy(p->places, places, sizeof places);
    } else if (has_axes_out_of_order(p, line)) {
        return FAIL("%s: line %" PRId64 ": the header shows another order than %s; give the "
                    "columns these names, in any order",
                    p->name, p->line, p->layout);
    }
    return true;
}

static bool reserve_row(parser *p)
{
    if (p->count + p->form->columns <= p->capacity)
        return true;
    p->capacity = 2 * p->capacity + 1024;
    double *grown = realloc(p->values, (size_t)p->capacity * sizeof *grown);
    if (!grown)
        return FAIL("%s: line %" PRId64 ": out of memory; split the file", p->name, p->line);
    p->values = grown;
    return true;
}

static bool read_number(parser *p, span field, int64_t place, double *value)
{
    decimal_mark mark;
    if (!field_to_number(field, value, &mark))
        return FAIL("%s: line %" PRId64 ", field %" PRId64 ": \"%.*s\" is not a number; correct "
                    "it, or start the line with # to skip it",
                    p->name, p->line, place + 1, SPAN_SHOWN(field));
    if (!p->mark_lines[mark])
        p->mark_lines[mark] = p->line;
    return true;
}

static bool read_row(parser *p, fields line)
{
    if (!reserve_row(p))
        return false;
    int columns = p->form->columns;
    int filled = 0;
    int64_t width = 0;
    for (span field; fields_next(&line, &field); width++) {
        for (int column = 0; column < columns; column++) {
            if (p->places[column] != width)
                continue;
            if (!read_number(p, field, width, &p->values[p->count + column]))
                return false;
            filled++;
        }
    }
    if (p->named_width > 0 && (filled < columns || width > p->named_width))
        return FAIL("%s: line %" PRId64 ": %" PRId64 " fields under a header of %" PRId64
                    "; give each column one field",
                    p->name, p->line, width, p->named_width);
    if (p->named_width == 0 && width != columns)
        return FAIL("%s: line %" PRId64 ": %" PRId64 " fields where a %s has %d; write %s, or "
                    "name these columns in a header",
                    p->name, p->line, width, p->form->row, columns, p->layout);
    p->count += columns;
    return true;
}

static bool read_list_line(parser *p, fields line)
{
    int64_t place = 0;
    for (span field; fields_next(&line, &field); place++) {
        if (place == 0 && p->count == 0 && field_is_named(field, p->form->names[0]))
            continue;
        if (!reserve_row(p) || !read_number(p, field, place, &p->values[p->count++]))
            return false;
    }
    if (p->lines_read > 0 && p->count > p->lines_read + 1 && !p->bracketed)
        return FAIL("%s: line %" PRId64 ": this has both rows and columns; write one %s a line, "
                    "or all on one line",
                    p->name, p->line, p->form->row);
    return true;
}

static bool read_lines(parser *p, span text)
{
    while (span_size(text) > 0) {
        span whole = span_take_line(&text);
        p->line++;
        fields line = fields_of(whole, p->separator);
        if (p->lines_read == 0) {
            span word = span_take_word(&whole);
            p->bracketed |= span_starts_with(word, "[") || span_starts_with(word, "(");
            /* NumPy writes its header as a comment. */
            if (span_is(word, "#") && !read_heading(p, fields_of(whole, p->separator)))
                return false;
        }
        if (span_size(line.rest) == 0)
            continue;
        if (p->lines_read == 0 && !starts_the_rows(p, line)) {
            if (!read_heading(p, line))
                return false;
            continue;
        }
        if (!(is_list(p) ? read_list_line(p, line) : read_row(p, line)))
            return false;
        p->lines_read++;
    }
    return true;
}

static bool check_decimal_marks(const parser *p)
{
    int64_t point = p->mark_lines[MARK_POINT];
    int64_t comma = p->mark_lines[MARK_COMMA];
    int64_t doubtful = p->mark_lines[MARK_DOUBTFUL_COMMA];
    if (point && (comma || doubtful))
        return FAIL("%s: line %" PRId64 " has a comma in a number and line %" PRId64 " a point; "
                    "use one decimal mark, and no thousands separator",
                    p->name, comma ? comma : doubtful, point);
    if (doubtful && !comma && (p->separator != ';' || is_list(p)))
        return FAIL("%s: line %" PRId64 ": a comma before three digits could mark decimals or "
                    "thousands; use a decimal point, and no thousands separator",
                    p->name, doubtful);
    if (comma && p->count == 1)
        return FAIL("%s: line %" PRId64 ": this could be one number or two; use a decimal point, "
                    "or write one %s a line",
                    p->name, comma, p->form->row);
    return true;
}

/* A table may be empty, but prose is not an empty table. */
static bool check_not_prose(const parser *p, span text)
{
    if (p->count > 0 || p->named_width > 0)
        return true;
    while (span_size(text) > 0)
        if (span_size(fields_of(span_take_line(&text), ',').rest) > 0)
            return FAIL("%s: no line holds a row of numbers; write one %s a line, as %s", p->name,
                        p->form->row, is_list(p) ? "a number" : p->layout);
    return true;
}

static bool read_text(parser *p, span text)
{
    const char *zero = memchr(text.begin, '\0', span_size(text));
    if (zero)
        return FAIL("%s: line %" PRId64 ": this is not text; save the table as CSV", p->name,
                    span_line_number((span){text.begin, zero + 1}, zero));
    p->separator = choose_separator(p, text);
    return read_lines(p, text) && check_decimal_marks(p) && check_not_prose(p, text);
}

bool table_parse(const input *file, const table_form *form, table *result)
{
    *result = (table){0};
    parser p = {.name = file->name, .form = form};
    for (int column = 0; column < form->columns; column++) {
        size_t used = strlen(p.layout);
        snprintf(p.layout + used, sizeof p.layout - used, "%s%s", column ? "," : "",
                 form->names[column]);
        p.places[column] = column;
    }

    span text;
    char *storage;
    bool ok = unicode_text(file, &text, &storage) && read_text(&p, text);
    free(storage);
    if (ok)
        *result = (table){p.values, p.count / form->columns};
    else
        free(p.values);
    return ok;
}
