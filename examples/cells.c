/* Finds the cells of a small mesh that overlap two boxes, and interpolates a field at a point. */
#include <ferry/ferry.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Two tetrahedra that share a face, and a third on its own. */
static double points[9][3] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 1, 1},
                              {5, 0, 0}, {6, 0, 0}, {5, 1, 0}, {5, 0, 1}};
static int32_t tetrahedra[3][4] = {{0, 1, 2, 3}, {1, 2, 3, 4}, {5, 6, 7, 8}};

static void require(ferry_status status)
{
    if (status != FERRY_OK) {
        fprintf(stderr, "cells: %s\n", ferry_last_error());
        exit(EXIT_FAILURE);
    }
}

static ferry_array matrix(void *data, ferry_type type, int64_t rows, int64_t columns)
{
    return (ferry_array){.data = data, .type = type, .rank = 2, .shape = {rows, columns}};
}

static bool find_in_boxes(const ferry_locator *locator)
{
    /* The second box only touches the third cell, which counts. */
    double boxes[2][6] = {{0.2, 0.4, 0.2, 0.4, 0.2, 0.4}, {2, 5, 0, 1, 0, 1}};
    ferry_array queries = matrix(boxes, FERRY_FLOAT64, 2, 6);
    ferry_find_options options = FERRY_INIT(ferry_find_options, .ascending = true);
    ferry_hits *hits;
    require(ferry_hits_create(&hits));
    require(ferry_locator_find(locator, FERRY_SHAPE_BOX, &queries, &options, hits));

    ferry_array offset_array;
    ferry_array id_array;
    require(ferry_hits_get(hits, &offset_array, &id_array));
    const int64_t *offsets = offset_array.data;
    const int32_t *ids = id_array.data;
    for (int box = 0; box < 2; box++) {
        for (int64_t i = offsets[box]; i < offsets[box + 1]; i++)
            printf("box %d overlaps cell %d\n", box, ids[i]);
    }
    bool right = offsets[1] == 2 && offsets[2] == 3 && ids[0] == 0 && ids[1] == 1 && ids[2] == 2;
    ferry_hits_destroy(hits);
    return right;
}

static double field(const double *at)
{
    return at[0] + 2 * at[1] + 3 * at[2];
}

static bool interpolate(const ferry_locator *locator)
{
    const double point[3] = {0.5, 0.6, 0.4};
    ferry_location location;
    require(ferry_locator_locate_one(locator, point, FERRY_DEFAULT_TOLERANCE, &location));
    double value = 0;
    for (int64_t k = 0; k < location.corner_count; k++)
        value += location.weights[k] * field(points[location.corners[k]]);
    printf("the point is in cell %d, where the field is %g\n", (int)location.cell, value);
    return location.cell == 1 && fabs(value - field(point)) < 1e-12;
}

int main(void)
{
    ferry_mesh mesh = FERRY_INIT(ferry_mesh, .points = matrix(points, FERRY_FLOAT64, 9, 3),
                                 .connectivity = matrix(tetrahedra, FERRY_INT32, 3, 4),
                                 .cell_type = FERRY_CELL_TETRA);
    ferry_locator *locator;
    require(ferry_locator_create(NULL, &mesh, NULL, &locator));
    bool right = find_in_boxes(locator) && interpolate(locator);
    ferry_locator_destroy(locator);
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
