#include "device/queue.h"

#include "base/memory.h"
#include "device/backend.h"
#include "device/buffer.h"
#include "device/timeline.h"

/* Completes `prototype` with an event and, if it is to be owned, a queue of the driver's. */
static ferry_status make_queue(ferry_queue prototype, ferry_queue **queue)
{
    ferry_queue *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    *made = prototype;
    if (made->holds_device)
        fy_device_retain(made->device);
    ferry_status status = FY_CALL(made->device, event_create, &made->event);
    if (status == FERRY_OK && made->owned)
        status = made->device->timeline ? FY_CALL(made->device, timed_queue_create, &made->native)
                                        : FY_CALL(made->device, queue_create, &made->native);
    if (status == FERRY_OK)
        *queue = made;
    else
        ferry_queue_destroy(made);
    return status;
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
    return make_queue((ferry_queue){.device = device, .owned = true, .holds_device = true}, queue);
}

ferry_status ferry_queue_wrap(ferry_device *device, void *native, ferry_queue **queue)
{
    FY_TRY(check_new(device, queue));
    FY_TRY(FY_CALL(device, queue_check, native));
    return make_queue((ferry_queue){.device = device, .native = native, .holds_device = true},
                      queue);
}

void ferry_queue_destroy(ferry_queue *queue)
{
    if (!queue)
        return;
    if (queue->owned)
        FY_RELEASE(queue->device, queue_destroy, queue->native);
    fy_staging_destroy(queue);
    FY_RELEASE(queue->device, event_destroy, queue->event);
    if (queue->holds_device)
        ferry_device_destroy(queue->device);
    fy_free(queue);
}

void *ferry_queue_native(const ferry_queue *queue)
{
    return queue ? queue->native : NULL;
}

ferry_status ferry_queue_copy(ferry_queue *queue, ferry_buffer *target, int64_t target_offset,
                              const ferry_buffer *source, int64_t source_offset, int64_t bytes)
{
    FY_REQUIRE(queue, "queue is NULL");
    FY_TRY(fy_buffer_check(target, "target", queue->device, target_offset, bytes));
    FY_TRY(fy_buffer_check(source, "source", queue->device, source_offset, bytes));
    if (bytes == 0)
        return FERRY_OK;
    FY_REQUIRE(source->native != target->native || source_offset + bytes <= target_offset ||
                   target_offset + bytes <= source_offset,
               "source and target overlap");
    return FY_ENQUEUE(queue, FERRY_LANE_COMPUTE, "copy", bytes, copy, target->native, target_offset,
                      source->native, source_offset, bytes);
}

ferry_status ferry_queue_fill(ferry_queue *queue, ferry_buffer *target, int64_t offset,
                              uint8_t value, int64_t bytes)
{
    FY_REQUIRE(queue, "queue is NULL");
    FY_TRY(fy_buffer_check(target, "target", queue->device, offset, bytes));
    if (bytes == 0)
        return FERRY_OK;
    return FY_ENQUEUE(queue, FERRY_LANE_COMPUTE, "fill", bytes, fill, target->native, offset, value,
                      bytes);
}

ferry_status ferry_queue_wait(ferry_queue *queue, ferry_queue *other)
{
    FY_REQUIRE(queue && other, "%s is NULL", queue ? "other" : "queue");
    FY_REQUIRE(fy_device_same(queue->device, other->device), "queue is on %s, but other is on %s",
               queue->device->info.name, other->device->info.name);
    FY_TRY(FY_CALL(queue->device, event_record, queue->event, other->native));
    return FY_CALL(queue->device, event_order, queue->event, queue->native);
}

ferry_status ferry_queue_finish(ferry_queue *queue)
{
    FY_REQUIRE(queue, "queue is NULL");
    FY_TRY(FY_CALL(queue->device, event_record, queue->event, queue->native));
    return FY_CALL(queue->device, event_wait, queue->event);
}

ferry_status fy_queue_borrow(ferry_device *device, ferry_queue **queue)
{
    pthread_mutex_lock(&device->queue_lock);
    ferry_status status = FERRY_OK;
    if (!device->queue)
        status = make_queue((ferry_queue){.device = device, .owned = true}, &device->queue);
    *queue = device->queue;
    if (status != FERRY_OK)
        pthread_mutex_unlock(&device->queue_lock);
    return status;
}

ferry_status fy_queue_return(ferry_queue *queue, ferry_status status)
{
    pthread_mutex_unlock(&queue->device->queue_lock);
    return status;
}
