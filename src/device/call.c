#include "device/call.h"

#include <errno.h>
#include <math.h>

#include "base/memory.h"
#include "device/array.h"
#include "device/buffer.h"
#include "device/device.h"
#include "device/fence.h"
#include "device/queue.h"
#include "device/transfer.h"

/* ---- Guards ---- */

void fy_guard_init(fy_guard *guard)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&guard->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
    guard->latest = NULL;
}

void fy_guard_destroy(fy_guard *guard, const ferry_device *device)
{
    fy_fence_release(device, guard->latest);
    pthread_mutex_destroy(&guard->lock);
}

static ferry_status enter_guard(fy_guard *guard)
{
    if (pthread_mutex_lock(&guard->lock) == EDEADLK)
        return FY_FAIL(FERRY_ERROR_UNSUPPORTED,
                       "the object is in the middle of a call on this thread, so that call's "
                       "callback cannot use it");
    return FERRY_OK;
}

static ferry_status leave_guard(fy_guard *guard, ferry_status status)
{
    pthread_mutex_unlock(&guard->lock);
    return status;
}

/* ---- Arrays for kernels ---- */

typedef struct fy_output {
    struct fy_output *next;
    ferry_array scratch;
    ferry_array target;
} fy_output;

static ferry_status copy_outputs(fy_call *call, ferry_status status)
{
    while (call->outputs) {
        fy_output *output = call->outputs;
        call->outputs = output->next;
        if (status == FERRY_OK)
            status = fy_call_copy(call, &output->scratch, &output->target);
        fy_free(output);
    }
    return status;
}

static bool is_resident(const fy_call *call, const ferry_array *view)
{
    return view->buffer || !call->device->info.runs_kernels;
}

static bool is_packed_on_device(const fy_call *call, const ferry_array *view, int64_t alignment)
{
    return is_resident(call, view) && fy_array_is_packed(view) &&
           fy_array_start_alignment(view) >= alignment;
}

/* Finds `layout` its memory. */
static ferry_status stand_in(fy_call *call, ferry_array layout, ferry_array *resident)
{
    FY_TRY(fy_transfer_place(call, &layout));
    return fy_array_view(&layout, "scratch", resident);
}

static ferry_status bring_in(fy_call *call, ferry_array view, ferry_array layout,
                             ferry_array *resident)
{
    FY_TRY(stand_in(call, layout, resident));
    return fy_call_copy(call, &view, resident);
}

static ferry_status bring_out_later(fy_call *call, ferry_array view, ferry_array layout,
                                    ferry_array *resident)
{
    FY_TRY(stand_in(call, layout, resident));
    fy_output *output = fy_alloc(1, sizeof *output);
    if (!output)
        return FERRY_ERROR_MEMORY;
    *output = (fy_output){.next = call->outputs, .scratch = *resident, .target = view};
    call->outputs = output;
    return FERRY_OK;
}

static ferry_array packed_like(const ferry_array *view)
{
    return fy_array_packed(NULL, view->type, view->rank, view->shape);
}

ferry_status fy_call_input(fy_call *call, const ferry_array *view, ferry_array *resident)
{
    if (!is_resident(call, view))
        return bring_in(call, *view, fy_array_dense_like(view), resident);
    *resident = *view;
    return FERRY_OK;
}

ferry_status fy_call_output(fy_call *call, const ferry_array *view, ferry_array *resident)
{
    if (!is_resident(call, view))
        return bring_out_later(call, *view, fy_array_dense_like(view), resident);
    *resident = *view;
    return FERRY_OK;
}

/* An axis of length 1 may have any stride, which a kernel should not see. */
static ferry_array with_packed_strides(const ferry_array *view)
{
    ferry_array packed = fy_array_packed(view->data, view->type, view->rank, view->shape);
    packed.buffer = view->buffer;
    packed.offset = view->offset;
    return packed;
}

ferry_status fy_call_packed_input(fy_call *call, const ferry_array *view, int64_t alignment,
                                  ferry_array *resident)
{
    if (!is_packed_on_device(call, view, alignment))
        return bring_in(call, *view, packed_like(view), resident);
    *resident = with_packed_strides(view);
    return FERRY_OK;
}

ferry_status fy_call_constant(fy_call *call, const void *source, int64_t bytes,
                              ferry_buffer **buffer)
{
    FY_TRY(fy_call_scratch(call, bytes, buffer));
    return fy_call_write(call, *buffer, 0, source, bytes);
}

/* ---- Waiting ---- */

static bool has_work_to_wait_for(const fy_call *call)
{
    return call->settled != call->bus->commands || call->joined != call->queue->commands;
}

/* Puts the mark behind all the call's work, on both its queues. */
static ferry_status set_mark(fy_call *call)
{
    if (call->bus != call->queue && call->joined != call->queue->commands) {
        FY_TRY(ferry_queue_wait(call->bus, call->queue));
        call->covered = call->queue->commands;
    }
    call->joined = call->queue->commands;
    fy_fence_release(call->device, call->mark);
    return fy_fence_create(call->bus, &call->mark);
}

static ferry_status wait_for_mark(fy_call *call)
{
    FY_TRY(fy_fence_wait(call->device, call->mark, INFINITY));
    call->settled = call->bus->commands;
    if (call->whole && call->covered > call->whole->settled) /* which spares it a wait of its own */
        call->whole->settled = call->whole->joined = call->covered;
    fy_transfer_deliver(call);
    return FERRY_OK;
}

ferry_status fy_call_send(fy_call *block)
{
    FY_TRY(copy_outputs(block, FERRY_OK));
    return set_mark(block);
}

ferry_status fy_call_receive(fy_call *block)
{
    block->joined = block->queue->commands;
    return wait_for_mark(block);
}

ferry_status fy_call_wait(fy_call *call)
{
    FY_TRY(copy_outputs(call, FERRY_OK));
    if (has_work_to_wait_for(call)) {
        FY_TRY(set_mark(call));
        return wait_for_mark(call);
    }
    fy_transfer_deliver(call);
    return FERRY_OK;
}

/* ---- The beginning and the end ---- */

static void start(fy_call *call, ferry_queue *queue, ferry_queue *bus)
{
    call->queue = queue;
    call->bus = bus;
    call->joined = queue->commands;
    call->settled = bus->commands;
}

ferry_status fy_call_begin(fy_call *call, ferry_device *device, ferry_queue *queue, fy_guard *guard)
{
    *call = (fy_call){.device = device, .waits = !queue, .owns_queue = !queue, .guard = guard};
    FY_REQUIRE(!queue || fy_device_same(queue->device, device), "queue is on %s, not on %s",
               queue->device->info.name, device->info.name);
    if (guard)
        FY_TRY(enter_guard(guard));
    ferry_status status = queue ? FERRY_OK : ferry_queue_create(device, &queue);
    if (status != FERRY_OK)
        return guard ? leave_guard(guard, status) : status;
    start(call, queue, queue);
    queue->in_call = true;
    status = guard ? fy_fence_order(guard->latest, queue) : FERRY_OK;
    return status == FERRY_OK ? FERRY_OK : fy_call_end(call, status);
}

ferry_status fy_call_begin_block(fy_call *block, fy_call *whole)
{
    ferry_queue *bus;
    FY_TRY(ferry_queue_create(whole->device, &bus));
    *block = (fy_call){.device = whole->device, .waits = true, .owns_queue = true, .whole = whole};
    start(block, whole->queue, bus);
    /* Its transfers do not follow the call's queue, but must follow the object's earlier calls. */
    ferry_status status = whole->guard ? fy_fence_order(whole->guard->latest, bus) : FERRY_OK;
    return status == FERRY_OK ? FERRY_OK : fy_call_end(block, status);
}

static ferry_status complete(fy_call *call)
{
    FY_TRY(copy_outputs(call, FERRY_OK));
    return call->waits ? fy_call_wait(call) : set_mark(call);
}

/* What was queued before a failure still runs, and must be over before the caller's memory is. */
static ferry_status abandon(fy_call *call, ferry_status status)
{
    fy_failure failure;
    fy_failure_capture(&failure, status);
    (void)copy_outputs(call, status);
    if (!call->waits) {
        (void)set_mark(call);
    } else {
        if (call->bus != call->queue)
            (void)ferry_queue_finish(call->queue);
        (void)ferry_queue_finish(call->bus);
    }
    return fy_failure_raise(&failure);
}

ferry_status fy_call_end(fy_call *call, ferry_status status)
{
    if (status == FERRY_OK)
        status = complete(call);
    if (status != FERRY_OK)
        status = abandon(call, status);
    fy_transfer_release(call);
    if (call->guard && call->mark) {
        fy_fence_release(call->device, call->guard->latest);
        call->guard->latest = call->mark;
    } else {
        fy_fence_release(call->device, call->mark);
    }
    call->bus->in_call = false;
    if (call->owns_queue)
        fy_queue_give_back(call->bus);
    return call->guard ? leave_guard(call->guard, status) : status;
}
