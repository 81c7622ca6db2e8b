/* From a strip of correlations to scores, each with a bound on its error; and lone windows. */
#include <float.h>

#include "tiles/cpu/fourier_lanes.h"

/* What fy_scale_of and the last few products can lose. */
#define SCALING_ERROR (16 * DBL_EPSILON)

typedef struct estimate {
    fy_f64v score;
    fy_f64v error;
} estimate;

typedef enum score_form {
    CORRELATION,
    NORMED_CORRELATION,
    DIFFERENCE,
    NORMED_DIFFERENCE,
} score_form;

/* What is the same for every window of a strip. */
typedef struct scoring {
    bool rounds;  /* the sums times `grain` are whole, and their error is too small to hide that */
    double grain; /* 1; or under ccoeff, the area that the means are divided by */
    double error; /* of a sum, once rounded */
    double measure_error;
    double energy; /* the query's */
    double energy_error;
    double scale; /* one over its norm */
    fy_normalising normalising;
} scoring;

static scoring begin_scoring(const fy_fourier_work *work, const fy_fourier_query *prepared)
{
    const fy_query *query = prepared->target->query;
    bool by_area = query->metric == FERRY_METRIC_CCOEFF && query->one_mask;
    bool whole = prepared->expansion.integral &&
                 (prepared->expansion.difference || query->metric == FERRY_METRIC_CCORR || by_area);
    double grain = by_area ? query->channel_weights[0] : 1;
    bool rounds = whole && work->sum_error * grain < 0.25;
    return (scoring){
        .rounds = rounds,
        .grain = grain,
        .error = rounds ? 0 : work->sum_error,
        .measure_error = work->measure_error,
        .energy = prepared->energy,
        .energy_error = whole && prepared->energy < EXACT_LIMIT
                            ? 0
                            : (double)(query->terms + 8) * DBL_EPSILON * prepared->energy,
        .scale = 1 / query->norm,
        .normalising = fy_normalising_of(query),
    };
}

FY_INLINE estimate normalised(const scoring *rule, estimate sum, fy_f64v scale,
                              fy_f64v window_scale)
{
    fy_f64v drift = rule->measure_error * window_scale * window_scale + SCALING_ERROR;
    return (estimate){
        fy_normalise(rule->normalising, sum.score, scale),
        fy_fma_double(fy_abs_double(sum.score), drift, 2 * sum.error) * scale,
    };
}

/* ssd is the window's energy, less twice the correlation, plus the query's energy. Of a null window
 * it is just the last. */
FY_INLINE estimate expand_square(const scoring *rule, fy_f64v sum, fy_f64v energy)
{
    double fixed = 2 * rule->error + rule->measure_error + rule->energy_error;
    fy_f64v energies = energy + rule->energy;
    fy_f64v error = fy_fma_double(energies, fy_splat_double(fixed > 0 ? 4 * DBL_EPSILON : 0),
                                  fy_splat_double(fixed));
    fy_i64v null = energy == 0;
    return (estimate){fy_select(null, energies, energies - 2 * sum),
                      fy_select(null, fy_splat_double(rule->energy_error), error)};
}

FY_INLINE estimate estimate_scores(score_form form, const scoring *rule, fy_f64v sum,
                                   fy_f64v measure)
{
    if (rule->rounds)
        sum = form == CORRELATION ? fy_round_double(sum * rule->grain) / rule->grain
                                  : fy_round_double(sum);
    if (form == CORRELATION)
        return (estimate){fy_fma_double(sum, measure, (fy_f64v){0}), rule->error * measure};
    if (form == NORMED_CORRELATION) {
        estimate found =
            normalised(rule, (estimate){sum, fy_splat_double(rule->error)}, measure, measure);
        found.score =
            fy_select(found.score >= FY_TILES_ONE_IN_DOUBLE, fy_splat_double(1), found.score);
        return found;
    }
    estimate square = expand_square(rule, sum, measure);
    if (form == DIFFERENCE)
        return square;
    fy_f64v scale = fy_select((measure > 2 * rule->measure_error) | (measure == 0),
                              fy_scale_of(measure), fy_splat_double(NAN));
    estimate found = normalised(rule, square, scale * rule->scale, scale);
    fy_i64v stopped = square.score * scale * rule->scale - found.error > rule->normalising.most;
    found.error = fy_select(stopped, (fy_f64v){0}, found.error);
    return found;
}

FY_INLINE void add_hit(fy_fourier_hit *hit, estimate found, int64_t y)
{
    memcpy(hit->scores, &found.score, sizeof found.score);
    memcpy(hit->errors, &found.error, sizeof found.error);
    hit->y = y;
}

FY_INLINE int64_t sift_strip(score_form form, const fy_fourier_work *work,
                             const fy_fourier_query *query, int tile, int64_t x, double cutoff)
{
    const scoring rule = begin_scoring(work, query);
    const fy_fourier_tile *source = &work->tiles[tile];
    const double *measures = source->measures + x;
    int64_t pitch = work->plan->pitch;
    fy_i64v within = fy_lanes_within(x, source->windows[1]);
    bool narrows = query->target->query->score_type == FERRY_FLOAT32;
    int64_t count = 0;
    for (int64_t y = 0, rows = source->windows[0]; y < rows; y++, measures += pitch) {
        estimate found =
            estimate_scores(form, &rule, fy_strip_row(work, tile, y), *(const fy_f64v *)measures);
        fy_f64v least = (form >= DIFFERENCE ? found.score : -found.score) - found.error;
        if (narrows) {
            float narrow[LANES];
            fy_store_narrow(narrow, least);
            least = fy_widen(narrow);
        }
        if (fy_any(~(least > cutoff) & within))
            add_hit(&work->hits[count++], found, y);
    }
    return count;
}

FY_INLINE void write_scores(ferry_type type, fy_f64v scores, int64_t count, int64_t stride,
                            char *row)
{
    if (count == LANES && type == FERRY_FLOAT32 && stride == 4) {
        fy_store_narrow((float *)row, scores);
    } else if (count == LANES && type == FERRY_UINT32 && stride == 4) {
        fy_i32_half whole = __builtin_convertvector((fy_i64v)(scores + ROUNDER), fy_i32_half);
        memcpy(row, &whole, sizeof whole);
    } else if (count == LANES && type == FERRY_FLOAT64 && stride == 8) {
        memcpy(row, &scores, sizeof scores);
    } else {
        for (int lane = 0; lane < count; lane++)
            fy_store_score(type, scores[lane], row + lane * stride);
    }
}

FY_INLINE int64_t write_strip(score_form form, const fy_fourier_work *work,
                              const fy_fourier_query *query, int tile, int64_t x)
{
    const scoring rule = begin_scoring(work, query);
    const fy_fourier_tile *source = &work->tiles[tile];
    const ferry_array map = *query->target->map;
    fy_tolerance tolerance = fy_fourier_tolerance(query->target->query);
    char *row = (char *)map.data + source->place.image * map.strides[0] +
                source->place.y * map.strides[1] + (source->place.x + x) * map.strides[2];
    const double *measures = source->measures + x;
    int64_t pitch = work->plan->pitch;
    int64_t columns = fy_min(LANES, source->windows[1] - x);
    fy_i64v within = fy_lanes_within(0, columns);
    int64_t count = 0;
    for (int64_t y = 0, rows = source->windows[0]; y < rows;
         y++, measures += pitch, row += map.strides[1]) {
        __builtin_prefetch(row + 128, 1, 2);
        estimate found =
            estimate_scores(form, &rule, fy_strip_row(work, tile, y), *(const fy_f64v *)measures);
        fy_i64v sure = found.error - tolerance.part * fy_abs_double(found.score) <= tolerance.floor;
        fy_i64v hit = ~sure;
        if (form == NORMED_CORRELATION)
            hit |= (found.score + found.error >= FY_TILES_ONE_IN_DOUBLE) & (found.score < 1);
        if (fy_any(hit & within)) {
            add_hit(&work->hits[count++], found, y);
            found.score = fy_select(sure, found.score, (fy_f64v){0});
        }
        write_scores(map.type, found.score, columns, map.strides[2], row);
    }
    return count;
}

FY_INLINE int64_t score_strip_as(score_form form, const fy_fourier_work *work,
                                 const fy_fourier_query *query, int tile, int64_t x, double cutoff)
{
    return query->target->map ? write_strip(form, work, query, tile, x)
                              : sift_strip(form, work, query, tile, x, cutoff);
}

static int64_t score_strip(const fy_fourier_work *work, const fy_fourier_query *query, int tile,
                           int64_t x, double cutoff)
{
    if (query->expansion.difference)
        return query->expansion.normed
                   ? score_strip_as(NORMED_DIFFERENCE, work, query, tile, x, cutoff)
                   : score_strip_as(DIFFERENCE, work, query, tile, x, cutoff);
    return query->expansion.normed
               ? score_strip_as(NORMED_CORRELATION, work, query, tile, x, cutoff)
               : score_strip_as(CORRELATION, work, query, tile, x, cutoff);
}

/* ---- Lone windows ---- */

/* Up to LANES taps from `first`, and zeroes beyond the end of their row. */
FY_INLINE fy_f64v load_taps(const double *first, int64_t left)
{
    if (left >= LANES)
        return fy_load_double(first);
    fy_f64v taps = {0};
    for (int lane = 0; lane < left; lane++)
        taps[lane] = first[lane];
    return taps;
}

FY_INLINE fy_f64v load_pixels(const fy_channel *channel, int64_t y, int64_t x, int64_t left)
{
    fy_f64v pixels = fy_channel_pixels(channel, y, x);
    return left >= LANES ? pixels : fy_select(fy_lanes_within(0, left), pixels, (fy_f64v){0});
}

/* A channel's mean is its pivot plus this, which leaves a flat window exactly zero. */
static double mean_offset(const fy_query *query, const fy_channel *channel, int64_t first_tap,
                          int64_t y, int64_t x)
{
    fy_f64v total = {0};
    for (int64_t row = 0; row < query->height; row++) {
        const double *shares = query->shares + first_tap + row * query->width;
        fy_f64v sum = {0};
        for (int64_t at = 0; at < query->width; at += LANES)
            sum = fy_fma_double(
                load_taps(shares + at, query->width - at),
                load_pixels(channel, y + row, x + at, query->width - at) - channel->pivot, sum);
        total += sum;
    }
    return fy_sum_lanes(total);
}

/* Each row has sums of its own, so that rows overlap in the pipeline. A NaN ends the work early. */
static double score_window(const fy_fourier_work *work, const fy_fourier_query *prepared, int tile,
                           int64_t y, int64_t x)
{
    const fy_query *query = prepared->target->query;
    const tiles_expansion *expansion = &prepared->expansion;
    fy_f64v score = {0};
    fy_f64v energy = {0};
    for (int64_t index = 0; index < query->channels; index++) {
        fy_channel channel = fy_channel_of(work->plan, &work->tiles[tile], index);
        int64_t tap = index * query->height * query->width;
        int64_t anchor = prepared->anchors[index];
        channel.pivot = expansion->centred ? fy_channel_pixel(&channel, y + anchor / query->width,
                                                              x + anchor % query->width)
                                           : 0;
        if (isnan(fy_channel_pixel(&channel, y, x)))
            return NAN;
        double offset = expansion->centred ? mean_offset(query, &channel, tap, y, x) : 0;
        for (int64_t row = 0; row < query->height; row++, tap += query->width) {
            fy_f64v row_score = {0};
            fy_f64v row_energy = {0};
            for (int64_t at = 0; at < query->width; at += LANES) {
                int64_t left = query->width - at;
                fy_f64v pixel =
                    load_pixels(&channel, y + row, x + at, left) - channel.pivot - offset;
                fy_f64v value = load_taps(query->values + tap + at, left);
                fy_f64v weight = load_taps(query->weights + tap + at, left);
                row_score = expansion->difference
                                ? fy_fma_double((pixel - value) * weight, pixel - value, row_score)
                                : fy_fma_double(value, pixel, row_score);
                row_energy = fy_fma_double(pixel * weight, pixel, row_energy);
            }
            score += row_score;
            energy += row_energy;
            if (channel.spoiled && fy_any(score != score)) /* NOLINT: finds NaN */
                return NAN;
        }
    }
    double sum = fy_sum_lanes(score);
    return expansion->normed ? tiles_normalise(expansion, sum, fy_sum_lanes(energy)) : sum;
}

static void correlate(fy_fourier_work *work, const fy_fourier_query *query, bool last)
{
    fy_tiles_fourier_send_back(work, query, TILES_SCORE_SUM, last);
}

const fy_tiles_fourier_kernels FY_ISA_NAME(fy_tiles_fourier_kernels) = {
    .lanes = LANES,
    .transform_filter = fy_tiles_fourier_transform_filter,
    .load = fy_tiles_fourier_load,
    .transform = fy_tiles_fourier_transform,
    .measure = fy_tiles_fourier_measure,
    .correlate = correlate,
    .finish_strip = fy_tiles_fourier_finish_strip,
    .score_strip = score_strip,
    .score_window = score_window,
};
