#include "cells/arrays.h"

#include <inttypes.h>

#include "base/checked.h"
#include "base/memory.h"

ferry_status fy_cells_require_coordinates(const ferry_array *view, const char *name,
                                          int64_t columns)
{
    FY_REQUIRE(view->type == FERRY_FLOAT32 || view->type == FERRY_FLOAT64,
               "%s must be float32 or float64, not %s", name, ferry_type_name(view->type));
    FY_REQUIRE(view->rank == 2, "%s must have the shape [n, %" PRId64 "], not %d axes", name,
               columns, view->rank);
    FY_REQUIRE(view->shape[1] == columns,
               "%s must have the shape [n, %" PRId64 "], not [%" PRId64 ", %" PRId64 "]", name,
               columns, view->shape[0], view->shape[1]);
    return FERRY_OK;
}

ferry_status fy_cells_require_integers(const ferry_array *view, const char *name)
{
    FY_REQUIRE(view->type >= FERRY_UINT8 && view->type <= FERRY_INT64,
               "%s must hold integers, not %s", name, ferry_type_name(view->type));
    return FERRY_OK;
}

/* The first loop is the second with a constant stride, which the compiler turns into vectors. */
#define READ_RUN(type)                                                   \
    if (stride == sizeof(type))                                          \
        for (int64_t i = 0; i < count; i++)                              \
            values[i] = (int64_t)((const type *)source)[i];              \
    else                                                                 \
        for (int64_t i = 0; i < count; i++)                              \
            values[i] = (int64_t) * (const type *)(source + i * stride); \
    break

static void read_run(ferry_type type, const char *source, int64_t stride, int64_t count,
                     int64_t *restrict values)
{
    switch (type) {
    case FERRY_UINT8:
        READ_RUN(uint8_t);
    case FERRY_UINT16:
        READ_RUN(uint16_t);
    case FERRY_UINT32:
        READ_RUN(uint32_t);
    case FERRY_INT8:
        READ_RUN(int8_t);
    case FERRY_INT16:
        READ_RUN(int16_t);
    case FERRY_INT32:
        READ_RUN(int32_t);
    default: /* a uint64 beyond int64 becomes negative, which no index is */
        READ_RUN(int64_t);
    }
}

void fy_cells_read_integers(const ferry_array *view, int64_t first, int64_t count, int64_t *values)
{
    int64_t stride = view->strides[view->rank - 1];
    if (view->rank == 1 || view->strides[0] == view->shape[1] * stride) {
        read_run(view->type, (const char *)view->data + first * stride, stride, count, values);
        return;
    }
    int64_t row = first / view->shape[1];
    int64_t column = first % view->shape[1];
    for (int64_t done = 0; done < count; row++) {
        int64_t run = fy_min(count - done, view->shape[1] - column);
        read_run(view->type, fy_row_address(view, row) + column * stride, stride, run,
                 values + done);
        done += run;
        column = 0;
    }
}
