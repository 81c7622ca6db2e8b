/* Feeding a request's queries through the pipeline. */
#include "job/stream.h"
#include "base/checked.h"
#include "base/status.h"
#include "cells/gpu/gpu.h"
#include "device/array.h"

enum {
    QUERY_BYTES = 6 * sizeof(double),
    /* A batch is cut in about four, so that its copies overlap its kernels, but no block is so
     * small that it leaves a card idle, or so large that its slots are slow to pin. */
    FEWEST_ROWS = 1 << 15,
    MOST_ROWS = 1 << 18,
    /* With nothing to copy, only the scratch memory bounds a block. */
    MOST_RESIDENT_ROWS = 1 << 22,
    /* A block's tag is its first query, and below that its count. */
    COUNT_BITS = 23,
};

static int64_t first_of(uint64_t tag)
{
    return (int64_t)(tag >> COUNT_BITS);
}

static int64_t count_of(uint64_t tag)
{
    return (int64_t)(tag & ((1U << COUNT_BITS) - 1));
}

struct row_layout fy_cells_row_layout(const ferry_array *view, int64_t first)
{
    return (struct row_layout){
        .offset = view->offset + first * view->strides[0],
        .row_stride = view->strides[0],
        .column_stride = view->rank > 1 ? view->strides[1] : 0,
        .element_bytes = ferry_type_bytes(view->type),
    };
}

/* Queries cross in the type that the caller gave, packed. */
static ferry_array slot_view(const fy_request *request, void *data, int64_t count)
{
    return fy_array_packed(data, request->queries.type, 2,
                           (int64_t[]){count, request->queries.shape[1]});
}

struct feed {
    const fy_gpu_stream *stream;
    int64_t block_rows;
    int64_t next;
};

static ferry_status compute_block(void *context, ferry_block *block)
{
    const fy_gpu_stream *stream = ((const struct feed *)context)->stream;
    const ferry_array *queries = &stream->request->queries;
    fy_gpu_rows rows = {
        .request = stream->request,
        .queue = block->queue,
        .first = first_of(block->tag),
        .count = count_of(block->tag),
    };
    ferry_array packed = slot_view(stream->request, NULL, rows.count);
    rows.buffer = queries->buffer ? queries->buffer : block->input;
    rows.at = queries->buffer ? fy_cells_row_layout(queries, rows.first)
                              : fy_cells_row_layout(&packed, 0);
    FY_TRY(fy_cells_gpu_sort_rows(&rows));
    return stream->compute(stream->context, &rows, block);
}

static ferry_status fill_slot(void *context, int64_t index, ferry_slot *slot)
{
    (void)index;
    struct feed *feed = context;
    const fy_gpu_stream *stream = feed->stream;
    const fy_request *request = stream->request;
    int64_t count = fy_min(feed->block_rows, request->count - feed->next);
    if (count == 0)
        return FERRY_END;
    if (stream->cut)
        count = stream->cut(stream->context, feed->next, count);

    slot->tag = (uint64_t)feed->next << COUNT_BITS | (uint64_t)count;
    slot->bytes = 0;
    if (!request->queries.buffer) {
        ferry_array source = fy_array_slice(&request->queries, 0, feed->next, count);
        ferry_array target = slot_view(request, slot->data, count);
        fy_array_repack(&source, &target);
        slot->bytes = count * target.shape[1] * ferry_type_bytes(target.type);
    }
    feed->next += count;
    return FERRY_OK;
}

static ferry_status drain_slot(void *context, int64_t index, const ferry_slot *slot)
{
    (void)index;
    const fy_gpu_stream *stream = ((const struct feed *)context)->stream;
    int64_t first = first_of(slot->tag);
    int64_t count = count_of(slot->tag);
    if (stream->downloads)
        FY_TRY(stream->collect(stream->context, first, count, slot));
    return fy_progress_report(&stream->request->progress, first + count, stream->request->count);
}

ferry_status fy_cells_gpu_stream_run(const fy_gpu_stream *stream)
{
    const fy_request *request = stream->request;
    fy_cells_gpu *gpu = fy_cells_gpu_of(request->locator);
    int64_t left = request->count - stream->first;
    if (left == 0)
        return FERRY_OK;

    bool uploads = !request->queries.buffer;
    int64_t rows = uploads || stream->downloads
                       ? fy_clamp(fy_ceil_div(left, 4), FEWEST_ROWS, MOST_ROWS)
                       : MOST_RESIDENT_ROWS;
    const ferry_choice *choice = &request->locator->choice;
    if (uploads && choice->slot_bytes > 0)
        rows = fy_ceil_div(choice->slot_bytes, request->queries.shape[1] * (int64_t)sizeof(double));
    rows = fy_min(rows, fy_max(gpu->device->info.max_buffer_bytes / FY_RESULT_ROW_BYTES, 1));
    struct feed feed = {stream, fy_min(rows, left), stream->first};
    FY_TRY(fy_cells_gpu_prepare(gpu, stream->program));
    FY_TRY(fy_cells_gpu_reserve_scratch(gpu, feed.block_rows));
    fy_stream_work work = {
        .pump = {fill_slot, drain_slot, &feed},
        .compute = compute_block,
        .slot_bytes = uploads ? feed.block_rows * QUERY_BYTES : 0,
        .slots = choice->slots,
    };
    return fy_stream_run(&gpu->stream, gpu->device, &work);
}

ferry_status fy_cells_gpu_stream_run_alone(const fy_gpu_stream *stream)
{
    fy_cells_gpu *gpu = fy_cells_gpu_of(stream->request->locator);
    pthread_mutex_lock(&gpu->lock);
    ferry_status status = fy_cells_gpu_stream_run(stream);
    pthread_mutex_unlock(&gpu->lock);
    return status;
}
