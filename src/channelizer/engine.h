/* The arithmetic of a channelizer, which cpu/engine.c and gpu/engine.c each supply.
 *
 * Frame n reads the L samples that end at t, as rows of M. Multiplying by the bank and summing
 * down the columns gives one value for each branch. The definition's exponent depends only on a
 * sample's index modulo M, so once these are turned by ((n + 2) D + 1) mod M places, their DFT is
 * the frame.
 *
 * A branch is always summed from its oldest sample to its newest, whichever loop does it. That is
 * why no result depends on where the stream was cut.
 */
#ifndef FY_CHANNELIZER_ENGINE_H
#define FY_CHANNELIZER_ENGINE_H

#include "channelizer/settings.h"
#include "job/engine.h"
#include "job/samples.h"

/* A longer branch is summed in segments of this many taps, which bounds its rounding error. */
#define FY_SEGMENT_TAPS 256

/* Indices within a piece, and within its windows, fit in 32 bits. */
#define FY_MAX_PIECE_SAMPLES (1 << 28)

/* The latest samples of the stream, decoded, in a ring on the device: sample s is at s modulo the
 * ring's size. Each call writes only its own samples, so short calls stay cheap. */
typedef struct fy_history {
    ferry_buffer *ring;
    int64_t size; /* in samples: a power of two, or 0 with no ring */
} fy_history;

typedef struct fy_shape {
    int64_t channels;
    int64_t decimation;
} fy_shape;

/* A stretch of the stream. Its arrays are views of the device's own memory. */
typedef struct fy_piece {
    fy_settings settings;
    int64_t position; /* of its first sample */
    ferry_array samples;
    ferry_array output;   /* [outputs, frames], with exactly the frames that it completes */
    ferry_buffer *power;  /* NULL, or for each channel's sum of |y|^2, as M floats... */
    int64_t power_offset; /* ...this many bytes in */
} fy_piece;

typedef struct fy_channelizer_engine fy_channelizer_engine;

/* See job/engine.h. One thread at a time may use it. */
struct fy_channelizer_engine {
    /* Computes the frames of a piece that has some. */
    ferry_status (*run)(fy_channelizer_engine *engine, ferry_queue *queue,
                        const fy_history *history, const fy_piece *piece);
    /* Adds samples to the history, which has room for them. */
    ferry_status (*remember)(fy_channelizer_engine *engine, ferry_queue *queue, fy_history *history,
                             const ferry_array *samples, int64_t position);
    /* Fills a ring with the samples before `position` that `older` has, and zeroes before them. */
    ferry_status (*refill)(fy_channelizer_engine *engine, ferry_queue *queue, fy_history *history,
                           fy_history older, int64_t position);
    void (*destroy)(fy_channelizer_engine *engine);

    fy_bank_layout layout;
    int64_t slot_frames; /* enough to keep the device busy */
};

ferry_status fy_channelizer_cpu_create(ferry_device *device, fy_shape shape, ferry_type format,
                                       fy_channelizer_engine **engine);
ferry_status fy_channelizer_gpu_create(ferry_device *device, fy_shape shape, ferry_type format,
                                       fy_channelizer_engine **engine);

static inline int64_t fy_frames_between(fy_shape shape, int64_t position, int64_t samples)
{
    int64_t left_over = position % shape.decimation + samples % shape.decimation;
    return samples / shape.decimation + left_over / shape.decimation;
}

/* The first sample that a frame reads. */
static inline int64_t fy_frame_start(fy_shape shape, const fy_filter *filter, int64_t frame)
{
    return (frame + 1) * shape.decimation - filter->branch_taps * shape.channels;
}

static inline int64_t fy_frame_turn(fy_shape shape, int64_t frame)
{
    return ((frame + 2) * shape.decimation + 1) % shape.channels;
}

/* If D divides M, frames this far apart read the same samples but one row, and can share their
 * loads. Gives 0 if it does not, or if that is more than `most`. */
static inline int64_t fy_frame_step(fy_shape shape, int64_t most)
{
    int64_t step = shape.channels / shape.decimation;
    return step * shape.decimation == shape.channels && step <= most ? step : 0;
}

#endif
