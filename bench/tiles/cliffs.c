/* Awkward searches, each beside the plain one: an icon in a colour screen of noise. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "peers.h"

enum {
    CHANNELS = 3,
    MOST_CASES = 8,
    NOISE = -1,
};

typedef struct cliff {
    const char *name;
    ferry_type type;
    ferry_type mask_type; /* of a disc; 0 for no mask */
    int background;       /* its level, or NOISE */
    int64_t top;
    int64_t min_distance;
} cliff;

typedef struct cliff_entry {
    ferry_array screen;
    ferry_image_set *set;
    ferry_tiles_query icon;
    ferry_tiles_options options;
    ferry_match best;
    int64_t place[2];
} cliff_entry;

static void put(ferry_type type, void *element, double value)
{
    if (type == FERRY_UINT8)
        *(uint8_t *)element = (uint8_t)value;
    else if (type == FERRY_FLOAT32)
        *(float *)element = (float)value;
    else
        *(double *)element = value;
}

static void paint(const cliff *kind, const workload *noise, cliff_entry *entry)
{
    const int64_t *shape = noise->images.shape;
    int64_t side = noise->queries.shape[1];
    int64_t bytes = ferry_type_bytes(kind->type);
    char *pixels = race_alloc(shape[1] * shape[2] * CHANNELS, (size_t)bytes);
    for (int64_t at = 0; at < shape[1] * shape[2] * CHANNELS; at++) {
        int64_t y = at / CHANNELS / shape[2] - entry->place[0];
        int64_t x = at / CHANNELS % shape[2] - entry->place[1];
        bool noisy = kind->background == NOISE || (y >= 0 && y < side && x >= 0 && x < side);
        put(kind->type, pixels + at * bytes,
            noisy ? ((const uint8_t *)noise->images.data)[at] : kind->background);
    }
    entry->screen = (ferry_array){
        .data = pixels, .type = kind->type, .rank = 3, .shape = {shape[1], shape[2], CHANNELS}};
    entry->icon.pixels = (ferry_array){
        .data = pixels + (entry->place[0] * shape[2] + entry->place[1]) * CHANNELS * bytes,
        .type = kind->type,
        .rank = 3,
        .shape = {side, side, CHANNELS},
        .strides = {shape[2] * CHANNELS * bytes, CHANNELS * bytes, bytes},
    };
}

static ferry_array disc(ferry_type type, int64_t side)
{
    char *weights = race_alloc(side * side, sizeof(double));
    double middle = (double)(side - 1) / 2;
    for (int64_t y = 0; y < side; y++)
        for (int64_t x = 0; x < side; x++)
            put(type, weights + (y * side + x) * ferry_type_bytes(type),
                fmax(0, fmin(1, middle - hypot((double)y - middle, (double)x - middle))));
    return (ferry_array){.data = weights, .type = type, .rank = 2, .shape = {side, side}};
}

static void run_cliff(void *state)
{
    cliff_entry *entry = state;
    ferry_matches *matches = NULL;
    race_require(ferry_tiles_search(entry->set, &entry->icon, 1, &entry->options, &matches));
    entry->best = *ferry_matches_data(matches);
    ferry_matches_destroy(matches);
}

static bool check_cliff(void *state)
{
    const cliff_entry *entry = state;
    return entry->best.y == entry->place[0] && entry->best.x == entry->place[1];
}

/* The first case is the plain one. */
static void race_cases(const race_settings *settings, ferry_metric metric, int64_t side,
                       const char *subject, const cliff *cases, int count)
{
    char title[80];
    snprintf(title, sizeof title, "tiles cliffs %s %dx%d: %s", ferry_metric_name(metric), (int)side,
             (int)side, subject);
    if (!race_wanted(title))
        return;
    const int64_t shape[] = {1, settings->small ? side + 9 : 720, settings->small ? side + 9 : 1280,
                             CHANNELS};
    workload noise = workload_create(metric, FERRY_UINT8, false, shape, side, 1);
    cliff_entry entries[MOST_CASES];
    contender contenders[MOST_CASES];
    for (int index = 0; index < count; index++) {
        const cliff *kind = &cases[index];
        cliff_entry *entry = &entries[index];
        *entry = (cliff_entry){
            .options = FERRY_INIT(ferry_tiles_options, .metric = metric, .top = kind->top,
                                  .min_distance = kind->min_distance),
            .place = {(shape[1] - side) * 2 / 3, (shape[2] - side) * 2 / 3},
        };
        paint(kind, &noise, entry);
        if (kind->mask_type)
            entry->icon.mask = disc(kind->mask_type, side);
        race_require(ferry_image_set_create(settings->device, NULL, &entry->set));
        race_require(ferry_image_set_add(entry->set, &entry->screen));
        contenders[index] = (contender){kind->name, run_cliff, check_cliff, entry, 0};
    }
    race_run(&(race){title, (double)(noise.rows * noise.columns) / 1e6, "M windows/s", contenders,
                     count});
    for (int index = 0; index < count; index++) {
        ferry_image_set_destroy(entries[index].set);
        free(entries[index].screen.data);
        free(entries[index].icon.mask.data);
    }
    workload_destroy(&noise);
}

void race_cliffs(const race_settings *settings)
{
    static const cliff floats[] = {
        {"plain, float32", FERRY_FLOAT32, 0, NOISE, 10, 0},
        {"flat", FERRY_FLOAT32, 0, 245, 10, 0},
        {"black", FERRY_FLOAT32, 0, 0, 10, 0},
        {"saturated", FERRY_FLOAT32, 0, 255, 10, 0},
        {"float64", FERRY_FLOAT64, 0, NOISE, 10, 0},
    };
    static const cliff masks[] = {
        {"plain, uint8", FERRY_UINT8, 0, NOISE, 10, 0},
        {"hard mask", FERRY_UINT8, FERRY_UINT8, NOISE, 10, 0},
        {"soft mask", FERRY_UINT8, FERRY_FLOAT32, NOISE, 10, 0},
        {"soft mask, flat", FERRY_UINT8, FERRY_FLOAT32, 245, 10, 0},
    };
    static const cliff tops[] = {
        {"plain, top 10", FERRY_UINT8, 0, NOISE, 10, 0},
        {"top 10,000", FERRY_UINT8, 0, NOISE, 10000, 0},
        {"top 10, 32 apart", FERRY_UINT8, 0, NOISE, 10, 32},
        {"top 1,000, 32 apart", FERRY_UINT8, 0, NOISE, 1000, 32},
    };
    static const ferry_metric metrics[] = {FERRY_METRIC_SAD, FERRY_METRIC_SSD, FERRY_METRIC_CCOEFF,
                                           FERRY_METRIC_NCC};
    for (int index = 0; index < 4; index++) {
        int64_t side = metrics[index] == FERRY_METRIC_SAD ? 32 : 64;
        race_cases(settings, metrics[index], side, "regions and float64", floats, 5);
        race_cases(settings, metrics[index], side, "masks", masks, 4);
        race_cases(settings, metrics[index], side, "large tops", tops, 4);
    }
}
