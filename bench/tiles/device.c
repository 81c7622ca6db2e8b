/* The tile search on one device: with images and map resident, and from host to host. */
#include <stdio.h>

#include "workload.h"

#define SMALL_IMAGES 4

static void time_workload(const race_settings *settings, ferry_metric metric, ferry_type type,
                          int64_t top, bool resident)
{
    /* Floats as Julia holds them, and bytes as an image decoder leaves them. */
    bool planar = type == FERRY_FLOAT32;
    char title[80];
    snprintf(title, sizeof title, "tiles %s %s %s %s%s", ferry_metric_name(metric),
             ferry_type_name(type), planar ? "planar" : "interleaved", top ? "top 10 " : "",
             resident ? "resident" : "end to end");
    if (!race_wanted(title))
        return;
    workload work = workload_headline(metric, type, planar,
                                      settings->small ? SMALL_IMAGES : HEADLINE_IMAGES, 1);
    ferry_entry entry;
    contender ferry = ferry_enter(&entry, "Ferry", settings->device, &work, top, resident);
    race_run(&(race){title, workload_terms(&work), "G terms/s", &ferry, 1});
    ferry_leave(&entry);
    workload_destroy(&work);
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
    for (int resident = 1; resident >= 0; resident--) {
        for (int64_t top = 0; top <= 10; top += 10) {
            time_workload(settings, FERRY_METRIC_SAD, FERRY_FLOAT32, top, resident);
            time_workload(settings, FERRY_METRIC_SAD, FERRY_UINT8, top, resident);
        }
    }
    time_workload(settings, FERRY_METRIC_SSD, FERRY_FLOAT32, 0, true);
    time_workload(settings, FERRY_METRIC_NCC, FERRY_FLOAT32, 0, true);
    for (int64_t side = 16; side <= (settings->small ? 16 : 64); side *= 2)
        time_methods(settings, side);
    return race_end();
}
