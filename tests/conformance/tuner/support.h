/* What the tuner's tests share. */
#ifndef CONFORMANCE_TUNER_SUPPORT_H
#define CONFORMANCE_TUNER_SUPPORT_H

#include <complex.h>

#include "harness.h"

#define COUNT(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))

/* At this rate, blocks are as short as they get. */
#define LOW_RATE 250000

/* Options for the channels of an array. */
#define TUNING(input_rate, list, ...)                                         \
    FERRY_INIT(ferry_tuner_options, .rate = (input_rate), .channels = (list), \
               .channel_count = COUNT(list), __VA_ARGS__)

/* A channel's outputs, gathered from any number of calls. */
typedef struct tuned {
    char *bytes;
    int64_t count;
} tuned;

ferry_tuner *tuner_open(test *t, ferry_tuner_options options);
ferry_tuner_channel_info tuner_channel(const ferry_tuner *tuner, int64_t index);

/* Packed arrays of one axis, in test_alloc's memory. */
ferry_array tuner_array(ferry_type type, int64_t count);
ferry_array tuner_noise(test *t, ferry_type type, int64_t count);
ferry_array tuner_slice(ferry_array samples, int64_t first, int64_t count);

/* What one of their elements stands for. */
double complex tuner_value(const ferry_array *samples, int64_t index);

/* Room for `samples` more samples, and a flush, of each channel. */
tuned *tuner_make_room(const ferry_tuner *tuner, int64_t samples);

/* Processes `samples`, or flushes if that is NULL, and adds to each channel's outputs. */
void tuner_feed(ferry_tuner *tuner, const ferry_array *samples, tuned *channels);

/* All of those: a new tuner's outputs for these samples and then a flush. */
tuned *tuner_run(test *t, ferry_tuner_options options, ferry_array samples);

static inline double complex tuned_at(tuned channel, int64_t index)
{
    return ((const float complex *)channel.bytes)[index];
}

/* The two hold the same cf32 outputs, to the bit. */
void tuner_check_same(tuned got, tuned wanted);

#endif
