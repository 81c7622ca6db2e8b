/* The arithmetic of a tuner, which cpu/engine.c and gpu/engine.c each supply. It has two stages.
 *
 * The first is overlap-save, and all channels share its cost. Each block of the input is
 * transformed once. A channel takes the bins around its centre, its band, weights them, and
 * transforms them back at a lower rate. The ends, which the overlap has spoiled, are dropped. The
 * rest is mixed down by the part of the offset that whole bins missed, and goes into a ring.
 *
 * The second is a polyphase resampler, which reads the ring at the channel's own rate. For a narrow
 * channel it is also the sharp filter. That keeps the blocks short: they need only overlap by the
 * length of a coarse filter, however narrow the channels are.
 *
 * Blocks lie at fixed places in the stream, and every phase and time is a function of an index. The
 * resampler stays a whole hop behind, so it never needs a block that is incomplete. That is why no
 * result depends on where the stream was cut.
 */
#ifndef FY_TUNER_ENGINE_H
#define FY_TUNER_ENGINE_H

#include "device/call.h"
#include "job/engine.h"
#include "job/samples.h"
#include "tuner/bank.h"

/* A longer filter is summed in segments of this many taps, which bounds its rounding error. */
#define FY_TUNER_SEGMENT_TAPS 512

/* A stretch of the stream, within the bank's limits. Its arrays are views of the device's own
 * memory. */
typedef struct fy_tuner_piece {
    int64_t position;
    ferry_array samples; /* with neither data nor a buffer, they are zeroes */
    ferry_array output;
    const fy_tuner_span *spans; /* one for each channel, on the host */
    int64_t outputs;            /* in all of them */
} fy_tuner_piece;

typedef struct fy_tuner_engine fy_tuner_engine;

/* See job/engine.h. One thread at a time may use it. */
struct fy_tuner_engine {
    /* Takes up a bank, and gives each channel that was in the last one its samples before block
     * `next_block`. It waits for the call. Unless it fails, the last bank is then free. */
    ferry_status (*install)(fy_tuner_engine *engine, fy_call *call, const fy_tuner_bank *bank,
                            int64_t next_block);
    ferry_status (*run)(fy_tuner_engine *engine, fy_call *call, const fy_tuner_piece *piece);
    /* Makes all that comes before `position` zero. */
    ferry_status (*forget)(fy_tuner_engine *engine, fy_call *call, int64_t position);
    /* Gives the outputs that have clipped since it was made, by the call's end. */
    ferry_status (*clipped)(fy_tuner_engine *engine, fy_call *call, int64_t *count);
    void (*destroy)(fy_tuner_engine *engine);

    fy_tuner_layout layout;
};

/* What an engine is made for. */
typedef struct fy_tuner_setup {
    ferry_device *device;
    fy_tuner_grid grid;
    ferry_type format;
    fy_encoding encoding;
} fy_tuner_setup;

ferry_status fy_tuner_cpu_create(const fy_tuner_setup *setup, fy_tuner_engine **engine);
ferry_status fy_tuner_gpu_create(const fy_tuner_setup *setup, fy_tuner_engine **engine);

/* The blocks that a piece completes. */
static inline int64_t fy_tuner_blocks_in(const fy_tuner_grid *grid, const fy_tuner_piece *piece)
{
    return (piece->position % grid->hop + piece->samples.shape[0]) / grid->hop;
}

/* The samples before `position` that belong to the first incomplete block, which an engine holds.
 */
static inline int64_t fy_tuner_held_at(const fy_tuner_grid *grid, int64_t position)
{
    return grid->overlap + position % grid->hop;
}

/* The points of a block's transform. Real samples go in as pairs, and come apart bin by bin. */
static inline int64_t fy_tuner_transform_points(const fy_tuner_grid *grid)
{
    return grid->real ? grid->length / 2 : grid->length;
}

#endif
