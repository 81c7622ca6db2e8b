/* The tile search beside a tuned C loop and OpenCV. */
#include "peers.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "floor.h"

#define MAX_THREADS 256
#define UNIT "G terms/s"

/* OpenCV takes seconds over the headline workload, so it does this part of it. */
#define OPENCV_SHARE 0.1

/* How well pruning works depends on the query, so a search is timed over this many. */
#define PHOTO_QUERIES 4

static const race_settings *settings;

typedef struct peer {
    void (*maps)(const workload *work, int64_t first, int64_t end, const ferry_array *map);
    const workload *work;
    ferry_array map;
    double tolerance;
} peer;

typedef struct peer_share {
    const peer *owner;
    int64_t first;
    int64_t end;
} peer_share;

static void *run_share(void *context)
{
    const peer_share *share = context;
    share->owner->maps(share->owner->work, share->first, share->end, &share->owner->map);
    return NULL;
}

/* The images are divided among the threads. */
static void run_peer(void *state)
{
    const peer *entry = state;
    int64_t images = entry->map.shape[0];
    int count = settings->threads < MAX_THREADS ? settings->threads : MAX_THREADS;
    peer_share shares[MAX_THREADS];
    pthread_t threads[MAX_THREADS];
    for (int index = count - 1; index >= 0; index--) {
        shares[index] = (peer_share){entry, images * index / count, images * (index + 1) / count};
        if (index == 0)
            run_share(&shares[index]);
        else if (pthread_create(&threads[index], NULL, run_share, &shares[index]) != 0)
            abort();
    }
    for (int index = 1; index < count; index++)
        pthread_join(threads[index], NULL);
}

static bool check_peer(void *state)
{
    const peer *entry = state;
    return workload_check_map(entry->work, &entry->map, entry->tolerance);
}

static contender enter_baseline(peer *entry, const workload *planar)
{
    ferry_type type = planar->images.type == FERRY_UINT8 ? FERRY_UINT32 : FERRY_FLOAT32;
    *entry =
        (peer){baseline_maps, planar, workload_map(planar, planar->images.shape[0], type), 1e-5};
    return (contender){"tuned C, fixed sizes, planar", run_peer, check_peer, entry, 0};
}

static contender enter_opencv(peer *entry, const workload *interleaved)
{
    int64_t all = interleaved->images.shape[0];
    int64_t images = 1 + (int64_t)((double)(all - 1) * OPENCV_SHARE);
    opencv_set_threads(1);
    *entry =
        (peer){opencv_maps, interleaved, workload_map(interleaved, images, FERRY_FLOAT32), 1e-3};
    return (contender){"OpenCV, interleaved", run_peer, check_peer, entry,
                       (double)images / (double)all};
}

static int64_t headline_images(void)
{
    return settings->small ? 64 : HEADLINE_IMAGES;
}

/* Ferry in both layouts against the metric's peer, which always makes the whole map. */
static void race_layouts(const char *title, const workload *planar, int64_t top)
{
    workload interleaved = workload_rearranged(planar);
    ferry_entry entries[2];
    peer other;
    /* A term is at least a multiply-add, or under sad a subtraction or maximum and an addition. */
    double operations = 1e9 * workload_terms(planar) * (planar->metric == FERRY_METRIC_SAD ? 2 : 1);
    int64_t images = planar->images.shape[0];
    int64_t side = HEADLINE_SIDE - HEADLINE_QUERY + 1;
    const contender contenders[] = {
        ferry_enter(&entries[0], "Ferry, planar", settings->device, planar, top, false),
        ferry_enter(&entries[1], "Ferry, interleaved", settings->device, &interleaved, top, false),
        planar->metric == FERRY_METRIC_SAD ? enter_baseline(&other, planar)
                                           : enter_opencv(&other, &interleaved),
        floor_of_memory(images * planar->images.strides[0], top ? 0 : images * side * side * 4),
        floor_of_arithmetic(&operations),
    };
    bool has_every_float_term = planar->images.type == FERRY_FLOAT32 && !top;
    race_run(&(race){title, workload_terms(planar), UNIT, contenders, 4 + has_every_float_term});
    free(contenders[3].state);
    free(other.map.data);
    ferry_leave(&entries[0]);
    ferry_leave(&entries[1]);
    workload_destroy(&interleaved);
}

static void race_headline(ferry_metric metric, ferry_type type, bool photos)
{
    char title[80];
    snprintf(title, sizeof title, "tiles %s %s %s", ferry_metric_name(metric),
             ferry_type_name(type), photos ? "top 10 of photo crops" : "headline map");
    if (!race_wanted(title))
        return;
    workload work = workload_headline(metric, type, true, headline_images(), PHOTO_QUERIES);
    if (!photos || fill_with_photos(&work))
        race_layouts(title, &work, photos ? 10 : 0);
    workload_destroy(&work);
}

/* Pruning gains nothing on noise, and must cost little. */
static void race_noise(ferry_type type)
{
    char title[80];
    snprintf(title, sizeof title, "tiles sad %s top 10 of noise", ferry_type_name(type));
    if (!race_wanted(title))
        return;
    workload work = workload_headline(FERRY_METRIC_SAD, type, true, headline_images(), 1);
    ferry_entry entries[2];
    const contender contenders[] = {
        ferry_enter(&entries[0], "Ferry, without pruning", settings->device, &work, 10, false),
        ferry_enter(&entries[1], "Ferry", settings->device, &work, 10, false),
    };
    entries[0].options.method = FERRY_TILES_DIRECT;
    race_run(&(race){title, workload_terms(&work), UNIT, contenders, 2});
    ferry_leave(&entries[0]);
    ferry_leave(&entries[1]);
    workload_destroy(&work);
}

/* Other queries against the headline's rate. Every map is 23 by 23, as there, and each contender
 * does a part of the headline's terms, so the ratios of times are those of rates. */
static void race_sides(int64_t channels)
{
    static const int64_t sides[] = {3, 4, 5, 7, 13, 20, 33};
    enum {
        COUNT = 1 + sizeof sides / sizeof *sides
    };
    char title[80];
    snprintf(title, sizeof title, "tiles sad float32 query sides, %" PRId64 "-channel", channels);
    if (!race_wanted(title))
        return;
    workload works[COUNT];
    ferry_entry entries[COUNT];
    contender contenders[COUNT];
    char names[COUNT][32];
    for (int index = 0; index < COUNT; index++) {
        int64_t side = index ? sides[index - 1] : HEADLINE_QUERY;
        int64_t image_side = side + HEADLINE_SIDE - HEADLINE_QUERY;
        int64_t images = headline_images() / (1 + side * side / 50);
        const int64_t shape[] = {images, image_side, image_side,
                                 index ? channels : HEADLINE_CHANNELS};
        works[index] = workload_create(FERRY_METRIC_SAD, FERRY_FLOAT32, true, shape, side, 1);
        snprintf(names[index], sizeof *names, "%s %" PRId64 "x%" PRId64 "x%" PRId64,
                 index ? "query" : "headline query", side, side, shape[3]);
        contenders[index] =
            ferry_enter(&entries[index], names[index], settings->device, &works[index], 0, false);
        contenders[index].share = workload_terms(&works[index]) / workload_terms(&works[0]);
    }
    race_run(&(race){title, workload_terms(&works[0]), UNIT, contenders, COUNT});
    for (int index = 0; index < COUNT; index++) {
        ferry_leave(&entries[index]);
        workload_destroy(&works[index]);
    }
}

static void race_threads(ferry_type type)
{
    char title[80];
    snprintf(title, sizeof title, "tiles sad %s two threads and one", ferry_type_name(type));
    if (settings->info.runs_kernels || !race_wanted(title))
        return;
    workload work = workload_headline(FERRY_METRIC_SAD, type, true, headline_images(), 1);
    ferry_device *devices[2];
    ferry_entry entries[2];
    contender contenders[2];
    for (int index = 0; index < 2; index++) {
        race_require(ferry_device_create(
            "cpu", &FERRY_INIT(ferry_device_options, .threads = 2 - index), &devices[index]));
        contenders[index] =
            ferry_enter(&entries[index], index ? "Ferry, one thread" : "Ferry, two threads",
                        devices[index], &work, 0, false);
    }
    race_run(&(race){title, workload_terms(&work), UNIT, contenders, 2});
    for (int index = 0; index < 2; index++) {
        ferry_leave(&entries[index]);
        ferry_device_destroy(devices[index]);
    }
    workload_destroy(&work);
}

int main(int argc, char **argv)
{
    settings = race_begin(argc, argv);
    static const ferry_type types[] = {FERRY_FLOAT32, FERRY_UINT8};
    for (int index = 0; index < 2; index++) {
        race_headline(FERRY_METRIC_SAD, types[index], false);
        race_headline(FERRY_METRIC_SAD, types[index], true);
        race_noise(types[index]);
        race_headline(FERRY_METRIC_SSD, types[index], false);
        race_headline(FERRY_METRIC_NCC, types[index], false);
        race_threads(types[index]);
        race_batches(settings, types[index]);
    }
    race_cliffs(settings);
    race_sides(1);
    race_sides(3);
    race_sides(4);
    return race_end();
}
