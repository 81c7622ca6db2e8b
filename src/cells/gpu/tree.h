/* Making and fitting a device's tree, inside a call that has the guard. */
#ifndef FY_CELLS_GPU_TREE_H
#define FY_CELLS_GPU_TREE_H

#include "cells/gpu/gpu.h"

/* Makes the buffers of a tree of the locator's cells. */
ferry_status fy_cells_gpu_tree_create(fy_cells_gpu *gpu, fy_call *call);

/* These take the caller's points or bounds, as a resident view, and leave the tree's status in
 * gpu->header. If that says `faulty`, they have changed nothing else. */
ferry_status fy_cells_gpu_tree_build(fy_cells_gpu *gpu, fy_call *call, const ferry_array *rows,
                                     const ferry_progress *progress);
ferry_status fy_cells_gpu_tree_refit(fy_cells_gpu *gpu, fy_call *call, const ferry_array *rows);

/* Makes FY_BUFFER_SIFTED_BOXES: the tree without the cells that `copies` marks. If that is NULL,
 * it only frees them. */
ferry_status fy_cells_gpu_tree_sift(fy_cells_gpu *gpu, fy_call *call, const uint8_t *copies);

#endif
