/* Writing the lists of ids that find.cl's records stand for, and sorting them. */

#define WINDOW (16 * GROUP)

DEVICE i64 list_start(GLOBAL const i64 *offsets, struct listing listing, u32 row)
{
    return offsets[listing.first_offset + min(row, listing.end_row)] - listing.base;
}

/* The lists of a group's queries are one stretch of the ids, which is written a window at a time.
 * A team of 2^team_bits items takes a query, and each item a record, whose slots it puts in the
 * window. Then the whole group stores the cells of those slots, coalesced. */
KERNEL GROUP_SIZE(GROUP) void list_records(GLOBAL const struct tree_header *RESTRICT header,
                                           GLOBAL const i32 *RESTRICT slot_cells,
                                           GLOBAL const uint2 *RESTRICT records,
                                           GLOBAL const u8 *RESTRICT used,
                                           GLOBAL const i64 *RESTRICT offsets,
                                           struct listing listing, u32 team_bits,
                                           GLOBAL i32 *RESTRICT ids)
{
    SHARED u32 window[WINDOW];
    u32 team = 1U << team_bits;
    u32 lane = local_id(0) & (team - 1);
    u32 first_row = listing.first_row + group_id(0) * (GROUP >> team_bits);
    u32 row = first_row + (local_id(0) >> team_bits);
    u32 own = row < listing.end_row ? used[row] : 0;
    u32 before_bits = header->before_bits;
    i64 start = list_start(offsets, listing, row);
    i64 end = list_start(offsets, listing, row + 1);
    i64 last =
        min(list_start(offsets, listing, first_row + (GROUP >> team_bits)), listing.capacity);

    for (i64 from = list_start(offsets, listing, first_row); from < last; from += WINDOW) {
        u32 size = (u32)min(last - from, (i64)WINDOW);
        bool inside = start < from + size && end > from;
        if (inside && own > RECORDS) {
            /* Any slot will do, as list_long writes over these. */
            u32 stop = (u32)min(end - from, (i64)size);
            for (u32 place = (u32)max(start - from, (i64)0) + lane; place < stop; place += team)
                window[place] = 0;
        } else if (inside) {
            for (u32 i = lane; i < own; i += team) {
                uint2 kept = records[(i64)row * RECORDS + i];
                u32 first = 32 * (kept.x >> before_bits);
                u32 place = (u32)(start - from) + (kept.x & ((1U << before_bits) - 1));
                for (u32 hits = kept.y; hits != 0; hits &= hits - 1, place++) {
                    if (place < WINDOW)
                        window[place] = first + trailing_zeros(hits);
                }
            }
        }
        group_barrier();
        GLOBAL i32 *stretch = ids + from;
        UNROLL_BY(4)
        for (u32 place = local_id(0); place < size; place += GROUP)
            stretch[place] = slot_cells[window[place]];
        group_barrier();
    }
}

/* The length of a row's list, or 0 if it is not all there. */
DEVICE u32 whole_length(GLOBAL const i64 *offsets, struct listing listing, u32 row)
{
    i64 end = list_start(offsets, listing, row + 1);
    return end <= listing.capacity ? (u32)(end - list_start(offsets, listing, row)) : 0;
}

/* The ids of a list all differ, so each one's place is the number of those below it. */
KERNEL GROUP_SIZE(GROUP) void sort_short_lists(GLOBAL const i64 *RESTRICT offsets,
                                               struct listing listing, GLOBAL i32 *RESTRICT ids)
{
    SHARED i32 copies[GROUP / LIST_TEAM][SHORT_LIST + 1];
    LOCAL i32 *copy = copies[local_id(0) / LIST_TEAM];
    u32 row = listing.first_row + (u32)(global_id(0) / LIST_TEAM);
    u32 length = whole_length(offsets, listing, row);
    u32 count = length <= SHORT_LIST ? length : 0;
    i64 start = list_start(offsets, listing, row);
    for (u32 i = local_id(0) % LIST_TEAM; i < count; i += LIST_TEAM)
        copy[i] = ids[start + i];
    group_barrier();
    for (u32 i = local_id(0) % LIST_TEAM; i < count; i += LIST_TEAM) {
        u32 below = 0;
        for (u32 other = 0; other < count; other++)
            below += copy[other] < copy[i];
        ids[start + below] = copy[i];
    }
}

/* The next list that this group has to sort, from *row on, and its length; 0 if there is none. */
DEVICE u32 next_long_list(GLOBAL const i64 *offsets, struct listing listing, u32 *row)
{
    for (; *row < listing.end_row; *row += group_count(0)) {
        u32 length = whole_length(offsets, listing, *row);
        if (length > SHORT_LIST)
            return length;
    }
    return 0;
}

/* One group to a list. This form of the bitonic network only ever moves the larger id up, so a list
 * needs no padding to a power of two. Its loops are one, as PoCL is slow to compile barriers. */
KERNEL GROUP_SIZE(GROUP) void sort_long_lists(GLOBAL const i64 *RESTRICT offsets,
                                              struct listing listing, GLOBAL i32 *ids)
{
    u32 row = listing.first_row + group_id(0);
    u32 count = next_long_list(offsets, listing, &row);
    u32 run = 1; /* the length of the sorted runs that are being merged in pairs */
    u32 distance = 1;
    while (count != 0) {
        GLOBAL i32 *list = ids + list_start(offsets, listing, row);
        for (u32 pair = local_id(0); pair < count; pair += GROUP) {
            u32 low = 2 * pair - (pair & (distance - 1));
            u32 high = distance == run ? low ^ (2 * run - 1) : low + distance;
            if (high >= count)
                continue;
            i32 first = list[low];
            i32 second = list[high];
            list[low] = min(first, second);
            list[high] = max(first, second);
        }
        group_barrier();
        run = distance == 1 ? 2 * run : run;
        distance = distance == 1 ? run : distance / 2;
        if (run >= count) {
            row += group_count(0);
            count = next_long_list(offsets, listing, &row);
            run = distance = 1;
        }
    }
}
