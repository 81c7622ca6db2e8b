/* The windows' measures; see fourier.h. Without a mask their energies come from sliding sums, and
 * with one from correlations. Summed-area tables find, exactly, the windows that are null and
 * those that hold a pixel which is not finite. */
#include <float.h>

#include "tiles/cpu/fourier_lanes.h"

/* ---- Summed-area tables ---- */

typedef enum summand {
    NONZERO,  /* 1 where any channel differs from its pivot */
    EDGES,    /* 1 where a pixel differs from that to its right or that below */
    SPOILERS, /* 1 where any channel is not finite */
} summand;

FY_INLINE fy_f64v running_sums(fy_f64v vector)
{
    const fy_f64v zero = {0};
#if FY_VECTOR_BYTES == 64
    vector += __builtin_shufflevector(zero, vector, 7, 8, 9, 10, 11, 12, 13, 14);
    vector += __builtin_shufflevector(zero, vector, 6, 7, 8, 9, 10, 11, 12, 13);
    return vector + __builtin_shufflevector(zero, vector, 4, 5, 6, 7, 8, 9, 10, 11);
#elif FY_VECTOR_BYTES == 32
    vector += __builtin_shufflevector(zero, vector, 3, 4, 5, 6);
    return vector + __builtin_shufflevector(zero, vector, 2, 3, 4, 5);
#else
    return vector + __builtin_shufflevector(zero, vector, 1, 2);
#endif
}

FY_INLINE fy_f64v summand_at(summand kind, const fy_channel *channel, const fy_fourier_tile *tile,
                             int64_t y, int64_t x)
{
    fy_f64v pixels = fy_channel_pixels(channel, y, x);
    fy_i64v marked = kind == NONZERO ? fy_channel_offsets(channel, y, x) != 0 : pixels * 0 != 0;
    if (kind == EDGES)
        marked = ((pixels != fy_channel_pixels(channel, y, x + 1)) &
                  fy_lanes_within(x, tile->extent[1] - 1)) |
                 (pixels != fy_channel_pixels(channel, fy_min(y + 1, tile->extent[0] - 1), x));
    return fy_select(marked, fy_splat_double(1), (fy_f64v){0});
}

/* The table's first row and column are zero; the column is the last of the padding before it. */
FY_INLINE double *table_row(const fy_fourier_work *work, int64_t y)
{
    return work->table + y * work->plan->pitch + FY_STRIP_LANES - 1;
}

/* Gives `sums` the running sums of `count` vectors, plus those `above` unless that is NULL. */
FY_INLINE void accumulate(const fy_f64v *values, int64_t count, const fy_f64v *above, fy_f64v *sums)
{
    fy_f64v before = {0};
    for (int64_t at = 0; at < count; at++) {
        fy_f64v running = running_sums(values[at]);
        sums[at] = above ? (running + before) + above[at] : running + before;
        before += running[LANES - 1];
    }
}

FY_INLINE void sum_areas(summand kind, const fy_fourier_work *work, const fy_fourier_tile *tile)
{
    memset(work->table, 0, (size_t)work->plan->pitch * sizeof(double));
    int64_t count = fy_ceil_div(tile->extent[1], LANES);
    for (int64_t y = 0; y < tile->extent[0]; y++) {
        fy_f64v *row = (fy_f64v *)(table_row(work, y + 1) + 1);
        *table_row(work, y + 1) = 0;
        for (int64_t index = 0; index < work->plan->query->channels; index++) {
            fy_channel channel = fy_channel_of(work->plan, tile, index);
            for (int64_t at = 0; at < count; at++)
                row[at] = summand_at(kind, &channel, tile, y, at * LANES) +
                          (index ? row[at] : (fy_f64v){0});
        }
        accumulate(row, count, (const fy_f64v *)(table_row(work, y) + 1), row);
    }
}

FY_INLINE fy_f64v sum_band(const fy_fourier_work *work, fy_band band, int64_t y, int64_t x)
{
    const double *top = table_row(work, y + band.top) + x;
    const double *bottom = table_row(work, y + band.bottom) + x;
    return (fy_load_double(bottom + band.right) - fy_load_double(top + band.right)) -
           (fy_load_double(bottom + band.left) - fy_load_double(top + band.left));
}

FY_INLINE fy_band whole_of(const fy_query *query)
{
    return (fy_band){0, (int32_t)query->height, 0, (int32_t)query->width};
}

FY_INLINE fy_f64v *vector_at(const fy_fourier_work *work, double *plane, int64_t y, int64_t x)
{
    return (fy_f64v *)(plane + y * work->plan->pitch + x);
}

/* ---- Energies ---- */

/* How energies become measures. */
typedef struct judging {
    double error;
    bool integral; /* the sums behind them were exact */
    bool difference;
} judging;

/* Integers that are not all equal have an energy of at least a half. */
FY_INLINE fy_f64v judge(judging rule, fy_f64v energy, fy_i64v within, fy_i64v *doubtful)
{
    fy_i64v known = energy > 2 * rule.error;
    fy_i64v null = rule.integral ? energy < 0.5 - rule.error : (fy_i64v){0};
    *doubtful |= ~(known | null) & within;
    fy_f64v measure = rule.difference ? fy_higher_double(fy_splat_double(DBL_MIN), energy)
                                      : fy_select(known, fy_scale_of(energy), fy_splat_double(NAN));
    return fy_select(null, (fy_f64v){0}, measure);
}

/* What the last steps of an energy can lose, if every pixel is as far from its pivot as any is. */
static double rounding_error(const fy_fourier_work *work, const fy_query *query)
{
    double weight = 0;
    for (int64_t channel = 0; channel < query->channels; channel++)
        weight += query->channel_weights[channel];
    return 4 * DBL_EPSILON * (double)(query->channels + 4) * work->peak * work->peak * weight;
}

static judging judge_sliding(const fy_fourier_work *work, const fy_query *query)
{
    double energy = 0;
    for (int64_t channel = 0; channel < query->channels; channel++)
        energy += work->energies[channel];
    bool centred = fy_metric_is_centred(query->metric);
    judging rule = {
        .integral = fy_query_has_integer_pixels(query) && energy < EXACT_LIMIT,
        .difference = fy_metric_is_difference(query->metric),
    };
    if (!rule.integral) {
        /* A sum is rounded twice for each row that it slides, and once for each vector in a row. */
        const int64_t *size = work->plan->size;
        int64_t roundings = size[0] * query->channels + size[1] / LANES + 8;
        double lost = 2 * DBL_EPSILON * (double)roundings;
        double sums = sqrt(energy * (double)(size[0] * size[1] * query->channels));
        rule.error = lost * (energy + (centred ? 2 * work->peak * sums : 0)) + TILES_LEAST_ENERGY;
    }
    rule.error += centred ? rounding_error(work, query) : 0;
    return rule;
}

/* Moves the sums down the columns on by a row: `entering` is added, and the one a query's height
 * above it is taken away. The squares' sums are in the table's second row, and the channels'
 * follow. */
static void slide_down(const fy_fourier_work *work, const fy_query *query,
                       const fy_fourier_tile *tile, int64_t entering)
{
    int64_t count = fy_ceil_div(tile->extent[1], LANES);
    int64_t leaving = entering - query->height;
    fy_f64v *squares = vector_at(work, work->table, 1, 0);
    for (int64_t index = 0; index < query->channels; index++) {
        fy_channel channel = fy_channel_of(work->plan, tile, index);
        fy_f64v *sums = vector_at(work, work->table, 2 + index, 0);
        for (int64_t at = 0; at < count; at++) {
            fy_f64v added = fy_channel_offsets(&channel, entering, at * LANES);
            fy_f64v taken =
                leaving >= 0 ? fy_channel_offsets(&channel, leaving, at * LANES) : (fy_f64v){0};
            sums[at] += added - taken;
            squares[at] = fy_fma_double(added - taken, added + taken, squares[at]);
        }
    }
}

/* Tells whether any energy is too small to trust. */
static bool measure_by_sliding(const fy_fourier_work *work, const fy_query *query, judging rule,
                               const fy_fourier_tile *tile)
{
    int64_t means = query->metric == FERRY_METRIC_NCC ? query->channels : 0;
    double share = 1 / (double)(query->height * query->width);
    int64_t count = fy_ceil_div(tile->extent[1], LANES);
    int64_t columns = tile->windows[1];
    memset(work->table, 0, (size_t)((2 + query->channels) * work->plan->pitch) * sizeof(double));
    for (int64_t y = 0; y < query->height - 1; y++)
        slide_down(work, query, tile, y);
    double *left = table_row(work, 0); /* running sums along the row */
    const double *right = left + query->width;
    fy_i64v doubtful = {0};
    for (int64_t y = 0; y < tile->windows[0]; y++) {
        slide_down(work, query, tile, y + query->height - 1);
        fy_f64v *measures = vector_at(work, tile->measures, y, 0);
        for (int64_t channel = 0; channel < means; channel++) {
            accumulate(vector_at(work, work->table, 2 + channel, 0), count, NULL,
                       (fy_f64v *)(left + 1));
            for (int64_t x = 0, at = 0; x < columns; x += LANES, at++) {
                fy_f64v sum = fy_load_double(right + x) - fy_load_double(left + x);
                measures[at] =
                    fy_fma_double(sum * share, sum, channel ? measures[at] : (fy_f64v){0});
            }
        }
        accumulate(vector_at(work, work->table, 1, 0), count, NULL, (fy_f64v *)(left + 1));
        for (int64_t x = 0, at = 0; x < columns; x += LANES, at++) {
            fy_f64v energy = fy_load_double(right + x) - fy_load_double(left + x);
            measures[at] = judge(rule, means ? energy - measures[at] : energy,
                                 fy_lanes_within(x, columns), &doubtful);
        }
    }
    return fy_any(doubtful);
}

/* What one of a masked query's sums does to the energies. */
typedef enum energy_step {
    TAKE_SQUARES,
    LESS_SUM,  /* under a binary mask, a channel's sum gives its mean */
    KEEP_SUM,  /* with weights, it waits... */
    LESS_MEAN, /* ...for the mean, which is a sum of its own */
} energy_step;

/* Gives the error of the sum. */
static double apply_sum(fy_fourier_work *work, const fy_fourier_query *query, u32 sum,
                        energy_step step, double weight)
{
    fy_tiles_fourier_send_back(work, query, sum, false);
    bool rounds = query->expansion.integral && work->sum_error < 0.25;
    const fy_fourier_tile *tiles = work->tiles;
    double share = 1 / weight;
    for (int64_t x = 0; x < fy_max(tiles[0].windows[1], tiles[1].windows[1]); x += LANES) {
        fy_tiles_fourier_finish_strip(work, x);
        for (int tile = 0; tile < FY_FOURIER_TILES; tile++) {
            for (int64_t y = 0, rows = tiles[tile].windows[0]; y < rows; y++) {
                fy_f64v value = fy_strip_row(work, tile, y);
                value = rounds ? fy_round_double(value) : value;
                fy_f64v *energy = vector_at(work, tiles[tile].measures, y, x);
                fy_f64v *kept = vector_at(work, tiles[tile].spare, y, x);
                if (step == TAKE_SQUARES)
                    *energy = value;
                else if (step == LESS_SUM)
                    *energy -= value * share * value;
                else if (step == KEEP_SUM)
                    *kept = value;
                else
                    *energy -= value * (2 * *kept - value * weight);
            }
        }
    }
    return rounds ? 0 : work->sum_error;
}

/* Leaves the energies in the measures' place. */
static judging correlate_energies(fy_fourier_work *work, const fy_fourier_query *prepared)
{
    const fy_query *query = prepared->target->query;
    double error = apply_sum(work, prepared, TILES_ENERGY_SUM, TAKE_SQUARES, 1);
    bool centred = query->metric == FERRY_METRIC_NCC;
    for (u32 channel = 0; centred && channel < query->channels; channel++) {
        double weight = query->channel_weights[channel];
        if (weight == 0)
            continue;
        u32 sum = TILES_CHANNEL_SUMS + channel;
        double sum_error =
            apply_sum(work, prepared, sum, query->binary ? LESS_SUM : KEEP_SUM, weight);
        error += (2 * work->peak + sum_error / weight) * sum_error;
        if (query->binary)
            continue;
        double mean_error =
            apply_sum(work, prepared, sum + (u32)query->channels, LESS_MEAN, weight);
        error += ((4 * work->peak + mean_error) * weight + 2 * sum_error) * mean_error;
    }
    return (judging){
        .error = error + (centred ? rounding_error(work, query) : 0),
        .integral = prepared->expansion.integral && error == 0,
        .difference = prepared->expansion.difference,
    };
}

static bool judge_tile(const fy_fourier_work *work, judging rule, const fy_fourier_tile *tile)
{
    fy_i64v doubtful = {0};
    for (int64_t y = 0; y < tile->windows[0]; y++) {
        fy_f64v *measures = vector_at(work, tile->measures, y, 0);
        for (int64_t x = 0; x < tile->windows[1]; x += LANES, measures++)
            *measures = judge(rule, *measures, fy_lanes_within(x, tile->windows[1]), &doubtful);
    }
    return fy_any(doubtful);
}

/* ---- Null and spoiled windows ---- */

/* Most windows are settled by their whole rectangle, or by one of the mask's first bands. */
FY_INLINE fy_i64v find_null(const fy_fourier_work *work, const fy_fourier_query *query, int64_t y,
                            int64_t x)
{
    fy_i64v null = sum_band(work, whole_of(query->target->query), y, x) == 0;
    if (!query->target->query->masked || !fy_any(~null))
        return null;
    null = ~(fy_i64v){0};
    for (int64_t index = 0; index < query->band_count && fy_any(null); index++)
        null &= sum_band(work, query->bands[index], y, x) == 0;
    return null;
}

static void mark_null(const fy_fourier_work *work, const fy_fourier_query *prepared,
                      const fy_fourier_tile *tile, bool has_energies)
{
    const fy_query *query = prepared->target->query;
    if (fy_metric_is_centred(query->metric))
        sum_areas(EDGES, work, tile);
    else
        sum_areas(NONZERO, work, tile);
    for (int64_t y = 0; y < tile->windows[0]; y++) {
        fy_f64v *measures = vector_at(work, tile->measures, y, 0);
        for (int64_t x = 0; x < tile->windows[1]; x += LANES, measures++)
            *measures = fy_select(find_null(work, prepared, y, x), (fy_f64v){0},
                                  has_energies ? *measures : fy_splat_double(1));
    }
}

static void mark_spoiled(const fy_fourier_work *work, const fy_query *query,
                         const fy_fourier_tile *tile)
{
    sum_areas(SPOILERS, work, tile);
    for (int64_t y = 0; y < tile->windows[0]; y++) {
        fy_f64v *measures = vector_at(work, tile->measures, y, 0);
        for (int64_t x = 0; x < tile->windows[1]; x += LANES, measures++)
            *measures = fy_select(sum_band(work, whole_of(query), y, x) == 0, *measures,
                                  fy_splat_double(NAN));
    }
}

void fy_tiles_fourier_measure(fy_fourier_work *work, const fy_fourier_query *prepared)
{
    const fy_query *query = prepared->target->query;
    bool has_energies =
        fy_metric_is_difference(query->metric) || fy_metric_is_normed(query->metric);
    judging rule = {0};
    if (has_energies)
        rule = query->masked ? correlate_energies(work, prepared) : judge_sliding(work, query);
    work->measure_error = rule.error;
    for (const fy_fourier_tile *tile = work->tiles; tile < work->tiles + FY_FOURIER_TILES; tile++) {
        if (tile->windows[0] == 0)
            continue;
        if (!has_energies || (query->masked ? judge_tile(work, rule, tile)
                                            : measure_by_sliding(work, query, rule, tile)))
            mark_null(work, prepared, tile, has_energies);
        if (tile->spoiled)
            mark_spoiled(work, query, tile);
    }
}
