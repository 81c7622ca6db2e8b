/* The engine for "cpu", which searches the locator's own tree. */
#include "base/thread.h"
#include "cells/cpu/batch.h"
#include "cells/host_tree.h"

static ferry_status traced(const fy_request *request, const char *name, double start,
                           ferry_status status)
{
    return fy_device_trace(request->locator->device, FERRY_LANE_COMPUTE, name, start, status);
}

static ferry_status find(const fy_request *request, ferry_hits *hits)
{
    FY_TRY(fy_cells_hits_reserve(hits, request->count));
    double start = fy_now();
    return traced(request, "find", start, fy_cells_cpu_find(request, hits));
}

static ferry_status find_resident(const fy_request *request, ferry_hits *hits)
{
    FY_TRY(find(request, hits));
    return fy_cells_hits_wrap(hits, request->locator->device, request->capacity);
}

static ferry_status count(const fy_request *request, const ferry_array *counts)
{
    double start = fy_now();
    return traced(request, "count", start, fy_cells_cpu_count(request, counts));
}

static ferry_status locate(const fy_request *request, const ferry_array outputs[FY_OUTPUTS])
{
    double start = fy_now();
    return traced(request, "locate", start, fy_cells_cpu_locate(request, outputs));
}

static ferry_status closest(const fy_request *request, const ferry_array outputs[FY_OUTPUTS])
{
    double start = fy_now();
    return traced(request, "closest", start, fy_cells_cpu_closest(request, outputs));
}

static ferry_status intersect(const fy_request *request, const ferry_array outputs[FY_OUTPUTS])
{
    double start = fy_now();
    return traced(request, "intersect", start, fy_cells_cpu_intersect(request, outputs));
}

static ferry_status sample(const fy_request *request, const ferry_array outputs[FY_OUTPUTS])
{
    double start = fy_now();
    return traced(request, "sample", start, fy_cells_cpu_sample(request, outputs));
}

static void destroy(fy_cells_engine *engine)
{
    fy_free(engine);
}

ferry_status fy_cells_cpu_create(ferry_locator *locator)
{
    locator->engine = fy_alloc(1, sizeof *locator->engine);
    if (!locator->engine)
        return FERRY_ERROR_MEMORY;
    *locator->engine = (fy_cells_engine){
        .build = fy_cells_host_build,
        .refit = fy_cells_host_refit,
        .find = find,
        .find_resident = find_resident,
        .count = count,
        .locate = locate,
        .closest = closest,
        .intersect = intersect,
        .sample = sample,
        .destroy = destroy,
    };
    return FERRY_OK;
}
