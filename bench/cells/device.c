/* The cell locator on one device: resident, and end to end from and to host memory. */
#include "runners.h"

typedef struct workload {
    const char *name;
    bool points;
    bool many;
} workload;

static void race_workload(const scene *where, const workload *work, const char *title,
                          int64_t count, bool resident)
{
    if (work->points) {
        point_batch batch = point_batch_make(where, count, resident);
        contender ferry = {"ferry", run_points, check_points, &batch, 0};
        race_run(&(race){title, (double)count / 1e6, "M points/s", &ferry, 1});
        point_batch_free(&batch);
    } else {
        box_batch batch = box_batch_make(where, count, work->many, resident);
        contender ferry = {"ferry", run_boxes, check_boxes, &batch, 0};
        race_run(&(race){title, (double)count / 1e6, "M queries/s", &ferry, 1});
        box_batch_free(&batch);
    }
}

static void race_mesh(const race_settings *settings, bool graded)
{
    static const workload workloads[] = {
        {"boxes 10 hits", false, false},
        {"boxes 100 hits", false, true},
        {"points", true, false},
    };
    /* It takes a million queries to fill a card. */
    int64_t count = settings->small         ? 512
                    : settings->info.is_gpu ? 10 * WORKLOAD_QUERIES
                                            : WORKLOAD_QUERIES;
    scene where = {0};
    for (int i = 0; i < 6; i++) {
        bool resident = i % 2 == 0;
        char title[96];
        snprintf(title, sizeof title, "cells %s %s %s", workloads[i / 2].name,
                 graded ? "graded" : "uniform", resident ? "resident" : "end to end");
        if (!race_wanted(title))
            continue;
        if (!where.locator)
            where = scene_make(settings->device, settings->small ? 6 : WORKLOAD_SIDE, graded);
        race_workload(&where, &workloads[i / 2], title, count, resident);
    }
    scene_free(&where);
}

int main(int argc, char **argv)
{
    const race_settings *settings = race_begin(argc, argv);
    race_mesh(settings, false);
    if (!settings->small)
        race_mesh(settings, true);
    return race_end();
}
