/* The tree for searches with one thread to a query: the host's order of the cells, under nodes of
 * four children instead of sixteen. A node is three whole 32-byte sectors, and the children still
 * to be visited on all levels fit one 64-bit word, so a search needs no stack. */
#ifndef FY_CELLS_FLAT_H
#define FY_CELLS_FLAT_H

#include "cells/tree.h"

enum {
    FY_FLAT_FANOUT = 4
};

typedef struct fy_flat_node {
    float side[6][FY_FLAT_FANOUT];
} fy_flat_node;

int64_t fy_cells_flat_nodes(int64_t cells);

void fy_cells_flat_write(const fy_tree *tree, struct flat_header *header, fy_flat_node *nodes);

#endif
