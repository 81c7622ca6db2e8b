/* Checking and copying the cells of a mesh that is on the device already. This only finds that
 * there is a fault; the host's checks then say what and where. */

/* An array of any integer type. A u64 beyond i64 becomes negative, which no index is. */
DEVICE i64 load_index(GLOBAL const u8 *array, struct row_layout at, bool is_signed, i64 row,
                      i64 column)
{
    GLOBAL const u8 *source = array + position_of(at, row, column);
    if (at.element_bytes == 8)
        return *(GLOBAL const i64 *)source;
    i64 value = at.element_bytes == 4   ? *(GLOBAL const u32 *)source
                : at.element_bytes == 2 ? *(GLOBAL const u16 *)source
                                        : *source;
    i64 range = (i64)1 << 8 * at.element_bytes;
    return is_signed && 2 * value >= range ? value - range : value;
}

/* Without offsets, the connectivity is a table. Without types, all have the mesh's one type. */
KERNEL GROUP_SIZE(GROUP) void import_cells(
    struct given_mesh mesh, GLOBAL const u8 *RESTRICT connectivity,
    struct row_layout connectivity_at, GLOBAL const u8 *RESTRICT offsets,
    struct row_layout offsets_at, GLOBAL const u8 *RESTRICT types, struct row_layout types_at,
    GLOBAL i32 *RESTRICT corners, GLOBAL i64 *RESTRICT starts, GLOBAL u8 *RESTRICT own_types,
    GLOBAL struct cells_status *status)
{
    SHARED u32 gathered[CELLS_FINDINGS];
    if (local_id(0) < CELLS_FINDINGS)
        gathered[local_id(0)] = 0;
    group_barrier();

    u32 own[CELLS_FINDINGS];
    UNROLL
    for (int finding = 0; finding < CELLS_FINDINGS; finding++)
        own[finding] = 0;
    i64 base = offsets ? load_index(offsets, offsets_at, mesh.signed_offsets, 0, 0) : 0;
    for (i64 cell = global_id(0); cell < mesh.cells; cell += group_count(0) * GROUP) {
        i64 first = cell * mesh.columns;
        i64 end = first + mesh.columns;
        if (offsets) {
            first = load_index(offsets, offsets_at, mesh.signed_offsets, cell, 0);
            end = load_index(offsets, offsets_at, mesh.signed_offsets, cell + 1, 0);
        }
        i64 type = types ? load_index(types, types_at, mesh.signed_types, cell, 0) : mesh.type;
        if (base < 0 || first < base || end < first || end > mesh.entries || type < 0 ||
            type > 255 || !type_fits((int)type, end - first)) {
            own[CELLS_FAULTY] = 1;
            continue;
        }

        for (i64 entry = first; entry < end; entry++) {
            i64 point = load_index(connectivity, connectivity_at, mesh.signed_connectivity,
                                   offsets ? entry : cell, offsets ? 0 : entry - first);
            own[CELLS_FAULTY] |= (u64)point >= (u64)mesh.points;
            corners[entry - base] = (i32)point;
        }
        if (starts)
            starts[cell] = first - base;
        if (starts && cell == mesh.cells - 1)
            starts[cell + 1] = end - base;
        if (own_types)
            own_types[cell] = (u8)type;
        if (cell == mesh.cells - 1)
            status->corner_total = end - base;

        u32 count = (u32)min(end - first, (i64)0xffffffff);
        own[CELLS_MOST_CORNERS] = max(own[CELLS_MOST_CORNERS], count);
        own[CELLS_FEWEST_CORNERS] = max(own[CELLS_FEWEST_CORNERS], ~count);
        own[CELLS_HIGHEST_TYPE] = max(own[CELLS_HIGHEST_TYPE], (u32)type);
        own[CELLS_LOWEST_TYPE] = max(own[CELLS_LOWEST_TYPE], ~(u32)type);
        own[CELLS_FAMILIES] |= count > 0 ? family_of((int)type, count) : 0;
        if (!is_locatable((int)type, count)) {
            own[CELLS_UNLOCATABLE]++;
            own[CELLS_FIRST_UNLOCATABLE] = max(own[CELLS_FIRST_UNLOCATABLE], ~(u32)cell);
        }
    }

    UNROLL
    for (int finding = 0; finding < CELLS_MAXIMA; finding++)
        atomic_max_u32(gathered + finding, own[finding]);
    atomic_add_u32(gathered + CELLS_UNLOCATABLE, own[CELLS_UNLOCATABLE]);
    atomic_or_u32(gathered + CELLS_FAMILIES, own[CELLS_FAMILIES]);
    group_barrier();
    u32 finding = local_id(0);
    if (finding < CELLS_MAXIMA)
        atomic_max_u32(status->findings + finding, gathered[finding]);
    else if (finding == CELLS_UNLOCATABLE)
        atomic_add_u32(status->findings + finding, gathered[finding]);
    else if (finding == CELLS_FAMILIES)
        atomic_or_u32(status->findings + finding, gathered[finding]);
}
