/* ferry cells */
#include "cells/job.h"
#include "cells/view.h"
#include "commands/commands.h"
#include "console.h"
#include "formats/table/queries.h"
#include "plan/explain.h"

#include <stdlib.h>
#include <string.h>

/* The command line. */

static bool check_companions(const cells_request *asked)
{
    int kind = asked->kind;
    bool samples = asked->probe_count > 0 || asked->probe_all || asked->has_snap;
    if (kind != FERRY_SHAPE_POINT &&
        (samples || asked->sample.has_tolerance || asked->sample.allow_undecided))
        return FAIL_USAGE(
            "--probe, --probe-all, --snap, --tolerance and --allow-undecided go with --points");
    if (asked->probe_count > 0 && asked->probe_all)
        return FAIL_USAGE("give --probe or --probe-all, not both");
    if (kind != QUERY_CLOSEST && (asked->closest.has_radius || asked->closest.is_signed))
        return FAIL_USAGE("--radius and --signed go with --closest");
    if (kind != QUERY_RAY && asked->intersect.has_t_max)
        return FAIL_USAGE("--t-max goes with --rays");
    bool one_cell = kind == FERRY_SHAPE_POINT || kind >= QUERY_CLOSEST;
    if (one_cell && asked->count)
        return FAIL_USAGE("--count does not go with --points, --closest or --rays, where each "
                          "query has one cell");
    if (asked->has_margin && (one_cell || kind == FERRY_SHAPE_BOX))
        return FAIL_USAGE("--margin goes with --segments, --spheres or --planes");
    return true;
}

static bool check_request(cells_request *asked)
{
    int given = 0;
    for (int kind = FERRY_SHAPE_BOX; kind < QUERY_KINDS; kind++) {
        if (asked->paths[kind]) {
            asked->kind = kind;
            given++;
        }
    }
    if (given != 1)
        return FAIL_USAGE(
            "give one of --boxes, --points, --closest, --rays, --segments, --spheres and --planes");
    const char *negative = asked->margin < 0            ? "margin"
                           : asked->sample.snap < 0     ? "snap"
                           : asked->closest.radius < 0  ? "radius"
                           : asked->intersect.t_max < 0 ? "t-max"
                                                        : NULL;
    if (negative)
        return FAIL_USAGE("--%s cannot be negative", negative);
    if (asked->sample.tolerance < 0 || asked->sample.tolerance > 1)
        return FAIL_USAGE("--tolerance is a fraction of a cell's size, from 0 to 1");
    if (strcmp(asked->run.operands[0], "-") == 0 && strcmp(asked->paths[asked->kind], "-") == 0)
        return FAIL_USAGE("the mesh and the queries cannot both be standard input");
    return check_companions(asked);
}

static bool add_probe(void *user, const char *name)
{
    cells_request *asked = user;
    for (int64_t i = 0; i < asked->probe_count; i++) {
        if (strcmp(asked->probes[i], name) == 0)
            return true;
    }
    asked->probes[asked->probe_count++] = name;
    return true;
}

/* The caller frees asked->probes. */
static bool parse_request(int argc, char **argv, cells_request *asked)
{
    *asked = (cells_request){
        .output = "-",
        .probes = calloc((size_t)argc, sizeof *asked->probes),
        .sample = FERRY_EMPTY(ferry_sample_options),
        .closest = FERRY_EMPTY(ferry_closest_options),
        .intersect = FERRY_EMPTY(ferry_intersect_options),
    };
    const option options[] = {
        {"boxes", "FILE", "find the cells whose bounds overlap each\nxmin,xmax,ymin,ymax,zmin,zmax",
         .text = &asked->paths[FERRY_SHAPE_BOX]},
        {"points", "FILE", "find the cell that holds each x,y,z, or -1",
         .text = &asked->paths[FERRY_SHAPE_POINT]},
        {"closest", "FILE", "find the mesh's closest point to each x,y,z",
         .text = &asked->paths[QUERY_CLOSEST]},
        {"rays", "FILE", "find the first hit of each x,y,z,dx,dy,dz",
         .text = &asked->paths[QUERY_RAY]},
        {"segments", "FILE", "find candidate cells along each x0,y0,z0,x1,y1,z1",
         .text = &asked->paths[FERRY_SHAPE_SEGMENT]},
        {"spheres", "FILE", "find candidate cells within each x,y,z,radius",
         .text = &asked->paths[FERRY_SHAPE_SPHERE]},
        {"planes", "FILE", "find candidate cells on each x,y,z,nx,ny,nz",
         .text = &asked->paths[FERRY_SHAPE_PLANE]},
        {"count", NULL, "print only how many cells each query finds", .flag = &asked->count},
        {"margin", "M", "widen each candidate's bounds by M, in the mesh's units",
         .number = &asked->margin, .given = &asked->has_margin},
        {"tolerance", "T",
         "how far outside a cell a point may lie, as a fraction\nof the cell's size (default 1e-9)",
         .number = &asked->sample.tolerance, .given = &asked->sample.has_tolerance},
        {"probe", "FIELD", "sample this point or cell field at each point;\nmay be repeated",
         .each = add_probe, .user = asked},
        {"probe-all", NULL, "sample every field", .flag = &asked->probe_all},
        {"snap", "D", "take a point outside the mesh to its closest point,\nif that is within D",
         .number = &asked->sample.snap, .given = &asked->has_snap},
        {"allow-undecided", NULL,
         "print -2, and do not fail, for a point that may be in a\ntype of cell that cannot be "
         "searched",
         .flag = &asked->sample.allow_undecided},
        {"radius", "R", "find no closest point farther than R", .number = &asked->closest.radius,
         .given = &asked->closest.has_radius},
        {"signed", NULL, "make distances negative inside a closed surface",
         .flag = &asked->closest.is_signed},
        {"t-max", "T", "end each ray at origin + T * direction", .number = &asked->intersect.t_max,
         .given = &asked->intersect.has_t_max},
        {"output", "OUT", "write to this CSV, .json or .npy file", 'o', .text = &asked->output},
        {0},
    };
    const command_syntax syntax = {
        .usage = "cells MESH (--boxes | --points | --closest | --rays) FILE",
        .about =
            "Finds cells of a mesh in any of VTK's legacy or XML formats or in STL, and prints "
            "CSV\n"
            "with the header query,cell. Queries are CSV or .npy, one a row. Cell ids are VTK's.",
        .options = options,
        .least_operands = 1,
        .most_operands = 1,
    };
    return (asked->probes || FAIL("out of memory")) &&
           options_parse(&syntax, argc, argv, &asked->run) && check_request(asked);
}

/* Inputs. */

static table_form form_of_queries(const cells_job *job)
{
    int kind = job->asked->kind;
    if (kind == QUERY_RAY)
        return (table_form){
            "ray", 6,
            .names = {"x|ox|originx|xorigin|points0", "y|oy|originy|yorigin|points1",
                      "z|oz|originz|zorigin|points2", "dx|directionx|xdirection|dirx",
                      "dy|directiony|ydirection|diry", "dz|directionz|zdirection|dirz"}};
    if (kind != FERRY_SHAPE_POINT && kind != QUERY_CLOSEST)
        return *queries_form((ferry_shape)kind);
    const double *points = job->mesh.points;
    double bounds[6] = {0};
    for (int64_t point = 0; point < job->mesh.point_count; point++) {
        double z = points[3 * point + 2];
        bounds[4] = point == 0 || z < bounds[4] ? z : bounds[4];
        bounds[5] = point == 0 || z > bounds[5] ? z : bounds[5];
    }
    return queries_form_of_points(bounds);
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
    bool solves = job->asked->kind == FERRY_SHAPE_POINT || job->asked->kind >= QUERY_CLOSEST;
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
    bool ok = parse_request(argc, argv, &asked) && read_inputs(&job) &&
              options_open_device(&asked.run, &device) && answer(&job, device);
    output_destroy(job.rows.out);
    ferry_locator_destroy(job.locator);
    ferry_device_destroy(device);
    free(job.queries.values);
    mesh_free(&job.mesh);
    free((void *)asked.probes);
    return ok;
}
