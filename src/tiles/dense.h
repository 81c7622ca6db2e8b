/* The candidates of one variant in one image, kept as a map when they are too many to sort.
 *
 * The map is ruled into square patches, which wait in a heap by the best window that each may still
 * hold. A match erases the windows that it suppresses, and a patch is looked through again only
 * when it reaches the top. So the matches cost about one pass over the map, however many they are.
 */
#ifndef FY_TILES_DENSE_H
#define FY_TILES_DENSE_H

#include "tiles/spacing.h"

typedef struct fy_dense_map fy_dense_map;

ferry_status fy_tiles_dense_create(const fy_spacing *spacing, ferry_type score_type, int64_t rows,
                                   int64_t columns, fy_dense_map **map);
void fy_tiles_dense_destroy(fy_dense_map *map);

void fy_tiles_dense_store(fy_dense_map *map, const fy_candidate *windows, int64_t count);

/* Once `interval` windows have been stored since the last sample, gives the best of them. */
bool fy_tiles_dense_sample(fy_dense_map *map, int64_t interval, fy_candidate *sample);

/* Adds to `matches` the map's own, up to `top` of them and none after `last`. `model` has their
 * image, query and variant. This spoils the map. */
ferry_status fy_tiles_dense_take_matches(fy_dense_map *map, fy_candidate model, int64_t top,
                                         const fy_candidate *last, fy_candidates *matches);

#endif
