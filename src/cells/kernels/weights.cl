/* Interpolating, at a point that has been located, what is given at the mesh's points. */

/* The least tolerance with which a point that was snapped onto the mesh is located again. */
#define SNAP_TOLERANCE 1e-6

/* The points that a value is made from. Of a cell with parts, they are those of one part, except in
 * a polyhedron: all of its points share the weight of their mean. */
struct stencil {
    GLOBAL const i32 *nodes;
    i64 count;
    int type;
    real at[3];
    real negligible;          /* a weight up to this size may be due to rounding alone */
    GLOBAL const real *basis; /* of a curved cell */
    i32 triangle[3];          /* of a polyhedron */
};

/* Where there is no cell, it has no points. */
DEVICE void load_stencil(const struct mesh *mesh, const struct finding *found,
                         struct stencil *stencil)
{
    stencil->nodes = mesh->corners;
    stencil->count = 0;
    stencil->type = 0;
    stencil->basis = mesh->bases;
    copy_vector(found->parametric, stencil->at);
    stencil->negligible = 8 * (found->allowance + real_max(found->excess, 0)) + 0x1p-46;
    UNROLL
    for (int corner = 0; corner < 3; corner++)
        stencil->triangle[corner] = -1;
    if (found->cell < 0)
        return;

    struct cell cell;
    load_cell(mesh, found->cell, &cell);
    stencil->nodes = cell.corners;
    stencil->count = cell.count;
    stencil->type = cell.type;
    if (MESH_HAS(CURVED_FAMILIES) && (cell.family & CURVED_FAMILIES)) {
        stencil->basis = basis_of(mesh, cell.type);
    } else if (MESH_HAS(FAMILY_POLYHEDRON) && cell.family == FAMILY_POLYHEDRON) {
        stencil->type = POLYHEDRON;
        list_part(mesh, cell.id, found->part, stencil->triangle);
    } else if (MESH_HAS(FAMILY_POLYGON) && cell.family == FAMILY_POLYGON) {
        stencil->nodes = facet_of(mesh, cell.id, found->part);
        stencil->count = 3;
        stencil->type = TRIANGLE;
    } else if (cell.family & (FAMILY_VERTICES | FAMILY_LINES)) {
        stencil->nodes += found->part;
        stencil->count = cell.family == FAMILY_LINES && cell.count > 1 ? 2 : 1;
        stencil->type = LINE;
    }
}

/* A caller with room for only so many weights cannot be told of a cell that has more. */
DEVICE void require_room(const struct mesh *mesh, i64 room, struct finding *found)
{
    struct stencil stencil;
    load_stencil(mesh, found, &stencil);
    if (stencil.count <= room)
        return;
    clear_finding(found, found->tolerance);
    found->cell = CELL_UNDECIDED;
}

/* A finding's coordinates run from 0 to 1. Those of VTK run from -1 along a cubic line, and in a
 * triquadratic pyramid they narrow to the apex, from a base that is at t = 1/2. */
DEVICE void parametric_of(const struct mesh *mesh, const struct finding *found, real *parametric)
{
    const real *at = found->parametric;
    copy_vector(at, parametric);
    if (!MESH_HAS(FAMILY_CURVED_LINE | FAMILY_CUBIC_SOLID) || found->cell < 0)
        return;
    int type = type_of(mesh, found->cell);
    if (type == CUBIC_LINE)
        parametric[0] = 2 * at[0] - 1;
    if (type == TRIQUADRATIC_PYRAMID) {
        parametric[0] = 0.5 + (at[0] - 0.5) * (1 - at[2]);
        parametric[1] = 0.5 + (at[1] - 0.5) * (1 - at[2]);
        parametric[2] = 0.5 + at[2] / 2;
    }
}

DEVICE real cubic_line_weight(i64 node, real along)
{
    real near = node % 2 == 0 ? 1 - along : along; /* to the node's own end */
    return near * (3 * near - 1) * (node < 2 ? 1.5 * near - 1 : 4.5 * (1 - near));
}

DEVICE real curved_weight(GLOBAL const real *terms, int side, const real *at)
{
    real planes[4];
    for (int k = 0; k < side; k++) {
        real lines[3];
        for (int j = 0; j < 3; j++) {
            GLOBAL const real *line = terms + 3 * j + 9 * k;
            const real along[3] = {line[0], line[1], line[2]};
            lines[j] = value_along(along, 3, 2 * at[0] - 1);
        }
        planes[k] = value_along(lines, 3, 2 * at[1] - 1);
    }
    return value_along(planes, side, 2 * at[2] - 1);
}

/* A point that the cell lists twice has the triangle's weight only once. */
DEVICE real polyhedron_weight(const struct stencil *stencil, i64 node)
{
    const real *at = stencil->at;
    real own = 0;
    UNROLL
    for (int corner = 0; corner < 3; corner++)
        own += stencil->nodes[node] == stencil->triangle[corner] ? at[corner] : 0;
    for (i64 earlier = 0; earlier < node && own != 0; earlier++)
        own = stencil->nodes[earlier] == stencil->nodes[node] ? 0 : own;
    return own + (1 - at[0] - at[1] - at[2]) / (real)stencil->count;
}

DEVICE real linear_weight(int type, int corner, const real *at)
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

DEVICE real weight_at(const struct stencil *stencil, i64 node)
{
    int type = stencil->type;
    if (!MESH_HAS(CURVED_FAMILIES | FAMILY_POLYHEDRON) || type <= PYRAMID)
        return linear_weight(type, (int)node, stencil->at);
    if (MESH_HAS(FAMILY_POLYHEDRON) && type == POLYHEDRON)
        return polyhedron_weight(stencil, node);
    if (MESH_HAS(FAMILY_CURVED_LINE) && type == CUBIC_LINE)
        return cubic_line_weight(node, stencil->at[0]);
    if (MESH_HAS(FAMILY_CUBIC_SOLID) && type == TRIQUADRATIC_PYRAMID)
        return curved_weight(stencil->basis + node * TERMS, 4, stencil->at);
    return curved_weight(stencil->basis + node * TERMS, 3, stencil->at);
}

/* An element of a field of floats or doubles. */
DEVICE real value_in(GLOBAL const u8 *values, struct row_layout at, i64 row, i64 column)
{
    GLOBAL const u8 *value = values + (at.offset + row * at.row_stride + column * at.column_stride);
    return at.element_bytes == 8 ? *(GLOBAL const real *)value
                                 : (real) * (GLOBAL const float *)value;
}

/* A value that is NaN or infinite counts only where it has weight. */
DEVICE real interpolate(const struct stencil *stencil, GLOBAL const u8 *values,
                        struct row_layout at, i64 column)
{
    real sum = 0;
    for (i64 node = 0; node < stencil->count; node++) {
        real weight = weight_at(stencil, node);
        real value = value_in(values, at, stencil->nodes[node], column);
        if (value - value == 0 || fabs(weight) > stencil->negligible)
            sum += weight * value;
    }
    return sum;
}
