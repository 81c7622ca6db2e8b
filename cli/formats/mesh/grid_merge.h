/* Putting a grid together from its pieces. VTK numbers the cells through the whole, not piece by
 * piece. */
#ifndef CLI_FORMATS_MESH_GRID_MERGE_H
#define CLI_FORMATS_MESH_GRID_MERGE_H

#include "formats/mesh/pieces.h"

/* Replaces the pieces from `first` on, which are unexpanded grids of one kind, by one. A failure
 * does not name the file. */
bool grid_merge(mesh_reading *reading, int64_t first);

#endif
