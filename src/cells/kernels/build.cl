/* Putting the cells in the order that the host gives them: sorted by the keys of their centres,
 * with each crowd that shares a key sorted again on a grid of its own, until none is left.
 *
 * An item is a key, and below it a cell or a slot. */

/* The key of every cell in a crowd whose centres coincide, which no grid can part. */
#define FLAT_KEY 0xffffffffU

DEVICE u64 item_of(u32 key, u32 index)
{
    return (u64)key << 32 | index;
}

DEVICE u32 key_of(u64 item)
{
    return (u32)(item >> 32);
}

KERNEL GROUP_SIZE(GROUP) void key_cells(GLOBAL const struct tree_header *RESTRICT header,
                                        SOURCE_PARAMETERS, GLOBAL float *RESTRICT centres,
                                        GLOBAL u64 *RESTRICT items)
{
    const struct source source = GIVEN_SOURCE;
    u32 cell = (u32)global_id(0);
    if (cell >= header->cells)
        return;
    i64 reach[6];
    clear_reach(reach);
    if (!header->status.faulty)
        add_cell(reach, &source, cell);

    float centre[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        coordinate middle =
            sum_of(half_of(side_of(reach[2 * axis], 0)), half_of(side_of(reach[2 * axis + 1], 1)));
        centre[axis] = reach[0] == -INFINITE_RANK ? 0 : local_of(&header->frame, axis, middle);
        centres[3 * (i64)cell + axis] = centre[axis];
    }
    const struct grid grid = header->grid;
    float box[6];
    local_box(&header->frame, reach, box);
    items[cell] = item_of(cell_key(&grid, centre, box, spacing_level(header->cells)), cell);
}

/* Keeps the order of the sorted items, and notes whether they have crowds. For sorting queries it
 * also keeps some of the keys, as marks, and for each top part of a key the first mark that is not
 * below it. */
KERNEL GROUP_SIZE(GROUP) void keep_order(GLOBAL struct tree_header *header,
                                         GLOBAL const u64 *RESTRICT items,
                                         GLOBAL i32 *RESTRICT slot_cells,
                                         GLOBAL u32 *RESTRICT marks, GLOBAL u32 *RESTRICT directory)
{
    SHARED u32 crowded;
    u32 cells = header->cells;
    u32 index = (u32)global_id(0);
    if (local_id(0) == 0)
        crowded = 0;
    group_barrier();
    if (index < cells) {
        u32 key = key_of(items[index]);
        slot_cells[index] = (i32)items[index];
        if (index % MARK_SPACING == 0)
            marks[index / MARK_SPACING] = key;
        if (index + CROWD < cells && key_of(items[index + CROWD]) == key)
            atomic_or_u32(&crowded, 1);
        if (index % HEAP == 0 && index + HEAP < cells && key < LONG_KEYS &&
            key_of(items[index + HEAP]) == key)
            atomic_add_u32(&header->status.heaps, 1);
    }
    group_barrier();
    if (local_id(0) == 0 && crowded)
        atomic_or_u32(&header->status.crowded, 1);

    if (index > 1U << header->directory_bits)
        return;
    u32 least = index << (3 * CURVE_LEVELS - header->directory_bits);
    u32 low = 0;
    for (u32 high = (cells + MARK_SPACING - 1) / MARK_SPACING; low < high;) {
        u32 middle = (low + high) / 2;
        if (key_of(items[MARK_SPACING * middle]) < least)
            low = middle + 1;
        else
            high = middle;
    }
    directory[index] = low;
}

/* Crowds. Each slot has a leader: the first slot of the crowd in which it was last sorted, or
 * itself. Keys rise from a leader on, so a search finds where a run of equal ones starts.
 */

DEVICE bool share_run(GLOBAL const u64 *items, GLOBAL const u32 *leaders, u32 a, u32 b)
{
    return leaders[a] == leaders[b] && key_of(items[a]) == key_of(items[b]);
}

DEVICE u32 start_of_run(GLOBAL const u64 *items, GLOBAL const u32 *leaders, u32 slot)
{
    if (slot == 0 || !share_run(items, leaders, slot - 1, slot))
        return slot;
    u32 low = leaders[slot];
    for (u32 high = slot; low < high;) {
        u32 middle = (low + high) / 2;
        if (key_of(items[middle]) < key_of(items[slot]))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Floats as integers in the same order, all above 0. */
DEVICE u32 ordered(float value)
{
    u32 bits = bits_of_float(value);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

DEVICE float unordered(u32 bits)
{
    return float_of_bits(bits >> 31 ? bits ^ 1U << 31 : ~bits);
}

/* Gives each slot its next leader, and marks the members of crowds. The extent of a crowd's centres
 * goes to place leader / CROWD of `extents`, which starts as zeroes. A group gathers its part of
 * each first, as a million atomics on one word would take longer than the whole build. */
KERNEL GROUP_SIZE(GROUP) void find_crowds(GLOBAL const u64 *RESTRICT items,
                                          GLOBAL const u32 *RESTRICT leaders, u32 cells,
                                          GLOBAL const float *RESTRICT centres,
                                          GLOBAL u32 *RESTRICT next_leaders,
                                          GLOBAL u32 *RESTRICT members,
                                          GLOBAL u32 *RESTRICT extents)
{
    SHARED u32 parts[6 * (GROUP / CROWD + 1)];
    if (local_id(0) < 6 * (GROUP / CROWD + 1))
        parts[local_id(0)] = 0;
    group_barrier();

    u32 first = group_id(0) * GROUP;
    u32 slot = first + local_id(0);
    u32 start = slot < cells ? start_of_run(items, leaders, slot) : slot;
    bool member = start + CROWD < cells && key_of(items[slot]) != FLAT_KEY &&
                  share_run(items, leaders, start + CROWD, slot);
    LOCAL u32 *part = parts + 6 * (start < first ? 0 : (start - first) / CROWD + 1);
    if (slot < cells) {
        next_leaders[slot] = member ? start : slot;
        members[slot] = member;
    }
    for (int side = 0; side < 6 && member; side++) {
        float centre = centres[3 * (i64)(u32)items[slot] + side / 2];
        atomic_max_u32(part + side, ordered(side % 2 == 0 ? -centre : centre));
    }
    group_barrier();
    for (int side = 0; side < 6 && member && slot == max(start, first); side++)
        atomic_max_u32(extents + 6 * (start / CROWD) + side, part[side]);
}

/* Gives the members their keys on their crowds' grids. `keyed` gets their cells, by slot, and
 * `gathered` their slots, at the places that the scan of `members` gave. */
KERNEL GROUP_SIZE(GROUP) void key_members(GLOBAL const u64 *RESTRICT items,
                                          GLOBAL const u32 *RESTRICT leaders, u32 cells,
                                          GLOBAL const i64 *RESTRICT places,
                                          GLOBAL const float *RESTRICT centres,
                                          GLOBAL const u32 *RESTRICT extents,
                                          GLOBAL u64 *RESTRICT keyed, GLOBAL u64 *RESTRICT gathered)
{
    u32 slot = (u32)global_id(0);
    if (slot >= cells || places[slot + 1] == places[slot])
        return;
    u32 cell = (u32)items[slot];
    float extent[6];
    float centre[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        GLOBAL const u32 *both = extents + 6 * (leaders[slot] / CROWD) + 2 * axis;
        extent[2 * axis] = -unordered(both[0]);
        extent[2 * axis + 1] = unordered(both[1]);
        centre[axis] = centres[3 * (i64)cell + axis];
    }
    struct grid grid;
    grid_around(extent, &grid);
    u32 key = grid.size > LOCAL_TINY ? curve_key(&grid, centre) : FLAT_KEY;
    keyed[slot] = item_of(key, cell);
    gathered[places[slot]] = item_of(key, slot);
}

/* Once they are sorted by key, a stable sort by these brings each crowd together again. */
KERNEL GROUP_SIZE(GROUP) void key_by_crowd(GLOBAL u64 *RESTRICT gathered, u32 count,
                                           GLOBAL const u32 *RESTRICT leaders,
                                           GLOBAL const i64 *RESTRICT places)
{
    if (global_id(0) >= count)
        return;
    u32 slot = (u32)gathered[global_id(0)];
    gathered[global_id(0)] = item_of((u32)places[leaders[slot]] / CROWD, slot);
}

/* Puts the sorted members back in their crowds' slots. */
KERNEL GROUP_SIZE(GROUP) void scatter_members(GLOBAL const u64 *RESTRICT gathered,
                                              GLOBAL const u64 *RESTRICT keyed, u32 cells,
                                              GLOBAL const i64 *RESTRICT places,
                                              GLOBAL u64 *RESTRICT items,
                                              GLOBAL i32 *RESTRICT slot_cells)
{
    u32 slot = (u32)global_id(0);
    if (slot >= cells || places[slot + 1] == places[slot])
        return;
    u64 item = keyed[(u32)gathered[places[slot]]];
    items[slot] = item;
    slot_cells[slot] = (i32)item;
}
