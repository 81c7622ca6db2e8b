/* The tile search's programs: which files and defines make each. */
#ifndef FY_TILES_GPU_PROGRAMS_H
#define FY_TILES_GPU_PROGRAMS_H

#include <ferry/program.h>

#include "tiles/gpu/tiling.h"

/* The caller destroys each program. In the first three a group's size is given, and may prove to
 * be over the compiled kernel's limit. */
ferry_status fy_tiles_gpu_build_score(ferry_device *device, const fy_query *query,
                                      const fy_tap_form *form, const fy_tiling *tiling,
                                      ferry_program **program);
ferry_status fy_tiles_gpu_build_harvest(ferry_device *device, const fy_query *query,
                                        const fy_tiling *tiling, ferry_program **program);
ferry_status fy_tiles_gpu_build_products(ferry_device *device, const fy_query *query,
                                         const fy_tiling *tiling, const fy_banding *banding,
                                         int mode, ferry_program **program);

/* A kernel, and a group size that it allows. */
typedef struct fy_gpu_kernel {
    ferry_program *program;
    int64_t group_size;
} fy_gpu_kernel;

/* This one's group may have any size up to that. */
ferry_status fy_tiles_gpu_build_select(ferry_device *device, fy_gpu_kernel *kernel);
ferry_status fy_tiles_gpu_build_rank(ferry_device *device, const fy_query *query,
                                     fy_gpu_kernel *kernel);
ferry_status fy_tiles_gpu_build_peaks(ferry_device *device, const fy_query *query,
                                      fy_gpu_kernel *kernel);
ferry_status fy_tiles_gpu_build_records(ferry_device *device, const fy_query *query,
                                        const fy_tap_form *form, fy_gpu_kernel *kernel);

/* tiles_transform and tiles_finish, for 2^levels points in local memory. */
ferry_status fy_tiles_gpu_build_fourier(ferry_device *device, int levels, fy_gpu_kernel *kernel);

#endif
