#include "formats/mesh/grid.h"

#include "failure.h"
#include "memory_limit.h"

#include <inttypes.h>
#include <math.h>

/* A point and its cell, in the piece, the mesh and the locator together. */
enum {
    BYTES_PER_POINT = 320
};

grid grid_start(grid_kind kind)
{
    return (grid){
        .kind = kind, .spacing = {1, 1, 1}, .direction = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
}

bool grid_set_extent(grid *shape, const double extent[6])
{
    for (int64_t axis = 0; axis < 3; axis++) {
        double first = extent[2 * axis];
        double size = extent[2 * axis + 1] - first + 1;
        if (!is_index(size, FERRY_MAX_CELLS) || !is_index(fabs(first), FERRY_MAX_CELLS))
            return FAIL("the size along %c is %.15g; write a whole number up to %d",
                        (int)('x' + axis), size, FERRY_MAX_CELLS);
        shape->first[axis] = (int64_t)first;
        shape->size[axis] = (int64_t)size;
    }
    return true;
}

int64_t grid_side(const grid *shape, bool of_cells, int axis)
{
    return shape->size[axis] - (of_cells && shape->size[axis] > 1);
}

double grid_count(const grid *shape, bool of_cells)
{
    return (double)grid_side(shape, of_cells, 0) * (double)grid_side(shape, of_cells, 1) *
           (double)grid_side(shape, of_cells, 2);
}

/* A file of a few lines can describe any size, so its length is no bound. */
bool grid_check(const mesh_piece *piece)
{
    const grid *shape = &piece->grid;
    const int64_t *size = shape->size;
    double points = grid_count(shape, false);
    if (points > FERRY_MAX_CELLS)
        return FAIL("a grid of %.15g points, where the limit is %d; split it", points,
                    FERRY_MAX_CELLS);
    if (points * BYTES_PER_POINT > memory_limit())
        return FAIL("a grid of %.15g points needs more memory than there is; split it", points);
    if (shape->kind == GRID_CURVILINEAR && (double)piece->points.count != 3 * points)
        return FAIL("a grid of %.15g points has %" PRId64 "; correct DIMENSIONS or POINTS", points,
                    piece->points.count / 3);
    for (int axis = 0; axis < 3 && shape->kind == GRID_RECTILINEAR; axis++)
        if (shape->coordinates[axis].count != size[axis])
            return FAIL("%" PRId64 " points along %c have %" PRId64 " coordinates; correct "
                        "DIMENSIONS or the coordinates",
                        size[axis], 'x' + axis, shape->coordinates[axis].count);
    return true;
}

static double coordinate(const grid *shape, const int64_t index[3], int axis)
{
    if (shape->kind == GRID_RECTILINEAR)
        return shape->coordinates[axis].values[index[axis]];
    double offset = 0;
    for (int along = 0; along < 3; along++)
        offset += shape->direction[axis][along] * shape->spacing[along] *
                  (double)(shape->first[along] + index[along]);
    return offset + shape->origin[axis];
}

static bool make_points(const grid *shape, numbers *points)
{
    const int64_t *size = shape->size;
    if (!numbers_allocate(points, 3 * size[0] * size[1] * size[2]))
        return false;
    for (int64_t i = 0; i < points->count / 3; i++) {
        int64_t index[3] = {i % size[0], i / size[0] % size[1], i / size[0] / size[1]};
        for (int axis = 0; axis < 3; axis++)
            points->values[3 * i + axis] = coordinate(shape, index, axis);
    }
    return true;
}

/* Cells have as many dimensions as there are axes with more than one point. */
static bool make_cells(const grid *shape, mesh_piece *piece)
{
    static const uint8_t types[] = {CELL_VERTEX, CELL_LINE, FERRY_CELL_QUAD, FERRY_CELL_HEXAHEDRON};
    static const int corner_steps[] = {0, 1, 3, 2, 4, 5, 7, 6}; /* a bit for each dimension */
    int64_t strides[3] = {0};
    int64_t across[3] = {1, 1, 1};
    int dimensions = 0;
    for (int64_t axis = 0, stride = 1; axis < 3; stride *= shape->size[axis++]) {
        if (shape->size[axis] > 1) {
            strides[dimensions] = stride;
            across[dimensions++] = shape->size[axis] - 1;
        }
    }

    int64_t cells = across[0] * across[1] * across[2];
    int64_t corners = (int64_t)1 << dimensions;
    cell_list *list = &piece->lists[LIST_TYPED];
    if (!numbers_allocate(&piece->types, cells) || !numbers_allocate(&list->ends, cells) ||
        !numbers_allocate(&list->connectivity, cells * corners))
        return false;
    for (int64_t cell = 0; cell < cells; cell++) {
        int64_t index[3] = {cell % across[0], cell / across[0] % across[1],
                            cell / across[0] / across[1]};
        for (int64_t corner = 0; corner < corners; corner++) {
            int64_t point = 0;
            for (int d = 0; d < 3; d++)
                point += (index[d] + (corner_steps[corner] >> d & 1)) * strides[d];
            list->connectivity.values[cell * corners + corner] = (double)point;
        }
        list->ends.values[cell] = (double)((cell + 1) * corners);
        piece->types.values[cell] = types[dimensions];
    }
    return true;
}

bool grid_expand(mesh_reading *reading, mesh_piece *piece)
{
    const grid *shape = &piece->grid;
    if (grid_count(shape, false) == 0)
        return true;
    reading->unpacked += grid_count(shape, false) * BYTES_PER_POINT / BYTES_PER_NUMBER;
    return grid_check(piece) && numbers_check_room(reading->unpacked) &&
           (shape->kind == GRID_CURVILINEAR || make_points(shape, &piece->points)) &&
           make_cells(shape, piece);
}
