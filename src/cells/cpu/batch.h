/* What every batch on the CPU does: sort the queries along a curve, so that neighbours share the
 * nodes that they bring into cache, and hand them to the threads in groups. */
#ifndef FY_CELLS_CPU_BATCH_H
#define FY_CELLS_CPU_BATCH_H

#include "base/pool.h"
#include "cells/cpu/walk.h"
#include "cells/locator.h"

/* Queries are sorted this many at a time, which bounds the scratch memory. */
#define FY_CHUNK (1 << 20)

typedef struct fy_group {
    const fy_request *request;
    int64_t index; /* within its chunk */
    int worker;
    int count;
    int64_t rows[FY_GROUP]; /* of the request's queries */
    double queries[FY_GROUP][6];
} fy_group;

typedef ferry_status (*fy_group_task)(void *context, const fy_group *group);

/* Runs the task on each group of the chunk that starts at query `first`, and reports progress. */
ferry_status fy_cells_batch_run_chunk(const fy_request *request, int64_t first, fy_scratch *scratch,
                                      fy_group_task task, void *context);

/* Likewise for all the chunks. */
ferry_status fy_cells_batch_run(const fy_request *request, fy_group_task task, void *context);

/* False if the taker ended the walk. */
bool fy_cells_group_walk(const fy_group *group, fy_match_taker take, void *context);

/* How many of a chunk's `count` queries make a group: few enough to share out evenly. */
int64_t fy_cells_group_size(const fy_request *request, int64_t count);

/* fy_parallel_for over groups. A thread takes a run of them, as neighbours use the same nodes. */
ferry_status fy_cells_for_each_group(const fy_request *request, int64_t groups, fy_task task,
                                     void *context, const ferry_progress *progress);

static inline const fy_cells_walk_kernels *fy_walk_kernels_of(const ferry_locator *locator)
{
    return FY_ISA_PICK(fy_cells_walk_kernels, locator->device->isa);
}

/* The engine's queries. */
ferry_status fy_cells_cpu_find(const fy_request *request, ferry_hits *hits);
ferry_status fy_cells_cpu_count(const fy_request *request, const ferry_array *counts);
ferry_status fy_cells_cpu_locate(const fy_request *request, const ferry_array outputs[FY_OUTPUTS]);
ferry_status fy_cells_cpu_closest(const fy_request *request, const ferry_array outputs[FY_OUTPUTS]);
ferry_status fy_cells_cpu_intersect(const fy_request *request,
                                    const ferry_array outputs[FY_OUTPUTS]);
ferry_status fy_cells_cpu_sample(const fy_request *request, const ferry_array outputs[FY_OUTPUTS]);
void fy_cells_cpu_locate_one(const ferry_locator *locator, const double *point, double tolerance,
                             bool with_weights, ferry_location *location);

#endif
