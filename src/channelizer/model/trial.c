/* A timed run of the channelizer, on noise. */
#include "job/trial.h"
#include "base/status.h"
#include "channelizer/engine.h"
#include "channelizer/model/model.h"
#include "device/array.h"
#include "job/radio_model.h"

typedef struct trial {
    ferry_array taps;
    ferry_array select;
    fy_trial_operand samples;
    fy_trial_operand frames;
    ferry_channelizer *channelizer;
} trial;

static ferry_status generate(void *state, const ferry_workload *workload)
{
    trial *run = state;
    run->taps = fy_array_packed(NULL, FERRY_FLOAT32, 1, &workload->tap_count);
    run->select = fy_array_packed(NULL, FERRY_INT64, 1, &workload->outputs);
    run->samples.array = fy_array_packed(NULL, workload->type, 1, &workload->samples);
    FY_TRY(fy_trial_array_create(&run->taps));
    FY_TRY(fy_trial_array_create(&run->select));
    FY_TRY(fy_trial_array_create(&run->samples.array));
    fy_fill_with_noise(&run->taps);
    fy_fill_with_noise(&run->samples.array);
    int64_t available = fy_available_channels(workload->channels, workload->type);
    for (int64_t output = 0; output < workload->outputs; output++)
        ((int64_t *)run->select.data)[output] = output * available / workload->outputs;
    return FERRY_OK;
}

static ferry_status create(void *state, const ferry_workload *workload, ferry_device *device,
                           ferry_device **placed)
{
    trial *run = state;
    ferry_channelizer_options options =
        FERRY_INIT(ferry_channelizer_options, .channels = workload->channels,
                   .decimation = workload->decimation, .taps = run->taps.data,
                   .tap_count = workload->tap_count, .select = run->select.data,
                   .select_count = workload->outputs, .format = workload->type,
                   .workload = workload, .output_format = workload->output_type);
    FY_TRY(ferry_channelizer_create(device, &options, &run->channelizer));
    *placed = ferry_channelizer_device(run->channelizer);
    return FERRY_OK;
}

static ferry_status stage(void *state, const ferry_workload *workload, ferry_device *placed)
{
    trial *run = state;
    int64_t frames = workload->samples / workload->decimation + 1;
    int64_t bytes = ferry_type_bytes(workload->output_type);
    run->frames.array = (ferry_array){.type = workload->output_type,
                                      .rank = 2,
                                      .shape = {workload->outputs, frames},
                                      .strides = {bytes, bytes * workload->outputs}};
    FY_TRY(fy_trial_place_output(&run->frames, workload, placed));
    return fy_trial_place_input(&run->samples, workload, placed);
}

static ferry_status call(void *state, const ferry_workload *workload)
{
    (void)workload;
    trial *run = state;
    return ferry_channelizer_process(run->channelizer, &run->samples.array, &run->frames.array,
                                     NULL, NULL);
}

static void end(void *state)
{
    trial *run = state;
    ferry_channelizer_destroy(run->channelizer);
    fy_trial_array_free(&run->taps);
    fy_trial_array_free(&run->select);
    fy_trial_operand_free(&run->samples);
    fy_trial_operand_free(&run->frames);
}

const fy_job_trial fy_channelizer_trial = {
    .state_bytes = sizeof(trial),
    .generate = generate,
    .create = create,
    .stage = stage,
    .call = call,
    .end = end,
};
