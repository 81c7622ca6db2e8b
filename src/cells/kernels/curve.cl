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

/* By Skilling's method, as the host's vector code has it. */
DEVICE u32 curve_key(const struct grid *grid, const float *centre)
{
    u32 at[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        float place = (centre[axis] - grid->corner[axis]) * grid->scale;
        at[axis] = (u32)smaller(larger(place, 0), CURVE_STEPS - 1);
    }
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
