/* The cell locator's objects, and what its API asks of the two paths. Everything has been checked
 * by the time it gets to them, and arrays are views. */
#ifndef FY_CELLS_LOCATOR_H
#define FY_CELLS_LOCATOR_H

#include <ferry/plan.h>

#include "cells/hits.h"
#include "cells/tree.h"
#include "device/device.h"

struct ferry_locator {
    ferry_device *device;
    ferry_choice choice;
    fy_tree tree;
    bool has_geometry;
    fy_geometry geometry;
    struct fy_cells_gpu *gpu; /* NULL on "cpu" */
};

typedef struct fy_request {
    const ferry_locator *locator;
    int shape;
    ferry_array queries;
    int64_t count;
    double margin; /* of a target, the tolerance */
    bool ascending;
    bool allow_undecided;
    ferry_progress progress;
} fy_request;

/* The outputs of ferry_locations, in its order. One that is not wanted has no type. */
enum {
    FY_CELLS,
    FY_PARAMETRIC,
    FY_WEIGHTS,
    FY_CORNERS,
    FY_OUTPUTS
};

/* The finds start with offsets[0] = 0, and set hits->total. */
ferry_status fy_cells_cpu_find(const fy_request *request, ferry_hits *hits);
ferry_status fy_cells_cpu_count(const fy_request *request, const ferry_array *counts);
ferry_status fy_cells_cpu_locate(const fy_request *request, const ferry_array outputs[FY_OUTPUTS]);
void fy_cells_cpu_locate_one(const ferry_locator *locator, const double *point, double tolerance,
                             ferry_location *location);

ferry_status fy_cells_gpu_create(ferry_locator *locator);
void fy_cells_gpu_destroy(struct fy_cells_gpu *gpu);
/* Sends again all that a refit changes. `room` holds fy_cells_flat_nodes() nodes. */
ferry_status fy_cells_gpu_update(const ferry_locator *locator, void *room);
int64_t fy_cells_gpu_bytes(const struct fy_cells_gpu *gpu);
ferry_status fy_cells_gpu_find(const fy_request *request, ferry_hits *hits);
ferry_status fy_cells_gpu_find_resident(const fy_request *request, ferry_hits *hits);
ferry_status fy_cells_gpu_count(const fy_request *request, const ferry_array *counts);
ferry_status fy_cells_gpu_locate(const fy_request *request, const ferry_array outputs[FY_OUTPUTS]);

/* Checks that batches and single queries share. */
ferry_status fy_cells_check_shape(const ferry_locator *locator, ferry_shape shape, double margin);
ferry_status fy_cells_check_locatable(const ferry_locator *locator, double tolerance);

/* Checks the queries of a request that has its locator and shape, and adds them to it. */
ferry_status fy_cells_request_set_queries(fy_request *request, const ferry_array *queries,
                                          const char *name);

ferry_status fy_cells_fail_undecided(const ferry_locator *locator, int64_t point);

#endif
