/* Meshes from VTK's legacy and XML files and from STL, with the cell ids that VTK's readers give.
 */
#ifndef CLI_FORMATS_MESH_MESH_H
#define CLI_FORMATS_MESH_MESH_H

#include "formats/io/input.h"

#include <ferry/cells.h>

typedef struct mesh_field {
    char *name;
    bool at_cells; /* else at the points */
    int64_t components;
    double *values; /* [points or cells, components]; NaN in a part that lacks the field */
} mesh_field;

typedef struct mesh_file {
    int64_t point_count;
    int64_t cell_count;
    double *points;        /* [points, 3] */
    int64_t *offsets;      /* [cells + 1], into... */
    int32_t *connectivity; /* ...these, which are all valid points */
    uint8_t *types;        /* [cells] */
    /* These two are NULL without polyhedra. A polyhedron's part of `faces` is their number, and
     * then each one's size and points. Any other cell's is empty, as is that of one saved without
     * them. */
    int64_t *face_offsets; /* [cells + 1] */
    int32_t *faces;
    uint8_t *ghosts; /* [cells], with the bits of VTK's vtkGhostType; NULL if the file has none */
    mesh_field *fields;
    int64_t field_count;
} mesh_file;

/* Which fields to read. */
typedef struct mesh_wish {
    /* They come in this order, and each must be there. Of two with one name, the points' counts. */
    const char *const *names;
    int64_t count;
    /* Instead, every field of numbers, in the file's order. A cell field that shares a point
     * field's name becomes "NAME (cells)". */
    bool all;
} mesh_wish;

/* Tells the format from the content. Files that this one names are looked for beside file->name,
 * and are protected from being overwritten. A failure leaves nothing to free. */
bool mesh_read(const input *file, mesh_wish fields, mesh_file *mesh);

void mesh_free(mesh_file *mesh);

#endif
