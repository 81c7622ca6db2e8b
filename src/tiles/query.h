/* A query, checked and reduced to the taps that every device slides over the images. */
#ifndef FY_TILES_QUERY_H
#define FY_TILES_QUERY_H

#include <ferry/tiles.h>

#include "base/checked.h"
#include "tiles/image_set.h"

/* Rounding in float32 can leave an exact copy this far short of 1 under ncc and ccorr-normed. Such
 * a score is settled in double or in integers, or by comparing the window with the query. */
#define FY_TILES_NEARLY_ONE (1 - 2e-5)

/* Rounding in double stays within this of 1, so from here up a score is 1. */
#define FY_TILES_ONE_IN_DOUBLE (1 - 1e-12)

/* With pixels I, each metric is one sum over the window, which the normed metrics then divide by
 * the root of the window's energy:
 *
 *     sad                      sum of weight * |I - value|
 *     ssd, ssd-normed          sum of weight * (I - value)^2
 *     ccorr, ccorr-normed      sum of value * I
 *     ccoeff, ncc              sum of value * (I - mean)
 *     a channel's mean         sum of share * I
 *     energy                   sum of weight * (I - mean)^2, with a mean of 0 except in ncc
 */
typedef struct fy_query {
    ferry_metric metric;
    ferry_type pixel_type;
    ferry_type score_type;
    bool masked;
    bool binary;   /* every weight is 0 or 1 */
    bool one_mask; /* every channel has the same weights */
    bool flat;     /* each channel has one value wherever the mask is not zero */
    int64_t height;
    int64_t width;
    int64_t channels;
    int64_t terms;
    /* The root of the query's own energy. Under ccorr-normed and ncc the values are already
     * divided by it. */
    double norm;
    /* Each is [channel][y][x], and they follow one another in one allocation. They are NULL in an
     * outline, which stands for any query of its shape. */
    double *values;
    double *weights;
    double *shares;
    double *channel_weights; /* the sum of each channel's weights */
    double *pixels;          /* as given, but 0 where the mask is */
} fy_query;

/* Messages call the query `name`. The second is for queries without masks, in an [N, h, w, C] view
 * that has been checked. */
ferry_status fy_tiles_query_outline(const ferry_tiles_query *given, const char *name,
                                    ferry_metric metric, fy_query *outline);
ferry_status fy_tiles_query_outline_like(const ferry_array *pixels, const char *name,
                                         ferry_metric metric, fy_query *outline);

/* Destroy it even if this fails. */
ferry_status fy_tiles_query_prepare(const ferry_tiles_query *given, const char *name,
                                    ferry_metric metric, fy_query *query);
void fy_tiles_query_destroy(fy_query *query);

/* `weighted` is for a mask that is not uint8. */
ferry_type fy_tiles_query_score_type(const fy_query *query, bool weighted);

static inline bool fy_metric_is_difference(ferry_metric metric)
{
    return metric <= FERRY_METRIC_SSD_NORMED;
}

static inline bool fy_metric_is_centred(ferry_metric metric)
{
    return metric == FERRY_METRIC_CCOEFF || metric == FERRY_METRIC_NCC;
}

static inline bool fy_metric_is_normed(ferry_metric metric)
{
    return metric == FERRY_METRIC_SSD_NORMED || metric == FERRY_METRIC_CCORR_NORMED ||
           metric == FERRY_METRIC_NCC;
}

static inline bool fy_query_has_integer_pixels(const fy_query *query)
{
    return query->pixel_type == FERRY_UINT8 || query->pixel_type == FERRY_UINT16;
}

static inline bool fy_query_is_exact(const fy_query *query)
{
    return query->score_type == FERRY_UINT32 || query->score_type == FERRY_UINT64;
}

/* Whether terms of either sign can leave a score far smaller than they are, with nothing else in
 * the map to measure its error against. Such sums are taken in double. */
static inline bool fy_query_may_cancel(const fy_query *query)
{
    if (query->metric == FERRY_METRIC_CCORR || query->metric == FERRY_METRIC_CCORR_NORMED)
        return !fy_query_has_integer_pixels(query);
    return query->metric == FERRY_METRIC_CCOEFF;
}

/* The score of a window that is equal to the query. */
static inline double fy_query_perfect_score(const fy_query *query)
{
    if (fy_metric_is_difference(query->metric))
        return 0;
    return fy_metric_is_normed(query->metric) ? 1 : query->norm * query->norm;
}

/* The inverse of ferry_element_value, for the types of scores. */
static inline void fy_store_score(ferry_type type, double score, void *target)
{
    if (type == FERRY_UINT32)
        *(uint32_t *)target = (uint32_t)score;
    else if (type == FERRY_UINT64)
        *(uint64_t *)target = (uint64_t)score;
    else if (type == FERRY_FLOAT32)
        *(float *)target = (float)score;
    else
        *(double *)target = score;
}

/* A score times this is its cost: the lower, the better. */
static inline double fy_metric_sign(ferry_metric metric)
{
    return fy_metric_is_difference(metric) ? 1 : -1;
}

static inline double fy_query_sign(const fy_query *query)
{
    return fy_metric_sign(query->metric);
}

/* The size of the map of an [N, H, W, C] view; 0 if the query does not fit. */
static inline int64_t fy_map_rows(const fy_query *query, const ferry_array *images)
{
    return fy_max(0, images->shape[FY_AXIS_Y] - query->height + 1);
}

static inline int64_t fy_map_columns(const fy_query *query, const ferry_array *images)
{
    return fy_max(0, images->shape[FY_AXIS_X] - query->width + 1);
}

#endif
