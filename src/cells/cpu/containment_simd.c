/* Locating points in the host's tree.
 *
 * Trying candidates one by one waits on memory for each and mispredicts its verdict. So a run of
 * them is listed first and its corners are prefetched. Tetrahedra, of which a point has many as
 * candidates, are then sifted in vectors, which leaves about one for each point to be tried. */
#define FAMILIES FAMILY_TETRA
#include "base/checked.h"
#include "cells/cpu/solve.h"

enum {
    RUN = 512,
    SIEVE = 64, /* tetrahedra whose corners are gathered before any is solved */
};

struct point_search {
    const fy_scene *scene;
    double tolerance;
    const double *points;
    struct finding *findings;
    bool settled[FY_GROUP];
};

struct candidates {
    int32_t cells[RUN + FY_FANOUT];
    uint16_t queries[RUN + FY_FANOUT];
    int count;
};

/* The corners of each tetrahedron, from its point: [3 * corner + axis][tetrahedron]. */
struct sieve {
    double offsets[12][SIEVE];
};

static void gather_corners(struct point_search *search, const int32_t *cells,
                           const uint16_t *queries, int count, struct sieve *restrict sieve)
{
    for (int i = 0; i < count; i++) {
        const int32_t *corners = search->scene->mesh.corners + 4 * (int64_t)cells[i];
        const double *point = search->points + 6 * queries[i];
        pair xy = pair_load(point);
        FY_UNROLL
        for (int corner = 0; corner < 4; corner++) {
            const double *at = search->scene->mesh.points + 3 * (int64_t)corners[corner];
            pair across = pair_load(at) - xy;
            sieve->offsets[3 * corner][i] = across[0];
            sieve->offsets[3 * corner + 1][i] = across[1];
            sieve->offsets[3 * corner + 2][i] = at[2] - point[2];
        }
    }
}

/* The arithmetic is solve_simplex's, so nothing is dropped that it would take. */
static void solve_sieve(const struct sieve *restrict sieve, double scale, int count,
                        double *restrict excesses)
{
    for (int i = 0; i < count; i++) {
        double first[3];
        double edges[3][3];
        FY_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            first[axis] = sieve->offsets[axis][i] * scale;
            FY_UNROLL
            for (int edge = 0; edge < 3; edge++)
                edges[edge][axis] = sieve->offsets[3 * edge + 3 + axis][i] * scale - first[axis];
        }
        struct inverse inverse;
        double at[3];
        excesses[i] = solve_edges(first, edges[0], edges[1], edges[2], &inverse, at);
    }
}

static void sift_tetrahedra(struct point_search *search, struct candidates *list)
{
    double limit = 2 * search->tolerance + 3 * MAX_ALLOWANCE;
    int kept = 0;
    for (int first = 0; first < list->count; first += SIEVE) {
        int count = (int)fy_min(SIEVE, list->count - first);
        struct sieve sieve;
        double excesses[SIEVE];
        gather_corners(search, list->cells + first, list->queries + first, count, &sieve);
        solve_sieve(&sieve, search->scene->mesh.frame->scale, count, excesses);
        for (int i = 0; i < count; i++) {
            list->cells[kept] = list->cells[first + i];
            list->queries[kept] = list->queries[first + i];
            kept += excesses[i] <= limit;
        }
    }
    list->count = kept;
}

static void try_candidates(struct point_search *search, struct candidates *list)
{
    const struct mesh *mesh = &search->scene->mesh;
    for (int i = 0; i < list->count; i++)
        __builtin_prefetch(corners_of(mesh, list->cells[i]));
    if (!mesh->types && !mesh->starts && mesh->type == TETRA)
        sift_tetrahedra(search, list);
    for (int i = 0; i < list->count; i++) {
        int query = list->queries[i];
        if (search->settled[query])
            continue;
        const double *point = search->points + 6 * query;
        struct finding *best = &search->findings[query];
        if (search->scene->families == FAMILIES)
            try_cell(mesh, list->cells[i], point, best);
        else
            FY_ISA_NAME(fy_cells_any_kernels).try_cell(mesh, list->cells[i], point, best);
        search->settled[query] = is_settled(mesh, best);
    }
}

static bool try_matches(void *context, const fy_match *matches, int count)
{
    struct point_search *search = context;
    for (int i = 0; i < count;) {
        struct candidates list;
        int listed = 0;
        /* A whole leaf is part of a pile of cells, so it is tried before any more are listed. */
        for (uint16_t latest = 0; i < count && listed <= RUN && latest != UINT16_MAX; i++) {
            latest = search->settled[matches[i].query] ? 0 : matches[i].lanes;
            repeat_query(list.queries + listed, matches[i].query);
            listed += pack_values(list.cells + listed,
                                  search->scene->tree->ids + (int64_t)matches[i].leaf * FY_FANOUT,
                                  latest);
        }
        list.count = listed;
        try_candidates(search, &list);
    }
    return true;
}

static void locate(const fy_scene *scene, const double *points, int count, double tolerance,
                   struct finding *findings)
{
    struct point_search search = {scene, tolerance, points, findings, {false}};
    for (int i = 0; i < count; i++)
        clear_finding(&findings[i], tolerance);
    fy_walk walk = {
        .tree = scene->tree,
        .shape = SHAPE_TARGET,
        .margin = tolerance,
        .queries = points,
        .count = count,
        .take = try_matches,
        .context = &search,
        .bulge = scene->mesh.bulge,
        .done = search.settled,
    };
    scene->walker->walk(&walk);
}

const fy_cells_containment_kernels FY_ISA_NAME(fy_cells_containment_kernels) = {.locate = locate};
