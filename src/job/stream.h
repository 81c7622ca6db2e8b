/* Streaming large host arrays through a call, block by block, from the caller's thread.
 *
 * Each block is a call of its own (see device/call.h), so one function can serve a resident call
 * and a block alike. While the host stages one block, those before it go up, compute and come down.
 * All the blocks' kernels run in order on the queue of the whole call, whose memory they may use.
 */
#ifndef FY_JOB_STREAM_H
#define FY_JOB_STREAM_H

#include <ferry/pipeline.h>

#include "device/call.h"

/* What a block should take up and bring down, unless a plan says otherwise. */
#define FY_BLOCK_BYTES ((int64_t)8 << 20)
#define FY_MAX_BLOCKS_IN_FLIGHT 8

typedef struct fy_blocks {
    /* Queues block `index` on `block`: its inputs, its kernels and its outputs. Gives FERRY_END,
     * instead, when there are no more blocks. */
    ferry_status (*send)(void *context, int64_t index, fy_call *block);
    /* May be NULL. Follows, in order, once the block's results are on the host; this is the place
     * to report progress. The block's memory is still there, so now that it knows a count, it may
     * read that much more or launch kernels, and call fy_call_wait. What it leaves queued is
     * waited for before the next. */
    ferry_status (*receive)(void *context, int64_t index, fy_call *block);
    void *context;
    /* Up to FY_MAX_BLOCKS_IN_FLIGHT, or 0 for 4. What a block needs until it is received can be
     * kept at index % FY_MAX_BLOCKS_IN_FLIGHT. */
    int64_t in_flight;
} fy_blocks;

/* Returns when every block has been received, even on the caller's queue. If `send` fails, the
 * blocks before it are still received. After any other failure, those that are left are dropped. */
ferry_status fy_stream_blocks(fy_call *call, const fy_blocks *blocks);

/* ---- What follows goes, once no engine uses it. ---- */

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
