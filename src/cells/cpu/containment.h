/* Trying the candidates of points that are being located. */
#ifndef FY_CELLS_CPU_CONTAINMENT_H
#define FY_CELLS_CPU_CONTAINMENT_H

#include "cells/cpu/walk.h"

#include "cells/kernels/shapes.cl"

typedef struct fy_hunt {
    struct mesh mesh;
    const int32_t *ids;
    double tolerance;
    const double *points; /* six places for each */
    struct finding *findings;
} fy_hunt;

typedef struct fy_hunt_kernels {
    fy_match_taker try_matches; /* its context is a hunt */
} fy_hunt_kernels;

FY_ISA_DECLARE(fy_hunt_kernels, fy_hunt_kernels);

#endif
