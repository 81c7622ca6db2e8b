/* The headline tile search on one device: with images and map resident, and from host to host. */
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
    return race_end();
}
