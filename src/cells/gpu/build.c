/* Building and refitting a locator on a device, and making the host's copy of it. */
#include <string.h>

#include "base/memory.h"
#include "cells/arrays.h"
#include "cells/gpu/mesh.h"
#include "cells/gpu/tree.h"

/* The caller's points or bounds. */
struct rows {
    const ferry_array *given;
    const char *name;
    ferry_array view;
    void *copy; /* of an array that is on another device */
};

static ferry_status open_rows(const ferry_locator *locator, struct rows *rows)
{
    FY_TRY(fy_array_view(rows->given, rows->name, &rows->view));
    bool in_plane = rows->view.rank == 2 && rows->view.shape[1] == 2;
    int columns = !locator->has_geometry ? 6 : in_plane ? 2 : 3;
    FY_TRY(fy_cells_require_coordinates(&rows->view, rows->name, columns));
    if (fy_array_reachable(&rows->view, rows->name, locator->device) == FERRY_OK)
        return FERRY_OK;
    fy_host_array host = {0};
    ferry_status status = fy_host_array_open(rows->given, rows->name, &host);
    rows->view = host.view;
    rows->copy = host.copy;
    return status;
}

/* A kernel has found a number that is not finite. The host's check says which. */
static ferry_status explain_fault(const ferry_locator *locator, const struct rows *rows)
{
    fy_host_array host = {0};
    fy_points points = {0};
    ferry_status status = fy_host_array_open(rows->given, rows->name, &host);
    if (status == FERRY_OK)
        status = locator->has_geometry
                     ? fy_cells_points_copy(&host.view, rows->name, 1, &points)
                     : fy_cells_bounds_check(&host.view, rows->name, 1, points.bounds);
    fy_free(points.xyz);
    fy_free(host.copy);
    if (status != FERRY_OK)
        return status;
    return FY_FAIL(FERRY_ERROR_ARGUMENT, "%s changed while it was being read", rows->name);
}

static ferry_status accept_tree(fy_cells_gpu *gpu, const struct rows *rows)
{
    ferry_locator *locator = gpu->locator;
    if (gpu->header.status.faulty)
        return explain_fault(locator, rows);
    memcpy(locator->bounds, gpu->header.status.bounds, sizeof locator->bounds);
    locator->has_piles = gpu->header.status.has_piles;
    atomic_store(&locator->on_host, false);
    return FERRY_OK;
}

static ferry_status create_mesh(fy_cells_gpu *gpu, fy_call *call, const ferry_mesh *mesh,
                                int64_t point_count)
{
    fy_points *points = &gpu->locator->geometry.points;
    points->count = point_count;
    points->xyz = fy_alloc(3 * point_count + 1, sizeof(double));
    if (!points->xyz)
        return FERRY_ERROR_MEMORY;
    FY_TRY(fy_cells_gpu_mesh_create(gpu, call, mesh));
    return fy_cells_gpu_keep(gpu, call, FY_BUFFER_POINTS, 24 * point_count);
}

/* The host's copy is only reserved here. It takes no memory until it is fetched. */
static ferry_status build(fy_cells_gpu *gpu, fy_call *call, const ferry_mesh *mesh,
                          struct rows *rows, const ferry_progress *progress)
{
    ferry_locator *locator = gpu->locator;
    FY_TRY(open_rows(locator, rows));
    FY_TRY(fy_progress_report(progress, 1, 4));
    FY_TRY(fy_cells_gpu_prepare(gpu, FY_PROGRAM_BUILD));
    if (mesh)
        FY_TRY(create_mesh(gpu, call, mesh, rows->view.shape[0]));
    FY_TRY(fy_cells_tree_allocate(&locator->tree,
                                  mesh ? locator->geometry.cells : rows->view.shape[0]));
    FY_TRY(fy_cells_gpu_tree_create(gpu, call));
    FY_TRY(fy_progress_report(progress, 2, 4));

    ferry_array resident;
    FY_TRY(fy_call_input(call, &rows->view, &resident));
    FY_TRY(fy_cells_gpu_tree_build(gpu, call, &resident, progress));
    FY_TRY(accept_tree(gpu, rows));
    return fy_progress_report(progress, 4, 4);
}

ferry_status fy_cells_gpu_build(ferry_locator *locator, const ferry_mesh *mesh,
                                const ferry_array *bounds, const ferry_progress *progress)
{
    fy_cells_gpu *gpu = fy_cells_gpu_of(locator);
    struct rows rows = {.given = mesh ? &mesh->points : bounds,
                        .name = mesh ? "mesh.points" : "bounds"};
    fy_call call;
    FY_TRY(fy_call_begin(&call, locator->device, NULL, &gpu->guard));
    ferry_status status = fy_call_end(&call, build(gpu, &call, mesh, &rows, progress));
    fy_free(rows.copy);
    return status;
}

static ferry_status refit(fy_cells_gpu *gpu, fy_call *call, struct rows *rows)
{
    ferry_array resident;
    FY_TRY(open_rows(gpu->locator, rows));
    FY_TRY(fy_call_input(call, &rows->view, &resident));
    FY_TRY(fy_cells_gpu_tree_refit(gpu, call, &resident));
    return accept_tree(gpu, rows);
}

ferry_status fy_cells_gpu_refit(ferry_locator *locator, const ferry_array *moved)
{
    fy_cells_gpu *gpu = fy_cells_gpu_of(locator);
    struct rows rows = {.given = moved, .name = "moved"};
    fy_call call;
    FY_TRY(fy_call_begin(&call, locator->device, NULL, &gpu->guard));
    ferry_status status = fy_call_end(&call, refit(gpu, &call, &rows));
    fy_free(rows.copy);
    return status;
}

/* The host's copy takes the device's order of the cells, and is then fitted as any other. */

static ferry_status read_order(fy_cells_gpu *gpu, fy_call *call)
{
    fy_tree *tree = &gpu->locator->tree;
    for (int64_t slot = tree->cells; slot < fy_tree_leaves(tree) * FY_FANOUT; slot++)
        tree->ids[slot] = -1;
    return fy_call_read(call, tree->ids, gpu->buffers[FY_BUFFER_SLOT_CELLS], 0, 4 * tree->cells);
}

static ferry_status fetch_mesh(fy_cells_gpu *gpu, fy_call *call)
{
    ferry_locator *locator = gpu->locator;
    fy_points *points = &locator->geometry.points;
    if (!gpu->has_order) {
        FY_TRY(read_order(gpu, call));
        FY_TRY(fy_cells_gpu_mesh_fetch(gpu, call));
    }
    FY_TRY(fy_call_read(call, points->xyz, gpu->buffers[FY_BUFFER_POINTS], 0, 24 * points->count));
    FY_TRY(fy_call_wait(call));
    gpu->has_order = true;

    points->xyz[3 * points->count] = 0;
    fy_bounds_clear(points->bounds);
    for (const double *at = points->xyz; at < points->xyz + 3 * points->count; at += 3)
        fy_bounds_add(points->bounds, (double[]){at[0], at[0], at[1], at[1], at[2], at[2]});
    fy_cell_source source = fy_cell_source_of(&locator->geometry);
    fy_cells_tree_fit(&locator->tree, &source, call->device->isa, call->device->threads);
    return FERRY_OK;
}

/* The device has the bounds by slot, so the tree is fitted to those as if each were its own cell.
 */
static ferry_status fetch_bounds(fy_cells_gpu *gpu, fy_call *call)
{
    fy_tree *tree = &gpu->locator->tree;
    FY_TRY(fy_call_read(call, tree->exact, gpu->buffers[FY_BUFFER_EXACT], 0,
                        tree->cells * (int64_t)sizeof *tree->exact));
    for (int64_t slot = 0; slot < tree->cells; slot++)
        tree->ids[slot] = (int32_t)slot;
    FY_TRY(fy_call_wait(call));

    ferry_array bounds =
        fy_array_packed(tree->exact, FERRY_FLOAT64, 2, (int64_t[]){tree->cells, 6});
    fy_cell_source source = {
        .bounds = &bounds, .cells = tree->cells, .extent = gpu->locator->bounds};
    fy_cells_tree_fit(tree, &source, call->device->isa, call->device->threads);
    return read_order(gpu, call);
}

/* It only reads the device's copy, so it needs no guard, and may run beside any batch. */
static ferry_status fetch(fy_cells_gpu *gpu)
{
    ferry_locator *locator = gpu->locator;
    if (atomic_load(&locator->on_host))
        return FERRY_OK;
    fy_call call;
    FY_TRY(fy_call_begin(&call, locator->device, NULL, NULL));
    FY_TRY(fy_call_end(&call, (locator->has_geometry ? fetch_mesh : fetch_bounds)(gpu, &call)));
    atomic_store(&locator->on_host, true);
    return FERRY_OK;
}

ferry_status fy_cells_gpu_fetch(const ferry_locator *locator)
{
    fy_cells_gpu *gpu = fy_cells_gpu_of(locator);
    pthread_mutex_lock(&gpu->fetching);
    ferry_status status = fetch(gpu);
    pthread_mutex_unlock(&gpu->fetching);
    return status;
}
