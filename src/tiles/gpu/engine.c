/* The tile search on a GPU. The engine keeps nothing between calls, whose memory and queues come
 * from the device's pools; so any number of them can run at once. docs/tiles-gpu.md is the map. */
#include "base/memory.h"
#include "tiles/gpu/batching.h"
#include "tiles/gpu/trip.h"

/* The queries that share a trip of the images have at most this many bytes of constants. */
#define CONSTANT_BYTES ((int64_t)64 << 20)

static ferry_status upload_constants(const fy_tiles_trip *trip, const fy_tiles_job *job,
                                     int64_t bytes)
{
    char *constants = fy_alloc(bytes, 1);
    if (!constants)
        return FERRY_ERROR_MEMORY;
    int64_t offset = 0;
    for (int64_t index = 0; index < trip->batch_count; index++) {
        fy_tiles_gpu_batch_write(job, &trip->batches[index], offset, constants);
        offset += trip->batches[index].bytes;
    }
    ferry_status status =
        fy_call_constant(&trip->space->call, constants, bytes, &trip->space->constants);
    fy_free(constants);
    return status;
}

static ferry_status make_trips(fy_workspace *space, const fy_tiles_job *job,
                               fy_gpu_batches *batches)
{
    int64_t most_bytes = fy_min(CONSTANT_BYTES, space->device->info.max_buffer_bytes);
    FY_TRY(fy_tiles_gpu_batch_queries(job, most_bytes, batches));
    fy_tiles_trip trip = {space, job->set, job->images, batches->items, 0, job->progress, {0, 0}};
    for (int64_t left = batches->count; left > 0; left -= trip.batch_count) {
        trip.batches += trip.batch_count;
        trip.batch_count = 0;
        trip.shares[0] = trip.shares[1];
        int64_t bytes = 0;
        do {
            bytes += trip.batches[trip.batch_count].bytes;
            trip.shares[1] +=
                (double)trip.batches[trip.batch_count].count / (double)job->query_count;
        } while (++trip.batch_count < left &&
                 bytes + trip.batches[trip.batch_count].bytes <= most_bytes);
        FY_TRY(upload_constants(&trip, job, bytes));
        FY_TRY((job->maps ? fy_tiles_gpu_write_maps : fy_tiles_gpu_find_matches)(&trip, job));
    }
    return FERRY_OK;
}

static ferry_status run(fy_tiles_engine *engine, const fy_tiles_job *job)
{
    (void)engine;
    fy_workspace space;
    FY_TRY(fy_tiles_gpu_begin(&space, job->set->device, job->queue));
    fy_gpu_batches batches;
    ferry_status status = fy_tiles_gpu_end(&space, make_trips(&space, job, &batches));
    fy_free(batches.items);
    FY_TRY(status);
    return fy_progress_report(job->progress, FY_TILES_PROGRESS, FY_TILES_PROGRESS);
}

static ferry_status run_pairs(fy_tiles_engine *engine, const fy_tiles_pairs *pairs)
{
    (void)engine;
    fy_workspace space;
    FY_TRY(fy_tiles_gpu_begin(&space, pairs->set->device, pairs->queue));
    FY_TRY(fy_tiles_gpu_end(&space, fy_tiles_gpu_run_pairs(&space, pairs)));
    return fy_progress_report(pairs->progress, FY_TILES_PROGRESS, FY_TILES_PROGRESS);
}

static void destroy(fy_tiles_engine *engine)
{
    fy_free(engine);
}

ferry_status fy_tiles_gpu_create(fy_tiles_engine **engine)
{
    *engine = fy_alloc(1, sizeof **engine);
    if (!*engine)
        return FERRY_ERROR_MEMORY;
    **engine = (fy_tiles_engine){.run = run, .run_pairs = run_pairs, .destroy = destroy};
    return FERRY_OK;
}
