/* The results of `ferry cells`: rows of a query's number, a cell or a count, and perhaps the value
 * of a field. They are streamed as CSV, JSON or .npy. */
#ifndef CLI_FORMATS_MESH_CELL_ROWS_H
#define CLI_FORMATS_MESH_CELL_ROWS_H

#include "formats/io/output.h"

typedef struct cell_rows {
    /* Set by the caller. */
    const char *heading; /* of the second column */
    const char *field;   /* its name, if `components` is not 0 */
    int64_t components;
    bool json;

    output *out; /* the caller destroys it, whatever the outcome */
    bool npy;
    int64_t count;
} cell_rows;

/* A path that ends in .json or .npy gets that format. */
bool cell_rows_open(cell_rows *rows, const char *path);

/* Errors in writing show in output_check(rows->out), and in cell_rows_commit. */
void cell_rows_add(cell_rows *rows, int64_t query, int64_t answer, const double *value);

bool cell_rows_commit(cell_rows *rows);

#endif
