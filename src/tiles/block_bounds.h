/* The screen's lower bounds, written once for floats and for 16-bit integers. The file that
 * includes this first defines `level` and the vector `levelv` of FY_LANES of them, with
 * add_distance and lower. */
#ifndef FY_TILES_BLOCK_BOUNDS_H
#define FY_TILES_BLOCK_BOUNDS_H

#include "tiles/lanes.h"

/* Sums one channel over every block, as [y][x] with `pitch` blocks in a row: a sum slides along
 * each row of pixels, and a ring of the latest such rows slides down the tile. */
static void sum_blocks(const fy_batch_work *work, const levelv *pixels, int64_t pitch,
                       levelv *boxes, fy_lookahead *ahead)
{
    const fy_tile_shape *shape = &work->batch->shape;
    int64_t block_rows = work->plan->block_size[0];
    int64_t block_columns = work->plan->block_size[1];
    int64_t step = shape->steps[1];
    levelv *ring = work->memory->rows;
    memset(ring, 0, (size_t)(block_rows * pitch) * sizeof *ring);
    memset(boxes, 0, (size_t)pitch * sizeof *boxes);

    for (int64_t y = 0, oldest = 0; y < shape->extent[0]; y++) {
        fy_lookahead_step(ahead);
        const levelv *leaving = pixels + y * shape->steps[0];
        const levelv *entering = leaving;
        levelv across = {0};
        for (int64_t x = 0; x < block_columns - 1; x++, entering += step)
            across += *entering;
        const levelv *above = boxes + fy_max(0, y - block_rows) * pitch;
        levelv *box = boxes + fy_max(0, y - block_rows + 1) * pitch;
        levelv *old = ring + oldest * pitch;
        levelv left = {0};
        for (int64_t x = 0; x < pitch; x++, entering += step, leaving += step) {
            across += *entering - left;
            left = *leaving;
            box[x] = above[x] + (across - old[x]);
            old[x] = across;
        }
        oldest = oldest + 1 < block_rows ? oldest + 1 : 0;
    }
}

/* Lowers `lowest` to the bounds of `count` windows in a row, which start at `boxes`. */
FY_INLINE levelv bound_windows(const fy_cpu_query *plan, bool squared, const levelv *boxes,
                               int64_t pitch, int64_t plane, int64_t count, levelv lowest)
{
    levelv bounds[FY_WINDOW_BLOCK] = {0};
    const float *wanted = plan->block_sums;
    for (int64_t channel = 0; channel < plan->query->channels; channel++) {
        for (int64_t y = 0; y < plan->blocks[0]; y++) {
            const levelv *box = boxes + channel * plane + y * plan->block_size[0] * pitch;
            for (int64_t x = 0; x < plan->blocks[1]; x++, box += plan->block_size[1]) {
                levelv sum = (level)*wanted++ - (levelv){0};
                FY_UNROLL
                for (int window = 0; window < FY_WINDOW_BLOCK; window++)
                    bounds[window] = add_distance(squared, bounds[window], box[window], sum);
            }
        }
    }
    FY_UNROLL
    for (int window = 0; window < FY_WINDOW_BLOCK; window++)
        if (window < count)
            lowest = lower(bounds[window], lowest);
    return lowest;
}

/* For each tile, the least over its windows of the sum of |D|, or of D^2, up to `most`. */
FY_INLINE levelv lowest_bounds(const fy_batch_work *work, const levelv *pixels, bool squared,
                               level most)
{
    const fy_cpu_query *plan = work->plan;
    const fy_tile_shape *shape = &work->batch->shape;
    int64_t pitch = shape->extent[1] - plan->block_size[1] + 1;
    int64_t plane = (shape->extent[0] - plan->block_size[0] + 1) * pitch;
    int64_t steps = shape->extent[2] * shape->extent[0] +
                    shape->rows * fy_ceil_div(shape->columns, FY_WINDOW_BLOCK);
    fy_lookahead ahead = fy_lookahead_begin(work->next, steps);
    levelv *boxes = work->memory->boxes;
    for (int64_t channel = 0; channel < shape->extent[2]; channel++)
        sum_blocks(work, pixels + channel * shape->steps[2], pitch, boxes + channel * plane,
                   &ahead);

    levelv lowest = most - (levelv){0};
    for (int64_t y = 0; y < shape->rows; y++) {
        for (int64_t x = 0; x < shape->columns; x += FY_WINDOW_BLOCK) {
            fy_lookahead_step(&ahead);
            lowest = bound_windows(plan, squared, boxes + y * pitch + x, pitch, plane,
                                   shape->columns - x, lowest);
        }
    }
    return lowest;
}

#endif
