/* Blocking copies between a buffer and host memory. */
#include "base/status.h"
#include "device/buffer.h"
#include "device/call.h"
#include "device/command.h"

/* A call of its own, which comes after the work that is queued on the buffer. */
static ferry_status begin_after(const ferry_buffer *buffer, fy_call *call)
{
    FY_TRY(fy_call_begin(call, buffer->device, NULL, NULL));
    ferry_status status = fy_queue_follow_buffer(call->queue, buffer, NULL);
    return status == FERRY_OK ? FERRY_OK : fy_call_end(call, status);
}

ferry_status ferry_buffer_write(ferry_buffer *buffer, int64_t offset, const void *source,
                                int64_t bytes)
{
    FY_TRY(fy_buffer_check(buffer, "buffer", ferry_buffer_device(buffer), offset, bytes));
    FY_REQUIRE(source || bytes == 0, "source is NULL");
    fy_call call;
    FY_TRY(begin_after(buffer, &call));
    return fy_call_end(&call, fy_call_write(&call, buffer, offset, source, bytes));
}

ferry_status ferry_buffer_read(const ferry_buffer *buffer, int64_t offset, void *target,
                               int64_t bytes)
{
    FY_TRY(fy_buffer_check(buffer, "buffer", ferry_buffer_device(buffer), offset, bytes));
    FY_REQUIRE(target || bytes == 0, "target is NULL");
    fy_call call;
    FY_TRY(begin_after(buffer, &call));
    return fy_call_end(&call, fy_call_read(&call, target, buffer, offset, bytes));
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
