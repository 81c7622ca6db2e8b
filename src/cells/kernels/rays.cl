/* Where a ray meets cells: the first hit, or how many there are.
 *
 * Triangles are tested as by Woop, Benthin and Wald: each corner is projected along the ray, and
 * the signs of three determinants tell whether the ray is inside. A corner's projection is the same
 * in every triangle that has it, and the signs are exact, so no ray slips between two of them.
 * Warped and curved faces overlap their neighbours by as much as rounding could open between them.
 *
 * A ray's length is measured as depth: the distance along the axis on which it moves fastest. */

#define COUNT_ATTEMPTS 8

struct ray {
    coordinate origin[3];
    coordinate direction[3];
    real step[3];     /* the direction, for one unit of depth */
    real frame[3][3]; /* rows that give a point's two coordinates across the ray, and its depth */
    real depth;       /* of the best hit, or the most that one may have */
    real rounding;    /* of that depth */
    coordinate t;     /* the limit, and after end_ray the result */
    i32 cell;

    bool counts;   /* every hit is counted, and none ends the ray */
    bool doubtful; /* one was on an edge or a graze, so the count means nothing */
    u32 crossings;

    /* For searching the tree: a small box that holds the ray's point at the depth `start`, and
     * sweeps on from there. `extra` is 1 / step. */
    struct probe probe;
    real start;
    float reach; /* from `start` */
    float bulge;
    bool has_rim; /* see rim_clearance */
};

DEVICE void set_reach(struct ray *ray)
{
    real reach = real_min(ray->depth + 2 * ray->rounding - ray->start, 0x1p50);
    ray->reach = (float)(reach + (fabs(reach) + rounding_of(ray->start)) * SLACK);
}

/* All that the tests of cells need. False if the ray has no direction, or is not finite. */
DEVICE bool aim_ray(const coordinate *origin, const coordinate *direction, struct ray *ray)
{
    copy_vector(origin, ray->origin);
    copy_vector(direction, ray->direction);
    ray->depth = INFINITY;
    ray->rounding = 0;
    ray->cell = CELL_OUTSIDE;
    ray->counts = false;
    ray->doubtful = false;
    ray->crossings = 0;
    real speed = largest_of(direction);
    if (!(is_finite_vector(origin) && is_finite_vector(direction) && speed > 0))
        return false;

    /* Scaled exactly, so that a corner which the ray is aimed at projects onto it exactly. */
    real scale = speed > 0x1p100 ? 0x1p-600 : speed < 0x1p-100 ? 0x1p600 : 1;
    scale = speed * scale > 0x1p200    ? scale * 0x1p-300
            : speed * scale < 0x1p-200 ? scale * 0x1p300
                                       : scale;
    int major = fabs(direction[0]) == speed ? 0 : fabs(direction[1]) == speed ? 1 : 2;
    real d[3]; /* from the major axis on */
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        ray->step[axis] = direction[axis] / speed;
        d[axis] = scale * (major == 0   ? direction[axis]
                           : major == 1 ? direction[(axis + 1) % 3]
                                        : direction[(axis + 2) % 3]);
    }
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int turn = (axis + 3 - major) % 3;
        ray->frame[0][axis] = turn == 0 ? -d[1] : turn == 1 ? d[0] : 0;
        ray->frame[1][axis] = turn == 0 ? -d[2] : turn == 2 ? d[0] : 0;
        ray->frame[2][axis] = turn == 0 ? ray->step[axis] : 0;
    }
    return true;
}

/* Floats could not place a distant origin finely enough, so the probe starts near the mesh. */
DEVICE bool make_ray_probe(const struct mesh *mesh, struct ray *ray)
{
    GLOBAL const struct frame *frame = mesh->frame;
    real lows[3];
    real highs[3];
    real sizes[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        lows[axis] = scaled_difference(frame, frame->bounds[2 * axis], ray->origin[axis]);
        highs[axis] = scaled_difference(frame, frame->bounds[2 * axis + 1], ray->origin[axis]);
        sizes[axis] =
            scaled_difference(frame, frame->bounds[2 * axis + 1], frame->bounds[2 * axis]);
    }
    real nearest = real_min(dot_of(ray->frame[2], lows), dot_of(ray->frame[2], highs));
    ray->start = real_max(nearest * (1 - 0x1p-48) - mesh->bulge * largest_of(sizes), 0);
    ray->bulge = mesh->bulge;
    ray->has_rim = has_rim(frame);
    set_reach(ray);

    bool lost = false;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        real step = ray->step[axis];
        real from = scaled_difference(frame, ray->origin[axis], frame->origin[axis]);
        real centre = from + ray->start * step;
        real width =
            rounding_of(fabs(from) + ray->start * fabs(step)) + fabs(centre) * SLACK + 0x1p-58;
        bool far = !(fabs(centre) + width < LOCAL_FAR);
        lost = lost || (far && !(fabs(centre) < 2 * width));
        ray->probe.side[2 * axis] = far ? -0x1p55F : (float)(centre - width);
        ray->probe.side[2 * axis + 1] = far ? 0x1p55F : (float)(centre + width);
        ray->probe.extra[axis] = fabs(step) < 0x1p-100 ? 0x1p100F : 1 / (float)step;
    }
    return !lost || ray->has_rim;
}

/* False if the ray can hit nothing. */
DEVICE bool start_ray(const struct mesh *mesh, const coordinate *origin,
                      const coordinate *direction, coordinate t_max, struct ray *ray)
{
    ray->t = t_max;
    if (!aim_ray(origin, direction, ray))
        return false;
    ray->depth = scaled_difference(mesh->frame, t_max * largest_of(direction), 0);
    ray->rounding = rounding_of(ray->depth);
    return make_ray_probe(mesh, ray);
}

/* Each attempt has a direction of its own, along which no mesh is likely to be laid out. */
DEVICE bool aim_count(const coordinate *point, int attempt, struct ray *ray)
{
    const coordinate direction[3] = {attempt % 2 == 0 ? 1.0 : -1.0,
                                     0.3819660112501051 - 0.1414213562373095 * attempt,
                                     -0.2718281828459045 + 0.1732050807568877 * attempt};
    bool aimed = aim_ray(point, direction, ray);
    ray->counts = true;
    return aimed;
}

/* Starts a ray that counts the faces between a point and infinity. If it ends doubtful, try the
 * next attempt. False once there is none, which leaves the last one's count. */
DEVICE bool start_count(const struct mesh *mesh, const coordinate *point, int attempt,
                        struct ray *ray)
{
    return attempt < COUNT_ATTEMPTS && aim_count(point, attempt, ray) && make_ray_probe(mesh, ray);
}

/* Where the ray enters these bounds. It is beyond any reach if it misses them. */
DEVICE lanes ray_key(const struct ray *ray, const lanes *bounds)
{
    lanes side[6];
    widen_for_bulge(ray->bulge, bounds, side);
    lanes enter = lanes_of(0);
    lanes leave = lanes_of(0x1p50F);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        lanes first = (side[2 * axis] - ray->probe.side[2 * axis + 1]) * ray->probe.extra[axis];
        lanes second = (side[2 * axis + 1] - ray->probe.side[2 * axis]) * ray->probe.extra[axis];
        enter = lanes_max(enter, lanes_min(first, second));
        leave = lanes_min(leave, lanes_max(first, second));
    }
    lanes miss = lanes_max(enter - leave * (1 + SLACK), side[0] - side[1]);
    lanes key = lanes_max(miss * 0x1p120F, enter);
    return ray->has_rim ? lanes_min(key, rim_clearance(side) * -0x1p120F) : key;
}

/* Depths that only rounding tells apart are a tie, which goes to the lower id. */
DEVICE void offer_hit(struct ray *ray, i32 cell, real depth, real rounding)
{
    if (ray->counts) {
        ray->crossings += depth > 0;
        return;
    }
    real margin = real_max(rounding, ray->rounding);
    bool wins_tie = ray->cell < 0 || cell < ray->cell;
    if (!(depth >= -rounding &&
          (wins_tie ? depth <= ray->depth + margin : depth < ray->depth - margin)))
        return;
    ray->cell = cell;
    ray->depth = real_max(depth, 0);
    ray->rounding = rounding;
    set_reach(ray);
}

DEVICE void project(const struct ray *ray, const real *offset, real *projected)
{
    UNROLL
    for (int row = 0; row < 3; row++)
        projected[row] = dot_of(ray->frame[row], offset);
}

/* The corners are projected. A triangle that is seen edge on is not hit. */
DEVICE void cross_triangle(const real *a, const real *b, const real *c, i32 cell, struct ray *ray)
{
    real u = determinant(b[0], b[1], c[0], c[1]);
    real v = determinant(c[0], c[1], a[0], a[1]);
    real w = determinant(a[0], a[1], b[0], b[1]);
    real least = real_min(u, real_min(v, w));
    real most = real_max(u, real_max(v, w));
    if ((least < 0 && most > 0) || u + v + w == 0)
        return;
    real depth = a[2] + (v * (b[2] - a[2]) + w * (c[2] - a[2])) / (u + v + w);
    const real depths[3] = {a[2], b[2], c[2]};
    ray->doubtful = ray->doubtful || (depth > 0 && (least == 0 || most == 0));
    offer_hit(ray, cell, depth, 2 * rounding_of(largest_of(depths)));
}

/* A hit is a root of the patch less the ray. `side` is 2 for a bilinear patch, and otherwise 3. */
DEVICE void cross_patch(const struct patch *patch, int side, i32 cell, struct ray *ray)
{
    struct map map;
    map.shape = patch->shape;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        UNROLL
        for (int term = 0; term < side * side * side; term++)
            map.of[axis][term] =
                term < side * side ? patch->of[axis][term + (3 - side) * (term / side)] : 0;
    }
    const real exact[3] = {0, 0, 0};
    measure_map(&map, side, exact);
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        map.of[axis][side * side] = -ray->step[axis];

    struct search search;
    struct root root = {{0}, {0}, {0}, 0};
    start_search(&search, 0);
    while (next_root(&map, side, &search, &root)) {
        const real at[3] = {root.at[0], root.at[1], 0};
        if (excess_of(map.shape, at, root.allowances) > 0)
            continue;
        ray->doubtful = ray->doubtful || (root.at[2] > 0 && depth_of(map.shape, &root) <= 0);
        if (search.owns_root || !ray->counts)
            offer_hit(ray, cell, root.at[2],
                      2 * real_min(root.allowances[2], 0x1p10 * largest_of(map.rounding)));
    }
    ray->doubtful = ray->doubtful || !search.proven;
}

DEVICE_NOINLINE void cross_warped_face(const struct face *face, i32 cell, struct ray *ray)
{
    struct patch patch;
    patch_of_face(face, &patch);
    cross_patch(&patch, 2, cell, ray);
}

DEVICE_NOINLINE void cross_curved_faces(const struct mesh *mesh, const struct cell *cell,
                                        struct ray *ray)
{
    struct map map;
    for (int index = 0; index < 6; index++) {
        struct patch patch;
        if (load_patch(mesh, cell, index, ray->origin, &map, &patch))
            cross_patch(&patch, 3, cell->id, ray);
    }
}

DEVICE_NOINLINE void cross_straight_faces(const struct mesh *mesh, const struct cell *cell,
                                          struct ray *ray)
{
    i64 count = face_count(mesh, cell);
    for (i64 index = 0; index < count; index++) {
        struct face face;
        load_face(mesh, cell, index, ray->origin, &face);
        if (MESH_HAS(QUAD_FACES) && face.count == 4)
            classify_quad(&face);
        if (MESH_HAS(QUAD_FACES) && face.warped) {
            cross_warped_face(&face, cell->id, ray);
            continue;
        }
        real corners[4][3];
        UNROLL
        for (int corner = 0; corner < 4; corner++)
            project(ray, face.corners[corner], corners[corner]);
        for (int left = face.count; left >= 3; left--) {
            cross_triangle(corners[0], corners[1], corners[2], cell->id, ray);
            copy_vector(corners[3], corners[1]);
        }
    }
}

DEVICE void cross_triangle_cell(const struct mesh *mesh, GLOBAL const i32 *points, i32 cell,
                                struct ray *ray)
{
    real corners[3][3];
    UNROLL
    for (int corner = 0; corner < 3; corner++) {
        real offset[3];
        load_corner(mesh, points[corner], ray->origin, offset);
        project(ray, offset, corners[corner]);
    }
    cross_triangle(corners[0], corners[1], corners[2], cell, ray);
}

/* A solid is hit on its faces. Vertices and lines are never hit. */
DEVICE void try_ray(const struct mesh *mesh, i32 id, struct ray *ray)
{
    struct cell cell;
    load_cell(mesh, id, &cell);
    if (MESH_HAS(FAMILY_TRIANGLE) && cell.family == FAMILY_TRIANGLE)
        cross_triangle_cell(mesh, cell.corners, id, ray);
    else if (MESH_HAS(STRAIGHT_FACES & ~FAMILY_TRIANGLE) && (cell.family & STRAIGHT_FACES))
        cross_straight_faces(mesh, &cell, ray);
    else if (MESH_HAS(CURVED_FACES) && (cell.family & CURVED_FACES))
        cross_curved_faces(mesh, &cell, ray);
}

/* Sets ray->t, and gives the point there: infinity and NaN after a miss. */
DEVICE void end_ray(const struct mesh *mesh, struct ray *ray, coordinate *point)
{
    bool hit = ray->cell >= 0;
    real t = ray->depth / mesh->frame->scale / largest_of(ray->direction);
    ray->t = hit ? real_min(t, ray->t) : INFINITY;
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        point[axis] = hit ? ray->origin[axis] + ray->t * ray->direction[axis] : NAN;
}
