#include "fixtures.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static box_list new_boxes(int64_t count)
{
    return (box_list){test_alloc(count, sizeof(double[6])), count};
}

static void random_interval(test *t, terrain kind, int axis, double scale, double *sides)
{
    static const double far[3] = {4e6, -1e12, 1e15};
    double low = rng_uniform(&t->rng, -1, 0.8);
    double high = low + rng_uniform(&t->rng, 0, 0.2);
    if (kind == TERRAIN_LATTICE) {
        low = copysign((double)rng_between(&t->rng, 0, 5) / 10, low);
        high = low + (double)rng_between(&t->rng, 0, 1) / 10;
    }
    if (kind == TERRAIN_FLAT && axis == 2)
        low = high = 0.1;
    double shift = kind == TERRAIN_FAR ? far[axis] : 0;
    sides[0] = shift == 0 ? low * scale : low + shift;
    sides[1] = shift == 0 ? high * scale : high + shift;
}

box_list random_cells(test *t, terrain kind, int64_t count)
{
    box_list cells = new_boxes(count);
    for (int64_t cell = 0; cell < count; cell++) {
        double scale = kind == TERRAIN_GRADED ? pow(10, rng_uniform(&t->rng, -12, 0))
                       : kind == TERRAIN_HUGE ? DBL_MAX
                       : kind == TERRAIN_TINY ? 0x1p-1023
                       : kind == TERRAIN_OUTLIER && cell == 0 ? 1e200
                                                              : 1;
        for (int axis = 0; axis < 3; axis++)
            random_interval(t, kind, axis, scale, cells.sides[cell] + 2 * axis);
        if (rng_between(&t->rng, 0, 49) == 0)
            cells.sides[cell][2 * rng_between(&t->rng, 0, 2)] = INFINITY;
    }
    return cells;
}

static void disturb_side(test *t, const double *bounds, double *box)
{
    int64_t side = rng_between(&t->rng, 0, 5);
    double outward = side % 2 == 0 ? -INFINITY : INFINITY;
    int64_t choice = rng_between(&t->rng, 0, 19);
    if (choice < 12) {
        /* The box lies against one face of the cell: on it, or a step in or out. */
        double face = bounds[side ^ 1];
        box[side] = choice % 3 == 0 ? face : nextafter(face, choice % 3 == 1 ? outward : -outward);
        box[side ^ 1] = nextafter(face + (face - bounds[side]), -outward);
    } else if (choice < 16) {
        box[side] = outward;
    } else if (choice == 16) {
        box[side] = NAN;
    } else if (choice == 17) {
        box[side] = nextafter(box[side ^ 1], -outward);
    } else if (choice == 18) {
        box[side] = box[side ^ 1] = outward;
    } else {
        box[side] = copysign(0, outward * (double)(2 * rng_between(&t->rng, 0, 1) - 1));
    }
}

box_list random_boxes(test *t, box_list cells, int64_t count)
{
    static const double unit[6] = {0, 1, 0, 1, 0, 1};
    box_list boxes = new_boxes(count);
    for (int64_t i = 0; i < count; i++) {
        const double *bounds =
            cells.count > 0 ? cells.sides[rng_between(&t->rng, 0, cells.count - 1)] : unit;
        double *box = boxes.sides[i];
        double growth = i % 3 == 0 ? rng_uniform(&t->rng, -0.5, 2) : 0;
        for (int side = 0; side < 6; side++)
            box[side] = growth == 0 ? bounds[side]
                                    : bounds[side] + growth * (bounds[side] - bounds[side ^ 1]);
        for (int64_t changes = rng_between(&t->rng, 0, 2); changes > 0; changes--)
            disturb_side(t, bounds, box);
        for (int side = 0; side < 6 && i == 5; side++)
            box[side] = side % 2 == 0 ? -INFINITY : INFINITY;
    }
    return boxes;
}

ferry_locator *locator_of_bounds(ferry_device *device, box_list cells)
{
    ferry_array bounds = array_of_boxes(cells);
    ferry_locator *locator;
    CHECK_OK(ferry_locator_create_from_bounds(device, &bounds, NULL, &locator));
    return locator;
}

ferry_device *device_variant(test *t, int64_t threads, int64_t max_buffer_bytes)
{
    ferry_device_options options = t->device_options;
    options.threads = threads > 0 ? threads : options.threads;
    options.max_buffer_bytes = max_buffer_bytes;
    ferry_device *device;
    CHECK_OK(ferry_device_create(t->info.name, &options, &device));
    return device;
}

static void *copy_list(const ferry_array *list, ferry_type type)
{
    CHECK(list->type == type && list->rank == 1);
    ferry_array host =
        vector_of(test_alloc(list->shape[0], (size_t)ferry_type_bytes(type)), type, list->shape[0]);
    CHECK_OK(ferry_array_copy(list, &host));
    return host.data;
}

found copy_hits(const ferry_hits *hits)
{
    ferry_array offsets;
    ferry_array ids;
    CHECK_OK(ferry_hits_get(hits, &offsets, &ids));
    found copy = {offsets.shape[0] - 1, copy_list(&offsets, FERRY_INT64),
                  copy_list(&ids, FERRY_INT32)};
    CHECK(copy.offsets[0] == 0 && copy.offsets[copy.queries] == ids.shape[0]);
    return copy;
}

found find_all(const ferry_locator *locator, ferry_shape shape, ferry_array queries,
               const ferry_find_options *options)
{
    ferry_hits *hits;
    CHECK_OK(ferry_hits_create(&hits));
    CHECK_OK(ferry_locator_find(locator, shape, &queries, options, hits));
    found copy = copy_hits(hits);
    ferry_hits_destroy(hits);
    CHECK(copy.queries == queries.shape[0]);
    return copy;
}

void check_same_hits(found a, found b)
{
    CHECK(a.queries == b.queries);
    CHECK(memcmp(a.offsets, b.offsets, (size_t)(a.queries + 1) * sizeof *a.offsets) == 0);
    CHECK(memcmp(a.ids, b.ids, (size_t)a.offsets[a.queries] * sizeof *a.ids) == 0);
}

bool box_finds(const double box[6], const double bounds[6])
{
    for (int low = 0; low < 6; low += 2) {
        if (!(box[low] <= bounds[low + 1] && bounds[low] <= box[low + 1] &&
              box[low] <= box[low + 1] && bounds[low] <= bounds[low + 1]))
            return false;
    }
    return true;
}

void check_exact_hits(box_list cells, box_list boxes, found hits, bool ascending)
{
    CHECK(hits.queries == boxes.count);
    int64_t *listed_by = test_alloc(cells.count, sizeof *listed_by); /* starts negative */
    for (int64_t query = 0; query < boxes.count; query++) {
        for (int64_t i = hits.offsets[query]; i < hits.offsets[query + 1]; i++) {
            int32_t cell = hits.ids[i];
            CHECK_THAT(cell >= 0 && cell < cells.count && listed_by[cell] != query,
                       "box %" PRId64 " has cell %d twice, or there is no such cell", query, cell);
            CHECK(!ascending || i == hits.offsets[query] || hits.ids[i - 1] < cell);
            listed_by[cell] = query;
        }
        for (int64_t cell = 0; cell < cells.count; cell++) {
            bool wanted = box_finds(boxes.sides[query], cells.sides[cell]);
            CHECK_THAT(wanted == (listed_by[cell] == query), "box %" PRId64 " %s cell %" PRId64,
                       query, wanted ? "misses" : "should not have", cell);
        }
    }
}

void check_locator_has(test *t, const ferry_locator *locator, box_list cells, int64_t box_count)
{
    box_list boxes = random_boxes(t, cells, box_count);
    check_exact_hits(cells, boxes, find_all(locator, FERRY_SHAPE_BOX, array_of_boxes(boxes), NULL),
                     false);
}

/* The cells that fill a cube. A digit is a corner x + 2y + 4z, and 8 is the centre. */
static const char *filling_of(int type)
{
    switch (type) {
    case FERRY_CELL_TRIANGLE:
        return "013 032";
    case FERRY_CELL_PIXEL:
        return "0123";
    case FERRY_CELL_QUAD:
        return "0132";
    case FERRY_CELL_TETRA:
        return "0137 0157 0237 0267 0457 0467";
    case FERRY_CELL_VOXEL:
        return "01234567";
    case FERRY_CELL_HEXAHEDRON:
        return "01324576";
    case FERRY_CELL_WEDGE:
        return "013457 032476";
    default:
        return "01328 45768 01548 23768 02648 13758";
    }
}

static void fill_cube(test_mesh *mesh, int type, const int64_t corners[9])
{
    int64_t end = mesh->offsets[mesh->cell_count];
    for (const char *digit = filling_of(type);; digit++) {
        if (*digit >= '0') {
            mesh->connectivity[end++] = corners[*digit - '0'];
            continue;
        }
        mesh->types[mesh->cell_count++] = (uint8_t)type;
        mesh->offsets[mesh->cell_count] = end;
        if (*digit == '\0')
            return;
    }
}

test_mesh block_mesh(test *t, int type, int64_t side, double jitter)
{
    bool surface =
        type == FERRY_CELL_TRIANGLE || type == FERRY_CELL_PIXEL || type == FERRY_CELL_QUAD;
    int64_t row = side + 1;
    int64_t nodes = row * row * (surface ? 1 : row);
    int64_t cubes = side * side * (surface ? 1 : side);
    const int64_t steps[3] = {1, row, row * row};
    test_mesh mesh = {
        .point_count = nodes + cubes,
        .points = test_alloc(nodes + cubes, sizeof(double[3])),
        .connectivity = test_alloc(30 * cubes, sizeof(int64_t)),
        .offsets = test_alloc(6 * cubes + 1, sizeof(int64_t)),
        .types = test_alloc(6 * cubes, 1),
    };
    for (int64_t node = 0; node < nodes; node++) {
        for (int axis = 0; axis < 3; axis++) {
            int64_t at = node / steps[axis] % row;
            double shift = at == 0 || at == side ? 0 : rng_uniform(&t->rng, -jitter, jitter);
            mesh.points[node][axis] = ((double)at + shift) / (double)side;
        }
    }
    mesh.offsets[0] = 0;
    for (int64_t cube = 0; cube < cubes; cube++) {
        const int64_t at[3] = {cube % side, cube / side % side, cube / side / side};
        int64_t corners[9] = {[8] = nodes + cube};
        for (int corner = 0; corner < 8; corner++) {
            for (int axis = 0; axis < 3; axis++)
                corners[corner] += (at[axis] + (corner >> axis & 1)) * steps[axis];
        }
        for (int axis = 0; axis < 3; axis++)
            mesh.points[nodes + cube][axis] =
                surface && axis == 2 ? 0 : ((double)at[axis] + 0.5) / (double)side;
        fill_cube(&mesh, type != 0 ? type : FERRY_CELL_TETRA + (int)(cube % 5), corners);
    }
    return mesh;
}

ferry_mesh describe_mesh(const test_mesh *mesh)
{
    return FERRY_INIT(
        ferry_mesh, .points = matrix_of(mesh->points, FERRY_FLOAT64, mesh->point_count, 3),
        .connectivity = vector_of(mesh->connectivity, FERRY_INT64, mesh->offsets[mesh->cell_count]),
        .offsets = vector_of(mesh->offsets, FERRY_INT64, mesh->cell_count + 1),
        .types = vector_of(mesh->types, FERRY_UINT8, mesh->cell_count));
}

ferry_locator *locator_of_mesh(ferry_device *device, const test_mesh *mesh)
{
    ferry_mesh description = describe_mesh(mesh);
    ferry_locator *locator;
    CHECK_OK(ferry_locator_create(device, &description, NULL, &locator));
    return locator;
}

box_list bounds_of_mesh(const test_mesh *mesh)
{
    box_list cells = new_boxes(mesh->cell_count);
    for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
        for (int axis = 0; axis < 3; axis++) {
            double *sides = cells.sides[cell] + 2 * axis;
            sides[0] = INFINITY;
            sides[1] = -INFINITY;
            for (int64_t i = mesh->offsets[cell]; i < mesh->offsets[cell + 1]; i++) {
                sides[0] = fmin(sides[0], mesh->points[mesh->connectivity[i]][axis]);
                sides[1] = fmax(sides[1], mesh->points[mesh->connectivity[i]][axis]);
            }
        }
    }
    return cells;
}
