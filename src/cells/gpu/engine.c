/* A locator's copy on a device that runs kernels. */
#include "cells/gpu/gpu.h"

#include <inttypes.h>

#include "base/checked.h"
#include "base/memory.h"
#include "cells/flat.h"
#include "cells/host_tree.h"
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

static ferry_status send_tree(const ferry_locator *locator, void *room)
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

static ferry_status refit(ferry_locator *locator, const ferry_array *moved)
{
    void *room = fy_alloc(fy_cells_flat_nodes(locator->tree.cells), sizeof(fy_flat_node));
    ferry_status status = room ? FERRY_OK : FERRY_ERROR_MEMORY;
    if (status == FERRY_OK && moved)
        status = fy_cells_host_refit(locator, moved);
    if (status == FERRY_OK)
        status = send_tree(locator, room);
    fy_free(room);
    return status;
}

static ferry_status build(ferry_locator *locator, const ferry_mesh *given,
                          const ferry_array *bounds, const ferry_progress *progress)
{
    FY_TRY(fy_cells_host_build(locator, given, bounds, progress));
    fy_cells_gpu *gpu = fy_cells_gpu_of(locator);
    const fy_geometry *mesh = &locator->geometry;
    int64_t cells = locator->tree.cells;
    FY_TRY(send(gpu, FY_BUFFER_SLOT_CELLS, locator->tree.ids, cells, sizeof(int32_t)));
    FY_TRY(send(gpu, FY_BUFFER_CORNERS, mesh->corners, mesh->corner_total, sizeof(int32_t)));
    FY_TRY(send(gpu, FY_BUFFER_STARTS, mesh->starts, cells + 1, sizeof(int64_t)));
    FY_TRY(send(gpu, FY_BUFFER_TYPES, mesh->types, cells, 1));
    return refit(locator, NULL);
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
        .build = build,
        .refit = refit,
        .find = fy_cells_gpu_find,
        .find_resident = fy_cells_gpu_find_resident,
        .count = fy_cells_gpu_count,
        .locate = fy_cells_gpu_locate,
        .destroy = destroy,
    };
    locator->engine = &gpu->base;
    pthread_mutex_init(&gpu->lock, NULL);
    gpu->device = locator->device;
    gpu->group_size = fy_min(GROUP_SIZE, gpu->device->info.max_group_size);
    return ferry_queue_create(gpu->device, &gpu->queue);
}
