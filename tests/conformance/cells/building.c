/* Building and refitting, from good meshes, degenerate ones and bad ones. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "fixtures.h"

static ferry_locator_info info_of(const ferry_locator *locator)
{
    ferry_locator_info info = FERRY_EMPTY(ferry_locator_info);
    CHECK_OK(ferry_locator_get_info(locator, &info));
    return info;
}

static void check_mesh(test *t, const ferry_mesh *mesh, box_list cells)
{
    ferry_locator *locator;
    CHECK_OK(ferry_locator_create(t->device, mesh, NULL, &locator));
    check_locator_has(t, locator, cells, t->small ? 3 : 100);
    ferry_locator_destroy(locator);
}

/* The values as another integer type, at every `step`th place. */
static ferry_array as_type(const int64_t *values, int64_t count, ferry_type type, int64_t step)
{
    int64_t bytes = ferry_type_bytes(type);
    char *data = test_alloc(count * step, (size_t)bytes);
    for (int64_t i = 0; i < count; i++) {
        union {
            int8_t narrow;
            int16_t medium;
            int32_t wide;
            int64_t whole;
        } value = {.whole = values[i]};
        if (bytes == 1)
            value.narrow = (int8_t)values[i];
        else if (bytes == 2)
            value.medium = (int16_t)values[i];
        else if (bytes == 4)
            value.wide = (int32_t)values[i];
        memcpy(data + i * step * bytes, &value, (size_t)bytes);
    }
    ferry_array array = vector_of(data, type, count);
    array.strides[0] = step * bytes;
    return array;
}

TEST(cells_meshes_may_have_indices_of_any_type)
{
    test_mesh mesh = block_mesh(t, FERRY_CELL_WEDGE, 2, 0.2);
    for (ferry_type type = FERRY_UINT8; type <= FERRY_INT64; type++) {
        test_describe("%s", ferry_type_name(type));
        ferry_mesh typed = describe_mesh(&mesh);
        typed.connectivity = as_type(mesh.connectivity, 6 * mesh.cell_count, type, 1);
        typed.offsets = as_type(mesh.offsets, mesh.cell_count + 1, type, 3);
        check_mesh(t, &typed, bounds_of_mesh(&mesh));
    }
}

TEST(cells_meshes_may_be_tables_in_either_order_and_in_a_plane)
{
    test_mesh mesh = block_mesh(t, FERRY_CELL_TRIANGLE, t->small ? 3 : 120, 0.2);
    int64_t *columns = test_alloc(3 * mesh.cell_count, sizeof *columns);
    for (int64_t i = 0; i < 3 * mesh.cell_count; i++)
        columns[i % 3 * mesh.cell_count + i / 3] = mesh.connectivity[i];
    ferry_mesh table =
        FERRY_INIT(ferry_mesh, .points = describe_mesh(&mesh).points,
                   .connectivity = matrix_of(mesh.connectivity, FERRY_INT64, mesh.cell_count, 3));
    check_mesh(t, &table, bounds_of_mesh(&mesh));

    table.connectivity.data = columns;
    table.connectivity.strides[0] = 8;
    table.connectivity.strides[1] = 8 * mesh.cell_count;
    table.points.shape[1] = 2;
    table.points.strides[0] = 24;
    table.points.strides[1] = 8;
    table.cell_type = FERRY_CELL_TRIANGLE;
    check_mesh(t, &table, bounds_of_mesh(&mesh));
}

TEST(cells_of_any_type_and_size_take_part_in_box_queries)
{
    enum {
        POINT_SET = 41
    };
    test_mesh mesh = block_mesh(t, 0, t->small ? 2 : 7, 0.2);
    /* Cell 1 loses its points to cell 2, and the list is used from cell 1 on. */
    mesh.offsets[2] = mesh.offsets[1];
    mesh.types[2] = POINT_SET;
    mesh.offsets++;
    mesh.types++;
    mesh.cell_count--;
    ferry_mesh description = describe_mesh(&mesh);
    ferry_array *arrays[] = {&description.points, &description.connectivity, &description.offsets,
                             &description.types};
    for (int i = 0; i < 4; i++) {
        ferry_array host = *arrays[i];
        CHECK_OK(ferry_array_upload(t->device, &host, arrays[i]));
    }
    ferry_locator *locator;
    CHECK_OK(ferry_locator_create(t->device, &description, NULL, &locator));
    for (int i = 0; i < 4; i++)
        ferry_buffer_destroy(arrays[i]->buffer);

    check_locator_has(t, locator, bounds_of_mesh(&mesh), t->small ? 10 : 500);
    ferry_locator_info info = info_of(locator);
    CHECK(info.cells == mesh.cell_count && info.points == mesh.point_count &&
          info.unlocatable_cells == 1);
    for (int side = 0; side < 6; side++)
        CHECK(info.bounds[side] == side % 2);
    ferry_locator_destroy(locator);
}

TEST(cells_meshes_may_be_empty)
{
    ferry_mesh mesh = FERRY_INIT(ferry_mesh, .points = matrix_of(NULL, FERRY_FLOAT32, 0, 3),
                                 .connectivity = matrix_of(NULL, FERRY_INT32, 0, 4),
                                 .cell_type = FERRY_CELL_TETRA);
    ferry_locator *locator;
    CHECK_OK(ferry_locator_create(t->device, &mesh, NULL, &locator));
    check_locator_has(t, locator, (box_list){0}, 8);
    CHECK_OK(ferry_locator_refit(locator, &mesh.points));
    ferry_locator_info info = info_of(locator);
    CHECK(info.cells == 0 && info.bounds[0] > info.bounds[1]);

    int32_t cell = 7;
    ferry_array origin = matrix_of((double[3]){0}, FERRY_FLOAT64, 1, 3);
    ferry_locations locations =
        FERRY_INIT(ferry_locations, .cells = vector_of(&cell, FERRY_INT32, 1));
    CHECK_OK(ferry_locator_locate(locator, &origin, NULL, &locations));
    CHECK(cell == FERRY_OUTSIDE);
    ferry_locator_destroy(locator);
}

TEST(cells_may_all_coincide_a_million_times)
{
    int64_t count = t->small ? 100 : 1000000;
    const double corners[4][3] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    ferry_mesh mesh =
        FERRY_INIT(ferry_mesh, .points = matrix_of(corners, FERRY_FLOAT64, 4, 3),
                   .connectivity = matrix_of((int32_t[]){0, 1, 2, 3}, FERRY_INT32, count, 4),
                   .cell_type = FERRY_CELL_TETRA);
    mesh.connectivity.strides[1] = 4;
    ferry_locator *locator;
    CHECK_OK(ferry_locator_create(t->device, &mesh, NULL, &locator));
    const double boxes[2][6] = {{1, 2, 1, 2, 1, 2}, {1 + 0x1p-52, 2, 0, 1, 0, 1}};
    found hits = find_all(locator, FERRY_SHAPE_BOX, matrix_of(boxes, FERRY_FLOAT64, 2, 6), NULL);
    CHECK(hits.offsets[1] == count && hits.offsets[2] == count);
    uint8_t *seen = test_alloc(count, 1);
    for (int64_t i = 0; i < count; i++) {
        CHECK(seen[hits.ids[i]] != 1);
        seen[hits.ids[i]] = 1;
    }

    /* The limits on memory hold here as for any mesh of this size. */
    ferry_locator_info info = info_of(locator);
    CHECK(t->small || (info.tree_bytes <= 40 * count && info.exact_bytes <= 48 * count));
    CHECK(t->small || info.device_bytes <= 88 * count + info.geometry_bytes);
    CHECK((info.device_bytes > 0) == t->info.runs_kernels);
    ferry_locator_destroy(locator);
}

TEST(cells_in_crowds_within_crowds_are_all_found)
{
    box_list cells = random_cells(t, TERRAIN_GRADED, t->small ? 50 : 70000);
    cells.sides[0][1] = 1e9; /* so that nearly all share one key at first */
    ferry_device *device = device_variant(t, 3, 0);
    ferry_locator *locator = locator_of_bounds(device, cells);
    check_locator_has(t, locator, cells, t->small ? 6 : 60);
    ferry_locator_destroy(locator);
    ferry_device_destroy(device);
}

TEST(cells_refit_follows_moved_points_and_survives_bad_ones)
{
    test_mesh mesh = block_mesh(t, 0, t->small ? 2 : 18, 0.2);
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    for (int64_t point = 0; point < mesh.point_count; point++) {
        for (int axis = 0; axis < 3; axis++)
            mesh.points[point][axis] =
                -3e7 + 50 * sin(4 * mesh.points[point][axis]) + rng_uniform(&t->rng, 0, 1);
    }
    ferry_array moved = describe_mesh(&mesh).points;
    CHECK_OK(ferry_locator_refit(locator, &moved));
    box_list cells = bounds_of_mesh(&mesh);

    moved.shape[0]--;
    CHECK_FAILS(ferry_locator_refit(locator, &moved), FERRY_ERROR_ARGUMENT, "but the mesh has");
    moved.shape[0]++;
    mesh.points[0][0] = 0;
    mesh.points[mesh.point_count - 1][1] = NAN;
    CHECK_FAILS(ferry_locator_refit(locator, &moved), FERRY_ERROR_ARGUMENT, "finite");
    check_locator_has(t, locator, cells, t->small ? 10 : 200);
    ferry_locator_destroy(locator);
}

TEST(cells_refit_takes_any_new_bounds)
{
    int64_t count = t->small ? 21 : 1234;
    ferry_locator *locator = locator_of_bounds(t->device, random_cells(t, TERRAIN_PLAIN, count));
    for (terrain kind = TERRAIN_LATTICE; kind < TERRAINS; kind++) {
        test_describe("terrain %d", kind);
        box_list cells = random_cells(t, kind, count);
        ferry_array moved = array_of_boxes(cells);
        CHECK_OK(ferry_locator_refit(locator, &moved));
        moved.shape[0]--;
        CHECK_FAILS(ferry_locator_refit(locator, &moved), FERRY_ERROR_ARGUMENT,
                    "but the locator has");
        check_locator_has(t, locator, cells, t->small ? 4 : 200);
    }
    ferry_locator_destroy(locator);
}

static void check_refused(test *t, ferry_mesh mesh, ferry_status status, const char *words)
{
    ferry_locator *locator = (ferry_locator *)&mesh;
    CHECK_FAILS(ferry_locator_create(t->device, &mesh, NULL, &locator), status, words);
    CHECK(!locator);
}

TEST(cells_bad_meshes_are_refused_with_the_place)
{
    const ferry_status refused = FERRY_ERROR_ARGUMENT;
    test_mesh mesh = block_mesh(t, 0, 2, 0);
    const ferry_mesh good = describe_mesh(&mesh);

    mesh.points[5][2] = NAN;
    check_refused(t, good, refused, "point 5 is");
    mesh.points[5][2] = INFINITY;
    check_refused(t, good, refused, "finite");
    mesh.points[5][2] = 0;

    mesh.connectivity[mesh.offsets[7]] = mesh.point_count;
    check_refused(t, good, refused, "cell 7 uses point 35");
    mesh.connectivity[mesh.offsets[7]] = -1;
    check_refused(t, good, refused, "cell 7 uses point -1");
    mesh.connectivity[mesh.offsets[7]] = 0;

    mesh.offsets[3] = 2;
    check_refused(t, good, refused, "mesh.offsets[3] is 2");
    mesh.offsets[3] = 11;
    check_refused(t, good, refused, "cell 2 has 3 points");
    mesh.offsets[3] = 12;

    ferry_mesh bad = good;
    bad.connectivity.shape[0]--;
    check_refused(t, bad, refused, "within the");
    bad = good;
    bad.types.shape[0]--;
    check_refused(t, bad, refused, "mesh.types");
    bad.types = (ferry_array){0};
    bad.cell_type = 256;
    check_refused(t, bad, refused, "from 0 to 255");
    bad.offsets = (ferry_array){0};
    check_refused(t, bad, refused, "mesh.offsets");
    bad.connectivity = matrix_of(mesh.points, FERRY_FLOAT64, 2, 4);
    check_refused(t, bad, refused, "integers");
    bad.connectivity = matrix_of(mesh.connectivity, FERRY_INT64, (int64_t)FERRY_MAX_CELLS + 1, 4);
    bad.connectivity.literal_strides = true;
    check_refused(t, bad, FERRY_ERROR_LIMIT, "the limit is 2147483647");
}

TEST(cells_bad_bounds_are_refused_with_the_place)
{
    double sides[2][6] = {{0, 1, 0, 1, 0, 1}, {0, 1, 0, 1, 0, INFINITY}};
    ferry_array bounds = matrix_of(sides, FERRY_FLOAT64, 2, 6);
    ferry_locator *locator;
    CHECK_FAILS(ferry_locator_create_from_bounds(t->device, &bounds, NULL, &locator),
                FERRY_ERROR_ARGUMENT, "cell 1");
    sides[0][2] = NAN;
    CHECK_FAILS(ferry_locator_create_from_bounds(t->device, &bounds, NULL, &locator),
                FERRY_ERROR_ARGUMENT, "cell 0");
    bounds.shape[1] = 3;
    CHECK_FAILS(ferry_locator_create_from_bounds(t->device, &bounds, NULL, &locator),
                FERRY_ERROR_ARGUMENT, "[n, 6]");
}
