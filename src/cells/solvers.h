/* The solvers of cells, compiled for the host. A kernel's program has the same files in this order.
 */
#ifndef FY_CELLS_SOLVERS_H
#define FY_CELLS_SOLVERS_H

#include "cells/cpu/lanes.h"
#include "cells/layout.h"

#define DEVICE_NOINLINE static __attribute__((noinline, unused))

/* An includer may ask for fewer. */
#ifndef FAMILIES
#define FAMILIES ALL_FAMILIES
#endif

/* Loops over the terms of a polynomial are longer than the dialect's usual limit. */
#undef UNROLL
#define UNROLL FY_UNROLL

#include "cells/kernels/probe.cl"

#include "cells/kernels/clearance.cl"

#include "cells/kernels/mesh.cl"

#include "cells/kernels/maps.cl"

#include "cells/kernels/faces.cl"

#include "cells/kernels/distances.cl"

#include "cells/kernels/rays.cl"

#include "cells/kernels/containment.cl"

#include "cells/kernels/weights.cl"

#include "cells/kernels/closest.cl"

#endif
