/* An open device. open.c makes and ends it. */
#include "device/device.h"

#include <string.h>

#include "base/options.h"
#include "base/status.h"
#include "base/thread.h"
#include "device/backend.h"
#include "trace/trace.h"

const char fy_device_forked[] = "its driver was in use before fork(), and does not survive it; "
                                "use cpu in the child, or spawn the child instead";

bool fy_device_lost_to_fork(const ferry_device *device)
{
    return device->info.runs_kernels && device->generation != fy_process_generation();
}

ferry_status ferry_device_get_info(const ferry_device *device, ferry_device_info *info)
{
    FY_REQUIRE(device, "device is NULL");
    return FY_OPTIONS_WRITE(info, &device->info);
}

void *ferry_device_native(const ferry_device *device)
{
    return device ? device->native : NULL;
}

bool fy_device_matches(const ferry_device *device, const ferry_device_info *info)
{
    return !strcmp(device->info.name, info->name) &&
           !strcmp(device->info.description, info->description) &&
           !strcmp(device->info.driver, info->driver);
}

void fy_device_forgo_caches(ferry_device *device)
{
    device->salt = (uint64_t)(fy_now() * 1e9) | 1;
}

ferry_device *fy_device_retain(ferry_device *device)
{
    device->references++;
    return device;
}

ferry_status fy_device_trace(const ferry_device *device, ferry_lane lane, const char *name,
                             double start, ferry_status status)
{
    if (!device->options.trace)
        return status;
    bool on_host = lane == FERRY_LANE_COMPUTE;
    ferry_span span = fy_trace_span(on_host ? "cpu" : device->info.name, lane, name, 0);
    span.start = start;
    span.seconds = fy_now() - start;
    fy_trace_add(device->options.trace, &span);
    return status;
}

bool fy_device_same(const ferry_device *a, const ferry_device *b)
{
    return a->backend == b->backend && a->native == b->native;
}

bool fy_device_check_process(const ferry_device *device)
{
    bool lost = fy_device_lost_to_fork(device);
    if (lost)
        fy_set_message("%s: %s", device->info.name, fy_device_forked);
    return !lost;
}

bool fy_device_enter(const ferry_device *device)
{
    if (!fy_device_check_process(device))
        return false;
    return !device->backend->enter || device->backend->enter(device->context) == FERRY_OK;
}

ferry_status fy_device_leave(const ferry_device *device, ferry_status status)
{
    if (device->backend->leave)
        device->backend->leave(device->context);
    if (status != FERRY_OK)
        fy_set_message("%s: %s", device->info.name, ferry_last_error());
    return status;
}

void ferry_device_destroy(ferry_device *device)
{
    if (device && --device->references == 0)
        device->close(device);
}
