/* A command ends a set time after both its queue and its engine are free. Queues and events are
 * therefore just times: that at which their last command ends. */
#include "simulated/machine.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/status.h"
#include "device/array.h"
#include "device/backend.h"
#include "tiles/engine.h"

machine_settings machine;
machine_counters machine_calls;

typedef _Atomic double moment;

static moment uploader, downloader, multiprocessors;
static _Atomic long contexts;
static char token; /* every handle that has no state */

static ferry_status occupy(moment *engine, moment *queue, double seconds)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    *engine = *queue = fmax(clock_now(), fmax(*engine, *queue)) + seconds;
    pthread_mutex_unlock(&lock);
    return FERRY_OK;
}

/* ---- The driver ---- */

static ferry_status count_none(int64_t *count)
{
    *count = 0;
    return FY_FAIL(FERRY_ERROR_UNAVAILABLE, "the simulated machine has none");
}

static ferry_status count_devices(int64_t *count)
{
    machine_calls.listings++;
    *count = 1;
    return machine.absent ? count_none(count) : FERRY_OK;
}

static ferry_status describe(int64_t index, ferry_device_info *info)
{
    (void)index;
    snprintf(info->description, sizeof info->description, "simulated device");
    snprintf(info->driver, sizeof info->driver, "%s", machine.driver);
    info->compute_units = 1024;
    info->memory_bytes = info->max_buffer_bytes = (int64_t)16 << 30;
    info->max_local_bytes = 48 << 10;
    info->max_group_size = 1024;
    info->has_float64 = true;
    info->is_gpu = !machine.is_processor;
    return FERRY_OK;
}

static ferry_status open_context(int64_t index, fy_context **context, void **native)
{
    (void)index;
    machine_calls.opens++;
    if (contexts++ == 0)
        clock_sleep(machine.start);
    *context = *native = &token;
    return FERRY_OK;
}

static void close_context(fy_context *context)
{
    (void)context;
    contexts--;
}

/* ---- Memory ---- */

static ferry_status memory_create(fy_context *context, int64_t bytes, void **memory)
{
    (void)context, (void)bytes;
    *memory = &token;
    return FERRY_OK;
}

static void forget(fy_context *context, void *handle)
{
    (void)context, (void)handle;
}

static ferry_status pinned_create(fy_context *context, int64_t bytes, fy_pinned *pinned)
{
    return fy_cpu_backend.pinned_create(context, bytes, pinned);
}

static void pinned_destroy(fy_context *context, const fy_pinned *pinned)
{
    fy_cpu_backend.pinned_destroy(context, pinned);
}

static ferry_status upload(fy_context *context, void *queue, void *target, int64_t offset,
                           const void *source, int64_t bytes)
{
    (void)context, (void)target, (void)offset, (void)source;
    return occupy(&uploader, queue, machine.copy_latency + (double)bytes / machine.upload_rate);
}

static ferry_status download(fy_context *context, void *queue, void *source, int64_t offset,
                             void *target, int64_t bytes)
{
    (void)context, (void)source, (void)offset;
    memset(target, 0, (size_t)bytes);
    return occupy(machine.one_copy_engine ? &uploader : &downloader, queue,
                  machine.copy_latency + (double)bytes / machine.download_rate);
}

static ferry_status copy(fy_context *context, void *queue, void *target, int64_t target_offset,
                         void *source, int64_t source_offset, int64_t bytes)
{
    (void)context, (void)target, (void)target_offset, (void)source, (void)source_offset;
    (void)bytes;
    return occupy(&multiprocessors, queue, machine.launch_latency);
}

static ferry_status fill(fy_context *context, void *queue, void *target, int64_t offset,
                         uint8_t value, int64_t bytes)
{
    (void)value;
    return copy(context, queue, target, offset, NULL, 0, bytes);
}

/* ---- Queues and events ---- */

static ferry_status moment_create(fy_context *context, void **handle)
{
    (void)context;
    *handle = fy_alloc_zeroed(1, sizeof(moment));
    return *handle ? FERRY_OK : FERRY_ERROR_MEMORY;
}

static void moment_destroy(fy_context *context, void *handle)
{
    (void)context;
    fy_free(handle);
}

static ferry_status event_record(fy_context *context, void *event, void *queue)
{
    (void)context;
    *(moment *)event = fmax(*(moment *)queue, clock_now());
    return FERRY_OK;
}

static ferry_status event_order(fy_context *context, void *event, void *waiting_queue)
{
    (void)context;
    moment passed = *(moment *)event;
    return occupy(&passed, waiting_queue, 0);
}

/* Polling would never end on a clock that stands still. So the pause between two looks lasts until
 * the event passes, or for as long as many real looks take. */
#define POLLS_SECONDS 250e-6
static _Thread_local double polled;

__typeof__(sched_yield) __wrap_sched_yield;

int __wrap_sched_yield(void)
{
    clock_sleep_until(fmin(polled, clock_now() + POLLS_SECONDS));
    return 0;
}

static ferry_status event_query(fy_context *context, void *event, bool *complete)
{
    (void)context;
    polled = *(moment *)event;
    *complete = *(moment *)event <= clock_now();
    return FERRY_OK;
}

static ferry_status event_interval(fy_context *context, void *from, void *to, double *seconds)
{
    (void)context;
    *seconds = *(moment *)to - *(moment *)from;
    return FERRY_OK;
}

/* ---- Programs ---- */

static ferry_status target(fy_context *context, char *text, size_t capacity)
{
    (void)context;
    snprintf(text, capacity, "simulated");
    return FERRY_OK;
}

static ferry_status load(fy_context *context, const fy_binary *binary, void **module)
{
    return memory_create(context, binary->bytes, module);
}

static ferry_status compile(fy_context *context, const char *text, void **module, fy_binary *binary)
{
    (void)text;
    clock_sleep(machine.compile);
    *binary = (fy_binary){fy_alloc_zeroed(1, 1), 1};
    return load(context, binary, module);
}

static ferry_status kernel_create(fy_context *context, void *module, const char *name,
                                  void **kernel, int64_t *max_group_size)
{
    (void)context, (void)name;
    *kernel = module;
    *max_group_size = 1024;
    return FERRY_OK;
}

static ferry_status launch(fy_context *context, void *queue, void *kernel, const ferry_launch *work)
{
    (void)context, (void)kernel;
    machine_calls.launches++;
    double items = 1;
    for (int axis = 0; axis < 3; axis++)
        items *= (double)(work->groups[axis] * work->group_size[axis]);
    return occupy(&multiprocessors, queue, machine.launch_latency + items / machine.item_rate);
}

const fy_backend fy_opencl_backend = {.name = "opencl", .count = count_none};

const fy_backend fy_cuda_backend = {
    .name = "sim",
    .count = count_devices,
    .describe = describe,
    .open = open_context,
    .close = close_context,
    .memory_create = memory_create,
    .memory_destroy = forget,
    .pinned_create = pinned_create,
    .pinned_destroy = pinned_destroy,
    .queue_create = moment_create,
    .queue_destroy = moment_destroy,
    .queue_drain = forget,
    .upload = upload,
    .download = download,
    .copy = copy,
    .fill = fill,
    .event_create = moment_create,
    .event_destroy = moment_destroy,
    .event_record = event_record,
    .event_order = event_order,
    .event_query = event_query,
    .timed_queue_create = moment_create,
    .timed_event_create = moment_create,
    .event_interval = event_interval,
    .target = target,
    .compile = compile,
    .load = load,
    .module_destroy = forget,
    .kernel_create = kernel_create,
    .kernel_destroy = forget,
    .launch = launch,
};

/* ---- The host ---- */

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

__typeof__(fy_tiles_cpu_create) __real_fy_tiles_cpu_create, __wrap_fy_tiles_cpu_create;

ferry_status __wrap_fy_tiles_cpu_create(fy_tiles_engine **engine)
{
    FY_TRY(__real_fy_tiles_cpu_create(engine));
    (*engine)->run = search_on_host;
    return FERRY_OK;
}
