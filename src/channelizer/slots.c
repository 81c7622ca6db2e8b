/* The channelizer's pipeline, and the calls that put its slots in the caller's hands.
 * A slot's result is its frames, followed by their summed power if that is measured. */
#include <inttypes.h>

#include "base/checked.h"
#include "base/options.h"
#include "base/status.h"
#include "channelizer/state.h"
#include "device/array.h"
#include "device/device.h"

/* ---- The stage ---- */

ferry_array fy_channelizer_slot_frames(int64_t outputs, int64_t frames,
                                       ferry_channelizer_order order)
{
    ferry_array view = {.type = FERRY_CF32, .rank = 2, .shape = {outputs, frames}};
    view.strides[0] = (order == FERRY_FRAME_MAJOR ? 1 : frames) * FY_SAMPLE_BYTES;
    view.strides[1] = (order == FERRY_FRAME_MAJOR ? outputs : 1) * FY_SAMPLE_BYTES;
    return view;
}

static int64_t outputs_in_slot(const fy_submission *submission)
{
    return submission->output.buffer ? 0 : submission->output.shape[0];
}

static ferry_array locate(const ferry_channelizer *channelizer, ferry_array view,
                          ferry_buffer *slot_buffer)
{
    if (!channelizer->device->info.runs_kernels)
        view.data = ferry_buffer_native(slot_buffer);
    else if (!view.buffer)
        view.buffer = slot_buffer;
    return view;
}

static ferry_status stage(void *user, ferry_block *block)
{
    ferry_channelizer *channelizer = user;
    const fy_submission *submission = fy_channelizer_submission(channelizer, block->sequence);
    int64_t outputs = outputs_in_slot(submission);
    int64_t frames = submission->output.shape[1];
    block->output_bytes = fy_channelizer_result_bytes(channelizer, outputs, frames);
    FY_TRY(ferry_block_reserve(block, block->output_bytes));

    fy_piece piece = {
        .settings = submission->settings,
        .position = submission->position,
        .samples = locate(channelizer, submission->samples, block->input),
        .output = locate(channelizer, submission->output, block->output),
        .power = channelizer->power ? block->output : NULL,
        .power_offset = outputs * frames * FY_SAMPLE_BYTES,
    };
    return fy_channelizer_run(channelizer, block->queue, submission->history_size, &piece);
}

static ferry_status create_pipeline(ferry_channelizer *channelizer)
{
    int64_t samples = channelizer->slot_samples;
    int64_t frames = fy_ceil_div(samples, channelizer->shape.decimation);
    int64_t outputs = channelizer->settings.selection->count;
    ferry_pipeline_options options = FERRY_INIT(
        ferry_pipeline_options, .stage = stage, .user = channelizer, .slots = channelizer->slots,
        /* A blocking call may bring samples of a wider type, and must have room for one. */
        .input_bytes = fy_max(samples * ferry_type_bytes(channelizer->format), FY_SAMPLE_BYTES),
        .output_bytes = fy_channelizer_result_bytes(channelizer, outputs, frames));
    FY_TRY(ferry_pipeline_create(channelizer->device, &options, &channelizer->pipeline));
    if (channelizer->cancelled)
        ferry_pipeline_cancel(channelizer->pipeline);
    return FERRY_OK;
}

ferry_status fy_channelizer_pipeline(ferry_channelizer *channelizer, ferry_pipeline **pipeline)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    pthread_mutex_lock(&channelizer->lock);
    ferry_status status = channelizer->pipeline ? FERRY_OK : create_pipeline(channelizer);
    *pipeline = channelizer->pipeline;
    pthread_mutex_unlock(&channelizer->lock);
    return status;
}

void fy_channelizer_count_slot(ferry_channelizer *channelizer, const ferry_slot *slot)
{
    fy_submission *submission = fy_channelizer_submission(channelizer, slot->sequence);
    int64_t frames = submission->output.shape[1];
    if (!channelizer->power || frames == 0 || submission->counted)
        return;
    submission->counted = true;
    const float *sums = (const float *)slot->data + 2 * outputs_in_slot(submission) * frames;
    fy_channelizer_add_power(channelizer, sums, frames);
}

/* ---- The producer ---- */

ferry_status ferry_channelizer_acquire(ferry_channelizer *channelizer, double timeout,
                                       ferry_slot *slot)
{
    ferry_pipeline *pipeline;
    FY_TRY(fy_channelizer_pipeline(channelizer, &pipeline));
    FY_TRY(ferry_pipeline_acquire(pipeline, timeout, slot));
    channelizer->acquired = true;
    channelizer->acquired_sequence = slot->sequence;
    slot->bytes = channelizer->slot_samples * ferry_type_bytes(channelizer->format);
    return FERRY_OK;
}

ferry_status ferry_channelizer_submit(ferry_channelizer *channelizer, int64_t samples, uint64_t tag)
{
    ferry_pipeline *pipeline;
    FY_TRY(fy_channelizer_pipeline(channelizer, &pipeline));
    FY_REQUIRE(channelizer->acquired, "submit needs a slot from acquire");
    FY_REQUIRE(samples >= 0 && samples <= channelizer->slot_samples,
               "samples is %" PRId64 "; a slot holds from 0 to %" PRId64, samples,
               channelizer->slot_samples);

    fy_submission *submission =
        fy_channelizer_submission(channelizer, channelizer->acquired_sequence);
    fy_channelizer_stamp(channelizer, submission);
    int64_t frames = fy_frames_between(channelizer->shape, submission->position, samples);
    submission->samples = fy_array_packed(NULL, channelizer->format, 1, &samples);
    submission->output = fy_channelizer_slot_frames(submission->settings.selection->count, frames,
                                                    channelizer->order);

    FY_TRY(ferry_pipeline_submit(pipeline, samples * ferry_type_bytes(channelizer->format), tag));
    channelizer->acquired = false;
    fy_channelizer_advance(channelizer, samples);
    return FERRY_OK;
}

ferry_status ferry_channelizer_finish(ferry_channelizer *channelizer)
{
    ferry_pipeline *pipeline;
    FY_TRY(fy_channelizer_pipeline(channelizer, &pipeline));
    FY_TRY(ferry_pipeline_finish(pipeline));
    channelizer->finished = true;
    return FERRY_OK;
}

/* ---- The consumer ---- */

ferry_status ferry_channelizer_receive(ferry_channelizer *channelizer, double timeout,
                                       ferry_channelizer_result *result)
{
    ferry_pipeline *pipeline;
    FY_TRY(fy_channelizer_pipeline(channelizer, &pipeline));
    FY_REQUIRE(result, "result is NULL");
    ferry_slot slot;
    FY_TRY(ferry_pipeline_receive(pipeline, timeout, &slot));
    fy_channelizer_count_slot(channelizer, &slot);

    const fy_submission *submission = fy_channelizer_submission(channelizer, slot.sequence);
    ferry_channelizer_result own = {
        .size = sizeof own,
        .data = slot.data,
        .outputs = submission->output.shape[0],
        .frames = submission->output.shape[1],
        .output_stride = submission->output.strides[0] / FY_SAMPLE_BYTES,
        .frame_stride = submission->output.strides[1] / FY_SAMPLE_BYTES,
        .select = submission->settings.selection->channels,
        .first_frame = submission->position / channelizer->shape.decimation,
        .first_sample = submission->position,
        .samples = submission->samples.shape[0],
        .tag = slot.tag,
    };
    return FY_OPTIONS_WRITE(result, &own);
}

ferry_status ferry_channelizer_release(ferry_channelizer *channelizer)
{
    ferry_pipeline *pipeline;
    FY_TRY(fy_channelizer_pipeline(channelizer, &pipeline));
    return ferry_pipeline_release(pipeline);
}

/* ---- Any thread ---- */

void ferry_channelizer_cancel(ferry_channelizer *channelizer)
{
    if (!channelizer)
        return;
    pthread_mutex_lock(&channelizer->lock);
    channelizer->cancelled = true;
    if (channelizer->pipeline)
        ferry_pipeline_cancel(channelizer->pipeline);
    pthread_mutex_unlock(&channelizer->lock);
}

ferry_status ferry_channelizer_get_counters(ferry_channelizer *channelizer,
                                            ferry_pipeline_counters *counters)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    pthread_mutex_lock(&channelizer->lock);
    ferry_pipeline *pipeline = channelizer->pipeline;
    pthread_mutex_unlock(&channelizer->lock);
    if (pipeline)
        return ferry_pipeline_get_counters(pipeline, counters);
    ferry_pipeline_counters none = FERRY_EMPTY(ferry_pipeline_counters);
    return FY_OPTIONS_WRITE(counters, &none);
}
