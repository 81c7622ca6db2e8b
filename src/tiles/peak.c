#include "tiles/peak.h"

#include <math.h>

/* A Gaussian is fitted to logarithms, which are mostly noise for scores near zero. So a peak whose
 * sides are below this part of it gets a parabola. */
#define LOWEST_GAUSSIAN_SIDE 0.0625

/* ccorr and ccoeff have no limit, and take a score this close to an exact copy's to be one. */
#define COPY_TOLERANCE 5e-7

static double score_at(const ferry_array *maps, int64_t index, int64_t y, int64_t x)
{
    if (y < 0 || y >= maps->shape[1] || x < 0 || x >= maps->shape[2])
        return NAN;
    const int64_t *strides = maps->strides;
    return ferry_element_value(maps->type, (const char *)maps->data + index * strides[0] +
                                               y * strides[1] + x * strides[2]);
}

fy_peak fy_tiles_peak_at(const ferry_array *maps, int64_t index, int64_t y, int64_t x)
{
    return (fy_peak){
        .y = y,
        .x = x,
        .score = score_at(maps, index, y, x),
        .sides = {{score_at(maps, index, y - 1, x), score_at(maps, index, y + 1, x)},
                  {score_at(maps, index, y, x - 1), score_at(maps, index, y, x + 1)}},
        .worst = NAN,
    };
}

static inline __attribute__((always_inline)) fy_peak
find_peak(ferry_type type, double sign, const ferry_array *maps, int64_t index)
{
    double lowest = NAN;
    double highest = -INFINITY;
    int64_t best[2] = {0, 0};
    for (int64_t y = 0; y < maps->shape[1]; y++) {
        const char *row =
            (const char *)maps->data + index * maps->strides[0] + y * maps->strides[1];
        for (int64_t x = 0; x < maps->shape[2]; x++) {
            double cost = sign * ferry_element_value(type, row + x * maps->strides[2]);
            if (!(cost >= lowest) && !isnan(cost)) {
                lowest = cost;
                best[0] = y;
                best[1] = x;
            }
            highest = cost > highest ? cost : highest;
        }
    }
    fy_peak peak = fy_tiles_peak_at(maps, index, best[0], best[1]);
    peak.worst = isnan(lowest) ? NAN : sign * highest;
    return peak;
}

fy_peak fy_tiles_peak_find(ferry_metric metric, const ferry_array *maps, int64_t index)
{
    double sign = fy_metric_sign(metric);
    return maps->type == FERRY_FLOAT32 ? find_peak(FERRY_FLOAT32, sign, maps, index)
                                       : find_peak(maps->type, sign, maps, index);
}

/* The two fits take how much the cost rises on each side, and the `room` that it has to fall before
 * it would beat a perfect match. That room limits the offset. Without the limit, a strong edge just
 * outside the window would steepen one side and push even an exact copy half a pixel away. */

static double fit_v(double before, double after, double room)
{
    double slope = fmax(before, after);
    if (!(slope > 0))
        return 0;
    return copysign(fmin(fabs(before - after) / 2, room) / slope, before - after);
}

static double fit_parabola(double before, double after, double room)
{
    double curvature = (before + after) / 2;
    if (!(curvature > 0))
        return 0;
    double offset = (before - after) / (4 * curvature);
    return copysign(fmin(fabs(offset), sqrt(room / curvature)), offset);
}

/* sad grows with the shift, and ssd with its square; a correlation falls off like a Gaussian. */
static double fit(ferry_metric metric, double score, const double sides[2], double perfect)
{
    if (!isfinite(score + sides[0] + sides[1]))
        return 0;
    if (metric == FERRY_METRIC_SAD)
        return fit_v(sides[0] - score, sides[1] - score, score);
    if (fy_metric_is_difference(metric))
        return fit_parabola(sides[0] - score, sides[1] - score, score);
    if (!fy_metric_is_normed(metric))
        perfect = fabs(score - perfect) <= COPY_TOLERANCE * perfect ? score : INFINITY;
    if (score > 0 && fmin(sides[0], sides[1]) > LOWEST_GAUSSIAN_SIDE * score)
        return fit_parabola(log(score / sides[0]), log(score / sides[1]), log(perfect / score));
    return fit_parabola(score - sides[0], score - sides[1], perfect - score);
}

void fy_tiles_peak_refine(ferry_metric metric, const fy_peak *peak, double perfect,
                          ferry_match *match)
{
    double *positions[] = {&match->subpixel_y, &match->subpixel_x};
    for (int axis = 0; axis < 2; axis++)
        *positions[axis] +=
            fmax(-0.5, fmin(0.5, fit(metric, peak->score, peak->sides[axis], perfect)));
}
