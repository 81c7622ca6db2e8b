/* Box queries inside OpenMP target regions: map the tree once, count, sum the counts, and list.
 * It checks the result against the library's, and fails if the regions ran on the host.
 * With --time it takes two million boxes in a million cells, and times both loops.
 * docs/openmp.md says how to build it. */
#include <ferry/cells_openmp.h>

#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TIMED_ROUNDS = 3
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
static double *make_cubes(int64_t side, int64_t count, int64_t step, double width)
{
    double *sides = allocate(6 * count, sizeof *sides);
    for (int64_t i = 0; i < count; i++) {
        int64_t place = i * step % (side * side * side);
        for (int axis = 0; axis < 3; axis++, place /= side) {
            sides[6 * i + 2 * axis] = 4e6 + 0.1 * (double)(place % side);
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

#pragma omp declare target
FERRY_TREE_FUNCTION void list_cells(const uint64_t *tree, const double *box, int32_t *ids)
{
    ferry_tree_search search;
    ferry_tree_start(&search, tree, box);
    for (int32_t cell; (cell = ferry_tree_next(&search)) >= 0;)
        *ids++ = cell;
}
#pragma omp end declare target

/* The arrays of these two are on the device already. Each gives its time in seconds. */

static double count_all(const uint64_t *tree, const double *boxes, int64_t count, int64_t *offsets)
{
    double start = omp_get_wtime();
#pragma omp target teams distribute parallel for FERRY_TREE_SIMD
    for (int64_t query = 0; query < count; query++)
        offsets[query + 1] = ferry_tree_count(tree, boxes + 6 * query);
    return omp_get_wtime() - start;
}

static double list_all(const uint64_t *tree, const double *boxes, int64_t count,
                       const int64_t *offsets, int32_t *ids)
{
    double start = omp_get_wtime();
#pragma omp target teams distribute parallel for FERRY_TREE_SIMD
    for (int64_t query = 0; query < count; query++)
        list_cells(tree, boxes + 6 * query, ids + offsets[query]);
    return omp_get_wtime() - start;
}

/* Only the last round's time is shown, as the first also loads the code. */
static int32_t *find_on_device(const uint64_t *tree, const double *boxes, int64_t count,
                               int64_t *offsets, bool timed)
{
    int rounds = timed ? TIMED_ROUNDS : 1;
    double counting = 0;
#pragma omp target data map(tofrom : offsets [0:count + 1])
    for (int round = 0; round < rounds; round++)
        counting = count_all(tree, boxes, count, offsets);

    for (int64_t query = 0; query < count; query++)
        offsets[query + 1] += offsets[query];
    int32_t *ids = allocate(offsets[count], sizeof *ids);

    double listing = 0;
#pragma omp target data map(to : offsets [0:count]) map(from : ids [0:offsets[count]])
    for (int round = 0; round < rounds; round++)
        listing = list_all(tree, boxes, count, offsets, ids);
    if (timed)
        printf("count: %.3f ms\nlist: %.3f ms\n", 1e3 * counting, 1e3 * listing);
    return ids;
}

static bool library_agrees(const ferry_locator *locator, double *boxes, int64_t count,
                           const int64_t *offsets, const int32_t *ids)
{
    ferry_array queries = {.data = boxes, .type = FERRY_FLOAT64, .rank = 2, .shape = {count, 6}};
    ferry_hits *hits;
    ferry_array its_offsets;
    ferry_array its_ids;
    require(ferry_hits_create(&hits));
    require(ferry_locator_find(locator, FERRY_SHAPE_BOX, &queries, NULL, hits));
    require(ferry_hits_get(hits, &its_offsets, &its_ids));
    bool same = memcmp(offsets, its_offsets.data, (size_t)(count + 1) * sizeof *offsets) == 0 &&
                memcmp(ids, its_ids.data, (size_t)offsets[count] * sizeof *ids) == 0;
    ferry_hits_destroy(hits);
    return same;
}

int main(int argc, char **argv)
{
    bool timed = argc == 2 && strcmp(argv[1], "--time") == 0;
    if (argc > 1 && !timed)
        fail("the only option is --time");
    if (!regions_leave_the_host())
        fail("target regions run on the host; see docs/openmp.md for how to offload");

    int64_t side = timed ? 100 : 40;
    int64_t cell_count = side * side * side;
    int64_t count = timed ? 2000000 : 50000;
    double *cells = make_cubes(side, cell_count, 1, 1);
    double *boxes = make_cubes(side, count, 7919, timed ? 2.5 : 2);
    ferry_array bounds = {
        .data = cells, .type = FERRY_FLOAT64, .rank = 2, .shape = {cell_count, 6}};
    ferry_device *cpu;
    ferry_locator *locator;
    require(ferry_device_create("cpu", NULL, &cpu));
    require(ferry_locator_create_from_bounds(cpu, &bounds, NULL, &locator));

    int64_t words;
    require(ferry_locator_export(locator, FERRY_TREE_VERSION, NULL, 0, &words));
    uint64_t *tree = allocate(words, sizeof *tree);
    require(ferry_locator_export(locator, FERRY_TREE_VERSION, tree, words, &words));

    int64_t *offsets = allocate(count + 1, sizeof *offsets);
    int32_t *ids = NULL;
#pragma omp target data map(to : tree [0:words], boxes [0:6 * count])
    {
        /* From here on, only the device's copy of the tree can give the right answer. */
        memset(tree, 0, (size_t)words * sizeof *tree);
        ids = find_on_device(tree, boxes, count, offsets, timed);
    }
    if (!library_agrees(locator, boxes, count, offsets, ids))
        fail("the device's hits differ from the library's");
    printf("%" PRId64 " boxes found %" PRId64 " cells on OpenMP device %d, as the library does\n",
           count, offsets[count], omp_get_default_device());

    ferry_locator_destroy(locator);
    ferry_device_destroy(cpu);
    free(cells);
    free(boxes);
    free(tree);
    free(offsets);
    free(ids);
    return EXIT_SUCCESS;
}
