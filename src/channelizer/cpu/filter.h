/* The channelizer's loops on the host's vectors. */
#ifndef FY_CHANNELIZER_CPU_FILTER_H
#define FY_CHANNELIZER_CPU_FILTER_H

#include <ferry/array.h>

#include "base/isa.h"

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
    int64_t channels;
    int64_t decimation;
    int64_t step;        /* as fy_frame_step gives it */
    const float *window; /* from the first frame's first sample */
    float *const *rows;  /* where each frame's branches go */
    int64_t frames;
    fy_upcoming input;
    fy_upcoming output;
} fy_filter_block;

struct fy_channelizer_filter_kernels {
    int64_t lanes; /* samples in a vector */
    int64_t run;   /* blocks are quickest in multiples of this many frames, times the step */
    void (*filter)(const fy_filter_block *block);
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
