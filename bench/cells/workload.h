/* The meshes and queries on which the cell locator is measured. It is one header, for C and C++,
 * so that benchmarks outside this build measure the same thing. */
#ifndef BENCH_CELLS_WORKLOAD_H
#define BENCH_CELLS_WORKLOAD_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../tests/support/random.h"

enum {
    WORKLOAD_SIDE = 55, /* cubes along an axis: 998,250 tetrahedra */
    WORKLOAD_QUERIES = 200000,
};

typedef struct tetra_mesh {
    int64_t point_count;
    int64_t cell_count;
    double *points;        /* [point_count, 3] */
    int64_t *connectivity; /* [cell_count, 4] */
} tetra_mesh;

static inline void *workload_alloc(int64_t count, size_t item_bytes)
{
    void *memory = calloc((size_t)count, item_bytes);
    if (!memory) {
        fprintf(stderr, "out of memory for the workload\n");
        exit(EXIT_FAILURE);
    }
    return memory;
}

/* side^3 cubes on [-1, 1]^3, each cut into six tetrahedra, with the points moved by up to 0.15 of
 * their spacing. Grading then takes each point x to x |x|^2. */
static inline tetra_mesh tetra_mesh_make(int64_t side, bool graded)
{
    int64_t row = side + 1;
    tetra_mesh mesh = {row * row * row, 6 * side * side * side, NULL, NULL};
    mesh.points = (double *)workload_alloc(3 * mesh.point_count, sizeof(double));
    mesh.connectivity = (int64_t *)workload_alloc(4 * mesh.cell_count, sizeof(int64_t));
    const int64_t steps[3] = {1, row, row * row};

    rng random = {1};
    for (int64_t point = 0; point < mesh.point_count; point++) {
        double *at = mesh.points + 3 * point;
        for (int axis = 0; axis < 3; axis++) {
            int64_t node = point / steps[axis] % row;
            at[axis] = ((double)node + rng_uniform(&random, -0.15, 0.15)) * 2 / (double)side - 1;
        }
        double factor = graded ? at[0] * at[0] + at[1] * at[1] + at[2] * at[2] : 1;
        for (int axis = 0; axis < 3; axis++)
            at[axis] *= factor;
    }

    /* A tetrahedron is one of the six ways along three edges from a corner to the opposite one. */
    static const int ways[6][2] = {{0, 1}, {0, 2}, {1, 0}, {1, 2}, {2, 0}, {2, 1}};
    for (int64_t cell = 0; cell < mesh.cell_count; cell++) {
        int64_t cube = cell / 6;
        int64_t *corners = mesh.connectivity + 4 * cell;
        corners[0] = cube % side + row * (cube / side % side + row * (cube / side / side));
        corners[1] = corners[0] + steps[ways[cell % 6][0]];
        corners[2] = corners[1] + steps[ways[cell % 6][1]];
        corners[3] = corners[0] + steps[0] + steps[1] + steps[2];
    }
    return mesh;
}

static inline void tetra_mesh_free(tetra_mesh *mesh)
{
    free(mesh->points);
    free(mesh->connectivity);
}

static inline void tetra_bounds(const tetra_mesh *mesh, int64_t cell, double bounds[6])
{
    for (int axis = 0; axis < 3; axis++) {
        double low = mesh->points[3 * mesh->connectivity[4 * cell] + axis];
        double high = low;
        for (int corner = 1; corner < 4; corner++) {
            double at = mesh->points[3 * mesh->connectivity[4 * cell + corner] + axis];
            low = at < low ? at : low;
            high = at > high ? at : high;
        }
        bounds[2 * axis] = low;
        bounds[2 * axis + 1] = high;
    }
}

/* Picks a random cell, and a random point well inside it. */
static inline int64_t tetra_sample(const tetra_mesh *mesh, rng *random, double point[3])
{
    int64_t cell = rng_between(random, 0, mesh->cell_count - 1);
    double sum = 0;
    point[0] = point[1] = point[2] = 0;
    for (int corner = 0; corner < 4; corner++) {
        double weight = rng_uniform(random, 0.05, 1);
        for (int axis = 0; axis < 3; axis++)
            point[axis] += weight * mesh->points[3 * mesh->connectivity[4 * cell + corner] + axis];
        sum += weight;
    }
    for (int axis = 0; axis < 3; axis++)
        point[axis] /= sum;
    return cell;
}

/* [count, 3] points in random cells, in random order. Use free(). */
static inline double *workload_points(const tetra_mesh *mesh, int64_t count)
{
    double *points = (double *)workload_alloc(3 * count, sizeof(double));
    rng random = {2};
    for (int64_t i = 0; i < count; i++)
        tetra_sample(mesh, &random, points + 3 * i);
    return points;
}

/* [count, 6] boxes centred in random cells, in random order. Each is `size` times as wide as its
 * cell. Use free(). */
static inline double *workload_boxes(const tetra_mesh *mesh, int64_t count, double size)
{
    double *boxes = (double *)workload_alloc(6 * count, sizeof(double));
    rng random = {3};
    for (int64_t i = 0; i < count; i++) {
        double centre[3];
        double bounds[6];
        tetra_bounds(mesh, tetra_sample(mesh, &random, centre), bounds);
        for (int axis = 0; axis < 3; axis++) {
            double reach = size * (bounds[2 * axis + 1] - bounds[2 * axis]) / 2;
            boxes[6 * i + 2 * axis] = centre[axis] - reach;
            boxes[6 * i + 2 * axis + 1] = centre[axis] + reach;
        }
    }
    return boxes;
}

/* The size at which a box has about 10 hits, or with `many` about 100. Graded cells are slanted and
 * their bounds overlap, so there even the smallest box has 17. */
static inline double workload_box_size(bool graded, bool many)
{
    if (graded)
        return many ? 0.9 : 0.01;
    return many ? 1.3 : 0.25;
}

#endif
