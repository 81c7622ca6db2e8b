#include "tiles/gpu/workspace.h"

#include "device/array.h"
#include "device/buffer.h"
#include "device/device.h"
#include "tiles/gpu/tiling.h"

#define ROOM_BYTES ((int64_t)128 << 20)

ferry_status fy_tiles_gpu_begin(fy_workspace *space, ferry_device *device, ferry_queue *queue)
{
    *space = (fy_workspace){
        .device = device,
        .group_limit = fy_min(FY_GPU_GROUP_SIZE, device->info.max_group_size),
    };
    FY_TRY(fy_call_begin(&space->call, device, queue, NULL));
    space->queue = space->call.queue;
    return FERRY_OK;
}

ferry_status fy_tiles_gpu_end(fy_workspace *space, ferry_status status)
{
    status = fy_call_end(&space->call, status);
    for (int kind = 0; kind < FY_SCRATCH_KINDS; kind++)
        ferry_buffer_destroy(space->scratch[kind]);
    return status;
}

ferry_status fy_tiles_gpu_reserve(fy_workspace *space, fy_scratch_kind kind, int64_t bytes)
{
    ferry_buffer **buffer = &space->scratch[kind];
    if (*buffer && (*buffer)->bytes >= bytes)
        return FERRY_OK;
    ferry_buffer_destroy(*buffer);
    *buffer = NULL;
    return fy_buffer_create_for(space->device, bytes, space->queue, buffer);
}

ferry_status fy_tiles_gpu_reserve_map(fy_workspace *space, ferry_type type, const int64_t shape[3],
                                      ferry_array *map)
{
    *map = fy_array_packed(NULL, type, 3, shape);
    FY_TRY(fy_tiles_gpu_reserve(space, FY_SCRATCH_MAP, fy_array_span(map).bytes));
    map->buffer = space->scratch[FY_SCRATCH_MAP];
    return FERRY_OK;
}

int64_t fy_tiles_gpu_room(const fy_workspace *space)
{
    return fy_min(ROOM_BYTES, space->device->info.max_buffer_bytes);
}
