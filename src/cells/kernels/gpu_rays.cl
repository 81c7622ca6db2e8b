/* Rays: the first hit of each, or with SIGNS the signs of distances, which counts of hits give. */

/* The items of a warp meet again after this, before they work on their cells. */
DEVICE bool next_crossed_slot(const struct tree *tree, const struct ray *ray, struct walk *walk,
                              u32 *slot)
{
    bool found = false;
    while (!found && walk->pending != 0) {
        float sides[4][6];
        float keys[4];
        load_pending(tree, walk, sides);
        UNROLL
        for (int lane = 0; lane < 4; lane++)
            keys[lane] = ray_key(ray, sides[lane]);
        found = take_nearest(walk, keys, ray->reach, slot);
    }
    return found;
}

DEVICE void cast_ray(const struct tree *tree, const struct mesh *mesh, bool can_hit,
                     struct ray *ray)
{
    struct walk walk;
    start_descent(tree, can_hit, &walk);
    for (u32 slot; next_crossed_slot(tree, ray, &walk, &slot);)
        try_ray(mesh, tree->slot_cells[slot], ray);
}

#ifndef SIGNS

KERNEL GROUP_SIZE(GROUP) void cast_rays(TREE_PARAMETERS, MESH_PARAMETERS,
                                        GLOBAL const u8 *RESTRICT origins, struct batch batch,
                                        GLOBAL const u8 *RESTRICT directions,
                                        struct row_layout directions_at, coordinate t_max,
                                        CONTACT_PARAMETERS)
{
    u32 row = (u32)global_id(0);
    if (row >= batch.rows)
        return;
    const struct tree tree = GIVEN_TREE;
    const struct mesh mesh = GIVEN_MESH;
    coordinate point[3];
    coordinate direction[3];
    struct ray ray;
    load_vector(origins, batch.at, row, point);
    load_vector(directions, directions_at, row, direction);
    cast_ray(&tree, &mesh, start_ray(&mesh, point, direction, t_max, &ray), &ray);
    end_ray(&mesh, &ray, point);

    store_integer(cells, cells_at, row, 0, ray.cell);
    store_vector(points, points_at, row, point);
    store_real(distances, distances_at, row, 0, ray.t);
}

#else

/* A point is inside if a ray from it crosses the surface an odd number of times. */
KERNEL GROUP_SIZE(GROUP) void sign_distances(TREE_PARAMETERS, MESH_PARAMETERS,
                                             GLOBAL const u8 *RESTRICT queries, struct batch batch,
                                             GLOBAL const u32 *RESTRICT order, GLOBAL u8 *distances,
                                             struct row_layout distances_at)
{
    if (global_id(0) >= batch.rows)
        return;
    u32 row = row_of(order);
    coordinate distance = load_coordinate(distances, distances_at, row, 0);
    if (distance == 0 || distance == INFINITY)
        return;
    const struct tree tree = GIVEN_TREE;
    const struct mesh mesh = GIVEN_MESH;
    coordinate point[3];
    struct ray ray;
    load_vector(queries, batch.at, row, point);
    for (int attempt = 0; start_count(&mesh, point, attempt, &ray); attempt++) {
        cast_ray(&tree, &mesh, true, &ray);
        if (!ray.doubtful)
            break;
    }
    if (ray.crossings % 2 == 1)
        store_real(distances, distances_at, row, 0, -distance);
}

#endif
