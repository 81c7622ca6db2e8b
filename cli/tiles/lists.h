/* The values of `ferry tiles` options that hold several numbers. */
#ifndef CLI_TILES_LISTS_H
#define CLI_TILES_LISTS_H

#include <stdbool.h>
#include <stdint.h>

/* Numbers and ranges with commas between, such as "0,90" or "-10:10:2.5". A range FIRST:LAST:STEP
 * includes LAST if a step lands on it. The caller frees `values`, even after a failure. */
bool list_parse(const char *option, const char *text, double **values, int64_t *count);

/* Whole pixels from `least` up: "N", or "X,Y". `lengths` gets them along y, and then along x. */
bool lengths_parse(const char *option, const char *text, int least, int64_t lengths[2]);

#endif
