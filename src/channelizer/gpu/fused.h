/* The way of making frames in one kernel: the host's side of fused.cl. */
#ifndef FY_CHANNELIZER_GPU_FUSED_H
#define FY_CHANNELIZER_GPU_FUSED_H

#include "channelizer/gpu/batch.h"
#include "fft/gpu/rows.h"

/* What a kernel is compiled for, beyond the spec. */
typedef struct fy_fused_case {
    int64_t tap_count;
    ferry_type type;
    bool by_channel;
    bool unaligned; /* its samples cannot be loaded in packs */
} fy_fused_case;

/* The sizes of fused.cl, which change no result. */
typedef struct fy_fused_form {
    int64_t taps; /* a branch */
    int64_t items;
    int64_t groups; /* that should share a compute unit */
    int64_t width;
    int64_t run;
    int64_t lanes;
    int64_t stride;
} fy_fused_form;

typedef struct fy_fused_kernel {
    fy_fused_form form;
    ferry_program *program;
} fy_fused_kernel;

typedef struct fy_fused {
    fy_fft_rows fft;
    ferry_buffer *twiddles;                           /* NULL if no taps can be fused */
    fy_fused_kernel kernels[FY_SAMPLE_FORMATS][2][2]; /* the latest for each case but the taps */
} fy_fused;

/* Whether the shape can be fused on this device, and if so with which transform. */
bool fy_channelizer_fused_fits(const fy_channelizer_gpu *gpu, fy_fft_rows *fft);

/* For a shape that fits. */
fy_fused_form fy_channelizer_fused_plan(const fy_fused *fused, const fy_channelizer_gpu *gpu,
                                        fy_fused_case wanted, int64_t most_items);

/* `fused` starts as zeroes, and is freed even after a failure. */
ferry_status fy_channelizer_fused_init(fy_fused *fused, const fy_channelizer_gpu *gpu);
void fy_channelizer_fused_free(fy_fused *fused);

/* The two ways round differently, so this depends on nothing but the shape, the device and the
 * number of taps. */
bool fy_channelizer_fused_serves(const fy_fused *fused, const fy_channelizer_gpu *gpu,
                                 int64_t tap_count);

/* Leaves the kernel in the device's memory of programs. Any thread may call this. */
ferry_status fy_channelizer_fused_compile(const fy_fused *fused, const fy_channelizer_gpu *gpu,
                                          fy_fused_case wanted);

ferry_status fy_channelizer_fused_run(fy_fused *fused, fy_channelizer_gpu *gpu,
                                      const fy_batch *batch);

#endif
