/* Batches of queries against what one query costs, and pairs against a loop over OpenCV. */
#include <stdio.h>
#include <stdlib.h>

#include "floor.h"
#include "peers.h"

enum {
    BATCH_QUERIES = 64,
    /* A batch searches this part of the headline's images, to keep the race short. */
    BATCH_PART = 8,
    PAIRS = 2000,
    PAIR_WINDOW = 32,
    PAIR_QUERY = 16,
};

/* Each contender's time is that of one query over the headline's images. */
static void race_batch(const race_settings *settings, ferry_type type)
{
    char title[80];
    snprintf(title, sizeof title, "tiles batch %s, a query among %d, top 10 of noise",
             ferry_type_name(type), BATCH_QUERIES);
    if (!race_wanted(title))
        return;
    int64_t images = settings->small ? 16 * BATCH_PART : HEADLINE_IMAGES;
    workload dense = workload_headline(FERRY_METRIC_SAD, type, true, images, 1);
    workload ssd =
        workload_headline(FERRY_METRIC_SSD, type, true, images / BATCH_PART, BATCH_QUERIES);
    workload ncc = ssd;
    ncc.metric = FERRY_METRIC_NCC;
    double terms = workload_terms(&dense);
    double multiply_adds = terms * 1e9;
    ferry_entry entries[3];
    contender contenders[] = {
        floor_of_arithmetic(&multiply_adds),
        ferry_enter(&entries[0], "Ferry, one dense sad map", settings->device, &dense, 0, false),
        ferry_enter(&entries[1], "Ferry, ssd", settings->device, &ssd, 10, false),
        ferry_enter(&entries[2], "Ferry, ncc", settings->device, &ncc, 10, false),
    };
    contenders[2].share = contenders[3].share = (double)BATCH_QUERIES / BATCH_PART;
    int first = type == FERRY_UINT8;
    race_run(&(race){title, terms, "G terms/s", contenders + first, 4 - first});
    for (int index = 0; index < 3; index++)
        ferry_leave(&entries[index]);
    workload_destroy(&ssd);
    workload_destroy(&dense);
}

typedef struct pair_entry {
    const workload *work;
    ferry_image_set *set;
    int64_t places[PAIRS][2];
} pair_entry;

/* Where each query is cut from its window. */
static int64_t planted(int64_t pair, int axis)
{
    return (pair >> 4 * axis) % (PAIR_WINDOW - PAIR_QUERY);
}

static void run_ferry_pairs(void *state)
{
    pair_entry *entry = state;
    ferry_matches *matches = NULL;
    race_require(ferry_tiles_search_pairs(
        entry->set, &entry->work->queries,
        &FERRY_INIT(ferry_tiles_options, .metric = entry->work->metric, .subpixel = true),
        &matches));
    for (int64_t pair = 0; pair < ferry_matches_count(matches); pair++) {
        entry->places[pair][0] = ferry_matches_data(matches)[pair].y;
        entry->places[pair][1] = ferry_matches_data(matches)[pair].x;
    }
    ferry_matches_destroy(matches);
}

static void run_opencv_pairs(void *state)
{
    pair_entry *entry = state;
    opencv_pairs(entry->work, entry->places);
}

static bool check_pairs(void *state)
{
    const pair_entry *entry = state;
    bool right = true;
    for (int64_t pair = 0; pair < entry->work->images.shape[0]; pair++)
        right &= entry->places[pair][0] == planted(pair, 0) &&
                 entry->places[pair][1] == planted(pair, 1);
    return right;
}

static void race_pairs(const race_settings *settings, ferry_type type)
{
    char title[80];
    snprintf(title, sizeof title, "tiles ncc %s pairs, 16x16 in 32x32", ferry_type_name(type));
    if (!race_wanted(title))
        return;
    const int64_t shape[] = {settings->small ? 20 : PAIRS, PAIR_WINDOW, PAIR_WINDOW, 1};
    workload work = workload_create(FERRY_METRIC_NCC, type, false, shape, PAIR_QUERY, shape[0]);
    for (int64_t pair = 0; pair < shape[0]; pair++) {
        ferry_array crop = workload_item(&work.images, pair);
        ferry_array query = workload_item(&work.queries, pair);
        crop.data = (char *)crop.data + planted(pair, 0) * crop.strides[0] +
                    planted(pair, 1) * crop.strides[1];
        crop.shape[0] = crop.shape[1] = PAIR_QUERY;
        race_require(ferry_array_copy(&crop, &query));
    }
    pair_entry *entries = race_alloc(2, sizeof *entries);
    entries[0].work = entries[1].work = &work;
    race_require(ferry_image_set_create(settings->device, NULL, &entries[0].set));
    race_require(ferry_image_set_borrow(entries[0].set, &work.images));
    opencv_set_threads(1);
    const contender contenders[] = {
        {"Ferry, with sub-pixel peaks", run_ferry_pairs, check_pairs, &entries[0], 0},
        {"a loop over OpenCV", run_opencv_pairs, check_pairs, &entries[1], 0},
    };
    race_run(&(race){title, (double)shape[0] / 1e3, "k pairs/s", contenders, 2});
    ferry_image_set_destroy(entries[0].set);
    free(entries);
    workload_destroy(&work);
}

void race_batches(const race_settings *settings, ferry_type type)
{
    race_batch(settings, type);
    race_pairs(settings, type);
}
