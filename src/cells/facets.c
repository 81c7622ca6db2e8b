/* Cutting polygons, strips and the faces of polyhedra into triangles. A polyhedron's face with four
 * corners stays whole, so that it meets a hexahedron's without a gap when it is warped. */
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "cells/survey.h"

/* A corner of the polygon that is being cut, in its plane. */
struct corner {
    double x;
    double y;
    int32_t point;
    int64_t next;
    int64_t previous;
};

struct cutter {
    const fy_geometry *geometry;
    int32_t *next_facet; /* NULL while they are only counted */
    int64_t count;
    int64_t longest; /* of the polygons */
    struct corner *ring;
};

static void add_facet(struct cutter *cutter, int32_t a, int32_t b, int32_t c, int32_t d)
{
    cutter->count++;
    if (!cutter->next_facet)
        return;
    memcpy(cutter->next_facet, (int32_t[]){a, b, c, d}, 4 * sizeof a);
    cutter->next_facet += 4;
}

static void link_corner(struct corner *ring, int64_t count, int64_t i, int32_t point)
{
    ring[i] = (struct corner){0, 0, point, (i + 1) % count, (i + count - 1) % count};
}

/* The ring starts at the lowest id and goes towards the lower of its neighbours, so two cells cut
 * the face between them alike. */
static void link_ring(const int32_t *points, int64_t count, struct corner *ring)
{
    int64_t start = 0;
    for (int64_t i = 1; i < count; i++)
        start = points[i] < points[start] ? i : start;
    int64_t step =
        points[(start + 1) % count] < points[(start + count - 1) % count] ? 1 : count - 1;
    for (int64_t i = 0, at = start; i < count; i++, at = (at + step) % count)
        link_corner(ring, count, i, points[at]);
}

/* Its corners get the odd places, which are cut off first. Cutting off the middle of a straight
 * edge would leave that point no weight. */
static void link_quadratic_ring(const int32_t *points, int64_t count, struct corner *ring)
{
    for (int64_t i = 0; i < count; i++)
        link_corner(ring, count, i, points[fy_node_round(count, (i + 1) % count)]);
}

/* The ring is seen along its normal's largest axis, anticlockwise. */
static void lay_flat(const double *xyz, int64_t count, struct corner *ring)
{
    const double *first = xyz + 3 * (int64_t)ring[0].point;
    double normal[3] = {0};
    for (int64_t i = 1; i + 1 < count; i++) {
        const double *a = xyz + 3 * (int64_t)ring[i].point;
        const double *b = xyz + 3 * (int64_t)ring[i + 1].point;
        for (int axis = 0; axis < 3; axis++) {
            int x = (axis + 1) % 3;
            int y = (axis + 2) % 3;
            normal[axis] +=
                (a[x] - first[x]) * (b[y] - first[y]) - (a[y] - first[y]) * (b[x] - first[x]);
        }
    }
    int up = fabs(normal[0]) > fabs(normal[1]) ? 0 : 1;
    up = fabs(normal[up]) > fabs(normal[2]) ? up : 2;
    int x = (up + (normal[up] > 0 ? 1 : 2)) % 3;
    int y = 3 - up - x;
    for (int64_t i = 0; i < count; i++) {
        ring[i].x = xyz[3 * (int64_t)ring[i].point + x] - first[x];
        ring[i].y = xyz[3 * (int64_t)ring[i].point + y] - first[y];
    }
}

/* Positive for a turn to the left, and 0 where rounding may have decided. */
static int turn_of(const struct corner *a, const struct corner *b, const struct corner *c)
{
    double left = (b->x - a->x) * (c->y - a->y);
    double right = (b->y - a->y) * (c->x - a->x);
    double doubt = (fabs(left) + fabs(right)) * 0x1p-44;
    return (left - right > doubt) - (right - left > doubt);
}

static bool coincide(const struct corner *a, const struct corner *b)
{
    return a->x == b->x && a->y == b->y;
}

/* Whether no other corner lies in the triangle at this one. Those of the seam that joins a hole to
 * the outline occur twice, and do not count against themselves. */
static bool is_clear(const struct corner *ring, const struct corner *tip)
{
    const struct corner *before = &ring[tip->previous];
    const struct corner *after = &ring[tip->next];
    for (const struct corner *other = &ring[after->next]; other != before;
         other = &ring[other->next]) {
        if (turn_of(after, before, other) >= 0 && turn_of(before, tip, other) >= 0 &&
            turn_of(tip, after, other) >= 0 && !coincide(other, before) && !coincide(other, tip) &&
            !coincide(other, after))
            return false;
    }
    return true;
}

/* By clipping ears. An outline that crosses itself or has no area may have none: after a whole lap
 * without one, any corner will do. */
static void cut_polygon(struct cutter *cutter, int type, const int32_t *points, int64_t count)
{
    if (count < 3 || !cutter->next_facet) {
        cutter->count += fy_max(count - 2, 0);
        cutter->longest = fy_max(cutter->longest, count);
        return;
    }
    struct corner *ring = cutter->ring;
    (type == QUADRATIC_POLYGON ? link_quadratic_ring : link_ring)(points, count, ring);
    lay_flat(cutter->geometry->points.xyz, count, ring);
    bool any = true; /* in a convex polygon every corner is an ear */
    for (int64_t i = 0; i < count && any; i++)
        any = turn_of(&ring[ring[i].previous], &ring[i], &ring[ring[i].next]) > 0;

    const struct corner *tip = &ring[1];
    for (int64_t left = count, passed = 0; left >= 3;) {
        struct corner *before = &ring[tip->previous];
        struct corner *after = &ring[tip->next];
        any = any || passed > left;
        if (any || coincide(tip, after) ||
            (turn_of(before, tip, after) > 0 && is_clear(ring, tip))) {
            add_facet(cutter, before->point, tip->point, after->point, -1);
            before->next = tip->next;
            after->previous = tip->previous;
            tip = &ring[after->next]; /* a fan from one corner would make slivers */
            left--;
            passed = 0;
        } else {
            tip = after;
            passed++;
        }
    }
}

static void cut_polyhedron(struct cutter *cutter, int64_t cell)
{
    const fy_faces *faces = &cutter->geometry->faces;
    for (int64_t face = faces->of_cells[cell]; face < faces->of_cells[cell + 1]; face++) {
        const int32_t *points = faces->points + faces->starts[face];
        int64_t count = faces->starts[face + 1] - faces->starts[face];
        if (count != 4) {
            cut_polygon(cutter, POLYGON, points, count);
            continue;
        }
        /* Both of its cells then interpolate across the same diagonal. */
        int odd = fy_min(points[1], points[3]) < fy_min(points[0], points[2]);
        add_facet(cutter, points[odd], points[odd + 1], points[odd + 2], points[(odd + 3) % 4]);
    }
}

static void cut_cell(struct cutter *cutter, int64_t cell)
{
    const fy_geometry *geometry = cutter->geometry;
    const int32_t *points = geometry->corners + fy_first_corner(geometry, cell);
    int64_t count = fy_corner_count(geometry, cell);
    int type = fy_type_of(geometry, cell);
    if (type == STRIP) {
        for (int64_t i = 2; i < count; i++)
            add_facet(cutter, points[i - 2], points[i - 1], points[i], -1);
    } else if (family_of(type, count) == FAMILY_POLYGON) {
        cut_polygon(cutter, type, points, count);
    } else if (type == POLYHEDRON) {
        if (geometry->faces.of_cells)
            cut_polyhedron(cutter, cell);
    } else if (family_of(type, count) == FAMILY_POLYHEDRON) { /* a prism */
        int64_t sides = count / 2;
        cut_polygon(cutter, POLYGON, points, sides);
        cut_polygon(cutter, POLYGON, points + sides, sides);
        for (int64_t i = 0, j = sides - 1; i < sides; j = i++)
            add_facet(cutter, points[j], points[i], points[sides + i], points[sides + j]);
    }
}

ferry_status fy_cells_make_facets(const fy_geometry *geometry, fy_survey *survey)
{
    if (!survey->facet_starts)
        survey->facet_starts = fy_alloc_zeroed(geometry->cells + 1, sizeof *survey->facet_starts);
    if (!survey->facet_starts)
        return FERRY_ERROR_MEMORY;
    struct cutter cutter = {.geometry = geometry};
    for (int64_t cell = 0; cell < geometry->cells; cell++) {
        if (!survey->facets && fy_type_of(geometry, cell) == POLYHEDRON)
            FY_TRY(fy_cells_check_polyhedron(geometry, cell));
        cut_cell(&cutter, cell);
        survey->facet_starts[cell + 1] = cutter.count;
    }
    survey->facet_count = cutter.count;
    if (!survey->facets)
        survey->facets = fy_alloc(4 * cutter.count, sizeof *survey->facets);
    cutter.next_facet = survey->facets;
    cutter.ring = survey->facets ? fy_alloc(cutter.longest, sizeof *cutter.ring) : NULL;
    if (!cutter.ring)
        return FERRY_ERROR_MEMORY;
    for (int64_t cell = 0; cell < geometry->cells; cell++)
        cut_cell(&cutter, cell);
    fy_free(cutter.ring);
    return FERRY_OK;
}
