#include "tiles/map.h"

#include "failure.h"
#include "formats/io/npy.h"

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

bool map_append(score_map *map, ferry_image_set *set, const ferry_tiles_query *tile,
                const ferry_tiles_options *options, int64_t rows, int64_t columns)
{
    if (!succeeded(ferry_tiles_score_type(tile, options->metric, &map->type)))
        return false;
    int64_t count = ferry_image_set_count(set);
    map->shape[0] += count;
    map->shape[1] = rows;
    map->shape[2] = columns;

    size_t bytes = count * rows * columns * ferry_type_bytes(map->type);
    ferry_array scores = {
        .data = malloc(bytes), .type = map->type, .rank = 3, .shape = {count, rows, columns}};
    if (!scores.data)
        return FAIL("%s: out of memory for %zu bytes of scores", output_name(map->out), bytes);
    bool ok = succeeded(ferry_tiles_scores(set, tile, 1, options, &scores)) &&
              output_write(map->out, scores.data, bytes);
    free(scores.data);
    return ok;
}

bool map_finish(score_map *map)
{
    char header[NPY_HEADER_BYTES];
    npy_format_header(header, map->type, 3, map->shape, false);
    return output_rewrite(map->out, 0, header, sizeof header) && output_rest(map->out);
}
