#include "runners.h"

enum {
    CHECKED_BOXES = 48
};

static ferry_array matrix(void *data, ferry_type type, int64_t rows, int64_t columns)
{
    return (ferry_array){.data = data, .type = type, .rank = 2, .shape = {rows, columns}};
}

static ferry_array placed(ferry_device *device, ferry_array host, bool resident)
{
    ferry_array copy = host;
    if (resident)
        race_require(ferry_array_upload(device, &host, &copy));
    return copy;
}

static void *fetch(const ferry_array *list)
{
    ferry_array host = {.type = list->type, .rank = 1, .shape = {list->shape[0]}};
    host.data = race_alloc(list->shape[0] + 1, (size_t)ferry_type_bytes(list->type));
    race_require(ferry_array_copy(list, &host));
    return host.data;
}

scene scene_make(ferry_device *device, int64_t side, bool graded)
{
    scene made = {graded ? "graded" : "uniform", graded, device, tetra_mesh_make(side, graded),
                  NULL};
    run_build(&made);
    return made;
}

void scene_free(scene *made)
{
    ferry_locator_destroy(made->locator);
    tetra_mesh_free(&made->mesh);
}

void run_build(void *state)
{
    scene *made = state;
    const tetra_mesh *source = &made->mesh;
    ferry_mesh mesh = FERRY_INIT(
        ferry_mesh, .points = matrix(source->points, FERRY_FLOAT64, source->point_count, 3),
        .connectivity = matrix(source->connectivity, FERRY_INT64, source->cell_count, 4),
        .cell_type = FERRY_CELL_TETRA);
    ferry_locator_destroy(made->locator);
    race_require(ferry_locator_create(made->device, &mesh, NULL, &made->locator));
}

void run_refit(void *state)
{
    scene *made = state;
    ferry_array points = matrix(made->mesh.points, FERRY_FLOAT64, made->mesh.point_count, 3);
    race_require(ferry_locator_refit(made->locator, &points));
}

bool check_locator(void *state)
{
    box_batch batch = box_batch_make(state, CHECKED_BOXES, true, false);
    run_boxes(&batch);
    bool right = check_boxes(&batch);
    box_batch_free(&batch);
    return right;
}

static bool overlaps(const double *a, const double *b)
{
    return a[0] <= b[1] && b[0] <= a[1] && a[2] <= b[3] && b[2] <= a[3] && a[4] <= b[5] &&
           b[4] <= a[5];
}

bool hits_are_exact(const tetra_mesh *mesh, const double *boxes, int64_t count,
                    const int64_t *offsets, const int32_t *ids)
{
    int64_t expected[CHECKED_BOXES] = {0};
    int64_t queries[CHECKED_BOXES];
    for (int64_t sample = 0; sample < CHECKED_BOXES; sample++)
        queries[sample] = sample * (count - 1) / (CHECKED_BOXES - 1);

    for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
        double bounds[6];
        tetra_bounds(mesh, cell, bounds);
        for (int64_t sample = 0; sample < CHECKED_BOXES; sample++) {
            int64_t query = queries[sample];
            if (!overlaps(bounds, boxes + 6 * query))
                continue;
            int64_t place = offsets[query];
            while (place < offsets[query + 1] && ids[place] != cell)
                place++;
            if (place == offsets[query + 1])
                return false;
            expected[sample]++;
        }
    }
    for (int64_t sample = 0; sample < CHECKED_BOXES; sample++) {
        if (expected[sample] != offsets[queries[sample] + 1] - offsets[queries[sample]])
            return false;
    }
    return true;
}

box_batch box_batch_make(const scene *where, int64_t count, bool many, bool resident)
{
    box_batch batch = {.where = where, .count = count};
    batch.boxes = workload_boxes(&where->mesh, count, workload_box_size(where->graded, many));
    batch.queries = placed(where->device, matrix(batch.boxes, FERRY_FLOAT64, count, 6), resident);
    race_require(ferry_hits_create(&batch.hits));
    return batch;
}

void box_batch_free(box_batch *batch)
{
    ferry_hits_destroy(batch->hits);
    ferry_buffer_destroy(batch->queries.buffer);
    free(batch->boxes);
    free(batch->offsets);
    free(batch->ids);
}

void run_boxes(void *state)
{
    box_batch *batch = state;
    ferry_find_options options =
        FERRY_INIT(ferry_find_options, .resident = batch->queries.buffer != NULL);
    race_require(ferry_locator_find(batch->where->locator, FERRY_SHAPE_BOX, &batch->queries,
                                    &options, batch->hits));
}

bool check_boxes(void *state)
{
    const box_batch *batch = state;
    ferry_array offset_array;
    ferry_array id_array;
    race_require(ferry_hits_get(batch->hits, &offset_array, &id_array));
    int64_t *offsets = fetch(&offset_array);
    int32_t *ids = fetch(&id_array);
    bool right = hits_are_exact(&batch->where->mesh, batch->boxes, batch->count, offsets, ids);
    free(offsets);
    free(ids);
    return right;
}

/* The first run finds out how much room the ids need. */
void run_single_boxes(void *state)
{
    box_batch *batch = state;
    if (!batch->offsets)
        batch->offsets = race_alloc(batch->count + 1, sizeof *batch->offsets);
    int64_t total = batch->offsets[0] = 0;
    for (int64_t query = 0; query < batch->count; query++) {
        int64_t found;
        race_require(ferry_locator_find_one(batch->where->locator, FERRY_SHAPE_BOX,
                                            batch->boxes + 6 * query, 0,
                                            batch->ids ? batch->ids + total : NULL,
                                            batch->ids ? batch->capacity - total : 0, &found));
        total += found;
        batch->offsets[query + 1] = total;
    }
    if (!batch->ids) {
        batch->capacity = total;
        batch->ids = race_alloc(total + 1, sizeof *batch->ids);
        run_single_boxes(batch);
    }
}

bool check_single_boxes(void *state)
{
    const box_batch *batch = state;
    int32_t *ids = race_alloc(batch->capacity + 1, sizeof *ids);
    for (int64_t i = 0; i < batch->capacity; i++)
        ids[i] = (int32_t)batch->ids[i];
    bool right =
        hits_are_exact(&batch->where->mesh, batch->boxes, batch->count, batch->offsets, ids);
    free(ids);
    return right;
}

point_batch point_batch_make(const scene *where, int64_t count, bool resident)
{
    point_batch batch = {.where = where, .count = count};
    batch.points = workload_points(&where->mesh, count);
    batch.cells = race_alloc(count, sizeof *batch.cells);
    ferry_array cells = {.data = batch.cells, .type = FERRY_INT32, .rank = 1, .shape = {count}};
    batch.queries = placed(where->device, matrix(batch.points, FERRY_FLOAT64, count, 3), resident);
    batch.locations = FERRY_INIT(ferry_locations, .cells = placed(where->device, cells, resident));
    return batch;
}

void point_batch_free(point_batch *batch)
{
    ferry_buffer_destroy(batch->queries.buffer);
    ferry_buffer_destroy(batch->locations.cells.buffer);
    free(batch->points);
    free(batch->cells);
}

void run_points(void *state)
{
    point_batch *batch = state;
    race_require(
        ferry_locator_locate(batch->where->locator, &batch->queries, NULL, &batch->locations));
}

/* Six times the volume of a tetrahedron, with corner `moved`, if there is one, put at `point`. */
static double volume_of(const tetra_mesh *mesh, int64_t cell, int moved, const double *point)
{
    const double *corners[4];
    for (int corner = 0; corner < 4; corner++)
        corners[corner] =
            corner == moved ? point : mesh->points + 3 * mesh->connectivity[4 * cell + corner];
    double sum = 0;
    for (int x = 0; x < 3; x++) {
        int y = (x + 1) % 3;
        int z = (x + 2) % 3;
        sum += (corners[1][x] - corners[0][x]) *
               ((corners[2][y] - corners[0][y]) * (corners[3][z] - corners[0][z]) -
                (corners[2][z] - corners[0][z]) * (corners[3][y] - corners[0][y]));
    }
    return sum;
}

bool check_points(void *state)
{
    const point_batch *batch = state;
    const tetra_mesh *mesh = &batch->where->mesh;
    int32_t *cells = fetch(&batch->locations.cells);
    bool right = true;
    for (int64_t i = 0; i < batch->count && right; i++) {
        right = cells[i] >= 0;
        for (int corner = 0; corner < 4 && right; corner++)
            right = volume_of(mesh, cells[i], corner, batch->points + 3 * i) /
                        volume_of(mesh, cells[i], -1, NULL) >
                    -1e-4;
    }
    free(cells);
    return right;
}
