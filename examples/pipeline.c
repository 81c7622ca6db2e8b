/* Streams a ramp through a moving sum on a GPU, with a kernel of its own.
 * Run it as `example-pipeline opencl` or `example-pipeline cuda`. */
#include <stdio.h>
#include <stdlib.h>

#include <ferry/ferry.h>

enum {
    BLOCK = 1 << 16,
    BLOCKS = 16,
    SLOTS = 4,
    GROUP = 64
};

static const ferry_source source = {
    "moving_sum.cl", "KERNEL void moving_sum(GLOBAL const i32 *x, GLOBAL i32 *y)\n"
                     "{\n"
                     "    i64 i = global_id(0);\n"
                     "    y[i] = x[i] + x[i + 1] + x[i + 2]; /* x starts with the history */\n"
                     "}\n"};

static void require(ferry_status status)
{
    if (status != FERRY_OK) {
        fprintf(stderr, "%s\n", ferry_last_error());
        exit(1);
    }
}

static ferry_status stage(void *program, ferry_block *block)
{
    ferry_argument arguments[] = {FERRY_BUFFER(block->input), FERRY_BUFFER(block->output)};
    block->output_bytes = block->input_bytes;
    return ferry_program_launch(program, block->queue,
                                &FERRY_INIT(ferry_launch, .kernel = "moving_sum",
                                            .groups = {BLOCK / GROUP}, .group_size = {GROUP},
                                            .arguments = arguments, .argument_count = 2));
}

int main(int argc, char **argv)
{
    ferry_device *device;
    ferry_program *program;
    ferry_pipeline *pipeline;
    require(ferry_device_create(argc > 1 ? argv[1] : "opencl", NULL, &device));
    require(ferry_program_create(
        device, &FERRY_INIT(ferry_program_options, .sources = &source, .source_count = 1),
        &program));
    require(ferry_pipeline_create(
        device,
        &FERRY_INIT(ferry_pipeline_options, .stage = stage, .user = program,
                    .input_bytes = BLOCK * sizeof(int32_t), .output_bytes = BLOCK * sizeof(int32_t),
                    .history_bytes = 2 * sizeof(int32_t), .slots = SLOTS),
        &pipeline));

    /* Keep the ring full, and take a result whenever it is. */
    int wrong = 0;
    for (int sent = 0, received = 0; received < BLOCKS;) {
        ferry_slot slot;
        if (sent < BLOCKS && sent - received < SLOTS) {
            require(ferry_pipeline_acquire(pipeline, FERRY_FOREVER, &slot));
            for (int i = 0; i < BLOCK; i++)
                ((int32_t *)slot.data)[i] = sent * BLOCK + i;
            require(ferry_pipeline_submit(pipeline, slot.bytes, 0));
            sent++;
        } else {
            require(ferry_pipeline_receive(pipeline, FERRY_FOREVER, &slot));
            for (int i = 0, n = received * BLOCK; i < BLOCK; i++, n++)
                wrong += ((int32_t *)slot.data)[i] != (n < 2 ? n : 3 * n - 3);
            require(ferry_pipeline_release(pipeline));
            received++;
        }
    }
    printf("%d sums, %d wrong\n", BLOCK * BLOCKS, wrong);

    ferry_pipeline_destroy(pipeline);
    ferry_program_destroy(program);
    ferry_device_destroy(device);
    return wrong != 0;
}
