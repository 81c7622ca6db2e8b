/* Checking the pieces, and joining them into one mesh. Failures do not name the file. */
#ifndef CLI_FORMATS_MESH_JOIN_H
#define CLI_FORMATS_MESH_JOIN_H

#include "formats/mesh/pieces.h"

/* Where the joined mesh has a piece's points, and the cells of each of its lists. */
typedef struct piece_place {
    int64_t first_point;
    int64_t first_cells[LIST_KINDS];
} piece_place;

/* Fills in all but the fields and the ghosts, and a place for each piece. */
bool join_cells(const mesh_reading *reading, piece_place *places, mesh_file *mesh);

bool join_fields(const mesh_reading *reading, const piece_place *places, mesh_file *mesh);

#endif
