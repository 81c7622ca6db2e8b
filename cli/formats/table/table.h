/* Tables of numbers, from text as people save it. docs/files.md has the grammar. */
#ifndef CLI_FORMATS_TABLE_TABLE_H
#define CLI_FORMATS_TABLE_TABLE_H

#include "formats/table/fields.h"

#define TABLE_MAX_COLUMNS 8

/* The first wins a tie. The comma comes last, so that it is then a decimal mark. */
#define TABLE_SEPARATORS ";\t| ,"

typedef struct table_form {
    const char *row; /* what a row is, for messages: "box", "tap" */
    /* With 1 the table is a list, which may also lie along one line, after its name or not. */
    int columns;
    /* Each column's names, in lower-case letters and digits alone and separated by bars; messages
     * use the first. A header that has them may order them freely among other columns. */
    const char *names[TABLE_MAX_COLUMNS];

    /* The rest may be left zero. */
    unsigned optional;                  /* a bit for each column that may be left out or empty... */
    double defaults[TABLE_MAX_COLUMNS]; /* ...and what it then holds */
    unsigned textual;                   /* a bit for each column that is text, and has no value */
    number_reader read;                 /* default: span_to_double */
    const char *units;                  /* that may end a name, and are listed as names are */
    const char *separators;             /* default: TABLE_SEPARATORS */
    bool wrapped;                       /* a list's lines may each hold any number of values */
} table_form;

static inline int table_needed_columns(const table_form *form)
{
    return form->columns - __builtin_popcount(form->optional);
}

/* Whether a row with no header over it may have this many fields. */
static inline bool table_allows_width(const table_form *form, int64_t fields)
{
    return fields >= table_needed_columns(form) && (fields <= form->columns || form->columns == 1);
}

typedef struct table_row {
    int64_t line;
    double values[TABLE_MAX_COLUMNS];
    span fields[TABLE_MAX_COLUMNS]; /* as written, with any doubled quotes; empty if left out */
    const span *headings;           /* likewise, as "Frequency (MHz)"; empty without a header */
    const span *captions;           /* from a line of units, or of names that are not known */
} table_row;

/* Gives each row to `take`, which may fail. Some faults show only after the last row. */
bool table_visit(const input *file, const table_form *form,
                 bool (*take)(void *user, const table_row *row), void *user);

typedef struct table {
    double *values; /* [rows, columns], which may hold NaN and infinities; the caller frees it */
    int64_t rows;   /* may be 0 */
} table;

/* A failure leaves nothing to free. */
bool table_parse(const input *file, const table_form *form, table *result);

#endif
