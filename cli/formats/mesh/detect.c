#include "formats/mesh/detect.h"

#include "failure.h"
#include "formats/io/path.h"
#include "formats/io/unicode.h"
#include "formats/mesh/readers.h"

#include <stdlib.h>

/* The tests run each of these on each format that gets it. */
#define BY_MESHIO "convert it with `meshio convert FILE mesh.vtu`"
#define BY_PYVISTA                                         \
    "convert it with `python3 -c \"import pyvista as pv; " \
    "pv.MultiBlock([pv.read('FILE')]).save('mesh.vtm')\"`"

#define BY_EXPORT "export it from its program as .vtu, .vtm or .stl"

static const struct {
    const char *magic;
    const char *extensions; /* if it has none, the magic is enough */
    const char *name;
    const char *advice;
} others[] = {
    {"$MeshFormat", "", "a Gmsh file", BY_MESHIO},
    {"ply", "", "a PLY file", BY_PYVISTA},
    {"OFF", "", "an OFF file", BY_MESHIO},
    {"", ".obj", "a Wavefront file", BY_PYVISTA},
    {"", ".inp", "an Abaqus file", BY_MESHIO},
    {"CDF", "", "an Exodus file", BY_PYVISTA},
    {"\x89HDF", ".e|.exo|.ex2", "an Exodus file", BY_PYVISTA},
    {"\x89HDF", ".vtkhdf|.hdf", "a VTKHDF file", BY_PYVISTA},
    {"\x89HDF", "", "an HDF5 file", BY_EXPORT},
    {"\x1f\x8b", "", "a compressed archive", "unpack it first"},
    {"PK\x03\x04", "", "a compressed archive", "unpack it first"},
};

static bool refuse(const input *file, span text)
{
    if (span_size(text) == 0)
        return FAIL("%s: the file is empty; save the mesh again", file->name);
    const char *dot = strrchr(file->name, '.');
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (span_starts_with(text, others[i].magic) &&
            (!others[i].extensions[0] ||
             (dot && span_is_among(span_of(dot), others[i].extensions))))
            return FAIL("%s: this is %s; %s", file->name, others[i].name, others[i].advice);
    return FAIL("%s: this is not a mesh that ferry reads%s; " BY_EXPORT, file->name,
                span_holds(text, '\0') ? ", or is UTF-16 without a byte-order mark" : "");
}

bool mesh_read_one_file(const input *file, mesh_reading *reading, mesh_parts *parts)
{
    reading->name = file->name;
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
        ok = xml_read(reading, start, converted ? "UTF-8" : NULL, parts);
    else if (stl_is_text(start))
        ok = stl_read_text(reading, start);
    else if (has_extension(file->name, ".stl") && span_size(start) > 0)
        ok = stl_read_binary(reading, file);
    else
        ok = refuse(file, start);
    free(converted);
    return ok;
}
