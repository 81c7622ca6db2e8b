/* Searching the tree of flat.h, with one work-item to a query.
 *
 * Queries are sorted first, so the items of a warp go down the same nodes and their loads become
 * one. A node is read as six 16-byte loads, all in flight at once. */

struct walk {
    GLOBAL const struct flat_header *header;
    GLOBAL const float4 *nodes;
    u64 pending; /* four bits a level, the deepest lowest: the children still to be visited */
    u32 node;    /* within its level */
    int level;
    int leaf_level;
    u32 clear; /* the children of the latest node that passed without a tie */
};

DEVICE u32 lowest_bit(u32 bits)
{
    return count_ones(~bits & (bits - 1));
}

/* The children of walk->node that the probe touches. */
DEVICE u32 test_node(struct walk *walk, int shape, const struct probe *probe)
{
    GLOBAL const float4 *node =
        walk->nodes + 6 * (i64)(walk->header->level_starts[walk->level] + walk->node);
    float sides[4][6];
    UNROLL
    for (int side = 0; side < 6; side++) {
        float4 four = node[side];
        sides[0][side] = four.x;
        sides[1][side] = four.y;
        sides[2][side] = four.z;
        sides[3][side] = four.w;
    }
    u32 touched = 0;
    walk->clear = 0;
    UNROLL
    for (int child = 0; child < 4; child++) {
        float room = clearance(shape, probe, sides[child]);
        touched |= (u32)(room >= 0) << child;
        walk->clear |= (u32)(room > 0) << child;
    }
    return touched;
}

/* A walk starts above the root, as if that were the first child of a node at level -1. The mark
 * for it has left `pending` before the sixteenth level needs the room. */
DEVICE void start_walk(struct walk *walk, GLOBAL const struct flat_header *header,
                       GLOBAL const float4 *nodes, bool can_find)
{
    walk->header = header;
    walk->nodes = nodes;
    walk->pending = can_find;
    walk->node = 0;
    walk->level = -1;
    walk->leaf_level = (int)header->depth - 1;
    walk->clear = 0;
}

/* Goes on to the next leaf that the probe touches, and gives the lanes; 0 at the end. Lane k is
 * slot 4 * walk->node + k. The items of a warp meet again here, before they work on their leaves.
 */
DEVICE u32 next_leaf(struct walk *walk, int shape, const struct probe *probe)
{
    while (walk->pending != 0) {
        while ((walk->pending & 15) == 0) {
            walk->pending >>= 4;
            walk->node >>= 2;
            walk->level--;
        }
        walk->node = 4 * walk->node + lowest_bit((u32)walk->pending);
        walk->pending = (walk->pending & (walk->pending - 1)) << 4;
        walk->level++;
        u32 touched = test_node(walk, shape, probe);
        if (walk->level < walk->leaf_level)
            walk->pending |= touched;
        else if (touched != 0)
            return touched;
    }
    return 0;
}
