/* Structs that start with their own size, as callers built against any version pass them.
 * Such a struct has no padding at its end, where a later field could not be told from garbage. */
#ifndef FY_OPTIONS_H
#define FY_OPTIONS_H

#include <ferry/base.h>

/* Copies the caller's struct, which may be NULL, shorter or longer, into the library's own.
 * Missing fields become zero; a field that this version does not know must be zero. */
ferry_status fy_options_read(void *own, size_t own_size, const void *given);
#define FY_OPTIONS_READ(own, given) fy_options_read((own), sizeof *(own), (given))

/* Copies the library's struct into as much of the caller's as there is. */
ferry_status fy_options_write(void *given, const void *own, size_t own_size);
#define FY_OPTIONS_WRITE(given, own) fy_options_write((given), (own), sizeof *(own))

#endif
