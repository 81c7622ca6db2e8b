/* Writing the tree that ferry/cells_openmp.h searches: the host's order of the cells, under nodes
 * of four children instead of sixteen. */
#include <ferry/cells_openmp.h>

#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/status.h"
#include "cells/locator.h"

#include "cells/kernels/probe.cl"

enum {
    FANOUT = 4,
    WORD = sizeof(uint64_t),
    NODE_WORDS = sizeof(ferry_tree_node) / WORD,
    /* The nodes start a whole number of 32-byte sectors in. */
    HEADER_WORDS = (sizeof(ferry_tree_header) + 31) / 32 * 32 / WORD,
};

/* Sets where everything is, and gives the length of it all. */
static int64_t lay_out(ferry_tree_header *header)
{
    int64_t slots = FANOUT; /* under one node */
    for (header->depth = 1; slots < header->cells; slots *= FANOUT)
        header->depth++;
    int64_t end = HEADER_WORDS;
    for (int level = 0; level < header->depth; level++, slots /= FANOUT) {
        header->levels[level] = end;
        end += fy_ceil_div(fy_max(header->cells, 1), slots) * NODE_WORDS;
    }
    header->slot_cells = end;
    header->slot_bounds = end + fy_ceil_div(header->cells, 2);
    return header->slot_bounds + 6 * header->cells;
}

static void fit_level(ferry_tree_node *parents, const ferry_tree_node *children, int64_t count)
{
    for (int64_t child = 0; child < fy_round_up(count, FANOUT); child++) {
        ferry_tree_node *parent = &parents[child / FANOUT];
        for (int low = 0; low < 6; low += 2) {
            float least = LOCAL_EMPTY;
            float most = -LOCAL_EMPTY;
            for (int lane = 0; lane < FANOUT && child < count; lane++) {
                least = smaller(least, children[child].side[low][lane]);
                most = larger(most, children[child].side[low + 1][lane]);
            }
            parent->side[low][child % FANOUT] = least;
            parent->side[low + 1][child % FANOUT] = most;
        }
    }
}

static void write_nodes(const fy_tree *tree, const struct frame *frame,
                        const ferry_tree_header *header, uint64_t *words)
{
    ferry_tree_node *nodes = (ferry_tree_node *)(words + header->levels[header->depth - 1]);
    int64_t count = fy_ceil_div(fy_max(tree->cells, 1), FANOUT);
    for (int64_t slot = 0; slot < count * FANOUT; slot++) {
        bool empty = slot >= tree->cells || fy_bounds_inverted(tree->exact[slot]);
        for (int side = 0; side < 6; side++)
            nodes[slot / FANOUT].side[side][slot % FANOUT] =
                !empty          ? local_of(frame, side / 2, tree->exact[slot][side])
                : side % 2 == 0 ? LOCAL_EMPTY
                                : -LOCAL_EMPTY;
    }
    for (int64_t level = header->depth - 2; level >= 0; level--) {
        ferry_tree_node *parents = (ferry_tree_node *)(words + header->levels[level]);
        fit_level(parents, nodes, count);
        nodes = parents;
        count = fy_ceil_div(count, FANOUT);
    }
}

static void write_tree(const fy_tree *tree, ferry_tree_header header, uint64_t *words)
{
    /* The header's search knows of no rim. */
    const struct frame frame = tree->has_rim ? tree->whole : tree->frame;
    write_nodes(tree, &frame, &header, words);
    memcpy(header.bounds, tree->frame.bounds, sizeof header.bounds);
    memcpy(header.origin, frame.origin, sizeof header.origin);
    header.scale = frame.scale;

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
    ferry_tree_header header = {.version = version, .cells = locator->tree.cells};
    *words = lay_out(&header);
    if (!tree)
        return FERRY_OK;
    FY_REQUIRE(capacity >= *words, "capacity is %" PRId64 " words, but the tree has %" PRId64,
               capacity, *words);
    FY_TRY(fy_cells_need_host(locator));
    write_tree(&locator->tree, header, tree);
    return FERRY_OK;
}
