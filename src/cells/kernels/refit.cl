/* Fitting a tree's boxes to its cells, which is all of a refit and the end of a build.
 *
 * Bounds are worked out as the ranks of their doubles, with the low sides negated, so that uniting
 * two is six maxima of integers. A coordinate that is not finite shows in the extent, which is
 * found first; the later kernels then write nothing. */

#define INFINITE_RANK ((i64)INFINITE_BITS)

/* Where cells' bounds come from. Without corners, `rows` are the bounds; with them, the points. */
struct source {
    GLOBAL const u8 *rows;
    struct row_layout at;
    GLOBAL const i32 *corners;
    GLOBAL const i64 *starts; /* null if every cell has... */
    i64 corners_per_cell;
};

#define SOURCE_PARAMETERS                                                                     \
    GLOBAL const u8 *RESTRICT rows, struct row_layout at, GLOBAL const i32 *RESTRICT corners, \
        GLOBAL const i64 *RESTRICT starts, i64 corners_per_cell
#define GIVEN_SOURCE                                \
    {                                               \
        rows, at, corners, starts, corners_per_cell \
    }

DEVICE i64 higher(i64 a, i64 b)
{
    return a > b ? a : b;
}

DEVICE void clear_reach(i64 *reach)
{
    UNROLL
    for (int side = 0; side < 6; side++)
        reach[side] = -INFINITE_RANK;
}

DEVICE coordinate side_of(i64 reach, int side)
{
    return with_rank(side % 2 == 0 ? -reach : reach);
}

DEVICE void add_coordinate(i64 *reach, int axis, coordinate value)
{
    reach[2 * axis] = higher(reach[2 * axis], -rank_of(value));
    reach[2 * axis + 1] = higher(reach[2 * axis + 1], rank_of(value));
}

/* Inverted bounds add nothing, unless they have a NaN. */
DEVICE void add_bounds(i64 *reach, GLOBAL const u8 *rows, struct row_layout at, i64 row)
{
    coordinate bounds[6];
    load_query(rows, at, row, SHAPE_BOX, bounds);
    bool inverted = false;
    bool has_nan = false;
    UNROLL
    for (int low = 0; low < 6; low += 2) {
        inverted |= rank_of(bounds[low]) > rank_of(bounds[low + 1]);
        has_nan |= bits_are_nan(bounds[low]) || bits_are_nan(bounds[low + 1]);
    }
    UNROLL
    for (int side = 0; side < 6; side++) {
        if (has_nan || !inverted)
            add_coordinate(reach, side / 2, bounds[side]);
    }
}

DEVICE void add_cell(i64 *reach, const struct source *source, u32 cell)
{
    if (!source->corners) {
        add_bounds(reach, source->rows, source->at, cell);
        return;
    }
    GLOBAL const i64 *starts = source->starts;
    i64 first = starts ? starts[cell] : cell * source->corners_per_cell;
    i64 end = starts ? starts[cell + 1] : first + source->corners_per_cell;
    UNROLL_BY(4)
    for (i64 corner = first; corner < end; corner++) {
        GLOBAL const coordinate *point =
            (GLOBAL const coordinate *)source->rows + 3 * (i64)source->corners[corner];
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            add_coordinate(reach, axis, point[axis]);
    }
}

/* A point that has only x and y is in the plane z = 0. */
DEVICE coordinate coordinate_of(GLOBAL const u8 *points, struct row_layout at, int columns, i64 row,
                                int axis)
{
    return axis < columns ? load_coordinate(points, at, row, axis) : 0;
}

/* Of points, or with six columns of bounds. */
DEVICE void add_row(i64 *reach, GLOBAL const u8 *rows, struct row_layout at, int columns, i64 row)
{
    if (columns == 6) {
        add_bounds(reach, rows, at, row);
        return;
    }
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        add_coordinate(reach, axis, coordinate_of(rows, at, columns, row, axis));
}

DEVICE void local_box(GLOBAL const struct frame *frame, const i64 *reach, float *box)
{
    empty_box(box);
    UNROLL
    for (int side = 0; side < 6; side++) {
        if (reach[0] != -INFINITE_RANK)
            box[side] = local_of(frame, side / 2, side_of(reach[side], side));
    }
}

/* Leaves each item's reach in `tile`, and gives items 0 to 5 that side of the whole group's. */
DEVICE i64 unite_group(LOCAL i64 *tile, const i64 *reach)
{
    u32 item = local_id(0);
    UNROLL
    for (int side = 0; side < 6; side++)
        tile[6 * item + side] = reach[side];
    group_barrier();

    /* Thirty items each take a side of every fifth item. */
    LOCAL i64 *parts = tile + 6 * GROUP;
    i64 most = -INFINITE_RANK;
    if (item < 30) {
        for (u32 index = item; index < 6 * GROUP; index += 30)
            most = higher(most, tile[index]);
        parts[item] = most;
    }
    group_barrier();
    for (u32 index = item + 6; index < 30 && item < 6; index += 6)
        most = higher(most, parts[index]);
    return most;
}

#define UNITING_TILE (6 * GROUP + 30)

/* Each group writes the reach of its share of the rows. */
KERNEL GROUP_SIZE(GROUP) void find_extent(GLOBAL const u8 *RESTRICT rows, struct row_layout at,
                                          u32 count, i32 columns, GLOBAL i64 *RESTRICT reaches)
{
    SHARED i64 tile[UNITING_TILE];
    i64 reach[6];
    clear_reach(reach);
    for (i64 row = global_id(0); row < count; row += group_count(0) * GROUP)
        add_row(reach, rows, at, columns, row);
    i64 most = unite_group(tile, reach);
    if (local_id(0) < 6)
        reaches[6 * group_id(0) + local_id(0)] = most;
}

/* Ends with a barrier. */
DEVICE void unite_reaches(LOCAL i64 *tile, GLOBAL const i64 *reaches, u32 count, LOCAL i64 *all)
{
    i64 reach[6];
    clear_reach(reach);
    for (i64 index = local_id(0); index < count; index += GROUP) {
        UNROLL
        for (int side = 0; side < 6; side++)
            reach[side] = higher(reach[side], reaches[6 * index + side]);
    }
    i64 most = unite_group(tile, reach);
    if (local_id(0) < 6)
        all[local_id(0)] = most;
    group_barrier();
}

/* CURVE_STEPS / size, for a normal float, rounded as the host's division is. OpenCL's may be off.
 */
DEVICE float steps_over(float size)
{
    u32 bits = bits_of_float(size);
    u64 digits = (bits & 0x7fffff) | 0x800000;
    u64 quotient = ((u64)1 << 52) / digits;
    float inverse = (float)(u32)(quotient | (u64)(quotient * digits != (u64)1 << 52));
    return inverse * 0x1p-29F * float_of_bits((254 + CURVE_LEVELS - (bits >> 23)) << 23);
}

DEVICE void grid_around(const float *side, struct grid *grid)
{
    grid->size = LOCAL_TINY;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        grid->corner[axis] = side[2 * axis];
        grid->size = larger(grid->size, side[2 * axis + 1] - side[2 * axis]);
    }
    grid->scale = steps_over(grid->size);
}

/* One of the rows that frame.cl samples. */
DEVICE void load_sample(GLOBAL const u8 *rows, struct row_layout at, u32 count, int columns,
                        int sample, i64 *ranks)
{
    i64 reach[6];
    clear_reach(reach);
    if (count > 0)
        add_row(reach, rows, at, columns, sample_row(sample, count));
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        ranks[axis] = reach[0] == -INFINITE_RANK ? 0 : -reach[2 * axis];
}

/* Each of the first items finds the places of its own sample, by counting those that come before.
 */
DEVICE void sort_samples(const i64 *own, LOCAL i64 *ranks, LOCAL coordinate *sorted)
{
    u32 sample = local_id(0);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (sample < FRAME_SAMPLES)
            ranks[axis * FRAME_SAMPLES + sample] = own[axis];
    }
    group_barrier();
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (sample >= FRAME_SAMPLES)
            continue;
        u32 place = 0;
        for (u32 other = 0; other < FRAME_SAMPLES; other++) {
            i64 rank = ranks[axis * FRAME_SAMPLES + other];
            place += other < sample ? rank <= own[axis] : rank < own[axis];
        }
        sorted[axis * FRAME_SAMPLES + place] = with_rank(own[axis]);
    }
}

/* One group. */
KERNEL GROUP_SIZE(GROUP) void set_frame(GLOBAL struct tree_header *header,
                                        GLOBAL const u8 *RESTRICT rows, struct row_layout at,
                                        u32 count, i32 columns, GLOBAL const i64 *RESTRICT reaches,
                                        u32 reach_count)
{
    SHARED i64 tile[UNITING_TILE];
    SHARED i64 all[6];
    SHARED i64 ranks[3 * FRAME_SAMPLES];
    SHARED coordinate sorted[3 * FRAME_SAMPLES];
    i64 sample[3];
    load_sample(rows, at, local_id(0) < FRAME_SAMPLES ? count : 0, columns, (int)local_id(0),
                sample);
    sort_samples(sample, ranks, sorted);
    unite_reaches(tile, reaches, reach_count, all);
    if (local_id(0) != 0)
        return;

    struct frame frame;
    bool faulty = false;
    UNROLL
    for (int side = 0; side < 6; side++) {
        faulty |= all[side] >= INFINITE_RANK;
        frame.bounds[side] = side_of(all[side], side);
    }
    header->status.faulty = faulty;
    if (faulty)
        return;
    frame_around(frame.bounds, sorted, &frame);
    header->frame = frame;
    header->status.has_piles = 0;
    float extent[6];
    UNROLL
    for (int side = 0; side < 6; side++)
        extent[side] = local_of(&header->frame, side / 2, frame.bounds[side]);
    struct grid grid;
    grid_around(extent, &grid);
    header->grid = grid;
}

KERNEL GROUP_SIZE(GROUP) void copy_points(GLOBAL const struct tree_header *RESTRICT header,
                                          GLOBAL const u8 *RESTRICT rows, struct row_layout at,
                                          u32 count, i32 columns,
                                          GLOBAL coordinate *RESTRICT points)
{
    i64 row = global_id(0);
    if (row >= count || header->status.faulty)
        return;
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        points[3 * row + axis] = coordinate_of(rows, at, columns, row, axis);
}

/* Whether this item's slot starts a pile. `tile` has the reach of each item's. */
DEVICE bool starts_pile(LOCAL const i64 *tile)
{
    u32 item = local_id(0);
    bool same = item % PILE == 0 && tile[6 * item] != -INFINITE_RANK;
    for (int side = 0; side < 6 && same; side++)
        same = tile[6 * item + side] == tile[6 * (item + PILE - 1) + side];
    return same;
}

/* Writes level 0, the exact bounds, and each group's reach. The exact bounds go by way of local
 * memory, so that they are stored by rows. */
KERNEL GROUP_SIZE(GROUP) void fit_leaves(GLOBAL struct tree_header *RESTRICT header,
                                         GLOBAL float4 *RESTRICT boxes,
                                         GLOBAL const i32 *RESTRICT slot_cells,
                                         GLOBAL coordinate *RESTRICT exact, SOURCE_PARAMETERS,
                                         GLOBAL i64 *RESTRICT reaches)
{
    SHARED i64 tile[UNITING_TILE];
    const struct source source = GIVEN_SOURCE;
    bool faulty = header->status.faulty;
    u32 cells = faulty ? 0 : header->cells;
    u32 slot = (u32)global_id(0);
    i64 reach[6];
    clear_reach(reach);
    if (slot < cells)
        add_cell(reach, &source, (u32)slot_cells[slot]);

    float box[6];
    local_box(&header->frame, reach, box);
    if (slot < header->starts[1] && !faulty)
        store_box(header, boxes, slot, box);

    i64 most = unite_group(tile, reach);
    if (local_id(0) < 6)
        reaches[6 * (i64)group_id(0) + local_id(0)] = most;
    if (starts_pile(tile))
        atomic_or_u32(&header->status.has_piles, 1);
    UNROLL
    for (int i = 0; i < 6; i++) {
        u32 index = i * GROUP + local_id(0);
        i64 place = 6 * (i64)group_id(0) * GROUP + index;
        if (place < 6 * (i64)cells)
            exact[place] = side_of(tile[index], (int)(index % 2));
    }
}

/* One group. Until now the frame has had the bounds of all the points, used or not. */
KERNEL GROUP_SIZE(GROUP) void set_bounds(GLOBAL struct tree_header *header,
                                         GLOBAL const i64 *RESTRICT reaches, u32 count)
{
    SHARED i64 tile[UNITING_TILE];
    SHARED i64 all[6];
    unite_reaches(tile, reaches, count, all);
    if (local_id(0) != 0 || header->status.faulty)
        return;
    struct frame whole;
    UNROLL
    for (int side = 0; side < 6; side++) {
        whole.bounds[side] = side_of(all[side], side);
        header->frame.bounds[side] = header->status.bounds[side] = whole.bounds[side];
    }
    scale_frame(centre_frame(whole.bounds, &whole), &whole);
    header->whole = whole;
    header->status.has_rim = has_rim(&header->frame);
}

/* Level 0 of a tree without the cells that `copies` marks; see piles.c. It clears the fault of a
 * refit that failed, which would keep the other levels from being written. */
KERNEL GROUP_SIZE(GROUP) void sift_leaves(GLOBAL struct tree_header *header,
                                          GLOBAL const float4 *RESTRICT boxes,
                                          GLOBAL const i32 *RESTRICT slot_cells,
                                          GLOBAL const u8 *RESTRICT copies,
                                          GLOBAL float4 *RESTRICT sifted)
{
    const struct tree tree = {header, boxes,
                              (GLOBAL const float2 *)(boxes + header->starts[TREE_LEVELS]), 0, 0};
    u32 slot = (u32)global_id(0);
    if (slot == 0)
        header->status.faulty = 0;
    if (slot >= header->starts[1])
        return;
    float box[6];
    load_box(&tree, slot, box);
    if (slot < header->cells && copies[slot_cells[slot]])
        empty_box(box);
    store_box(header, sifted, slot, box);
}

/* A group takes 2^steps boxes of a level, and halves their number that many times, writing each
 * level that is kept. The last group also writes those levels' padding. */
KERNEL GROUP_SIZE(GROUP) void fit_levels(GLOBAL const struct tree_header *RESTRICT header,
                                         GLOBAL float4 *boxes, u32 level, u32 steps)
{
    SHARED float sides[6][GROUP];
    const struct tree tree = {header, boxes,
                              (GLOBAL const float2 *)(boxes + header->starts[TREE_LEVELS]), 0, 0};
    bool faulty = header->status.faulty;
    u32 item = local_id(0);
    u32 width = 1U << steps;
    u32 index = header->starts[level] + group_id(0) * width + item;
    float box[6];
    empty_box(box);
    if (item < width && index < header->starts[level + 1] && !faulty)
        load_box(&tree, index, box);

    while (width > 1) {
        UNROLL
        for (int side = 0; side < 6; side++)
            sides[side][item] = box[side];
        group_barrier();
        width /= 2;
        level++;
        empty_box(box);
        if (item < width) {
            UNROLL
            for (int low = 0; low < 6; low += 2) {
                box[low] = smaller(sides[low][2 * item], sides[low][2 * item + 1]);
                box[low + 1] = larger(sides[low + 1][2 * item], sides[low + 1][2 * item + 1]);
            }
        }
        index = header->starts[level] + group_id(0) * width + item;
        bool writes = item < width || group_id(0) == group_count(0) - 1;
        if (writes && index < header->starts[level + 1] && !faulty)
            store_box(header, boxes, index, box);
        group_barrier();
    }
}
