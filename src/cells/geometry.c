#include "cells/geometry.h"

#include <inttypes.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/pool.h"
#include "cells/arrays.h"
#include "cells/layout.h"

#include "cells/kernels/shapes.cl"

enum {
    RUN = 1024,          /* integers read at a time, into the first-level cache */
    TASK_CORNERS = 65536 /* enough to be worth a thread */
};

static ferry_status read_points(const ferry_array *view, const char *name, fy_points *points)
{
    int columns = view->rank == 2 && view->shape[1] == 2 ? 2 : 3;
    FY_TRY(fy_cells_require_coordinates(view, name, columns));
    points->count = view->shape[0];
    points->xyz = fy_alloc(3 * points->count + 1, sizeof(double));
    if (!points->xyz)
        return FERRY_ERROR_MEMORY;

    double bounds[6];
    fy_bounds_clear(bounds);
    for (int64_t point = 0; point < points->count; point++) {
        double *at = points->xyz + 3 * point;
        at[2] = 0;
        if (columns == 3)
            fy_read_coordinates(view, point, 3, at);
        else
            fy_read_coordinates(view, point, 2, at);
        FY_REQUIRE(isfinite(at[0]) && isfinite(at[1]) && isfinite(at[2]),
                   "%s: point %" PRId64 " is (%g, %g, %g); coordinates must be finite, not NaN or "
                   "infinite",
                   name, point, at[0], at[1], at[2]);
        fy_bounds_add(bounds, (double[]){at[0], at[0], at[1], at[1], at[2], at[2]});
    }
    points->xyz[3 * points->count] = 0;
    memcpy(points->bounds, bounds, sizeof bounds);
    return FERRY_OK;
}

ferry_status fy_cells_points_copy(const ferry_array *array, const char *name, fy_points *points)
{
    fy_host_array host = {0};
    ferry_status status = fy_host_array_open(array, name, &host);
    if (status == FERRY_OK)
        status = read_points(&host.view, name, points);
    fy_free(host.copy);
    return status;
}

ferry_status fy_cells_bounds_check(const ferry_array *view, const char *name, double bounds[6])
{
    FY_TRY(fy_cells_require_coordinates(view, name, 6));
    double all[6];
    fy_bounds_clear(all);
    for (int64_t cell = 0; cell < view->shape[0]; cell++) {
        double own[6];
        fy_read_coordinates(view, cell, 6, own);
        bool empty = fy_bounds_inverted(own);
        for (int side = 0; side < 6; side++)
            FY_REQUIRE(isfinite(own[side]) || (empty && !isnan(own[side])),
                       "%s: cell %" PRId64 " has the bound %g; bounds must be finite, not NaN or "
                       "infinite",
                       name, cell, own[side]);
        if (!empty)
            fy_bounds_add(all, own);
    }
    memcpy(bounds, all, sizeof all);
    return FERRY_OK;
}

/* A mesh on its way in. */
struct source {
    fy_host_array connectivity;
    fy_host_array offsets;
    fy_host_array types;
    int64_t first_entry; /* of the connectivity that any cell uses */
    fy_geometry *geometry;
};

static ferry_status open_indices(const ferry_array *array, const char *name, fy_host_array *host)
{
    FY_TRY(fy_host_array_open(array, name, host));
    return fy_cells_require_integers(&host->view, name);
}

/* Checks the offsets, and keeps them only if the cells differ in size. */
static ferry_status copy_offsets(struct source *source)
{
    fy_geometry *geometry = source->geometry;
    const ferry_array *view = &source->offsets.view;
    FY_REQUIRE(view->rank == 1 && view->shape[0] >= 1,
               "mesh.offsets must have the shape [cells + 1]");
    geometry->cells = view->shape[0] - 1;

    int64_t entries = source->connectivity.view.shape[0];
    int64_t previous = 0;
    int64_t fewest = INT64_MAX;
    int64_t most = 0;
    for (int64_t first = 0; first <= geometry->cells; first += RUN) {
        int64_t offsets[RUN];
        int64_t count = fy_min(RUN, geometry->cells + 1 - first);
        fy_cells_read_integers(view, first, count, offsets);
        for (int64_t i = 0; i < count; i++) {
            FY_REQUIRE(offsets[i] >= previous && offsets[i] <= entries,
                       "mesh.offsets[%" PRId64 "] is %" PRId64 "; offsets must rise, within the "
                       "%" PRId64 " entries of mesh.connectivity",
                       first + i, offsets[i], entries);
            if (first + i > 0) {
                fewest = fy_min(fewest, offsets[i] - previous);
                most = fy_max(most, offsets[i] - previous);
            }
            previous = offsets[i];
        }
    }
    fy_cells_read_integers(view, 0, 1, &source->first_entry);
    geometry->corner_total = previous - source->first_entry;
    geometry->corners_per_cell = most;
    if (fewest >= most)
        return FERRY_OK;

    geometry->starts = fy_alloc(geometry->cells + 1, sizeof(int64_t));
    if (!geometry->starts)
        return FERRY_ERROR_MEMORY;
    fy_cells_read_integers(view, 0, geometry->cells + 1, geometry->starts);
    for (int64_t cell = 0; cell <= geometry->cells; cell++)
        geometry->starts[cell] -= source->first_entry;
    return FERRY_OK;
}

static ferry_status copy_sizes(const ferry_mesh *mesh, struct source *source)
{
    const ferry_array *view = &source->connectivity.view;
    bool listed = fy_array_given(&mesh->offsets);
    FY_REQUIRE(
        view->rank == (listed ? 1 : 2),
        "mesh.connectivity must have the shape [cells, k], or be one list with mesh.offsets");
    if (listed) {
        FY_TRY(open_indices(&mesh->offsets, "mesh.offsets", &source->offsets));
        return copy_offsets(source);
    }
    source->geometry->corners_per_cell = view->shape[1];
    source->geometry->corner_total = fy_array_count(view);
    source->geometry->cells = view->shape[0];
    return FERRY_OK;
}

/* Checks one cell's type, on behalf of `copies` cells like it. */
static inline ferry_status check_type(fy_geometry *geometry, int64_t cell, int64_t type,
                                      int64_t copies)
{
    FY_REQUIRE(type >= 0 && type <= UINT8_MAX,
               "mesh: cell %" PRId64 " has the type %" PRId64 "; VTK's types run from 0 to 255",
               cell, type);
    const int64_t *starts = geometry->starts;
    int64_t corners = starts ? starts[cell + 1] - starts[cell] : geometry->corners_per_cell;
    int needed = corner_count((int)type);
    if (corners == 0 || corners == needed)
        return FERRY_OK;
    FY_REQUIRE(needed == 0,
               "mesh: cell %" PRId64 " has %" PRId64 " points, but its type, %" PRId64 ", has %d",
               cell, corners, type, needed);
    if (geometry->unlocatable_cells == 0)
        geometry->unlocatable_type = (int)type;
    geometry->unlocatable_cells += copies;
    return FERRY_OK;
}

/* Checks the types, and keeps them only if they differ. */
static ferry_status copy_types(const ferry_array *view, fy_geometry *geometry)
{
    FY_REQUIRE(view->rank == 1 && view->shape[0] == geometry->cells,
               "mesh.types must have the shape [%" PRId64 "], one for each cell", geometry->cells);
    uint8_t *kept = geometry->types = fy_alloc(geometry->cells, 1);
    if (!kept)
        return FERRY_ERROR_MEMORY;
    for (int64_t first = 0; first < geometry->cells; first += RUN) {
        int64_t types[RUN];
        int64_t count = fy_min(RUN, geometry->cells - first);
        fy_cells_read_integers(view, first, count, types);
        for (int64_t i = 0; i < count; i++) {
            FY_TRY(check_type(geometry, first + i, types[i], 1));
            kept[first + i] = (uint8_t)types[i];
        }
    }
    if (geometry->cells == 0 || memcmp(kept, kept + 1, (size_t)geometry->cells - 1) == 0) {
        geometry->type = geometry->cells > 0 ? kept[0] : 0;
        geometry->types = NULL;
        fy_free(kept);
    }
    return FERRY_OK;
}

static ferry_status set_one_type(int64_t type, fy_geometry *geometry)
{
    int64_t copies = geometry->starts ? 1 : geometry->cells;
    for (int64_t cell = 0; cell < geometry->cells; cell += copies)
        FY_TRY(check_type(geometry, cell, type, copies));
    geometry->type = (int)type;
    return FERRY_OK;
}

static ferry_status fail_corner(const fy_geometry *geometry, int64_t first, const int64_t *corners)
{
    int64_t bad = 0;
    while (corners[bad] >= 0 && corners[bad] < geometry->points.count)
        bad++;
    int64_t cell = geometry->starts ? 0 : (first + bad) / geometry->corners_per_cell;
    while (geometry->starts && geometry->starts[cell + 1] <= first + bad)
        cell++;
    return FY_FAIL(FERRY_ERROR_ARGUMENT,
                   "mesh.connectivity: cell %" PRId64 " uses point %" PRId64 ", but there are "
                   "%" PRId64 " points",
                   cell, corners[bad], geometry->points.count);
}

static ferry_status copy_corners(void *context, int64_t task, int worker)
{
    (void)worker;
    const struct source *source = context;
    const fy_geometry *geometry = source->geometry;
    uint64_t last_point = (uint64_t)geometry->points.count - 1;
    int64_t end = fy_min((task + 1) * TASK_CORNERS, geometry->corner_total);
    for (int64_t first = task * TASK_CORNERS; first < end; first += RUN) {
        int64_t corners[RUN];
        int64_t count = fy_min(RUN, end - first);
        fy_cells_read_integers(&source->connectivity.view, source->first_entry + first, count,
                               corners);
        uint64_t signs = 0; /* the top bit is set by an index on either side of the range */
        for (int64_t i = 0; i < count; i++) {
            signs |= (uint64_t)corners[i] | (last_point - (uint64_t)corners[i]);
            geometry->corners[first + i] = (int32_t)corners[i];
        }
        if (signs >> 63)
            return fail_corner(geometry, first, corners);
    }
    return FERRY_OK;
}

static ferry_status copy_cells(const ferry_mesh *mesh, int threads, struct source *source)
{
    fy_geometry *geometry = source->geometry;
    FY_TRY(open_indices(&mesh->connectivity, "mesh.connectivity", &source->connectivity));
    FY_TRY(copy_sizes(mesh, source));
    if (fy_array_given(&mesh->types)) {
        FY_TRY(open_indices(&mesh->types, "mesh.types", &source->types));
        FY_TRY(copy_types(&source->types.view, geometry));
    } else {
        FY_TRY(set_one_type(mesh->cell_type, geometry));
    }
    geometry->corners = fy_alloc(geometry->corner_total, sizeof(int32_t));
    if (!geometry->corners)
        return FERRY_ERROR_MEMORY;
    int64_t tasks = fy_ceil_div(geometry->corner_total, TASK_CORNERS);
    return fy_parallel_for(threads, tasks, copy_corners, source, NULL);
}

ferry_status fy_cells_geometry_copy(const ferry_mesh *mesh, int threads, fy_geometry *geometry)
{
    FY_TRY(fy_cells_points_copy(&mesh->points, "mesh.points", &geometry->points));
    return fy_cells_topology_copy(mesh, threads, geometry);
}

ferry_status fy_cells_topology_copy(const ferry_mesh *mesh, int threads, fy_geometry *geometry)
{
    struct source source = {.geometry = geometry};
    ferry_status status = copy_cells(mesh, threads, &source);
    fy_free(source.connectivity.copy);
    fy_free(source.offsets.copy);
    fy_free(source.types.copy);
    return status;
}

void fy_cells_geometry_free(fy_geometry *geometry)
{
    fy_free(geometry->points.xyz);
    fy_free(geometry->corners);
    fy_free(geometry->starts);
    fy_free(geometry->types);
}

int64_t fy_cells_geometry_bytes(const fy_geometry *geometry)
{
    int64_t bytes = geometry->points.count * 3 * (int64_t)sizeof(double) +
                    geometry->corner_total * (int64_t)sizeof(int32_t);
    if (geometry->starts)
        bytes += (geometry->cells + 1) * (int64_t)sizeof(int64_t);
    return bytes + (geometry->types ? geometry->cells : 0);
}
