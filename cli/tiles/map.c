#include "tiles/map.h"

#include "failure.h"
#include "formats/io/npy.h"
#include "tiles/convert.h"

#include <inttypes.h>
#include <stdlib.h>

bool map_open(score_map *map, const char *path)
{
    output_destroy(map->out);
    *map = (score_map){0};
    if (!output_open(path, &map->out))
        return false;
    if (!output_can_rewrite(map->out))
        return FAIL("%s: the map's header is written last, so name a regular file",
                    output_name(map->out));
    const char placeholder[NPY_HEADER_BYTES] = {0};
    return output_write(map->out, placeholder, sizeof placeholder);
}

/* Counts the images' maps in, and gives `scores` room for them. The caller frees that. */
static bool extend(score_map *map, const ferry_array *images, const ferry_tiles_query *tile,
                   ferry_metric metric, ferry_array *scores)
{
    if (!succeeded(ferry_tiles_score_type(tile, metric, &map->type)))
        return false;
    map->shape[0] += images->shape[AXIS_IMAGE];
    map->shape[1] = images->shape[AXIS_Y] - tile->pixels.shape[0] + 1;
    map->shape[2] = images->shape[AXIS_X] - tile->pixels.shape[1] + 1;

    *scores =
        image_packed(NULL, map->type, images->shape[AXIS_IMAGE], map->shape[1], map->shape[2], 1);
    scores->rank = 3;
    scores->data = malloc(image_packed_bytes(scores));
    return scores->data || FAIL("%s: out of memory for %" PRId64 " bytes of scores",
                                output_name(map->out), image_packed_bytes(scores));
}

bool map_append(score_map *map, ferry_image_set *set, const ferry_array *images,
                const ferry_tiles_query *tile, const ferry_tiles_options *options)
{
    ferry_array scores = {0};
    bool ok = extend(map, images, tile, options->metric, &scores) &&
              succeeded(ferry_tiles_scores(set, tile, 1, options, &scores)) &&
              output_write(map->out, scores.data, image_packed_bytes(&scores));
    free(scores.data);
    return ok;
}

bool map_append_pairs(score_map *map, ferry_image_set *set, const ferry_array *images,
                      const ferry_array *queries, const ferry_tiles_options *options)
{
    ferry_tiles_query first = {.pixels = as_query(*queries)};
    ferry_array scores = {0};
    bool ok = extend(map, images, &first, options->metric, &scores) &&
              succeeded(ferry_tiles_scores_pairs(set, queries, options, &scores)) &&
              output_write(map->out, scores.data, image_packed_bytes(&scores));
    free(scores.data);
    return ok;
}

bool map_finish(score_map *map)
{
    char header[NPY_HEADER_BYTES];
    npy_format_header(header, map->type, 3, map->shape, false);
    return output_rewrite(map->out, 0, header, sizeof header) && output_rest(map->out);
}
