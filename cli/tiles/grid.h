/* --grid: a frame cut into patches, each to be sought in a window round its own place in another
 * frame. A row of patches and its row of windows are views, which the library takes as pairs. */
#ifndef CLI_TILES_GRID_H
#define CLI_TILES_GRID_H

#include "formats/image/image.h"

/* Each member is along y, and then along x. */
typedef struct patch_grid {
    int64_t patch[2]; /* 0 if there is no grid */
    int64_t step[2];
    int64_t reach[2]; /* how far a window goes beyond its patch, on each side */
    int64_t count[2]; /* set by grid_fit */
} patch_grid;

/* Takes the values of --grid, --step and --reach, any of which may be NULL. */
bool grid_parse(const char *patch, const char *step, const char *reach, patch_grid *grid);

/* Lays as many windows as fit on a frame, from its top left. Fails if none does. */
bool grid_fit(patch_grid *grid, const char *name, const ferry_array *frame);

static inline int64_t grid_window(const patch_grid *grid, int axis)
{
    return grid->patch[axis] + 2 * grid->reach[axis];
}

/* One row of a frame's patches or windows, as images. The frame is [1, H, W, C]. */
ferry_array grid_patches(const patch_grid *grid, ferry_array frame, int64_t row);
ferry_array grid_windows(const patch_grid *grid, ferry_array frame, int64_t row);

#endif
