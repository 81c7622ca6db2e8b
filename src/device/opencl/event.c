/* OpenCL's events, made reusable, and a wait that sleeps: NVIDIA's and Intel's own waits spin. */
#include "base/memory.h"
#include "base/thread.h"
#include "device/opencl/opencl.h"

/* Some drivers skip the callback of a command that fails, so a sleeper looks for itself too. */
#define SECONDS_BETWEEN_LOOKS 0.25

typedef struct marker {
    cl_event latest;
} marker;

/* A callback cannot be withdrawn, and may come after its sleeper has left. So it is given no
 * pointer, and looks its event up in this list. */
typedef struct sleeper {
    cl_event event;
    bool woken;
    cl_int outcome;
    pthread_cond_t alarm;
    struct sleeper *next;
} sleeper;

static pthread_mutex_t sleepers_lock = PTHREAD_MUTEX_INITIALIZER;
static sleeper *sleepers;

ferry_status fy_opencl_event_create(fy_context *context, void **event)
{
    (void)context;
    *event = fy_alloc_zeroed(1, sizeof(marker));
    return *event ? FERRY_OK : FERRY_ERROR_MEMORY;
}

void fy_opencl_event_destroy(fy_context *context, void *event)
{
    (void)context;
    marker *mark = event;
    if (mark->latest)
        fy_cl.clReleaseEvent(mark->latest);
    fy_free(mark);
}

ferry_status fy_opencl_event_record(fy_context *context, void *event, void *queue)
{
    (void)context;
    marker *mark = event;
    cl_event next;
    FY_TRY(CL(clEnqueueMarkerWithWaitList, queue, 0, NULL, &next));
    if (mark->latest)
        fy_cl.clReleaseEvent(mark->latest);
    mark->latest = next;
    /* Neither another queue nor a callback may wait for a command that has not been flushed. */
    return CL(clFlush, queue);
}

ferry_status fy_opencl_event_order(fy_context *context, void *event, void *waiting_queue)
{
    (void)context;
    return CL(clEnqueueBarrierWithWaitList, waiting_queue, 1, &((marker *)event)->latest, NULL);
}

static ferry_status check_outcome(cl_int state)
{
    return state < 0 ? fy_opencl_check(state, "a queued command") : FERRY_OK;
}

ferry_status fy_opencl_event_query(fy_context *context, void *event, bool *complete)
{
    (void)context;
    cl_int state;
    FY_TRY(CL(clGetEventInfo, ((marker *)event)->latest, FY_CL_EVENT_COMMAND_EXECUTION_STATUS,
              sizeof state, &state, NULL));
    *complete = state == FY_CL_COMPLETE;
    return check_outcome(state);
}

static ferry_status nanoseconds_at(const marker *mark, cl_ulong *time)
{
    return CL(clGetEventProfilingInfo, mark->latest, FY_CL_PROFILING_COMMAND_END, sizeof *time,
              time, NULL);
}

ferry_status fy_opencl_event_interval(fy_context *context, void *from, void *to, double *seconds)
{
    (void)context;
    cl_ulong start;
    cl_ulong end;
    FY_TRY(nanoseconds_at(from, &start));
    FY_TRY(nanoseconds_at(to, &end));
    *seconds = 1e-9 * (double)(int64_t)(end - start);
    return FERRY_OK;
}

static void wake(cl_event event, cl_int outcome, void *unused)
{
    (void)unused;
    pthread_mutex_lock(&sleepers_lock);
    for (sleeper *each = sleepers; each; each = each->next) {
        if (each->event == event) {
            each->woken = true;
            each->outcome = outcome;
            pthread_cond_signal(&each->alarm);
        }
    }
    pthread_mutex_unlock(&sleepers_lock);
}

static ferry_status sleep_until_complete(fy_context *context, marker *mark, sleeper *self)
{
    FY_TRY(CL(clSetEventCallback, mark->latest, FY_CL_COMPLETE, wake, NULL));
    for (bool complete = false; !complete;) {
        pthread_mutex_lock(&sleepers_lock);
        if (!self->woken)
            fy_condition_wait(&self->alarm, &sleepers_lock, fy_now() + SECONDS_BETWEEN_LOOKS);
        bool woken = self->woken;
        cl_int outcome = self->outcome;
        pthread_mutex_unlock(&sleepers_lock);
        FY_TRY(check_outcome(outcome));
        FY_TRY(fy_opencl_event_query(context, mark, &complete));
        complete |= woken;
    }
    return FERRY_OK;
}

ferry_status fy_opencl_event_wait(fy_context *context, void *event)
{
    bool complete = false;
    FY_TRY(fy_opencl_event_query(context, event, &complete));
    if (complete)
        return FERRY_OK;

    sleeper self = {.event = ((marker *)event)->latest};
    fy_condition_init(&self.alarm);
    pthread_mutex_lock(&sleepers_lock);
    self.next = sleepers;
    sleepers = &self;
    pthread_mutex_unlock(&sleepers_lock);

    ferry_status status = sleep_until_complete(context, event, &self);

    pthread_mutex_lock(&sleepers_lock);
    sleeper **link = &sleepers;
    while (*link != &self)
        link = &(*link)->next;
    *link = self.next;
    pthread_mutex_unlock(&sleepers_lock);
    pthread_cond_destroy(&self.alarm);
    return status;
}
