/* Four of the kernel files are also plain C, so that the host and the devices share one definition
 * of each structure and each test: layout.cl, probe.cl, clearance.cl and
 * shapes.cl. This is the first, which the others follow. */
#ifndef FY_CELLS_LAYOUT_H
#define FY_CELLS_LAYOUT_H

#include "job/dialect.h"

#define NATIVE_COORDINATES
#include "cells/kernels/layout.cl"

#endif
