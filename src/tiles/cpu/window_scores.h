/* Scores from sums over windows, written once for float and double; see window_sums.h.
 *
 * Without a mask, a window's means and energy are sums over boxes, in double, and all the queries
 * of a batch share them. With one they are weighted sums, which only double is asked for. */
#ifndef FY_TILES_CPU_WINDOW_SCORES_H
#define FY_TILES_CPU_WINDOW_SCORES_H

#include "tiles/cpu/window_sums.h"

/* The vectors of doubles that one vector of reals makes. */
#define HALVES (64 / FY_REAL_BITS)

/* The sum of squares less the squares of the means keeps five digits down to the first of these
 * parts of the former, and nine down to the second. */
#define NEARLY_FLAT (FY_REAL_BITS == 32 ? 1e-10 : 1e-6)

/* A window whose energy is below this part of its mean's is flat but for that mean's rounding. */
#define FLAT 1e-26

/* Doubles hold every integer below this. */
#define EXACT_LIMIT 0x1p53

/* Half `index` of an array of vectors, as doubles; and the way back. */

FY_INLINE fy_f64v load_half(const realv *vectors, int64_t index)
{
#if FY_REAL_BITS == 32
    return fy_widen((const float *)vectors + index * FY_DOUBLE_LANES);
#else
    return vectors[index];
#endif
}

FY_INLINE void store_half(realv *vectors, int64_t index, fy_f64v half)
{
#if FY_REAL_BITS == 32
    fy_store_narrow((float *)vectors + index * FY_DOUBLE_LANES, half);
#else
    vectors[index] = half;
#endif
}

/* ---- Means and energies ---- */

/* Sums each column of one channel over the query's height, and adds the squares to `squares`.
 * Like the sums across, these start afresh for each window, so that a NaN spoils only the windows
 * that hold it and equal windows round alike. */
static void sum_down(const row_scorer *scorer, int64_t channel, fy_f64v *sums, fy_f64v *squares)
{
    enum {
        COLUMNS = 4 / HALVES
    };
    const fy_query *query = scorer->query;
    for (int64_t x = 0; x < scorer->windows + query->width - 1; x += COLUMNS) {
        const realv *pixel = scorer->pixels + x * scorer->steps[1] + channel * scorer->steps[2];
        fy_f64v sum[4] = {{0}};
        fy_f64v square[4] = {{0}};
        for (int64_t y = 0; y < query->height; y++, pixel += scorer->steps[0]) {
            FY_UNROLL
            for (int at = 0; at < 4; at++) {
                fy_f64v value = load_half(pixel + at / HALVES * scorer->steps[1], at % HALVES);
                sum[at] += value;
                square[at] = fy_fma_double(value, value, square[at]);
            }
        }
        FY_UNROLL
        for (int at = 0; at < 4; at++) {
            sums[HALVES * x + at] = sum[at];
            squares[HALVES * x + at] = channel ? squares[HALVES * x + at] + square[at] : square[at];
        }
    }
}

/* Replaces column sums with the sums of windows, a few windows at a time. */
static void sum_across(const row_scorer *scorer, fy_f64v *columns)
{
    for (int64_t first = 0; first < HALVES * scorer->windows; first += 8) {
        fy_f64v sums[8] = {{0}};
        for (int64_t x = 0; x < scorer->query->width; x++) {
            FY_UNROLL
            for (int at = 0; at < 8; at++)
                sums[at] += columns[first + HALVES * x + at];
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
    int64_t count = HALVES * scorer->windows;
    fy_i64v flat = {0};
    for (int64_t at = 0; at < count; at++)
        flat |= scorer->energies[at] < squares[at] * NEARLY_FLAT;
    if (!fy_any(flat))
        return;
    fy_f64v *direct = scorer->spare[0];
    sum_windows(scorer, ENERGY, scorer->weights, 0, scorer->query->channels, direct);
    for (int64_t at = 0; at < count; at++) {
        fy_f64v energy = direct[at] - excess[at];
        energy = fy_select(energy < squares[at] * FLAT, (fy_f64v){0}, energy);
        scorer->energies[at] = fy_select(scorer->energies[at] < squares[at] * NEARLY_FLAT, energy,
                                         scorer->energies[at]);
    }
}

static void measure_boxes(row_scorer *scorer)
{
    const fy_query *query = scorer->query;
    bool centred = fy_metric_is_centred(query->metric);
    int64_t count = HALVES * scorer->windows;
    double area = (double)(query->height * query->width);
    fy_f64v *sums = scorer->spare[0];
    fy_f64v *squares = centred ? scorer->spare[1] : scorer->energies;
    fy_f64v *excess = scorer->spare[2];

    for (int64_t channel = 0; channel < query->channels; channel++) {
        sum_down(scorer, channel, sums, squares);
        if (!centred)
            continue;
        sum_across(scorer, sums);
        realv *means = scorer->means + channel * scorer->mean_pitch;
        for (int64_t at = 0; at < count; at++) {
            fy_f64v mean = sums[at] * (1 / area);
            store_half(means, at, mean);
            fy_f64v error = load_half(means, at) - mean;
            excess[at] = (channel ? excess[at] : (fy_f64v){0}) + error * error * area;
            scorer->energies[at] =
                (channel ? scorer->energies[at] : (fy_f64v){0}) - mean * sums[at];
        }
    }
    sum_across(scorer, squares);
    if (query->metric != FERRY_METRIC_NCC)
        return;
    for (int64_t at = 0; at < count; at++)
        scorer->energies[at] += squares[at];
    remeasure_flat_windows(scorer, squares, excess);
}

#if FY_REAL_BITS == 64
static void measure_under_mask(row_scorer *scorer)
{
    const fy_query *query = scorer->query;
    size_t bytes = (size_t)scorer->windows * sizeof(fy_f64v);
    fy_f64v *levels = scorer->spare[0]; /* the energy that the means stand for */
    memset(levels, 0, bytes);
    for (int64_t channel = 0; fy_metric_is_centred(query->metric) && channel < query->channels;
         channel++) {
        fy_f64v *means = scorer->means + channel * scorer->mean_pitch;
        memset(means, 0, bytes);
        sum_windows(scorer, PRODUCT, query->shares, channel, 1, scorer->sums);
        memcpy(means, scorer->sums, bytes);
        for (int64_t at = 0; at < scorer->windows; at++)
            levels[at] += means[at] * means[at] * query->channel_weights[channel];
    }
    if (!fy_metric_is_normed(query->metric))
        return;
    fy_f64v *energies = scorer->energies;
    sum_windows(scorer, ENERGY, query->values, 0, query->channels, energies);
    for (int64_t at = 0; at < scorer->windows; at++)
        energies[at] = fy_select(energies[at] < levels[at] * FLAT, (fy_f64v){0}, energies[at]);
}
#else
static void measure_under_mask(row_scorer *scorer)
{
    measure_boxes(scorer);
}
#endif

/* ---- A query for each lane ---- */

/* The query as the rest of this file reads it. In pairs, each of its taps is a vector. */
typedef struct lane_query {
    const real *values;
    const real *pixels;
    fy_f64v scales[HALVES]; /* one over its norm, where the values are not already divided by it */
} lane_query;

FY_INLINE realv tap_of(const row_scorer *scorer, const real *taps, int64_t tap)
{
    return scorer->paired ? ((const realv *)taps)[tap] : taps[tap] - (realv){0};
}

/* What fy_tiles_query_prepare does to a query, for half of the lanes. Gives one over the norms. */
static fy_f64v fold_lanes(const fy_query *query, const realv *pixels, int half, fy_f64v *folded)
{
    int64_t area = query->height * query->width;
    fy_f64v energy = {0};
    for (int64_t first = 0; first < query->terms; first += area) {
        bool centred = fy_metric_is_centred(query->metric);
        fy_f64v pivot = centred ? load_half(pixels + first, half) : (fy_f64v){0};
        fy_f64v sum = {0};
        for (int64_t tap = first; tap < first + area; tap++) {
            folded[tap] = load_half(pixels + tap, half) - pivot;
            sum += folded[tap];
        }
        fy_f64v mean = centred ? sum / (double)area : (fy_f64v){0};
        for (int64_t tap = first; tap < first + area; tap++) {
            folded[tap] -= mean;
            energy = fy_fma_double(folded[tap], folded[tap], energy);
        }
    }
    return fy_scale_of(energy);
}

static lane_query take_lane_query(const fy_batch_work *work)
{
    const fy_query *query = work->plan->query;
    const int64_t *steps = work->partners->batch->shape.steps;
    const realv *gathered = gather_reals(work->partners);
    realv *pixels = work->memory->lane_taps;
    realv *values = pixels + query->terms;
    fy_f64v *folded = (fy_f64v *)(values + query->terms);
    realv *pixel = pixels;
    for (int64_t channel = 0; channel < query->channels; channel++)
        for (int64_t y = 0; y < query->height; y++)
            for (int64_t x = 0; x < query->width; x++)
                *pixel++ = gathered[y * steps[0] + x * steps[1] + channel * steps[2]];

    lane_query lanes = {.values = (const real *)values, .pixels = (const real *)pixels};
    bool divided = fy_metric_is_normed(query->metric) && !fy_metric_is_difference(query->metric);
    for (int half = 0; half < HALVES; half++) {
        fy_f64v scale = fold_lanes(query, pixels, half, folded);
        lanes.scales[half] = divided ? fy_splat_double(1) : scale;
        for (int64_t tap = 0; tap < query->terms; tap++)
            store_half(values + tap, half, divided ? folded[tap] * scale : folded[tap]);
    }
    return lanes;
}

/* ---- Scores ---- */

/* The lanes in which a window is equal to the query. */
static real_truths find_copies(const row_scorer *scorer, const real *pixels, int64_t window)
{
    const fy_query *query = scorer->query;
    real_truths equal = ~(real_truths){0};
    int64_t tap = 0;
    for (int64_t channel = 0; channel < query->channels; channel++) {
        for (int64_t y = 0; y < query->height && fy_any((fy_i64v)equal); y++) {
            const realv *row = scorer->pixels + y * scorer->steps[0] + channel * scorer->steps[2];
            for (int64_t x = 0; x < query->width; x++, tap++)
                if (scorer->weights[tap] != 0)
                    equal &= row[(window + x) * scorer->steps[1]] == tap_of(scorer, pixels, tap);
        }
    }
    return equal;
}

/* Rounding can leave an exact copy just short of 1, so windows that come near are compared. */
static void round_up_copies(const row_scorer *scorer, const real *pixels)
{
    for (int64_t window = 0; window < scorer->windows; window++) {
        fy_f64v *scores = scorer->sums + HALVES * window;
        if (!fy_any((scores[0] > FY_TILES_NEARLY_ONE) | (scores[HALVES - 1] > FY_TILES_NEARLY_ONE)))
            continue;
        real_truths equal = find_copies(scorer, pixels, window);
        for (int lane = 0; lane < REAL_LANES; lane++)
            if (equal[lane] && ((double *)scores)[lane] > FY_TILES_NEARLY_ONE)
                ((double *)scores)[lane] = 1;
    }
}

static void normalise_row(const row_scorer *scorer, const lane_query *lanes, const fy_f64v *scales)
{
    fy_normalising rule = fy_normalising_of(scorer->query);
    fy_i64v near = {0};
    for (int64_t at = 0; at < HALVES * scorer->windows; at++) {
        fy_f64v score =
            fy_normalise(rule, scorer->sums[at], scales[at] * lanes->scales[at % HALVES]);
        near |= score > FY_TILES_NEARLY_ONE;
        scorer->sums[at] = score;
    }
    if (!rule.difference && fy_any(near))
        round_up_copies(scorer, lanes->pixels);
}

/* The ssd of a window in integers, for one that is too large for a double to hold. */
static uint64_t exact_ssd(const row_scorer *scorer, const real *pixels, int64_t window, int lane)
{
    const fy_query *query = scorer->query;
    uint64_t sum = 0;
    for (int64_t tap = 0; tap < query->terms; tap++) {
        int64_t row = tap / query->width;
        int64_t at = row / query->height * scorer->steps[2] +
                     row % query->height * scorer->steps[0] +
                     (window + tap % query->width) * scorer->steps[1];
        double difference = scorer->pixels[at][lane] - tap_of(scorer, pixels, tap)[lane];
        sum += (uint64_t)(query->weights[tap] * difference * difference);
    }
    return sum;
}

static void store_row(const row_scorer *scorer, const lane_query *lanes, void *scores)
{
    const double *sums = (const double *)scorer->sums;
    int64_t count = scorer->windows * REAL_LANES;
    fy_tiles_narrow(sums, count, scorer->query->score_type, scores);
    for (int64_t at = 0; at < count && scorer->query->score_type == FERRY_UINT64; at++)
        if (sums[at] >= EXACT_LIMIT)
            ((uint64_t *)scores)[at] =
                exact_ssd(scorer, lanes->pixels, at / REAL_LANES, (int)(at % REAL_LANES));
}

static void score_batch(const fy_batch_work *work, const real *values, const real *weights,
                        const real *query_pixels)
{
    const fy_query *query = work->plan->query;
    const fy_tile_shape *shape = &work->batch->shape;
    const realv *pixels = gather_reals(work);
    lane_query lanes = {.values = values, .pixels = query_pixels};
    double scale = !fy_metric_is_difference(query->metric) ? 1 : query->norm ? 1 / query->norm : 0;
    for (int half = 0; half < HALVES; half++)
        lanes.scales[half] = fy_splat_double(scale);
    if (work->partners)
        lanes = take_lane_query(work);
    row_scorer scorer;
    begin_rows(&scorer, work, weights);

    bool normed = fy_metric_is_normed(query->metric);
    bool centred = fy_metric_is_centred(query->metric);
    bool stays_real = !normed && ferry_type_bytes(query->score_type) * 8 == FY_REAL_BITS &&
                      !fy_query_is_exact(query) && scorer.segments <= SEGMENTS_IN_FLOAT;
    int64_t row_bytes = shape->columns * REAL_LANES * ferry_type_bytes(query->score_type);
    int64_t pitch = fy_row_windows(shape);
    for (int64_t y = 0; y < shape->rows; y++) {
        void *scores = (char *)work->memory->scores + y * row_bytes;
        fy_f64v *scales = (fy_f64v *)work->memory->moments + y * (2 + query->channels) * pitch;
        scorer.pixels = pixels + y * shape->steps[0];
        if (centred) {
            scorer.means = (realv *)scales + 2 * pitch;
            scorer.mean_pitch = pitch;
        }
        if ((normed || centred) && (work->fresh || query->masked)) {
            (query->masked ? measure_under_mask : measure_boxes)(&scorer);
            for (int64_t at = 0; normed && at < HALVES * shape->columns; at++)
                scales[at] = fy_scale_of(scorer.energies[at]);
        }
        if (stays_real) {
            realv *partial = scorer.partial;
            scorer.partial = scores;
            sum_windows(&scorer, main_form(&scorer), lanes.values, 0, query->channels, NULL);
            scorer.partial = partial;
            continue;
        }
        sum_windows(&scorer, main_form(&scorer), lanes.values, 0, query->channels, scorer.sums);
        if (normed)
            normalise_row(&scorer, &lanes, scales);
        store_row(&scorer, &lanes, scores);
    }
}

#endif
