#include "specimens.h"

#include <math.h>
#include <string.h>

#define TRIANGLE_PLACES "000 200 020 100 110 010"
#define QUAD_PLACES "000 200 220 020 100 210 120 010 110"
#define TETRA_PLACES "000 200 020 002 100 110 010 001 101 011"
#define WEDGE_PLACES "000 200 020 002 202 022 100 110 010 102 112 012 001 201 021 101 111 011"
#define PYRAMID_PLACES "000 200 220 020 002 100 210 120 010 001 201 221 021 110 10a 21a 12a 01a 11q"
#define BINARY_PLACES "000 200 020 220 002 202 022 222"
#define CUBE_PLACES                                                    \
    "000 200 220 020 002 202 222 022 100 210 120 010 102 212 122 012 " \
    "001 201 221 021 011 211 101 121 110 112 111"
#define KIND(type, shape) FERRY_CELL_##type, FERRY_CELL_##shape

const specimen specimens[] = {
    {KIND(TETRA, TETRA), 3, 4, false, TETRA_PLACES},
    {KIND(HEXAHEDRON, HEXAHEDRON), 3, 8, false, CUBE_PLACES},
    {KIND(VOXEL, HEXAHEDRON), 3, 8, false, BINARY_PLACES},
    {KIND(WEDGE, WEDGE), 3, 6, false, WEDGE_PLACES},
    {KIND(PYRAMID, PYRAMID), 3, 5, false, PYRAMID_PLACES},
    {KIND(TRIANGLE, TRIANGLE), 2, 3, false, TRIANGLE_PLACES},
    {KIND(QUAD, QUAD), 2, 4, false, QUAD_PLACES},
    {KIND(PIXEL, QUAD), 2, 4, false, BINARY_PLACES},
    {KIND(LINE, LINE), 1, 2, false, "000 200"},
    {KIND(QUADRATIC_EDGE, LINE), 1, 3, true, "000 200 100"},
    {KIND(CUBIC_LINE, LINE), 1, 4, true, "000 200 a00 b00"},
    {KIND(QUADRATIC_TRIANGLE, TRIANGLE), 2, 6, true, TRIANGLE_PLACES},
    {KIND(BIQUADRATIC_TRIANGLE, TRIANGLE), 2, 7, true, TRIANGLE_PLACES " aa0"},
    {KIND(QUADRATIC_LINEAR_QUAD, QUAD), 2, 6, true, "000 200 220 020 100 120"},
    {KIND(QUADRATIC_QUAD, QUAD), 2, 8, true, QUAD_PLACES},
    {KIND(BIQUADRATIC_QUAD, QUAD), 2, 9, true, QUAD_PLACES},
    {KIND(QUADRATIC_TETRA, TETRA), 3, 10, true, TETRA_PLACES},
    {KIND(QUADRATIC_LINEAR_WEDGE, WEDGE), 3, 12, true, WEDGE_PLACES},
    {KIND(QUADRATIC_WEDGE, WEDGE), 3, 15, true, WEDGE_PLACES},
    {KIND(BIQUADRATIC_QUADRATIC_WEDGE, WEDGE), 3, 18, true, WEDGE_PLACES},
    {KIND(QUADRATIC_PYRAMID, PYRAMID), 3, 13, true, PYRAMID_PLACES},
    {KIND(TRIQUADRATIC_PYRAMID, PYRAMID), 3, 19, true, PYRAMID_PLACES},
    {KIND(QUADRATIC_HEXAHEDRON, HEXAHEDRON), 3, 20, true, CUBE_PLACES},
    {KIND(BIQUADRATIC_QUADRATIC_HEXAHEDRON, HEXAHEDRON), 3, 24, true, CUBE_PLACES},
    {KIND(TRIQUADRATIC_HEXAHEDRON, HEXAHEDRON), 3, 27, true, CUBE_PLACES},
};

const int specimen_count = sizeof specimens / sizeof *specimens;

const specimen *specimen_of(int type)
{
    const specimen *kind = specimens;
    while (kind->type != type)
        kind++;
    return kind;
}

/* A pyramid's parametric cube narrows to the apex at (0, 0, 1). */
static void narrow(const specimen *kind, double place[3])
{
    for (int axis = 0; axis < 2 && kind->shape == FERRY_CELL_PYRAMID; axis++)
        place[axis] *= 1 - place[2];
}

void place_of(const specimen *kind, int node, double place[3])
{
    const char *digits = kind->places + 4 * node;
    for (int axis = 0; axis < 3; axis++)
        place[axis] = digits[axis] == 'q'   ? 0.25
                      : digits[axis] >= 'a' ? (digits[axis] - 'a' + 1) / 3.0
                                            : (digits[axis] - '0') / 2.0;
    narrow(kind, place);
}

void random_place(test *t, const specimen *kind, bool inner, double place[3])
{
    bool triangular = kind->shape == FERRY_CELL_TRIANGLE || kind->shape == FERRY_CELL_WEDGE;
    int slanted = kind->shape == FERRY_CELL_TETRA ? 3 : triangular ? 2 : 0;
    for (double sum = 2; sum > (inner ? 0.98 : 1);) {
        sum = 0;
        for (int axis = 0; axis < 3; axis++) {
            place[axis] = axis >= kind->dimension ? 0
                          : inner || rng_between(&t->rng, 0, 2) == 0
                              ? rng_uniform(&t->rng, 0.02, 0.98)
                              : (double)rng_between(&t->rng, 0, 2) / 2;
            sum += axis < slanted ? place[axis] : 0;
        }
    }
    narrow(kind, place);
}

test_mesh empty_mesh(int64_t cells, int64_t points)
{
    test_mesh mesh = {
        .points = test_alloc(points, sizeof *mesh.points),
        .connectivity = test_alloc(points, sizeof *mesh.connectivity),
        .offsets = test_alloc(cells + 1, sizeof *mesh.offsets),
        .types = test_alloc(cells, 1),
    };
    mesh.offsets[0] = 0;
    return mesh;
}

static int64_t *add_entries(test_mesh *mesh, int type, int count)
{
    int64_t first = mesh->offsets[mesh->cell_count];
    mesh->types[mesh->cell_count++] = (uint8_t)type;
    mesh->offsets[mesh->cell_count] = first + count;
    return mesh->connectivity + first;
}

double (*add_cell(test_mesh *mesh, int type, int count))[3]
{
    int64_t *entries = add_entries(mesh, type, count);
    for (int node = 0; node < count; node++)
        entries[node] = mesh->point_count++;
    return mesh->points + mesh->point_count - count;
}

motion random_motion(test *t, const double lengths[3], const double shift[3])
{
    motion by = {{{lengths[0], 0, 0}, {0, lengths[1], 0}, {0, 0, lengths[2]}},
                 {shift[0], shift[1], shift[2]}};
    for (int about = 0; about < 3; about++) {
        double angle = rng_uniform(&t->rng, 0, 6.28);
        double *first = by.rows[(about + 1) % 3];
        double *second = by.rows[(about + 2) % 3];
        for (int column = 0; column < 3; column++) {
            double turned = cos(angle) * first[column] - sin(angle) * second[column];
            second[column] = sin(angle) * first[column] + cos(angle) * second[column];
            first[column] = turned;
        }
    }
    return by;
}

void move_point(const motion *by, const double *point, double *moved)
{
    const double given[3] = {point[0], point[1], point[2]};
    for (int axis = 0; axis < 3; axis++) {
        const double *row = by->rows[axis];
        moved[axis] = by->shift[axis] + (row[0] * given[0] + row[1] * given[1] + row[2] * given[2]);
    }
}

static void add_square(test_mesh *mesh, int type, const int64_t *loop)
{
    const int64_t strip[4] = {loop[0], loop[1], loop[3], loop[2]};
    if (type != FERRY_CELL_TRIANGLE) {
        memcpy(add_entries(mesh, type, 4), type == FERRY_CELL_TRIANGLE_STRIP ? strip : loop,
               sizeof strip);
        return;
    }
    memcpy(add_entries(mesh, type, 3), strip, 3 * sizeof *strip);
    memcpy(add_entries(mesh, type, 3), strip + 1, 3 * sizeof *strip);
}

test_mesh cube_surface(test *t, int type, int side, bool round)
{
    int64_t row = side + 1;
    int64_t squares = 6 * side * side;
    const int64_t steps[3] = {1, row, row * row};
    test_mesh mesh = empty_mesh(2 * squares, 6 * squares + row * row * row);
    for (; mesh.point_count < row * row * row; mesh.point_count++) {
        double *at = mesh.points[mesh.point_count];
        for (int axis = 0; axis < 3; axis++)
            at[axis] = (double)(mesh.point_count / steps[axis] % row) * 2 / side - 1;
        double length = fmax(distance_between(at, (double[3]){0}), 0.5);
        for (int axis = 0; axis < 3 && round; axis++)
            at[axis] /= length;
    }
    for (int64_t square = 0; square < squares; square++) {
        int across = (int)(square % 3);
        int64_t u = steps[(across + 1) % 3];
        int64_t v = steps[(across + 2) % 3];
        int64_t first =
            square / 3 % 2 * side * steps[across] + square / 6 % side * u + square / 6 / side * v;
        bool flipped = rng_between(&t->rng, 0, 1) == 1;
        add_square(&mesh, type,
                   (int64_t[]){first, first + (flipped ? v : u), first + u + v,
                               first + (flipped ? u : v)});
    }
    return mesh;
}

contacts new_contacts(int64_t count)
{
    contacts all = {
        .count = count,
        .queries = test_alloc(count, sizeof *all.queries),
        .directions = test_alloc(count, sizeof *all.directions),
        .cells = test_alloc(count, sizeof *all.cells),
        .points = test_alloc(count, sizeof *all.points),
        .distances = test_alloc(count, sizeof *all.distances),
    };
    all.outputs = FERRY_INIT(ferry_contacts, .cells = vector_of(all.cells, FERRY_INT64, count),
                             .points = matrix_of(all.points, FERRY_FLOAT64, count, 3),
                             .distances = vector_of(all.distances, FERRY_FLOAT64, count));
    return all;
}

ferry_status find_closest(const ferry_locator *locator, contacts *all, double radius,
                          bool is_signed)
{
    ferry_array points = matrix_of(all->queries, FERRY_FLOAT64, all->count, 3);
    ferry_closest_options options = FERRY_INIT(ferry_closest_options, .radius = radius,
                                               .has_radius = true, .is_signed = is_signed);
    return ferry_locator_closest(locator, &points, &options, &all->outputs);
}

ferry_status cast_rays(const ferry_locator *locator, contacts *all, double t_max)
{
    ferry_array origins = matrix_of(all->queries, FERRY_FLOAT64, all->count, 3);
    ferry_array directions = matrix_of(all->directions, FERRY_FLOAT64, all->count, 3);
    ferry_intersect_options options =
        FERRY_INIT(ferry_intersect_options, .t_max = t_max, .has_t_max = true);
    return ferry_locator_intersect(locator, &origins, &directions, &options, &all->outputs);
}

void locate_cells(const ferry_locator *locator, contacts *all)
{
    ferry_array points = matrix_of(all->queries, FERRY_FLOAT64, all->count, 3);
    ferry_locations out = FERRY_INIT(ferry_locations, .cells = all->outputs.cells);
    CHECK_OK(ferry_locator_locate(locator, &points, NULL, &out));
}

double distance_between(const double *a, const double *b)
{
    return hypot(a[0] - b[0], hypot(a[1] - b[1], a[2] - b[2]));
}
