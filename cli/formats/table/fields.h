/* What one field of a table holds. */
#ifndef CLI_FORMATS_TABLE_FIELDS_H
#define CLI_FORMATS_TABLE_FIELDS_H

#include "formats/io/text.h"

typedef enum decimal_mark {
    MARK_NONE,
    MARK_POINT,
    MARK_COMMA,
    MARK_DOUBTFUL_COMMA, /* as in 1,234, where it could group thousands */
} decimal_mark;

typedef bool (*number_reader)(span text, double *value);

/* `read` is given the field with a point for a decimal comma, and a hyphen for a typeset minus. */
bool field_to_number(span field, number_reader read, double *value, decimal_mark *mark);

/* Whether a number's one mark stands where a thousands separator would, as in 12,500 or 12.500. */
bool field_could_group_thousands(span number);

/* Whether it is a spreadsheet's error value in any language, such as #DIV/0! or #NV. */
bool field_is_error(span field);

/* Whether it stands where a number was meant: anything else that starts as such a value does, a
 * mark for a missing one, or a number with a slip in it. */
bool field_is_spoilt(span field);

#endif
