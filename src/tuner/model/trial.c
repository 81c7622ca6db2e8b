/* A timed run of the tuner, on noise. */
#include "job/trial.h"
#include "base/memory.h"
#include "job/radio_model.h"
#include "job/samples.h"
#include "tuner/model/model.h"

typedef struct trial {
    ferry_tuner_channel *channels;
    fy_trial_operand samples;
    fy_trial_operand output;
    ferry_tuner *tuner;
} trial;

static ferry_status generate(void *state, const ferry_workload *workload)
{
    trial *run = state;
    run->channels = fy_alloc(workload->channels, sizeof *run->channels);
    if (!run->channels)
        return FERRY_ERROR_MEMORY;
    ferry_tuner_channel channel = fy_tuner_workload_channel(workload);
    double highest = (fy_tuner_workload_rate(workload) - channel.bandwidth) / 2;
    uint64_t seed = 1;
    for (int64_t i = 0; i < workload->channels; i++) {
        channel.offset = highest * fy_random(&seed);
        run->channels[i] = channel;
    }

    run->samples.array = fy_array_packed(NULL, workload->type, 1, &workload->samples);
    FY_TRY(fy_trial_array_create(&run->samples.array));
    fy_fill_with_noise(&run->samples.array);
    return FERRY_OK;
}

static ferry_status create(void *state, const ferry_workload *workload, ferry_device *device,
                           ferry_device **placed)
{
    trial *run = state;
    ferry_tuner_options options = FERRY_INIT(
        ferry_tuner_options, .output_format = workload->output_type,
        .rate = fy_tuner_workload_rate(workload), .channels = run->channels,
        .channel_count = workload->channels, .format = workload->type, .workload = workload);
    FY_TRY(ferry_tuner_create(device, &options, &run->tuner));
    *placed = ferry_tuner_device(run->tuner);
    return FERRY_OK;
}

/* No later call gives more outputs than the first. */
static ferry_status stage(void *state, const ferry_workload *workload, ferry_device *placed)
{
    trial *run = state;
    int64_t outputs = ferry_tuner_count(run->tuner, workload->samples, NULL);
    run->output.array = fy_array_packed(NULL, workload->output_type, 1, &outputs);
    FY_TRY(fy_trial_place_output(&run->output, workload, placed));
    return fy_trial_place_input(&run->samples, workload, placed);
}

static ferry_status call(void *state, const ferry_workload *workload)
{
    (void)workload;
    trial *run = state;
    return ferry_tuner_process(run->tuner, &run->samples.array, &run->output.array, NULL);
}

static void end(void *state)
{
    trial *run = state;
    ferry_tuner_destroy(run->tuner);
    fy_free(run->channels);
    fy_trial_operand_free(&run->samples);
    fy_trial_operand_free(&run->output);
}

const fy_job_trial fy_tuner_trial = {
    .state_bytes = sizeof(trial),
    .generate = generate,
    .create = create,
    .stage = stage,
    .call = call,
    .end = end,
};
