/* Piles of identical cells. Their bounds cannot tell them apart, so a search would solve them all,
 * though a copy can never beat the one with the lowest id. Such searches get a tree without copies.
 *
 * Copies are left out two at a time, which keeps a ray's count of crossings odd or even. */
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/status.h"
#include "cells/hash.h"
#include "cells/survey.h"

enum {
    TASK_CELLS = 16384
};

struct sifting {
    const fy_geometry *geometry;
    const fy_survey *survey;
    fy_keyed *items;
};

/* The ids of points, of which a facet's last may be -1. */
struct run {
    const int32_t *points;
    int64_t count;
};

static struct run corners_of(const fy_geometry *geometry, int64_t cell)
{
    return (struct run){geometry->corners + fy_first_corner(geometry, cell),
                        fy_corner_count(geometry, cell)};
}

static struct run facets_of(const fy_survey *survey, int64_t cell)
{
    if (!survey->facets)
        return (struct run){0};
    const int64_t *starts = survey->facet_starts + cell;
    return (struct run){survey->facets + 4 * starts[0], 4 * (starts[1] - starts[0])};
}

static uint64_t hash_run(const double *xyz, struct run run, uint64_t hash)
{
    for (int64_t i = 0; i < run.count; i++)
        hash =
            31 * hash + (run.points[i] < 0 ? 0 : fy_hash_place(xyz + 3 * (int64_t)run.points[i]));
    return hash;
}

static ferry_status hash_cells(void *context, int64_t task, int worker)
{
    (void)worker;
    const struct sifting *sifting = context;
    const fy_geometry *geometry = sifting->geometry;
    const double *xyz = geometry->points.xyz;
    int64_t end = fy_min((task + 1) * TASK_CELLS, geometry->cells);
    for (int64_t cell = task * TASK_CELLS; cell < end; cell++) {
        uint64_t hash = (uint64_t)fy_type_of(geometry, cell);
        hash = hash_run(xyz, corners_of(geometry, cell), hash);
        hash = hash_run(xyz, facets_of(sifting->survey, cell), hash);
        sifting->items[cell] = hash << 32 | (uint64_t)cell;
    }
    return FERRY_OK;
}

static bool same_place(const double *xyz, int64_t a, int64_t b)
{
    return a == b || (a >= 0 && b >= 0 && xyz[3 * a] == xyz[3 * b] &&
                      xyz[3 * a + 1] == xyz[3 * b + 1] && xyz[3 * a + 2] == xyz[3 * b + 2]);
}

static bool same_run(const double *xyz, struct run a, struct run b)
{
    bool same = a.count == b.count;
    for (int64_t i = 0; i < a.count && same; i++)
        same = same_place(xyz, a.points[i], b.points[i]);
    return same;
}

static bool same_cell(const struct sifting *sifting, fy_keyed first, fy_keyed second)
{
    const fy_geometry *geometry = sifting->geometry;
    const double *xyz = geometry->points.xyz;
    int64_t a = fy_index_of(first);
    int64_t b = fy_index_of(second);
    return fy_key_of(first) == fy_key_of(second) &&
           fy_type_of(geometry, a) == fy_type_of(geometry, b) &&
           same_run(xyz, corners_of(geometry, a), corners_of(geometry, b)) &&
           same_run(xyz, facets_of(sifting->survey, a), facets_of(sifting->survey, b));
}

/* A stable sort by hash brings each pile together, in the order of its ids. */
static ferry_status mark_copies(struct sifting *sifting, int threads, uint8_t *copies)
{
    int64_t cells = sifting->geometry->cells;
    const fy_keyed *items = sifting->items;
    FY_TRY(fy_parallel_for(threads, fy_ceil_div(cells, TASK_CELLS), hash_cells, sifting, NULL));
    FY_TRY(fy_cells_sort_keyed(sifting->items, sifting->items + cells, cells, 32, threads));
    memset(copies, 0, (size_t)cells);
    for (int64_t first = 0, end = 1; first < cells; first = end++) {
        while (end < cells && same_cell(sifting, items[first], items[end]))
            end++;
        for (int64_t copy = first + 2 - (end - first) % 2; copy < end; copy++)
            copies[fy_index_of(items[copy])] = 1;
    }
    return FERRY_OK;
}

ferry_status fy_cells_sift_piles(const fy_geometry *geometry, const fy_tree *tree, int threads,
                                 fy_survey *survey)
{
    survey->copies = fy_alloc(geometry->cells, sizeof *survey->copies);
    struct sifting sifting = {geometry, survey, fy_alloc(2 * geometry->cells, sizeof(fy_keyed))};
    ferry_status status = survey->copies && sifting.items
                              ? mark_copies(&sifting, threads, survey->copies)
                              : FERRY_ERROR_MEMORY;
    fy_free(sifting.items);
    FY_TRY(status);
    return fy_cells_tree_without(tree, survey->copies, &survey->sifted);
}
