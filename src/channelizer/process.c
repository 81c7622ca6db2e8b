/* The blocking calls. Arrays in the device's own memory are used where they lie; any other goes
 * through the pipeline's slots. */
#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/status.h"
#include "base/thread.h"
#include "channelizer/state.h"
#include "device/array.h"
#include "device/device.h"
#include "device/queue.h"
#include "job/stream.h"

#define MAX_POSITION (INT64_C(1) << 62)
#define PIECE_POINTS (1 << 24) /* between two reports of progress */

typedef struct call {
    ferry_channelizer *channelizer;
    fy_submission whole;
    const ferry_progress *progress;
    int64_t sent; /* samples */
    int64_t done;
    ferry_status stopped; /* by the progress callback */
} call;

/* ---- Checks ---- */

static ferry_status view_samples(const ferry_channelizer *channelizer, const ferry_array *samples,
                                 const char *name, ferry_array *view)
{
    FY_TRY(fy_samples_view(samples, name, channelizer->device, view));
    FY_REQUIRE(!fy_sample_is_real(view->type), "%s is %s; it must be cf32, ci16, ci8 or cu8", name,
               ferry_type_name(view->type));
    return FERRY_OK;
}

static ferry_status view_output(const ferry_channelizer *channelizer, const ferry_array *output,
                                fy_submission *whole)
{
    ferry_array view;
    FY_TRY(fy_array_view(output, "output", &view));
    int64_t outputs = whole->settings.selection->count;
    int64_t frames =
        fy_frames_between(channelizer->shape, whole->position, whole->samples.shape[0]);
    FY_REQUIRE(view.type == FERRY_CF32, "output is %s; it must be cf32",
               ferry_type_name(view.type));
    FY_REQUIRE(view.rank == 2 && view.shape[0] == outputs && view.shape[1] >= frames,
               "output must have the shape [%" PRId64 ", at least %" PRId64 "]", outputs, frames);
    whole->output = fy_array_slice(&view, 1, 0, frames);
    FY_TRY(fy_array_writable(&whole->output, "output", channelizer->device));
    return fy_samples_addressable(&view, "output", channelizer->device);
}

static ferry_status check_not_cancelled(ferry_channelizer *channelizer)
{
    pthread_mutex_lock(&channelizer->lock);
    bool cancelled = channelizer->cancelled;
    pthread_mutex_unlock(&channelizer->lock);
    if (cancelled)
        return FY_FAIL(FERRY_CANCELLED, "the stream was cancelled or failed, and needs a reset");
    return FERRY_OK;
}

static ferry_status check_idle(ferry_channelizer *channelizer)
{
    FY_TRY(check_not_cancelled(channelizer));
    FY_REQUIRE(!channelizer->finished, "the stream is finished, and needs a reset");
    ferry_pipeline_counters counters = FERRY_EMPTY(ferry_pipeline_counters);
    FY_TRY(ferry_channelizer_get_counters(channelizer, &counters));
    FY_REQUIRE(!channelizer->acquired && counters.released == counters.submitted,
               "process cannot run while a slot is held or in flight");
    return FERRY_OK;
}

/* ---- Pieces of a call ---- */

static int64_t frames_before(const call *in, int64_t samples)
{
    return fy_frames_between(in->channelizer->shape, in->whole.position, samples);
}

/* Up to `most` samples from `first` on, with their frames. */
static fy_piece cut(const call *in, int64_t first, int64_t most)
{
    int64_t count = fy_min(most, in->whole.samples.shape[0] - first);
    int64_t first_frame = frames_before(in, first);
    int64_t frames = frames_before(in, first + count) - first_frame;
    return (fy_piece){
        .settings = in->whole.settings,
        .position = in->whole.position + first,
        .samples = fy_array_slice(&in->whole.samples, 0, first, count),
        .output = fy_array_slice(&in->whole.output, 1, first_frame, frames),
    };
}

static void complete(call *in, int64_t samples)
{
    in->done += samples;
    fy_channelizer_advance(in->channelizer, samples);
    if (in->stopped == FERRY_OK)
        in->stopped = fy_progress_report(in->progress, in->done, in->whole.samples.shape[0]);
}

/* ---- In place ---- */

static ferry_status run_and_wait(ferry_channelizer *channelizer, int64_t history_size,
                                 const fy_piece *piece)
{
    ferry_status status = fy_channelizer_run(channelizer, channelizer->queue, history_size, piece);
    ferry_status finished = ferry_queue_finish(channelizer->queue);
    return status != FERRY_OK ? status : finished;
}

static ferry_status read_power(ferry_channelizer *channelizer, int64_t frames)
{
    FY_TRY(fy_queue_read(channelizer->queue, channelizer->piece_power, 0,
                         channelizer->piece_power_copy,
                         channelizer->shape.channels * (int64_t)sizeof(float)));
    fy_channelizer_add_power(channelizer, channelizer->piece_power_copy, frames);
    return FERRY_OK;
}

static ferry_status process_in_place(call *in)
{
    ferry_channelizer *channelizer = in->channelizer;
    fy_shape shape = channelizer->shape;
    int64_t frames = fy_max(PIECE_POINTS / shape.channels, 64 * channelizer->device->threads);
    int64_t most = fy_min(frames * shape.decimation, FY_MAX_PIECE_SAMPLES);

    while (in->done < in->whole.samples.shape[0] && in->stopped == FERRY_OK) {
        FY_TRY(check_not_cancelled(channelizer));
        fy_piece piece = cut(in, in->done, most);
        piece.power = channelizer->piece_power;
        double start = fy_now();
        FY_TRY(run_and_wait(channelizer, in->whole.history_size, &piece));
        if (!channelizer->device->info.runs_kernels)
            fy_device_trace(channelizer->device, FERRY_LANE_COMPUTE, "channelize", start, FERRY_OK);
        if (piece.power && piece.output.shape[1] > 0)
            FY_TRY(read_power(channelizer, piece.output.shape[1]));
        complete(in, piece.samples.shape[0]);
    }
    return FERRY_OK;
}

/* ---- Through the slots ---- */

static ferry_status fill(void *context, int64_t index, ferry_slot *slot)
{
    (void)index;
    call *in = context;
    ferry_channelizer *channelizer = in->channelizer;
    if (in->sent == in->whole.samples.shape[0] || in->stopped != FERRY_OK)
        return FERRY_END;

    int64_t sample_bytes = ferry_type_bytes(in->whole.samples.type);
    fy_piece piece =
        cut(in, in->sent, fy_min(channelizer->slot_samples, slot->bytes / sample_bytes));
    fy_submission *submission = fy_channelizer_submission(channelizer, slot->sequence);
    fy_channelizer_settings_release(&submission->settings);
    *submission = (fy_submission){
        .settings = fy_channelizer_settings_retain(piece.settings),
        .history_size = in->whole.history_size,
        .position = piece.position,
        .samples = piece.samples,
        .output = piece.output,
    };

    slot->bytes = 0;
    if (!piece.samples.buffer) {
        ferry_array packed =
            fy_array_packed(slot->data, piece.samples.type, 1, piece.samples.shape);
        fy_array_repack(&piece.samples, &packed);
        slot->bytes = packed.shape[0] * sample_bytes;
        submission->samples = fy_array_packed(NULL, packed.type, 1, packed.shape);
    }
    if (!in->whole.output.buffer) {
        /* The device writes the order that the host can then copy without transposing. */
        bool frame_major = imaxabs(piece.output.strides[0]) <= imaxabs(piece.output.strides[1]);
        submission->output =
            fy_channelizer_slot_frames(piece.output.shape[0], piece.output.shape[1],
                                       frame_major ? FERRY_FRAME_MAJOR : FERRY_CHANNEL_MAJOR);
    }
    in->sent += piece.samples.shape[0];
    return FERRY_OK;
}

static ferry_status drain(void *context, int64_t index, const ferry_slot *slot)
{
    (void)index;
    call *in = context;
    const fy_submission *submission = fy_channelizer_submission(in->channelizer, slot->sequence);
    int64_t samples = submission->samples.shape[0];
    if (!submission->output.buffer) {
        ferry_array frames = submission->output;
        frames.data = slot->data;
        ferry_array target = cut(in, in->done, samples).output;
        fy_array_repack(&frames, &target);
    }
    fy_channelizer_count_slot(in->channelizer, slot);
    complete(in, samples);
    return FERRY_OK;
}

static ferry_status process_in_slots(call *in)
{
    ferry_pipeline *pipeline;
    FY_TRY(fy_channelizer_pipeline(in->channelizer, &pipeline));
    return fy_pump_run(pipeline, &(fy_pump){.fill = fill, .drain = drain, .context = in});
}

/* ---- The calls ---- */

static ferry_status process(call *in, const ferry_array *samples, const ferry_array *output)
{
    ferry_channelizer *channelizer = in->channelizer;
    fy_submission *whole = &in->whole;
    FY_TRY(view_samples(channelizer, samples, "samples", &whole->samples));
    FY_TRY(view_output(channelizer, output, whole));
    FY_TRY(check_idle(channelizer));

    bool runs_kernels = channelizer->device->info.runs_kernels;
    bool in_place = !runs_kernels || (whole->samples.buffer && whole->output.buffer);
    ferry_status status = in_place ? process_in_place(in) : process_in_slots(in);

    /* After a failure, a device's history may have run ahead of the frames that came back. */
    if (status != FERRY_OK && runs_kernels && (in_place || in->sent > 0))
        ferry_channelizer_cancel(channelizer);
    return status != FERRY_OK ? status : in->stopped;
}

ferry_status ferry_channelizer_process(ferry_channelizer *channelizer, const ferry_array *samples,
                                       const ferry_array *output, const ferry_progress *progress,
                                       int64_t *frames)
{
    if (frames)
        *frames = 0;
    FY_REQUIRE(channelizer, "channelizer is NULL");
    call in = {.channelizer = channelizer, .progress = progress};
    fy_channelizer_stamp(channelizer, &in.whole);
    ferry_status status = process(&in, samples, output);
    if (frames)
        *frames = frames_before(&in, in.done);
    fy_channelizer_settings_release(&in.whole.settings);
    return status;
}

static ferry_status start_afresh(ferry_channelizer *channelizer, int64_t position)
{
    if (channelizer->pipeline)
        FY_TRY(ferry_pipeline_reset(channelizer->pipeline));
    channelizer->acquired = false;
    channelizer->finished = false;

    pthread_mutex_lock(&channelizer->lock);
    channelizer->cancelled = false;
    channelizer->position = position;
    channelizer->power_frames = 0;
    if (channelizer->power)
        memset(channelizer->power, 0, (size_t)channelizer->shape.channels * sizeof(double));
    pthread_mutex_unlock(&channelizer->lock);

    fy_channelizer_engine *engine = channelizer->engine;
    return engine->refill(engine, channelizer->queue, &channelizer->history, (fy_history){0}, 0);
}

/* `before` is empty or in the device's memory. A failure has lost the old stream without starting
 * the new one, so nothing may go on from there. */
static ferry_status restart(ferry_channelizer *channelizer, int64_t position, int64_t history_size,
                            const ferry_array *before)
{
    fy_piece no_frames = {.position = position - before->shape[0], .samples = *before};
    ferry_status status = start_afresh(channelizer, position);
    if (status == FERRY_OK)
        status = run_and_wait(channelizer, history_size, &no_frames);
    if (status != FERRY_OK)
        ferry_channelizer_cancel(channelizer);
    return status;
}

ferry_status ferry_channelizer_seek(ferry_channelizer *channelizer, int64_t position,
                                    const ferry_array *before)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    FY_REQUIRE(position >= 0, "position is %" PRId64 "; it must be 0 or more", position);
    if (position > MAX_POSITION)
        return FY_FAIL(FERRY_ERROR_LIMIT, "position is %" PRId64 "; the limit is 2^62", position);
    ferry_array latest = {0};
    if (before)
        FY_TRY(view_samples(channelizer, before, "before", &latest));
    int64_t count = latest.shape[0];
    FY_REQUIRE(count <= position,
               "before has %" PRId64 " samples, but only %" PRId64 " lead up to the position",
               count, position);

    pthread_mutex_lock(&channelizer->lock);
    int64_t history_size = channelizer->history_size;
    pthread_mutex_unlock(&channelizer->lock);
    if (count > history_size)
        latest = fy_array_slice(&latest, 0, count - history_size, history_size);
    if (count == 0 || latest.buffer || !channelizer->device->info.runs_kernels)
        return restart(channelizer, position, history_size, &latest);

    ferry_array resident;
    FY_TRY(ferry_array_upload(channelizer->device, &latest, &resident));
    resident.strides[0] = ferry_type_bytes(resident.type);
    ferry_status status = restart(channelizer, position, history_size, &resident);
    ferry_buffer_destroy(resident.buffer);
    return status;
}

ferry_status ferry_channelizer_reset(ferry_channelizer *channelizer)
{
    return ferry_channelizer_seek(channelizer, 0, NULL);
}
