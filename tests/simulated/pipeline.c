/* The pipeline's rate, and its trace, on a device whose every step takes a set time. */
#include <math.h>

#include "simulated/machine.h"
#include "support/unit.h"

enum {
    BLOCKS = 200,
    BLOCK_BYTES = 1 << 16,
    ITEMS = 1000,
};

/* How much longer than the work a wait may take. */
#define NAP_SHARE (1.0 / 16)

/* The milliseconds that a block spends in each. */
typedef struct steps {
    double upload;
    double compute;
    double download;
} steps;

static const steps mixes[] = {{3, 1, 2}, {1, 4, 1}, {2, 1, 5}, {2, 2, 2}};

static void set_machine(steps each)
{
    const double latency = 50e-6;
    machine = (machine_settings){.copy_latency = latency,
                                 .upload_rate = BLOCK_BYTES / (each.upload / 1e3 - latency),
                                 .download_rate = BLOCK_BYTES / (each.download / 1e3 - latency),
                                 .launch_latency = latency,
                                 .item_rate = ITEMS / (each.compute / 1e3 - latency),
                                 .driver = "1"};
}

static ferry_status stage(void *program, ferry_block *block)
{
    block->output_bytes = BLOCK_BYTES;
    return ferry_program_launch(program, block->queue,
                                &FERRY_INIT(ferry_launch, .kernel = "any", .groups = {ITEMS}));
}

static void send_blocks(ferry_pipeline *pipeline)
{
    for (int sent = 0, received = 0; received < BLOCKS;) {
        ferry_slot slot;
        if (sent < BLOCKS && ferry_pipeline_acquire(pipeline, 0, &slot) == FERRY_OK) {
            assert_ok(ferry_pipeline_submit(pipeline, BLOCK_BYTES, 0));
            sent++;
        } else {
            assert_ok(ferry_pipeline_receive(pipeline, FERRY_FOREVER, &slot));
            assert_ok(ferry_pipeline_release(pipeline));
            received++;
        }
    }
}

/* From the first block's submission to the last one's result. */
static double milliseconds_a_block(int64_t slots, ferry_trace *trace)
{
    ferry_device *device;
    ferry_program *program;
    ferry_pipeline *pipeline;
    const ferry_source source = {"any.cl", ""};
    assert_ok(
        ferry_device_create("sim", &FERRY_INIT(ferry_device_options, .trace = trace), &device));
    assert_ok(ferry_program_create(
        device, &FERRY_INIT(ferry_program_options, .sources = &source, .source_count = 1),
        &program));
    assert_ok(ferry_pipeline_create(device,
                                    &FERRY_INIT(ferry_pipeline_options, .stage = stage,
                                                .user = program, .input_bytes = BLOCK_BYTES,
                                                .output_bytes = BLOCK_BYTES, .slots = slots),
                                    &pipeline));
    double start = clock_now();
    send_blocks(pipeline);
    double seconds = clock_now() - start;
    ferry_pipeline_destroy(pipeline);
    ferry_program_destroy(program);
    ferry_device_destroy(device);
    return 1e3 * seconds / BLOCKS;
}

static void one_slot_takes_the_sum_of_the_steps(void **state)
{
    (void)state;
    for (const steps *mix = mixes; mix < mixes + sizeof mixes / sizeof *mixes; mix++) {
        set_machine(*mix);
        double sum = mix->upload + mix->compute + mix->download;
        assert_between(milliseconds_a_block(1, NULL), sum, sum * (1 + NAP_SHARE));
    }
}

static void the_default_ring_reaches_95_percent_of_the_slowest_steps_rate(void **state)
{
    (void)state;
    for (const steps *mix = mixes; mix < mixes + sizeof mixes / sizeof *mixes; mix++) {
        set_machine(*mix);
        double slowest = fmax(mix->upload, fmax(mix->compute, mix->download));
        assert_between(slowest / milliseconds_a_block(0, NULL), 0.95, 1);
    }
}

static ferry_trace_counters trace_with(int64_t slots)
{
    ferry_trace *trace;
    ferry_trace_counters counters = FERRY_EMPTY(ferry_trace_counters);
    assert_ok(ferry_trace_create(NULL, &trace));
    milliseconds_a_block(slots, trace);
    assert_ok(ferry_trace_get_counters(trace, &counters));
    ferry_trace_destroy(trace);
    return counters;
}

static void a_trace_has_the_devices_own_times_and_the_overlap(void **state)
{
    (void)state;
    set_machine((steps){1, 4, 2});
    ferry_trace_counters ring = trace_with(4);
    assert_int_equal(ring.upload_bytes, BLOCKS * BLOCK_BYTES);
    assert_int_equal(ring.download_bytes, BLOCKS * BLOCK_BYTES);
    assert_near(ring.upload_seconds, BLOCKS * 1e-3, 1e-4);
    assert_near(ring.compute_seconds, BLOCKS * 4e-3, 1e-4);
    assert_near(ring.download_seconds, BLOCKS * 2e-3, 1e-4);
    assert_near(ring.elapsed_seconds, BLOCKS * 4e-3 + 3e-3, 1e-4);
    assert_near(ring.overlap_seconds, BLOCKS * 3e-3, 0.03);
    assert_int_equal(ring.stalls, BLOCKS);

    ferry_trace_counters alone = trace_with(1);
    assert_between(alone.elapsed_seconds, BLOCKS * 7e-3, BLOCKS * 7e-3 * (1 + NAP_SHARE));
    assert_between(alone.overlap_seconds, 0, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_slot_takes_the_sum_of_the_steps),
        cmocka_unit_test(the_default_ring_reaches_95_percent_of_the_slowest_steps_rate),
        cmocka_unit_test(a_trace_has_the_devices_own_times_and_the_overlap),
    };
    setenv("FERRY_CACHE_DIR", "", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
