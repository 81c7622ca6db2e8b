/* Keeping the best windows as they arrive, in any order and from any thread.
 *
 * An engine sees one shortlist for each of its queries. It reads the fields above `selection`, and
 * calls fy_shortlist_cutoff, fy_tiles_shortlist_offer and fy_tiles_shortlist_cover. It may leave
 * out any window that costs more than the cutoff, which only falls, or that comes after `keep`
 * others of the same query in its ranking.
 *
 * Behind the shortlists is a selection, which several share if they are ranked together. A ranking
 * always holds every window that could be a match, down to its `last`; so going through them from
 * the best, and dropping those too close to a match, gives the true matches down to there. With
 * suppression nobody can know in advance how far down that has to be. The ranking guesses, with a
 * margin, and if it falls short then the windows are offered again for a further round. */
#ifndef FY_TILES_SHORTLIST_H
#define FY_TILES_SHORTLIST_H

#include <pthread.h>
#include <stdatomic.h>

#include "tiles/dense.h"

/* The windows that compete for one `top`: those of an image, or all of them. */
typedef struct fy_ranking {
    fy_candidates best;
    fy_candidate last;
    _Atomic double cutoff;             /* the cost of `last`, for reading without the lock */
    int64_t thinned;                   /* the count after it was last thinned */
    struct fy_earlier_rounds *earlier; /* NULL in the first */
} fy_ranking;

/* What is ranked together: `variant_count` variants from `first_variant`. */
typedef struct fy_selection_rules {
    const fy_image_list *images;
    const ferry_tiles_options *options;
    const fy_pose *poses; /* indexed by variant; they outlive the selection */
    int64_t first_variant;
    int64_t variant_count;
} fy_selection_rules;

typedef struct fy_selection {
    const fy_image_list *images;
    int64_t first_variant;
    int64_t variant_count;
    int64_t top;
    int64_t keep; /* of each variant */
    double threshold;
    bool per_image;
    fy_spacing spacing;
    fy_ranking *rankings;
    int64_t ranking_count;
    /* For each image, the windows not yet offered or ruled out. NULL if nothing depends on that. */
    int64_t *windows_left;
    fy_dense_map **dense_maps; /* for each image; NULL until one has a map */
    pthread_mutex_t lock;
} fy_selection;

typedef struct fy_shortlist {
    int64_t top; /* INT64_MAX if there is no limit */
    /* The query's matches in a ranking are among this many of its best windows there: `top`, and as
     * many more as those can suppress. */
    int64_t keep;
    /* No match suppresses two windows that are 2 * reach - 1 or more apart, along y or along x. */
    int64_t reach[2];
    double threshold; /* as a cost; infinity if there is none */
    bool per_image;

    fy_selection *selection;
    int32_t query;
    int32_t variant;
    ferry_type score_type; /* if it is set, a dense map may be the smaller for it */
} fy_shortlist;

/* The `top` and the threshold that the options come to. */
int64_t fy_tiles_top_of(const ferry_tiles_options *options);
double fy_tiles_threshold_of(const ferry_tiles_options *options);

/* About the most that the selection would hold beside its matches. */
int64_t fy_tiles_selection_bytes(const fy_selection_rules *rules);

/* Destroy it even if this fails. A zeroed one may be destroyed too. */
ferry_status fy_tiles_selection_create(const fy_selection_rules *rules, fy_selection *selection);
void fy_tiles_selection_destroy(fy_selection *selection);

fy_shortlist fy_tiles_shortlist_of(fy_selection *selection, int64_t query, int64_t variant);

static inline double fy_shortlist_cutoff(const fy_shortlist *shortlist, int64_t image)
{
    fy_ranking *ranking = &shortlist->selection->rankings[shortlist->per_image ? image : 0];
    return atomic_load_explicit(&ranking->cutoff, memory_order_relaxed);
}

/* The cutoff for the windows of an image from this one on, row by row. It is lower by a hair where
 * none of them would win a tie, which spares a flat image from offering all that it has. */
double fy_tiles_shortlist_cutoff_from(fy_shortlist *shortlist, int64_t image, int64_t y, int64_t x);

/* Whether fy_tiles_shortlist_cover does anything. */
static inline bool fy_shortlist_counts_windows(const fy_shortlist *shortlist)
{
    return shortlist->selection->windows_left;
}

ferry_status fy_tiles_shortlist_offer(fy_shortlist *shortlist, const fy_candidate *candidates,
                                      int64_t count);

/* Says that `windows` more windows of each of some consecutive images have been offered or ruled
 * out. Once all of an image's have, what it holds can shrink to its matches. */
ferry_status fy_tiles_shortlist_cover(fy_shortlist *shortlist, int64_t first_image,
                                      int64_t image_count, int64_t windows);

/* Ends a round, in which every variant was offered or passed over. Tells whether another is needed.
 */
ferry_status fy_tiles_selection_end_round(fy_selection *selection, bool *again);

/* After the last round, gives the matches, best first. They stay the selection's. */
ferry_status fy_tiles_selection_finish(fy_selection *selection, const fy_candidates **matches);

#endif
