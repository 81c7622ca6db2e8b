/* Meshes from legacy VTK, VTU, VTP and STL files, with the cell ids that VTK's readers give. */
#ifndef CLI_FORMATS_MESH_MESH_H
#define CLI_FORMATS_MESH_MESH_H

#include "formats/io/input.h"

#include <ferry/cells.h>

typedef struct mesh_file {
    int64_t point_count;
    int64_t cell_count;
    double *points;        /* [points, 3] */
    int64_t *offsets;      /* [cells + 1], into... */
    int32_t *connectivity; /* ...these, which are all valid points */
    uint8_t *types;        /* [cells] */
    double *field;         /* [points, components], if one was asked for */
    int64_t components;
} mesh_file;

/* Tells the format from the content. `field` names a point field to read as well, or is NULL.
 * A failure leaves nothing to free. */
bool mesh_parse(const input *file, const char *field, mesh_file *mesh);

void mesh_free(mesh_file *mesh);

/* The mesh as the library takes it. */
ferry_mesh mesh_view(const mesh_file *mesh);

#endif
