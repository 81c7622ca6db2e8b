/* The checks that the tile search's entry points share. */
#ifndef FY_TILES_CHECKS_H
#define FY_TILES_CHECKS_H

#include "tiles/query.h"

/* What an entry point takes, beyond the options that they all do. */
typedef enum fy_tiles_features {
    FY_TILES_QUEUE = 1,
    FY_TILES_POSES = 2, /* and the skipping of queries */
} fy_tiles_features;

ferry_status fy_tiles_options_read(const ferry_image_set *set, const ferry_tiles_options *given,
                                   unsigned features, ferry_tiles_options *options);

/* The part of that which checks the angles and the scales. */
ferry_status fy_tiles_check_poses(const ferry_tiles_options *options);

/* What messages call one of `count` queries or maps. */
void fy_tiles_name_item(char name[static 32], const char *kind, int64_t index, int64_t count);

/* These check a query's type and channels against the set's images; the second, also its size. */
ferry_status fy_tiles_check_pixels(const fy_query *outline, const char *name,
                                   const fy_image_list *images);
ferry_status fy_tiles_check_query(const fy_query *outline, const char *name,
                                  const fy_image_list *images);

/* Views the map of such a query, which the caller has given room for. */
ferry_status fy_tiles_view_map(const ferry_image_set *set, const ferry_queue *queue,
                               const fy_query *outline, const ferry_array *given, const char *name,
                               ferry_array *map);

/* Fails unless the array is in the memory of the set's device, which for "cpu" is the host's. */
ferry_status fy_tiles_require_resident(const ferry_image_set *set, const ferry_array *view,
                                       const char *name, const char *reason);

#endif
