/* Streams a tone through a FIR filter of its own: `example-fir opencl` or `example-fir cuda`. */
#include <ferry/ferry.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const int64_t block_samples = 1 << 15, blocks = 16, group = 64, tap_count = 5;
static const float taps[] = {0.0625F, 0.25F, 0.375F, 0.25F, 0.0625F};
static const ferry_source source = {
    "fir.cl", "KERNEL void fir(GLOBAL const float *x, CONSTANT float *h, GLOBAL float *y) {\n"
              "    i64 n = global_id(0);\n"
              "    float sum = 0;\n"
              "    for (int m = 0; m < TAPS; m++)\n"
              "        sum += h[m] * x[TAPS - 1 + n - m]; /* x starts with the history */\n"
              "    y[n] = sum;\n"
              "}\n"};
static ferry_program *program;
static ferry_buffer *resident_taps;

static void require(ferry_status status)
{
    if (status != FERRY_OK) {
        fprintf(stderr, "%s\n", ferry_last_error());
        exit(1);
    }
}

static ferry_status stage(void *user, ferry_block *block)
{
    (void)user;
    ferry_argument arguments[] = {FERRY_BUFFER(block->input), FERRY_BUFFER(resident_taps),
                                  FERRY_BUFFER(block->output)};
    block->output_bytes = block->input_bytes;
    ferry_launch fir =
        FERRY_INIT(ferry_launch, .kernel = "fir", .groups = {block_samples / group},
                   .group_size = {group}, .arguments = arguments, .argument_count = 3);
    return ferry_program_launch(program, block->queue, &fir);
}

int main(int argc, char **argv)
{
    ferry_device *device;
    ferry_pipeline *pipeline;
    ferry_program_options text = FERRY_INIT(ferry_program_options, .sources = &source,
                                            .source_count = 1, .defines = "TAPS=5");
    ferry_pipeline_options ring =
        FERRY_INIT(ferry_pipeline_options, .stage = stage, .history_bytes = 4 * (tap_count - 1),
                   .input_bytes = 4 * block_samples, .output_bytes = 4 * block_samples);
    require(ferry_device_create(argc > 1 ? argv[1] : "opencl", NULL, &device));
    require(ferry_program_create(device, &text, &program));
    require(ferry_buffer_create(device, sizeof taps, &resident_taps));
    require(ferry_buffer_write(resident_taps, 0, taps, sizeof taps));
    require(ferry_pipeline_create(device, &ring, &pipeline));

    /* Fill a slot whenever one is free. The tone comes out weaker, and two samples late. */
    int64_t wrong = 0;
    for (int64_t sent = 0, received = 0, total = blocks * block_samples; received < total;) {
        ferry_slot slot;
        if (sent < total && ferry_pipeline_acquire(pipeline, 0, &slot) == FERRY_OK) {
            for (float *x = slot.data, *end = x + block_samples; x < end; x++)
                *x = (float)sin((double)sent++);
            require(ferry_pipeline_submit(pipeline, slot.bytes, 0));
        } else {
            require(ferry_pipeline_receive(pipeline, FERRY_FOREVER, &slot));
            for (float *y = slot.data, *end = y + block_samples; y < end; y++, received++)
                wrong += received >= tap_count - 1 &&
                         !(fabs(*y - pow(cos(0.5), 4) * sin((double)received - 2)) < 1e-6);
            require(ferry_pipeline_release(pipeline));
        }
    }
    printf("%d samples are wrong\n", (int)wrong);
    ferry_pipeline_destroy(pipeline);
    ferry_buffer_destroy(resident_taps);
    ferry_program_destroy(program);
    ferry_device_destroy(device);
    return wrong != 0;
}
