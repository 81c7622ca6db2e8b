/* Locating a point in a cell.
 *
 * Corners are taken relative to the point, so that precision follows the cell's size and not its
 * distance from the origin. A tetrahedron is solved directly. Every other type is a trilinear map
 * of the unit cube, solved by Newton's method; a surface is given its normal as a third axis. */

/* Those of ferry_cell_type. */
enum {
    TRIANGLE = 5,
    PIXEL = 8,
    QUAD,
    TETRA,
    VOXEL,
    HEXAHEDRON,
    WEDGE,
    PYRAMID
};

enum {
    CELL_OUTSIDE = -1,
    CELL_UNDECIDED = -2,
    NEWTON_STEPS = 24
};

/* However thin a cell is, rounding excuses no more than this much of it. */
#define MAX_ALLOWANCE 0x1p-10F

#define NOWHERE 0x1p100F

/* The copy of a mesh. Where all the cells are alike, `starts` and `types` are null. */
struct mesh {
    GLOBAL const struct frame *frame;
    GLOBAL const coordinate *points;
    GLOBAL const i32 *corners;
    GLOBAL const i64 *starts;
    GLOBAL const u8 *types;
    i64 corners_per_cell;
    i32 type;
};

/* The best cell so far for one point. */
struct finding {
    real excess; /* how far outside the cell it lies, in parametric units, less the rounding */
    real parametric[3];
    i32 cell;
};

/* 0 for a type in which points cannot be located. */
DEVICE int corner_count(int type)
{
    switch (type) {
    case TRIANGLE:
        return 3;
    case PIXEL:
    case QUAD:
    case TETRA:
        return 4;
    case PYRAMID:
        return 5;
    case WEDGE:
        return 6;
    case VOXEL:
    case HEXAHEDRON:
        return 8;
    default:
        return 0;
    }
}

DEVICE int type_of(const struct mesh *mesh, i32 cell)
{
    return mesh->types ? mesh->types[cell] : mesh->type;
}

DEVICE GLOBAL const i32 *corners_of(const struct mesh *mesh, i32 cell)
{
    return mesh->corners + (mesh->starts ? mesh->starts[cell] : cell * mesh->corners_per_cell);
}

DEVICE real real_max(real a, real b)
{
    return a > b ? a : b;
}

DEVICE real dot_of(const real *a, const real *b)
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

DEVICE void cross_of(const real *a, const real *b, real *product)
{
    product[0] = a[1] * b[2] - a[2] * b[1];
    product[1] = a[2] * b[0] - a[0] * b[2];
    product[2] = a[0] * b[1] - a[1] * b[0];
}

DEVICE real largest_of(const real *vector)
{
    return real_max(fabs(vector[0]), real_max(fabs(vector[1]), fabs(vector[2])));
}

DEVICE void load_corner(const struct mesh *mesh, i32 corner, const coordinate *point, real *offset)
{
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        offset[axis] =
            scaled_difference(mesh->frame, mesh->points[3 * (i64)corner + axis], point[axis]);
}

/* The inverse of a matrix with the columns r, s and t is `rows` times `factor`. */
struct inverse {
    real rows[3][3];
    real factor;
};

DEVICE void invert(const real *r, const real *s, const real *t, struct inverse *inverse)
{
    cross_of(s, t, inverse->rows[0]);
    cross_of(t, r, inverse->rows[1]);
    cross_of(r, s, inverse->rows[2]);
    inverse->factor = 1 / dot_of(r, inverse->rows[0]);
}

/* How far rounding may have moved a point along an axis: that of its own coordinate, which
 * matters far from the origin, and that of the arithmetic on a cell with these edges. */
DEVICE real noise_of(const struct mesh *mesh, coordinate position, real r, real s, real t)
{
    real own = fabs(scaled_difference(mesh->frame, position, 0)) * 0x1p-51F;
    return own + (fabs(r) + fabs(s) + fabs(t)) * (8 * REAL_EPSILON);
}

/* The same, in parametric units. */
DEVICE real allowance_of(const struct inverse *inverse, const real *noise)
{
    real sum = 0;
    UNROLL
    for (int row = 0; row < 3; row++) {
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            sum += fabs(inverse->rows[row][axis]) * noise[axis];
    }
    sum *= fabs(inverse->factor);
    return sum < MAX_ALLOWANCE ? sum : MAX_ALLOWANCE;
}

/* Gives the excess, without the allowance. A cell with no volume makes it infinite or NaN. */
DEVICE real solve_edges(const real *first, const real *r, const real *s, const real *t,
                        struct inverse *inverse, real *at)
{
    invert(r, s, t, inverse);
    UNROLL
    for (int row = 0; row < 3; row++)
        at[row] = -dot_of(inverse->rows[row], first) * inverse->factor;
    return real_max(real_max(-at[0], real_max(-at[1], -at[2])), at[0] + at[1] + at[2] - 1);
}

/* Gives the excess. It is worked out fully only if it could be within `limit`. */
DEVICE real solve_tetra(const struct mesh *mesh, GLOBAL const i32 *corners, const coordinate *point,
                        real limit, real *at)
{
    real first[3];
    real edges[3][3];
    load_corner(mesh, corners[0], point, first);
    UNROLL
    for (int edge = 0; edge < 3; edge++) {
        load_corner(mesh, corners[edge + 1], point, edges[edge]);
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            edges[edge][axis] -= first[axis];
    }
    struct inverse inverse;
    real excess = solve_edges(first, edges[0], edges[1], edges[2], &inverse, at);
    if (!(excess <= limit + MAX_ALLOWANCE))
        return NOWHERE;
    if (excess <= 0)
        return excess;
    real noise[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        noise[axis] = noise_of(mesh, point[axis], edges[0][axis], edges[1][axis], edges[2][axis]);
    return excess - allowance_of(&inverse, noise);
}

DEVICE bool is_surface(int type)
{
    return type == TRIANGLE || type == QUAD || type == PIXEL;
}

DEVICE bool is_triangular(int type)
{
    return type == TRIANGLE || type == WEDGE;
}

/* Hex digit r + 2s + 4t, from the right, is the cell's corner at (r, s, t) of the unit cube. */
DEVICE u32 cube_corners(int type)
{
    switch (type) {
    case TRIANGLE:
        return 0x02100210;
    case PIXEL:
        return 0x32103210;
    case QUAD:
        return 0x23102310;
    case VOXEL:
        return 0x76543210;
    case WEDGE:
        return 0x35430210;
    case PYRAMID:
        return 0x44442310;
    default:
        return 0x67542310;
    }
}

/* The map's coefficients: of 1, r, s, rs, t, rt, st and rst. */
struct trilinear {
    real of[8][3];
};

/* Makes a surface's third axis its normal, as long as its longer edge. */
DEVICE void add_normal(struct trilinear *map)
{
    real along_r[3];
    real along_s[3];
    real normal[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        along_r[axis] = map->of[1][axis] + map->of[3][axis] / 2;
        along_s[axis] = map->of[2][axis] + map->of[3][axis] / 2;
    }
    cross_of(along_r, along_s, normal);
    real factor = real_max(largest_of(along_r), largest_of(along_s)) / largest_of(normal);
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        map->of[4][axis] = normal[axis] * factor;
}

DEVICE void load_map(const struct mesh *mesh, int type, GLOBAL const i32 *corners,
                     const coordinate *point, struct trilinear *map)
{
    u32 order = cube_corners(type);
    UNROLL
    for (int corner = 0; corner < 8; corner++)
        load_corner(mesh, corners[order >> 4 * corner & 7], point, map->of[corner]);
    /* Differences along r, then s, then t turn the corners into coefficients. */
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        UNROLL
        for (int level = 0; level < 3; level++) {
            UNROLL
            for (int corner = 0; corner < 8; corner++) {
                if (corner >> level & 1)
                    map->of[corner][axis] -= map->of[corner & ~(1 << level)][axis];
            }
        }
        if (is_triangular(type)) {
            map->of[3][axis] = 0;
            map->of[7][axis] = 0;
        }
    }
    if (is_surface(type))
        add_normal(map);
}

DEVICE real excess_of(int type, const real *at)
{
    real beyond = is_triangular(type) ? at[0] + at[1] - 1 : real_max(at[0], at[1]) - 1;
    real across = real_max(beyond, real_max(-at[0], -at[1]));
    if (type == PYRAMID)
        across *= fabs(1 - at[2]); /* it narrows to its apex, where r and s mean nothing */
    return real_max(across, is_surface(type) ? fabs(at[2]) : real_max(-at[2], at[2] - 1));
}

/* Gives the excess. The iteration ends on the distance left, not on the size of the step, so that
 * it also ends at an apex or a collapsed edge, where there is no inverse. */
DEVICE real solve_trilinear(const struct mesh *mesh, int type, GLOBAL const i32 *corners,
                            const coordinate *point, real *at)
{
    struct trilinear map;
    load_map(mesh, type, corners, point, &map);
    real noise[3];
    real close[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        real twist = fabs(map.of[3][axis]) + fabs(map.of[5][axis]) + fabs(map.of[6][axis]);
        real rest = fabs(map.of[4][axis]) + fabs(map.of[7][axis]) + twist;
        close[axis] = noise_of(mesh, 0, map.of[1][axis], map.of[2][axis], rest);
        noise[axis] = noise_of(mesh, point[axis], map.of[1][axis], map.of[2][axis], rest);
    }
    at[0] = is_triangular(type) ? 0.3125F : 0.5F;
    at[1] = at[0];
    at[2] = is_surface(type) ? 0 : type == PYRAMID ? 0.25F : 0.5F;

    real allowance = 0;
    for (int step = 0; step < NEWTON_STEPS; step++) {
        real miss[3];
        real slopes[3][3];
        bool arrived = true;
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            real along_s = map.of[2][axis] + at[2] * map.of[6][axis];
            real twist = map.of[3][axis] + at[2] * map.of[7][axis];
            slopes[0][axis] = map.of[1][axis] + at[2] * map.of[5][axis] + at[1] * twist;
            slopes[1][axis] = along_s + at[0] * twist;
            slopes[2][axis] = map.of[4][axis] + at[1] * map.of[6][axis] +
                              at[0] * (map.of[5][axis] + at[1] * map.of[7][axis]);
            miss[axis] = map.of[0][axis] + at[2] * map.of[4][axis] + at[1] * along_s +
                         at[0] * slopes[0][axis];
            arrived = arrived && fabs(miss[axis]) <= close[axis];
        }
        if (arrived)
            return excess_of(type, at) - allowance;

        struct inverse inverse;
        invert(slopes[0], slopes[1], slopes[2], &inverse);
        allowance = allowance_of(&inverse, noise);
        UNROLL
        for (int row = 0; row < 3; row++)
            at[row] -= dot_of(inverse.rows[row], miss) * inverse.factor;
        if (!(fabs(at[0]) + fabs(at[1]) + fabs(at[2]) < 1e6F))
            break;
    }
    return NOWHERE;
}

DEVICE void start_finding(struct finding *best, real tolerance)
{
    best->excess = tolerance;
    best->cell = CELL_OUTSIDE;
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        best->parametric[axis] = 0;
}

/* Whether a cell truly holds the point, so that there is no need to try others. */
DEVICE bool is_settled(const struct finding *best)
{
    return best->cell >= 0 && best->excess <= 0;
}

DEVICE void try_cell(const struct mesh *mesh, i32 cell, const coordinate *point,
                     struct finding *best)
{
    int type = type_of(mesh, cell);
    real at[3];
    real excess;
    if (type == TETRA) {
        excess = solve_tetra(mesh, corners_of(mesh, cell), point, best->excess, at);
    } else if (corner_count(type) > 0) {
        excess = solve_trilinear(mesh, type, corners_of(mesh, cell), point, at);
    } else {
        best->cell = best->cell < 0 ? CELL_UNDECIDED : best->cell;
        return;
    }
    if (excess <= best->excess) {
        best->excess = excess;
        best->cell = cell;
        best->parametric[0] = at[0];
        best->parametric[1] = at[1];
        best->parametric[2] = is_surface(type) ? 0 : at[2];
    }
}

/* The weight of one of the corners that a cell of this type has. */
DEVICE real weight_of(int type, int corner, const real *at)
{
    if (type == TETRA)
        return corner == 0   ? 1 - at[0] - at[1] - at[2]
               : corner == 1 ? at[0]
               : corner == 2 ? at[1]
                             : at[2];
    if (is_triangular(type)) {
        real across = corner % 3 == 0 ? 1 - at[0] - at[1] : corner % 3 == 1 ? at[0] : at[1];
        return across * (corner < 3 ? 1 - at[2] : at[2]);
    }
    if (type == PYRAMID && corner == 4)
        return at[2];
    /* Pixels and voxels count their corners in binary; the others go round each face. */
    int cube = type == PIXEL || type == VOXEL ? corner : corner ^ (corner >> 1 & 1);
    return (cube & 1 ? at[0] : 1 - at[0]) * (cube & 2 ? at[1] : 1 - at[1]) *
           (cube & 4 ? at[2] : 1 - at[2]);
}
