/* ferry cells */
#include "commands/commands.h"
#include "console.h"
#include "formats/mesh/cell_rows.h"
#include "formats/mesh/mesh.h"
#include "formats/table/queries.h"
#include "options.h"
#include "plan/explain.h"
#include "smaller.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Results are written in parts, so that memory does not grow with their number. */
enum {
    PART_HITS = 1 << 24,
    PART_POINTS = 1 << 18,
};

typedef struct request {
    invocation run;
    const char *paths[FERRY_SHAPE_PLANE + 1]; /* by shape; one is given */
    ferry_shape shape;
    const char *output;
    const char *probe;
    bool count;
    double margin;
    bool has_margin;
    ferry_locate_options locate;
} request;

typedef struct job {
    const request *asked;
    const char *mesh_name;
    const char *queries_name;
    mesh_file mesh;
    table queries;
    ferry_locator *locator;
    cell_rows rows;
} job;

/* The command line. */

static bool check_request(request *asked)
{
    int given = 0;
    for (ferry_shape shape = FERRY_SHAPE_BOX; shape <= FERRY_SHAPE_PLANE; shape++) {
        if (asked->paths[shape]) {
            asked->shape = shape;
            given++;
        }
    }
    if (given != 1)
        return FAIL_USAGE("give one of --boxes, --points, --segments, --spheres and --planes");
    bool points = asked->shape == FERRY_SHAPE_POINT;
    if (!points && (asked->probe || asked->locate.has_tolerance || asked->locate.allow_undecided))
        return FAIL_USAGE("--probe, --tolerance and --allow-undecided go with --points");
    if (points && asked->count)
        return FAIL_USAGE("--count does not go with --points, where each query has one cell");
    if (asked->has_margin && (points || asked->shape == FERRY_SHAPE_BOX))
        return FAIL_USAGE("--margin goes with --segments, --spheres or --planes");
    if (asked->margin < 0)
        return FAIL_USAGE("--margin cannot be negative");
    if (asked->locate.tolerance < 0 || asked->locate.tolerance > 1)
        return FAIL_USAGE("--tolerance is a fraction of a cell's size, from 0 to 1");
    if (strcmp(asked->run.operands[0], "-") == 0 && strcmp(asked->paths[asked->shape], "-") == 0)
        return FAIL_USAGE("the mesh and the queries cannot both be standard input");
    return true;
}

static bool parse_request(int argc, char **argv, request *asked)
{
    *asked = (request){.output = "-", .locate = FERRY_EMPTY(ferry_locate_options)};
    const option options[] = {
        {"boxes", "FILE", "find the cells whose bounds overlap each\nxmin,xmax,ymin,ymax,zmin,zmax",
         .text = &asked->paths[FERRY_SHAPE_BOX]},
        {"points", "FILE", "find the cell that holds each x,y,z, or -1",
         .text = &asked->paths[FERRY_SHAPE_POINT]},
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
         .number = &asked->locate.tolerance, .given = &asked->locate.has_tolerance},
        {"probe", "FIELD", "interpolate this point field at each point", .text = &asked->probe},
        {"allow-undecided", NULL,
         "print -2, and do not fail, for a point that may be in a\ntype of cell that cannot be "
         "searched",
         .flag = &asked->locate.allow_undecided},
        {"output", "OUT", "write to this CSV, .json or .npy file", 'o', .text = &asked->output},
        {0},
    };
    const command_syntax syntax = {
        .usage = "cells MESH (--boxes FILE | --points FILE)",
        .about = "Finds cells of a legacy .vtk, .vtu, .vtp or .stl mesh, and prints CSV with the\n"
                 "header query,cell. Queries are CSV or .npy, one a row. Cell ids are VTK's.",
        .options = options,
        .least_operands = 1,
        .most_operands = 1,
    };
    return options_parse(&syntax, argc, argv, &asked->run) && check_request(asked);
}

/* Inputs. */

/* They find nothing, by definition, but most often their columns are in another order. */
static void warn_of_inverted_boxes(const job *work)
{
    int64_t inverted = 0;
    for (int64_t i = 0; i < work->queries.rows; i++) {
        const double *box = work->queries.values + 6 * i;
        inverted += box[0] > box[1] || box[2] > box[3] || box[4] > box[5];
    }
    if (inverted > 0)
        console_warn("%s: %" PRId64 " of %" PRId64 " boxes have a minimum above its maximum and "
                     "find nothing; the order is xmin,xmax,ymin,ymax,zmin,zmax",
                     work->queries_name, inverted, work->queries.rows);
}

static bool read_inputs(job *work)
{
    const request *asked = work->asked;
    const char *mesh_path = asked->run.operands[0];
    const char *queries_path = asked->paths[asked->shape];
    input mesh = {0};
    input queries = {0};
    bool ok = output_protect(mesh_path) && output_protect(queries_path) &&
              input_open(mesh_path, &mesh) && input_open(queries_path, &queries) &&
              mesh_parse(&mesh, asked->probe, &work->mesh) &&
              queries_parse(&queries, asked->shape, &work->queries);
    work->mesh_name = mesh.name;
    work->queries_name = queries.name;
    input_close(&mesh);
    input_close(&queries);
    return ok;
}

static bool build_locator(job *work, ferry_device *device)
{
    ferry_mesh view = mesh_view(&work->mesh);
    ferry_workload workload =
        FERRY_INIT(ferry_workload, .queries = work->queries.rows > 0 ? work->queries.rows : 1,
                   .locates = work->asked->shape == FERRY_SHAPE_POINT);
    ferry_locator_options options = FERRY_INIT(
        ferry_locator_options, .progress = console_reporter("building"), .workload = &workload);
    ferry_status status = ferry_locator_create(device, &view, &options, &work->locator);
    console_clear();
    if (status == FERRY_ERROR_ARGUMENT)
        return FAIL("%s: %s; correct the mesh", work->mesh_name, ferry_last_error());
    ferry_choice choice = FERRY_EMPTY(ferry_choice);
    if (!succeeded(status) || !succeeded(ferry_locator_get_choice(work->locator, &choice)))
        return false;
    explain_choice(&choice);
    return true;
}

static ferry_array query_rows(const job *work, int64_t first, int64_t count)
{
    int columns = queries_form(work->asked->shape)->columns;
    return (ferry_array){.data = work->queries.values + first * columns,
                         .type = FERRY_FLOAT64,
                         .rank = 2,
                         .shape = {count, columns}};
}

/* Finding cells by their bounds. */

static bool write_hits(void *user, int64_t first_query, const ferry_hits *hits)
{
    job *work = user;
    ferry_array offsets;
    ferry_array ids;
    if (!succeeded(ferry_hits_get(hits, &offsets, &ids)))
        return false;
    const int64_t *starts = offsets.data;
    const int32_t *cells = ids.data;
    console_clear();
    for (int64_t query = 0; query + 1 < offsets.shape[0]; query++)
        for (int64_t hit = starts[query]; hit < starts[query + 1]; hit++)
            cell_rows_add(&work->rows, first_query + query, cells[hit], NULL);
    return output_check(work->rows.out);
}

static bool find_cells(job *work)
{
    ferry_array queries = query_rows(work, 0, work->queries.rows);
    ferry_find_options options =
        FERRY_INIT(ferry_find_options, .margin = work->asked->margin, .ascending = true,
                   .progress = console_reporter("searching"));
    ferry_status status = ferry_locator_find_in_parts(work->locator, work->asked->shape, &queries,
                                                      &options, PART_HITS, write_hits, work);
    /* Only write_hits cancels, and it has said why. */
    return status != FERRY_CANCELLED && succeeded(status);
}

static bool count_cells(job *work)
{
    int64_t rows = work->queries.rows;
    int64_t *counts = calloc((size_t)rows, sizeof *counts);
    if (!counts)
        return FAIL("%s: out of memory; split the file", work->queries_name);
    ferry_array queries = query_rows(work, 0, rows);
    ferry_array target = {.data = counts, .type = FERRY_INT64, .rank = 1, .shape = {rows}};
    ferry_find_options options = FERRY_INIT(ferry_find_options, .margin = work->asked->margin,
                                            .progress = console_reporter("counting"));
    bool ok = succeeded(
        ferry_locator_count(work->locator, work->asked->shape, &queries, &options, &target));
    console_clear();
    for (int64_t query = 0; ok && query < rows; query++)
        cell_rows_add(&work->rows, query, counts[query], NULL);
    free(counts);
    return ok;
}

/* Locating points. */

typedef struct located {
    int32_t cells[PART_POINTS];
    int32_t corners[PART_POINTS][FERRY_MAX_CORNERS];
    double weights[PART_POINTS][FERRY_MAX_CORNERS];
    double value[]; /* of the field, at one point */
} located;

static bool locate_part(const job *work, int64_t first, int64_t count, located *part)
{
    ferry_array points = query_rows(work, first, count);
    ferry_array per_corner = {.rank = 2, .shape = {count, FERRY_MAX_CORNERS}};
    ferry_locations locations = FERRY_EMPTY(ferry_locations);
    locations.cells =
        (ferry_array){.data = part->cells, .type = FERRY_INT32, .rank = 1, .shape = {count}};
    if (work->mesh.components > 0) {
        locations.corners = locations.weights = per_corner;
        locations.corners.data = part->corners;
        locations.corners.type = FERRY_INT32;
        locations.weights.data = part->weights;
        locations.weights.type = FERRY_FLOAT64;
    }
    ferry_locate_options options = work->asked->locate;
    options.allow_undecided = true;
    return succeeded(ferry_locator_locate(work->locator, &points, &options, &locations));
}

static bool check_decided(const job *work, int64_t first, int64_t count, const located *part)
{
    for (int64_t i = 0; i < count && !work->asked->locate.allow_undecided; i++)
        if (part->cells[i] == FERRY_UNDECIDED)
            return FAIL("%s: point %" PRId64 " may be in a polygon, strip, line, polyhedron or "
                        "higher-order cell, where points cannot be located; tetrahedralize the "
                        "mesh, or pass --allow-undecided to get -2 for such points",
                        work->mesh_name, first + i);
    return true;
}

static void interpolate(const mesh_file *mesh, located *part, int64_t point)
{
    const int32_t *corners = part->corners[point];
    for (int64_t component = 0; component < mesh->components; component++) {
        double sum = part->cells[point] < 0 ? NAN : 0;
        for (int k = 0; k < FERRY_MAX_CORNERS && corners[k] >= 0; k++)
            sum += part->weights[point][k] * mesh->field[corners[k] * mesh->components + component];
        part->value[component] = sum;
    }
}

static bool locate_points(job *work)
{
    located *part = calloc(1, sizeof *part + (size_t)work->mesh.components * sizeof(double));
    bool ok = part || FAIL("out of memory");
    for (int64_t first = 0; ok && first < work->queries.rows; first += PART_POINTS) {
        int64_t count = smaller(work->queries.rows - first, PART_POINTS);
        console_progress("locating", first, work->queries.rows);
        ok = locate_part(work, first, count, part) && check_decided(work, first, count, part);
        console_clear();
        for (int64_t i = 0; ok && i < count; i++) {
            interpolate(&work->mesh, part, i);
            cell_rows_add(&work->rows, first + i, part->cells[i], part->value);
        }
        ok = ok && output_check(work->rows.out);
    }
    free(part);
    return ok;
}

static bool answer(job *work)
{
    const request *asked = work->asked;
    work->rows = (cell_rows){.heading = asked->count ? "count" : "cell",
                             .field = asked->probe,
                             .components = work->mesh.components,
                             .json = asked->run.json};
    if (!cell_rows_open(&work->rows, asked->output))
        return false;
    if (work->queries.rows == 0) {
        console_warn("%s: there are no queries", work->queries_name);
        return true;
    }
    if (asked->shape == FERRY_SHAPE_POINT)
        return locate_points(work);
    if (asked->shape == FERRY_SHAPE_BOX)
        warn_of_inverted_boxes(work);
    return asked->count ? count_cells(work) : find_cells(work);
}

bool command_cells(int argc, char **argv)
{
    request asked;
    if (!parse_request(argc, argv, &asked))
        return false;

    job work = {.asked = &asked};
    ferry_device *device = NULL;
    bool ok = read_inputs(&work) && options_open_device(&asked.run, &device) &&
              build_locator(&work, device) && answer(&work) && cell_rows_commit(&work.rows);
    output_destroy(work.rows.out);
    ferry_locator_destroy(work.locator);
    ferry_device_destroy(device);
    free(work.queries.values);
    mesh_free(&work.mesh);
    return ok;
}
