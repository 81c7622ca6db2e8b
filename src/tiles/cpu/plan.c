#include "tiles/cpu/plan.h"

#include <math.h>

#include "base/memory.h"

/* The screen's blocks are at least this many pixels a side, and at most this many to a side. A
 * mask spoils those that its edge cuts, so it gets smaller ones. */
#define SCREEN_BLOCK_SIDE 4
#define SCREEN_BLOCKS 4
#define MASKED_SCREEN_BLOCKS 6

/* Up to here a block's sum fits 15 bits, and few bounds overflow 16. */
#define BYTE_SCREEN_TERMS 512

/* A soft tap costs about as much as this many in float32. With no more than the most, their sum in
 * float32 keeps the accuracy that window_sums.h describes. */
#define SOFT_TAP_COST 4
#define MOST_SOFT_TAPS 4096

static bool is_soft(double weight)
{
    return weight != 0 && weight != 1;
}

static int64_t count_soft_taps(const fy_query *query)
{
    int64_t count = 0;
    for (int64_t tap = 0; tap < query->terms && query->masked; tap++)
        count += is_soft(query->weights[tap]);
    return count;
}

static bool bytes_apply(const fy_query *query)
{
    return query->pixel_type == FERRY_UINT8 && query->terms <= INT32_MAX / UINT8_MAX &&
           count_soft_taps(query) <= fy_min(query->terms / SOFT_TAP_COST, MOST_SOFT_TAPS);
}

fy_arithmetic fy_tiles_arithmetic_for(const fy_query *query)
{
    if (fy_tiles_products_apply(query))
        return FY_ARITHMETIC_PRODUCTS;
    if (query->pixel_type == FERRY_FLOAT64 || fy_query_may_cancel(query))
        return FY_ARITHMETIC_DOUBLE;
    if (query->metric == FERRY_METRIC_SAD)
        return bytes_apply(query) ? FY_ARITHMETIC_BYTES : FY_ARITHMETIC_FLOAT;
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
    plan->floats = fy_alloc(3 * query->terms, sizeof(float));
    if (!plan->floats)
        return FERRY_ERROR_MEMORY;
    const double *parts[] = {query->values, query->weights, query->pixels};
    for (int part = 0; part < 3; part++)
        for (int64_t tap = 0; tap < query->terms; tap++)
            plan->floats[part * query->terms + tap] = (float)parts[part][tap];
    return FERRY_OK;
}

/* Puts a row of one channel at its `level` in the query's columns, for a window that starts `phase`
 * bytes into a group. */
static void place_byte_row(const fy_query *query, int64_t level, int phase, fy_byte_query *bytes)
{
    int64_t count = bytes->group_count;
    int64_t group = (phase + level) / 8;
    int64_t shift = (phase + level) % 8 * 8;
    const int64_t end_groups[] = {0, count - 1, count};
    for (int end = 0; end < 3; end++)
        if (group == end_groups[end])
            bytes->ends[phase][end] |= (uint64_t)UINT8_MAX << shift;
    int64_t tap =
        (level % query->channels * query->height + level / query->channels) * query->width;
    int64_t word = (phase * count + (group < count ? group : 0)) * query->width;
    for (int64_t x = 0; x < query->width; x++) {
        if (query->weights[tap + x] != 1)
            continue;
        bytes->groups[word + x] |= (uint64_t)query->pixels[tap + x] << shift;
        if (bytes->masks)
            bytes->masks[word + x] |= (uint64_t)UINT8_MAX << shift;
    }
}

/* Lays the query's columns out in groups of eight bytes, once for each of the eight places in a
 * group where a window can start. */
static ferry_status prepare_bytes(const fy_query *query, fy_byte_query *bytes)
{
    int64_t depth = query->height * query->channels;
    bytes->group_count = fy_ceil_div(depth, 8);
    int64_t words = 8 * bytes->group_count * query->width;
    bytes->groups = fy_alloc_zeroed(words, (1 + query->masked) * sizeof(uint64_t));
    bytes->soft_taps = fy_alloc(count_soft_taps(query), sizeof(fy_soft_tap));
    if (!bytes->groups || !bytes->soft_taps)
        return FERRY_ERROR_MEMORY;
    bytes->masks = query->masked ? bytes->groups + words : NULL;
    for (int64_t level = 0; level < depth; level++)
        for (int phase = 0; phase < 8; phase++)
            place_byte_row(query, level, phase, bytes);
    for (int64_t tap = 0; tap < query->terms && !query->binary; tap++) {
        int64_t row = tap / query->width;
        if (is_soft(query->weights[tap]))
            bytes->soft_taps[bytes->soft_count++] = (fy_soft_tap){
                {(int32_t)(row % query->height), (int32_t)(tap % query->width),
                 (int32_t)(row / query->height)},
                (float)query->pixels[tap],
                (float)query->weights[tap],
            };
    }
    return FERRY_OK;
}

/* Adds a block to the screen, unless a weight in it is below `least`. */
static void add_block(const fy_query *query, int64_t channel, int64_t top, int64_t left,
                      double least, fy_screen_query *screen)
{
    double sum = 0;
    double weight = screen->weight;
    for (int64_t y = top; y < top + screen->block_size[0]; y++) {
        int64_t first = (channel * query->height + y) * query->width + left;
        for (int64_t tap = first; tap < first + screen->block_size[1]; tap++) {
            sum += query->pixels[tap];
            weight = query->weights[tap] < weight ? query->weights[tap] : weight;
        }
    }
    if (weight < least)
        return;
    screen->weight = weight;
    screen->blocks[screen->block_count++] =
        (fy_screen_block){{(int32_t)top, (int32_t)left, (int32_t)channel}, (float)sum};
}

static ferry_status prepare_screen(const fy_query *query, fy_screen_query *screen)
{
    const int64_t sides[2] = {query->height, query->width};
    int64_t grid[2];
    for (int axis = 0; axis < 2; axis++) {
        grid[axis] = fy_clamp(sides[axis] / SCREEN_BLOCK_SIDE, 1,
                              query->masked ? MASKED_SCREEN_BLOCKS : SCREEN_BLOCKS);
        screen->block_size[axis] = sides[axis] / grid[axis];
    }
    screen->blocks = fy_alloc(query->channels * grid[0] * grid[1], sizeof *screen->blocks);
    if (!screen->blocks)
        return FERRY_ERROR_MEMORY;
    for (int64_t tap = 0; tap < query->terms; tap++)
        screen->weight =
            query->weights[tap] > screen->weight ? query->weights[tap] : screen->weight;
    double least = screen->weight / 2;
    for (int64_t channel = 0; channel < query->channels; channel++)
        for (int64_t block = 0; block < grid[0] * grid[1]; block++)
            add_block(query, channel, block / grid[1] * screen->block_size[0],
                      block % grid[1] * screen->block_size[1], least, screen);
    return FERRY_OK;
}

ferry_status fy_tiles_cpu_query_prepare(fy_cpu_query *plan, fy_isa isa, bool screened)
{
    if (screened)
        FY_TRY(prepare_screen(plan->query, &plan->screen));
    plan->screen.in_bytes =
        plan->arithmetic == FY_ARITHMETIC_BYTES && plan->query->terms <= BYTE_SCREEN_TERMS;
    if (plan->arithmetic == FY_ARITHMETIC_BYTES)
        return prepare_bytes(plan->query, &plan->bytes);
    if (plan->arithmetic == FY_ARITHMETIC_PRODUCTS)
        return fy_tiles_product_query_prepare(plan, isa);
    return plan->arithmetic == FY_ARITHMETIC_FLOAT ? prepare_floats(plan) : FERRY_OK;
}

void fy_tiles_cpu_query_destroy(fy_cpu_query *plan)
{
    fy_free(plan->floats);
    fy_free(plan->bytes.groups);
    fy_free(plan->bytes.soft_taps);
    fy_free(plan->products.taps);
    fy_free(plan->products.corners);
    fy_free(plan->products.moments);
    fy_free(plan->products.coefficients);
    fy_free(plan->screen.blocks);
}
