/* Text as Windows tools save it. */
#ifndef CLI_FORMATS_IO_UNICODE_H
#define CLI_FORMATS_IO_UNICODE_H

#include "formats/io/text.h"

/* A file's text in UTF-8, without a byte-order mark. UTF-16 of either byte order is converted into
 * `*storage`, which the caller frees; otherwise that is NULL and `text` lies in the file. */
bool unicode_text(const input *file, span *text, char **storage);

#endif
