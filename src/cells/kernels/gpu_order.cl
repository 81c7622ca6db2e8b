/* Sorting queries, so that neighbouring work-items search the same nodes. It is a counting sort.
 * The order within a bucket is that of the atomics, and no result depends on it.
 *
 * A query's bucket rises with its key, in two ways at once. It passes to the next at each of the
 * cells' marks, so buckets are as fine as the mesh wherever it is graded. It also does so at even
 * steps along the curve, which serves where a refit has moved the cells away from their marks. */

KERNEL GROUP_SIZE(GROUP) void bucket_queries(
    GLOBAL const struct tree_header *RESTRICT header, GLOBAL const u32 *RESTRICT marks,
    GLOBAL const u32 *RESTRICT directory, GLOBAL const u8 *RESTRICT queries, struct batch batch,
    u32 mark_shift, u32 key_shift, GLOBAL u32 *RESTRICT sizes, GLOBAL uint2 *RESTRICT ranks)
{
    i64 row = global_id(0);
    if (row >= batch.rows)
        return;
    coordinate query[6];
    load_query(queries, batch.at, row, batch.shape, query);
    float middle[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        middle[axis] = middle_of(&header->frame, batch.shape, query, axis);
    const struct grid grid = header->grid;
    u32 key = curve_key(&grid, middle);

    GLOBAL const u32 *entry = directory + (key >> (3 * CURVE_LEVELS - header->directory_bits));
    u32 low = entry[0];
    for (u32 high = entry[1]; low < high;) {
        u32 mark = (low + high) / 2;
        if (marks[mark] < key)
            low = mark + 1;
        else
            high = mark;
    }
    u32 bucket = (low >> mark_shift) + (key >> key_shift);
    ranks[row] = make_uint2(bucket, atomic_add_u32(sizes + bucket, 1));
}

/* `ranks` has each query's bucket, and its rank within that. */
KERNEL GROUP_SIZE(GROUP) void scatter_queries(GLOBAL const uint2 *RESTRICT ranks,
                                              GLOBAL const i64 *RESTRICT starts, u32 rows,
                                              GLOBAL u32 *RESTRICT order)
{
    i64 row = global_id(0);
    if (row >= rows)
        return;
    uint2 rank = ranks[row];
    order[starts[rank.x] + rank.y] = (u32)row;
}
