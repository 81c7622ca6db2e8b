/* Building the locator's programs. */
#include "base/status.h"
#include "cells/gpu/gpu.h"

extern const ferry_source fy_source_cells_access, fy_source_cells_bits, fy_source_cells_build,
    fy_source_cells_clearance, fy_source_cells_closest, fy_source_cells_containment,
    fy_source_cells_curve, fy_source_cells_distances, fy_source_cells_faces, fy_source_cells_find,
    fy_source_cells_frame, fy_source_cells_gpu_closest, fy_source_cells_gpu_import,
    fy_source_cells_gpu_layout, fy_source_cells_gpu_lists, fy_source_cells_gpu_order,
    fy_source_cells_gpu_rays, fy_source_cells_gpu_solve, fy_source_cells_gpu_tree,
    fy_source_cells_layout, fy_source_cells_locate, fy_source_cells_maps, fy_source_cells_mesh,
    fy_source_cells_packet, fy_source_cells_probe, fy_source_cells_rays, fy_source_cells_refit,
    fy_source_cells_scan, fy_source_cells_sort, fy_source_cells_types, fy_source_cells_walk,
    fy_source_cells_weights;

enum {
    MOST_OWN_SOURCES = 4,
    TILE_GROUP = 256,
    SEARCH_GROUP = 128, /* searches end at different times, and a small group leaves sooner */
};

static const ferry_source *const common[] = {
    &fy_source_cells_layout, &fy_source_cells_types,      &fy_source_cells_bits,
    &fy_source_cells_access, &fy_source_cells_probe,      &fy_source_cells_clearance,
    &fy_source_cells_curve,  &fy_source_cells_gpu_layout, &fy_source_cells_gpu_tree,
    &fy_source_cells_walk,
};

/* In the order of solvers.h. */
static const ferry_source *const solvers[] = {
    &fy_source_cells_mesh,      &fy_source_cells_maps,    &fy_source_cells_faces,
    &fy_source_cells_distances, &fy_source_cells_rays,    &fy_source_cells_containment,
    &fy_source_cells_weights,   &fy_source_cells_closest, &fy_source_cells_gpu_solve,
};

static const struct {
    const char *defines;
    const ferry_source *sources[MOST_OWN_SOURCES];
} programs[FY_PROGRAMS] = {
    [FY_PROGRAM_ORDER] = {"",
                          {&fy_source_cells_scan, &fy_source_cells_sort, &fy_source_cells_gpu_order,
                           &fy_source_cells_gpu_lists}},
    [FY_PROGRAM_BUILD] = {"",
                          {&fy_source_cells_gpu_import, &fy_source_cells_frame,
                           &fy_source_cells_refit, &fy_source_cells_build}},
    [FY_PROGRAM_BOXES] = {"ONLY_BOXES", {&fy_source_cells_find, &fy_source_cells_packet}},
    [FY_PROGRAM_CANDIDATES] = {"", {&fy_source_cells_find}},
    [FY_PROGRAM_RIM_CANDIDATES] = {"HAS_RIM", {&fy_source_cells_find}},
    [FY_PROGRAM_LOCATE] = {"", {&fy_source_cells_locate}},
    [FY_PROGRAM_CLOSEST] = {"", {&fy_source_cells_gpu_closest}},
    [FY_PROGRAM_RAYS] = {"", {&fy_source_cells_gpu_rays}},
    [FY_PROGRAM_SIGNS] = {"SIGNS", {&fy_source_cells_gpu_rays}},
};

static int64_t append(ferry_source *list, int64_t count, const ferry_source *const *sources,
                      int64_t most)
{
    for (int64_t i = 0; i < most && sources[i]; i++)
        list[count++] = *sources[i];
    return count;
}

/* Only the solvers need doubles. A build never uses them, and queries do where there are any. */
static ferry_status build_program(fy_cells_gpu *gpu, fy_cells_program program)
{
    fy_kernels *kernels = &gpu->kernels[program];
    if (kernels->program)
        return FERRY_OK;
    bool solves = program >= FY_PROGRAM_LOCATE;
    ferry_source sources[FY_COUNT(common) + FY_COUNT(solvers) + MOST_OWN_SOURCES];
    int64_t count = append(sources, 0, common, FY_COUNT(common));
    count = append(sources, count, solvers, solves ? FY_COUNT(solvers) : 0);
    count = append(sources, count, programs[program].sources, MOST_OWN_SOURCES);

    const ferry_locator *locator = gpu->locator;
    bool native = program != FY_PROGRAM_BUILD && locator->device->info.has_float64;
    kernels->group = program <= FY_PROGRAM_BUILD ? TILE_GROUP : SEARCH_GROUP;
    return fy_program_fit(locator->device, sources, count, &kernels->group, &kernels->program,
                          "COMPACT=%d FAMILIES=%u %s %s", !locator->device->info.is_gpu,
                          solves ? locator->geometry.families : 0,
                          native ? "NATIVE_COORDINATES" : "", programs[program].defines);
}

ferry_status fy_cells_gpu_prepare(fy_cells_gpu *gpu, fy_cells_program program)
{
    FY_TRY(build_program(gpu, FY_PROGRAM_ORDER));
    return build_program(gpu, program);
}
