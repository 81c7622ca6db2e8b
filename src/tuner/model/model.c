#include "tuner/model/model.h"

#include <inttypes.h>

#include "base/checked.h"
#include "base/status.h"
#include "job/radio_model.h"
#include "tuner/engine.h"

enum {
    SAMPLE = FY_OWN_COSTS, /* decoded and transformed; a real one counts as half */
    POINT,                 /* of a band */
    TAP,
    OUTPUT,
};

static ferry_status complete(ferry_workload *workload)
{
    FY_REQUIRE(workload->channels >= 1 && workload->channels <= FERRY_MAX_TUNER_CHANNELS,
               "channels is %" PRId64 "; it must be from 1 to %d", workload->channels,
               FERRY_MAX_TUNER_CHANNELS);
    return fy_radio_workload_complete("tuner", workload);
}

static void count(const ferry_workload *workload, const fy_record *device, fy_demand *demand)
{
    (void)device;
    ferry_tuner_options options = {.rate = fy_tuner_workload_rate(workload)};
    ferry_tuner_channel channel = fy_tuner_workload_channel(workload);
    fy_tuner_grid grid;
    fy_tuner_design design;
    if (fy_tuner_grid_init(&grid, &options) != FERRY_OK ||
        fy_tuner_design_for(&grid, &channel, &design) != FERRY_OK) {
        demand->problem = "the rate is too high for a tuner, or for channels so narrow";
        return;
    }
    double samples = (double)workload->samples;
    double channels = (double)workload->channels;
    double outputs = channels * samples * (double)channel.rate / grid.rate;
    demand->units[SAMPLE] = samples * (double)fy_sample_parts(workload->type) / 2;
    demand->units[POINT] = channels * (double)design.points * samples / (double)grid.hop;
    demand->units[TAP] = outputs * (double)design.taps * (design.blends ? 2 : 1);
    demand->units[OUTPUT] = outputs;
    demand->upload_bytes = samples * (double)ferry_type_bytes(workload->type);
    demand->download_bytes = outputs * (double)ferry_type_bytes(workload->output_type);
    demand->largest_buffer_bytes =
        channels * (double)((2 * design.points + design.taps) * 2 * FY_SAMPLE_BYTES);
}

/* An FFT is compiled for each size of band, so these keep to two. */
#define PROBE(count, divisor)                                            \
    {                                                                    \
        .channels = (count), .decimation = (divisor), .samples = 1 << 16 \
    }

static const ferry_workload probes[] = {
    {.channels = 1, .decimation = 800, .samples = 256},
    PROBE(1, 800),
    PROBE(400, 800),
    PROBE(400, 4000),
    PROBE(8, 16),
};

const fy_job_model fy_tuner_model = {
    .job = FERRY_JOB_TUNER,
    .name = "tuner",
    .streams = true,
    .costs =
        {
            [FY_COST_COMPILE] = {"tuner.compile", 0},
            [FY_COST_PREPARE] = {"tuner.prepare", 0},
            [FY_COST_BUILD] = {"tuner.build", 0},
            [FY_COST_CALL] = {"tuner.call", 5e-6},
            [SAMPLE] = {"tuner.sample", 2e-9},
            [POINT] = {"tuner.point", 1.5e-9},
            [TAP] = {"tuner.tap", 0.08e-9},
            [OUTPUT] = {"tuner.output", 1.5e-9},
        },
    .complete = complete,
    .demand = count,
    .length_field = offsetof(ferry_workload, samples),
    .reuse_field = offsetof(ferry_workload, samples),
    .phrase = fy_samples_phrase,
    .probes = probes,
    .probe_count = FY_COUNT(probes),
    .trial = &fy_tuner_trial,
};
