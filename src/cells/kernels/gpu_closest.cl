/* Closest points. */

/* The items of a warp meet again after this, before they work on their cells. */
DEVICE bool next_near_slot(const struct tree *tree, const struct nearest *nearest,
                           struct walk *walk, u32 *slot)
{
    bool found = false;
    while (!found && walk->pending != 0) {
        float sides[4][6];
        float keys[4];
        load_pending(tree, walk, sides);
        UNROLL
        for (int lane = 0; lane < 4; lane++)
            keys[lane] = nearest_key(nearest, sides[lane]);
        found = take_nearest(walk, keys, nearest->reach, slot);
    }
    return found;
}

/* With `findings`, it takes only the points that were located outside. */
KERNEL GROUP_SIZE(GROUP) void find_closest(TREE_PARAMETERS, MESH_PARAMETERS,
                                           GLOBAL const u8 *RESTRICT queries, struct batch batch,
                                           GLOBAL const u32 *RESTRICT order, coordinate radius,
                                           GLOBAL const struct finding *RESTRICT findings,
                                           CONTACT_PARAMETERS)
{
    if (global_id(0) >= batch.rows)
        return;
    u32 row = row_of(order);
    if (findings && findings[row].cell != CELL_OUTSIDE)
        return;
    const struct tree tree = GIVEN_TREE;
    const struct mesh mesh = GIVEN_MESH;
    coordinate point[3];
    struct nearest nearest;
    struct walk walk;
    load_vector(queries, batch.at, row, point);
    start_descent(&tree, start_nearest(&mesh, point, radius, &nearest), &walk);
    for (u32 slot; next_near_slot(&tree, &nearest, &walk, &slot);)
        try_nearest(&mesh, slot_cells[slot], point, &nearest);

    store_integer(cells, cells_at, row, 0, nearest.cell);
    store_vector(points, points_at, row, nearest.point);
    store_real(distances, distances_at, row, 0, nearest.distance);
}
