/* The channelizer: splits a stream of samples into M evenly spaced channels.
 *
 * With decimation D, real taps h, t = nD + D - 1 and x = 0 before the start, frame n of channel k
 * is
 *
 *     y[k,n] = sum over m of h[m] * x[t-m] * exp(-2*pi*j * k * (t - m + D + 1) / M)
 *
 * Channel k is centred at k/M of the sample rate when 2k < M, else at (k-M)/M. N samples give
 * floor(N/D) frames, and on one device they are the same bits however the stream is cut up.
 * Real samples give only the channels from 0 to M / 2, since the others mirror them.
 *
 * There are two ways to feed it. ferry_channelizer_process takes arrays and blocks. The slot calls
 * are those of pipeline.h, with the same rules, and overlap transfers with compute:
 *
 *     producer:  acquire -> write samples in place -> submit   ...   finish
 *     consumer:  receive -> read frames in place -> release    ...   FERRY_END
 *
 * One producer thread and one consumer thread may work at once. Process, flush, enqueue, seek and
 * reset must not run beside either, or beside one another. Any thread may make any other call at
 * any time.
 */
#ifndef FERRY_CHANNELIZER_H
#define FERRY_CHANNELIZER_H

#include <ferry/array.h>
#include <ferry/pipeline.h>

FERRY_BEGIN_DECLS

typedef struct ferry_channelizer ferry_channelizer;

#define FERRY_MAX_CHANNELS 65536 /* also of a selection */
#define FERRY_MAX_TAPS 67108864

/* How the frames of a received slot are laid out. */
typedef enum ferry_channelizer_order {
    FERRY_FRAME_MAJOR = 0,   /* the channels of one frame lie together */
    FERRY_CHANNEL_MAJOR = 1, /* the frames of one channel lie together */
} ferry_channelizer_order;

typedef struct ferry_channelizer_options {
    size_t size;
    int64_t channels;   /* M; required */
    int64_t decimation; /* D, from 1 to M; default M, or M / 2 with keep_edges */

    /* Default: those of ferry_channelizer_design, at this attenuation. */
    const float *taps;
    int64_t tap_count;
    double attenuation;
    /* Remember enough samples for ferry_channelizer_set_taps to switch to this many taps without
     * a transient. Default: as many as the longest taps so far. */
    int64_t max_tap_count;

    /* Output i is channel select[i], in any order and with any repeats. Only these are
     * downloaded. Default: every channel, in order. */
    const int64_t *select;
    int64_t select_count;

    /* The slots. By default their size suits the device and there are 4. */
    int64_t slot_samples; /* lowered if the device's buffers cannot hold as many */
    int64_t slots;        /* at most 64 */
    /* FERRY_CF32 (the default), FERRY_CI16, FERRY_CI8 or FERRY_CU8. Or, for a stream of real
     * samples, FERRY_FLOAT32, FERRY_INT16, FERRY_INT8 or FERRY_UINT8, which scale alike. */
    ferry_type format;
    ferry_channelizer_order order;

    bool measure_power; /* for ferry_channelizer_get_power */
    uint8_t reserved[7];

    /* For "auto": the stream's samples and calls, or its rate and max_latency (plan.h). Without
     * it, the channelizer is on "cpu". */
    const struct ferry_workload *workload;

    /* Frames are y * gain, as FERRY_CF32 (the default), FERRY_CI16 or FERRY_CI8. Integers are
     * rounded to the nearest and saturate; see ferry_channelizer_get_clipped. */
    double gain; /* default 1 */
    ferry_type output_format;

    /* Design taps that are flat past the channels' edges, so that no signal falls between two
     * channels. It needs D below M. */
    bool keep_edges;
    uint8_t reserved_2[3];

    /* Moves every channel up by this many spacings, from -1 to 1: the definition's k becomes
     * k + offset. */
    double offset;
} ferry_channelizer_options;

/* How things stand for the next sample. */
typedef struct ferry_channelizer_info {
    size_t size;
    int64_t channels;
    int64_t decimation;
    int64_t tap_count;
    int64_t outputs;  /* the selected channels */
    int64_t position; /* the next sample's index in the stream; its frame is position / D */
    int64_t slot_samples;
    int64_t slots;
    ferry_type format;
    ferry_channelizer_order order;
    int64_t available_channels; /* M, or M / 2 + 1 for real samples */
    int64_t tail;               /* the zeros that would push every sample out of the filter */
    ferry_type output_format;
    uint8_t reserved[4];
} ferry_channelizer_info;

FERRY_API ferry_status ferry_channelizer_create(ferry_device *device,
                                                const ferry_channelizer_options *options,
                                                ferry_channelizer **channelizer);
FERRY_API void ferry_channelizer_destroy(ferry_channelizer *channelizer);

FERRY_API ferry_device *
ferry_channelizer_device(const ferry_channelizer *channelizer); /* borrowed */
FERRY_API ferry_status ferry_channelizer_get_info(ferry_channelizer *channelizer,
                                                  ferry_channelizer_info *info);

/* ---- Arrays ---- */

/* How many frames the next `samples` samples will complete. */
FERRY_API int64_t ferry_channelizer_frames(ferry_channelizer *channelizer, int64_t samples);

/* Takes the next samples of the stream and writes the frames that they complete.
 *
 * `samples` has one axis and any type that is complex if the format is, and real if not. `output`
 * has the output format and the shape [outputs, at least ferry_channelizer_frames]; its strides
 * make it frame-major, which is the faster, or channel-major. Each may be resident; they must not
 * overlap. No slot may be held or in flight.
 *
 * `progress` counts samples, and `frames` receives the number written; either may be NULL. A call
 * that is stopped has consumed the samples up to the info's position, and written their frames.
 * One that fails part of the way through on a GPU leaves the channelizer cancelled. */
FERRY_API ferry_status ferry_channelizer_process(ferry_channelizer *channelizer,
                                                 const ferry_array *samples,
                                                 const ferry_array *output,
                                                 const ferry_progress *progress, int64_t *frames);

/* Ends the stream: writes the frames that the filter still holds, as if the info's `tail` of zeros
 * followed, and then starts a new stream at position 0. The levels are kept. */
FERRY_API ferry_status ferry_channelizer_flush(ferry_channelizer *channelizer,
                                               const ferry_array *output, int64_t *frames);

/* The same two for resident arrays: the work is ordered on `queue`, and after the channelizer's
 * earlier work on any queue, and the call returns at once. */
FERRY_API ferry_status ferry_channelizer_enqueue(ferry_channelizer *channelizer, ferry_queue *queue,
                                                 const ferry_array *samples,
                                                 const ferry_array *output, int64_t *frames);
FERRY_API ferry_status ferry_channelizer_enqueue_flush(ferry_channelizer *channelizer,
                                                       ferry_queue *queue,
                                                       const ferry_array *output, int64_t *frames);

/* ---- Slots ---- */

/* The frames that one submission completed, which may be none. Valid until the release. */
typedef struct ferry_channelizer_result {
    size_t size;
    /* I and Q of output i in frame n are at data + 2 * (i * output_stride + n * frame_stride).
     * There are no gaps, and the stride along the order's minor axis is 1. */
    const float *data; /* NULL unless the output format is FERRY_CF32 */
    int64_t outputs;
    int64_t frames;
    int64_t output_stride;
    int64_t frame_stride;
    const int64_t *select; /* the channel of each output */
    int64_t first_frame;   /* indices in the stream */
    int64_t first_sample;
    int64_t samples; /* as given to submit */
    uint64_t tag;
    const void *values; /* as `data`, in any output format */
} ferry_channelizer_result;

/* Waits for a free slot, with room for the info's slot_samples in its format. */
FERRY_API ferry_status ferry_channelizer_acquire(ferry_channelizer *channelizer, double timeout,
                                                 ferry_slot *slot);

/* Sends the first `samples` of the slot on their way. Any number will do, so submitting early
 * bounds the latency of a slow source and changes no result. */
FERRY_API ferry_status ferry_channelizer_submit(ferry_channelizer *channelizer, int64_t samples,
                                                uint64_t tag);

/* Likewise, but the samples are zeros, whatever the slot holds, and nothing is uploaded. This
 * fills a gap in a stream, or empties the filter if repeated until the info's `tail` is 0. */
FERRY_API ferry_status ferry_channelizer_submit_zeros(ferry_channelizer *channelizer,
                                                      int64_t samples, uint64_t tag);

FERRY_API ferry_status ferry_channelizer_finish(ferry_channelizer *channelizer);
FERRY_API ferry_status ferry_channelizer_receive(ferry_channelizer *channelizer, double timeout,
                                                 ferry_channelizer_result *result);
FERRY_API ferry_status ferry_channelizer_release(ferry_channelizer *channelizer);

/* Until a reset or a seek, the calls that take arrays give FERRY_CANCELLED too. */
FERRY_API void ferry_channelizer_cancel(ferry_channelizer *channelizer);

/* On a GPU, host arrays cross in blocks, each of which counts as a slot. */
FERRY_API ferry_status ferry_channelizer_get_counters(ferry_channelizer *channelizer,
                                                      ferry_pipeline_counters *counters);

/* ---- Starting again ---- */

/* Drops all that is in flight, undoes a finish or a cancel, clears the power and all counts, and
 * starts a new stream with the same taps and selection. */
FERRY_API ferry_status ferry_channelizer_reset(ferry_channelizer *channelizer);

/* Likewise, but the next sample has index `position`, at most 2^62. `before` holds the samples that
 * lead up to it, as ferry_channelizer_process takes them; earlier ones, or all if it is NULL, count
 * as zero. Given tap_count - 1 of them, the frames that follow equal those of an unbroken stream.
 * If it fails after dropping the old stream, the channelizer is left cancelled. */
FERRY_API ferry_status ferry_channelizer_seek(ferry_channelizer *channelizer, int64_t position,
                                              const ferry_array *before);

/* ---- Changes while running ----
 *
 * Each applies from the next submit or process call; what is in flight is not touched. */

/* Samples older than the channelizer remembers (see max_tap_count) count as zero. */
FERRY_API ferry_status ferry_channelizer_set_taps(ferry_channelizer *channelizer, const float *taps,
                                                  int64_t count);

/* Gives their number, and unless `taps` is NULL copies them, if `capacity` is enough. */
FERRY_API ferry_status ferry_channelizer_get_taps(ferry_channelizer *channelizer, float *taps,
                                                  int64_t capacity, int64_t *count);

/* As in the options; NULL and 0 select every channel. */
FERRY_API ferry_status ferry_channelizer_set_select(ferry_channelizer *channelizer,
                                                    const int64_t *select, int64_t count);

/* ---- Levels. Both calls wait for what was enqueued. ---- */

/* Writes the mean of |y[k,n]|^2 for each available channel, selected or not, over the frames
 * processed or received since the last `restart`; zeroes if there were none. The gain has no part
 * in it. `frames`, which may be NULL, receives their number. Needs the option measure_power. */
FERRY_API ferry_status ferry_channelizer_get_power(ferry_channelizer *channelizer, bool restart,
                                                   double *power, int64_t *frames);

/* How many of the values processed or received since the last `restart` had an I or a Q that did
 * not fit the output format. A NaN counts, and is written as 0. */
FERRY_API ferry_status ferry_channelizer_get_clipped(ferry_channelizer *channelizer, bool restart,
                                                     int64_t *count);

/* ---- Tap design ---- */

typedef struct ferry_channelizer_design_options {
    size_t size;
    int64_t channels;   /* required */
    double attenuation; /* of the stop band, in dB, from 10 to 140; default 100 */
    double pass_edge;   /* in channel spacings; default 0.4 */
    double stop_edge;   /* default 0.6 */
} ferry_channelizer_design_options;

/* A linear-phase low-pass filter with unit gain at DC, which is measured to meet the attenuation.
 * Gives the number of taps, and unless `taps` is NULL writes them, if `capacity` is enough. */
FERRY_API ferry_status ferry_channelizer_design(const ferry_channelizer_design_options *options,
                                                float *taps, int64_t capacity, int64_t *count);

/* How many spacings of rate / channels a channel's centre lies above the input's: from
 * -channels / 2 up. */
static inline int64_t ferry_channel_offset(int64_t channels, int64_t channel)
{
    return 2 * channel < channels ? channel : channel - channels;
}

FERRY_END_DECLS

#endif
