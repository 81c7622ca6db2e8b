/* The tile search on one device: with images and map resident, and from host to host. */
#include <stdio.h>

#include "workload.h"

#define SMALL_IMAGES 4
#define BATCH 64

/* Ferry alone, on a workload that this then destroys. */
static void time_alone(const race_settings *settings, const char *title, workload work, int64_t top,
                       bool resident)
{
    ferry_entry entry;
    contender ferry = ferry_enter(&entry, "Ferry", settings->device, &work, top, resident);
    ferry.share = 0;
    race_run(&(race){title, workload_terms(&work) * (double)work.queries.shape[0], "G terms/s",
                     &ferry, 1});
    ferry_leave(&entry);
    workload_destroy(&work);
}

static int64_t headline_images(const race_settings *settings)
{
    return settings->small ? SMALL_IMAGES : HEADLINE_IMAGES;
}

static void time_headline(const race_settings *settings, ferry_metric metric, ferry_type type,
                          bool planar, int64_t top, bool resident)
{
    char title[80];
    snprintf(title, sizeof title, "tiles %s %s %s %s%s", ferry_metric_name(metric),
             ferry_type_name(type), planar ? "planar" : "interleaved", top ? "top 10 " : "",
             resident ? "resident" : "end to end");
    if (settings->small && top > 0)
        top = 1; /* among so few images, more would score them all again */
    if (race_wanted(title))
        time_alone(settings, title,
                   workload_headline(metric, type, planar, headline_images(settings), 1), top,
                   resident);
}

/* The top 10 of each query, in one call. */
static void time_batch(const race_settings *settings, ferry_metric metric)
{
    char title[80];
    snprintf(title, sizeof title, "tiles %s uint8 batch of %d resident", ferry_metric_name(metric),
             BATCH);
    if (race_wanted(title))
        time_alone(settings, title,
                   workload_headline(metric, FERRY_UINT8, false, headline_images(settings), BATCH),
                   settings->small ? 2 : 10, true);
}

/* What the trip costs: a frame from the host, and a search with next to nothing to do. */
static void time_trips(const race_settings *settings)
{
    static const char frame[] = "tiles ncc float32 1080p frame top 10 end to end";
    static const char small[] = "tiles sad uint8 ten images top 10 resident";
    const int64_t shape[] = {1, settings->small ? 20 : 1080, settings->small ? 40 : 1920, 1};
    if (race_wanted(frame))
        time_alone(settings, frame,
                   workload_create(FERRY_METRIC_NCC, FERRY_FLOAT32, false, shape, 16, 1), 10,
                   false);
    if (race_wanted(small))
        time_alone(settings, small, workload_headline(FERRY_METRIC_SAD, FERRY_UINT8, false, 10, 1),
                   10, true);
}

/* The two methods on a large query, which is what the choice between them should be fitted to. */
static void time_methods(const race_settings *settings, int64_t side)
{
    char title[80];
    snprintf(title, sizeof title, "tiles ncc uint8 one frame, query %dx%d", (int)side, (int)side);
    if (!race_wanted(title))
        return;
    const int64_t shape[] = {1, settings->small ? side + 2 : 1080,
                             settings->small ? side + 3 : 1920, 3};
    workload work = workload_create(FERRY_METRIC_NCC, FERRY_UINT8, false, shape, side, 1);
    static const char *const names[] = {"Ferry", "Ferry, directly", "Ferry, by FFT"};
    ferry_entry entries[3];
    contender contenders[3];
    for (int method = 0; method < 3; method++) {
        contenders[method] =
            ferry_enter(&entries[method], names[method], settings->device, &work, 0, true);
        entries[method].options.method = (ferry_tiles_method)method;
    }
    race_run(&(race){title, workload_terms(&work), "G terms/s", contenders, 3});
    for (int method = 0; method < 3; method++)
        ferry_leave(&entries[method]);
    workload_destroy(&work);
}

int main(int argc, char **argv)
{
    const race_settings *settings = race_begin(argc, argv);
    /* Floats as Julia holds them, and bytes as an image decoder leaves them. */
    for (int resident = 1; resident >= 0; resident--) {
        for (int64_t top = 0; top <= 10; top += 10) {
            time_headline(settings, FERRY_METRIC_SAD, FERRY_FLOAT32, true, top, resident);
            time_headline(settings, FERRY_METRIC_SAD, FERRY_UINT8, false, top, resident);
        }
    }
    time_headline(settings, FERRY_METRIC_SAD, FERRY_FLOAT32, false, 10, true);
    time_headline(settings, FERRY_METRIC_SSD, FERRY_FLOAT32, true, 0, true);
    time_headline(settings, FERRY_METRIC_NCC, FERRY_FLOAT32, true, 0, true);
    time_batch(settings, FERRY_METRIC_SSD);
    time_batch(settings, FERRY_METRIC_NCC);
    time_trips(settings);
    for (int64_t side = 16; side <= (settings->small ? 16 : 64); side *= 2)
        time_methods(settings, side);
    return race_end();
}
