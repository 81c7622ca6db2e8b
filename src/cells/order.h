/* Putting the cells in order along the curve, on the host. */
#ifndef FY_CELLS_ORDER_H
#define FY_CELLS_ORDER_H

#include "cells/tree.h"

/* Fills in the ids of a tree that has been allocated. */
ferry_status fy_cells_order(fy_tree *tree, const fy_cell_source *source, fy_isa isa, int threads,
                            const ferry_progress *progress);

/* The smallest cube that holds these local bounds. */
fy_grid fy_cells_grid_around(const float bounds[6], int levels);

#endif
