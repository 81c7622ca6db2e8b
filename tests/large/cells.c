/* Billions of hits, from a row of unit cubes in which each box holds all but the first few. */
#include <math.h>
#include <stdio.h>

#include "cells/workload.h"
#include "large.h"

/* Few enough that the tree stays in cache. */
#define CELLS 8192

/* This many boxes have more than 2^32 hits. */
#define BOXES 530000

static int64_t first_cell_of(int64_t box)
{
    return box % 101;
}

static ferry_array rows_of(void *data, ferry_type type, int64_t rows, int64_t columns)
{
    return (ferry_array){
        .data = data, .type = type, .rank = columns > 0 ? 2 : 1, .shape = {rows, columns}};
}

static ferry_array unit_cubes(int64_t count)
{
    double(*sides)[6] = large_zeroes(count * (int64_t)sizeof *sides);
    for (int64_t cube = 0; cube < count; cube++) {
        sides[cube][0] = (double)cube;
        sides[cube][1] = (double)cube + 1;
        sides[cube][3] = 1;
        sides[cube][5] = 1;
    }
    return rows_of(sides, FERRY_FLOAT64, count, 6);
}

static ferry_locator *row_of_cubes(ferry_device *device)
{
    ferry_array bounds = unit_cubes(CELLS);
    ferry_locator *locator;
    CHECK_OK(ferry_locator_create_from_bounds(device, &bounds, NULL, &locator));
    return locator;
}

static ferry_array nested_boxes(int64_t count)
{
    ferry_array boxes = unit_cubes(count);
    double(*sides)[6] = boxes.data;
    for (int64_t box = 0; box < count; box++) {
        sides[box][0] = (double)first_cell_of(box) + 0.5;
        sides[box][1] = INFINITY;
    }
    return boxes;
}

static int64_t sum_below(int64_t end)
{
    return end * (end - 1) / 2;
}

static int64_t hits_of_first(int64_t boxes)
{
    int64_t hits = 0;
    for (int64_t box = 0; box < boxes; box++)
        hits += CELLS - first_cell_of(box);
    return hits;
}

/* Checks each list's length and sum, and returns the number of lists. */
static int64_t check_hits(const ferry_hits *hits, int64_t first_box)
{
    ferry_array offset_array;
    ferry_array id_array;
    CHECK_OK(ferry_hits_get(hits, &offset_array, &id_array));
    const int64_t *offsets = offset_array.data;
    const int32_t *ids = id_array.data;
    int64_t count = offset_array.shape[0] - 1;
    CHECK(offsets[0] == 0 && offsets[count] == id_array.shape[0]);
    for (int64_t i = 0; i < count; i++) {
        int64_t box = first_box + i;
        CHECK_THAT(offsets[i + 1] - offsets[i] == CELLS - first_cell_of(box),
                   "box %" PRId64 " has the wrong count", box);
        int64_t sum = 0;
        for (int64_t hit = offsets[i]; hit < offsets[i + 1]; hit++)
            sum += ids[hit];
        CHECK_THAT(sum == sum_below(CELLS) - sum_below(first_cell_of(box)),
                   "box %" PRId64 " has the wrong cells", box);
    }
    return count;
}

static void check_counts(const ferry_array *counts)
{
    for (int64_t box = 0; box < counts->shape[0]; box++)
        CHECK_THAT(((const int64_t *)counts->data)[box] == CELLS - first_cell_of(box),
                   "box %" PRId64 " has the wrong count", box);
}

TEST_ON_CPU(cells_count_over_2_to_32_hits)
{
    CHECK(hits_of_first(BOXES) > TWO_TO_32);
    ferry_locator *locator = row_of_cubes(t->device);
    ferry_array boxes = nested_boxes(BOXES);
    ferry_array counts = rows_of(test_alloc(BOXES, 8), FERRY_INT64, BOXES, 0);
    peak_reset();
    CHECK_OK(ferry_locator_count(locator, FERRY_SHAPE_BOX, &boxes, NULL, &counts));
    CHECK_THAT(peak_growth() < 16 * MEGABYTE, "it took %" PRId64 " bytes", peak_growth());
    check_counts(&counts);
    ferry_locator_destroy(locator);
}

static bool check_part(void *user, int64_t first_box, const ferry_hits *hits)
{
    int64_t *boxes_seen = user;
    CHECK(first_box == *boxes_seen);
    *boxes_seen += check_hits(hits, first_box);
    return true;
}

TEST_ON_CPU(cells_list_over_2_to_32_hits_in_bounded_parts)
{
    const int64_t max_hits = 1 << 23;
    ferry_locator *locator = row_of_cubes(t->device);
    ferry_array boxes = nested_boxes(BOXES);
    int64_t boxes_seen = 0;
    peak_reset();
    CHECK_OK(ferry_locator_find_in_parts(locator, FERRY_SHAPE_BOX, &boxes, NULL, max_hits,
                                         check_part, &boxes_seen));
    CHECK(boxes_seen == BOXES);
    CHECK_THAT(peak_growth() < 6 * max_hits + 16 * MEGABYTE, "it took %" PRId64 " bytes",
               peak_growth());
    ferry_locator_destroy(locator);
}

TEST_ON_CPU(cells_hold_over_2_to_32_bytes_of_hits)
{
    const int64_t count = 132000;
    CHECK(4 * hits_of_first(count) > TWO_TO_32);
    ferry_locator *locator = row_of_cubes(t->device);
    ferry_array boxes = nested_boxes(count);
    ferry_hits *hits;
    CHECK_OK(ferry_hits_create(&hits));
    CHECK_OK(ferry_locator_find(locator, FERRY_SHAPE_BOX, &boxes, NULL, hits));
    CHECK(check_hits(hits, 0) == count);
    ferry_hits_destroy(hits);
    ferry_locator_destroy(locator);
}

/* The refusal names the size of the ids, and so shows the total that the device's scan made. */
TEST_ON_KERNELS(cells_sum_over_2_to_32_hits)
{
    ferry_device_options options = t->device_options;
    options.max_buffer_bytes = 1024 * MEGABYTE;
    ferry_device *device;
    CHECK_OK(ferry_device_create(t->info.name, &options, &device));
    ferry_locator *locator = row_of_cubes(device);
    ferry_array boxes = nested_boxes(BOXES);
    ferry_hits *hits;
    CHECK_OK(ferry_hits_create(&hits));

    char size[64];
    snprintf(size, sizeof size, " %" PRId64 " bytes", 4 * hits_of_first(BOXES));
    ferry_find_options resident = FERRY_INIT(ferry_find_options, .resident = true);
    CHECK_FAILS(ferry_locator_find(locator, FERRY_SHAPE_BOX, &boxes, &resident, hits),
                FERRY_ERROR_LIMIT, size);
    ferry_hits_destroy(hits);
    ferry_locator_destroy(locator);
    ferry_device_destroy(device);
}

static void check_spread_boxes(test *t, const ferry_locator *locator, int axis, bool resident)
{
    const int64_t count = 8;
    ferry_array boxes = nested_boxes(count);
    ferry_array counts = rows_of(test_alloc(count, 8), FERRY_INT64, count, 0);
    ferry_array far_boxes = large_spread(t, &boxes, axis, resident);
    ferry_array far_counts = large_spread(t, &counts, 0, resident);
    CHECK_OK(ferry_locator_count(locator, FERRY_SHAPE_BOX, &far_boxes, NULL, &far_counts));
    CHECK_OK(ferry_array_copy(&far_counts, &counts));
    check_counts(&counts);

    ferry_hits *hits;
    CHECK_OK(ferry_hits_create(&hits));
    CHECK_OK(ferry_locator_find(locator, FERRY_SHAPE_BOX, &far_boxes, NULL, hits));
    CHECK(check_hits(hits, 0) == count);
    ferry_hits_destroy(hits);
    large_release();
}

TEST_ON_BOTH(cells_reach_boxes_and_counts_past_2_to_32_bytes)
{
    ferry_locator *locator = row_of_cubes(t->device);
    for (int resident = 0; resident <= t->info.runs_kernels; resident++)
        for (int axis = 0; axis < 2; axis++)
            check_spread_boxes(t, locator, axis, resident);
    ferry_locator_destroy(locator);
}

TEST_ON_BOTH(cells_reach_points_and_locations_past_2_to_32_bytes)
{
    enum {
        POINTS = 200
    };
    tetra_mesh block = tetra_mesh_make(8, false);
    ferry_mesh mesh =
        FERRY_INIT(ferry_mesh, .cell_type = FERRY_CELL_TETRA,
                   .points = rows_of(block.points, FERRY_FLOAT64, block.point_count, 3),
                   .connectivity = rows_of(block.connectivity, FERRY_INT64, block.cell_count, 4));
    ferry_locator *locator;
    CHECK_OK(ferry_locator_create(t->device, &mesh, NULL, &locator));
    double xyz[POINTS][3];
    int64_t wanted[POINTS];
    for (int point = 0; point < POINTS; point++)
        wanted[point] = tetra_sample(&block, &t->rng, xyz[point]);
    tetra_mesh_free(&block);

    int64_t found[POINTS] = {0};
    ferry_array points = rows_of(xyz, FERRY_FLOAT64, POINTS, 3);
    ferry_array cells = rows_of(found, FERRY_INT64, POINTS, 0);
    ferry_array far_points = large_spread(t, &points, 0, t->info.runs_kernels);
    ferry_array far_cells = large_spread(t, &cells, 0, t->info.runs_kernels);
    CHECK_OK(ferry_locator_locate(locator, &far_points, NULL,
                                  &FERRY_INIT(ferry_locations, .cells = far_cells)));
    CHECK_OK(ferry_array_copy(&far_cells, &cells));
    for (int point = 0; point < POINTS; point++)
        CHECK_THAT(found[point] == wanted[point], "point %d is in the wrong cell", point);
    ferry_locator_destroy(locator);
}
