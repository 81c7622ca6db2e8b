/* Finding, opening and closing devices. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/pool.h"
#include "base/thread.h"
#include "device/backend.h"
#include "device/pools.h"
#include "device/program.h"
#include "device/queue.h"
#include "device/timeline.h"
#include "trace/trace.h"

static const fy_backend *const backends[] = {&fy_cpu_backend, &fy_opencl_backend, &fy_cuda_backend};

/* This process's use of each back end. */
static struct fy_driver {
    atomic_long first_used_in; /* a process generation, or 0 */
    atomic_long handles[FY_MAX_BACKEND_DEVICES];
    /* The longest that each has taken, which is the first time. */
    _Atomic double count_seconds;
    _Atomic double describe_seconds;
    _Atomic double open_seconds;
} drivers[FY_COUNT(backends)];

static ferry_status keep_longest(_Atomic double *longest, double start, ferry_status status)
{
    double seconds = fy_now() - start;
    if (seconds > *longest)
        *longest = seconds;
    return status;
}

static ferry_status count_devices(int64_t which, int64_t *count)
{
    long now = fy_process_generation();
    long first = 0;
    if (!atomic_compare_exchange_strong(&drivers[which].first_used_in, &first, now) &&
        first != now && backends[which] != &fy_cpu_backend)
        return FY_FAIL(FERRY_ERROR_UNAVAILABLE, "%s", fy_device_forked);
    double start = fy_now();
    return keep_longest(&drivers[which].count_seconds, start, backends[which]->count(count));
}

static void apply_ceiling(int64_t *limit, int64_t ceiling)
{
    if (ceiling > 0)
        *limit = fy_min(*limit, ceiling);
}

static ferry_status describe(int64_t which, int64_t index, const ferry_device_options *options,
                             fy_isa isa, ferry_device_info *info)
{
    const fy_backend *backend = backends[which];
    *info = FERRY_INIT(ferry_device_info, .runs_kernels = backend->compile != NULL);
    snprintf(info->name, sizeof info->name, info->runs_kernels ? "%s:%" PRId64 : "%s",
             backend->name, index);
    snprintf(info->isa, sizeof info->isa, "%s", fy_isa_name(isa));
    info->threads = options->threads ? options->threads : fy_processor_count();
    double start = fy_now();
    FY_TRY(keep_longest(&drivers[which].describe_seconds, start, backend->describe(index, info)));
    apply_ceiling(&info->max_buffer_bytes, options->max_buffer_bytes);
    apply_ceiling(&info->max_local_bytes, options->max_local_bytes);
    apply_ceiling(&info->max_launch_local_bytes, options->max_local_bytes);
    apply_ceiling(&info->max_group_size, options->max_group_size);
    if (info->runs_kernels && options->without_float64)
        info->has_float64 = false;
    info->available = true;
    return FERRY_OK;
}

ferry_status ferry_device_list(int64_t index, ferry_device_info *info)
{
    FY_REQUIRE(index >= 0, "index is %" PRId64 "; it must not be negative", index);
    fy_isa isa;
    FY_TRY(fy_isa_choose(NULL, &isa));
    for (int64_t which = 0; which < FY_COUNT(backends); which++) {
        ferry_device_info entry = FERRY_EMPTY(ferry_device_info);
        snprintf(entry.name, sizeof entry.name, "%s", backends[which]->name);
        int64_t count = 0;
        ferry_status status = count_devices(which, &count);
        if (index >= fy_max(count, 1)) {
            index -= fy_max(count, 1);
            continue;
        }
        if (status == FERRY_OK)
            status = describe(which, index, &(ferry_device_options){0}, isa, &entry);
        if (status != FERRY_OK)
            snprintf(entry.problem, sizeof entry.problem, "%s", ferry_last_error());
        return FY_OPTIONS_WRITE(info, &entry);
    }
    return FY_FAIL(FERRY_END, "there are no more devices");
}

/* Splits "opencl:1" into its back end and its number. */
static ferry_status parse_name(const char *name, int64_t *which, int64_t *index)
{
    size_t length = strcspn(name, ":");
    const char *number = name[length] ? name + length + 1 : "0";
    size_t digits = strspn(number, "0123456789");
    for (*which = 0; *which < FY_COUNT(backends); ++*which) {
        const char *known = backends[*which]->name;
        if (strlen(known) == length && !strncmp(name, known, length) && digits > 0 && digits < 10 &&
            !number[digits]) {
            *index = strtol(number, NULL, 10);
            return FERRY_OK;
        }
    }
    return FY_FAIL(FERRY_ERROR_ARGUMENT, "device '%s' is not auto, cpu, opencl[:N] or cuda[:N]",
                   name);
}

static ferry_status read_options(const ferry_device_options *given, ferry_device_options *options)
{
    FY_TRY(FY_OPTIONS_READ(options, given));
    FY_REQUIRE(options->threads >= 0 && options->threads <= FY_MAX_THREADS,
               "threads is %" PRId64 "; it must be from 1 to %d", options->threads, FY_MAX_THREADS);
    FY_REQUIRE(options->max_buffer_bytes >= 0 && options->max_local_bytes >= 0 &&
                   options->max_group_size >= 0,
               "max_buffer_bytes, max_local_bytes and max_group_size must not be negative");
    return FERRY_OK;
}

static ferry_status open_device(ferry_device *device, int64_t which, int64_t index,
                                const ferry_device_options *options)
{
    int64_t count = 0;
    FY_TRY(count_devices(which, &count));
    if (index >= fy_min(count, FY_MAX_BACKEND_DEVICES))
        return FY_FAIL(FERRY_ERROR_UNAVAILABLE, "this machine has %" PRId64 ", numbered from 0",
                       count);
    device->backend = backends[which];
    FY_TRY(describe(which, index, options, device->isa, &device->info));
    device->threads = (int)device->info.threads;
    device->driver = &drivers[which];
    device->index = index;
    double start = fy_now();
    FY_TRY(keep_longest(&device->driver->open_seconds, start,
                        device->backend->open(index, &device->context, &device->native)));
    device->driver->handles[index]++;
    return FERRY_OK;
}

static void close_device(ferry_device *device)
{
    while (device->beside) {
        ferry_device *other = device->beside;
        device->beside = other->next_beside;
        ferry_device_destroy(other);
    }
    fy_pools_detach(device);
    fy_timeline_stop(device);
    ferry_trace_destroy(device->options.trace);
    fy_program_forget_all(device);
    if (!fy_device_lost_to_fork(device))
        device->backend->close(device->context);
    device->driver->handles[device->index]--;
    fy_free(device);
}

static ferry_status start_tracing(ferry_device *device)
{
    FY_TRY(fy_timeline_start(device));
    ferry_queue *queue;
    FY_TRY(ferry_queue_create(device, &queue));
    ferry_status status = fy_timeline_anchor(queue);
    fy_queue_give_back(queue);
    return status;
}

ferry_status ferry_device_create(const char *name, const ferry_device_options *options,
                                 ferry_device **device)
{
    FY_REQUIRE(device, "device is NULL");
    *device = NULL;
    if (!name)
        name = getenv("FERRY_DEVICE");
    bool is_auto = !name || !*name || !strcmp(name, "auto");
    if (is_auto)
        name = "cpu";

    ferry_device_options own;
    int64_t which;
    int64_t index;
    fy_isa isa;
    FY_TRY(read_options(options, &own));
    FY_TRY(parse_name(name, &which, &index));
    FY_TRY(fy_isa_choose(own.isa, &isa));

    ferry_device *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    *made = (ferry_device){.isa = isa,
                           .generation = fy_process_generation(),
                           .references = 1,
                           .close = close_device,
                           .module_lock = PTHREAD_MUTEX_INITIALIZER,
                           .beside_lock = PTHREAD_MUTEX_INITIALIZER};
    ferry_status status = open_device(made, which, index, &own);
    if (status != FERRY_OK) {
        fy_free(made);
        return FY_FAIL(status, "device %s is unavailable: %s", name, ferry_last_error());
    }
    made->info.is_auto = is_auto;
    made->options = own;
    made->options.isa = made->info.isa;
    fy_trace_retain(own.trace);
    if (made->info.runs_kernels)
        status = fy_pools_attach(made);
    if (status == FERRY_OK && own.trace && made->info.runs_kernels)
        status = start_tracing(made);
    if (status == FERRY_OK)
        *device = made;
    else
        ferry_device_destroy(made);
    return status;
}

/* Under the host's beside_lock. */
static ferry_device *find_beside(const ferry_device *host, const char *name)
{
    ferry_device *device = host->beside;
    while (device && (strcmp(device->info.name, name) != 0 || fy_device_lost_to_fork(device)))
        device = device->next_beside;
    return device;
}

bool fy_device_has_beside(ferry_device *host, const char *name)
{
    pthread_mutex_lock(&host->beside_lock);
    bool found = find_beside(host, name) != NULL;
    pthread_mutex_unlock(&host->beside_lock);
    return found;
}

ferry_status fy_device_open_beside(ferry_device *host, const char *name, ferry_device **device)
{
    pthread_mutex_lock(&host->beside_lock);
    *device = find_beside(host, name);
    bool is_new = !*device;
    ferry_status status = is_new ? ferry_device_create(name, &host->options, device) : FERRY_OK;
    if (is_new && status == FERRY_OK) {
        (*device)->next_beside = host->beside;
        host->beside = *device;
    }
    if (status == FERRY_OK)
        fy_device_retain(*device);
    pthread_mutex_unlock(&host->beside_lock);
    return status;
}

bool fy_device_is_open(const char *name)
{
    int64_t which;
    int64_t index;
    return parse_name(name, &which, &index) == FERRY_OK && index < FY_MAX_BACKEND_DEVICES &&
           drivers[which].handles[index] > 0;
}

double fy_device_start_seconds(const ferry_device *device)
{
    const struct fy_driver *driver = device->driver;
    return driver->count_seconds + driver->describe_seconds + driver->open_seconds;
}

double fy_drivers_load_seconds(void)
{
    double seconds = 0;
    for (int64_t which = 0; which < FY_COUNT(drivers); which++)
        seconds += drivers[which].count_seconds + drivers[which].describe_seconds;
    return seconds;
}

bool fy_drivers_lost_to_fork(void)
{
    for (int64_t which = 0; which < FY_COUNT(drivers); which++) {
        long first = drivers[which].first_used_in;
        if (backends[which] != &fy_cpu_backend && first != 0 && first != fy_process_generation())
            return true;
    }
    return false;
}
