#include "formats/mesh/xml_piece.h"

#include "failure.h"
#include "formats/mesh/grid.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_OFFSET ((int64_t)1 << 52)

typedef struct decoder {
    const xml_piece *piece;
    const xml_encoding *encoding;
    xml_totals *totals;
} decoder;

static const char *const cell_arrays[ARRAY_COORDINATES] = {
    [ARRAY_TYPES] = "types",
    [ARRAY_FACE_STREAM_ENDS] = "faceoffsets",
    [ARRAY_FACE_STREAM] = "faces",
    [ARRAY_FACE_ENDS] = "face_offsets",
    [ARRAY_FACE_POINTS] = "face_connectivity",
    [ARRAY_POLYHEDRON_ENDS] = "polyhedron_offsets",
    [ARRAY_POLYHEDRON_FACES] = "polyhedron_to_faces",
};

int xml_piece_role(const xml_piece *piece, int group, const char *name)
{
    if (group == GROUP_POINTS)
        return ARRAY_POINTS;
    for (int role = ARRAY_COORDINATES; group == GROUP_COORDINATES && role < ARRAY_COUNT; role++)
        if (!piece->arrays[role])
            return role;
    for (int role = ARRAY_TYPES; group == LIST_TYPED && role < ARRAY_COORDINATES; role++)
        if (strcmp(name, cell_arrays[role]) == 0)
            return role;
    if (group < LIST_KINDS && strcmp(name, "offsets") == 0)
        return 2 * group;
    return group < LIST_KINDS && strcmp(name, "connectivity") == 0 ? 2 * group + 1 : -1;
}

static bool decode(const decoder *from, const xml_array *array, const char *name, int64_t count,
                   numbers *result)
{
    if (!array && count > 0)
        return FAIL("line %" PRId64 ": the piece has no array of %s; save the file again",
                    from->piece->line, name);
    if (!array)
        return numbers_allocate(result, 0);
    return xml_array_decode(array, from->encoding, count, from->totals, result) ||
           FAIL("line %" PRId64 ": %s: %s", array->line, name, failure_message());
}

static double largest_of(const numbers *array)
{
    double largest = 0;
    for (int64_t i = 0; i < array->count; i++)
        largest = fmax(largest, array->values[i]);
    return largest;
}

/* The arrays `role` and `role` + 1: `count` offsets, and what they point into. */
static bool decode_list(const decoder *from, int role, int64_t count, cell_list *list)
{
    xml_array *const *arrays = from->piece->arrays + role;
    bool of_faces = role > ARRAY_TYPES;
    if (count == 0)
        return true;
    if (!decode(from, arrays[0], of_faces ? cell_arrays[role] : "offsets", count, &list->ends))
        return false;
    double size = of_faces ? largest_of(&list->ends) : list->ends.values[count - 1];
    if (!is_index(size, LARGEST_OFFSET))
        return FAIL("line %" PRId64 ": the last offset is %.15g; correct the offsets",
                    arrays[0]->line, size);
    return decode(from, arrays[1], of_faces ? cell_arrays[role + 1] : "connectivity", (int64_t)size,
                  &list->connectivity);
}

/* Item `index` of a list, if its offsets are sound. */
static bool item_of(const cell_list *list, double index, const double **begin, int64_t *size)
{
    if (!is_index(index, list->ends.count - 1))
        return false;
    double first = index > 0 ? list->ends.values[(int64_t)index - 1] : 0;
    double end = list->ends.values[(int64_t)index];
    if (!is_index(end, list->connectivity.count) || !is_index(first, (int64_t)end))
        return false;
    *begin = list->connectivity.values + (int64_t)first;
    *size = (int64_t)(end - first);
    return true;
}

/* Writes each cell's faces out, as older files have them. Without room in `stream`, it only counts.
 */
static bool write_stream(const cell_list *cells, const cell_list *faces, cell_list *stream,
                         int64_t *length)
{
    double *out = stream->connectivity.values;
    *length = 0;
    for (int64_t cell = 0; cell < cells->ends.count; cell++) {
        const double *ids;
        int64_t count;
        if (!item_of(cells, (double)cell, &ids, &count))
            return false;
        if (out && count > 0)
            out[*length] = (double)count;
        *length += count > 0;
        for (int64_t i = 0; i < count && *length < LARGEST_OFFSET; i++) {
            const double *points;
            int64_t size;
            if (!item_of(faces, ids[i], &points, &size))
                return false;
            if (out) {
                out[*length] = (double)size;
                memcpy(out + *length + 1, points, (size_t)size * sizeof *out);
            }
            *length += 1 + size;
        }
        stream->ends.values[cell] = count > 0 ? (double)*length : -1;
    }
    return true;
}

static bool decode_face_lists(const decoder *from, int64_t count, cell_list *cells,
                              cell_list *faces, cell_list *stream)
{
    if (!decode_list(from, ARRAY_POLYHEDRON_ENDS, count, cells))
        return false;
    double last_face = cells->connectivity.count > 0 ? largest_of(&cells->connectivity) : -1;
    bool sound = is_index(last_face + 1, LARGEST_OFFSET);
    if (sound && (!decode_list(from, ARRAY_FACE_ENDS, (int64_t)last_face + 1, faces) ||
                  !numbers_allocate(&stream->ends, count)))
        return false;
    int64_t length;
    if (!sound || !write_stream(cells, faces, stream, &length))
        return FAIL("line %" PRId64
                    ": the polyhedra name faces that are not there; correct their offsets",
                    from->piece->line);
    return numbers_check_room((double)length) && numbers_allocate(&stream->connectivity, length) &&
           write_stream(cells, faces, stream, &length);
}

static bool decode_polyhedra(const decoder *from, int64_t count, cell_list *stream)
{
    if (from->piece->arrays[ARRAY_FACE_STREAM_ENDS])
        return decode_list(from, ARRAY_FACE_STREAM_ENDS, count, stream);
    if (!from->piece->arrays[ARRAY_POLYHEDRON_ENDS])
        return true;
    mesh_piece lists = {0}; /* only to hold them */
    bool ok = decode_face_lists(from, count, &lists.lists[0], &lists.faces, stream);
    piece_free(&lists);
    return ok;
}

static bool decode_cells(const decoder *from, mesh_piece *result)
{
    const xml_piece *piece = from->piece;
    int64_t typed = piece->counts[LIST_TYPED];
    if (!decode(from, piece->arrays[ARRAY_TYPES], "types", typed, &result->types))
        return false;
    for (int kind = 0; kind < LIST_KINDS; kind++)
        if (!decode_list(from, 2 * kind, piece->counts[kind], &result->lists[kind]))
            return false;
    return decode_polyhedra(from, typed, &result->faces);
}

bool xml_piece_decode(const xml_piece *piece, const xml_encoding *encoding, xml_totals *totals,
                      mesh_piece *result)
{
    decoder from = {piece, encoding, totals};
    grid *shape = &result->grid;
    int64_t points = piece->counts[GROUP_POINTS];
    bool listed = shape->kind == GRID_NONE || shape->kind == GRID_CURVILINEAR;
    if ((listed &&
         !decode(&from, piece->arrays[ARRAY_POINTS], "points", 3 * points, &result->points)) ||
        (shape->kind == GRID_NONE && !decode_cells(&from, result)))
        return false;
    for (int axis = 0; axis < 3 && shape->kind == GRID_RECTILINEAR && points > 0; axis++)
        if (!decode(&from, piece->arrays[ARRAY_COORDINATES + axis], "coordinates",
                    shape->size[axis], &shape->coordinates[axis]))
            return false;

    int64_t cells =
        shape->kind == GRID_NONE ? piece_cell_count(result) : (int64_t)grid_count(shape, true);
    for (const xml_field *each = piece->fields; each; each = each->next) {
        piece_field *field = each->field;
        if (!decode(&from, &each->array, field->name,
                    (field->at_cells ? cells : points) * field->components, &field->values))
            return false;
    }
    return true;
}

void xml_piece_free(xml_piece *piece)
{
    for (int role = 0; role < ARRAY_COUNT; role++) {
        if (piece->arrays[role])
            free(piece->arrays[role]->text);
        free(piece->arrays[role]);
    }
    while (piece->fields) {
        xml_field *field = piece->fields;
        piece->fields = field->next;
        free(field->array.text);
        free(field);
    }
    free(piece);
}
