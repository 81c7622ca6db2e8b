/* One checked batch of queries, and the engines that answer it. */
#ifndef FY_CELLS_ENGINE_H
#define FY_CELLS_ENGINE_H

#include "cells/hits.h"
#include "job/engine.h"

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

/* See job/engine.h. Several threads may query one at once. */
typedef struct fy_cells_engine fy_cells_engine;
struct fy_cells_engine {
    /* Follows a refit of the host's tree. `room` has the engine's refit_bytes. */
    ferry_status (*update)(const ferry_locator *locator, void *room);
    /* The finds start with offsets[0] = 0, and set hits->total. */
    ferry_status (*find)(const fy_request *request, ferry_hits *hits);
    ferry_status (*find_resident)(const fy_request *request, ferry_hits *hits);
    ferry_status (*count)(const fy_request *request, const ferry_array *counts);
    ferry_status (*locate)(const fy_request *request, const ferry_array outputs[FY_OUTPUTS]);
    void (*destroy)(fy_cells_engine *engine);

    int64_t refit_bytes;
    int64_t device_bytes; /* of its copy of the tree and the mesh */
};

/* These set locator->engine, once the host's tree is built. */
ferry_status fy_cells_cpu_create(ferry_locator *locator);
ferry_status fy_cells_gpu_create(ferry_locator *locator);

#endif
