/* An upload and a download complete while a kernel is held. The hold is an OpenCL user event. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <stdatomic.h>
#include <time.h>

#include "support/unit.h"

enum {
    WORDS = 4096,
    HELD_BLOCK = 1,
    BLOCKS = 4
};

typedef struct fixture {
    ferry_program *program;
    cl_event gate;
    cl_event first_download_gate;
    atomic_int staged;
} fixture;

static ferry_status stage(void *user, ferry_block *block)
{
    fixture *f = user;
    cl_command_queue queue = ferry_queue_native(block->queue);
    if (block->sequence <= HELD_BLOCK) {
        cl_event *gate = block->sequence == HELD_BLOCK ? &f->gate : &f->first_download_gate;
        if (clEnqueueBarrierWithWaitList(queue, 1, gate, NULL) != CL_SUCCESS)
            return FERRY_ERROR_DEVICE;
    }
    ferry_argument arguments[] = {FERRY_BUFFER(block->input), FERRY_BUFFER(block->output)};
    block->output_bytes = block->input_bytes;
    ferry_status status = ferry_program_launch(
        f->program, block->queue,
        &FERRY_INIT(ferry_launch, .kernel = "triple", .groups = {WORDS / 64}, .group_size = {64},
                    .arguments = arguments, .argument_count = 2));
    f->staged++;
    return status;
}

static void send(ferry_pipeline *pipeline, uint32_t block)
{
    ferry_slot slot;
    assert_ok(ferry_pipeline_acquire(pipeline, 0, &slot));
    for (uint32_t i = 0; i < WORDS; i++)
        ((uint32_t *)slot.data)[i] = block * WORDS + i;
    assert_ok(ferry_pipeline_submit(pipeline, slot.bytes, 0));
}

static void expect(ferry_pipeline *pipeline, uint32_t block)
{
    ferry_slot slot;
    assert_ok(ferry_pipeline_receive(pipeline, HANG_SECONDS, &slot));
    for (uint32_t i = 0; i < WORDS; i++)
        assert_int_equal(((uint32_t *)slot.data)[i], 3 * (block * WORDS + i));
    assert_ok(ferry_pipeline_release(pipeline));
}

static ferry_pipeline_counters counters_of(ferry_pipeline *pipeline)
{
    ferry_pipeline_counters counters = FERRY_EMPTY(ferry_pipeline_counters);
    assert_ok(ferry_pipeline_get_counters(pipeline, &counters));
    return counters;
}

static void pause_briefly(int *pauses)
{
    assert_true(++*pauses < 1000 * HANG_SECONDS);
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static void transfers_complete_while_a_kernel_is_held(void **state)
{
    (void)state;
    static fixture f;
    ferry_source source = {"triple.cl", "KERNEL void triple(GLOBAL const u32 *x, GLOBAL u32 *y)"
                                        "{ y[global_id(0)] = 3 * x[global_id(0)]; }"};
    ferry_device *device;
    ferry_pipeline *pipeline;
    assert_ok(ferry_device_create("opencl", NULL, &device));
    assert_ok(ferry_program_create(
        device, &FERRY_INIT(ferry_program_options, .sources = &source, .source_count = 1),
        &f.program));
    assert_ok(ferry_pipeline_create(device,
                                    &FERRY_INIT(ferry_pipeline_options, .stage = stage, .user = &f,
                                                .input_bytes = 4 * WORDS, .output_bytes = 4 * WORDS,
                                                .slots = BLOCKS),
                                    &pipeline));
    f.gate = clCreateUserEvent(ferry_device_native(device), NULL);
    f.first_download_gate = clCreateUserEvent(ferry_device_native(device), NULL);

    /* Block 0 waits until block 1's kernel is queued and held, so its download comes after that. */
    int pauses = 0;
    send(pipeline, 0);
    send(pipeline, HELD_BLOCK);
    while (f.staged <= HELD_BLOCK)
        pause_briefly(&pauses);
    assert_int_equal(counters_of(pipeline).downloaded, 0);
    clSetUserEventStatus(f.first_download_gate, CL_COMPLETE);
    expect(pipeline, 0);

    for (uint32_t block = HELD_BLOCK + 1; block < BLOCKS; block++)
        send(pipeline, block);
    while (counters_of(pipeline).uploaded < BLOCKS)
        pause_briefly(&pauses);
    ferry_slot slot;
    assert_int_equal(ferry_pipeline_receive(pipeline, 0.05, &slot), FERRY_AGAIN);
    assert_int_equal(counters_of(pipeline).computed, HELD_BLOCK);
    assert_int_equal(counters_of(pipeline).downloaded, HELD_BLOCK);

    clSetUserEventStatus(f.gate, CL_COMPLETE);
    for (uint32_t block = HELD_BLOCK; block < BLOCKS; block++)
        expect(pipeline, block);
    ferry_pipeline_destroy(pipeline);
    clReleaseEvent(f.gate);
    clReleaseEvent(f.first_download_gate);
    ferry_program_destroy(f.program);
    ferry_device_destroy(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(transfers_complete_while_a_kernel_is_held)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
