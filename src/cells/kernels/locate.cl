/* Locating points: each work-item tries the candidates of one point until a cell holds it. */

/* An output that is not wanted is null. `first_undecided` receives the lowest such row. */
KERNEL GROUP_SIZE(GROUP) void locate_points(
    TREE_PARAMETERS, GLOBAL const coordinate *RESTRICT mesh_points,
    GLOBAL const i32 *RESTRICT mesh_corners, GLOBAL const i64 *RESTRICT mesh_starts,
    GLOBAL const u8 *RESTRICT mesh_types, i64 corners_per_cell, i32 common_type,
    GLOBAL const u8 *RESTRICT points, struct batch batch, GLOBAL const u32 *RESTRICT order,
    GLOBAL u8 *cells, struct row_layout cells_at, GLOBAL u8 *parametric,
    struct row_layout parametric_at, GLOBAL u8 *weights, struct row_layout weights_at,
    GLOBAL u8 *corners, struct row_layout corners_at, GLOBAL u32 *first_undecided)
{
    if (global_id(0) >= batch.rows)
        return;
    const struct tree tree = GIVEN_TREE;
    coordinate tolerance = batch.margin;
    u32 row = row_of(order);
    struct mesh mesh = {&header->frame, mesh_points,      mesh_corners, mesh_starts,
                        mesh_types,     corners_per_cell, common_type};
    coordinate point[6];
    load_query(points, batch.at, row, SHAPE_TARGET, point);
    struct probe probe;
    struct walk walk;
    start_walk(&tree, make_probe(&header->frame, SHAPE_TARGET, point, tolerance, &probe), &walk);

    struct finding best;
    start_finding(&best, real_of(tolerance));
    for (u32 left = 0; !is_settled(&best); left &= left - 1) {
        bool tied;
        if (left == 0 && (left = next_leaf(&tree, SHAPE_TARGET, &probe, &walk, &tied)) == 0)
            break;
        try_cell(&mesh, slot_cells[4 * walk.node + trailing_zeros(left)], point, &best);
    }

    store_integer(cells, cells_at, row, 0, best.cell);
    if (best.cell == CELL_UNDECIDED && first_undecided)
        atomic_min_u32(first_undecided, row);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (parametric)
            store_real(parametric, parametric_at, row, axis, best.parametric[axis]);
    }
    int type = best.cell < 0 ? 0 : type_of(&mesh, best.cell);
    for (int corner = 0; corner < 8 && (weights || corners); corner++) {
        bool present = corner < corner_count(type);
        if (weights)
            store_real(weights, weights_at, row, corner,
                       present ? weight_of(type, corner, best.parametric) : 0);
        if (corners)
            store_integer(corners, corners_at, row, corner,
                          present ? corners_of(&mesh, best.cell)[corner] : -1);
    }
}
