#include "cells/gpu/batch.h"

#include "base/status.h"
#include "device/array.h"

enum {
    QUERY_BYTES = 6 * sizeof(double),
    MOST_BLOCK_BYTES = 512 << 20,
    MOST_EVEN_BITS = 20, /* of the key, by which gpu_order.cl cuts the curve in even steps */
};

ferry_status fy_cells_gpu_block_input(fy_gpu_block *block, const ferry_array *array,
                                      ferry_array *resident)
{
    ferry_array rows = fy_array_slice(array, 0, block->first, block->count);
    return fy_call_input(&block->call, &rows, resident);
}

ferry_status fy_cells_gpu_block_output(fy_gpu_block *block, const ferry_array *array,
                                       ferry_array *resident)
{
    ferry_array rows = fy_array_slice(array, 0, block->first, block->count);
    return fy_call_output(&block->call, &rows, resident);
}

/* There are never many more buckets than queries. */
static ferry_status sort_queries(fy_gpu_block *block)
{
    const fy_cells_gpu *gpu = block->gpu;
    const fy_kernels *kernels = &gpu->kernels[FY_PROGRAM_ORDER];
    fy_call *call = &block->call;
    int64_t marks = fy_ceil_div(gpu->header.cells, MARK_SPACING);
    int mark_shift = fy_bits_for(marks / block->count);
    int64_t even_bits = fy_min(fy_bits_for(block->count / 2), MOST_EVEN_BITS);
    int64_t buckets = (marks >> mark_shift) + ((int64_t)1 << even_bits);

    ferry_buffer *sizes;
    ferry_buffer *starts;
    ferry_buffer *ranks;
    FY_TRY(fy_call_scratch(call, 4 * buckets, &sizes));
    FY_TRY(fy_call_scratch(call, 8 * (buckets + 1), &starts));
    FY_TRY(fy_call_scratch(call, 8 * block->count, &ranks));
    FY_TRY(fy_call_scratch(call, 4 * block->count, &block->order));
    FY_TRY(fy_cells_gpu_fill(gpu, call, sizes, buckets, 0));
    FY_TRY(FY_RUN(kernels, call, "bucket_queries", block->count, FY_KEPT(gpu, HEADER),
                  FY_KEPT(gpu, MARKS), FY_KEPT(gpu, DIRECTORY), FY_QUERIES(block),
                  FERRY_VALUE(uint32_t, mark_shift),
                  FERRY_VALUE(uint32_t, 3 * CURVE_LEVELS - even_bits), FERRY_BUFFER(sizes),
                  FERRY_BUFFER(ranks)));
    FY_TRY(fy_cells_gpu_scan(gpu, call, sizes, buckets, starts, 0, 0));
    return FY_RUN(kernels, call, "scatter_queries", block->count, FERRY_BUFFER(ranks),
                  FERRY_BUFFER(starts), FERRY_VALUE(uint32_t, block->count),
                  FERRY_BUFFER(block->order));
}

static ferry_status run_block(const fy_gpu_batch *batch, fy_gpu_block *block)
{
    FY_TRY(fy_cells_gpu_prepare(block->gpu, batch->program));
    FY_TRY(fy_cells_gpu_block_input(block, &batch->request->queries, &block->queries));
    /* Rays that belong together come together, and those from one origin would share one bucket. */
    if (batch->program != FY_PROGRAM_RAYS && block->gpu->sorts_queries &&
        block->count >= fy_full_batch(block->call.device))
        FY_TRY(sort_queries(block));
    return batch->run(batch->context, block);
}

/* A block's memory stays well within what the device's pool keeps from call to call. */
static int64_t block_rows(const fy_gpu_batch *batch)
{
    const ferry_device_info *info = &batch->request->locator->device->info;
    int64_t bytes =
        fy_min(MOST_BLOCK_BYTES, fy_min(info->max_buffer_bytes, info->memory_bytes / 32));
    int64_t most = fy_max(bytes / fy_max(batch->row_bytes, QUERY_BYTES), 1);
    int64_t count = batch->request->count;
    return fy_ceil_div(count, fy_max(fy_ceil_div(count, most), 1));
}

ferry_status fy_cells_gpu_batch_run(const fy_gpu_batch *batch)
{
    const fy_request *request = batch->request;
    fy_cells_gpu *gpu = fy_cells_gpu_of(request->locator);
    int64_t rows = block_rows(batch);
    for (int64_t first = 0; first < request->count; first += rows) {
        fy_gpu_block block = {
            .request = request,
            .gpu = gpu,
            .kernels = &gpu->kernels[batch->program],
            .first = first,
            .count = fy_min(rows, request->count - first),
        };
        FY_TRY(fy_call_begin(&block.call, request->locator->device, request->queue, &gpu->guard));
        FY_TRY(fy_call_end(&block.call, run_block(batch, &block)));
        FY_TRY(fy_progress_report(&request->progress, first + block.count, request->count));
    }
    return FERRY_OK;
}
