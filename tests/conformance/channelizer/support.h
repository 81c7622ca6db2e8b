/* What the channelizer's tests share: random streams, and the definition to hold them to. */
#ifndef CONFORMANCE_CHANNELIZER_SUPPORT_H
#define CONFORMANCE_CHANNELIZER_SUPPORT_H

#include "harness.h"

typedef struct bank_shape {
    int64_t channels;
    int64_t decimation;
    ferry_type format;
} bank_shape;

/* Each shape costs a device a compilation, so most tests keep to these. */
#define FUSED_SHAPE ((bank_shape){64, 64, FERRY_CI16})
#define OVERSAMPLED_SHAPE ((bank_shape){12, 6, FERRY_CF32})
#define UNEVEN_SHAPE ((bank_shape){35, 8, FERRY_CU8})
#define PRIME_SHAPE ((bank_shape){67, 67, FERRY_CI8})
#define REAL_SHAPE ((bank_shape){40, 20, FERRY_INT16})

/* So does each number of taps a branch, so most keep to this too. */
#define BRANCH_TAPS 3

/* Any number of taps up to `most` a branch; on a device, one that makes BRANCH_TAPS. */
int64_t trial_tap_count(test *t, bank_shape shape, int64_t most);

/* A channelizer's options, and a stream for it. */
typedef struct trial {
    ferry_channelizer_options options;
    ferry_array samples;
    int64_t frames;
} trial;

/* Random taps, and random samples that make `frames` frames and part of another. */
trial trial_create(test *t, bank_shape shape, int64_t tap_count, int64_t frames);
float *trial_random_taps(test *t, int64_t count);
ferry_channelizer *trial_open(ferry_device *device, const trial *given);

/* The samples from `first` up to `end`. */
ferry_array trial_samples(const trial *given, int64_t first, int64_t end);

/* Room for all the frames, with its strides written out. */
ferry_array trial_output(const trial *given, ferry_channelizer_order order);

/* Feeds samples `first` to `end` in one call, and puts their frames in their place in `output`. */
void trial_feed(const trial *given, ferry_channelizer *channelizer, int64_t first, int64_t end,
                const ferry_array *output);

/* The whole stream through a new channelizer, in one call. */
ferry_array trial_run(ferry_device *device, const trial *given);

/* The same array, packed and row-major on the device; and such an array back on the host. */
ferry_array trial_upload(test *t, const ferry_array *host);
void trial_download(const ferry_array *resident, const ferry_array *host);

void *frame_bytes(const ferry_array *output, int64_t row, int64_t frame);
float *frame_value(const ferry_array *output, int64_t row, int64_t frame);

/* Frames `first` to `end` are within 1e-5 of the definition, relative to the peak. Where checking
 * them all would be slow, it checks both ends and a random part of the rest. */
void check_definition(test *t, const trial *given, const ferry_array *output, int64_t first,
                      int64_t end);

void check_same_bits(const ferry_array *got, const ferry_array *wanted, int64_t first, int64_t end);

#endif
