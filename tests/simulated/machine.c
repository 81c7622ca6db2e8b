/* The simulated device. A command ends a set time after both its queue and its engine are free.
 * Queues and events are therefore just times: that at which their last command ends. */
#include "simulated/machine.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/status.h"
#include "device/backend.h"

machine_settings machine;
machine_counters machine_calls;

typedef _Atomic double moment;

static pthread_mutex_t engines_lock = PTHREAD_MUTEX_INITIALIZER;
static moment uploader, downloader, multiprocessors, stranger;
static _Atomic long contexts;
static _Atomic int64_t allocated_bytes;
static char token; /* every handle that has no state */

/* What computes, if the machine does. It runs each command at once, and the clock stands still. */
extern const fy_backend __real_fy_opencl_backend, __wrap_fy_opencl_backend;
static const fy_backend *const real = &__real_fy_opencl_backend;
static void *real_queue;

static ferry_status run_now(fy_context *context, ferry_status queued)
{
    real->queue_drain(context, real_queue);
    return queued;
}

static double time_for(double amount, double rate)
{
    return rate > 0 ? amount / rate : 0;
}

static void occupy(moment *engine, moment *queue, double seconds)
{
    pthread_mutex_lock(&engines_lock);
    *engine = *queue = fmax(clock_now(), fmax(*engine, *queue)) + seconds;
    pthread_mutex_unlock(&engines_lock);
}

static void submit(moment *engine, moment *queue, double seconds)
{
    clock_spend(machine.submit);
    occupy(engine, queue, seconds);
}

void machine_start_stranger(double seconds)
{
    stranger = clock_now() + seconds;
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
    if (machine.computes)
        FY_TRY(real->count(count));
    *count = 1;
    return machine.absent ? count_none(count) : FERRY_OK;
}

static ferry_status describe(int64_t index, ferry_device_info *info)
{
    (void)index;
    snprintf(info->description, sizeof info->description, "simulated device");
    snprintf(info->driver, sizeof info->driver, "%s", machine.driver);
    info->compute_units = 132;
    info->memory_bytes = info->max_buffer_bytes = (int64_t)16 << 30;
    info->max_local_bytes = 48 << 10;
    info->max_group_size = 1024;
    info->has_float64 = true;
    info->is_gpu = !machine.is_processor;
    return FERRY_OK;
}

static ferry_status open_context(int64_t index, fy_context **context, void **native)
{
    machine_calls.opens++;
    if (contexts++ == 0)
        clock_sleep(machine.start);
    *context = *native = &token;
    if (!machine.computes)
        return FERRY_OK;
    FY_TRY(real->open(index, context, native));
    return real_queue ? FERRY_OK : real->queue_create(*context, &real_queue);
}

static void close_context(fy_context *context)
{
    (void)context;
    contexts--;
}

/* ---- Memory ---- */

/* If the machine does not compute, a buffer is only its size. */
static ferry_status memory_create(fy_context *context, int64_t bytes, void **memory)
{
    clock_sleep(machine.allocation / 2);
    if (machine.computes)
        return real->memory_create(context, bytes, memory);
    if (machine.memory_bytes && allocated_bytes + bytes > machine.memory_bytes)
        return FY_FAIL(FERRY_ERROR_MEMORY, "the simulated device is out of memory");
    *memory = fy_alloc(1, sizeof bytes);
    if (!*memory)
        return FERRY_ERROR_MEMORY;
    allocated_bytes += *(int64_t *)*memory = bytes;
    return FERRY_OK;
}

static void wait_for_every_stream(void)
{
    clock_sleep_until(fmax(fmax(uploader, downloader), fmax(multiprocessors, stranger)));
}

static void memory_destroy(fy_context *context, void *memory)
{
    wait_for_every_stream();
    clock_sleep(machine.allocation / 2);
    if (machine.computes) {
        real->memory_destroy(context, memory);
    } else {
        allocated_bytes -= *(int64_t *)memory;
        fy_free(memory);
    }
}

/* Two thirds of the time go to pinning, and the rest to unpinning, which is kept in the handle. */
static ferry_status pinned_create(fy_context *context, int64_t bytes, fy_pinned *pinned)
{
    (void)context;
    double seconds = fmax(machine.least_pin, time_for((double)bytes, machine.pin_rate));
    clock_sleep(seconds * 2 / 3);
    pinned->handle = fy_alloc(FY_ALIGNMENT + bytes, 1);
    if (!pinned->handle)
        return FERRY_ERROR_MEMORY;
    *(double *)pinned->handle = seconds / 3;
    pinned->host = (char *)pinned->handle + FY_ALIGNMENT;
    return FERRY_OK;
}

static void pinned_destroy(fy_context *context, const fy_pinned *pinned)
{
    (void)context;
    wait_for_every_stream();
    clock_sleep(*(double *)pinned->handle);
    fy_free(pinned->handle);
}

/* While the two directions share the bus, each one's bytes also delay the other. */
static void cross_bus(moment *engine, double rate, moment *other, double other_rate, moment *queue,
                      int64_t bytes)
{
    submit(engine, queue, machine.copy_latency + time_for((double)bytes, rate));
    pthread_mutex_lock(&engines_lock);
    if (machine.duplex_rate > 0 && *other > clock_now())
        *other = *other + (double)bytes * (1 / machine.duplex_rate - 1 / other_rate);
    pthread_mutex_unlock(&engines_lock);
}

static ferry_status upload(fy_context *context, void *queue, void *target, int64_t offset,
                           const void *source, int64_t bytes)
{
    cross_bus(&uploader, machine.upload_rate, &downloader, machine.download_rate, queue, bytes);
    if (!machine.computes)
        return FERRY_OK;
    return run_now(context, real->upload(context, real_queue, target, offset, source, bytes));
}

static ferry_status download(fy_context *context, void *queue, void *source, int64_t offset,
                             void *target, int64_t bytes)
{
    cross_bus(machine.one_copy_engine ? &uploader : &downloader, machine.download_rate, &uploader,
              machine.upload_rate, queue, bytes);
    if (machine.computes)
        return run_now(context, real->download(context, real_queue, source, offset, target, bytes));
    memset(target, 0, (size_t)bytes);
    return FERRY_OK;
}

static ferry_status upload_rows(fy_context *context, void *queue, const fy_rows *rows)
{
    cross_bus(&uploader, machine.upload_rate, &downloader, machine.download_rate, queue,
              rows->count * rows->row_bytes);
    if (!machine.computes)
        return FERRY_OK;
    return run_now(context, real->upload_rows(context, real_queue, rows));
}

static ferry_status download_rows(fy_context *context, void *queue, const fy_rows *rows)
{
    cross_bus(machine.one_copy_engine ? &uploader : &downloader, machine.download_rate, &uploader,
              machine.upload_rate, queue, rows->count * rows->row_bytes);
    if (machine.computes)
        return run_now(context, real->download_rows(context, real_queue, rows));
    for (int64_t row = 0; row < rows->count; row++)
        memset(rows->host + row * rows->host_pitch, 0, (size_t)rows->row_bytes);
    return FERRY_OK;
}

static ferry_status copy(fy_context *context, void *queue, void *target, int64_t target_offset,
                         void *source, int64_t source_offset, int64_t bytes)
{
    submit(&multiprocessors, queue, machine.launch_latency);
    if (!machine.computes)
        return FERRY_OK;
    return run_now(context, real->copy(context, real_queue, target, target_offset, source,
                                       source_offset, bytes));
}

static ferry_status fill(fy_context *context, void *queue, void *target, int64_t offset,
                         uint8_t value, int64_t bytes)
{
    submit(&multiprocessors, queue, machine.launch_latency);
    if (!machine.computes)
        return FERRY_OK;
    return run_now(context, real->fill(context, real_queue, target, offset, value, bytes));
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

static void queue_drain(fy_context *context, void *queue)
{
    (void)context;
    double end = *(moment *)queue;
    double period = machine.callback_period;
    clock_sleep_until(period > 0 && end > clock_now() ? period * ceil(end / period) : end);
}

static ferry_status event_record(fy_context *context, void *event, void *queue)
{
    (void)context;
    clock_spend(machine.event_call);
    *(moment *)event = fmax(*(moment *)queue, clock_now());
    return FERRY_OK;
}

static ferry_status event_order(fy_context *context, void *event, void *waiting_queue)
{
    (void)context;
    clock_spend(machine.event_call);
    moment passed = *(moment *)event;
    occupy(&passed, waiting_queue, 0);
    return FERRY_OK;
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
    machine_calls.polls++;
    clock_spend(machine.event_call);
    polled = *(moment *)event;
    *complete = polled <= clock_now();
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
    snprintf(text, capacity, "simulated");
    return machine.computes ? real->target(context, text, capacity) : FERRY_OK;
}

static ferry_status load(fy_context *context, const fy_binary *binary, void **module)
{
    *module = &token;
    return machine.computes ? real->load(context, binary, module) : FERRY_OK;
}

static ferry_status compile(fy_context *context, const char *text, void **module, fy_binary *binary)
{
    clock_sleep(machine.compile);
    if (machine.computes)
        return real->compile(context, text, module, binary);
    *binary = (fy_binary){fy_alloc_zeroed(1, 1), 1};
    return load(context, binary, module);
}

static void module_destroy(fy_context *context, void *module)
{
    if (machine.computes)
        real->module_destroy(context, module);
}

static ferry_status kernel_create(fy_context *context, void *module, const char *name,
                                  void **kernel, int64_t *max_group_size)
{
    *kernel = module;
    *max_group_size = 1024;
    return machine.computes ? real->kernel_create(context, module, name, kernel, max_group_size)
                            : FERRY_OK;
}

static void kernel_destroy(fy_context *context, void *kernel)
{
    if (machine.computes)
        real->kernel_destroy(context, kernel);
}

static ferry_status launch(fy_context *context, void *queue, void *kernel, const ferry_launch *work)
{
    int64_t items = 1;
    for (int axis = 0; axis < 3; axis++)
        items *= work->groups[axis] * work->group_size[axis];
    machine_calls.launches++;
    machine_calls.items += items;
    submit(&multiprocessors, queue,
           machine.launch_latency + time_for((double)items, machine.item_rate));
    if (!machine.computes)
        return FERRY_OK;
    return run_now(context, real->launch(context, real_queue, kernel, work));
}

const fy_backend __wrap_fy_opencl_backend = {.name = "opencl", .count = count_none};

const fy_backend fy_cuda_backend = {
    .name = "sim",
    .count = count_devices,
    .describe = describe,
    .open = open_context,
    .close = close_context,
    .memory_create = memory_create,
    .memory_destroy = memory_destroy,
    .pinned_create = pinned_create,
    .pinned_destroy = pinned_destroy,
    .queue_create = moment_create,
    .queue_destroy = moment_destroy,
    .queue_drain = queue_drain,
    .upload = upload,
    .download = download,
    .upload_rows = upload_rows,
    .download_rows = download_rows,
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
    .module_destroy = module_destroy,
    .kernel_create = kernel_create,
    .kernel_destroy = kernel_destroy,
    .launch = launch,
};
