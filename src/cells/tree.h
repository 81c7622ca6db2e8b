/* The host's tree.
 *
 * Cells are put in order along a Hilbert curve, and a cell's position in that order is its slot.
 * Each sixteen slots make a leaf, and each sixteen nodes have one parent, so there are no links:
 * lane k of node n stands for node 16n + k of the next level, or in a leaf for slot 16n + k. */
#ifndef FY_CELLS_TREE_H
#define FY_CELLS_TREE_H

#include "base/isa.h"
#include "cells/cpu/sort.h"
#include "cells/geometry.h"
#include "cells/layout.h"

enum {
    FY_FANOUT = 16,
    FY_MAX_DEPTH = 8,
    FY_CURVE_LEVELS = 10, /* the most that a key holds */
};

/* Each side of all sixteen children is one cache line, and one AVX-512 vector. */
typedef struct fy_node {
    float side[6][FY_FANOUT];
} fy_node;

typedef struct fy_tree {
    struct frame frame;
    bool has_rim;       /* then `frame` fits the bulk of the cells... */
    struct frame whole; /* ...and this all of them */
    bool has_piles;     /* in some leaf, the first and the sixteenth cell have the same bounds */
    int64_t cells;
    int depth;
    fy_node *levels[FY_MAX_DEPTH]; /* from the root down, in one allocation */
    int64_t level_sizes[FY_MAX_DEPTH];
    int32_t *ids;       /* the cell in each slot, up to the end of the last leaf */
    double (*exact)[6]; /* its bounds */
} fy_tree;

/* Where cells' bounds come from: the geometry, or if that is NULL a checked host view. */
typedef struct fy_cell_source {
    const fy_geometry *geometry;
    const ferry_array *bounds;
    int64_t cells;
    const double *extent; /* bounds that hold them all */
} fy_cell_source;

static inline fy_cell_source fy_cell_source_of(const fy_geometry *geometry)
{
    return (fy_cell_source){
        .geometry = geometry, .cells = geometry->cells, .extent = geometry->points.bounds};
}

/* After a failure too, the caller frees the tree. */
ferry_status fy_cells_tree_build(fy_tree *tree, const fy_cell_source *source, fy_isa isa,
                                 int threads, const ferry_progress *progress);

/* The start of a build, for a tree that takes its order from a device's. */
ferry_status fy_cells_tree_allocate(fy_tree *tree, int64_t cells);

/* Keeps the order of the cells, and works out everything else anew. */
void fy_cells_tree_fit(fy_tree *tree, const fy_cell_source *source, fy_isa isa, int threads);

/* The same tree, but with empty slots for the cells that `left_out` marks. It shares all but its
 * levels, which the caller frees through levels[0]. */
ferry_status fy_cells_tree_without(const fy_tree *tree, const uint8_t *left_out, fy_tree *rest);

/* The local bounds of all the cells. */
void fy_cells_tree_extent(const fy_tree *tree, float bounds[6]);

void fy_cells_tree_free(fy_tree *tree);
int64_t fy_cells_tree_node_bytes(const fy_tree *tree);
int64_t fy_cells_tree_bytes(const fy_tree *tree); /* of its nodes and ids */

static inline int64_t fy_tree_leaves(const fy_tree *tree)
{
    return tree->level_sizes[tree->depth - 1];
}

/* A cube, cut 2^levels times along each axis, through which a Hilbert curve runs. */
typedef struct fy_grid {
    float corner[3];
    float size;
    int levels;
} fy_grid;

typedef struct fy_cells_build_kernels {
    /* Makes the local centres and the items of `count` cells from `first`. True if any is long. */
    bool (*key_source)(const fy_grid *grid, const struct frame *frame, const fy_cell_source *source,
                       int64_t first, int64_t count, float (*centres)[3], fy_keyed *items);
    /* Gives each item the key of the centre that its index names. */
    void (*key_cells)(const fy_grid *grid, const float *centres, fy_keyed *items, int64_t count);
    /* Makes the items for `count` queries from `first`. */
    void (*key_queries)(const fy_grid *grid, const struct frame *frame, int shape,
                        const ferry_array *queries, int64_t first, int64_t count, fy_keyed *items);
    /* Fills in `count` leaves from `first`, a multiple of the fanout, with their exact bounds and
     * their parents. Gives the bounds of them all, and true if any is part of a pile. */
    bool (*fit_leaves)(const fy_tree *tree, const fy_cell_source *source, int64_t first,
                       int64_t count, double bounds[6]);
} fy_cells_build_kernels;

FY_ISA_DECLARE(fy_cells_build_kernels, fy_cells_build_kernels);

#endif
