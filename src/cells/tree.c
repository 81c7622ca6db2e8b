#include "cells/tree.h"

#include "base/checked.h"
#include "base/memory.h"
#include "base/pool.h"

#include "cells/kernels/probe.cl"

enum {
    TASK_CELLS = 16384,
    MAX_TASKS = 256, /* of a loop whose tasks each leave a result, so that those fit on the stack */
};

static int64_t task_size_for(int64_t cells)
{
    return fy_max(TASK_CELLS, fy_round_up(fy_ceil_div(cells, MAX_TASKS), FY_FANOUT * FY_FANOUT));
}

static struct frame frame_around(const double *bounds)
{
    struct frame frame = {0};
    double radius = 0;
    for (int axis = 0; axis < 3 && !fy_bounds_inverted(bounds); axis++) {
        double low = bounds[2 * axis];
        double high = bounds[2 * axis + 1];
        if (low > 0 && high - low <= low)
            frame.origin[axis] = low;
        if (high < 0 && low - high >= high)
            frame.origin[axis] = high;
        radius = fmax(radius, fmax(high - frame.origin[axis], frame.origin[axis] - low));
    }
    int exponent;
    (void)frexp(radius, &exponent);
    frame.exponent = (int32_t)fy_clamp(-exponent, -1022, 1022);
    frame.scale = ldexp(1, frame.exponent);
    for (int axis = 0; axis < 3; axis++)
        frame.grain[axis] =
            (float)fmin(fabs(frame.origin[axis]) * 0x1p-49 * frame.scale, LOCAL_FAR);
    return frame;
}

static fy_grid grid_around(const float bounds[6], int levels)
{
    fy_grid grid = {.size = LOCAL_TINY, .levels = levels};
    for (int axis = 0; axis < 3; axis++) {
        grid.corner[axis] = bounds[2 * axis];
        grid.size = larger(grid.size, bounds[2 * axis + 1] - bounds[2 * axis]);
    }
    return grid;
}

/* Putting the cells in order. */

struct ordering {
    const fy_cells_build_kernels *kernels;
    const fy_tree *tree;
    const fy_cell_source *source;
    int threads;
    float (*centres)[3];
};

/* The items that one pass sorts. */
struct stretch {
    const struct ordering *ordering;
    fy_keyed *items;
    int64_t count;
    fy_grid grid;
};

static ferry_status find_centres(void *context, int64_t task, int worker)
{
    (void)worker;
    const struct stretch *all = context;
    const struct ordering *ordering = all->ordering;
    int64_t first = task * TASK_CELLS;
    int64_t count = fy_min(TASK_CELLS, all->count - first);
    ordering->kernels->centres(&ordering->tree->frame, ordering->source, first, count,
                               ordering->centres + first);
    for (int64_t cell = first; cell < first + count; cell++)
        all->items[cell] = (fy_keyed)cell;
    return FERRY_OK;
}

static ferry_status find_keys(void *context, int64_t task, int worker)
{
    (void)worker;
    const struct stretch *stretch = context;
    int64_t first = task * TASK_CELLS;
    stretch->ordering->kernels->key_cells(&stretch->grid, stretch->ordering->centres[0],
                                          stretch->items + first,
                                          fy_min(TASK_CELLS, stretch->count - first));
    return FERRY_OK;
}

static fy_grid grid_around_centres(const struct ordering *ordering, const fy_keyed *items,
                                   int64_t count)
{
    float bounds[6] = {LOCAL_EMPTY,  -LOCAL_EMPTY, LOCAL_EMPTY,
                       -LOCAL_EMPTY, LOCAL_EMPTY,  -LOCAL_EMPTY};
    for (int64_t i = 0; i < count; i++) {
        const float *centre = ordering->centres[fy_index_of(items[i])];
        for (int axis = 0; axis < 3; axis++) {
            bounds[2 * axis] = smaller(bounds[2 * axis], centre[axis]);
            bounds[2 * axis + 1] = larger(bounds[2 * axis + 1], centre[axis]);
        }
    }
    return grid_around(bounds, FY_CURVE_LEVELS);
}

/* A key tells only 1,024 places apart along an axis. Where more than a leaf of cells share one, as
 * in the fine parts of a graded mesh, they are sorted again on a grid of their own. */
static ferry_status sort_stretch(struct stretch *stretch, fy_keyed *spare)
{
    const struct ordering *ordering = stretch->ordering;
    fy_keyed *items = stretch->items;
    int64_t count = stretch->count;
    FY_TRY(fy_parallel_for(ordering->threads, fy_ceil_div(count, TASK_CELLS), find_keys, stretch,
                           NULL));
    FY_TRY(fy_cells_sort_keyed(items, spare, count, 3 * stretch->grid.levels, ordering->threads));

    for (int64_t first = 0; first + FY_FANOUT < count; first++) {
        uint32_t key = fy_key_of(items[first]);
        if (fy_key_of(items[first + FY_FANOUT]) != key)
            continue;
        struct stretch crowd = {.ordering = ordering, .items = items + first, .count = FY_FANOUT};
        while (first + crowd.count < count && fy_key_of(crowd.items[crowd.count]) == key)
            crowd.count++;
        crowd.grid = grid_around_centres(ordering, crowd.items, crowd.count);
        if (crowd.grid.size > LOCAL_TINY)
            FY_TRY(sort_stretch(&crowd, spare));
        first += crowd.count - 1;
    }
    return FERRY_OK;
}

/* The exact bounds are not known yet, so their memory serves as the 28 bytes a cell that this
 * needs. Fresh memory would cost more in page faults than the sort does. */
static ferry_status order_cells(fy_tree *tree, const fy_cell_source *source, fy_isa isa,
                                int threads, const ferry_progress *progress)
{
    fy_keyed *items = (void *)tree->exact;
    fy_keyed *spare = items + tree->cells;
    struct ordering ordering = {
        .kernels = FY_ISA_PICK(fy_cells_build_kernels, isa),
        .tree = tree,
        .source = source,
        .threads = threads,
        .centres = (void *)(spare + tree->cells),
    };
    tree->frame = frame_around(source->extent);
    float extent[6];
    for (int side = 0; side < 6; side++)
        extent[side] = local_of(&tree->frame, side / 2, source->extent[side]);
    struct stretch all = {&ordering, items, tree->cells, grid_around(extent, FY_CURVE_LEVELS)};

    FY_TRY(
        fy_parallel_for(threads, fy_ceil_div(tree->cells, TASK_CELLS), find_centres, &all, NULL));
    FY_TRY(fy_progress_report(progress, 2, 4));
    FY_TRY(sort_stretch(&all, spare));
    for (int64_t slot = 0; slot < tree->cells; slot++)
        tree->ids[slot] = (int32_t)fy_index_of(items[slot]);
    for (int64_t slot = tree->cells; slot < fy_tree_leaves(tree) * FY_FANOUT; slot++)
        tree->ids[slot] = -1;
    return FERRY_OK;
}

/* Fitting the bounds. */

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

fy_grid fy_cells_tree_grid(const fy_tree *tree, int levels)
{
    float bounds[6];
    node_bounds(tree->levels[0], bounds);
    return grid_around(bounds, levels);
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

struct fitting {
    const fy_cells_build_kernels *kernels;
    const fy_tree *tree;
    const fy_cell_source *source;
    int64_t task_leaves;
    double bounds[MAX_TASKS][6];
};

static ferry_status fit_part(void *context, int64_t task, int worker)
{
    (void)worker;
    struct fitting *fitting = context;
    int64_t first = task * fitting->task_leaves;
    int64_t count = fy_min(fitting->task_leaves, fy_tree_leaves(fitting->tree) - first);
    fitting->kernels->fit_leaves(fitting->tree, fitting->source, first, count,
                                 fitting->bounds[task]);
    return FERRY_OK;
}

void fy_cells_tree_fit(fy_tree *tree, const fy_cell_source *source, fy_isa isa, int threads)
{
    tree->frame = frame_around(source->extent);
    struct fitting fitting = {
        .kernels = FY_ISA_PICK(fy_cells_build_kernels, isa),
        .tree = tree,
        .source = source,
        .task_leaves = task_size_for(tree->cells) / FY_FANOUT,
    };
    int64_t tasks = fy_ceil_div(fy_tree_leaves(tree), fitting.task_leaves);
    (void)fy_parallel_for(threads, tasks, fit_part, &fitting, NULL); /* no task can fail */

    fy_bounds_clear(tree->frame.bounds);
    for (int64_t task = 0; task < tasks; task++)
        fy_bounds_add(tree->frame.bounds, fitting.bounds[task]);
    for (int level = tree->depth - 3; level >= 0; level--) {
        for (int64_t parent = 0; parent < tree->level_sizes[level]; parent++)
            fit_parent(tree, level, parent);
    }
}

static int64_t count_nodes(const fy_tree *tree)
{
    int64_t nodes = 0;
    for (int level = 0; level < tree->depth; level++)
        nodes += tree->level_sizes[level];
    return nodes;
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
    tree->levels[0] = fy_alloc(count_nodes(tree), sizeof(fy_node));
    tree->ids = fy_alloc(fy_tree_leaves(tree) * FY_FANOUT, sizeof *tree->ids);
    tree->exact = fy_alloc(cells, sizeof *tree->exact);
    if (!tree->levels[0] || !tree->ids || !tree->exact)
        return FERRY_ERROR_MEMORY;
    for (int level = 1; level < tree->depth; level++)
        tree->levels[level] = tree->levels[level - 1] + tree->level_sizes[level - 1];
    return FERRY_OK;
}

ferry_status fy_cells_tree_build(fy_tree *tree, const fy_cell_source *source, fy_isa isa,
                                 int threads, const ferry_progress *progress)
{
    FY_TRY(fy_progress_report(progress, 1, 4));
    FY_TRY(fy_cells_tree_allocate(tree, source->cells));
    FY_TRY(order_cells(tree, source, isa, threads, progress));
    FY_TRY(fy_progress_report(progress, 3, 4));
    fy_cells_tree_fit(tree, source, isa, threads);
    return fy_progress_report(progress, 4, 4);
}

void fy_cells_tree_free(fy_tree *tree)
{
    fy_free(tree->levels[0]);
    fy_free(tree->ids);
    fy_free(tree->exact);
}

int64_t fy_cells_tree_bytes(const fy_tree *tree)
{
    return count_nodes(tree) * (int64_t)sizeof(fy_node) +
           fy_tree_leaves(tree) * FY_FANOUT * (int64_t)sizeof *tree->ids;
}
