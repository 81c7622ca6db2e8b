/* Whether faces enclose a volume: they do if each edge lies on an even number of them.
 *
 * The hashes of such edges cancel in an exclusive or, which takes one pass and no memory. Only to
 * name an edge that is left over are they listed and sorted. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "cells/hash.h"
#include "cells/survey.h"

struct edge {
    uint64_t hash;
    int32_t ends[2];
    int64_t cell;
};

struct outline {
    const fy_geometry *geometry;
    int64_t first_cell;
    int64_t end_cell;
    bool by_place; /* points at one place are the same, as those of an STL file's facets are */
    uint64_t sum;
    int64_t count;
    struct edge *edges; /* NULL unless they are listed */
};

static uint64_t hash_point(const struct outline *outline, int64_t point)
{
    return outline->by_place ? fy_hash_place(outline->geometry->points.xyz + 3 * point)
                             : fy_hash_mix((uint64_t)point);
}

static void add_edge(struct outline *outline, int64_t cell, int32_t first, int32_t second)
{
    uint64_t from = hash_point(outline, first);
    uint64_t to = hash_point(outline, second);
    if (from == to)
        return;
    uint64_t hash = fy_hash_mix(from + to);
    if (outline->edges)
        outline->edges[outline->count] = (struct edge){hash, {first, second}, cell};
    outline->sum ^= hash;
    outline->count++;
}

static void add_loop(struct outline *outline, int64_t cell, const int32_t *points, int64_t count)
{
    for (int64_t i = 0, j = count - 1; i < count; j = i++)
        add_edge(outline, cell, points[j], points[i]);
}

static void add_cell(struct outline *outline, int64_t cell)
{
    const fy_geometry *geometry = outline->geometry;
    const int32_t *points = geometry->corners + fy_first_corner(geometry, cell);
    int64_t count = fy_corner_count(geometry, cell);
    int type = fy_type_of(geometry, cell);
    const fy_faces *faces = &geometry->faces;
    if (type == POLYHEDRON && faces->of_cells) {
        for (int64_t face = faces->of_cells[cell]; face < faces->of_cells[cell + 1]; face++)
            add_loop(outline, cell, faces->points + faces->starts[face],
                     faces->starts[face + 1] - faces->starts[face]);
    } else if (type == STRIP) {
        for (int64_t i = 2; i < count; i++)
            add_loop(outline, cell, points + i - 2, 3);
    } else if (type == QUADRATIC_POLYGON) {
        for (int64_t i = 0, j = count - 1; i < count; j = i++)
            add_edge(outline, cell, points[fy_node_round(count, j)],
                     points[fy_node_round(count, i)]);
    } else if (type == PIXEL && count == 4) {
        add_loop(outline, cell, (int32_t[]){points[0], points[1], points[3], points[2]}, 4);
    } else if (family_of(type, count) & SURFACE_FAMILIES) {
        add_loop(outline, cell, points, type == POLYGON ? count : corner_count(shape_of(type)));
    }
}

static bool is_closed(struct outline *outline)
{
    outline->sum = 0;
    outline->count = 0;
    for (int64_t cell = outline->first_cell; cell < outline->end_cell; cell++)
        add_cell(outline, cell);
    return outline->sum == 0;
}

static int compare_edges(const void *first, const void *second)
{
    const struct edge *a = first;
    const struct edge *b = second;
    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return (a->cell > b->cell) - (a->cell < b->cell);
}

/* Sets `open` to how many edges are left over, and `example` to that of the lowest cell. */
static ferry_status find_open_edges(struct outline *outline, int64_t *open, struct edge *example)
{
    *open = 0;
    if (is_closed(outline))
        return FERRY_OK;
    outline->by_place = true;
    if (is_closed(outline))
        return FERRY_OK;
    struct edge *edges = outline->edges = fy_alloc(outline->count, sizeof *edges);
    if (!edges)
        return FERRY_ERROR_MEMORY;
    is_closed(outline);
    qsort(edges, (size_t)outline->count, sizeof *edges, compare_edges);
    for (int64_t i = 0; i < outline->count; i++) {
        if (i + 1 < outline->count && edges[i + 1].hash == edges[i].hash)
            i++;
        else if ((*open)++ == 0 || edges[i].cell < example->cell)
            *example = edges[i];
    }
    fy_free(edges);
    return FERRY_OK;
}

ferry_status fy_cells_check_closed(const fy_geometry *geometry, bool *by_ids)
{
    FY_REQUIRE(dimension_among(geometry->families) == 2,
               "a signed distance needs a closed surface, but the mesh has %s",
               geometry->families & SOLID_FAMILIES ? "solid cells; extract its surface"
                                                   : "no surface cells");
    struct outline outline = {.geometry = geometry, .end_cell = geometry->cells};
    struct edge edge = {0};
    int64_t open;
    FY_TRY(find_open_edges(&outline, &open, &edge));
    FY_REQUIRE(open == 0,
               "a signed distance needs a closed surface, but this one is open: %" PRId64 " edges "
               "lack a cell on their other side, such as that of cell %" PRId64 " from point %d to "
               "point %d; fill the holes, or merge points that nearly coincide",
               open, edge.cell, edge.ends[0], edge.ends[1]);
    *by_ids = !outline.by_place;
    return FERRY_OK;
}

ferry_status fy_cells_check_polyhedron(const fy_geometry *geometry, int64_t cell)
{
    struct outline outline = {.geometry = geometry, .first_cell = cell, .end_cell = cell + 1};
    struct edge edge = {0};
    int64_t open;
    FY_TRY(find_open_edges(&outline, &open, &edge));
    FY_REQUIRE(open == 0,
               "mesh: cell %" PRId64 " is an open polyhedron: its edge from point %d to point %d "
               "lacks a face on one side; its faces must make a closed surface",
               cell, edge.ends[0], edge.ends[1]);
    return FERRY_OK;
}
