/* The channelizer's loops on the host's vectors. */
#ifndef FY_CHANNELIZER_CPU_FILTER_H
#define FY_CHANNELIZER_CPU_FILTER_H

#include <ferry/array.h>

#include "fft/cpu/fft.h"

/* Memory that will soon be needed. The filter has loads to spare, and fetches it on the side. */
typedef struct fy_upcoming {
    const char *next;
    int64_t bytes;
} fy_upcoming;

/* Consecutive frames to be filtered. Rows are read and written in whole vectors, so both run up to
 * a vector past their M samples. */
typedef struct fy_filter_block {
    const float *bank;
    int64_t branch_taps;
    int64_t row_floats;   /* of M samples */
    int64_t frame_floats; /* of D samples */
    int64_t step;         /* as fy_frame_step gives it */
    const float *window;  /* from the first frame's first sample */
    float *const *rows;   /* where each frame's branches go */
    int64_t frames;
    fy_upcoming input;
    fy_upcoming output;
} fy_filter_block;

struct fy_channelizer_filter_kernels {
    int64_t lanes; /* complex samples in a vector */
    int64_t run;   /* blocks are quickest in multiples of this many frames, times the step */
    void (*filter)(const fy_filter_block *block);
    /* Multiplies complex samples by their `factors`, and then each by the one `common` factor. */
    void (*mix)(float *samples, const float *factors, const float *common, int64_t count);
    /* Turns rows of `points`, which were real samples in pairs, into rows of channels 0 to
     * `points`. See fy_fft_unfolding_twiddles. */
    void (*unfold)(fy_fft_view source, fy_fft_view target, int64_t frames, int64_t points,
                   const float *twiddles);
    /* Turns rows that are `stride` samples apart into rows of frames, `target_stride` apart.
     * There are at least `lanes` frames and channels. */
    void (*transpose)(const float *rows, int64_t stride, int64_t frames, int64_t channels,
                      float *target, int64_t target_stride);
    /* Adds up |y|^2 for each channel, down rows that are `stride` samples apart. */
    void (*add_power)(const float *rows, int64_t stride, int64_t frames, int64_t channels,
                      double *power);
};

FY_ISA_DECLARE(struct fy_channelizer_filter_kernels, fy_channelizer_filter_kernels);

#endif
