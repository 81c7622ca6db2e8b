#include "device/buffer.h"

#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "device/allocation.h"

static ferry_status check_new(const ferry_device *device, int64_t bytes, ferry_buffer **buffer)
{
    FY_REQUIRE(buffer, "buffer is NULL");
    *buffer = NULL;
    FY_REQUIRE(device, "device is NULL");
    FY_REQUIRE(bytes >= 0, "bytes is %" PRId64 "; it must not be negative", bytes);
    return FERRY_OK;
}

static ferry_status adopt(ferry_buffer prototype, ferry_buffer **buffer)
{
    *buffer = fy_alloc(1, sizeof **buffer);
    if (!*buffer) {
        fy_allocation_release(prototype.device, prototype.allocation);
        return FERRY_ERROR_MEMORY;
    }
    **buffer = prototype;
    (*buffer)->references = 1;
    fy_device_retain(prototype.device);
    return FERRY_OK;
}

ferry_status fy_buffer_create_for(ferry_device *device, int64_t bytes, const ferry_queue *queue,
                                  ferry_buffer **buffer)
{
    FY_TRY(check_new(device, bytes, buffer));
    if (bytes > device->info.max_buffer_bytes)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "%s: a buffer of %" PRId64 " bytes is over the device's limit of %" PRId64,
                       device->info.name, bytes, device->info.max_buffer_bytes);
    fy_allocation *allocation;
    FY_TRY(fy_allocation_take(device, FY_MEMORY_DEVICE, bytes, queue, &allocation));
    return adopt((ferry_buffer){.device = device,
                                .native = allocation->memory,
                                .bytes = bytes,
                                .alignment = FY_BUFFER_ALIGNMENT,
                                .allocation = allocation},
                 buffer);
}

ferry_status ferry_buffer_create(ferry_device *device, int64_t bytes, ferry_buffer **buffer)
{
    FY_TRY(fy_buffer_create_for(device, bytes, NULL, buffer));
    (*buffer)->allocation->is_callers = true;
    return FERRY_OK;
}

ferry_status ferry_buffer_wrap(ferry_device *device, void *native, int64_t bytes,
                               ferry_buffer **buffer)
{
    FY_TRY(check_new(device, bytes, buffer));
    FY_REQUIRE(native || bytes == 0, "native is NULL");
    uintptr_t address = 0;
    if (bytes > 0)
        FY_TRY(FY_CALL(device, memory_check, native, bytes, &address));
    address |= FY_BUFFER_ALIGNMENT;
    return adopt((ferry_buffer){.device = device,
                                .native = native,
                                .bytes = bytes,
                                .alignment = (int64_t)(address & -address)},
                 buffer);
}

void ferry_buffer_destroy(ferry_buffer *buffer)
{
    if (!buffer || --buffer->references > 0)
        return;
    fy_allocation_release(buffer->device, buffer->allocation);
    ferry_device_destroy(buffer->device);
    fy_free(buffer);
}

void ferry_buffer_forgo_pool(ferry_buffer *buffer)
{
    if (buffer && buffer->allocation)
        buffer->allocation->forgoes_pool = true;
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
