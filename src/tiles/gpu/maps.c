/* The task of writing maps. Those on the host are made in scratch memory, a block at a time. */
#include "base/memory.h"
#include "device/array.h"
#include "job/stream.h"
#include "tiles/gpu/scorer.h"
#include "tiles/gpu/trip.h"

typedef struct mapping {
    const fy_tiles_trip *trip;
    const ferry_array *maps;
    fy_scorer *scorers; /* of the block in hand, for each batch */
} mapping;

static const ferry_array *map_of(const mapping *task, const fy_gpu_batch *batch, int64_t member)
{
    return &task->maps[batch->members[member]];
}

/* How many members from `first` one launch can serve: their maps are all on the host, or else are
 * alike and evenly spaced in one buffer. */
static int64_t count_run(const mapping *task, const fy_gpu_batch *batch, int64_t first)
{
    const ferry_array *lead = map_of(task, batch, first);
    int64_t count = 1;
    for (; first + count < batch->count; count++) {
        const ferry_array *map = map_of(task, batch, first + count);
        int64_t spacing = map_of(task, batch, first + 1)->offset - lead->offset;
        bool follows = map->offset == lead->offset + count * spacing;
        for (int axis = 0; axis < 3; axis++)
            follows &= map->strides[axis] == lead->strides[axis];
        if (map->buffer != lead->buffer || (lead->buffer && !follows))
            break;
    }
    return count;
}

/* What the maps of `windows` windows each take of the bus. */
static double count_host_bytes(const mapping *task, const fy_gpu_batch *batch, double windows)
{
    double maps = 0;
    for (int64_t member = 0; member < batch->count; member++)
        maps += !map_of(task, batch, member)->buffer;
    return maps * windows * (double)ferry_type_bytes(batch->query->score_type);
}

static void close_scorers(const mapping *task)
{
    for (int64_t index = 0; index < task->trip->batch_count; index++)
        fy_tiles_gpu_scorer_close(&task->scorers[index]);
}

static ferry_status prepare(void *context, const fy_tiles_block *block, bool is_least)
{
    const mapping *task = context;
    const fy_tiles_trip *trip = task->trip;
    double bytes = 0;
    for (const fy_gpu_batch *batch = trip->batches; batch < trip->batches + trip->batch_count;
         batch++) {
        int64_t shape[3];
        bytes += count_host_bytes(task, batch,
                                  (double)fy_tiles_block_map_shape(block, batch->query, shape));
    }
    if (!is_least && bytes > (double)fy_min(2 * FY_BLOCK_BYTES, fy_tiles_gpu_room(trip->space)))
        return FERRY_AGAIN;

    close_scorers(task);
    for (int64_t index = 0; index < trip->batch_count; index++) {
        const fy_gpu_batch *batch = &trip->batches[index];
        FY_TRY(fy_tiles_gpu_scorer_open(trip->space, batch, block,
                                        count_run(task, batch, 0) == batch->count,
                                        &task->scorers[index]));
    }
    return FERRY_OK;
}

static ferry_status write_run(const mapping *task, fy_call *call, const fy_scorer *scorer,
                              int64_t first, int64_t count)
{
    fy_workspace *space = task->trip->space;
    const fy_gpu_batch *batch = scorer->batch;
    const ferry_array *lead = map_of(task, batch, first);
    if (lead->buffer) {
        ferry_array part = fy_tiles_block_slice_maps(scorer->block, scorer->maps, lead);
        int64_t spacing = map_of(task, batch, first + (count > 1))->offset - lead->offset;
        return fy_tiles_gpu_score(space, scorer, first, count, &part, spacing);
    }
    ferry_array made = fy_array_packed(NULL, lead->type, 3, scorer->maps);
    int64_t bytes = fy_array_span(&made).bytes;
    FY_TRY(fy_call_scratch(call, count * bytes, &made.buffer));
    FY_TRY(fy_tiles_gpu_score(space, scorer, first, count, &made, bytes));
    for (int64_t member = first; member < first + count; member++, made.offset += bytes) {
        ferry_array part =
            fy_tiles_block_slice_maps(scorer->block, scorer->maps, map_of(task, batch, member));
        FY_TRY(fy_call_copy(call, &made, &part));
    }
    return FERRY_OK;
}

static ferry_status send(void *context, fy_call *call, fy_parcel *parcel)
{
    (void)parcel;
    const mapping *task = context;
    for (int64_t index = 0; index < task->trip->batch_count; index++) {
        const fy_scorer *scorer = &task->scorers[index];
        for (int64_t first = 0; first < scorer->batch->count && scorer->windows > 0;) {
            int64_t count = count_run(task, scorer->batch, first);
            FY_TRY(write_run(task, call, scorer, first, count));
            first += count;
        }
    }
    return FERRY_OK;
}

ferry_status fy_tiles_gpu_write_maps(const fy_tiles_trip *trip, const fy_tiles_job *job)
{
    mapping maps = {trip, job->maps, fy_alloc_zeroed(trip->batch_count, sizeof(fy_scorer))};
    if (!maps.scorers)
        return FERRY_ERROR_MEMORY;
    fy_trip_task task = {.prepare = prepare, .send = send, .context = &maps};
    for (const fy_gpu_batch *batch = trip->batches; batch < trip->batches + trip->batch_count;
         batch++)
        task.host_bytes +=
            count_host_bytes(&maps, batch, (double)fy_array_count(map_of(&maps, batch, 0)));
    ferry_status status = fy_tiles_gpu_trip_run(trip, &task);
    close_scorers(&maps);
    fy_free(maps.scorers);
    return status;
}
