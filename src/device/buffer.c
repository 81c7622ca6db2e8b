#include "device/buffer.h"

#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "device/backend.h"

static ferry_status check_new(const ferry_device *device, int64_t bytes, ferry_buffer **buffer)
{
    FY_REQUIRE(buffer, "buffer is NULL");
    *buffer = NULL;
    FY_REQUIRE(device, "device is NULL");
    FY_REQUIRE(bytes >= 0, "bytes is %" PRId64 "; it must not be negative", bytes);
    return FERRY_OK;
}

static ferry_status adopt(ferry_device *device, void *native, int64_t bytes, bool owned,
                          ferry_buffer **buffer)
{
    *buffer = fy_alloc(1, sizeof **buffer);
    if (!*buffer)
        return FERRY_ERROR_MEMORY;
    **buffer = (ferry_buffer){.device = fy_device_retain(device),
                              .native = native,
                              .bytes = bytes,
                              .owned = owned,
                              .references = 1};
    return FERRY_OK;
}

ferry_status ferry_buffer_create(ferry_device *device, int64_t bytes, ferry_buffer **buffer)
{
    FY_TRY(check_new(device, bytes, buffer));
    if (bytes > device->info.max_buffer_bytes)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "%s: a buffer of %" PRId64 " bytes is over the device's limit of %" PRId64,
                       device->info.name, bytes, device->info.max_buffer_bytes);
    void *native = NULL;
    FY_TRY(FY_CALL(device, memory_create, fy_max(bytes, 1), &native));
    ferry_status status = adopt(device, native, bytes, true, buffer);
    if (status != FERRY_OK)
        FY_RELEASE(device, memory_destroy, native);
    return status;
}

ferry_status ferry_buffer_wrap(ferry_device *device, void *native, int64_t bytes,
                               ferry_buffer **buffer)
{
    FY_TRY(check_new(device, bytes, buffer));
    FY_REQUIRE(native || bytes == 0, "native is NULL");
    if (bytes > 0)
        FY_TRY(FY_CALL(device, memory_check, native, bytes));
    return adopt(device, native, bytes, false, buffer);
}

void ferry_buffer_destroy(ferry_buffer *buffer)
{
    if (!buffer || --buffer->references > 0)
        return;
    if (buffer->owned)
        FY_RELEASE(buffer->device, memory_destroy, buffer->native);
    ferry_device_destroy(buffer->device);
    fy_free(buffer);
}

int64_t ferry_buffer_bytes(const ferry_buffer *buffer)
{
    return buffer ? buffer->bytes : 0;
}

ferry_device *ferry_buffer_device(const ferry_buffer *buffer)
{
    return buffer ? buffer->device : NULL;
}

void *ferry_buffer_native(const ferry_buffer *buffer)
{
    return buffer ? buffer->native : NULL;
}

ferry_buffer *fy_buffer_retain(ferry_buffer *buffer)
{
    buffer->references++;
    return buffer;
}

ferry_status fy_buffer_reserve(ferry_device *device, int64_t bytes, ferry_buffer **buffer)
{
    if (*buffer && (*buffer)->bytes >= bytes)
        return FERRY_OK;
    ferry_buffer_destroy(*buffer);
    return ferry_buffer_create(device, bytes, buffer);
}

ferry_status fy_buffer_check(const ferry_buffer *buffer, const char *name,
                             const ferry_device *device, int64_t offset, int64_t bytes)
{
    FY_REQUIRE(buffer, "%s is NULL", name);
    FY_REQUIRE(fy_device_same(buffer->device, device), "%s is on %s, not on %s", name,
               buffer->device->info.name, device->info.name);
    FY_REQUIRE(offset >= 0 && bytes >= 0 && fy_size_add(offset, bytes) <= buffer->bytes,
               "%s: %" PRId64 " bytes at offset %" PRId64 " lie outside a buffer of %" PRId64, name,
               bytes, offset, buffer->bytes);
    return FERRY_OK;
}
