/* Driving a pipeline from one thread, for the jobs' blocking calls. */
#ifndef FY_JOB_STREAM_H
#define FY_JOB_STREAM_H

#include <ferry/pipeline.h>

typedef struct fy_pump {
    /* Fills the slot for block `index` and sets slot->bytes to how much it used. Gives FERRY_END,
     * instead, when there are no more blocks. slot->tag goes with the block. */
    ferry_status (*fill)(void *context, int64_t index, ferry_slot *slot);
    /* Takes the result of block `index`. */
    ferry_status (*drain)(void *context, int64_t index, const ferry_slot *slot);
    void *context;
} fy_pump;

/* Keeps the ring full until every block has been drained. The pipeline must be empty, and is
 * left empty with its history, ready for more. After a failure it has been reset. */
ferry_status fy_pump_run(ferry_pipeline *pipeline, const fy_pump *pump);

#endif
