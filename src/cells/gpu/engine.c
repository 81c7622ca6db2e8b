/* A locator's copy on a device that runs kernels. */
#include "cells/gpu/gpu.h"

#include <inttypes.h>

#include "base/checked.h"
#include "base/memory.h"
#include "cells/flat.h"
#include "device/buffer.h"

/* Searches end at different times, and a small group frees its registers sooner. */
#define GROUP_SIZE 128

/* Makes the buffer, if this is the first time. */
static ferry_status send(fy_cells_gpu *gpu, int which, const void *data, int64_t count,
                         size_t item_bytes)
{
    int64_t bytes = count * (int64_t)item_bytes;
    const ferry_device_info *info = &gpu->device->info;
    if (!data)
        return FERRY_OK;
    if (gpu->buffers[which])
        return ferry_buffer_write(gpu->buffers[which], 0, data, bytes);
    if (bytes > info->max_buffer_bytes)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "the mesh needs a buffer of %" PRId64 " bytes, but %s allows %" PRId64
                       "; use the cpu device, or split the mesh",
                       bytes, info->name, info->max_buffer_bytes);
    gpu->base.device_bytes += bytes;
    return fy_buffer_create_from(gpu->device, data, bytes, &gpu->buffers[which]);
}

static ferry_status update(const ferry_locator *locator, void *room)
{
    fy_cells_gpu *gpu = fy_cells_gpu_of(locator);
    const fy_tree *tree = &locator->tree;
    const fy_points *points = &locator->geometry.points;
    struct flat_header header;
    fy_cells_flat_write(tree, &header, room);
    FY_TRY(send(gpu, FY_BUFFER_HEADER, &header, 1, sizeof header));
    FY_TRY(send(gpu, FY_BUFFER_EXACT, tree->exact, tree->cells, sizeof *tree->exact));
    FY_TRY(
        send(gpu, FY_BUFFER_NODES, room, fy_cells_flat_nodes(tree->cells), sizeof(fy_flat_node)));
    return send(gpu, FY_BUFFER_POINTS, points->xyz, 3 * points->count, sizeof(double));
}

static void destroy(fy_cells_engine *engine)
{
    fy_cells_gpu *gpu = (fy_cells_gpu *)engine;
    fy_stream_destroy(&gpu->stream);
    ferry_queue_destroy(gpu->queue);
    for (int program = 0; program < FY_PROGRAMS; program++)
        ferry_program_destroy(gpu->programs[program]);
    for (int buffer = 0; buffer < FY_BUFFERS; buffer++)
        ferry_buffer_destroy(gpu->buffers[buffer]);
    pthread_mutex_destroy(&gpu->lock);
    fy_free(gpu);
}

ferry_status fy_cells_gpu_create(ferry_locator *locator)
{
    fy_cells_gpu *gpu = fy_alloc_zeroed(1, sizeof *gpu);
    if (!gpu)
        return FERRY_ERROR_MEMORY;
    gpu->base = (fy_cells_engine){
        .update = update,
        .find = fy_cells_gpu_find,
        .find_resident = fy_cells_gpu_find_resident,
        .count = fy_cells_gpu_count,
        .locate = fy_cells_gpu_locate,
        .destroy = destroy,
        .refit_bytes = fy_cells_flat_nodes(locator->tree.cells) * (int64_t)sizeof(fy_flat_node),
    };
    locator->engine = &gpu->base;
    pthread_mutex_init(&gpu->lock, NULL);
    gpu->device = locator->device;
    gpu->group_size = fy_min(GROUP_SIZE, gpu->device->info.max_group_size);
    FY_TRY(ferry_queue_create(gpu->device, &gpu->queue));

    const fy_geometry *mesh = &locator->geometry;
    int64_t cells = locator->tree.cells;
    FY_TRY(send(gpu, FY_BUFFER_SLOT_CELLS, locator->tree.ids, cells, sizeof(int32_t)));
    FY_TRY(send(gpu, FY_BUFFER_CORNERS, mesh->corners, mesh->corner_total, sizeof(int32_t)));
    FY_TRY(send(gpu, FY_BUFFER_STARTS, mesh->starts, cells + 1, sizeof(int64_t)));
    FY_TRY(send(gpu, FY_BUFFER_TYPES, mesh->types, cells, 1));

    void *room = fy_alloc(gpu->base.refit_bytes, 1);
    ferry_status status = room ? update(locator, room) : FERRY_ERROR_MEMORY;
    fy_free(room);
    return status;
}
