/* Put before each file of the library, this makes the AVX-512 code run on a processor with AVX2. */
#ifndef SUPPORT_SIMDE_H
#define SUPPORT_SIMDE_H

#define __builtin_cpu_supports(feature) 1

#ifdef FY_TARGET_AVX512
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

/* Those that SIMDe 0.7 lacks. */

#define _mm512_stream_ps _mm512_store_ps

#undef _mm512_cvtps_pd
#define _mm512_cvtps_pd(x) __builtin_convertvector(x, simde__m512d)

#undef _mm512_fmaddsub_ps
#define _mm512_fmaddsub_ps(a, b, c) _mm512_fmadd_ps(a, b, (c)*_mm512_set4_ps(1, -1, 1, -1))

#define FOUR_FROM(first, order)                                                        \
    (first) + ((order)&3), (first) + ((order) >> 2 & 3), (first) + ((order) >> 4 & 3), \
        (first) + ((order) >> 6 & 3)
#undef _mm512_permute_ps
#define _mm512_permute_ps(x, order)                                                              \
    __builtin_shufflevector(x, x, FOUR_FROM(0, order), FOUR_FROM(4, order), FOUR_FROM(8, order), \
                            FOUR_FROM(12, order))

#define QUARTER(first, which) (first) + 2 * ((which)&3), (first) + 2 * ((which)&3) + 1
#undef _mm512_shuffle_f64x2
#define _mm512_shuffle_f64x2(a, b, order)                                      \
    __builtin_shufflevector(a, b, QUARTER(0, order), QUARTER(0, (order) >> 2), \
                            QUARTER(8, (order) >> 4), QUARTER(8, (order) >> 6))
#undef _mm512_shuffle_f32x4
#define _mm512_shuffle_f32x4(a, b, order) \
    ((simde__m512)_mm512_shuffle_f64x2((simde__m512d)(a), (simde__m512d)(b), order))
#endif

#endif
