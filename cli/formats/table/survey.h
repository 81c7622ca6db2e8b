/* What can be told of a table's records before any is read as a row. */
#ifndef CLI_FORMATS_TABLE_SURVEY_H
#define CLI_FORMATS_TABLE_SURVEY_H

#include "formats/table/header.h"

typedef struct census {
    int64_t fields;
    int64_t numbers;
    int64_t spoilt;
} census;

census survey_record(record fields, const table_form *form);

/* The separator that suits the first records best. *headed says whether they have a header, and
 * rows that fit it. */
char survey_separator(span text, const table_form *form, bool *headed);

/* Whether a record above the first row is a row itself, perhaps a damaged one, and not a title. */
bool survey_is_row(record fields, const table_form *form);

#endif
