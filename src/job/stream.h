/* Streaming large host arrays through a call, block by block, from the caller's thread.
 *
 * Each block is a call of its own (see device/call.h), so one function can serve a resident call
 * and a block alike. While the host stages one block, those before it go up, compute and come down.
 * All the blocks' kernels run in order on the queue of the whole call, whose memory they may use.
 */
#ifndef FY_JOB_STREAM_H
#define FY_JOB_STREAM_H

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

#endif
