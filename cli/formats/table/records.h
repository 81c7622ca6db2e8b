/* Cutting a table into records and fields, as RFC 4180 does: a field that starts with a quote may
 * hold separators, line ends and doubled quotes. */
#ifndef CLI_FORMATS_TABLE_RECORDS_H
#define CLI_FORMATS_TABLE_RECORDS_H

#include "formats/io/text.h"

typedef struct record {
    span rest;      /* the fields that have not been taken */
    char separator; /* a space stands for any run of blanks */
    int64_t line;   /* on which it starts */
} record;

typedef struct records {
    span rest;
    char separator;
    int64_t lines; /* taken so far */
} records;

/* Takes the next record, less the empty fields at its end. False at the end of the text. */
bool records_next(records *text, record *next, bool *had_separators);

/* Takes the next field, without the blanks, quotes and brackets round it. */
bool record_next(record *fields, span *field);

/* Likewise, but the field is text, and loses only its blanks and a pair of double quotes. */
bool record_next_text(record *fields, span *field);

/* The length of the #, % or // with which it starts, and the blanks before that; 0 if it does not.
 */
size_t record_comment_mark(record fields);

/* Cuts off a remark: a # after a blank, and all that follows, unless it is an error value. False if
 * there is none. */
bool record_drop_remark(record *fields);

#endif
