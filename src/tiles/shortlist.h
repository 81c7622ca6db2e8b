/* Keeping the best windows of one query as they arrive, in any order and from any thread.
 *
 * An engine reads a shortlist's `keep`, `threshold` and `per_image`, and calls fy_shortlist_cutoff,
 * fy_tiles_shortlist_offer and fy_tiles_shortlist_cover. It may leave out any window that costs
 * more than the cutoff, which only falls, or that comes after `keep` others of its ranking. */
#ifndef FY_TILES_SHORTLIST_H
#define FY_TILES_SHORTLIST_H

#include <pthread.h>
#include <stdatomic.h>

#include "tiles/query.h"

typedef struct fy_candidate {
    double cost; /* the score times fy_query_sign; never NaN */
    int64_t image;
    int32_t y;
    int32_t x;
} fy_candidate;

typedef struct fy_candidates {
    fy_candidate *items;
    int64_t count;
    int64_t capacity;
} fy_candidates;

/* The windows that compete for one `top`: those of an image, or all of them. */
typedef struct fy_ranking {
    fy_candidates best;
    fy_candidate last;     /* no window that comes after this can be a match */
    _Atomic double cutoff; /* its cost, for reading without the lock */
    int64_t thinned;       /* the count after it was last thinned */
} fy_ranking;

typedef struct fy_shortlist {
    int64_t top; /* INT64_MAX if there is no limit */
    /* The matches of a ranking are among this many of its best windows: `top`, and as many more
     * as those can suppress. */
    int64_t keep;
    int64_t min_distance;
    double threshold; /* as a cost; infinity if there is none */
    bool per_image;
    fy_ranking *rankings;
    int64_t ranking_count;
    /* For each image, those not yet offered or ruled out. NULL if nothing depends on that. */
    int64_t *windows_left;
    pthread_mutex_t lock;
} fy_shortlist;

/* A zeroed shortlist may be destroyed too. */
ferry_status fy_tiles_shortlist_create(const fy_image_list *images, const fy_query *query,
                                       const ferry_tiles_options *options, fy_shortlist *shortlist);
void fy_tiles_shortlist_destroy(fy_shortlist *shortlist);

static inline double fy_shortlist_cutoff(const fy_shortlist *shortlist, int64_t image)
{
    fy_ranking *ranking = &shortlist->rankings[shortlist->per_image ? image : 0];
    return atomic_load_explicit(&ranking->cutoff, memory_order_relaxed);
}

ferry_status fy_tiles_shortlist_offer(fy_shortlist *shortlist, const fy_candidate *candidates,
                                      int64_t count);

/* Says that `windows` more of an image's windows have been offered or ruled out. Once they all
 * have, what the image holds can shrink to its matches. */
ferry_status fy_tiles_shortlist_cover(fy_shortlist *shortlist, int64_t image, int64_t windows);

/* Once every window has been covered, gives the matches, best first. They stay the shortlist's. */
ferry_status fy_tiles_shortlist_finish(fy_shortlist *shortlist, const fy_candidates **matches);

/* Makes room for `more` beyond the count. */
ferry_status fy_tiles_candidates_reserve(fy_candidates *list, int64_t more);

void fy_tiles_candidates_sort(fy_candidates *list);

/* Cuts a sorted list down to the windows that may be among the shortlist's matches, and gives the
 * number of matches that it is sure to hold or to come after. That is at most `top`. If every
 * image in the list is complete, those are all that is left. */
ferry_status fy_tiles_candidates_suppress(fy_candidates *list, const fy_shortlist *shortlist,
                                          int64_t *certain);

#endif
