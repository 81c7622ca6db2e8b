/* Closest points and rays. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "specimens.h"

static const int square_types[4] = {FERRY_CELL_TRIANGLE, FERRY_CELL_QUAD, FERRY_CELL_POLYGON,
                                    FERRY_CELL_TRIANGLE_STRIP};

static void random_vector(test *t, double size, double *vector)
{
    for (int axis = 0; axis < 3; axis++)
        vector[axis] = rng_uniform(&t->rng, -size, size);
}

static double dot(const double *a, const double *b)
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* The definitions, for one triangle. Its edges and the offset of the point are from its first
 * corner. */

typedef struct triangle {
    double r[3];
    double s[3];
    double offset[3];
} triangle;

static triangle triangle_of(const test_mesh *mesh, int64_t cell, const double *point)
{
    const int64_t *corners = mesh->connectivity + mesh->offsets[cell];
    triangle own;
    for (int axis = 0; axis < 3; axis++) {
        double first = mesh->points[corners[0]][axis];
        own.r[axis] = mesh->points[corners[1]][axis] - first;
        own.s[axis] = mesh->points[corners[2]][axis] - first;
        own.offset[axis] = point[axis] - first;
    }
    return own;
}

static double distance_at(const triangle *own, double u, double v)
{
    double at[3];
    for (int axis = 0; axis < 3; axis++)
        at[axis] = u * own->r[axis] + v * own->s[axis];
    return distance_between(at, own->offset);
}

static double distance_to(triangle own)
{
    double rr = dot(own.r, own.r);
    double rs = dot(own.r, own.s);
    double ss = dot(own.s, own.s);
    double pr = dot(own.offset, own.r);
    double ps = dot(own.offset, own.s);
    double u = (ss * pr - rs * ps) / (rr * ss - rs * rs);
    double v = (rr * ps - rs * pr) / (rr * ss - rs * rs);
    double across = fmin(fmax((ps - pr + rr - rs) / (rr + ss - 2 * rs), 0), 1);
    double edges = fmin(fmin(distance_at(&own, fmin(fmax(pr / rr, 0), 1), 0),
                             distance_at(&own, 0, fmin(fmax(ps / ss, 0), 1))),
                        distance_at(&own, 1 - across, across));
    return u >= 0 && v >= 0 && u + v <= 1 ? fmin(distance_at(&own, u, v), edges) : edges;
}

static double volume_of(const double *a, const double *b, const double *c)
{
    return a[0] * (b[1] * c[2] - b[2] * c[1]) - a[1] * (b[0] * c[2] - b[2] * c[0]) +
           a[2] * (b[0] * c[1] - b[1] * c[0]);
}

static double time_to(triangle own, const double *direction)
{
    double volume = volume_of(own.r, own.s, direction);
    double u = volume_of(own.offset, own.s, direction) / volume;
    double v = volume_of(own.r, own.offset, direction) / volume;
    double time = -volume_of(own.r, own.s, own.offset) / volume;
    return u >= 0 && v >= 0 && u + v <= 1 && time >= 0 ? time : INFINITY;
}

/* Triangles of many sizes near `centre`. Some are slivers, or have no area. */
static test_mesh random_soup(test *t, int64_t count, double centre)
{
    test_mesh mesh = empty_mesh(count + 1, 3 * count + 3);
    for (int64_t cell = 0; cell < count; cell++) {
        double(*corners)[3] = add_cell(&mesh, FERRY_CELL_TRIANGLE, 3);
        double size = pow(10, rng_uniform(&t->rng, -3, -0.5));
        double middle[3];
        random_vector(t, 1, middle);
        for (int i = 0; i < 9; i++)
            corners[i / 3][i % 3] = centre + middle[i % 3] + rng_uniform(&t->rng, -size, size);
        for (int axis = 0; axis < 3 && cell % 10 == 9; axis++)
            corners[2][axis] = corners[1][axis] + (cell % 20 == 9 ? 0 : 1e-7 * middle[axis]);
    }
    return mesh;
}

static void check_against_every_triangle(test *t, const ferry_locator *locator,
                                         const test_mesh *mesh, double centre)
{
    contacts near = new_contacts(t->small ? 5 : 400);
    contacts hits = new_contacts(near.count);
    hits.queries = near.queries;
    for (int64_t i = 0; i < near.count; i++) {
        double target[3];
        random_vector(t, i % 8 == 0 ? 1e4 : 1.2, near.queries[i]);
        random_vector(t, 1, target);
        for (int axis = 0; axis < 3; axis++) {
            hits.directions[i][axis] = i % 8 == axis + 1 ? 0 : target[axis] - near.queries[i][axis];
            near.queries[i][axis] += centre;
        }
    }
    CHECK_OK(find_closest(locator, &near, INFINITY, false));
    CHECK_OK(cast_rays(locator, &hits, INFINITY));
    for (int64_t i = 0; i < near.count; i++) {
        double least = INFINITY;
        double first = INFINITY;
        int64_t hit = FERRY_OUTSIDE;
        for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
            triangle own = triangle_of(mesh, cell, near.queries[i]);
            double time = time_to(own, hits.directions[i]);
            least = fmin(least, distance_to(own));
            hit = time < first ? cell : hit;
            first = fmin(first, time);
        }
        double precision = 1e-11 * (1 + least) + 1e-15 * fabs(centre);
        CHECK_THAT(fabs(near.distances[i] - least) <= precision,
                   "point %" PRId64 " is %.17g away, not %.17g", i, least, near.distances[i]);
        CHECK(fabs(distance_between(near.points[i], near.queries[i]) - least) <= precision);
        CHECK(distance_to(triangle_of(mesh, near.cells[i], near.points[i])) <= precision);
        CHECK_THAT(hits.cells[i] == hit, "ray %" PRId64 " hit %" PRId64 ", not %" PRId64, i,
                   hits.cells[i], hit);
        CHECK(hit < 0 ? hits.distances[i] == INFINITY && isnan(hits.points[i][1])
                      : fabs(hits.distances[i] - first) < 1e-9);
        CHECK(hit < 0 ||
              hits.points[i][2] == hits.queries[i][2] + hits.distances[i] * hits.directions[i][2]);
    }
}

TEST(cells_closest_points_and_hits_are_the_best_of_all_triangles_after_a_refit_too)
{
    for (int round = 0; round < (t->small ? 1 : 4); round++) {
        test_describe("round %d", round);
        double centre = round % 2 == 0 ? 0 : 4e6;
        test_mesh mesh = random_soup(t, t->small ? 20 : 300 + test_awkward_size(t, 1200), centre);
        if (round >= 2) /* a stray cell, at the origin or very far away */
            memcpy(add_cell(&mesh, FERRY_CELL_TRIANGLE, 3),
                   (double[9]){round == 2 ? 1e30 : 0, 0, 0, round == 2 ? 1e30 : 0, 1, 0,
                               round == 2 ? 1e30 : 0, 0, 1},
                   9 * sizeof(double));
        ferry_locator *locator = locator_of_mesh(t->device, &mesh);
        check_against_every_triangle(t, locator, &mesh, centre);
        for (int64_t point = 0; point < mesh.point_count; point++)
            mesh.points[point][1] += 0.3 * sin(5 * mesh.points[point][2]);
        ferry_array moved = describe_mesh(&mesh).points;
        CHECK_OK(ferry_locator_refit(locator, &moved));
        check_against_every_triangle(t, locator, &mesh, centre);
        ferry_locator_destroy(locator);
    }
}

static int64_t lowest_user(const test_mesh *mesh, int64_t point)
{
    int64_t entry = 0;
    while (mesh->connectivity[entry] != point)
        entry++;
    return entry / mesh->offsets[1];
}

/* From inside, at vertices and at the middles of edges. */
TEST(cells_rays_never_slip_between_cells)
{
    for (int which = 0; which < (t->small ? 2 : 4); which++) {
        test_describe("type %d", square_types[which]);
        test_mesh mesh = cube_surface(t, square_types[which], t->small ? 2 : 7, true);
        motion by = random_motion(t, (double[]){1, 0.7, 1.3}, (double[]){100, 0, -7});
        for (int64_t point = 0; point < mesh.point_count; point++)
            move_point(&by, mesh.points[point], mesh.points[point]);
        ferry_locator *locator = locator_of_mesh(t->device, &mesh);
        contacts all = new_contacts(t->small ? 8 : 4000);
        int64_t *vertices = test_alloc(all.count, sizeof *vertices);
        for (int64_t i = 0; i < all.count; i++) {
            const int64_t *corners =
                mesh.connectivity + mesh.offsets[rng_between(&t->rng, 0, mesh.cell_count - 1)];
            vertices[i] = corners[1];
            random_vector(t, 0.3, all.queries[i]);
            move_point(&by, all.queries[i], all.queries[i]);
            for (int axis = 0; axis < 3; axis++)
                all.directions[i][axis] =
                    (mesh.points[corners[1]][axis] + mesh.points[corners[1 - i % 2]][axis]) / 2 -
                    all.queries[i][axis];
        }
        CHECK_OK(cast_rays(locator, &all, INFINITY));
        for (int64_t i = 0; i < all.count; i++) {
            CHECK_THAT(fabs(all.distances[i] - 1) < 1e-12, "ray %" PRId64 " ends at %g", i,
                       all.distances[i]);
            CHECK(i % 2 == 1 || all.cells[i] == lowest_user(&mesh, vertices[i]));
        }
        ferry_locator_destroy(locator);
    }
}

static double distance_to_cube(const double *point, double half)
{
    double outside[3];
    double deepest = -INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        outside[axis] = fmax(fabs(point[axis]) - half, 0);
        deepest = fmax(deepest, fabs(point[axis]) - half);
    }
    return deepest < 0 ? deepest : sqrt(dot(outside, outside));
}

/* Half of the points are on a lattice that lines up with the mesh's own. */
TEST(cells_signed_distances_are_negative_inside_whichever_way_cells_face)
{
    for (int which = 0; which < (t->small ? 1 : 4); which++) {
        test_describe("type %d", square_types[which]);
        test_mesh mesh = cube_surface(t, square_types[which], t->small ? 1 : 4, false);
        ferry_locator *locator = locator_of_mesh(t->device, &mesh);
        contacts all = new_contacts(t->small ? 8 : 2000);
        for (int64_t i = 0; i < 3 * all.count; i++)
            all.queries[i / 3][i % 3] = i / 3 % 2 == 0 ? rng_uniform(&t->rng, -1.5, 1.5)
                                                       : (double)rng_between(&t->rng, -6, 6) / 4;
        CHECK_OK(find_closest(locator, &all, 0.5, true));
        for (int64_t i = 0; i < all.count; i++) {
            double wanted = distance_to_cube(all.queries[i], 1);
            if (fabs(wanted) > 0.5)
                CHECK(all.cells[i] == FERRY_OUTSIDE && all.distances[i] == INFINITY &&
                      isnan(all.points[i][0]));
            else
                CHECK_THAT(fabs(all.distances[i] - wanted) < 1e-14, "%g, not %g", all.distances[i],
                           wanted);
        }
        ferry_locator_destroy(locator);
    }
}

/* Six curved cells, with points of their own that coincide along the seams. */
TEST(cells_that_are_curved_are_closest_and_hit_where_they_bulge)
{
    const specimen *kind = specimen_of(FERRY_CELL_BIQUADRATIC_QUAD);
    test_mesh mesh = empty_mesh(6, 54);
    for (int face = 0; face < 6; face++) {
        double(*nodes)[3] = add_cell(&mesh, kind->type, 9);
        for (int node = 0; node < 9; node++) {
            double place[3];
            place_of(kind, node, place);
            const double flat[3] = {2 * place[0] - 1, 2 * place[1] - 1, face < 3 ? -1 : 1};
            for (int axis = 0; axis < 3; axis++)
                nodes[node][(face + axis) % 3] = flat[axis] / sqrt(dot(flat, flat));
        }
    }
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    contacts hits = new_contacts(t->small ? 2 : 500);
    for (int64_t i = 0; i < hits.count; i++) {
        memset(hits.queries[i], 0, sizeof *hits.queries);
        random_vector(t, 1, hits.directions[i]);
        if (i % 2 == 0) /* at a seam */
            hits.directions[i][0] = hits.directions[i][1] = 1;
    }
    CHECK_OK(cast_rays(locator, &hits, INFINITY));
    contacts near = new_contacts(hits.count);
    memcpy(near.queries, hits.points, (size_t)hits.count * sizeof *hits.points);
    locate_cells(locator, &near);
    for (int64_t i = 0; i < hits.count; i++) {
        CHECK(hits.cells[i] >= 0 && near.cells[i] >= 0);
        for (int axis = 0; axis < 3; axis++)
            near.queries[i][axis] *= i % 4 < 2 ? 1 + 1e-4 : 1 - 1e-4;
    }
    CHECK_OK(find_closest(locator, &near, INFINITY, true));
    for (int64_t i = 0; i < hits.count; i++) {
        double outward = i % 4 < 2 ? near.distances[i] : -near.distances[i];
        CHECK_THAT(outward > 0.9e-4 && outward < 1.01e-4, "point %" PRId64 " is at %g", i,
                   near.distances[i]);
    }
    ferry_locator_destroy(locator);
}

/* Its points are shaken, so every face bulges. Where a ray from inside ends is on the cell, a
 * little before that is in it, and a little beyond is that little way from it. */
TEST(cells_that_are_triquadratic_pyramids_end_at_their_faces)
{
    const specimen *kind = specimen_of(FERRY_CELL_TRIQUADRATIC_PYRAMID);
    test_mesh mesh = empty_mesh(1, kind->count);
    double(*nodes)[3] = add_cell(&mesh, kind->type, kind->count);
    for (int node = 0; node < kind->count; node++) {
        place_of(kind, node, nodes[node]);
        for (int axis = 0; axis < 3; axis++)
            nodes[node][axis] += rng_uniform(&t->rng, -0.01, 0.01);
    }
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    contacts hits = new_contacts(t->small ? 2 : 200);
    for (int64_t i = 0; i < hits.count; i++) {
        memcpy(hits.queries[i], nodes[kind->count - 1], sizeof *nodes);
        random_vector(t, 1, hits.directions[i]);
    }
    CHECK_OK(cast_rays(locator, &hits, INFINITY));
    contacts near = new_contacts(hits.count);
    for (int64_t i = 0; i < 3 * hits.count; i++)
        near.queries[i / 3][i % 3] = hits.points[i / 3][i % 3] + (i / 3 % 2 == 0 ? 1e-7 : -1e-7) *
                                                                     hits.directions[i / 3][i % 3];
    CHECK_OK(find_closest(locator, &near, INFINITY, false));
    for (int64_t i = 0; i < hits.count; i++)
        CHECK_THAT(i % 2 == 0 ? near.distances[i] > 0 && near.distances[i] < 2e-7
                              : near.distances[i] == 0,
                   "point %" PRId64 " is at %g", i, near.distances[i]);
    ferry_locator_destroy(locator);
}

/* By Lagrange's formula, for x from 0 to 1. */
static double distance_along(const double (*nodes)[3], double x, const double *point)
{
    const double places[4] = {0, 1, 1.0 / 3, 2.0 / 3};
    double at[3] = {0};
    for (int node = 0; node < 4; node++) {
        double weight = 1;
        for (int other = 0; other < 4; other++)
            weight *= other == node ? 1 : (x - places[other]) / (places[node] - places[other]);
        for (int axis = 0; axis < 3; axis++)
            at[axis] += weight * nodes[node][axis];
    }
    return distance_between(at, point);
}

/* Four random points make loops and hairpins, to which a distance has several minima. */
TEST(cells_that_are_cubic_lines_are_closest_at_their_lowest_minimum)
{
    for (int round = 0; round < (t->small ? 1 : 5); round++) {
        test_mesh mesh = empty_mesh(1, 4);
        double(*nodes)[3] = add_cell(&mesh, FERRY_CELL_CUBIC_LINE, 4);
        for (int node = 0; node < 4; node++)
            random_vector(t, 1, nodes[node]);
        ferry_locator *locator = locator_of_mesh(t->device, &mesh);
        contacts all = new_contacts(t->small ? 4 : 40);
        for (int64_t i = 0; i < all.count; i++)
            random_vector(t, 1, all.queries[i]);
        CHECK_OK(find_closest(locator, &all, INFINITY, false));
        for (int64_t i = 0; i < all.count; i++) {
            double least = INFINITY;
            for (int step = 0; step <= 2000; step++)
                least = fmin(least, distance_along((const double(*)[3])nodes, step / 2000.0,
                                                   all.queries[i]));
            CHECK_THAT(all.distances[i] < least + 1e-14 && all.distances[i] > least - 1e-3,
                       "%.17g, not %.17g", all.distances[i], least);
        }
        ferry_locator_destroy(locator);
    }
}

TEST(cells_that_are_solid_are_closest_within_and_hit_on_their_faces)
{
    test_mesh mesh = block_mesh(t, 0, t->small ? 2 : 4, 0);
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    contacts all = new_contacts(t->small ? 4 : 500);
    for (int64_t i = 0; i < 3 * all.count; i++)
        all.queries[i / 3][i % 3] = rng_uniform(&t->rng, -0.3, 1.3);
    CHECK_OK(find_closest(locator, &all, INFINITY, false));
    for (int64_t i = 0; i < all.count; i++) {
        double *point = all.queries[i];
        double wanted =
            distance_to_cube((double[]){point[0] - 0.5, point[1] - 0.5, point[2] - 0.5}, 0.5);
        CHECK(fabs(all.distances[i] - fmax(wanted, 0)) < 1e-14);
        memcpy(all.directions[i], (double[]){0, 0, 0}, sizeof *all.directions);
        all.directions[i][i % 3] = i % 2 == 0 ? 4 : -4;
        for (int axis = 0; axis < 3; axis++)
            point[axis] = axis == i % 3 ? 0.5 - all.directions[i][axis]
                                        : (double)rng_between(&t->rng, 0, 16) / 16;
    }
    CHECK_OK(cast_rays(locator, &all, 0.875));
    for (int64_t i = 0; i < all.count; i++)
        CHECK(all.cells[i] >= 0 && all.distances[i] == 0.875);
    CHECK_OK(cast_rays(locator, &all, 0.874));
    for (int64_t i = 0; i < all.count; i++)
        CHECK(all.cells[i] == FERRY_OUTSIDE);
    CHECK_FAILS(find_closest(locator, &all, 1, true), FERRY_ERROR_ARGUMENT, "solid cells");
    ferry_locator_destroy(locator);
}

TEST(cells_equally_close_give_the_lowest_id)
{
    test_mesh mesh = cube_surface(t, FERRY_CELL_TRIANGLE, t->small ? 2 : 6, true);
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    contacts all = new_contacts(t->small ? 4 : mesh.cell_count);
    for (int64_t i = 0; i < 3 * all.count; i++)
        all.queries[i / 3][i % 3] = 1.1 * mesh.points[mesh.connectivity[i / 3 * 3]][i % 3];
    CHECK_OK(find_closest(locator, &all, INFINITY, false));
    for (int64_t i = 0; i < all.count; i++)
        CHECK(all.cells[i] == lowest_user(&mesh, mesh.connectivity[3 * i]));
    ferry_locator_destroy(locator);
}

TEST(cells_queries_that_are_not_finite_or_have_no_direction_find_nothing)
{
    test_mesh mesh = cube_surface(t, FERRY_CELL_TRIANGLE, 1, false);
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    const double origins[8][3] = {{NAN, 0, 0}, {0, -INFINITY, 0}};
    const double directions[8][3] = {{1, 0, 0},        {0, 1, 0},      {0, 0, 0},     {1, NAN, 0},
                                     {INFINITY, 0, 0}, {1e-300, 0, 0}, {0, 1e300, 1}, {0, 0, -1}};
    contacts all = new_contacts(8);
    memcpy(all.queries, origins, sizeof origins);
    memcpy(all.directions, directions, sizeof directions);
    all.queries[7][2] = 1e15;
    CHECK_OK(cast_rays(locator, &all, INFINITY));
    for (int i = 0; i < 8; i++)
        CHECK((all.cells[i] >= 0) == (i >= 5) && isinf(all.distances[i]) == (i < 5));
    CHECK(all.distances[5] == 1 / 1e-300 && all.distances[6] == 1 / 1e300);
    CHECK_OK(find_closest(locator, &all, INFINITY, true));
    for (int i = 0; i < 7; i++)
        CHECK(all.distances[i] == (i < 2 ? INFINITY : -1) &&
              all.cells[i] == (i < 2 ? FERRY_OUTSIDE : 0));
    ferry_locator_destroy(locator);
}

TEST(cells_bad_contacts_and_open_surfaces_are_refused_by_name)
{
    const ferry_status refused = FERRY_ERROR_ARGUMENT;
    test_mesh mesh = cube_surface(t, FERRY_CELL_TRIANGLE, 1, false);
    mesh.cell_count--;
    ferry_locator *locator = locator_of_mesh(t->device, &mesh);
    contacts all = new_contacts(2);
    memset(all.queries, 0, 2 * sizeof *all.queries);
    CHECK_FAILS(find_closest(locator, &all, 1, true), refused, "open: 3 edges");
    CHECK_FAILS(find_closest(locator, &all, -1, false), refused, "radius is -1");
    CHECK_FAILS(cast_rays(locator, &all, NAN), refused, "t_max is");
    ferry_array two = matrix_of(all.queries, FERRY_FLOAT64, 2, 3);
    ferry_array one = matrix_of(all.queries, FERRY_FLOAT64, 1, 3);
    CHECK_FAILS(ferry_locator_intersect(locator, &two, &one, NULL, &all.outputs), refused,
                "directions has 1 rows");
    CHECK_FAILS(ferry_locator_closest(locator, &one, NULL, &all.outputs), refused,
                "contacts.cells");
    ferry_locator_destroy(locator);

    mesh.types[3] = 69; /* a Lagrange triangle */
    locator = locator_of_mesh(t->device, &mesh);
    CHECK_FAILS(cast_rays(locator, &all, 1), FERRY_ERROR_UNSUPPORTED, "type 69");
    ferry_locator_destroy(locator);
}
