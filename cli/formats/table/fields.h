/* Cutting a line of a table into fields, and reading a number from one. */
#ifndef CLI_FORMATS_TABLE_FIELDS_H
#define CLI_FORMATS_TABLE_FIELDS_H

#include "formats/io/text.h"

typedef struct fields {
    span rest;
    char separator; /* a space stands for any run of blanks */
} fields;

typedef enum decimal_mark {
    MARK_NONE,
    MARK_POINT,
    MARK_COMMA,
    MARK_DOUBTFUL_COMMA, /* as in 1,234, where it could group thousands */
} decimal_mark;

/* Starts on a line, less its comment and the empty fields at its end. */
fields fields_of(span line, char separator);

/* Takes the next field, without the blanks, quotes and brackets round it. */
bool fields_next(fields *line, span *field);

bool field_to_number(span field, double *value, decimal_mark *mark);

/* Whether a header's field is `name`. "X_min", "min x" and "xmin (mm)" are all "xmin". */
bool field_is_named(span field, const char *name);

#endif
