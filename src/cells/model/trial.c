/* A timed run of the cell locator, on a block of cubes that are each cut into six tetrahedra, with
 * queries all over it. */
#include <math.h>

#include "base/status.h"
#include "cells/model/model.h"
#include "device/array.h"
#include "job/trial.h"

typedef struct trial {
    ferry_mesh mesh;
    fy_trial_operand queries;
    fy_trial_operand found;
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
    FY_TRY(fy_trial_array_create(&mesh->points));
    FY_TRY(fy_trial_array_create(&mesh->connectivity));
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
    run->queries.array = fy_array_packed(NULL, FERRY_FLOAT64, 2,
                                         (int64_t[]){workload->queries, workload->locates ? 3 : 6});
    FY_TRY(fy_trial_array_create(&run->queries.array));

    const double extent[3] = {side, side, fmax(1, floor(cubes / side / side))};
    double width = workload->locates ? 0 : fmax(0, cbrt(workload->hits / 6) - 1);
    double *number = run->queries.array.data;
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
    *placed = ferry_locator_device(run->locator);
    return FERRY_OK;
}

static ferry_status stage(void *state, const ferry_workload *workload, ferry_device *placed)
{
    trial *run = state;
    FY_TRY(fy_trial_place_input(&run->queries, workload, placed));
    if (!workload->locates)
        return ferry_hits_create(&run->hits);
    run->found.array = fy_array_packed(NULL, FERRY_INT32, 1, &workload->queries);
    return fy_trial_place_output(&run->found, workload, placed);
}

static ferry_status call(void *state, const ferry_workload *workload)
{
    trial *run = state;
    if (workload->locates)
        return ferry_locator_locate(run->locator, &run->queries.array, NULL,
                                    &FERRY_INIT(ferry_locations, .cells = run->found.array));
    return ferry_locator_find(run->locator, FERRY_SHAPE_BOX, &run->queries.array,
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
    fy_trial_operand_free(&run->queries);
    fy_trial_operand_free(&run->found);
}

const fy_job_trial fy_cells_trial = {
    .state_bytes = sizeof(trial),
    .generate = generate,
    .create = create,
    .stage = stage,
    .call = call,
    .end = end,
};
