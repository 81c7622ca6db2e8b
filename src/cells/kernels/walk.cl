/* Searching the narrow tree, with one work-item to a query. The children still to be visited on all
 * levels fit one word, so a search needs no stack. */

struct walk {
    u64 pending; /* four bits a level, the deepest lowest */
    u32 node;    /* within its level */
    int level;   /* of its children */
};

/* A walk starts above the root, as if that were the first child of a node there. The mark for it
 * has left `pending` before the sixteenth level needs the room. */
DEVICE void start_walk(const struct tree *tree, bool can_find, struct walk *walk)
{
    walk->pending = can_find;
    walk->node = 0;
    walk->level = tree->header->narrow_top + NARROW_STEP;
}

/* Goes up to the deepest node that has children pending. There must be one. */
DEVICE void climb(struct walk *walk)
{
    while ((walk->pending & 15) == 0) {
        walk->pending >>= 4;
        walk->node >>= 2;
        walk->level += NARROW_STEP;
    }
}

/* Goes down to a child whose mark has been taken off. */
DEVICE void descend(struct walk *walk, u32 child)
{
    walk->pending <<= 4;
    walk->node = 4 * walk->node + child;
    walk->level -= NARROW_STEP;
}

/* Tests the next node, of which there must be one. If that is a leaf, gives the lanes that the
 * probe touches; lane k is slot 4 * walk->node + k. `tied` says if one may only just touch. */
DEVICE u32 test_next_node(const struct tree *tree, int shape, const struct probe *probe,
                          struct walk *walk, bool *tied)
{
    climb(walk);
    u32 child = trailing_zeros((u32)walk->pending);
    walk->pending &= walk->pending - 1;
    descend(walk, child);

    float sides[4][6];
    load_children(tree, walk->level, walk->node, sides);
    u32 touched = 0;
    float nearest = 1;
    UNROLL
    for (int lane = 0; lane < 4; lane++) {
        float room = clearance(shape, probe, sides[lane]);
        touched |= (u32)(room >= 0) << lane;
        nearest = fmin(nearest, fabs(room));
    }
    *tied = nearest == 0;
    walk->pending |= walk->level > 0 ? touched : 0;
    return walk->level > 0 ? 0 : touched;
}

/* Goes on to the next leaf that the probe touches, and gives the lanes; 0 at the end. The items of
 * a warp meet again here, before they work on their leaves. */
DEVICE u32 next_leaf(const struct tree *tree, int shape, const struct probe *probe,
                     struct walk *walk, bool *tied)
{
    u32 touched = 0;
    while (touched == 0 && walk->pending != 0)
        touched = test_next_node(tree, shape, probe, walk, tied);
    return touched;
}
