/* Structured grids, whose cells, and often whose points, are implied by a few numbers. Failures do
 * not name the file. */
#ifndef CLI_FORMATS_MESH_GRID_H
#define CLI_FORMATS_MESH_GRID_H

#include "formats/mesh/pieces.h"

/* A grid of one point, at the origin, with a spacing of 1 along each axis. */
grid grid_start(grid_kind kind);

/* Sets the first index and the size from VTK's six numbers. */
bool grid_set_extent(grid *shape, const double extent[6]);

/* How many points or cells lie along an axis, and in all. */
int64_t grid_side(const grid *shape, bool of_cells, int axis);
double grid_count(const grid *shape, bool of_cells);

/* Fails unless the grid is within the limits, and the piece's arrays fit it. */
bool grid_check(const mesh_piece *piece);

/* Writes a piece's grid out as its points and cells. */
bool grid_expand(mesh_reading *reading, mesh_piece *piece);

#endif
