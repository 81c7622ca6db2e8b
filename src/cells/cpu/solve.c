/* The queries that solve cells, on the CPU: each group's results on their way to the outputs. */
#include "cells/cpu/solve.h"

#include "base/status.h"
#include "cells/arrays.h"
#include "cells/cpu/batch.h"

_Static_assert(POLYHEDRON == (int)FERRY_CELL_POLYHEDRON &&
                   TRIQUADRATIC_PYRAMID == (int)FERRY_CELL_TRIQUADRATIC_PYRAMID &&
                   HEXAGONAL_PRISM == (int)FERRY_CELL_HEXAGONAL_PRISM &&
                   CELL_OUTSIDE == FERRY_OUTSIDE && CELL_UNDECIDED == FERRY_UNDECIDED,
               "the kernels use the API's numbers");

struct job {
    fy_scene scene;
    fy_isa isa;
    const ferry_array *outputs;
};

static struct job start_job(const ferry_locator *locator, const ferry_array *outputs)
{
    const fy_geometry *geometry = &locator->geometry;
    const fy_survey *survey = locator->survey;
    struct mesh mesh = {
        .frame = &locator->tree.frame,
        .points = geometry->points.xyz,
        .corners = geometry->corners,
        .starts = geometry->starts,
        .types = geometry->types,
        .corners_per_cell = geometry->corners_per_cell,
        .type = geometry->type,
        .facet_starts = survey->facet_starts,
        .facets = survey->facets,
        .bases = survey->bases,
        .bulge = survey->bulge,
        .dimension = survey->dimension,
    };
    const fy_tree *tree = survey->copies ? &survey->sifted : &locator->tree;
    fy_scene scene = {mesh, tree, geometry->families, NULL, fy_walk_kernels_of(locator)};
    return (struct job){scene, locator->device->isa, outputs};
}

static void locate_points(const struct job *job, const double *points, int count, double tolerance,
                          struct finding *findings)
{
    FY_ISA_PICK(fy_cells_containment_kernels, job->isa)
        ->locate(&job->scene, points, count, tolerance, findings);
}

static void find_closest(const struct job *job, const double *points, int count, double radius,
                         struct nearest *nearest)
{
    FY_ISA_PICK(fy_cells_closest_kernels, job->isa)
        ->closest(&job->scene, points, count, radius, nearest);
}

static void cast_rays(const struct job *job, struct ray *rays, const uint8_t *listed, int count)
{
    FY_ISA_PICK(fy_cells_ray_kernels, job->isa)->cast(&job->scene, rays, listed, count);
}

/* Outputs. A group's rows are scattered, so they are asked for while it is being solved. */

static void prefetch_rows(const ferry_array *array, const fy_group *group)
{
    for (int i = 0; i < group->count && array->type != 0; i++)
        __builtin_prefetch(fy_row_address(array, group->rows[i]), 1);
}

static void prefetch_outputs(const struct job *job, const fy_group *group)
{
    for (int output = 0; output < FY_OUTPUTS; output++)
        prefetch_rows(&job->outputs[output], group);
}

static void write_integer(const ferry_array *output, int64_t row, int64_t column, int32_t value)
{
    if (output->type == FERRY_INT32)
        *(int32_t *)(fy_row_address(output, row) + column * output->strides[1]) = value;
    else if (output->type != 0)
        *(int64_t *)(fy_row_address(output, row) + column * output->strides[1]) = value;
}

static void write_double(const ferry_array *output, int64_t row, int64_t column, double value)
{
    if (output->type != 0)
        *(double *)(fy_row_address(output, row) + column * output->strides[1]) = value;
}

static void write_vector(const ferry_array *output, int64_t row, const double *vector)
{
    for (int axis = 0; axis < 3; axis++)
        write_double(output, row, axis, vector[axis]);
}

static void write_contact(const ferry_array *outputs, int64_t row, int32_t cell,
                          const double *point, double distance)
{
    write_integer(&outputs[FY_CELLS], row, 0, cell);
    write_vector(&outputs[FY_POINTS], row, point);
    write_double(&outputs[FY_DISTANCES], row, 0, distance);
}

static ferry_status require_decided(const fy_request *request, const ferry_array *cells)
{
    for (int64_t point = 0; point < request->count && !request->allow_undecided; point++) {
        int64_t cell;
        fy_cells_read_integers(cells, point, 1, &cell);
        if (cell == FERRY_UNDECIDED)
            return fy_cells_fail_undecided(request->locator, point);
    }
    return FERRY_OK;
}

/* Locating. */

void fy_cells_cpu_locate_one(const ferry_locator *locator, const double *point, double tolerance,
                             bool with_weights, ferry_location *location)
{
    const double padded[6] = {point[0], point[1], point[2]};
    struct job job = start_job(locator, NULL);
    struct finding finding;
    struct stencil stencil;
    locate_points(&job, padded, 1, tolerance, &finding);
    if (with_weights)
        require_room(&job.scene.mesh, FERRY_MAX_CORNERS, &finding);
    load_stencil(&job.scene.mesh, &finding, &stencil);
    location->cell = finding.cell;
    location->corner_count = stencil.count;
    parametric_of(&job.scene.mesh, &finding, location->parametric);
    for (int node = 0; node < FERRY_MAX_CORNERS && with_weights; node++) {
        location->weights[node] = node < stencil.count ? weight_at(&stencil, node) : 0;
        location->corners[node] = node < stencil.count ? stencil.nodes[node] : -1;
    }
}

static void write_weights(const struct job *job, int64_t row, int64_t room, struct finding *finding)
{
    struct stencil stencil;
    require_room(&job->scene.mesh, room, finding);
    load_stencil(&job->scene.mesh, finding, &stencil);
    for (int64_t node = 0; node < room; node++) {
        bool present = node < stencil.count;
        write_double(&job->outputs[FY_WEIGHTS], row, node, present ? weight_at(&stencil, node) : 0);
        write_integer(&job->outputs[FY_CORNERS], row, node, present ? stencil.nodes[node] : -1);
    }
}

static ferry_status locate_group(void *context, const fy_group *group)
{
    const struct job *job = context;
    const ferry_array *outputs = job->outputs;
    struct finding findings[FY_GROUP];
    prefetch_outputs(job, group);
    locate_points(job, (const double *)group->queries, group->count, group->request->margin,
                  findings);
    int64_t room = outputs[outputs[FY_WEIGHTS].type != 0 ? FY_WEIGHTS : FY_CORNERS].shape[1];
    for (int i = 0; i < group->count; i++) {
        int64_t row = group->rows[i];
        if (room > 0)
            write_weights(job, row, room, &findings[i]);
        write_integer(&outputs[FY_CELLS], row, 0, findings[i].cell);
        if (outputs[FY_PARAMETRIC].type != 0) {
            double parametric[3];
            parametric_of(&job->scene.mesh, &findings[i], parametric);
            write_vector(&outputs[FY_PARAMETRIC], row, parametric);
        }
    }
    return FERRY_OK;
}

ferry_status fy_cells_cpu_locate(const fy_request *request, const ferry_array outputs[FY_OUTPUTS])
{
    struct job job = start_job(request->locator, outputs);
    FY_TRY(fy_cells_batch_run(request, locate_group, &job));
    return require_decided(request, &outputs[FY_CELLS]);
}

/* Closest points. */

static ferry_status add_leaves(const ferry_locator *locator, struct job *job)
{
    FY_TRY(fy_cells_survey(locator, FY_SURVEY_LEAVES));
    job->scene.leaves = locator->survey->leaves;
    return FERRY_OK;
}

/* A point is inside if a ray from it crosses the surface an odd number of times. */
static void add_signs(const struct job *job, const fy_group *group, struct nearest *nearest)
{
    struct ray rays[FY_GROUP];
    for (int i = 0; i < group->count; i++) {
        rays[i].doubtful = nearest[i].cell >= 0 && nearest[i].distance > 0;
        rays[i].crossings = 0;
    }
    for (int attempt = 0, count = 1; count > 0; attempt++) {
        uint8_t listed[FY_GROUP];
        count = 0;
        for (int i = 0; i < group->count; i++) {
            if (rays[i].doubtful &&
                start_count(&job->scene.mesh, group->queries[i], attempt, &rays[i]))
                listed[count++] = (uint8_t)i;
        }
        cast_rays(job, rays, listed, count);
    }
    for (int i = 0; i < group->count; i++)
        nearest[i].distance *= rays[i].crossings % 2 == 1 ? -1 : 1;
}

static ferry_status closest_group(void *context, const fy_group *group)
{
    const struct job *job = context;
    struct nearest nearest[FY_GROUP];
    prefetch_outputs(job, group);
    find_closest(job, (const double *)group->queries, group->count, group->request->limit, nearest);
    if (group->request->is_signed)
        add_signs(job, group, nearest);
    for (int i = 0; i < group->count; i++)
        write_contact(job->outputs, group->rows[i], nearest[i].cell, nearest[i].point,
                      nearest[i].distance);
    return FERRY_OK;
}

ferry_status fy_cells_cpu_closest(const fy_request *request, const ferry_array outputs[FY_OUTPUTS])
{
    struct job job = start_job(request->locator, outputs);
    FY_TRY(add_leaves(request->locator, &job));
    return fy_cells_batch_run(request, closest_group, &job);
}

/* Rays. */

static ferry_status intersect_group(void *context, const fy_group *group)
{
    const struct job *job = context;
    const fy_request *request = group->request;
    double directions[FY_GROUP][3];
    for (int i = 0; i < group->count; i++)
        fy_read_coordinates(&request->directions, group->rows[i], 3, directions[i]);
    prefetch_outputs(job, group);

    struct ray rays[FY_GROUP];
    uint8_t listed[FY_GROUP] = {0};
    int count = 0;
    for (int i = 0; i < group->count; i++) {
        listed[count] = (uint8_t)i;
        count +=
            start_ray(&job->scene.mesh, group->queries[i], directions[i], request->limit, &rays[i]);
    }
    cast_rays(job, rays, listed, count);
    for (int i = 0; i < group->count; i++) {
        double point[3];
        end_ray(&job->scene.mesh, &rays[i], point);
        write_contact(job->outputs, group->rows[i], rays[i].cell, point, rays[i].t);
    }
    return FERRY_OK;
}

ferry_status fy_cells_cpu_intersect(const fy_request *request,
                                    const ferry_array outputs[FY_OUTPUTS])
{
    struct job job = start_job(request->locator, outputs);
    return fy_cells_batch_run(request, intersect_group, &job);
}

/* Sampling. */

/* Locates again, at its closest point, each point that is outside. */
static void snap_points(const struct job *job, const fy_group *group, struct finding *findings)
{
    double points[FY_GROUP][6];
    int strays[FY_GROUP];
    int count = 0;
    for (int i = 0; i < group->count; i++) {
        memcpy(points[count], group->queries[i], sizeof points[count]);
        strays[count] = i;
        count += findings[i].cell == CELL_OUTSIDE;
    }
    if (count == 0)
        return;
    struct nearest nearest[FY_GROUP];
    find_closest(job, (const double *)points, count, group->request->limit, nearest);
    for (int i = 0; i < count; i++)
        copy_vector(nearest[i].point, points[i]);
    struct finding snapped[FY_GROUP];
    locate_points(job, (const double *)points, count, fmax(group->request->margin, SNAP_TOLERANCE),
                  snapped);
    for (int i = 0; i < count; i++)
        findings[strays[i]] = snapped[i];
}

static void sample_field(const fy_field *field, const fy_group *group,
                         const struct finding *findings, const struct stencil *stencils)
{
    const ferry_array *values = &field->values;
    const struct row_layout at = {0, values->strides[0], values->strides[1],
                                  ferry_type_bytes(values->type)};
    for (int i = 0; i < group->count; i++) {
        for (int64_t column = 0; column < values->shape[1]; column++) {
            double value = findings[i].cell < 0 ? group->request->fill
                           : field->on_cells ? value_in(values->data, at, findings[i].cell, column)
                                             : interpolate(&stencils[i], values->data, at, column);
            write_double(&field->samples, group->rows[i], column, value);
        }
    }
}

static ferry_status sample_group(void *context, const fy_group *group)
{
    const struct job *job = context;
    const fy_request *request = group->request;
    struct finding findings[FY_GROUP];
    struct stencil stencils[FY_GROUP];
    prefetch_outputs(job, group);
    for (int64_t field = 0; field < request->field_count; field++)
        prefetch_rows(&request->fields[field].samples, group);
    locate_points(job, (const double *)group->queries, group->count, request->margin, findings);
    if (request->limit > 0)
        snap_points(job, group, findings);
    for (int i = 0; i < group->count; i++) {
        load_stencil(&job->scene.mesh, &findings[i], &stencils[i]);
        write_integer(&job->outputs[FY_CELLS], group->rows[i], 0, findings[i].cell);
    }
    for (int64_t field = 0; field < request->field_count; field++)
        sample_field(&request->fields[field], group, findings, stencils);
    return FERRY_OK;
}

ferry_status fy_cells_cpu_sample(const fy_request *request, const ferry_array outputs[FY_OUTPUTS])
{
    struct job job = start_job(request->locator, outputs);
    if (request->limit > 0)
        FY_TRY(add_leaves(request->locator, &job));
    FY_TRY(fy_cells_batch_run(request, sample_group, &job));
    return require_decided(request, &outputs[FY_CELLS]);
}
