/* The best window of a map, and where between the pixels its score peaks. */
#ifndef FY_TILES_PEAK_H
#define FY_TILES_PEAK_H

#include "tiles/query.h"

/* Windows that score NaN are passed over. If they all do, y and x are 0 and the scores are NaN. */
typedef struct fy_peak {
    int64_t y; /* of the first of the best windows, row by row */
    int64_t x;
    double score;
    double sides[2][2]; /* the scores before and after it along y, and along x; NaN off the map */
    double worst;       /* score in the map */
} fy_peak;

/* Both read map `index` of `maps`, which is [N, rows, columns] in host memory. The first leaves
 * `worst` as NaN. */
fy_peak fy_tiles_peak_at(const ferry_array *maps, int64_t index, int64_t y, int64_t x);
fy_peak fy_tiles_peak_find(ferry_metric metric, const ferry_array *maps, int64_t index);

/* Moves the match's subpixel_y and subpixel_x to the summit of the peak. `perfect` is the score
 * that an exact copy of the query would get. */
void fy_tiles_peak_refine(ferry_metric metric, const fy_peak *peak, double perfect,
                          ferry_match *match);

#endif
