/* Legacy VTK files, versions 1.0 to 5.1: a header, then sections that each start with a keyword. */
#include "failure.h"
#include "formats/mesh/grid.h"
#include "formats/mesh/legacy_stream.h"
#include "formats/mesh/readers.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct legacy {
    legacy_stream stream;
    mesh_reading *reading;
    mesh_piece *piece;
    bool has_offsets; /* from version 5, cells are two arrays */
    bool polygonal;
    bool has_grid_size;
    bool in_data; /* of the points or the cells, and not of the whole */
    bool at_cells;
    char name[1024]; /* of the attribute in hand */
    numbers *values; /* where it went; NULL if it was skipped */
    int64_t tuples;  /* in each attribute that follows */
} legacy;

static span take_word(legacy *file)
{
    return span_take_word(&file->stream.rest);
}

static bool take_typed_array(legacy *file, int64_t tuples, int64_t components, numbers *array)
{
    return legacy_take_array(&file->stream, take_word(file), tuples, components, array);
}

/* Geometry. */

static bool read_points(legacy *file, int unused)
{
    (void)unused;
    int64_t count;
    return legacy_take_count(&file->stream, &count) &&
           take_typed_array(file, count, 3, &file->piece->points);
}

static bool read_cell_types(legacy *file, int unused)
{
    (void)unused;
    int64_t count;
    return legacy_take_count(&file->stream, &count) &&
           legacy_take_array(&file->stream, span_of("int"), count, 1, &file->piece->types);
}

/* Each cell is its size and then its points. The sizes are squeezed out in place. */
static bool read_counted_cells(legacy *file, int64_t cells, int64_t size, cell_list *list)
{
    if (cells > size)
        return FAIL("%" PRId64 " cells cannot fit in %" PRId64 " numbers; correct the counts",
                    cells, size);
    if (!legacy_take_array(&file->stream, span_of("int"), size, 1, &list->connectivity) ||
        !numbers_allocate(&list->ends, cells))
        return false;
    double *entries = list->connectivity.values;
    int64_t kept = 0;
    int64_t cell = 0;
    for (; cell < cells && is_index(entries[kept + cell], size - cells - kept); cell++) {
        int64_t corners = (int64_t)entries[kept + cell];
        memmove(entries + kept, entries + kept + cell + 1, (size_t)corners * sizeof *entries);
        kept += corners;
        list->ends.values[cell] = (double)kept;
    }
    if (cell < cells || kept + cells != size)
        return FAIL("the sizes of the %" PRId64 " cells do not add up to %" PRId64 " numbers; %s",
                    cells, size,
                    file->stream.binary ? "binary data must be big-endian" : "correct the counts");
    list->connectivity.count = kept;
    return true;
}

static bool read_offset_cells(legacy *file, int64_t offsets, int64_t size, cell_list *list)
{
    numbers *ends = &list->ends;
    if (!take_typed_array(file, offsets, 1, ends))
        return false;
    if (!legacy_accept(&file->stream, "CONNECTIVITY") || (offsets > 0 && ends->values[0] != 0))
        return FAIL("OFFSETS must start at 0, and CONNECTIVITY follow them; correct the counts");
    if (offsets > 0)
        memmove(ends->values, ends->values + 1, (size_t)--ends->count * sizeof *ends->values);
    return take_typed_array(file, size, 1, &list->connectivity);
}

static bool read_cells(legacy *file, int kind)
{
    if (file->piece->grid.kind != GRID_NONE || file->polygonal == (kind == LIST_TYPED))
        return FAIL("this kind of data set has no such section; correct DATASET");
    cell_list *list = &file->piece->lists[kind];
    int64_t count;
    int64_t size;
    if (!legacy_take_count(&file->stream, &count) || !legacy_take_count(&file->stream, &size))
        return false;
    if (file->has_offsets && legacy_accept(&file->stream, "OFFSETS"))
        return read_offset_cells(file, count, size, list);
    return read_counted_cells(file, count, size, list);
}

static bool read_grid_size(legacy *file, int as_extent)
{
    double given[6];
    if (!numbers_take_reals(&file->stream.rest, as_extent ? 6 : 3, given))
        return false;
    file->has_grid_size = true;
    return grid_set_extent(
        &file->piece->grid,
        as_extent ? given : (double[]){0, given[0] - 1, 0, given[1] - 1, 0, given[2] - 1});
}

static bool read_origin_or_spacing(legacy *file, int is_spacing)
{
    return numbers_take_reals(&file->stream.rest, 3,
                              is_spacing ? file->piece->grid.spacing : file->piece->grid.origin);
}

static bool read_direction(legacy *file, int rows)
{
    for (int row = 0; row < rows; row++)
        if (!numbers_take_reals(&file->stream.rest, 3, file->piece->grid.direction[row]))
            return false;
    return true;
}

static bool read_coordinates(legacy *file, int axis)
{
    int64_t count;
    return legacy_take_count(&file->stream, &count) &&
           take_typed_array(file, count, 1, &file->piece->grid.coordinates[axis]);
}

/* Attributes. All are skipped but the fields that are wanted. */

static bool read_data_heading(legacy *file, int of_points)
{
    file->in_data = true;
    file->at_cells = !of_points;
    return legacy_take_count(&file->stream, &file->tuples);
}

static void take_name(legacy *file)
{
    legacy_take_name(&file->stream, file->name, sizeof file->name);
}

/* Reads the values of the attribute whose name was taken last. */
static bool take_attribute(legacy *file, span type, int64_t tuples, int64_t components)
{
    /* Text is no field, and is refused only if it is asked for by name. */
    bool eligible =
        file->in_data && (!file->reading->wish.all || (number_type_named(type) && components > 0));
    piece_field *field = NULL;
    if (eligible && field_is_wanted(file->reading, file->name) &&
        !piece_add_field(file->piece, file->name, file->at_cells, components, &field))
        return false;
    file->values = field ? &field->values : NULL;
    return legacy_take_array(&file->stream, type, tuples, components, file->values);
}

static bool read_attribute(legacy *file, int components)
{
    take_name(file);
    return take_attribute(file, take_word(file), file->tuples, components);
}

static bool read_scalars(legacy *file, int usual_components)
{
    take_name(file);
    span type = take_word(file);
    int64_t components = usual_components;
    if (!legacy_accept(&file->stream, "LOOKUP_TABLE") &&
        !(legacy_take_count(&file->stream, &components) &&
          legacy_accept(&file->stream, "LOOKUP_TABLE")))
        return FAIL("LOOKUP_TABLE is missing; write \"LOOKUP_TABLE default\" on the next line");
    take_word(file);
    return take_attribute(file, type, file->tuples, components);
}

static bool read_texture_coordinates(legacy *file, int unused)
{
    (void)unused;
    take_name(file);
    int64_t components;
    return legacy_take_count(&file->stream, &components) &&
           take_attribute(file, take_word(file), file->tuples, components);
}

/* Colours are bytes, which text files give as fractions of 255. */
static bool read_colours(legacy *file, int is_table)
{
    take_name(file);
    span type = span_of(file->stream.binary ? "unsigned_char" : "float");
    int64_t count;
    if (!legacy_take_count(&file->stream, &count))
        return false;
    if (is_table)
        return legacy_take_array(&file->stream, type, 4, count, NULL);
    if (!take_attribute(file, type, file->tuples, count))
        return false;
    for (int64_t i = 0; file->values && !file->stream.binary && i < file->values->count; i++)
        file->values->values[i] = round(255 * file->values->values[i]);
    return true;
}

static bool read_field(legacy *file, int unused)
{
    (void)unused;
    take_word(file);
    int64_t arrays;
    if (!legacy_take_count(&file->stream, &arrays))
        return false;
    for (int64_t i = 0; i < arrays; i++) {
        if (legacy_accept(&file->stream, "NULL_ARRAY"))
            continue;
        take_name(file);
        int64_t components;
        int64_t tuples;
        if (!legacy_take_count(&file->stream, &components) ||
            !legacy_take_count(&file->stream, &tuples) ||
            !take_attribute(file, take_word(file), tuples, components))
            return false;
    }
    return true;
}

/* The file. */

static const struct section {
    const char *keyword;
    bool (*read)(legacy *file, int argument);
    int argument;
} sections[] = {
    {"POINTS", read_points, 0},
    {"CELLS", read_cells, LIST_TYPED},
    {"CELL_TYPES", read_cell_types, 0},
    {"VERTICES", read_cells, LIST_VERTICES},
    {"LINES", read_cells, LIST_LINES},
    {"POLYGONS", read_cells, LIST_POLYGONS},
    {"TRIANGLE_STRIPS", read_cells, LIST_STRIPS},
    {"DIMENSIONS", read_grid_size, false},
    {"EXTENT", read_grid_size, true},
    {"ORIGIN", read_origin_or_spacing, false},
    {"SPACING", read_origin_or_spacing, true},
    {"ASPECT_RATIO", read_origin_or_spacing, true},
    {"DIRECTION", read_direction, 3},
    {"X_COORDINATES", read_coordinates, 0},
    {"Y_COORDINATES", read_coordinates, 1},
    {"Z_COORDINATES", read_coordinates, 2},
    {"POINT_DATA", read_data_heading, true},
    {"CELL_DATA", read_data_heading, false},
    {"SCALARS", read_scalars, 1},
    {"COLOR_SCALARS", read_colours, false},
    {"LOOKUP_TABLE", read_colours, true},
    {"VECTORS", read_attribute, 3},
    {"NORMALS", read_attribute, 3},
    {"TENSORS", read_attribute, 9},
    {"TENSORS6", read_attribute, 6},
    {"GLOBAL_IDS", read_attribute, 1},
    {"PEDIGREE_IDS", read_attribute, 1},
    {"EDGE_FLAGS", read_attribute, 1},
    {"TEXTURE_COORDINATES", read_texture_coordinates, 0},
    {"FIELD", read_field, 0},
};

static bool read_section(legacy *file, span keyword)
{
    for (size_t i = 0; i < sizeof sections / sizeof *sections; i++)
        if (span_is(keyword, sections[i].keyword))
            return sections[i].read(file, sections[i].argument) ||
                   FAIL("%s: %s", sections[i].keyword, failure_message());
    for (const char *c = keyword.begin; c < keyword.end; c++)
        if (!isprint((uint8_t)*c))
            return FAIL("data stands where a keyword should; correct the count before it");
    return FAIL("\"%.*s\" is not a keyword; correct it, or the count before it",
                SPAN_SHOWN(keyword));
}

/* It follows the title, which may be blank or may itself follow blank lines. */
static bool take_format(legacy_stream *stream)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        span_take_line(&stream->rest);
        span word = span_take_word(&stream->rest);
        stream->binary = span_is(word, "BINARY");
        if (stream->binary || span_is(word, "ASCII"))
            return true;
    }
    return false;
}

static bool read_header(legacy *file)
{
    span first_line = span_take_line(&file->stream.rest);
    double version = 0;
    for (span word; span_size(word = span_take_word(&first_line)) > 0;)
        if (span_to_double(word, &version))
            break;
    if (version >= 6)
        return FAIL("version %g is newer than 5.1; save the mesh as .vtu", version);
    file->has_offsets = version >= 5;

    if (!take_format(&file->stream))
        return FAIL(
            "the format is missing; write a title on line 2, and ASCII or BINARY on line 3");
    if (!span_is(legacy_take_keyword(&file->stream), "DATASET"))
        return FAIL("DATASET is missing, so there is no mesh; save it with its geometry");

    span kind = take_word(file);
    if (span_is(kind, "POLYDATA"))
        file->polygonal = true;
    else if (span_is(kind, "STRUCTURED_POINTS"))
        file->piece->grid.kind = GRID_UNIFORM;
    else if (span_is(kind, "RECTILINEAR_GRID"))
        file->piece->grid.kind = GRID_RECTILINEAR;
    else if (span_is(kind, "STRUCTURED_GRID"))
        file->piece->grid.kind = GRID_CURVILINEAR;
    else if (!span_is(kind, "UNSTRUCTURED_GRID"))
        return FAIL("\"%.*s\" is not one mesh; merge it into an UNSTRUCTURED_GRID",
                    SPAN_SHOWN(kind));
    return true;
}

static bool finish(legacy *file)
{
    if (file->piece->grid.kind == GRID_NONE)
        return file->piece->points.values || FAIL("POINTS is missing; the file is cut short");
    return file->has_grid_size || FAIL("DIMENSIONS is missing; write it after DATASET");
}

bool legacy_read(mesh_reading *reading, span text)
{
    legacy file = {.stream = {.rest = text}, .reading = reading};
    if (!pieces_add(reading, &file.piece))
        return false;
    file.piece->grid = grid_start(GRID_NONE);
    file.piece->polyhedra_as_faces = true;

    bool ok = read_header(&file);
    span keyword = file.stream.rest;
    while (ok && span_size(keyword = legacy_take_keyword(&file.stream)) > 0)
        ok = read_section(&file, keyword);

    if (ok)
        ok = finish(&file) || FAIL("%s: %s", reading->name, failure_message());
    else if (file.stream.binary)
        failure_record("%s: byte %td: %s", reading->name, keyword.begin - reading->text.begin,
                       failure_message());
    else
        reading_blame_line(reading, file.stream.rest.begin);
    return ok;
}
