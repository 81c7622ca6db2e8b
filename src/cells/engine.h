/* One checked batch of queries, and the engines that answer it. */
#ifndef FY_CELLS_ENGINE_H
#define FY_CELLS_ENGINE_H

#include <ferry/queue.h>

#include "cells/hits.h"
#include "cells/survey.h"
#include "job/engine.h"

/* A ferry_field, as views with two axes. */
typedef ferry_field fy_field;

typedef struct fy_request {
    const ferry_locator *locator;
    int shape;
    ferry_array queries;
    int64_t count;
    double margin; /* of a target, the tolerance */
    bool ascending;
    bool allow_undecided; /* also set if no point can be undecided */
    ferry_progress progress;
    ferry_queue *queue; /* the caller's, on which the call does not wait; or NULL */
    int64_t capacity;   /* of the ids, on such a queue */

    /* For the queries that solve cells. */
    const fy_survey *survey;
    ferry_array directions; /* of rays, whose origins are the queries */
    double limit;           /* a radius, t_max or snap */
    bool is_signed;
    const fy_field *fields;
    int64_t field_count;
    double fill;
} fy_request;

/* The outputs of ferry_locations and ferry_contacts. One that is not wanted has no type. */
enum {
    FY_CELLS,
    FY_PARAMETRIC,
    FY_WEIGHTS,
    FY_CORNERS,
    FY_POINTS,
    FY_DISTANCES,
    FY_OUTPUTS
};

/* A query that solves cells, and writes one row of each output for each of its own. */
typedef ferry_status (*fy_solver)(const fy_request *request, const ferry_array outputs[FY_OUTPUTS]);

/* See job/engine.h. Several threads may query one at once. */
typedef struct fy_cells_engine fy_cells_engine;
struct fy_cells_engine {
    /* From `mesh`, or if that is NULL from `bounds`. These two check the arrays that they take. */
    ferry_status (*build)(ferry_locator *locator, const ferry_mesh *mesh, const ferry_array *bounds,
                          const ferry_progress *progress);
    ferry_status (*refit)(ferry_locator *locator, const ferry_array *moved);
    /* Brings the host's copy up to date. NULL in an engine that works on that copy. */
    ferry_status (*fetch)(const ferry_locator *locator);

    /* The finds start with offsets[0] = 0, and set hits->total. */
    ferry_status (*find)(const fy_request *request, ferry_hits *hits);
    ferry_status (*find_resident)(const fy_request *request, ferry_hits *hits);
    ferry_status (*count)(const fy_request *request, const ferry_array *counts);
    /* These four are called only where the device has float64. */
    fy_solver locate;
    fy_solver closest;
    fy_solver intersect;
    fy_solver sample;
    void (*destroy)(fy_cells_engine *engine);

    _Atomic int64_t device_bytes; /* of its copy of the tree and the mesh */
};

/* These set locator->engine. */
ferry_status fy_cells_cpu_create(ferry_locator *locator);
ferry_status fy_cells_gpu_create(ferry_locator *locator);

#endif
