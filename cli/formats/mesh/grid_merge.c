#include "formats/mesh/grid_merge.h"

#include "failure.h"
#include "formats/mesh/grid.h"
#include "smaller.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Pieces share their faces and may have layers of ghosts, but cannot overlap without bound. */
#define MOST_OVERLAP 64

enum {
    DUPLICATE = 1 /* in GHOST_FIELD */
};

static bool is_empty(const mesh_piece *part)
{
    return grid_count(&part->grid, false) == 0;
}

static bool span_parts(const mesh_piece *parts, int64_t count, grid *whole)
{
    double extent[6] = {INFINITY, -INFINITY, INFINITY, -INFINITY, INFINITY, -INFINITY};
    double points = 0;
    for (const mesh_piece *part = parts; part < parts + count; part++) {
        const grid *shape = &part->grid;
        for (int64_t axis = 0; axis < 3 && !is_empty(part); axis++) {
            extent[2 * axis] = fmin(extent[2 * axis], (double)shape->first[axis]);
            extent[2 * axis + 1] =
                fmax(extent[2 * axis + 1], (double)(shape->first[axis] + shape->size[axis] - 1));
        }
        points += grid_count(shape, false);
    }
    if (points == 0)
        return true;
    if (!grid_set_extent(whole, extent))
        return false;
    return (grid_count(whole, false) <= points &&
            points <= MOST_OVERLAP * grid_count(whole, false)) ||
           FAIL("the pieces' extents do not make up one grid; correct them, or restore the missing "
                "pieces");
}

/* A piece that is flat where the whole is not has none of its cells. */
static bool has_cells_of(const grid *part, const grid *whole)
{
    for (int axis = 0; axis < 3; axis++)
        if (part->size[axis] < smaller(2, whole->size[axis]))
            return false;
    return true;
}

/* The place in the whole of a part's point or cell. */
static int64_t place_in(const grid *whole, const grid *part, bool of_cells, int64_t index)
{
    int64_t place = 0;
    int64_t stride = 1;
    for (int axis = 0; axis < 3; axis++) {
        int64_t side = grid_side(part, of_cells, axis);
        place += (part->first[axis] - whole->first[axis] + index % side) * stride;
        index /= side;
        stride *= grid_side(whole, of_cells, axis);
    }
    return place;
}

/* What a part only duplicates does not replace what is there. */
static bool copy_values(const mesh_piece *part, const numbers *from, bool of_cells, int64_t width,
                        const grid *whole, numbers *to)
{
    int64_t count = (int64_t)grid_count(&part->grid, of_cells);
    if (!to->values) {
        if (!numbers_check_room(grid_count(whole, of_cells) * (double)width) ||
            !numbers_allocate(to, (int64_t)grid_count(whole, of_cells) * width))
            return false;
        for (int64_t i = 0; i < to->count; i++)
            to->values[i] = NAN;
    }
    if (from->count != count * width || to->count != (int64_t)grid_count(whole, of_cells) * width)
        return FAIL("an array differs in size from piece to piece; save the mesh again");
    const piece_field *ghosts = piece_find_field(part, GHOST_FIELD, of_cells);
    for (int64_t i = 0; i < count; i++) {
        double *target = to->values + place_in(whole, &part->grid, of_cells, i) * width;
        double flags = ghosts && i < ghosts->values.count ? ghosts->values.values[i] : 0;
        if (isnan(*target) || !is_index(flags, UINT8_MAX) || !((int)flags & DUPLICATE))
            memcpy(target, from->values + i * width, (size_t)width * sizeof *target);
    }
    return true;
}

static bool copy_geometry(const mesh_piece *part, mesh_piece *whole)
{
    grid *shape = &whole->grid;
    if (shape->kind == GRID_CURVILINEAR)
        return copy_values(part, &part->points, false, 3, shape, &whole->points);
    for (int axis = 0; axis < 3 && shape->kind == GRID_RECTILINEAR; axis++) {
        numbers *along = &shape->coordinates[axis];
        const numbers *given = &part->grid.coordinates[axis];
        if (along->count == 0 && !numbers_allocate(along, shape->size[axis]))
            return false;
        for (int64_t i = 0; i < given->count; i++)
            along->values[part->grid.first[axis] - shape->first[axis] + i] = given->values[i];
    }
    return true;
}

static bool copy_part(const mesh_piece *part, mesh_piece *whole, bool *covered)
{
    if (!copy_geometry(part, whole))
        return false;
    for (const piece_field *field = part->fields; field; field = field->next) {
        piece_field *merged = piece_find_field(whole, field->name, field->at_cells);
        if ((!merged &&
             !piece_add_field(whole, field->name, field->at_cells, field->components, &merged)) ||
            !copy_values(part, &field->values, field->at_cells, field->components, &whole->grid,
                         &merged->values))
            return false;
    }
    int64_t cells = (int64_t)grid_count(&part->grid, true);
    for (int64_t i = 0; i < cells; i++)
        covered[place_in(&whole->grid, &part->grid, true, i)] = true;
    return true;
}

static bool merge(const mesh_piece *parts, int64_t count, mesh_piece *whole)
{
    for (const mesh_piece *part = parts; part < parts + count; part++)
        if (!is_empty(part) && !grid_check(part))
            return false;
    if (!span_parts(parts, count, &whole->grid) ||
        !grid_check(&(mesh_piece){
            .grid.size = {whole->grid.size[0], whole->grid.size[1], whole->grid.size[2]}}))
        return false;
    size_t cells = (size_t)grid_count(&whole->grid, true);
    bool *covered = calloc(cells + 1, sizeof *covered);
    bool ok = covered || FAIL("out of memory; use a smaller mesh");
    for (const mesh_piece *part = parts; ok && part < parts + count; part++)
        ok = is_empty(part) || !has_cells_of(&part->grid, &whole->grid) ||
             copy_part(part, whole, covered);
    ok = ok && (!memchr(covered, false, cells) ||
                FAIL("the pieces leave a gap in the grid; restore the missing ones"));
    free(covered);
    return ok;
}

bool grid_merge(mesh_reading *reading, int64_t first)
{
    mesh_piece *parts = reading->pieces + first;
    int64_t count = reading->piece_count - first;
    if (count == 1)
        return true;
    mesh_piece whole = {.grid = parts->grid};
    memset(whole.grid.coordinates, 0, sizeof whole.grid.coordinates);
    bool ok = merge(parts, count, &whole);
    for (int64_t i = 0; i < count; i++)
        piece_free(&parts[i]);
    parts[0] = whole;
    reading->piece_count = first + 1;
    return ok;
}
