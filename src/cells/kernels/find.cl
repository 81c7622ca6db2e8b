/* Finding the cells that queries touch, with one work-item to a query.
 *
 * A search counts its hits and keeps them as records, from which gpu_lists.cl writes the ids once a
 * scan has turned the counts into offsets. Boxes, as the commonest shape, have a program of their
 * own, which ONLY_BOXES selects. So do the others in a frame that HAS_RIM, as they take more
 * registers. */

#ifdef ONLY_BOXES
#define shape_in(batch) SHAPE_BOX
#else
#define shape_in(batch) ((batch).shape)
#endif

/* A record stands for a run of 32 slots with a hit. Its first word is the run, and below that the
 * number of hits before it; its second has a bit for each slot. A query whose hits do not fit its
 * records has `used` above RECORDS, and is searched again. */
struct recorder {
    GLOBAL uint2 *records; /* null for counts alone */
    u32 before_bits;
    u32 used;
    u32 count;
};

DEVICE void start_records(const struct tree *tree, GLOBAL uint2 *records, u32 row,
                          struct recorder *recorder)
{
    recorder->records = records ? records + (i64)row * RECORDS : 0;
    recorder->before_bits = tree->header->before_bits;
    recorder->used = 0;
    recorder->count = 0;
}

DEVICE void record(struct recorder *recorder, u32 run, u32 hits)
{
    if (hits == 0)
        return;
    bool fits = recorder->used < RECORDS && recorder->count >> recorder->before_bits == 0;
    if (fits && recorder->records)
        recorder->records[recorder->used] =
            make_uint2(run << recorder->before_bits | recorder->count, hits);
    recorder->used = fits ? recorder->used + 1 : RECORDS + 1;
    recorder->count += count_ones(hits);
}

/* The parameters with which a kernel that records ends. Counts are integers of 4 or 8 bytes. */
#define RECORD_PARAMETERS                                                                    \
    GLOBAL u8 *RESTRICT counts, struct row_layout counts_at, GLOBAL uint2 *RESTRICT records, \
        GLOBAL u8 *RESTRICT used

DEVICE void finish_records(const struct recorder *recorder, u32 row, GLOBAL u8 *counts,
                           struct row_layout counts_at, GLOBAL u8 *used)
{
    store_integer(counts, counts_at, row, 0, (i32)recorder->count);
    if (used)
        used[row] = (u8)recorder->used;
}

DEVICE bool load_probe(const struct tree *tree, GLOBAL const u8 *queries, struct batch batch,
                       u32 row, struct probe *probe)
{
    coordinate query[6];
    load_query(queries, batch.at, row, shape_in(batch), query);
    return make_probe(&tree->header->frame, shape_in(batch), query, batch.margin, probe);
}

/* Of the slots from `first` that a box touches as floats, those that it truly overlaps. Ties are
 * rare, so the box's doubles are read again here, and take no registers the rest of the time. */
DEVICE u32 settle_ties(const struct tree *tree, GLOBAL const u8 *queries, struct batch batch,
                       u32 row, const struct probe *probe, u32 first, u32 touched)
{
    for (u32 left = touched; left != 0; left &= left - 1) {
        u32 lane = trailing_zeros(left);
        float side[6];
        load_box(tree, first + lane, side);
        u32 ties = 0;
        UNROLL
        for (int own = 0; own < 6; own++)
            ties |= (u32)(probe->side[own] == side[own ^ 1]) << own;
        for (; ties != 0; ties &= ties - 1) {
            int own = (int)trailing_zeros(ties);
            coordinate query = load_coordinate(queries, batch.at, row, own);
            coordinate cell = tree->exact[6 * (i64)(first + lane) + (own ^ 1)];
            if (!(own % 2 == 0 ? at_most(query, cell) : at_most(cell, query)))
                touched &= ~(1U << lane);
        }
    }
    return touched;
}

/* Of the slots from `first` that any other shape touches, those that it also does in a frame with
 * no rim. */
DEVICE u32 drop_distant(const struct tree *tree, GLOBAL const u8 *queries, struct batch batch,
                        u32 row, u32 first, u32 touched)
{
    for (u32 left = touched; left != 0; left &= left - 1) {
        u32 lane = trailing_zeros(left);
        coordinate query[6];
        load_query(queries, batch.at, row, batch.shape, query);
        if (whole_clearance(&tree->header->whole, batch.shape, query, batch.margin,
                            tree->exact + 6 * (i64)(first + lane)) < 0)
            touched &= ~(1U << lane);
    }
    return touched;
}

/* The hits among the lanes that a walk gave. */
DEVICE u32 confirm(const struct tree *tree, GLOBAL const u8 *queries, struct batch batch, u32 row,
                   const struct probe *probe, u32 first, u32 touched, bool tied)
{
#ifdef ONLY_BOXES
    return tied ? settle_ties(tree, queries, batch, row, probe, first, touched) : touched;
#elif defined(HAS_RIM)
    return drop_distant(tree, queries, batch, row, first, touched);
#else
    return touched;
#endif
}

KERNEL GROUP_SIZE(GROUP) void find_hits(TREE_PARAMETERS, GLOBAL const u8 *RESTRICT queries,
                                        struct batch batch, GLOBAL const u32 *RESTRICT order,
                                        RECORD_PARAMETERS)
{
    if (global_id(0) >= batch.rows)
        return;
    const struct tree tree = GIVEN_TREE;
    u32 row = row_of(order);
    struct probe probe;
    struct walk walk;
    start_walk(&tree, load_probe(&tree, queries, batch, row, &probe), &walk);
    struct recorder recorder;
    start_records(&tree, records, row, &recorder);
    u32 run = 0;
    u32 hits = 0;
    while (walk.pending != 0) {
        bool tied;
        u32 touched = test_next_node(&tree, shape_in(batch), &probe, &walk, &tied);
        if (touched == 0)
            continue;
        u32 first = 4 * walk.node;
        touched = confirm(&tree, queries, batch, row, &probe, first, touched, tied);
        if (first / 32 != run) {
            record(&recorder, run, hits);
            run = first / 32;
            hits = 0;
        }
        hits |= touched << first % 32;
    }
    record(&recorder, run, hits);
    finish_records(&recorder, row, counts, counts_at, used);
}

/* Searches again for the queries whose hits did not fit their records, and writes their ids. */
KERNEL GROUP_SIZE(GROUP) void list_long(TREE_PARAMETERS, GLOBAL const u8 *RESTRICT queries,
                                        struct batch batch, GLOBAL const u8 *RESTRICT used,
                                        GLOBAL const i64 *RESTRICT offsets, struct listing listing,
                                        GLOBAL i32 *RESTRICT ids)
{
    u32 row = listing.first_row + (u32)global_id(0);
    if (row >= listing.end_row || used[row] <= RECORDS)
        return;
    const struct tree tree = GIVEN_TREE;
    i64 place = offsets[listing.first_offset + row] - listing.base;
    i64 end = min(offsets[listing.first_offset + row + 1] - listing.base, listing.capacity);
    struct probe probe;
    struct walk walk;
    start_walk(&tree, load_probe(&tree, queries, batch, row, &probe), &walk);
    while (place < end && walk.pending != 0) {
        bool tied;
        u32 hits = next_leaf(&tree, shape_in(batch), &probe, &walk, &tied);
        u32 first = 4 * walk.node;
        hits = confirm(&tree, queries, batch, row, &probe, first, hits, tied);
        for (; hits != 0 && place < end; hits &= hits - 1)
            ids[place++] = slot_cells[first + trailing_zeros(hits)];
    }
}
