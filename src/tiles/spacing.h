/* Which windows are too close together for both to be matches. */
#ifndef FY_TILES_SPACING_H
#define FY_TILES_SPACING_H

#include "tiles/candidates.h"
#include "tiles/pose.h"

typedef struct fy_spacing {
    const fy_pose *poses; /* indexed by a candidate's variant */
    int64_t min_distance[2];
    double max_overlap; /* 1 if there is no limit */
    /* Windows whose centres are this far apart along either axis are never too close. It is 0 if
     * none are. */
    int64_t reach[2];
} fy_spacing;

/* For the `count` variants from `first`. */
fy_spacing fy_tiles_spacing_for(const ferry_tiles_options *options, const fy_pose *poses,
                                int64_t first, int64_t count);

/* The two are in one image. */
bool fy_tiles_are_too_close(const fy_spacing *spacing, const fy_candidate *a,
                            const fy_candidate *b);

/* Matches, filed by where they lie. A zeroed one is empty. */
typedef struct fy_match_grid {
    struct fy_filed_match *matches;
    int64_t count;
    int64_t *buckets; /* the number of the latest match in each, from 1 */
    uint64_t mask;
    int64_t latest_obstacle; /* neighbouring windows are often crowded by the same match */
} fy_match_grid;

/* Empties the grid, and gives it room for `capacity` matches. Destroy it even if this fails. */
ferry_status fy_tiles_match_grid_reset(fy_match_grid *grid, int64_t capacity);
void fy_tiles_match_grid_destroy(fy_match_grid *grid);

void fy_tiles_match_grid_add(fy_match_grid *grid, const fy_spacing *spacing,
                             const fy_candidate *match);

/* Whether one of the matches is too close to the window. */
bool fy_tiles_match_grid_crowds(fy_match_grid *grid, const fy_spacing *spacing,
                                const fy_candidate *window);

#endif
