/* The calls that take arrays. Those in the device's own memory are used where they lie; any other
 * streams through the device in blocks of a slot's size. */
#include <inttypes.h>

#include "base/checked.h"
#include "base/status.h"
#include "base/thread.h"
#include "channelizer/state.h"
#include "device/device.h"
#include "job/stream.h"

#define PIECE_POINTS (1 << 24) /* on "cpu", between two reports of progress */

typedef struct request {
    ferry_channelizer *channelizer;
    fy_submission whole;
    const ferry_progress *progress;
    int64_t sent; /* samples */
    int64_t done;
    ferry_status stopped;                   /* by the progress callback */
    void *tallies[FY_MAX_BLOCKS_IN_FLIGHT]; /* where those of the blocks come down to */
} request;

/* ---- Checks ---- */

static ferry_status view_output(const ferry_channelizer *channelizer, const ferry_array *output,
                                fy_piece *whole)
{
    const fy_spec *spec = &channelizer->spec;
    ferry_array view;
    FY_TRY(fy_array_view(output, "output", &view));
    int64_t outputs = whole->settings.selection->count;
    int64_t frames = fy_frames_between(spec->shape, whole->position, whole->samples.shape[0]);
    FY_REQUIRE(view.type == spec->encoding.type, "output is %s; it must be %s",
               ferry_type_name(view.type), ferry_type_name(spec->encoding.type));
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

static int64_t samples_in(const request *in)
{
    return in->whole.piece.samples.shape[0];
}

static int64_t frames_before(const request *in, int64_t samples)
{
    return fy_frames_between(in->channelizer->spec.shape, in->whole.piece.position, samples);
}

/* Up to `most` samples from `first` on, with their frames. */
static fy_piece cut(const request *in, int64_t first, int64_t most)
{
    int64_t count = fy_min(most, samples_in(in) - first);
    int64_t first_frame = frames_before(in, first);
    int64_t frames = frames_before(in, first + count) - first_frame;
    fy_piece piece = in->whole.piece;
    piece.position += first;
    piece.samples = fy_array_slice(&piece.samples, 0, first, count);
    piece.output = fy_array_slice(&piece.output, 1, first_frame, frames);
    return piece;
}

static void complete(request *in, int64_t samples)
{
    in->done += samples;
    fy_channelizer_advance(in->channelizer, samples, in->whole.piece.silent);
    if (in->stopped == FERRY_OK)
        in->stopped = fy_progress_report(in->progress, in->done, samples_in(in));
}

/* ---- In place ---- */

static ferry_status launch_in_place(request *in, ferry_queue *queue, int64_t count)
{
    ferry_channelizer *channelizer = in->channelizer;
    for (int64_t end = in->sent + count; in->sent < end;) {
        fy_piece piece = cut(in, in->sent, fy_min(end - in->sent, FY_MAX_PIECE_SAMPLES));
        piece.tally = channelizer->tally;
        in->sent += piece.samples.shape[0];
        FY_TRY(fy_channelizer_run(channelizer, queue, in->whole.history_size, &piece));

        pthread_mutex_lock(&channelizer->lock);
        channelizer->tally_frames += piece.output.shape[1];
        pthread_mutex_unlock(&channelizer->lock);
    }
    return FERRY_OK;
}

/* A device is given all the samples in one call, with its one wait, or none on `queue`. */
static ferry_status process_in_place(request *in, ferry_queue *queue)
{
    ferry_channelizer *channelizer = in->channelizer;
    ferry_device *device = channelizer->device;
    fy_shape shape = channelizer->spec.shape;
    int64_t frames = fy_max(PIECE_POINTS / shape.channels, 64 * device->threads);
    int64_t most = device->info.runs_kernels ? INT64_MAX : frames * shape.decimation;

    while (in->done < samples_in(in) && in->stopped == FERRY_OK) {
        FY_TRY(check_not_cancelled(channelizer));
        int64_t count = fy_min(most, samples_in(in) - in->done);
        double start = fy_now();
        fy_call call;
        FY_TRY(fy_call_begin(&call, device, queue, &channelizer->guard));
        channelizer->enqueued = queue != NULL;
        FY_TRY(fy_call_end(&call, launch_in_place(in, call.queue, count)));
        if (!device->info.runs_kernels)
            fy_device_trace(device, FERRY_LANE_COMPUTE, "channelize", start, FERRY_OK);
        complete(in, count);
    }
    return FERRY_OK;
}

/* ---- In blocks ---- */

/* A block may bring samples of a wider type than a slot's. */
static fy_piece cut_block(const request *in, int64_t first)
{
    const ferry_channelizer *channelizer = in->channelizer;
    int64_t room =
        channelizer->device->info.max_buffer_bytes / ferry_type_bytes(in->whole.piece.samples.type);
    return cut(in, first, fy_min(channelizer->slot_samples, room));
}

static ferry_status send_block(void *context, int64_t index, fy_call *block)
{
    request *in = context;
    ferry_channelizer *channelizer = in->channelizer;
    if (in->sent == samples_in(in) || in->stopped != FERRY_OK)
        return FERRY_END;
    FY_TRY(check_not_cancelled(channelizer));

    fy_piece piece = cut_block(in, in->sent);
    ferry_array output = piece.output;
    if (!piece.silent)
        FY_TRY(fy_channelizer_bring_samples(block, &piece.samples));
    FY_TRY(fy_call_output(block, &output, &piece.output));

    int64_t tally_bytes = fy_channelizer_tally_bytes(channelizer);
    void **tally = &in->tallies[index % FY_MAX_BLOCKS_IN_FLIGHT];
    if (tally_bytes > 0) {
        FY_TRY(fy_call_pinned(block, tally_bytes, tally));
        FY_TRY(fy_call_scratch(block, tally_bytes, &piece.tally));
        FY_TRY(fy_channelizer_tally_clear(channelizer, block->queue, piece.tally, 0));
    }
    in->sent += piece.samples.shape[0];
    FY_TRY(fy_channelizer_run(channelizer, block->queue, in->whole.history_size, &piece));
    return piece.tally ? fy_call_read(block, *tally, piece.tally, 0, tally_bytes) : FERRY_OK;
}

static int64_t bytes_on_the_bus(const ferry_array *array)
{
    return array->data ? fy_array_count(array) * ferry_type_bytes(array->type) : 0;
}

static ferry_status receive_block(void *context, int64_t index, fy_call *block)
{
    (void)block;
    request *in = context;
    ferry_channelizer *channelizer = in->channelizer;
    fy_piece piece = cut_block(in, in->done);
    const fy_tally *tally = in->tallies[index % FY_MAX_BLOCKS_IN_FLIGHT];
    if (tally)
        fy_channelizer_levels_add(channelizer, tally, piece.output.shape[1]);

    pthread_mutex_lock(&channelizer->lock);
    channelizer->blocks.released++;
    channelizer->blocks.input_bytes += bytes_on_the_bus(&piece.samples);
    channelizer->blocks.output_bytes += bytes_on_the_bus(&piece.output);
    pthread_mutex_unlock(&channelizer->lock);
    complete(in, piece.samples.shape[0]);
    return FERRY_OK;
}

/* This holds the guard for long. With no tally left on the device, the levels can still be read. */
static ferry_status process_in_blocks(request *in)
{
    ferry_channelizer *channelizer = in->channelizer;
    FY_TRY(fy_channelizer_levels_collect(channelizer));
    fy_blocks blocks = {send_block, receive_block, in,
                        fy_min(channelizer->slots, FY_MAX_BLOCKS_IN_FLIGHT)};
    fy_call call;
    FY_TRY(fy_call_begin(&call, channelizer->device, NULL, &channelizer->guard));
    return fy_call_end(&call, fy_stream_blocks(&call, &blocks));
}

/* ---- The calls ---- */

/* Without `samples`, it is a flush. */
static ferry_status serve(request *in, ferry_queue *queue, const ferry_array *samples,
                          const ferry_array *output)
{
    ferry_channelizer *channelizer = in->channelizer;
    fy_piece *whole = &in->whole.piece;
    whole->silent = !samples;
    if (samples) {
        FY_TRY(fy_channelizer_view_samples(channelizer, samples, "samples", &whole->samples));
    } else {
        whole->samples = (ferry_array){.type = channelizer->spec.format, .rank = 1};
        pthread_mutex_lock(&channelizer->lock);
        whole->samples.shape[0] = fy_channelizer_tail(channelizer);
        pthread_mutex_unlock(&channelizer->lock);
    }
    FY_TRY(view_output(channelizer, output, whole));
    FY_TRY(check_idle(channelizer));

    bool reads_host = bytes_on_the_bus(&whole->samples) > 0;
    bool writes_host = bytes_on_the_bus(&whole->output) > 0;
    if (!channelizer->device->info.runs_kernels || (!reads_host && !writes_host))
        return process_in_place(in, queue);
    FY_REQUIRE(!queue, "%s is in host memory; with a queue it must be resident",
               reads_host ? "samples" : "output");
    return process_in_blocks(in);
}

/* What follows a flush is a new stream. */
static ferry_status rewind_stream(ferry_channelizer *channelizer, ferry_queue *queue)
{
    fy_call call;
    FY_TRY(fy_call_begin(&call, channelizer->device, queue, &channelizer->guard));
    channelizer->enqueued = queue != NULL;
    return fy_call_end(&call, fy_channelizer_start_at(channelizer, call.queue, 0));
}

static ferry_status process(ferry_channelizer *channelizer, ferry_queue *queue,
                            const ferry_array *samples, const ferry_array *output,
                            const ferry_progress *progress, int64_t *frames)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    request in = {.channelizer = channelizer, .progress = progress};
    fy_channelizer_stamp(channelizer, &in.whole);
    ferry_status status = serve(&in, queue, samples, output);
    if (status == FERRY_OK && !samples)
        status = rewind_stream(channelizer, queue);

    /* After a failure, a device's history may have run ahead of the frames that came back. */
    if (status != FERRY_OK && channelizer->device->info.runs_kernels && in.sent > 0)
        ferry_channelizer_cancel(channelizer);
    if (frames)
        *frames = frames_before(&in, in.done);
    fy_channelizer_settings_release(&in.whole.piece.settings);
    return status != FERRY_OK ? status : in.stopped;
}

/* A call that is refused has written no frames. */
static ferry_status require(const void *argument, const char *name, int64_t *frames)
{
    if (frames)
        *frames = 0;
    FY_REQUIRE(argument, "%s is NULL", name);
    return FERRY_OK;
}

ferry_status ferry_channelizer_process(ferry_channelizer *channelizer, const ferry_array *samples,
                                       const ferry_array *output, const ferry_progress *progress,
                                       int64_t *frames)
{
    FY_TRY(require(samples, "samples", frames));
    return process(channelizer, NULL, samples, output, progress, frames);
}

ferry_status ferry_channelizer_flush(ferry_channelizer *channelizer, const ferry_array *output,
                                     int64_t *frames)
{
    FY_TRY(require(output, "output", frames));
    return process(channelizer, NULL, NULL, output, NULL, frames);
}

ferry_status ferry_channelizer_enqueue(ferry_channelizer *channelizer, ferry_queue *queue,
                                       const ferry_array *samples, const ferry_array *output,
                                       int64_t *frames)
{
    FY_TRY(require(queue, "queue", frames));
    FY_TRY(require(samples, "samples", frames));
    return process(channelizer, queue, samples, output, NULL, frames);
}

ferry_status ferry_channelizer_enqueue_flush(ferry_channelizer *channelizer, ferry_queue *queue,
                                             const ferry_array *output, int64_t *frames)
{
    FY_TRY(require(queue, "queue", frames));
    return process(channelizer, queue, NULL, output, NULL, frames);
}
