/* A locator, and the checks that its calls share. */
#ifndef FY_CELLS_LOCATOR_H
#define FY_CELLS_LOCATOR_H

#include <ferry/plan.h>

#include <stdatomic.h>

#include "cells/engine.h"
#include "cells/tree.h"
#include "device/device.h"

struct ferry_locator {
    ferry_device *device;
    ferry_choice choice;
    fy_cells_engine *engine;
    bool has_geometry;
    double bounds[6]; /* of all the cells */
    bool has_piles;   /* as in fy_tree, but from the engine's own tree */
    /* The host's copy. Its counts always hold; its frame and its arrays only if `on_host`. */
    fy_tree tree;
    fy_geometry geometry;
    atomic_bool on_host;
    fy_survey *survey; /* NULL without geometry */
};

/* Comes before any use of the arrays of the host's copy, outside the engine for "cpu". */
static inline ferry_status fy_cells_need_host(const ferry_locator *locator)
{
    if (atomic_load_explicit(&locator->on_host, memory_order_acquire))
        return FERRY_OK;
    return locator->engine->fetch(locator);
}

/* Cells are solved in doubles. For a device that has none, the host does it. */
static inline bool fy_cells_solves_on_host(const ferry_locator *locator)
{
    return locator->device->info.runs_kernels && !locator->device->info.has_float64;
}

/* Checks that batches and single queries share. */
ferry_status fy_cells_check_shape(const ferry_locator *locator, ferry_shape shape, double margin);
ferry_status fy_cells_check_locatable(const ferry_locator *locator, double tolerance);

/* Checks the queries of a request that has its locator and shape, and adds them to it. */
ferry_status fy_cells_request_set_queries(fy_request *request, const ferry_array *queries,
                                          const char *name);

ferry_status fy_cells_fail_undecided(const ferry_locator *locator, int64_t point);

#endif
