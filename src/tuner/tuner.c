/* Making a tuner, changing its channels and reading its state. */
#include <inttypes.h>
#include <math.h>

#include "base/checked.h"
#include "base/options.h"
#include "tuner/model/model.h"
#include "tuner/state.h"

/* ---- Channels ---- */

static ferry_status check_index(const ferry_tuner *tuner, int64_t index)
{
    FY_REQUIRE(tuner, "tuner is NULL");
    FY_REQUIRE(index >= 0 && index < tuner->bank->count,
               "index is %" PRId64 ", but the tuner has %" PRId64 " channels", index,
               tuner->bank->count);
    return FERRY_OK;
}

static ferry_status design_entry(const fy_tuner_grid *grid, int64_t index, fy_tuner_entry *entry)
{
    ferry_status status = fy_tuner_design_for(grid, &entry->channel, &entry->design);
    if (status != FERRY_OK)
        return FY_FAIL(status, "channel %" PRId64 ": %s", index, ferry_last_error());
    return FERRY_OK;
}

/* The entries of `bank`, which may be NULL, and then those of `channels`. The caller frees them,
 * even after a failure. */
static ferry_status list_entries(const fy_tuner_grid *grid, const fy_tuner_bank *bank,
                                 const ferry_tuner_channel *channels, int64_t count,
                                 fy_tuner_entry **entries)
{
    int64_t kept = bank ? bank->count : 0;
    *entries = NULL;
    FY_REQUIRE(count >= 0, "the number of channels is negative");
    FY_REQUIRE(channels || count == 0, "channels is NULL");
    if (count > FERRY_MAX_TUNER_CHANNELS - kept)
        return FY_FAIL(FERRY_ERROR_LIMIT, "a tuner may have at most %d channels",
                       FERRY_MAX_TUNER_CHANNELS);
    *entries = fy_alloc(kept + count, sizeof **entries);
    if (!*entries)
        return FERRY_ERROR_MEMORY;

    for (int64_t i = 0; i < kept; i++) {
        (*entries)[i] = bank->entries[i];
        (*entries)[i].was = i;
    }
    for (int64_t i = kept; i < kept + count; i++) {
        (*entries)[i] = (fy_tuner_entry){.channel = channels[i - kept], .was = -1};
        FY_TRY(design_entry(grid, i, &(*entries)[i]));
    }
    return FERRY_OK;
}

static ferry_status replace_bank(ferry_tuner *tuner, fy_call *call, const fy_tuner_entry *entries,
                                 int64_t count)
{
    fy_tuner_engine *engine = tuner->engine;
    const fy_tuner_grid *grid = &tuner->setup.grid;
    FY_TRY(fy_scratch_reserve(&tuner->shares, count, sizeof(fy_tuner_share)));
    FY_TRY(fy_scratch_reserve(&tuner->spans, count, sizeof(fy_tuner_span)));
    fy_tuner_bank *bank;
    FY_TRY(fy_tuner_bank_create(grid, &engine->layout, tuner->bank, entries, count, &bank));

    ferry_status status = engine->install(engine, call, bank, tuner->position / grid->hop);
    fy_tuner_bank_destroy(status == FERRY_OK ? tuner->bank : bank);
    if (status == FERRY_OK)
        tuner->bank = bank;
    return status;
}

/* Makes these the tuner's channels, or fails and leaves it as it was. */
static ferry_status install(ferry_tuner *tuner, const fy_tuner_entry *entries, int64_t count)
{
    fy_call call;
    FY_TRY(fy_call_begin(&call, tuner->setup.device, NULL, &tuner->guard));
    return fy_call_end(&call, replace_bank(tuner, &call, entries, count));
}

ferry_status ferry_tuner_add(ferry_tuner *tuner, const ferry_tuner_channel *channels, int64_t count)
{
    FY_REQUIRE(tuner, "tuner is NULL");
    fy_tuner_entry *entries;
    ferry_status status = list_entries(&tuner->setup.grid, tuner->bank, channels, count, &entries);
    if (status == FERRY_OK)
        status = install(tuner, entries, tuner->bank->count + count);
    fy_free(entries);
    return status;
}

ferry_status ferry_tuner_move(ferry_tuner *tuner, int64_t index, double offset)
{
    FY_TRY(check_index(tuner, index));
    fy_tuner_entry *entries;
    ferry_status status = list_entries(&tuner->setup.grid, tuner->bank, NULL, 0, &entries);
    if (status == FERRY_OK) {
        entries[index].channel.offset = offset;
        status = design_entry(&tuner->setup.grid, index, &entries[index]);
    }
    if (status == FERRY_OK)
        status = install(tuner, entries, tuner->bank->count);
    fy_free(entries);
    return status;
}

ferry_status ferry_tuner_remove(ferry_tuner *tuner, int64_t index)
{
    FY_TRY(check_index(tuner, index));
    fy_tuner_entry *entries;
    ferry_status status = list_entries(&tuner->setup.grid, tuner->bank, NULL, 0, &entries);
    if (status == FERRY_OK) {
        for (int64_t i = index + 1; i < tuner->bank->count; i++)
            entries[i - 1] = entries[i];
        status = install(tuner, entries, tuner->bank->count - 1);
    }
    fy_free(entries);
    return status;
}

ferry_status ferry_tuner_check_channel(const ferry_tuner_options *options,
                                       const ferry_tuner_channel *channel)
{
    FY_REQUIRE(channel, "channel is NULL");
    ferry_tuner_options own;
    FY_TRY(FY_OPTIONS_READ(&own, options));
    fy_tuner_grid grid;
    FY_TRY(fy_tuner_grid_init(&grid, &own));
    fy_tuner_entry entry = {.channel = *channel};
    return fy_tuner_design_for(&grid, &entry.channel, &entry.design);
}

/* ---- Creation ---- */

static ferry_status (*const creators[FY_ENGINE_KINDS])(const fy_tuner_setup *,
                                                       fy_tuner_engine **) = {fy_tuner_cpu_create,
                                                                              fy_tuner_gpu_create};

static ferry_status place(ferry_tuner *tuner, ferry_device *requested,
                          const ferry_tuner_options *options, const fy_tuner_entry *entries)
{
    ferry_workload hint;
    FY_TRY(fy_workload_read(&fy_tuner_model, options->workload, &hint));
    double rates = 0;
    for (int64_t i = 0; i < options->channel_count; i++)
        rates += (double)entries[i].channel.rate;
    if (options->channel_count > 0) {
        hint.channels = options->channel_count;
        hint.decimation = fy_max(llround(options->rate * (double)hint.channels / rates), 1);
    }
    hint.channels = fy_max(hint.channels, 1);
    hint.output_type = tuner->setup.encoding.type;
    hint.type = hint.type ? hint.type : tuner->setup.format;
    return fy_place(requested, &fy_tuner_model, &hint, &tuner->setup.device, &tuner->choice);
}

static ferry_status start(ferry_tuner *tuner, ferry_device *requested,
                          const ferry_tuner_options *options, const fy_tuner_entry *entries)
{
    FY_TRY(place(tuner, requested, options, entries));
    ferry_device *device = tuner->setup.device;
    FY_TRY(creators[fy_engine_kind_of(device)](&tuner->setup, &tuner->engine));
    FY_TRY(install(tuner, entries, options->channel_count));
    return ferry_tuner_reset(tuner);
}

ferry_status ferry_tuner_create(ferry_device *device, const ferry_tuner_options *options,
                                ferry_tuner **tuner)
{
    FY_REQUIRE(tuner, "tuner is NULL");
    *tuner = NULL;
    ferry_tuner_options own;
    FY_TRY(FY_OPTIONS_READ(&own, options));
    fy_tuner_setup setup = {.format = own.format ? own.format : FERRY_CF32};
    FY_TRY(fy_tuner_grid_init(&setup.grid, &own));
    FY_TRY(fy_encoding_read(own.output_format, own.gain, &setup.encoding));

    ferry_tuner *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    *made = (ferry_tuner){.setup = setup};
    fy_guard_init(&made->guard);

    fy_tuner_entry *entries;
    ferry_status status =
        list_entries(&setup.grid, NULL, own.channels, own.channel_count, &entries);
    if (status == FERRY_OK)
        status = start(made, device, &own, entries);
    fy_free(entries);
    if (status == FERRY_OK)
        *tuner = made;
    else
        ferry_tuner_destroy(made);
    return status;
}

void ferry_tuner_destroy(ferry_tuner *tuner)
{
    if (!tuner)
        return;
    fy_guard_destroy(&tuner->guard, tuner->setup.device);
    if (tuner->engine)
        tuner->engine->destroy(tuner->engine);
    fy_tuner_bank_destroy(tuner->bank);
    fy_free(tuner->shares.data);
    fy_free(tuner->spans.data);
    ferry_device_destroy(tuner->setup.device);
    fy_free(tuner);
}

/* ---- State ---- */

ferry_device *ferry_tuner_device(const ferry_tuner *tuner)
{
    return tuner ? tuner->setup.device : NULL;
}

ferry_status ferry_tuner_get_choice(const ferry_tuner *tuner, ferry_choice *choice)
{
    FY_REQUIRE(tuner, "tuner is NULL");
    return FY_OPTIONS_WRITE(choice, &tuner->choice);
}

ferry_status ferry_tuner_get_info(const ferry_tuner *tuner, ferry_tuner_info *info)
{
    FY_REQUIRE(tuner, "tuner is NULL");
    ferry_tuner_info own = {
        .size = sizeof own,
        .rate = tuner->setup.grid.rate,
        .attenuation = tuner->setup.grid.attenuation,
        .channel_count = tuner->bank->count,
        .position = tuner->position,
        .format = tuner->setup.format,
        .output_format = tuner->setup.encoding.type,
    };
    return FY_OPTIONS_WRITE(info, &own);
}

ferry_status ferry_tuner_get_channel(const ferry_tuner *tuner, int64_t index,
                                     ferry_tuner_channel_info *info)
{
    FY_TRY(check_index(tuner, index));
    const fy_tuner_grid *grid = &tuner->setup.grid;
    const fy_tuner_entry *entry = &tuner->bank->entries[index];
    ferry_tuner_channel_info own = {
        .size = sizeof own,
        .channel = entry->channel,
        .delay = fy_tuner_design_delay(grid, &entry->design) / grid->rate,
        .position = fy_tuner_outputs_before(grid, entry->channel.rate, tuner->position),
    };
    return FY_OPTIONS_WRITE(info, &own);
}

ferry_status ferry_tuner_get_clipped(ferry_tuner *tuner, bool restart, int64_t *count)
{
    FY_REQUIRE(tuner, "tuner is NULL");
    FY_REQUIRE(count, "count is NULL");
    int64_t total;
    fy_call call;
    FY_TRY(fy_call_begin(&call, tuner->setup.device, NULL, &tuner->guard));
    FY_TRY(fy_call_end(&call, tuner->engine->clipped(tuner->engine, &call, &total)));
    *count = total - tuner->clipped_before;
    if (restart)
        tuner->clipped_before = total;
    return FERRY_OK;
}
