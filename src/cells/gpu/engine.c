/* A locator's copy on a device that runs kernels, and its programs. */
#include "cells/gpu/gpu.h"

#include <inttypes.h>

#include "base/checked.h"
#include "base/memory.h"
#include "cells/flat.h"
#include "device/buffer.h"

extern const ferry_source fy_source_cells_access, fy_source_cells_bits, fy_source_cells_clearance,
    fy_source_cells_find, fy_source_cells_layout, fy_source_cells_locate, fy_source_cells_order,
    fy_source_cells_probe, fy_source_cells_shapes, fy_source_cells_walk;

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
    return fy_buffer_create_from(gpu->device, data, bytes, &gpu->buffers[which]);
}

ferry_status fy_cells_gpu_update(const ferry_locator *locator, void *room)
{
    fy_cells_gpu *gpu = locator->gpu;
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

ferry_status fy_cells_gpu_create(ferry_locator *locator)
{
    fy_cells_gpu *gpu = locator->gpu = fy_alloc_zeroed(1, sizeof *gpu);
    if (!gpu)
        return FERRY_ERROR_MEMORY;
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

    void *room = fy_alloc(fy_cells_flat_nodes(cells), sizeof(fy_flat_node));
    ferry_status status = room ? fy_cells_gpu_update(locator, room) : FERRY_ERROR_MEMORY;
    fy_free(room);
    return status;
}

void fy_cells_gpu_destroy(fy_cells_gpu *gpu)
{
    if (!gpu)
        return;
    ferry_pipeline_destroy(gpu->pipeline);
    ferry_queue_destroy(gpu->queue);
    for (int program = 0; program < FY_PROGRAMS; program++)
        ferry_program_destroy(gpu->programs[program]);
    for (int buffer = 0; buffer < FY_BUFFERS; buffer++)
        ferry_buffer_destroy(gpu->buffers[buffer]);
    pthread_mutex_destroy(&gpu->lock);
    fy_free(gpu);
}

int64_t fy_cells_gpu_bytes(const fy_cells_gpu *gpu)
{
    int64_t bytes = 0;
    for (int buffer = FY_BUFFER_HEADER; buffer <= FY_BUFFER_TYPES; buffer++)
        bytes += gpu->buffers[buffer] ? gpu->buffers[buffer]->bytes : 0;
    return bytes;
}

/* Only locating points gains from doubles. The other programs are the same on every device. */
static ferry_status build_program(fy_cells_gpu *gpu, fy_cells_program program)
{
    if (gpu->programs[program])
        return FERRY_OK;
    ferry_source sources[8] = {fy_source_cells_layout, fy_source_cells_bits, fy_source_cells_access,
                               fy_source_cells_probe};
    int count = 4;
    const char *variant = "";
    if (program == FY_PROGRAM_ORDER) {
        sources[count++] = fy_source_cells_order;
    } else {
        sources[count++] = fy_source_cells_clearance;
        sources[count++] = fy_source_cells_walk;
    }
    if (program == FY_PROGRAM_LOCATE) {
        sources[count++] = fy_source_cells_shapes;
        sources[count++] = fy_source_cells_locate;
        variant = gpu->device->info.has_float64 ? " NATIVE_COORDINATES" : "";
    } else if (program != FY_PROGRAM_ORDER) {
        sources[count++] = fy_source_cells_find;
        variant = program == FY_PROGRAM_BOXES ? " ONLY_BOXES" : "";
    }
    return fy_program_build(gpu->device, sources, count, &gpu->programs[program],
                            "GROUP=%" PRId64 " PER_ITEM=%d%s", gpu->group_size, FY_SCAN_PER_ITEM,
                            variant);
}

ferry_status fy_cells_gpu_prepare(fy_cells_gpu *gpu, fy_cells_program program)
{
    FY_TRY(build_program(gpu, FY_PROGRAM_ORDER));
    return build_program(gpu, program);
}
