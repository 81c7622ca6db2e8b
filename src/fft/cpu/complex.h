/* Vectors of complex numbers, each a real and an imaginary part side by side. */
#ifndef FY_FFT_CPU_COMPLEX_H
#define FY_FFT_CPU_COMPLEX_H

#include "base/simd.h"

#define FY_COMPLEX_LANES (FY_LANES / 2)

/* These two floats in every lane. */
FY_INLINE fy_f32v fy_complex_splat(const float *pair)
{
    double bits;
    memcpy(&bits, pair, sizeof bits);
#if defined(FY_TARGET_AVX512)
    return (fy_f32v)_mm512_set1_pd(bits);
#elif defined(FY_TARGET_AVX2)
    return (fy_f32v)_mm256_set1_pd(bits);
#else
    return (fy_f32v)(fy_f64v){bits, bits};
#endif
}

/* Parts `first` and `second` (0 or 1) of each lane. A macro, as they go into the instruction. */
#if defined(FY_TARGET_AVX512)
#define FY_COMPLEX_PARTS(x, first, second) _mm512_permute_ps(x, 0xa0 + 17 * (first) + 68 * (second))
#elif defined(FY_TARGET_AVX2)
#define FY_COMPLEX_PARTS(x, first, second) _mm256_permute_ps(x, 0xa0 + 17 * (first) + 68 * (second))
#else
#define FY_COMPLEX_PARTS(x, first, second) \
    ((fy_f32v){(x)[first], (x)[second], (x)[2 + (first)], (x)[2 + (second)]})
#endif

FY_INLINE fy_f32v fy_complex_swap(fy_f32v x)
{
    return FY_COMPLEX_PARTS(x, 1, 0);
}

FY_INLINE fy_f32v fy_complex_multiply(fy_f32v x, fy_f32v y)
{
    fy_f32v crossed = fy_complex_swap(x) * FY_COMPLEX_PARTS(y, 1, 1);
#if defined(FY_TARGET_AVX512)
    return _mm512_fmaddsub_ps(x, FY_COMPLEX_PARTS(y, 0, 0), crossed);
#elif defined(FY_TARGET_AVX2)
    return _mm256_fmaddsub_ps(x, FY_COMPLEX_PARTS(y, 0, 0), crossed);
#else
    return fy_fma(x, FY_COMPLEX_PARTS(y, 0, 0), crossed * (fy_f32v){-1, 1, -1, 1});
#endif
}

FY_INLINE fy_f32v fy_complex_conjugate(fy_f32v x)
{
    static const float signs[] = {1, -1};
    return x * fy_complex_splat(signs);
}

/* The lanes in the opposite order. */
FY_INLINE fy_f32v fy_complex_reverse(fy_f32v x)
{
#if defined(FY_TARGET_AVX512)
    return (fy_f32v)_mm512_permutexvar_pd(_mm512_set_epi64(0, 1, 2, 3, 4, 5, 6, 7), (__m512d)x);
#elif defined(FY_TARGET_AVX2)
    return (fy_f32v)_mm256_permute4x64_pd((__m256d)x, 0x1b);
#else
    return (fy_f32v){x[2], x[3], x[0], x[1]};
#endif
}

/* Transposes a square of FY_COMPLEX_LANES vectors. */
FY_INLINE void fy_complex_transpose(fy_f32v *rows)
{
#if defined(FY_TARGET_AVX512)
    __m512d pairs[8];
    __m512d quads[8];
    FY_UNROLL
    for (int i = 0; i < 4; i++) {
        pairs[i] = _mm512_unpacklo_pd((__m512d)rows[2 * i], (__m512d)rows[2 * i + 1]);
        pairs[i + 4] = _mm512_unpackhi_pd((__m512d)rows[2 * i], (__m512d)rows[2 * i + 1]);
    }
    FY_UNROLL
    for (int i = 0; i < 4; i++) {
        quads[i] = _mm512_shuffle_f64x2(pairs[2 * i], pairs[2 * i + 1], 0x88);
        quads[i + 4] = _mm512_shuffle_f64x2(pairs[2 * i], pairs[2 * i + 1], 0xdd);
    }
    FY_UNROLL
    for (int i = 0; i < 4; i++) {
        rows[i] = (fy_f32v)_mm512_shuffle_f64x2(quads[2 * i], quads[2 * i + 1], 0x88);
        rows[i + 4] = (fy_f32v)_mm512_shuffle_f64x2(quads[2 * i], quads[2 * i + 1], 0xdd);
    }
#elif defined(FY_TARGET_AVX2)
    __m256d pairs[4];
    FY_UNROLL
    for (int i = 0; i < 2; i++) {
        pairs[i] = _mm256_unpacklo_pd((__m256d)rows[2 * i], (__m256d)rows[2 * i + 1]);
        pairs[i + 2] = _mm256_unpackhi_pd((__m256d)rows[2 * i], (__m256d)rows[2 * i + 1]);
    }
    FY_UNROLL
    for (int i = 0; i < 2; i++) {
        rows[i] = (fy_f32v)_mm256_permute2f128_pd(pairs[2 * i], pairs[2 * i + 1], 0x20);
        rows[i + 2] = (fy_f32v)_mm256_permute2f128_pd(pairs[2 * i], pairs[2 * i + 1], 0x31);
    }
#else
    fy_f64v upper = (fy_f64v)rows[0];
    fy_f64v lower = (fy_f64v)rows[1];
    rows[0] = (fy_f32v)(fy_f64v){upper[0], lower[0]};
    rows[1] = (fy_f32v)(fy_f64v){upper[1], lower[1]};
#endif
}

#endif
