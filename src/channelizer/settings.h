/* What may change while a channelizer runs. Each setting is read-only and counts its references,
 * so a slot in flight keeps the ones that it was submitted with. */
#ifndef FY_CHANNELIZER_SETTINGS_H
#define FY_CHANNELIZER_SETTINGS_H

#include <ferry/channelizer.h>

#include <stdatomic.h>

/* How a device wants its taps. They are reversed, padded in front with zeroes and cut into rows of
 * M. The bank holds `width` branches of every row, and then the next `width`. */
typedef struct fy_bank_layout {
    int64_t channels;
    int64_t width;
    int64_t copies;       /* of each tap, side by side */
    int64_t row_multiple; /* the rows are padded to this */
    int64_t units;        /* the taps are divided by this power of two */
} fy_bank_layout;

typedef struct fy_filter {
    atomic_long references;
    float *taps; /* as they were given */
    int64_t tap_count;
    int64_t branch_taps; /* the bank's rows */
    ferry_buffer *bank;
} fy_filter;

typedef struct fy_selection {
    atomic_long references;
    int64_t *channels;
    int64_t count;
    ferry_buffer *table; /* the same on the device; NULL if it is every channel in order */
} fy_selection;

typedef struct fy_settings {
    fy_filter *filter;
    fy_selection *selection;
} fy_settings;

/* The samples that one frame reads. */
int64_t fy_channelizer_bank_window(const fy_bank_layout *layout, int64_t tap_count);

ferry_status fy_channelizer_taps_check(const float *taps, int64_t count);
ferry_status fy_channelizer_select_check(int64_t channels, const int64_t *select, int64_t count);

/* These two take what has passed those checks. */
ferry_status fy_channelizer_filter_create(ferry_device *device, const fy_bank_layout *layout,
                                          const float *taps, int64_t count, fy_filter **filter);
ferry_status fy_channelizer_selection_create(ferry_device *device, int64_t channels,
                                             const int64_t *select, int64_t count,
                                             fy_selection **selection);

fy_settings fy_channelizer_settings_retain(fy_settings settings);

/* Either member may be NULL, and both are afterwards. */
void fy_channelizer_settings_release(fy_settings *settings);

#endif
