/* The stream's position and history, for both ways of feeding it. */
#include <inttypes.h>

#include "base/checked.h"
#include "base/status.h"
#include "channelizer/state.h"
#include "device/buffer.h"

#define MAX_POSITION (INT64_C(1) << 62)

/* ---- Samples ---- */

ferry_status fy_channelizer_view_samples(const ferry_channelizer *channelizer,
                                         const ferry_array *samples, const char *name,
                                         ferry_array *view)
{
    FY_TRY(fy_samples_view(samples, name, channelizer->device, view));
    bool real = fy_sample_is_real(channelizer->spec.format);
    FY_REQUIRE(fy_sample_is_real(view->type) == real,
               "%s is %s; the channelizer's format is %s, so it must be %s", name,
               ferry_type_name(view->type), real ? "real" : "complex",
               real ? "float32, int16, int8 or uint8" : "cf32, ci16, ci8 or cu8");
    return FERRY_OK;
}

ferry_status fy_channelizer_bring_samples(fy_call *call, ferry_array *samples)
{
    ferry_array given = *samples;
    if (!call->device->info.runs_kernels || given.buffer)
        return FERRY_OK;
    return fy_call_packed_input(call, &given, FY_BUFFER_ALIGNMENT, samples);
}

/* ---- Going on ---- */

void fy_channelizer_stamp(ferry_channelizer *channelizer, fy_submission *submission)
{
    fy_channelizer_settings_release(&submission->piece.settings);
    pthread_mutex_lock(&channelizer->lock);
    *submission = (fy_submission){
        .piece.settings = fy_channelizer_settings_retain(channelizer->settings),
        .piece.position = channelizer->position,
        .piece.measures_power = channelizer->measures_power,
        .history_size = channelizer->history_size,
    };
    pthread_mutex_unlock(&channelizer->lock);
}

void fy_channelizer_advance(ferry_channelizer *channelizer, int64_t samples, bool silent)
{
    pthread_mutex_lock(&channelizer->lock);
    channelizer->position += samples;
    if (samples > 0)
        channelizer->zeros = silent ? fy_size_add(channelizer->zeros, samples) : 0;
    pthread_mutex_unlock(&channelizer->lock);
}

int64_t fy_channelizer_tail(const ferry_channelizer *channelizer)
{
    return fy_max(channelizer->settings.filter->tap_count - 1 - channelizer->zeros, 0);
}

ferry_status fy_channelizer_reserve_history(ferry_channelizer *channelizer, ferry_queue *queue,
                                            int64_t size, int64_t position)
{
    fy_history *history = &channelizer->history;
    if (size <= history->size)
        return FERRY_OK;
    fy_history larger = {.size = size};
    FY_TRY(ferry_buffer_create(channelizer->device, size * fy_spec_sample_bytes(&channelizer->spec),
                               &larger.ring));

    fy_channelizer_engine *engine = channelizer->engine;
    ferry_status status = engine->refill(engine, queue, &larger, *history, position);
    ferry_buffer_destroy(status == FERRY_OK ? history->ring : larger.ring);
    if (status == FERRY_OK)
        *history = larger;
    return status;
}

ferry_status fy_channelizer_run(ferry_channelizer *channelizer, ferry_queue *queue,
                                int64_t history_size, const fy_piece *piece)
{
    fy_channelizer_engine *engine = channelizer->engine;
    fy_history *history = &channelizer->history;
    int64_t count = piece->samples.shape[0];
    if (count == 0)
        return FERRY_OK;
    FY_TRY(fy_channelizer_reserve_history(channelizer, queue, history_size, piece->position));
    if (piece->output.shape[1] > 0)
        FY_TRY(engine->run(engine, queue, history, piece));

    int64_t skipped = fy_max(count - history->size, 0);
    fy_piece latest = *piece;
    latest.position += skipped;
    latest.samples = fy_array_slice(&piece->samples, 0, skipped, count - skipped);
    return engine->remember(engine, queue, history, &latest);
}

/* ---- Stopping, and starting again ---- */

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

ferry_status fy_channelizer_start_at(ferry_channelizer *channelizer, ferry_queue *queue,
                                     int64_t position)
{
    pthread_mutex_lock(&channelizer->lock);
    channelizer->position = position;
    channelizer->zeros = INT64_MAX;
    pthread_mutex_unlock(&channelizer->lock);
    fy_channelizer_engine *engine = channelizer->engine;
    return engine->refill(engine, queue, &channelizer->history, (fy_history){0}, 0);
}

/* Once it has begun to drop the old stream, a failure leaves nothing to go on from. */
static ferry_status restart(ferry_channelizer *channelizer, fy_call *call, int64_t position,
                            ferry_array before)
{
    if (channelizer->pipeline)
        FY_TRY(ferry_pipeline_reset(channelizer->pipeline));
    channelizer->acquired = false;
    channelizer->finished = false;

    pthread_mutex_lock(&channelizer->lock);
    int64_t history_size = channelizer->history_size;
    channelizer->cancelled = false;
    channelizer->blocks = (ferry_pipeline_counters){0};
    pthread_mutex_unlock(&channelizer->lock);
    FY_TRY(fy_channelizer_levels_clear(channelizer, call->queue));

    int64_t count = fy_min(before.shape[0], history_size);
    FY_TRY(fy_channelizer_start_at(channelizer, call->queue, position - count));
    fy_channelizer_advance(channelizer, count, false);
    if (count == 0)
        return FERRY_OK;
    fy_piece no_frames = {
        .position = position - count,
        .samples = fy_array_slice(&before, 0, before.shape[0] - count, count),
    };
    FY_TRY(fy_channelizer_bring_samples(call, &no_frames.samples));
    return fy_channelizer_run(channelizer, call->queue, history_size, &no_frames);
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
        FY_TRY(fy_channelizer_view_samples(channelizer, before, "before", &latest));
    int64_t count = latest.shape[0];
    FY_REQUIRE(count <= position,
               "before has %" PRId64 " samples, but only %" PRId64 " lead up to the position",
               count, position);

    fy_call call;
    FY_TRY(fy_call_begin(&call, channelizer->device, NULL, &channelizer->guard));
    ferry_status status = fy_call_end(&call, restart(channelizer, &call, position, latest));
    if (status != FERRY_OK)
        ferry_channelizer_cancel(channelizer);
    return status;
}

ferry_status ferry_channelizer_reset(ferry_channelizer *channelizer)
{
    return ferry_channelizer_seek(channelizer, 0, NULL);
}
