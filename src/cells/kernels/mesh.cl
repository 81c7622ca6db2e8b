/* A mesh as the solvers see it: its arrays, and the arithmetic that they share.
 *
 * The solvers are this file and those that follow it in solvers.h. All need doubles. They take a
 * cell's points relative to the query, so that precision follows the cell's size and not its
 * distance from the origin. */

enum {
    CELL_OUTSIDE = -1,
    CELL_UNDECIDED = -2
};

/* However thin a cell is, rounding excuses no more than this much of it. */
#define MAX_ALLOWANCE 0x1p-6

/* The excess of a point that is nowhere near a cell. */
#define NOWHERE 0x1p100

/* The most that a curved cell has: points, and terms of its polynomial (see maps.cl). */
#define NODES 27
#define TERMS 36

/* Where all the cells are alike, `starts` and `types` are null. The rest is from survey.h. */
struct mesh {
    GLOBAL const struct frame *frame;
    GLOBAL const coordinate *points;
    GLOBAL const i32 *corners;
    GLOBAL const i64 *starts;
    GLOBAL const u8 *types;
    i64 corners_per_cell;
    i32 type;
    GLOBAL const i64 *facet_starts; /* [cells + 1] */
    GLOBAL const i32 *facets;       /* four points each, of which a triangle's last is -1 */
    GLOBAL const real *bases;       /* [curved types][NODES][TERMS] */
    float bulge;   /* how far a cell may reach past its points' bounds, over their longest side */
    i32 dimension; /* the highest */
};

/* A kernel is compiled for the FAMILIES that its mesh has, and leaves the others out. */
#define MESH_HAS(families) ((FAMILIES & (families)) != 0)

struct cell {
    GLOBAL const i32 *corners;
    i64 count;
    i32 id;
    int type;
    u32 family;
};

DEVICE GLOBAL const i32 *corners_of(const struct mesh *mesh, i32 cell)
{
    return mesh->corners + (mesh->starts ? mesh->starts[cell] : cell * mesh->corners_per_cell);
}

DEVICE int type_of(const struct mesh *mesh, i32 cell)
{
    return mesh->types ? mesh->types[cell] : mesh->type;
}

DEVICE i64 facet_count(const struct mesh *mesh, i32 cell)
{
    return mesh->facet_starts[cell + 1] - mesh->facet_starts[cell];
}

DEVICE GLOBAL const i32 *facet_of(const struct mesh *mesh, i32 cell, i64 index)
{
    return mesh->facets + 4 * (mesh->facet_starts[cell] + index);
}

DEVICE void load_cell(const struct mesh *mesh, i32 id, struct cell *cell)
{
    cell->corners = corners_of(mesh, id);
    cell->count = mesh->starts ? mesh->starts[id + 1] - mesh->starts[id] : mesh->corners_per_cell;
    cell->id = id;
    cell->type = type_of(mesh, id);
    cell->family =
        (FAMILIES & (FAMILIES - 1)) == 0 ? (u32)FAMILIES : family_of(cell->type, cell->count);
    if (MESH_HAS(FAMILY_POLYHEDRON) && cell->family == FAMILY_POLYHEDRON &&
        facet_count(mesh, id) == 0)
        cell->family = FAMILY_UNKNOWN;
}

/* The coefficients of a curved type's shape functions: TERMS for each node, as in maps.cl. */
DEVICE GLOBAL const real *basis_of(const struct mesh *mesh, int type)
{
    return mesh->bases + (type - QUADRATIC_EDGE) * NODES * TERMS;
}

/* A point of the mesh, as seen from `origin`, in the frame's units. */
DEVICE void load_corner(const struct mesh *mesh, i32 corner, const coordinate *origin, real *offset)
{
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        offset[axis] =
            scaled_difference(mesh->frame, mesh->points[3 * (i64)corner + axis], origin[axis]);
}

/* How far rounding may have moved a query's own coordinate, which matters far from the origin. */
DEVICE real grain_at(const struct mesh *mesh, coordinate position)
{
    return fabs(scaled_difference(mesh->frame, position, 0)) * (2 * REAL_EPSILON);
}

/* How far it may move the result of a few operations on numbers of this size. */
DEVICE real rounding_of(real size)
{
    return size * (8 * REAL_EPSILON);
}

/* If `a` is NaN, these two give `b`. */

DEVICE real real_max(real a, real b)
{
    return a > b ? a : b;
}

DEVICE real real_min(real a, real b)
{
    return a < b ? a : b;
}

DEVICE real clamp_to(real value, real low, real high)
{
    return real_min(real_max(value, low), high);
}

DEVICE real largest_of(const real *vector)
{
    return real_max(fabs(vector[0]), real_max(fabs(vector[1]), fabs(vector[2])));
}

DEVICE bool is_finite_vector(const real *vector)
{
    return (vector[0] - vector[0]) + (vector[1] - vector[1]) + (vector[2] - vector[2]) == 0;
}

DEVICE void copy_vector(const real *source, real *target)
{
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        target[axis] = source[axis];
}

DEVICE void subtract(const real *a, const real *b, real *difference)
{
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        difference[axis] = a[axis] - b[axis];
}

DEVICE real dot_of(const real *a, const real *b)
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* The most that dot_of(a, b) can be, where b is only known to be within `sizes` of zero. */
DEVICE real dot_bound(const real *a, const real *sizes)
{
    return fabs(a[0]) * sizes[0] + fabs(a[1]) * sizes[1] + fabs(a[2]) * sizes[2];
}

/* ad - bc by Kahan's method, which keeps its digits and its exact sign however much cancels. A
 * needle's edges are nearly parallel, and the plain formula would leave nothing of their normal. */
DEVICE real determinant(real a, real b, real c, real d)
{
    real product = b * c;
    return fma(a, d, -product) - fma(b, c, -product);
}

DEVICE void cross_of(const real *a, const real *b, real *product)
{
    product[0] = determinant(a[1], a[2], b[1], b[2]);
    product[1] = determinant(a[2], a[0], b[2], b[0]);
    product[2] = determinant(a[0], a[1], b[0], b[1]);
}

/* The normal of a surface with these two tangents, about as long as the longer of them. */
DEVICE void normal_of(const real *r, const real *s, real *normal)
{
    cross_of(r, s, normal);
    real factor = real_max(largest_of(r), largest_of(s)) / largest_of(normal);
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        normal[axis] *= factor;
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

/* How far each parametric coordinate moves when a point does by up to `noise` along each axis. */
DEVICE void allowances_of(const struct inverse *inverse, const real *noise, real *allowances)
{
    UNROLL
    for (int row = 0; row < 3; row++)
        allowances[row] = clamp_to(dot_bound(inverse->rows[row], noise) * fabs(inverse->factor), 0,
                                   MAX_ALLOWANCE);
}

/* How far parametric coordinates lie outside a cell of this shape, after taking from each its
 * allowance. It is 0 or less inside. A surface's third coordinate is the distance off it. */
DEVICE real excess_of(int shape, const real *at, const real *allowances)
{
    real low[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        low[axis] = at[axis] - allowances[axis];
    real beyond = shape == TETRA         ? low[0] + low[1] + low[2]
                  : is_triangular(shape) ? low[0] + low[1]
                                         : real_max(low[0], low[1]);
    real across = real_max(real_max(-at[0] - allowances[0], -at[1] - allowances[1]), beyond - 1);
    if (shape == PYRAMID)
        across *= fabs(1 - at[2]); /* it narrows to its apex, where r and s mean nothing */
    real above = dimension_of(shape) == 2 ? low[2] : low[2] - 1;
    return real_max(real_max(-at[2] - allowances[2], above), across);
}

/* Hex digit r + 2s + 4t, from the right, is the cell's corner at (r, s, t) of the unit cube. A
 * shape with fewer corners repeats some. */
DEVICE u32 cube_corners(int type)
{
    switch (type) {
    case PIXEL:
        return 0x32103210;
    case QUAD:
        return 0x23102310;
    case TETRA:
        return 0x33332210;
    case VOXEL:
        return 0x76543210;
    case WEDGE:
        return 0x55432210;
    case PYRAMID:
        return 0x44442310;
    default:
        return 0x67542310;
    }
}
