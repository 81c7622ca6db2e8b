/* The host's side of rows.cl, for a kernel that makes its own rows and transforms them. */
#ifndef FY_FFT_GPU_ROWS_H
#define FY_FFT_GPU_ROWS_H

#include "fft/gpu/fft.h"

extern const ferry_source fy_source_fft_rows;

typedef struct fy_fft_rows {
    int64_t radix[3];
    int64_t stride; /* the fewest points that a row takes in local memory */
    char defines[48];
} fy_fft_rows;

/* False if three passes cannot make this many points. */
bool fy_fft_rows_plan(int64_t points, fy_fft_rows *plan);

/* The table that rows_begin takes. */
ferry_status fy_fft_rows_twiddles(ferry_device *device, const fy_fft_rows *plan,
                                  ferry_buffer **twiddles);

#endif
