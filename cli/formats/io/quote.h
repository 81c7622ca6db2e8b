/* Writing users' text, and numbers, into CSV. The caller checks the stream for errors. */
#ifndef CLI_FORMATS_IO_QUOTE_H
#define CLI_FORMATS_IO_QUOTE_H

#include <stdio.h>

/* One field, quoted if need be. Text that a spreadsheet would run as a formula gets an apostrophe
 * in front. */
void csv_write_text(FILE *stream, const char *text);

/* With as few digits as read back to the same double; or "nan", "inf" or "-inf". */
void csv_write_number(FILE *stream, double value);

#endif
