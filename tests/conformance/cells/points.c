/* Locating points. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "fixtures.h"

static const int solid_types[] = {FERRY_CELL_TETRA, FERRY_CELL_VOXEL,   FERRY_CELL_HEXAHEDRON,
                                  FERRY_CELL_WEDGE, FERRY_CELL_PYRAMID, 0};
static const int all_types[] = {FERRY_CELL_TETRA, FERRY_CELL_VOXEL,   FERRY_CELL_HEXAHEDRON,
                                FERRY_CELL_WEDGE, FERRY_CELL_PYRAMID, FERRY_CELL_TRIANGLE,
                                FERRY_CELL_PIXEL, FERRY_CELL_QUAD,    0};
enum {
    SOLID_TYPES = 6,
    ALL_TYPES = 9
};

/* The definition: VTK's interpolation functions. */
static void weights_at(int type, const double *at, double weights[8])
{
    double r = at[0];
    double s = at[1];
    double t = at[2];
    double a = 1 - r;
    double b = 1 - s;
    double c = 1 - t;
    const double table[][8] = {
        [FERRY_CELL_TRIANGLE] = {a - s, r, s},
        [FERRY_CELL_PIXEL] = {a * b, r * b, a * s, r * s},
        [FERRY_CELL_QUAD] = {a * b, r * b, r * s, a * s},
        [FERRY_CELL_TETRA] = {a - s - t, r, s, t},
        [FERRY_CELL_VOXEL] = {a * b * c, r * b * c, a * s * c, r * s * c, a * b * t, r * b * t,
                              a * s * t, r * s * t},
        [FERRY_CELL_HEXAHEDRON] = {a * b * c, r * b * c, r * s * c, a * s * c, a * b * t, r * b * t,
                                   r * s * t, a * s * t},
        [FERRY_CELL_WEDGE] = {(a - s) * c, r * c, s * c, (a - s) * t, r * t, s * t},
        [FERRY_CELL_PYRAMID] = {a * b * c, r * b * c, r * s * c, a * s * c, t},
    };
    memcpy(weights, table[type], sizeof table[type]);
}

static void point_at(const test_mesh *mesh, int64_t cell, const double *weights, double *point)
{
    for (int axis = 0; axis < 3; axis++) {
        const int64_t *corners = mesh->connectivity + mesh->offsets[cell];
        double first = mesh->points[corners[0]][axis];
        double shift = 0;
        for (int64_t k = 1; k < mesh->offsets[cell + 1] - mesh->offsets[cell]; k++)
            shift += weights[k] * (mesh->points[corners[k]][axis] - first);
        point[axis] = first + shift;
    }
}

/* A random point of a cell: well inside it, or else often on its faces, edges and vertices. */
static void sample_cell(test *t, const test_mesh *mesh, int64_t cell, bool inner, double *point)
{
    double weights[8];
    for (bool inside = false; !inside;) {
        double at[3];
        for (int axis = 0; axis < 3; axis++)
            at[axis] = inner || rng_between(&t->rng, 0, 2) == 0
                           ? rng_uniform(&t->rng, 0.05, 0.95)
                           : (double)rng_between(&t->rng, 0, 2) / 2;
        weights_at(mesh->types[cell], at, weights);
        inside = weights[0] >= (inner ? 1e-2 : 0);
        for (int k = 0; k < 8; k++)
            inside = inside && weights[k] >= 0;
    }
    point_at(mesh, cell, weights, point);
}

typedef struct located {
    int64_t count;
    double (*points)[3];
    int64_t *cells;
    double (*parametric)[3];
    double (*weights)[8];
    int32_t (*corners)[8];
    ferry_array queries;
    ferry_locations outputs;
} located;

static located new_points(int64_t count)
{
    located all = {
        .count = count,
        .points = test_alloc(count, sizeof *all.points),
        .cells = test_alloc(count, sizeof *all.cells),
        .parametric = test_alloc(count, sizeof *all.parametric),
        .weights = test_alloc(count, sizeof *all.weights),
        .corners = test_alloc(count, sizeof *all.corners),
    };
    all.queries = matrix_of(all.points, FERRY_FLOAT64, count, 3);
    all.outputs = FERRY_INIT(ferry_locations, .cells = vector_of(all.cells, FERRY_INT64, count),
                             .parametric = matrix_of(all.parametric, FERRY_FLOAT64, count, 3),
                             .weights = matrix_of(all.weights, FERRY_FLOAT64, count, 8),
                             .corners = matrix_of(all.corners, FERRY_INT32, count, 8));
    return all;
}

static void locate(const ferry_locator *locator, located *all, double tolerance)
{
    ferry_locate_options options =
        FERRY_INIT(ferry_locate_options, .tolerance = tolerance, .has_tolerance = true);
    CHECK_OK(ferry_locator_locate(locator, &all->queries, &options, &all->outputs));
}

/* What rounding may do to a weight. */
#define PRECISION 1e-11

/* The cell holds the point: its weights are the definition's, none is negative, and they give the
 * point back. */
static void check_held(const test_mesh *mesh, box_list bounds, const located *all, int64_t i,
                       double precision)
{
    int64_t cell = all->cells[i];
    CHECK_THAT(cell >= 0 && cell < mesh->cell_count, "point %" PRId64 " got %" PRId64, i, cell);
    double weights[8];
    weights_at(mesh->types[cell], all->parametric[i], weights);
    for (int k = 0; k < 8; k++) {
        int64_t entry = mesh->offsets[cell] + k;
        CHECK(fabs(all->weights[i][k] - weights[k]) <= precision);
        CHECK_THAT(weights[k] >= -precision, "point %" PRId64 " has the weight %g", i, weights[k]);
        CHECK(all->corners[i][k] ==
              (entry < mesh->offsets[cell + 1] ? mesh->connectivity[entry] : -1));
    }
    double again[3];
    point_at(mesh, cell, weights, again);
    const double *sides = bounds.sides[cell];
    double size = sides[1] - sides[0] + sides[3] - sides[2] + sides[5] - sides[4];
    for (int axis = 0; axis < 3; axis++)
        CHECK(fabs(again[axis] - all->points[i][axis]) <= precision * size);
}

static test_mesh mesh_of_type(test *t, int type, int64_t side)
{
    bool upright = type == 0 || type == FERRY_CELL_VOXEL || type == FERRY_CELL_PIXEL;
    test_mesh mesh = block_mesh(t, type, side, upright ? 0 : 0.15);
    /* Sheared and bent, so that no face is along an axis and surfaces are not flat. */
    for (int64_t point = 0; point < mesh.point_count && !upright; point++) {
        double *at = mesh.points[point];
        at[2] += 0.3 * at[0] * at[1] + 0.2 * at[0];
        at[0] += 0.1 * at[2];
        at[1] -= 0.3 * at[0];
    }
    return mesh;
}

/* Half of the points are well inside known cells, and half are anywhere on them. */
static void check_mesh_points(test *t, ferry_device *device, const test_mesh *mesh, double noise)
{
    ferry_locator *locator = locator_of_mesh(device, mesh);
    located all = new_points(t->small ? 6 : 1500);
    int64_t *homes = test_alloc(all.count, sizeof *homes);
    for (int64_t i = 0; i < all.count; i++) {
        homes[i] = rng_between(&t->rng, 0, mesh->cell_count - 1);
        sample_cell(t, mesh, homes[i], i % 2 == 0, all.points[i]);
    }
    locate(locator, &all, 0);
    box_list bounds = bounds_of_mesh(mesh);
    for (int64_t i = 0; i < all.count; i++) {
        check_held(mesh, bounds, &all, i, PRECISION + noise);
        CHECK(i % 2 != 0 || all.cells[i] == homes[i]);

        ferry_location one;
        CHECK_OK(ferry_locator_locate_one(locator, all.points[i], 0, &one));
        CHECK(one.cell >= 0 &&
              one.corner_count == mesh->offsets[one.cell + 1] - mesh->offsets[one.cell]);
        for (int k = 0; k < 8 && i % 2 == 0; k++)
            CHECK(one.corners[k] == all.corners[i][k] &&
                  fabs(one.weights[k] - all.weights[i][k]) <= PRECISION);
    }
    ferry_locator_destroy(locator);
}

static void check_every_type(test *t, ferry_device *device)
{
    for (int i = 0; i < ALL_TYPES; i++) {
        test_describe("type %d", all_types[i]);
        test_mesh mesh = mesh_of_type(t, all_types[i], t->small ? 2 : test_awkward_size(t, 9));
        check_mesh_points(t, device, &mesh, 0);
    }
}

TEST(cells_points_inside_and_on_faces_edges_and_vertices_are_located)
{
    check_every_type(t, t->device);
}

static void check_far_meshes(test *t, ferry_device *device)
{
    for (int i = 0; i < ALL_TYPES; i += t->small ? 5 : 1) {
        test_describe("type %d, far from the origin", all_types[i]);
        test_mesh mesh = mesh_of_type(t, all_types[i], t->small ? 2 : 6);
        for (int64_t point = 0; point < mesh.point_count; point++) {
            for (int axis = 0; axis < 3; axis++)
                mesh.points[point][axis] += axis == 1 ? -7e5 : 4e6;
        }
        check_mesh_points(t, device, &mesh, 1e-6);
    }
}

TEST(cells_points_far_from_the_origin_are_located)
{
    check_far_meshes(t, t->device);
}

KERNEL_TEST(cells_points_are_located_without_float64)
{
    ferry_device_options options = t->device_options;
    options.without_float64 = true;
    ferry_device *device;
    CHECK_OK(ferry_device_create(t->info.name, &options, &device));
    check_every_type(t, device);
    check_far_meshes(t, device);
    ferry_device_destroy(device);
}

TEST(cells_points_in_a_large_batch_get_the_same_cells_on_any_threads)
{
    test_mesh mesh = mesh_of_type(t, FERRY_CELL_TETRA, t->small ? 2 : 15);
    box_list bounds = bounds_of_mesh(&mesh);
    located runs[2] = {new_points(t->small ? 20 : 20011), new_points(t->small ? 20 : 20011)};
    for (int64_t i = 0; i < runs[0].count; i++)
        sample_cell(t, &mesh, rng_between(&t->rng, 0, mesh.cell_count - 1), false,
                    runs[0].points[i]);
    runs[1].queries = runs[0].queries;
    for (int run = 0; run < 2; run++) {
        /* The second also has slots so small that the batch takes several. */
        ferry_device *device = device_variant(t, 1 + 2 * run, run * (48 * mesh.cell_count + 64));
        ferry_locator *locator = locator_of_mesh(device, &mesh);
        locate(locator, &runs[run], 0);
        for (int64_t i = 0; i < runs[0].count && run == 0; i++)
            check_held(&mesh, bounds, &runs[0], i, PRECISION);
        ferry_locator_destroy(locator);
        ferry_device_destroy(device);
    }
    size_t count = (size_t)runs[0].count;
    CHECK(memcmp(runs[0].cells, runs[1].cells, count * sizeof *runs->cells) == 0);
    CHECK(memcmp(runs[0].corners, runs[1].corners, count * sizeof *runs->corners) == 0);
    for (size_t i = 0; i < count; i++)
        CHECK(runs[0].weights[i][3] == runs[1].weights[i][3]);
}

/* Separate cubes whose sizes span six orders of magnitude, and points just off the face of each. */
TEST(cells_tolerance_scales_with_the_cell)
{
    enum {
        CUBES = 4
    };
    for (int which = 0; which < SOLID_TYPES - 1; which++) {
        test_describe("type %d", solid_types[which]);
        test_mesh cube = block_mesh(t, solid_types[which], 1, 0);
        int64_t entries = cube.offsets[cube.cell_count];
        double(*points)[3] = test_alloc(CUBES * cube.point_count, sizeof *points);
        int64_t *corners = test_alloc(CUBES * entries, sizeof *corners);
        located all = new_points(2 * CUBES);
        for (int copy = 0; copy < CUBES; copy++) {
            double size = pow(100, -copy);
            for (int64_t i = 0; i < 3 * cube.point_count; i++)
                points[copy * cube.point_count + i / 3][i % 3] =
                    (cube.points[i / 3][i % 3] + 1) * size;
            for (int64_t i = 0; i < entries; i++)
                corners[copy * entries + i] = copy * cube.point_count + cube.connectivity[i];
            memcpy(all.points[2 * copy], (double[]){2.002 * size, 1.6 * size, 1.3 * size},
                   sizeof *points);
            memcpy(all.points[2 * copy + 1], (double[]){2.03 * size, 1.6 * size, 1.3 * size},
                   sizeof *points);
        }
        ferry_mesh mesh = FERRY_INIT(
            ferry_mesh, .points = matrix_of(points, FERRY_FLOAT64, CUBES * cube.point_count, 3),
            .connectivity =
                matrix_of(corners, FERRY_INT64, CUBES * cube.cell_count, cube.offsets[1]),
            .cell_type = solid_types[which]);
        ferry_locator *locator;
        CHECK_OK(ferry_locator_create(t->device, &mesh, NULL, &locator));
        locate(locator, &all, 0.01);
        for (int64_t i = 0; i < all.count; i++)
            CHECK(i % 2 == 0 ? all.cells[i] >= 0 && all.cells[i] / cube.cell_count == i / 2
                             : all.cells[i] == FERRY_OUTSIDE);
        CHECK_OK(ferry_locator_locate(locator, &all.queries, NULL, &all.outputs));
        for (int64_t i = 0; i < all.count; i++)
            CHECK(all.cells[i] == FERRY_OUTSIDE);
        ferry_locator_destroy(locator);
    }
}

TEST(cells_tolerance_never_takes_a_point_from_the_cell_that_holds_it)
{
    test_mesh mesh = mesh_of_type(t, 0, t->small ? 2 : 5);
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    located all = new_points(mesh.cell_count);
    for (int64_t cell = 0; cell < mesh.cell_count; cell++)
        sample_cell(t, &mesh, cell, true, all.points[cell]);
    locate(locator, &all, 0.5);
    for (int64_t cell = 0; cell < mesh.cell_count; cell++)
        CHECK(all.cells[cell] == cell);
    ferry_locator_destroy(locator);
}

TEST(cells_tolerance_may_be_wide_around_a_twisted_cell)
{
    test_mesh mesh = mesh_of_type(t, FERRY_CELL_HEXAHEDRON, 1);
    for (int64_t i = 0; i < 3 * mesh.point_count; i++)
        mesh.points[i / 3][i % 3] += rng_uniform(&t->rng, -0.1, 0.1);
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    located all = new_points(t->small ? 3 : 300);
    for (int64_t i = 0; i < all.count; i++) {
        double at[3];
        double weights[8];
        for (int axis = 0; axis < 3; axis++)
            at[axis] = rng_uniform(&t->rng, 0, 1);
        at[i % 3] = i % 2 ? -0.2 : 1.2;
        weights_at(FERRY_CELL_HEXAHEDRON, at, weights);
        point_at(&mesh, 0, weights, all.points[i]);
    }
    locate(locator, &all, 0.21);
    for (int64_t i = 0; i < all.count; i++)
        CHECK(all.cells[i] == 0 && fabs(fabs(all.parametric[i][i % 3] - 0.5) - 0.7) < 1e-6);
    locate(locator, &all, 0.19);
    for (int64_t i = 0; i < all.count; i++)
        CHECK(all.cells[i] == FERRY_OUTSIDE);
    ferry_locator_destroy(locator);
}

TEST(cells_points_off_a_surface_or_not_finite_are_outside)
{
    test_mesh mesh = block_mesh(t, FERRY_CELL_QUAD, 4, 0);
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    const double points[5][3] = {
        {0.3, 0.3, 0.002}, {0.3, 0.3, -0.003}, {NAN, 0.3, 0}, {0.3, INFINITY, 0}, {1e300, 0, 0}};
    located all = new_points(5);
    memcpy(all.points, points, sizeof points);
    locate(locator, &all, 0.01);
    CHECK(all.cells[0] == 5 && all.parametric[0][2] == 0);
    for (int i = 1; i < 5; i++) {
        CHECK(all.cells[i] == FERRY_OUTSIDE);
        for (int k = 0; k < 8; k++)
            CHECK(all.weights[i][k] == 0 && all.corners[i][k] == -1 &&
                  all.parametric[i][k % 3] == 0);
    }
    ferry_locator_destroy(locator);
}

TEST(cells_without_volume_hold_nothing_and_hide_nothing)
{
    for (int which = 0; which < ALL_TYPES - 1; which++) {
        test_describe("type %d", all_types[which]);
        test_mesh mesh = block_mesh(t, all_types[which], 2, 0);
        /* Cell 0 becomes a needle along the diagonal of the mesh. */
        int64_t nodes = mesh.point_count > 27 ? 27 : 9;
        for (int64_t k = 0; k < mesh.offsets[1]; k++)
            mesh.connectivity[k] = k == 0 ? 0 : nodes - 1;
        ferry_locator *locator = locator_of_mesh(t->device, &mesh);
        located all = new_points(mesh.cell_count - 1);
        for (int64_t i = 0; i < all.count; i++)
            sample_cell(t, &mesh, i + 1, true, all.points[i]);
        locate(locator, &all, 0);
        for (int64_t i = 0; i < all.count; i++)
            CHECK(all.cells[i] == i + 1);
        ferry_locator_destroy(locator);
    }
}

TEST(cells_that_cannot_be_located_say_so)
{
    enum {
        LAGRANGE_HEXAHEDRON = 72
    };
    test_mesh mesh = block_mesh(t, FERRY_CELL_HEXAHEDRON, 2, 0);
    mesh.types[1] = LAGRANGE_HEXAHEDRON;
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    const double points[4][3] = {{0.5, 0.2, 0.2}, {2, 2, 2}, {0.7, 0.2, 0.2}, {0.8, 0.2, 0.2}};
    located all = new_points(4);
    memcpy(all.points, points, sizeof points);
    CHECK_FAILS(ferry_locator_locate(locator, &all.queries, NULL, &all.outputs),
                FERRY_ERROR_UNSUPPORTED, "point 2 may be");
    CHECK(strstr(ferry_last_error(), "type 72"));

    ferry_locate_options options = FERRY_INIT(ferry_locate_options, .allow_undecided = true);
    CHECK_OK(ferry_locator_locate(locator, &all.queries, &options, &all.outputs));
    CHECK(all.cells[0] == 0 && all.cells[1] == FERRY_OUTSIDE && all.cells[2] == FERRY_UNDECIDED);
    ferry_location one;
    CHECK_OK(ferry_locator_locate_one(locator, points[2], 0, &one));
    CHECK(one.cell == FERRY_UNDECIDED && one.corner_count == 0);

    all.queries.shape[0] = 2;
    ferry_locations two =
        FERRY_INIT(ferry_locations, .cells = vector_of(all.cells, FERRY_INT64, 2));
    CHECK_OK(ferry_locator_locate(locator, &all.queries, NULL, &two));
    ferry_locator_destroy(locator);

    locator = locator_of_bounds(t->device, bounds_of_mesh(&mesh));
    CHECK_FAILS(ferry_locator_locate(locator, &all.queries, NULL, &two), FERRY_ERROR_UNSUPPORTED,
                "from bounds");
    ferry_locator_destroy(locator);
}

TEST(cells_points_and_locations_may_be_resident_after_a_refit)
{
    test_mesh mesh = mesh_of_type(t, FERRY_CELL_WEDGE, t->small ? 2 : 5);
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    for (int64_t point = 0; point < mesh.point_count; point++)
        mesh.points[point][0] = 40 - 3 * mesh.points[point][0];
    ferry_array moved = describe_mesh(&mesh).points;
    CHECK_OK(ferry_locator_refit(locator, &moved));

    located all = new_points(mesh.cell_count);
    for (int64_t cell = 0; cell < mesh.cell_count; cell++)
        sample_cell(t, &mesh, cell, true, all.points[cell]);
    located mixed = all;
    CHECK_OK(ferry_array_upload(t->device, &all.queries, &mixed.queries));
    CHECK_OK(ferry_array_upload(t->device, &all.outputs.cells, &mixed.outputs.cells));
    CHECK_OK(ferry_array_upload(t->device, &all.outputs.weights, &mixed.outputs.weights));
    mixed.outputs.weights.strides[0] = 8; /* column-major */
    mixed.outputs.weights.strides[1] = 8 * all.count;
    locate(locator, &mixed, 0);
    CHECK_OK(ferry_array_copy(&mixed.outputs.cells, &all.outputs.cells));
    CHECK_OK(ferry_array_copy(&mixed.outputs.weights, &all.outputs.weights));
    box_list bounds = bounds_of_mesh(&mesh);
    for (int64_t cell = 0; cell < mesh.cell_count; cell++) {
        CHECK(all.cells[cell] == cell);
        check_held(&mesh, bounds, &all, cell, PRECISION);
    }
    ferry_buffer_destroy(mixed.queries.buffer);
    ferry_buffer_destroy(mixed.outputs.cells.buffer);
    ferry_buffer_destroy(mixed.outputs.weights.buffer);
    ferry_locator_destroy(locator);
}

TEST(cells_bad_locations_are_refused_by_name)
{
    test_mesh mesh = block_mesh(t, FERRY_CELL_TETRA, 1, 0);
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    located all = new_points(3);
    const ferry_status refused = FERRY_ERROR_ARGUMENT;
    ferry_locate_options options = FERRY_INIT(ferry_locate_options, .tolerance = 2);
    CHECK_FAILS(ferry_locator_locate(locator, &all.queries, &options, &all.outputs), refused,
                "has_tolerance");
    options.has_tolerance = true;
    CHECK_FAILS(ferry_locator_locate(locator, &all.queries, &options, &all.outputs), refused,
                "from 0 to 1");
    CHECK_FAILS(ferry_locator_locate(locator, &all.queries, NULL, NULL), refused, "locations");
    all.outputs.weights.literal_strides = true;
    all.outputs.weights.strides[1] = 0;
    CHECK_FAILS(ferry_locator_locate(locator, &all.queries, NULL, &all.outputs), refused,
                "stride of 0");
    all.outputs.weights.shape[1] = 4;
    CHECK_FAILS(ferry_locator_locate(locator, &all.queries, NULL, &all.outputs), refused, "[3, 8]");
    all.outputs.cells.type = FERRY_UINT8;
    CHECK_FAILS(ferry_locator_locate(locator, &all.queries, NULL, &all.outputs), refused,
                "locations.cells");
    ferry_locator_destroy(locator);
}
