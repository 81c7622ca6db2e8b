#include "job/stream.h"

#include "base/status.h"

static ferry_status pump_blocks(ferry_pipeline *pipeline, const fy_pump *pump)
{
    int64_t filled = 0;
    int64_t drained = 0;
    bool more = true;
    while (more || drained < filled) {
        ferry_slot slot;
        ferry_status status = more ? ferry_pipeline_acquire(pipeline, 0, &slot) : FERRY_AGAIN;
        if (status == FERRY_OK) {
            status = pump->fill(pump->context, filled, &slot);
            more = status != FERRY_END;
            if (!more)
                continue;
            FY_TRY(status);
            status = ferry_pipeline_submit(pipeline, slot.bytes, slot.tag);
            if (status == FERRY_OK) {
                filled++;
                continue;
            }
        }
        /* The ring is full or the input is over. Or a block has failed, and then the results
         * before it are drained first. */
        if (drained == filled)
            return status;
        FY_TRY(ferry_pipeline_receive(pipeline, FERRY_FOREVER, &slot));
        FY_TRY(pump->drain(pump->context, drained++, &slot));
        FY_TRY(ferry_pipeline_release(pipeline));
    }
    return FERRY_OK;
}

ferry_status fy_pump_run(ferry_pipeline *pipeline, const fy_pump *pump)
{
    ferry_status status = pump_blocks(pipeline, pump);
    if (status == FERRY_OK)
        return FERRY_OK;
    fy_failure failure;
    fy_failure_capture(&failure, status);
    ferry_pipeline_reset(pipeline);
    return fy_failure_raise(&failure);
}
