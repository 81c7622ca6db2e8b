/* A job on a GPU: blocks of images pass through the pipeline, and each meets a group of queries.
 * Host images are uploaded as their block's input; host maps, or a search's winners, come back as
 * its output. What is resident stays where it is. */
#include "tiles/gpu/gpu.h"

#include <inttypes.h>

#include "base/memory.h"
#include "device/array.h"
#include "device/device.h"
#include "job/stream.h"
#include "placement/model.h"
#include "tiles/gpu/blocks.h"

/* This and SLOT_BYTES hold unless "auto" has planned others. */
#define SLOTS 3

/* Enough to make a copy's fixed cost small. Slots start smaller if the images are. */
#define SLOT_BYTES ((int64_t)8 << 20)
#define LEAST_SLOT_BYTES ((int64_t)64 << 10)

/* The most that a block's winners can take, should every window win. */
#define LIST_BYTES ((int64_t)256 << 20)

/* One trip of the images, for queries `first_query` onward. */
typedef struct fy_tiles_trip {
    fy_tiles_gpu *gpu;
    const fy_tiles_job *job;
    int64_t first_query;
    int64_t query_count;
    fy_gpu_query queries[FY_GPU_QUERIES];
    fy_gpu_selector selector;
    fy_block_cutter cutter;
    fy_tiles_block blocks[FY_MAX_PLANNED_SLOTS]; /* a ring, by the blocks' indices */
} fy_tiles_trip;

static void destroy(fy_tiles_engine *engine)
{
    fy_tiles_gpu *gpu = (fy_tiles_gpu *)engine;
    fy_stream_destroy(&gpu->stream);
    for (int index = 0; index < FY_GPU_QUERIES; index++)
        ferry_buffer_destroy(gpu->taps[index]);
    ferry_buffer_destroy(gpu->map);
    ferry_buffer_destroy(gpu->rounds[0]);
    ferry_buffer_destroy(gpu->rounds[1]);
    ferry_buffer_destroy(gpu->list);
    ferry_buffer_destroy(gpu->list_length);
    ferry_buffer_destroy(gpu->roots);
    ferry_buffer_destroy(gpu->planes);
    ferry_buffer_destroy(gpu->filters);
    pthread_mutex_destroy(&gpu->lock);
    fy_free(gpu);
}

static ferry_status prepare_query(fy_tiles_trip *trip, int64_t index)
{
    const ferry_image_set *set = trip->job->set;
    const fy_query *query = &trip->job->queries[trip->first_query + index];
    fy_gpu_query *prepared = &trip->queries[index];
    ferry_buffer **taps = &trip->gpu->taps[index];
    if (!fy_tiles_gpu_fourier_choose(&set->device->info, trip->job, query, &prepared->fourier))
        return fy_tiles_gpu_query_prepare(set->device, query, taps, prepared);
    prepared->query = query;
    prepared->by_fourier = true;
    return fy_tiles_gpu_fourier_prepare(set->device, trip->gpu, taps, prepared);
}

static ferry_status score_query(const fy_tiles_trip *trip, int64_t index, ferry_queue *queue,
                                const ferry_array *images, const ferry_array *map)
{
    const ferry_image_set *set = trip->job->set;
    const fy_gpu_query *prepared = &trip->queries[index];
    if (prepared->by_fourier)
        return fy_tiles_gpu_fourier_score(set->device, trip->gpu, prepared, queue, images, map);
    return fy_tiles_gpu_score(prepared, queue, images, map);
}

/* The part of a query's map that a block fills. */
static ferry_array map_of_block(const fy_tiles_trip *trip, const fy_tiles_block *block,
                                int64_t query)
{
    int64_t shape[3];
    ferry_array map = trip->job->maps[trip->first_query + query];
    if (fy_tiles_block_map_shape(block, trip->queries[query].query, shape) == 0)
        return fy_array_slice(&map, 0, 0, 0);
    map = fy_array_slice(&map, 0, block->first_image, shape[0]);
    map = fy_array_slice(&map, 1, block->y, shape[1]);
    return fy_array_slice(&map, 2, block->x, shape[2]);
}

/* The room that such a part takes in the block's output. */
static int64_t download_bytes(const ferry_array *map)
{
    return map->buffer ? 0 : fy_round_up(fy_array_count(map) * ferry_type_bytes(map->type), 8);
}

static ferry_status score_block(const fy_tiles_trip *trip, const fy_tiles_block *block,
                                ferry_block *stage)
{
    for (int64_t query = 0; query < trip->query_count; query++) {
        ferry_array map = map_of_block(trip, block, query);
        stage->output_bytes += download_bytes(&map);
    }
    FY_TRY(ferry_block_reserve(stage, stage->output_bytes));
    int64_t offset = 0;
    for (int64_t query = 0; query < trip->query_count; query++) {
        ferry_array map = map_of_block(trip, block, query);
        ferry_array target = map;
        if (!map.buffer) {
            target = fy_array_packed(NULL, map.type, 3, map.shape);
            target.buffer = stage->output;
            target.offset = offset;
        }
        if (fy_array_count(&map) > 0)
            FY_TRY(score_query(trip, query, stage->queue, &block->pixels, &target));
        offset += download_bytes(&map);
    }
    return FERRY_OK;
}

static void receive_maps(const fy_tiles_trip *trip, const fy_tiles_block *block, char *output)
{
    for (int64_t query = 0; query < trip->query_count; query++) {
        ferry_array map = map_of_block(trip, block, query);
        ferry_array packed = fy_array_packed(output, map.type, 3, map.shape);
        if (download_bytes(&map) > 0) {
            fy_array_repack(&packed, &map);
            output += download_bytes(&map);
        }
    }
}

static ferry_status search_block(const fy_tiles_trip *trip, const fy_tiles_block *block,
                                 ferry_block *stage)
{
    const fy_shortlist *shortlists = trip->job->shortlists + trip->first_query;
    int64_t shape[3];
    int64_t map_bytes = 0;
    int64_t winners = 0;
    for (int64_t index = 0; index < trip->query_count; index++) {
        const fy_query *query = trip->queries[index].query;
        int64_t windows = fy_tiles_block_map_shape(block, query, shape);
        map_bytes = fy_max(map_bytes, windows * ferry_type_bytes(query->score_type));
        winners += fy_tiles_gpu_count_winners(&shortlists[index], shape);
    }
    FY_TRY(fy_tiles_gpu_select_begin(&trip->selector, stage->queue, map_bytes, winners));
    for (int64_t index = 0; index < trip->query_count; index++) {
        const fy_query *query = trip->queries[index].query;
        if (fy_tiles_block_map_shape(block, query, shape) == 0)
            continue;
        ferry_array map = fy_array_packed(NULL, query->score_type, 3, shape);
        map.buffer = trip->selector.gpu->map;
        FY_TRY(score_query(trip, index, stage->queue, &block->pixels, &map));
        FY_TRY(fy_tiles_gpu_select(&trip->selector, stage->queue, query, &shortlists[index], &map,
                                   (uint32_t)index));
    }
    return fy_tiles_gpu_select_end(&trip->selector, stage);
}

/* The entries come query by query. */
static ferry_status receive_winners(const fy_tiles_trip *trip, const fy_tiles_block *block,
                                    const tiles_entry *entries, int64_t count)
{
    int64_t next = 0;
    for (uint32_t index = 0; index < trip->query_count; index++) {
        const fy_query *query = trip->queries[index].query;
        fy_shortlist *shortlist = &trip->job->shortlists[trip->first_query + index];
        int64_t shape[3];
        fy_tiles_block_map_shape(block, query, shape);
        for (; next < count && entries[next].query == index; next++) {
            int64_t row = entries[next].index / shape[2];
            fy_candidate candidate = {
                .cost = fy_tiles_gpu_key_cost(query, entries[next].key),
                .image = block->first_image + row / shape[1],
                .y = (int32_t)(block->y + row % shape[1]),
                .x = (int32_t)(block->x + entries[next].index % shape[2]),
            };
            FY_TRY(fy_tiles_shortlist_offer(shortlist, &candidate, 1));
        }
        FY_TRY(
            fy_tiles_shortlist_cover(shortlist, block->first_image, shape[0], shape[1] * shape[2]));
    }
    return FERRY_OK;
}

static ferry_status fill(void *context, int64_t index, ferry_slot *slot)
{
    fy_tiles_trip *trip = context;
    fy_tiles_block *block = &trip->blocks[index % FY_COUNT(trip->blocks)];
    if (!fy_tiles_block_cutter_next(&trip->cutter, block))
        return FERRY_END;
    slot->tag = (uint64_t)index;
    slot->bytes = block->pixels.buffer ? 0 : fy_array_span(&block->pixels).bytes;
    if (block->pixels.buffer)
        return FERRY_OK;
    return fy_tiles_block_pack(trip->job->images, block, trip->job->set->device->threads,
                               slot->data);
}

static ferry_status compute(void *context, ferry_block *stage)
{
    const fy_tiles_trip *trip = context;
    fy_tiles_block block = trip->blocks[stage->tag % FY_COUNT(trip->blocks)];
    if (!block.pixels.buffer)
        block.pixels.buffer = stage->input;
    return trip->job->maps ? score_block(trip, &block, stage) : search_block(trip, &block, stage);
}

static ferry_status drain(void *context, int64_t index, const ferry_slot *slot)
{
    const fy_tiles_trip *trip = context;
    const fy_tiles_job *job = trip->job;
    const fy_tiles_block *block = &trip->blocks[index % FY_COUNT(trip->blocks)];
    if (job->maps)
        receive_maps(trip, block, slot->data);
    else
        FY_TRY(
            receive_winners(trip, block, slot->data, slot->bytes / (int64_t)sizeof(tiles_entry)));

    int64_t height =
        fy_tiles_image_list_find(job->images, block->first_image)->view.shape[FY_AXIS_Y];
    double images = (double)block->first_image + (double)block->y / (double)height;
    double queries = (double)trip->first_query +
                     (double)trip->query_count * images / (double)job->images->image_count;
    return fy_progress_report(job->progress,
                              (int64_t)(queries / (double)job->query_count * FY_TILES_PROGRESS),
                              FY_TILES_PROGRESS);
}

/* Sizes a slot for the host images, if there are any. */
static ferry_status choose_slot(const fy_tiles_trip *trip, fy_block_cutter *cutter)
{
    const ferry_device_info *info = &trip->job->set->device->info;
    int64_t host_bytes = 0;
    for (int64_t index = 0; index < cutter->images->part_count; index++) {
        const ferry_array *view = &cutter->images->parts[index].view;
        if (!view->buffer)
            host_bytes =
                fy_size_add(host_bytes, fy_array_count(view) * ferry_type_bytes(view->type));
    }
    if (host_bytes == 0)
        return FERRY_OK;
    const fy_query *query = trip->queries[0].query;
    int64_t window_bytes =
        fy_min(host_bytes, fy_size_mul(cutter->largest[0] * cutter->largest[1],
                                       query->channels * ferry_type_bytes(query->pixel_type)));
    if (window_bytes > info->max_buffer_bytes)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "query: a window takes %" PRId64 " bytes, and a buffer on %s holds %" PRId64,
                       window_bytes, info->name, info->max_buffer_bytes);
    /* With room for nine windows, less than half of a slot is overlap. */
    int64_t planned = trip->job->set->choice.slot_bytes;
    int64_t wanted =
        fy_min(host_bytes, fy_max(planned ? planned : SLOT_BYTES, fy_size_mul(9, window_bytes)));
    int64_t bytes = LEAST_SLOT_BYTES;
    while (bytes < fy_min(wanted, info->max_buffer_bytes))
        bytes *= 2;
    cutter->slot_bytes = fy_min(bytes, info->max_buffer_bytes);
    return FERRY_OK;
}

static ferry_status plan_blocks(fy_tiles_trip *trip)
{
    const fy_tiles_job *job = trip->job;
    fy_block_cutter *cutter = &trip->cutter;
    *cutter = (fy_block_cutter){.images = job->images, .smallest = {INT64_MAX, INT64_MAX}};
    int64_t window_bytes = 0; /* that each window may bring back, over the queries */
    for (int64_t index = 0; index < trip->query_count; index++) {
        const fy_query *query = trip->queries[index].query;
        const int64_t sides[] = {query->height, query->width};
        for (int axis = 0; axis < 2; axis++) {
            cutter->smallest[axis] = fy_min(cutter->smallest[axis], sides[axis]);
            cutter->largest[axis] = fy_max(cutter->largest[axis], sides[axis]);
        }
        if (!job->maps)
            window_bytes += sizeof(tiles_entry);
        else if (!job->maps[trip->first_query + index].buffer)
            window_bytes += sizeof(double);
    }
    int64_t room =
        fy_min(job->maps ? 2 * SLOT_BYTES : LIST_BYTES, job->set->device->info.max_buffer_bytes);
    cutter->max_windows =
        window_bytes ? fy_clamp(room / window_bytes, 1, FY_GPU_WINDOWS) : FY_GPU_WINDOWS;
    return choose_slot(trip, cutter);
}

static ferry_status make_trip(fy_tiles_trip *trip)
{
    const fy_tiles_job *job = trip->job;
    ferry_device *device = job->set->device;
    fy_tiles_gpu *gpu = trip->gpu;
    if (job->shortlists)
        FY_TRY(fy_tiles_gpu_selector_prepare(device, gpu, &trip->selector));
    for (int64_t index = 0; index < trip->query_count; index++)
        FY_TRY(prepare_query(trip, index));
    FY_TRY(plan_blocks(trip));
    fy_stream_work work = {
        .pump = {fill, drain, trip},
        .compute = compute,
        .slot_bytes = trip->cutter.slot_bytes,
        .slots = job->set->choice.slots ? job->set->choice.slots : SLOTS,
    };
    return fy_stream_run(&gpu->stream, device, &work);
}

static ferry_status run(fy_tiles_engine *engine, const fy_tiles_job *job)
{
    fy_tiles_gpu *gpu = (fy_tiles_gpu *)engine;
    pthread_mutex_lock(&gpu->lock);
    ferry_status status = FERRY_OK;
    for (int64_t first = 0; first < job->query_count && status == FERRY_OK;
         first += FY_GPU_QUERIES) {
        fy_tiles_trip trip = {
            .gpu = gpu,
            .job = job,
            .first_query = first,
            .query_count = fy_min(FY_GPU_QUERIES, job->query_count - first),
        };
        status = make_trip(&trip);
        for (int64_t index = 0; index < trip.query_count; index++)
            ferry_program_destroy(trip.queries[index].program);
        ferry_program_destroy(trip.selector.program);
    }
    pthread_mutex_unlock(&gpu->lock);
    if (status != FERRY_OK)
        return status;
    return fy_progress_report(job->progress, FY_TILES_PROGRESS, FY_TILES_PROGRESS);
}

ferry_status fy_tiles_gpu_create(fy_tiles_engine **engine)
{
    fy_tiles_gpu *gpu = fy_alloc_zeroed(1, sizeof *gpu);
    if (!gpu)
        return FERRY_ERROR_MEMORY;
    gpu->base = (fy_tiles_engine){.run = run, .destroy = destroy};
    pthread_mutex_init(&gpu->lock, NULL);
    *engine = &gpu->base;
    return FERRY_OK;
}
