/* Batched complex FFTs of any length in float32, on the host's vectors. fft/gpu/fft.h has the same
 * for devices that run kernels.
 *
 * A transform costs O(N log N) at every length, is not scaled, and gives the same bits wherever it
 * stands in a batch. A plan is read-only, so threads may share it, each with its own scratch.
 */
#ifndef FY_FFT_CPU_FFT_H
#define FY_FFT_CPU_FFT_H

#include "base/isa.h"
#include "fft/factors.h"

typedef struct fy_fft fy_fft;

/* Point n of transform i is the two floats at data + 2 * (i * transform_stride + n * point_stride).
 * In rows the point_stride is 1, and in columns the transform_stride is. */
typedef struct fy_fft_view {
    float *data;
    int64_t transform_stride;
    int64_t point_stride;
} fy_fft_view;

ferry_status fy_fft_create(int64_t length, fy_fft_direction direction, fy_isa isa, fy_fft **plan);
void fy_fft_destroy(fy_fft *plan);

/* The floats of scratch memory, from fy_alloc, that a run needs. */
int64_t fy_fft_scratch_floats(const fy_fft *plan);

/* Whether a run can write columns, which is then as quick as writing rows. */
bool fy_fft_suits_columns(const fy_fft *plan);

/* Does `count` transforms of rows, best in multiples of 8. The two views are the same or do not
 * overlap. */
void fy_fft_run(const fy_fft *plan, fy_fft_view source, fy_fft_view target, int64_t count,
                float *scratch);

/* Bluestein's method, for lengths with a large prime factor. As nk = (n^2 + k^2 - (k-n)^2) / 2, a
 * transform is a product with a chirp, a convolution with its conjugate and the same product again;
 * and the convolution may be padded to a good length. */
typedef struct fy_fft_chirp {
    int64_t padded;
    float *chirp;    /* `length` entries */
    float *response; /* the padded spectrum of the conjugate, divided by `padded` */
} fy_fft_chirp;

/* The caller ends it with fy_fft_chirp_free, even after a failure. */
ferry_status fy_fft_chirp_init(fy_fft_chirp *chirp, int64_t length, fy_fft_direction direction);
void fy_fft_chirp_free(fy_fft_chirp *chirp);

#endif
