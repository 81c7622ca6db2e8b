/* Finding the cells that boxes overlap, where the boxes are many and sorted.
 *
 * A packet of 32 neighbours goes down the wide tree as one group. At a node, item k tests child k
 * against the hull of the packet, and puts it in local memory if it survives. Then each item tests
 * its own box against the survivors. So a node is read once for all 32, in two coalesced loads. */

#define WIDE_DEPTH ((TREE_LEVELS - 2) / WIDE_STEP + 1)

/* Uses `tile` for the packet's boxes. The hull stays in local memory, as registers are scarce. */
DEVICE void find_hull(const struct probe *own, LOCAL float *tile, LOCAL float *hull)
{
    u32 lane = local_id(0);
    LOCAL float *parts = tile + 7 * PACKET;
    UNROLL
    for (int side = 0; side < 6; side++)
        tile[7 * lane + side] = side % 2 == 0 ? -own->side[side] : own->side[side];
    group_barrier();
    /* Each of 24 items takes one side of a quarter of the boxes. */
    if (lane < 24) {
        float most = -LOCAL_EMPTY;
        UNROLL
        for (int i = 0; i < PACKET / 4; i++)
            most = fmax(most, tile[7 * (4 * i + lane % 4) + lane / 4]);
        parts[lane] = most;
    }
    group_barrier();
    if (lane < 6) {
        LOCAL const float *four = parts + 4 * lane;
        float most = fmax(fmax(four[0], four[1]), fmax(four[2], four[3]));
        hull[lane] = lane % 2 == 0 ? -most : most;
    }
    group_barrier();
}

DEVICE bool touches_hull(LOCAL const float *hull, const float *side)
{
    bool touches = true;
    UNROLL
    for (int low = 0; low < 6; low += 2)
        touches &= (side[low] <= hull[low + 1]) & (hull[low] <= side[low + 1]);
    return touches;
}

/* The survivors that a box touches, as their bits. The differences of the test go to the
 * multipliers, which are idle here, so it takes the comparators no longer than six comparisons
 * would, and it also tells a tie. */
DEVICE u32 test_survivors(const struct probe *probe, LOCAL const float4 *survivors, u32 count,
                          bool *tied)
{
    u32 touched = 0;
    float nearest = 1;
    UNROLL_BY(2) /* four would take more registers than 32 packets at once leave */
    for (u32 i = 0; i < count; i++) {
        float4 rest = survivors[2 * i + 1];
        float side[6];
        unpack_box(survivors[2 * i], rest.x, rest.y, side);
        float room = box_clearance(probe, side);
        touched |= room >= 0 ? bits_of_float(rest.z) : 0;
        nearest = fmin(nearest, fabs(room));
    }
    *tied = nearest == 0;
    return touched;
}

KERNEL GROUP_SIZE(PACKET) void find_packets(TREE_PARAMETERS, GLOBAL const u8 *RESTRICT queries,
                                            struct batch batch, GLOBAL const u32 *RESTRICT order,
                                            RECORD_PARAMETERS)
{
    SHARED float4 survivors[2 * PACKET];
    SHARED float hull[6];
    SHARED u32 above[WIDE_DEPTH][PACKET]; /* `pending` of each level over this one */
    SHARED u32 filled;                    /* survivors so far, of all nodes */
    SHARED u32 wanted[2];                 /* by turns, so that one can be cleared in time */

    const struct tree tree = GIVEN_TREE;
    u32 lane = local_id(0);
    bool present = global_id(0) < batch.rows;
    u32 row = present ? row_of(order) : 0;
    struct probe probe;
    if (!load_probe(&tree, queries, batch, row, &probe) || !present)
        empty_box(probe.side);
    if (lane == 0)
        filled = 0;
    find_hull(&probe, (LOCAL float *)survivors, hull);

    struct recorder recorder;
    start_records(&tree, records, row, &recorder);
    const u32 top = (u32)header->wide_top;
    u32 level = top; /* of the node's children */
    u32 node = 0;
    u32 pending = 0; /* its siblings that are still to be visited */
    u32 taken = 0;
    u32 turn = 0;
    do {
        if (pending != 0) {
            node = node / PACKET * PACKET + trailing_zeros(pending);
            pending &= pending - 1;
        }
        float side[6];
        u32 child = header->starts[level] + PACKET * node + lane;
        u32 end = header->starts[level + 1];
        load_box(&tree, min(child, end - 1), side);
        if (child < end && touches_hull(hull, side)) {
            u32 place = atomic_add_u32(&filled, 1) - taken;
            survivors[2 * place] = make_float4(side[0], side[1], side[2], side[3]);
            survivors[2 * place + 1] = make_float4(side[4], side[5], float_of_bits(1U << lane), 0);
        }
        if (lane == 0)
            wanted[turn] = 0;
        group_barrier();

        u32 count = filled - taken;
        taken += count;
        bool tied;
        u32 touched = test_survivors(&probe, survivors, count, &tied);
        if (level > 0 && touched != 0)
            atomic_or_u32(wanted + turn, touched);
        group_barrier();

        if (level == 0) {
            if (tied)
                touched = settle_ties(&tree, queries, batch, row, &probe, PACKET * node, touched);
            record(&recorder, node, touched);
        } else if (wanted[turn] != 0) {
            above[level / WIDE_STEP][lane] = pending;
            pending = wanted[turn];
            node *= PACKET;
            level -= WIDE_STEP;
        }
        while (pending == 0 && level < top) {
            level += WIDE_STEP;
            node /= PACKET;
            pending = above[level / WIDE_STEP][lane];
        }
        turn ^= 1;
    } while (pending != 0);
    if (present)
        finish_records(&recorder, row, counts, counts_at, used);
}
