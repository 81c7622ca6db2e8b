/* Reading and writing callers' arrays, whatever their types and strides. */
#ifndef FY_CELLS_ARRAYS_H
#define FY_CELLS_ARRAYS_H

#include "job/arrays.h"

#include <string.h>

/* These take views. */

/* Fails unless this is float32 or float64 of shape [rows, columns]. */
ferry_status fy_cells_require_coordinates(const ferry_array *view, const char *name,
                                          int64_t columns);

ferry_status fy_cells_require_integers(const ferry_array *view, const char *name);

/* Elements `first` on, in row-major order, of an integer array with one axis or two. */
void fy_cells_read_integers(const ferry_array *view, int64_t first, int64_t count, int64_t *values);

static inline char *fy_row_address(const ferry_array *view, int64_t row)
{
    return (char *)view->data + row * view->strides[0];
}

static inline __attribute__((always_inline)) void
fy_read_coordinates(const ferry_array *view, int64_t row, int columns, double *values)
{
    const char *source = fy_row_address(view, row);
    if (view->type == FERRY_FLOAT32) {
        for (int column = 0; column < columns; column++)
            values[column] = *(const float *)(source + column * view->strides[1]);
    } else if (view->strides[1] == sizeof(double)) {
        memcpy(values, source, (size_t)columns * sizeof(double));
    } else {
        for (int column = 0; column < columns; column++)
            values[column] = *(const double *)(source + column * view->strides[1]);
    }
}

#endif
