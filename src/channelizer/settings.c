#include "channelizer/settings.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "device/buffer.h"

int64_t fy_channelizer_bank_window(const fy_bank_layout *layout, int64_t tap_count)
{
    return fy_round_up(tap_count, layout->channels * layout->row_multiple);
}

ferry_status fy_channelizer_taps_check(const float *taps, int64_t count)
{
    FY_REQUIRE(taps, "taps is NULL");
    FY_REQUIRE(count > 0, "the tap count is %" PRId64 "; it must be at least 1", count);
    if (count > FERRY_MAX_TAPS)
        return FY_FAIL(FERRY_ERROR_LIMIT, "%" PRId64 " taps are more than the limit of %d", count,
                       FERRY_MAX_TAPS);
    for (int64_t m = 0; m < count; m++)
        FY_REQUIRE(isfinite(taps[m]), "tap %" PRId64 " is not a finite number", m);
    return FERRY_OK;
}

static ferry_status upload_bank(ferry_device *device, const fy_bank_layout *layout,
                                fy_filter *filter)
{
    int64_t rows = filter->branch_taps;
    int64_t floats = fy_round_up(layout->channels, layout->width) * rows * layout->copies;
    float *bank = fy_alloc(floats, sizeof *bank);
    if (!bank)
        return FERRY_ERROR_MEMORY;

    float *next = bank;
    for (int64_t first = 0; first < layout->channels; first += layout->width) {
        for (int64_t row = 0; row < rows; row++) {
            for (int64_t branch = first; branch < first + layout->width; branch++) {
                int64_t m = (rows - row) * layout->channels - 1 - branch;
                bool given = branch < layout->channels && m < filter->tap_count;
                for (int64_t copy = 0; copy < layout->copies; copy++)
                    *next++ = given ? filter->taps[m] / (float)layout->units : 0;
            }
        }
    }
    ferry_status status =
        fy_buffer_create_from(device, bank, floats * (int64_t)sizeof *bank, &filter->bank);
    fy_free(bank);
    return status;
}

ferry_status fy_channelizer_filter_create(ferry_device *device, const fy_bank_layout *layout,
                                          const float *taps, int64_t count, fy_filter **filter)
{
    fy_filter *made = fy_alloc_zeroed(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    atomic_init(&made->references, 1);
    made->tap_count = count;
    made->branch_taps = fy_channelizer_bank_window(layout, count) / layout->channels;
    made->taps = fy_alloc(count, sizeof *taps);

    ferry_status status = FERRY_ERROR_MEMORY;
    if (made->taps) {
        memcpy(made->taps, taps, (size_t)count * sizeof *taps);
        status = upload_bank(device, layout, made);
    }
    if (status == FERRY_OK)
        *filter = made;
    else
        fy_channelizer_settings_release(&(fy_settings){.filter = made});
    return status;
}

ferry_status fy_channelizer_select_check(int64_t channels, const int64_t *select, int64_t count)
{
    FY_REQUIRE(select || count == 0, "select is NULL, but its count is %" PRId64, count);
    FY_REQUIRE(!select || count > 0, "select has a count of %" PRId64 "; it must be at least 1",
               count);
    if (count > FERRY_MAX_CHANNELS)
        return FY_FAIL(FERRY_ERROR_LIMIT, "select has %" PRId64 " entries; the limit is %d", count,
                       FERRY_MAX_CHANNELS);
    for (int64_t i = 0; i < count; i++)
        FY_REQUIRE(select[i] >= 0 && select[i] < channels,
                   "select names channel %" PRId64 ", but the channels run from 0 to %" PRId64,
                   select[i], channels - 1);
    return FERRY_OK;
}

static ferry_status fill_selection(ferry_device *device, int64_t channels, const int64_t *select,
                                   fy_selection *selection)
{
    selection->channels = fy_alloc(selection->count, sizeof *select);
    if (!selection->channels)
        return FERRY_ERROR_MEMORY;
    bool whole = selection->count == channels;
    for (int64_t i = 0; i < selection->count; i++) {
        selection->channels[i] = select ? select[i] : i;
        whole = whole && selection->channels[i] == i;
    }
    if (whole)
        return FERRY_OK;
    return fy_buffer_create_from(device, select, selection->count * (int64_t)sizeof *select,
                                 &selection->table);
}

ferry_status fy_channelizer_selection_create(ferry_device *device, int64_t channels,
                                             const int64_t *select, int64_t count,
                                             fy_selection **selection)
{
    fy_selection *made = fy_alloc_zeroed(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    atomic_init(&made->references, 1);
    made->count = select ? count : channels;

    ferry_status status = fill_selection(device, channels, select, made);
    if (status == FERRY_OK)
        *selection = made;
    else
        fy_channelizer_settings_release(&(fy_settings){.selection = made});
    return status;
}

fy_settings fy_channelizer_settings_retain(fy_settings settings)
{
    atomic_fetch_add(&settings.filter->references, 1);
    atomic_fetch_add(&settings.selection->references, 1);
    return settings;
}

void fy_channelizer_settings_release(fy_settings *settings)
{
    fy_filter *filter = settings->filter;
    if (filter && atomic_fetch_sub(&filter->references, 1) == 1) {
        ferry_buffer_destroy(filter->bank);
        fy_free(filter->taps);
        fy_free(filter);
    }
    fy_selection *selection = settings->selection;
    if (selection && atomic_fetch_sub(&selection->references, 1) == 1) {
        ferry_buffer_destroy(selection->table);
        fy_free(selection->channels);
        fy_free(selection);
    }
    *settings = (fy_settings){0};
}
