/* The channels' power and the count of what clipped, which devices add up in an fy_tally. */
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/status.h"
#include "channelizer/state.h"

int64_t fy_channelizer_tally_bytes(const ferry_channelizer *channelizer)
{
    int64_t header = sizeof(fy_tally);
    if (channelizer->measures_power)
        return header + channelizer->spec.available * (int64_t)sizeof(float[2]);
    return channelizer->spec.encoding.type == FERRY_CF32 ? 0 : header;
}

ferry_status fy_channelizer_tally_clear(const ferry_channelizer *channelizer, ferry_queue *queue,
                                        ferry_buffer *buffer, int64_t offset)
{
    fy_channelizer_engine *engine = channelizer->engine;
    return engine->clear(engine, queue, buffer, offset, fy_channelizer_tally_bytes(channelizer));
}

ferry_status fy_channelizer_levels_start(ferry_channelizer *channelizer)
{
    int64_t bytes = fy_channelizer_tally_bytes(channelizer);
    if (bytes == 0)
        return FERRY_OK;
    if (channelizer->measures_power) {
        channelizer->power = fy_alloc_zeroed(channelizer->spec.available, sizeof(double));
        if (!channelizer->power)
            return FERRY_ERROR_MEMORY;
    }
    return ferry_buffer_create(channelizer->device, bytes, &channelizer->tally);
}

void fy_channelizer_levels_add(ferry_channelizer *channelizer, const fy_tally *tally,
                               int64_t frames)
{
    pthread_mutex_lock(&channelizer->lock);
    channelizer->clipped += (int64_t)tally->clipped;
    for (int64_t k = 0; channelizer->power && k < channelizer->spec.available; k++)
        channelizer->power[k] += (double)tally->power[k][0] - tally->power[k][1];
    channelizer->power_frames += frames;
    pthread_mutex_unlock(&channelizer->lock);
}

/* The caller holds the lock. */
static void restart_power(ferry_channelizer *channelizer)
{
    if (channelizer->power)
        memset(channelizer->power, 0, (size_t)channelizer->spec.available * sizeof(double));
    channelizer->power_frames = 0;
}

ferry_status fy_channelizer_levels_clear(ferry_channelizer *channelizer, ferry_queue *queue)
{
    pthread_mutex_lock(&channelizer->lock);
    restart_power(channelizer);
    channelizer->clipped = 0;
    channelizer->tally_frames = 0;
    pthread_mutex_unlock(&channelizer->lock);
    return channelizer->tally
               ? fy_channelizer_tally_clear(channelizer, queue, channelizer->tally, 0)
               : FERRY_OK;
}

static ferry_status take_tally(ferry_channelizer *channelizer, fy_call *call)
{
    int64_t bytes = fy_channelizer_tally_bytes(channelizer);
    void *tally;
    FY_TRY(fy_call_pinned(call, bytes, &tally));
    FY_TRY(fy_call_read(call, tally, channelizer->tally, 0, bytes));
    FY_TRY(fy_channelizer_tally_clear(channelizer, call->queue, channelizer->tally, 0));
    FY_TRY(fy_call_wait(call));

    pthread_mutex_lock(&channelizer->lock);
    int64_t frames = channelizer->tally_frames;
    channelizer->tally_frames = 0;
    pthread_mutex_unlock(&channelizer->lock);
    fy_channelizer_levels_add(channelizer, tally, frames);
    return FERRY_OK;
}

ferry_status fy_channelizer_levels_collect(ferry_channelizer *channelizer)
{
    pthread_mutex_lock(&channelizer->lock);
    bool any = channelizer->tally && channelizer->tally_frames > 0;
    pthread_mutex_unlock(&channelizer->lock);
    if (!any)
        return FERRY_OK;
    fy_call call;
    FY_TRY(fy_call_begin(&call, channelizer->device, NULL, &channelizer->guard));
    return fy_call_end(&call, take_tally(channelizer, &call));
}

ferry_status ferry_channelizer_get_power(ferry_channelizer *channelizer, bool restart,
                                         double *power, int64_t *frames)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    FY_REQUIRE(channelizer->measures_power, "the channelizer was created without measure_power");
    FY_REQUIRE(power, "power is NULL");
    FY_TRY(fy_channelizer_levels_collect(channelizer));

    pthread_mutex_lock(&channelizer->lock);
    for (int64_t k = 0; k < channelizer->spec.available; k++)
        power[k] = channelizer->power[k] / (double)fy_max(channelizer->power_frames, 1);
    if (frames)
        *frames = channelizer->power_frames;
    if (restart)
        restart_power(channelizer);
    pthread_mutex_unlock(&channelizer->lock);
    return FERRY_OK;
}

ferry_status ferry_channelizer_get_clipped(ferry_channelizer *channelizer, bool restart,
                                           int64_t *count)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    FY_REQUIRE(count, "count is NULL");
    FY_TRY(fy_channelizer_levels_collect(channelizer));

    pthread_mutex_lock(&channelizer->lock);
    *count = channelizer->clipped;
    if (restart)
        channelizer->clipped = 0;
    pthread_mutex_unlock(&channelizer->lock);
    return FERRY_OK;
}
