/* Locating points on a device that runs kernels. */
#include "base/status.h"
#include "cells/gpu/batch.h"

static ferry_status locate_block(void *context, fy_gpu_block *block)
{
    const ferry_array *outputs = context;
    const ferry_locator *locator = block->request->locator;
    const fy_cells_gpu *gpu = block->gpu;
    fy_call *call = &block->call;
    ferry_array own[FY_OUTPUTS] = {0};
    for (int i = 0; i < FY_OUTPUTS; i++) {
        if (outputs[i].type != 0)
            FY_TRY(fy_cells_gpu_block_output(block, &outputs[i], &own[i]));
    }
    bool checks = !block->request->allow_undecided && locator->geometry.unlocatable_cells > 0;
    ferry_buffer *flag = NULL;
    if (checks) {
        FY_TRY(fy_call_scratch(call, 4, &flag));
        FY_TRY(ferry_queue_fill(call->queue, flag, 0, UINT8_MAX, 4));
    }
    FY_TRY(FY_RUN(block->kernels, call, "locate_points", block->count, FY_TREE(gpu),
                  FY_KEPT(gpu, POINTS), FY_KEPT(gpu, CORNERS), FY_KEPT(gpu, STARTS),
                  FY_KEPT(gpu, TYPES), FERRY_VALUE(int64_t, locator->geometry.corners_per_cell),
                  FERRY_VALUE(int32_t, locator->geometry.type), FY_QUERIES(block),
                  FERRY_BUFFER(block->order), FY_ROWS(&own[FY_CELLS]), FY_ROWS(&own[FY_PARAMETRIC]),
                  FY_ROWS(&own[FY_WEIGHTS]), FY_ROWS(&own[FY_CORNERS]), FERRY_BUFFER(flag)));
    if (!checks)
        return FERRY_OK;
    uint32_t undecided;
    FY_TRY(fy_call_read(call, &undecided, flag, 0, 4));
    FY_TRY(fy_call_wait(call));
    return undecided == UINT32_MAX ? FERRY_OK
                                   : fy_cells_fail_undecided(locator, block->first + undecided);
}

ferry_status fy_cells_gpu_locate(const fy_request *request, const ferry_array outputs[FY_OUTPUTS])
{
    return fy_cells_gpu_batch_run(&(fy_gpu_batch){request, FY_PROGRAM_LOCATE,
                                                  FERRY_MAX_CORNERS * sizeof(double), locate_block,
                                                  (void *)outputs});
}
