/* The type in which a radio command writes its samples. */
#ifndef CLI_FORMATS_RADIO_OUTPUT_TYPE_H
#define CLI_FORMATS_RADIO_OUTPUT_TYPE_H

#include <ferry/array.h>

/* The one that a path's extension names, or 0. */
ferry_type output_type_of_path(const char *path);

/* From the value of --output-format and from the name of a raw file, which must agree. Either may
 * be NULL, and without both it is cf32. */
bool output_type_choose(const char *option, const char *path, ferry_type *type);

#endif
