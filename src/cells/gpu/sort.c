/* The host's side of scan.cl and sort.cl. */
#include "base/status.h"
#include "cells/gpu/gpu.h"

enum {
    FEW_ITEMS = 256
};

static void exchange(ferry_buffer **a, ferry_buffer **b)
{
    ferry_buffer *first = *a;
    *a = *b;
    *b = first;
}

static int64_t tiles_for(const fy_kernels *kernels, int64_t count)
{
    return fy_ceil_div(count, kernels->group * PER_ITEM);
}

ferry_status fy_cells_gpu_fill(const fy_cells_gpu *gpu, const fy_call *call, ferry_buffer *words,
                               int64_t count, uint32_t value)
{
    return FY_RUN(&gpu->kernels[FY_PROGRAM_ORDER], call, "fill_words", count, FERRY_BUFFER(words),
                  FERRY_VALUE(uint32_t, count), FERRY_VALUE(uint32_t, value));
}

ferry_status fy_cells_gpu_scan(const fy_cells_gpu *gpu, fy_call *call, const ferry_buffer *counts,
                               int64_t count, ferry_buffer *offsets, int64_t first, int64_t start)
{
    const fy_kernels *kernels = &gpu->kernels[FY_PROGRAM_ORDER];
    int64_t tiles = tiles_for(kernels, count + 1);
    ferry_buffer *sums = NULL;
    if (tiles > 1) {
        FY_TRY(fy_call_scratch(call, 8 * tiles, &sums));
        FY_TRY(FY_RUN(kernels, call, "sum_tiles", tiles * kernels->group, FERRY_BUFFER(counts),
                      FERRY_VALUE(uint32_t, count), FERRY_BUFFER(sums)));
        FY_TRY(FY_RUN(kernels, call, "scan_tile_sums", 1, FERRY_BUFFER(sums),
                      FERRY_VALUE(uint32_t, tiles), FERRY_BUFFER(offsets),
                      FERRY_VALUE(int64_t, first), FERRY_VALUE(int64_t, start)));
    }
    return FY_RUN(kernels, call, "scan_tiles", tiles * kernels->group, FERRY_BUFFER(counts),
                  FERRY_VALUE(uint32_t, count), FERRY_BUFFER(sums), FERRY_BUFFER(offsets),
                  FERRY_VALUE(int64_t, first), FERRY_VALUE(int64_t, start));
}

ferry_status fy_cells_gpu_sort(const fy_cells_gpu *gpu, fy_call *call, ferry_buffer **items,
                               ferry_buffer **spare, int64_t count, int bits)
{
    if (count < 2 || bits == 0)
        return FERRY_OK;
    const fy_kernels *kernels = &gpu->kernels[FY_PROGRAM_ORDER];
    if (count <= FEW_ITEMS) {
        exchange(items, spare);
        return FY_RUN(kernels, call, "sort_few", count, FERRY_BUFFER(*spare),
                      FERRY_VALUE(uint32_t, count), FERRY_BUFFER(*items));
    }
    int64_t tiles = tiles_for(kernels, count);
    ferry_buffer *counts;
    ferry_buffer *places;
    FY_TRY(fy_call_scratch(call, 4 * tiles * DIGITS, &counts));
    FY_TRY(fy_call_scratch(call, 8 * (tiles * DIGITS + 1), &places));
    for (int shift = 32; shift < 32 + bits; shift += DIGIT_BITS) {
        FY_TRY(FY_RUN(kernels, call, "count_digits", tiles * kernels->group, FERRY_BUFFER(*items),
                      FERRY_VALUE(uint32_t, count), FERRY_VALUE(uint32_t, shift),
                      FERRY_BUFFER(counts)));
        FY_TRY(fy_cells_gpu_scan(gpu, call, counts, tiles * DIGITS, places, 0, 0));
        FY_TRY(FY_RUN(kernels, call, "move_items", tiles * kernels->group, FERRY_BUFFER(*items),
                      FERRY_VALUE(uint32_t, count), FERRY_VALUE(uint32_t, shift),
                      FERRY_BUFFER(places), FERRY_BUFFER(*spare)));
        exchange(items, spare);
    }
    return FERRY_OK;
}
