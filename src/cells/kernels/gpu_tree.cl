/* Reading and writing the boxes of a device's tree. */

struct tree {
    GLOBAL const struct tree_header *header;
    GLOBAL const float4 *xy;
    GLOBAL const float2 *z;
    GLOBAL const i32 *slot_cells;
    GLOBAL const coordinate *exact; /* six for each slot */
};

/* The parameters with which a kernel that searches starts, and the tree that they make. */
#define TREE_PARAMETERS                                                                    \
    GLOBAL const struct tree_header *RESTRICT header, GLOBAL const float4 *RESTRICT boxes, \
        GLOBAL const i32 *RESTRICT slot_cells, GLOBAL const coordinate *RESTRICT exact
#define GIVEN_TREE                                                                               \
    {                                                                                            \
        header, boxes, (GLOBAL const float2 *)(boxes + header->starts[TREE_LEVELS]), slot_cells, \
            exact                                                                                \
    }

DEVICE void empty_box(float *side)
{
    UNROLL
    for (int low = 0; low < 6; low += 2) {
        side[low] = LOCAL_EMPTY;
        side[low + 1] = -LOCAL_EMPTY;
    }
}

DEVICE void unpack_box(float4 xy, float z_low, float z_high, float *side)
{
    side[0] = xy.x;
    side[1] = xy.y;
    side[2] = xy.z;
    side[3] = xy.w;
    side[4] = z_low;
    side[5] = z_high;
}

DEVICE void load_box(const struct tree *tree, u32 box, float *side)
{
    float2 z = tree->z[box];
    unpack_box(tree->xy[box], z.x, z.y, side);
}

/* The children of a narrow node: six 16-byte loads of three whole sectors, all in flight at once.
 */
DEVICE void load_children(const struct tree *tree, int level, u32 node, float sides[4][6])
{
    u32 first = tree->header->starts[level] + 4 * node;
    GLOBAL const float4 *xy = tree->xy + first;
    GLOBAL const float4 *z = (GLOBAL const float4 *)(tree->z + first);
    UNROLL
    for (int pair = 0; pair < 2; pair++) {
        float4 both = z[pair];
        unpack_box(xy[2 * pair], both.x, both.y, sides[2 * pair]);
        unpack_box(xy[2 * pair + 1], both.z, both.w, sides[2 * pair + 1]);
    }
}

DEVICE void store_box(GLOBAL const struct tree_header *header, GLOBAL float4 *boxes, u32 box,
                      const float *side)
{
    GLOBAL float2 *z = (GLOBAL float2 *)(boxes + header->starts[TREE_LEVELS]);
    boxes[box] = make_float4(side[0], side[1], side[2], side[3]);
    z[box] = make_float2(side[4], side[5]);
}
