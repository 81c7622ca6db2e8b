/* Tap design, and the checks that it shares with the channelizer. */
#ifndef FY_CHANNELIZER_DESIGN_H
#define FY_CHANNELIZER_DESIGN_H

#include <ferry/channelizer.h>

ferry_status fy_channelizer_channels_check(int64_t channels);

/* The caller frees *taps. */
ferry_status fy_channelizer_taps_design(const ferry_channelizer_design_options *options,
                                        float **taps, int64_t *count);

/* Hands taps to a caller who may only be asking how many there are. */
ferry_status fy_channelizer_taps_copy(const float *source, int64_t source_count, float *taps,
                                      int64_t capacity, int64_t *count);

/* About how many taps a design has, without making them. */
int64_t fy_channelizer_taps_expected(const ferry_channelizer_design_options *options);

#endif
