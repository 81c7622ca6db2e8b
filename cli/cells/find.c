/* Finding cells by their bounds. */
#include "cells/job.h"
#include "console.h"

#include <inttypes.h>
#include <stdlib.h>

/* Hits are written in parts, so that memory does not grow with their number. */
enum {
    PART_HITS = 1 << 24
};

static ferry_array all_queries(const cells_job *job)
{
    return matrix_at(job->queries.values, job->queries.rows, job->columns, job->columns);
}

/* They find nothing, by definition, but most often their columns are in another order. */
static void warn_of_inverted_boxes(const cells_job *job)
{
    int64_t inverted = 0;
    for (int64_t i = 0; i < job->queries.rows; i++) {
        const double *box = job->queries.values + 6 * i;
        inverted += box[0] > box[1] || box[2] > box[3] || box[4] > box[5];
    }
    if (inverted > 0)
        console_warn("%s: %" PRId64 " of %" PRId64 " boxes have a minimum above its maximum and "
                     "find nothing; the order is xmin,xmax,ymin,ymax,zmin,zmax",
                     job->queries_name, inverted, job->queries.rows);
}

static bool write_hits(void *user, int64_t first_query, const ferry_hits *hits)
{
    cells_job *job = user;
    ferry_array offsets;
    ferry_array ids;
    if (!succeeded(ferry_hits_get(hits, &offsets, &ids)))
        return false;
    const int64_t *starts = offsets.data;
    const int32_t *cells = ids.data;
    console_clear();
    for (int64_t query = 0; query + 1 < offsets.shape[0]; query++)
        for (int64_t hit = starts[query]; hit < starts[query + 1]; hit++)
            cell_rows_add(&job->rows, first_query + query, cells[hit], NULL);
    return cell_rows_check(&job->rows);
}

static bool find_cells(cells_job *job)
{
    ferry_array queries = all_queries(job);
    ferry_find_options options =
        FERRY_INIT(ferry_find_options, .margin = job->asked->margin, .ascending = true,
                   .progress = console_reporter("searching"));
    ferry_status status =
        ferry_locator_find_in_parts(job->locator, (ferry_shape)job->asked->kind, &queries, &options,
                                    PART_HITS, write_hits, job);
    /* Only write_hits cancels, and it has said why. */
    return status != FERRY_CANCELLED && succeeded(status);
}

static bool count_cells(cells_job *job)
{
    int64_t rows = job->queries.rows;
    int64_t *counts = calloc((size_t)rows, sizeof *counts);
    if (!counts)
        return FAIL("%s: out of memory; split the file", job->queries_name);
    ferry_array queries = all_queries(job);
    ferry_array target = {.data = counts, .type = FERRY_INT64, .rank = 1, .shape = {rows}};
    ferry_find_options options = FERRY_INIT(ferry_find_options, .margin = job->asked->margin,
                                            .progress = console_reporter("counting"));
    bool ok = succeeded(ferry_locator_count(job->locator, (ferry_shape)job->asked->kind, &queries,
                                            &options, &target));
    console_clear();
    for (int64_t query = 0; ok && query < rows; query++)
        cell_rows_add(&job->rows, query, counts[query], NULL);
    free(counts);
    return ok;
}

bool cells_find(cells_job *job)
{
    job->rows.heading = job->asked->count ? "count" : "cell";
    if (!cell_rows_open(&job->rows, job->asked->output))
        return false;
    if (job->queries.rows == 0)
        return true;
    if (job->asked->kind == FERRY_SHAPE_BOX)
        warn_of_inverted_boxes(job);
    return job->asked->count ? count_cells(job) : find_cells(job);
}
