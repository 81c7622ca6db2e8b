/* Each job at its benchmark's size and at ten times that. The memory that the library takes, beyond
 * the caller's arrays, is checked. The processor time is only printed. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "cells/workload.h"
#include "large.h"

/* For what the allocator and huge pages add, and a driver. */
#define SLACK_BYTES (24 * MEGABYTE)
#define DRIVER_BYTES (48 * MEGABYTE)

typedef struct usage {
    double user_ns; /* for each item */
    double system_ns;
    int64_t bytes;
} usage;

static struct rusage meter_start(test *t)
{
    ferry_device_trim_pools(t->device); /* or earlier calls would have paid for this one */
    peak_reset();
    struct rusage now;
    getrusage(RUSAGE_SELF, &now);
    return now;
}

static double nanoseconds_between(struct timeval from, struct timeval to)
{
    return 1e9 * (double)(to.tv_sec - from.tv_sec) + 1e3 * (double)(to.tv_usec - from.tv_usec);
}

static usage meter_stop(struct rusage start, int64_t items)
{
    struct rusage now;
    getrusage(RUSAGE_SELF, &now);
    return (usage){nanoseconds_between(start.ru_utime, now.ru_utime) / (double)items,
                   nanoseconds_between(start.ru_stime, now.ru_stime) / (double)items,
                   peak_growth()};
}

/* Page faults are shown apart, as what fresh memory costs varies tenfold in a virtual machine. */
static void print_usage(const char *size, usage used, const char *item)
{
    printf("    %3s: %7.1f MB; for each %s, %.4g ns and %.4g in the system\n", size,
           (double)used.bytes / MEGABYTE, item, used.user_ns, used.system_ns);
}

/* At ten times the size, `job` may take `factor` times the memory. */
static void check_growth(test *t, usage (*job)(test *, int64_t), const char *item, int64_t factor)
{
    job(t, 1); /* which compiles the kernels and starts the threads */
    usage small = job(t, 1);
    usage large = job(t, 10);
    print_usage("1x", small, item);
    print_usage("10x", large, item);
    int64_t slack = SLACK_BYTES + (t->info.runs_kernels ? DRIVER_BYTES : 0);
    CHECK(large.bytes <= factor * small.bytes * 11 / 10 + slack);
}

/* Memory whose pages are already counted. */
static void *touched(int64_t bytes)
{
    return memset(large_zeroes(bytes), 0xff, (size_t)bytes);
}

/* Tiles: a 10 by 10 query, cut from the last of 20,000 colour images of 32 by 32. */

static ferry_array images_of_noise(test *t, int64_t scale)
{
    int64_t count = 20000 * scale;
    return (ferry_array){.data = large_noise(t, count * 32 * 32 * 3),
                         .type = FERRY_UINT8,
                         .rank = 4,
                         .shape = {count, 32, 32, 3}};
}

static ferry_tiles_query last_window_of(const ferry_array *images)
{
    uint8_t *end = (uint8_t *)images->data + images->shape[0] * 32 * 32 * 3;
    return (ferry_tiles_query){.pixels = {.data = end - (9 * 32 + 10) * 3,
                                          .type = FERRY_UINT8,
                                          .rank = 3,
                                          .shape = {10, 10, 3},
                                          .strides = {32 * 3, 3, 1}}};
}

static usage search_tiles(test *t, int64_t scale)
{
    ferry_array images = images_of_noise(t, scale);
    ferry_tiles_query query = last_window_of(&images);
    ferry_image_set *set;
    ferry_matches *matches;

    struct rusage start = meter_start(t);
    CHECK_OK(ferry_image_set_create(t->device, NULL, &set));
    CHECK_OK(ferry_image_set_borrow(set, &images));
    CHECK_OK(
        ferry_tiles_search(set, &query, 1, &FERRY_INIT(ferry_tiles_options, .top = 10), &matches));
    usage used = meter_stop(start, images.shape[0]);

    const ferry_match *best = ferry_matches_data(matches);
    CHECK(best->image == images.shape[0] - 1 && best->y == 22 && best->x == 22 && best->score == 0);
    ferry_matches_destroy(matches);
    ferry_image_set_destroy(set);
    large_release();
    return used;
}

static usage map_tiles(test *t, int64_t scale)
{
    ferry_array images = images_of_noise(t, scale);
    ferry_tiles_query query = last_window_of(&images);
    int64_t windows = images.shape[0] * 23 * 23;
    uint32_t *scores = touched(4 * windows);
    ferry_array map = {
        .data = scores, .type = FERRY_UINT32, .rank = 3, .shape = {images.shape[0], 23, 23}};
    ferry_image_set *set;

    struct rusage start = meter_start(t);
    CHECK_OK(ferry_image_set_create(t->device, NULL, &set));
    CHECK_OK(ferry_image_set_borrow(set, &images));
    CHECK_OK(ferry_tiles_scores(set, &query, 1, NULL, &map));
    usage used = meter_stop(start, images.shape[0]);

    CHECK(scores[windows - 1] == 0 && scores[windows - 2] > 0);
    ferry_image_set_destroy(set);
    large_release();
    return used;
}

TEST_ON_BOTH(growth_of_a_tile_search_takes_no_more_memory)
{
    check_growth(t, search_tiles, "image searched", 1);
}

TEST_ON_CPU(growth_of_a_tile_map_takes_no_more_memory)
{
    check_growth(t, map_tiles, "image mapped", 1);
}

/* The channelizer: 2^23 samples into 64 channels, with 16 taps a branch. */

static usage channelize(test *t, int64_t scale)
{
    enum {
        CHANNELS = 64,
        TAPS = 16 * CHANNELS
    };
    int64_t count = scale << 23;
    float *ones = large_zeroes(8 * count);
    for (int64_t sample = 0; sample < count; sample++)
        ones[2 * sample] = 1;
    float average[TAPS];
    for (int tap = 0; tap < TAPS; tap++)
        average[tap] = 1.0F / TAPS;
    float *frames = touched(8 * count);
    ferry_array samples = {.data = ones, .type = FERRY_CF32, .rank = 1, .shape = {count}};
    ferry_array output = {.data = frames,
                          .type = FERRY_CF32,
                          .rank = 2,
                          .shape = {CHANNELS, count / CHANNELS},
                          .strides = {8, 8 * CHANNELS}};
    ferry_channelizer_options options = FERRY_INIT(ferry_channelizer_options, .channels = CHANNELS,
                                                   .taps = average, .tap_count = TAPS);
    ferry_channelizer *channelizer;

    struct rusage start = meter_start(t);
    CHECK_OK(ferry_channelizer_create(t->device, &options, &channelizer));
    CHECK_OK(ferry_channelizer_process(channelizer, &samples, &output, NULL, NULL));
    usage used = meter_stop(start, count);

    const float *last = frames + 2 * (count - CHANNELS);
    CHECK(last[0] == 1 && last[2] == 0);
    ferry_channelizer_destroy(channelizer);
    large_release();
    return used;
}

TEST_ON_BOTH(growth_of_a_channelizer_call_takes_no_more_memory)
{
    check_growth(t, channelize, "sample", 1);
}

/* Cells: a million tetrahedra, and 200,000 boxes of about ten hits each. */

static tetra_mesh scaled_mesh(int64_t scale)
{
    return tetra_mesh_make(llround(WORKLOAD_SIDE * cbrt((double)scale)), false);
}

static ferry_locator *locator_of(test *t, const tetra_mesh *block)
{
    ferry_mesh mesh = FERRY_INIT(ferry_mesh, .cell_type = FERRY_CELL_TETRA,
                                 .points = {.data = block->points,
                                            .type = FERRY_FLOAT64,
                                            .rank = 2,
                                            .shape = {block->point_count, 3}},
                                 .connectivity = {.data = block->connectivity,
                                                  .type = FERRY_INT64,
                                                  .rank = 2,
                                                  .shape = {block->cell_count, 4}});
    ferry_locator *locator;
    CHECK_OK(ferry_locator_create(t->device, &mesh, NULL, &locator));
    return locator;
}

static usage build_locator(test *t, int64_t scale)
{
    tetra_mesh block = scaled_mesh(scale);
    struct rusage start = meter_start(t);
    ferry_locator *locator = locator_of(t, &block);
    usage used = meter_stop(start, block.cell_count);

    ferry_locator_info info = FERRY_EMPTY(ferry_locator_info);
    CHECK_OK(ferry_locator_get_info(locator, &info));
    CHECK(info.cells == block.cell_count);
    if (!t->info.runs_kernels)
        CHECK(used.bytes <= (30 + 48) * info.cells + info.geometry_bytes + SLACK_BYTES);
    ferry_locator_destroy(locator);
    tetra_mesh_free(&block);
    return used;
}

static usage find_boxes(test *t, int64_t scale)
{
    tetra_mesh block = scaled_mesh(scale);
    ferry_locator *locator = locator_of(t, &block);
    int64_t count = WORKLOAD_QUERIES * scale;
    ferry_array boxes = {.data = workload_boxes(&block, count, workload_box_size(false, false)),
                         .type = FERRY_FLOAT64,
                         .rank = 2,
                         .shape = {count, 6}};
    tetra_mesh_free(&block);
    ferry_hits *hits;

    struct rusage start = meter_start(t);
    CHECK_OK(ferry_hits_create(&hits));
    CHECK_OK(ferry_locator_find(locator, FERRY_SHAPE_BOX, &boxes, NULL, hits));
    usage used = meter_stop(start, count);

    ferry_array ids;
    CHECK_OK(ferry_hits_get(hits, NULL, &ids));
    CHECK(ids.shape[0] > 5 * count && ids.shape[0] < 20 * count);
    ferry_hits_destroy(hits);
    ferry_locator_destroy(locator);
    free(boxes.data);
    return used;
}

TEST_ON_BOTH(growth_of_a_mesh_takes_memory_in_proportion)
{
    check_growth(t, build_locator, "cell built", 10);
}

TEST_ON_BOTH(growth_of_a_batch_of_boxes_takes_memory_in_proportion)
{
    check_growth(t, find_boxes, "box", 10);
}
