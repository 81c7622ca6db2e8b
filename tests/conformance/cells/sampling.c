/* Sampling fields. */
#include <math.h>
#include <string.h>

#include "specimens.h"

static ferry_status sample(const ferry_locator *locator, contacts *all, const ferry_field *fields,
                           int64_t count, const ferry_sample_options *options)
{
    ferry_array points = matrix_of(all->queries, FERRY_FLOAT64, all->count, 3);
    return ferry_locator_sample(locator, &points, fields, count, options, &all->outputs.cells);
}

/* The fields are the mesh's coordinates, and twice each cell's id. */
static void check_snapping(test *t, ferry_device *device, bool resident)
{
    test_mesh mesh = block_mesh(t, FERRY_CELL_TETRA, t->small ? 1 : 5, 0.2);
    ferry_locator *locator = locator_of_mesh(device, &mesh);
    float *doubled = test_alloc(mesh.cell_count, sizeof *doubled);
    for (int64_t cell = 0; cell < mesh.cell_count; cell++)
        doubled[cell] = (float)(2 * cell);
    contacts all = new_contacts(t->small ? 6 : 3000);
    for (int64_t i = 0; i < 3 * all.count; i++)
        all.queries[i / 3][i % 3] = rng_uniform(&t->rng, -0.2, 1.2);
    const ferry_field on_host[2] = {
        {describe_mesh(&mesh).points, all.outputs.points, false},
        {vector_of(doubled, FERRY_FLOAT32, mesh.cell_count), all.outputs.distances, true}};
    ferry_field fields[2] = {on_host[0], on_host[1]};
    for (int i = 0; i < 2 && resident; i++) {
        CHECK_OK(ferry_array_upload(device, &on_host[i].values, &fields[i].values));
        CHECK_OK(ferry_array_upload(device, &on_host[i].samples, &fields[i].samples));
    }
    ferry_sample_options options =
        FERRY_INIT(ferry_sample_options, .snap = 0.1, .fill = -7, .has_fill = true);
    CHECK_OK(sample(locator, &all, fields, 2, &options));
    for (int i = 0; i < 2 && resident; i++) {
        CHECK_OK(ferry_array_copy(&fields[i].samples, &on_host[i].samples));
        ferry_buffer_destroy(fields[i].values.buffer);
        ferry_buffer_destroy(fields[i].samples.buffer);
    }
    for (int64_t i = 0; i < all.count; i++) {
        double nearest[3];
        for (int axis = 0; axis < 3; axis++)
            nearest[axis] = fmin(fmax(all.queries[i][axis], 0), 1);
        if (distance_between(nearest, all.queries[i]) > 0.1)
            CHECK(all.cells[i] == FERRY_OUTSIDE && all.points[i][2] == -7 &&
                  all.distances[i] == -7);
        else
            CHECK(distance_between(nearest, all.points[i]) < 1e-13 &&
                  all.distances[i] == 2 * (double)all.cells[i]);
    }
    ferry_locator_destroy(locator);
}

TEST(cells_fields_are_sampled_inside_and_within_the_snap)
{
    check_snapping(t, t->device, false);
    check_snapping(t, t->device, true);
}

KERNEL_TEST(cells_fields_are_sampled_without_float64)
{
    ferry_device_options options = t->device_options;
    options.without_float64 = true;
    ferry_device *device;
    CHECK_OK(ferry_device_create(t->info.name, &options, &device));
    check_snapping(t, device, true);
    ferry_device_destroy(device);
}

/* One node's value is missing. The others keep theirs, and the middle of the cell has none. */
TEST(cells_missing_values_count_only_where_they_have_weight)
{
    test_mesh mesh = empty_mesh(specimen_count, 27 * specimen_count);
    double *values = test_alloc(27 * specimen_count, sizeof *values);
    contacts all = new_contacts(28 * specimen_count);
    for (int cell = 0; cell < specimen_count; cell++) {
        const specimen *kind = &specimens[cell];
        motion by = random_motion(t, (double[]){1, 0.5, 0.01}, (double[]){1e5 + 4 * cell, 0, 0});
        double(*nodes)[3] = add_cell(&mesh, kind->type, kind->count);
        for (int node = 0; node < kind->count; node++) {
            place_of(kind, node, nodes[node]);
            move_point(&by, nodes[node], nodes[node]);
            values[mesh.point_count - kind->count + node] = node == 1 ? NAN : (double)node;
        }
        move_point(&by,
                   (double[]){0.2, kind->dimension > 1 ? 0.15 : 0, kind->dimension > 2 ? 0.1 : 0},
                   all.queries[cell]);
    }
    memcpy(all.queries + specimen_count, mesh.points,
           (size_t)mesh.point_count * sizeof *mesh.points);
    all.count = all.outputs.cells.shape[0] = specimen_count + (t->small ? 30 : mesh.point_count);
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    ferry_field field = {vector_of(values, FERRY_FLOAT64, mesh.point_count),
                         vector_of(all.distances, FERRY_FLOAT64, all.count), false};
    CHECK_OK(sample(locator, &all, &field, 1, NULL));
    for (int64_t i = 0; i < all.count; i++) {
        double wanted = i < specimen_count ? NAN : values[i - specimen_count];
        CHECK(all.cells[i] >= 0);
        CHECK_THAT(isnan(wanted) ? isnan(all.distances[i]) : fabs(all.distances[i] - wanted) < 1e-5,
                   "type %d gave %g, not %g", mesh.types[all.cells[i]], all.distances[i], wanted);
    }
    ferry_locator_destroy(locator);
}

TEST(cells_that_are_blanked_are_found_only_by_their_bounds)
{
    test_mesh mesh = block_mesh(t, FERRY_CELL_VOXEL, 2, 0);
    const uint8_t ghosts[8] = {0, 32, 8, 1, 33, 0, 0, 0}; /* 1 is a copy of another piece's cell */
    ferry_mesh described = describe_mesh(&mesh);
    described.ghosts = vector_of(ghosts, FERRY_UINT8, 8);
    ferry_locator *locator;
    CHECK_OK(ferry_locator_create(t->device, &described, NULL, &locator));
    check_locator_has(t, locator, bounds_of_mesh(&mesh), 20);
    contacts all = new_contacts(8);
    for (int i = 0; i < 24; i++)
        all.queries[i / 3][i % 3] = 0.25 + 0.5 * (i / 3 >> i % 3 & 1);
    CHECK_OK(sample(locator, &all, NULL, 0, NULL));
    for (int cell = 0; cell < 8; cell++)
        CHECK(all.cells[cell] == (ghosts[cell] > 1 ? FERRY_OUTSIDE : cell));
    CHECK_OK(find_closest(locator, &all, INFINITY, false));
    for (int cell = 0; cell < 8; cell++)
        CHECK(all.distances[cell] == (ghosts[cell] > 1 ? 0.25 : 0));
    ferry_locator_destroy(locator);
}

TEST(cells_bad_fields_are_refused_by_name)
{
    const ferry_status refused = FERRY_ERROR_ARGUMENT;
    test_mesh mesh = block_mesh(t, FERRY_CELL_TETRA, 1, 0);
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    contacts all = new_contacts(2);
    ferry_field field = {describe_mesh(&mesh).points, all.outputs.distances, false};
    CHECK_FAILS(sample(locator, &all, &field, 1, NULL), refused, "fields[0].samples");
    field.on_cells = true;
    CHECK_FAILS(sample(locator, &all, &field, 1, NULL), refused, "a row for each cell");
    field.values.type = FERRY_INT64;
    CHECK_FAILS(sample(locator, &all, &field, 1, NULL), refused, "float32 or float64");
    CHECK_FAILS(sample(locator, &all, NULL, 1, NULL), refused, "fields is NULL");
    ferry_sample_options options = FERRY_INIT(ferry_sample_options, .snap = -1);
    CHECK_FAILS(sample(locator, &all, NULL, 0, &options), refused, "snap is -1");
    ferry_locator_destroy(locator);
}
