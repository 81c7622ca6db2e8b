/* Writing the tree that ferry/cells_openmp.h searches. */
#include <ferry/cells_openmp.h>

#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/status.h"
#include "cells/flat.h"
#include "cells/locator.h"

_Static_assert(sizeof(ferry_tree_node) == sizeof(fy_flat_node),
               "version 1 has the kernels' nodes; if those change, convert them here");

enum {
    WORD = sizeof(uint64_t),
    NODE_WORDS = sizeof(ferry_tree_node) / WORD,
    /* The nodes start a whole number of 32-byte sectors in. */
    HEADER_WORDS = (sizeof(ferry_tree_header) + 31) / 32 * 32 / WORD,
};

static void write_tree(const fy_tree *tree, ferry_tree_header header, uint64_t *words)
{
    struct flat_header flat;
    fy_cells_flat_write(tree, &flat, (fy_flat_node *)(words + HEADER_WORDS));
    header.depth = flat.depth;
    for (int level = 0; level < flat.depth; level++)
        header.levels[level] = HEADER_WORDS + (int64_t)flat.level_starts[level] * NODE_WORDS;
    memcpy(header.bounds, tree->frame.bounds, sizeof header.bounds);
    memcpy(header.origin, tree->frame.origin, sizeof header.origin);
    header.scale = tree->frame.scale;

    memset(words, 0, (size_t)HEADER_WORDS * WORD);
    memcpy(words, &header, sizeof header);
    memcpy(words + header.slot_cells, tree->ids,
           (size_t)(header.slot_bounds - header.slot_cells) * WORD);
    memcpy(words + header.slot_bounds, tree->exact, (size_t)tree->cells * sizeof *tree->exact);
}

ferry_status ferry_locator_export(const ferry_locator *locator, int64_t version, uint64_t *tree,
                                  int64_t capacity, int64_t *words)
{
    FY_REQUIRE(locator, "locator is NULL");
    FY_REQUIRE(words, "words is NULL");
    if (version != FERRY_TREE_VERSION)
        return FY_FAIL(FERRY_ERROR_UNSUPPORTED,
                       "version is %" PRId64 ", but this library writes trees of version %d",
                       version, FERRY_TREE_VERSION);
    int64_t cells = locator->tree.cells;
    ferry_tree_header header = {.version = version, .cells = cells};
    header.slot_cells = HEADER_WORDS + fy_cells_flat_nodes(cells) * NODE_WORDS;
    header.slot_bounds = header.slot_cells + fy_ceil_div(cells, 2);
    *words = header.slot_bounds + 6 * cells;
    if (!tree)
        return FERRY_OK;
    FY_REQUIRE(capacity >= *words, "capacity is %" PRId64 " words, but the tree has %" PRId64,
               capacity, *words);
    FY_TRY(fy_cells_need_host(locator));
    write_tree(&locator->tree, header, tree);
    return FERRY_OK;
}
