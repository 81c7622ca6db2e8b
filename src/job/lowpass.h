/* Linear-phase low-pass filters with unit gain at DC, which are measured to meet an attenuation. */
#ifndef FY_JOB_LOWPASS_H
#define FY_JOB_LOWPASS_H

#include <ferry/base.h>

#define FY_LOWPASS_MAX_TAPS (1 << 26)

/* In cycles a sample, with 0 < pass < stop. */
typedef struct fy_band {
    double pass;
    double stop;
} fy_band;

/* Fails unless the attenuation, in dB, is one that can be designed for. */
ferry_status fy_lowpass_check(double attenuation);

/* The count is odd. The caller frees *taps. */
ferry_status fy_lowpass_design(double attenuation, fy_band edges, float **taps, int64_t *count);

/* About how many taps that gives, without making them. */
int64_t fy_lowpass_expected(double attenuation, fy_band edges);

#endif
