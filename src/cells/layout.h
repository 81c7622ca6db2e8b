/* Many of the kernel files are also plain C, so that the host and the devices share one definition
 * of each structure and each test. These two come first; solvers.h lists the others. */
#ifndef FY_CELLS_LAYOUT_H
#define FY_CELLS_LAYOUT_H

#include "job/dialect.h"

#define NATIVE_COORDINATES
#include "cells/kernels/layout.cl"
#include "cells/kernels/types.cl"

#endif
