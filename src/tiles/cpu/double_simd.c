/* Scores in float64 arithmetic, which serves every metric, mask and type of pixel. */
#define FY_REAL_BITS 64
#include "tiles/cpu/window_sums.h"

/* A window whose energy is below this part of its mean's is flat but for that mean's rounding. */
#define FLAT 1e-26

/* Doubles hold every integer below this. */
#define EXACT_LIMIT 0x1p53

FY_INLINE void gather_as(ferry_type type, const fy_batch *batch, fy_f64v *pixel)
{
    const fy_tile_shape *shape = &batch->shape;
    for (int64_t channel = 0; channel < shape->extent[2]; channel++) {
        for (int64_t y = 0; y < shape->extent[0]; y++) {
            int64_t offset = y * shape->strides[0] + channel * shape->strides[2];
            for (int64_t x = 0; x < shape->extent[1]; x++, offset += shape->strides[1], pixel++) {
                FY_UNROLL
                for (int lane = 0; lane < FY_DOUBLE_LANES; lane++)
                    ((double *)pixel)[lane] =
                        ferry_element_value(type, batch->tiles[lane].pixels + offset);
            }
        }
    }
}

/* Gathers the pixels as [channel][y][x]. */
static void gather(ferry_type type, const fy_batch *batch, fy_f64v *pixels)
{
    if (type == FERRY_UINT8)
        gather_as(FERRY_UINT8, batch, pixels);
    else if (type == FERRY_UINT16)
        gather_as(FERRY_UINT16, batch, pixels);
    else if (type == FERRY_FLOAT32)
        gather_as(FERRY_FLOAT32, batch, pixels);
    else
        gather_as(FERRY_FLOAT64, batch, pixels);
}

/* Finds each channel's means, and gives the energy that they stand for. */
static void measure_means(row_scorer *scorer, fy_f64v *levels)
{
    size_t bytes = (size_t)scorer->windows * sizeof(fy_f64v);
    memset(levels, 0, bytes);
    for (int64_t channel = 0; channel < scorer->query->channels; channel++) {
        fy_f64v *means = scorer->means + channel * scorer->pitch;
        memset(means, 0, bytes);
        sum_windows(scorer, PRODUCT, scorer->query->shares, channel, 1, scorer->sums);
        memcpy(means, scorer->sums, bytes);
        for (int64_t at = 0; at < scorer->windows; at++)
            levels[at] += means[at] * means[at] * scorer->query->channel_weights[channel];
    }
}

/* The ssd of a window in integers, for one that is too large for a double to hold. */
static uint64_t exact_ssd(const row_scorer *scorer, int64_t window, int lane)
{
    const fy_query *query = scorer->query;
    uint64_t sum = 0;
    for (int64_t tap = 0; tap < query->terms; tap++) {
        int64_t row = tap / query->width;
        int64_t at = row / query->height * scorer->steps[2] +
                     row % query->height * scorer->steps[0] + window + tap % query->width;
        double difference = scorer->pixels[at][lane] - query->values[tap];
        sum += (uint64_t)(query->weights[tap] * difference * difference);
    }
    return sum;
}

static void score_row(row_scorer *scorer, void *scores)
{
    const fy_query *query = scorer->query;
    fy_f64v *levels = scorer->spare[0];
    if (fy_metric_is_centred(query->metric))
        measure_means(scorer, levels);
    sum_windows(scorer, main_form(query), query->values, 0, query->channels, scorer->sums);
    if (fy_metric_is_normed(query->metric)) {
        fy_f64v *energies = scorer->energies;
        sum_windows(scorer, ENERGY, query->values, 0, query->channels, energies);
        for (int64_t at = 0; at < scorer->windows && query->metric == FERRY_METRIC_NCC; at++)
            energies[at] = fy_select(energies[at] < levels[at] * FLAT, (fy_f64v){0}, energies[at]);
        fy_tiles_normalise(query, scorer->sums, energies, scorer->windows);
    }
    const double *sums = (const double *)scorer->sums;
    int64_t count = scorer->windows * FY_DOUBLE_LANES;
    fy_tiles_narrow(sums, count, query->score_type, scores);
    for (int64_t at = 0; at < count && query->score_type == FERRY_UINT64; at++)
        if (sums[at] >= EXACT_LIMIT)
            ((uint64_t *)scores)[at] =
                exact_ssd(scorer, at / FY_DOUBLE_LANES, (int)(at % FY_DOUBLE_LANES));
}

void fy_tiles_score_doubles(const fy_batch_work *work)
{
    const fy_query *query = work->plan->query;
    const fy_tile_shape *shape = &work->batch->shape;
    fy_f64v *pixels = work->memory->pixels;
    gather(query->pixel_type, work->batch, pixels);
    const int64_t steps[] = {shape->extent[1], 1, shape->extent[0] * shape->extent[1]};
    row_scorer scorer;
    begin_rows(&scorer, work, pixels, steps, query->weights);
    int64_t row_bytes = shape->columns * FY_DOUBLE_LANES * ferry_type_bytes(query->score_type);
    for (int64_t y = 0; y < shape->rows; y++) {
        scorer.pixels = pixels + y * steps[0];
        score_row(&scorer, (char *)work->memory->scores + y * row_bytes);
    }
}
