/* The loops of a build that run over every cell: bounds, centres and keys. */
#include "base/checked.h"
#include "cells/arrays.h"
#include "cells/cpu/lanes.h"
#include "cells/tree.h"

#include "cells/kernels/probe.cl"

#include "cells/kernels/curve.cl"

/* Bounds, as the pairs (x, y) and (z, anything). */
struct extent {
    pair low[2];
    pair high[2];
};

static const struct extent nothing = {{{INFINITY, INFINITY}, {INFINITY, INFINITY}},
                                      {{-INFINITY, -INFINITY}, {-INFINITY, -INFINITY}}};

FY_INLINE struct extent unite(struct extent a, struct extent b)
{
    return (struct extent){{pair_min(a.low[0], b.low[0]), pair_min(a.low[1], b.low[1])},
                           {pair_max(a.high[0], b.high[0]), pair_max(a.high[1], b.high[1])}};
}

FY_INLINE struct extent extent_of_point(const double *xyz, int32_t point)
{
    pair xy = pair_load(xyz + 3 * (int64_t)point);
    pair z = pair_load(xyz + 3 * (int64_t)point + 2);
    return (struct extent){{xy, z}, {xy, z}};
}

FY_INLINE struct extent extent_of_points(const double *xyz, const int32_t *points, int64_t count)
{
    if (count == 0)
        return nothing;
    struct extent extent = extent_of_point(xyz, points[0]);
    for (int64_t i = 1; i < count; i++)
        extent = unite(extent, extent_of_point(xyz, points[i]));
    return extent;
}

FY_INLINE struct extent extent_of_cell(const fy_cell_source *source, int64_t cell)
{
    const fy_geometry *mesh = source->geometry;
    if (!mesh) {
        double box[6];
        fy_read_coordinates(source->bounds, cell, 6, box);
        if (fy_bounds_inverted(box))
            return nothing;
        return (struct extent){{{box[0], box[2]}, {box[4]}}, {{box[1], box[3]}, {box[5]}}};
    }
    const double *xyz = mesh->points.xyz;
    if (mesh->starts)
        return extent_of_points(xyz, mesh->corners + mesh->starts[cell],
                                mesh->starts[cell + 1] - mesh->starts[cell]);
    if (mesh->corners_per_cell == 4) /* the commonest count, unrolled */
        return extent_of_points(xyz, mesh->corners + 4 * cell, 4);
    return extent_of_points(xyz, mesh->corners + cell * mesh->corners_per_cell,
                            mesh->corners_per_cell);
}

FY_INLINE pair interval_of(struct extent extent, int axis)
{
    return (pair){extent.low[axis / 2][axis % 2], extent.high[axis / 2][axis % 2]};
}

/* Spreads ten bits to every third place. */
FY_INLINE fy_u32v spread(fy_u32v bits)
{
    bits = (bits | bits << 16) & 0x030000ff;
    bits = (bits | bits << 8) & 0x0300f00f;
    bits = (bits | bits << 4) & 0x030c30c3;
    return (bits | bits << 2) & 0x09249249;
}

/* Positions along the Hilbert curve, by Skilling's method, which needs no table and so works on
 * whole vectors: from the coarsest level down, reflect or exchange the finer bits as the octant
 * demands; then interleave the axes and undo the Gray code. */
FY_INLINE fy_u32v curve_keys(const fy_grid *grid, const float *x, const float *y, const float *z)
{
    float steps = (float)(1 << grid->levels);
    const float *centres[3] = {x, y, z};
    fy_u32v at[3];
    FY_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        lanes place = (fy_load(centres[axis]) - grid->corner[axis]) * (steps / grid->size);
        place = lanes_min(lanes_max(place, lanes_of(0)), lanes_of(steps - 1));
        at[axis] = (fy_u32v) __builtin_convertvector(place, fy_i32v);
    }
    for (int level = grid->levels - 1; level > 0; level--) {
        uint32_t finer = (1U << level) - 1;
        FY_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            fy_u32v upper = (fy_u32v)((fy_i32v)(at[axis] << (31 - level)) >> 31);
            fy_u32v exchanged = (at[0] ^ at[axis]) & finer & ~upper;
            at[0] ^= (upper & finer) | exchanged;
            at[axis] ^= exchanged;
        }
    }
    fy_u32v key = spread(at[0]) << 2 | spread(at[1]) << 1 | spread(at[2]);
    FY_UNROLL
    for (int shift = 1; shift < 32; shift *= 2)
        key ^= key >> shift;
    return key;
}

/* Centres are gathered this many at a time, so that the stores have landed before they are read as
 * vectors, and several chains of curve_keys overlap. */
enum {
    RUN = 128
};

typedef struct centre_run {
    float along[3][RUN];
} centre_run;

static void set_keys(const fy_grid *grid, const centre_run *run, fy_keyed *items, int64_t count)
{
    uint32_t keys[RUN];
    for (int64_t i = 0; i < count; i += FY_LANES) {
        fy_u32v some = curve_keys(grid, run->along[0] + i, run->along[1] + i, run->along[2] + i);
        memcpy(keys + i, &some, sizeof some);
    }
    for (int64_t i = 0; i < count; i++)
        items[i] = (fy_keyed)keys[i] << 32 | fy_index_of(items[i]);
}

static void key_cells(const fy_grid *grid, const float *centres, fy_keyed *items, int64_t count)
{
    centre_run run = {0};
    for (int64_t first = 0; first < count; first += RUN) {
        int64_t size = fy_min(RUN, count - first);
        for (int64_t i = 0; i < size; i++) {
            for (int axis = 0; axis < 3; axis++)
                run.along[axis][i] = centres[3 * (int64_t)fy_index_of(items[first + i]) + axis];
        }
        set_keys(grid, &run, items + first, size);
    }
}

FY_INLINE lanes flush_tiny(lanes some)
{
    return (lanes)((fy_i32v)some & (fy_abs(some) >= LOCAL_TINY));
}

__attribute__((noinline)) static uint32_t key_of_long(const fy_grid *grid,
                                                      const struct frame *frame,
                                                      const fy_cell_source *source, int64_t cell,
                                                      const float *centre)
{
    struct extent extent = extent_of_cell(source, cell);
    float sides[6];
    for (int side = 0; side < 6; side++)
        sides[side] = local_of(frame, side / 2, interval_of(extent, side / 2)[side % 2]);
    struct grid own = {
        {grid->corner[0], grid->corner[1], grid->corner[2]}, grid->size, CURVE_STEPS / grid->size};
    return cell_key(&own, centre, sides, spacing_level((uint32_t)source->cells));
}

/* Keys are worked out in vectors, and again one by one for the few cells that may be long. */
static bool key_source(const fy_grid *grid, const struct frame *frame, const fy_cell_source *given,
                       int64_t first, int64_t count, float (*centres)[3], fy_keyed *items)
{
    const fy_cell_source source = *given;
    const pair origin[2] = {{frame->origin[0], frame->origin[1]}, {frame->origin[2]}};
    double scale = frame->scale;
    double longish = 0.9 * shortest_long(spacing_level((uint32_t)source.cells)) / CURVE_STEPS *
                     grid->size / scale;
    uint32_t seen = 0;
    centre_run run = {0};
    for (int64_t done = 0; done < count; done += RUN) {
        int size = (int)fy_min(RUN, count - done);
        uint8_t suspects[RUN];
        int suspected = 0;
        for (int i = 0; i < size; i++) {
            struct extent extent = extent_of_cell(&source, first + done + i);
            pair xy = (extent.low[0] * 0.5 + extent.high[0] * 0.5 - origin[0]) * scale;
            pair z = (extent.low[1] * 0.5 + extent.high[1] * 0.5 - origin[1]) * scale;
            run.along[0][i] = (float)xy[0];
            run.along[1][i] = (float)xy[1];
            run.along[2][i] = (float)z[0];
            pair across = extent.high[0] - extent.low[0];
            pair along = extent.high[1] - extent.low[1];
            pair longest = pair_max(pair_max(across, (pair){across[1], across[1]}), along);
            if (__builtin_expect(longest[0] >= longish, 0))
                suspects[suspected++] = (uint8_t)i;
            items[done + i] = (fy_keyed)(first + done + i);
        }
        for (int i = 0; i < 3 * RUN; i += FY_LANES) {
            float *some = run.along[i / RUN] + i % RUN;
            lanes near =
                lanes_max(lanes_of(-LOCAL_FAR), lanes_min(lanes_of(LOCAL_FAR), fy_load(some)));
            fy_store(some, flush_tiny(near)); /* an empty cell's NaN becomes 0 too */
        }
        set_keys(grid, &run, items + done, size);
        for (int i = 0; i < size; i++) {
            for (int axis = 0; axis < 3; axis++)
                centres[done + i][axis] = run.along[axis][i];
        }
        for (int i = 0; i < suspected; i++) {
            int64_t at = done + suspects[i];
            uint32_t key = key_of_long(grid, frame, given, first + at, centres[at]);
            items[at] = (fy_keyed)key << 32 | fy_index_of(items[at]);
            seen |= key;
        }
    }
    return seen >= LONG_KEYS;
}

FY_INLINE void find_middles(const struct frame *frame, int shape, const ferry_array *queries,
                            int64_t first, int64_t count, centre_run *restrict run)
{
    for (int64_t i = 0; i < count; i++) {
        double query[6] = {0};
        fy_read_coordinates(queries, first + i, shape_numbers(shape), query);
        FY_UNROLL
        for (int axis = 0; axis < 3; axis++)
            run->along[axis][i] = middle_of(frame, shape, query, axis);
    }
}

static void key_queries(const fy_grid *grid, const struct frame *frame, int shape,
                        const ferry_array *queries, int64_t first, int64_t count, fy_keyed *items)
{
    centre_run run = {0};
    for (int64_t done = 0; done < count; done += RUN) {
        int64_t size = fy_min(RUN, count - done);
        if (shape == SHAPE_BOX)
            find_middles(frame, SHAPE_BOX, queries, first + done, size, &run);
        else if (shape == SHAPE_SEGMENT)
            find_middles(frame, SHAPE_SEGMENT, queries, first + done, size, &run);
        else
            find_middles(frame, SHAPE_POINT, queries, first + done, size, &run);
        for (int64_t i = 0; i < size; i++)
            items[done + i] = (fy_keyed)(first + done + i);
        set_keys(grid, &run, items + done, size);
    }
}

/* Slots are in no order that the mesh's memory knows, so what a cell needs is asked for early. */
FY_INLINE void prefetch_cell(const fy_cell_source *source, int64_t cell)
{
    const fy_geometry *mesh = source->geometry;
    if (!mesh)
        __builtin_prefetch(fy_row_address(source->bounds, cell));
    else if (mesh->starts)
        __builtin_prefetch(mesh->starts + cell);
    else
        __builtin_prefetch(mesh->corners + cell * mesh->corners_per_cell);
}

/* local_of, for one side of a whole leaf. An empty slot's infinities become LOCAL_EMPTY. */
FY_INLINE void store_side(const struct frame *frame, bool rim, int axis, const double *exact,
                          float *side)
{
    float near[FY_FANOUT];
    for (int lane = 0; lane < FY_FANOUT; lane++)
        near[lane] = (float)scaled_difference(frame, exact[lane], frame->origin[axis]);
    for (int lane = 0; lane < FY_FANOUT && rim; lane++)
        near[lane] =
            isinf(exact[lane]) ? near[lane] : smaller(larger(near[lane], -LOCAL_FAR), LOCAL_FAR);
    for (int lane = 0; lane < FY_FANOUT; lane += FY_LANES) {
        lanes some = lanes_max(fy_load(near + lane), lanes_of(-LOCAL_EMPTY));
        lanes_stream(side + lane, flush_tiny(lanes_min(some, lanes_of(LOCAL_EMPTY))));
    }
}

FY_INLINE bool is_pile(double (*sides)[FY_FANOUT])
{
    bool same = sides[0][0] <= sides[1][0];
    FY_UNROLL
    for (int side = 0; side < 6; side++)
        same &= sides[side][0] == sides[side][FY_FANOUT - 1];
    return same;
}

/* The bounds of a leaf's cells together. */
FY_INLINE struct extent fit_leaf(const fy_tree *tree, const fy_cell_source *source, bool rim,
                                 int64_t leaf, bool *has_piles)
{
    enum {
        AHEAD = 128
    };
    int count = (int)fy_min(FY_FANOUT, tree->cells - leaf * FY_FANOUT);
    struct extent all = nothing;
    double sides[6][FY_FANOUT];
    for (int lane = 0; lane < FY_FANOUT; lane++) {
        int64_t slot = leaf * FY_FANOUT + lane;
        if (slot + AHEAD < tree->cells)
            prefetch_cell(source, tree->ids[slot + AHEAD]);
        struct extent extent = lane < count ? extent_of_cell(source, tree->ids[slot]) : nothing;
        all = unite(all, extent);
        FY_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            pair both = interval_of(extent, axis);
            sides[2 * axis][lane] = both[0];
            sides[2 * axis + 1][lane] = both[1];
            if (lane < count)
                pair_stream(tree->exact[slot] + 2 * axis, both);
        }
    }
    *has_piles |= is_pile(sides);
    fy_node *node = &tree->levels[tree->depth - 1][leaf];
    for (int side = 0; side < 6; side++)
        store_side(&tree->frame, rim, side / 2, sides[side], node->side[side]);
    return all;
}

static bool fit_leaves(const fy_tree *given, const fy_cell_source *given_source, int64_t first,
                       int64_t count, double bounds[6])
{
    /* Copies, which the compiler knows that no store can change. */
    const fy_tree tree = *given;
    const fy_cell_source source = *given_source;
    bool rim = has_rim(&tree.frame);
    bool has_piles = false;
    struct extent all = nothing;
    for (int64_t family = first; family < first + count; family += FY_FANOUT) {
        double sides[6][FY_FANOUT];
        for (int lane = 0; lane < FY_FANOUT; lane++) {
            struct extent extent = family + lane < first + count
                                       ? fit_leaf(&tree, &source, rim, family + lane, &has_piles)
                                       : nothing;
            all = unite(all, extent);
            for (int side = 0; side < 6; side++)
                sides[side][lane] = interval_of(extent, side / 2)[side % 2];
        }
        for (int side = 0; side < 6 && tree.depth > 1; side++)
            store_side(&tree.frame, rim, side / 2, sides[side],
                       tree.levels[tree.depth - 2][family / FY_FANOUT].side[side]);
    }
    end_streaming();
    for (int side = 0; side < 6; side++)
        bounds[side] = interval_of(all, side / 2)[side % 2];
    return has_piles;
}

const fy_cells_build_kernels FY_ISA_NAME(fy_cells_build_kernels) = {
    .key_source = key_source,
    .key_cells = key_cells,
    .key_queries = key_queries,
    .fit_leaves = fit_leaves,
};
