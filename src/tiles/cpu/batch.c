/* Preparing queries, shapes and memory for the vector code. */
#include "tiles/cpu/batch.h"

#include <string.h>

#include "base/memory.h"

/* The screen's blocks are at least this many pixels a side, and at most this many to a side. */
#define SCREEN_BLOCK_SIDE 4
#define SCREEN_BLOCKS 4

/* With fewer pixels than this in the query, the screen costs about as much as the scores. */
#define SCREEN_MIN_AREA 25

/* Up to here a block's sum fits 15 bits, and few bounds overflow 16. */
#define BYTE_SCREEN_TERMS 512

enum {
    MEMORY_ARRAYS = 5
};

fy_arithmetic fy_tiles_arithmetic_for(const fy_query *query)
{
    if (query->pixel_type == FERRY_FLOAT64 || fy_query_may_cancel(query))
        return FY_ARITHMETIC_DOUBLE;
    if (query->metric == FERRY_METRIC_SAD) {
        bool bytes = query->pixel_type == FERRY_UINT8 && query->score_type == FERRY_UINT32;
        return bytes && !query->masked ? FY_ARITHMETIC_BYTES : FY_ARITHMETIC_FLOAT;
    }
    if (query->metric == FERRY_METRIC_SSD) {
        bool wide = query->pixel_type == FERRY_UINT16 && fy_query_is_exact(query);
        return wide ? FY_ARITHMETIC_DOUBLE : FY_ARITHMETIC_FLOAT;
    }
    /* Squares of very small float32 pixels vanish, which matters once they are normalised. */
    if (query->metric == FERRY_METRIC_SSD_NORMED && !fy_query_has_integer_pixels(query))
        return FY_ARITHMETIC_DOUBLE;
    bool needs_weighted_energy = query->masked && fy_metric_is_normed(query->metric);
    return needs_weighted_energy ? FY_ARITHMETIC_DOUBLE : FY_ARITHMETIC_FLOAT;
}

static ferry_status prepare_floats(fy_cpu_query *plan)
{
    const fy_query *query = plan->query;
    plan->floats = fy_alloc(2 * query->terms, sizeof(float));
    if (!plan->floats)
        return FERRY_ERROR_MEMORY;
    for (int64_t tap = 0; tap < 2 * query->terms; tap++)
        plan->floats[tap] = (float)query->values[tap];
    return FERRY_OK;
}

/* Lays the query's columns out in groups of eight bytes, once for each of the eight places in a
 * group where a window can start. See bytes_simd.c. */
static ferry_status prepare_byte_groups(fy_cpu_query *plan)
{
    const fy_query *query = plan->query;
    int64_t depth = query->height * query->channels;
    int64_t count = fy_ceil_div(depth, 8);
    plan->group_count = count;
    plan->byte_groups = fy_alloc_zeroed(8 * count * query->width, sizeof(uint64_t));
    if (!plan->byte_groups)
        return FERRY_ERROR_MEMORY;
    for (int64_t level = 0; level < depth; level++) {
        int64_t row = level % query->channels * query->height + level / query->channels;
        const double *values = query->values + row * query->width;
        for (int phase = 0; phase < 8; phase++) {
            int64_t group = (phase + level) / 8;
            int64_t shift = (phase + level) % 8 * 8;
            const int64_t masked_groups[] = {0, count - 1, count};
            for (int mask = 0; mask < 3; mask++)
                if (group == masked_groups[mask])
                    plan->byte_masks[phase][mask] |= (uint64_t)UINT8_MAX << shift;
            uint64_t *words =
                plan->byte_groups + (phase * count + (group < count ? group : 0)) * query->width;
            for (int64_t x = 0; x < query->width; x++)
                words[x] |= (uint64_t)values[x] << shift;
        }
    }
    return FERRY_OK;
}

static double sum_block(const double *first, int64_t pitch, const int64_t size[2])
{
    double sum = 0;
    for (int64_t y = 0; y < size[0]; y++)
        for (int64_t x = 0; x < size[1]; x++)
            sum += first[y * pitch + x];
    return sum;
}

static ferry_status prepare_block_sums(fy_cpu_query *plan)
{
    const fy_query *query = plan->query;
    const int64_t sides[2] = {query->height, query->width};
    for (int axis = 0; axis < 2; axis++) {
        plan->blocks[axis] = fy_clamp(sides[axis] / SCREEN_BLOCK_SIDE, 1, SCREEN_BLOCKS);
        plan->block_size[axis] = sides[axis] / plan->blocks[axis];
    }
    plan->block_sums = fy_alloc(query->channels * plan->blocks[0] * plan->blocks[1], sizeof(float));
    if (!plan->block_sums)
        return FERRY_ERROR_MEMORY;
    plan->screens_bytes =
        plan->arithmetic == FY_ARITHMETIC_BYTES && query->terms <= BYTE_SCREEN_TERMS;
    float *sum = plan->block_sums;
    for (int64_t channel = 0; channel < query->channels; channel++) {
        for (int64_t y = 0; y < plan->blocks[0]; y++) {
            const double *row =
                query->values + (channel * query->height + y * plan->block_size[0]) * query->width;
            for (int64_t x = 0; x < plan->blocks[1]; x++)
                *sum++ =
                    (float)sum_block(row + x * plan->block_size[1], query->width, plan->block_size);
        }
    }
    return FERRY_OK;
}

bool fy_tiles_screen_applies(const fy_query *query)
{
    return query->metric <= FERRY_METRIC_SSD && !query->masked &&
           query->pixel_type != FERRY_FLOAT64 && query->height * query->width >= SCREEN_MIN_AREA;
}

ferry_status fy_tiles_cpu_query_prepare(const fy_query *query, fy_arithmetic arithmetic, int lanes,
                                        bool screened, fy_cpu_query *plan)
{
    *plan = (fy_cpu_query){.query = query, .arithmetic = arithmetic, .lanes = lanes};
    if (plan->arithmetic == FY_ARITHMETIC_DOUBLE)
        plan->lanes /= 2;
    if (screened)
        FY_TRY(prepare_block_sums(plan));
    if (plan->arithmetic == FY_ARITHMETIC_BYTES)
        return prepare_byte_groups(plan);
    return plan->arithmetic == FY_ARITHMETIC_FLOAT ? prepare_floats(plan) : FERRY_OK;
}

void fy_tiles_cpu_query_destroy(fy_cpu_query *plan)
{
    fy_free(plan->floats);
    fy_free(plan->byte_groups);
    fy_free(plan->block_sums);
}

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
    ferry_type type = plan->query->pixel_type;
    int64_t spare = FY_WINDOW_BLOCK * fy_max(1, shape->steps[1]) + FY_MAX_LANES;
    int64_t elements = shape->extent[0] * shape->extent[1] * shape->extent[2];
    int64_t converted = type == FERRY_FLOAT32 ? 0 : shape->words * 4 / ferry_type_bytes(type);
    if (plan->arithmetic == FY_ARITHMETIC_DOUBLE)
        converted = fy_max(elements, plan->block_sums ? converted : 0);
    if (plan->arithmetic == FY_ARITHMETIC_BYTES)
        converted = fy_max(elements / 4 + 4 * shape->extent[1], plan->block_sums ? converted : 0);

    const int64_t vectors[MEMORY_ARRAYS] = {
        type == FERRY_FLOAT64 ? 0 : shape->words + spare,
        converted + spare,
        fy_max(FY_ROW_ARRAYS + shape->extent[2], plan->block_size[0]) * fy_row_vectors(shape),
        plan->block_sums ? elements + FY_WINDOW_BLOCK : 0,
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
    void **arrays[MEMORY_ARRAYS] = {&memory->words, &memory->pixels, &memory->rows, &memory->boxes,
                                    &memory->scores};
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
