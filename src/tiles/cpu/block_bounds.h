/* The screen's lower bounds, written once for floats and for 16-bit integers. The file that
 * includes this first defines `level` and the vector `levelv` of FY_LANES of them; `pixelv`, which
 * level_of turns into one; `spanv`, a whole vector of one or more of those; and add_distance on
 * spans and lower on levels. */
#ifndef FY_TILES_CPU_BLOCK_BOUNDS_H
#define FY_TILES_CPU_BLOCK_BOUNDS_H

#include "tiles/cpu/lanes.h"

/* More than the relative error of a score; see window_sums.h. */
#define FY_SCORE_ERROR 2e-5

/* One row of blocks: a sum slides along a row of pixels, and takes the place of the `old` row's
 * sum in the blocks `above`. Kept apart so that its pointers stay in registers. */
__attribute__((noinline)) static void slide_row(const pixelv *leaving, int64_t step, int64_t side,
                                                int64_t count, const levelv *above, levelv *old,
                                                levelv *boxes)
{
    const pixelv *entering = leaving;
    levelv across = {0};
    for (int64_t x = 0; x < side - 1; x++, entering += step)
        across += level_of(entering);
    levelv left = {0};
#pragma GCC unroll 4
    for (int64_t x = 0; x < count; x++, entering += step, leaving += step) {
        across += level_of(entering) - left;
        left = level_of(leaving);
        boxes[x] = above[x] + (across - old[x]);
        old[x] = across;
    }
}

/* Sums one channel over every block, as [y][x] with `pitch` blocks in a row. */
static void sum_blocks(const fy_batch_work *work, const pixelv *pixels, int64_t pitch,
                       levelv *boxes, fy_lookahead *ahead)
{
    const fy_tile_shape *shape = &work->batch->shape;
    int64_t block_rows = work->plan->screen.block_size[0];
    levelv *ring = work->memory->rows; /* the latest rows' sums */
    memset(ring, 0, (size_t)(block_rows * pitch) * sizeof *ring);
    memset(boxes, 0, (size_t)pitch * sizeof *boxes);
    for (int64_t y = 0, oldest = 0; y < shape->extent[0]; y++) {
        fy_tiles_lookahead_step(ahead);
        slide_row(pixels + y * shape->steps[0], shape->steps[1], work->plan->screen.block_size[1],
                  pitch, boxes + fy_max(0, y - block_rows) * pitch, ring + oldest * pitch,
                  boxes + fy_max(0, y - block_rows + 1) * pitch);
        oldest = oldest + 1 < block_rows ? oldest + 1 : 0;
    }
}

/* Lowers `lowest` to the bounds of `count` windows in a row, which start at `boxes`. */
FY_INLINE levelv bound_windows(const fy_cpu_query *plan, bool squared, const levelv *boxes,
                               int64_t pitch, int64_t plane, int64_t count, levelv lowest)
{
    enum {
        SPANS = FY_WINDOW_BLOCK * sizeof(levelv) / FY_VECTOR_BYTES
    };
    spanv spans[SPANS] = {0};
    const fy_screen_query *screen = &plan->screen;
    for (const fy_screen_block *block = screen->blocks;
         block < screen->blocks + screen->block_count; block++) {
        const levelv *box =
            boxes + block->place[2] * plane + block->place[0] * pitch + block->place[1];
        spanv sum = (level)block->sum - (spanv){0};
        FY_UNROLL
        for (int span = 0; span < SPANS; span++) {
            spanv found;
            memcpy(&found, (const char *)box + span * sizeof found, sizeof found);
            spans[span] = add_distance(squared, spans[span], found, sum);
        }
    }
    levelv bounds[FY_WINDOW_BLOCK];
    memcpy(bounds, spans, sizeof bounds);
    FY_UNROLL
    for (int window = 0; window < FY_WINDOW_BLOCK; window++)
        if (window < count)
            lowest = lower(bounds[window], lowest);
    return lowest;
}

/* For each tile, the least over its windows of the sum of |D|, or of D^2, up to `most`. */
FY_INLINE levelv lowest_bounds(const fy_batch_work *work, const pixelv *pixels, bool squared,
                               level most)
{
    const fy_cpu_query *plan = work->plan;
    const fy_tile_shape *shape = &work->batch->shape;
    int64_t pitch = shape->extent[1] - plan->screen.block_size[1] + 1;
    int64_t plane = (shape->extent[0] - plan->screen.block_size[0] + 1) * pitch;
    int64_t steps = shape->extent[2] * shape->extent[0] +
                    shape->rows * fy_ceil_div(shape->columns, FY_WINDOW_BLOCK);
    fy_lookahead ahead;
    fy_tiles_lookahead_begin(&ahead, work, steps);
    levelv *boxes = work->memory->boxes;
    for (int64_t channel = 0; work->fresh && channel < shape->extent[2]; channel++)
        sum_blocks(work, pixels + channel * shape->steps[2], pitch, boxes + channel * plane,
                   &ahead);

    levelv lowest = most - (levelv){0};
    for (int64_t y = 0; y < shape->rows; y++) {
        for (int64_t x = 0; x < shape->columns; x += FY_WINDOW_BLOCK) {
            fy_tiles_lookahead_step(&ahead);
            lowest = bound_windows(plan, squared, boxes + y * pitch + x, pitch, plane,
                                   shape->columns - x, lowest);
        }
    }
    return lowest;
}

#endif
