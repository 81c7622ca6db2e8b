/* The pipeline: a ring of pinned slots, whose uploads, compute and downloads overlap.
 *
 *     producer:  acquire -> fill the slot in place -> submit   ...   finish
 *     consumer:  receive -> read the result in place -> release  ... FERRY_END
 *
 * Results arrive in the order of their submission. One producer thread and one consumer thread
 * may work at once, or one thread may be both; each side holds one slot at a time. Any thread may
 * cancel or read the counters. Once running, a pipeline allocates nothing; while it is
 * empty, it uses no processor.
 *
 * If a block fails, the results before it are still delivered; after them, and on the producer's
 * side at once, every call returns that failure. A pipeline does not survive fork(): in the child
 * it can only be destroyed.
 */
#ifndef FERRY_PIPELINE_H
#define FERRY_PIPELINE_H

#include <ferry/queue.h>

FERRY_BEGIN_DECLS

typedef struct ferry_pipeline ferry_pipeline;

/* One submission, as its stage sees it. The pipeline owns it, and may add fields at the end. */
typedef struct ferry_block {
    ferry_queue *queue;   /* for the stage's work; the upload is complete before that starts */
    ferry_buffer *input;  /* history_bytes of history, then the submitted bytes */
    ferry_buffer *output; /* at least the options' output_bytes */
    int64_t input_bytes;  /* submitted, not counting the history */
    int64_t output_bytes; /* to be downloaded: starts at 0, and the stage sets it */
    int64_t position;     /* bytes submitted before this block */
    int64_t sequence;     /* blocks submitted before this one */
    int64_t slot;         /* sequence modulo the number of slots */
    uint64_t tag;         /* as given to submit */
} ferry_block;

/* Turns a block's input into its output: on a GPU by putting work on block->queue, and on "cpu"
 * directly, through ferry_buffer_native. It is called on the pipeline's own thread, for one block
 * at a time and in order, so it may wait without holding up uploads and downloads. */
typedef ferry_status (*ferry_stage)(void *user, ferry_block *block);

typedef struct ferry_pipeline_options {
    size_t size;
    ferry_stage stage;
    void *user;
    int64_t input_bytes;  /* the capacity of a slot; may be 0 */
    int64_t output_bytes; /* likewise */
    /* This many bytes of the stream so far precede each block's input; zeroes before the start. */
    int64_t history_bytes;
    int64_t slots; /* 1 to 64; default 4 */
} ferry_pipeline_options;

/* The part of a slot that the caller holds. `data` is aligned to 64 bytes. */
typedef struct ferry_slot {
    void *data;
    int64_t bytes; /* from acquire, the capacity; from receive, the size of the result */
    int64_t sequence;
    uint64_t tag; /* from receive: as given to submit */
} ferry_slot;

/* Totals since the pipeline was created or reset. */
typedef struct ferry_pipeline_counters {
    size_t size;
    int64_t submitted; /* blocks that have passed each point */
    int64_t uploaded;
    int64_t computed;
    int64_t downloaded;
    int64_t released;
    int64_t input_bytes;  /* of the blocks submitted */
    int64_t output_bytes; /* of the blocks downloaded */
    /* Waits for a free slot, which mean that the device or the consumer sets the pace... */
    int64_t producer_stalls;
    double producer_stall_seconds;
    /* ...and for a result, which mean that the device or the producer does. */
    int64_t consumer_stalls;
    double consumer_stall_seconds;
} ferry_pipeline_counters;

FERRY_API ferry_status ferry_pipeline_create(ferry_device *device,
                                             const ferry_pipeline_options *options,
                                             ferry_pipeline **pipeline);

/* Cancels, waits for what the device has already been given, and frees. */
FERRY_API void ferry_pipeline_destroy(ferry_pipeline *pipeline);

/* Waits for a free slot: FERRY_AGAIN if the ring stays full. Until submit, acquiring again gives
 * the same slot with its contents. */
FERRY_API ferry_status ferry_pipeline_acquire(ferry_pipeline *pipeline, double timeout,
                                              ferry_slot *slot);

/* Sends the first `bytes` of the acquired slot on their way, without waiting. */
FERRY_API ferry_status ferry_pipeline_submit(ferry_pipeline *pipeline, int64_t bytes, uint64_t tag);

/* Ends the input. What was submitted is still delivered, and then receive gives FERRY_END. */
FERRY_API ferry_status ferry_pipeline_finish(ferry_pipeline *pipeline);

/* Waits for the oldest result: FERRY_AGAIN if it is not ready in time. Until release, receiving
 * again gives the same result. */
FERRY_API ferry_status ferry_pipeline_receive(ferry_pipeline *pipeline, double timeout,
                                              ferry_slot *slot);

/* Returns the received slot to the ring. */
FERRY_API ferry_status ferry_pipeline_release(ferry_pipeline *pipeline);

/* Wakes every wait. From now until a reset, acquire, submit and receive give FERRY_CANCELLED. */
FERRY_API void ferry_pipeline_cancel(ferry_pipeline *pipeline);

/* Drops all that is in flight and starts a new stream, with no history. It must not run beside
 * the producer or the consumer. A failure of the device is not cleared. */
FERRY_API ferry_status ferry_pipeline_reset(ferry_pipeline *pipeline);

FERRY_API ferry_status ferry_pipeline_get_counters(ferry_pipeline *pipeline,
                                                   ferry_pipeline_counters *counters);

/* For a stage whose result outgrows its slot: makes block->output hold at least `bytes`. If it
 * has to grow, it becomes a new buffer and the old contents are dropped. */
FERRY_API ferry_status ferry_block_reserve(ferry_block *block, int64_t bytes);

FERRY_END_DECLS

#endif
