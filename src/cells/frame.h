/* The host's choice of a tree's frame. */
#ifndef FY_CELLS_FRAME_H
#define FY_CELLS_FRAME_H

#include "cells/tree.h"

/* These set all but the frame's bounds. */
struct frame fy_cells_frame(const fy_cell_source *source);

/* One that has no rim, wherever the bulk of the cells is. */
struct frame fy_cells_whole_frame(const double extent[6]);

#endif
