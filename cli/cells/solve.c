/* The queries that give one cell and some numbers each: points, closest points and rays. */
#include "cells/job.h"
#include "console.h"
#include "smaller.h"

#include <inttypes.h>
#include <stdlib.h>

/* Results are written in parts, so that memory does not grow with their number. */
enum {
    PART_QUERIES = 1 << 18,
    PART_NUMBERS = 1 << 22
};

typedef struct part {
    int64_t first;
    int64_t count;
    int32_t *cells;
    double *numbers;     /* a row of the output's for each query */
    ferry_field *fields; /* one for each of the mesh's */
} part;

static ferry_array queries_of(const cells_job *job, const part *some, int column)
{
    return matrix_at(job->queries.values + some->first * job->columns + column, some->count, 3,
                     job->columns);
}

static ferry_array cells_of(const part *some)
{
    return (ferry_array){
        .data = some->cells, .type = FERRY_INT32, .rank = 1, .shape = {some->count}};
}

/* What the library refuses here is the fault of the mesh. */
static bool solved(const cells_job *job, ferry_status status)
{
    if (status == FERRY_ERROR_ARGUMENT || status == FERRY_ERROR_UNSUPPORTED)
        return FAIL("%s: %s", job->mesh_name, ferry_last_error());
    return succeeded(status);
}

static bool sample_part(const cells_job *job, const part *some)
{
    const mesh_file *mesh = &job->mesh;
    const double *samples = some->numbers;
    for (int64_t i = 0; i < mesh->field_count; i++) {
        const mesh_field *field = &mesh->fields[i];
        int64_t rows = field->at_cells ? mesh->cell_count : mesh->point_count;
        some->fields[i] = (ferry_field){
            matrix_at(field->values, rows, field->components, field->components),
            matrix_at(samples, some->count, field->components, job->rows.width), field->at_cells};
        samples += field->components;
    }
    ferry_array points = queries_of(job, some, 0);
    ferry_array cells = cells_of(some);
    ferry_sample_options options = job->asked->sample;
    options.allow_undecided = true;
    if (!solved(job, ferry_locator_sample(job->locator, &points, some->fields, mesh->field_count,
                                          &options, &cells)))
        return false;
    for (int64_t i = 0; i < some->count && !job->asked->sample.allow_undecided; i++)
        if (some->cells[i] == FERRY_UNDECIDED)
            return FAIL("%s: point %" PRId64 " may be in a cell whose shape is unknown, such as a "
                        "Lagrange or Bezier cell; split those into linear or quadratic cells, or "
                        "pass --allow-undecided to get -2 for such points",
                        job->mesh_name, some->first + i);
    return true;
}

/* A row of numbers is the distance or t, and then the point. */
static bool contact_part(const cells_job *job, const part *some)
{
    ferry_contacts contacts = FERRY_INIT(ferry_contacts, .cells = cells_of(some),
                                         .distances = matrix_at(some->numbers, some->count, 1, 4),
                                         .points = matrix_at(some->numbers + 1, some->count, 3, 4));
    contacts.distances.rank = 1;
    ferry_array points = queries_of(job, some, 0);
    if (job->asked->kind == QUERY_CLOSEST)
        return solved(
            job, ferry_locator_closest(job->locator, &points, &job->asked->closest, &contacts));
    ferry_array directions = queries_of(job, some, 3);
    return solved(job, ferry_locator_intersect(job->locator, &points, &directions,
                                               &job->asked->intersect, &contacts));
}

static bool solve_in_parts(cells_job *job)
{
    int64_t width = job->rows.width;
    int64_t most = smaller(PART_QUERIES, PART_NUMBERS / (width + 1) + 1);
    part some = {
        .cells = calloc((size_t)most, sizeof *some.cells),
        .numbers = calloc((size_t)(most * width + 1), sizeof *some.numbers),
        .fields = calloc((size_t)job->mesh.field_count + 1, sizeof *some.fields),
    };
    bool ok = (some.cells && some.numbers && some.fields) || FAIL("out of memory");
    for (; ok && some.first < job->queries.rows; some.first += most) {
        some.count = smaller(job->queries.rows - some.first, most);
        console_progress("searching", some.first, job->queries.rows);
        ok = job->asked->kind == FERRY_SHAPE_POINT ? sample_part(job, &some)
                                                   : contact_part(job, &some);
        console_clear();
        for (int64_t i = 0; ok && i < some.count; i++)
            cell_rows_add(&job->rows, some.first + i, some.cells[i], some.numbers + i * width);
        ok = ok && cell_rows_check(&job->rows);
    }
    free(some.cells);
    free(some.numbers);
    free(some.fields);
    return ok;
}

bool cells_solve(cells_job *job)
{
    int kind = job->asked->kind;
    job->rows.heading = "cell";
    job->rows.measure = kind == QUERY_CLOSEST ? "distance" : kind == QUERY_RAY ? "t" : NULL;
    job->rows.fields = job->mesh.fields;
    job->rows.field_count = job->mesh.field_count;
    return cell_rows_open(&job->rows, job->asked->output) && solve_in_parts(job);
}
