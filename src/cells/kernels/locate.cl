/* Locating points, and sampling fields where they were found. */

/* The host gives each finding FINDING_BYTES. */
typedef char finding_fits[sizeof(struct finding) <= FINDING_BYTES ? 1 : -1];

/* Tries the candidates in the order of their slots, as the host does, until a cell holds it. */
DEVICE void locate(const struct tree *tree, const struct mesh *mesh, const coordinate *point,
                   real tolerance, struct finding *best)
{
    struct probe probe;
    struct walk walk;
    start_walk(tree, start_finding(mesh, point, tolerance, best, &probe), &walk);
    for (u32 left = 0; !is_settled(mesh, best); left &= left - 1) {
        bool tied;
        if (left == 0 && (left = next_leaf(tree, SHAPE_TARGET, &probe, &walk, &tied)) == 0)
            break;
        try_cell(mesh, tree->slot_cells[4 * walk.node + trailing_zeros(left)], point, best);
    }
}

/* `room` is the columns of the weights and corners, or 0. `findings`, if it is not null, keeps the
 * results for sample_field; with `again` it has earlier ones, and only the points that were outside
 * are located, now snapped onto the mesh. `first_undecided`, likewise, receives the lowest such
 * row. */
KERNEL GROUP_SIZE(GROUP) void locate_points(
    TREE_PARAMETERS, MESH_PARAMETERS, GLOBAL const u8 *RESTRICT queries, struct batch batch,
    GLOBAL const u32 *RESTRICT order, GLOBAL u8 *cells, struct row_layout cells_at,
    GLOBAL u8 *parametric, struct row_layout parametric_at, GLOBAL u8 *weights,
    struct row_layout weights_at, GLOBAL u8 *corners, struct row_layout corners_at, i64 room,
    GLOBAL struct finding *findings, u32 again, GLOBAL u32 *first_undecided)
{
    if (global_id(0) >= batch.rows)
        return;
    u32 row = row_of(order);
    if (again && findings[row].cell != CELL_OUTSIDE)
        return;
    const struct tree tree = GIVEN_TREE;
    const struct mesh mesh = GIVEN_MESH;
    coordinate point[3];
    struct finding best;
    load_vector(queries, batch.at, row, point);
    locate(&tree, &mesh, point, real_max(batch.margin, again ? SNAP_TOLERANCE : 0), &best);

    if (room > 0) {
        struct stencil stencil;
        require_room(&mesh, room, &best);
        load_stencil(&mesh, &best, &stencil);
        for (int node = 0; node < room; node++) {
            bool present = node < stencil.count;
            store_real(weights, weights_at, row, node, present ? weight_at(&stencil, node) : 0);
            store_integer(corners, corners_at, row, node, present ? stencil.nodes[node] : -1);
        }
    }
    store_integer(cells, cells_at, row, 0, best.cell);
    real at[3];
    parametric_of(&mesh, &best, at);
    store_vector(parametric, parametric_at, row, at);
    if (findings)
        findings[row] = best;
    if (first_undecided && best.cell == CELL_UNDECIDED)
        atomic_min_u32(first_undecided, row);
}

KERNEL GROUP_SIZE(GROUP) void sample_field(GLOBAL const struct tree_header *RESTRICT header,
                                           MESH_PARAMETERS,
                                           GLOBAL const struct finding *RESTRICT findings, u32 rows,
                                           GLOBAL const u8 *RESTRICT values,
                                           struct row_layout values_at, i64 columns, u32 on_cells,
                                           real fill, GLOBAL u8 *RESTRICT samples,
                                           struct row_layout samples_at)
{
    i64 row = global_id(0);
    if (row >= rows)
        return;
    const struct mesh mesh = GIVEN_MESH;
    const struct finding found = findings[row];
    struct stencil stencil;
    load_stencil(&mesh, &found, &stencil);
    for (i64 column = 0; column < columns; column++) {
        real value = found.cell < 0 ? fill
                     : on_cells     ? value_in(values, values_at, found.cell, column)
                                    : interpolate(&stencil, values, values_at, column);
        store_real(samples, samples_at, row, column, value);
    }
}
