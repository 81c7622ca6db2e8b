/* The channelizer's workload: noise, through a low-pass filter of 16 taps a branch. */
#ifndef BENCH_CHANNELIZER_WORKLOAD_H
#define BENCH_CHANNELIZER_WORKLOAD_H

#include <complex.h>

#include "race.h"

#define BRANCH_TAPS 16

typedef struct workload {
    int64_t channels;
    int64_t decimation;
    int64_t frames;
    float *taps;
    ferry_array samples;
    ferry_array output; /* frame-major */
} workload;

/* As many whole frames as `samples` make. */
workload workload_create(int64_t channels, int64_t decimation, ferry_type format, int64_t samples);
void workload_destroy(workload *load);

ferry_channelizer_options workload_options(const workload *load);

/* The definition, in double. */
double complex workload_value(const workload *load, int64_t channel, int64_t frame);

/* Whether a sample of the first `frames` frames is within 1e-5 of `wanted`, relative to the peak.
 * It wipes them, so that the next contender cannot pass on these. */
bool workload_check(const workload *load, int64_t frames,
                    double complex (*wanted)(const workload *, int64_t, int64_t));

/* Ferry's blocking call, as a contender. The check is of its first run, and later ones go on with
 * the stream. */
typedef struct blocking_call {
    const workload *load;
    ferry_channelizer *channelizer;
    ferry_array samples;
    ferry_array output;
} blocking_call;

contender blocking_call_start(blocking_call *call, const char *name, const workload *load,
                              ferry_device *device, bool resident);
void blocking_call_end(blocking_call *call);

#endif
