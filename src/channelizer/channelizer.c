/* Making a channelizer, changing its settings and reading its state. */
#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/options.h"
#include "channelizer/design.h"
#include "channelizer/model/model.h"
#include "channelizer/state.h"
#include "device/array.h"
#include "device/device.h"

#define DEFAULT_SLOTS 4
#define MAX_SLOTS 64

/* ---- The history ---- */

/* The size of the ring that this many taps need, if the device can hold it. */
static ferry_status history_size_for(const ferry_channelizer *channelizer, int64_t tap_count,
                                     int64_t *size)
{
    const ferry_device_info *info = &channelizer->device->info;
    int64_t window = fy_channelizer_bank_window(&channelizer->engine->layout, tap_count);
    *size = 1;
    while (*size < window)
        *size *= 2;
    if (*size * FY_SAMPLE_BYTES > info->max_buffer_bytes)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "%" PRId64 " taps need more history than a buffer on %s can hold", tap_count,
                       info->name);
    return FERRY_OK;
}

/* Enlarges the ring, if need be, keeping the samples that lead up to `position`. */
static ferry_status reserve_history(ferry_channelizer *channelizer, ferry_queue *queue,
                                    int64_t size, int64_t position)
{
    fy_history *history = &channelizer->history;
    if (size <= history->size)
        return FERRY_OK;
    fy_history larger = {.size = size};
    FY_TRY(ferry_buffer_create(channelizer->device, size * FY_SAMPLE_BYTES, &larger.ring));

    fy_channelizer_engine *engine = channelizer->engine;
    ferry_status status = engine->refill(engine, queue, &larger, *history, position);
    if (status == FERRY_OK)
        status = ferry_queue_finish(queue);
    ferry_buffer_destroy(status == FERRY_OK ? history->ring : larger.ring);
    if (status == FERRY_OK)
        *history = larger;
    return status;
}

/* ---- Settings ---- */

static ferry_status install_taps(ferry_channelizer *channelizer, const float *taps, int64_t count)
{
    int64_t history_size;
    FY_TRY(history_size_for(channelizer, count, &history_size));
    fy_filter *filter;
    FY_TRY(fy_channelizer_filter_create(channelizer->device, &channelizer->engine->layout, taps,
                                        count, &filter));

    pthread_mutex_lock(&channelizer->lock);
    fy_settings old = {.filter = channelizer->settings.filter};
    channelizer->settings.filter = filter;
    channelizer->history_size = fy_max(channelizer->history_size, history_size);
    pthread_mutex_unlock(&channelizer->lock);
    fy_channelizer_settings_release(&old);
    return FERRY_OK;
}

ferry_status ferry_channelizer_set_taps(ferry_channelizer *channelizer, const float *taps,
                                        int64_t count)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    FY_TRY(fy_channelizer_taps_check(taps, count));
    return install_taps(channelizer, taps, count);
}

ferry_status ferry_channelizer_get_taps(ferry_channelizer *channelizer, float *taps,
                                        int64_t capacity, int64_t *count)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    FY_REQUIRE(count, "count is NULL");
    pthread_mutex_lock(&channelizer->lock);
    const fy_filter *filter = channelizer->settings.filter;
    ferry_status status =
        fy_channelizer_taps_copy(filter->taps, filter->tap_count, taps, capacity, count);
    pthread_mutex_unlock(&channelizer->lock);
    return status;
}

static ferry_status install_selection(ferry_channelizer *channelizer, const int64_t *select,
                                      int64_t count)
{
    fy_shape shape = channelizer->shape;
    int64_t outputs = select ? count : shape.channels;
    int64_t frames = fy_ceil_div(channelizer->slot_samples, shape.decimation);
    const ferry_device_info *info = &channelizer->device->info;
    if (fy_channelizer_result_bytes(channelizer, outputs, frames) > info->max_buffer_bytes)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "a slot's frames of %" PRId64 " outputs do not fit in a buffer on %s",
                       outputs, info->name);
    fy_selection *selection;
    FY_TRY(fy_channelizer_selection_create(channelizer->device, shape.channels, select, count,
                                           &selection));

    pthread_mutex_lock(&channelizer->lock);
    fy_settings old = {.selection = channelizer->settings.selection};
    channelizer->settings.selection = selection;
    pthread_mutex_unlock(&channelizer->lock);
    fy_channelizer_settings_release(&old);
    return FERRY_OK;
}

ferry_status ferry_channelizer_set_select(ferry_channelizer *channelizer, const int64_t *select,
                                          int64_t count)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    FY_TRY(fy_channelizer_select_check(channelizer->shape.channels, select, count));
    return install_selection(channelizer, select, count);
}

/* ---- Creation ---- */

static ferry_status (*const creators[FY_ENGINE_KINDS])(ferry_device *, fy_shape, ferry_type,
                                                       fy_channelizer_engine **) = {
    fy_channelizer_cpu_create, fy_channelizer_gpu_create};

static ferry_status check_options(const ferry_channelizer_options *options)
{
    FY_TRY(fy_channelizer_channels_check(options->channels));
    FY_REQUIRE(options->decimation >= 0 && options->decimation <= options->channels,
               "decimation is %" PRId64 "; it must be from 1 to the %" PRId64 " channels",
               options->decimation, options->channels);
    FY_REQUIRE(!options->taps || options->attenuation == 0,
               "attenuation is for the default taps, and cannot be given with taps");
    if (options->taps || options->tap_count != 0)
        FY_TRY(fy_channelizer_taps_check(options->taps, options->tap_count));
    FY_REQUIRE(options->max_tap_count >= 0, "max_tap_count is negative");
    if (options->max_tap_count > FERRY_MAX_TAPS)
        return FY_FAIL(FERRY_ERROR_LIMIT, "max_tap_count is %" PRId64 "; the limit is %d",
                       options->max_tap_count, FERRY_MAX_TAPS);
    FY_TRY(fy_channelizer_select_check(options->channels, options->select, options->select_count));
    FY_REQUIRE(options->slot_samples >= 0, "slot_samples is negative");
    FY_REQUIRE(options->slots >= 0 && options->slots <= MAX_SLOTS,
               "slots is %" PRId64 "; it must be from 1 to %d", options->slots, MAX_SLOTS);
    FY_REQUIRE(options->format == 0 ||
                   (fy_is_sample_type(options->format) && !fy_sample_is_real(options->format)),
               "format must be cf32, ci16, ci8 or cu8");
    FY_REQUIRE(options->order == FERRY_FRAME_MAJOR || options->order == FERRY_CHANNEL_MAJOR,
               "order must be frame-major or channel-major");
    return FERRY_OK;
}

/* A slot must fit in the device's buffers, with every channel selected. */
static int64_t fit_slot(const ferry_channelizer *channelizer,
                        const ferry_channelizer_options *options)
{
    fy_shape shape = channelizer->shape;
    int64_t limit = channelizer->device->info.max_buffer_bytes;
    int64_t frame_bytes = fy_max(options->select_count, shape.channels) * FY_SAMPLE_BYTES;
    int64_t frames = (limit - fy_channelizer_result_bytes(channelizer, 0, 1)) / frame_bytes;
    int64_t most = fy_clamp(frames * shape.decimation, 1, FY_MAX_PIECE_SAMPLES);
    if (options->slot_samples > 0)
        return fy_min(options->slot_samples, most);
    int64_t planned = channelizer->choice.slot_bytes / ferry_type_bytes(channelizer->format);
    return fy_min(planned > 0 ? planned : channelizer->engine->slot_frames * shape.decimation,
                  most);
}

static ferry_status start_power(ferry_channelizer *channelizer)
{
    int64_t channels = channelizer->shape.channels;
    channelizer->power = fy_alloc_zeroed(channels, sizeof *channelizer->power);
    channelizer->piece_power_copy = fy_alloc(channels, sizeof(float));
    if (!channelizer->power || !channelizer->piece_power_copy)
        return FERRY_ERROR_MEMORY;
    return ferry_buffer_create(channelizer->device, channels * (int64_t)sizeof(float),
                               &channelizer->piece_power);
}

static ferry_status start_taps(ferry_channelizer *channelizer,
                               const ferry_channelizer_options *options)
{
    FY_TRY(history_size_for(channelizer, options->max_tap_count, &channelizer->history_size));
    if (options->taps)
        return install_taps(channelizer, options->taps, options->tap_count);

    float *taps;
    int64_t count;
    FY_TRY(fy_channelizer_taps_design(&FERRY_INIT(ferry_channelizer_design_options,
                                                  .channels = options->channels,
                                                  .attenuation = options->attenuation),
                                      &taps, &count));
    ferry_status status = install_taps(channelizer, taps, count);
    fy_free(taps);
    return status;
}

static ferry_status place(ferry_channelizer *channelizer, ferry_device *requested,
                          const ferry_channelizer_options *options)
{
    ferry_workload hint;
    FY_TRY(fy_workload_read(&fy_channelizer_model, options->workload, &hint));
    hint.channels = channelizer->shape.channels;
    hint.decimation = channelizer->shape.decimation;
    hint.type = hint.type ? hint.type : channelizer->format;
    hint.outputs = options->select_count;
    hint.tap_count = options->tap_count > 0
                         ? options->tap_count
                         : fy_channelizer_taps_expected(hint.channels, options->attenuation);
    ferry_choice *choice = &channelizer->choice;
    FY_TRY(fy_place(requested, &fy_channelizer_model, &hint, &channelizer->device, choice));
    channelizer->slots = options->slots  ? options->slots
                         : choice->slots ? choice->slots
                                         : DEFAULT_SLOTS;
    return FERRY_OK;
}

static ferry_status start(ferry_channelizer *channelizer, ferry_device *requested,
                          const ferry_channelizer_options *options)
{
    FY_TRY(place(channelizer, requested, options));
    ferry_device *device = channelizer->device;
    FY_TRY(ferry_queue_create(device, &channelizer->queue));
    FY_TRY(creators[fy_engine_kind_of(device)](device, channelizer->shape, channelizer->format,
                                               &channelizer->engine));

    if (options->measure_power)
        FY_TRY(start_power(channelizer));
    channelizer->slot_samples = fit_slot(channelizer, options);
    channelizer->submissions = fy_alloc_zeroed(channelizer->slots, sizeof(fy_submission));
    if (!channelizer->submissions)
        return FERRY_ERROR_MEMORY;

    FY_TRY(install_selection(channelizer, options->select, options->select_count));
    FY_TRY(start_taps(channelizer, options));
    return reserve_history(channelizer, channelizer->queue, channelizer->history_size, 0);
}

ferry_status ferry_channelizer_create(ferry_device *device,
                                      const ferry_channelizer_options *options,
                                      ferry_channelizer **channelizer)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    *channelizer = NULL;
    ferry_channelizer_options own;
    FY_TRY(FY_OPTIONS_READ(&own, options));
    FY_TRY(check_options(&own));

    ferry_channelizer *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    *made = (ferry_channelizer){
        .shape = {own.channels, own.decimation ? own.decimation : own.channels},
        .format = own.format ? own.format : FERRY_CF32,
        .order = own.order,
    };
    pthread_mutex_init(&made->lock, NULL);

    ferry_status status = start(made, device, &own);
    if (status == FERRY_OK)
        *channelizer = made;
    else
        ferry_channelizer_destroy(made);
    return status;
}

void ferry_channelizer_destroy(ferry_channelizer *channelizer)
{
    if (!channelizer)
        return;
    ferry_pipeline_destroy(channelizer->pipeline);
    ferry_queue_destroy(channelizer->queue);
    for (int64_t i = 0; channelizer->submissions && i < channelizer->slots; i++)
        fy_channelizer_settings_release(&channelizer->submissions[i].settings);
    fy_free(channelizer->submissions);
    fy_channelizer_settings_release(&channelizer->settings);
    if (channelizer->engine)
        channelizer->engine->destroy(channelizer->engine);
    ferry_buffer_destroy(channelizer->history.ring);
    ferry_buffer_destroy(channelizer->piece_power);
    fy_free(channelizer->piece_power_copy);
    fy_free(channelizer->power);
    ferry_device_destroy(channelizer->device);
    pthread_mutex_destroy(&channelizer->lock);
    fy_free(channelizer);
}

/* ---- State ---- */

ferry_device *ferry_channelizer_device(const ferry_channelizer *channelizer)
{
    return channelizer ? channelizer->device : NULL;
}

ferry_status ferry_channelizer_get_choice(const ferry_channelizer *channelizer,
                                          ferry_choice *choice)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    return FY_OPTIONS_WRITE(choice, &channelizer->choice);
}

ferry_status ferry_channelizer_get_info(ferry_channelizer *channelizer,
                                        ferry_channelizer_info *info)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    pthread_mutex_lock(&channelizer->lock);
    ferry_channelizer_info own = {
        .size = sizeof own,
        .channels = channelizer->shape.channels,
        .decimation = channelizer->shape.decimation,
        .tap_count = channelizer->settings.filter->tap_count,
        .outputs = channelizer->settings.selection->count,
        .position = channelizer->position,
        .slot_samples = channelizer->slot_samples,
        .slots = channelizer->slots,
        .format = channelizer->format,
        .order = channelizer->order,
    };
    pthread_mutex_unlock(&channelizer->lock);
    return FY_OPTIONS_WRITE(info, &own);
}

int64_t ferry_channelizer_frames(ferry_channelizer *channelizer, int64_t samples)
{
    if (!channelizer || samples <= 0)
        return 0;
    pthread_mutex_lock(&channelizer->lock);
    int64_t frames = fy_frames_between(channelizer->shape, channelizer->position, samples);
    pthread_mutex_unlock(&channelizer->lock);
    return frames;
}

ferry_status ferry_channelizer_get_power(ferry_channelizer *channelizer, bool restart,
                                         double *power, int64_t *frames)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    FY_REQUIRE(channelizer->power, "the channelizer was created without measure_power");
    FY_REQUIRE(power, "power is NULL");
    int64_t channels = channelizer->shape.channels;

    pthread_mutex_lock(&channelizer->lock);
    for (int64_t channel = 0; channel < channels; channel++)
        power[channel] = channelizer->power[channel] / (double)fy_max(channelizer->power_frames, 1);
    if (frames)
        *frames = channelizer->power_frames;
    if (restart) {
        memset(channelizer->power, 0, (size_t)channels * sizeof *power);
        channelizer->power_frames = 0;
    }
    pthread_mutex_unlock(&channelizer->lock);
    return FERRY_OK;
}

/* ---- For the two ways of feeding it ---- */

void fy_channelizer_stamp(ferry_channelizer *channelizer, fy_submission *submission)
{
    fy_channelizer_settings_release(&submission->settings);
    pthread_mutex_lock(&channelizer->lock);
    *submission = (fy_submission){
        .settings = fy_channelizer_settings_retain(channelizer->settings),
        .history_size = channelizer->history_size,
        .position = channelizer->position,
    };
    pthread_mutex_unlock(&channelizer->lock);
}

void fy_channelizer_advance(ferry_channelizer *channelizer, int64_t samples)
{
    pthread_mutex_lock(&channelizer->lock);
    channelizer->position += samples;
    pthread_mutex_unlock(&channelizer->lock);
}

ferry_status fy_channelizer_run(ferry_channelizer *channelizer, ferry_queue *queue,
                                int64_t history_size, const fy_piece *piece)
{
    fy_channelizer_engine *engine = channelizer->engine;
    fy_history *history = &channelizer->history;
    int64_t count = piece->samples.shape[0];
    if (count == 0)
        return FERRY_OK;
    FY_TRY(reserve_history(channelizer, queue, history_size, piece->position));
    if (piece->output.shape[1] > 0)
        FY_TRY(engine->run(engine, queue, history, piece));

    int64_t skipped = fy_max(count - history->size, 0);
    ferry_array latest = fy_array_slice(&piece->samples, 0, skipped, count - skipped);
    return engine->remember(engine, queue, history, &latest, piece->position + skipped);
}

void fy_channelizer_add_power(ferry_channelizer *channelizer, const float *sums, int64_t frames)
{
    pthread_mutex_lock(&channelizer->lock);
    for (int64_t channel = 0; channel < channelizer->shape.channels; channel++)
        channelizer->power[channel] += sums[channel];
    channelizer->power_frames += frames;
    pthread_mutex_unlock(&channelizer->lock);
}

int64_t fy_channelizer_result_bytes(const ferry_channelizer *channelizer, int64_t outputs,
                                    int64_t frames)
{
    int64_t powers = channelizer->power && frames > 0 ? channelizer->shape.channels : 0;
    return outputs * frames * FY_SAMPLE_BYTES + powers * (int64_t)sizeof(float);
}
