/* Putting things in order on the device: queries along a curve, counts into offsets, and ids. */

/* Sorting queries is a counting sort by Morton code, with about one bucket for each query. The
 * order within a bucket is that of the atomics, and no result depends on it. */

#define CURVE_LEVELS 7

/* Spreads seven bits to every third place. */
DEVICE u32 spread(u32 bits)
{
    bits = (bits | bits << 8) & 0x0300f00f;
    bits = (bits | bits << 4) & 0x030c30c3;
    return (bits | bits << 2) & 0x09249249;
}

KERNEL GROUP_SIZE(GROUP) void empty_buckets(GLOBAL u32 *bucket_sizes, u32 buckets)
{
    if (global_id(0) < buckets)
        bucket_sizes[global_id(0)] = 0;
}

/* Gives each query its bucket and its place there. The grid's cube has the corner (x, y, z). */
KERNEL GROUP_SIZE(GROUP) void bucket_queries(GLOBAL const struct flat_header *RESTRICT header,
                                             GLOBAL const u8 *RESTRICT queries,
                                             struct row_layout at, u32 rows, i32 shape, float x,
                                             float y, float z, float size, u32 bucket_bits,
                                             GLOBAL u32 *RESTRICT bucket_sizes,
                                             GLOBAL u64 *RESTRICT ranks)
{
    i64 row = global_id(0);
    if (row >= rows)
        return;
    coordinate query[6];
    load_query(queries, at, row, shape, query);
    const float steps = 1 << CURVE_LEVELS;
    const float corner[3] = {x, y, z};
    u32 code = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        float place =
            (middle_of(&header->frame, shape, query, axis) - corner[axis]) * (steps / size);
        code = code << 1 | spread((u32)smaller(larger(place, 0), steps - 1));
    }
    u32 bucket = code >> (3 * CURVE_LEVELS - bucket_bits);
    ranks[row] = (u64)bucket << 32 | atomic_add_u32(bucket_sizes + bucket, 1);
}

KERNEL GROUP_SIZE(GROUP) void scatter_queries(GLOBAL const u64 *RESTRICT ranks,
                                              GLOBAL const i64 *RESTRICT bucket_starts, u32 rows,
                                              GLOBAL u32 *RESTRICT order)
{
    i64 row = global_id(0);
    if (row >= rows)
        return;
    u64 rank = ranks[row];
    order[bucket_starts[rank >> 32] + (u32)rank] = (u32)row;
}

/* The scan: sum each tile, scan those sums in one group, then scan each tile from its sum. No group
 * waits for another, as OpenCL does not promise that both are running. */

#define TILE (GROUP * PER_ITEM)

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

KERNEL GROUP_SIZE(GROUP) void scan_tile_sums(GLOBAL i64 *tile_sums, u32 tiles)
{
    SHARED i64 sums[GROUP];
    u32 share = (tiles + GROUP - 1) / GROUP;
    u32 first = min(local_id(0) * share, tiles);
    u32 end = min(first + share, tiles);
    i64 own = 0;
    for (u32 tile = first; tile < end; tile++)
        own += tile_sums[tile];
    i64 sum = sum_before(sums, own);
    for (u32 tile = first; tile < end; tile++) {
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
                                         GLOBAL i64 *RESTRICT offsets)
{
    SHARED i64 sums[GROUP];
    SHARED i64 tile[TILE + GROUP];
    i64 first = (i64)group_id(0) * TILE;
    UNROLL
    for (int i = 0; i < PER_ITEM; i++) {
        u32 index = i * GROUP + local_id(0);
        tile[padded(index)] = first + index < count ? counts[first + index] : 0;
    }
    group_barrier();

    LOCAL i64 *run = tile + padded(local_id(0) * PER_ITEM);
    i64 own = 0;
    UNROLL
    for (int i = 0; i < PER_ITEM; i++)
        own += run[i];
    i64 sum = (group_id(0) > 0 ? tile_sums[group_id(0)] : 0) + sum_before(sums, own);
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
        if (first + index <= count)
            offsets[first + index] = tile[padded(index)];
    }
}

/* Sorts each list of more than `short_list` ids, with one group to a list. This form of the bitonic
 * network only ever moves the larger id up, so a list needs no padding to a power of two. */
KERNEL GROUP_SIZE(GROUP) void sort_lists(GLOBAL const i64 *RESTRICT offsets, GLOBAL i32 *ids,
                                         i64 first_id, u32 short_list)
{
    u32 total = (u32)(offsets[group_id(0) + 1] - offsets[group_id(0)]);
    u32 count = total > short_list ? total : 0;
    GLOBAL i32 *list = ids + first_id + offsets[group_id(0)];
    u32 run = 1; /* the length of the sorted runs that are being merged in pairs */
    u32 distance = 1;
    while (run < count) {
        for (u32 pair = local_id(0); pair < count; pair += GROUP) {
            u32 low = 2 * pair - (pair & (distance - 1));
            u32 high = distance == run ? low ^ (2 * run - 1) : low + distance;
            if (high < count && list[high] < list[low]) {
                i32 smallest = list[high];
                list[high] = list[low];
                list[low] = smallest;
            }
        }
        group_barrier();
        run = distance == 1 ? 2 * run : run;
        distance = distance == 1 ? run : distance / 2;
    }
}
