/* Gathers consecutive images of one size, so that they are searched together. */
#ifndef CLI_TILES_BATCH_H
#define CLI_TILES_BATCH_H

#include "tiles/search.h"

typedef struct image_batch image_batch;

/* Its matches and maps go to `search`, whose queries must be in the working type. */
bool batch_create(tile_search *search, image_batch **batch);
void batch_destroy(image_batch *batch);

/* Takes images of a file, from number `first_image` on, to be searched now or later as `channels`
 * channels. At least one query must fit them. */
bool batch_add(image_batch *batch, const ferry_array *pixels, int64_t channels, int64_t file,
               int64_t first_image);

/* Searches what is waiting. */
bool batch_flush(image_batch *batch);

#endif
