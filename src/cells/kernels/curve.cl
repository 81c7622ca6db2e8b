/* The Hilbert curve along which cells and queries are put in order. Also C. */

enum {
    CURVE_LEVELS = 10,
    CURVE_STEPS = 1 << CURVE_LEVELS
};

/* A cube that is cut CURVE_STEPS times along each axis. */
struct grid {
    float corner[3];
    float size;
    float scale; /* CURVE_STEPS / size */
};

/* Spreads ten bits to every third place. */
DEVICE u32 spread_bits(u32 bits)
{
    bits = (bits | bits << 16) & 0x030000ff;
    bits = (bits | bits << 8) & 0x0300f00f;
    bits = (bits | bits << 4) & 0x030c30c3;
    return (bits | bits << 2) & 0x09249249;
}

DEVICE u32 step_at(const struct grid *grid, const float *centre, int axis)
{
    float place = (centre[axis] - grid->corner[axis]) * grid->scale;
    return (u32)smaller(larger(place, 0), CURVE_STEPS - 1);
}

/* By Skilling's method, as the host's vector code has it. */
DEVICE u32 key_of_steps(u32 *at)
{
    UNROLL
    for (int level = CURVE_LEVELS - 1; level > 0; level--) {
        u32 finer = (1U << level) - 1;
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            bool upper = (at[axis] >> level & 1) != 0;
            u32 exchanged = upper ? 0 : (at[0] ^ at[axis]) & finer;
            at[0] ^= upper ? finer : exchanged;
            at[axis] ^= exchanged;
        }
    }
    u32 key = spread_bits(at[0]) << 2 | spread_bits(at[1]) << 1 | spread_bits(at[2]);
    UNROLL
    for (int shift = 1; shift < 32; shift *= 2)
        key ^= key >> shift;
    return key;
}

DEVICE u32 curve_key(const struct grid *grid, const float *centre)
{
    u32 at[3] = {step_at(grid, centre, 0), step_at(grid, centre, 1), step_at(grid, centre, 2)};
    return key_of_steps(at);
}

/* A few rods or plates among a leaf's cells would stretch its bounds across the mesh. So cells that
 * are long against the spacing of evenly spread ones come after the others, in classes by their
 * length along each axis. Within a class, where a cell lies along its length hardly counts. Crowds
 * are sorted again without classes. */
#define LONG_KEYS (1U << 3 * CURVE_LEVELS)

/* The level of the curve that has about as many places as there are cells. */
DEVICE int spacing_level(u32 cells)
{
    int level = 0;
    for (; cells > 1 && level < CURVE_LEVELS; cells >>= 3)
        level++;
    return level;
}

/* Cells that are shorter than this along every axis, in steps of the grid, are in no class. */
DEVICE float shortest_long(int level)
{
    return (float)(8 * CURVE_STEPS >> level);
}

/* The key of a cell with these local bounds, in the first sort. `level` is the spacing_level. */
DEVICE u32 cell_key(const struct grid *grid, const float *centre, const float *side, int level)
{
    u32 at[3];
    u32 classes = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        float length = (side[2 * axis + 1] - side[2 * axis]) * grid->scale;
        float least = shortest_long(level);
        int rank = (length >= least) + (length >= 4 * least) + (length >= 16 * least);
        int ignored = rank == 0 ? 0 : CURVE_LEVELS - level + 3 + 2 * rank;
        at[axis] = step_at(grid, centre, axis) >> ignored << ignored;
        classes = classes << 2 | (u32)rank;
    }
    u32 key = key_of_steps(at);
    return classes == 0 ? key : LONG_KEYS | classes << (3 * CURVE_LEVELS - 6) | key >> 6;
}
