/* Batched forward FFTs of any length in float32, on devices that run kernels. As in fft/cpu/fft.h,
 * they are not scaled, and give the same bits wherever they stand in a batch. */
#ifndef FY_FFT_GPU_FFT_H
#define FY_FFT_GPU_FFT_H

#include <ferry/program.h>

#include "fft/factors.h"

extern const ferry_source fy_source_fft_butterflies;

/* Moves a table of complex numbers to the device, and frees it. It is NULL if there was no memory
 * for it. */
ferry_status fy_fft_table_upload(ferry_device *device, float *table, int64_t points,
                                 ferry_buffer **buffer);

/* ---- Transforms inside a job's own kernel; see tile.cl ---- */

extern const ferry_source fy_source_fft_tile;

typedef struct fy_fft_tile {
    int64_t points;
    int64_t lanes; /* transforms that fit at once: a power of two, or 0 if none does */
    int64_t items; /* in a work-group: the GROUP for fy_program_fit */
    char defines[96];
} fy_fft_tile;

fy_fft_tile fy_fft_tile_plan(const ferry_device *device, int64_t points);

/* The table that fft_transform takes. */
ferry_status fy_fft_tile_roots(ferry_device *device, int64_t points, ferry_buffer **roots);

/* ---- Transforms between buffers ---- */

/* A plan owns scratch memory, so its runs must follow one another: on one queue, or with a wait. */
typedef struct fy_fft_gpu fy_fft_gpu;

/* Point n of transform i is complex number offset + i * transform_stride + n. */
typedef struct fy_fft_gpu_view {
    ferry_buffer *buffer;
    int64_t offset;
    int64_t transform_stride;
} fy_fft_gpu_view;

/* The device must outlive the plan. */
ferry_status fy_fft_gpu_create(ferry_device *device, int64_t length, fy_fft_gpu **plan);
void fy_fft_gpu_destroy(fy_fft_gpu *plan);

/* Puts `count` transforms on the queue. The two views are the same or do not overlap. */
ferry_status fy_fft_gpu_run(fy_fft_gpu *plan, ferry_queue *queue, fy_fft_gpu_view source,
                            fy_fft_gpu_view target, int64_t count);

#endif
