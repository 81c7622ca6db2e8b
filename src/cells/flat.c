#include "cells/flat.h"

#include <string.h>

#include "base/checked.h"

#include "cells/kernels/probe.cl"

/* Gives the depth, and where each level starts and the last one ends. */
static int lay_out(int64_t cells, int64_t starts[FLAT_MAX_DEPTH + 1])
{
    int depth = 1;
    int64_t slots = FY_FLAT_FANOUT; /* under one node */
    for (; slots < cells; slots *= FY_FLAT_FANOUT)
        depth++;
    starts[0] = 0;
    for (int level = 0; level < depth; level++, slots /= FY_FLAT_FANOUT)
        starts[level + 1] = starts[level] + fy_ceil_div(fy_max(cells, 1), slots);
    return depth;
}

int64_t fy_cells_flat_nodes(int64_t cells)
{
    int64_t starts[FLAT_MAX_DEPTH + 1];
    return starts[lay_out(cells, starts)];
}

static void fit_level(fy_flat_node *parents, const fy_flat_node *children, int64_t child_count)
{
    for (int64_t child = 0; child < fy_round_up(child_count, FY_FLAT_FANOUT); child++) {
        fy_flat_node *parent = &parents[child / FY_FLAT_FANOUT];
        for (int low = 0; low < 6; low += 2) {
            float least = LOCAL_EMPTY;
            float most = -LOCAL_EMPTY;
            for (int lane = 0; lane < FY_FLAT_FANOUT && child < child_count; lane++) {
                least = smaller(least, children[child].side[low][lane]);
                most = larger(most, children[child].side[low + 1][lane]);
            }
            parent->side[low][child % FY_FLAT_FANOUT] = least;
            parent->side[low + 1][child % FY_FLAT_FANOUT] = most;
        }
    }
}

void fy_cells_flat_write(const fy_tree *tree, struct flat_header *header, fy_flat_node *nodes)
{
    int64_t starts[FLAT_MAX_DEPTH + 1];
    int depth = lay_out(tree->cells, starts);
    *header = (struct flat_header){.frame = tree->frame, .depth = depth};
    for (int level = 0; level < depth; level++)
        header->level_starts[level] = (uint32_t)starts[level];

    fy_flat_node *leaves = nodes + starts[depth - 1];
    for (int64_t leaf = 0; leaf < starts[depth] - starts[depth - 1]; leaf++) {
        int64_t slot = leaf * FY_FLAT_FANOUT;
        const fy_node *wide = &tree->levels[tree->depth - 1][slot / FY_FANOUT];
        for (int side = 0; side < 6; side++)
            memcpy(leaves[leaf].side[side], &wide->side[side][slot % FY_FANOUT],
                   sizeof leaves->side[side]);
    }
    for (int level = depth - 1; level > 0; level--)
        fit_level(nodes + starts[level - 1], nodes + starts[level],
                  starts[level + 1] - starts[level]);
}
