/* Counting and listing the cells that queries find. Both search the tree in the same way; between
 * them a scan turns the counts into offsets. Boxes, as the commonest shape, have a program of their
 * own, which ONLY_BOXES selects. */

struct search {
    struct walk walk;
    struct probe probe;
    coordinate query[6];
    int shape;
};

DEVICE void start_search(struct search *search, GLOBAL const struct flat_header *header,
                         GLOBAL const float4 *nodes, GLOBAL const u8 *queries, struct row_layout at,
                         u32 row, int shape, coordinate margin)
{
#ifdef ONLY_BOXES
    shape = SHAPE_BOX;
#endif
    search->shape = shape;
    load_query(queries, at, row, shape, search->query);
    bool can_find = make_probe(&header->frame, shape, search->query, margin, &search->probe);
    start_walk(&search->walk, header, nodes, can_find);
}

/* Of the lanes that next_leaf gave, those that are hits. */
DEVICE u32 settle_ties(const struct search *search, GLOBAL const coordinate *exact, u32 touched)
{
#ifdef ONLY_BOXES
    for (u32 ties = touched & ~search->walk.clear; ties != 0; ties &= ties - 1) {
        u32 lane = lowest_bit(ties);
        if (!overlaps_exactly(search->query, exact + 6 * (i64)(4 * search->walk.node + lane)))
            touched &= ~(1U << lane);
    }
#endif
    return touched;
}

/* Writes each query's count to `counts`, as an integer of 4 or 8 bytes. */
KERNEL GROUP_SIZE(GROUP) void count_hits(GLOBAL const struct flat_header *RESTRICT header,
                                         GLOBAL const float4 *RESTRICT nodes,
                                         GLOBAL const coordinate *RESTRICT exact,
                                         GLOBAL const u8 *RESTRICT queries, struct row_layout at,
                                         GLOBAL const u32 *RESTRICT order, u32 rows, i32 shape,
                                         u64 margin, GLOBAL u8 *RESTRICT counts,
                                         struct row_layout counts_at)
{
    if (global_id(0) >= rows)
        return;
    u32 row = row_of(order);
    struct search search;
    start_search(&search, header, nodes, queries, at, row, shape, margin);
    u32 count = 0;
    for (u32 touched; (touched = next_leaf(&search.walk, search.shape, &search.probe)) != 0;)
        count += count_ones(settle_ties(&search, exact, touched));
    store_integer(counts, counts_at, row, 0, (i32)count);
}

/* Writes each query's ids from its offset on. A list of up to `short_list` ids is kept sorted as it
 * grows; sort_lists sees to the longer ones. */
KERNEL GROUP_SIZE(GROUP) void list_hits(GLOBAL const struct flat_header *RESTRICT header,
                                        GLOBAL const float4 *RESTRICT nodes,
                                        GLOBAL const coordinate *RESTRICT exact,
                                        GLOBAL const u8 *RESTRICT queries, struct row_layout at,
                                        GLOBAL const u32 *RESTRICT order, u32 rows, i32 shape,
                                        u64 margin, GLOBAL const i32 *RESTRICT slot_cells,
                                        GLOBAL const i64 *RESTRICT offsets,
                                        GLOBAL i32 *RESTRICT ids, i64 first_id, u32 short_list)
{
    if (global_id(0) >= rows)
        return;
    u32 row = row_of(order);
    u32 total = (u32)(offsets[row + 1] - offsets[row]);
    GLOBAL i32 *list = ids + first_id + offsets[row];
    struct search search;
    start_search(&search, header, nodes, queries, at, row, shape, margin);
    u32 count = 0;
    for (u32 touched;
         count < total && (touched = next_leaf(&search.walk, search.shape, &search.probe)) != 0;) {
        for (u32 hits = settle_ties(&search, exact, touched); hits != 0; hits &= hits - 1) {
            i32 cell = slot_cells[4 * search.walk.node + lowest_bit(hits)];
            u32 place = count++;
            for (; total <= short_list && place > 0 && list[place - 1] > cell; place--)
                list[place] = list[place - 1];
            list[place] = cell;
        }
    }
}
