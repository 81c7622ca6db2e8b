/* A mesh that was read from a file, as the library takes it. */
#ifndef CLI_CELLS_VIEW_H
#define CLI_CELLS_VIEW_H

#include "formats/mesh/mesh.h"

/* The lists of polyhedra's faces that a view points to. */
typedef struct mesh_faces {
    int32_t *points;
    int64_t *offsets;
    int64_t *of_cells;
} mesh_faces;

/* A failure leaves nothing to free. */
bool mesh_view(const mesh_file *mesh, mesh_faces *faces, ferry_mesh *view);
void mesh_faces_free(mesh_faces *faces);

#endif
