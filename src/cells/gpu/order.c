/* The host's side of order.cl: sorting queries, and scanning counts into offsets. */
#include "base/checked.h"
#include "base/status.h"
#include "cells/gpu/gpu.h"
#include "device/buffer.h"

#define MAX_BUCKET_BITS 21

static int64_t scan_tiles(const fy_cells_gpu *gpu, int64_t count)
{
    return fy_ceil_div(count + 1, gpu->group_size * FY_SCAN_PER_ITEM);
}

ferry_status fy_cells_gpu_reserve_scratch(fy_cells_gpu *gpu, int64_t rows)
{
    const int64_t bytes[FY_BUFFERS] = {
        [FY_BUFFER_RANKS] = 8 * rows,
        [FY_BUFFER_ORDER] = 4 * rows,
        [FY_BUFFER_COUNTS] = 4 * rows,
        [FY_BUFFER_OFFSETS] = 8 * (rows + 1),
        [FY_BUFFER_TILE_SUMS] = 8 * scan_tiles(gpu, rows),
        [FY_BUFFER_FLAG] = 4,
    };
    for (int buffer = FY_BUFFER_RANKS; buffer < FY_BUFFERS; buffer++)
        FY_TRY(fy_buffer_reserve(gpu->device, bytes[buffer], &gpu->buffers[buffer]));
    return FERRY_OK;
}

ferry_status fy_cells_gpu_scan(const fy_cells_gpu *gpu, ferry_queue *queue, int64_t count,
                               ferry_buffer *offsets)
{
    ferry_program *program = gpu->programs[FY_PROGRAM_ORDER];
    int64_t tiles = scan_tiles(gpu, count);
    ferry_argument counts = FERRY_BUFFER(gpu->buffers[FY_BUFFER_COUNTS]);
    ferry_argument tile_sums = FERRY_BUFFER(gpu->buffers[FY_BUFFER_TILE_SUMS]);
    if (tiles > 1) {
        FY_TRY(FY_LAUNCH(program, queue, "sum_tiles", tiles, gpu->group_size, counts,
                         FERRY_VALUE(uint32_t, count), tile_sums));
        FY_TRY(FY_LAUNCH(program, queue, "scan_tile_sums", 1, gpu->group_size, tile_sums,
                         FERRY_VALUE(uint32_t, tiles)));
    }
    return FY_LAUNCH(program, queue, "scan_tiles", tiles, gpu->group_size, counts,
                     FERRY_VALUE(uint32_t, count), tile_sums, FERRY_BUFFER(offsets));
}

ferry_status fy_cells_gpu_sort_rows(fy_gpu_rows *rows)
{
    const ferry_locator *locator = rows->request->locator;
    const fy_cells_gpu *gpu = fy_cells_gpu_of(locator);
    ferry_buffer *const *buffers = gpu->buffers;
    ferry_program *program = gpu->programs[FY_PROGRAM_ORDER];
    int64_t groups = fy_gpu_groups(gpu, rows->count);
    if (groups == 1)
        return FERRY_OK;

    rows->order = buffers[FY_BUFFER_ORDER];
    int64_t bucket_bits = fy_min(63 - __builtin_clzll((uint64_t)rows->count), MAX_BUCKET_BITS);
    int64_t buckets = (int64_t)1 << bucket_bits;
    fy_grid grid = fy_cells_tree_grid(&locator->tree, 0);

    FY_TRY(FY_LAUNCH(program, rows->queue, "empty_buckets", fy_gpu_groups(gpu, buckets),
                     gpu->group_size, FERRY_BUFFER(buffers[FY_BUFFER_COUNTS]),
                     FERRY_VALUE(uint32_t, buckets)));
    FY_TRY(FY_LAUNCH(program, rows->queue, "bucket_queries", groups, gpu->group_size,
                     FERRY_BUFFER(buffers[FY_BUFFER_HEADER]), FERRY_BUFFER(rows->buffer),
                     fy_row_layout_argument(&rows->at), FERRY_VALUE(uint32_t, rows->count),
                     FERRY_VALUE(int32_t, rows->request->shape), FERRY_VALUE(float, grid.corner[0]),
                     FERRY_VALUE(float, grid.corner[1]), FERRY_VALUE(float, grid.corner[2]),
                     FERRY_VALUE(float, grid.size), FERRY_VALUE(uint32_t, bucket_bits),
                     FERRY_BUFFER(buffers[FY_BUFFER_COUNTS]),
                     FERRY_BUFFER(buffers[FY_BUFFER_RANKS])));
    FY_TRY(fy_cells_gpu_scan(gpu, rows->queue, buckets, buffers[FY_BUFFER_OFFSETS]));
    return FY_LAUNCH(program, rows->queue, "scatter_queries", groups, gpu->group_size,
                     FERRY_BUFFER(buffers[FY_BUFFER_RANKS]),
                     FERRY_BUFFER(buffers[FY_BUFFER_OFFSETS]), FERRY_VALUE(uint32_t, rows->count),
                     FERRY_BUFFER(buffers[FY_BUFFER_ORDER]));
}
