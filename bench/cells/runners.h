/* Ferry's side of the cell benchmarks, and the checks of anyone's results. */
#ifndef BENCH_CELLS_RUNNERS_H
#define BENCH_CELLS_RUNNERS_H

#include "race.h"
#include "workload.h"

FERRY_BEGIN_DECLS

/* A mesh and its locator. */
typedef struct scene {
    const char *name; /* "uniform" or "graded" */
    bool graded;
    ferry_device *device;
    tetra_mesh mesh;
    ferry_locator *locator;
} scene;

scene scene_make(ferry_device *device, int64_t side, bool graded);
void scene_free(scene *made);

/* Whether a sample of the boxes got what brute force finds, in any order. */
bool hits_are_exact(const tetra_mesh *mesh, const double *boxes, int64_t count,
                    const int64_t *offsets, const int32_t *ids);

/* These take a scene. A build replaces its locator. */
void run_build(void *state);
void run_refit(void *state);
bool check_locator(void *state);

typedef struct box_batch {
    const scene *where;
    int64_t count;
    double *boxes;
    ferry_array queries; /* the boxes, or a resident copy, and then the hits stay resident too */
    ferry_hits *hits;
    int64_t *offsets; /* what run_single_boxes leaves */
    int64_t *ids;
    int64_t capacity;
} box_batch;

box_batch box_batch_make(const scene *where, int64_t count, bool many, bool resident);
void box_batch_free(box_batch *batch);
void run_boxes(void *state);
bool check_boxes(void *state);
void run_single_boxes(void *state);
bool check_single_boxes(void *state);

typedef struct point_batch {
    const scene *where;
    int64_t count;
    double *points;
    int32_t *cells;
    ferry_array queries;
    ferry_locations locations;
} point_batch;

point_batch point_batch_make(const scene *where, int64_t count, bool resident);
void point_batch_free(point_batch *batch);
void run_points(void *state);
bool check_points(void *state);

FERRY_END_DECLS

#endif
