/* The simulated host: the time that its copies and its searches take. */
#include <math.h>
#include <string.h>

#include "base/pool.h"
#include "base/status.h"
#include "base/streaming.h"
#include "device/array.h"
#include "simulated/machine.h"
#include "tiles/engine.h"

#define WRAP(name) __typeof__(name) __wrap_##name, __real_##name

WRAP(memcpy);
WRAP(fy_streaming_copy);
WRAP(fy_parallel_for);
WRAP(fy_tiles_cpu_create);

/* The threads that share the loop in hand. */
static _Thread_local int sharers = 1;

static void charge_copy(double bytes)
{
    if (machine.copy_rate > 0)
        clock_spend(bytes / machine.copy_rate / pow(sharers, machine.copy_scaling));
}

void *__wrap_memcpy(void *target, const void *source, size_t bytes)
{
    charge_copy((double)bytes);
    return __real_memcpy(target, source, bytes);
}

void __wrap_fy_streaming_copy(char *target, const char *source, int64_t bytes)
{
    charge_copy((double)bytes);
    if (machine.computes)
        __real_memcpy(target, source, (size_t)bytes);
}

/* One thread runs every task, at the speed of them all. */
ferry_status __wrap_fy_parallel_for(int threads, int64_t count, fy_task task, void *context,
                                    const ferry_progress *progress)
{
    int outer = sharers;
    sharers = (int)fmax(outer, fmin(threads, (double)count));
    if (sharers > outer)
        clock_spend(machine.wake);
    ferry_status status = __real_fy_parallel_for(1, count, task, context, progress);
    sharers = outer;
    return status;
}

static ferry_status search_on_host(fy_tiles_engine *engine, const fy_tiles_job *job)
{
    (void)engine;
    int64_t bytes = 0;
    for (int64_t part = 0; part < job->images->part_count; part++) {
        const ferry_array *view = &job->images->parts[part].view;
        bytes += fy_array_count(view) * ferry_type_bytes(view->type);
    }
    clock_sleep((double)(job->query_count * bytes) / machine.host_rate);
    return FERRY_OK;
}

ferry_status __wrap_fy_tiles_cpu_create(fy_tiles_engine **engine)
{
    FY_TRY(__real_fy_tiles_cpu_create(engine));
    (*engine)->run = search_on_host;
    return FERRY_OK;
}
