/* A copy between two resident arrays of any strides. A work-item moves one unit, and neighbouring
 * work-items write neighbouring units. Their reads may be scattered, but even then a card does
 * this many times faster than its bus. */

#define RELAYOUT_LEVELS 7

struct relayout_loops {
    i64 target_start; /* these four are in bytes */
    i64 source_start;
    i64 target_strides[RELAYOUT_LEVELS]; /* innermost first */
    i64 source_strides[RELAYOUT_LEVELS];
    u32 counts[RELAYOUT_LEVELS];
    u32 depth;
    u32 units;
    u32 unit_bytes; /* 1, 2, 4 or 8 */
};

#ifdef KERNEL
KERNEL void relayout(GLOBAL u8 *target, GLOBAL const u8 *source, struct relayout_loops loops)
{
    u32 index = (u32)global_id(0);
    if (index >= loops.units)
        return;
    i64 to = loops.target_start;
    i64 from = loops.source_start;
    UNROLL
    for (u32 level = 0; level < RELAYOUT_LEVELS; level++) {
        if (level < loops.depth) {
            u32 outer = index / loops.counts[level];
            u32 turn = index - outer * loops.counts[level];
            to += turn * loops.target_strides[level];
            from += turn * loops.source_strides[level];
            index = outer;
        }
    }
    if (loops.unit_bytes == 8)
        *(GLOBAL u64 *)(target + to) = *(GLOBAL const u64 *)(source + from);
    else if (loops.unit_bytes == 4)
        *(GLOBAL u32 *)(target + to) = *(GLOBAL const u32 *)(source + from);
    else if (loops.unit_bytes == 2)
        *(GLOBAL u16 *)(target + to) = *(GLOBAL const u16 *)(source + from);
    else
        target[to] = source[from];
}
#endif
