/* Arithmetic on sizes. */
#ifndef FY_CHECKED_H
#define FY_CHECKED_H

#include <stdint.h>

#define FY_COUNT(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))

/* Sums and products of sizes stick at INT64_MAX, which no limit or allocation admits, so a whole
 * expression needs one check at its end. */
static inline int64_t fy_size_add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

static inline int64_t fy_size_mul(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

static inline int64_t fy_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t fy_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t fy_clamp(int64_t value, int64_t low, int64_t high)
{
    return fy_max(low, fy_min(value, high));
}

static inline int64_t fy_ceil_div(int64_t size, int64_t step)
{
    return size / step + (size % step != 0);
}

static inline int64_t fy_round_up(int64_t size, int64_t step)
{
    return fy_size_mul(fy_ceil_div(size, step), step);
}

#endif
