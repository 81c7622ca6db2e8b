#include "cells/host_tree.h"

#include "base/memory.h"
#include "base/thread.h"
#include "cells/arrays.h"

static void accept_tree(ferry_locator *locator)
{
    memcpy(locator->bounds, locator->tree.frame.bounds, sizeof locator->bounds);
    locator->has_piles = locator->tree.has_piles;
}

static ferry_status build(ferry_locator *locator, const fy_cell_source *source,
                          const ferry_progress *progress)
{
    const ferry_device *device = locator->device;
    double start = fy_now();
    FY_TRY(fy_cells_tree_build(&locator->tree, source, device->isa, device->threads, progress));
    accept_tree(locator);
    atomic_store(&locator->on_host, true);
    return fy_device_trace(device, FERRY_LANE_COMPUTE, "build", start, FERRY_OK);
}

static void fit(ferry_locator *locator, const fy_cell_source *source)
{
    fy_cells_tree_fit(&locator->tree, source, locator->device->isa, locator->device->threads);
    accept_tree(locator);
}

/* Checked bounds in host memory. The caller frees `array.copy`, after a failure too. */
struct bounds {
    fy_host_array array;
    double extent[6];
    fy_cell_source source;
};

static ferry_status open_bounds(const ferry_array *given, const char *name, int threads,
                                struct bounds *bounds)
{
    const ferry_array *view = &bounds->array.view;
    FY_TRY(fy_host_array_open(given, name, &bounds->array));
    FY_TRY(fy_cells_bounds_check(view, name, threads, bounds->extent));
    bounds->source =
        (fy_cell_source){.bounds = view, .cells = view->shape[0], .extent = bounds->extent};
    return FERRY_OK;
}

ferry_status fy_cells_host_build(ferry_locator *locator, const ferry_mesh *mesh,
                                 const ferry_array *bounds, const ferry_progress *progress)
{
    if (mesh) {
        FY_TRY(fy_cells_geometry_copy(mesh, locator->device->threads, &locator->geometry));
        fy_cell_source source = fy_cell_source_of(&locator->geometry);
        return build(locator, &source, progress);
    }
    struct bounds own = {0};
    ferry_status status = open_bounds(bounds, "bounds", locator->device->threads, &own);
    if (status == FERRY_OK)
        status = build(locator, &own.source, progress);
    fy_free(own.array.copy);
    return status;
}

/* All that a refit needs is checked and allocated before anything changes. */

static ferry_status refit_points(ferry_locator *locator, const ferry_array *moved)
{
    fy_points points = {0};
    ferry_status status = fy_cells_points_copy(moved, "moved", locator->device->threads, &points);
    if (status != FERRY_OK) {
        fy_free(points.xyz);
        return status;
    }
    fy_free(locator->geometry.points.xyz);
    locator->geometry.points = points;
    fy_cell_source source = fy_cell_source_of(&locator->geometry);
    fit(locator, &source);
    return FERRY_OK;
}

ferry_status fy_cells_host_refit(ferry_locator *locator, const ferry_array *moved)
{
    if (locator->has_geometry)
        return refit_points(locator, moved);
    struct bounds own = {0};
    ferry_status status = open_bounds(moved, "moved", locator->device->threads, &own);
    if (status == FERRY_OK)
        fit(locator, &own.source);
    fy_free(own.array.copy);
    return status;
}
