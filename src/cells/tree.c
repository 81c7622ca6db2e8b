#include "cells/tree.h"

#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/pool.h"
#include "cells/frame.h"
#include "cells/order.h"

#include "cells/kernels/probe.cl"

enum {
    TASK_CELLS = 16384,
    MAX_TASKS = 256, /* of a loop whose tasks each leave a result, so that those fit on the stack */
};

static int64_t task_size_for(int64_t cells)
{
    return fy_max(TASK_CELLS, fy_round_up(fy_ceil_div(cells, MAX_TASKS), FY_FANOUT * FY_FANOUT));
}

/* The local bounds of a node's children together. */
static void node_bounds(const fy_node *node, float bounds[6])
{
    for (int low = 0; low < 6; low += 2) {
        bounds[low] = LOCAL_EMPTY;
        bounds[low + 1] = -LOCAL_EMPTY;
        for (int lane = 0; lane < FY_FANOUT; lane++) {
            bounds[low] = smaller(bounds[low], node->side[low][lane]);
            bounds[low + 1] = larger(bounds[low + 1], node->side[low + 1][lane]);
        }
    }
}

void fy_cells_tree_extent(const fy_tree *tree, float bounds[6])
{
    node_bounds(tree->levels[0], bounds);
}

static void fit_parent(const fy_tree *tree, int level, int64_t parent)
{
    for (int lane = 0; lane < FY_FANOUT; lane++) {
        int64_t child = parent * FY_FANOUT + lane;
        float bounds[6] = {LOCAL_EMPTY,  -LOCAL_EMPTY, LOCAL_EMPTY,
                           -LOCAL_EMPTY, LOCAL_EMPTY,  -LOCAL_EMPTY};
        if (child < tree->level_sizes[level + 1])
            node_bounds(&tree->levels[level + 1][child], bounds);
        for (int side = 0; side < 6; side++)
            tree->levels[level][parent].side[side][lane] = bounds[side];
    }
}

static void fit_levels(const fy_tree *tree, int lowest)
{
    for (int level = lowest; level >= 0; level--) {
        for (int64_t parent = 0; parent < tree->level_sizes[level]; parent++)
            fit_parent(tree, level, parent);
    }
}

struct fitting {
    const fy_cells_build_kernels *kernels;
    const fy_tree *tree;
    const fy_cell_source *source;
    int64_t task_leaves;
    double bounds[MAX_TASKS][6];
    bool has_piles[MAX_TASKS];
};

static ferry_status fit_part(void *context, int64_t task, int worker)
{
    (void)worker;
    struct fitting *fitting = context;
    int64_t first = task * fitting->task_leaves;
    int64_t count = fy_min(fitting->task_leaves, fy_tree_leaves(fitting->tree) - first);
    fitting->has_piles[task] = fitting->kernels->fit_leaves(fitting->tree, fitting->source, first,
                                                            count, fitting->bounds[task]);
    return FERRY_OK;
}

void fy_cells_tree_fit(fy_tree *tree, const fy_cell_source *source, fy_isa isa, int threads)
{
    tree->frame = fy_cells_frame(source);
    memcpy(tree->frame.bounds, source->extent, sizeof tree->frame.bounds); /* for now */
    struct fitting fitting = {
        .kernels = FY_ISA_PICK(fy_cells_build_kernels, isa),
        .tree = tree,
        .source = source,
        .task_leaves = task_size_for(tree->cells) / FY_FANOUT,
    };
    int64_t tasks = fy_ceil_div(fy_tree_leaves(tree), fitting.task_leaves);
    (void)fy_parallel_for(threads, tasks, fit_part, &fitting, NULL); /* no task can fail */

    fy_bounds_clear(tree->frame.bounds);
    tree->has_piles = false;
    for (int64_t task = 0; task < tasks; task++) {
        fy_bounds_add(tree->frame.bounds, fitting.bounds[task]);
        tree->has_piles = tree->has_piles || fitting.has_piles[task];
    }
    tree->has_rim = has_rim(&tree->frame);
    tree->whole = fy_cells_whole_frame(tree->frame.bounds);
    fit_levels(tree, tree->depth - 3);
}

static int64_t count_nodes(const fy_tree *tree)
{
    int64_t nodes = 0;
    for (int level = 0; level < tree->depth; level++)
        nodes += tree->level_sizes[level];
    return nodes;
}

static ferry_status allocate_levels(fy_tree *tree)
{
    tree->levels[0] = fy_alloc(count_nodes(tree), sizeof(fy_node));
    if (!tree->levels[0])
        return FERRY_ERROR_MEMORY;
    for (int level = 1; level < tree->depth; level++)
        tree->levels[level] = tree->levels[level - 1] + tree->level_sizes[level - 1];
    return FERRY_OK;
}

/* Even a tree without cells has a leaf. */
ferry_status fy_cells_tree_allocate(fy_tree *tree, int64_t cells)
{
    tree->cells = cells;
    tree->depth = 1;
    for (int64_t slots = FY_FANOUT; slots < cells; slots *= FY_FANOUT)
        tree->depth++;
    int64_t size = fy_max(cells, 1);
    for (int level = tree->depth - 1; level >= 0; level--) {
        size = fy_ceil_div(size, FY_FANOUT);
        tree->level_sizes[level] = size;
    }
    tree->ids = fy_alloc(fy_tree_leaves(tree) * FY_FANOUT, sizeof *tree->ids);
    tree->exact = fy_alloc(cells, sizeof *tree->exact);
    return tree->ids && tree->exact ? allocate_levels(tree) : FERRY_ERROR_MEMORY;
}

ferry_status fy_cells_tree_build(fy_tree *tree, const fy_cell_source *source, fy_isa isa,
                                 int threads, const ferry_progress *progress)
{
    FY_TRY(fy_progress_report(progress, 1, 4));
    FY_TRY(fy_cells_tree_allocate(tree, source->cells));
    FY_TRY(fy_cells_order(tree, source, isa, threads, progress));
    FY_TRY(fy_progress_report(progress, 3, 4));
    fy_cells_tree_fit(tree, source, isa, threads);
    return fy_progress_report(progress, 4, 4);
}

ferry_status fy_cells_tree_without(const fy_tree *tree, const uint8_t *left_out, fy_tree *rest)
{
    *rest = *tree;
    FY_TRY(allocate_levels(rest));
    fy_node *leaves = rest->levels[tree->depth - 1];
    memcpy(leaves, tree->levels[tree->depth - 1], (size_t)fy_tree_leaves(tree) * sizeof *leaves);
    for (int64_t slot = 0; slot < tree->cells; slot++) {
        for (int side = 0; side < 6 && left_out[tree->ids[slot]]; side++)
            leaves[slot / FY_FANOUT].side[side][slot % FY_FANOUT] =
                side % 2 == 0 ? LOCAL_EMPTY : -LOCAL_EMPTY;
    }
    fit_levels(rest, tree->depth - 2);
    return FERRY_OK;
}

void fy_cells_tree_free(fy_tree *tree)
{
    fy_free(tree->levels[0]);
    fy_free(tree->ids);
    fy_free(tree->exact);
}

int64_t fy_cells_tree_node_bytes(const fy_tree *tree)
{
    return count_nodes(tree) * (int64_t)sizeof(fy_node);
}

int64_t fy_cells_tree_bytes(const fy_tree *tree)
{
    return fy_cells_tree_node_bytes(tree) +
           fy_tree_leaves(tree) * FY_FANOUT * (int64_t)sizeof *tree->ids;
}
