/* Consecutive images of one size, as batch.c gathers them, and the two ways to search them. Each
 * adds to the search's ranking and to its map. */
#ifndef CLI_TILES_RUN_H
#define CLI_TILES_RUN_H

#include "tiles/search.h"

typedef struct image_origin {
    int64_t file;
    int64_t image; /* within the file */
} image_origin;

typedef struct image_run {
    ferry_image_set *set; /* empty, and to be left so */
    ferry_array pixels;   /* in the working type, with as many channels as the queries */
    bool is_grey;         /* then those are one channel, repeated */
    const image_origin *origins;
    int64_t first; /* the images of the search that came before these */
    ferry_progress progress;
} image_run;

/* Every query in every image; in best.c. */
bool run_find_best(tile_search *search, const image_run *run);

/* Each query, or each patch of the grid, in a place of its own; in pairs.c. */
bool run_find_pairs(tile_search *search, const image_run *run);

#endif
