/* The matches that a search hands back. */
#ifndef FY_TILES_MATCHES_H
#define FY_TILES_MATCHES_H

#include <ferry/tiles.h>

struct ferry_matches {
    ferry_match *items;
    ferry_match_box *boxes; /* NULL without angles or scales */
    int64_t count;
};

/* Adds `more` to the count, and leaves them to be filled in. */
ferry_status fy_tiles_matches_extend(ferry_matches *matches, int64_t more, bool with_boxes);

/* Gives `made` to the caller if the status is FERRY_OK, and otherwise destroys it. */
ferry_status fy_tiles_matches_hand_over(ferry_status status, ferry_matches *made,
                                        ferry_matches **matches);

#endif
