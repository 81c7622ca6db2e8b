/* Solving cells on the host, for a device that has no float64. Floats would give other cells. */
#ifndef FY_CELLS_DETOUR_H
#define FY_CELLS_DETOUR_H

#include "cells/locator.h"

/* Runs one of the host's solvers. Resident arrays are copied down for it, and its results up. */
ferry_status fy_cells_solve_on_host(const fy_request *request,
                                    const ferry_array outputs[FY_OUTPUTS], fy_solver solver);

#endif
