/* The CPU's engine. It keeps nothing between calls, and a queue here has always finished. */
#include "base/memory.h"
#include "base/thread.h"
#include "tiles/cpu/cpu.h"

static ferry_status run(fy_tiles_engine *engine, const fy_tiles_job *job)
{
    (void)engine;
    ferry_device *device = job->set->device;
    double start = fy_now();
    ferry_status status =
        job->best ? fy_tiles_cpu_run_best(job) : fy_tiles_cpu_run(job, device->threads);
    return fy_device_trace(device, FERRY_LANE_COMPUTE, job->maps ? "scores" : "search", start,
                           status);
}

static ferry_status run_pairs(fy_tiles_engine *engine, const fy_tiles_pairs *pairs)
{
    (void)engine;
    double start = fy_now();
    ferry_status status = fy_tiles_cpu_run_pairs(pairs);
    return fy_device_trace(pairs->set->device, FERRY_LANE_COMPUTE, "pairs", start, status);
}

static void destroy(fy_tiles_engine *engine)
{
    fy_free(engine);
}

ferry_status fy_tiles_cpu_create(fy_tiles_engine **engine)
{
    *engine = fy_alloc(1, sizeof **engine);
    if (!*engine)
        return FERRY_ERROR_MEMORY;
    **engine = (fy_tiles_engine){.run = run, .run_pairs = run_pairs, .destroy = destroy};
    return FERRY_OK;
}
