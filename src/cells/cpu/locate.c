/* Locating points on the CPU. */
#include "base/status.h"
#include "cells/arrays.h"
#include "cells/cpu/batch.h"
#include "cells/cpu/containment.h"

_Static_assert(TRIANGLE == (int)FERRY_CELL_TRIANGLE && PYRAMID == (int)FERRY_CELL_PYRAMID &&
                   CELL_OUTSIDE == FERRY_OUTSIDE && CELL_UNDECIDED == FERRY_UNDECIDED,
               "the kernels use the API's numbers");

static fy_point_search start_search(const ferry_locator *locator, const double *points,
                                    struct finding *findings, int count, double tolerance)
{
    for (int i = 0; i < count; i++)
        start_finding(&findings[i], tolerance);
    const fy_geometry *geometry = &locator->geometry;
    struct mesh mesh = {
        .frame = &locator->tree.frame,
        .points = geometry->points.xyz,
        .corners = geometry->corners,
        .starts = geometry->starts,
        .types = geometry->types,
        .corners_per_cell = geometry->corners_per_cell,
        .type = geometry->type,
    };
    return (fy_point_search){mesh, locator->tree.ids, tolerance, points, findings};
}

static fy_match_taker taker_of(const ferry_locator *locator)
{
    return FY_ISA_PICK(fy_cells_containment_kernels, locator->device->isa)->try_matches;
}

static void describe(const struct mesh *mesh, const struct finding *finding,
                     ferry_location *location)
{
    int type = finding->cell < 0 ? 0 : type_of(mesh, finding->cell);
    location->cell = finding->cell;
    location->corner_count = corner_count(type);
    memcpy(location->parametric, finding->parametric, sizeof location->parametric);
    for (int corner = 0; corner < FERRY_MAX_CORNERS; corner++) {
        bool present = corner < location->corner_count;
        location->weights[corner] = present ? weight_of(type, corner, finding->parametric) : 0;
        location->corners[corner] = present ? corners_of(mesh, finding->cell)[corner] : -1;
    }
}

void fy_cells_cpu_locate_one(const ferry_locator *locator, const double *point, double tolerance,
                             ferry_location *location)
{
    const double padded[6] = {point[0], point[1], point[2]};
    struct finding finding;
    fy_point_search search = start_search(locator, padded, &finding, 1, tolerance);
    fy_walk walk = {&locator->tree, SHAPE_TARGET, tolerance, padded, 1, taker_of(locator), &search};
    fy_walk_kernels_of(locator)->walk(&walk);
    describe(&search.mesh, &finding, location);
}

static void write_integers(const ferry_array *output, int64_t row, const int64_t *values, int count)
{
    for (int i = 0; i < count && output->type != 0; i++) {
        char *target = fy_row_address(output, row) + i * output->strides[1];
        if (output->type == FERRY_INT32)
            *(int32_t *)target = (int32_t)values[i];
        else
            *(int64_t *)target = values[i];
    }
}

static void write_doubles(const ferry_array *output, int64_t row, const double *values, int count)
{
    for (int i = 0; i < count && output->type != 0; i++)
        *(double *)(fy_row_address(output, row) + i * output->strides[1]) = values[i];
}

static ferry_status locate_group(void *context, const fy_group *group)
{
    const ferry_array *outputs = context;
    struct finding findings[FY_GROUP];
    fy_point_search search = start_search(group->request->locator, (const double *)group->queries,
                                          findings, group->count, group->request->margin);
    fy_cells_group_walk(group, taker_of(group->request->locator), &search);

    bool wants_corners = outputs[FY_WEIGHTS].type != 0 || outputs[FY_CORNERS].type != 0;
    for (int i = 0; i < group->count; i++) {
        int64_t row = group->rows[i];
        write_integers(&outputs[FY_CELLS], row, &(int64_t){findings[i].cell}, 1);
        write_doubles(&outputs[FY_PARAMETRIC], row, findings[i].parametric, 3);
        if (!wants_corners)
            continue;
        ferry_location location;
        describe(&search.mesh, &findings[i], &location);
        write_doubles(&outputs[FY_WEIGHTS], row, location.weights, FERRY_MAX_CORNERS);
        write_integers(&outputs[FY_CORNERS], row, location.corners, FERRY_MAX_CORNERS);
    }
    return FERRY_OK;
}

ferry_status fy_cells_cpu_locate(const fy_request *request, const ferry_array outputs[FY_OUTPUTS])
{
    FY_TRY(fy_cells_batch_run(request, locate_group, (void *)outputs));
    if (request->allow_undecided || request->locator->geometry.unlocatable_cells == 0)
        return FERRY_OK;
    for (int64_t point = 0; point < request->count; point++) {
        int64_t cell;
        fy_cells_read_integers(&outputs[FY_CELLS], point, 1, &cell);
        if (cell == FERRY_UNDECIDED)
            return fy_cells_fail_undecided(request->locator, point);
    }
    return FERRY_OK;
}
