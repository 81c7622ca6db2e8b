/* How well plans predict, and how well "auto" chooses: each shape is planned from a new profile,
 * and then run on each device. No shape here is one of the profile's own probes. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "race.h"

enum {
    MOST_DEVICES = 8,
    TURNS = 3,
    CLOSE_TURNS = 11, /* for "cpu" and "auto", which are often the same */
    CALLS = 4,        /* in each turn */
};

typedef struct shape {
    const char *title;
    ferry_workload workload;
} shape;

#define SHAPE(title, job, ...)                                   \
    {                                                            \
        title,                                                   \
        {                                                        \
            sizeof(ferry_workload), FERRY_JOB_##job, __VA_ARGS__ \
        }                                                        \
    }
#define TILES(pixels, measure, n, h, w, c, side, ...)                                              \
    SHAPE("tiles " #pixels " " #measure " " #n "x" #h "x" #w "x" #c " by " #side " " #__VA_ARGS__, \
          TILES, FERRY_##pixels, .metric = FERRY_METRIC_##measure, .images = (n), .height = (h),   \
          .width = (w), .channels = (c), .query_height = (side), .query_width = (side),            \
          __VA_ARGS__)
#define CHANNELIZER(format, m, d, rows, millions, ...)                                     \
    SHAPE("channelizer " #format " " #m "/" #d " x" #rows " " #millions "M " #__VA_ARGS__, \
          CHANNELIZER, FERRY_##format, .channels = (m), .decimation = (d),                 \
          .tap_count = (m) * (rows), .samples = (int64_t)((millions)*1e6), __VA_ARGS__)
#define CELLS(count, batch, ...)                                                   \
    SHAPE("cells " #count " by " #batch " " #__VA_ARGS__, CELLS, .cells = (count), \
          .queries = (batch), __VA_ARGS__)

static const shape shapes[] = {
    TILES(FLOAT32, SAD, 2000, 32, 32, 3, 10, .maps = 1),
    TILES(UINT8, SAD, 4000, 32, 32, 3, 10, .maps = 1),
    TILES(FLOAT32, SAD, 2000, 32, 32, 3, 10, .borrowed = 1),
    TILES(UINT8, SAD, 4000, 32, 32, 3, 10, .queries = 2),
    TILES(UINT8, SSD, 20, 240, 320, 1, 12, .maps = 1),
    TILES(FLOAT32, SSD, 200, 64, 80, 3, 7, .maps = 0),
    TILES(UINT16, SAD, 30, 128, 128, 1, 9, .maps = 1),
    TILES(UINT8, NCC, 1, 720, 1280, 3, 32, .maps = 0),
    TILES(UINT8, NCC, 1000, 32, 32, 3, 10, .maps = 1),
    TILES(FLOAT32, CCORR, 40, 100, 100, 4, 5, .maps = 1),
    TILES(FLOAT64, SAD, 100, 48, 48, 1, 11, .maps = 1),
    TILES(UINT8, SAD, 2, 480, 640, 3, 20, .borrowed = 1),

    CHANNELIZER(CF32, 64, 64, 16, 4, .resident = 0),
    CHANNELIZER(CI16, 64, 64, 16, 4, .resident = 0),
    CHANNELIZER(CI16, 64, 64, 32, 2, .outputs = 4),
    CHANNELIZER(CF32, 64, 32, 16, 2, .resident = 0),
    CHANNELIZER(CU8, 8, 8, 24, 2, .resident = 0),
    CHANNELIZER(CF32, 32, 32, 8, 0.2, .resident = 0),
    CHANNELIZER(CF32, 100, 100, 16, 2, .resident = 1),
    CHANNELIZER(CI8, 256, 100, 12, 1, .resident = 0),
    CHANNELIZER(CF32, 509, 509, 8, 1, .resident = 0),
    CHANNELIZER(CI16, 1024, 1024, 16, 4, .resident = 0),
    CHANNELIZER(CF32, 2048, 2048, 32, 2, .outputs = 64),
    CHANNELIZER(CF32, 16384, 16384, 8, 2, .resident = 1),

    CELLS(2000, 20000, .hits = 10),
    CELLS(20000, 50000, .hits = 30),
    CELLS(20000, 50000, .locates = 1),
    CELLS(100000, 100000, .hits = 10),
    CELLS(100000, 5000, .hits = 300),
    CELLS(100000, 2000, .hits = 10),
    CELLS(200000, 100000, .locates = 1),
    CELLS(300000, 30000, .hits = 50, .resident = 1),
    CELLS(1000000, 100000, .hits = 10),
    CELLS(1000000, 20000, .hits = 100),
    CELLS(1000000, 100000, .locates = 1),
    CELLS(2000000, 50000, .hits = 20),
};

#define SHAPES ((int)(sizeof shapes / sizeof *shapes))

/* The devices of the profile, and after them "auto". */
typedef struct field {
    ferry_profile *profile;
    ferry_device *devices[MOST_DEVICES + 1];
    char names[MOST_DEVICES][32];
    int count;
} field;

static void open_field(int threads, field *all)
{
    ferry_device_options options = FERRY_INIT(ferry_device_options, .threads = threads);
    race_require(ferry_profile_measure(
        &FERRY_INIT(ferry_profile_options, .device_options = &options, .fresh = true),
        &all->profile));
    ferry_device_profile device = FERRY_EMPTY(ferry_device_profile);
    while (all->count < MOST_DEVICES &&
           ferry_profile_get_device(all->profile, all->count, &device) == FERRY_OK) {
        snprintf(all->names[all->count], sizeof all->names[0], "%s", device.name);
        race_require(ferry_device_create(device.name, &options, &all->devices[all->count++]));
    }
    race_require(ferry_device_create("auto", &options, &all->devices[all->count]));
}

/* The medians of a call, and of an object's whole life, in which "auto" pays for its choosing. The
 * `count` devices take turns, and the first turn is not kept. */
static void run_shape(const field *all, const int *devices, int count, int turns,
                      const ferry_workload *workload, double *calls, double *lives)
{
    double call_times[2][CLOSE_TURNS + 1];
    double life_times[2][CLOSE_TURNS + 1];
    for (int turn = 0; turn <= turns; turn++) {
        for (int i = 0; i < count; i++) {
            ferry_timing timing = FERRY_EMPTY(ferry_timing);
            race_require(
                ferry_workload_time(all->devices[devices[i]], workload, CALLS - 1, &timing));
            call_times[i][turn] = timing.call_seconds;
            life_times[i][turn] =
                timing.setup_seconds + timing.first_seconds + (CALLS - 1) * timing.call_seconds;
        }
    }
    for (int i = 0; i < count; i++) {
        calls[devices[i]] = race_median(call_times[i] + 1, turns);
        lives[devices[i]] = race_median(life_times[i] + 1, turns);
    }
}

/* Gives each device's relative error, and after them the time of "auto" over that of the best. */
static void judge_shape(const field *all, const shape *entry, double *outcomes)
{
    ferry_workload workload = entry->workload;
    workload.calls = CALLS;
    ferry_plan *plan;
    double calls[MOST_DEVICES + 1];
    double lives[MOST_DEVICES + 1];
    race_require(ferry_plan_create(all->profile, &workload, NULL, &plan));
    run_shape(all, (int[]){0, all->count}, 2, CLOSE_TURNS, &workload, calls, lives);
    for (int device = 1; device < all->count; device++)
        run_shape(all, &device, 1, TURNS, &workload, calls, lives);

    printf("%-56s", entry->title);
    double best = INFINITY;
    for (int device = 0; device < all->count; device++) {
        ferry_estimate estimate = FERRY_EMPTY(ferry_estimate);
        race_require(ferry_plan_get_estimate(plan, device, &estimate));
        outcomes[device] = fabs(estimate.call_seconds / calls[device] - 1);
        best = fmin(best, lives[device]);
        printf(" %9.2f %9.2f", 1e3 * estimate.call_seconds, 1e3 * calls[device]);
    }
    outcomes[all->count] = lives[all->count] / best;
    printf(" %9.2f\n", outcomes[all->count]);
    fflush(stdout);
    ferry_plan_destroy(plan);
}

int main(int argc, char **argv)
{
    field all = {0};
    const race_settings *settings = race_begin(argc, argv);
    open_field(settings->threads, &all);
    printf("%-56s", "milliseconds a call, planned and then measured");
    for (int device = 0; device < all.count; device++)
        printf(" %19s", all.names[device]);
    printf(" %9s\n", "auto/best");

    double columns[MOST_DEVICES + 1][SHAPES];
    int rows = 0;
    for (const shape *entry = shapes; entry < shapes + SHAPES; entry++) {
        if (!race_wanted(entry->title))
            continue;
        double outcomes[MOST_DEVICES + 1];
        judge_shape(&all, entry, outcomes);
        for (int column = 0; column <= all.count; column++)
            columns[column][rows] = outcomes[column];
        rows++;
    }
    for (int column = 0; rows > 0 && column <= all.count; column++) {
        double median = race_median(columns[column], rows); /* which sorts them */
        double worst = columns[column][rows - 1];
        if (column < all.count)
            printf("%s: over %d shapes the error is %.0f%% at the median, and %.0f%% at worst\n",
                   all.names[column], rows, 100 * median, 100 * worst);
        else
            printf("auto: %.2f times the best device's time at the median, and %.2f at worst\n",
                   median, worst);
    }
    for (int device = 0; device <= all.count; device++)
        ferry_device_destroy(all.devices[device]);
    ferry_profile_destroy(all.profile);
    ferry_device_destroy(settings->device);
    return rows == 0;
}
