/* The structs that the kernels take, and the host's side of their keys. */
#ifndef FY_TILES_GPU_LAYOUT_H
#define FY_TILES_GPU_LAYOUT_H

#include "tiles/expansion.h"

#include "tiles/kernels/fourier_layout.cl"
#include "tiles/kernels/layout.cl"

/* Describes a view whose first axes are those of images or of maps. */
tiles_array fy_tiles_gpu_describe(const ferry_array *view);

/* A key that is no lower than that of any score that costs at most `cost`. */
uint64_t fy_tiles_gpu_cost_key(const fy_query *query, double cost);

/* NaN for TILES_NO_KEY. */
double fy_tiles_gpu_key_cost(const fy_query *query, uint64_t key);

#endif
