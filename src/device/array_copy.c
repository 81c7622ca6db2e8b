/* Blocking copies between arrays of any strides, on the host or resident. */
#include <string.h>

#include "base/memory.h"
#include "device/array.h"
#include "device/buffer.h"
#include "device/call.h"
#include "device/command.h"

/* The most that the host holds of an array on its way from one device to another. */
#define PIECE_BYTES ((int64_t)32 << 20)

/* Any resident array is on `device`. */
static ferry_status copy_on(ferry_device *device, const ferry_array *source,
                            const ferry_array *target)
{
    fy_call call;
    FY_TRY(fy_call_begin(&call, device, NULL, NULL));
    ferry_status status = FERRY_OK;
    if (source->buffer)
        status = fy_queue_follow_buffer(call.queue, source->buffer, NULL);
    if (target->buffer && status == FERRY_OK)
        status = fy_queue_follow_buffer(call.queue, target->buffer, NULL);
    if (status == FERRY_OK)
        status = fy_call_copy(&call, source, target);
    return fy_call_end(&call, status);
}

static ferry_status copy_between_devices(const ferry_array *source, const ferry_array *target)
{
    ferry_array host = fy_array_packed(NULL, source->type, source->rank, source->shape);
    int64_t bytes = fy_array_span(&host).bytes;
    if (bytes > PIECE_BYTES) {
        ferry_array halves[2][2];
        int axis = fy_array_outermost_axis(&host);
        fy_array_halve(source, axis, halves[0]);
        fy_array_halve(target, axis, halves[1]);
        FY_TRY(copy_between_devices(&halves[0][0], &halves[1][0]));
        return copy_between_devices(&halves[0][1], &halves[1][1]);
    }
    host.data = fy_alloc(bytes, 1);
    if (!host.data)
        return FERRY_ERROR_MEMORY;
    ferry_status status = copy_on(source->buffer->device, source, &host);
    if (status == FERRY_OK)
        status = copy_on(target->buffer->device, &host, target);
    fy_free(host.data);
    return status;
}

ferry_status ferry_array_copy(const ferry_array *source, const ferry_array *target)
{
    ferry_array from;
    ferry_array to;
    FY_TRY(fy_array_view(source, "source", &from));
    FY_TRY(fy_array_view(target, "target", &to));
    FY_REQUIRE(from.type == to.type, "source is %s, but target is %s", ferry_type_name(from.type),
               ferry_type_name(to.type));
    FY_REQUIRE(from.rank == to.rank && !memcmp(from.shape, to.shape, sizeof from.shape),
               "source and target differ in shape");
    if (!from.buffer && !to.buffer) {
        fy_array_repack(&from, &to);
        return FERRY_OK;
    }
    if (from.buffer && to.buffer && !fy_device_same(from.buffer->device, to.buffer->device))
        return copy_between_devices(&from, &to);
    return copy_on((to.buffer ? to.buffer : from.buffer)->device, &from, &to);
}

ferry_status ferry_array_upload(ferry_device *device, const ferry_array *source,
                                ferry_array *resident)
{
    FY_REQUIRE(resident, "resident is NULL");
    ferry_array from;
    FY_TRY(fy_array_view(source, "source", &from));
    ferry_array copy = fy_array_packed(NULL, from.type, from.rank, from.shape);
    FY_TRY(ferry_buffer_create(device, fy_array_span(&copy).bytes, &copy.buffer));
    ferry_status status = ferry_array_copy(&from, &copy);
    if (status == FERRY_OK)
        *resident = copy;
    else
        ferry_buffer_destroy(copy.buffer);
    return status;
}
