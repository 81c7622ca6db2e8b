/* ferry cells */
#include "cells/job.h"
#include "cells/view.h"
#include "commands/commands.h"
#include "console.h"
#include "formats/table/queries.h"
#include "plan/explain.h"

#include <stdlib.h>

static table_form form_of_queries(const cells_job *job)
{
    int kind = job->asked->kind;
    if (kind == QUERY_RAY)
        return *queries_form_of_rays();
    if (kind != FERRY_SHAPE_POINT && kind != QUERY_CLOSEST)
        return *queries_form((ferry_shape)kind);
    return queries_form_of_points(job->mesh.points, job->mesh.point_count);
}

static bool read_queries(const input *file, cells_job *job)
{
    table_form form = form_of_queries(job);
    job->columns = form.columns;
    return queries_parse(file, &form, &job->queries);
}

static bool read_inputs(cells_job *job)
{
    const cells_request *asked = job->asked;
    const char *mesh_path = asked->run.operands[0];
    const char *queries_path = asked->paths[asked->kind];
    mesh_wish fields = {asked->probes, asked->probe_count, asked->probe_all};
    input mesh = {0};
    input queries = {0};
    bool ok = output_protect(mesh_path) && output_protect(queries_path) &&
              input_open(mesh_path, &mesh) && input_open(queries_path, &queries) &&
              mesh_read(&mesh, fields, &job->mesh) && read_queries(&queries, job);
    job->mesh_name = mesh.name;
    job->queries_name = queries.name;
    input_close(&mesh);
    input_close(&queries);
    return ok;
}

static bool build_locator(cells_job *job, ferry_device *device, bool solves)
{
    mesh_faces faces;
    ferry_mesh view;
    if (!mesh_view(&job->mesh, &faces, &view))
        return false;
    ferry_workload workload =
        FERRY_INIT(ferry_workload, .queries = job->queries.rows > 0 ? job->queries.rows : 1,
                   .locates = solves);
    ferry_locator_options options = FERRY_INIT(
        ferry_locator_options, .progress = console_reporter("building"), .workload = &workload);
    ferry_status status = ferry_locator_create(device, &view, &options, &job->locator);
    console_clear();
    mesh_faces_free(&faces);
    if (status == FERRY_ERROR_ARGUMENT)
        return FAIL("%s: %s; correct the mesh", job->mesh_name, ferry_last_error());
    ferry_choice choice = FERRY_EMPTY(ferry_choice);
    if (!succeeded(status) || !succeeded(ferry_locator_get_choice(job->locator, &choice)))
        return false;
    explain_choice(&choice);
    return true;
}

static bool answer(cells_job *job, ferry_device *device)
{
    bool solves = query_has_one_cell(job->asked->kind);
    if (!build_locator(job, device, solves))
        return false;
    if (job->queries.rows == 0)
        console_warn("%s: there are no queries", job->queries_name);
    job->rows.json = job->asked->run.json;
    return (solves ? cells_solve(job) : cells_find(job)) && cell_rows_commit(&job->rows);
}

bool command_cells(int argc, char **argv)
{
    cells_request asked;
    cells_job job = {.asked = &asked};
    ferry_device *device = NULL;
    bool ok = cells_request_parse(argc, argv, &asked) && read_inputs(&job) &&
              options_open_device(&asked.run, &device) && answer(&job, device);
    output_destroy(job.rows.out);
    ferry_locator_destroy(job.locator);
    ferry_device_destroy(device);
    free(job.queries.values);
    mesh_free(&job.mesh);
    free((void *)asked.probes);
    return ok;
}
