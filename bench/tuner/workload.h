/* What the tuner's benchmarks run: a tone in each channel, under noise. */
#ifndef BENCH_TUNER_WORKLOAD_H
#define BENCH_TUNER_WORKLOAD_H

#include "race.h"

FERRY_BEGIN_DECLS

#define INPUT_RATE 20000000
#define ATTENUATION 80
#define CHANNELS 100

typedef struct workload {
    ferry_tuner_channel channels[CHANNELS];
    ferry_array samples;
} workload;

/* The channels are all 12.5 kHz wide, or with `mixed`, from 3 kHz to 2 MHz. */
workload workload_create(bool mixed, ferry_type format, int64_t samples);

/* Whether `count` outputs are what `samples` samples should give a channel: enough of them, since a
 * peer may hold some back, and at their end its tone, at the right level and frequency. */
bool workload_check(const workload *load, int64_t channel, int64_t samples, const float *outputs,
                    int64_t count);

/* Ferry as a contender: a new stream, in one call. */
typedef struct tuning {
    const workload *load;
    ferry_tuner *tuner;
    ferry_array samples;
    ferry_array output;
    ferry_array host_output;
} tuning;

contender tuning_start(tuning *run, const char *name, const workload *load, ferry_device *device,
                       bool resident);
void tuning_end(tuning *run);

FERRY_END_DECLS

#endif
