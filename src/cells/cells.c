/* Making, refitting and ending a locator. */
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "cells/locator.h"
#include "cells/model/model.h"

static ferry_status (*const creators[FY_ENGINE_KINDS])(ferry_locator *) = {fy_cells_cpu_create,
                                                                           fy_cells_gpu_create};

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
    locator->has_geometry = mesh != NULL;
    if (status == FERRY_OK && mesh)
        status = fy_cells_survey_create(&locator->survey);
    if (status == FERRY_OK)
        status = creators[fy_engine_kind_of(locator->device)](locator);
    if (status == FERRY_OK)
        status = locator->engine->build(locator, mesh, bounds, &options.progress);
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
    fy_cells_survey_destroy(locator->survey);
    ferry_device_destroy(locator->device);
    fy_free(locator);
}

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

ferry_status ferry_locator_refit(ferry_locator *locator, const ferry_array *moved)
{
    FY_REQUIRE(locator, "locator is NULL");
    FY_REQUIRE(moved, "moved is NULL");
    FY_TRY(check_moved_count(locator, moved));
    fy_cells_survey_expire(locator->survey);
    return locator->engine->refit(locator, moved);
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
        .survey_bytes = locator->survey ? locator->survey->bytes : 0,
        .max_weights = fy_cells_max_weights(&locator->geometry),
        .solves_on_host = fy_cells_solves_on_host(locator),
    };
    memcpy(own.bounds, locator->bounds, sizeof own.bounds);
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
