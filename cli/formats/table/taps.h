/* Filter taps, from text or .npy. */
#ifndef CLI_FORMATS_TABLE_TAPS_H
#define CLI_FORMATS_TABLE_TAPS_H

#include "formats/io/input.h"

/* At least one tap, each finite. The caller frees *taps, even after a failure. */
bool taps_parse(const input *file, float **taps, int64_t *count);
bool taps_read(const char *path, float **taps, int64_t *count);

#endif
