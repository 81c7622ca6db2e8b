/* Turning counts into offsets: sum each tile, scan those sums in one group, then scan each tile
 * from its sum. No group waits for another, as OpenCL does not promise that both are running.
 *
 * The offsets are written from offsets[first] on. They go on from the one that is there, or if
 * `first` is 0 they begin at `start`. */

#define TILE (GROUP * PER_ITEM)

/* Counts start here. A queue's own fill would do, but Oclgrind takes its bytes for unwritten. */
KERNEL GROUP_SIZE(GROUP) void fill_words(GLOBAL u32 *words, u32 count, u32 value)
{
    if (global_id(0) < count)
        words[global_id(0)] = value;
}

/* The sum of `own` over the items before this one. `sums` is left holding those up to each item. */
DEVICE i64 sum_before(LOCAL i64 *sums, i64 own)
{
    u32 item = local_id(0);
    i64 sum = own;
    sums[item] = sum;
    for (u32 distance = 1; distance < GROUP; distance *= 2) {
        group_barrier();
        sum += item >= distance ? sums[item - distance] : 0;
        group_barrier();
        sums[item] = sum;
    }
    return sum - own;
}

KERNEL GROUP_SIZE(GROUP) void sum_tiles(GLOBAL const u32 *RESTRICT counts, u32 count,
                                        GLOBAL i64 *RESTRICT tile_sums)
{
    SHARED i64 sums[GROUP];
    i64 own = 0;
    UNROLL
    for (int i = 0; i < PER_ITEM; i++) {
        i64 index = (i64)group_id(0) * TILE + i * GROUP + local_id(0);
        own += index < count ? counts[index] : 0;
    }
    i64 before = sum_before(sums, own);
    if (local_id(0) == GROUP - 1)
        tile_sums[group_id(0)] = before + own;
}

KERNEL GROUP_SIZE(GROUP) void scan_tile_sums(GLOBAL i64 *tile_sums, u32 tiles,
                                             GLOBAL const i64 *offsets, i64 first, i64 start)
{
    SHARED i64 sums[GROUP];
    u32 share = (tiles + GROUP - 1) / GROUP;
    u32 begin = min(local_id(0) * share, tiles);
    u32 end = min(begin + share, tiles);
    i64 own = 0;
    for (u32 tile = begin; tile < end; tile++)
        own += tile_sums[tile];
    i64 sum = sum_before(sums, own) + (first > 0 ? offsets[first] : start);
    for (u32 tile = begin; tile < end; tile++) {
        i64 next = sum + tile_sums[tile];
        tile_sums[tile] = sum;
        sum = next;
    }
}

/* A tile passes through local memory, so that global memory is read and written by rows while each
 * item sums a run of its own. One spare place after each run keeps the runs on different banks. */
DEVICE u32 padded(u32 index)
{
    return index + index / PER_ITEM;
}

/* Writes count + 1 offsets. A single tile needs neither of the kernels above. */
KERNEL GROUP_SIZE(GROUP) void scan_tiles(GLOBAL const u32 *RESTRICT counts, u32 count,
                                         GLOBAL const i64 *RESTRICT tile_sums,
                                         GLOBAL i64 *RESTRICT offsets, i64 first, i64 start)
{
    SHARED i64 sums[GROUP];
    SHARED i64 tile[TILE + GROUP];
    i64 begin = (i64)group_id(0) * TILE;
    i64 sum = group_id(0) > 0 ? tile_sums[group_id(0)] : first > 0 ? offsets[first] : start;
    UNROLL
    for (int i = 0; i < PER_ITEM; i++) {
        u32 index = i * GROUP + local_id(0);
        tile[padded(index)] = begin + index < count ? counts[begin + index] : 0;
    }
    group_barrier();

    LOCAL i64 *run = tile + padded(local_id(0) * PER_ITEM);
    i64 own = 0;
    UNROLL
    for (int i = 0; i < PER_ITEM; i++)
        own += run[i];
    sum += sum_before(sums, own);
    UNROLL
    for (int i = 0; i < PER_ITEM; i++) {
        i64 next = sum + run[i];
        run[i] = sum;
        sum = next;
    }
    group_barrier();

    UNROLL
    for (int i = 0; i < PER_ITEM; i++) {
        u32 index = i * GROUP + local_id(0);
        if (begin + index <= count)
            offsets[first + begin + index] = tile[padded(index)];
    }
}
