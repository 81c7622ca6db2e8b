#include "cells/geometry.h"

#include <inttypes.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/pool.h"
#include "cells/arrays.h"
#include "cells/layout.h"

enum {
    TASK_ROWS = 16384,
    MAX_TASKS = 256 /* so that their results fit on the stack */
};

/* A pass over points or bounds that checks them and finds their extent. */
struct scan {
    const ferry_array *view;
    double *xyz; /* for a copy of points; NULL for bounds */
    int64_t task_rows;
    double extents[MAX_TASKS][6];
    int64_t faults[MAX_TASKS]; /* the first row that is not finite, or -1 */
};

static inline __attribute__((always_inline)) int64_t
copy_points(const struct scan *scan, int columns, int64_t first, int64_t end, double extent[6])
{
    const ferry_array view = *scan->view;
    for (int64_t point = first; point < end; point++) {
        double at[3] = {0};
        fy_read_coordinates(&view, point, columns, at);
        if (!(isfinite(at[0]) && isfinite(at[1]) && isfinite(at[2])))
            return point;
        memcpy(scan->xyz + 3 * point, at, sizeof at);
        fy_bounds_add(extent, (double[]){at[0], at[0], at[1], at[1], at[2], at[2]});
    }
    return -1;
}

/* The first side that is not allowed, or 6. */
static inline int bad_side(const double bounds[6])
{
    bool empty = fy_bounds_inverted(bounds);
    int side = 0;
    while (side < 6 && (isfinite(bounds[side]) || (empty && !isnan(bounds[side]))))
        side++;
    return side;
}

static int64_t check_bounds(const struct scan *scan, int64_t first, int64_t end, double extent[6])
{
    for (int64_t cell = first; cell < end; cell++) {
        double own[6];
        fy_read_coordinates(scan->view, cell, 6, own);
        if (bad_side(own) < 6)
            return cell;
        if (!fy_bounds_inverted(own))
            fy_bounds_add(extent, own);
    }
    return -1;
}

static ferry_status scan_part(void *context, int64_t task, int worker)
{
    (void)worker;
    struct scan *scan = context;
    int64_t first = task * scan->task_rows;
    int64_t end = fy_min(first + scan->task_rows, scan->view->shape[0]);
    double extent[6];
    fy_bounds_clear(extent);
    scan->faults[task] = !scan->xyz                  ? check_bounds(scan, first, end, extent)
                         : scan->view->shape[1] == 3 ? copy_points(scan, 3, first, end, extent)
                                                     : copy_points(scan, 2, first, end, extent);
    memcpy(scan->extents[task], extent, sizeof extent);
    return FERRY_OK;
}

/* Gives the first row that is at fault, or -1. */
static int64_t scan_rows(const ferry_array *view, double *xyz, int threads, double extent[6])
{
    struct scan scan;
    scan.view = view;
    scan.xyz = xyz;
    scan.task_rows = fy_max(TASK_ROWS, fy_ceil_div(view->shape[0], MAX_TASKS));
    int64_t tasks = fy_ceil_div(view->shape[0], scan.task_rows);
    (void)fy_parallel_for(threads, tasks, scan_part, &scan, NULL); /* no task can fail */
    fy_bounds_clear(extent);
    for (int64_t task = 0; task < tasks; task++) {
        if (scan.faults[task] >= 0)
            return scan.faults[task];
        fy_bounds_add(extent, scan.extents[task]);
    }
    return -1;
}

static ferry_status read_points(const ferry_array *view, const char *name, int threads,
                                fy_points *points)
{
    int columns = view->rank == 2 && view->shape[1] == 2 ? 2 : 3;
    FY_TRY(fy_cells_require_coordinates(view, name, columns));
    points->count = view->shape[0];
    points->xyz = fy_alloc(3 * points->count + 1, sizeof(double));
    if (!points->xyz)
        return FERRY_ERROR_MEMORY;
    points->xyz[3 * points->count] = 0;
    int64_t fault = scan_rows(view, points->xyz, threads, points->bounds);
    if (fault < 0)
        return FERRY_OK;
    double at[3] = {0};
    fy_read_coordinates(view, fault, columns, at);
    return FY_FAIL(FERRY_ERROR_ARGUMENT,
                   "%s: point %" PRId64 " is (%g, %g, %g); coordinates must be finite, not NaN or "
                   "infinite",
                   name, fault, at[0], at[1], at[2]);
}

ferry_status fy_cells_points_copy(const ferry_array *array, const char *name, int threads,
                                  fy_points *points)
{
    fy_host_array host = {0};
    ferry_status status = fy_host_array_open(array, name, &host);
    if (status == FERRY_OK)
        status = read_points(&host.view, name, threads, points);
    fy_free(host.copy);
    return status;
}

ferry_status fy_cells_bounds_check(const ferry_array *view, const char *name, int threads,
                                   double bounds[6])
{
    FY_TRY(fy_cells_require_coordinates(view, name, 6));
    int64_t fault = scan_rows(view, NULL, threads, bounds);
    if (fault < 0)
        return FERRY_OK;
    double own[6];
    fy_read_coordinates(view, fault, 6, own);
    return FY_FAIL(FERRY_ERROR_ARGUMENT,
                   "%s: cell %" PRId64 " has the bound %g; bounds must be finite, not NaN or "
                   "infinite",
                   name, fault, own[bad_side(own) % 6]);
}

ferry_status fy_cells_geometry_copy(const ferry_mesh *mesh, int threads, fy_geometry *geometry)
{
    FY_TRY(fy_cells_points_copy(&mesh->points, "mesh.points", threads, &geometry->points));
    return fy_cells_topology_copy(mesh, threads, geometry);
}

void fy_cells_geometry_free(fy_geometry *geometry)
{
    fy_free(geometry->points.xyz);
    fy_free(geometry->corners);
    fy_free(geometry->starts);
    fy_free(geometry->types);
    fy_free(geometry->faces.points);
    fy_free(geometry->faces.starts);
    fy_free(geometry->faces.of_cells);
}

int64_t fy_cells_geometry_bytes(const fy_geometry *geometry)
{
    const fy_faces *faces = &geometry->faces;
    int64_t ids = geometry->corner_total;
    int64_t offsets = geometry->starts ? geometry->cells + 1 : 0;
    if (faces->points) {
        ids += faces->starts[faces->count];
        offsets += faces->count + geometry->cells + 2;
    }
    return geometry->points.count * 3 * (int64_t)sizeof(double) + ids * (int64_t)sizeof(int32_t) +
           offsets * (int64_t)sizeof(int64_t) + (geometry->types ? geometry->cells : 0);
}

int64_t fy_cells_max_weights(const fy_geometry *geometry)
{
    bool wide = (geometry->families & (CURVED_FAMILIES | FAMILY_POLYHEDRON)) != 0;
    return fy_max(FERRY_MAX_CORNERS, wide ? geometry->corners_per_cell : 0);
}

const char *fy_cells_remedy(const fy_geometry *geometry)
{
    int type = geometry->unlocatable_type;
    if (type == POLYHEDRON)
        return "give the faces of the polyhedra";
    if (shape_of(type) != 0)
        return "that one has the wrong number of points for its type";
    return type == 0 ? "give the cells a type" : "split them into linear or quadratic cells";
}
