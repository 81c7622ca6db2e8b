#include "cells/detour.h"

#include <string.h>

#include "base/memory.h"
#include "base/thread.h"
#include "device/array.h"

/* A resident array, while `view` is of a stand-in for it in host memory. */
struct stand_in {
    ferry_array resident;
    ferry_array *view;
    bool is_output;
};

struct detour {
    fy_request request;
    ferry_array outputs[FY_OUTPUTS];
    fy_field *fields;
    struct stand_in *stand_ins;
    int64_t count;
};

static ferry_status stand_in_for(struct detour *detour, ferry_array *view, bool is_output)
{
    if (!view->buffer)
        return FERRY_OK;
    void *data = fy_alloc(fy_array_count(view), (size_t)ferry_type_bytes(view->type));
    if (!data)
        return FERRY_ERROR_MEMORY;
    const ferry_array resident = *view;
    detour->stand_ins[detour->count++] = (struct stand_in){resident, view, is_output};
    *view = fy_array_packed(data, resident.type, resident.rank, resident.shape);
    return is_output ? FERRY_OK : ferry_array_copy(&resident, view);
}

static ferry_status take_detour(struct detour *detour, fy_solver solver)
{
    fy_request *request = &detour->request;
    FY_TRY(fy_cells_need_host(request->locator));
    FY_TRY(stand_in_for(detour, &request->queries, false));
    FY_TRY(stand_in_for(detour, &request->directions, false));
    for (int output = 0; output < FY_OUTPUTS; output++)
        FY_TRY(stand_in_for(detour, &detour->outputs[output], true));
    for (int64_t i = 0; i < request->field_count; i++) {
        detour->fields[i] = request->fields[i];
        FY_TRY(stand_in_for(detour, &detour->fields[i].values, false));
        FY_TRY(stand_in_for(detour, &detour->fields[i].samples, true));
    }
    request->fields = detour->fields;
    FY_TRY(solver(request, detour->outputs));
    for (int64_t i = 0; i < detour->count; i++) {
        const struct stand_in *stand_in = &detour->stand_ins[i];
        if (stand_in->is_output)
            FY_TRY(ferry_array_copy(stand_in->view, &stand_in->resident));
    }
    return FERRY_OK;
}

ferry_status fy_cells_solve_on_host(const fy_request *request,
                                    const ferry_array outputs[FY_OUTPUTS], fy_solver solver)
{
    const ferry_device *device = request->locator->device;
    if (request->queue)
        return FY_FAIL(FERRY_ERROR_UNSUPPORTED,
                       "%s has no float64, so the host solves its cells and the call cannot be "
                       "queued; leave out the queue",
                       device->info.name);
    struct detour detour = {
        .request = *request,
        .fields = fy_alloc(request->field_count, sizeof *detour.fields),
        .stand_ins = fy_alloc(2 + FY_OUTPUTS + 2 * request->field_count, sizeof *detour.stand_ins),
    };
    memcpy(detour.outputs, outputs, sizeof detour.outputs);
    double start = fy_now();
    ferry_status status =
        detour.fields && detour.stand_ins ? take_detour(&detour, solver) : FERRY_ERROR_MEMORY;
    for (int64_t i = 0; i < detour.count; i++)
        fy_free(detour.stand_ins[i].view->data);
    fy_free(detour.stand_ins);
    fy_free(detour.fields);
    return fy_device_trace(device, FERRY_LANE_COMPUTE, "solve on the host", start, status);
}
