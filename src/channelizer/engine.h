/* The arithmetic of a channelizer, which cpu/engine.c and gpu/engine.c each supply.
 *
 * Frame n reads the L samples that end at t, as rows of M. Multiplying by the bank and summing
 * down the columns gives one value for each branch. The definition's exponent depends only on a
 * sample's index modulo M, so once these are turned by ((n + 2) D + 1) mod M places, their DFT is
 * the frame.
 *
 * A branch is always summed from its oldest sample to its newest, whichever loop does it. That is
 * why no result depends on where the stream was cut.
 *
 * Real samples stay real through the filter when M is even. Their M sums then go through a DFT of
 * half the length as M / 2 complex points, whose spectrum is unfolded into channels 0 to M / 2.
 * Other real samples, and all those of a grid with an offset, are made complex as they are read.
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

/* The latest samples of the stream, as the filter takes them, in a ring on the device: sample s is
 * at s modulo the ring's size. Each call writes only its own samples, so short calls stay cheap. */
typedef struct fy_history {
    ferry_buffer *ring;
    int64_t size; /* in samples: a power of two, or 0 with no ring */
} fy_history;

typedef struct fy_shape {
    int64_t channels;
    int64_t decimation;
} fy_shape;

/* All that is fixed about what a channelizer computes. */
typedef struct fy_spec {
    fy_shape shape;
    ferry_type format;
    ferry_channelizer_order order;
    fy_encoding encoding;
    int64_t available; /* channels */
    int64_t parts;     /* of a sample as the filter takes it: 1 if it stays real, else 2 */
    uint64_t mix_step; /* the grid's offset, in 2^-64 of a cycle a sample */
} fy_spec;

/* What is added up as frames are made. Zero bytes are an empty one. */
typedef struct fy_tally {
    uint64_t clipped;
    /* If it is measured, each available channel's sum of |y|^2. One float would stop growing, so
     * this is the first less the second, as in Kahan's summation. */
    float power[][2];
} fy_tally;

/* A stretch of the stream. Its arrays are views of the device's own memory. */
typedef struct fy_piece {
    fy_settings settings;
    int64_t position; /* of its first sample */
    ferry_array samples;
    bool silent;        /* its samples are zeros, and have no memory */
    ferry_array output; /* [outputs, frames], with exactly the frames that it completes */
    bool measures_power;
    ferry_buffer *tally;  /* NULL if there is nothing to add up, else it has an fy_tally... */
    int64_t tally_offset; /* ...this many bytes in */
} fy_piece;

typedef struct fy_channelizer_engine fy_channelizer_engine;

/* See job/engine.h. One thread at a time may use it. */
struct fy_channelizer_engine {
    /* Compiles ahead what new taps will need. Unlike the rest, any thread may call it. */
    ferry_status (*prepare)(const fy_channelizer_engine *engine, int64_t tap_count);
    /* Computes the frames of a piece that has some. */
    ferry_status (*run)(fy_channelizer_engine *engine, ferry_queue *queue,
                        const fy_history *history, const fy_piece *piece);
    /* Adds a piece's samples to the history, which has room for them. */
    ferry_status (*remember)(fy_channelizer_engine *engine, ferry_queue *queue, fy_history *history,
                             const fy_piece *piece);
    /* Fills a ring with the samples before `position` that `older` has, and zeroes before them. */
    ferry_status (*refill)(fy_channelizer_engine *engine, ferry_queue *queue, fy_history *history,
                           fy_history older, int64_t position);
    /* Empties a tally of `bytes` that is `offset` bytes into a buffer. */
    ferry_status (*clear)(fy_channelizer_engine *engine, ferry_queue *queue, ferry_buffer *tally,
                          int64_t offset, int64_t bytes);
    void (*destroy)(fy_channelizer_engine *engine);

    fy_bank_layout layout;
    int64_t slot_frames; /* enough to keep the device busy */
};

ferry_status fy_channelizer_cpu_create(ferry_device *device, const fy_spec *spec,
                                       fy_channelizer_engine **engine);
ferry_status fy_channelizer_gpu_create(ferry_device *device, const fy_spec *spec,
                                       fy_channelizer_engine **engine);

/* Those of real samples above M / 2 would only mirror the others. */
static inline int64_t fy_available_channels(int64_t channels, ferry_type format)
{
    return fy_sample_is_real(format) ? channels / 2 + 1 : channels;
}

/* Of a sample as the filter takes it. */
static inline int64_t fy_spec_sample_bytes(const fy_spec *spec)
{
    return spec->parts * (int64_t)sizeof(float);
}

/* The length of the DFT. */
static inline int64_t fy_spec_points(const fy_spec *spec)
{
    return spec->shape.channels * spec->parts / 2;
}

/* How far back the offset turns the sample at `position`, in 2^-64 of a cycle. */
static inline uint64_t fy_spec_mix_phase(const fy_spec *spec, int64_t position)
{
    return spec->mix_step * (uint64_t)(position + spec->shape.decimation + 1);
}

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

/* If D divides M, the step is M / D. Frame n + step then reads the rows of frame n, less the oldest
 * and with one new one, so the two can share their loads. Gives 0 if D does not divide M, or if the
 * step is more than `most`. */
static inline int64_t fy_frame_step(fy_shape shape, int64_t most)
{
    int64_t step = shape.channels / shape.decimation;
    return step * shape.decimation == shape.channels && step <= most ? step : 0;
}

#endif
