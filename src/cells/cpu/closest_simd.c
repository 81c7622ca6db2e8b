/* Closest points in the host's tree.
 *
 * The bounds of a slanted triangle say little about how near it is, so a point near a surface has
 * dozens of candidates. On a mesh of triangles, all those of a leaf are first measured at once, in
 * floats. That leaves one or two to be solved in double. */
#define FAMILIES FAMILY_TRIANGLE
#include "cells/cpu/descent.h"

struct queries {
    const double *points;
    struct nearest *nearest;
};

FY_INLINE lanes dot_lanes(const lanes *a, const lanes *b)
{
    return fy_fma(a[0], b[0], fy_fma(a[1], b[1], a[2] * b[2]));
}

FY_INLINE lanes clamp_lanes(lanes value)
{
    return lanes_min(lanes_max(value, lanes_of(0)), lanes_of(1));
}

/* A point of each triangle, first + v * r + w * s, that is about the closest to the origin. */
FY_INLINE void guess_closest(const lanes *first, const lanes *r, const lanes *s, lanes *point)
{
    lanes rr = dot_lanes(r, r);
    lanes rs = dot_lanes(r, s);
    lanes ss = dot_lanes(s, s);
    lanes along_r = -dot_lanes(first, r);
    lanes along_s = -dot_lanes(first, s);

    /* The best on each edge, and by how much each brings the squared distance down. */
    lanes on_r = clamp_lanes(along_r / rr);
    lanes on_s = clamp_lanes(along_s / ss);
    lanes third = rr + ss - 2 * rs;
    lanes along_third = along_s - along_r + rr - rs;
    lanes across = clamp_lanes(along_third / third);
    lanes gain_r = on_r * (2 * along_r - on_r * rr);
    lanes gain_s = on_s * (2 * along_s - on_s * ss);
    lanes gain_across = 2 * along_r - rr + across * (2 * along_third - across * third);

    fy_i32v is_across = gain_across > lanes_max(gain_r, gain_s);
    lanes v = lanes_select(is_across, 1 - across, lanes_select(gain_r > gain_s, on_r, lanes_of(0)));
    lanes w = lanes_select(is_across, across, lanes_select(gain_r > gain_s, lanes_of(0), on_s));

    lanes factor = 1 / (rr * ss - rs * rs);
    lanes foot_v = (ss * along_r - rs * along_s) * factor;
    lanes foot_w = (rr * along_s - rs * along_r) * factor;
    fy_i32v inside = lanes_min(lanes_min(foot_v, foot_w), 1 - foot_v - foot_w) >= 0;
    v = lanes_select(inside, foot_v, v);
    w = lanes_select(inside, foot_w, w);
    FY_UNROLL
    for (int axis = 0; axis < 3; axis++)
        point[axis] = fy_fma(v, r[axis], fy_fma(w, s[axis], first[axis]));
}

/* However poor the guess is, it gives two bounds. The triangle is no farther than the guess, and no
 * nearer than its nearest corner is along the guess's direction. */
FY_INLINE void keys_of_triangles(const fy_leaf_triangles *leaf, const struct probe *probe,
                                 float *reach, float *keys)
{
    float centre[3];
    float width = 0x1p-58F;
    FY_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        centre[axis] = (probe->side[2 * axis] + probe->side[2 * axis + 1]) / 2;
        width += probe->side[2 * axis + 1] - centre[axis];
    }
    float uppers[FY_FANOUT];
    FY_UNROLL
    for (int lane = 0; lane < FY_FANOUT; lane += FY_LANES) {
        lanes first[3];
        lanes r[3];
        lanes s[3];
        lanes size = lanes_of(0);
        FY_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            lanes corner = fy_load(leaf->corners[axis] + lane);
            first[axis] = corner - centre[axis];
            r[axis] = fy_load(leaf->corners[3 + axis] + lane) - corner;
            s[axis] = fy_load(leaf->corners[6 + axis] + lane) - corner;
            size += fy_abs(first[axis]) + fy_abs(r[axis]) + fy_abs(s[axis]);
        }
        lanes point[3];
        guess_closest(first, r, s, point);
        /* Rounding moves a distance by `error`, and so a product with the guess by `doubt`. */
        lanes error = fy_fma(size, lanes_of(SLACK), lanes_of(width));
        lanes doubt = error * (fy_abs(point[0]) + fy_abs(point[1]) + fy_abs(point[2]));
        lanes squared = dot_lanes(point, point);
        lanes lowest = lanes_min(lanes_min(dot_lanes(point, r), dot_lanes(point, s)), lanes_of(0));
        lanes support = lanes_max(dot_lanes(point, first) + lowest - doubt, lanes_of(0));
        fy_store(keys + lane, support / (squared + LOCAL_TINY) * support);
        fy_store(uppers + lane, fy_fma(error, error, fy_fma(doubt, lanes_of(2), squared)));
    }
    *reach = smaller(least_key(uppers)[0], *reach);
}

FY_INLINE void drop_empty_slots(const fy_node *leaf, float *keys)
{
    for (int lane = 0; lane < FY_FANOUT; lane++)
        keys[lane] = leaf->side[0][lane] == LOCAL_EMPTY ? INFINITY : keys[lane];
}

FY_INLINE void keys_of_point(const fy_scene *scene, void *context, struct stack *stack, float *keys)
{
    const struct nearest *nearest = &((struct queries *)context)->nearest[stack->query];
    const fy_tree *tree = scene->tree;
    if (scene->leaves && stack->level == tree->depth - 1) {
        keys_of_triangles(&scene->leaves[stack->index], &nearest->probe, &stack->reach, keys);
        if (tree->has_piles || stack->index == fy_tree_leaves(tree) - 1)
            drop_empty_slots(&tree->levels[stack->level][stack->index], keys);
        return;
    }
    FY_UNROLL
    for (int lane = 0; lane < FY_FANOUT; lane += FY_LANES) {
        lanes sides[6];
        load_bounds(scene, stack, lane, sides);
        fy_store(keys + lane, nearest_key(nearest, sides));
    }
}

FY_INLINE float reach_of_point(const void *context, int query)
{
    return ((const struct queries *)context)->nearest[query].reach;
}

FY_INLINE void approach(const fy_scene *scene, void *context, int query, int32_t cell)
{
    struct queries *queries = context;
    const double *point = queries->points + 6 * query;
    struct nearest *nearest = &queries->nearest[query];
    if (scene->families == FAMILIES)
        try_nearest(&scene->mesh, cell, point, nearest);
    else
        FY_ISA_NAME(fy_cells_any_kernels).try_nearest(&scene->mesh, cell, point, nearest);
}

static void closest(const fy_scene *scene, const double *points, int count, double radius,
                    struct nearest *nearest)
{
    uint8_t listed[FY_GROUP];
    int valid = 0;
    for (int query = 0; query < count; query++) {
        listed[valid] = (uint8_t)query;
        valid += start_nearest(&scene->mesh, points + 6 * query, radius, &nearest[query]);
    }
    struct queries queries = {points, nearest};
    const struct seeker seeker = {&queries, scene->leaves, reach_of_point, keys_of_point, approach};
    descend(scene, &seeker, listed, valid);
}

const fy_cells_closest_kernels FY_ISA_NAME(fy_cells_closest_kernels) = {.closest = closest};
