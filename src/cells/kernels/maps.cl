/* Inverting the polynomial that maps a cell's parametric coordinates to space.
 *
 * Newton's method alone may miss a root or find a false one. So it runs inside a search of boxes of
 * parametric space. The polynomial's coefficients about a box's centre bound its values and slopes
 * there, and can prove that the box has no root, or none but the one that Newton's method found. A
 * box with neither proof is halved. A well-shaped cell is decided in the first box. */

enum {
    NEWTON_STEPS = 48, /* at a straight corner each step only halves the error */
    SEARCH_DEPTH = 10,
    SEARCH_BOXES = 1024 /* bounds the time that a degenerate cell takes */
};

/* A polynomial in x = 2r - 1, y = 2s - 1 and z = 2t - 1. Functions are given its `side`, which is
 * its number of terms along z: 2 if it is linear in each variable, 3 if quadratic, and 4 if it is
 * cubic in z and quadratic in the others. With the `width` along those others, term
 * i + width * (j + width * k) is x^i y^j z^k.
 *
 * A surface has one term in z: a vector across it, of which z and t are both the multiple. */
struct map {
    real of[3][TERMS];
    real rounding[3]; /* of its values */
    real noise[3];    /* that, and the grain of the point that is sought */
    int shape;
};

DEVICE int width_of(int side)
{
    return side < 3 ? side : 3;
}

DEVICE int term_count(int side)
{
    return width_of(side) * width_of(side) * side;
}

/* The highest sum of a term's three powers. */
DEVICE int degree_of(int side)
{
    return 2 * width_of(side) + side - 3;
}

/* Call it before a surface gets its term in z. */
DEVICE void measure_map(struct map *map, int side, const real *grain)
{
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        real size = 0;
        UNROLL
        for (int term = 0; term < term_count(side); term++)
            size += fabs(map->of[axis][term]);
        map->rounding[axis] = rounding_of(size) * (side - 1);
        map->noise[axis] = map->rounding[axis] + grain[axis];
    }
}

DEVICE void load_trilinear(const struct mesh *mesh, const struct cell *cell,
                           const coordinate *origin, struct map *map)
{
    u32 order = cube_corners(cell->type);
    real corners[8][3];
    UNROLL
    for (int corner = 0; corner < 8; corner++)
        load_corner(mesh, cell->corners[order >> 4 * corner & 7], origin, corners[corner]);
    map->shape = shape_of(cell->type);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        real *terms = map->of[axis];
        UNROLL
        for (int corner = 0; corner < 8; corner++)
            terms[corner] = corners[corner][axis];
        if (cell->type == WEDGE) { /* it is half of a cell on parallelograms */
            terms[3] = terms[1] + terms[2] - terms[0];
            terms[7] = terms[5] + terms[6] - terms[4];
        }
        /* Half sums and half differences along x, then y, then z turn corners into terms. */
        UNROLL
        for (int level = 0; level < 3; level++) {
            UNROLL
            for (int high = 0; high < 8; high++) {
                int low = high & ~(1 << level);
                if (low == high)
                    continue;
                real sum = terms[high] + terms[low];
                terms[high] = (terms[high] - terms[low]) / 2;
                terms[low] = sum / 2;
            }
        }
    }
}

/* The map of a curved type on these points. They are summed as seen from the first, so that a
 * distant origin costs no digits. */
DEVICE void load_curved(const struct mesh *mesh, int type, int side, const i32 *points,
                        const coordinate *origin, struct map *map)
{
    GLOBAL const real *basis = basis_of(mesh, type);
    coordinate first[3];
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = mesh->points[3 * (i64)points[0] + axis];
        for (int term = 1; term < term_count(side); term++)
            map->of[axis][term] = 0;
        map->of[axis][0] = scaled_difference(mesh->frame, first[axis], origin[axis]);
    }
    for (int node = 1; node < corner_count(type); node++) {
        real offset[3];
        load_corner(mesh, points[node], first, offset);
        for (int axis = 0; axis < 3; axis++) {
            for (int term = 0; term < term_count(side); term++)
                map->of[axis][term] += offset[axis] * basis[node * TERMS + term];
        }
    }
    map->shape = shape_of(type);
}

DEVICE void list_nodes(const struct cell *cell, i32 *points)
{
    for (int node = 0; node < cell->count; node++)
        points[node] = cell->corners[node];
}

DEVICE_NOINLINE void load_quadratic(const struct mesh *mesh, int type, const i32 *points,
                                    const coordinate *origin, struct map *map)
{
    load_curved(mesh, type, 3, points, origin, map);
}

/* A polynomial in one variable, and its slope. */

DEVICE real value_along(const real *terms, int side, real x)
{
    real value = terms[side - 1];
    UNROLL
    for (int power = side - 2; power >= 0; power--)
        value = terms[power] + x * value;
    return value;
}

DEVICE real slope_along(const real *terms, int side, real x)
{
    real slope = (side - 1) * terms[side - 1];
    UNROLL
    for (int power = side - 2; power >= 1; power--)
        slope = power * terms[power] + x * slope;
    return slope;
}

/* Rewrites it for a variable that is 0 at `centre`, and 1 at `radius` from there. */
DEVICE void shift_along(real *terms, int stride, int side, real centre, real radius)
{
    real scale = 1;
    UNROLL
    for (int done = 0; done < side; done++) {
        UNROLL
        for (int power = side - 2; power >= done; power--)
            terms[power * stride] += centre * terms[(power + 1) * stride];
        terms[done * stride] *= scale;
        scale *= radius;
    }
}

/* A map's value at a point, and its slopes along x, y and z. */
struct tangent {
    real value[3];
    real slopes[3][3];
};

DEVICE void evaluate(const struct map *map, int side, const real *x, struct tangent *tangent)
{
    int width = width_of(side);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        real planes[3][4]; /* the value and the slopes along x and y, as polynomials in z */
        UNROLL
        for (int k = 0; k < side; k++) {
            real values[3];
            real slopes[3];
            UNROLL
            for (int j = 0; j < width; j++) {
                values[j] = value_along(map->of[axis] + width * (j + width * k), width, x[0]);
                slopes[j] = slope_along(map->of[axis] + width * (j + width * k), width, x[0]);
            }
            planes[0][k] = value_along(values, width, x[1]);
            planes[1][k] = value_along(slopes, width, x[1]);
            planes[2][k] = slope_along(values, width, x[1]);
        }
        tangent->value[axis] = value_along(planes[0], side, x[2]);
        tangent->slopes[0][axis] = value_along(planes[1], side, x[2]);
        tangent->slopes[1][axis] = value_along(planes[2], side, x[2]);
        tangent->slopes[2][axis] = slope_along(planes[0], side, x[2]);
    }
}

DEVICE bool is_within(const real *vector, const real *sizes)
{
    return fabs(vector[0]) <= sizes[0] && fabs(vector[1]) <= sizes[1] &&
           fabs(vector[2]) <= sizes[2];
}

/* Where a map is zero. */
struct root {
    real x[3];
    real at[3];         /* the same, in parametric coordinates */
    real allowances[3]; /* for those */
    real factor;        /* 1 / the Jacobian determinant */
};

/* Whether rounding leaves some coordinate undetermined. */
DEVICE bool is_singular(const struct root *root)
{
    return largest_of(root->allowances) == MAX_ALLOWANCE || root->factor - root->factor != 0;
}

/* How far from zero the map may be at such a root, given the rounding of the other coordinates. */
DEVICE real slack_at(const struct map *map, const struct tangent *tangent, const struct root *root)
{
    real slack = largest_of(map->noise);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (root->allowances[axis] < MAX_ALLOWANCE)
            slack += root->allowances[axis] * largest_of(tangent->slopes[axis]);
    }
    return 2 * slack;
}

/* Starts from root->x. It ends on the distance left and not on the size of the step, so that it
 * also ends at an apex or a collapsed edge, where there is no inverse. */
DEVICE bool newton(const struct map *map, int side, struct root *root)
{
    bool solid = dimension_of(map->shape) == 3;
    for (int step = 0; step < NEWTON_STEPS; step++) {
        struct tangent tangent;
        struct inverse inverse;
        evaluate(map, side, root->x, &tangent);
        invert(tangent.slopes[0], tangent.slopes[1], tangent.slopes[2], &inverse);
        allowances_of(&inverse, map->noise, root->allowances);
        root->factor = inverse.factor;
        real moves[3];
        bool settled = true; /* are the coordinates that rounding determines */
        UNROLL
        for (int row = 0; row < 3; row++) {
            real allowance = root->allowances[row];
            moves[row] = dot_of(inverse.rows[row], tangent.value) * inverse.factor;
            settled =
                settled && (allowance == MAX_ALLOWANCE || !(fabs(moves[row]) > 2 * allowance));
        }
        /* Where a slope vanishes, a point that was rounded may have no exact root. */
        real miss = largest_of(tangent.value);
        if (is_within(tangent.value, map->rounding) ||
            (step >= 8 && miss <= largest_of(map->noise)) ||
            (is_singular(root) && settled && miss <= slack_at(map, &tangent, root))) {
            root->at[0] = (root->x[0] + 1) / 2;
            root->at[1] = (root->x[1] + 1) / 2;
            root->at[2] = solid ? (root->x[2] + 1) / 2 : root->x[2];
            return true;
        }
        UNROLL
        for (int row = 0; row < 3; row++)
            root->x[row] -= moves[row];
        if (!(fabs(root->x[0]) + fabs(root->x[1]) + (solid ? fabs(root->x[2]) : 0) < 32))
            break;
    }
    return false;
}

/* How far a root lies inside its cell, beyond any doubt from rounding. */
DEVICE real depth_of(int shape, const struct root *root)
{
    bool solid = dimension_of(shape) == 3;
    const real against[3] = {-root->allowances[0], -root->allowances[1],
                             solid ? -root->allowances[2] : 1};
    const real at[3] = {root->at[0], root->at[1], solid ? root->at[2] : 0};
    return -excess_of(shape, at, against);
}

/* The search goes depth first through the boxes. */
struct search {
    real tolerance; /* roots are wanted up to this far outside the cell */
    u32 path;       /* three bits a level, the deepest lowest: which half along each axis */
    int level;      /* -1 at the end */
    int boxes;      /* so far */
    bool owns_root; /* the latest root lies in a box that will not be halved, so it counts once */
    bool proven;    /* every box so far had a proof, or was halved */
};

DEVICE void start_search(struct search *search, real tolerance)
{
    search->tolerance = tolerance;
    search->path = 0;
    search->level = 0;
    search->boxes = 0;
    search->owns_root = false;
    search->proven = true;
}

struct box {
    real centre[3];
    real radius;
    bool whole;
};

/* The first box is the cell. Its parts share out the tolerance too, up to a cell's width: if each
 * part had that margin of its own, the small ones could never be found empty. */
DEVICE void take_box(struct search *search, int axes, struct box *box)
{
    box->whole = search->level == 0;
    box->radius = box->whole ? 1 : 1 + 2 * real_min(search->tolerance, 1);
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        box->centre[axis] = 0;
    for (int level = search->level - 1; level >= 0; level--) {
        box->radius /= 2;
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            if (axis < axes)
                box->centre[axis] +=
                    search->path >> (3 * level + axis) & 1 ? box->radius : -box->radius;
        }
    }
    search->boxes++;
}

DEVICE void leave_box(struct search *search, int axes, bool halve)
{
    if (halve) {
        search->path <<= 3;
        search->level++;
        return;
    }
    for (; search->level > 0 && (search->path & 7) == (1U << axes) - 1; search->level--)
        search->path >>= 3;
    search->path++;
    search->level = search->level > 0 ? search->level : -1;
}

/* The first guess in a box: its centre, or that of the simplex at its low corner. False if the box
 * lies beyond the slanted face of the cell. */
DEVICE bool guess_in(int shape, const struct box *box, real tolerance, real *x)
{
    int slanted = shape == TETRA ? 3 : is_triangular(shape) ? 2 : 0;
    real lowest = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        x[axis] = box->centre[axis] - (axis < slanted ? box->radius * (slanted + 1) / 8 : 0);
        lowest += axis < slanted ? (box->centre[axis] - box->radius + 1) / 2 : 0;
    }
    return lowest < 1 + tolerance;
}

/* Rewrites a polynomial for variables that run from -1 to 1 across the box. */
DEVICE void recentre(real *terms, int side, int axes, const struct box *box)
{
    int width = width_of(side);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int stride = axis == 0 ? 1 : axis == 1 ? width : width * width;
        int count = axis < 2 ? width : side;
        UNROLL
        for (int line = 0; line < term_count(side) / count; line++) {
            if (axis < axes)
                shift_along(terms + line + line / stride * stride * (count - 1), stride, count,
                            box->centre[axis], box->radius);
        }
    }
}

DEVICE real power_of(real base, int exponent)
{
    real power = 1;
    UNROLL
    for (int i = 0; i < exponent; i++)
        power *= base;
    return power;
}

/* Multiplied by its inverse slopes, a map is nearly (x, y, z) plus a constant. There is no root if
 * that constant outweighs the other terms, nor in a cell without volume: this then gives -1.
 * Otherwise it gives the most that the other slopes add up to, against those of (x, y, z). Below 1,
 * the map is one to one on the box. */
DEVICE real distortion_in(const struct map *map, int side, const struct box *box, real tolerance,
                          const real *guess)
{
    struct tangent tangent;
    struct inverse inverse;
    evaluate(map, side, guess, &tangent);
    invert(tangent.slopes[0], tangent.slopes[1], tangent.slopes[2], &inverse);
    int axes = dimension_of(map->shape);
    int width = width_of(side);
    real growth = box->whole ? power_of(1 + 2 * tolerance, degree_of(side)) : 1;
    real distortion = 0;
    UNROLL
    for (int row = 0; row < 3; row++) {
        if (row >= axes)
            continue;
        const real *normal = inverse.rows[row];
        real terms[TERMS];
        UNROLL
        for (int term = 0; term < term_count(side); term++)
            terms[term] = normal[0] * map->of[0][term] + normal[1] * map->of[1][term] +
                          normal[2] * map->of[2][term];
        if (axes == 2)
            terms[width * width] = 0; /* the normal is at right angles to it */
        if (!box->whole)
            recentre(terms, side, axes, box);

        real own = fabs(terms[row == 0 ? 1 : row == 1 ? width : width * width]);
        real values = 0;
        real slopes = 0;
        UNROLL
        for (int term = 1; term < term_count(side); term++) {
            int degree = term - (width - 1) * (term / width + term / (width * width));
            values += fabs(terms[term]);
            slopes += fabs(terms[term]) * degree;
        }
        bool flat = box->whole && !(values > dot_bound(normal, map->rounding));
        if (flat || fabs(terms[0]) > values * growth + 2 * dot_bound(normal, map->noise))
            return -1;
        distortion = real_max(distortion, (slopes - own) / own);
    }
    return distortion;
}

/* Finds another root, which may lie outside the cell or have been found before. False at the end.
 */
DEVICE bool next_root(const struct map *map, int side, struct search *search, struct root *root)
{
    int axes = dimension_of(map->shape);
    while (search->level >= 0 && search->boxes < SEARCH_BOXES) {
        struct box box;
        take_box(search, axes, &box);
        real distortion = guess_in(map->shape, &box, search->tolerance, root->x)
                              ? distortion_in(map, side, &box, search->tolerance, root->x)
                              : -1;
        bool empty = distortion < 0;
        bool found = !empty && newton(map, side, root);
        real away = 0; /* from the centre, in radii; slopes grow with it */
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            if (found && axis < axes)
                away = real_max(fabs(root->x[axis] - box.centre[axis]) / box.radius, away);
        }
        bool decided =
            empty || (found && distortion * power_of(real_max(away, 1), degree_of(side) - 1) < 1);
        bool halve = !decided && search->level < SEARCH_DEPTH;
        search->owns_root = !halve && away <= 1;
        search->proven = search->proven && (decided || halve);
        leave_box(search, axes, halve);
        if (found)
            return true;
    }
    search->proven = search->proven && search->level < 0;
    return false;
}
