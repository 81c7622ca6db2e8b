/* One run of `ferry cells`: what it has read, and the two ways to answer. */
#ifndef CLI_CELLS_JOB_H
#define CLI_CELLS_JOB_H

#include "cells/request.h"
#include "formats/mesh/cell_rows.h"
#include "formats/mesh/mesh.h"
#include "formats/table/table.h"

typedef struct cells_job {
    const cells_request *asked;
    const char *mesh_name;
    const char *queries_name;
    mesh_file mesh;
    table queries;
    int columns; /* of the queries */
    ferry_locator *locator;
    cell_rows rows;
} cells_job;

static inline ferry_array matrix_at(const double *values, int64_t rows, int64_t columns,
                                    int64_t row_length)
{
    return (ferry_array){.data = (void *)values,
                         .type = FERRY_FLOAT64,
                         .rank = 2,
                         .shape = {rows, columns},
                         .strides = {row_length * (int64_t)sizeof *values, sizeof *values}};
}

/* Each opens job->rows and writes to them: the cells found by their bounds, or a row for each point
 * or ray. */
bool cells_find(cells_job *job);
bool cells_solve(cells_job *job);

#endif
