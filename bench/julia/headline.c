/* The headline workload as a C program would run it, timed in C. */
#include <ferry/tiles.h>

#include <stdlib.h>
#include <time.h>

enum {
    IMAGES = 20000,
    SIDE = 32,
    QUERY_SIDE = 10,
    MAP_SIDE = SIDE - QUERY_SIDE + 1,
    CHANNELS = 3,
};

double time_scores(ferry_device *device, ferry_type type, void *images, void *query, void *scores);

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Scores planar images into `scores`, or into new memory if that is NULL. Returns the seconds
 * taken, or -1 after a failure. */
double time_scores(ferry_device *device, ferry_type type, void *images, void *query, void *scores)
{
    double start = now();
    int64_t size = ferry_type_bytes(type);
    int64_t plane = SIDE * SIDE * size;
    ferry_array pixels = {.data = images,
                          .type = type,
                          .rank = 4,
                          .shape = {IMAGES, SIDE, SIDE, CHANNELS},
                          .strides = {CHANNELS * plane, SIDE * size, size, plane}};
    ferry_tiles_query tile = {
        .pixels = {.data = query,
                   .type = type,
                   .rank = 3,
                   .shape = {QUERY_SIDE, QUERY_SIDE, CHANNELS},
                   .strides = {QUERY_SIDE * size, size, QUERY_SIDE * QUERY_SIDE * size}}};
    void *own = scores ? NULL : malloc(IMAGES * MAP_SIDE * MAP_SIDE * sizeof(float));
    ferry_array map = {
        .data = scores ? scores : own, .rank = 3, .shape = {IMAGES, MAP_SIDE, MAP_SIDE}};

    ferry_image_set *set = NULL;
    bool ok = ferry_tiles_score_type(&tile, FERRY_METRIC_SAD, &map.type) == FERRY_OK &&
              ferry_image_set_create(device, NULL, &set) == FERRY_OK &&
              ferry_image_set_borrow(set, &pixels) == FERRY_OK &&
              ferry_tiles_scores(set, &tile, 1, NULL, &map) == FERRY_OK;
    ferry_image_set_destroy(set);
    double seconds = now() - start;
    free(own);
    return ok ? seconds : -1;
}
