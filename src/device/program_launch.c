#include "device/program_launch.h"

#include <inttypes.h>

#include "base/checked.h"
#include "base/status.h"
#include "device/buffer.h"
#include "device/device.h"

ferry_status fy_program_check_launch(const ferry_device *device, ferry_launch *launch)
{
    const char *name = launch->kernel;
    FY_REQUIRE(name, "the launch names no kernel");
    for (int axis = 0; axis < 3; axis++) {
        int64_t most = axis == 0 ? INT32_MAX : UINT16_MAX;
        FY_REQUIRE(launch->groups[axis] >= 0 && launch->group_size[axis] >= 0,
                   "kernel %s: groups and group_size must not be negative", name);
        if (launch->groups[axis] > most)
            return FY_FAIL(FERRY_ERROR_LIMIT,
                           "kernel %s: %" PRId64 " groups along axis %d; the limit is %" PRId64,
                           name, launch->groups[axis], axis, most);
        launch->groups[axis] = fy_max(launch->groups[axis], axis > 0);
        launch->group_size[axis] = fy_max(launch->group_size[axis], 1);
    }
    FY_REQUIRE(launch->argument_count >= 0 && launch->argument_count <= FERRY_MAX_ARGUMENTS,
               "kernel %s: argument_count must be from 0 to %d", name, FERRY_MAX_ARGUMENTS);
    FY_REQUIRE(launch->arguments || !launch->argument_count, "kernel %s: arguments is NULL", name);
    for (int i = 0; i < launch->argument_count; i++) {
        const ferry_argument *argument = &launch->arguments[i];
        FY_REQUIRE(!argument->value || (argument->bytes > 0 && !argument->buffer),
                   "kernel %s: argument %d must be a buffer, or a value with its size", name, i);
        FY_REQUIRE(!argument->buffer || fy_device_same(argument->buffer->device, device),
                   "kernel %s: argument %d is on %s, not on %s", name, i,
                   argument->buffer->device->info.name, device->info.name);
    }
    FY_REQUIRE(launch->local_bytes >= 0, "kernel %s: local_bytes must not be negative", name);
    return fy_program_check_local_bytes(launch, launch->local_bytes,
                                        device->info.max_launch_local_bytes);
}

ferry_status fy_program_check_parameters(const ferry_launch *launch, int64_t parameter_count)
{
    if (launch->local_bytes > 0)
        FY_REQUIRE(parameter_count == launch->argument_count + 1,
                   "kernel %s has %" PRId64 " parameters, not %" PRId64 " and SHARED_AT_LAUNCH",
                   launch->kernel, parameter_count, launch->argument_count);
    else
        FY_REQUIRE(parameter_count == launch->argument_count,
                   "kernel %s takes %" PRId64 " arguments, not %" PRId64, launch->kernel,
                   parameter_count, launch->argument_count);
    return FERRY_OK;
}

ferry_status fy_program_check_local_bytes(const ferry_launch *launch, int64_t used, int64_t limit)
{
    if (used <= limit)
        return FERRY_OK;
    return FY_FAIL(FERRY_ERROR_LIMIT,
                   "kernel %s: with local_bytes it needs %" PRId64
                   " bytes of local memory; the limit is %" PRId64,
                   launch->kernel, used, limit);
}
