/* ferry-calls DEVICE [WORD]: counts what each job's warm calls ask of the back end.
 *
 * None may allocate, free, compile, or make a queue or a thread. One on the caller's queue does not
 * wait, and any other waits once. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/status.h"
#include "calls/cases.h"
#include "device/backend.h"
#include "device/wait.h"

enum {
    WARM_CALLS = 3
};

typedef struct counts {
    _Atomic long allocations; /* and frees */
    _Atomic long queues;
    _Atomic long threads;
    _Atomic long programs;
    _Atomic long waits;
    _Atomic long launches;
} counts;

static counts made;
static const fy_backend *real;

/* ---- Counting ---- */

#define WRAP(name) __typeof__(name) __wrap_##name, __real_##name

WRAP(pthread_create);
WRAP(fy_event_wait);

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *context)
{
    made.threads++;
    return __real_pthread_create(thread, attributes, run, context);
}

ferry_status __wrap_fy_event_wait(const ferry_device *device, void *event, double deadline)
{
    made.waits++;
    return __real_fy_event_wait(device, event, deadline);
}

static ferry_status memory_create(fy_context *context, int64_t bytes, void **memory)
{
    made.allocations++;
    return real->memory_create(context, bytes, memory);
}

static void memory_destroy(fy_context *context, void *memory)
{
    made.allocations++;
    real->memory_destroy(context, memory);
}

static ferry_status pinned_create(fy_context *context, int64_t bytes, fy_pinned *pinned)
{
    made.allocations++;
    return real->pinned_create(context, bytes, pinned);
}

static void pinned_destroy(fy_context *context, const fy_pinned *pinned)
{
    made.allocations++;
    real->pinned_destroy(context, pinned);
}

static ferry_status queue_create(fy_context *context, void **queue)
{
    made.queues++;
    return real->queue_create(context, queue);
}

static void queue_drain(fy_context *context, void *queue)
{
    made.waits++;
    real->queue_drain(context, queue);
}

static ferry_status kernel_create(fy_context *context, void *module, const char *name,
                                  void **kernel, int64_t *max_group_size)
{
    made.programs++;
    return real->kernel_create(context, module, name, kernel, max_group_size);
}

static ferry_status launch(fy_context *context, void *queue, void *kernel, const ferry_launch *work)
{
    made.launches++;
    return real->launch(context, queue, kernel, work);
}

static void count_calls_of(ferry_device *device)
{
    static fy_backend counting;
    real = device->backend;
    counting = *real;
    counting.memory_create = memory_create;
    counting.memory_destroy = memory_destroy;
    counting.pinned_create = pinned_create;
    counting.pinned_destroy = pinned_destroy;
    counting.queue_create = queue_create;
    counting.queue_drain = queue_drain;
    counting.kernel_create = kernel_create;
    counting.launch = launch;
    device->backend = &counting;
}

/* The test CUDA driver can also refuse whatever would hold up the host on a real card. */
static void forbid_stalls(bool forbidden)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *address = driver ? dlsym(driver, "test_driver_forbid_stalls") : NULL;
    void (*forbid)(bool);
    memcpy(&forbid, &address, sizeof forbid);
    if (address)
        forbid(forbidden);
}

/* ---- The cases ---- */

/* The warm calls follow each other with no wait between them but their own. */
static ferry_status make_calls(const call_case *each, call_state *state)
{
    if (state->kind == ON_QUEUE)
        FY_TRY(ferry_queue_create(state->device, &state->queue));
    FY_TRY(each->prepare(state));
    FY_TRY(each->call(state));
    made = (counts){0};
    forbid_stalls(true);
    for (int call = 0; call < WARM_CALLS; call++)
        FY_TRY(each->call(state));
    return FERRY_OK;
}

static bool run_case(const call_case *each, call_kind kind, ferry_device *device)
{
    static const char *const kind_names[] = {"from host arrays", "resident", "on a queue"};
    call_state state = {.device = device, .kind = kind};
    ferry_device_trim_pools(device);
    ferry_status status = make_calls(each, &state);
    forbid_stalls(false);
    bool is_several_calls = each->kinds == 1U << FROM_HOST; /* it makes an object too */
    bool right_waits = is_several_calls || made.waits == (kind == ON_QUEUE ? 0 : WARM_CALLS);
    bool ok = status == FERRY_OK && right_waits && made.launches >= WARM_CALLS &&
              made.allocations + made.queues + made.threads + made.programs == 0;
    printf("%s %s, %s: in %d calls, %ld allocations and frees, %ld queues, %ld threads, %ld "
           "kernels loaded, %ld waits, %ld launches\n",
           ok ? "ok    " : "FAILED", each->name, kind_names[kind], WARM_CALLS, made.allocations,
           made.queues, made.threads, made.programs, made.waits, made.launches);
    if (status != FERRY_OK)
        puts(ferry_last_error());
    call_state_clear(&state);
    return ok;
}

int main(int argc, char **argv)
{
    ferry_device *device;
    if (argc < 2 || ferry_device_create(argv[1], NULL, &device) != FERRY_OK) {
        fprintf(stderr, "%s\n", argc < 2 ? "usage: ferry-calls DEVICE [WORD]" : ferry_last_error());
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    count_calls_of(device);
    int runs = 0;
    int failures = 0;
    for (const call_case *each = call_cases; each->name; each++) {
        for (call_kind kind = 0; kind < CALL_KINDS; kind++) {
            if (each->kinds >> kind & 1 && (argc < 3 || strstr(each->name, argv[2]))) {
                runs++;
                failures += !run_case(each, kind, device);
            }
        }
    }
    ferry_device_destroy(device);
    return failures > 0 || runs == 0;
}
