/* VTU and VTP files. Expat reads the elements, up to the appended data, which is not XML. The
 * arrays that they describe are decoded afterwards. */
#include "failure.h"
#include "formats/mesh/readers.h"
#include "formats/mesh/xml_array.h"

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

/* The groups of arrays in a piece: its lists of cells, and then these. */
enum {
    GROUP_POINTS = LIST_KINDS,
    GROUP_POINT_DATA,
    GROUP_OTHER,
};

/* The arrays that are read: the offsets and connectivity of each list, and then these. */
enum {
    ARRAY_POINTS = 2 * LIST_KINDS,
    ARRAY_TYPES,
    ARRAY_FIELD,
    ARRAY_COUNT,
};

static const char *const group_names[] = {"Cells",  "Verts",  "Lines",    "Polys",
                                          "Strips", "Points", "PointData"};
static const char *const count_names[] = {"NumberOfCells", "NumberOfVerts",  "NumberOfLines",
                                          "NumberOfPolys", "NumberOfStrips", "NumberOfPoints"};

typedef struct xml_piece {
    struct xml_piece *next;
    int64_t line;
    int64_t counts[GROUP_POINTS + 1];
    xml_array arrays[ARRAY_COUNT];
} xml_piece;

typedef struct xml {
    mesh_reading *reading;
    span text;
    XML_Parser parser;
    bool failed;
    bool reached_appended;
    bool polygonal;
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

static bool start_file(xml *file, const char *element, const char **attributes)
{
    const char *type = attribute(attributes, "type", "");
    if (strcmp(element, "VTKFile") != 0)
        return FAIL("this XML is <%.40s>, not <VTKFile>; convert the mesh to .vtu", element);
    file->polygonal = strcmp(type, "PolyData") == 0;
    if (!file->polygonal && strcmp(type, "UnstructuredGrid") != 0)
        return FAIL("the type is \"%.40s\"; merge or convert it to one .vtu, .vtp or legacy .vtk "
                    "file",
                    type);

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

static bool start_piece(xml *file, const char **attributes)
{
    xml_piece *piece = calloc(1, sizeof *piece);
    if (!piece)
        return FAIL("out of memory; use fewer pieces");
    *(file->last_piece ? &file->last_piece->next : &file->first_piece) = piece;
    file->last_piece = piece;
    file->in_piece = true;
    piece->line = current_line(file);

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

/* Which of the piece's arrays this is, or -1 if it is not needed. */
static int array_role(const xml *file, const char *name)
{
    if (file->group == GROUP_POINTS)
        return ARRAY_POINTS;
    if (file->group == GROUP_POINT_DATA)
        return field_is_wanted(file->reading, name) ? ARRAY_FIELD : -1;
    if (file->group == LIST_TYPED && strcmp(name, "types") == 0)
        return ARRAY_TYPES;
    if (file->group < LIST_KINDS && strcmp(name, "offsets") == 0)
        return 2 * file->group;
    if (file->group < LIST_KINDS && strcmp(name, "connectivity") == 0)
        return 2 * file->group + 1;
    return -1;
}

static bool start_array(xml *file, const char **attributes)
{
    int role = array_role(file, attribute(attributes, "Name", ""));
    /* Of an array that is given for several time steps, the first counts. */
    if (role < 0 || file->last_piece->arrays[role].format != XML_ABSENT)
        return true;
    xml_array *array = &file->last_piece->arrays[role];
    file->array = array;
    array->line = current_line(file);

    const char *type = attribute(attributes, "type", "");
    array->type = number_type_named(span_of(type));
    if (!array->type)
        return FAIL("\"%.40s\" is not a type of number; use one such as Float32 or Int64", type);
    if (!count_attribute(attributes, "NumberOfComponents", "1", MOST_COMPONENTS,
                         &array->components))
        return false;
    if (array->components == 0)
        return FAIL("NumberOfComponents is 0; write at least 1");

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
            return FAIL("line %" PRId64 ": bad XML (%s); the file is damaged or cut short, so save "
                        "it again",
                        current_line(file), XML_ErrorString(XML_GetErrorCode(file->parser)));
        rest.begin += size;
    }
    return !file->failed;
}

static bool decode(xml *file, const xml_piece *piece, int role, const char *name, int64_t count,
                   numbers *result)
{
    const xml_array *array = &piece->arrays[role];
    if (array->format == XML_ABSENT && count > 0)
        return FAIL("line %" PRId64 ": the piece has no array of %s; save the file again",
                    piece->line, name);
    return xml_array_decode(array, &file->encoding, count, &file->totals, result) ||
           FAIL("line %" PRId64 ": %s: %s", array->line, name, failure_message());
}

static bool decode_list(xml *file, const xml_piece *piece, int kind, cell_list *list)
{
    int64_t cells = piece->counts[kind];
    if (cells == 0)
        return true;
    if (!decode(file, piece, 2 * kind, "offsets", cells, &list->ends))
        return false;
    double size = list->ends.values[cells - 1];
    if (!is_index(size, (int64_t)1 << 52))
        return FAIL("line %" PRId64 ": the last offset is %.15g; correct the offsets",
                    piece->arrays[2 * kind].line, size);
    return decode(file, piece, 2 * kind + 1, "connectivity", (int64_t)size, &list->connectivity);
}

static bool decode_piece(xml *file, const xml_piece *piece, mesh_piece *result)
{
    int64_t points = piece->counts[GROUP_POINTS];
    if (!decode(file, piece, ARRAY_POINTS, "points", 3 * points, &result->points) ||
        !decode(file, piece, ARRAY_TYPES, "types", piece->counts[LIST_TYPED], &result->types))
        return false;
    for (int kind = 0; kind < LIST_KINDS; kind++)
        if (!decode_list(file, piece, kind, &result->lists[kind]))
            return false;
    result->components = piece->arrays[ARRAY_FIELD].components;
    return result->components == 0 || decode(file, piece, ARRAY_FIELD, file->reading->field,
                                             points * result->components, &result->field);
}

bool xml_read(mesh_reading *reading, span text, const char *encoding)
{
    xml file = {.reading = reading, .text = text, .parser = XML_ParserCreate(encoding)};
    bool ok = file.parser ? parse_elements(&file) : FAIL("out of memory");
    XML_ParserFree(file.parser);
    if (ok && !file.first_piece)
        ok = FAIL("there is no Piece, and so no mesh; save the file again");

    while (file.first_piece) {
        xml_piece *piece = file.first_piece;
        mesh_piece *result;
        ok = ok && pieces_add(reading, &result) && decode_piece(&file, piece, result);
        for (int role = 0; role < ARRAY_COUNT; role++)
            free(piece->arrays[role].text);
        file.first_piece = piece->next;
        free(piece);
    }
    return ok || FAIL("%s: %s", reading->name, failure_message());
}
