/* Making a channelizer, changing its settings and reading its state. */
#include <inttypes.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/options.h"
#include "channelizer/design.h"
#include "channelizer/model/model.h"
#include "channelizer/options.h"
#include "channelizer/state.h"
#include "device/device.h"

#define DEFAULT_SLOTS 4

/* ---- Settings ---- */

/* The size of the ring that this many taps need, if the device can hold it. */
static ferry_status history_size_for(const ferry_channelizer *channelizer, int64_t tap_count,
                                     int64_t *size)
{
    const ferry_device_info *info = &channelizer->device->info;
    int64_t window = fy_channelizer_bank_window(&channelizer->engine->layout, tap_count);
    *size = 1;
    while (*size < window)
        *size *= 2;
    if (*size * fy_spec_sample_bytes(&channelizer->spec) > info->max_buffer_bytes)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "%" PRId64 " taps need more history than a buffer on %s can hold", tap_count,
                       info->name);
    return FERRY_OK;
}

static ferry_status install_taps(ferry_channelizer *channelizer, const float *taps, int64_t count)
{
    int64_t history_size;
    FY_TRY(history_size_for(channelizer, count, &history_size));
    FY_TRY(channelizer->engine->prepare(channelizer->engine, count));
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
    const fy_spec *spec = &channelizer->spec;
    int64_t outputs = select ? count : spec->available;
    int64_t frames = fy_ceil_div(channelizer->slot_samples, spec->shape.decimation);
    const ferry_device_info *info = &channelizer->device->info;
    if (fy_channelizer_result_bytes(channelizer, outputs, frames) > info->max_buffer_bytes)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "a slot's frames of %" PRId64 " outputs do not fit in a buffer on %s",
                       outputs, info->name);
    fy_selection *selection;
    FY_TRY(fy_channelizer_selection_create(channelizer->device, spec->available, select, count,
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
    FY_TRY(fy_channelizer_select_check(channelizer->spec.available, select, count));
    return install_selection(channelizer, select, count);
}

/* ---- Creation ---- */

static ferry_status (*const creators[FY_ENGINE_KINDS])(ferry_device *, const fy_spec *,
                                                       fy_channelizer_engine **) = {
    fy_channelizer_cpu_create, fy_channelizer_gpu_create};

/* A slot must fit in the device's buffers, with every channel selected. */
static int64_t fit_slot(const ferry_channelizer *channelizer,
                        const ferry_channelizer_options *options)
{
    fy_shape shape = channelizer->spec.shape;
    int64_t limit = channelizer->device->info.max_buffer_bytes;
    int64_t frame_bytes = fy_max(options->select_count, shape.channels) * FY_SAMPLE_BYTES;
    int64_t frames = (limit - fy_channelizer_tally_bytes(channelizer)) / frame_bytes;
    int64_t most = fy_clamp(frames * shape.decimation, 1, FY_MAX_PIECE_SAMPLES);
    if (options->slot_samples > 0)
        return fy_min(options->slot_samples, most);
    int64_t planned = channelizer->choice.slot_bytes / ferry_type_bytes(channelizer->spec.format);
    return fy_min(planned > 0 ? planned : channelizer->engine->slot_frames * shape.decimation,
                  most);
}

static ferry_status start_taps(ferry_channelizer *channelizer,
                               const ferry_channelizer_options *options)
{
    FY_TRY(history_size_for(channelizer, options->max_tap_count, &channelizer->history_size));
    if (options->taps)
        return install_taps(channelizer, options->taps, options->tap_count);

    float *taps;
    int64_t count;
    ferry_channelizer_design_options design =
        fy_channelizer_options_design(options, channelizer->spec.shape);
    FY_TRY(fy_channelizer_taps_design(&design, &taps, &count));
    ferry_status status = install_taps(channelizer, taps, count);
    fy_free(taps);
    return status;
}

static ferry_status place(ferry_channelizer *channelizer, ferry_device *requested,
                          const ferry_channelizer_options *options)
{
    ferry_workload hint;
    FY_TRY(fy_workload_read(&fy_channelizer_model, options->workload, &hint));
    hint.channels = channelizer->spec.shape.channels;
    hint.decimation = channelizer->spec.shape.decimation;
    hint.type = hint.type ? hint.type : channelizer->spec.format;
    hint.output_type = channelizer->spec.encoding.type;
    hint.outputs = options->select_count;
    ferry_channelizer_design_options design =
        fy_channelizer_options_design(options, channelizer->spec.shape);
    hint.tap_count = options->taps ? options->tap_count : fy_channelizer_taps_expected(&design);
    ferry_choice *choice = &channelizer->choice;
    FY_TRY(fy_place(requested, &fy_channelizer_model, &hint, &channelizer->device, choice));
    channelizer->slots = options->slots  ? options->slots
                         : choice->slots ? choice->slots
                                         : DEFAULT_SLOTS;
    return FERRY_OK;
}

static ferry_status start_stream(ferry_channelizer *channelizer, ferry_queue *queue)
{
    FY_TRY(fy_channelizer_levels_clear(channelizer, queue));
    return fy_channelizer_reserve_history(channelizer, queue, channelizer->history_size, 0);
}

static ferry_status start(ferry_channelizer *channelizer, ferry_device *requested,
                          const ferry_channelizer_options *options)
{
    FY_TRY(place(channelizer, requested, options));
    ferry_device *device = channelizer->device;
    FY_TRY(creators[fy_engine_kind_of(device)](device, &channelizer->spec, &channelizer->engine));

    FY_TRY(fy_channelizer_levels_start(channelizer));
    channelizer->slot_samples = fit_slot(channelizer, options);
    channelizer->submissions = fy_alloc_zeroed(channelizer->slots, sizeof(fy_submission));
    if (!channelizer->submissions)
        return FERRY_ERROR_MEMORY;

    FY_TRY(install_selection(channelizer, options->select, options->select_count));
    FY_TRY(start_taps(channelizer, options));

    fy_call call;
    FY_TRY(fy_call_begin(&call, device, NULL, &channelizer->guard));
    return fy_call_end(&call, start_stream(channelizer, call.queue));
}

ferry_status ferry_channelizer_create(ferry_device *device,
                                      const ferry_channelizer_options *options,
                                      ferry_channelizer **channelizer)
{
    FY_REQUIRE(channelizer, "channelizer is NULL");
    *channelizer = NULL;
    ferry_channelizer_options own;
    FY_TRY(FY_OPTIONS_READ(&own, options));
    fy_spec spec;
    FY_TRY(fy_channelizer_options_read(&own, &spec));

    ferry_channelizer *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    *made =
        (ferry_channelizer){.spec = spec, .measures_power = own.measure_power, .zeros = INT64_MAX};
    fy_guard_init(&made->guard);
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
    fy_guard_destroy(&channelizer->guard, channelizer->device);
    for (int64_t i = 0; channelizer->submissions && i < channelizer->slots; i++)
        fy_channelizer_settings_release(&channelizer->submissions[i].piece.settings);
    fy_free(channelizer->submissions);
    fy_channelizer_settings_release(&channelizer->settings);
    if (channelizer->engine)
        channelizer->engine->destroy(channelizer->engine);
    ferry_buffer_destroy(channelizer->history.ring);
    ferry_buffer_destroy(channelizer->tally);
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
        .channels = channelizer->spec.shape.channels,
        .decimation = channelizer->spec.shape.decimation,
        .tap_count = channelizer->settings.filter->tap_count,
        .outputs = channelizer->settings.selection->count,
        .position = channelizer->position,
        .slot_samples = channelizer->slot_samples,
        .slots = channelizer->slots,
        .format = channelizer->spec.format,
        .order = channelizer->spec.order,
        .available_channels = channelizer->spec.available,
        .tail = fy_channelizer_tail(channelizer),
        .output_format = channelizer->spec.encoding.type,
    };
    pthread_mutex_unlock(&channelizer->lock);
    return FY_OPTIONS_WRITE(info, &own);
}

int64_t ferry_channelizer_frames(ferry_channelizer *channelizer, int64_t samples)
{
    if (!channelizer || samples <= 0)
        return 0;
    pthread_mutex_lock(&channelizer->lock);
    int64_t frames = fy_frames_between(channelizer->spec.shape, channelizer->position, samples);
    pthread_mutex_unlock(&channelizer->lock);
    return frames;
}
