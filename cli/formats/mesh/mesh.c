#include "formats/mesh/mesh.h"

#include "failure.h"
#include "formats/io/path.h"
#include "formats/io/unicode.h"
#include "formats/mesh/readers.h"

#include <stdlib.h>

static bool refuse(const input *file, span text)
{
    static const struct {
        const char *magic;
        const char *name;
    } others[] = {
        {"$MeshFormat", "a Gmsh file"}, {"ply", "a PLY file"},  {"\x89HDF", "an HDF5 file"},
        {"CDF", "an Exodus file"},      {"OFF", "an OFF file"},
    };
    if (span_size(text) == 0)
        return FAIL("%s: the file is empty; save the mesh again", file->name);
    if (span_starts_with(text, "\x1f\x8b") || span_starts_with(text, "PK\x03\x04"))
        return FAIL("%s: this is a compressed archive; unpack it first", file->name);

    const char *what = "not a mesh that ferry reads";
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (span_starts_with(text, others[i].magic))
            what = others[i].name;
    return FAIL("%s: this is %s; convert it to .vtu, .vtp, legacy .vtk or .stl, as with "
                "`meshio convert FILE mesh.vtu`",
                file->name, what);
}

static bool read_pieces(const input *file, mesh_reading *reading)
{
    /* First, since its header is free text that may look like any other format. */
    if (stl_is_binary(file))
        return stl_read_binary(reading, file);

    char *converted;
    if (!unicode_text(file, &reading->text, &converted))
        return false;
    span start = reading->text;
    span_skip_space(&start);
    bool ok;
    if (span_starts_with(start, "# vtk"))
        ok = legacy_read(reading, start);
    else if (span_starts_with(start, "<"))
        ok = xml_read(reading, start, converted ? "UTF-8" : NULL);
    else if (stl_is_text(start))
        ok = stl_read_text(reading, start);
    else if (has_extension(file->name, ".stl") && span_size(start) > 0)
        ok = stl_read_binary(reading, file);
    else
        ok = refuse(file, start);
    free(converted);
    return ok;
}

bool mesh_parse(const input *file, const char *field, mesh_file *mesh)
{
    *mesh = (mesh_file){0};
    mesh_reading reading = {.name = file->name, .field = field};
    bool ok = read_pieces(file, &reading) && pieces_join(&reading, mesh);
    pieces_free(&reading);
    if (!ok)
        mesh_free(mesh);
    return ok;
}

void mesh_free(mesh_file *mesh)
{
    free(mesh->points);
    free(mesh->offsets);
    free(mesh->connectivity);
    free(mesh->types);
    free(mesh->field);
    *mesh = (mesh_file){0};
}

static ferry_array list_of(void *data, ferry_type type, int64_t count)
{
    return (ferry_array){.data = data, .type = type, .rank = 1, .shape = {count}};
}

ferry_mesh mesh_view(const mesh_file *mesh)
{
    ferry_mesh view = FERRY_EMPTY(ferry_mesh);
    view.points = (ferry_array){
        .data = mesh->points, .type = FERRY_FLOAT64, .rank = 2, .shape = {mesh->point_count, 3}};
    view.connectivity = list_of(mesh->connectivity, FERRY_INT32, mesh->offsets[mesh->cell_count]);
    view.offsets = list_of(mesh->offsets, FERRY_INT64, mesh->cell_count + 1);
    view.types = list_of(mesh->types, FERRY_UINT8, mesh->cell_count);
    return view;
}
