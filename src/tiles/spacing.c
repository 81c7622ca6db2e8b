#include "tiles/spacing.h"

#include <math.h>

#include "base/memory.h"

typedef struct fy_filed_match {
    fy_candidate match;
    int64_t earlier; /* the number of the one before it in its bucket, or 0 */
} fy_filed_match;

/* How far apart two of these boxes can be along an axis and still overlap by more than `most`. Two
 * equal, upright ones of side s that are d apart overlap by (s - d) / (s + d) at most. */
static int64_t reach_of_overlap(const fy_pose *poses, int64_t count, int axis, double most)
{
    double widest = 0;
    bool alike = true;
    for (const fy_pose *pose = poses; pose < poses + count; pose++) {
        widest = fmax(widest,
                      pose->box[axis] * fabs(pose->cosine) + pose->box[!axis] * fabs(pose->sine));
        alike &= pose->cosine * pose->sine == 0 && pose->window[0] == poses->window[0] &&
                 pose->window[1] == poses->window[1];
    }
    return 1 + (int64_t)(alike ? widest * (1 - most) / (1 + most) : widest);
}

fy_spacing fy_tiles_spacing_for(const ferry_tiles_options *options, const fy_pose *poses,
                                int64_t first, int64_t count)
{
    fy_spacing spacing = {
        .poses = poses,
        .min_distance = {options->min_distance_y, options->min_distance_x},
        .max_overlap = options->has_max_overlap ? options->max_overlap : 1,
    };
    for (int axis = 0; axis < 2; axis++) {
        int64_t *distance = &spacing.min_distance[axis];
        *distance = fy_min(*distance ? *distance : options->min_distance, INT32_MAX);
    }
    bool by_distance = spacing.min_distance[0] > 0 && spacing.min_distance[1] > 0;
    for (int axis = 0; axis < 2; axis++) {
        spacing.reach[axis] = by_distance ? spacing.min_distance[axis] : 0;
        if (spacing.max_overlap < 1)
            spacing.reach[axis] =
                fy_max(spacing.reach[axis],
                       reach_of_overlap(poses + first, count, axis, spacing.max_overlap));
    }
    /* One variant has no two windows in the same place. */
    if (count == 1 && spacing.reach[0] == 1 && spacing.reach[1] == 1)
        spacing.reach[0] = spacing.reach[1] = 0;
    return spacing;
}

/* In half pixels, which makes it whole. */
static int64_t centre_of(const fy_spacing *spacing, const fy_candidate *window, int axis)
{
    return 2 * (int64_t)(axis ? window->x : window->y) +
           spacing->poses[window->variant].window[axis];
}

bool fy_tiles_are_too_close(const fy_spacing *spacing, const fy_candidate *a, const fy_candidate *b)
{
    double offset[2];
    bool near = true;
    for (int axis = 0; axis < 2; axis++) {
        offset[axis] = (double)(centre_of(spacing, b, axis) - centre_of(spacing, a, axis)) / 2;
        if (fabs(offset[axis]) >= (double)spacing->reach[axis])
            return false;
        near &= fabs(offset[axis]) < (double)spacing->min_distance[axis];
    }
    return near || (spacing->max_overlap < 1 &&
                    fy_tiles_pose_overlap(&spacing->poses[a->variant], &spacing->poses[b->variant],
                                          offset) > spacing->max_overlap);
}

ferry_status fy_tiles_match_grid_reset(fy_match_grid *grid, int64_t capacity)
{
    fy_tiles_match_grid_destroy(grid);
    int64_t buckets = 4;
    while (buckets < 2 * capacity)
        buckets *= 2;
    grid->matches = fy_alloc(capacity, sizeof *grid->matches);
    grid->buckets = fy_alloc_zeroed(buckets, sizeof *grid->buckets);
    grid->mask = (uint64_t)buckets - 1;
    return grid->matches && grid->buckets ? FERRY_OK : FERRY_ERROR_MEMORY;
}

void fy_tiles_match_grid_destroy(fy_match_grid *grid)
{
    fy_free(grid->matches);
    fy_free(grid->buckets);
    *grid = (fy_match_grid){0};
}

/* Images are ruled into cells of twice the reach a side, so that everything within reach of a
 * window lies in two by two of them. This gives the window's place in half cells. */
static int64_t half_cell_of(const fy_spacing *spacing, const fy_candidate *window, int axis)
{
    return centre_of(spacing, window, axis) / (2 * spacing->reach[axis]) + 1;
}

static int64_t *bucket_of(const fy_match_grid *grid, int64_t image, int64_t row, int64_t column)
{
    const uint64_t golden = 0x9e3779b97f4a7c15U;
    uint64_t hash =
        (((uint64_t)image * golden + (uint64_t)row) * golden + (uint64_t)column) * golden;
    return &grid->buckets[(hash ^ hash >> 32) & grid->mask];
}

void fy_tiles_match_grid_add(fy_match_grid *grid, const fy_spacing *spacing,
                             const fy_candidate *match)
{
    int64_t *bucket = bucket_of(grid, match->image, half_cell_of(spacing, match, 0) / 2,
                                half_cell_of(spacing, match, 1) / 2);
    grid->matches[grid->count++] = (fy_filed_match){*match, *bucket};
    *bucket = grid->count;
}

static bool obstructs(const fy_spacing *spacing, const fy_candidate *match,
                      const fy_candidate *window)
{
    return match->image == window->image && fy_tiles_are_too_close(spacing, match, window);
}

bool fy_tiles_match_grid_crowds(fy_match_grid *grid, const fy_spacing *spacing,
                                const fy_candidate *window)
{
    if (grid->count == 0)
        return false;
    if (obstructs(spacing, &grid->matches[grid->latest_obstacle].match, window))
        return true;
    int64_t row = (half_cell_of(spacing, window, 0) - 1) / 2;
    int64_t column = (half_cell_of(spacing, window, 1) - 1) / 2;
    for (int cell = 0; cell < 4; cell++) {
        int64_t number = *bucket_of(grid, window->image, row + cell / 2, column + cell % 2);
        for (; number > 0; number = grid->matches[number - 1].earlier) {
            if (obstructs(spacing, &grid->matches[number - 1].match, window)) {
                grid->latest_obstacle = number - 1;
                return true;
            }
        }
    }
    return false;
}
