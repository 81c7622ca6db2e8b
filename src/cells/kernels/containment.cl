/* Locating a point in a cell. Each solver fills in a finding, whose excess it need only work out
 * if that is within the tolerance. */

/* A point's place in a cell. */
struct finding {
    real excess;    /* how far outside it lies, in parametric units, less the rounding */
    real allowance; /* for that rounding */
    real parametric[3];
    real tolerance;
    i32 cell;
    i32 part; /* of a cell that has several: the vertex, segment, triangle or tetrahedron */
    i32 dimension;
};

DEVICE void load_grain(const struct mesh *mesh, const coordinate *point, real *grain)
{
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        grain[axis] = grain_at(mesh, point[axis]);
}

DEVICE void keep_if_better(struct finding *found, int shape, const real *at, const real *allowances,
                           i32 part)
{
    real excess = excess_of(shape, at, allowances);
    if (!(excess < found->excess))
        return;
    found->excess = excess;
    found->allowance = allowances[0] + allowances[1] + allowances[2];
    found->parametric[0] = at[0];
    found->parametric[1] = at[1];
    found->parametric[2] = dimension_of(shape) == 3 ? at[2] : 0;
    found->part = part;
}

/* Gives the excess in a tetrahedron, without the allowance. */
DEVICE real solve_edges(const real *first, const real *r, const real *s, const real *t,
                        struct inverse *inverse, real *at)
{
    invert(r, s, t, inverse);
    UNROLL
    for (int row = 0; row < 3; row++)
        at[row] = -dot_of(inverse->rows[row], first) * inverse->factor;
    return real_max(real_max(-at[0], real_max(-at[1], -at[2])), at[0] + at[1] + at[2] - 1);
}

/* A tetrahedron, or a triangle with its normal as a third edge. */
DEVICE void solve_simplex(const struct mesh *mesh, int shape, GLOBAL const i32 *corners, i32 part,
                          const coordinate *point, struct finding *found)
{
    real first[3];
    real edges[3][3];
    load_corner(mesh, corners[0], point, first);
    UNROLL
    for (int edge = 0; edge < dimension_of(shape); edge++) {
        load_corner(mesh, corners[edge + 1], point, edges[edge]);
        subtract(edges[edge], first, edges[edge]);
    }
    if (shape == TRIANGLE)
        normal_of(edges[0], edges[1], edges[2]);
    struct inverse inverse;
    real at[3];
    real excess = solve_edges(first, edges[0], edges[1], edges[2], &inverse, at);
    if (!(excess <= 2 * found->tolerance + 3 * MAX_ALLOWANCE))
        return;

    real rounding[3];
    real noise[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        rounding[axis] =
            rounding_of(fabs(edges[0][axis]) + fabs(edges[1][axis]) + fabs(edges[2][axis]));
        noise[axis] = rounding[axis] + grain_at(mesh, point[axis]);
    }
    bool has_volume = dot_bound(inverse.rows[0], rounding) * fabs(inverse.factor) < 1;
    real allowances[3];
    allowances_of(&inverse, noise, allowances);
    if (has_volume)
        keep_if_better(found, shape, at, allowances, part);
}

/* On a collapsed edge or face, the coordinates along it are arbitrary. This moves such a root onto
 * the cell, if the map is as near zero there as the other coordinates' rounding allows. */
DEVICE void pull_inside(const struct map *map, int side, struct root *root)
{
    bool solid = dimension_of(map->shape) == 3;
    real at[3];
    real x[3];
    real left = 1; /* of the sum that a slanted face allows */
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        bool slanted = axis < 2 ? is_triangular(map->shape) : map->shape == TETRA;
        at[axis] = axis == 2 && !solid ? 0 : clamp_to(root->at[axis], 0, slanted ? left : 1);
        x[axis] = axis == 2 && !solid ? 0 : 2 * at[axis] - 1;
        left -= at[axis];
    }
    struct tangent tangent;
    evaluate(map, side, x, &tangent);
    if (largest_of(tangent.value) <= 2 * slack_at(map, &tangent, root))
        copy_vector(at, root->at);
}

/* At a concave corner a linear cell's map folds, and covers a region outside the cell's outline
 * twice: once the right way round, and once mirrored. Gives how deep in that region the point is.
 */
DEVICE real depth_in_fold(const struct map *map)
{
    int corners = dimension_of(map->shape) == 3 ? 8 : 4;
    real middle = is_triangular(map->shape) ? -0.375 : 0;
    real orientation = 0;
    real depth = 0;
    for (int corner = -1; corner < corners; corner++) {
        struct root root = {{0}, {0}, {0}, 0};
        root.x[0] = corner < 0 ? middle : corner & 1 ? 1 : -1;
        root.x[1] = corner < 0 ? middle : corner & 2 ? 1 : -1;
        root.x[2] = corner < 0 || corners == 4 ? 0 : corner & 4 ? 1 : -1;
        struct tangent tangent;
        real normal[3];
        evaluate(map, 2, root.x, &tangent);
        cross_of(tangent.slopes[0], tangent.slopes[1], normal);
        real jacobian = dot_of(normal, tangent.slopes[2]);
        orientation = corner < 0 ? 1 / jacobian : orientation;
        if (jacobian * orientation < -0x1p-30 && newton(map, 2, &root) &&
            root.factor * orientation < 0)
            depth = real_max(depth_of(map->shape, &root), depth);
    }
    return depth;
}

DEVICE void solve_map(const struct mesh *mesh, struct map *map, int side, const coordinate *point,
                      struct finding *found)
{
    real grain[3];
    load_grain(mesh, point, grain);
    measure_map(map, side, grain);
    if (side < 4 && dimension_of(map->shape) == 2) {
        real middle = is_triangular(map->shape) ? -0.375 : 0;
        const real x[3] = {middle, middle, 0};
        struct tangent tangent;
        real normal[3];
        evaluate(map, side, x, &tangent);
        normal_of(tangent.slopes[0], tangent.slopes[1], normal);
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            map->of[axis][side * side] = 2 * normal[axis];
    }
    struct search search;
    struct root root = {{0}, {0}, {0}, 0};
    start_search(&search, found->tolerance);
    while (found->excess > 0 && next_root(map, side, &search, &root)) {
        if (is_singular(&root))
            pull_inside(map, side, &root);
        keep_if_better(found, map->shape, root.at, root.allowances, 0);
    }
    bool one_to_one = search.boxes == 1 && search.level < 0;
    if (side == 2 && !one_to_one && found->excess <= found->tolerance) {
        real depth = depth_in_fold(map);
        found->excess = depth > 0 ? real_max(found->excess, depth) : found->excess;
    }
}

DEVICE_NOINLINE void solve_trilinear(const struct mesh *mesh, const struct cell *cell,
                                     const coordinate *point, struct finding *found)
{
    struct map map;
    load_trilinear(mesh, cell, point, &map);
    solve_map(mesh, &map, 2, point, found);
}

DEVICE_NOINLINE void solve_quadratic(const struct mesh *mesh, const struct cell *cell,
                                     const coordinate *point, struct finding *found)
{
    i32 points[NODES];
    struct map map;
    list_nodes(cell, points);
    load_quadratic(mesh, cell->type, points, point, &map);
    solve_map(mesh, &map, 3, point, found);
}

DEVICE_NOINLINE void solve_cubic(const struct mesh *mesh, const struct cell *cell,
                                 const coordinate *point, struct finding *found)
{
    i32 points[NODES];
    struct map map;
    list_nodes(cell, points);
    load_curved(mesh, TRIQUADRATIC_PYRAMID, 4, points, point, &map);
    solve_map(mesh, &map, 4, point, found);
}

DEVICE_NOINLINE void solve_polygon(const struct mesh *mesh, const struct cell *cell,
                                   const coordinate *point, struct finding *found)
{
    for (i32 part = 0; part < facet_count(mesh, cell->id) && found->excess > 0; part++)
        solve_simplex(mesh, TRIANGLE, facet_of(mesh, cell->id, part), part, point, found);
}

DEVICE void solve_lines(const struct mesh *mesh, const struct cell *cell, const coordinate *point,
                        struct finding *found)
{
    struct spot spot;
    real length = 0;
    real grain[3];
    start_spot(&spot, INFINITY);
    found->part = approach_lines(mesh, cell, point, &spot, &length);
    load_grain(mesh, point, grain);
    real noise = 2 * (largest_of(grain) + rounding_of(length));
    real beyond = sqrt(spot.squared) - noise;
    found->excess = found->part < 0 ? NOWHERE : beyond <= 0 ? 0 : beyond / length;
    found->allowance = real_min(noise / length, MAX_ALLOWANCE);
    found->parametric[0] = spot.along;
}

/* The points of one of the two triangles of a polyhedron's facet. The second may have -1. */
DEVICE void list_part(const struct mesh *mesh, i32 cell, i32 part, i32 *points)
{
    GLOBAL const i32 *facet = facet_of(mesh, cell, part / 2);
    points[0] = facet[0];
    points[1] = facet[1 + (part & 1)];
    points[2] = facet[2 + (part & 1)];
}

/* For interpolation, each triangle of a polyhedron makes a tetrahedron with the mean of its points.
 * Where those overlap, in a concave cell, the one whose triangle is nearest serves. */
DEVICE bool choose_part(const struct mesh *mesh, const struct cell *cell, const coordinate *point,
                        const real *centre, struct finding *found)
{
    real best = NOWHERE;
    for (i32 part = 0; part < 2 * facet_count(mesh, cell->id); part++) {
        i32 points[3];
        list_part(mesh, cell->id, part, points);
        if (points[2] < 0)
            continue;
        real edges[3][3];
        for (int edge = 0; edge < 3; edge++) {
            load_corner(mesh, points[edge], point, edges[edge]);
            subtract(edges[edge], centre, edges[edge]);
        }
        struct inverse inverse;
        real at[3];
        real excess = solve_edges(centre, edges[0], edges[1], edges[2], &inverse, at);
        real rank = excess > 0x1p-30 ? excess : -(at[0] + at[1] + at[2]);
        real size = largest_of(edges[0]) * largest_of(edges[1]) * largest_of(edges[2]);
        /* A tetrahedron with next to no volume serves only if no other does. */
        rank += size * fabs(inverse.factor) > 0x1p40 ? 4 : 0;
        if (rank < best) {
            best = rank;
            found->part = part;
            copy_vector(at, found->parametric);
        }
    }
    return best < NOWHERE;
}

/* It holds the points on its faces, and those from which a ray crosses them an odd number of times.
 */
DEVICE_NOINLINE void solve_polyhedron(const struct mesh *mesh, const struct cell *cell,
                                      const coordinate *point, struct finding *found)
{
    real centre[3] = {0, 0, 0};
    real low[3] = {INFINITY, INFINITY, INFINITY};
    real high[3] = {-INFINITY, -INFINITY, -INFINITY};
    for (i64 corner = 0; corner < cell->count; corner++) {
        real offset[3];
        load_corner(mesh, cell->corners[corner], point, offset);
        for (int axis = 0; axis < 3; axis++) {
            centre[axis] += offset[axis] / (real)cell->count;
            low[axis] = real_min(offset[axis], low[axis]);
            high[axis] = real_max(offset[axis], high[axis]);
        }
    }
    real grain[3];
    load_grain(mesh, point, grain);
    subtract(high, low, high);
    real size = largest_of(high);
    real noise = 2 * (largest_of(grain) + rounding_of(size));

    struct spot spot;
    start_spot(&spot, found->tolerance * size + noise);
    approach_straight_faces(mesh, cell, point, &spot);
    real excess = spot.size < 0 ? NOWHERE : (sqrt(spot.squared) - noise) / size;
    bool inside = false;
    for (int attempt = 0; attempt < COUNT_ATTEMPTS && excess > 0; attempt++) {
        struct ray ray;
        aim_count(point, attempt, &ray);
        cross_straight_faces(mesh, cell, &ray);
        inside = ray.crossings % 2 == 1;
        if (!ray.doubtful)
            break;
    }
    if ((inside || excess <= found->tolerance) && choose_part(mesh, cell, point, centre, found)) {
        found->excess = inside ? 0 : excess;
        found->allowance = real_min(noise / size, MAX_ALLOWANCE);
    }
}

DEVICE void clear_finding(struct finding *finding, real tolerance)
{
    finding->excess = NOWHERE;
    finding->allowance = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        finding->parametric[axis] = 0;
    finding->tolerance = tolerance;
    finding->cell = CELL_OUTSIDE;
    finding->part = 0;
    finding->dimension = 0;
}

DEVICE void solve_cell(const struct mesh *mesh, const struct cell *cell, const coordinate *point,
                       real tolerance, struct finding *found)
{
    u32 family = cell->family;
    clear_finding(found, tolerance);
    found->cell = cell->id;
    found->dimension = dimension_among(family);
    if (MESH_HAS(FAMILY_TETRA) && family == FAMILY_TETRA)
        solve_simplex(mesh, TETRA, cell->corners, 0, point, found);
    else if (MESH_HAS(FAMILY_TRIANGLE) && family == FAMILY_TRIANGLE)
        solve_simplex(mesh, TRIANGLE, cell->corners, 0, point, found);
    else if (MESH_HAS(FAMILY_QUAD | FAMILY_TRILINEAR) &&
             (family & (FAMILY_QUAD | FAMILY_TRILINEAR)))
        solve_trilinear(mesh, cell, point, found);
    else if (MESH_HAS(FAMILY_CUBIC_SOLID) && family == FAMILY_CUBIC_SOLID)
        solve_cubic(mesh, cell, point, found);
    else if (MESH_HAS(CURVED_FACES & ~FAMILY_CUBIC_SOLID) && (family & CURVED_FACES))
        solve_quadratic(mesh, cell, point, found);
    else if (MESH_HAS(FAMILY_POLYGON) && family == FAMILY_POLYGON)
        solve_polygon(mesh, cell, point, found);
    else if (MESH_HAS(FAMILY_POLYHEDRON) && family == FAMILY_POLYHEDRON)
        solve_polyhedron(mesh, cell, point, found);
    else if (MESH_HAS(LINE_FAMILIES) && (family & LINE_FAMILIES))
        solve_lines(mesh, cell, point, found);
}

/* False if no cell can hold the point. Otherwise its candidates are those of a SHAPE_TARGET. */
DEVICE bool start_finding(const struct mesh *mesh, const coordinate *point, real tolerance,
                          struct finding *best, struct probe *probe)
{
    clear_finding(best, tolerance);
    const coordinate query[6] = {point[0], point[1], point[2], 0, 0, 0};
    bool valid = make_probe(mesh->frame, SHAPE_TARGET, query, tolerance, probe);
    probe->extra[0] += mesh->bulge;
    return valid;
}

/* Whether a cell of the highest dimension truly holds the point, so that no other need be tried. */
DEVICE bool is_settled(const struct mesh *mesh, const struct finding *best)
{
    return best->excess <= 0 && best->dimension == mesh->dimension;
}

/* A higher dimension wins, then the cell that the point is least outside, then the first. */
DEVICE void try_cell(const struct mesh *mesh, i32 id, const coordinate *point, struct finding *best)
{
    struct cell cell;
    load_cell(mesh, id, &cell);
    if (MESH_HAS(FAMILY_UNKNOWN | FAMILY_POLYHEDRON) && cell.family == FAMILY_UNKNOWN &&
        best->cell < 0)
        best->cell = CELL_UNDECIDED;
    struct finding found;
    solve_cell(mesh, &cell, point, best->tolerance, &found);
    if (!(found.excess <= best->tolerance) || found.dimension < best->dimension)
        return;
    if (found.dimension > best->dimension || (best->excess > 0 && found.excess < best->excess))
        *best = found;
}
