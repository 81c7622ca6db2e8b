/* Preparing shapes and memory for the vector code. */
#include "tiles/cpu/batch.h"

#include <string.h>

#include "base/memory.h"

enum {
    MEMORY_ARRAYS = 8
};

fy_tile_shape fy_tiles_tile_shape_of(const fy_query *query, const ferry_array *images, int64_t rows,
                                     int64_t columns)
{
    int64_t pixel_bytes = ferry_type_bytes(images->type);
    fy_tile_shape shape = {
        .rows = rows,
        .columns = columns,
        .extent = {rows + query->height - 1, columns + query->width - 1, query->channels},
        .line_bytes = pixel_bytes,
        .lines = 1,
    };
    memcpy(shape.strides, &images->strides[FY_AXIS_Y], sizeof shape.strides);
    memcpy(shape.line_counts, shape.extent, sizeof shape.extent);

    /* An axis joins the line if its stride is the line's length so far; three rounds find any
     * order in which they can. */
    for (int attempt = 0; attempt < 9; attempt++) {
        int axis = attempt % 3;
        if (shape.line_counts[axis] > 1 && shape.strides[axis] == shape.line_bytes) {
            shape.steps[axis] = shape.line_bytes / pixel_bytes;
            shape.line_bytes *= shape.extent[axis];
            shape.line_counts[axis] = 1;
        }
    }
    int64_t line_words = fy_ceil_div(shape.line_bytes, 4);
    for (int axis = 0; axis < 3; axis++) {
        if (shape.line_counts[axis] > 1)
            shape.steps[axis] = shape.lines * line_words * 4 / pixel_bytes;
        shape.lines *= shape.line_counts[axis];
    }
    shape.words = shape.lines * line_words;
    return shape;
}

/* The vectors in each array of a batch's memory, and in all. */
static int64_t count_vectors(const fy_cpu_query *plan, const fy_tile_shape *shape,
                             int64_t counts[MEMORY_ARRAYS])
{
    const fy_query *query = plan->query;
    bool screens = plan->screen.block_size[0] > 0;
    int64_t spare = FY_WINDOW_BLOCK * fy_max(1, shape->steps[1]) + FY_MAX_LANES;
    int64_t elements = shape->extent[0] * shape->extent[1] * shape->extent[2];
    int64_t reals = shape->words * 4 / ferry_type_bytes(query->pixel_type);
    int64_t converted = reals;
    int64_t rows = fy_max(FY_ROW_ARRAYS, plan->screen.block_size[0]) * fy_row_vectors(shape);
    int64_t boxes = screens ? elements + FY_WINDOW_BLOCK : 0;
    int64_t moments = 0;
    int64_t products = 0;
    int64_t lane_taps = plan->paired ? 3 * query->terms : 0;
    if (plan->arithmetic == FY_ARITHMETIC_BYTES) {
        converted = elements / 4 + 4 * shape->extent[1];
    } else if (plan->arithmetic == FY_ARITHMETIC_PRODUCTS) {
        int64_t windows = fy_padded_windows(shape);
        converted = elements + shape->rows * shape->extent[1] * shape->extent[2];
        rows = fy_max(rows, (2 * windows + plan->products.steps) / 4 + 1);
        boxes = fy_max(boxes, (shape->extent[0] + 1) * (shape->extent[1] + 1));
        moments = (4 + plan->products.sum_count) * windows;
        products = FY_QUERY_BLOCK * windows;
        lane_taps = (plan->paired ? plan->products.steps : 0) + 2 * plan->products.sum_count;
    } else if (query->metric > FERRY_METRIC_SSD) {
        moments = shape->rows * (2 + query->channels) * fy_row_windows(shape);
    }
    if (screens)
        converted = fy_max(converted, reals);
    if (query->pixel_type == FERRY_FLOAT32 && plan->arithmetic == FY_ARITHMETIC_FLOAT)
        converted = 0;

    const int64_t vectors[MEMORY_ARRAYS] = {
        shape->words + spare,
        converted + spare,
        rows,
        boxes,
        moments,
        products,
        lane_taps,
        2 * shape->rows * shape->columns + FY_MAX_LANES,
    };
    int64_t total = 0;
    for (int index = 0; index < MEMORY_ARRAYS; index++) {
        counts[index] = vectors[index];
        total = fy_size_add(total, vectors[index]);
    }
    return total;
}

int64_t fy_tiles_batch_memory_bytes(const fy_cpu_query *plan, const fy_tile_shape *shape, int lanes)
{
    return fy_size_mul(count_vectors(plan, shape, (int64_t[MEMORY_ARRAYS]){0}), 4 * lanes);
}

ferry_status fy_tiles_batch_memory_prepare(fy_batch_memory *memory, const fy_cpu_query *plan,
                                           const fy_tile_shape *shape, int lanes)
{
    void **arrays[MEMORY_ARRAYS] = {&memory->words,     &memory->pixels,  &memory->rows,
                                    &memory->boxes,     &memory->moments, &memory->products,
                                    &memory->lane_taps, &memory->scores};
    int64_t vectors[MEMORY_ARRAYS];
    int64_t total = count_vectors(plan, shape, vectors);
    size_t vector_bytes = (size_t)lanes * 4;
    if (total > memory->capacity) {
        /* Zeroed, as loops read into the spare vectors. */
        fy_free(memory->base);
        memory->base = fy_alloc_zeroed(total, vector_bytes);
        memory->capacity = memory->base ? total : 0;
        if (!memory->base)
            return FERRY_ERROR_MEMORY;
    }
    char *next = memory->base;
    for (int index = 0; index < MEMORY_ARRAYS; index++) {
        *arrays[index] = next;
        next += (size_t)vectors[index] * vector_bytes;
    }
    return FERRY_OK;
}
