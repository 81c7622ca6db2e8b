#include "device/command.h"

#include "base/status.h"
#include "device/buffer.h"
#include "device/queue.h"
#include "device/timeline.h"

/* OpenCL drivers may find a buffer its memory only when a command first uses it. So a command that
 * lacks memory, like an allocation, is tried again with the pools emptied. */
static bool made_room(const ferry_queue *queue, ferry_status status)
{
    return status == FERRY_ERROR_MEMORY && fy_allocations_free_idle(queue->device);
}

/* Follows a command that is on the queue. Any of `used` may be NULL. */
static ferry_status note_uses(ferry_queue *queue, fy_allocation *const *used, int64_t count)
{
    queue->commands++;
    if (!queue->device->pools)
        return FERRY_OK;
    FY_TRY(fy_pools_lock(queue->device));
    ferry_status status = FERRY_OK;
    for (int64_t index = 0; index < count && status == FERRY_OK; index++)
        if (used[index])
            status = fy_uses_add(&used[index]->uses, queue);
    FY_TRY(fy_pools_unlock(queue->device, status));
    /* Another library's stream may be gone by the time that anybody asks. */
    return queue->owned || queue->in_call ? FERRY_OK : fy_fence_close(queue);
}

ferry_status fy_command_upload(ferry_queue *queue, const fy_bus_copy *copy)
{
    ferry_status status;
    do
        status = FY_ENQUEUE(queue, FERRY_LANE_UPLOAD, copy->name, copy->bytes, upload,
                            copy->buffer->native, copy->offset, copy->host, copy->bytes);
    while (made_room(queue, status));
    FY_TRY(status);
    return note_uses(queue, (fy_allocation *[]){copy->buffer->allocation, copy->pinned}, 2);
}

ferry_status fy_command_download(ferry_queue *queue, const fy_bus_copy *copy)
{
    FY_TRY(FY_ENQUEUE(queue, FERRY_LANE_DOWNLOAD, copy->name, copy->bytes, download,
                      copy->buffer->native, copy->offset, copy->host, copy->bytes));
    return note_uses(queue, (fy_allocation *[]){copy->buffer->allocation, copy->pinned}, 2);
}

ferry_status fy_command_launch(ferry_queue *queue, void *kernel, const char *name,
                               const ferry_launch *launch)
{
    ferry_status status;
    do
        status = FY_ENQUEUE(queue, FERRY_LANE_COMPUTE, name, 0, launch, kernel, launch);
    while (made_room(queue, status));
    FY_TRY(status);
    fy_allocation *used[FERRY_MAX_ARGUMENTS];
    for (int64_t index = 0; index < launch->argument_count; index++) {
        const ferry_buffer *buffer = launch->arguments[index].buffer;
        used[index] = buffer ? buffer->allocation : NULL;
    }
    return note_uses(queue, used, launch->argument_count);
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
    ferry_status status;
    do
        status = FY_ENQUEUE(queue, FERRY_LANE_COMPUTE, "copy", bytes, copy, target->native,
                            target_offset, source->native, source_offset, bytes);
    while (made_room(queue, status));
    FY_TRY(status);
    return note_uses(queue, (fy_allocation *[]){target->allocation, source->allocation}, 2);
}

ferry_status ferry_queue_fill(ferry_queue *queue, ferry_buffer *target, int64_t offset,
                              uint8_t value, int64_t bytes)
{
    FY_REQUIRE(queue, "queue is NULL");
    FY_TRY(fy_buffer_check(target, "target", queue->device, offset, bytes));
    if (bytes == 0)
        return FERRY_OK;
    ferry_status status;
    do
        status = FY_ENQUEUE(queue, FERRY_LANE_COMPUTE, "fill", bytes, fill, target->native, offset,
                            value, bytes);
    while (made_room(queue, status));
    FY_TRY(status);
    return note_uses(queue, &target->allocation, 1);
}

ferry_status ferry_queue_hold(ferry_queue *queue, const ferry_buffer *buffer)
{
    FY_REQUIRE(queue, "queue is NULL");
    FY_TRY(fy_buffer_check(buffer, "buffer", queue->device, 0, 0));
    return note_uses(queue, &buffer->allocation, 1);
}

ferry_status fy_queue_follow_buffer(ferry_queue *queue, const ferry_buffer *buffer,
                                    const ferry_queue *other)
{
    if (!queue->device->pools || !buffer->allocation)
        return FERRY_OK;
    FY_TRY(fy_pools_lock(queue->device));
    return fy_pools_unlock(queue->device, fy_uses_order(&buffer->allocation->uses, other, queue));
}
