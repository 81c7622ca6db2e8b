#include "channelizer/model/model.h"

#include <inttypes.h>
#include <math.h>

#include "base/checked.h"
#include "base/status.h"
#include "channelizer/design.h"
#include "channelizer/engine.h"
#include "fft/factors.h"
#include "job/radio_model.h"

/* Beyond this many channels, a frame's rows no longer stay in a cache, and a group's
 * memory holds fewer of them. */
#define NARROW_CHANNELS 256

/* Below this many, they do not fill a vector. */
#define VECTOR_CHANNELS 16

/* A length with a larger prime factor is padded, and transformed twice. */
#define LARGEST_RADIX 13

enum {
    SAMPLE = FY_OWN_COSTS,
    TAP,        /* times a sample, where neighbouring frames share their loads */
    LONE_TAP,   /* and where they do not */
    LEVEL,      /* of a point of a transform whose length is a power of two */
    ODD_LEVEL,  /* and of any other */
    WIDE_POINT, /* for each doubling beyond NARROW_CHANNELS */
    FRAME,
    OUTPUT,
};

static ferry_status complete(ferry_workload *workload)
{
    FY_TRY(fy_channelizer_channels_check(workload->channels));
    FY_REQUIRE(workload->decimation <= workload->channels,
               "decimation is %" PRId64 "; it must be from 1 to the %" PRId64 " channels",
               workload->decimation, workload->channels);
    FY_REQUIRE(workload->tap_count <= FERRY_MAX_TAPS && workload->outputs <= FERRY_MAX_CHANNELS,
               "tap_count must be at most %d, and outputs at most %d", FERRY_MAX_TAPS,
               FERRY_MAX_CHANNELS);
    FY_TRY(fy_radio_workload_complete("channelizer", workload));
    if (workload->outputs == 0)
        workload->outputs = fy_available_channels(workload->channels, workload->type);
    if (workload->tap_count == 0)
        workload->tap_count = fy_channelizer_taps_expected(
            &FERRY_INIT(ferry_channelizer_design_options, .channels = workload->channels));
    return FERRY_OK;
}

static void count_transforms(int64_t channels, double frames, fy_demand *demand)
{
    fy_fft_radices radices;
    bool padded = !fy_fft_factor(channels, LARGEST_RADIX, &radices);
    int64_t length = padded ? fy_fft_good_length(2 * channels - 1) : channels;
    double points = frames * (double)length * (padded ? 2 : 1);
    demand->units[length & (length - 1) ? ODD_LEVEL : LEVEL] = points * log2((double)length);
    demand->units[WIDE_POINT] = points * fmax(0, log2((double)length / NARROW_CHANNELS));
}

static void count(const ferry_workload *workload, const fy_record *device, fy_demand *demand)
{
    fy_shape shape = {workload->channels, workload->decimation};
    double frames = (double)workload->samples / (double)shape.decimation;
    /* Real samples of an even M are filtered and transformed in pairs. */
    bool paired = fy_sample_is_real(workload->type) && shape.channels % 2 == 0;
    int64_t points = paired ? shape.channels / 2 : shape.channels;
    int64_t width = fy_round_up(points, device->runs_kernels ? 1 : VECTOR_CHANNELS / 4);
    int64_t rows = fy_ceil_div(workload->tap_count, shape.channels);
    demand->units[SAMPLE] = (double)workload->samples / (paired ? 2 : 1);
    demand->units[fy_frame_step(shape, 8) ? TAP : LONE_TAP] = frames * (double)(width * rows);
    demand->units[FRAME] = frames;
    demand->units[OUTPUT] = frames * (double)workload->outputs;
    count_transforms(points, frames, demand);
    demand->upload_bytes = (double)workload->samples * (double)ferry_type_bytes(workload->type);
    demand->download_bytes =
        demand->units[OUTPUT] * (double)ferry_type_bytes(workload->output_type);
    demand->largest_buffer_bytes = 2 * (double)(width * rows * FY_SAMPLE_BYTES);
}

/* A kernel is compiled for each shape and each length of a branch, so these share what they can. */
#define PROBE(m, d, rows, kept)                                                           \
    {                                                                                     \
        .channels = (m), .decimation = (d), .tap_count = (m) * (rows), .outputs = (kept), \
        .samples = 1 << 16                                                                \
    }

static const ferry_workload probes[] = {
    {.channels = 16, .tap_count = 64, .samples = 256},
    PROBE(16, 16, 4, 16),
    PROBE(16, 16, 32, 16),
    PROBE(128, 128, 4, 128),
    PROBE(128, 128, 32, 128),
    PROBE(128, 128, 4, 4),
    PROBE(128, 48, 4, 128),
    PROBE(128, 48, 32, 128),
    PROBE(1000, 1000, 4, 1000),
    PROBE(1000, 1000, 24, 1000),
    PROBE(4096, 4096, 4, 4096),
    PROBE(4096, 4096, 32, 4096),
};

const fy_job_model fy_channelizer_model = {
    .job = FERRY_JOB_CHANNELIZER,
    .name = "channelizer",
    .streams = true,
    .costs =
        {
            [FY_COST_COMPILE] = {"channelizer.compile", 0},
            [FY_COST_PREPARE] = {"channelizer.prepare", 0},
            [FY_COST_BUILD] = {"channelizer.build", 0},
            [FY_COST_CALL] = {"channelizer.call", 5e-6},
            [SAMPLE] = {"channelizer.sample", 0.4e-9},
            [TAP] = {"channelizer.tap", 0.06e-9},
            [LONE_TAP] = {"channelizer.lone_tap", 0.12e-9},
            [LEVEL] = {"channelizer.level", 0.1e-9},
            [ODD_LEVEL] = {"channelizer.odd_level", 0.15e-9},
            [WIDE_POINT] = {"channelizer.wide_point", 0.3e-9},
            [FRAME] = {"channelizer.frame", 5e-9},
            [OUTPUT] = {"channelizer.output", 0.4e-9},
        },
    .complete = complete,
    .demand = count,
    .length_field = offsetof(ferry_workload, samples),
    .reuse_field = offsetof(ferry_workload, samples),
    .phrase = fy_samples_phrase,
    .probes = probes,
    .probe_count = FY_COUNT(probes),
    .trial = &fy_channelizer_trial,
};
