/* The closest point of the mesh to a query. A solid is at no distance from the points in it. */

struct nearest {
    coordinate point[3]; /* NaN while there is no cell */
    coordinate distance; /* infinite, likewise */
    i32 cell;

    real limit;    /* the same distance in the frame's units, or the most that it may be */
    real rounding; /* of that */
    coordinate radius;

    /* For searching the tree. */
    struct probe probe;
    float reach; /* squared */
    float bulge;
};

DEVICE void set_limit(struct nearest *nearest, real limit, real rounding)
{
    nearest->limit = limit;
    nearest->rounding = rounding;
    nearest->reach = reach_of((float)real_min(limit + 2 * rounding, 4 * LOCAL_FAR));
}

/* False if the point can find nothing. */
DEVICE bool start_nearest(const struct mesh *mesh, const coordinate *point, coordinate radius,
                          struct nearest *nearest)
{
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        nearest->point[axis] = NAN;
    nearest->distance = INFINITY;
    nearest->cell = CELL_OUTSIDE;
    nearest->radius = radius;
    real limit = scaled_difference(mesh->frame, radius, 0);
    set_limit(nearest, limit, 0);
    point_probe(mesh->frame, SHAPE_TARGET, point, 0, &nearest->probe);
    nearest->bulge = mesh->bulge;
    return is_finite_vector(point);
}

/* No cell within these bounds has a smaller squared distance. */
DEVICE lanes nearest_key(const struct nearest *nearest, const lanes *bounds)
{
    lanes side[6];
    widen_for_bulge(nearest->bulge, bounds, side);
    return distance_squared(&nearest->probe, side);
}

DEVICE_NOINLINE void approach_curved_faces(const struct mesh *mesh, const struct cell *cell,
                                           const coordinate *point, struct spot *spot)
{
    struct map map;
    for (int index = 0; index < 6; index++) {
        struct patch patch;
        if (load_patch(mesh, cell, index, point, &map, &patch))
            approach_patch(&patch, spot);
    }
}

/* Gives the vertex that the spot is at, if the cell is made of vertices, and otherwise -1. */
DEVICE i32 approach_cell(const struct mesh *mesh, const struct cell *cell, const coordinate *point,
                         struct spot *spot)
{
    if (MESH_HAS(FAMILY_TRIANGLE) && cell->family == FAMILY_TRIANGLE) {
        real corners[3][3];
        UNROLL
        for (int corner = 0; corner < 3; corner++)
            load_corner(mesh, cell->corners[corner], point, corners[corner]);
        approach_triangle(corners[0], corners[1], corners[2], spot);
        return -1;
    }
    if (MESH_HAS(SOLID_FAMILIES) && (cell->family & SOLID_FAMILIES)) {
        struct finding found;
        solve_cell(mesh, cell, point, 0, &found);
        if (found.excess <= 0) {
            start_spot(spot, 0);
            spot->size = 0;
            return -1;
        }
    }
    if (MESH_HAS(STRAIGHT_FACES & ~FAMILY_TRIANGLE) && (cell->family & STRAIGHT_FACES)) {
        approach_straight_faces(mesh, cell, point, spot);
    } else if (MESH_HAS(CURVED_FACES) && (cell->family & CURVED_FACES)) {
        approach_curved_faces(mesh, cell, point, spot);
    } else if (MESH_HAS(LINE_FAMILIES) && (cell->family & LINE_FAMILIES)) {
        real length;
        i32 part = approach_lines(mesh, cell, point, spot, &length);
        return part >= 0 && cell->family == FAMILY_VERTICES ? cell->corners[part] : -1;
    }
    return -1;
}

/* Distances that only rounding tells apart are a tie, which goes to the lower id. */
DEVICE void try_nearest(const struct mesh *mesh, i32 id, const coordinate *point,
                        struct nearest *nearest)
{
    if (nearest->limit == 0 && nearest->cell >= 0 && id > nearest->cell)
        return;
    struct cell cell;
    struct spot spot;
    load_cell(mesh, id, &cell);
    start_spot(&spot, nearest->limit * (1 + 0x1p-40) + 0x1p-40);
    i32 vertex = approach_cell(mesh, &cell, point, &spot);

    real distance = sqrt(spot.squared);
    real margin = real_max(rounding_of(spot.size), nearest->rounding);
    bool wins_tie = nearest->cell < 0 || id < nearest->cell;
    if (spot.size < 0 ||
        !(wins_tie ? distance <= nearest->limit + margin : distance < nearest->limit - margin))
        return;
    real scale = mesh->frame->scale;
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        nearest->point[axis] = vertex >= 0 ? mesh->points[3 * (i64)vertex + axis]
                                           : point[axis] + spot.offset[axis] / scale;
    nearest->distance = real_min(distance / scale, nearest->radius);
    nearest->cell = id;
    set_limit(nearest, distance, rounding_of(spot.size));
}
