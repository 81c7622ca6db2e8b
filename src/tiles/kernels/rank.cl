/* A search whose matches stay on the device. A work-group takes one query, and merges the windows
 * that a block has listed with the matches of the blocks before. */

/* Empties the lists. A queue's own fill would do, but Oclgrind loses track of a buffer after one.
 */
KERNEL GROUP_SIZE(GROUP) void tiles_clear(GLOBAL u32 *counts, u32 queries)
{
    for (u32 at = local_id(0); at < 2 * queries; at += GROUP)
        counts[at] = 0;
}

DEVICE bool precedes(tiles_finalist a, tiles_finalist b)
{
    if (a.key != b.key)
        return a.key < b.key;
    if (a.image != b.image)
        return a.image < b.image;
    return a.y != b.y ? a.y < b.y : a.x < b.x;
}

/* A bitonic sort whose merges each start by folding their halves together. Every comparison then
 * puts the lesser first, so those that reach past `count` can be left out. */
DEVICE void sort(GLOBAL tiles_finalist *items, u32 count)
{
    u32 merged = 2;
    u32 apart = 1;
    do {
        u32 flip = 2 * apart == merged ? merged - 1 : apart;
        for (u32 at = local_id(0); at < count; at += GROUP) {
            u32 other = at ^ flip;
            if (at < other && other < count && precedes(items[other], items[at])) {
                tiles_finalist lesser = items[other];
                items[other] = items[at];
                items[at] = lesser;
            }
        }
        group_barrier();
        apart = apart > 1 ? apart / 2 : merged;
        merged = max(merged, 2 * apart);
    } while (merged / 2 < count);
}

KERNEL GROUP_SIZE(GROUP) void tiles_rank(GLOBAL const u8 *constants, GLOBAL u8 *lists,
                                         GLOBAL tiles_finalist *all_finalists,
                                         GLOBAL i64 *positions, GLOBAL score_type *scores,
                                         GLOBAL i64 *counts, tiles_ranking given)
{
    u32 query = group_id(0);
    u32 tag = record_at(constants, given.records, given.record_bytes, query)->tag;
    GLOBAL tiles_finalist *finalists = all_finalists + query * given.finalists;
    GLOBAL const u32 *listed = list_counts(lists, &given.lists, query);
    GLOBAL i64 *total = counts + offset_of(&given.counts, tag, 0, 0, 0);
    i64 before = given.starts ? 0 : *total;
    u32 held = (u32)min(before, given.capacity);
    u32 count = held + listed[0];
    i64 axis = given.positions.strides[2];

    for (u32 rank = local_id(0); rank < held; rank += GROUP) {
        GLOBAL const i64 *at = positions + offset_of(&given.positions, tag, rank, 0, 0);
        tiles_finalist match = {key_of(scores[offset_of(&given.scores, tag, rank, 0, 0)]), at[0],
                                (u32)at[axis], (u32)at[2 * axis]};
        finalists[rank] = match;
    }
    for (u32 at = local_id(0); at < listed[0]; at += GROUP) {
        tiles_entry entry = list_entries(lists, &given.lists, query)[at];
        u32 row = entry.index / given.columns;
        tiles_finalist window = {entry.key, given.first_image + row / given.rows,
                                 given.y + TILES_REMAINDER(row, given.rows),
                                 given.x + TILES_REMAINDER(entry.index, given.columns)};
        finalists[held + at] = window;
    }
    group_barrier();
    sort(finalists, count);

    for (u32 rank = local_id(0); rank < given.capacity; rank += GROUP) {
        GLOBAL i64 *at = positions + offset_of(&given.positions, tag, rank, 0, 0);
        bool found = rank < count && rank < given.top;
        at[0] = found ? finalists[rank].image : -1;
        at[axis] = found ? finalists[rank].y : (i64)-1;
        at[2 * axis] = found ? finalists[rank].x : (i64)-1;
        scores[offset_of(&given.scores, tag, rank, 0, 0)] =
            found ? score_of(finalists[rank].key) : 0;
    }
    if (local_id(0) == 0)
        *total = min(given.top, before + max(listed[0], listed[1]));
}
