/* What the queries that solve cells need beyond the mesh and its tree. The host works out each part
 * when it is first asked for, and again after a refit, so that queries by bounds never pay for it.
 */
#ifndef FY_CELLS_SURVEY_H
#define FY_CELLS_SURVEY_H

#include <pthread.h>
#include <stdatomic.h>

#include "cells/tree.h"

enum {
    FY_SURVEY_CELLS = 1,  /* facets, bases, bulge and piles */
    FY_SURVEY_CLOSED = 2, /* that the mesh is a closed surface */
    FY_SURVEY_LEAVES = 4  /* for "cpu" */
};

/* The corners of one leaf's triangles, in the tree's frame: [3 * corner + axis][lane]. */
typedef struct fy_leaf_triangles {
    float corners[9][FY_FANOUT];
} fy_leaf_triangles;

typedef struct fy_survey {
    /* As in struct mesh. An array is NULL if the mesh has no cell that needs it. */
    int64_t *facet_starts; /* [cells + 1] */
    int32_t *facets;       /* [facet_count][4] */
    int64_t facet_count;
    double *bases; /* [FY_BASES] */
    float bulge;
    int dimension;
    uint8_t *copies; /* [cells]: 1 for those that searches leave out; NULL without piles */
    fy_tree sifted;  /* the tree without those, which owns only its levels */
    int64_t version; /* of those; it is 1 or more, and changes when they do */

    fy_leaf_triangles *leaves; /* NULL unless every cell is a triangle */

    _Atomic int64_t bytes;
    atomic_uint current; /* the parts that are */
    unsigned lasting;    /* those that a refit does not change */
    pthread_mutex_t lock;
} fy_survey;

#define FY_BASES (CURVED_TYPES * 27 * 36) /* NODES and TERMS of mesh.cl */

ferry_status fy_cells_survey_create(fy_survey **survey);

/* These two take NULL too. */
void fy_cells_survey_destroy(fy_survey *survey);
void fy_cells_survey_expire(fy_survey *survey);

/* Makes these parts of a locator's survey current. Any number of threads may call it. */
ferry_status fy_cells_survey(const ferry_locator *locator, unsigned parts);

/* Cuts polygons, strips and polyhedra into facets. The caller frees the arrays, after a failure
 * too. */
ferry_status fy_cells_make_facets(const fy_geometry *geometry, fy_survey *survey);

/* Makes `copies` and `sifted`, after the facets. The caller frees them, after a failure too. */
ferry_status fy_cells_sift_piles(const fy_geometry *geometry, const fy_tree *tree, int threads,
                                 fy_survey *survey);

void fy_cells_make_bases(double bases[FY_BASES]);
float fy_cells_bulge(const fy_geometry *geometry, int threads);

/* Fails, naming an edge, unless the surface cells enclose a volume. `by_ids` tells that they do so
 * wherever the points may move. */
ferry_status fy_cells_check_closed(const fy_geometry *geometry, bool *by_ids);
ferry_status fy_cells_check_polyhedron(const fy_geometry *geometry, int64_t cell);

#endif
