/* The host's copy of a locator: its tree and its mesh. On "cpu" that is the locator. A device that
 * runs kernels builds its own, and the host's is made from that only if a call needs it. */
#ifndef FY_CELLS_HOST_TREE_H
#define FY_CELLS_HOST_TREE_H

#include "cells/locator.h"

/* As an engine's `build` and `refit`. */
ferry_status fy_cells_host_build(ferry_locator *locator, const ferry_mesh *mesh,
                                 const ferry_array *bounds, const ferry_progress *progress);
ferry_status fy_cells_host_refit(ferry_locator *locator, const ferry_array *moved);

#endif
