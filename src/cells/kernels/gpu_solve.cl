/* What the kernels that solve cells have in common. Each gives one work-item to a query. */

/* These follow TREE_PARAMETERS. */
#define MESH_PARAMETERS                                                                     \
    GLOBAL const coordinate *RESTRICT mesh_points, GLOBAL const i32 *RESTRICT mesh_corners, \
        GLOBAL const i64 *RESTRICT mesh_starts, GLOBAL const u8 *RESTRICT mesh_types,       \
        GLOBAL const i64 *RESTRICT facet_starts, GLOBAL const i32 *RESTRICT facets,         \
        GLOBAL const real *RESTRICT bases, struct mesh_numbers numbers
#define GIVEN_MESH                                                               \
    {                                                                            \
        &header->frame, mesh_points, mesh_corners, mesh_starts, mesh_types,      \
            numbers.corners_per_cell, numbers.type, facet_starts, facets, bases, \
            MESH_HAS(CURVED_FAMILIES) ? numbers.bulge : 0, numbers.dimension     \
    }

/* An output that is not wanted is null. */
#define CONTACT_PARAMETERS                                                                        \
    GLOBAL u8 *cells, struct row_layout cells_at, GLOBAL u8 *points, struct row_layout points_at, \
        GLOBAL u8 *distances, struct row_layout distances_at

DEVICE void load_vector(GLOBAL const u8 *array, struct row_layout at, u32 row, coordinate *vector)
{
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        vector[axis] = load_coordinate(array, at, row, axis);
}

DEVICE void store_vector(GLOBAL u8 *array, struct row_layout at, u32 row, const real *vector)
{
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        store_real(array, at, row, axis, vector[axis]);
}

/* Searching nearest first, where each result narrows the search. Going back up to a node reads it
 * again, which needs no stack, and drops the children that have fallen out of reach meanwhile:
 *
 *     for (start_descent(...); walk.pending != 0;) {
 *         load_pending(tree, &walk, sides);
 *         ...the four keys...
 *         if (take_nearest(&walk, keys, reach, &slot))
 *             ...try its cell...
 *     }
 */

DEVICE void start_descent(const struct tree *tree, bool can_find, struct walk *walk)
{
    walk->pending = can_find ? 15 : 0;
    walk->node = 0;
    walk->level = tree->header->narrow_top;
}

DEVICE void load_pending(const struct tree *tree, struct walk *walk, float sides[4][6])
{
    climb(walk);
    load_children(tree, walk->level, walk->node, sides);
}

/* Takes the pending child with the least key. True if it is a slot; otherwise the walk goes on. */
DEVICE bool take_nearest(struct walk *walk, const float *keys, float reach, u32 *slot)
{
    u32 marks = (u32)walk->pending & 15;
    u32 left = 0;
    u32 nearest = 4;
    float least = INFINITY;
    UNROLL
    for (u32 lane = 0; lane < 4; lane++) {
        bool in_reach = (marks >> lane & 1) != 0 && keys[lane] <= reach;
        left |= (u32)in_reach << lane;
        if (in_reach && keys[lane] < least) {
            least = keys[lane];
            nearest = lane;
        }
    }
    walk->pending ^= marks ^ (left & ~(1U << nearest));
    *slot = 4 * walk->node + nearest;
    if (nearest == 4 || walk->level == 0)
        return nearest < 4;
    descend(walk, nearest);
    walk->pending |= 15;
    return false;
}
