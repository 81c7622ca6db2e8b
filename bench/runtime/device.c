/* A device's copy rates, and how well the pipeline overlaps them with a kernel.
 *
 * With full overlap, four slots take as long as the slowest step alone; one slot takes the sum. */
#include <stdio.h>
#include <string.h>

#include "copies.h"
#include "race.h"

enum {
    GROUP = 64
};

static const ferry_source source = {
    "churn.cl", "KERNEL void churn(GLOBAL const u32 *input, GLOBAL u32 *output, i32 rounds)\n"
                "{\n"
                "    u32 x = input[global_id(0)];\n"
                "    for (i32 i = 0; i < rounds; i++)\n"
                "        x = (x ^ x >> 15) * 2654435761u + 1;\n"
                "    output[global_id(0)] = x;\n"
                "}\n"};

typedef struct workload {
    ferry_device *device;
    ferry_program *program;
    int64_t block_bytes;
    int64_t blocks;
    int32_t rounds;
} workload;

typedef struct stream {
    const workload *load;
    bool uploads;
    bool computes;
    bool downloads;
    bool checking; /* a timed run neither fills nor reads the slots */
    int64_t slots;
    ferry_pipeline *pipeline;
    int64_t wrong;
} stream;

static uint32_t churned(uint32_t x, int32_t rounds)
{
    for (int32_t i = 0; i < rounds; i++)
        x = (x ^ x >> 15) * 2654435761U + 1;
    return x;
}

static ferry_status stage(void *user, ferry_block *block)
{
    const stream *s = user;
    block->output_bytes = s->downloads ? s->load->block_bytes : 0;
    if (!s->computes)
        return FERRY_OK;
    ferry_argument arguments[] = {FERRY_BUFFER(block->input), FERRY_BUFFER(block->output),
                                  FERRY_VALUE(int32_t, s->load->rounds)};
    return ferry_program_launch(
        s->load->program, block->queue,
        &FERRY_INIT(ferry_launch, .kernel = "churn", .groups = {s->load->block_bytes / 4 / GROUP},
                    .group_size = {GROUP}, .arguments = arguments, .argument_count = 3));
}

static void run(void *state)
{
    stream *s = state;
    int64_t last = s->load->block_bytes / 4 - 1;
    for (int64_t sent = 0, received = 0; received < s->load->blocks;) {
        ferry_slot slot;
        if (sent < s->load->blocks && sent - received < s->slots) {
            race_require(ferry_pipeline_acquire(s->pipeline, FERRY_FOREVER, &slot));
            if (s->checking)
                memset(slot.data, (int)(sent % 256), slot.bytes);
            race_require(ferry_pipeline_submit(s->pipeline, s->uploads ? slot.bytes : 0, 0));
            sent++;
        } else {
            race_require(ferry_pipeline_receive(s->pipeline, FERRY_FOREVER, &slot));
            if (s->checking)
                s->wrong += ((uint32_t *)slot.data)[last] !=
                            churned(0x01010101U * (received % 256), s->load->rounds);
            race_require(ferry_pipeline_release(s->pipeline));
            received++;
        }
    }
}

static bool check(void *state)
{
    stream *s = state;
    s->checking = true;
    run(s);
    s->checking = false;
    return s->wrong == 0;
}

static double seconds_for(stream *s)
{
    run(s);
    double start = race_seconds();
    run(s);
    return race_seconds() - start;
}

static void measure(workload *load, const char *title)
{
    enum {
        UPLOAD = 2,
        COMPUTE = 3,
        COUNT = 6
    };
    static const char *const names[COUNT] = {
        "all three steps, 4 slots", "all three steps, 1 slot", "upload alone", "kernel alone",
        "download alone",           "upload and download"};
    stream streams[COUNT] = {
        {load, true, true, true, .slots = 4},   {load, true, true, true, .slots = 1},
        {load, true, false, false, .slots = 4}, {load, false, true, false, .slots = 4},
        {load, false, false, true, .slots = 4}, {load, true, false, true, .slots = 4}};
    contender contenders[COUNT];
    for (int i = 0; i < COUNT; i++) {
        race_require(ferry_pipeline_create(
            load->device,
            &FERRY_INIT(ferry_pipeline_options, .stage = stage, .user = &streams[i],
                        .input_bytes = load->block_bytes, .output_bytes = load->block_bytes,
                        .slots = streams[i].slots),
            &streams[i].pipeline));
        contenders[i] = (contender){names[i], run, i < UPLOAD ? check : NULL, .state = &streams[i]};
    }

    /* Overlap shows best when the kernel takes about as long as a copy. */
    double upload_seconds = seconds_for(&streams[UPLOAD]);
    for (load->rounds = 1; load->rounds < 1 << 14; load->rounds *= 2)
        if (seconds_for(&streams[COMPUTE]) > 0.6 * upload_seconds)
            break;

    race_run(&(race){title, (double)(load->block_bytes * load->blocks) / 1e9, "GB/s", contenders,
                     COUNT});
    for (int i = 0; i < COUNT; i++)
        ferry_pipeline_destroy(streams[i].pipeline);
}

int main(int argc, char **argv)
{
    const race_settings *settings = race_begin(argc, argv);
    workload load = {.device = settings->device};
    race_require(ferry_program_create(
        load.device, &FERRY_INIT(ferry_program_options, .sources = &source, .source_count = 1),
        &load.program));
    for (int megabytes = 1; megabytes <= (settings->small ? 1 : 16); megabytes *= 4) {
        char title[64];
        snprintf(title, sizeof title, "runtime pipeline, slots of %d MiB", megabytes);
        load.block_bytes = (int64_t)megabytes << 20;
        load.blocks = settings->small ? 4 : 512 / megabytes;
        if (race_wanted(title))
            measure(&load, title);
    }
    ferry_program_destroy(load.program);
    race_copies(settings);
    return race_end();
}
