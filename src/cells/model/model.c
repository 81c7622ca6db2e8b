#include "cells/model/model.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/checked.h"
#include "base/status.h"

#define DEFAULT_HITS 8

/* A larger tree, with its cells' bounds, does not stay in a core's own cache. */
#define CACHED_CELLS 8192

/* That a tetrahedron has of its own: a number, four corners, and its share of the points. */
#define CELL_BYTES (4 + 16 + 4)
#define TREE_BYTES 39
#define BOUNDS_BYTES (6 * sizeof(double))

/* A level is a doubling of the cells beyond CACHED_CELLS. */
enum {
    BOX = FY_OWN_COSTS,
    BOX_LEVEL,
    HIT,
    HIT_LEVEL,
    POINT,
    POINT_LEVEL,
};

static ferry_status complete(ferry_workload *workload)
{
    FY_REQUIRE(workload->cells >= 1 && workload->cells <= FERRY_MAX_CELLS,
               "cells is %" PRId64 "; it must be from 1 to %d", workload->cells, FERRY_MAX_CELLS);
    workload->queries = workload->queries ? workload->queries : workload->cells;
    workload->pinned_output &= workload->locates; /* hits are in memory of their own */
    workload->hits =
        fmin(workload->hits > 0 ? workload->hits : DEFAULT_HITS, (double)workload->cells);
    return FERRY_OK;
}

static void count(const ferry_workload *workload, const fy_record *device, fy_demand *demand)
{
    double cells = (double)workload->cells;
    double queries = (double)workload->queries;
    double levels = fmax(0, log2(cells / CACHED_CELLS));
    demand->units[FY_COST_BUILD] = cells;
    if (workload->locates) {
        demand->units[POINT] = queries;
        demand->units[POINT_LEVEL] = queries * levels;
        demand->upload_bytes = queries * 3 * sizeof(double);
        demand->download_bytes = queries * sizeof(int32_t);
    } else {
        double hits = queries * workload->hits;
        demand->units[BOX] = queries;
        demand->units[BOX_LEVEL] = queries * levels;
        demand->units[HIT] = hits;
        demand->units[HIT_LEVEL] = hits * levels;
        demand->upload_bytes = queries * BOUNDS_BYTES;
        demand->download_bytes = queries * sizeof(int64_t) + hits * sizeof(int32_t);
    }
    if (device->runs_kernels) {
        demand->largest_buffer_bytes = cells * BOUNDS_BYTES;
        demand->resident_bytes = cells * (BOUNDS_BYTES + TREE_BYTES + CELL_BYTES);
        demand->setup_bytes = cells * CELL_BYTES;
        demand->in_one_piece = true;
    }
}

static void phrase(const ferry_workload *workload, int64_t calls, char *text, size_t capacity)
{
    snprintf(text, capacity, "the %" PRId64 "%s batch of %s on the resident mesh", calls,
             fy_ordinal_suffix(calls), workload->locates ? "points" : "boxes");
}

static const ferry_workload probes[] = {
    {.cells = 6000, .queries = 16},
    {.cells = 6000, .queries = 1 << 13, .hits = 8},
    {.cells = 6000, .queries = 1 << 11, .hits = 96},
    {.cells = 6000, .queries = 1 << 13, .locates = true},
    {.cells = 500000, .queries = 1 << 14, .hits = 8},
    {.cells = 500000, .queries = 1 << 13, .hits = 96},
    {.cells = 500000, .queries = 1 << 14, .locates = true},
};

const fy_job_model fy_cells_model = {
    .job = FERRY_JOB_CELLS,
    .name = "cells",
    .costs =
        {
            [FY_COST_COMPILE] = {"cells.compile", 0},
            [FY_COST_PREPARE] = {"cells.prepare", 0},
            [FY_COST_BUILD] = {"cells.build", 50e-9},
            [FY_COST_CALL] = {"cells.call", 5e-6},
            [BOX] = {"cells.box", 120e-9},
            [BOX_LEVEL] = {"cells.box_level", 20e-9},
            [HIT] = {"cells.hit", 3e-9},
            [HIT_LEVEL] = {"cells.hit_level", 0.5e-9},
            [POINT] = {"cells.point", 150e-9},
            [POINT_LEVEL] = {"cells.point_level", 30e-9},
        },
    .complete = complete,
    .demand = count,
    .length_field = offsetof(ferry_workload, queries),
    .reuse_field = offsetof(ferry_workload, calls),
    .phrase = phrase,
    .probes = probes,
    .probe_count = FY_COUNT(probes),
    .trial = &fy_cells_trial,
};
