/* Tables of numbers, from text as people save it.
 *
 * Fields are separated by commas, semicolons, tabs, bars or spaces, and may be quoted or bracketed.
 * Decimal commas, UTF-16, titles and a header above the numbers, blank lines and comments are all
 * read. What could mean two things is an error that names the line. */
#ifndef CLI_FORMATS_TABLE_TABLE_H
#define CLI_FORMATS_TABLE_TABLE_H

#include "formats/io/input.h"

#define TABLE_MAX_COLUMNS 6

typedef struct table_form {
    const char *row; /* what a row is, for messages: "box", "tap" */
    /* Numbers in a row. With 1 the table is a list, which may also lie along one line or be
     * wrapped in brackets. */
    int columns;
    /* In lower case. A header with all these names may order them freely among other columns.
     * A list on one line may follow its name, as in "taps,0.25,0.5,0.25". */
    const char *names[TABLE_MAX_COLUMNS];
} table_form;

typedef struct table {
    double *values; /* [rows, columns], which may hold NaN and infinities; the caller frees it */
    int64_t rows;   /* may be 0 */
} table;

/* A failure leaves nothing to free. */
bool table_parse(const input *file, const table_form *form, table *result);

#endif
