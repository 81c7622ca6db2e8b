/* The cell locator on one device: resident, and end to end from and to host memory. */
#include "runners.h"

typedef enum task {
    BOXES,
    MANY_BOXES, /* of 100 hits, instead of 10 */
    POINTS,
    BUILD,
    REFIT,
} task;

typedef struct workload {
    const char *name;
    task kind;
    int64_t on_a_card; /* queries; it takes a million to fill one */
} workload;

/* A scene, with its mesh where a build or a refit is to find it. */
typedef struct site {
    scene *where;
    ferry_mesh mesh;
} site;

static void build(void *state)
{
    site *at = state;
    ferry_locator_destroy(at->where->locator);
    race_require(ferry_locator_create(at->where->device, &at->mesh, NULL, &at->where->locator));
}

static void refit(void *state)
{
    const site *at = state;
    race_require(ferry_locator_refit(at->where->locator, &at->mesh.points));
}

static bool check_site(void *state)
{
    return check_locator(((const site *)state)->where);
}

static void race_tree(scene *where, task kind, const char *title, bool resident)
{
    const tetra_mesh *source = &where->mesh;
    const ferry_array points = {.data = source->points,
                                .type = FERRY_FLOAT64,
                                .rank = 2,
                                .shape = {source->point_count, 3}};
    const ferry_array corners = {.data = source->connectivity,
                                 .type = FERRY_INT64,
                                 .rank = 2,
                                 .shape = {source->cell_count, 4}};
    site at = {where, FERRY_INIT(ferry_mesh, .points = points, .connectivity = corners,
                                 .cell_type = FERRY_CELL_TETRA)};
    if (resident) {
        race_require(ferry_array_upload(where->device, &points, &at.mesh.points));
        race_require(ferry_array_upload(where->device, &corners, &at.mesh.connectivity));
    }
    contender ferry = {"ferry", kind == BUILD ? build : refit, check_site, &at, 0};
    race_run(&(race){title, (double)source->cell_count / 1e6, "M cells/s", &ferry, 1});
    ferry_buffer_destroy(at.mesh.points.buffer);
    ferry_buffer_destroy(at.mesh.connectivity.buffer);
}

static void race_queries(const scene *where, task kind, const char *title, int64_t count,
                         bool resident)
{
    if (kind == POINTS) {
        point_batch batch = point_batch_make(where, count, resident);
        contender ferry = {"ferry", run_points, check_points, &batch, 0};
        race_run(&(race){title, (double)count / 1e6, "M points/s", &ferry, 1});
        point_batch_free(&batch);
    } else {
        box_batch batch = box_batch_make(where, count, kind == MANY_BOXES, resident);
        contender ferry = {"ferry", run_boxes, check_boxes, &batch, 0};
        race_run(&(race){title, (double)count / 1e6, "M queries/s", &ferry, 1});
        box_batch_free(&batch);
    }
}

/* A small batch is the least that is sorted and goes in packets, as the large ones do. */
static int64_t query_count(const race_settings *settings, const workload *work)
{
    if (settings->small)
        return 1024 * settings->info.compute_units;
    return settings->info.is_gpu ? work->on_a_card : work->on_a_card / 10;
}

static void race_mesh(const race_settings *settings, bool graded)
{
    static const workload workloads[] = {
        {"boxes 10 hits", BOXES, 2000000},
        {"boxes 100 hits", MANY_BOXES, 2000000},
        {"million boxes", BOXES, 1000000},
        {"points", POINTS, 2000000},
        {"build", BUILD, 0},
        {"refit", REFIT, 0},
    };
    scene where = {0};
    for (size_t i = 0; i < 2 * sizeof workloads / sizeof *workloads; i++) {
        const workload *work = &workloads[i / 2];
        bool resident = i % 2 == 0;
        char title[96];
        snprintf(title, sizeof title, "cells %s %s %s", work->name, graded ? "graded" : "uniform",
                 resident ? "resident" : "end to end");
        if (!race_wanted(title))
            continue;
        if (!where.locator)
            where = scene_make(settings->device, settings->small ? 6 : WORKLOAD_SIDE, graded);
        if (work->kind >= BUILD)
            race_tree(&where, work->kind, title, resident);
        else
            race_queries(&where, work->kind, title, query_count(settings, work), resident);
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
