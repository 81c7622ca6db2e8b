/* Making, refitting and ending a locator. */
#include <inttypes.h>

#include "base/memory.h"
#include "base/options.h"
#include "base/thread.h"
#include "cells/arrays.h"
#include "cells/locator.h"
#include "cells/model/model.h"

static ferry_status (*const creators[FY_ENGINE_KINDS])(ferry_locator *) = {fy_cells_cpu_create,
                                                                           fy_cells_gpu_create};

static fy_cell_source source_of(const fy_geometry *geometry)
{
    return (fy_cell_source){
        .geometry = geometry, .cells = geometry->cells, .extent = geometry->points.bounds};
}

static ferry_status build(ferry_locator *locator, const fy_cell_source *source,
                          const ferry_progress *progress)
{
    const ferry_device *device = locator->device;
    double start = fy_now();
    FY_TRY(fy_cells_tree_build(&locator->tree, source, device->isa, device->threads, progress));
    fy_device_trace(device, FERRY_LANE_COMPUTE, "build", start, FERRY_OK);
    return creators[fy_engine_kind_of(device)](locator);
}

static ferry_status build_from_mesh(ferry_locator *locator, const ferry_mesh *mesh,
                                    const ferry_progress *progress)
{
    locator->has_geometry = true;
    FY_TRY(fy_cells_geometry_copy(mesh, locator->device->threads, &locator->geometry));
    fy_cell_source source = source_of(&locator->geometry);
    return build(locator, &source, progress);
}

static ferry_status build_from_bounds(ferry_locator *locator, const ferry_array *bounds,
                                      const ferry_progress *progress)
{
    fy_host_array host = {0};
    double extent[6];
    ferry_status status = fy_host_array_open(bounds, "bounds", &host);
    if (status == FERRY_OK)
        status = fy_cells_bounds_check(&host.view, "bounds", extent);
    if (status == FERRY_OK) {
        fy_cell_source source = {
            .bounds = &host.view, .cells = host.view.shape[0], .extent = extent};
        status = build(locator, &source, progress);
    }
    fy_free(host.copy);
    return status;
}

/* The arrays have not been checked yet, so this is only what they claim. */
static int64_t claimed_cells(const ferry_mesh *mesh, const ferry_array *bounds)
{
    if (bounds)
        return bounds->shape[0];
    return mesh->offsets.shape[0] > 0 ? mesh->offsets.shape[0] - 1 : mesh->connectivity.shape[0];
}

static ferry_status check_count(const char *name, int64_t count, const char *items)
{
    if (count > FERRY_MAX_CELLS)
        return FY_FAIL(FERRY_ERROR_LIMIT, "%s has %" PRId64 " %s; the limit is %d", name, count,
                       items, FERRY_MAX_CELLS);
    return FERRY_OK;
}

/* From `mesh`, or if that is NULL from `bounds`. */
static ferry_status create(ferry_device *device, const ferry_mesh *mesh, const ferry_array *bounds,
                           const ferry_locator_options *given, ferry_locator **created)
{
    ferry_locator_options options;
    FY_TRY(FY_OPTIONS_READ(&options, given));
    ferry_workload hint;
    FY_TRY(fy_workload_read(&fy_cells_model, options.workload, &hint));
    hint.cells = claimed_cells(mesh, bounds);
    FY_TRY(check_count(mesh ? "mesh" : "bounds", hint.cells, "cells"));
    if (mesh)
        FY_TRY(check_count("mesh", mesh->points.shape[0], "points"));

    ferry_locator *locator = fy_alloc_zeroed(1, sizeof *locator);
    if (!locator)
        return FERRY_ERROR_MEMORY;
    ferry_status status =
        fy_place(device, &fy_cells_model, &hint, &locator->device, &locator->choice);
    if (status == FERRY_OK)
        status = mesh ? build_from_mesh(locator, mesh, &options.progress)
                      : build_from_bounds(locator, bounds, &options.progress);
    if (status == FERRY_OK)
        *created = locator;
    else
        ferry_locator_destroy(locator);
    return status;
}

ferry_status ferry_locator_create(ferry_device *device, const ferry_mesh *mesh,
                                  const ferry_locator_options *options, ferry_locator **locator)
{
    FY_REQUIRE(locator, "locator is NULL");
    *locator = NULL;
    FY_REQUIRE(mesh, "mesh is NULL");
    ferry_mesh own;
    FY_TRY(FY_OPTIONS_READ(&own, mesh));
    return create(device, &own, NULL, options, locator);
}

ferry_status ferry_locator_create_from_bounds(ferry_device *device, const ferry_array *bounds,
                                              const ferry_locator_options *options,
                                              ferry_locator **locator)
{
    FY_REQUIRE(locator, "locator is NULL");
    *locator = NULL;
    FY_REQUIRE(bounds, "bounds is NULL");
    return create(device, NULL, bounds, options, locator);
}

void ferry_locator_destroy(ferry_locator *locator)
{
    if (!locator)
        return;
    if (locator->engine)
        locator->engine->destroy(locator->engine);
    fy_cells_tree_free(&locator->tree);
    fy_cells_geometry_free(&locator->geometry);
    ferry_device_destroy(locator->device);
    fy_free(locator);
}

/* All that a refit needs is checked and allocated before anything changes. */
struct refit {
    fy_points points; /* the new ones, and afterwards the old */
    fy_host_array bounds;
    void *room; /* for the engine */
};

static ferry_status check_moved_count(const ferry_locator *locator, const ferry_array *moved)
{
    int64_t rows = moved->shape[0];
    int64_t points = locator->geometry.points.count;
    FY_REQUIRE(moved->rank == 2, "moved must have 2 axes, not %d", moved->rank);
    if (locator->has_geometry)
        FY_REQUIRE(rows == points, "moved has %" PRId64 " points, but the mesh has %" PRId64, rows,
                   points);
    else
        FY_REQUIRE(rows == locator->tree.cells,
                   "moved has %" PRId64 " bounds, but the locator has %" PRId64 " cells", rows,
                   locator->tree.cells);
    return FERRY_OK;
}

static ferry_status refit(ferry_locator *locator, const ferry_array *moved, struct refit *held)
{
    held->room = fy_alloc(locator->engine->refit_bytes, 1);
    if (!held->room)
        return FERRY_ERROR_MEMORY;
    double extent[6];
    fy_cell_source source = {
        .bounds = &held->bounds.view, .cells = locator->tree.cells, .extent = extent};
    if (locator->has_geometry) {
        fy_points old = locator->geometry.points;
        FY_TRY(fy_cells_points_copy(moved, "moved", &held->points));
        locator->geometry.points = held->points;
        held->points = old;
        source = source_of(&locator->geometry);
    } else {
        FY_TRY(fy_host_array_open(moved, "moved", &held->bounds));
        FY_TRY(fy_cells_bounds_check(&held->bounds.view, "moved", extent));
    }
    fy_cells_tree_fit(&locator->tree, &source, locator->device->isa, locator->device->threads);
    return locator->engine->update(locator, held->room);
}

ferry_status ferry_locator_refit(ferry_locator *locator, const ferry_array *moved)
{
    FY_REQUIRE(locator, "locator is NULL");
    FY_REQUIRE(moved, "moved is NULL");
    FY_TRY(check_moved_count(locator, moved));
    struct refit held = {0};
    ferry_status status = refit(locator, moved, &held);
    fy_free(held.points.xyz);
    fy_free(held.bounds.copy);
    fy_free(held.room);
    return status;
}

ferry_status ferry_locator_get_info(const ferry_locator *locator, ferry_locator_info *info)
{
    FY_REQUIRE(locator, "locator is NULL");
    FY_REQUIRE(info, "info is NULL");
    const fy_tree *tree = &locator->tree;
    ferry_locator_info own = {
        .size = sizeof own,
        .cells = tree->cells,
        .points = locator->geometry.points.count,
        .unlocatable_cells = locator->geometry.unlocatable_cells,
        .tree_bytes = fy_cells_tree_bytes(tree),
        .exact_bytes = tree->cells * (int64_t)sizeof *tree->exact,
        .geometry_bytes = fy_cells_geometry_bytes(&locator->geometry),
        .device_bytes = locator->engine->device_bytes,
    };
    memcpy(own.bounds, tree->frame.bounds, sizeof own.bounds);
    return FY_OPTIONS_WRITE(info, &own);
}

ferry_status ferry_locator_get_choice(const ferry_locator *locator, ferry_choice *choice)
{
    FY_REQUIRE(locator, "locator is NULL");
    return FY_OPTIONS_WRITE(choice, &locator->choice);
}

ferry_device *ferry_locator_device(const ferry_locator *locator)
{
    return locator ? locator->device : NULL;
}
