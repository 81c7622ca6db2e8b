/* The core of the host's FFT: one transform in each complex lane of a vector.
 *
 * With a whole vector for each point, no butterfly looks across lanes, so every radix is as easy
 * as any other. The passes decimate in frequency and work in place; the digit-reversed order that
 * they leave costs nothing, since the store looks up where each point lies.
 */
#ifndef FY_FFT_CPU_PASSES_H
#define FY_FFT_CPU_PASSES_H

#include "fft/cpu/fft.h"

/* Up to here, a butterfly of O(p^2) is quicker than Bluestein's method. */
#define FY_FFT_LARGEST_RADIX 61

/* x times w is x * same + swapped(x) * crossed, with each pair spread over the vector. */
typedef struct fy_fft_twiddle {
    float same[2];
    float crossed[2];
} fy_fft_twiddle;

typedef struct fy_fft_passes {
    int64_t length;
    fy_fft_direction direction;
    fy_fft_radices radices;
    int64_t steps[FY_FFT_MAX_PASSES]; /* between the legs of a butterfly */
    /* For each pass, the powers of its radix's root, and then radix - 1 twiddles for each
     * butterfly of a span but the first. */
    fy_fft_twiddle *twiddles;
    int32_t *place; /* where each frequency lies after the last pass */
} fy_fft_passes;

/* For a length with no factor above the largest radix. Freed even after a failure. */
ferry_status fy_fft_passes_init(fy_fft_passes *passes, int64_t length, fy_fft_direction direction);
void fy_fft_passes_free(fy_fft_passes *passes);

struct fy_fft_kernels {
    int64_t lanes;
    /* One transform to a lane. `scratch` holds all `count`, rounded up to whole vectors. */
    void (*transform)(const fy_fft_passes *passes, fy_fft_view source, fy_fft_view target,
                      int64_t count, float *scratch);
    /* Packed rows of lanes * passes->length points, each folded over the lanes: one pass of radix
     * `lanes` leaves that many shorter transforms, whose results interleave just as a vector is
     * stored. `twiddles` are from fy_fft_split_twiddles, and `work` holds all `count` rows. */
    void (*transform_folded)(const fy_fft_passes *passes, const float *twiddles, fy_fft_view source,
                             fy_fft_view target, int64_t count, float *work);
    /* Complex products, point by point. */
    void (*multiply)(const float *source, const float *factors, float *target, int64_t count);
};

FY_ISA_DECLARE(struct fy_fft_kernels, fy_fft_kernels);

#endif
