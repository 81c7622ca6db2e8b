/* The exported tree, searched on the host. examples/openmp/boxes.c searches it on a device. */
#include <ferry/cells_openmp.h>

#include <inttypes.h>
#include <string.h>

#include "fixtures.h"

/* A copy of the export, which shows that it holds no pointer into itself. */
static const uint64_t *export_and_move(const ferry_locator *locator)
{
    int64_t words;
    CHECK_OK(ferry_locator_export(locator, FERRY_TREE_VERSION, NULL, 0, &words));
    uint64_t *tree = test_alloc(words, sizeof *tree);
    uint64_t *moved = test_alloc(words, sizeof *moved);
    CHECK_OK(ferry_locator_export(locator, FERRY_TREE_VERSION, tree, words, &words));
    memcpy(moved, tree, (size_t)words * sizeof *tree);
    memset(tree, 0, (size_t)words * sizeof *tree);
    return moved;
}

TEST(cells_export_finds_what_the_locator_does_in_its_order)
{
    for (int round = 0; round <= TERRAINS; round += t->small ? 4 : 1) {
        int64_t count = round == TERRAINS ? 0 : test_awkward_size(t, t->small ? 20 : 3000);
        test_describe("terrain %d, %" PRId64 " cells", round, count);
        box_list cells = random_cells(t, (terrain)(round % TERRAINS), count);
        box_list boxes = random_boxes(t, cells, t->small ? 6 : 300);
        ferry_locator *locator = locator_of_bounds(t->device, cells);
        found hits = find_all(locator, FERRY_SHAPE_BOX, array_of_boxes(boxes), NULL);
        const uint64_t *tree = export_and_move(locator);
        ferry_locator_destroy(locator);
        check_exact_hits(cells, boxes, hits, false);

        for (int64_t query = 0; query < boxes.count; query++) {
            ferry_tree_search search;
            ferry_tree_start(&search, tree, boxes.sides[query]);
            for (int64_t i = hits.offsets[query]; i < hits.offsets[query + 1]; i++)
                CHECK(ferry_tree_next(&search) == hits.ids[i]);
            CHECK(ferry_tree_next(&search) == -1);
            CHECK(ferry_tree_count(tree, boxes.sides[query]) ==
                  hits.offsets[query + 1] - hits.offsets[query]);
        }
    }
}

TEST(cells_export_refuses_another_version_and_too_little_room)
{
    ferry_locator *locator = locator_of_bounds(t->device, random_cells(t, TERRAIN_PLAIN, 9));
    int64_t words;
    CHECK_FAILS(ferry_locator_export(locator, FERRY_TREE_VERSION + 1, NULL, 0, &words),
                FERRY_ERROR_UNSUPPORTED, "version 1");
    CHECK_FAILS(ferry_locator_export(locator, FERRY_TREE_VERSION, test_alloc(8, 8), 8, &words),
                FERRY_ERROR_ARGUMENT, "capacity");
    ferry_locator_destroy(locator);
}
