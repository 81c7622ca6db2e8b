/* Scores in float32 arithmetic: sad and ssd, with or without a mask, and those other metrics that
 * keep their accuracy in it. A normed metric comes here only without a mask, so that its means and
 * energies are plain box sums. */
#define FY_REAL_BITS 32
#include "tiles/cpu/window_sums.h"

/* The sum of squares less the squares of the means, in double, keeps five digits down to this
 * part of the former. */
#define NEARLY_FLAT 1e-10

/* Sums each column of one channel over the query's height, and adds the squares to `squares`.
 * Like the sums across, these start afresh for each window, so that a NaN spoils only the windows
 * that hold it and equal windows round alike. */
static void sum_down(const row_scorer *scorer, int64_t channel, fy_f64v *sums, fy_f64v *squares)
{
    const fy_query *query = scorer->query;
    for (int64_t x = 0; x < scorer->windows + query->width - 1; x++) {
        const fy_f32v *pixel = scorer->pixels + x * scorer->steps[1] + channel * scorer->steps[2];
        fy_f64v sum[2] = {{0}};
        fy_f64v square[2] = {{0}};
        for (int64_t y = 0; y < query->height; y++, pixel += scorer->steps[0]) {
            FY_UNROLL
            for (int half = 0; half < 2; half++) {
                fy_f64v value = fy_widen((const float *)pixel + half * FY_DOUBLE_LANES);
                sum[half] += value;
                square[half] = fy_fma_double(value, value, square[half]);
            }
        }
        FY_UNROLL
        for (int half = 0; half < 2; half++) {
            sums[2 * x + half] = sum[half];
            squares[2 * x + half] = channel ? squares[2 * x + half] + square[half] : square[half];
        }
    }
}

/* Replaces column sums with the sums of windows, four windows at a time. */
static void sum_across(const row_scorer *scorer, fy_f64v *columns)
{
    for (int64_t first = 0; first < 2 * scorer->windows; first += 8) {
        fy_f64v sums[8] = {{0}};
        for (int64_t x = 0; x < scorer->query->width; x++) {
            FY_UNROLL
            for (int at = 0; at < 8; at++)
                sums[at] += columns[first + 2 * x + at];
        }
        FY_UNROLL
        for (int at = 0; at < 8; at++)
            columns[first + at] = sums[at];
    }
}

/* Measures the windows' energies again, term by term, where the short formula has lost them.
 * `excess` is what the rounding of the means to float adds to such a sum. */
static void remeasure_flat_windows(row_scorer *scorer, const fy_f64v *squares,
                                   const fy_f64v *excess)
{
    int64_t count = 2 * scorer->windows;
    fy_i64v flat = {0};
    for (int64_t at = 0; at < count; at++)
        flat |= scorer->energies[at] < squares[at] * NEARLY_FLAT;
    int64_t any = 0;
    for (int lane = 0; lane < FY_DOUBLE_LANES; lane++)
        any |= flat[lane];
    if (!any)
        return;
    fy_f64v *direct = scorer->spare[0];
    sum_windows(scorer, ENERGY, scorer->weights, 0, scorer->query->channels, direct);
    for (int64_t at = 0; at < count; at++)
        scorer->energies[at] = fy_select(scorer->energies[at] < squares[at] * NEARLY_FLAT,
                                         direct[at] - excess[at], scorer->energies[at]);
}

/* Fills in the energies of a row of windows, and under ncc their means. */
static void measure_windows(row_scorer *scorer)
{
    const fy_query *query = scorer->query;
    bool centred = fy_metric_is_centred(query->metric);
    int64_t count = 2 * scorer->windows;
    double area = (double)(query->height * query->width);
    fy_f64v *sums = scorer->spare[0];
    fy_f64v *squares = centred ? scorer->spare[1] : scorer->energies;
    fy_f64v *excess = scorer->spare[2];

    for (int64_t channel = 0; channel < query->channels; channel++) {
        sum_down(scorer, channel, sums, squares);
        if (!centred)
            continue;
        sum_across(scorer, sums);
        float *means = (float *)(scorer->means + channel * scorer->pitch);
        for (int64_t at = 0; at < count; at++) {
            typedef float half_vector __attribute__((vector_size(FY_VECTOR_BYTES / 2)));
            fy_f64v mean = sums[at] * (1 / area);
            half_vector rounded = __builtin_convertvector(mean, half_vector);
            memcpy(means + at * FY_DOUBLE_LANES, &rounded, sizeof rounded);
            fy_f64v error = fy_widen(means + at * FY_DOUBLE_LANES) - mean;
            excess[at] = (channel ? excess[at] : (fy_f64v){0}) + error * error * area;
            scorer->energies[at] =
                (channel ? scorer->energies[at] : (fy_f64v){0}) - mean * sums[at];
        }
    }
    sum_across(scorer, squares);
    if (!centred)
        return;
    for (int64_t at = 0; at < count; at++)
        scorer->energies[at] += squares[at];
    remeasure_flat_windows(scorer, squares, excess);
}

void fy_tiles_score_floats(const fy_batch_work *work)
{
    const fy_query *query = work->plan->query;
    const fy_tile_shape *shape = &work->batch->shape;
    const float *values = work->plan->floats;
    const fy_f32v *pixels = fy_tiles_gather_floats(work);
    row_scorer scorer;
    begin_rows(&scorer, work, pixels, shape->steps, values + query->terms);
    bool normed = fy_metric_is_normed(query->metric);
    bool stays_float = !normed && !fy_query_is_exact(query) && scorer.segments <= SEGMENTS_IN_FLOAT;
    int64_t row_bytes = shape->columns * FY_LANES * ferry_type_bytes(query->score_type);

    for (int64_t y = 0; y < shape->rows; y++) {
        void *scores = (char *)work->memory->scores + y * row_bytes;
        scorer.pixels = pixels + y * shape->steps[0];
        if (stays_float) {
            scorer.partial = scores;
            sum_windows(&scorer, main_form(query), values, 0, query->channels, NULL);
            continue;
        }
        if (normed)
            measure_windows(&scorer);
        sum_windows(&scorer, main_form(query), values, 0, query->channels, scorer.sums);
        if (normed)
            fy_tiles_normalise(query, scorer.sums, scorer.energies, 2 * shape->columns);
        fy_tiles_narrow((double *)scorer.sums, shape->columns * FY_LANES, query->score_type,
                        scores);
    }
}
