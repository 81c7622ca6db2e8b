/* The engine for devices that run kernels. */
#include "base/memory.h"
#include "cells/gpu/gpu.h"

static void destroy(fy_cells_engine *engine)
{
    fy_cells_gpu *gpu = (fy_cells_gpu *)engine;
    for (int program = 0; program < FY_PROGRAMS; program++)
        ferry_program_destroy(gpu->kernels[program].program);
    for (int buffer = 0; buffer < FY_BUFFERS; buffer++)
        ferry_buffer_destroy(gpu->buffers[buffer]);
    fy_guard_destroy(&gpu->guard, gpu->locator->device);
    pthread_mutex_destroy(&gpu->fetching);
    fy_free(gpu);
}

ferry_status fy_cells_gpu_create(ferry_locator *locator)
{
    fy_cells_gpu *gpu = fy_alloc_zeroed(1, sizeof *gpu);
    if (!gpu)
        return FERRY_ERROR_MEMORY;
    gpu->base = (fy_cells_engine){
        .build = fy_cells_gpu_build,
        .refit = fy_cells_gpu_refit,
        .fetch = fy_cells_gpu_fetch,
        .find = fy_cells_gpu_find,
        .find_resident = fy_cells_gpu_find_resident,
        .count = fy_cells_gpu_count,
        .locate = fy_cells_gpu_locate,
        .closest = fy_cells_gpu_closest,
        .intersect = fy_cells_gpu_intersect,
        .sample = fy_cells_gpu_sample,
        .destroy = destroy,
    };
    gpu->locator = locator;
    fy_guard_init(&gpu->guard);
    pthread_mutex_init(&gpu->fetching, NULL);
    locator->engine = &gpu->base;
    return FERRY_OK;
}
