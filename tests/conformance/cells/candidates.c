/* Candidates for points, segments, spheres and planes, and the search for the nearest cell. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "fixtures.h"

/* The definitions, in long double, for bounds widened by `margin`. */

static long double distance_to(const double *point, const double *bounds, long double margin)
{
    long double sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        long double below = (long double)bounds[2 * axis] - point[axis] - margin;
        long double above = (long double)point[axis] - bounds[2 * axis + 1] - margin;
        long double gap = below > 0 ? below : above > 0 ? above : 0;
        sum += gap * gap;
    }
    return sqrtl(sum);
}

static bool segment_touches(const double *ends, const double *bounds, long double margin)
{
    long double enter = 0;
    long double leave = 1;
    for (int axis = 0; axis < 3; axis++) {
        long double step = (long double)ends[3 + axis] - ends[axis];
        long double low = (long double)bounds[2 * axis] - ends[axis] - margin;
        long double high = (long double)bounds[2 * axis + 1] - ends[axis] + margin;
        if (step == 0 && (low > 0 || high < 0))
            return false;
        if (step == 0)
            continue;
        long double first = (step > 0 ? low : high) / step;
        long double last = (step > 0 ? high : low) / step;
        enter = first > enter ? first : enter;
        leave = last < leave ? last : leave;
    }
    return enter <= leave;
}

static bool plane_touches(const double *plane, const double *bounds, long double margin)
{
    long double lowest = 0;
    long double highest = 0;
    for (int axis = 0; axis < 3; axis++) {
        long double normal = plane[3 + axis];
        long double low = ((long double)bounds[2 * axis] - plane[axis] - margin) * normal;
        long double high = ((long double)bounds[2 * axis + 1] - plane[axis] + margin) * normal;
        lowest += normal > 0 ? low : high;
        highest += normal > 0 ? high : low;
    }
    return lowest <= 0 && highest >= 0;
}

static bool touches(ferry_shape shape, const double *query, const double *bounds,
                    long double margin)
{
    if (!box_finds(bounds, bounds))
        return false;
    if (shape == FERRY_SHAPE_SEGMENT)
        return segment_touches(query, bounds, margin);
    if (shape == FERRY_SHAPE_PLANE)
        return plane_touches(query, bounds, margin);
    return distance_to(query, bounds, margin) <= (shape == FERRY_SHAPE_SPHERE ? query[3] : 0);
}

static ferry_array array_of_queries(ferry_shape shape, const void *rows, int64_t count)
{
    ferry_array array = matrix_of(rows, FERRY_FLOAT64, count,
                                  shape == FERRY_SHAPE_POINT    ? 3
                                  : shape == FERRY_SHAPE_SPHERE ? 4
                                                                : 6);
    array.strides[0] = sizeof(double[6]);
    array.strides[1] = sizeof(double);
    return array;
}

static void random_corner(test *t, box_list cells, double *corner)
{
    const double *bounds;
    do
        bounds = cells.sides[rng_between(&t->rng, 0, cells.count - 1)];
    while (!box_finds(bounds, bounds));
    for (int axis = 0; axis < 3; axis++)
        corner[axis] = bounds[2 * axis + rng_between(&t->rng, 0, 1)];
}

/* Queries through the very corners of cells, many of them along an axis. */
static void random_query(test *t, ferry_shape shape, box_list cells, double size, double *query)
{
    random_corner(t, cells, query);
    random_corner(t, cells, query + 3);
    double length = pow(10, rng_uniform(&t->rng, -250, 250));
    int64_t free_axes = rng_between(&t->rng, shape == FERRY_SHAPE_PLANE, 7);
    for (int axis = 0; axis < 3; axis++) {
        bool free = free_axes >> axis & 1;
        if (shape == FERRY_SHAPE_PLANE)
            query[3 + axis] = free ? rng_uniform(&t->rng, -length, length) : 0;
        else if (!free)
            query[3 + axis] = query[axis];
    }
    if (shape == FERRY_SHAPE_SPHERE)
        query[3] = free_axes == 0 ? 0 : rng_uniform(&t->rng, 0, 0.3) * size;
}

/* Every cell that touches is listed, and none that would not with `slack` more of margin. */
static void check_candidates(ferry_shape shape, const double *query, box_list cells, double margin,
                             double slack, const int32_t *ids, int64_t count)
{
    int64_t next = 0;
    for (int64_t cell = 0; cell < cells.count; cell++) {
        bool listed = next < count && ids[next] == cell;
        next += listed;
        CHECK_THAT(listed ==
                       touches(shape, query, cells.sides[cell], listed ? margin + slack : margin),
                   "cell %" PRId64 " is %s", cell, listed ? "far from the query" : "missed");
    }
    CHECK(next == count);
}

static void check_terrain(test *t, terrain kind, double size)
{
    int64_t count = t->small ? 6 : 60;
    box_list cells = random_cells(t, kind, t->small ? 30 : 1000);
    ferry_locator *locator = locator_of_bounds(t->device, cells);
    double(*queries)[6] = test_alloc(count, sizeof *queries);
    for (ferry_shape shape = FERRY_SHAPE_POINT; shape <= FERRY_SHAPE_PLANE; shape++) {
        for (int64_t i = 0; i < count; i++)
            random_query(t, shape, cells, size, queries[i]);
        double margin = rng_between(&t->rng, 0, 2) == 0 ? size / 16 : 0;
        ferry_find_options options =
            FERRY_INIT(ferry_find_options, .margin = margin, .ascending = true);
        found hits = find_all(locator, shape, array_of_queries(shape, queries, count), &options);
        for (int64_t i = 0; i < count; i++) {
            test_describe("terrain %d, shape %d, margin %g, query %" PRId64, kind, shape, margin,
                          i);
            int64_t listed = hits.offsets[i + 1] - hits.offsets[i];
            check_candidates(shape, queries[i], cells, margin, size * 2e-5,
                             hits.ids + hits.offsets[i], listed);
            int64_t alone;
            CHECK_OK(ferry_locator_find_one(locator, shape, queries[i], margin, NULL, 0, &alone));
            CHECK(alone == listed || (t->info.runs_kernels && alone > 0));
        }
    }
    ferry_locator_destroy(locator);
}

TEST(cells_candidates_include_all_that_touch_even_at_no_margin)
{
    check_terrain(t, TERRAIN_LATTICE, 1);
    check_terrain(t, TERRAIN_FAR, 1);
    if (t->small)
        return;
    check_terrain(t, TERRAIN_PLAIN, 1);
    check_terrain(t, TERRAIN_FLAT, 1);
    check_terrain(t, TERRAIN_GRADED, 1);
    check_terrain(t, TERRAIN_OUTLIER, 1e200);
    check_terrain(t, TERRAIN_TINY, 0x1p-1023);
}

TEST(cells_candidates_of_extreme_queries_are_sensible)
{
    const double sides[3][6] = {{0, 1, 0, 1, 0, 1}, {2, 3, 0, 1, 0, 1}, {0, 1, 4, 5, 0, 1}};
    static const struct {
        ferry_shape shape;
        double query[6];
        int64_t hits;
    } cases[] = {
        {FERRY_SHAPE_POINT, {0.5, NAN, 0.5}, 0},
        {FERRY_SHAPE_POINT, {INFINITY, 0.5, 0.5}, 0},
        {FERRY_SHAPE_SPHERE, {0.5, 0.5, 0.5, -1}, 0},
        {FERRY_SHAPE_SPHERE, {0.5, 0.5, 0.5, NAN}, 0},
        {FERRY_SHAPE_SPHERE, {0.5, 0.5, 0.5, INFINITY}, 3},
        {FERRY_SHAPE_SPHERE, {1e300, -1e300, 1e300, 2e300}, 3},
        {FERRY_SHAPE_SEGMENT, {-1e300, 0.5, 0.5, 1e300, 0.5, 0.5}, 2},
        {FERRY_SHAPE_SEGMENT, {1.5, 0.5, 0.5, INFINITY, 0.5, 0.5}, 1},
        {FERRY_SHAPE_SEGMENT, {0.5, 0.5, 0.5, 0.5, 0.5, NAN}, 0},
        {FERRY_SHAPE_PLANE, {0.5, 0.5, 0.5, 0, 0, 0}, 0},
        {FERRY_SHAPE_PLANE, {0.5, 0.5, 0.5, 1, INFINITY, 0}, 0},
        {FERRY_SHAPE_PLANE, {0.5, 1e300, 0.5, 0x1p-1070, 0, 0}, 2},
        {FERRY_SHAPE_PLANE, {1e300, 0.5, 0.5, 1, 0, 0}, 0},
    };
    ferry_locator *locator = locator_of_bounds(t->device, (box_list){(double(*)[6])sides, 3});
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        test_describe("case %zu", i);
        found hits = find_all(locator, cases[i].shape,
                              array_of_queries(cases[i].shape, cases[i].query, 1), NULL);
        CHECK(hits.offsets[1] == cases[i].hits);
    }
    ferry_locator_destroy(locator);
}

struct closest {
    box_list cells;
    const double *point;
    double distance;
    int64_t visits;
};

static double measure(void *user, int64_t cell)
{
    struct closest *closest = user;
    double distance = (double)distance_to(closest->point, closest->cells.sides[cell], 0);
    closest->distance = fmin(closest->distance, distance);
    closest->visits++;
    return distance;
}

static double give_up(void *user, int64_t cell)
{
    measure(user, cell);
    return -1;
}

TEST(cells_nearest_visits_reach_the_closest_cell_in_a_few_steps)
{
    enum {
        POINTS = 100
    };
    box_list cells = random_cells(t, TERRAIN_PLAIN, 5000);
    ferry_locator *locator = locator_of_bounds(t->device, cells);
    int64_t visits = 0;
    for (int i = 0; i < POINTS; i++) {
        double point[3];
        for (int axis = 0; axis < 3; axis++)
            point[axis] = rng_uniform(&t->rng, -3, 3);
        struct closest all = {cells, point, INFINITY, 0};
        struct closest guided = all;
        struct closest near = all;
        struct closest stopped = all;
        for (int64_t cell = 0; cell < cells.count; cell++) {
            if (box_finds(cells.sides[cell], cells.sides[cell]))
                measure(&all, cell);
        }
        CHECK_OK(ferry_locator_visit_nearest(locator, point, INFINITY, measure, &guided));
        CHECK_OK(ferry_locator_visit_nearest(locator, point, all.distance * 0.99, measure, &near));
        CHECK_OK(ferry_locator_visit_nearest(locator, point, INFINITY, give_up, &stopped));
        CHECK(guided.distance == all.distance && stopped.visits == 1);
        CHECK(near.visits == 0 || all.distance < 1e-3);
        visits += guided.visits;
    }
    CHECK(visits < 10 * POINTS);
    ferry_locator_destroy(locator);
}
