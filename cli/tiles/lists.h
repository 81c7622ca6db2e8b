/* The values of `ferry tiles` options that hold several numbers. */
#ifndef CLI_TILES_LISTS_H
#define CLI_TILES_LISTS_H

#include <ferry/tiles.h>

/* Numbers and ranges with commas between, such as "0,90" or "-10:10:2.5". A range FIRST:LAST:STEP
 * includes LAST if a step lands on it. The caller frees `values`, even after a failure. */
bool list_parse(const char *option, const char *text, double **values, int64_t *count);

/* "R", or "DX,DY". */
bool distances_parse(const char *text, ferry_tiles_options *options);

#endif
