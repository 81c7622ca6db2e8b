/* What the two ways of making frames on a device share: the host's side of batch.cl. */
#ifndef FY_CHANNELIZER_GPU_BATCH_H
#define FY_CHANNELIZER_GPU_BATCH_H

#include "channelizer/engine.h"
#include "device/program.h"

#define FY_TAP_GROUP 4 /* the bank's rows are a multiple of this: the loads in flight at once */

extern const ferry_source fy_source_channelizer_batch;

/* As in batch.cl. */
typedef struct fy_batch_layout {
    int64_t sample_offset;
    int64_t output_offset;
    int64_t output_stride;
    int64_t frame_stride;
    int64_t tally_offset;
    int32_t sample_count;
    uint32_t ring_start;
    uint32_t ring_mask;
    int32_t start;
    uint32_t turn;
    uint32_t frames;
    uint32_t decimation;
    uint32_t branch_taps;
    uint32_t outputs;
    float scale;
} fy_batch_layout;

/* What is fixed, and the scratch for power, which both ways use. */
typedef struct fy_channelizer_gpu {
    ferry_device *device;
    fy_spec spec;
    int64_t step;
    int64_t bank_units;      /* as in fy_bank_layout */
    int64_t most_items;      /* in a group, as far as is known before a kernel is compiled */
    ferry_buffer *unfolding; /* twiddles, if the samples stay real */
    ferry_buffer *partial;   /* rows of power, each summed over some frames */
} fy_channelizer_gpu;

/* Some of a piece's frames, for one round of launches. */
typedef struct fy_batch {
    ferry_queue *queue;
    const fy_piece *piece;
    const ferry_buffer *ring;
    const ferry_buffer *samples; /* side by side, and real only if they stay so */
    ferry_type type;
    fy_batch_layout layout;
} fy_batch;

typedef struct fy_batch_defines {
    char text[128];
} fy_batch_defines;

/* Those of samples.cl and batch.cl, but for GROUP. */
fy_batch_defines fy_channelizer_batch_defines(const fy_channelizer_gpu *gpu, ferry_type type);

static inline ferry_argument fy_batch_argument(const fy_batch *batch)
{
    return (ferry_argument){.value = &batch->layout, .bytes = sizeof batch->layout};
}

/* Makes room for `rows` of partial power, and later adds them to the piece's tally. */
ferry_status fy_channelizer_batch_reserve_power(fy_channelizer_gpu *gpu, int64_t rows);
ferry_status fy_channelizer_batch_total_power(const fy_channelizer_gpu *gpu, const fy_batch *batch,
                                              ferry_program *program, int64_t items, int64_t rows);

#endif
