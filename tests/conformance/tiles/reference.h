/* The tile search written out from its definition, and the makings of test cases. */
#ifndef CONFORMANCE_TILES_REFERENCE_H
#define CONFORMANCE_TILES_REFERENCE_H

#include "harness.h"

typedef enum tiles_layout {
    INTERLEAVED,
    PLANAR,
    COLUMN_MAJOR,
    SCATTERED, /* with gaps between all pixels, and upside down */
    LAYOUT_COUNT,
} tiles_layout;

typedef enum tiles_mask {
    NO_MASK,
    BINARY_MASK,
    WEIGHTS,
} tiles_mask;

/* [N, H, W, C], not yet filled. */
ferry_array tiles_images(ferry_type type, tiles_layout layout, int64_t count, int64_t height,
                         int64_t width, int64_t channels);

/* One element of an array of rank 4, or of rank 3 with an `image` of 0. */
double tiles_get(const ferry_array *array, int64_t image, int64_t y, int64_t x, int64_t channel);
void tiles_put(const ferry_array *array, int64_t image, int64_t y, int64_t x, int64_t channel,
               double value);

/* Noise from `low` to `high`, or over the type's whole range (for floats, -1 to 1). */
void tiles_fill(test *t, const ferry_array *array, double low, double high);
void tiles_fill_noise(test *t, const ferry_array *array);

/* Slow waves with a little noise, from 0 to 255: neighbouring windows score alike, as in photos. */
void tiles_fill_smooth(test *t, const ferry_array *images);

/* A view of a rectangle of one image, as [h, w, C]. */
ferry_array tiles_crop(const ferry_array *images, int64_t image, int64_t y, int64_t x,
                       int64_t height, int64_t width);
void tiles_paste(const ferry_array *crop, const ferry_array *images, int64_t image, int64_t y,
                 int64_t x);

ferry_tiles_query tiles_random_query(test *t, ferry_type type, tiles_mask mask, int64_t height,
                                     int64_t width, int64_t channels);

/* A set that borrows `images`. The caller destroys it. */
ferry_image_set *tiles_borrow(ferry_device *device, const ferry_array *images);

/* The test's device, with lower limits: those that are not 0. */
ferry_device *tiles_open_limited(test *t, int64_t max_buffer_bytes, int64_t threads);

static inline bool tiles_has_fft(const test *t)
{
    return !t->info.runs_kernels || t->info.has_float64;
}

double tiles_reference_score(const ferry_array *images, const ferry_tiles_query *query,
                             ferry_metric metric, int64_t image, int64_t y, int64_t x);

/* The library's map of a set whose images have the shape of `images`, as [N, rows, columns, 1]. */
ferry_array tiles_map(ferry_image_set *set, const ferry_array *images,
                      const ferry_tiles_query *query, ferry_metric metric,
                      ferry_tiles_method method);

/* Holds such a map to the documented accuracy. */
void tiles_check_map(const ferry_array *map, const ferry_array *images,
                     const ferry_tiles_query *query, ferry_metric metric);

/* Both of those in turn. */
ferry_array tiles_checked_map(test *t, const ferry_array *images, const ferry_tiles_query *query,
                              ferry_metric metric, ferry_tiles_method method);

typedef struct tiles_matches {
    ferry_match *items;
    int64_t count;
} tiles_matches;

/* Copies the matches, and destroys them. */
tiles_matches tiles_take_matches(ferry_matches *found);

tiles_matches tiles_search(ferry_image_set *set, const ferry_tiles_query *queries, int64_t count,
                           const ferry_tiles_options *options);

/* The matches that the options pick from `count` maps, one for each part of a set. */
tiles_matches tiles_reference_matches(const ferry_array *maps, int64_t count,
                                      const ferry_tiles_options *options);

void tiles_check_matches(tiles_matches got, tiles_matches wanted);

#endif
