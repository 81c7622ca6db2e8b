/* VTK's XML files. Expat reads the elements, up to the appended data, which is not XML. The
 * arrays that they describe are decoded afterwards. */
#include "failure.h"
#include "formats/mesh/grid.h"
#include "formats/mesh/readers.h"
#include "formats/mesh/xml_piece.h"

#include <expat.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* How deep each element lies. */
enum {
    DEPTH_FILE = 1,
    DEPTH_DATA_SET,
    DEPTH_PIECE,
    DEPTH_GROUP,
    DEPTH_ARRAY,
};

static const char *const group_names[] = {"Cells",  "Verts",     "Lines",    "Polys",      "Strips",
                                          "Points", "PointData", "CellData", "Coordinates"};
static const char *const count_names[] = {"NumberOfCells", "NumberOfVerts",  "NumberOfLines",
                                          "NumberOfPolys", "NumberOfStrips", "NumberOfPoints"};

/* With a P in front, each of these is a list of files that hold its pieces. */
static const struct {
    const char *name;
    grid_kind grid;
} data_sets[] = {
    {"UnstructuredGrid", GRID_NONE},      {"PolyData", GRID_NONE},
    {"ImageData", GRID_UNIFORM},          {"RectilinearGrid", GRID_RECTILINEAR},
    {"StructuredGrid", GRID_CURVILINEAR},
};
static const char block_lists[] = "vtkMultiBlockDataSet|vtkMultiPieceDataSet|vtkPartitionedDataSet|"
                                  "vtkPartitionedDataSetCollection";

typedef struct xml {
    mesh_reading *reading;
    span text;
    XML_Parser parser;
    bool failed;
    bool reached_appended;
    bool polygonal;
    grid grid; /* what its pieces share */
    mesh_parts *parts;
    mesh_part place; /* the indices of the blocks that are open */
    xml_encoding encoding;
    xml_totals totals;
    xml_piece *first_piece;
    xml_piece *last_piece;

    int64_t depth;
    bool in_piece;
    int group;
    xml_array *array; /* whose text is being collected */
} xml;

static const char *attribute(const char **attributes, const char *name, const char *otherwise)
{
    for (; attributes[0]; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return otherwise;
}

static bool count_attribute(const char **attributes, const char *name, const char *otherwise,
                            int64_t limit, int64_t *count)
{
    const char *text = attribute(attributes, name, otherwise);
    span rest = span_of(text);
    if (!span_to_integer(span_take_word(&rest), count) || *count < 0 || *count > limit)
        return FAIL("%s is \"%.40s\"; write a whole number up to %" PRId64, name, text, limit);
    return true;
}

/* Which of two values an attribute has; the first if it is absent. */
static bool choice_attribute(const char **attributes, const char *name, const char *first,
                             const char *second, bool *is_second)
{
    const char *text = attribute(attributes, name, first);
    *is_second = span_is(span_of(text), second);
    return *is_second || span_is(span_of(text), first) ||
           FAIL("%s is \"%.40s\"; write %s or %s", name, text, first, second);
}

static int64_t current_line(const xml *file)
{
    return (int64_t)XML_GetCurrentLineNumber(file->parser);
}

static bool read_type(xml *file, const char *type)
{
    file->polygonal = strcmp(type, "PolyData") == 0;
    file->parts->are_blocks = span_is_among(span_of(type), block_lists);
    file->parts->is_list = file->parts->are_blocks;
    for (size_t i = 0; i < sizeof data_sets / sizeof *data_sets; i++) {
        file->parts->is_list |= type[0] == 'P' && strcmp(type + 1, data_sets[i].name) == 0;
        file->grid = grid_start(data_sets[i].grid);
        if (strcmp(type, data_sets[i].name) == 0)
            return true;
    }
    if (strcmp(type, "Collection") == 0)
        return FAIL("this is a series of meshes in time; name the file of one step");
    return file->parts->is_list ||
           FAIL("the type is \"%.40s\", which ferry does not read; save it as an unstructured grid",
                type);
}

static bool start_file(xml *file, const char *element, const char **attributes)
{
    if (strcmp(element, "VTKFile") != 0)
        return FAIL("this XML is <%.40s>, not <VTKFile>; convert the mesh to .vtu", element);
    if (!read_type(file, attribute(attributes, "type", "")))
        return false;

    const char *compressor = attribute(attributes, "compressor", "");
    file->encoding.compressor = xml_compressor_named(compressor);
    if (compressor[0] && !file->encoding.compressor)
        return FAIL("the compressor is \"%.40s\"; save with zlib, LZ4, LZMA or none", compressor);
    bool wide;
    if (!choice_attribute(attributes, "header_type", "UInt32", "UInt64", &wide))
        return false;
    file->encoding.header_bytes = wide ? 8 : 4;
    return choice_attribute(attributes, "byte_order", "LittleEndian", "BigEndian",
                            &file->encoding.big_endian);
}

/* Leaves the values as they are if it is absent. */
static bool reals_attribute(const char **attributes, const char *name, int count, double *values)
{
    const char *text = attribute(attributes, name, NULL);
    if (!text)
        return true;
    span rest = span_of(text);
    return numbers_take_reals(&rest, count, values) || FAIL("%s: %s", name, failure_message());
}

static bool start_image(xml *file, const char **attributes)
{
    double direction[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    bool ok = reals_attribute(attributes, "Origin", 3, file->grid.origin) &&
              reals_attribute(attributes, "Spacing", 3, file->grid.spacing) &&
              reals_attribute(attributes, "Direction", 9, direction);
    memcpy(file->grid.direction, direction, sizeof direction);
    return ok;
}

static bool start_grid_list(xml *file, const char **attributes)
{
    double extent[6] = {0};
    grid whole = {0};
    if (!reals_attribute(attributes, "WholeExtent", 6, extent) || !grid_set_extent(&whole, extent))
        return false;
    file->parts->grid_points = grid_count(&whole, false);
    return true;
}

/* An element of a list of files: a block, or one that names a file. */
static bool start_part(xml *file, const char *element, const char **attributes)
{
    int64_t level = file->depth - DEPTH_PIECE;
    if (!span_is_among(span_of(element), "Block|Piece|Partitions|DataSet"))
        return true;
    if (level >= MOST_NESTING)
        return FAIL("its blocks are nested more than %d deep; flatten them", MOST_NESTING);
    int32_t *indices = file->place.indices;
    int64_t index = indices[level] + (indices[level] < INT32_MAX);
    if (attribute(attributes, "index", NULL) &&
        !count_attribute(attributes, "index", "", INT32_MAX, &index))
        return false;
    indices[level] = (int32_t)index;
    memset(indices + level + 1, -1, (size_t)(MOST_NESTING - level - 1) * sizeof *indices);
    file->place.line = current_line(file);
    file->place.name =
        (char *)attribute(attributes, file->parts->are_blocks ? "file" : "Source", "");
    return !file->place.name[0] || parts_add(file->parts, file->place);
}

static bool count_grid(const xml *file, const char **attributes, xml_piece *piece,
                       mesh_piece *result)
{
    double extent[6];
    result->grid = file->grid;
    if (!attribute(attributes, "Extent", NULL))
        return FAIL("the piece has no Extent; save the file again");
    if (!reals_attribute(attributes, "Extent", 6, extent) ||
        !grid_set_extent(&result->grid, extent))
        return false;
    double points = grid_count(&result->grid, false);
    if (points > FERRY_MAX_CELLS)
        return grid_check(result);
    piece->counts[GROUP_POINTS] = (int64_t)points;
    return true;
}

static bool start_piece(xml *file, const char **attributes)
{
    xml_piece *piece = calloc(1, sizeof *piece);
    if (!piece)
        return FAIL("out of memory; use fewer pieces");
    *(file->last_piece ? &file->last_piece->next : &file->first_piece) = piece;
    file->last_piece = piece;
    file->in_piece = true;
    piece->line = current_line(file);
    piece->index = file->reading->piece_count;
    mesh_piece *result;
    if (!pieces_add(file->reading, &result))
        return false;
    if (file->grid.kind != GRID_NONE)
        return count_grid(file, attributes, piece, result);

    for (int group = 0; group <= GROUP_POINTS; group++) {
        bool required = group == GROUP_POINTS || (group == LIST_TYPED && !file->polygonal);
        bool optional = file->polygonal && group != LIST_TYPED;
        if ((required || optional) &&
            !count_attribute(attributes, count_names[group], required ? "" : "0", FERRY_MAX_CELLS,
                             &piece->counts[group]))
            return false;
    }
    return true;
}

static void start_group(xml *file, const char *element)
{
    file->group = 0;
    while (file->group < GROUP_OTHER && strcmp(element, group_names[file->group]) != 0)
        file->group++;
}

/* These two leave file->array NULL if it is not needed. Of an array that is given for several time
 * steps, the first counts. */

static bool find_room_for_geometry(xml *file, const char *name)
{
    xml_piece *piece = file->last_piece;
    int role = xml_piece_role(piece, file->group, name);
    if (role < 0 || piece->arrays[role])
        return true;
    file->array = piece->arrays[role] = calloc(1, sizeof *file->array);
    return file->array || FAIL("out of memory");
}

static bool find_room_for_field(xml *file, const char *name, const char **attributes)
{
    xml_piece *piece = file->last_piece;
    mesh_piece *result = &file->reading->pieces[piece->index];
    bool at_cells = file->group == GROUP_CELL_DATA;
    /* Text is no field, and is refused only if it is asked for by name. */
    if ((file->reading->wish.all &&
         !number_type_named(span_of(attribute(attributes, "type", "")))) ||
        !field_is_wanted(file->reading, name) || piece_find_field(result, name, at_cells))
        return true;
    int64_t components;
    piece_field *field;
    if (!count_attribute(attributes, "NumberOfComponents", "1", MOST_COMPONENTS, &components) ||
        !piece_add_field(result, name, at_cells, components, &field))
        return false;
    xml_field *added = malloc(sizeof *added);
    if (!added)
        return FAIL("out of memory");
    *added = (xml_field){.next = piece->fields, .field = field};
    piece->fields = added;
    file->array = &added->array;
    return true;
}

static bool start_array(xml *file, const char **attributes)
{
    const char *name = attribute(attributes, "Name", "");
    bool is_field = file->group == GROUP_POINT_DATA || file->group == GROUP_CELL_DATA;
    if (!(is_field ? find_room_for_field(file, name, attributes)
                   : find_room_for_geometry(file, name)))
        return false;
    xml_array *array = file->array;
    if (!array)
        return true;
    array->line = current_line(file);

    const char *type = attribute(attributes, "type", "");
    array->type = number_type_named(span_of(type));
    if (!array->type)
        return FAIL("\"%.40s\" is not a type of number; use one such as Float32 or Int64", type);

    if (span_is(span_of(attribute(attributes, "format", "")), "appended")) {
        array->format = XML_APPENDED;
        return count_attribute(attributes, "offset", "", INT64_MAX, &array->offset);
    }
    bool binary;
    if (!choice_attribute(attributes, "format", "ascii", "binary", &binary))
        return false;
    array->format = binary ? XML_BINARY : XML_ASCII;
    return true;
}

static bool start_appended(xml *file, const char **attributes)
{
    span rest = file->text;
    rest.begin += XML_GetCurrentByteIndex(file->parser) + XML_GetCurrentByteCount(file->parser);
    span_skip_space(&rest);
    if (span_starts_with(rest, "_"))
        file->encoding.appended = (span){rest.begin + 1, rest.end};
    file->reached_appended = true;
    return choice_attribute(attributes, "encoding", "raw", "base64",
                            &file->encoding.appended_in_base64);
}

static bool is_stopped(const xml *file)
{
    return file->failed || file->reached_appended;
}

static void conclude(xml *file, bool ok)
{
    if (!ok)
        failure_record("line %" PRId64 ": %s", current_line(file), failure_message());
    file->failed = !ok;
    if (is_stopped(file))
        XML_StopParser(file->parser, XML_FALSE);
}

static void on_start(void *user, const char *element, const char **attributes)
{
    xml *file = user;
    bool ok = true;
    file->depth++;
    if (file->depth == DEPTH_FILE)
        ok = start_file(file, element, attributes);
    else if (file->depth == DEPTH_DATA_SET && strcmp(element, "AppendedData") == 0)
        ok = start_appended(file, attributes);
    else if (file->depth == DEPTH_DATA_SET && strcmp(element, "ImageData") == 0)
        ok = start_image(file, attributes);
    else if (file->depth == DEPTH_DATA_SET && file->parts->is_list &&
             attribute(attributes, "WholeExtent", NULL))
        ok = start_grid_list(file, attributes);
    else if (file->depth >= DEPTH_PIECE && file->parts->is_list)
        ok = start_part(file, element, attributes);
    else if (file->depth == DEPTH_PIECE && strcmp(element, "Piece") == 0)
        ok = start_piece(file, attributes);
    else if (file->depth == DEPTH_GROUP && file->in_piece)
        start_group(file, element);
    else if (file->depth == DEPTH_ARRAY && file->in_piece)
        ok = start_array(file, attributes);
    conclude(file, ok);
}

static void on_end(void *user, const char *element)
{
    (void)element;
    xml *file = user;
    if (file->depth == DEPTH_ARRAY)
        file->array = NULL;
    if (file->depth == DEPTH_PIECE)
        file->in_piece = false;
    file->depth--;
}

static void on_text(void *user, const char *text, int size)
{
    xml *file = user;
    xml_array *array = file->array;
    if (!array || file->depth != DEPTH_ARRAY || is_stopped(file) || size == 0)
        return;
    if (array->text_size + (size_t)size > array->text_capacity) {
        array->text_capacity = 2 * array->text_capacity + (size_t)size;
        char *grown = realloc(array->text, array->text_capacity);
        if (!grown) {
            conclude(file, FAIL("out of memory; use a smaller mesh"));
            return;
        }
        array->text = grown;
    }
    memcpy(array->text + array->text_size, text, (size_t)size);
    array->text_size += (size_t)size;
}

/* Entities could make a small file of any size, and VTK writes none. */
static void on_doctype(void *user, const char *name, const char *system_id, const char *public_id,
                       int has_definitions)
{
    (void)name;
    (void)system_id;
    (void)public_id;
    conclude(user, !has_definitions || FAIL("a VTK file defines no entities; remove the DOCTYPE"));
}

static bool reject_syntax(const xml *file)
{
    enum XML_Error error = XML_GetErrorCode(file->parser);
    size_t place = (size_t)XML_GetCurrentByteIndex(file->parser);
    bool beyond_ascii = place < span_size(file->text) && (uint8_t)file->text.begin[place] >= 0x80;
    if (error == XML_ERROR_UNKNOWN_ENCODING || error == XML_ERROR_INCORRECT_ENCODING ||
        (error == XML_ERROR_INVALID_TOKEN && beyond_ascii))
        return FAIL("line %" PRId64 ": this is not UTF-8, or says that it is not; save it as UTF-8",
                    current_line(file));
    return FAIL("line %" PRId64
                ": bad XML (%s); the file is damaged or cut short, so save it again",
                current_line(file), XML_ErrorString(error));
}

static bool parse_elements(xml *file)
{
    XML_SetUserData(file->parser, file);
    XML_SetElementHandler(file->parser, on_start, on_end);
    XML_SetCharacterDataHandler(file->parser, on_text);
    XML_SetStartDoctypeDeclHandler(file->parser, on_doctype);
    for (span rest = file->text; span_size(rest) > 0 && !is_stopped(file);) {
        size_t size = span_size(rest) < 1 << 20 ? span_size(rest) : 1 << 20;
        if (!XML_Parse(file->parser, rest.begin, (int)size, size == span_size(rest)) &&
            !is_stopped(file))
            return reject_syntax(file);
        rest.begin += size;
    }
    return !file->failed;
}

bool xml_read(mesh_reading *reading, span text, const char *encoding, mesh_parts *parts)
{
    xml file = {.reading = reading,
                .text = text,
                .parser = XML_ParserCreate(encoding),
                .parts = parts,
                .totals.numbers = reading->unpacked,
                .place.indices = {-1}};
    bool ok = file.parser ? parse_elements(&file) : FAIL("out of memory");
    XML_ParserFree(file.parser);
    if (ok && !file.first_piece && !parts->is_list)
        ok = FAIL("there is no Piece, and so no mesh; save the file again");

    while (file.first_piece) {
        xml_piece *piece = file.first_piece;
        ok = ok &&
             xml_piece_decode(piece, &file.encoding, &file.totals, &reading->pieces[piece->index]);
        file.first_piece = piece->next;
        xml_piece_free(piece);
    }
    reading->unpacked = file.totals.numbers;
    return ok || FAIL("%s: %s", reading->name, failure_message());
}
