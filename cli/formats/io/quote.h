/* Writing users' text, and numbers, into CSV and JSON. The caller checks the stream for errors. */
#ifndef CLI_FORMATS_IO_QUOTE_H
#define CLI_FORMATS_IO_QUOTE_H

#include "formats/io/json.h"

/* One field, quoted if need be. Text that a spreadsheet would run as a formula gets an apostrophe
 * in front. */
void csv_write_text(FILE *stream, const char *text);

/* A string, with its quotes. Bytes that are not UTF-8 become U+FFFD. */
void json_write_text(FILE *stream, const char *text);

/* With as few digits as read back to the same double. What is not finite is "nan", "inf" or "-inf"
 * in CSV, and null in JSON. */
void csv_write_number(FILE *stream, double value);
void json_write_number(FILE *stream, double value);

/* More members of an object that has one already: each follows a comma. */
void json_write_members(FILE *stream, const json_member *members);

#endif
