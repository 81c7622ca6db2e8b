/* The way of making frames that serves every shape: the host's side of general.cl. */
#ifndef FY_CHANNELIZER_GPU_GENERAL_H
#define FY_CHANNELIZER_GPU_GENERAL_H

#include "channelizer/gpu/batch.h"
#include "fft/gpu/fft.h"

#define FY_GENERAL_RUN 16 /* frames to a sliding window: with their sums, 70 registers */

typedef struct fy_general_kernels {
    ferry_program *program;
    int64_t items;
} fy_general_kernels;

/* It starts as zeroes, and each part is made on first use. */
typedef struct fy_general {
    fy_general_kernels kernels[FY_SAMPLE_FORMATS];
    fy_fft_gpu *fft;
    ferry_buffer *rows; /* scratch */
} fy_general;

/* Makes what samples of this type need, but for scratch. */
ferry_status fy_channelizer_general_prepare(fy_general *general, const fy_channelizer_gpu *gpu,
                                            ferry_type type);
ferry_status fy_channelizer_general_run(fy_general *general, fy_channelizer_gpu *gpu,
                                        const fy_batch *batch);
void fy_channelizer_general_free(fy_general *general);

#endif
