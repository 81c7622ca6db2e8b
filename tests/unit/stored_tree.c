/* tests/stored/version-1.tree, which release 0.1.0 exported, is still searched rightly. */
#include <ferry/cells_openmp.h>
#include <stdio.h>

#include "support/unit.h"

enum {
    SIDE = 5,
    CELLS = SIDE * SIDE * SIDE
};

/* The file's cells are unit cubes, with x running fastest. */
static bool touches(int cell, const double *box)
{
    for (int axis = 0; axis < 3; axis++, cell /= SIDE)
        if (box[2 * axis] > cell % SIDE + 1 || box[2 * axis + 1] < cell % SIDE)
            return false;
    return true;
}

static void check_box(const uint64_t *tree, const double *box)
{
    int times_found[CELLS] = {0};
    ferry_tree_search search;
    ferry_tree_start(&search, tree, box);
    for (int32_t cell; (cell = ferry_tree_next(&search)) >= 0;) {
        assert_in_range(cell, 0, CELLS - 1);
        times_found[cell]++;
    }
    for (int cell = 0; cell < CELLS; cell++)
        assert_int_equal(times_found[cell], touches(cell, box));
}

static void a_tree_of_version_1_finds_its_cells(void **state)
{
    (void)state;
    static uint64_t tree[4096];
    FILE *file = fopen(STORED "/version-1.tree", "rb");
    assert_non_null(file);
    assert_true(fread(tree, sizeof *tree, 4096, file) > 0 && feof(file));
    fclose(file);

    for (int low = -3; low <= 2 * SIDE + 1; low++)
        for (int width = 0; width <= 2 * SIDE; width++) {
            double from = low / 2.0;
            double to = from + width / 2.0;
            check_box(tree, (double[]){from, to, from, to, from, to});
            check_box(tree, (double[]){from, to, 1, 2.5, SIDE - to, SIDE - from});
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_tree_of_version_1_finds_its_cells)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
