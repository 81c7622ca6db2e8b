/* Text is UTF-8, or what its byte-order mark says. */
#ifndef CLI_FORMATS_IO_UNICODE_H
#define CLI_FORMATS_IO_UNICODE_H

#include "formats/io/text.h"

/* A file's text in UTF-8, without a byte-order mark. UTF-16 and UTF-32 are converted into
 * `*storage`, which the caller frees; otherwise that is NULL and `text` lies in the file. */
bool unicode_text(const input *file, span *text, char **storage);

/* Fails if there is a zero byte, as in a binary file or in UTF-16 that has no mark. */
bool unicode_check_text(const char *name, span text);

/* A copy in which bytes that are not UTF-8 are U+FFFD, for the caller to free. NULL without memory.
 */
char *unicode_mend(const char *text);

#endif
