/* What buffers do through a queue. */
#include "base/status.h"
#include "device/buffer.h"
#include "device/queue.h"

ferry_status ferry_buffer_write(ferry_buffer *buffer, int64_t offset, const void *source,
                                int64_t bytes)
{
    FY_TRY(fy_buffer_check(buffer, "buffer", ferry_buffer_device(buffer), offset, bytes));
    FY_REQUIRE(source || bytes == 0, "source is NULL");
    ferry_queue *queue;
    FY_TRY(fy_queue_borrow(buffer->device, &queue));
    return fy_queue_return(queue, fy_queue_write(queue, buffer, offset, source, bytes));
}

ferry_status ferry_buffer_read(const ferry_buffer *buffer, int64_t offset, void *target,
                               int64_t bytes)
{
    FY_TRY(fy_buffer_check(buffer, "buffer", ferry_buffer_device(buffer), offset, bytes));
    FY_REQUIRE(target || bytes == 0, "target is NULL");
    ferry_queue *queue;
    FY_TRY(fy_queue_borrow(buffer->device, &queue));
    return fy_queue_return(queue, fy_queue_read(queue, buffer, offset, target, bytes));
}

ferry_status fy_buffer_create_from(ferry_device *device, const void *source, int64_t bytes,
                                   ferry_buffer **buffer)
{
    FY_TRY(ferry_buffer_create(device, bytes, buffer));
    ferry_status status = ferry_buffer_write(*buffer, 0, source, bytes);
    if (status != FERRY_OK) {
        ferry_buffer_destroy(*buffer);
        *buffer = NULL;
    }
    return status;
}

ferry_status fy_buffer_reserve_after(ferry_queue *queue, ferry_device *device, int64_t bytes,
                                     ferry_buffer **buffer)
{
    if (*buffer && (*buffer)->bytes < bytes)
        FY_TRY(ferry_queue_finish(queue));
    return fy_buffer_reserve(device, bytes, buffer);
}
