/* Finding and counting on a device that runs kernels: sort the queries, count, scan, and list. The
 * total is the one number that the host reads on the way, to make room for the ids. */
#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/status.h"
#include "cells/gpu/gpu.h"
#include "device/array.h"
#include "device/buffer.h"
#include "device/queue.h"

enum {
    SHORT_LIST = 32, /* ids that a work-item sorts by itself */
    MOST_RESULT_BYTES = 128 << 20,
};

static fy_cells_program program_for(const fy_request *request)
{
    return request->shape == SHAPE_BOX ? FY_PROGRAM_BOXES : FY_PROGRAM_CANDIDATES;
}

/* The arguments with which both kernels start. */
#define SEARCH_ARGUMENTS(gpu, rows)                                                                \
    FERRY_BUFFER((gpu)->buffers[FY_BUFFER_HEADER]), FERRY_BUFFER((gpu)->buffers[FY_BUFFER_NODES]), \
        FERRY_BUFFER((gpu)->buffers[FY_BUFFER_EXACT]), FERRY_BUFFER((rows)->buffer),               \
        fy_row_layout_argument(&(rows)->at), FERRY_BUFFER((rows)->order),                          \
        FERRY_VALUE(uint32_t, (rows)->count), FERRY_VALUE(int32_t, (rows)->request->shape),        \
        FERRY_VALUE(double, (rows)->request->margin)

static ferry_status count_hits(const fy_gpu_rows *rows, const ferry_buffer *counts,
                               struct row_layout at)
{
    const fy_cells_gpu *gpu = fy_cells_gpu_of(rows->request->locator);
    return FY_LAUNCH(gpu->programs[program_for(rows->request)], rows->queue, "count_hits",
                     fy_gpu_groups(gpu, rows->count), gpu->group_size, SEARCH_ARGUMENTS(gpu, rows),
                     FERRY_BUFFER(counts), fy_row_layout_argument(&at));
}

static ferry_status find_offsets(const fy_gpu_rows *rows, ferry_buffer *offsets, int64_t *total)
{
    const fy_cells_gpu *gpu = fy_cells_gpu_of(rows->request->locator);
    FY_TRY(count_hits(rows, gpu->buffers[FY_BUFFER_COUNTS],
                      (struct row_layout){.row_stride = 4, .element_bytes = 4}));
    FY_TRY(fy_cells_gpu_scan(gpu, rows->queue, rows->count, offsets));
    return fy_queue_read(rows->queue, offsets, 8 * rows->count, total, sizeof *total);
}

static ferry_status list_hits(const fy_gpu_rows *rows, const ferry_buffer *offsets, int64_t total,
                              const ferry_buffer *ids, int64_t first_id)
{
    const fy_cells_gpu *gpu = fy_cells_gpu_of(rows->request->locator);
    bool ascending = rows->request->ascending;
    if (total == 0)
        return FERRY_OK;
    FY_TRY(FY_LAUNCH(gpu->programs[program_for(rows->request)], rows->queue, "list_hits",
                     fy_gpu_groups(gpu, rows->count), gpu->group_size, SEARCH_ARGUMENTS(gpu, rows),
                     FERRY_BUFFER(gpu->buffers[FY_BUFFER_SLOT_CELLS]), FERRY_BUFFER(offsets),
                     FERRY_BUFFER(ids), FERRY_VALUE(int64_t, first_id),
                     FERRY_VALUE(uint32_t, ascending ? SHORT_LIST : 0)));
    if (!ascending || total <= SHORT_LIST)
        return FERRY_OK;
    return FY_LAUNCH(gpu->programs[FY_PROGRAM_ORDER], rows->queue, "sort_lists", rows->count,
                     gpu->group_size, FERRY_BUFFER(offsets), FERRY_BUFFER(ids),
                     FERRY_VALUE(int64_t, first_id), FERRY_VALUE(uint32_t, SHORT_LIST));
}

/* Counting. */

static ferry_status count_block(void *context, const fy_gpu_rows *rows, ferry_block *block)
{
    const ferry_array *counts = context;
    if (counts->buffer)
        return count_hits(rows, counts->buffer, fy_cells_row_layout(counts, rows->first));
    FY_TRY(fy_stream_size_result(rows->request->locator->device, block, 8 * rows->count));
    return count_hits(rows, block->output,
                      (struct row_layout){.row_stride = 8, .element_bytes = 8});
}

static ferry_status collect_counts(void *context, int64_t first, int64_t count,
                                   const ferry_slot *result)
{
    ferry_array source = fy_array_packed(result->data, FERRY_INT64, 1, &count);
    ferry_array target = fy_array_slice(context, 0, first, count);
    fy_array_repack(&source, &target);
    return FERRY_OK;
}

ferry_status fy_cells_gpu_count(const fy_request *request, const ferry_array *counts)
{
    fy_gpu_stream stream = {
        .request = request,
        .program = program_for(request),
        .downloads = !counts->buffer,
        .compute = count_block,
        .collect = collect_counts,
        .context = (void *)counts,
    };
    return fy_cells_gpu_stream_run_alone(&stream);
}

/* Finding, for the host. A block's result is its offsets, and then its ids.
 *
 * If some block's ids are too many for a slot, it and all later blocks give only their offsets. A
 * second pass then goes over those queries, in blocks that are cut to fit. */

struct find {
    ferry_hits *hits;
    int64_t most_bytes; /* of a result with more than one query */
    bool overflowed;    /* the pipeline's thread alone uses this while a pass runs */
    int64_t listed;     /* queries whose ids have arrived */
};

static int64_t result_bytes(int64_t queries, int64_t ids)
{
    return 8 * (queries + 1) + 4 * ids;
}

static ferry_status find_block(void *context, const fy_gpu_rows *rows, ferry_block *block)
{
    struct find *find = context;
    const fy_cells_gpu *gpu = fy_cells_gpu_of(rows->request->locator);
    int64_t offset_bytes = result_bytes(rows->count, 0);
    int64_t total;
    FY_TRY(fy_stream_size_result(gpu->device, block, offset_bytes));
    FY_TRY(find_offsets(rows, block->output, &total));
    int64_t bytes = result_bytes(rows->count, total);
    if (rows->count > 1 && bytes > find->most_bytes)
        find->overflowed = true;
    if (find->overflowed)
        return FERRY_OK;

    /* A result that grows loses its offsets, but the counts are still there. */
    bool grows = bytes > ferry_buffer_bytes(block->output);
    FY_TRY(fy_stream_size_result(gpu->device, block, bytes));
    if (grows)
        FY_TRY(fy_cells_gpu_scan(gpu, rows->queue, rows->count, block->output));
    return list_hits(rows, block->output, total, block->output, offset_bytes / 4);
}

static ferry_status collect_hits(void *context, int64_t first, int64_t count,
                                 const ferry_slot *result)
{
    struct find *find = context;
    const int64_t *own = result->data;
    int64_t *offsets = (int64_t *)find->hits->offsets.data + first;
    for (int64_t query = 1; query <= count; query++)
        offsets[query] = offsets[0] + own[query];
    if (find->listed != first || result->bytes != result_bytes(count, own[count]))
        return FERRY_OK;

    FY_TRY(fy_scratch_reserve(&find->hits->ids, offsets[count], sizeof(int32_t)));
    memcpy((int32_t *)find->hits->ids.data + offsets[0], own + count + 1,
           (size_t)own[count] * sizeof(int32_t));
    find->listed += count;
    return FERRY_OK;
}

static int64_t cut_to_fit(void *context, int64_t first, int64_t most)
{
    const struct find *find = context;
    const int64_t *offsets = (const int64_t *)find->hits->offsets.data + first;
    int64_t count = 1;
    while (count < most &&
           result_bytes(count + 1, offsets[count + 1] - offsets[0]) <= find->most_bytes)
        count++;
    return count;
}

/* Progress is the number of queries whose ids have arrived, which rises through both passes. */
struct listing_progress {
    const ferry_progress *caller;
    const struct find *find;
};

static bool report_listed(void *user, int64_t done, int64_t total)
{
    (void)done;
    const struct listing_progress *progress = user;
    return fy_progress_report(progress->caller, progress->find->listed, total) == FERRY_OK;
}

static ferry_status find_for_host(const fy_request *given, ferry_hits *hits)
{
    struct find find = {
        .hits = hits,
        .most_bytes = fy_min(MOST_RESULT_BYTES, given->locator->device->info.max_buffer_bytes),
    };
    struct listing_progress progress = {&given->progress, &find};
    fy_request request = *given;
    request.progress = (ferry_progress){report_listed, &progress};
    fy_gpu_stream stream = {
        .request = &request,
        .program = program_for(given),
        .downloads = true,
        .compute = find_block,
        .collect = collect_hits,
        .context = &find,
    };
    FY_TRY(fy_cells_gpu_stream_run(&stream));

    hits->total = ((const int64_t *)hits->offsets.data)[request.count];
    FY_TRY(fy_scratch_reserve(&hits->ids, hits->total, sizeof(int32_t)));
    find.overflowed = false;
    stream.first = find.listed;
    stream.cut = cut_to_fit;
    return fy_cells_gpu_stream_run(&stream);
}

ferry_status fy_cells_gpu_find(const fy_request *request, ferry_hits *hits)
{
    FY_TRY(fy_cells_hits_reserve(hits, request->count));
    fy_cells_gpu *gpu = fy_cells_gpu_of(request->locator);
    pthread_mutex_lock(&gpu->lock);
    ferry_status status = find_for_host(request, hits);
    pthread_mutex_unlock(&gpu->lock);
    return status;
}

/* Finding, with the hits left on the device: the whole batch is one block, outside the pipeline. */

static ferry_status reserve_hits(ferry_device *device, const char *what, int64_t bytes,
                                 ferry_buffer **buffer)
{
    if (bytes > device->info.max_buffer_bytes)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "resident hits need a buffer of %" PRId64 " bytes for their %s, but %s "
                       "allows %" PRId64 "; find them in parts",
                       bytes, what, device->info.name, device->info.max_buffer_bytes);
    if (*buffer && (*buffer)->device != device) {
        ferry_buffer_destroy(*buffer);
        *buffer = NULL;
    }
    return fy_buffer_reserve(device, bytes, buffer);
}

static ferry_status find_resident(const fy_request *request, const ferry_array *queries,
                                  ferry_hits *hits)
{
    fy_cells_gpu *gpu = fy_cells_gpu_of(request->locator);
    fy_gpu_rows rows = {
        .request = request,
        .queue = gpu->queue,
        .buffer = queries->buffer,
        .at = fy_cells_row_layout(queries, 0),
        .count = request->count,
    };
    FY_TRY(reserve_hits(gpu->device, "offsets", result_bytes(rows.count, 0), &hits->offset_buffer));
    FY_TRY(fy_cells_gpu_prepare(gpu, program_for(request)));
    FY_TRY(fy_cells_gpu_reserve_scratch(gpu, rows.count));
    if (rows.count == 0) {
        FY_TRY(ferry_queue_fill(gpu->queue, hits->offset_buffer, 0, 0, 8));
    } else {
        FY_TRY(fy_cells_gpu_sort_rows(&rows));
        FY_TRY(find_offsets(&rows, hits->offset_buffer, &hits->total));
    }
    FY_TRY(reserve_hits(gpu->device, "ids", 4 * hits->total, &hits->id_buffer));
    FY_TRY(list_hits(&rows, hits->offset_buffer, hits->total, hits->id_buffer, 0));
    FY_TRY(ferry_queue_finish(gpu->queue));
    return fy_progress_report(&request->progress, rows.count, rows.count);
}

ferry_status fy_cells_gpu_find_resident(const fy_request *request, ferry_hits *hits)
{
    fy_cells_gpu *gpu = fy_cells_gpu_of(request->locator);
    if (request->count > INT32_MAX)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "queries has %" PRId64 " rows; resident hits hold at most %d",
                       request->count, INT32_MAX);
    ferry_array uploaded = {0};
    ferry_array queries = request->queries;
    ferry_status status = FERRY_OK;
    if (!queries.buffer) {
        FY_TRY(ferry_array_upload(gpu->device, &request->queries, &uploaded));
        status = fy_array_view(&uploaded, "queries", &queries);
    }
    pthread_mutex_lock(&gpu->lock);
    if (status == FERRY_OK)
        status = find_resident(request, &queries, hits);
    if (status != FERRY_OK) {
        fy_failure failure;
        fy_failure_capture(&failure, status);
        (void)ferry_queue_finish(gpu->queue); /* nothing may go on using the buffers */
        (void)fy_failure_raise(&failure);
    }
    pthread_mutex_unlock(&gpu->lock);
    ferry_buffer_destroy(uploaded.buffer);
    return status;
}
