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

DEVICE real curved_weight(GLOBAL const real *terms, const real *at)
{
    real planes[3];
    for (int k = 0; k < 3; k++) {
        real lines[3];
        for (int j = 0; j < 3; j++) {
            GLOBAL const real *line = terms + 3 * j + 9 * k;
            const real along[3] = {line[0], line[1], line[2]};
            lines[j] = value_along(along, 3, 2 * at[0] - 1);
        }
        planes[k] = value_along(lines, 3, 2 * at[1] - 1);
    }
    return value_along(planes, 3, 2 * at[2] - 1);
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

DEVICE real weight_at(const struct stencil *stencil, i64 node)
{
    const real *at = stencil->at;
    int type = stencil->type;
    if (type == TETRA)
        return node == 0   ? 1 - at[0] - at[1] - at[2]
               : node == 1 ? at[0]
               : node == 2 ? at[1]
                           : at[2];
    if (MESH_HAS(FAMILY_POLYHEDRON) && type == POLYHEDRON)
        return polyhedron_weight(stencil, node);
    if (MESH_HAS(CURVED_FAMILIES) && type >= QUADRATIC_EDGE)
        return curved_weight(stencil->basis + node * TERMS, at);
    int corner = (int)node;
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
