/* Box queries inside OpenMP target regions: map the tree once, count, sum the counts, and list.
 * It checks the result against the library's, and fails if the regions ran on the host.
 * docs/openmp.md says how to build it. */
#include <ferry/cells_openmp.h>

#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 40,
    CELLS = SIDE * SIDE * SIDE,
    BOXES = 50000
};

static void fail(const char *message)
{
    fprintf(stderr, "boxes: %s\n", message);
    exit(EXIT_FAILURE);
}

static void require(ferry_status status)
{
    if (status != FERRY_OK)
        fail(ferry_last_error());
}

static void *allocate(int64_t count, size_t item_bytes)
{
    void *memory = calloc((size_t)count + 1, item_bytes);
    if (!memory)
        fail("out of memory");
    return memory;
}

/* Cubes of side 0.1, far from the origin. Boxes are made the same way, `width` cubes wide and in
 * another order, so that many only just touch a cell or only just miss it. */
static double *make_cubes(int64_t count, int64_t step, double width)
{
    double *sides = allocate(6 * count, sizeof *sides);
    for (int64_t i = 0; i < count; i++) {
        int64_t place = i * step % CELLS;
        for (int axis = 0; axis < 3; axis++, place /= SIDE) {
            sides[6 * i + 2 * axis] = 4e6 + 0.1 * (double)(place % SIDE);
            sides[6 * i + 2 * axis + 1] = sides[6 * i + 2 * axis] + 0.1 * width;
        }
    }
    return sides;
}

/* Some runtimes fall back to the host without a word, even when told not to. */
static bool regions_leave_the_host(void)
{
    int on_host = 1;
#pragma omp target map(from : on_host)
    on_host = omp_is_initial_device();
    return !on_host;
}

/* The tree and the boxes are on the device already. */
static int32_t *find_on_device(const uint64_t *tree, const double *boxes, int64_t *offsets)
{
#pragma omp target teams distribute parallel for map(from : offsets [1:BOXES])
    for (int64_t query = 0; query < BOXES; query++)
        offsets[query + 1] = ferry_tree_count(tree, boxes + 6 * query);

    offsets[0] = 0;
    for (int64_t query = 0; query < BOXES; query++)
        offsets[query + 1] += offsets[query];
    int64_t total = offsets[BOXES];
    int32_t *ids = allocate(total, sizeof *ids);

#pragma omp target teams distribute parallel for map(to                            \
                                                     : offsets [0:BOXES]) map(from \
                                                                              : ids [0:total])
    for (int64_t query = 0; query < BOXES; query++) {
        ferry_tree_search search;
        ferry_tree_start(&search, tree, boxes + 6 * query);
        int64_t next = offsets[query];
        for (int32_t cell; (cell = ferry_tree_next(&search)) >= 0;)
            ids[next++] = cell;
    }
    return ids;
}

static bool library_agrees(const ferry_locator *locator, double *boxes, const int64_t *offsets,
                           const int32_t *ids)
{
    ferry_array queries = {.data = boxes, .type = FERRY_FLOAT64, .rank = 2, .shape = {BOXES, 6}};
    ferry_hits *hits;
    ferry_array its_offsets;
    ferry_array its_ids;
    require(ferry_hits_create(&hits));
    require(ferry_locator_find(locator, FERRY_SHAPE_BOX, &queries, NULL, hits));
    require(ferry_hits_get(hits, &its_offsets, &its_ids));
    bool same = memcmp(offsets, its_offsets.data, (BOXES + 1) * sizeof *offsets) == 0 &&
                memcmp(ids, its_ids.data, (size_t)offsets[BOXES] * sizeof *ids) == 0;
    ferry_hits_destroy(hits);
    return same;
}

int main(void)
{
    if (!regions_leave_the_host())
        fail("target regions run on the host; see docs/openmp.md for how to offload");

    double *cells = make_cubes(CELLS, 1, 1);
    double *boxes = make_cubes(BOXES, 7919, 2);
    ferry_array bounds = {.data = cells, .type = FERRY_FLOAT64, .rank = 2, .shape = {CELLS, 6}};
    ferry_device *cpu;
    ferry_locator *locator;
    require(ferry_device_create("cpu", NULL, &cpu));
    require(ferry_locator_create_from_bounds(cpu, &bounds, NULL, &locator));

    int64_t words;
    require(ferry_locator_export(locator, FERRY_TREE_VERSION, NULL, 0, &words));
    uint64_t *tree = allocate(words, sizeof *tree);
    require(ferry_locator_export(locator, FERRY_TREE_VERSION, tree, words, &words));

    int64_t *offsets = allocate(BOXES + 1, sizeof *offsets);
    int32_t *ids = NULL;
#pragma omp target data map(to : tree [0:words], boxes [0:6 * BOXES])
    {
        /* From here on, only the device's copy of the tree can give the right answer. */
        memset(tree, 0, (size_t)words * sizeof *tree);
        ids = find_on_device(tree, boxes, offsets);
    }
    if (!library_agrees(locator, boxes, offsets, ids))
        fail("the device's hits differ from the library's");
    printf("%d boxes found %" PRId64 " cells on OpenMP device %d, as the library does\n", BOXES,
           offsets[BOXES], omp_get_default_device());

    ferry_locator_destroy(locator);
    ferry_device_destroy(cpu);
    free(cells);
    free(boxes);
    free(tree);
    free(offsets);
    free(ids);
    return EXIT_SUCCESS;
}
