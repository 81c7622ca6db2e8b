/* Solving the cells that a group of queries meets. Each query has six places in `points`. */
#ifndef FY_CELLS_CPU_SOLVE_H
#define FY_CELLS_CPU_SOLVE_H

#include "cells/cpu/walk.h"
#include "cells/solvers.h"
#include "cells/survey.h"

typedef struct fy_scene {
    struct mesh mesh;
    const fy_tree *tree; /* sifted, if it has piles */
    uint32_t families;
    const fy_leaf_triangles *leaves; /* or NULL */
    const fy_cells_walk_kernels *walker;
} fy_scene;

/* The solvers for every type of cell. They are large, so they are compiled in one place. A search
 * has its own copy for the one family that it must be fastest on. */
typedef struct fy_cells_any_kernels {
    void (*try_cell)(const struct mesh *mesh, i32 id, const double *point, struct finding *best);
    void (*try_nearest)(const struct mesh *mesh, i32 id, const double *point,
                        struct nearest *nearest);
    void (*try_ray)(const struct mesh *mesh, i32 id, struct ray *ray);
} fy_cells_any_kernels;

typedef struct fy_cells_containment_kernels {
    void (*locate)(const fy_scene *scene, const double *points, int count, double tolerance,
                   struct finding *findings);
} fy_cells_containment_kernels;

typedef struct fy_cells_closest_kernels {
    void (*closest)(const fy_scene *scene, const double *points, int count, double radius,
                    struct nearest *nearest);
} fy_cells_closest_kernels;

typedef struct fy_cells_ray_kernels {
    /* Follows those of the rays that `listed` names, which have been started. */
    void (*cast)(const fy_scene *scene, struct ray *rays, const uint8_t *listed, int count);
} fy_cells_ray_kernels;

FY_ISA_DECLARE(fy_cells_any_kernels, fy_cells_any_kernels);
FY_ISA_DECLARE(fy_cells_containment_kernels, fy_cells_containment_kernels);
FY_ISA_DECLARE(fy_cells_closest_kernels, fy_cells_closest_kernels);
FY_ISA_DECLARE(fy_cells_ray_kernels, fy_cells_ray_kernels);

#endif
