/* The queries of `ferry tiles`, each with its mask. */
#ifndef CLI_TILES_QUERIES_H
#define CLI_TILES_QUERIES_H

#include "tiles/convert.h"

#include <ferry/tiles.h>

/* Each array is one image, [1, h, w, C]. */
typedef struct query {
    ferry_array original; /* without alpha */
    ferry_array mask;     /* zeroed if there is none; this and the next two own their data */
    ferry_array working;  /* in the working type */
    ferry_array luma;     /* likewise, for a colour query that meets grey images */
    bool was_searched;    /* it fitted some image */
} query;

/* Whether it fits these images at some angle and scale. A bad scale is left for the search to name.
 */
bool query_fits(const query *tile, const ferry_tiles_options *options, const ferry_array *pixels);

/* Every image of one file. */
typedef struct image_file {
    input contents;
    image_stack *stacks;
    int64_t stack_count;
} image_file;

typedef struct query_set {
    image_file file;
    query *queries;
    int64_t count;
    int64_t channels; /* of every query */
} query_set;

/* The mask is that of `mask_path`, or if that is NULL each query's own alpha. If they are
 * `pairwise`, an array of three axes may be a batch of grey ones. The set must be freed even after
 * a failure.
 */
bool queries_load(const char *path, const char *mask_path, bool pairwise, query_set *set);
void queries_free(query_set *set);

/* Fails unless they are of one size, and have no masks. */
bool queries_suit_pairs(const query_set *set);

/* Widens `working` to hold the queries, and converts them to it. */
bool queries_convert(query_set *set, working_type *working);

/* A converted query. Against grey images, a colour query is its luma in all three channels. */
ferry_array query_pixels(const query *tile, bool against_grey);

/* That and its mask, as the library takes them. */
ferry_tiles_query query_for_library(const query *tile, bool against_grey);

#endif
