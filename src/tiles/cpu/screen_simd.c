/* The screen: ruling out whole tiles from a search under sad or ssd, by successive elimination.
 *
 * Cut the query into blocks of A pixels, and let D be the difference between a block's sum and the
 * sum of the same block of a window. That block adds at least |D| to the window's sad, and at
 * least D^2 / A to its ssd, times the least weight in it. A tile is ruled out if this bound exceeds
 * the cutoff for every one of its windows, after allowing for rounding both here and in the scores.
 * The other tiles are scored as ever, so the matches are those of a search without the screen. */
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

/* With larger pixels than this, or with NaN, the sums of blocks mean nothing. */
#define LARGEST_PIXEL 1e30

/* The largest magnitude in each tile, or NaN: that is the order of floats' bits as integers. */
static fy_f32v largest_magnitudes(const fy_batch_work *work, const fy_f32v *pixels)
{
    ferry_type type = work->plan->query->pixel_type;
    if (fy_query_has_integer_pixels(work->plan->query))
        return fy_splat(type == FERRY_UINT8 ? UINT8_MAX : UINT16_MAX);
    fy_u32v largest = {0};
    for (int64_t at = 0, count = work->batch->shape.words * 4 / ferry_type_bytes(type); at < count;
         at++)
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

    double area = (double)(plan->screen.block_size[0] * plan->screen.block_size[1]);
    double blocks = (double)plan->screen.block_count;
    /* A block's sum is rounded twice for each step that it has slid, and once if it was float64. */
    double drift = 2 * FLT_EPSILON * area * (double)(shape->extent[0] + shape->extent[1] + 2);
    double shrink = 1 - FY_SCORE_ERROR - (blocks + 4) * FLT_EPSILON;
    uint32_t survivors = 0;
    for (int lane = 0; lane < work->batch->count; lane++) {
        double error = drift * largest[lane];
        double least = bounds[lane] * shrink - blocks * error;
        if (squared) {
            double root = fmax(0, sqrt((double)bounds[lane]) * shrink - sqrt(blocks) * error);
            least = root * root / area;
        }
        least = least * plan->screen.weight -
                (double)query->terms * FLT_MIN * (1 + plan->screen.weight);
        bool ruled_out = largest[lane] < LARGEST_PIXEL && least > cutoffs[lane];
        survivors |= (uint32_t)!ruled_out << lane;
    }
    return survivors;
}
