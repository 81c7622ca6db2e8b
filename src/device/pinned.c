/* Pinned memory in the caller's hands. */
#include <inttypes.h>

#include "base/memory.h"
#include "device/allocation.h"

struct ferry_pinned {
    ferry_device *device;
    fy_allocation *allocation;
};

ferry_status ferry_pinned_create(ferry_device *device, int64_t bytes, ferry_pinned **pinned)
{
    FY_REQUIRE(pinned, "pinned is NULL");
    *pinned = NULL;
    FY_REQUIRE(device, "device is NULL");
    FY_REQUIRE(bytes >= 0, "bytes is %" PRId64 "; it must not be negative", bytes);
    if (bytes > device->info.max_buffer_bytes)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "%s: %" PRId64 " pinned bytes are over the device's limit of %" PRId64,
                       device->info.name, bytes, device->info.max_buffer_bytes);
    fy_allocation *allocation;
    FY_TRY(fy_allocation_take(device, FY_MEMORY_PINNED, bytes, NULL, &allocation));
    allocation->is_callers = true;
    *pinned = fy_alloc(1, sizeof **pinned);
    if (!*pinned) {
        fy_allocation_release(device, allocation);
        return FERRY_ERROR_MEMORY;
    }
    **pinned = (ferry_pinned){.device = fy_device_retain(device), .allocation = allocation};
    return FERRY_OK;
}

void ferry_pinned_destroy(ferry_pinned *pinned)
{
    if (!pinned)
        return;
    fy_allocation_release(pinned->device, pinned->allocation);
    ferry_device_destroy(pinned->device);
    fy_free(pinned);
}

void *ferry_pinned_data(const ferry_pinned *pinned)
{
    return pinned ? pinned->allocation->pinned.host : NULL;
}
