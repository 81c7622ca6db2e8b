/* A queue's life, its events and its waits. command.c puts work on it. */
#include "device/queue.h"

#include <math.h>

#include "base/memory.h"
#include "base/thread.h"
#include "device/allocation.h"

static ferry_status take_native(const ferry_device *device, void **native)
{
    fy_pools *pools = device->pools;
    bool timed = device->timeline != NULL;
    if (pools) {
        FY_TRY(fy_pools_lock(device));
        for (int64_t index = pools->idle_queue_count - 1; index >= 0; index--) {
            if (pools->idle_queues[index].timed == timed) {
                *native = pools->idle_queues[index].native;
                pools->idle_queues[index] = pools->idle_queues[--pools->idle_queue_count];
                return fy_pools_unlock(device, FERRY_OK);
            }
        }
        pools->queues_created++;
        fy_pools_unlock(device, FERRY_OK);
    }
    return timed ? FY_CALL(device, timed_queue_create, native)
                 : FY_CALL(device, queue_create, native);
}

static void release_native(const ferry_device *device, void *native)
{
    fy_pools *pools = device->pools;
    bool kept = false;
    if (pools && fy_pools_lock(device) == FERRY_OK) {
        kept = pools->idle_queue_count < FY_MAX_IDLE_QUEUES;
        if (kept)
            pools->idle_queues[pools->idle_queue_count++] =
                (fy_idle_queue){.native = native, .timed = device->timeline != NULL};
        fy_pools_unlock(device, FERRY_OK);
    }
    if (!kept)
        FY_RELEASE(device, queue_destroy, native);
}

static ferry_status make_queue(ferry_device *device, void *native, bool owned, ferry_queue **queue)
{
    static _Atomic uint64_t queues_made;
    ferry_queue *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    *made = (ferry_queue){.native = native, .id = ++queues_made, .owned = owned};
    ferry_status status = owned ? take_native(device, &made->native) : FERRY_OK;
    if (status != FERRY_OK) {
        fy_free(made);
        return status;
    }
    made->device = fy_device_retain(device);
    *queue = made;
    return FERRY_OK;
}

static ferry_status check_new(const ferry_device *device, ferry_queue **queue)
{
    FY_REQUIRE(queue, "queue is NULL");
    *queue = NULL;
    FY_REQUIRE(device, "device is NULL");
    return FERRY_OK;
}

ferry_status ferry_queue_create(ferry_device *device, ferry_queue **queue)
{
    FY_TRY(check_new(device, queue));
    return make_queue(device, NULL, true, queue);
}

ferry_status ferry_queue_wrap(ferry_device *device, void *native, ferry_queue **queue)
{
    FY_TRY(check_new(device, queue));
    FY_TRY(FY_CALL(device, queue_check, native));
    return make_queue(device, native, false, queue);
}

void fy_queue_give_back(ferry_queue *queue)
{
    if (!queue)
        return;
    (void)fy_fence_close(queue);
    if (queue->owned)
        release_native(queue->device, queue->native);
    ferry_device_destroy(queue->device);
    fy_free(queue);
}

void ferry_queue_destroy(ferry_queue *queue)
{
    if (queue && queue->owned) {
        /* Whoever cleans up after a failure still wants its message. */
        fy_failure earlier;
        fy_failure_capture(&earlier, FERRY_OK);
        (void)ferry_queue_finish(queue);
        (void)fy_failure_raise(&earlier);
    }
    fy_queue_give_back(queue);
}

void *ferry_queue_native(const ferry_queue *queue)
{
    return queue ? queue->native : NULL;
}

ferry_status ferry_queue_wait(ferry_queue *queue, ferry_queue *other)
{
    FY_REQUIRE(queue && other, "%s is NULL", queue ? "other" : "queue");
    FY_REQUIRE(fy_device_same(queue->device, other->device), "queue is on %s, but other is on %s",
               queue->device->info.name, other->device->info.name);
    fy_fence *fence;
    FY_TRY(fy_fence_create(other, &fence));
    ferry_status status = fy_fence_order(fence, queue);
    fy_fence_release(queue->device, fence);
    return status;
}

ferry_status ferry_queue_wait_all(ferry_queue *queue)
{
    FY_REQUIRE(queue, "queue is NULL");
    if (!queue->device->backend->queue_wait_all)
        return FY_FAIL(FERRY_ERROR_UNSUPPORTED, "%s cannot wait for all of its queues",
                       queue->device->info.name);
    return FY_CALL(queue->device, queue_wait_all, queue->native);
}

ferry_status ferry_queue_finish(ferry_queue *queue)
{
    FY_REQUIRE(queue, "queue is NULL");
    fy_fence *fence;
    FY_TRY(fy_fence_create(queue, &fence));
    ferry_status status = fy_fence_wait(queue->device, fence, INFINITY);
    if (status != FERRY_OK) /* nothing may go on using the caller's memory */
        FY_RELEASE_ANY(queue->device, queue_drain, queue->native);
    else
        fy_allocations_free_surplus_if_quiet(queue->device);
    fy_fence_release(queue->device, fence);
    return status;
}

/* ---- Events ---- */

struct ferry_event {
    ferry_device *device;
    fy_fence *fence;
};

ferry_status ferry_event_create(ferry_queue *queue, ferry_event **event)
{
    FY_REQUIRE(event, "event is NULL");
    *event = NULL;
    FY_REQUIRE(queue, "queue is NULL");
    ferry_event *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    made->device = fy_device_retain(queue->device);
    ferry_status status = fy_fence_create(queue, &made->fence);
    if (status == FERRY_OK)
        *event = made;
    else
        ferry_event_destroy(made);
    return status;
}

void ferry_event_destroy(ferry_event *event)
{
    if (!event)
        return;
    fy_fence_release(event->device, event->fence);
    ferry_device_destroy(event->device);
    fy_free(event);
}

ferry_status ferry_event_wait(ferry_event *event, double timeout)
{
    FY_REQUIRE(event, "event is NULL");
    FY_REQUIRE(!isnan(timeout), "timeout is NaN");
    return fy_fence_wait(event->device, event->fence, timeout < 0 ? INFINITY : fy_now() + timeout);
}

ferry_status ferry_queue_wait_event(ferry_queue *queue, ferry_event *event)
{
    FY_REQUIRE(queue && event, "%s is NULL", queue ? "event" : "queue");
    FY_REQUIRE(fy_device_same(queue->device, event->device), "queue is on %s, but event is on %s",
               queue->device->info.name, event->device->info.name);
    return fy_fence_order(event->fence, queue);
}
