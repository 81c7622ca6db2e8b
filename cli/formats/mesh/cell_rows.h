/* The results of `ferry cells`: rows of a query's number, a cell or a count, and perhaps some
 * numbers. They are streamed as CSV, JSON or .npy. */
#ifndef CLI_FORMATS_MESH_CELL_ROWS_H
#define CLI_FORMATS_MESH_CELL_ROWS_H

#include "formats/io/output.h"
#include "formats/mesh/mesh.h"

typedef struct cell_rows {
    /* Set by the caller. */
    const char *heading;      /* of the second column */
    const char *measure;      /* if not NULL, the numbers are one with this name, then x, y and z */
    const mesh_field *fields; /* otherwise they are the components of these */
    int64_t field_count;
    bool json;

    output *out; /* the caller destroys it, whatever the outcome */
    bool npy;
    bool out_of_memory;
    int64_t width; /* how many numbers */
    int64_t count;
} cell_rows;

/* A path that ends in .json or .npy gets that format. */
bool cell_rows_open(cell_rows *rows, const char *path);

/* Errors in writing show in the next two. */
void cell_rows_add(cell_rows *rows, int64_t query, int64_t answer, const double *numbers);

bool cell_rows_check(const cell_rows *rows);
bool cell_rows_commit(cell_rows *rows);

#endif
