/* The solvers for every type of cell, at each level of instructions. */
#include "cells/cpu/solve.h"

const fy_cells_any_kernels FY_ISA_NAME(fy_cells_any_kernels) = {
    .try_cell = try_cell,
    .try_nearest = try_nearest,
    .try_ray = try_ray,
};
