/* Building the locator's programs. */
#include <inttypes.h>

#include "cells/gpu/gpu.h"

extern const ferry_source fy_source_cells_access, fy_source_cells_bits, fy_source_cells_clearance,
    fy_source_cells_find, fy_source_cells_layout, fy_source_cells_locate, fy_source_cells_order,
    fy_source_cells_probe, fy_source_cells_shapes, fy_source_cells_walk;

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
