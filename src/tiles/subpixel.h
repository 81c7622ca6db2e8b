/* Sub-pixel peaks. A search keeps no map, so the scores around its matches are computed again, as
 * the maps of small crops of the images, on the device that holds them. */
#ifndef FY_TILES_SUBPIXEL_H
#define FY_TILES_SUBPIXEL_H

#include "tiles/call.h"

typedef struct fy_refinement {
    int64_t variant;
    ferry_match *match;
} fy_refinement;

/* Sets subpixel_y and subpixel_x in matches of one variant, which is `query`. */
ferry_status fy_tiles_refine(const fy_tiles_call *call, const fy_query *query,
                             const fy_refinement *list, int64_t count);

#endif
