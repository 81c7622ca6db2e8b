/* The tile search's workloads, and Ferry as a contender on them. */
#ifndef BENCH_TILES_WORKLOAD_H
#define BENCH_TILES_WORKLOAD_H

#include "race.h"

FERRY_BEGIN_DECLS

/* The headline workload. */
enum {
    HEADLINE_IMAGES = 20000,
    HEADLINE_SIDE = 32,
    HEADLINE_QUERY = 10,
    HEADLINE_CHANNELS = 3,
};

/* Packed images and square queries, of uint8 or float32, with pixels from 0 to 255. */
typedef struct workload {
    ferry_metric metric;
    ferry_array images;  /* [N, H, W, C] */
    ferry_array queries; /* likewise */
    int64_t rows;        /* of each map */
    int64_t columns;
} workload;

/* Filled with noise. `shape` is that of the images. */
workload workload_create(ferry_metric metric, ferry_type type, bool planar, const int64_t shape[4],
                         int64_t query_side, int64_t query_count);
workload workload_headline(ferry_metric metric, ferry_type type, bool planar, int64_t images,
                           int64_t query_count);
void workload_destroy(workload *work);

/* The same pixels in the other layout. */
workload workload_rearranged(const workload *work);

/* Of one query, in units of 1e9. */
double workload_terms(const workload *work);

/* One image or query, as [H, W, C]. */
ferry_array workload_item(const ferry_array *array, int64_t index);

/* Room for the first query's map, with every page touched. */
ferry_array workload_map(const workload *work, int64_t images, ferry_type type);

/* Whether some hundreds of that map's scores are within `tolerance`, relative to the largest of
 * them, of the definition in double. */
bool workload_check_map(const workload *work, const ferry_array *map, double tolerance);

/* Ferry, making the first query's map or, if options.top is set, searching for every query. */
typedef struct ferry_entry {
    const workload *work;
    ferry_image_set *set;
    ferry_tiles_options options;
    ferry_array map;
    ferry_array device_map; /* the one that is written, if it is resident */
    ferry_matches *matches;
} ferry_entry;

contender ferry_enter(ferry_entry *entry, const char *name, ferry_device *device,
                      const workload *work, int64_t top, bool resident);
void ferry_leave(ferry_entry *entry);

FERRY_END_DECLS

#endif
