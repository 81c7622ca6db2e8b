/* A device's own tree and its ways of searching, against the host's. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "fixtures.h"

/* From this many on, a batch is sorted, and if it is dense enough goes in packets. */
static int64_t full_batch(const test *t)
{
    return 1024 * t->info.compute_units;
}

static ferry_locator *on_host(box_list cells)
{
    ferry_device *cpu;
    CHECK_OK(ferry_device_create("cpu", NULL, &cpu));
    ferry_locator *locator = locator_of_bounds(cpu, cells);
    ferry_device_destroy(cpu);
    return locator;
}

static found hits_on_host(box_list cells, box_list boxes, const ferry_find_options *options)
{
    ferry_locator *locator = on_host(cells);
    found hits = find_all(locator, FERRY_SHAPE_BOX, array_of_boxes(boxes), options);
    ferry_locator_destroy(locator);
    return hits;
}

/* A box that finds every cell gives their order. */
static void check_order(const ferry_locator *locator, box_list cells)
{
    double everything[1][6] = {{-INFINITY, INFINITY, -INFINITY, INFINITY, -INFINITY, INFINITY}};
    box_list boxes = {everything, 1};
    check_same_hits(find_all(locator, FERRY_SHAPE_BOX, array_of_boxes(boxes), NULL),
                    hits_on_host(cells, boxes, NULL));
}

KERNEL_TEST(cells_have_the_hosts_order_on_every_terrain)
{
    for (terrain kind = TERRAIN_PLAIN; kind < TERRAINS; kind++) {
        box_list cells = random_cells(t, kind, test_awkward_size(t, t->small ? 60 : 40000));
        test_describe("terrain %d, %" PRId64 " cells", kind, cells.count);
        ferry_locator *locator = locator_of_bounds(t->device, cells);
        check_order(locator, cells);
        ferry_locator_destroy(locator);
    }
}

/* Each cell is a point in one of a few clusters, at one of four scales, or coincides with others.
 * So crowds are nested, lie side by side, and straddle work-groups. */
KERNEL_TEST(cells_have_the_hosts_order_in_crowds)
{
    int64_t count = t->small ? 300 : 50000;
    box_list cells = {test_alloc(count, sizeof *cells.sides), count};
    for (int64_t cell = 0; cell < count; cell++) {
        double cluster = (double)rng_between(&t->rng, 0, t->small ? 1 : 40);
        int64_t scale = rng_between(&t->rng, 0, 4);
        for (int low = 0; low < 6; low += 2)
            cells.sides[cell][low] = cells.sides[cell][low + 1] =
                cluster + (scale < 4 ? rng_uniform(&t->rng, 0, pow(1e-4, (double)scale)) : 0);
    }
    ferry_locator *locator = locator_of_bounds(t->device, cells);
    check_order(locator, cells);
    ferry_locator_destroy(locator);
}

/* The bulk is far from the origin, a stray is far beyond it, and some cells are rods. */
KERNEL_TEST(cells_have_the_hosts_order_among_rods_and_strays)
{
    for (int stray = 0; stray < 3; stray++) {
        test_describe("stray %d", stray);
        int64_t count = t->small ? 280 : 30000;
        box_list cells = {test_alloc(count, sizeof *cells.sides), count};
        for (int64_t cell = 0; cell < count; cell++) {
            for (int low = 0; low < 6; low += 2) {
                double length = rng_between(&t->rng, 0, 9) == 0 ? rng_uniform(&t->rng, 0, 3) : 0.01;
                cells.sides[cell][low] = 1e6 + rng_uniform(&t->rng, 0, 1);
                cells.sides[cell][low + 1] = cells.sides[cell][low] + length;
            }
        }
        if (stray > 0)
            cells.sides[5][2] = cells.sides[5][3] = stray == 1 ? -1e15 : 1e300;
        ferry_locator *locator = locator_of_bounds(t->device, cells);
        check_order(locator, cells);
        check_locator_has(t, locator, cells, t->small ? 3 : 50);
        ferry_locator_destroy(locator);
    }
}

/* The lattice ties everywhere. */
KERNEL_TEST(cells_dense_batches_give_the_hosts_hits)
{
    static const terrain kinds[] = {TERRAIN_LATTICE, TERRAIN_FAR, TERRAIN_GRADED};
    for (int round = 0; round < (t->small ? 1 : 3); round++) {
        test_describe("terrain %d", kinds[round]);
        box_list cells = random_cells(t, kinds[round], t->small ? 70 : 4 * full_batch(t) - 9);
        box_list boxes = random_boxes(t, cells, full_batch(t) + 5);
        /* Most are made small, or the hits would be too many. */
        for (int64_t query = 0; query < boxes.count; query++) {
            for (int low = 0; low < 6 && query % (boxes.count / 16) != 0; low += 2)
                boxes.sides[query][low + 1] = boxes.sides[query][low];
        }
        ferry_locator *locator = locator_of_bounds(t->device, cells);
        ferry_find_options options = FERRY_INIT(ferry_find_options, .ascending = round == 1);
        found expected = hits_on_host(cells, boxes, &options);
        check_same_hits(find_all(locator, FERRY_SHAPE_BOX, array_of_boxes(boxes), &options),
                        expected);
        ferry_locator_destroy(locator);
    }
}

/* The first and last boxes have more hits than their records hold. */
KERNEL_TEST(cells_long_lists_lie_between_short_ones)
{
    box_list cells = random_cells(t, TERRAIN_LATTICE, t->small ? 1200 : 20000);
    box_list boxes = random_boxes(t, cells, 4);
    for (int64_t query = 0; query < 4; query += 3)
        memcpy(boxes.sides[query], (double[]){-99, 99, -99, 99, -99, 99}, sizeof *boxes.sides);
    ferry_locator *locator = locator_of_bounds(t->device, cells);
    found hits = find_all(locator, FERRY_SHAPE_BOX, array_of_boxes(boxes), NULL);
    CHECK(hits.offsets[1] > 1024);
    check_same_hits(hits, hits_on_host(cells, boxes, NULL));
    ferry_locator_destroy(locator);
}

/* Small buffers make several blocks, and the later boxes find more than the room that was made. */
KERNEL_TEST(cells_resident_hits_grow_from_block_to_block)
{
    box_list cells = random_cells(t, TERRAIN_PLAIN, 90);
    box_list boxes = random_boxes(t, cells, 100);
    for (int64_t query = 70; query < 90; query++)
        memcpy(boxes.sides[query], (double[]){-2, 2, -2, 2, -2, 2}, sizeof *boxes.sides);
    ferry_find_options options = FERRY_INIT(ferry_find_options, .ascending = !t->small);
    found expected = hits_on_host(cells, boxes, &options);
    ferry_device *device = device_variant(t, 0, 4 * expected.offsets[boxes.count] + 64);
    ferry_locator *locator = locator_of_bounds(device, cells);
    options.resident = true;
    for (int round = 0; round < 2; round++)
        check_same_hits(find_all(locator, FERRY_SHAPE_BOX, array_of_boxes(boxes), &options),
                        expected);
    ferry_locator_destroy(locator);
    ferry_device_destroy(device);
}

TEST(cells_hits_on_a_queue_keep_to_their_capacity_and_give_the_true_count)
{
    box_list cells = random_cells(t, TERRAIN_PLAIN, t->small ? 40 : 3000);
    box_list boxes = random_boxes(t, cells, t->small ? 12 : 700);
    ferry_find_options options = FERRY_INIT(ferry_find_options, .ascending = true);
    found expected = hits_on_host(cells, boxes, &options);
    int64_t total = expected.offsets[boxes.count];
    ferry_locator *locator = locator_of_bounds(t->device, cells);
    ferry_array host = array_of_boxes(boxes);
    ferry_array queries;
    CHECK_OK(ferry_array_upload(t->device, &host, &queries));
    CHECK_OK(ferry_queue_create(t->device, &options.queue));
    const int64_t capacities[] = {0, total / 2, total, total + 9};
    for (int round = 0; round < 4; round++) {
        options.capacity = capacities[round];
        test_describe("capacity %" PRId64 " for %" PRId64, options.capacity, total);
        ferry_hits *hits;
        ferry_array ids;
        CHECK_OK(ferry_hits_create(&hits));
        CHECK_OK(ferry_locator_find(locator, FERRY_SHAPE_BOX, &queries, &options, hits));
        CHECK_OK(ferry_queue_finish(options.queue));

        ferry_array offsets;
        CHECK_OK(ferry_hits_get(hits, &offsets, &ids));
        CHECK(offsets.buffer && ids.buffer && ids.shape[0] == options.capacity);
        ferry_array copy = vector_of(test_alloc(boxes.count + 1, 8), FERRY_INT64, boxes.count + 1);
        CHECK_OK(ferry_array_copy(&offsets, &copy));
        CHECK(memcmp(copy.data, expected.offsets, (size_t)(boxes.count + 1) * 8) == 0);
        int64_t whole = boxes.count;
        while (expected.offsets[whole] > options.capacity)
            whole--;
        ids.shape[0] = expected.offsets[whole];
        copy = vector_of(test_alloc(ids.shape[0], 4), FERRY_INT32, ids.shape[0]);
        CHECK_OK(ferry_array_copy(&ids, &copy));
        CHECK(memcmp(copy.data, expected.ids, (size_t)ids.shape[0] * 4) == 0);
        ferry_hits_destroy(hits);
    }

    const ferry_status refused = FERRY_ERROR_ARGUMENT;
    ferry_hits *hits;
    CHECK_OK(ferry_hits_create(&hits));
    options.capacity = -1;
    CHECK_FAILS(ferry_locator_find(locator, FERRY_SHAPE_BOX, &queries, &options, hits), refused,
                "capacity is -1");
    ferry_queue_destroy(options.queue);
    options = FERRY_INIT(ferry_find_options, .capacity = 5);
    CHECK_FAILS(ferry_locator_find(locator, FERRY_SHAPE_BOX, &queries, &options, hits), refused,
                "no queue");
    ferry_hits_destroy(hits);
    ferry_buffer_destroy(queries.buffer);
    ferry_locator_destroy(locator);
}

/* Builds from resident copies of all the arrays. */
static ferry_status create_resident(test *t, ferry_mesh mesh, ferry_locator **locator)
{
    ferry_array *arrays[] = {&mesh.points, &mesh.connectivity, &mesh.offsets, &mesh.types};
    for (int i = 0; i < 4; i++) {
        ferry_array host = *arrays[i];
        if (host.type != 0)
            CHECK_OK(ferry_array_upload(t->device, &host, arrays[i]));
    }
    ferry_status status = ferry_locator_create(t->device, &mesh, NULL, locator);
    for (int i = 0; i < 4; i++)
        ferry_buffer_destroy(arrays[i]->buffer);
    return status;
}

static void check_refused(test *t, const test_mesh *mesh, const char *words)
{
    ferry_locator *locator;
    CHECK_FAILS(create_resident(t, describe_mesh(mesh), &locator), FERRY_ERROR_ARGUMENT, words);
}

TEST(cells_bad_resident_meshes_are_refused_with_the_place)
{
    test_mesh mesh = block_mesh(t, 0, 2, 0);
    mesh.points[5][2] = -NAN;
    check_refused(t, &mesh, "point 5 is");
    mesh.points[5][2] = 0;
    mesh.connectivity[mesh.offsets[7]] = mesh.point_count;
    check_refused(t, &mesh, "cell 7 uses point 35");
    mesh.connectivity[mesh.offsets[7]] = -1;
    check_refused(t, &mesh, "cell 7 uses point -1");
    mesh.connectivity[mesh.offsets[7]] = 0;
    mesh.offsets[3] = 2;
    check_refused(t, &mesh, "mesh.offsets[3] is 2");
    mesh.offsets[3] = INT64_MAX;
    check_refused(t, &mesh, "mesh.offsets[3] is");
    mesh.offsets[3] = 11;
    check_refused(t, &mesh, "cell 2 has 3 points");
}

TEST(cells_resident_indices_may_be_narrow_and_signed_or_not)
{
    enum {
        POINTS = 200
    };
    double(*points)[3] = test_alloc(POINTS, sizeof *points);
    for (int point = 0; point < POINTS; point++)
        memcpy(points[point], (double[]){point, point % 2, 0}, sizeof *points);
    const uint8_t corners[2][3] = {{1, 2, 3}, {150, 151, 152}};
    ferry_mesh mesh = FERRY_INIT(ferry_mesh, .points = matrix_of(points, FERRY_FLOAT64, POINTS, 3),
                                 .connectivity = matrix_of(corners, FERRY_UINT8, 2, 3),
                                 .cell_type = FERRY_CELL_TRIANGLE);
    ferry_locator *locator;
    CHECK_OK(create_resident(t, mesh, &locator));
    ferry_locator_info info = FERRY_EMPTY(ferry_locator_info);
    CHECK_OK(ferry_locator_get_info(locator, &info));
    /* The bounds are those of the cells, and not of all the points. */
    CHECK(info.cells == 2 && info.bounds[0] == 1 && info.bounds[1] == 152);
    ferry_locator_destroy(locator);

    mesh.connectivity.type = FERRY_INT8;
    CHECK_FAILS(create_resident(t, mesh, &locator), FERRY_ERROR_ARGUMENT, "uses point -106");
}

static void check_single_queries(test *t, const ferry_locator *locator, box_list cells)
{
    box_list boxes = random_boxes(t, cells, 8);
    found hits = find_all(locator, FERRY_SHAPE_BOX, array_of_boxes(boxes), NULL);
    check_exact_hits(cells, boxes, hits, false);
    int64_t *ids = test_alloc(cells.count, sizeof *ids);
    for (int64_t query = 0; query < boxes.count; query++) {
        int64_t count;
        CHECK_OK(ferry_locator_find_one(locator, FERRY_SHAPE_BOX, boxes.sides[query], 0, ids,
                                        cells.count, &count));
        CHECK(count == hits.offsets[query + 1] - hits.offsets[query]);
        for (int64_t i = 0; i < count; i++)
            CHECK(ids[i] == hits.ids[hits.offsets[query] + i]);
    }
}

static void refit_resident(test *t, ferry_locator *locator, ferry_array moved)
{
    ferry_array resident;
    CHECK_OK(ferry_array_upload(t->device, &moved, &resident));
    CHECK_OK(ferry_locator_refit(locator, &resident));
    ferry_buffer_destroy(resident.buffer);
}

TEST(cells_single_queries_follow_a_resident_mesh_as_it_moves)
{
    test_mesh mesh = block_mesh(t, 0, t->small ? 2 : 9, 0.2);
    ferry_locator *of_mesh;
    CHECK_OK(create_resident(t, describe_mesh(&mesh), &of_mesh));
    check_order(of_mesh, bounds_of_mesh(&mesh));
    ferry_locator *of_bounds = locator_of_bounds(t->device, bounds_of_mesh(&mesh));
    for (int step = 0; step < 2; step++) {
        check_single_queries(t, of_mesh, bounds_of_mesh(&mesh));
        check_single_queries(t, of_bounds, bounds_of_mesh(&mesh));
        for (int64_t point = 0; point < mesh.point_count; point++)
            mesh.points[point][step] = 1e6 - 3 * mesh.points[point][step] + mesh.points[point][2];
        refit_resident(t, of_mesh, describe_mesh(&mesh).points);
        refit_resident(t, of_bounds, array_of_boxes(bounds_of_mesh(&mesh)));
    }
    check_single_queries(t, of_mesh, bounds_of_mesh(&mesh));
    ferry_locator_destroy(of_mesh);
    ferry_locator_destroy(of_bounds);
}

static ferry_trace_counters traffic_of(ferry_trace *trace)
{
    ferry_trace_counters counters = FERRY_EMPTY(ferry_trace_counters);
    CHECK_OK(ferry_trace_get_counters(trace, &counters));
    return counters;
}

KERNEL_TEST(cells_of_a_resident_mesh_stay_there_until_a_single_query)
{
    enum {
        STATUS_BYTES = 128,
        HEADER_BYTES = 1024
    };
    test_mesh mesh = block_mesh(t, FERRY_CELL_TETRA, t->small ? 2 : 20, 0.2);
    ferry_trace *trace;
    ferry_device *device;
    ferry_device_options options = t->device_options;
    CHECK_OK(ferry_trace_create(NULL, &trace));
    options.trace = trace;
    CHECK_OK(ferry_device_create(t->info.name, &options, &device));
    ferry_mesh resident = FERRY_INIT(ferry_mesh, .cell_type = FERRY_CELL_TETRA);
    ferry_array points = describe_mesh(&mesh).points;
    ferry_array corners = matrix_of(mesh.connectivity, FERRY_INT64, mesh.cell_count, 4);
    CHECK_OK(ferry_array_upload(device, &points, &resident.points));
    CHECK_OK(ferry_array_upload(device, &corners, &resident.connectivity));
    int64_t uploaded = traffic_of(trace).upload_bytes;

    ferry_locator *locator;
    CHECK_OK(ferry_locator_create(device, &resident, NULL, &locator));
    CHECK(traffic_of(trace).download_bytes <= STATUS_BYTES);
    CHECK_OK(ferry_locator_refit(locator, &resident.points));
    CHECK(traffic_of(trace).download_bytes <= 2 * (int64_t)STATUS_BYTES);
    CHECK(traffic_of(trace).upload_bytes <= uploaded + HEADER_BYTES);

    int64_t fetched = 0;
    for (int round = 0; round < 2; round++) {
        int64_t count;
        CHECK_OK(ferry_locator_find_one(locator, FERRY_SHAPE_BOX, (double[]){0, 1, 0, 1, 0, 1}, 0,
                                        NULL, 0, &count));
        CHECK(count == mesh.cell_count);
        CHECK(round == 0 || traffic_of(trace).download_bytes == fetched);
        fetched = traffic_of(trace).download_bytes;
    }
    CHECK(fetched >= 24 * mesh.point_count);
    ferry_locator_destroy(locator);
    ferry_buffer_destroy(resident.points.buffer);
    ferry_buffer_destroy(resident.connectivity.buffer);
    ferry_device_destroy(device);
    ferry_trace_destroy(trace);
}
