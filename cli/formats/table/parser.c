/* A table is any titles, perhaps a header, and then rows. Once the header or the first row has
 * come, every record is a row, a comment or an error. */
#include "formats/table/parser.h"

#include "console.h"
#include "failure.h"
#include "formats/table/survey.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define REJECT(p, line, format, ...) \
    FAIL("%s: line %" PRId64 ": " format, (p)->name, line, __VA_ARGS__)
#define FIRST_NAME(names) (int)strcspn((names), "|"), (names)

static bool is_named(const parser *p)
{
    return p->head.kind == HEADER_NAMED;
}

/* ---- Rows ---- */

static bool read_number(parser *p, span field, int64_t line, int64_t place, double *value)
{
    decimal_mark mark;
    if (p->mark_lines[MARK_POINT] && p->form.read(field, value))
        return true;
    if (!field_to_number(field, p->form.read, value, &mark))
        return FAIL("%s: line %" PRId64 ", field %" PRId64 ": \"%.*s\" is not a number; correct "
                    "it, or start the line with \"# \" to skip it",
                    p->name, line, place + 1, SPAN_SHOWN(field));
    if (!p->mark_lines[mark])
        p->mark_lines[mark] = line;
    return true;
}

static bool check_width(const parser *p, int64_t line, int64_t width, unsigned filled)
{
    bool whole = (filled | p->form.optional) + 1 == 1U << p->form.columns;
    if (is_named(p))
        return (whole && width <= p->head.width) ||
               REJECT(p, line,
                      "%" PRId64 " fields under a header of %" PRId64
                      "; give each column one field",
                      width, p->head.width);
    int expected = width < p->form.columns ? table_needed_columns(&p->form) : p->form.columns;
    return (whole && width <= p->form.columns) ||
           REJECT(p, line,
                  "%" PRId64
                  " fields where a %s has %d; write %s, or name these columns in a header",
                  width, p->form.row, expected, p->layout);
}

/* The form's number of columns if there is none. */
static int column_at(const parser *p, int64_t place)
{
    int column = place < p->form.columns && p->head.places[place] == place ? (int)place : 0;
    while (column < p->form.columns && p->head.places[column] != place)
        column++;
    return column;
}

static bool read_row(parser *p, record fields, table_row *row)
{
    const table_form *form = &p->form;
    row->line = fields.line;
    row->headings = p->head.headings;
    row->captions = p->head.captions;
    for (int column = 0; column < form->columns; column++) {
        row->values[column] = form->defaults[column];
        row->fields[column] = (span){fields.rest.begin, fields.rest.begin};
    }
    unsigned filled = 0;
    int64_t place = 0;
    for (span field;; place++) {
        int column = column_at(p, place);
        bool is_text = form->textual >> column & 1;
        if (!(is_text ? record_next_text(&fields, &field) : record_next(&fields, &field)))
            break;
        if (column == form->columns || (span_size(field) == 0 && form->optional >> column & 1))
            continue;
        row->fields[column] = field;
        filled |= 1U << column;
        if (!is_text && !read_number(p, field, fields.line, place, &row->values[column]))
            return false;
    }
    return check_width(p, fields.line, place, filled);
}

static bool deliver(parser *p, const table_row *row)
{
    p->rows++;
    return p->take(p->user, row);
}

static bool is_total(record fields)
{
    span label;
    return record_next(&fields, &label) &&
           span_is_among(label, "total|totals|total:|grand total|sum");
}

/* A remark may follow a row only if the row is whole without it, so it hides no field. */
static bool take_row(parser *p, record fields)
{
    table_row row;
    if (p->rows > 1 && !is_digit(*fields.rest.begin) && is_named(p) && is_total(fields))
        return REJECT(p, fields.line,
                      "this looks like a total, and not a %s; remove it, or give it another name",
                      p->form.row);
    if (read_row(p, fields, &row))
        return deliver(p, &row);
    char failure[CONSOLE_LINE_BYTES];
    snprintf(failure, sizeof failure, "%s", failure_message());
    if (record_drop_remark(&fields) && read_row(p, fields, &row))
        return deliver(p, &row);
    return FAIL("%s", failure);
}

/* With a digit it may hold the first value too, as "taps: [0.1" does. */
static bool is_bare_name(const parser *p, span field)
{
    for (const char *c = field.begin; c < field.end; c++)
        if (is_digit(*c))
            return false;
    return header_field_is(field, p->form.names[0]);
}

static bool take_list_line(parser *p, record fields)
{
    table_row row = {
        .line = fields.line, .headings = p->head.headings, .captions = p->head.captions};
    span *field = &row.fields[0];
    record_drop_remark(&fields);
    for (int64_t place = 0; record_next(&fields, field); place++) {
        if (place == 0 && p->rows == 0 && is_bare_name(p, *field))
            continue;
        if (!read_number(p, *field, fields.line, place, &row.values[0]) || !deliver(p, &row))
            return false;
    }
    return p->lines_read == 0 || p->rows == p->lines_read + 1 || p->form.wrapped ||
           REJECT(p, fields.line,
                  "this has both rows and columns; write one %s a line, or all on one line",
                  p->form.row);
}

/* ---- What comes above them ---- */

static bool take_header(parser *p, record fields, bool is_comment)
{
    header found = header_read(fields, &p->form);
    const char *culprit = p->form.names[found.culprit < p->form.columns ? found.culprit : 0];
    if (found.kind == HEADER_DOUBLED)
        return REJECT(p, fields.line, "two columns could be %.*s; rename one", FIRST_NAME(culprit));
    /* A comment may be prose that has a name among its words. */
    if (found.kind == HEADER_LACKING && (!is_comment || found.places[0] >= 0))
        return REJECT(p, fields.line,
                      "the header has no column named %.*s; name them %s, in any order",
                      FIRST_NAME(culprit), p->layout);
    if (found.kind == HEADER_SHUFFLED)
        return REJECT(p, fields.line,
                      "the header shows another order than %s; give the columns these "
                      "names, in any order",
                      p->layout);
    if (found.kind == HEADER_NAMED) {
        p->head = found;
        p->header_line = fields.line;
        p->header_text = fields.rest;
        p->header_is_comment = is_comment;
    } else if (is_named(p) ? header_is_continued(&p->head, &p->form, fields)
                           : !is_comment && table_allows_width(&p->form, found.width)) {
        header_take_captions(&p->head, &p->form, fields);
    }
    return true;
}

static void use_usual_order(parser *p)
{
    p->head = (header){.kind = HEADER_NONE};
    for (int column = 0; column < p->form.columns; column++)
        p->head.places[column] = column;
}

/* The first row shows what a header meant. With a field more, it starts with a label: R leaves that
 * column unnamed, and "# x y z" names it #. With too few, a comment was only prose. */
static void fit_header(parser *p, record first)
{
    record_drop_remark(&first);
    int64_t width = survey_record(first, &p->form).fields;
    span_skip_space(&first.rest);
    bool labelled = p->header_is_comment ? first.separator == ' ' && is_space(*p->header_text.begin)
                                         : span_starts_with(first.rest, "\"") &&
                                               span_starts_with(p->header_text, "\"");
    if (labelled && width == p->head.width + 1) {
        p->head.width++;
        for (int column = 0; column < p->form.columns; column++)
            p->head.places[column] += p->head.places[column] >= 0;
    } else if (p->header_is_comment && width == p->form.columns && width < p->head.width) {
        /* As in "# Columns: z y x": the names keep their order, and the other words go. */
        header wordy = p->head;
        p->head.width = width;
        for (int column = 0; column < p->form.columns; column++) {
            p->head.places[column] = wordy.places[column] < 0 ? -1 : 0;
            for (int other = 0; other < p->form.columns; other++)
                p->head.places[column] +=
                    wordy.places[other] >= 0 && wordy.places[other] < wordy.places[column];
        }
    }
}

static bool repeats_header(const parser *p, record fields)
{
    size_t size = span_size(p->header_text);
    return size > 0 && span_size(fields.rest) == size &&
           memcmp(fields.rest.begin, p->header_text.begin, size) == 0;
}

static bool is_list_name(const parser *p, record fields)
{
    return header_field_is(fields.rest, p->form.names[0]);
}

static bool is_above_rows(const parser *p, record fields)
{
    if (p->lines_read > 0)
        return false;
    if (p->is_list && p->header_line) /* its name has stood on a line of its own */
        return is_list_name(p, fields) || header_is_continued(&p->head, &p->form, fields);
    if (!is_named(p))
        return !survey_is_row(fields, &p->form);
    if (header_read(fields, &p->form).kind == HEADER_NAMED ||
        header_is_continued(&p->head, &p->form, fields))
        return survey_record(fields, &p->form).numbers == 0 || !survey_is_row(fields, &p->form);
    census found = survey_record(fields, &p->form);
    return p->header_is_comment && found.numbers + found.spoilt == 0 &&
           found.fields != p->head.width;
}

/* ---- Comments ---- */

/* In a column, "#Fehler" could as well be an error value that field_is_error does not know. */
static void warn_of_lone_word(parser *p, record fields, size_t mark)
{
    span text = {fields.rest.begin + mark, fields.rest.end};
    double value;
    decimal_mark decimal;
    if (p->warned || p->form.wrapped || (p->lines_read == 0 && !p->header_line) ||
        span_holds(text, ' ') || field_to_number(text, p->form.read, &value, &decimal))
        return;
    console_warn("%s: line %" PRId64 " is skipped, and is no %s; if it is a comment, put a space "
                 "after its mark",
                 p->name, fields.line, p->form.row);
    p->warned = true;
}

/* A mark with no blank after it may start a label, as in "#2,0.5,0.5,0.5", or a spreadsheet's error
 * value. Then the record is a row. */
static bool hides_row(parser *p, record fields, size_t mark)
{
    span first;
    double value;
    decimal_mark decimal;
    record rest = fields;
    if (!record_next(&rest, &first) || span_size(fields.rest) == mark ||
        is_space(fields.rest.begin[mark]))
        return false;
    if (field_is_error(first))
        return true;
    if (p->is_list) {
        warn_of_lone_word(p, fields, mark);
        return false;
    }
    bool is_label = is_named(p);
    for (int column = 0; column < p->form.columns; column++)
        is_label &= p->head.places[column] != 0 || p->form.textual >> column & 1;
    census others = survey_record(rest, &p->form);
    int64_t width = is_named(p) ? p->head.width : p->form.columns;
    int64_t values = others.numbers + others.spoilt;
    if (values == 0 || others.fields >= width)
        return false;
    if (!is_label) /* a row that was commented out still starts with a number */
        return values == width - 1 && fields.rest.begin + mark <= first.end &&
               !field_to_number((span){fields.rest.begin + mark, first.end}, p->form.read, &value,
                                &decimal);
    if (values < table_needed_columns(&p->form))
        return false;
    if (p->warned || others.numbers == 0) /* such a row is an error, which says the same */
        return true;
    console_warn("%s: line %" PRId64 " is read as a row; to skip it, put a space after its mark",
                 p->name, fields.line);
    p->warned = true;
    return true;
}

/* ---- The whole ---- */

static bool read_record(parser *p, record fields)
{
    size_t mark = record_comment_mark(fields);
    if (mark > 0 && !hides_row(p, fields, mark)) {
        fields.rest.begin += mark;
        return p->lines_read > 0 || p->is_list || (is_named(p) && !p->header_is_comment) ||
               take_header(p, fields, true);
    }
    if (repeats_header(p, fields) ||
        (*fields.rest.begin == '`' && span_starts_with(fields.rest, "```")))
        return true;
    if (mark == 0 && is_above_rows(p, fields)) {
        p->has_title = true;
        if (p->is_list && is_list_name(p, fields))
            p->header_line = fields.line;
        return p->is_list || take_header(p, fields, false);
    }
    if (p->lines_read == 0 && is_named(p))
        fit_header(p, fields);
    if (p->empty_line && p->lines_read > 0)
        console_warn("%s: line %" PRId64 " has only empty fields, and is no %s", p->name,
                     p->empty_line, p->form.row);
    p->empty_line = 0;
    if (p->blank_line && (p->lines_read > 0 || p->header_line) && p->gaps++ == 0)
        p->first_gap = p->blank_line;
    bool ok = p->is_list ? take_list_line(p, fields) : take_row(p, fields);
    p->lines_read++;
    return ok;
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
    if (doubtful && !comma && (p->rest.separator != ';' || p->is_list))
        return REJECT(p, doubtful,
                      "a comma before three digits could mark decimals or thousands; %s",
                      "use a decimal point, and no thousands separator");
    if (comma && p->is_list && p->rows == 1)
        return REJECT(
            p, comma,
            "this could be one number or two; use a decimal point, or write one %s a line",
            p->form.row);
    return true;
}

static bool is_blank(record fields)
{
    if (span_size(fields.rest) > 0 && is_digit(fields.rest.end[-1]))
        return false;
    span field;
    bool quoted = span_holds(fields.rest, '"');
    while (record_next(&fields, &field))
        if (span_size(field) > 0)
            return false;
    return !quoted;
}

void parser_start(parser *p, const char *name, const table_form *form, span text)
{
    *p = (parser){.name = name, .form = *form, .rest.rest = text};
    p->form.read = form->read ? form->read : span_to_double;
    p->form.separators = form->separators ? form->separators : TABLE_SEPARATORS;
    use_usual_order(p);
    for (int column = 0; column < form->columns; column++) {
        size_t used = strlen(p->layout);
        snprintf(p->layout + used, sizeof p->layout - used, "%s%.*s", column ? "," : "",
                 FIRST_NAME(form->names[column]));
    }
    bool headed;
    p->rest.separator = survey_separator(text, &p->form, &headed);
    p->is_list = form->columns == 1 && !headed;
}

bool parser_read(parser *p, int64_t lines)
{
    int64_t before = p->lines_read;
    bool had_separators;
    for (record fields;
         p->lines_read - before < lines && records_next(&p->rest, &fields, &had_separators);) {
        if (had_separators && !p->empty_line)
            p->empty_line = fields.line;
        bool blank = is_blank(fields);
        if (!blank && !read_record(p, fields))
            return false;
        p->blank_line = blank ? fields.line : 0;
    }
    return true;
}

void parser_merge(parser *p, const parser *later, const parser *origin)
{
    for (int mark = 0; mark <= MARK_DOUBTFUL_COMMA; mark++)
        if (!p->mark_lines[mark])
            p->mark_lines[mark] = later->mark_lines[mark];
    p->first_gap = p->gaps > 0 ? p->first_gap : later->first_gap;
    p->gaps += later->gaps - origin->gaps;
    p->lines_read += later->lines_read - origin->lines_read;
}

bool parser_finish(const parser *p)
{
    /* A table may be empty, but prose is not an empty table. */
    if (p->rows == 0 && p->has_title && !is_named(p))
        return FAIL("%s: no line holds a row of numbers; write one %s a line, as %s", p->name,
                    p->form.row, p->is_list ? "a number" : p->layout);
    /* A spreadsheet saves an empty cell of one column as a blank line. */
    if (p->is_list && !p->form.wrapped && p->gaps > 0 && p->gaps < p->lines_read / 2)
        console_warn("%s: line %" PRId64 " is blank, and is no %s", p->name, p->first_gap,
                     p->form.row);
    return check_decimal_marks(p);
}
