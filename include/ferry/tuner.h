/* The tuner: takes any channels out of a stream of samples, each at its own frequency, bandwidth
 * and rate.
 *
 * With an input x at `rate`, which is 0 before its start, output m of a channel is
 *
 *     y[m] = sum over n of g(m / output_rate - delay - n / rate)
 *                          * x[n] * exp(-2*pi*j * offset * n / rate)
 *
 * where g is a symmetric low-pass filter. Its gain is within 0.1 dB of one up to half the
 * bandwidth, and is down by the attenuation from three quarters of the bandwidth on. So are spurs,
 * and aliases that fall within the bandwidth.
 *
 * N samples give ceil(N * output_rate / rate) outputs. On one device they are the same bits however
 * the stream is cut up, and whichever other channels there are.
 *
 * One thread at a time may use a tuner. A progress callback may ask for its info, its channels and
 * ferry_tuner_count; other work on it from there gives FERRY_ERROR_UNSUPPORTED.
 */
#ifndef FERRY_TUNER_H
#define FERRY_TUNER_H

#include <ferry/array.h>
#include <ferry/queue.h>

FERRY_BEGIN_DECLS

typedef struct ferry_tuner ferry_tuner;

#define FERRY_MAX_TUNER_CHANNELS 65536

/* In hertz. All of the bandwidth must lie within half the input's rate of its centre. A real input
 * has its centre at 0, and below that lies the mirror image of what is above. */
typedef struct ferry_tuner_channel {
    double offset;
    double bandwidth;
    int64_t rate; /* of its output: at least 1.25 times the bandwidth; default twice it */
} ferry_tuner_channel;

typedef struct ferry_tuner_options {
    size_t size;
    double rate; /* of the input, in hertz, from 1 to 10^11; required */
    const ferry_tuner_channel *channels;
    int64_t channel_count; /* may be 0 */
    double attenuation;    /* in dB, from 10 to 130; default 80 */

    /* FERRY_CF32 (the default), FERRY_CI16, FERRY_CI8 or FERRY_CU8; or for a real input
     * FERRY_FLOAT32, FERRY_INT16, FERRY_INT8 or FERRY_UINT8, which scale as their complex kin. */
    ferry_type format;
    /* FERRY_CF32 (the default), or FERRY_CI16 or FERRY_CI8, which are rounded and saturated. */
    ferry_type output_format;
    double gain; /* multiplies every output; default 1 */

    /* For "auto": the stream's samples and calls, or its rate and max_latency (plan.h). Without
     * it, the tuner is on "cpu". */
    const struct ferry_workload *workload;
} ferry_tuner_options;

typedef struct ferry_tuner_info {
    size_t size;
    double rate;
    double attenuation;
    int64_t channel_count;
    int64_t position; /* the next sample's index in the stream */
    ferry_type format;
    ferry_type output_format;
} ferry_tuner_info;

typedef struct ferry_tuner_channel_info {
    size_t size;
    ferry_tuner_channel channel; /* with its rate written out */
    double delay;                /* in seconds */
    int64_t position;            /* its next output's m */
} ferry_tuner_channel_info;

FERRY_API ferry_status ferry_tuner_create(ferry_device *device, const ferry_tuner_options *options,
                                          ferry_tuner **tuner);
FERRY_API void ferry_tuner_destroy(ferry_tuner *tuner);

/* Checks one channel against the options' rate, format and attenuation, as create and add do. Its
 * message does not number the channel, so the caller can name it. */
FERRY_API ferry_status ferry_tuner_check_channel(const ferry_tuner_options *options,
                                                 const ferry_tuner_channel *channel);

FERRY_API ferry_device *ferry_tuner_device(const ferry_tuner *tuner); /* borrowed */
FERRY_API ferry_status ferry_tuner_get_info(const ferry_tuner *tuner, ferry_tuner_info *info);
FERRY_API ferry_status ferry_tuner_get_channel(const ferry_tuner *tuner, int64_t index,
                                               ferry_tuner_channel_info *info);

/* ---- The stream ---- */

/* In place of a number of samples: the flush. */
#define FERRY_TUNER_FLUSH (-1)

/* How many outputs the next `samples` samples will give in all. Unless it is NULL, `counts`
 * receives the number for each channel. */
FERRY_API int64_t ferry_tuner_count(const ferry_tuner *tuner, int64_t samples, int64_t *counts);

/* Takes the next samples of the stream, and writes the outputs of channel 0, then those of
 * channel 1, and so on.
 *
 * `samples` has one axis, and any type that is real if the tuner's format is and complex if not.
 * `output` has one axis, no gaps, the output format and at least ferry_tuner_count elements. Each
 * may be resident; they must not overlap.
 *
 * `progress`, which may be NULL, counts samples. A call that it stops has taken the samples up to
 * the info's position, and written their outputs where the whole call would have. After a failure
 * of the device or of memory, the stream's calls give FERRY_CANCELLED until a reset or a seek. */
FERRY_API ferry_status ferry_tuner_process(ferry_tuner *tuner, const ferry_array *samples,
                                           const ferry_array *output,
                                           const ferry_progress *progress);

/* Ends the stream: writes the outputs that the filters still hold, as if zeroes followed, and then
 * starts a new stream at position 0. A stream with no samples has none. */
FERRY_API ferry_status ferry_tuner_flush(ferry_tuner *tuner, const ferry_array *output);

/* The same two for resident arrays: the work is ordered on `queue`, and after the tuner's earlier
 * work on any queue, and the call returns at once. */
FERRY_API ferry_status ferry_tuner_enqueue(ferry_tuner *tuner, ferry_queue *queue,
                                           const ferry_array *samples, const ferry_array *output);
FERRY_API ferry_status ferry_tuner_enqueue_flush(ferry_tuner *tuner, ferry_queue *queue,
                                                 const ferry_array *output);

/* Starts a new stream with the same channels. The count of clipped outputs is kept. */
FERRY_API ferry_status ferry_tuner_reset(ferry_tuner *tuner);

/* Likewise, but the next sample has index `position`, at most 2^52. Earlier ones count as zero. */
FERRY_API ferry_status ferry_tuner_seek(ferry_tuner *tuner, int64_t position);

/* How many outputs since the last `restart` had an I or a Q that did not fit the output format. A
 * NaN counts, and is written as 0. It waits for queued work. */
FERRY_API ferry_status ferry_tuner_get_clipped(ferry_tuner *tuner, bool restart, int64_t *count);

/* ---- Changes while running ----
 *
 * Each applies from the next sample, and changes no bit of any other channel. After twice its
 * delay, a new or moved channel is as it would be if it had always been there. */

/* Adds channels after the last. */
FERRY_API ferry_status ferry_tuner_add(ferry_tuner *tuner, const ferry_tuner_channel *channels,
                                       int64_t count);

/* Gives a channel a new offset. Its outputs go on without a gap. */
FERRY_API ferry_status ferry_tuner_move(ferry_tuner *tuner, int64_t index, double offset);

/* The channels after it move down one place. */
FERRY_API ferry_status ferry_tuner_remove(ferry_tuner *tuner, int64_t index);

FERRY_END_DECLS

#endif
