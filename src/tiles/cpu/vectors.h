/* Operations on vectors that the tile search needs beyond base/simd.h. */
#ifndef FY_TILES_CPU_VECTORS_H
#define FY_TILES_CPU_VECTORS_H

#include <math.h>

#include "base/simd.h"
#include "tiles/query.h"

typedef float fy_f32_half __attribute__((vector_size(FY_VECTOR_BYTES / 2)));
typedef int32_t fy_i32_half __attribute__((vector_size(FY_VECTOR_BYTES / 2)));
typedef int64_t fy_i64v __attribute__((vector_size(FY_VECTOR_BYTES)));
typedef uint64_t fy_u64v __attribute__((vector_size(FY_VECTOR_BYTES)));

/* Stops the compiler from regrouping a chain of integer additions, which spills their operands. */
#ifdef FY_X86_REGISTERS
#define FY_KEEP_IN_REGISTER(vector) __asm__("" : "+v"(vector))
#else
#define FY_KEEP_IN_REGISTER(vector) ((void)0)
#endif

FY_INLINE fy_f64v fy_abs_double(fy_f64v vector)
{
    return (fy_f64v)((fy_i64v)vector & INT64_MAX);
}

/* Lanes of `chosen` where a comparison holds, and of `other` elsewhere. */
FY_INLINE fy_f64v fy_select(fy_i64v condition, fy_f64v chosen, fy_f64v other)
{
    return (fy_f64v)((condition & (fy_i64v)chosen) | (~condition & (fy_i64v)other));
}

FY_INLINE fy_f64v fy_sqrt_double(fy_f64v vector)
{
#if defined(FY_TARGET_AVX512)
    return _mm512_sqrt_pd(vector);
#elif defined(FY_TARGET_AVX2)
    return _mm256_sqrt_pd(vector);
#else
    return (fy_f64v){__builtin_sqrt(vector[0]), __builtin_sqrt(vector[1])};
#endif
}

/* FY_DOUBLE_LANES floats, as doubles. */
FY_INLINE fy_f64v fy_widen(const float *source)
{
#if defined(FY_TARGET_AVX512)
    return _mm512_cvtps_pd(_mm256_loadu_ps(source));
#elif defined(FY_TARGET_AVX2)
    return _mm256_cvtps_pd(_mm_loadu_ps(source));
#else
    return (fy_f64v){source[0], source[1]};
#endif
}

FY_INLINE fy_u32v fy_higher_words(fy_u32v a, fy_u32v b)
{
#if defined(FY_TARGET_AVX512)
    return (fy_u32v)_mm512_max_epu32((__m512i)a, (__m512i)b);
#elif defined(FY_TARGET_AVX2)
    return (fy_u32v)_mm256_max_epu32((__m256i)a, (__m256i)b);
#else
    fy_u32v higher = (fy_u32v)(a > b);
    return (higher & a) | (~higher & b);
#endif
}

/* The lower of each pair; `kept` where `other` is NaN. */
FY_INLINE fy_f32v fy_lower(fy_f32v other, fy_f32v kept)
{
#if defined(FY_TARGET_AVX512)
    return _mm512_min_ps(other, kept);
#elif defined(FY_TARGET_AVX2)
    return _mm256_min_ps(other, kept);
#else
    fy_i32v lower = other < kept;
    return (fy_f32v)((lower & (fy_i32v)other) | (~lower & (fy_i32v)kept));
#endif
}

/* Likewise the higher. */
FY_INLINE fy_f32v fy_higher(fy_f32v other, fy_f32v kept)
{
#if defined(FY_TARGET_AVX512)
    return _mm512_max_ps(other, kept);
#elif defined(FY_TARGET_AVX2)
    return _mm256_max_ps(other, kept);
#else
    return -fy_lower(-other, -kept);
#endif
}

FY_INLINE fy_f64v fy_lower_double(fy_f64v other, fy_f64v kept)
{
#if defined(FY_TARGET_AVX512)
    return _mm512_min_pd(other, kept);
#elif defined(FY_TARGET_AVX2)
    return _mm256_min_pd(other, kept);
#else
    return fy_select(other < kept, other, kept);
#endif
}

FY_INLINE fy_f64v fy_higher_double(fy_f64v other, fy_f64v kept)
{
#if defined(FY_TARGET_AVX512)
    return _mm512_max_pd(other, kept);
#elif defined(FY_TARGET_AVX2)
    return _mm256_max_pd(other, kept);
#else
    return fy_select(other > kept, other, kept);
#endif
}

/* Whether a comparison holds in any lane. */
FY_INLINE bool fy_any(fy_i64v condition)
{
#if defined(FY_TARGET_AVX512) && defined(FY_X86_REGISTERS)
    return _mm512_test_epi64_mask((__m512i)condition, (__m512i)condition) != 0;
#elif defined(FY_TARGET_AVX2)
    return !_mm256_testz_si256((__m256i)condition, (__m256i)condition);
#else
    int64_t any = 0;
    for (int lane = 0; lane < FY_DOUBLE_LANES; lane++)
        any |= condition[lane];
    return any != 0;
#endif
}

FY_INLINE fy_f64v fy_load_double(const double *source)
{
    fy_f64v vector;
    memcpy(&vector, source, sizeof vector);
    return vector;
}

FY_INLINE fy_f64v fy_widen_integers(const int32_t *source)
{
#if defined(FY_TARGET_AVX512) && defined(FY_X86_REGISTERS)
    return _mm512_cvtepi32_pd(_mm256_loadu_si256((const __m256i *)source));
#elif defined(FY_TARGET_AVX2)
    return _mm256_cvtepi32_pd(_mm_loadu_si128((const __m128i *)source));
#else
    fy_i32_half half;
    memcpy(&half, source, sizeof half);
    return __builtin_convertvector(half, fy_f64v);
#endif
}

/* Stores FY_DOUBLE_LANES floats. */
FY_INLINE void fy_store_narrow(float *target, fy_f64v vector)
{
    fy_f32_half half = __builtin_convertvector(vector, fy_f32_half);
    memcpy(target, &half, sizeof half);
}

/* In each lane, the sum of the products of two pairs of signed 16-bit numbers. */
FY_INLINE fy_i32v fy_multiply_pairs(fy_u32v a, fy_u32v b)
{
#if defined(FY_TARGET_AVX512) && defined(FY_X86_REGISTERS)
    return (fy_i32v)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif defined(FY_TARGET_AVX2)
    return (fy_i32v)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(__x86_64__) && !defined(FY_TARGET_AVX512)
    return (fy_i32v)_mm_madd_epi16((__m128i)a, (__m128i)b);
#elif defined(__aarch64__)
    int32x4_t low = vmull_s16(vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b));
    return (fy_i32v)vpaddq_s32(low, vmull_high_s16((int16x8_t)a, (int16x8_t)b));
#else
    return ((fy_i32v)(a << 16) >> 16) * ((fy_i32v)(b << 16) >> 16) +
           ((fy_i32v)a >> 16) * ((fy_i32v)b >> 16);
#endif
}

/* One over the root of an energy, to a few ulps: 0 unless it is positive, and NaN unless it is
 * finite. Two of Newton's steps from AVX-512's estimate take a third of the time of the divider. */
FY_INLINE fy_f64v fy_scale_of(fy_f64v energy)
{
#if defined(FY_TARGET_AVX512) && defined(FY_X86_REGISTERS)
    fy_f64v scale = _mm512_rsqrt14_pd(energy);
    FY_UNROLL
    for (int step = 0; step < 2; step++)
        scale = fy_fma_double(scale * 0.5,
                              fy_fma_double(-energy * scale, scale, fy_splat_double(1)), scale);
#else
    fy_f64v scale = 1 / fy_sqrt_double(energy) + energy * 0;
#endif
    return fy_select(energy <= 0, (fy_f64v){0}, scale);
}

/* How a normed metric turns a sum into a score. */
typedef struct fy_normalising {
    bool difference;
    double most;
} fy_normalising;

FY_INLINE fy_normalising fy_normalising_of(const fy_query *query)
{
    bool difference = fy_metric_is_difference(query->metric);
    return (fy_normalising){difference, difference && query->masked ? INFINITY : 1};
}

/* `scale` is one over the two norms, or 0 if either is. NaN passes through. */
FY_INLINE fy_f64v fy_normalise(fy_normalising rule, fy_f64v sum, fy_f64v scale)
{
    fy_f64v score = fy_fma_double(sum, scale, (fy_f64v){0}); /* never minus zero */
    if (rule.difference)
        score = fy_select((scale == 0) & (sum > 0), fy_splat_double(1), score);
    return fy_higher_double(fy_splat_double(-1),
                            fy_lower_double(fy_splat_double(rule.most), score));
}

#endif
