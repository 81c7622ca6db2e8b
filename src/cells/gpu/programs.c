/* Building the locator's programs. */
#include "base/status.h"
#include "cells/gpu/gpu.h"

extern const ferry_source fy_source_cells_access, fy_source_cells_bits, fy_source_cells_build,
    fy_source_cells_clearance, fy_source_cells_curve, fy_source_cells_find,
    fy_source_cells_gpu_import, fy_source_cells_gpu_layout, fy_source_cells_gpu_lists,
    fy_source_cells_gpu_order, fy_source_cells_gpu_tree, fy_source_cells_layout,
    fy_source_cells_locate, fy_source_cells_packet, fy_source_cells_probe, fy_source_cells_refit,
    fy_source_cells_scan, fy_source_cells_shapes, fy_source_cells_sort, fy_source_cells_walk;

enum {
    MOST_SOURCES = 16,
    TILE_GROUP = 256,
    SEARCH_GROUP = 128, /* searches end at different times, and a small group leaves sooner */
};

static const ferry_source *const common[] = {
    &fy_source_cells_layout,     &fy_source_cells_bits,      &fy_source_cells_access,
    &fy_source_cells_probe,      &fy_source_cells_clearance, &fy_source_cells_curve,
    &fy_source_cells_gpu_layout, &fy_source_cells_gpu_tree,
};

static const struct {
    int64_t group;
    const char *defines;
    const ferry_source *sources[MOST_SOURCES]; /* after the common ones */
} programs[FY_PROGRAMS] = {
    [FY_PROGRAM_ORDER] = {TILE_GROUP,
                          "",
                          {&fy_source_cells_scan, &fy_source_cells_sort, &fy_source_cells_gpu_order,
                           &fy_source_cells_gpu_lists}},
    [FY_PROGRAM_BUILD] = {TILE_GROUP,
                          "",
                          {&fy_source_cells_refit, &fy_source_cells_build, &fy_source_cells_shapes,
                           &fy_source_cells_gpu_import}},
    [FY_PROGRAM_BOXES] = {SEARCH_GROUP,
                          "ONLY_BOXES",
                          {&fy_source_cells_walk, &fy_source_cells_find, &fy_source_cells_packet}},
    [FY_PROGRAM_CANDIDATES] = {SEARCH_GROUP, "", {&fy_source_cells_walk, &fy_source_cells_find}},
    [FY_PROGRAM_LOCATE] = {SEARCH_GROUP,
                           "",
                           {&fy_source_cells_walk, &fy_source_cells_shapes,
                            &fy_source_cells_locate}},
};

static ferry_status build_program(fy_cells_gpu *gpu, fy_cells_program program)
{
    fy_kernels *kernels = &gpu->kernels[program];
    if (kernels->program)
        return FERRY_OK;
    ferry_source sources[FY_COUNT(common) + MOST_SOURCES];
    int64_t count = 0;
    for (; count < FY_COUNT(common); count++)
        sources[count] = *common[count];
    for (int own = 0; own < MOST_SOURCES && programs[program].sources[own]; own++)
        sources[count++] = *programs[program].sources[own];

    ferry_device *device = gpu->locator->device;
    bool native = program == FY_PROGRAM_LOCATE && device->info.has_float64;
    kernels->group = programs[program].group;
    return fy_program_fit(device, sources, count, &kernels->group, &kernels->program,
                          "COMPACT=%d %s", !device->info.is_gpu,
                          native ? "NATIVE_COORDINATES" : programs[program].defines);
}

ferry_status fy_cells_gpu_prepare(fy_cells_gpu *gpu, fy_cells_program program)
{
    FY_TRY(build_program(gpu, FY_PROGRAM_ORDER));
    return build_program(gpu, program);
}
