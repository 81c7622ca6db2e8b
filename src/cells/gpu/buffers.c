/* A locator's own buffers. */
#include <inttypes.h>

#include "base/status.h"
#include "cells/gpu/gpu.h"
#include "device/buffer.h"

/* An empty one still gets a word, since to a kernel a null pointer means that there is none. */
ferry_status fy_cells_gpu_keep(fy_cells_gpu *gpu, const fy_call *call, int buffer, int64_t bytes)
{
    const ferry_device_info *info = &call->device->info;
    if (bytes > info->max_buffer_bytes)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "the mesh needs a buffer of %" PRId64 " bytes, but %s allows %" PRId64
                       "; use the cpu device, or split the mesh",
                       bytes, info->name, info->max_buffer_bytes);
    bytes = fy_max(bytes, 8);
    FY_TRY(fy_buffer_create_for(call->device, bytes, call->queue, &gpu->buffers[buffer]));
    gpu->base.device_bytes += bytes;
    return FERRY_OK;
}

void fy_cells_gpu_drop(fy_cells_gpu *gpu, int buffer)
{
    if (!gpu->buffers[buffer])
        return;
    gpu->base.device_bytes -= ferry_buffer_bytes(gpu->buffers[buffer]);
    ferry_buffer_destroy(gpu->buffers[buffer]);
    gpu->buffers[buffer] = NULL;
}
