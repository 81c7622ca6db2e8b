/* Feeding a tuner. Arrays in the device's own memory are used where they lie; any other goes
 * through in blocks, a piece to each. */
#include <inttypes.h>

#include "base/checked.h"
#include "base/thread.h"
#include "job/stream.h"
#include "tuner/state.h"

#define MAX_POSITION (INT64_C(1) << 52)

/* One call's work. */
typedef struct feed {
    ferry_tuner *tuner;
    int64_t position;
    ferry_array samples; /* of a flush, zeroes that lie nowhere */
    ferry_array output;
    int64_t outputs;
    const ferry_progress *progress;
    ferry_status stopped;                   /* by its callback */
    void *results[FY_MAX_BLOCKS_IN_FLIGHT]; /* where pieces' outputs come down, side by side */
} feed;

/* ---- Counting ---- */

/* Each filter is flushed for only as long as it needs. */
static int64_t samples_for(const ferry_tuner *tuner, int64_t channel, int64_t samples)
{
    if (samples != FERRY_TUNER_FLUSH)
        return fy_max(samples, 0);
    if (tuner->position == tuner->start)
        return 0;
    return fy_tuner_design_tail(&tuner->setup.grid, &tuner->bank->entries[channel].design);
}

static int64_t outputs_before(const ferry_tuner *tuner, int64_t channel, int64_t position)
{
    return fy_tuner_outputs_before(&tuner->setup.grid, tuner->bank->entries[channel].channel.rate,
                                   position);
}

static fy_tuner_share share_of(const ferry_tuner *tuner, int64_t channel, int64_t samples)
{
    int64_t end = fy_size_add(tuner->position, samples_for(tuner, channel, samples));
    return (fy_tuner_share){.first = outputs_before(tuner, channel, tuner->position),
                            .end = outputs_before(tuner, channel, end)};
}

int64_t ferry_tuner_count(const ferry_tuner *tuner, int64_t samples, int64_t *counts)
{
    int64_t total = 0;
    for (int64_t channel = 0; tuner && channel < tuner->bank->count; channel++) {
        fy_tuner_share share = share_of(tuner, channel, samples);
        total = fy_size_add(total, share.end - share.first);
        if (counts)
            counts[channel] = share.end - share.first;
    }
    return total;
}

/* ---- Checks ---- */

static ferry_status view_samples(feed *in, const ferry_array *samples)
{
    const fy_tuner_setup *setup = &in->tuner->setup;
    FY_TRY(fy_samples_view(samples, "samples", setup->device, &in->samples));
    FY_REQUIRE(fy_sample_is_real(in->samples.type) == setup->grid.real,
               "samples is %s, but the tuner's format is %s", ferry_type_name(in->samples.type),
               setup->grid.real ? "real" : "complex");
    return FERRY_OK;
}

static ferry_status view_output(feed *in, const ferry_array *output)
{
    const fy_tuner_setup *setup = &in->tuner->setup;
    ferry_array view;
    FY_TRY(fy_array_view(output, "output", &view));
    FY_REQUIRE(view.type == setup->encoding.type, "output is %s; it must be %s",
               ferry_type_name(view.type), ferry_type_name(setup->encoding.type));
    FY_REQUIRE(view.rank == 1 && view.shape[0] >= in->outputs,
               "output must have one axis, of at least %" PRId64, in->outputs);
    in->output = fy_array_slice(&view, 0, 0, in->outputs);
    FY_REQUIRE(in->outputs <= 1 || view.strides[0] == ferry_type_bytes(view.type),
               "output must have no gaps between its elements");
    in->output.strides[0] = ferry_type_bytes(view.type);
    FY_TRY(fy_array_writable(&in->output, "output", setup->device));
    return fy_samples_addressable(&in->output, "output", setup->device);
}

/* Checks the arrays, and shares out the output. Without `samples`, it is a flush. */
static ferry_status prepare(feed *in, const ferry_array *samples, const ferry_array *output)
{
    ferry_tuner *tuner = in->tuner;
    if (tuner->broken)
        return FY_FAIL(FERRY_CANCELLED, "the stream failed, and needs a reset");
    in->position = tuner->position;
    in->samples = fy_array_packed(NULL, tuner->setup.format, 1, &(int64_t){0});
    if (samples)
        FY_TRY(view_samples(in, samples));

    int64_t count = samples ? in->samples.shape[0] : FERRY_TUNER_FLUSH;
    fy_tuner_share *shares = tuner->shares.data;
    for (int64_t channel = 0; channel < tuner->bank->count; channel++) {
        shares[channel] = share_of(tuner, channel, count);
        shares[channel].target = in->outputs;
        in->outputs = fy_size_add(in->outputs, shares[channel].end - shares[channel].first);
        in->samples.shape[0] = fy_max(in->samples.shape[0], samples_for(tuner, channel, count));
    }
    return view_output(in, output);
}

/* ---- Pieces of a call ---- */

static int64_t piece_count(const feed *in)
{
    return fy_ceil_div(in->samples.shape[0], in->tuner->bank->piece_samples);
}

static ferry_array samples_of(const feed *in, int64_t piece)
{
    int64_t most = in->tuner->bank->piece_samples;
    int64_t count = fy_min(most, in->samples.shape[0] - piece * most);
    bool stored = in->samples.data || in->samples.buffer;
    return fy_array_slice(&in->samples, 0, stored ? piece * most : 0, count);
}

/* The part of a channel's share that one piece gives. */
static fy_tuner_share share_in(const feed *in, int64_t piece, int64_t channel)
{
    const ferry_tuner *tuner = in->tuner;
    fy_tuner_share whole = ((const fy_tuner_share *)tuner->shares.data)[channel];
    int64_t samples = tuner->bank->piece_samples;
    int64_t start = in->position + piece * samples;
    fy_tuner_share part = whole;
    if (piece > 0)
        part.first = fy_min(whole.end, outputs_before(tuner, channel, start));
    if (piece + 1 < piece_count(in))
        part.end = fy_min(whole.end, outputs_before(tuner, channel, start + samples));
    part.target += part.first - whole.first;
    return part;
}

/* With `packed`, the outputs go side by side, and not to their places in the caller's array. */
static fy_tuner_piece cut(const feed *in, int64_t index, bool packed)
{
    const fy_tuner_bank *bank = in->tuner->bank;
    fy_tuner_span *spans = in->tuner->spans.data;
    fy_tuner_piece piece = {
        .position = in->position + index * bank->piece_samples,
        .samples = samples_of(in, index),
        .output = in->output,
        .spans = spans,
    };
    for (int64_t channel = 0; channel < bank->count; channel++) {
        fy_tuner_share share = share_in(in, index, channel);
        spans[channel] = fy_tuner_span_at(&bank->paths[channel], share.first);
        spans[channel].start = (uint32_t)piece.outputs;
        spans[channel].target = packed ? piece.outputs : share.target;
        piece.outputs += share.end - share.first;
    }
    return piece;
}

static void complete(feed *in, int64_t piece)
{
    in->tuner->position += samples_of(in, piece).shape[0];
    if (in->stopped == FERRY_OK)
        in->stopped = fy_progress_report(in->progress, in->tuner->position - in->position,
                                         in->samples.shape[0]);
}

/* ---- In place ---- */

static bool lies_in_place(const feed *in)
{
    return !in->tuner->setup.device->info.runs_kernels ||
           ((!in->samples.data || in->samples.shape[0] == 0) &&
            (!in->output.data || in->outputs == 0));
}

static ferry_status run_in_place(feed *in, fy_call *call)
{
    fy_tuner_engine *engine = in->tuner->engine;
    for (int64_t index = 0; index < piece_count(in) && in->stopped == FERRY_OK; index++) {
        double start = fy_now();
        fy_tuner_piece piece = cut(in, index, false);
        FY_TRY(engine->run(engine, call, &piece));
        if (!call->device->info.runs_kernels)
            fy_device_trace(call->device, FERRY_LANE_COMPUTE, "tune", start, FERRY_OK);
        complete(in, index);
    }
    return FERRY_OK;
}

/* ---- In blocks ---- */

static ferry_status send(void *context, int64_t index, fy_call *block)
{
    feed *in = context;
    fy_tuner_engine *engine = in->tuner->engine;
    if (index == piece_count(in) || in->stopped != FERRY_OK)
        return FERRY_END;
    fy_tuner_piece piece = cut(in, index, in->output.data != NULL);
    ferry_array samples = piece.samples;
    if (samples.data)
        FY_TRY(fy_call_input(block, &samples, &piece.samples));
    if (!in->output.data || piece.outputs == 0)
        return engine->run(engine, block, &piece);

    int64_t bytes = piece.outputs * in->output.strides[0];
    void **result = &in->results[index % FY_MAX_BLOCKS_IN_FLIGHT];
    piece.output = fy_array_packed(NULL, in->output.type, 1, &piece.outputs);
    FY_TRY(fy_call_scratch(block, bytes, &piece.output.buffer));
    FY_TRY(fy_call_pinned(block, bytes, result));
    FY_TRY(engine->run(engine, block, &piece));
    return fy_call_read(block, *result, piece.output.buffer, 0, bytes);
}

static ferry_status receive(void *context, int64_t index, fy_call *block)
{
    feed *in = context;
    char *next = in->results[index % FY_MAX_BLOCKS_IN_FLIGHT];
    for (int64_t channel = 0; in->output.data && channel < in->tuner->bank->count; channel++) {
        fy_tuner_share share = share_in(in, index, channel);
        if (share.end == share.first)
            continue;
        ferry_array target = fy_array_slice(&in->output, 0, share.target, share.end - share.first);
        ferry_array source = fy_array_packed(next, target.type, 1, target.shape);
        fy_array_repack_on(block->device->threads, &source, &target);
        next += target.shape[0] * target.strides[0];
    }
    complete(in, index);
    return FERRY_OK;
}

/* ---- The calls ---- */

static ferry_status restart(ferry_tuner *tuner, fy_call *call, int64_t position)
{
    tuner->start = position;
    tuner->position = position;
    return tuner->engine->forget(tuner->engine, call, position);
}

static ferry_status run(feed *in, fy_call *call, bool flushes)
{
    FY_TRY(lies_in_place(in) ? run_in_place(in, call)
                             : fy_stream_blocks(call, &(fy_blocks){send, receive, .context = in}));
    return flushes ? restart(in->tuner, call, 0) : FERRY_OK;
}

/* `queue` may be NULL, and so may `samples`, for a flush. */
static ferry_status feed_tuner(feed *in, ferry_queue *queue, const ferry_array *samples,
                               const ferry_array *output)
{
    ferry_tuner *tuner = in->tuner;
    FY_REQUIRE(tuner, "tuner is NULL");
    fy_call call;
    FY_TRY(fy_call_begin(&call, tuner->setup.device, queue, &tuner->guard));
    ferry_status status = prepare(in, samples, output);
    if (status == FERRY_OK && queue && !lies_in_place(in))
        status = FY_FAIL(FERRY_ERROR_ARGUMENT,
                         "with a queue, the samples and the output must be resident");
    if (status != FERRY_OK)
        return fy_call_end(&call, status);

    status = fy_call_end(&call, run(in, &call, !samples));
    tuner->broken = status != FERRY_OK;
    return status != FERRY_OK ? status : in->stopped;
}

ferry_status ferry_tuner_process(ferry_tuner *tuner, const ferry_array *samples,
                                 const ferry_array *output, const ferry_progress *progress)
{
    FY_REQUIRE(samples, "samples is NULL");
    return feed_tuner(&(feed){.tuner = tuner, .progress = progress}, NULL, samples, output);
}

ferry_status ferry_tuner_flush(ferry_tuner *tuner, const ferry_array *output)
{
    return feed_tuner(&(feed){.tuner = tuner}, NULL, NULL, output);
}

ferry_status ferry_tuner_enqueue(ferry_tuner *tuner, ferry_queue *queue, const ferry_array *samples,
                                 const ferry_array *output)
{
    FY_REQUIRE(queue, "queue is NULL");
    FY_REQUIRE(samples, "samples is NULL");
    return feed_tuner(&(feed){.tuner = tuner}, queue, samples, output);
}

ferry_status ferry_tuner_enqueue_flush(ferry_tuner *tuner, ferry_queue *queue,
                                       const ferry_array *output)
{
    FY_REQUIRE(queue, "queue is NULL");
    return feed_tuner(&(feed){.tuner = tuner}, queue, NULL, output);
}

ferry_status ferry_tuner_seek(ferry_tuner *tuner, int64_t position)
{
    FY_REQUIRE(tuner, "tuner is NULL");
    FY_REQUIRE(position >= 0, "position is %" PRId64 "; it must be 0 or more", position);
    if (position > MAX_POSITION)
        return FY_FAIL(FERRY_ERROR_LIMIT, "position is %" PRId64 "; the limit is 2^52", position);
    fy_call call;
    FY_TRY(fy_call_begin(&call, tuner->setup.device, NULL, &tuner->guard));
    ferry_status status = fy_call_end(&call, restart(tuner, &call, position));
    tuner->broken = status != FERRY_OK;
    return status;
}

ferry_status ferry_tuner_reset(ferry_tuner *tuner)
{
    return ferry_tuner_seek(tuner, 0);
}
