/* From a tile's correlation with the query to its scores, each with a bound on its error. */
#include <float.h>
#include <math.h>

#include "tiles/cpu/lanes.h"

#define LANES FY_DOUBLE_LANES

/* Sums of integers below this are exact, and adding ROUNDER to one drops its fraction. */
#define EXACT_LIMIT 0x1p50
#define ROUNDER 0x1.8p52

typedef struct error_bounds {
    double sum;     /* of the correlation */
    double sliding; /* of a window's energy */
    bool integral;  /* the windows' sums and sums of squares are exact */
} error_bounds;

static error_bounds bound_errors(const fy_fourier_plan *plan, const fy_fourier_memory *memory)
{
    const fy_query *query = plan->query;
    bool integral = fy_query_has_integer_pixels(query) && memory->energy < EXACT_LIMIT;
    return (error_bounds){
        .sum = *fy_fourier_error(plan, memory, TILES_SCORE_SUM),
        .sliding = integral ? 0
                            : 4 * DBL_EPSILON * memory->energy *
                                  (double)(plan->size[0] * query->channels + plan->size[1]),
        .integral = integral,
    };
}

/* Adds one row of pixels, times `sign`, to the sums down the columns. */
static void add_row(const fy_fourier_plan *plan, const fy_fourier_memory *memory, int tile,
                    int64_t y, double sign)
{
    fy_f64v *squares = (fy_f64v *)memory->columns;
    int64_t count = plan->size[1] / LANES;
    for (int64_t channel = 0; channel < plan->query->channels; channel++) {
        const fy_f64v *pixels =
            (const fy_f64v *)(memory->pixels + (FY_FOURIER_TILES * channel + tile) * plan->plane +
                              y * plan->pitch);
        fy_f64v *sums = (fy_f64v *)(memory->columns + (1 + channel) * plan->pitch);
        for (int64_t at = 0; at < count; at++) {
            fy_f64v pixel = pixels[at] * sign;
            sums[at] += pixel;
            squares[at] = fy_fma_double(pixel, pixels[at], squares[at]);
        }
    }
}

/* Slides a window along a group of rows of column sums together, to hide the additions' latency. */
static void slide_across(const double *columns, int64_t pitch, int64_t width, int64_t windows,
                         double *boxes)
{
    double sums[FY_FOURIER_ROW_GROUP] = {0};
    for (int64_t x = 0; x < width; x++) {
        FY_UNROLL
        for (int row = 0; row < FY_FOURIER_ROW_GROUP; row++)
            sums[row] += columns[row * pitch + x];
    }
    for (int64_t x = 0; x < windows; x++) {
        FY_UNROLL
        for (int row = 0; row < FY_FOURIER_ROW_GROUP; row++) {
            boxes[row * pitch + x] = sums[row];
            sums[row] += columns[row * pitch + x + width] - columns[row * pitch + x];
        }
    }
}

static void sum_boxes(const fy_fourier_plan *plan, const fy_tile_shape *shape,
                      const fy_fourier_memory *memory, int tile, int64_t y)
{
    const fy_query *query = plan->query;
    int64_t rows = fy_round_up(1 + query->channels, FY_FOURIER_ROW_GROUP);
    if (y == 0) {
        memset(memory->columns, 0, (size_t)(rows * plan->pitch) * sizeof(double));
        for (int64_t above = 0; above < query->height - 1; above++)
            add_row(plan, memory, tile, above, 1);
    } else {
        add_row(plan, memory, tile, y - 1, -1);
    }
    add_row(plan, memory, tile, y + query->height - 1, 1);
    for (int64_t row = 0; row < (query->metric == FERRY_METRIC_NCC ? rows : 1);
         row += FY_FOURIER_ROW_GROUP)
        slide_across(memory->columns + row * plan->pitch, plan->pitch, query->width,
                     fy_round_up(shape->columns, LANES), memory->boxes + row * plan->pitch);
}

/* ssd is the window's energy, less twice the correlation, plus the query's energy. */
static void expand_squares(const fy_fourier_plan *plan, const fy_fourier_memory *memory,
                           const error_bounds *bounds, int64_t count)
{
    fy_f64v *scores = (fy_f64v *)memory->scores;
    const fy_f64v *energies = (const fy_f64v *)memory->boxes;
    bool integral = bounds->integral && plan->energy < EXACT_LIMIT;
    double error = 2 * bounds->sum + bounds->sliding;
    if (!integral)
        error += (double)(plan->query->terms + 8) * DBL_EPSILON * plan->energy;
    bool rounds = integral && error < 0.25;
    for (int64_t at = 0; at < count; at++) {
        fy_f64v score = (energies[at] + plan->energy) - 2 * scores[at];
        scores[at] = rounds ? (score + ROUNDER) - ROUNDER : score;
        ((fy_f64v *)memory->errors)[at] =
            rounds ? (fy_f64v){0} : error + DBL_EPSILON * fy_abs_double(score);
    }
}

/* The energy of a vector of windows, about their means under ncc, and the error of that. */
FY_INLINE fy_f64v window_energy(const fy_fourier_plan *plan, const fy_fourier_memory *memory,
                                const error_bounds *bounds, int64_t at, fy_f64v *error)
{
    const fy_query *query = plan->query;
    fy_f64v energy = ((const fy_f64v *)memory->boxes)[at];
    *error = fy_splat_double(bounds->sliding);
    if (query->metric != FERRY_METRIC_NCC)
        return energy;
    *error += energy * (DBL_EPSILON * (double)(query->channels + 4));
    fy_f64v levels = {0};
    for (int64_t channel = 0; channel < query->channels; channel++) {
        fy_f64v sum = ((const fy_f64v *)(memory->boxes + (1 + channel) * plan->pitch))[at];
        levels = fy_fma_double(sum, sum, levels);
    }
    energy -= levels * (1 / (double)(query->height * query->width));
    if (!bounds->integral)
        return energy;
    /* Integers that are not all equal have an energy of at least a half. */
    fy_i64v flat = energy + *error < 0.5;
    *error = fy_select(flat, (fy_f64v){0}, *error);
    return fy_select(flat, (fy_f64v){0}, energy);
}

static void normalise(const fy_fourier_plan *plan, const fy_fourier_memory *memory,
                      const error_bounds *bounds, int64_t count)
{
    const fy_query *query = plan->query;
    const fy_f64v zero = {0};
    fy_f64v *scores = (fy_f64v *)memory->scores;
    fy_f64v *errors = (fy_f64v *)memory->errors;
    double scale = query->metric == FERRY_METRIC_SSD_NORMED ? 1 / query->norm : 1;
    const fy_f64v when_flat = fy_splat_double(query->metric == FERRY_METRIC_SSD_NORMED);
    const fy_f64v one = fy_splat_double(1);
    for (int64_t at = 0; at < count; at++) {
        fy_f64v energy_error;
        fy_f64v energy = window_energy(plan, memory, bounds, at, &energy_error);
        fy_f64v inverse = 1 / fy_sqrt_double(energy);
        fy_f64v score = scores[at] * inverse * scale;
        fy_f64v drift = energy_error * inverse * inverse;
        fy_f64v error =
            2 * errors[at] * inverse * scale + fy_abs_double(score) * (drift + 4 * DBL_EPSILON);
        error = fy_select(drift < 0.5, error, fy_splat_double(INFINITY));
        score = fy_select(score > one, one, fy_select(score < -one, -one, score));
        fy_i64v flat = (energy == zero) & (energy_error == zero);
        scores[at] = fy_select(flat, when_flat, score);
        errors[at] = fy_select(flat, zero, error);
    }
}

static void follow_expansion(const fy_fourier_plan *plan, const fy_fourier_memory *memory,
                             const double *row, int64_t count)
{
    const tiles_expansion expansion = plan->expansion;
    tiles_sums sums = {row, fy_fourier_error(plan, memory, 0), FY_FOURIER_TILES * plan->plane};
    for (int64_t x = 0; x < count; x++, sums.values++) {
        tiles_estimate score =
            tiles_estimate_score(&expansion, &sums, plan->query->channel_weights);
        memory->scores[x] = score.value;
        memory->errors[x] = score.error;
    }
}

void fy_tiles_fourier_score_row(const fy_fourier_plan *plan, const fy_tile_shape *shape,
                                const fy_fourier_memory *memory, int tile, int64_t y)
{
    const double *row = memory->sums + tile * plan->plane + y * plan->pitch;
    if (!plan->by_boxes) {
        follow_expansion(plan, memory, row, shape->columns);
        return;
    }
    ferry_metric metric = plan->query->metric;
    error_bounds bounds = bound_errors(plan, memory);
    int64_t count = fy_ceil_div(shape->columns, LANES);
    for (int64_t at = 0; at < count; at++) {
        ((fy_f64v *)memory->scores)[at] = ((const fy_f64v *)row)[at];
        ((fy_f64v *)memory->errors)[at] = fy_splat_double(bounds.sum);
    }
    if (fy_metric_is_difference(metric) || fy_metric_is_normed(metric))
        sum_boxes(plan, shape, memory, tile, y);
    if (fy_metric_is_difference(metric))
        expand_squares(plan, memory, &bounds, count);
    if (fy_metric_is_normed(metric))
        normalise(plan, memory, &bounds, count);
}
