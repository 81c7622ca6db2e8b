/* Finding and counting on a device that runs kernels. One search counts each query's hits and keeps
 * them as records; a scan turns the counts into offsets; and the records become ids. */
#include <inttypes.h>

#include "base/status.h"
#include "cells/gpu/batch.h"
#include "device/array.h"
#include "device/buffer.h"

enum {
    RECORD_BYTES = RECORDS * 8,
    FEW_HITS = 32,                  /* for a query, on average */
    MOST_PASSING_BYTES = 256 << 20, /* of ids on their way to the host */
    LEAST_EARLY_IDS = 4096,
    MOST_EARLY_IDS = 1 << 18, /* beyond which a wrong guess would cost more than a wait */
    LONG_LIST_GROUPS = 16,    /* for each compute unit */
};

static ferry_status run_batch(const fy_request *request, int64_t row_bytes,
                              ferry_status (*run)(void *, fy_gpu_block *), void *context)
{
    bool rim = fy_cells_gpu_of(request->locator)->header.status.has_rim;
    fy_cells_program program = request->shape == SHAPE_BOX ? FY_PROGRAM_BOXES
                               : rim                       ? FY_PROGRAM_RIM_CANDIDATES
                                                           : FY_PROGRAM_CANDIDATES;
    return fy_cells_gpu_batch_run(&(fy_gpu_batch){request, program, row_bytes, run, context});
}

/* A packet pays only if its boxes lie close enough together to share their leaves. */
static bool suits_packets(const fy_gpu_block *block)
{
    return block->request->shape == SHAPE_BOX && block->order &&
           block->count >= block->gpu->header.cells / 4;
}

/* Without records, it only counts. */
static ferry_status search(const fy_gpu_block *block, const ferry_array *counts,
                           const ferry_buffer *records, const ferry_buffer *used)
{
    bool packets = suits_packets(block);
    fy_kernels kernels = {block->kernels->program, packets ? PACKET : block->kernels->group};
    return FY_RUN(&kernels, &block->call, packets ? "find_packets" : "find_hits", block->count,
                  FY_TREE(block->gpu), FY_QUERIES(block), FERRY_BUFFER(block->order),
                  FY_ROWS(counts), FERRY_BUFFER(records), FERRY_BUFFER(used));
}

static ferry_status count_block(void *context, fy_gpu_block *block)
{
    ferry_array counts;
    FY_TRY(fy_cells_gpu_block_output(block, context, &counts));
    return search(block, &counts, NULL, NULL);
}

ferry_status fy_cells_gpu_count(const fy_request *request, const ferry_array *counts)
{
    return run_batch(request, sizeof(int64_t), count_block, (void *)counts);
}

/* What a block's search leaves for its lists. */
struct found {
    ferry_buffer *records;
    ferry_buffer *used;
    ferry_buffer *offsets; /* given by the caller of `record` */
    int64_t first_offset;
};

/* `start` is as for fy_cells_gpu_scan. */
static ferry_status record(fy_gpu_block *block, int64_t start, struct found *found)
{
    fy_call *call = &block->call;
    ferry_array counts = fy_array_packed(NULL, FERRY_INT32, 1, &block->count);
    FY_TRY(fy_call_scratch(call, 4 * block->count, &counts.buffer));
    FY_TRY(fy_call_scratch(call, RECORD_BYTES * block->count, &found->records));
    FY_TRY(fy_call_scratch(call, block->count, &found->used));
    FY_TRY(search(block, &counts, found->records, found->used));
    return fy_cells_gpu_scan(block->gpu, call, counts.buffer, block->count, found->offsets,
                             found->first_offset, start);
}

static ferry_status sort_lists(const fy_gpu_block *block, const struct found *found,
                               struct listing listing, const ferry_buffer *ids)
{
    const fy_kernels *order = &block->gpu->kernels[FY_PROGRAM_ORDER];
    const fy_call *call = &block->call;
    int64_t rows = listing.end_row - listing.first_row;
    int64_t groups = fy_clamp(LONG_LIST_GROUPS * call->device->info.compute_units, 1, rows);
    FY_TRY(FY_RUN(order, call, "sort_short_lists", rows * LIST_TEAM, FERRY_BUFFER(found->offsets),
                  FY_STRUCT(struct listing, listing), FERRY_BUFFER(ids)));
    return FY_RUN(order, call, "sort_long_lists", groups * order->group,
                  FERRY_BUFFER(found->offsets), FY_STRUCT(struct listing, listing),
                  FERRY_BUFFER(ids));
}

/* `hits_each` need only be a guess: it sets how many work-items share a query's records. */
static ferry_status list(const fy_gpu_block *block, const struct found *found,
                         struct listing listing, int64_t hits_each, const ferry_buffer *ids)
{
    if (listing.capacity == 0)
        return FERRY_OK;
    const fy_cells_gpu *gpu = block->gpu;
    const fy_call *call = &block->call;
    int64_t rows = listing.end_row - listing.first_row;
    int team_bits = hits_each <= FEW_HITS ? 1 : 3;
    FY_TRY(FY_RUN(&gpu->kernels[FY_PROGRAM_ORDER], call, "list_records", rows << team_bits,
                  FY_KEPT(gpu, HEADER), FY_KEPT(gpu, SLOT_CELLS), FERRY_BUFFER(found->records),
                  FERRY_BUFFER(found->used), FERRY_BUFFER(found->offsets),
                  FY_STRUCT(struct listing, listing), FERRY_VALUE(uint32_t, team_bits),
                  FERRY_BUFFER(ids)));
    FY_TRY(FY_RUN(block->kernels, call, "list_long", rows, FY_TREE(gpu), FY_QUERIES(block),
                  FERRY_BUFFER(found->used), FERRY_BUFFER(found->offsets),
                  FY_STRUCT(struct listing, listing), FERRY_BUFFER(ids)));
    return block->request->ascending ? sort_lists(block, found, listing, ids) : FERRY_OK;
}

/* As many as last time, or fewer for fewer queries. */
static int64_t likely_hits(const fy_cells_gpu *gpu, int64_t queries)
{
    if (queries >= gpu->latest_queries)
        return gpu->latest_hits;
    return (int64_t)((double)gpu->latest_hits * (double)queries / (double)gpu->latest_queries);
}

/* Finding, for the host. Where few ids are likely, they come with the offsets, so that it waits
 * once. Otherwise it reads the offsets, and then the ids, in runs of whole lists. */

/* Reads ids before their number is known. `room` gets how many, which may be none. */
static ferry_status bring_early_ids(fy_gpu_block *block, const struct found *found,
                                    ferry_hits *hits, int64_t *room)
{
    fy_call *call = &block->call;
    int64_t likely = likely_hits(block->gpu, block->count);
    *room = fy_min(fy_max(likely + likely / 4, LEAST_EARLY_IDS),
                   call->device->info.max_buffer_bytes / 4);
    if (*room > MOST_EARLY_IDS) {
        *room = 0;
        return FERRY_OK;
    }
    ferry_buffer *ids;
    struct listing listing = {0, hits->total, *room, 0, (uint32_t)block->count};
    FY_TRY(fy_scratch_reserve(&hits->ids, hits->total + *room, sizeof(int32_t)));
    FY_TRY(fy_call_scratch(call, 4 * *room, &ids));
    FY_TRY(list(block, found, listing, likely / block->count, ids));
    return fy_call_read(call, (int32_t *)hits->ids.data + hits->total, ids, 0, 4 * *room);
}

/* The end of the longest run of lists from `first` that has at most `room` ids. */
static int64_t end_of_run(const int64_t *offsets, int64_t first, int64_t count, int64_t room)
{
    int64_t low = first + 1;
    for (int64_t high = count; low < high;) {
        int64_t middle = high - (high - low) / 2;
        if (offsets[middle] - offsets[first] <= room)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static ferry_status bring_ids(fy_gpu_block *block, const struct found *found,
                              const int64_t *offsets, int32_t *target)
{
    fy_call *call = &block->call;
    /* No list has more ids than there are cells, so one always fits. */
    int64_t most_bytes = fy_min(MOST_PASSING_BYTES, call->device->info.max_buffer_bytes);
    int64_t room = fy_min(offsets[block->count] - offsets[0],
                          fy_max(most_bytes / 4, block->gpu->header.cells));
    ferry_buffer *ids;
    FY_TRY(fy_call_scratch(call, 4 * room, &ids));
    for (int64_t first = 0, end = 0; first < block->count; first = end) {
        end = end_of_run(offsets, first, block->count, room);
        int64_t count = offsets[end] - offsets[first];
        struct listing listing = {0, offsets[first], count, (uint32_t)first, (uint32_t)end};
        FY_TRY(list(block, found, listing, count / (end - first), ids));
        FY_TRY(fy_call_read(call, target + offsets[first], ids, 0, 4 * count));
    }
    return FERRY_OK;
}

static ferry_status find_block(void *context, fy_gpu_block *block)
{
    ferry_hits *hits = context;
    fy_call *call = &block->call;
    int64_t *offsets = (int64_t *)hits->offsets.data + block->first;
    struct found found = {0};
    FY_TRY(fy_call_scratch(call, 8 * (block->count + 1), &found.offsets));
    FY_TRY(record(block, hits->total, &found));
    FY_TRY(fy_call_read(call, offsets + 1, found.offsets, 8, 8 * block->count));
    int64_t room;
    FY_TRY(bring_early_ids(block, &found, hits, &room));
    FY_TRY(fy_call_wait(call));

    int64_t own_hits = offsets[block->count] - offsets[0];
    hits->total = offsets[block->count];
    block->gpu->latest_queries = block->count;
    block->gpu->latest_hits = own_hits;
    if (own_hits <= room)
        return FERRY_OK;
    FY_TRY(fy_scratch_reserve(&hits->ids, hits->total, sizeof(int32_t)));
    return bring_ids(block, &found, offsets, hits->ids.data);
}

ferry_status fy_cells_gpu_find(const fy_request *request, ferry_hits *hits)
{
    FY_TRY(fy_cells_hits_reserve(hits, request->count));
    return run_batch(request, RECORD_BYTES, find_block, hits);
}

/* Finding, with the hits left on the device. The ids are written before their number is known. On
 * the caller's queue they have the caller's capacity. Otherwise their room is a guess, and in the
 * rare case that it was too little, they are written again from the same records. */

static ferry_status check_room(const ferry_device *device, const char *what, int64_t bytes)
{
    if (bytes > device->info.max_buffer_bytes)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "resident hits need a buffer of %" PRId64 " bytes for their %s, but %s "
                       "allows %" PRId64 "; find them in parts",
                       bytes, what, device->info.name, device->info.max_buffer_bytes);
    return FERRY_OK;
}

/* Makes sure of room for `bytes`, with a little over if the buffer must grow. It keeps the first
 * `kept` of them. */
static ferry_status make_room(fy_call *call, const char *what, int64_t bytes, int64_t kept,
                              ferry_buffer **buffer)
{
    ferry_buffer *old = *buffer;
    if (old && old->device == call->device && old->bytes >= bytes)
        return FERRY_OK;
    FY_TRY(check_room(call->device, what, bytes));
    int64_t ample = fy_min(bytes + fy_max(bytes / 8, kept), call->device->info.max_buffer_bytes);
    ferry_status status = fy_buffer_create_for(call->device, ample, call->queue, buffer);
    if (status == FERRY_OK && kept > 0)
        status = ferry_queue_copy(call->queue, *buffer, 0, old, 0, kept);
    ferry_buffer_destroy(old);
    return status;
}

static ferry_status make_first_room(fy_call *call, const fy_request *request, int64_t ids,
                                    ferry_hits *hits)
{
    FY_TRY(make_room(call, "offsets", fy_size_mul(8, request->count + 1), 0, &hits->offset_buffer));
    return make_room(call, "ids", fy_size_mul(4, ids), 0, &hits->id_buffer);
}

static ferry_status find_resident_block(void *context, fy_gpu_block *block)
{
    ferry_hits *hits = context;
    const fy_request *request = block->request;
    fy_call *call = &block->call;
    int64_t likely = request->queue ? request->capacity : likely_hits(block->gpu, request->count);
    if (block->first == 0)
        FY_TRY(make_first_room(call, request, likely, hits));
    struct found found = {.offsets = hits->offset_buffer, .first_offset = block->first};
    struct listing listing = {
        .first_offset = block->first,
        .capacity = request->queue ? request->capacity : hits->id_buffer->bytes / 4,
        .end_row = (uint32_t)block->count,
    };
    FY_TRY(record(block, 0, &found));
    FY_TRY(list(block, &found, listing, likely / request->count, hits->id_buffer));
    if (request->queue)
        return FERRY_OK;

    int64_t before = hits->total;
    int64_t done = block->first + block->count;
    FY_TRY(fy_call_read(call, &hits->total, found.offsets, 8 * done, sizeof hits->total));
    FY_TRY(fy_call_wait(call));
    if (hits->total > listing.capacity) {
        FY_TRY(make_room(call, "ids", 4 * hits->total, 4 * before, &hits->id_buffer));
        listing.capacity = hits->total;
        FY_TRY(list(block, &found, listing, hits->total / done, hits->id_buffer));
    }
    block->gpu->latest_queries = done;
    block->gpu->latest_hits = hits->total;
    return FERRY_OK;
}

static ferry_status find_nothing(fy_call *call, const fy_request *request, ferry_hits *hits)
{
    FY_TRY(make_first_room(call, request, request->capacity, hits));
    return ferry_queue_fill(call->queue, hits->offset_buffer, 0, 0, sizeof(int64_t));
}

ferry_status fy_cells_gpu_find_resident(const fy_request *request, ferry_hits *hits)
{
    FY_TRY(check_room(request->locator->device, "offsets", fy_size_mul(8, request->count + 1)));
    if (request->count > 0)
        return run_batch(request, RECORD_BYTES, find_resident_block, hits);
    fy_call call;
    FY_TRY(fy_call_begin(&call, request->locator->device, request->queue, NULL));
    return fy_call_end(&call, find_nothing(&call, request, hits));
}
