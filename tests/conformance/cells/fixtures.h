/* Bounds, boxes and meshes for the cell locator's tests, and the definition of a box query. */
#ifndef CONFORMANCE_CELLS_FIXTURES_H
#define CONFORMANCE_CELLS_FIXTURES_H

#include "harness.h"

static inline ferry_array matrix_of(const void *data, ferry_type type, int64_t rows,
                                    int64_t columns)
{
    return (ferry_array){.data = (void *)data, .type = type, .rank = 2, .shape = {rows, columns}};
}

static inline ferry_array vector_of(const void *data, ferry_type type, int64_t count)
{
    return (ferry_array){.data = (void *)data, .type = type, .rank = 1, .shape = {count}};
}

typedef struct box_list {
    double (*sides)[6];
    int64_t count;
} box_list;

static inline ferry_array array_of_boxes(box_list boxes)
{
    return matrix_of(boxes.sides, FERRY_FLOAT64, boxes.count, 6);
}

/* The ways in which cells can lie that are hard on floats. */
typedef enum terrain {
    TERRAIN_PLAIN,
    TERRAIN_LATTICE, /* everything touches, and both zeroes occur */
    TERRAIN_FAR,     /* a unit mesh at 4e6, -1e12 and 1e15 */
    TERRAIN_GRADED,  /* sizes span twelve orders of magnitude */
    TERRAIN_FLAT,
    TERRAIN_OUTLIER, /* one cell is at 1e200 */
    TERRAIN_HUGE,    /* extents overflow a double */
    TERRAIN_TINY,    /* subnormal */
    TERRAINS,
} terrain;

/* A few of the cells are inverted, and so never found. */
box_list random_cells(test *t, terrain kind, int64_t count);

/* Boxes that touch the cells, miss or overlap them by one step of a double, or are inverted, NaN or
 * infinite. */
box_list random_boxes(test *t, box_list cells, int64_t count);

ferry_locator *locator_of_bounds(ferry_device *device, box_list cells);

/* The test's device, with other threads or a lower limit on buffers where those are not 0. */
ferry_device *device_variant(test *t, int64_t threads, int64_t max_buffer_bytes);

/* Hits, copied to the test's memory. */
typedef struct found {
    int64_t queries;
    int64_t *offsets;
    int32_t *ids;
} found;

found copy_hits(const ferry_hits *hits);
found find_all(const ferry_locator *locator, ferry_shape shape, ferry_array queries,
               const ferry_find_options *options);
void check_same_hits(found a, found b);

/* The definition. */
bool box_finds(const double box[6], const double bounds[6]);

void check_exact_hits(box_list cells, box_list boxes, found hits, bool ascending);

/* Asks random boxes of a locator whose cells should have these bounds. */
void check_locator_has(test *t, const ferry_locator *locator, box_list cells, int64_t box_count);

/* A mesh with offsets and types. */
typedef struct test_mesh {
    int64_t point_count;
    int64_t cell_count;
    double (*points)[3];
    int64_t *connectivity;
    int64_t *offsets;
    uint8_t *types;
} test_mesh;

/* The unit cube as side^3 smaller ones, or for a surface type the unit square, each filled with
 * cells of `type`. Type 0 mixes the solid types. Inner points are moved by up to `jitter` of their
 * spacing. */
test_mesh block_mesh(test *t, int type, int64_t side, double jitter);

ferry_mesh describe_mesh(const test_mesh *mesh);
ferry_locator *locator_of_mesh(ferry_device *device, const test_mesh *mesh);
box_list bounds_of_mesh(const test_mesh *mesh);

#endif
