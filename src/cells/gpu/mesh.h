/* A locator's copy of a mesh's cells on a device. */
#ifndef FY_CELLS_GPU_MESH_H
#define FY_CELLS_GPU_MESH_H

#include "cells/gpu/gpu.h"

/* Checks and copies all of `mesh` but its points, of which locator->geometry has the number. It
 * runs inside a call that has the guard. */
ferry_status fy_cells_gpu_mesh_create(fy_cells_gpu *gpu, fy_call *call, const ferry_mesh *mesh);

/* Sends the survey, unless the device has this version of it. */
ferry_status fy_cells_gpu_mesh_follow(fy_cells_gpu *gpu, fy_call *call, const fy_survey *survey);

/* Reads the cells into the host's copy, unless they came from there. */
ferry_status fy_cells_gpu_mesh_fetch(const fy_cells_gpu *gpu, fy_call *call);

#endif
