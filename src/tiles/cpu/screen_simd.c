/* The screen: ruling out whole tiles from a search under sad or ssd, by successive elimination.
 *
 * Cut the query into blocks of A pixels, and let D be the difference between a block's sum and the
 * sum of the same block of a window. That block adds at least |D| to the window's sad, and at
 * least D^2 / A to its ssd. A tile is ruled out if this bound exceeds the cutoff for every one of
 * its windows, after allowing for rounding both here and in the scores. The other tiles are scored
 * as ever, so the matches are those of a search without the screen. */
#include <float.h>
#include <math.h>

#include "tiles/cpu/lanes.h"

typedef float level;
typedef fy_f32v levelv;
typedef fy_f32v spanv;
typedef fy_f32v pixelv;

FY_INLINE spanv add_distance(bool squared, spanv sum, spanv a, spanv b)
{
    return squared ? fy_fma(a - b, a - b, sum) : sum + fy_abs(a - b);
}

#define level_of(pixels) (*(pixels))
#define lower fy_lower

#include "tiles/cpu/block_bounds.h"

/* More than the relative error of a score; see window_sums.h. */
#define SCORE_ERROR 2e-5

/* With larger pixels than this, or with NaN, the sums of blocks mean nothing. */
#define LARGEST_PIXEL 1e30

/* The largest magnitude in each tile, or NaN: that is the order of floats' bits as integers. */
static fy_f32v largest_magnitudes(const fy_batch_work *work, const fy_f32v *pixels)
{
    ferry_type type = work->plan->query->pixel_type;
    if (type != FERRY_FLOAT32)
        return fy_splat(type == FERRY_UINT8 ? UINT8_MAX : UINT16_MAX);
    fy_u32v largest = {0};
    for (int64_t at = 0; at < work->batch->shape.words; at++)
        largest = fy_higher_words(largest, (fy_u32v)fy_abs(pixels[at]));
    return (fy_f32v)largest;
}

uint32_t fy_tiles_screen(const fy_batch_work *work, const double *cutoffs)
{
    const fy_cpu_query *plan = work->plan;
    const fy_query *query = plan->query;
    const fy_tile_shape *shape = &work->batch->shape;
    const fy_f32v *pixels = fy_tiles_gather_floats(work);
    fy_f32v largest = largest_magnitudes(work, pixels);
    bool squared = query->metric == FERRY_METRIC_SSD;
    fy_f32v bounds = squared ? lowest_bounds(work, pixels, true, FLT_MAX)
                             : lowest_bounds(work, pixels, false, FLT_MAX);

    double area = (double)(plan->block_size[0] * plan->block_size[1]);
    double blocks = (double)(query->channels * plan->blocks[0] * plan->blocks[1]);
    /* A block's sum is rounded twice for each step that it has slid. */
    double drift = 2 * FLT_EPSILON * area * (double)(shape->extent[0] + shape->extent[1] + 1);
    double shrink = 1 - SCORE_ERROR - (blocks + 4) * FLT_EPSILON;
    uint32_t survivors = 0;
    for (int lane = 0; lane < work->batch->count; lane++) {
        double error = drift * largest[lane];
        double least = bounds[lane] * shrink - blocks * error;
        if (squared) {
            double root = fmax(0, sqrt((double)bounds[lane]) * shrink - sqrt(blocks) * error);
            least = root * root / area - (double)query->terms * FLT_MIN;
        }
        bool ruled_out = largest[lane] < LARGEST_PIXEL && least > cutoffs[lane];
        survivors |= (uint32_t)!ruled_out << lane;
    }
    return survivors;
}
