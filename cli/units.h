/* Quantities for people to read, to three figures. The text lasts until the end of the statement:
 *
 *     printf("%s\n", units_seconds(0.0123).text);        12.3 ms
 */
#ifndef CLI_UNITS_H
#define CLI_UNITS_H

#include <stdbool.h>

#define MOST_HERTZ 1e12 /* SigMF's own limit */
#define HERTZ_UNITS "Hz|sps|S/s"

typedef struct quantity {
    char text[48];
} quantity;

quantity units_seconds(double seconds);

/* With k, M, G or T before the unit: "1.20 GB/s". */
quantity units_scaled(double value, const char *unit);

/* 3, 6 or 9 for k, M or G in either case; else 0. */
int units_exponent(char prefix);

/* Whether all of `value` is a finite number, with an optional k, M or G and then perhaps one of
 * `units`, which are separated by bars. */
bool units_read(const char *value, const char *units, double *number);

#endif
