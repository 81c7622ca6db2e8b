/* The channelizer's pipeline, and the calls that put its slots in the caller's hands.
 * A slot's result is its frames, followed by their tally if they have one. */
#include <inttypes.h>

#include "base/checked.h"
#include "base/options.h"
#include "base/status.h"
#include "channelizer/state.h"
#include "device/array.h"
#include "device/device.h"

/* ---- The stage ---- */

static fy_submission *submission_for(const ferry_channelizer *channelizer, int64_t sequence)
{
    return &channelizer->submissions[sequence % channelizer->slots];
}

/* A packed view of no memory yet, for frames that lie in a slot. */
static ferry_array slot_frames(ferry_type type, int64_t outputs, int64_t frames,
                               ferry_channelizer_order order)
{
    ferry_array view = {.type = type, .rank = 2, .shape = {outputs, frames}};
    view.strides[0] = (order == FERRY_FRAME_MAJOR ? 1 : frames) * ferry_type_bytes(type);
    view.strides[1] = (order == FERRY_FRAME_MAJOR ? outputs : 1) * ferry_type_bytes(type);
    return view;
}

int64_t fy_channelizer_result_bytes(const ferry_channelizer *channelizer, int64_t outputs,
                                    int64_t frames)
{
    int64_t bytes = outputs * frames * ferry_type_bytes(channelizer->spec.encoding.type);
    int64_t tally_bytes = fy_channelizer_tally_bytes(channelizer);
    return frames > 0 && tally_bytes > 0 ? fy_round_up(bytes, _Alignof(fy_tally)) + tally_bytes
                                         : bytes;
}

static ferry_array locate(const ferry_channelizer *channelizer, ferry_array view,
                          ferry_buffer *slot_buffer)
{
    if (!channelizer->device->info.runs_kernels)
        view.data = ferry_buffer_native(slot_buffer);
    else
        view.buffer = slot_buffer;
    return view;
}

static ferry_status stage(void *user, ferry_block *block)
{
    ferry_channelizer *channelizer = user;
    const fy_submission *submission = submission_for(channelizer, block->sequence);
    fy_piece piece = submission->piece;
    int64_t frames = piece.output.shape[1];
    int64_t outputs = piece.output.shape[0];
    block->output_bytes = fy_channelizer_result_bytes(channelizer, outputs, frames);
    FY_TRY(ferry_block_reserve(block, block->output_bytes));

    piece.samples = locate(channelizer, piece.samples, block->input);
    piece.output = locate(channelizer, piece.output, block->output);
    int64_t tally_bytes = fy_channelizer_tally_bytes(channelizer);
    if (tally_bytes > 0 && frames > 0) {
        piece.tally = block->output;
        piece.tally_offset = block->output_bytes - tally_bytes;
        FY_TRY(
            fy_channelizer_tally_clear(channelizer, block->queue, piece.tally, piece.tally_offset));
    }
    return fy_channelizer_run(channelizer, block->queue, submission->history_size, &piece);
}

static ferry_status create_pipeline(ferry_channelizer *channelizer)
{
    int64_t samples = channelizer->slot_samples;
    int64_t frames = fy_ceil_div(samples, channelizer->spec.shape.decimation);
    int64_t outputs = channelizer->settings.selection->count;
    ferry_pipeline_options options = FERRY_INIT(
        ferry_pipeline_options, .stage = stage, .user = channelizer, .slots = channelizer->slots,
        .input_bytes = samples * ferry_type_bytes(channelizer->spec.format),
        .output_bytes = fy_channelizer_result_bytes(channelizer, outputs, frames));
    FY_TRY(ferry_pipeline_create(channelizer->device, &options, &channelizer->pipeline));
    if (channelizer->cancelled)
        ferry_pipeline_cancel(channelizer->pipeline);
    return FERRY_OK;
}

static ferry_status pipeline_of(ferry_channelizer *channelizer, ferry_pipeline **pipeline)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    pthread_mutex_lock(&channelizer->lock);
    ferry_status status = channelizer->pipeline ? FERRY_OK : create_pipeline(channelizer);
    *pipeline = channelizer->pipeline;
    pthread_mutex_unlock(&channelizer->lock);
    return status;
}

/* Adds the tally that came back in a slot, unless it has been added. */
static void count_slot(ferry_channelizer *channelizer, const ferry_slot *slot)
{
    fy_submission *submission = submission_for(channelizer, slot->sequence);
    int64_t frames = submission->piece.output.shape[1];
    int64_t tally_bytes = fy_channelizer_tally_bytes(channelizer);
    if (tally_bytes == 0 || frames == 0 || submission->counted)
        return;
    submission->counted = true;
    const void *tally = (const char *)slot->data + slot->bytes - tally_bytes;
    fy_channelizer_levels_add(channelizer, tally, frames);
}

/* ---- The producer ---- */

ferry_status ferry_channelizer_acquire(ferry_channelizer *channelizer, double timeout,
                                       ferry_slot *slot)
{
    ferry_pipeline *pipeline;
    FY_TRY(pipeline_of(channelizer, &pipeline));
    FY_TRY(ferry_pipeline_acquire(pipeline, timeout, slot));
    channelizer->acquired = true;
    channelizer->acquired_sequence = slot->sequence;
    slot->bytes = channelizer->slot_samples * ferry_type_bytes(channelizer->spec.format);
    return FERRY_OK;
}

/* The pipeline's queues know nothing of callers', so the host waits for those. */
static ferry_status settle(ferry_channelizer *channelizer)
{
    if (!channelizer->enqueued)
        return FERRY_OK;
    fy_call call;
    FY_TRY(fy_call_begin(&call, channelizer->device, NULL, &channelizer->guard));
    channelizer->enqueued = false;
    return fy_call_end(&call, ferry_queue_finish(call.queue));
}

static ferry_status submit(ferry_channelizer *channelizer, int64_t samples, bool silent,
                           uint64_t tag)
{
    ferry_pipeline *pipeline;
    FY_TRY(pipeline_of(channelizer, &pipeline));
    FY_REQUIRE(channelizer->acquired, "submit needs a slot from acquire");
    FY_REQUIRE(samples >= 0 && samples <= channelizer->slot_samples,
               "samples is %" PRId64 "; a slot holds from 0 to %" PRId64, samples,
               channelizer->slot_samples);
    FY_TRY(settle(channelizer));

    const fy_spec *spec = &channelizer->spec;
    fy_submission *submission = submission_for(channelizer, channelizer->acquired_sequence);
    fy_channelizer_stamp(channelizer, submission);
    fy_piece *piece = &submission->piece;
    piece->samples = fy_array_packed(NULL, spec->format, 1, &samples);
    piece->silent = silent;
    piece->output =
        slot_frames(spec->encoding.type, piece->settings.selection->count,
                    fy_frames_between(spec->shape, piece->position, samples), spec->order);

    FY_TRY(ferry_pipeline_submit(pipeline, silent ? 0 : samples * ferry_type_bytes(spec->format),
                                 tag));
    channelizer->acquired = false;
    fy_channelizer_advance(channelizer, samples, silent);
    return FERRY_OK;
}

ferry_status ferry_channelizer_submit(ferry_channelizer *channelizer, int64_t samples, uint64_t tag)
{
    return submit(channelizer, samples, false, tag);
}

ferry_status ferry_channelizer_submit_zeros(ferry_channelizer *channelizer, int64_t samples,
                                            uint64_t tag)
{
    return submit(channelizer, samples, true, tag);
}

ferry_status ferry_channelizer_finish(ferry_channelizer *channelizer)
{
    ferry_pipeline *pipeline;
    FY_TRY(pipeline_of(channelizer, &pipeline));
    FY_TRY(ferry_pipeline_finish(pipeline));
    channelizer->finished = true;
    return FERRY_OK;
}

/* ---- The consumer ---- */

ferry_status ferry_channelizer_receive(ferry_channelizer *channelizer, double timeout,
                                       ferry_channelizer_result *result)
{
    ferry_pipeline *pipeline;
    FY_TRY(pipeline_of(channelizer, &pipeline));
    FY_REQUIRE(result, "result is NULL");
    ferry_slot slot;
    FY_TRY(ferry_pipeline_receive(pipeline, timeout, &slot));
    count_slot(channelizer, &slot);

    const fy_piece *piece = &submission_for(channelizer, slot.sequence)->piece;
    int64_t value_bytes = ferry_type_bytes(piece->output.type);
    ferry_channelizer_result own = {
        .size = sizeof own,
        .data = piece->output.type == FERRY_CF32 ? slot.data : NULL,
        .outputs = piece->output.shape[0],
        .frames = piece->output.shape[1],
        .output_stride = piece->output.strides[0] / value_bytes,
        .frame_stride = piece->output.strides[1] / value_bytes,
        .select = piece->settings.selection->channels,
        .first_frame = piece->position / channelizer->spec.shape.decimation,
        .first_sample = piece->position,
        .samples = piece->samples.shape[0],
        .tag = slot.tag,
        .values = slot.data,
    };
    return FY_OPTIONS_WRITE(result, &own);
}

ferry_status ferry_channelizer_release(ferry_channelizer *channelizer)
{
    ferry_pipeline *pipeline;
    FY_TRY(pipeline_of(channelizer, &pipeline));
    return ferry_pipeline_release(pipeline);
}

/* ---- Any thread ---- */

ferry_status ferry_channelizer_get_counters(ferry_channelizer *channelizer,
                                            ferry_pipeline_counters *counters)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    pthread_mutex_lock(&channelizer->lock);
    ferry_pipeline *pipeline = channelizer->pipeline;
    ferry_pipeline_counters blocks = channelizer->blocks;
    pthread_mutex_unlock(&channelizer->lock);

    ferry_pipeline_counters own = FERRY_EMPTY(ferry_pipeline_counters);
    if (pipeline)
        FY_TRY(ferry_pipeline_get_counters(pipeline, &own));
    own.submitted += blocks.released;
    own.uploaded += blocks.released;
    own.computed += blocks.released;
    own.downloaded += blocks.released;
    own.released += blocks.released;
    own.input_bytes += blocks.input_bytes;
    own.output_bytes += blocks.output_bytes;
    return FY_OPTIONS_WRITE(counters, &own);
}
