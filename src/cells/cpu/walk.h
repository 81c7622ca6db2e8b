/* Searching the host's tree. */
#ifndef FY_CELLS_CPU_WALK_H
#define FY_CELLS_CPU_WALK_H

#include "cells/tree.h"

/* The most queries in one walk. Their probes and the nodes they share stay in cache. */
#define FY_GROUP 128

/* What one query found in one leaf. */
typedef struct fy_match {
    int32_t leaf;
    uint16_t lanes;
    uint16_t query;
} fy_match;

/* Takes some matches, in order of query and then of leaf. Returning false ends the walk. */
typedef bool (*fy_match_taker)(void *context, const fy_match *matches, int count);

typedef struct fy_walk {
    const fy_tree *tree;
    int shape;
    double margin;
    const double *queries; /* six places for each */
    int count;
    fy_match_taker take;
    void *context;
    /* For targets: the mesh's bulge, and which of them the taker needs no more matches for. */
    float bulge;
    const bool *done;
} fy_walk;

typedef struct fy_cells_walk_kernels {
    /* False if the taker ended it. */
    bool (*walk)(const fy_walk *walk);
    void (*walk_nearest)(const fy_tree *tree, const double *point, double radius,
                         ferry_nearest_visitor visit, void *user);
    /* Writes the cells of the matches, and gives how many. `ids` has room for whole leaves. */
    int (*expand)(const fy_tree *tree, const fy_match *matches, int count, int32_t *ids);
    /* Sorts up to FY_SHORT_LIST ids, which all differ. */
    void (*sort_short)(int32_t *ids, int count);
    /* Adds the number of cells in the matches to their queries' counts. */
    void (*tally)(const fy_match *matches, int count, uint32_t *hits);
} fy_cells_walk_kernels;

#define FY_SHORT_LIST 256

FY_ISA_DECLARE(fy_cells_walk_kernels, fy_cells_walk_kernels);

#endif
