/* Points that are placed in awkward cells are found in them again. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "specimens.h"

/* Cells with points of their own, far enough apart not to overlap, and points placed in each. */
typedef struct trial {
    test_mesh mesh;
    contacts points;
    int64_t *homes;
    int64_t placed;
    int each;
} trial;

static trial new_trial(int64_t cells, int each)
{
    return (trial){empty_mesh(cells, 27 * cells), new_contacts(cells * each),
                   test_alloc(cells * each, sizeof(int64_t)), 0, each};
}

static motion next_motion(test *t, const trial *run, const double lengths[3], double away)
{
    int64_t cell = run->mesh.cell_count;
    const int64_t at[3] = {cell % 16, cell / 16 % 16, cell / 256};
    return random_motion(t, lengths,
                         (double[]){away + 12 * at[0], 12 * at[1] - away / 7, 12 * at[2]});
}

static void place_point(trial *run, const motion *by, const double *point)
{
    run->homes[run->placed] = run->mesh.cell_count - 1;
    move_point(by, point, run->points.queries[run->placed++]);
}

/* Each point is in its own cell even at a tolerance of 0, and sampling the mesh's coordinates there
 * gives it back. */
static void check_trial(test *t, trial *run, double precision)
{
    ferry_locator *locator = locator_of_mesh(t->device, &run->mesh);
    contacts *all = &run->points;
    ferry_array points = matrix_of(all->queries, FERRY_FLOAT64, run->placed, 3);
    ferry_array cells = vector_of(all->cells, FERRY_INT64, run->placed);
    ferry_field field = {.values = describe_mesh(&run->mesh).points,
                         .samples = matrix_of(all->points, FERRY_FLOAT64, run->placed, 3)};
    ferry_sample_options options = FERRY_INIT(ferry_sample_options, .has_tolerance = true);
    CHECK_OK(ferry_locator_sample(locator, &points, &field, 1, &options, &cells));
    for (int64_t i = 0; i < run->placed; i++) {
        CHECK_THAT(all->cells[i] == run->homes[i],
                   "point %" PRId64 " of cell %" PRId64 ", of type %d, got %" PRId64, i,
                   run->homes[i], run->mesh.types[run->homes[i]], all->cells[i]);
        CHECK_THAT(distance_between(all->points[i], all->queries[i]) <= precision,
                   "point %" PRId64 " came back %g away", i,
                   distance_between(all->points[i], all->queries[i]));
    }
    ferry_locator_destroy(locator);
}

/* A quadratic bend, which every curved type can follow exactly. It is one to one near the cell. */
static void bend(const double *amounts, double *place)
{
    double x = place[0] - 0.3;
    double y = place[1];
    place[1] += amounts[0] * x * x;
    place[2] += amounts[1] * x * x + amounts[2] * x * y;
}

static void add_specimen(test *t, trial *run, const specimen *kind, const double lengths[3],
                         double away)
{
    motion by = next_motion(t, run, lengths, away);
    double amounts[3] = {0};
    for (int i = 0; i < 3 && kind->is_curved; i++)
        amounts[i] = rng_uniform(&t->rng, -1, 1);
    /* A pyramid's functions are not quadratic in space, so it bends only along its axis. */
    bool pyramid = kind->shape == FERRY_CELL_PYRAMID;
    double(*nodes)[3] = add_cell(&run->mesh, kind->type, kind->count);
    for (int i = 0; i < kind->count + run->each; i++) {
        double place[3];
        if (i < kind->count)
            place_of(kind, i, place);
        else
            random_place(t, kind, i % 2 == 0, place);
        if (pyramid)
            place[0] += amounts[0] * place[2] * place[2];
        else
            bend(amounts, place);
        if (i < kind->count)
            move_point(&by, place, nodes[i]);
        else
            place_point(run, &by, place);
    }
}

static void check_specimens(test *t, const double lengths[3], double away, double precision)
{
    int copies = t->small ? 1 : 40;
    trial run = new_trial(specimen_count * copies, t->small ? 2 : 12);
    for (int i = 0; i < specimen_count * copies; i++)
        add_specimen(t, &run, &specimens[i % specimen_count], lengths, away);
    check_trial(t, &run, precision);
}

TEST(cells_of_every_type_hold_their_points)
{
    check_specimens(t, (double[]){1, 1, 1}, 0, 1e-11);
}

TEST(cells_that_are_thin_hold_their_points)
{
    const double lengths[][3] = {{1, 1e-5, 1e-5}, {1, 1, 1e-8}, {1e-8, 1, 1e-4}, {1e-9, 1, 1e-9}};
    for (int i = 0; i < (t->small ? 1 : 4); i++) {
        test_describe("lengths %g, %g, %g", lengths[i][0], lengths[i][1], lengths[i][2]);
        check_specimens(t, lengths[i], 0, 1e-4); /* rounding, over the thickness, at an apex */
    }
}

TEST(cells_far_from_the_origin_hold_their_points)
{
    check_specimens(t, (double[]){1, 0.1, 1e-3}, 6e6, 1e-5);
}

/* Hexahedra, by the definition. */

static void hexahedron_at(const double (*corners)[3], const double *at, int by_axis, double *result)
{
    memset(result, 0, 3 * sizeof *result);
    for (int corner = 0; corner < 8; corner++) {
        double place[3];
        place_of(specimen_of(FERRY_CELL_HEXAHEDRON), corner, place);
        double weight = 1;
        for (int axis = 0; axis < 3; axis++)
            weight *= axis == by_axis   ? 2 * place[axis] - 1
                      : place[axis] > 0 ? at[axis]
                                        : 1 - at[axis];
        for (int axis = 0; axis < 3; axis++)
            result[axis] += weight * corners[corner][axis];
    }
}

static double least_jacobian(const double (*corners)[3])
{
    double least = INFINITY;
    for (int i = 0; i < 125; i++) {
        const int steps[3] = {i % 5, i / 5 % 5, i / 25};
        double m[3][3];
        for (int axis = 0; axis < 3; axis++)
            hexahedron_at(corners, (double[]){steps[0] / 4.0, steps[1] / 4.0, steps[2] / 4.0}, axis,
                          m[axis]);
        least = fmin(least, m[0][0] * (m[1][1] * m[2][2] - m[1][2] * m[2][1]) -
                                m[0][1] * (m[1][0] * m[2][2] - m[1][2] * m[2][0]) +
                                m[0][2] * (m[1][0] * m[2][1] - m[1][1] * m[2][0]));
    }
    return least;
}

static void add_hexahedron(test *t, trial *run, const double (*corners)[3], double away)
{
    motion by = next_motion(t, run, (double[]){1, 1, 1}, away);
    double(*nodes)[3] = add_cell(&run->mesh, FERRY_CELL_HEXAHEDRON, 8);
    for (int corner = 0; corner < 8; corner++)
        move_point(&by, corners[corner], nodes[corner]);
    for (int i = 0; i < run->each; i++) {
        double at[3];
        double point[3];
        random_place(t, specimen_of(FERRY_CELL_HEXAHEDRON), i % 4 == 0, at);
        hexahedron_at(corners, at, -1, point);
        place_point(run, &by, point);
    }
}

static void shake_cube(test *t, double amount, double (*corners)[3])
{
    for (int corner = 0; corner < 8; corner++) {
        place_of(specimen_of(FERRY_CELL_HEXAHEDRON), corner, corners[corner]);
        for (int axis = 0; axis < 3; axis++)
            corners[corner][axis] += rng_uniform(&t->rng, -amount, amount);
    }
}

TEST(cells_that_are_distorted_hold_their_points)
{
    int64_t count = t->small ? 4 : 1000;
    trial run = new_trial(count, t->small ? 4 : 40);
    while (run.mesh.cell_count < count) {
        double corners[8][3];
        shake_cube(t, 0.5, corners);
        if (least_jacobian((const double(*)[3])corners) > 0)
            add_hexahedron(t, &run, (const double(*)[3])corners, 0);
    }
    check_trial(t, &run, 1e-11);
}

TEST(cells_that_are_collapsed_or_have_a_straight_corner_hold_their_points)
{
    /* For each corner, the one whose place it takes; 'm' is midway between corners 1 and 3. */
    const char *const forms[] = {"01224566", "01234444", "01224444", "01234554",
                                 "01230567", "01230167", "01m34567"};
    int64_t count = t->small ? 7 : 700;
    trial run = new_trial(count, t->small ? 2 : 30);
    while (run.mesh.cell_count < count) {
        const char *form = forms[run.mesh.cell_count % 7];
        double corners[8][3];
        shake_cube(t, 0.1, corners);
        for (int corner = 0; corner < 8; corner++) {
            for (int axis = 0; axis < 3; axis++)
                corners[corner][axis] = form[corner] == 'm'
                                            ? (corners[1][axis] + corners[3][axis]) / 2
                                            : corners[form[corner] - '0'][axis];
        }
        if (least_jacobian((const double(*)[3])corners) > -1e-12)
            add_hexahedron(t, &run, (const double(*)[3])corners,
                           run.mesh.cell_count % 2 == 0 ? 0 : 1e4);
    }
    check_trial(t, &run, 1e-9);
}

/* Outlines. */

static bool outline_holds(const double (*corners)[3], int count, const double *point)
{
    bool inside = false;
    for (int i = 0, j = count - 1; i < count; j = i++) {
        const double *a = corners[i];
        const double *b = corners[j];
        if ((a[1] > point[1]) != (b[1] > point[1]) &&
            point[0] < a[0] + (point[1] - a[1]) / (b[1] - a[1]) * (b[0] - a[0]))
            inside = !inside;
    }
    return inside;
}

static bool is_solid(int type)
{
    return type != FERRY_CELL_QUAD && type != FERRY_CELL_POLYGON &&
           type != FERRY_CELL_QUADRATIC_POLYGON;
}

/* One cell on an outline in the unit square: flat, or a prism of unit height. */
static ferry_locator *locator_of_outline(test *t, int type, const double (*corners)[3], int count,
                                         const motion *by)
{
    bool solid = is_solid(type);
    test_mesh mesh = empty_mesh(1, 2 * count);
    double(*nodes)[3] = add_cell(&mesh, type, solid ? 2 * count : count);
    for (int node = 0; node < mesh.point_count; node++)
        move_point(by,
                   (double[]){corners[node % count][0], corners[node % count][1], node >= count},
                   nodes[node]);
    for (int node = 0; node < count && type == FERRY_CELL_QUADRATIC_POLYGON; node++)
        mesh.connectivity[node] = node < count / 2 ? 2 * node : 2 * node - count + 1;

    int32_t *faces = test_alloc(6 * count, sizeof *faces);
    int32_t *offsets = test_alloc(count + 3, sizeof *offsets);
    offsets[0] = 0;
    offsets[1] = count;
    offsets[count + 2] = 6 * count;
    for (int i = 0; i < count; i++) {
        int next = (i + 1) % count;
        faces[i] = i;
        faces[count + i] = count + i;
        offsets[2 + i] = 2 * count + 4 * i;
        memcpy(faces + offsets[2 + i], (int32_t[]){i, next, count + next, count + i},
               4 * sizeof *faces);
    }
    const int32_t of_cells[2] = {0, count + 2};
    ferry_mesh described = describe_mesh(&mesh);
    if (type == FERRY_CELL_POLYHEDRON) {
        described.faces = vector_of(faces, FERRY_INT32, 6 * count);
        described.face_offsets = vector_of(offsets, FERRY_INT32, count + 3);
        described.cell_faces = vector_of(of_cells, FERRY_INT32, 2);
    }
    ferry_locator *locator;
    CHECK_OK(ferry_locator_create(t->device, &described, NULL, &locator));
    return locator;
}

/* Locating, closest points and rays all agree with the outline. */
static void check_outline(test *t, int type, const double (*corners)[3], int count)
{
    test_describe("type %d with %d corners", type, count);
    bool solid = is_solid(type);
    motion by = random_motion(t, (double[]){1, 1, 1}, (double[]){3, -2, 1});
    ferry_locator *locator = locator_of_outline(t, type, corners, count, &by);
    contacts all = new_contacts(t->small ? 4 : 300);
    bool *held = test_alloc(all.count, sizeof *held);
    for (int64_t i = 0; i < all.count; i++) {
        const double point[3] = {rng_uniform(&t->rng, 0, 1), rng_uniform(&t->rng, 0, 1),
                                 solid ? rng_uniform(&t->rng, 0, 1) : 0};
        held[i] = outline_holds(corners, count, point);
        move_point(&by, point, all.queries[i]);
    }
    locate_cells(locator, &all);
    for (int64_t i = 0; i < all.count; i++)
        CHECK_THAT(all.cells[i] == (held[i] ? 0 : FERRY_OUTSIDE), "point %" PRId64 " got %" PRId64,
                   i, all.cells[i]);
    CHECK_OK(find_closest(locator, &all, INFINITY, false));
    for (int64_t i = 0; i < all.count; i++) {
        CHECK((all.distances[i] < 1e-13) == held[i]);
        for (int axis = 0; axis < 3; axis++) {
            all.directions[i][axis] = by.rows[axis][2];
            all.queries[i][axis] -= 2 * by.rows[axis][2];
        }
    }
    CHECK_OK(cast_rays(locator, &all, INFINITY));
    for (int64_t i = 0; i < all.count; i++)
        CHECK(all.cells[i] == (held[i] ? 0 : FERRY_OUTSIDE));
    ferry_locator_destroy(locator);
}

TEST(cells_that_are_concave_hold_what_their_outline_holds)
{
    const int types[] = {FERRY_CELL_QUAD, FERRY_CELL_HEXAHEDRON, FERRY_CELL_POLYGON,
                         FERRY_CELL_POLYHEDRON};
    for (int round = 0; round < (t->small ? 4 : 32); round++) {
        double dart[4][3] = {{0}};
        int first = (int)rng_between(&t->rng, 0, 3);
        dart[(first + 1) % 4][0] = dart[(first + 3) % 4][1] = 1;
        dart[(first + 2) % 4][0] = rng_uniform(&t->rng, 0.05, 0.5);
        dart[(first + 2) % 4][1] = rng_uniform(&t->rng, 0.05, 0.5);
        check_outline(t, types[round % 4], (const double(*)[3])dart, 4);
    }
}

TEST(cells_with_many_sides_hold_what_their_outline_holds)
{
    /* A comb, whose mean lies outside it, with corners in the middle of straight sides. */
    const double comb[10][3] = {{0, 0},     {0.5, 0},   {1, 0},   {1, 1}, {0.8, 1},
                                {0.8, 0.2}, {0.2, 0.2}, {0.2, 1}, {0, 1}, {0, 0.5}};
    check_outline(t, FERRY_CELL_POLYGON, comb, 10);
    check_outline(t, FERRY_CELL_POLYHEDRON, comb, 10);
    check_outline(t, FERRY_CELL_QUADRATIC_POLYGON, comb, 10);
    for (int count = 5; count < (t->small ? 6 : 24); count++) {
        double star[24][3];
        for (int i = 0; i < count; i++) {
            double radius = rng_uniform(&t->rng, 0.1, 0.5);
            star[i][0] = 0.5 + radius * cos(6.283185307179586 * i / count);
            star[i][1] = 0.5 + radius * sin(6.283185307179586 * i / count);
        }
        int type = count == 5       ? FERRY_CELL_PENTAGONAL_PRISM
                   : count == 6     ? FERRY_CELL_HEXAGONAL_PRISM
                   : count % 2 == 0 ? FERRY_CELL_POLYGON
                                    : FERRY_CELL_POLYHEDRON;
        check_outline(t, type, (const double(*)[3])star, count);
    }
}

/* A vertex, a polyline and a triangle lie on a tetrahedron, and reach past it. */
TEST(cells_of_a_higher_dimension_are_preferred)
{
    const int types[4] = {FERRY_CELL_POLY_VERTEX, FERRY_CELL_POLY_LINE, FERRY_CELL_TRIANGLE,
                          FERRY_CELL_TETRA};
    const double nodes[4][4][3] = {{{0, 0, 0}, {3, 0, 0}, {5, 5, 5}},
                                   {{0, 0, 0}, {3, 0, 0}, {3, 0, 1}},
                                   {{0, 0, 0}, {2, 0, 0}, {0, 2, 0}},
                                   {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    test_mesh mesh = empty_mesh(4, 13);
    for (int cell = 0; cell < 4; cell++)
        memcpy(add_cell(&mesh, types[cell], 3 + cell / 3), nodes[cell],
               (3 + cell / 3) * sizeof **nodes);
    const double points[7][3] = {{0, 0, 0},   {0.2, 0.2, 0}, {1.5, 0, 0},  {3, 0, 0},
                                 {3, 0, 0.5}, {5, 5, 5},     {2.5, 0, 0.5}};
    const int64_t wanted[7] = {3, 3, 2, 1, 1, 0, FERRY_OUTSIDE};
    contacts all = new_contacts(7);
    memcpy(all.queries, points, sizeof points);
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    locate_cells(locator, &all);
    CHECK(memcmp(all.cells, wanted, sizeof wanted) == 0);
    ferry_locator_destroy(locator);
}

TEST(cells_with_more_weights_than_there_is_room_for_are_undecided)
{
    trial run = new_trial(1, 1);
    add_specimen(t, &run, specimen_of(FERRY_CELL_QUADRATIC_TETRA), (double[]){1, 1, 1}, 0);
    ferry_locator *locator = locator_of_mesh(t->device, &run.mesh);
    ferry_locator_info info = FERRY_EMPTY(ferry_locator_info);
    CHECK_OK(ferry_locator_get_info(locator, &info));
    CHECK(info.max_weights == 10 && info.unlocatable_cells == 0 && info.survey_bytes == 0);

    double *weights = test_alloc(11, sizeof *weights);
    ferry_array points = matrix_of(run.points.queries, FERRY_FLOAT64, 1, 3);
    ferry_locations out = FERRY_INIT(ferry_locations, .cells = run.points.outputs.cells,
                                     .weights = matrix_of(weights, FERRY_FLOAT64, 1, 8));
    CHECK_FAILS(ferry_locator_locate(locator, &points, NULL, &out), FERRY_ERROR_UNSUPPORTED,
                "give them 10");
    ferry_location one;
    CHECK_OK(ferry_locator_locate_one(locator, run.points.queries[0], 0, &one));
    CHECK(one.cell == FERRY_UNDECIDED && one.corner_count == 0);
    CHECK_OK(
        ferry_locator_locate_cell(locator, run.points.queries[0], 0, &one.cell, one.parametric));
    CHECK(one.cell == 0);

    out.weights.shape[1] = 11;
    CHECK_OK(ferry_locator_locate(locator, &points, NULL, &out));
    double sum = 0;
    for (int node = 0; node < 10; node++)
        sum += weights[node] * run.mesh.points[node][0];
    CHECK(run.points.cells[0] == 0 && fabs(sum - run.points.queries[0][0]) < 1e-13 &&
          weights[10] == 0);
    ferry_locator_destroy(locator);
}

TEST(cells_that_are_open_polyhedra_are_refused)
{
    const double points[4][3] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    int32_t faces[12] = {0, 1, 2, 0, 1, 3, 0, 2, 3, 1, 2, 3};
    const int32_t offsets[5] = {0, 3, 6, 9, 12};
    const int32_t corners[4] = {0, 1, 2, 3};
    int32_t of_cells[2] = {0, 3};
    ferry_mesh mesh =
        FERRY_INIT(ferry_mesh, .points = matrix_of(points, FERRY_FLOAT64, 4, 3),
                   .connectivity = matrix_of(corners, FERRY_INT32, 1, 4),
                   .cell_type = FERRY_CELL_POLYHEDRON, .faces = vector_of(faces, FERRY_INT32, 12),
                   .face_offsets = vector_of(offsets, FERRY_INT32, 5),
                   .cell_faces = vector_of(of_cells, FERRY_INT32, 2));
    ferry_locator *locator;
    CHECK_OK(ferry_locator_create(t->device, &mesh, NULL, &locator));
    contacts all = new_contacts(1);
    memcpy(all.queries, points, sizeof *points);
    CHECK_FAILS(find_closest(locator, &all, 1, false), FERRY_ERROR_ARGUMENT,
                "cell 0 is an open polyhedron");
    ferry_locator_destroy(locator);

    of_cells[1] = 0;
    CHECK_OK(ferry_locator_create(t->device, &mesh, NULL, &locator));
    CHECK_FAILS(find_closest(locator, &all, 1, false), FERRY_ERROR_UNSUPPORTED, "give the faces");
    ferry_locator_destroy(locator);

    of_cells[1] = 5;
    CHECK_FAILS(ferry_locator_create(t->device, &mesh, NULL, &locator), FERRY_ERROR_ARGUMENT,
                "mesh.cell_faces[1] is 5");
    of_cells[1] = 4;
    faces[7] = 4;
    CHECK_FAILS(ferry_locator_create(t->device, &mesh, NULL, &locator), FERRY_ERROR_ARGUMENT,
                "face 2 uses point 4");
}
