/* Streaming host arrays through a pipeline from one thread, for the jobs' blocking calls. */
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

/* A pipeline that an engine keeps from call to call, whatever they compute. It starts as zeroes. */
typedef struct fy_stream {
    ferry_pipeline *pipeline;
    int64_t slot_bytes;
    const struct fy_stream_work *work; /* in hand */
} fy_stream;

typedef struct fy_stream_work {
    fy_pump pump;
    /* Queues a block's kernels. It runs on the pipeline's thread, with the pump's context. */
    ferry_status (*compute)(void *context, ferry_block *block);
    int64_t slot_bytes; /* the most that `fill` writes */
    int64_t slots;      /* 0 for the default */
} fy_stream_work;

ferry_status fy_stream_run(fy_stream *stream, ferry_device *device, const fy_stream_work *work);
void fy_stream_destroy(fy_stream *stream);

/* Makes the block's result `bytes` long. */
ferry_status fy_stream_size_result(const ferry_device *device, ferry_block *block, int64_t bytes);

#endif
