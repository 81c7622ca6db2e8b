/* Traces of the pipeline, and its stall counters. */
#include <string.h>

#include "harness.h"

enum {
    BLOCKS = 6,
    BYTES = 4096
};

/* The clocks of a device's queues are one clock, but CUDA gives their times as floats. */
#define ROUNDING 1e-5

static ferry_status halve(void *user, ferry_block *block)
{
    (void)user;
    block->output_bytes = block->input_bytes / 2;
    return ferry_queue_copy(block->queue, block->output, 0, block->input, 0, block->output_bytes);
}

static ferry_pipeline *traced_pipeline(test *t, ferry_trace *trace)
{
    ferry_device_options options = t->device_options;
    options.trace = trace;
    ferry_device *device;
    ferry_pipeline *pipeline;
    CHECK_OK(ferry_device_create(t->info.name, &options, &device));
    CHECK_OK(ferry_pipeline_create(device,
                                   &FERRY_INIT(ferry_pipeline_options, .stage = halve,
                                               .input_bytes = BYTES, .output_bytes = BYTES,
                                               .slots = BLOCKS),
                                   &pipeline));
    ferry_device_destroy(device);
    return pipeline;
}

static void fill_ring(ferry_pipeline *pipeline)
{
    for (int block = 0; block < BLOCKS; block++) {
        ferry_slot slot;
        CHECK_OK(ferry_pipeline_acquire(pipeline, 0, &slot));
        memset(slot.data, block, BYTES);
        CHECK_OK(ferry_pipeline_submit(pipeline, BYTES, 0));
    }
}

static void drain_ring(ferry_pipeline *pipeline)
{
    for (int block = 0; block < BLOCKS; block++) {
        ferry_slot slot;
        CHECK_OK(ferry_pipeline_receive(pipeline, FERRY_FOREVER, &slot));
        CHECK(((uint8_t *)slot.data)[0] == block);
        CHECK_OK(ferry_pipeline_release(pipeline));
    }
}

TEST(runtime_trace_has_each_step_of_each_block_in_order)
{
    ferry_trace *trace;
    CHECK_OK(ferry_trace_create(NULL, &trace));
    ferry_pipeline *pipeline = traced_pipeline(t, trace);
    fill_ring(pipeline);
    drain_ring(pipeline);

    ferry_span steps[3][BLOCKS] = {0};
    int counts[3] = {0};
    ferry_span span = FERRY_EMPTY(ferry_span);
    for (int64_t index = 0; ferry_trace_get_span(trace, index, &span) == FERRY_OK; index++) {
        CHECK(!strcmp(span.device, t->info.name) && span.start > 0 && span.seconds >= 0);
        if (span.lane != FERRY_LANE_STALL) {
            CHECK(counts[span.lane] < BLOCKS);
            steps[span.lane][counts[span.lane]++] = span;
        }
    }
    int copies = t->info.runs_kernels ? BLOCKS : 0;
    CHECK(counts[FERRY_LANE_COMPUTE] == BLOCKS);
    CHECK(counts[FERRY_LANE_UPLOAD] == copies && counts[FERRY_LANE_DOWNLOAD] == copies);
    for (int block = 0; block < copies; block++)
        for (int lane = 1; lane < 3; lane++)
            CHECK(steps[lane][block].start + ROUNDING >=
                  steps[lane - 1][block].start + steps[lane - 1][block].seconds);

    ferry_pipeline_destroy(pipeline); /* and the device, which the trace outlives */
    ferry_trace_counters counters = FERRY_EMPTY(ferry_trace_counters);
    CHECK_OK(ferry_trace_get_counters(trace, &counters));
    CHECK(counters.upload_bytes == copies * BYTES && counters.download_bytes == copies * BYTES / 2);
    CHECK(counters.dropped_spans == 0);
    ferry_trace_destroy(trace);
}

static bool refuse(void *user, const char *text, size_t bytes)
{
    (void)user, (void)text, (void)bytes;
    return false;
}

TEST(runtime_full_trace_counts_what_it_drops)
{
    ferry_trace *trace;
    CHECK_FAILS(ferry_trace_create(&FERRY_INIT(ferry_trace_options, .max_spans = -1), &trace),
                FERRY_ERROR_ARGUMENT, "max_spans");
    CHECK_OK(ferry_trace_create(&FERRY_INIT(ferry_trace_options, .max_spans = 2), &trace));
    ferry_pipeline *pipeline = traced_pipeline(t, trace);
    fill_ring(pipeline);
    drain_ring(pipeline);
    ferry_trace_counters counters = FERRY_EMPTY(ferry_trace_counters);
    CHECK_OK(ferry_trace_get_counters(trace, &counters));
    CHECK(counters.spans == 2 && counters.dropped_spans >= BLOCKS - 2);
    CHECK_FAILS(ferry_trace_write(trace, refuse, NULL), FERRY_CANCELLED, "writer");
    ferry_trace_destroy(trace); /* which the device outlives */
    ferry_pipeline_destroy(pipeline);
}

TEST(runtime_waiting_is_a_stall_and_looking_is_not)
{
    const double timeout = 0.01;
    ferry_trace *trace;
    CHECK_OK(ferry_trace_create(NULL, &trace));
    ferry_pipeline *pipeline = traced_pipeline(t, trace);
    ferry_slot slot;
    CHECK(ferry_pipeline_receive(pipeline, 0, &slot) == FERRY_AGAIN);
    fill_ring(pipeline);
    CHECK(ferry_pipeline_acquire(pipeline, 0, &slot) == FERRY_AGAIN);
    ferry_pipeline_counters own = FERRY_EMPTY(ferry_pipeline_counters);
    CHECK_OK(ferry_pipeline_get_counters(pipeline, &own));
    CHECK(own.producer_stalls == 0 && own.consumer_stalls == 0);

    CHECK(ferry_pipeline_acquire(pipeline, timeout, &slot) == FERRY_AGAIN);
    CHECK_OK(ferry_pipeline_get_counters(pipeline, &own));
    ferry_trace_counters traced = FERRY_EMPTY(ferry_trace_counters);
    CHECK_OK(ferry_trace_get_counters(trace, &traced));
    CHECK(own.producer_stalls == 1 && traced.stalls == 1 && own.consumer_stalls == 0);
    CHECK(own.producer_stall_seconds >= 0.99 * timeout && traced.stall_seconds >= 0.99 * timeout);
    ferry_pipeline_destroy(pipeline);
    ferry_trace_destroy(trace);
}
