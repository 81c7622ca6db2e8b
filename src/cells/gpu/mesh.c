/* Cells that are on the device are checked and copied there. Others are checked by the host, which
 * also has the words for whatever is wrong with either. */
#include "cells/gpu/mesh.h"

#include "base/memory.h"
#include "cells/gpu/tree.h"
#include "job/arrays.h"

enum {
    IMPORT_GROUPS = 8 /* for each compute unit */
};

/* An array of the host's, and the buffer that matches it. The cells have three, as has a survey. */
struct part {
    int buffer;
    void *data;
    int64_t bytes;
};

enum {
    PARTS = 3
};

static void list_parts(const fy_geometry *geometry, struct part parts[PARTS])
{
    parts[0] = (struct part){FY_BUFFER_CORNERS, geometry->corners, 4 * geometry->corner_total};
    parts[1] = (struct part){FY_BUFFER_STARTS, geometry->starts, 8 * (geometry->cells + 1)};
    parts[2] = (struct part){FY_BUFFER_TYPES, geometry->types, geometry->cells};
}

static ferry_status send_parts(fy_cells_gpu *gpu, fy_call *call, const struct part parts[PARTS])
{
    for (const struct part *part = parts; part < parts + PARTS; part++) {
        fy_cells_gpu_drop(gpu, part->buffer);
        if (!part->data)
            continue;
        FY_TRY(fy_cells_gpu_keep(gpu, call, part->buffer, part->bytes));
        FY_TRY(fy_call_write(call, gpu->buffers[part->buffer], 0, part->data, part->bytes));
    }
    return FERRY_OK;
}

static ferry_status copy_by_host(fy_cells_gpu *gpu, fy_call *call, const ferry_mesh *mesh)
{
    fy_geometry *geometry = &gpu->locator->geometry;
    FY_TRY(fy_cells_topology_copy(mesh, call->device->threads, geometry));
    struct part parts[PARTS];
    list_parts(geometry, parts);
    return send_parts(gpu, call, parts);
}

ferry_status fy_cells_gpu_mesh_follow(fy_cells_gpu *gpu, fy_call *call, const fy_survey *survey)
{
    if (gpu->survey_version == survey->version)
        return FERRY_OK;
    const struct part parts[PARTS] = {
        {FY_BUFFER_FACET_STARTS, survey->facet_starts, 8 * (gpu->locator->geometry.cells + 1)},
        {FY_BUFFER_FACETS, survey->facets, 16 * survey->facet_count},
        {FY_BUFFER_BASES, survey->bases, (int64_t)FY_BASES * 8},
    };
    FY_TRY(send_parts(gpu, call, parts));
    FY_TRY(fy_cells_gpu_tree_sift(gpu, call, survey->copies));
    gpu->survey_version = survey->version;
    return FERRY_OK;
}

ferry_status fy_cells_gpu_mesh_fetch(const fy_cells_gpu *gpu, fy_call *call)
{
    struct part parts[PARTS];
    list_parts(&gpu->locator->geometry, parts);
    for (const struct part *part = parts; part < parts + PARTS; part++) {
        if (part->data && gpu->imported)
            FY_TRY(fy_call_read(call, part->data, gpu->buffers[part->buffer], 0, part->bytes));
    }
    return FERRY_OK;
}

/* A caller's arrays, as views. One that was left out has no type. */
struct given {
    ferry_array connectivity;
    ferry_array offsets;
    ferry_array types;
    int64_t cells;
};

static bool open_indices(const ferry_array *array, const ferry_device *device, int rank,
                         ferry_array *view)
{
    return fy_array_view(array, "mesh", view) == FERRY_OK && view->rank == rank &&
           view->type >= FERRY_UINT8 && view->type <= FERRY_INT64 &&
           fy_array_reachable(view, "mesh", device) == FERRY_OK;
}

/* Whether there are cells, resident, in arrays of the right types and shapes. Faces and ghosts
 * are left to the host. */
static bool can_import(const ferry_mesh *mesh, const ferry_device *device, struct given *given)
{
    if (fy_array_given(&mesh->faces) || fy_array_given(&mesh->face_offsets) ||
        fy_array_given(&mesh->cell_faces) || fy_array_given(&mesh->ghosts))
        return false;
    bool listed = fy_array_given(&mesh->offsets);
    if (!open_indices(&mesh->connectivity, device, listed ? 1 : 2, &given->connectivity) ||
        (listed && !open_indices(&mesh->offsets, device, 1, &given->offsets)))
        return false;
    given->cells = listed ? given->offsets.shape[0] - 1 : given->connectivity.shape[0];
    if (fy_array_given(&mesh->types) && !(open_indices(&mesh->types, device, 1, &given->types) &&
                                          given->types.shape[0] == given->cells))
        return false;
    return given->connectivity.buffer && given->cells > 0;
}

static bool is_signed(const ferry_array *view)
{
    return view->type == FERRY_INT8 || view->type == FERRY_INT16 || view->type == FERRY_INT32;
}

static ferry_status import(fy_cells_gpu *gpu, fy_call *call, const ferry_mesh *mesh,
                           struct given *given, struct cells_status *status)
{
    struct given_mesh shape = {
        .points = gpu->locator->geometry.points.count,
        .cells = given->cells,
        .entries = fy_array_count(&given->connectivity),
        .columns = given->offsets.type ? 0 : given->connectivity.shape[1],
        .type = mesh->cell_type,
        .signed_connectivity = is_signed(&given->connectivity),
        .signed_offsets = is_signed(&given->offsets),
        .signed_types = is_signed(&given->types),
    };
    FY_TRY(fy_cells_gpu_keep(gpu, call, FY_BUFFER_CORNERS, fy_size_mul(4, shape.entries)));
    if (given->offsets.type) {
        FY_TRY(fy_cells_gpu_keep(gpu, call, FY_BUFFER_STARTS, 8 * (shape.cells + 1)));
        FY_TRY(fy_call_input(call, &given->offsets, &given->offsets));
    }
    if (given->types.type) {
        FY_TRY(fy_cells_gpu_keep(gpu, call, FY_BUFFER_TYPES, shape.cells));
        FY_TRY(fy_call_input(call, &given->types, &given->types));
    }

    const fy_kernels *kernels = &gpu->kernels[FY_PROGRAM_BUILD];
    int64_t most = IMPORT_GROUPS * fy_max(call->device->info.compute_units, 1) * kernels->group;
    ferry_buffer *findings;
    FY_TRY(fy_call_scratch(call, sizeof *status, &findings));
    FY_TRY(fy_cells_gpu_fill(gpu, call, findings, sizeof *status / 4, 0));
    FY_TRY(FY_RUN(kernels, call, "import_cells", fy_min(shape.cells, most),
                  FY_STRUCT(struct given_mesh, shape), FY_ROWS(&given->connectivity),
                  FY_ROWS(&given->offsets), FY_ROWS(&given->types), FY_KEPT(gpu, CORNERS),
                  FY_KEPT(gpu, STARTS), FY_KEPT(gpu, TYPES), FERRY_BUFFER(findings)));
    FY_TRY(fy_call_read(call, status, findings, 0, sizeof *status));
    return fy_call_wait(call);
}

/* The host's arrays are only reserved here. They take no memory until they are fetched. */
static ferry_status describe(fy_cells_gpu *gpu, fy_call *call, int64_t cells,
                             const struct cells_status *status)
{
    fy_geometry *geometry = &gpu->locator->geometry;
    const uint32_t *found = status->findings;
    geometry->cells = cells;
    geometry->corner_total = status->corner_total;
    geometry->corners_per_cell = found[CELLS_MOST_CORNERS];
    geometry->type = geometry->unlocatable_type = (int)found[CELLS_HIGHEST_TYPE];
    geometry->unlocatable_cells = found[CELLS_UNLOCATABLE];
    geometry->families = found[CELLS_FAMILIES];
    bool one_size = found[CELLS_MOST_CORNERS] == ~found[CELLS_FEWEST_CORNERS];
    bool one_type = found[CELLS_HIGHEST_TYPE] == ~found[CELLS_LOWEST_TYPE];
    if (one_size)
        fy_cells_gpu_drop(gpu, FY_BUFFER_STARTS);
    if (one_type)
        fy_cells_gpu_drop(gpu, FY_BUFFER_TYPES);

    gpu->imported = true;
    geometry->corners = fy_alloc(geometry->corner_total, sizeof *geometry->corners);
    geometry->starts = one_size ? NULL : fy_alloc(cells + 1, sizeof *geometry->starts);
    geometry->types = one_type ? NULL : fy_alloc(cells, sizeof *geometry->types);
    if (!geometry->corners || (!one_size && !geometry->starts) || (!one_type && !geometry->types))
        return FERRY_ERROR_MEMORY;
    if (one_type || geometry->unlocatable_cells == 0)
        return FERRY_OK;

    uint32_t first = ~found[CELLS_FIRST_UNLOCATABLE];
    FY_TRY(fy_call_read(call, geometry->types + first, gpu->buffers[FY_BUFFER_TYPES], first, 1));
    FY_TRY(fy_call_wait(call));
    geometry->unlocatable_type = geometry->types[first];
    return FERRY_OK;
}

ferry_status fy_cells_gpu_mesh_create(fy_cells_gpu *gpu, fy_call *call, const ferry_mesh *mesh)
{
    struct given given = {0};
    if (!can_import(mesh, call->device, &given))
        return copy_by_host(gpu, call, mesh);
    struct cells_status status;
    FY_TRY(import(gpu, call, mesh, &given, &status));
    if (status.findings[CELLS_FAULTY])
        return copy_by_host(gpu, call, mesh);
    return describe(gpu, call, given.cells, &status);
}
