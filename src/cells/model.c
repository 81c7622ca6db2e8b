/* The cell locator, as the cost model sees it. */
#include "placement/model.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/checked.h"
#include "base/status.h"
#include "cells/flat.h"
#include "cells/locator.h"
#include "device/array.h"

#define DEFAULT_HITS 8

/* A larger tree, with its cells' bounds, does not stay in a core's own cache. */
#define CACHED_CELLS 8192

/* That a tetrahedron has of its own: a number, four corners, and its share of the points. */
#define CELL_BYTES (4 + 16 + 4)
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
        demand->resident_bytes = cells * (BOUNDS_BYTES + CELL_BYTES) +
                                 (double)fy_flat_nodes(workload->cells) * sizeof(fy_flat_node);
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

/* ---- A run on a block of cubes, each cut into six tetrahedra, with queries all over it ---- */

typedef struct trial {
    ferry_mesh mesh;
    ferry_array queries;
    ferry_locations locations;
    ferry_hits *hits;
    ferry_locator *locator;
} trial;

static ferry_status generate_mesh(ferry_mesh *mesh, int64_t cells, int64_t side)
{
    int64_t row = side + 1;
    const int64_t steps[3] = {1, row, row * row};
    *mesh = FERRY_INIT(ferry_mesh, .cell_type = FERRY_CELL_TETRA,
                       .points = {.type = FERRY_FLOAT64, .rank = 2, .shape = {row * row * row, 3}},
                       .connectivity = {.type = FERRY_INT32, .rank = 2, .shape = {cells, 4}});
    FY_TRY(fy_trial_array_create(&mesh->points, NULL));
    FY_TRY(fy_trial_array_create(&mesh->connectivity, NULL));
    double *number = mesh->points.data;
    for (int64_t point = 0; point < mesh->points.shape[0]; point++) {
        for (int axis = 0; axis < 3; axis++) {
            int64_t node = point / steps[axis] % row;
            *number++ = (double)node;
        }
    }
    /* Each goes from one corner of its cube to the opposite one, along three edges. */
    int32_t *corner = mesh->connectivity.data;
    for (int64_t cell = 0; cell < cells; cell++) {
        int64_t cube = cell / 6;
        int64_t first = cube % side + row * (cube / side % side + row * (cube / side / side));
        int64_t axis = cell % 3;
        *corner++ = (int32_t)first;
        *corner++ = (int32_t)(first + steps[axis]);
        *corner++ = (int32_t)(first + steps[axis] + steps[(axis + 1 + cell % 2) % 3]);
        *corner++ = (int32_t)(first + steps[0] + steps[1] + steps[2]);
    }
    return FERRY_OK;
}

/* A box of width w meets (1 + w)^3 cubes on average, and so never fewer than six cells. */
static ferry_status generate(void *state, const ferry_workload *workload)
{
    trial *run = state;
    double cubes = ceil((double)workload->cells / 6);
    double side = ceil(cbrt(cubes) - 1e-9);
    FY_TRY(generate_mesh(&run->mesh, workload->cells, (int64_t)side));
    run->queries = fy_array_packed(NULL, FERRY_FLOAT64, 2,
                                   (int64_t[]){workload->queries, workload->locates ? 3 : 6});
    FY_TRY(fy_trial_array_create(&run->queries, NULL));

    const double extent[3] = {side, side, fmax(1, floor(cubes / side / side))};
    double width = workload->locates ? 0 : fmax(0, cbrt(workload->hits / 6) - 1);
    double *number = run->queries.data;
    uint64_t random = 1;
    for (int64_t at = 0; at < 3 * workload->queries; at++) {
        double low = fy_random(&random) * (extent[at % 3] - width);
        *number++ = low;
        if (!workload->locates)
            *number++ = low + width;
    }
    return FERRY_OK;
}

static ferry_status create(void *state, const ferry_workload *workload, ferry_device *device,
                           ferry_device **placed)
{
    trial *run = state;
    FY_TRY(ferry_locator_create(device, &run->mesh,
                                &FERRY_INIT(ferry_locator_options, .workload = workload),
                                &run->locator));
    *placed = run->locator->device;
    return FERRY_OK;
}

static ferry_status stage(void *state, const ferry_workload *workload, ferry_device *placed)
{
    trial *run = state;
    if (workload->resident)
        FY_TRY(fy_trial_array_upload(&run->queries, placed));
    if (!workload->locates)
        return ferry_hits_create(&run->hits);
    run->locations = FERRY_INIT(ferry_locations,
                                .cells = fy_array_packed(NULL, FERRY_INT32, 1, &workload->queries));
    return fy_trial_array_create(&run->locations.cells, workload->resident ? placed : NULL);
}

static ferry_status call(void *state, const ferry_workload *workload)
{
    trial *run = state;
    if (workload->locates)
        return ferry_locator_locate(run->locator, &run->queries, NULL, &run->locations);
    return ferry_locator_find(run->locator, FERRY_SHAPE_BOX, &run->queries,
                              &FERRY_INIT(ferry_find_options, .resident = workload->resident),
                              run->hits);
}

static void end(void *state)
{
    trial *run = state;
    ferry_hits_destroy(run->hits);
    ferry_locator_destroy(run->locator);
    fy_trial_array_free(&run->mesh.points);
    fy_trial_array_free(&run->mesh.connectivity);
    fy_trial_array_free(&run->queries);
    fy_trial_array_free(&run->locations.cells);
}

const fy_job_model fy_cells_model = {
    .job = FERRY_JOB_CELLS,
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
    .trial_bytes = sizeof(trial),
    .generate = generate,
    .create = create,
    .stage = stage,
    .call = call,
    .end = end,
};
