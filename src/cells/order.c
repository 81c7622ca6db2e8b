#include "cells/order.h"

#include <stdatomic.h>

#include "base/checked.h"
#include "base/pool.h"
#include "base/status.h"
#include "cells/frame.h"

#include "cells/kernels/probe.cl"

enum {
    TASK_CELLS = 16384,
    MAX_TASKS = 256
};

fy_grid fy_cells_grid_around(const float bounds[6], int levels)
{
    fy_grid grid = {.size = LOCAL_TINY, .levels = levels};
    for (int axis = 0; axis < 3; axis++) {
        grid.corner[axis] = bounds[2 * axis];
        grid.size = larger(grid.size, bounds[2 * axis + 1] - bounds[2 * axis]);
    }
    return grid;
}

struct ordering {
    const fy_cells_build_kernels *kernels;
    const fy_tree *tree;
    const fy_cell_source *source;
    int threads;
    float (*centres)[3];
    fy_keyed *items;
    fy_keyed *spare;
    fy_grid grid;
    atomic_bool has_long;
};

static ferry_status key_all(void *context, int64_t task, int worker)
{
    (void)worker;
    struct ordering *ordering = context;
    int64_t first = task * TASK_CELLS;
    int64_t count = fy_min(TASK_CELLS, ordering->tree->cells - first);
    if (ordering->kernels->key_source(&ordering->grid, &ordering->tree->frame, ordering->source,
                                      first, count, ordering->centres + first,
                                      ordering->items + first))
        ordering->has_long = true;
    return FERRY_OK;
}

/* A key tells only 1,024 places apart along an axis. Where more than a leaf of cells share one, as
 * in the fine parts of a graded mesh, they are a crowd, and are sorted again on a grid of their
 * own. */
struct crowd {
    const struct ordering *ordering;
    fy_keyed *items;
    int64_t count;
    fy_grid grid;
};

static fy_grid grid_around_centres(const struct crowd *crowd)
{
    float bounds[6] = {LOCAL_EMPTY,  -LOCAL_EMPTY, LOCAL_EMPTY,
                       -LOCAL_EMPTY, LOCAL_EMPTY,  -LOCAL_EMPTY};
    for (int64_t i = 0; i < crowd->count; i++) {
        const float *centre = crowd->ordering->centres[fy_index_of(crowd->items[i])];
        for (int axis = 0; axis < 3; axis++) {
            bounds[2 * axis] = smaller(bounds[2 * axis], centre[axis]);
            bounds[2 * axis + 1] = larger(bounds[2 * axis + 1], centre[axis]);
        }
    }
    return fy_cells_grid_around(bounds, FY_CURVE_LEVELS);
}

static ferry_status key_crowd(void *context, int64_t task, int worker)
{
    (void)worker;
    const struct crowd *crowd = context;
    int64_t first = task * TASK_CELLS;
    crowd->ordering->kernels->key_cells(&crowd->grid, crowd->ordering->centres[0],
                                        crowd->items + first,
                                        fy_min(TASK_CELLS, crowd->count - first));
    return FERRY_OK;
}

/* The end of the sorted items that share the first one's key. */
static int64_t end_of_run(const fy_keyed *items, int64_t count)
{
    int64_t low = 1;
    for (int64_t high = count; low < high;) {
        int64_t middle = fy_min((low + high) / 2, 2 * low); /* most runs are short */
        if (fy_key_of(items[middle]) == fy_key_of(items[0]))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static ferry_status sort_crowds(const struct ordering *ordering, fy_keyed *items, int64_t count)
{
    for (int64_t first = 0; first + FY_FANOUT < count; first++) {
        if (fy_key_of(items[first + FY_FANOUT]) != fy_key_of(items[first]))
            continue;
        struct crowd crowd = {ordering, items + first,
                              .count = end_of_run(items + first, count - first)};
        first += crowd.count - 1;
        crowd.grid = grid_around_centres(&crowd);
        if (crowd.grid.size <= LOCAL_TINY)
            continue;
        FY_TRY(fy_parallel_for(ordering->threads, fy_ceil_div(crowd.count, TASK_CELLS), key_crowd,
                               &crowd, NULL));
        FY_TRY(fy_cells_sort_keyed(crowd.items, ordering->spare + (crowd.items - ordering->items),
                                   crowd.count, 3 * FY_CURVE_LEVELS, ordering->threads));
        FY_TRY(sort_crowds(ordering, crowd.items, crowd.count));
    }
    return FERRY_OK;
}

/* The sorted items, in parts that divide no crowd. */
struct parts {
    const struct ordering *ordering;
    int64_t starts[MAX_TASKS + 1];
};

static ferry_status finish_part(void *context, int64_t part, int worker)
{
    (void)worker;
    const struct parts *parts = context;
    const struct ordering *ordering = parts->ordering;
    int64_t first = parts->starts[part];
    int64_t end = parts->starts[part + 1];
    FY_TRY(sort_crowds(ordering, ordering->items + first, end - first));
    for (int64_t slot = first; slot < end; slot++)
        ordering->tree->ids[slot] = (int32_t)fy_index_of(ordering->items[slot]);
    return FERRY_OK;
}

static ferry_status finish_parts(const struct ordering *ordering)
{
    int64_t cells = ordering->tree->cells;
    int64_t least = fy_max(TASK_CELLS, fy_ceil_div(cells, MAX_TASKS));
    struct parts parts = {.ordering = ordering};
    int64_t count = 0;
    for (; parts.starts[count] < cells; count++) {
        int64_t last = fy_min(parts.starts[count] + least, cells) - 1;
        parts.starts[count + 1] = last + end_of_run(ordering->items + last, cells - last);
    }
    return fy_parallel_for(ordering->threads, count, finish_part, &parts, NULL);
}

/* The exact bounds are not known yet, so their memory serves as the 28 bytes a cell that this
 * needs. Fresh memory would cost more in page faults than the sort does. */
ferry_status fy_cells_order(fy_tree *tree, const fy_cell_source *source, fy_isa isa, int threads,
                            const ferry_progress *progress)
{
    tree->frame = fy_cells_frame(source);
    float extent[6];
    for (int side = 0; side < 6; side++)
        extent[side] = local_of(&tree->frame, side / 2, source->extent[side]);
    fy_keyed *items = (void *)tree->exact;
    struct ordering ordering = {
        .kernels = FY_ISA_PICK(fy_cells_build_kernels, isa),
        .tree = tree,
        .source = source,
        .threads = threads,
        .centres = (void *)(items + 2 * tree->cells),
        .items = items,
        .spare = items + tree->cells,
        .grid = fy_cells_grid_around(extent, FY_CURVE_LEVELS),
    };
    FY_TRY(
        fy_parallel_for(threads, fy_ceil_div(tree->cells, TASK_CELLS), key_all, &ordering, NULL));
    FY_TRY(fy_progress_report(progress, 2, 4));
    FY_TRY(fy_cells_sort_keyed(items, ordering.spare, tree->cells,
                               3 * FY_CURVE_LEVELS + ordering.has_long, threads));
    for (int64_t slot = tree->cells; slot < fy_tree_leaves(tree) * FY_FANOUT; slot++)
        tree->ids[slot] = -1;
    return finish_parts(&ordering);
}
