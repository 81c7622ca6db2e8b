#include "formats/mesh/join.h"

#include "failure.h"
#include "smaller.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The most that a piece's polyhedra can add to the mesh's faces. */
static int64_t count_face_numbers(const mesh_piece *piece)
{
    for (int64_t i = 0; piece->polyhedra_as_faces && i < piece->types.count; i++)
        if (piece->types.values[i] == CELL_POLYHEDRON)
            return piece->lists[LIST_TYPED].connectivity.count;
    return piece->faces.connectivity.count;
}

static bool allocate(const mesh_reading *reading, mesh_file *mesh)
{
    int64_t points = 0;
    int64_t cells = 0;
    int64_t corners = 0;
    int64_t face_numbers = 0;
    for (int64_t i = 0; i < reading->piece_count; i++) {
        const mesh_piece *piece = &reading->pieces[i];
        if (piece->types.count != piece->lists[LIST_TYPED].ends.count)
            return FAIL("%" PRId64 " cells have %" PRId64
                        " types; the file is damaged or cut short",
                        piece->lists[LIST_TYPED].ends.count, piece->types.count);
        points += piece->points.count / 3;
        face_numbers += count_face_numbers(piece);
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
    mesh->offsets = calloc((size_t)cells + 1, sizeof *mesh->offsets);
    mesh->types = calloc((size_t)cells + 1, sizeof *mesh->types);
    mesh->connectivity = calloc((size_t)corners + 1, sizeof *mesh->connectivity);
    if (face_numbers > 0) {
        mesh->face_offsets = calloc((size_t)cells + 1, sizeof *mesh->face_offsets);
        mesh->faces = calloc((size_t)face_numbers, sizeof *mesh->faces);
    }
    if ((face_numbers > 0 && (!mesh->face_offsets || !mesh->faces)) || !mesh->points ||
        !mesh->offsets || !mesh->types || !mesh->connectivity)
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

/* Adds points of the mesh's last cell to `list`, which is `*end` long. */
static bool add_indices(const mesh_file *mesh, point_range points, const double *indices,
                        int64_t count, int32_t *list, int64_t *end)
{
    for (int64_t i = 0; i < count; i++) {
        if (!is_index(indices[i], points.count - 1))
            return FAIL("cell %" PRId64 " names point %.15g, but there are %" PRId64
                        ", numbered from 0; correct the connectivity",
                        mesh->cell_count - 1, indices[i], points.count);
        list[(*end)++] = (int32_t)(points.first + (int64_t)indices[i]);
    }
    return true;
}

static bool add_corners(mesh_file *mesh, point_range points, const double *corners, int64_t count)
{
    return add_indices(mesh, points, corners, count, mesh->connectivity,
                       &mesh->offsets[mesh->cell_count]);
}

static bool bad_faces(const mesh_file *mesh)
{
    return FAIL("cell %" PRId64 " is a polyhedron whose faces do not add up; write their "
                "number, then each one's size and points",
                mesh->cell_count - 1);
}

static bool add_faces(mesh_file *mesh, point_range points, const double *stream, int64_t size)
{
    if (size == 0)
        return true;
    int64_t *end = &mesh->face_offsets[mesh->cell_count];
    int32_t *faces = &mesh->faces[(*end)++];
    int64_t at = 1;
    for (; at < size && is_index(stream[at], smaller(size - at - 1, INT32_MAX)); ++*faces) {
        int64_t count = (int64_t)stream[at];
        mesh->faces[(*end)++] = (int32_t)count;
        if (!add_indices(mesh, points, stream + at + 1, count, mesh->faces, end))
            return false;
        at += 1 + count;
    }
    return (at == size && stream[0] == *faces) || bad_faces(mesh);
}

static int ascending(const void *a, const void *b)
{
    return (*(const int32_t *)a > *(const int32_t *)b) -
           (*(const int32_t *)a < *(const int32_t *)b);
}

/* Gives the last cell the points of its faces, each once. */
static void add_corners_of_faces(mesh_file *mesh)
{
    int64_t cell = mesh->cell_count - 1;
    int32_t *corners = mesh->connectivity + mesh->offsets[cell];
    size_t count = 0;
    for (int64_t at = mesh->face_offsets[cell] + 1; at < mesh->face_offsets[cell + 1];
         at += 1 + mesh->faces[at]) {
        memcpy(corners + count, mesh->faces + at + 1, (size_t)mesh->faces[at] * sizeof *corners);
        count += (size_t)mesh->faces[at];
    }
    qsort(corners, count, sizeof *corners, ascending);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || corners[i] != corners[i - 1])
            mesh->connectivity[mesh->offsets[cell + 1]++] = corners[i];
}

/* Adds the faces of a piece's cell from its own list of them, which is read up to *begin. */
static bool add_listed_faces(mesh_file *mesh, point_range points, const cell_list *faces,
                             int64_t index, int64_t *begin)
{
    double end = index < faces->ends.count ? faces->ends.values[index] : -1;
    if (end <= 0)
        return true;
    if (!is_index(end, faces->connectivity.count) || end < (double)*begin)
        return bad_faces(mesh);
    int64_t first = *begin;
    *begin = (int64_t)end;
    return mesh->types[mesh->cell_count - 1] != CELL_POLYHEDRON ||
           add_faces(mesh, points, faces->connectivity.values + first, *begin - first);
}

static bool add_cells(const mesh_piece *piece, cell_list_kind kind, point_range points,
                      mesh_file *mesh)
{
    const cell_list *list = &piece->lists[kind];
    int64_t begin = 0;
    int64_t faces_begin = 0;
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
        if (mesh->face_offsets)
            mesh->face_offsets[cell + 1] = mesh->face_offsets[cell];
        const double *entries = list->connectivity.values + begin;
        if (type == CELL_POLYHEDRON && piece->polyhedra_as_faces && size > 0) {
            if (!add_faces(mesh, points, entries, size))
                return false;
            add_corners_of_faces(mesh);
        } else if (!add_corners(mesh, points, entries, size) ||
                   !add_listed_faces(mesh, points, &piece->faces, i, &faces_begin)) {
            return false;
        }
        begin += size;
    }
    if (begin != list->connectivity.count)
        return FAIL("the cells use %" PRId64 " of %" PRId64 " connectivity entries; correct the "
                    "offsets",
                    begin, list->connectivity.count);
    return true;
}

/* Joins the pieces from `first` up to `end`, which are one data set. */
static bool add_block(const mesh_reading *reading, int64_t first, int64_t end, piece_place *places,
                      mesh_file *mesh)
{
    for (cell_list_kind kind = 0; kind < LIST_KINDS; kind++) {
        for (int64_t i = first; i < end; i++) {
            const mesh_piece *piece = &reading->pieces[i];
            places[i].first_cells[kind] = mesh->cell_count;
            if (!add_cells(piece, kind,
                           (point_range){places[i].first_point, piece->points.count / 3}, mesh))
                return false;
        }
    }
    return true;
}

bool join_cells(const mesh_reading *reading, piece_place *places, mesh_file *mesh)
{
    if (!allocate(reading, mesh))
        return false;
    int64_t first = 0;
    for (int64_t end = 1; end <= reading->piece_count; end++) {
        places[end - 1].first_point = mesh->point_count;
        add_points(&reading->pieces[end - 1], mesh);
        if (end < reading->piece_count &&
            reading->pieces[end].block == reading->pieces[first].block)
            continue;
        if (!add_block(reading, first, end, places, mesh))
            return false;
        first = end;
    }
    return true;
}
