#include "formats/mesh/pieces.h"

#include "failure.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool pieces_add(mesh_reading *reading, mesh_piece **piece)
{
    int64_t count = reading->piece_count;
    if ((count & (count - 1)) == 0) {
        mesh_piece *grown = realloc(reading->pieces, (size_t)(2 * count + 1) * sizeof *grown);
        if (!grown)
            return FAIL("%s: out of memory at piece %" PRId64, reading->name, count);
        reading->pieces = grown;
    }
    *piece = &reading->pieces[reading->piece_count++];
    **piece = (mesh_piece){0};
    return true;
}

void pieces_free(mesh_reading *reading)
{
    for (int64_t i = 0; i < reading->piece_count; i++) {
        mesh_piece *piece = &reading->pieces[i];
        numbers_free(&piece->points);
        numbers_free(&piece->types);
        numbers_free(&piece->field);
        for (int kind = 0; kind < LIST_KINDS; kind++) {
            numbers_free(&piece->lists[kind].ends);
            numbers_free(&piece->lists[kind].connectivity);
        }
    }
    free(reading->pieces);
}

bool field_is_wanted(mesh_reading *reading, const char *name)
{
    if (!reading->field)
        return false;
    if (strcmp(name, reading->field) == 0)
        return true;
    char quoted[sizeof reading->other_fields];
    snprintf(quoted, sizeof quoted, " \"%s\"", name);
    size_t used = strlen(reading->other_fields);
    if (!strstr(reading->other_fields, quoted) && used + strlen(quoted) < sizeof quoted)
        memcpy(reading->other_fields + used, quoted, strlen(quoted) + 1);
    return false;
}

void reading_blame_line(const mesh_reading *reading, const char *place)
{
    failure_record("%s: line %" PRId64 ": %s", reading->name,
                   span_line_number(reading->text, place), failure_message());
}

static bool check_field(const mesh_reading *reading, const mesh_piece *piece, mesh_file *mesh)
{
    if (!reading->field || piece->points.count == 0)
        return true;
    if (!piece->field.values && !reading->other_fields[0])
        return FAIL("no point field is named \"%s\", and there is no other; probe a mesh with "
                    "data at its points",
                    reading->field);
    if (!piece->field.values)
        return FAIL("no point field is named \"%s\"; choose from%s", reading->field,
                    reading->other_fields);
    if (mesh->components == 0)
        mesh->components = piece->components;
    if (piece->components != mesh->components ||
        piece->field.count != piece->points.count / 3 * mesh->components)
        return FAIL("the field \"%s\" does not have one value of the same size at each point; "
                    "save the mesh again",
                    reading->field);
    return true;
}

static bool allocate(const mesh_reading *reading, mesh_file *mesh)
{
    int64_t points = 0;
    int64_t cells = 0;
    int64_t corners = 0;
    for (int64_t i = 0; i < reading->piece_count; i++) {
        const mesh_piece *piece = &reading->pieces[i];
        if (!check_field(reading, piece, mesh))
            return false;
        if (piece->types.count != piece->lists[LIST_TYPED].ends.count)
            return FAIL("%" PRId64 " cells have %" PRId64
                        " types; the file is damaged or cut short",
                        piece->lists[LIST_TYPED].ends.count, piece->types.count);
        points += piece->points.count / 3;
        for (int kind = 0; kind < LIST_KINDS; kind++) {
            cells += piece->lists[kind].ends.count;
            corners += piece->lists[kind].connectivity.count;
        }
    }
    if (points > FERRY_MAX_CELLS || cells > FERRY_MAX_CELLS)
        return FAIL("%" PRId64 " points and %" PRId64
                    " cells, where the limit is %d; split the mesh",
                    points, cells, FERRY_MAX_CELLS);

    mesh->points = calloc((size_t)points + 1, 3 * sizeof *mesh->points);
    mesh->field = calloc((size_t)(points * mesh->components) + 1, sizeof *mesh->field);
    mesh->offsets = calloc((size_t)cells + 1, sizeof *mesh->offsets);
    mesh->types = calloc((size_t)cells + 1, sizeof *mesh->types);
    mesh->connectivity = calloc((size_t)corners + 1, sizeof *mesh->connectivity);
    if (!mesh->points || !mesh->field || !mesh->offsets || !mesh->types || !mesh->connectivity)
        return FAIL("out of memory for %" PRId64 " cells; use a smaller mesh", cells);
    return true;
}

static void add_points(const mesh_piece *piece, mesh_file *mesh)
{
    int64_t count = piece->points.count / 3;
    if (count == 0)
        return;
    memcpy(mesh->points + 3 * mesh->point_count, piece->points.values,
           (size_t)(3 * count) * sizeof(double));
    if (mesh->components > 0)
        memcpy(mesh->field + mesh->components * mesh->point_count, piece->field.values,
               (size_t)(mesh->components * count) * sizeof(double));
    mesh->point_count += count;
}

static uint8_t polygonal_type(cell_list_kind kind, int64_t corners)
{
    if (corners == 0)
        return CELL_EMPTY;
    if (kind == LIST_VERTICES)
        return corners == 1 ? CELL_VERTEX : CELL_POLY_VERTEX;
    if (kind == LIST_LINES)
        return corners == 2 ? CELL_LINE : CELL_POLY_LINE;
    if (kind == LIST_STRIPS)
        return CELL_STRIP;
    if (corners == 3)
        return FERRY_CELL_TRIANGLE;
    return corners == 4 ? FERRY_CELL_QUAD : CELL_POLYGON;
}

/* Where a piece's points lie among the mesh's. */
typedef struct point_range {
    int64_t first;
    int64_t count;
} point_range;

/* Adds to the mesh's last cell. */
static bool add_corners(mesh_file *mesh, point_range points, const double *corners, int64_t count)
{
    int64_t *end = &mesh->offsets[mesh->cell_count];
    for (int64_t i = 0; i < count; i++) {
        if (!is_index(corners[i], points.count - 1))
            return FAIL("cell %" PRId64 " names point %.15g, but there are %" PRId64
                        ", numbered from 0; correct the connectivity",
                        mesh->cell_count - 1, corners[i], points.count);
        mesh->connectivity[(*end)++] = (int32_t)(points.first + (int64_t)corners[i]);
    }
    return true;
}

static bool add_faces(mesh_file *mesh, point_range points, const double *stream, int64_t size)
{
    int64_t faces = 0;
    int64_t at = 1;
    for (; at < size && is_index(stream[at], size - at - 1); faces++) {
        int64_t count = (int64_t)stream[at];
        if (!add_corners(mesh, points, stream + at + 1, count))
            return false;
        at += 1 + count;
    }
    if (size > 0 && (at != size || stream[0] != (double)faces))
        return FAIL("cell %" PRId64 " is a polyhedron whose faces do not add up; write their "
                    "number, then each one's size and points",
                    mesh->cell_count - 1);
    return true;
}

static bool add_cells(const mesh_reading *reading, const mesh_piece *piece, cell_list_kind kind,
                      point_range points, mesh_file *mesh)
{
    const cell_list *list = &piece->lists[kind];
    int64_t begin = 0;
    for (int64_t i = 0; i < list->ends.count; i++) {
        int64_t cell = mesh->cell_count++;
        double end = list->ends.values[i];
        if (!is_index(end, list->connectivity.count) || end < (double)begin)
            return FAIL("cell %" PRId64 " ends at offset %.15g, outside %" PRId64 " to %" PRId64
                        "; correct the offsets",
                        cell, end, begin, list->connectivity.count);
        int64_t size = (int64_t)end - begin;
        double type = kind == LIST_TYPED ? piece->types.values[i] : polygonal_type(kind, size);
        if (!is_index(type, UINT8_MAX))
            return FAIL("cell %" PRId64 " has the type %.15g; use one of VTK's numbers", cell,
                        type);

        mesh->types[cell] = (uint8_t)type;
        mesh->offsets[cell + 1] = mesh->offsets[cell];
        bool faces = type == CELL_POLYHEDRON && reading->polyhedra_as_faces;
        const double *entries = list->connectivity.values + begin;
        if (!(faces ? add_faces : add_corners)(mesh, points, entries, size))
            return false;
        begin += size;
    }
    if (begin != list->connectivity.count)
        return FAIL("the cells use %" PRId64 " of %" PRId64 " connectivity entries; correct the "
                    "offsets",
                    begin, list->connectivity.count);
    return true;
}

bool pieces_join(const mesh_reading *reading, mesh_file *mesh)
{
    bool ok = allocate(reading, mesh);
    for (int64_t i = 0; ok && i < reading->piece_count; i++)
        add_points(&reading->pieces[i], mesh);
    for (cell_list_kind kind = 0; kind < LIST_KINDS; kind++) {
        point_range points = {0};
        for (int64_t i = 0; ok && i < reading->piece_count; i++) {
            points =
                (point_range){points.first + points.count, reading->pieces[i].points.count / 3};
            ok = add_cells(reading, &reading->pieces[i], kind, points, mesh);
        }
    }
    return ok || FAIL("%s: %s", reading->name, failure_message());
}
