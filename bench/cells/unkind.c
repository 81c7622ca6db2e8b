/* What unkind meshes cost beside a uniform one of as many cells, on any device; and how much of a
 * build the host's threads cannot share. */
#include "runners.h"

#include <math.h>
#include <string.h>
#include <time.h>

/* Each is made from the uniform mesh. */
typedef enum kind {
    UNIFORM,
    BOUNDARY_LAYER, /* cells thin by a factor of a million towards one wall */
    SLIVERS,        /* every cell is a thousand times as long as it is wide, in three directions */
    STRAY_POINT,    /* at 1e30 */
    STRAY_ORIGIN,   /* the mesh is at 4e6, but for one point at 0 */
    OUTLIERS,       /* one cell in a hundred is up to 1e12 away */
    COINCIDENT,     /* half of the cells are copies of one, and get half of the points */
    KINDS
} kind;

static const char *const names[KINDS] = {"uniform",         "boundary layer", "slivers",
                                         "a stray point",   "a stray origin", "outliers",
                                         "coincident cells"};

/* Gives a cell points of its own, after the mesh's others. */
static double *detach(tetra_mesh *mesh, int64_t cell)
{
    double *own = mesh->points + 3 * mesh->point_count;
    for (int corner = 0; corner < 4; corner++) {
        int64_t *point = &mesh->connectivity[4 * cell + corner];
        memcpy(own + 3 * corner, mesh->points + 3 * *point, 3 * sizeof *own);
        *point = mesh->point_count++;
    }
    return own;
}

static void make_sliver(double *corners, int along, double width, rng *random)
{
    for (int axis = 0; axis < 3; axis++) {
        double centre = rng_uniform(random, -1, 1);
        for (int corner = 0; corner < 4; corner++)
            corners[3 * corner + axis] =
                centre + (axis == along ? 1 : width) * (corner == (axis + 3 - along) % 3 + 1);
    }
}

static void distort(tetra_mesh *mesh, kind how)
{
    rng random = {6};
    double *roomy = workload_alloc(3 * (mesh->point_count + 4 * mesh->cell_count), sizeof *roomy);
    memcpy(roomy, mesh->points, (size_t)mesh->point_count * 3 * sizeof *roomy);
    free(mesh->points);
    mesh->points = roomy;
    for (int64_t i = 0; i < 3 * mesh->point_count; i++) {
        if (how == BOUNDARY_LAYER && i % 3 == 2)
            roomy[i] = pow(1e3, roomy[i] - 1);
        roomy[i] += how == STRAY_ORIGIN ? 4e6 : 0;
    }
    if (how == STRAY_POINT || how == STRAY_ORIGIN)
        roomy[0] = roomy[1] = roomy[2] = how == STRAY_POINT ? 1e30 : 0;
    for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
        if (how == SLIVERS)
            make_sliver(detach(mesh, cell), (int)(cell % 3), 1e-3, &random);
        if (how == COINCIDENT && cell >= mesh->cell_count / 2)
            memcpy(mesh->connectivity + 4 * cell,
                   mesh->connectivity + 4 * (mesh->cell_count / 2 - 1), 4 * sizeof(int64_t));
        if (how != OUTLIERS || cell % 100 != 0)
            continue;
        double *own = detach(mesh, cell);
        double away = pow(10, rng_uniform(&random, 2, 12));
        for (int axis = 0; axis < 3; axis++) {
            double shift = rng_uniform(&random, -away, away);
            for (int corner = 0; corner < 4; corner++)
                own[3 * corner + axis] += shift;
        }
    }
}

typedef struct course {
    scene where;
    point_batch points;
    point_batch few; /* for closest points and rays, which take longer */
    double (*boxes)[6];
    int64_t *counts;
    double (*directions)[3];
    double *distances;
} course;

/* Boxes of no size. Those on a pile would measure only its size, so they keep off it. */
static void place_boxes(course *own, kind how)
{
    tetra_mesh part = own->where.mesh;
    part.cell_count = how == COINCIDENT ? part.cell_count / 4 : part.cell_count;
    double *points = workload_points(&part, own->points.count);
    for (int64_t i = 0; i < 6 * own->points.count; i++)
        own->boxes[i / 6][i % 6] = points[i / 2];
    free(points);
}

static void run_counts(void *state)
{
    course *own = state;
    int64_t count = own->points.count;
    ferry_array boxes = {.data = own->boxes, .type = FERRY_FLOAT64, .rank = 2, .shape = {count, 6}};
    ferry_array counts = {.data = own->counts, .type = FERRY_INT64, .rank = 1, .shape = {count}};
    race_require(ferry_locator_count(own->where.locator, FERRY_SHAPE_BOX, &boxes, NULL, &counts));
}

static bool check_counts(void *state)
{
    const course *own = state;
    int64_t found = 0;
    for (int64_t cell = 0; cell < own->where.mesh.cell_count; cell++) {
        double bounds[6];
        tetra_bounds(&own->where.mesh, cell, bounds);
        bool overlaps = true;
        for (int low = 0; low < 6; low += 2)
            overlaps = overlaps && bounds[low] <= own->boxes[0][low] &&
                       own->boxes[0][low] <= bounds[low + 1];
        found += overlaps;
    }
    return own->counts[0] == found;
}

static void run_locate(void *state)
{
    run_points(&((course *)state)->points);
}

/* A stray point flattens its few cells, so that they cannot hold the points that were put there. */
static int64_t most_missed(const point_batch *batch)
{
    return batch->count / 1000 + 24 * batch->count / batch->where->mesh.cell_count + 1;
}

/* Cells overlap in some of the meshes, so any will do. */
static bool nearly_all_found(const point_batch *batch)
{
    int64_t missed = 0;
    for (int64_t i = 0; i < batch->count; i++)
        missed += batch->cells[i] < 0;
    return missed <= most_missed(batch);
}

static bool check_located(void *state)
{
    return nearly_all_found(&((const course *)state)->points);
}

static ferry_contacts contacts_of(const course *own)
{
    ferry_array distances = {
        .data = own->distances, .type = FERRY_FLOAT64, .rank = 1, .shape = {own->few.count}};
    return FERRY_INIT(ferry_contacts, .cells = own->few.locations.cells, .distances = distances);
}

static void run_closest(void *state)
{
    const course *own = state;
    ferry_contacts contacts = contacts_of(own);
    race_require(ferry_locator_closest(own->where.locator, &own->few.queries, NULL, &contacts));
}

/* The points are in the mesh, and so their own closest. */
static bool check_closest(void *state)
{
    const course *own = state;
    int64_t apart = 0;
    for (int64_t i = 0; i < own->few.count; i++)
        apart += own->distances[i] != 0;
    return apart <= most_missed(&own->few);
}

static void run_rays(void *state)
{
    const course *own = state;
    ferry_contacts contacts = contacts_of(own);
    ferry_array directions = own->few.queries;
    directions.data = own->directions;
    race_require(ferry_locator_intersect(own->where.locator, &own->few.queries, &directions, NULL,
                                         &contacts));
}

/* Each starts in a cell, and so must hit something. */
static bool check_rays(void *state)
{
    return nearly_all_found(&((const course *)state)->few);
}

static void run_course_build(void *state)
{
    run_build(&((course *)state)->where);
}

static bool check_build(void *state)
{
    run_counts(state);
    return check_counts(state);
}

static void open_course(course *own, const race_settings *settings, kind how)
{
    int64_t count = settings->small ? 512 : WORKLOAD_QUERIES;
    own->where = (scene){names[how], false, settings->device,
                         tetra_mesh_make(settings->small ? 6 : WORKLOAD_SIDE, false), NULL};
    distort(&own->where.mesh, how);
    run_build(&own->where);
    own->points = point_batch_make(&own->where, count, false);
    own->boxes = race_alloc(count, sizeof *own->boxes);
    own->counts = race_alloc(count, sizeof *own->counts);
    place_boxes(own, how);
    own->few = point_batch_make(&own->where, count / 20, false);
    own->directions = race_alloc(own->few.count, sizeof *own->directions);
    own->distances = race_alloc(own->few.count, sizeof *own->distances);
    rng random = {7};
    for (int64_t i = 0; i < 3 * own->few.count; i++)
        own->directions[i / 3][i % 3] = rng_uniform(&random, -1, 1);
}

static void race_kinds(course *courses, const char *title, double work, const char *unit,
                       void (*run)(void *), bool (*check)(void *))
{
    contender field[KINDS];
    for (kind how = UNIFORM; how < KINDS; how++)
        field[how] = (contender){names[how], run, check, &courses[how], 0};
    if (race_wanted(title))
        race_run(&(race){title, work / 1e6, unit, field, KINDS});
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* On two threads, whatever the caller does more than its helper is what it does alone. */
static void measure_serial_part(const race_settings *settings)
{
    ferry_device_options options = FERRY_INIT(ferry_device_options, .threads = 2);
    ferry_device *device;
    race_require(ferry_device_create("cpu", &options, &device));
    scene where = scene_make(device, settings->small ? 6 : WORKLOAD_SIDE, false);
    double parts[15];
    for (int round = 0; round < 15; round++) {
        ferry_locator_destroy(where.locator);
        where.locator = NULL;
        double all = -seconds_on(CLOCK_PROCESS_CPUTIME_ID);
        double caller = -seconds_on(CLOCK_THREAD_CPUTIME_ID);
        run_build(&where);
        caller += seconds_on(CLOCK_THREAD_CPUTIME_ID);
        all += seconds_on(CLOCK_PROCESS_CPUTIME_ID);
        parts[round] = (2 * caller - all) / all;
    }
    fprintf(stderr, "the serial part of a build on the host: %.1f%%\n",
            100 * race_median(parts, 15));
    scene_free(&where);
    ferry_device_destroy(device);
}

int main(int argc, char **argv)
{
    const race_settings *settings = race_begin(argc, argv);
    if (race_wanted("cells serial part"))
        measure_serial_part(settings);
    course courses[KINDS];
    for (kind how = UNIFORM; how < KINDS; how++)
        open_course(&courses[how], settings, how);
    double queries = (double)courses->points.count;
    race_kinds(courses, "cells unkind build", (double)courses->where.mesh.cell_count, "M cells/s",
               run_course_build, check_build);
    race_kinds(courses, "cells unkind boxes", queries, "M queries/s", run_counts, check_counts);
    race_kinds(courses, "cells unkind points", queries, "M queries/s", run_locate, check_located);
    double few = (double)courses->few.count;
    race_kinds(courses, "cells unkind closest", few, "M queries/s", run_closest, check_closest);
    race_kinds(courses, "cells unkind rays", few, "M queries/s", run_rays, check_rays);
    for (course *own = courses; own < courses + KINDS; own++) {
        point_batch_free(&own->points);
        point_batch_free(&own->few);
        scene_free(&own->where);
        free(own->boxes);
        free(own->counts);
        free(own->directions);
        free(own->distances);
    }
    return race_end();
}
