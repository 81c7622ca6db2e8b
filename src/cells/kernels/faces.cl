/* The faces of cells, as seen from a query. A surface cell is its own face. */

#define CURVED_FACES (FAMILY_CURVED_SURFACE | CURVED_SOLIDS)
#define QUAD_FACES (FAMILY_QUAD | FAMILY_TRILINEAR | FAMILY_POLYHEDRON)
#define STRAIGHT_FACES (QUAD_FACES | FAMILY_TRIANGLE | FAMILY_POLYGON | FAMILY_TETRA)

/* A face with straight edges. A flat one is the fan of triangles from its first corner. A warped
 * one is the bilinear surface on its four corners, as in the cells that it bounds. */
struct face {
    real corners[4][3];
    int count; /* 0 where the cell has no such face */
    bool warped;
};

/* A curved or warped face: a polynomial like a map, in which term i + 3j is x^i y^j. */
struct patch {
    real of[3][9];
    int shape; /* TRIANGLE or QUAD */
};

/* For a cell with straight edges. A solid is taken as a cube, some of whose faces may be missing.
 */
DEVICE i64 face_count(const struct mesh *mesh, const struct cell *cell)
{
    if (MESH_HAS(FACETED_FAMILIES) && (cell->family & FACETED_FAMILIES))
        return facet_count(mesh, cell->id);
    return MESH_HAS(SOLID_FAMILIES) && (cell->family & SOLID_FAMILIES) ? 6 : 1;
}

/* Lists a face's points in order round it, and gives how many. */
DEVICE int list_face(const struct mesh *mesh, const struct cell *cell, i64 index, i32 *points)
{
    if (MESH_HAS(FACETED_FAMILIES) && (cell->family & FACETED_FAMILIES)) {
        UNROLL
        for (int corner = 0; corner < 4; corner++)
            points[corner] = facet_of(mesh, cell->id, index)[corner];
        return points[3] < 0 ? 3 : 4;
    }
    /* The cube's corners round each of its faces, as four hex digits. */
    u64 faces = index < 3 ? (u64)0x045102642310 : (u64)0x457623761375;
    u32 face = (u32)(faces >> 16 * (index % 3));
    u32 order = cell->type == TRIANGLE ? 0x2210 : cube_corners(cell->type);
    u32 kept = 0;
    int count = 0;
    UNROLL
    for (int corner = 0; corner < 4; corner++) {
        u32 own = order >> 4 * (face >> 4 * corner & 7) & 7;
        u32 next = order >> 4 * (face >> 4 * ((corner + 1) % 4) & 7) & 7;
        if (own != next)
            kept |= own << 4 * count++;
    }
    UNROLL
    for (int corner = 0; corner < 4; corner++)
        points[corner] = cell->corners[kept >> 4 * corner & 7];
    return count < 3 ? 0 : count;
}

/* A concave quad would fold if it were bilinear. It is turned so that its fan stays inside it. */
DEVICE void classify_quad(struct face *face)
{
    real edges[4][3];
    real diagonals[2][3];
    UNROLL
    for (int corner = 0; corner < 4; corner++)
        subtract(face->corners[(corner + 1) % 4], face->corners[corner], edges[corner]);
    subtract(face->corners[2], face->corners[0], diagonals[0]);
    subtract(face->corners[3], face->corners[1], diagonals[1]);
    real normal[3];
    cross_of(diagonals[0], diagonals[1], normal);

    u32 reflex = 0;
    real rounding[3] = {0, 0, 0};
    UNROLL
    for (int corner = 0; corner < 4; corner++) {
        real turn[3];
        cross_of(edges[(corner + 3) % 4], edges[corner], turn);
        reflex |= (u32)(dot_of(turn, normal) < 0) << corner;
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            rounding[axis] += rounding_of(fabs(face->corners[corner][axis]));
    }
    face->warped = reflex == 0 && fabs(dot_of(normal, edges[0])) > dot_bound(normal, rounding);
    if ((reflex & 10) == 0)
        return;
    real first[3];
    copy_vector(face->corners[0], first);
    UNROLL
    for (int corner = 0; corner < 3; corner++)
        copy_vector(face->corners[corner + 1], face->corners[corner]);
    copy_vector(first, face->corners[3]);
}

DEVICE void load_face(const struct mesh *mesh, const struct cell *cell, i64 index,
                      const coordinate *origin, struct face *face)
{
    i32 points[4];
    face->count = list_face(mesh, cell, index, points);
    face->warped = false;
    UNROLL
    for (int corner = 0; corner < 4; corner++)
        load_corner(mesh, corner < face->count ? points[corner] : points[0], origin,
                    face->corners[corner]);
}

DEVICE void patch_of_face(const struct face *face, struct patch *patch)
{
    patch->shape = QUAD;
    for (int axis = 0; axis < 3; axis++) {
        real *terms = patch->of[axis];
        real first = face->corners[0][axis];
        real along_x = face->corners[1][axis] - first;
        real across = face->corners[2][axis] - first;
        real along_y = face->corners[3][axis] - first;
        for (int term = 0; term < 9; term++)
            terms[term] = 0;
        terms[0] = first + (across + along_x + along_y) / 4;
        terms[1] = (across + along_x - along_y) / 4;
        terms[3] = (across - along_x + along_y) / 4;
        terms[4] = (across - along_x - along_y) / 4;
    }
}

/* The quadratic through the values at -1, 0 and 1, which its terms replace. */
DEVICE void fit_quadratic(real *values, int stride)
{
    real low = values[0] - values[stride];
    real high = values[2 * stride] - values[stride];
    values[0] = values[stride];
    values[stride] = (high - low) / 2;
    values[2 * stride] = (high + low) / 2;
}

/* A curved cell's faces are numbered as a cube's: 2 * axis, and 1 more at the high end. A slanted
 * face takes the place of the one at high x. False where the cell has no such face. */
DEVICE_NOINLINE bool patch_of_map(const struct map *map, int index, struct patch *patch)
{
    int shape = map->shape;
    int across = index / 2;
    bool high = index % 2 == 1;
    bool slanted = index == 1 && is_triangular(shape);
    if (dimension_of(shape) == 2 ? index != 4
                                 : (index == 3 && is_triangular(shape)) ||
                                       (index == 5 && (shape == TETRA || shape == PYRAMID)))
        return false;
    patch->shape = shape == TETRA || (is_triangular(shape) && across == 2) ? TRIANGLE : QUAD;
    for (int term = 0; term < 9; term++) {
        int row = term / 3 - 1;
        int column = term - 3 * row - 4;
        real level = !slanted ? (high ? 1 : -1) : shape == TETRA ? -1 - column - row : -column;
        const real x[3] = {across == 0 ? level : (real)column,
                           across == 1 ? level : (real)(across == 0 ? column : row),
                           across == 2 ? level : (real)row};
        struct tangent tangent;
        evaluate(map, 3, x, &tangent);
        for (int axis = 0; axis < 3; axis++)
            patch->of[axis][term] = tangent.value[axis];
    }
    for (int axis = 0; axis < 3; axis++) {
        for (int line = 0; line < 3; line++)
            fit_quadratic(patch->of[axis] + 3 * line, 1);
        for (int line = 0; line < 3; line++)
            fit_quadratic(patch->of[axis] + line, 3);
    }
    return true;
}

/* The faces of a triquadratic pyramid are a biquadratic quad and four biquadratic triangles. This
 * lists the points of one, and gives its type. */
DEVICE int list_pyramid_face(const struct cell *cell, int index, i32 *points)
{
    if (index == 4) {
        for (int node = 0; node < 9; node++)
            points[node] = cell->corners[node < 4 ? node : node < 8 ? node + 1 : 13];
        return BIQUADRATIC_QUAD;
    }
    int next = (index + 1) % 4;
    const int nodes[7] = {index, next, 4, 5 + index, 9 + next, 9 + index, 14 + index};
    for (int node = 0; node < 7; node++)
        points[node] = cell->corners[nodes[node]];
    return BIQUADRATIC_TRIANGLE;
}

/* Call it for each index from 0 to 5 in turn, with the same `map`. False where there is no face. */
DEVICE bool load_patch(const struct mesh *mesh, const struct cell *cell, int index,
                       const coordinate *origin, struct map *map, struct patch *patch)
{
    i32 points[NODES];
    if (MESH_HAS(FAMILY_CUBIC_SOLID) && cell->family == FAMILY_CUBIC_SOLID) {
        if (index == 5)
            return false;
        load_quadratic(mesh, list_pyramid_face(cell, index, points), points, origin, map);
        return patch_of_map(map, 4, patch);
    }
    if (index == 0) {
        list_nodes(cell, points);
        load_quadratic(mesh, cell->type, points, origin, map);
    }
    return patch_of_map(map, index, patch);
}
