/* OpenCL's events, made reusable. */
#include "base/memory.h"
#include "device/opencl/opencl.h"

typedef struct marker {
    cl_event latest;
} marker;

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
    /* Neither another queue nor the host may wait for a command that has not been flushed. */
    return CL(clFlush, queue);
}

ferry_status fy_opencl_event_order(fy_context *context, void *event, void *waiting_queue)
{
    (void)context;
    return CL(clEnqueueBarrierWithWaitList, waiting_queue, 1, &((marker *)event)->latest, NULL);
}

ferry_status fy_opencl_event_query(fy_context *context, void *event, bool *complete)
{
    (void)context;
    cl_int state;
    FY_TRY(CL(clGetEventInfo, ((marker *)event)->latest, FY_CL_EVENT_COMMAND_EXECUTION_STATUS,
              sizeof state, &state, NULL));
    *complete = state == FY_CL_COMPLETE;
    if (state < 0)
        return fy_opencl_check(state, "a queued command");
    /* By the standard, only a wait makes the results visible to other queues. This one is over. */
    return *complete ? CL(clWaitForEvents, 1, &((marker *)event)->latest) : FERRY_OK;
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
