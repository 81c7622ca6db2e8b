#include "formats/table/survey.h"

#define SURVEYED_RECORDS 200

typedef struct score {
    bool headed;
    int64_t whole_rows;
    int64_t numbers;
} score;

census survey_record(record fields, const table_form *form)
{
    census found = {0};
    double value;
    decimal_mark mark;
    for (span field; record_next(&fields, &field); found.fields++) {
        if (field_to_number(field, form->read, &value, &mark))
            found.numbers++;
        else
            found.spoilt += field_is_spoilt(field);
    }
    return found;
}

static bool is_whole_row(census found, const table_form *form)
{
    return found.numbers == found.fields && table_allows_width(form, found.fields);
}

static score try_separator(records text, const table_form *form)
{
    bool is_list = form->columns == 1;
    score total = {0};
    int64_t header_width = 0;
    int64_t fitting = 0;
    int seen = 0;
    record fields;
    bool empty;
    while (seen < SURVEYED_RECORDS && records_next(&text, &fields, &empty)) {
        size_t mark = record_comment_mark(fields);
        fields.rest.begin += mark;
        census found = survey_record(fields, form);
        bool has_names = is_list ? found.numbers == 0 && found.fields > 1
                                 : found.fields - found.numbers >= table_needed_columns(form);
        if (total.numbers == 0 && has_names && header_read(fields, form).kind == HEADER_NAMED) {
            header_width = found.fields;
            continue;
        }
        /* Every row may have a label that starts with a mark, such as a colour. */
        bool may_be_row =
            mark == 0 || (!is_list && found.fields > 0 && !is_space(*fields.rest.begin));
        bool has_values =
            found.numbers > 0 || (!is_list && found.spoilt >= table_needed_columns(form));
        fitting += may_be_row && has_values && found.fields == header_width;
        if (mark > 0 || found.fields == 0)
            continue;
        seen++;
        total.numbers += found.numbers;
        if (!is_whole_row(found, form) && record_drop_remark(&fields))
            found = survey_record(fields, form);
        total.whole_rows += is_whole_row(found, form);
    }
    /* A title such as "low pass taps" may stand over a line of three taps, but not over two lines.
     */
    total.headed = fitting > is_list || (header_width > 0 && seen == 0);
    return total;
}

static bool beats(score a, score b)
{
    if (a.headed != b.headed)
        return a.headed;
    return a.whole_rows != b.whole_rows ? a.whole_rows > b.whole_rows
                                        : a.numbers > b.numbers && (a.whole_rows == 0 || a.headed);
}

char survey_separator(span text, const table_form *form, bool *headed)
{
    char chosen = ',';
    score best = {0};
    for (const char *separator = form->separators; *separator; separator++) {
        score tried = try_separator((records){.rest = text, .separator = *separator}, form);
        if (beats(tried, best)) {
            chosen = *separator;
            best = tried;
        }
    }
    *headed = best.headed;
    return chosen;
}

static bool is_whole_with_any_separator(record fields, const table_form *form)
{
    for (const char *separator = form->separators; *separator; separator++) {
        fields.separator = *separator;
        if (is_whole_row(survey_record(fields, form), form))
            return true;
    }
    return false;
}

bool survey_is_row(record fields, const table_form *form)
{
    if (form->columns > 1 && header_read(fields, form).kind == HEADER_NAMED)
        return false; /* though its other columns may have numbers for names, such as years */
    record_drop_remark(&fields);
    census found = survey_record(fields, form);
    if (2 * found.numbers > found.fields ||
        (found.numbers >= 2 && 2 * found.numbers == found.fields) ||
        is_whole_with_any_separator(fields, form))
        return true;
    if (!table_allows_width(form, found.fields))
        return false;
    span first;
    return record_next(&fields, &first) &&
           (field_is_spoilt(first) || found.numbers + found.spoilt == found.fields);
}
