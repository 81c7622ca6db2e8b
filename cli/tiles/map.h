/* --map: the scores of every window, streamed to an .npy file a batch at a time. */
#ifndef CLI_TILES_MAP_H
#define CLI_TILES_MAP_H

#include "formats/io/output.h"

#include <ferry/tiles.h>

typedef struct score_map {
    output *out;
    ferry_type type;
    int64_t shape[3]; /* so far */
} score_map;

/* Starts the file, or starts it again. `map` is zeroed at first. */
bool map_open(score_map *map, const char *path);

/* These append the maps of `images`, which the set holds: for one query, or for one each. */
bool map_append(score_map *map, ferry_image_set *set, const ferry_array *images,
                const ferry_tiles_query *tile, const ferry_tiles_options *options);
bool map_append_pairs(score_map *map, ferry_image_set *set, const ferry_array *images,
                      const ferry_array *queries, const ferry_tiles_options *options);

/* Completes the header. The caller commits and destroys the output. */
bool map_finish(score_map *map);

#endif
