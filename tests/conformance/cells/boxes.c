/* Box queries, in each of their forms. */
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "fixtures.h"

#define ASCENDING (&FERRY_INIT(ferry_find_options, .ascending = true))

TEST(cells_boxes_equal_brute_force_on_every_terrain)
{
    for (int round = 0; round < (t->small ? 1 : 6) * TERRAINS; round++) {
        terrain kind = (terrain)(round % TERRAINS);
        box_list cells = random_cells(t, kind, test_awkward_size(t, t->small ? 70 : 5000));
        box_list boxes = random_boxes(t, cells, test_awkward_size(t, t->small ? 20 : 600));
        bool ascending = rng_between(&t->rng, 0, 1);
        test_describe("terrain %d, %" PRId64 " cells, %" PRId64 " boxes", kind, cells.count,
                      boxes.count);
        ferry_locator *locator = locator_of_bounds(t->device, cells);
        found hits =
            find_all(locator, FERRY_SHAPE_BOX, array_of_boxes(boxes), ascending ? ASCENDING : NULL);
        check_exact_hits(cells, boxes, hits, ascending);
        ferry_locator_destroy(locator);
    }
}

TEST(cells_boxes_find_everything_at_each_size_of_tree)
{
    static const int64_t sizes[] = {0, 1, 4, 5, 16, 17, 65, 256, 257, 4096, 4097};
    for (int i = 0; i < (t->small ? 7 : 11); i++) {
        test_describe("%" PRId64 " cells", sizes[i]);
        box_list cells = random_cells(t, TERRAIN_PLAIN, sizes[i]);
        box_list boxes = random_boxes(t, cells, 8);
        ferry_locator *locator = locator_of_bounds(t->device, cells);
        check_exact_hits(cells, boxes,
                         find_all(locator, FERRY_SHAPE_BOX, array_of_boxes(boxes), ASCENDING),
                         true);
        ferry_locator_destroy(locator);
    }
}

TEST(cells_boxes_may_be_none)
{
    box_list cells = random_cells(t, TERRAIN_PLAIN, 20);
    ferry_locator *locator = locator_of_bounds(t->device, cells);
    ferry_array none = matrix_of(NULL, FERRY_FLOAT64, 0, 6);
    CHECK(find_all(locator, FERRY_SHAPE_BOX, none, NULL).queries == 0);
    CHECK(
        find_all(locator, FERRY_SHAPE_BOX, none, &FERRY_INIT(ferry_find_options, .resident = true))
            .queries == 0);
    ferry_array counts = vector_of(NULL, FERRY_INT64, 0);
    CHECK_OK(ferry_locator_count(locator, FERRY_SHAPE_BOX, &none, NULL, &counts));
    ferry_locator_destroy(locator);
}

/* Large enough for the sorted, threaded path and for several blocks. The single queries are the
 * reference for all of it, and brute force for the start. */
TEST(cells_boxes_come_in_one_order_on_any_threads_and_one_at_a_time)
{
    test_mesh mesh = block_mesh(t, FERRY_CELL_TETRA, t->small ? 2 : 19, 0.2);
    box_list cells = bounds_of_mesh(&mesh);
    box_list boxes = random_boxes(t, cells, t->small ? 12 : 40009);
    ferry_device *devices[2] = {device_variant(t, 1, 0), device_variant(t, 3, 0)};
    ferry_locator *alone = locator_of_mesh(devices[0], &mesh);
    ferry_locator *shared = locator_of_mesh(devices[1], &mesh);
    found hits = find_all(shared, FERRY_SHAPE_BOX, array_of_boxes(boxes), NULL);
    check_same_hits(hits, find_all(alone, FERRY_SHAPE_BOX, array_of_boxes(boxes), NULL));

    int64_t *ids = test_alloc(cells.count, sizeof *ids);
    for (int64_t query = 0; query < boxes.count; query++) {
        int64_t count;
        CHECK_OK(ferry_locator_find_one(alone, FERRY_SHAPE_BOX, boxes.sides[query], 0, ids,
                                        cells.count, &count));
        CHECK(count == hits.offsets[query + 1] - hits.offsets[query]);
        for (int64_t i = 0; i < count; i++)
            CHECK(ids[i] == hits.ids[hits.offsets[query] + i]);
    }
    boxes.count = hits.queries = t->small ? 12 : 300;
    check_exact_hits(cells, boxes, hits, false);
    ferry_locator_destroy(alone);
    ferry_locator_destroy(shared);
    ferry_device_destroy(devices[0]);
    ferry_device_destroy(devices[1]);
}

TEST(cells_boxes_beyond_a_million_stay_in_the_callers_order)
{
    const double sides[3][6] = {{0, 1, 0, 1, 0, 1}, {1, 2, 0, 1, 0, 1}, {5, 6, 0, 1, 0, 1}};
    int64_t count = t->small ? 515 : (1 << 20) + 77;
    float(*boxes)[6] = test_alloc(count, sizeof *boxes);
    for (int64_t i = 0; i < count; i++) {
        float x = (float)(i % 7);
        memcpy(boxes[i], (float[]){x, x, 0, 0, 1, 1}, sizeof *boxes);
    }
    static const int64_t counts[7] = {1, 2, 1, 0, 0, 1, 1};
    static const int32_t firsts[7] = {0, 0, 1, -1, -1, 2, 2};
    ferry_locator *locator = locator_of_bounds(t->device, (box_list){(double(*)[6])sides, 3});
    found hits =
        find_all(locator, FERRY_SHAPE_BOX, matrix_of(boxes, FERRY_FLOAT32, count, 6), NULL);
    for (int64_t i = 0; i < count; i++) {
        CHECK(hits.offsets[i + 1] - hits.offsets[i] == counts[i % 7]);
        CHECK(counts[i % 7] != 1 || hits.ids[hits.offsets[i]] == firsts[i % 7]);
    }
    ferry_locator_destroy(locator);
}

/* Column-major floats, from the last row back. */
static ferry_array as_awkward_floats(box_list boxes)
{
    float *columns = test_alloc(6 * boxes.count, sizeof *columns);
    for (int64_t row = 0; row < boxes.count; row++) {
        for (int side = 0; side < 6; side++) {
            float rounded = (float)boxes.sides[row][side];
            columns[side * boxes.count + boxes.count - 1 - row] = rounded;
            boxes.sides[row][side] = rounded;
        }
    }
    ferry_array array = matrix_of(columns + boxes.count - 1, FERRY_FLOAT32, boxes.count, 6);
    array.strides[0] = -4;
    array.strides[1] = 4 * boxes.count;
    return array;
}

TEST(cells_boxes_and_bounds_may_be_floats_with_any_strides)
{
    for (int subnormal = 0; subnormal < 2; subnormal++) {
        box_list cells = random_cells(t, TERRAIN_LATTICE, t->small ? 40 : 700);
        for (int64_t cell = 0; cell < cells.count && subnormal; cell++) {
            for (int side = 0; side < 6; side++)
                cells.sides[cell][side] *= 0x1p-125;
        }
        ferry_array bounds = as_awkward_floats(cells);
        box_list boxes = random_boxes(t, cells, t->small ? 10 : 300);
        ferry_locator *locator;
        CHECK_OK(ferry_locator_create_from_bounds(t->device, &bounds, NULL, &locator));
        found hits = find_all(locator, FERRY_SHAPE_BOX, as_awkward_floats(boxes), NULL);
        check_exact_hits(cells, boxes, hits, false);
        ferry_locator_destroy(locator);
    }
}

static void check_counts(const ferry_array *counts, found hits)
{
    ferry_array host = vector_of(test_alloc(hits.queries, 8), FERRY_INT64, hits.queries);
    CHECK_OK(ferry_array_copy(counts, &host));
    for (int64_t query = 0; query < hits.queries; query++)
        CHECK(((int64_t *)host.data)[query] == hits.offsets[query + 1] - hits.offsets[query]);
}

TEST(cells_queries_hits_and_counts_may_each_be_resident)
{
    box_list cells = random_cells(t, TERRAIN_FAR, t->small ? 20 : 3000);
    box_list boxes = random_boxes(t, cells, t->small ? 10 : 1500);
    ferry_array host[3] = {array_of_boxes(boxes),
                           vector_of(test_alloc(boxes.count, 8), FERRY_INT64, boxes.count),
                           array_of_boxes(cells)};
    ferry_array resident[3];
    for (int i = 0; i < 3; i++)
        CHECK_OK(ferry_array_upload(t->device, &host[i], &resident[i]));
    ferry_locator *locator;
    CHECK_OK(ferry_locator_create_from_bounds(t->device, &resident[2], NULL, &locator));
    ferry_hits *hits;
    CHECK_OK(ferry_hits_create(&hits));

    for (int mix = 0; mix < 4; mix++) {
        test_describe("resident queries %d, results %d", mix & 1, mix >> 1);
        /* Each round skips one more query, so that what the last one left cannot pass. */
        box_list rest = {boxes.sides + mix, boxes.count - mix};
        ferry_array queries = mix & 1 ? resident[0] : array_of_boxes(rest);
        ferry_array counts = mix & 2 ? resident[1] : host[1];
        queries.offset = mix & 1 ? 48 * mix : 0;
        queries.shape[0] = counts.shape[0] = rest.count;
        ferry_find_options options =
            FERRY_INIT(ferry_find_options, .ascending = true, .resident = mix & 2);
        CHECK_OK(ferry_locator_find(locator, FERRY_SHAPE_BOX, &queries, &options, hits));
        ferry_array ids;
        CHECK_OK(ferry_hits_get(hits, NULL, &ids));
        CHECK((ids.buffer != NULL) == options.resident && (ids.data == NULL) == options.resident);
        found copy = copy_hits(hits);
        check_exact_hits(cells, rest, copy, true);
        CHECK_OK(ferry_locator_count(locator, FERRY_SHAPE_BOX, &queries, NULL, &counts));
        check_counts(&counts, copy);
    }
    ferry_locator_destroy(locator);
    ferry_hits_destroy(hits);
    for (int i = 0; i < 3; i++)
        ferry_buffer_destroy(resident[i].buffer);
}

/* The later boxes find so much that a block's ids do not fit the largest buffer. */
KERNEL_TEST(cells_results_larger_than_any_buffer_arrive_whole)
{
    box_list cells = random_cells(t, TERRAIN_PLAIN, t->small ? 30 : 500);
    box_list boxes = random_boxes(t, cells, t->small ? 28 : 1001);
    for (int64_t query = boxes.count / 2; query < boxes.count - 2; query++)
        memcpy(boxes.sides[query], (double[]){-2, 2, -2, 2, -2, 0.7}, sizeof *boxes.sides);
    ferry_device *device = device_variant(t, 0, 48 * cells.count + 64);
    ferry_locator *locator = locator_of_bounds(device, cells);
    found hits = find_all(locator, FERRY_SHAPE_BOX, array_of_boxes(boxes), NULL);
    check_exact_hits(cells, boxes, hits, false);

    ferry_array queries = array_of_boxes(boxes);
    ferry_array counts = vector_of(test_alloc(boxes.count, 8), FERRY_INT64, boxes.count);
    CHECK_OK(ferry_locator_count(locator, FERRY_SHAPE_BOX, &queries, NULL, &counts));
    check_counts(&counts, hits);

    ferry_hits *resident;
    CHECK_OK(ferry_hits_create(&resident));
    queries.shape[0] = cells.count;
    queries.data = boxes.sides[boxes.count / 2];
    queries.strides[1] = 8;
    ferry_find_options options = FERRY_INIT(ferry_find_options, .resident = true);
    CHECK_FAILS(ferry_locator_find(locator, FERRY_SHAPE_BOX, &queries, &options, resident),
                FERRY_ERROR_LIMIT, "in parts");
    CHECK(copy_hits(resident).queries == 0);
    ferry_hits_destroy(resident);
    ferry_locator_destroy(locator);

    ferry_array too_many = array_of_boxes(random_cells(t, TERRAIN_PLAIN, 2 * cells.count));
    CHECK_FAILS(ferry_locator_create_from_bounds(device, &too_many, NULL, &locator),
                FERRY_ERROR_LIMIT, "split the mesh");
    ferry_device_destroy(device);
}

struct assembly {
    found whole;
    int64_t max_hits;
    int64_t next;
    int64_t parts;
    int64_t most_parts;
};

static bool compare_part(void *user, int64_t first_query, const ferry_hits *hits)
{
    struct assembly *assembly = user;
    found part = copy_hits(hits);
    const int64_t *offsets = assembly->whole.offsets + first_query;
    int64_t total = part.offsets[part.queries];
    CHECK(first_query == assembly->next && part.queries >= 1);
    CHECK(total <= assembly->max_hits || part.queries == 1);
    for (int64_t query = 0; query <= part.queries; query++)
        CHECK(part.offsets[query] == offsets[query] - offsets[0]);
    CHECK(memcmp(part.ids, assembly->whole.ids + offsets[0], (size_t)total * sizeof *part.ids) ==
          0);
    assembly->next += part.queries;
    return ++assembly->parts < assembly->most_parts;
}

TEST(cells_parts_add_up_to_the_whole_within_their_limit)
{
    box_list cells = random_cells(t, TERRAIN_PLAIN, t->small ? 40 : 2000);
    ferry_array boxes = array_of_boxes(random_boxes(t, cells, t->small ? 10 : 400));
    ferry_locator *locator = locator_of_bounds(t->device, cells);
    struct assembly assembly = {find_all(locator, FERRY_SHAPE_BOX, boxes, NULL), cells.count / 2, 0,
                                0, INT64_MAX};
    CHECK_OK(ferry_locator_find_in_parts(locator, FERRY_SHAPE_BOX, &boxes, NULL, assembly.max_hits,
                                         compare_part, &assembly));
    CHECK(assembly.next == boxes.shape[0] && assembly.parts >= 3);

    assembly.next = assembly.parts = 0;
    assembly.most_parts = 2;
    CHECK_FAILS(ferry_locator_find_in_parts(locator, FERRY_SHAPE_BOX, &boxes, NULL,
                                            assembly.max_hits, compare_part, &assembly),
                FERRY_CANCELLED, "stopped");
    CHECK(assembly.parts == 2);
    ferry_locator_destroy(locator);
}

static bool stop_at_third(void *user, int64_t cell)
{
    int64_t *seen = user;
    seen[++seen[0]] = cell;
    return seen[0] < 3;
}

TEST(cells_one_query_keeps_to_its_capacity_and_can_stop)
{
    box_list cells = random_cells(t, TERRAIN_PLAIN, t->small ? 2000 : 20000);
    int64_t findable = 0;
    const double everything[6] = {-9, 9, -9, 9, -9, 9};
    for (int64_t cell = 0; cell < cells.count; cell++)
        findable += box_finds(everything, cells.sides[cell]);
    ferry_locator *locator = locator_of_bounds(t->device, cells);
    int64_t *ids = test_alloc(3, sizeof *ids);
    int64_t count;
    CHECK_OK(ferry_locator_find_one(locator, FERRY_SHAPE_BOX, everything, 0, NULL, 0, &count));
    CHECK(count == findable);
    CHECK_OK(ferry_locator_find_one(locator, FERRY_SHAPE_BOX, everything, 0, ids, 3, &count));
    CHECK(count == findable);
    int64_t *seen = test_alloc(4, sizeof *seen);
    seen[0] = 0;
    CHECK_OK(ferry_locator_visit(locator, FERRY_SHAPE_BOX, everything, 0, stop_at_third, seen));
    CHECK(seen[0] == 3 && memcmp(seen + 1, ids, 3 * sizeof *ids) == 0);
    ferry_locator_destroy(locator);
}

struct asker {
    const ferry_locator *locator;
    box_list boxes;
    ferry_hits *hits;
    int64_t single_total;
    bool failed;
};

static void *ask(void *user)
{
    struct asker *asker = user;
    ferry_array boxes = array_of_boxes(asker->boxes);
    for (int64_t query = 0; query < asker->boxes.count; query++) {
        int64_t count = 0;
        if (query % 256 == 0)
            asker->failed |= ferry_locator_find(asker->locator, FERRY_SHAPE_BOX, &boxes, NULL,
                                                asker->hits) != FERRY_OK;
        asker->failed |=
            ferry_locator_find_one(asker->locator, FERRY_SHAPE_BOX, asker->boxes.sides[query], 0,
                                   NULL, 0, &count) != FERRY_OK;
        asker->single_total += count;
    }
    return NULL;
}

TEST(cells_queries_may_run_on_several_threads_at_once)
{
    enum {
        ASKERS = 4
    };
    box_list cells = random_cells(t, TERRAIN_LATTICE, t->small ? 30 : 1500);
    ferry_locator *locator = locator_of_bounds(t->device, cells);
    struct asker askers[ASKERS];
    pthread_t threads[ASKERS];
    for (int i = 0; i < ASKERS; i++) {
        askers[i] = (struct asker){.locator = locator,
                                   .boxes = random_boxes(t, cells, t->small ? 8 : 1500)};
        CHECK_OK(ferry_hits_create(&askers[i].hits));
    }
    for (int i = 0; i < ASKERS; i++)
        CHECK(pthread_create(&threads[i], NULL, ask, &askers[i]) == 0);
    for (int i = 0; i < ASKERS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < ASKERS; i++) {
        found hits = copy_hits(askers[i].hits);
        CHECK(!askers[i].failed && askers[i].single_total == hits.offsets[hits.queries]);
        check_exact_hits(cells, askers[i].boxes, hits, false);
        ferry_hits_destroy(askers[i].hits);
    }
    ferry_locator_destroy(locator);
}

struct watcher {
    int64_t done;
    int64_t total;
    bool fell;
    bool cancels;
};

static bool watch(void *user, int64_t done, int64_t total)
{
    struct watcher *watcher = user;
    watcher->fell |= done < watcher->done;
    watcher->done = done;
    watcher->total = total;
    return !watcher->cancels;
}

TEST(cells_long_calls_report_progress_and_can_be_cancelled)
{
    box_list cells = random_cells(t, TERRAIN_PLAIN, t->small ? 20 : 900);
    ferry_array bounds = array_of_boxes(cells);
    ferry_array boxes = array_of_boxes(random_boxes(t, cells, t->small ? 6 : 3000));
    struct watcher watcher = {.cancels = true};
    ferry_locator_options building =
        FERRY_INIT(ferry_locator_options, .progress = {watch, &watcher});
    ferry_locator *locator;
    CHECK(ferry_locator_create_from_bounds(t->device, &bounds, &building, &locator) ==
          FERRY_CANCELLED);
    CHECK(!locator);
    watcher = (struct watcher){0};
    CHECK_OK(ferry_locator_create_from_bounds(t->device, &bounds, &building, &locator));
    CHECK(watcher.total > 0 && watcher.done == watcher.total && !watcher.fell);

    ferry_hits *hits;
    CHECK_OK(ferry_hits_create(&hits));
    ferry_find_options finding = FERRY_INIT(ferry_find_options, .progress = {watch, &watcher});
    watcher = (struct watcher){.cancels = true};
    CHECK(ferry_locator_find(locator, FERRY_SHAPE_BOX, &boxes, &finding, hits) == FERRY_CANCELLED);
    CHECK(copy_hits(hits).queries == 0);
    watcher = (struct watcher){0};
    CHECK_OK(ferry_locator_find(locator, FERRY_SHAPE_BOX, &boxes, &finding, hits));
    CHECK(watcher.done == boxes.shape[0] && watcher.total == watcher.done && !watcher.fell);
    check_same_hits(copy_hits(hits), find_all(locator, FERRY_SHAPE_BOX, boxes, NULL));
    ferry_hits_destroy(hits);
    ferry_locator_destroy(locator);
}

TEST(cells_bad_queries_are_refused_by_name)
{
    box_list cells = random_cells(t, TERRAIN_PLAIN, 5);
    ferry_locator *locator = locator_of_bounds(t->device, cells);
    ferry_hits *hits;
    CHECK_OK(ferry_hits_create(&hits));
    ferry_array boxes = array_of_boxes(cells);
    ferry_array integers = matrix_of(cells.sides, FERRY_INT64, 5, 6);
    ferry_array short_counts = vector_of(test_alloc(4, 8), FERRY_INT64, 4);
    const ferry_status refused = FERRY_ERROR_ARGUMENT;
    ferry_find_options wide = FERRY_INIT(ferry_find_options, .margin = 1);
    ferry_find_options unknown = FERRY_INIT(ferry_find_options, .margin = NAN);
    CHECK_FAILS(ferry_locator_find(NULL, FERRY_SHAPE_BOX, &boxes, NULL, hits), refused, "locator");
    CHECK_FAILS(ferry_locator_find(locator, FERRY_SHAPE_BOX, NULL, NULL, hits), refused, "queries");
    CHECK_FAILS(ferry_locator_find(locator, FERRY_SHAPE_BOX, &boxes, NULL, NULL), refused, "hits");
    CHECK_FAILS(ferry_locator_find(locator, (ferry_shape)6, &boxes, NULL, hits), refused, "shape");
    CHECK_FAILS(ferry_locator_find(locator, FERRY_SHAPE_SPHERE, &boxes, NULL, hits), refused,
                "[n, 4]");
    CHECK_FAILS(ferry_locator_find(locator, FERRY_SHAPE_BOX, &integers, NULL, hits), refused,
                "not int64");
    CHECK_FAILS(ferry_locator_find(locator, FERRY_SHAPE_BOX, &boxes, &wide, hits), refused,
                "take none");
    CHECK_FAILS(ferry_locator_find(locator, FERRY_SHAPE_PLANE, &boxes, &unknown, hits), refused,
                "margin");
    CHECK_FAILS(ferry_locator_count(locator, FERRY_SHAPE_BOX, &boxes, NULL, &short_counts), refused,
                "[5]");
    ferry_array one_count = vector_of(short_counts.data, FERRY_INT64, 5);
    one_count.literal_strides = true;
    CHECK_FAILS(ferry_locator_count(locator, FERRY_SHAPE_BOX, &boxes, NULL, &one_count), refused,
                "stride of 0");
    CHECK_FAILS(
        ferry_locator_find_in_parts(locator, FERRY_SHAPE_BOX, &boxes, NULL, 0, compare_part, NULL),
        refused, "max_hits");
    ferry_hits_destroy(hits);
    ferry_locator_destroy(locator);
}
