/* Trying the candidates of points that are being located. */
#ifndef FY_CELLS_CPU_CONTAINMENT_H
#define FY_CELLS_CPU_CONTAINMENT_H

#include "cells/cpu/walk.h"

#include "cells/kernels/shapes.cl"

typedef struct fy_point_search {
    struct mesh mesh;
    const int32_t *ids;
    double tolerance;
    const double *points; /* six places for each */
    struct finding *findings;
} fy_point_search;

typedef struct fy_cells_containment_kernels {
    fy_match_taker try_matches; /* its context is a fy_point_search */
} fy_cells_containment_kernels;

FY_ISA_DECLARE(fy_cells_containment_kernels, fy_cells_containment_kernels);

#endif
