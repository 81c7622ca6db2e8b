/* The vector functions of one instruction set. */
#include "tiles/cpu/lanes.h"

const fy_tiles_batch_kernels FY_ISA_NAME(fy_tiles_batch_kernels) = {
    .lanes = FY_LANES,
    .multiply = fy_tiles_multiply,
    .score = {fy_tiles_score_bytes, fy_tiles_score_floats, fy_tiles_score_doubles,
              fy_tiles_score_products},
    .scatter = fy_tiles_scatter,
    .lowest_costs = fy_tiles_lowest_costs,
    .screen = fy_tiles_screen,
    .screen_bytes = fy_tiles_screen_bytes,
};
