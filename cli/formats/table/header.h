/* Finding a table's columns by their names. */
#ifndef CLI_FORMATS_TABLE_HEADER_H
#define CLI_FORMATS_TABLE_HEADER_H

#include "formats/table/records.h"
#include "formats/table/table.h"

typedef enum header_kind {
    HEADER_NONE,     /* a title, or names that say nothing against the usual order */
    HEADER_NAMED,    /* it has every column that is needed */
    HEADER_DOUBLED,  /* it has `culprit` twice */
    HEADER_LACKING,  /* it has some, but not `culprit` */
    HEADER_SHUFFLED, /* its axes are in another order, with nothing to say which side is which */
} header_kind;

typedef struct header {
    header_kind kind;
    int culprit;
    int64_t width;                     /* in fields */
    int64_t places[TABLE_MAX_COLUMNS]; /* of each column; -1 if it is absent */
    span headings[TABLE_MAX_COLUMNS];
    span captions[TABLE_MAX_COLUMNS]; /* as in table_row */
} header;

header header_read(record fields, const table_form *form);

/* Whether a field is one of `names`, which are separated by bars. Case, spaces, punctuation and a
 * unit in brackets do not count: "X_min (mm)" is "xmin". */
bool header_field_is(span field, const char *names);

/* Whether the record only gives the columns' units, or rules them off. */
bool header_is_continued(const header *above, const table_form *form, record fields);

/* Keeps the record's fields as the captions of the columns that they stand over. */
void header_take_captions(header *above, const table_form *form, record fields);

#endif
