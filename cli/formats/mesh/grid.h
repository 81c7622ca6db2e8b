/* Structured grids, whose cells, and often whose points, are implied by a few numbers. */
#ifndef CLI_FORMATS_MESH_GRID_H
#define CLI_FORMATS_MESH_GRID_H

#include "formats/mesh/pieces.h"

typedef enum grid_kind {
    GRID_NONE,
    GRID_UNIFORM,     /* an origin and a spacing */
    GRID_RECTILINEAR, /* coordinates along each axis */
    GRID_CURVILINEAR, /* the piece has every point */
} grid_kind;

typedef struct grid {
    grid_kind kind;
    int64_t size[3];  /* in points; each is from 0 to FERRY_MAX_CELLS */
    int64_t first[3]; /* the index of the first point, which a uniform grid's origin is not at */
    double origin[3];
    double spacing[3];
    double direction[3][3];
    numbers coordinates[3];
} grid;

/* Writes the grid out as the piece's points and cells. A failure does not name the file. */
bool grid_expand(const grid *shape, mesh_piece *piece);

#endif
