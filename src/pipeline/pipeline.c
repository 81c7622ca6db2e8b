/* The ring, and the four threads that move blocks round it:
 *
 *     the producer        queues a block's upload                     submitted
 *     the stage thread    queues its compute and its download         staged
 *     the watcher         waits until the download is complete        downloaded
 *     the consumer        reads the result                            released
 *
 * Each advances its own count and follows the one above; block n lives in slot n % slots. Only
 * the watcher waits for the device, so the callers' waits can time out and be cancelled.
 */
#include <ferry/pipeline.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/thread.h"
#include "pipeline/slot.h"

enum {
    DEFAULT_SLOTS = 4,
    MAX_SLOTS = 64
};

typedef struct stall_count {
    int64_t count;
    double seconds;
} stall_count;

/* What a reset clears. */
typedef struct stream_state {
    int64_t submitted;
    int64_t staged;
    int64_t downloaded;
    int64_t released;
    int64_t input_bytes;
    int64_t output_bytes;
    stall_count producer_stalls;
    stall_count consumer_stalls;
    bool acquired;
    bool received;
    bool finished;
    bool cancelled;
    bool failed;
    int64_t failed_block;
} stream_state;

struct ferry_pipeline {
    ferry_device *device;
    ferry_pipeline_options options;
    long generation;
    ferry_queue *queues[FY_STEPS];
    fy_slot *slots;
    char *history; /* the producer's */
    pthread_t threads[2];
    int thread_count;

    pthread_mutex_t lock; /* for all that follows */
    pthread_cond_t wake_producer;
    pthread_cond_t wake_stage;
    pthread_cond_t wake_watcher;
    pthread_cond_t wake_consumer; /* and a reset, which never runs beside the consumer */
    stream_state stream;
    bool staging; /* the stage thread is at work on a block */
    bool closing;
    fy_failure failure;
};

static fy_slot *slot_of(const ferry_pipeline *pipeline, int64_t sequence)
{
    return &pipeline->slots[sequence % pipeline->options.slots];
}

static void wake_callers(ferry_pipeline *pipeline)
{
    pthread_cond_broadcast(&pipeline->wake_producer);
    pthread_cond_broadcast(&pipeline->wake_consumer);
}

/* Keeps the failure of the earliest block, as that is where the results end. */
static void fail_block(ferry_pipeline *pipeline, int64_t sequence, ferry_status status)
{
    stream_state *stream = &pipeline->stream;
    if (stream->failed && stream->failed_block <= sequence)
        return;
    /* A caller would take these two for the outcome of its own wait. */
    if (status == FERRY_AGAIN || status == FERRY_END)
        status = FY_FAIL(FERRY_ERROR_ARGUMENT, "a stage must not return '%s'",
                         ferry_status_name(status));
    stream->failed = true;
    stream->failed_block = sequence;
    fy_failure_capture(&pipeline->failure, status);
    wake_callers(pipeline);
}

static bool has_failed_by(const stream_state *stream, int64_t sequence)
{
    return stream->failed && stream->failed_block <= sequence;
}

static void *run_stages(void *context)
{
    ferry_pipeline *pipeline = context;
    stream_state *stream = &pipeline->stream;
    pthread_mutex_lock(&pipeline->lock);
    while (!pipeline->closing) {
        if (stream->staged == stream->submitted || stream->cancelled ||
            has_failed_by(stream, stream->staged)) {
            pthread_cond_wait(&pipeline->wake_stage, &pipeline->lock);
            continue;
        }
        fy_slot *slot = slot_of(pipeline, stream->staged);
        pipeline->staging = true;
        pthread_mutex_unlock(&pipeline->lock);

        ferry_status status = fy_slot_compute(slot, pipeline->queues[FY_COMPUTE],
                                              pipeline->options.stage, pipeline->options.user);
        if (status == FERRY_OK)
            status = fy_slot_download(slot, pipeline->queues[FY_DOWNLOAD]);

        pthread_mutex_lock(&pipeline->lock);
        pipeline->staging = false;
        if (status == FERRY_OK) {
            stream->staged++;
            pthread_cond_signal(&pipeline->wake_watcher);
        } else {
            fail_block(pipeline, stream->staged, status);
        }
        if (stream->cancelled) /* a reset may be waiting for this block */
            pthread_cond_broadcast(&pipeline->wake_consumer);
    }
    pthread_mutex_unlock(&pipeline->lock);
    return NULL;
}

static void *watch_downloads(void *context)
{
    ferry_pipeline *pipeline = context;
    stream_state *stream = &pipeline->stream;
    pthread_mutex_lock(&pipeline->lock);
    while (!pipeline->closing) {
        if (stream->downloaded == stream->staged || has_failed_by(stream, stream->downloaded)) {
            pthread_cond_wait(&pipeline->wake_watcher, &pipeline->lock);
            continue;
        }
        fy_slot *slot = slot_of(pipeline, stream->downloaded);
        pthread_mutex_unlock(&pipeline->lock);

        ferry_status status = fy_fence_wait(pipeline->device, slot->done[FY_DOWNLOAD], INFINITY);

        pthread_mutex_lock(&pipeline->lock);
        if (status == FERRY_OK) {
            stream->downloaded++;
            stream->output_bytes += slot->block.output_bytes;
        } else {
            fail_block(pipeline, stream->downloaded, status);
        }
        pthread_cond_broadcast(&pipeline->wake_consumer);
    }
    pthread_mutex_unlock(&pipeline->lock);
    return NULL;
}

static ferry_status read_options(const ferry_pipeline_options *given,
                                 ferry_pipeline_options *options)
{
    FY_TRY(FY_OPTIONS_READ(options, given));
    FY_REQUIRE(options->stage, "stage is NULL");
    FY_REQUIRE(options->input_bytes >= 0 && options->output_bytes >= 0 &&
                   options->history_bytes >= 0,
               "input_bytes, output_bytes and history_bytes must not be negative");
    FY_REQUIRE(options->slots >= 0 && options->slots <= MAX_SLOTS,
               "slots is %" PRId64 "; it must be from 1 to %d", options->slots, MAX_SLOTS);
    if (options->slots == 0)
        options->slots = DEFAULT_SLOTS;
    return FERRY_OK;
}

static ferry_status build(ferry_pipeline *pipeline, ferry_device *device)
{
    FY_TRY(fy_device_or_default(device, &pipeline->device));
    pipeline->slots = fy_alloc_zeroed(pipeline->options.slots, sizeof *pipeline->slots);
    pipeline->history = fy_alloc_zeroed(pipeline->options.history_bytes, 1);
    if (!pipeline->slots || !pipeline->history)
        return FERRY_ERROR_MEMORY;
    for (int step = 0; step < FY_STEPS; step++)
        FY_TRY(ferry_queue_create(pipeline->device, &pipeline->queues[step]));
    for (int64_t i = 0; i < pipeline->options.slots; i++)
        FY_TRY(fy_slot_init(&pipeline->slots[i], pipeline->device, &pipeline->options));

    FY_TRY(fy_thread_start(&pipeline->threads[0], "ferry-stage", run_stages, pipeline));
    pipeline->thread_count++;
    FY_TRY(fy_thread_start(&pipeline->threads[1], "ferry-watcher", watch_downloads, pipeline));
    pipeline->thread_count++;
    return FERRY_OK;
}

ferry_status ferry_pipeline_create(ferry_device *device, const ferry_pipeline_options *options,
                                   ferry_pipeline **pipeline)
{
    FY_REQUIRE(pipeline, "pipeline is NULL");
    *pipeline = NULL;
    ferry_pipeline_options own;
    FY_TRY(read_options(options, &own));

    ferry_pipeline *made = fy_alloc_zeroed(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    made->options = own;
    made->generation = fy_process_generation();
    pthread_mutex_init(&made->lock, NULL);
    fy_condition_init(&made->wake_producer);
    fy_condition_init(&made->wake_stage);
    fy_condition_init(&made->wake_watcher);
    fy_condition_init(&made->wake_consumer);
    ferry_status status = build(made, device);
    if (status == FERRY_OK)
        *pipeline = made;
    else
        ferry_pipeline_destroy(made);
    return status;
}

static ferry_status lock(ferry_pipeline *pipeline)
{
    FY_REQUIRE(pipeline, "pipeline is NULL");
    if (pipeline->generation != fy_process_generation())
        return FY_FAIL(FERRY_ERROR_UNSUPPORTED,
                       "a pipeline does not survive fork(); create it in the child");
    pthread_mutex_lock(&pipeline->lock);
    return FERRY_OK;
}

static ferry_status unlock(ferry_pipeline *pipeline, ferry_status status)
{
    pthread_mutex_unlock(&pipeline->lock);
    return status;
}

static void stop_threads(ferry_pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->lock);
    pipeline->closing = true;
    pthread_cond_signal(&pipeline->wake_stage);
    pthread_cond_signal(&pipeline->wake_watcher);
    pthread_mutex_unlock(&pipeline->lock);
    for (int i = 0; i < pipeline->thread_count; i++)
        pthread_join(pipeline->threads[i], NULL);
    pthread_cond_destroy(&pipeline->wake_producer);
    pthread_cond_destroy(&pipeline->wake_stage);
    pthread_cond_destroy(&pipeline->wake_watcher);
    pthread_cond_destroy(&pipeline->wake_consumer);
    pthread_mutex_destroy(&pipeline->lock);
}

void ferry_pipeline_destroy(ferry_pipeline *pipeline)
{
    if (!pipeline)
        return;
    if (pipeline->generation == fy_process_generation())
        stop_threads(pipeline);
    for (int step = 0; step < FY_STEPS; step++)
        ferry_queue_destroy(pipeline->queues[step]);
    for (int64_t i = 0; pipeline->slots && i < pipeline->options.slots; i++)
        fy_slot_clear(&pipeline->slots[i]);
    ferry_device_destroy(pipeline->device);
    fy_free(pipeline->slots);
    fy_free(pipeline->history);
    fy_free(pipeline);
}

/* One call's waiting, which may be woken several times. */
typedef struct stall {
    double start;
    double deadline;
    bool blocked;
} stall;

static stall stall_for(double timeout)
{
    double now = fy_now();
    return (stall){.start = now, .deadline = timeout < 0 ? INFINITY : now + timeout};
}

static bool stall_on(ferry_pipeline *pipeline, pthread_cond_t *condition, stall *wait)
{
    wait->blocked = wait->deadline > wait->start; /* otherwise the call only looks */
    return fy_condition_wait(condition, &pipeline->lock, wait->deadline);
}

static void count_stall(const ferry_pipeline *pipeline, const stall *wait, const char *name,
                        stall_count *stalls)
{
    if (!wait->blocked)
        return;
    stalls->count++;
    stalls->seconds += fy_now() - wait->start;
    fy_device_trace(pipeline->device, FERRY_LANE_STALL, name, wait->start, FERRY_OK);
}

static ferry_status check_producer(const ferry_pipeline *pipeline)
{
    if (pipeline->stream.cancelled)
        return FY_FAIL(FERRY_CANCELLED, "the pipeline was cancelled");
    if (pipeline->stream.failed)
        return fy_failure_raise(&pipeline->failure);
    FY_REQUIRE(!pipeline->stream.finished, "the stream is finished; reset it to start another");
    return FERRY_OK;
}

static ferry_status acquire(ferry_pipeline *pipeline, stall *wait, ferry_slot *slot)
{
    stream_state *stream = &pipeline->stream;
    FY_REQUIRE(slot, "slot is NULL");
    FY_REQUIRE(!isnan(wait->deadline), "timeout is NaN");
    FY_TRY(check_producer(pipeline));
    while (stream->submitted - stream->released == pipeline->options.slots) {
        if (!stall_on(pipeline, &pipeline->wake_producer, wait))
            return FY_FAIL(FERRY_AGAIN, "no slot is free yet");
        FY_TRY(check_producer(pipeline));
    }
    stream->acquired = true;
    char *input = slot_of(pipeline, stream->submitted)->input.host;
    *slot = (ferry_slot){.data = input + pipeline->options.history_bytes,
                         .bytes = pipeline->options.input_bytes,
                         .sequence = stream->submitted};
    return FERRY_OK;
}

ferry_status ferry_pipeline_acquire(ferry_pipeline *pipeline, double timeout, ferry_slot *slot)
{
    FY_TRY(lock(pipeline));
    stall wait = stall_for(timeout);
    ferry_status status = acquire(pipeline, &wait, slot);
    count_stall(pipeline, &wait, "ring full", &pipeline->stream.producer_stalls);
    return unlock(pipeline, status);
}

static ferry_status submit(ferry_pipeline *pipeline, int64_t bytes, uint64_t tag)
{
    stream_state *stream = &pipeline->stream;
    FY_TRY(check_producer(pipeline));
    FY_REQUIRE(stream->acquired, "no slot has been acquired");
    FY_REQUIRE(bytes >= 0 && bytes <= pipeline->options.input_bytes,
               "bytes is %" PRId64 ", but a slot holds %" PRId64, bytes,
               pipeline->options.input_bytes);
    fy_slot *slot = slot_of(pipeline, stream->submitted);
    slot->block = (ferry_block){.input_bytes = bytes,
                                .position = stream->input_bytes,
                                .sequence = stream->submitted,
                                .slot = slot - pipeline->slots,
                                .tag = tag};
    pthread_mutex_unlock(&pipeline->lock);

    /* History travels with each block, so no block depends on another's memory on the device. */
    int64_t history_bytes = pipeline->options.history_bytes;
    memcpy(slot->input.host, pipeline->history, history_bytes);
    memcpy(pipeline->history, slot->input.host + bytes, history_bytes);
    ferry_status status = fy_slot_upload(slot, pipeline->queues[FY_UPLOAD], history_bytes + bytes);

    pthread_mutex_lock(&pipeline->lock);
    stream->acquired = false;
    if (status != FERRY_OK) {
        fail_block(pipeline, stream->submitted, status);
        return status;
    }
    stream->submitted++;
    stream->input_bytes += bytes;
    pthread_cond_signal(&pipeline->wake_stage);
    return FERRY_OK;
}

ferry_status ferry_pipeline_submit(ferry_pipeline *pipeline, int64_t bytes, uint64_t tag)
{
    FY_TRY(lock(pipeline));
    return unlock(pipeline, submit(pipeline, bytes, tag));
}

ferry_status ferry_pipeline_finish(ferry_pipeline *pipeline)
{
    FY_TRY(lock(pipeline));
    pipeline->stream.finished = true;
    wake_callers(pipeline);
    return unlock(pipeline,
                  pipeline->stream.failed ? fy_failure_raise(&pipeline->failure) : FERRY_OK);
}

static ferry_status receive(ferry_pipeline *pipeline, stall *wait, ferry_slot *slot)
{
    stream_state *stream = &pipeline->stream;
    FY_REQUIRE(slot, "slot is NULL");
    FY_REQUIRE(!isnan(wait->deadline), "timeout is NaN");
    while (!stream->cancelled && stream->released == stream->downloaded) {
        if (has_failed_by(stream, stream->released))
            return fy_failure_raise(&pipeline->failure);
        if (stream->finished && stream->released == stream->submitted)
            return FY_FAIL(FERRY_END, "the stream has ended");
        if (!stall_on(pipeline, &pipeline->wake_consumer, wait))
            return FY_FAIL(FERRY_AGAIN, "no result is ready yet");
    }
    if (stream->cancelled)
        return FY_FAIL(FERRY_CANCELLED, "the pipeline was cancelled");
    stream->received = true;
    const fy_slot *ready = slot_of(pipeline, stream->released);
    *slot = (ferry_slot){.data = ready->output.host,
                         .bytes = ready->block.output_bytes,
                         .sequence = stream->released,
                         .tag = ready->block.tag};
    return FERRY_OK;
}

ferry_status ferry_pipeline_receive(ferry_pipeline *pipeline, double timeout, ferry_slot *slot)
{
    FY_TRY(lock(pipeline));
    stall wait = stall_for(timeout);
    ferry_status status = receive(pipeline, &wait, slot);
    count_stall(pipeline, &wait, "no result yet", &pipeline->stream.consumer_stalls);
    return unlock(pipeline, status);
}

ferry_status ferry_pipeline_release(ferry_pipeline *pipeline)
{
    FY_TRY(lock(pipeline));
    if (!pipeline->stream.received)
        return unlock(pipeline, FY_FAIL(FERRY_ERROR_ARGUMENT, "no slot has been received"));
    pipeline->stream.received = false;
    pipeline->stream.released++;
    pthread_cond_signal(&pipeline->wake_producer);
    return unlock(pipeline, FERRY_OK);
}

void ferry_pipeline_cancel(ferry_pipeline *pipeline)
{
    if (lock(pipeline) != FERRY_OK)
        return;
    pipeline->stream.cancelled = true;
    wake_callers(pipeline);
    unlock(pipeline, FERRY_OK);
}

static ferry_status reset(ferry_pipeline *pipeline)
{
    stream_state *stream = &pipeline->stream;
    stream->cancelled = true;
    while (pipeline->staging ||
           (stream->downloaded < stream->staged && !has_failed_by(stream, stream->downloaded)))
        pthread_cond_wait(&pipeline->wake_consumer, &pipeline->lock);

    /* Uploads that were never staged, or the work of a stage that failed, may still be running. */
    ferry_status status = FERRY_OK;
    for (int step = 0; step < FY_STEPS && status == FERRY_OK; step++)
        status = ferry_queue_finish(pipeline->queues[step]);
    if (stream->failed && pipeline->failure.status == FERRY_ERROR_DEVICE)
        status = fy_failure_raise(&pipeline->failure);

    *stream = (stream_state){0};
    memset(pipeline->history, 0, pipeline->options.history_bytes);
    if (status != FERRY_OK)
        fail_block(pipeline, 0, status);
    return status;
}

ferry_status ferry_pipeline_reset(ferry_pipeline *pipeline)
{
    FY_TRY(lock(pipeline));
    return unlock(pipeline, reset(pipeline));
}

/* The blocks that have passed `step`, of the first `queued`. A lost device stops the count. */
static int64_t count_past(const ferry_pipeline *pipeline, fy_step step, int64_t queued)
{
    int64_t count = pipeline->stream.downloaded;
    while (count < queued &&
           fy_fence_wait(pipeline->device, slot_of(pipeline, count)->done[step], 0) == FERRY_OK)
        count++;
    return count;
}

ferry_status ferry_pipeline_get_counters(ferry_pipeline *pipeline,
                                         ferry_pipeline_counters *counters)
{
    FY_TRY(lock(pipeline));
    const stream_state *stream = &pipeline->stream;
    ferry_pipeline_counters own = {
        .submitted = stream->submitted,
        .computed = count_past(pipeline, FY_COMPUTE, stream->staged),
        .downloaded = stream->downloaded,
        .released = stream->released,
        .input_bytes = stream->input_bytes,
        .output_bytes = stream->output_bytes,
        .producer_stalls = stream->producer_stalls.count,
        .producer_stall_seconds = stream->producer_stalls.seconds,
        .consumer_stalls = stream->consumer_stalls.count,
        .consumer_stall_seconds = stream->consumer_stalls.seconds,
    };
    /* Asked last, so that it is never behind the count of blocks computed. */
    own.uploaded = count_past(pipeline, FY_UPLOAD, stream->submitted);
    return unlock(pipeline, FY_OPTIONS_WRITE(counters, &own));
}
