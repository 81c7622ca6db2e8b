/* Radix sorts. */
#ifndef FY_CELLS_CPU_SORT_H
#define FY_CELLS_CPU_SORT_H

#include <ferry/base.h>

/* A key in the upper half, and the index of what it belongs to in the lower. */
typedef uint64_t fy_keyed;

static inline uint32_t fy_key_of(fy_keyed item)
{
    return (uint32_t)(item >> 32);
}

static inline uint32_t fy_index_of(fy_keyed item)
{
    return (uint32_t)item;
}

/* A stable sort of up to 2^31 items by keys of `bits` bits. `spare` has room for as many. */
ferry_status fy_cells_sort_keyed(fy_keyed *items, fy_keyed *spare, int64_t count, int bits,
                                 int threads);

#endif
