/* What one core needs for a part of a job, which no way of doing it by that method can beat. Each
 * enters a race as a contender, so a floor's time over Ferry's is Ferry's share of it. */
#ifndef BENCH_FLOOR_H
#define BENCH_FLOOR_H

#include "race.h"

FERRY_BEGIN_DECLS

/* That many operations in float32, in registers. A multiply-add is one. */
contender floor_of_arithmetic(double *operations);

/* Reading the input once and writing the result once, both in order. Free its state with free(). */
contender floor_of_memory(int64_t read_bytes, int64_t written_bytes);

FERRY_END_DECLS

#endif
