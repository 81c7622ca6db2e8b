/* Tile search: slide a query over images, and score every window where it fits.
 * docs/tiles.md has the definitions and the guarantees.
 *
 *     ferry_image_set_create(device, NULL, &set);
 *     ferry_image_set_add(set, &images);
 *     ferry_tiles_search(set, &query, 1, &options, &matches);      as often as you like
 *
 * Scoring and searching may run from several threads at once on one set. A call that changes the
 * set must run alone.
 */
#ifndef FERRY_TILES_H
#define FERRY_TILES_H

#include <ferry/array.h>
#include <ferry/queue.h>

FERRY_BEGIN_DECLS

/* Under the first three the lowest score is the best, and under the rest the highest. */
typedef enum ferry_metric {
    FERRY_METRIC_SAD = 0,          /* "sad": the sum of absolute differences */
    FERRY_METRIC_SSD = 1,          /* "ssd": OpenCV's TM_SQDIFF */
    FERRY_METRIC_SSD_NORMED = 2,   /* "ssd-normed": TM_SQDIFF_NORMED */
    FERRY_METRIC_CCORR = 3,        /* "ccorr": TM_CCORR */
    FERRY_METRIC_CCORR_NORMED = 4, /* "ccorr-normed": TM_CCORR_NORMED */
    FERRY_METRIC_CCOEFF = 5,       /* "ccoeff": TM_CCOEFF */
    FERRY_METRIC_NCC = 6,          /* "ncc": TM_CCOEFF_NORMED */
} ferry_metric;

/* The name in quotes above, or NULL if `metric` is none of them. */
FERRY_API const char *ferry_metric_name(ferry_metric metric);
FERRY_API ferry_status ferry_metric_from_name(const char *name, ferry_metric *metric);
FERRY_API bool ferry_metric_lowest_is_best(ferry_metric metric);

/* The images to be searched, numbered from 0 in the order of their adding. They share one type
 * (uint8, uint16, float32 or float64) and one channel count, and may differ in size. */
typedef struct ferry_image_set ferry_image_set;

typedef struct ferry_image_set_options {
    size_t size;
    /* For "auto": the images and queries to come (plan.h). Without it, the set is on "cpu". */
    const struct ferry_workload *workload;
} ferry_image_set_options;

FERRY_API ferry_status ferry_image_set_create(ferry_device *device,
                                              const ferry_image_set_options *options,
                                              ferry_image_set **set);
FERRY_API void ferry_image_set_destroy(ferry_image_set *set);

/* Copies images to the set's device, where they stay. `images` is [H, W], [H, W, C] or
 * [N, H, W, C], with any strides: planar data is the same shape with other strides. */
FERRY_API ferry_status ferry_image_set_add(ferry_image_set *set, const ferry_array *images);

/* Likewise without a copy: the pixels must outlive their place in the set, and each call reads
 * them as they then are. Host memory streams to a GPU on every call, so there may be more of it
 * than the device holds; an array on the set's device is read where it lies. */
FERRY_API ferry_status ferry_image_set_borrow(ferry_image_set *set, const ferry_array *images);

/* Forgets the images, with their type and channel count. The set keeps its working memory, so
 * that a collection can pass through it a batch at a time. */
FERRY_API void ferry_image_set_clear(ferry_image_set *set);

FERRY_API int64_t ferry_image_set_count(const ferry_image_set *set);
FERRY_API ferry_device *ferry_image_set_device(const ferry_image_set *set); /* borrowed */

/* Either array may be in host memory or on any device. */
typedef struct ferry_tiles_query {
    /* [h, w] or [h, w, C], of the images' type and channel count. Every value must be finite,
     * except where the mask is zero. */
    ferry_array pixels;
    /* Left zeroed, there is none. [h, w], [h, w, 1] or [h, w, C]: uint8, where all but zero
     * counts as 1, or float32 or float64 weights, which are finite and not negative. */
    ferry_array mask;
} ferry_tiles_query;

/* How scores are computed. The choice affects only the time that a call takes, and the rounding
 * of scores that are not exact. */
typedef enum ferry_tiles_method {
    FERRY_TILES_AUTO = 0,
    FERRY_TILES_DIRECT = 1, /* every term of every window: no pruning and no FFT */
    FERRY_TILES_FFT = 2,    /* the FFT whatever the query's size, wherever it applies */
} ferry_tiles_method;

typedef struct ferry_tiles_options {
    size_t size;
    ferry_metric metric;
    ferry_tiles_method method;
    ferry_progress progress;

    /* These are for searches, and apply to each query on its own unless `joint` is set. */

    /* At most this many matches. Default: 1, or with a threshold every match. */
    int64_t top;
    /* With has_threshold, only scores that are this good or better. */
    double threshold;
    /* Going from the best down, a window is dropped if a match already kept in its image is less
     * than this far away along both x and y, centre to centre. */
    int64_t min_distance;
    bool has_threshold;
    bool per_image; /* `top` counts within each image */
    bool subpixel;  /* refines each match's subpixel_y and subpixel_x */
    uint8_t reserved[5];

    /* For maps and ferry_tiles_search_into: the work goes on this queue, and the call returns at
     * once. The images and the results must be on its device, and stay until the work is done.
     * Queries in host memory may go at once; one on the device makes the call wait to read it,
     * except in pairs. */
    ferry_queue *queue;

    /* The rest is for ferry_tiles_search. */

    /* Each, unless 0, takes the place of min_distance along its axis. */
    int64_t min_distance_y;
    int64_t min_distance_x;
    /* With has_max_overlap, a window is also dropped if its intersection over union with a match
     * already kept is more than this, from 0 to 1. */
    double max_overlap;
    bool has_max_overlap;
    bool joint;      /* one ranking over all the queries */
    bool skip_flat;  /* a flat query gets no matches; under ncc it is otherwise an error */
    bool skip_large; /* likewise for a query that fits none of the images */
    /* Each query is tried at every angle and scale, in one ranking. Angles are in degrees,
     * anticlockwise with y pointing down. A list is NULL or not empty. */
    const double *angles;
    int64_t angle_count;
    const double *scales;
    int64_t scale_count;
} ferry_tiles_options;

/* The type of the map that ferry_tiles_scores gives for `query`: uint32 or uint64 where the
 * scores are exact, float64 for float64 pixels, and otherwise float32. */
FERRY_API ferry_status ferry_tiles_score_type(const ferry_tiles_query *query, ferry_metric metric,
                                              ferry_type *type);

/* Writes the map of queries[q] to scores[q], which is [N, H - h + 1, W - w + 1] (without the N,
 * if you like, for one image) of ferry_tiles_score_type, in host memory or on the set's device.
 * The images must be of one size, and no query may be larger. */
FERRY_API ferry_status ferry_tiles_scores(ferry_image_set *set, const ferry_tiles_query *queries,
                                          int64_t query_count, const ferry_tiles_options *options,
                                          const ferry_array *scores);

typedef struct ferry_match {
    int64_t query;
    int64_t image;
    int64_t y; /* of the window's first pixel */
    int64_t x;
    double score;
    /* With the subpixel option, the peak of a curve through the scores on either side, at most half
     * a pixel away. Otherwise, and at the edge of the map, the same as y and x. */
    double subpixel_y;
    double subpixel_x;
} ferry_match;

/* Where a query lies in a match, once resized and turned. The match's window is the upright
 * rectangle around it. Whole coordinates are the centres of pixels. */
typedef struct ferry_match_box {
    double angle;
    double scale;
    double centre_y;
    double centre_x;
    double height; /* before turning */
    double width;
} ferry_match_box;

typedef struct ferry_matches ferry_matches;

/* Finds the best windows without storing the map. Matches come query by query, unless they are
 * ranked jointly, and best first; ties go by query, image, y, x, scale and angle. An image smaller
 * than a query has no windows for it, but a query that fits none of the set's images is an error.
 * The caller destroys `matches`. */
FERRY_API ferry_status ferry_tiles_search(ferry_image_set *set, const ferry_tiles_query *queries,
                                          int64_t query_count, const ferry_tiles_options *options,
                                          ferry_matches **matches);

FERRY_API int64_t ferry_matches_count(const ferry_matches *matches);
FERRY_API const ferry_match *ferry_matches_data(const ferry_matches *matches); /* borrowed */
/* One for each match of a search with angles or scales, and otherwise NULL. Borrowed. */
FERRY_API const ferry_match_box *ferry_matches_boxes(const ferry_matches *matches);
FERRY_API void ferry_matches_destroy(ferry_matches *matches);

/* Ranks the matches of several searches, with these options, as one search of all their images
 * would. Number the images through the whole collection first. Writes the indices of the `kept`
 * matches that remain to `order`, which has room for `count`. */
FERRY_API ferry_status ferry_tiles_merge(const ferry_match *matches, int64_t count,
                                         const ferry_tiles_options *options, int64_t *order,
                                         int64_t *kept);

/* Whether a query fits an image at one of the options' angles and scales. Each size is a height and
 * a width. Searches that skip large queries can tell by this that a query met no image at all. */
FERRY_API ferry_status ferry_tiles_fits(const int64_t query_size[2], const int64_t image_size[2],
                                        const ferry_tiles_options *options, bool *fits);

/* A search that leaves its matches on the set's device, with `top` and a threshold as its only
 * rules. With neither, it fills the capacity. The first axis may be left out for one query.
 *
 *     positions    int64 [query_count, capacity, 3]: image, y and x; -1 beyond the count
 *     scores       [query_count, capacity] of ferry_tiles_score_type; 0 beyond the count
 *     counts       int64 [query_count]: how many matches there are, even beyond the capacity
 */
FERRY_API ferry_status
ferry_tiles_search_into(ferry_image_set *set, const ferry_tiles_query *queries, int64_t query_count,
                        const ferry_tiles_options *options, const ferry_array *positions,
                        const ferry_array *scores, const ferry_array *counts);

/* Pairs: query n meets the set's image n alone. `queries` is [N, h, w] or [N, h, w, C], with any
 * strides, in host memory or on the set's device. A query may be flat or hold NaN. `scores` is
 * [N, H - h + 1, W - w + 1], as for ferry_tiles_scores. */
FERRY_API ferry_status ferry_tiles_scores_pairs(ferry_image_set *set, const ferry_array *queries,
                                                const ferry_tiles_options *options,
                                                const ferry_array *scores);

/* Gives one match for each pair, in their order, so a threshold, `joint` or a `top` above 1 is
 * an error. A pair with nothing to match has NaN for its score and its subpixel position. */
FERRY_API ferry_status ferry_tiles_search_pairs(ferry_image_set *set, const ferry_array *queries,
                                                const ferry_tiles_options *options,
                                                ferry_matches **matches);

FERRY_END_DECLS

#endif
