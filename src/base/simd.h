/* Vectors of the width that this translation unit is compiled for; see base/isa.h.
 * Arithmetic and comparisons are the compiler's own operators. Nothing is fused unless it is
 * written as fy_fma, so a result does not depend on how a loop was unrolled. */
#ifndef FY_SIMD_H
#define FY_SIMD_H

#include "base/inline.h"

#include <stdint.h>
#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if defined(FY_TARGET_AVX512)
#define FY_ISA_NAME(name) name##_avx512
#define FY_VECTOR_BYTES 64
#elif defined(FY_TARGET_AVX2)
#define FY_ISA_NAME(name) name##_avx2
#define FY_VECTOR_BYTES 32
#else
#define FY_ISA_NAME(name) name##_baseline
#define FY_VECTOR_BYTES 16
#endif

#if defined(FY_TARGET_AVX512) || defined(__aarch64__)
#define FY_VECTOR_REGISTERS 32
#else
#define FY_VECTOR_REGISTERS 16
#endif

/* Whether inline assembly can name a vector. Under SIMDe, it is wider than any register. */
#if defined(__x86_64__) && !defined(SIMDE_VERSION)
#define FY_X86_REGISTERS
#endif

/* 32-bit elements in a vector. */
#define FY_LANES (FY_VECTOR_BYTES / 4)
#define FY_DOUBLE_LANES (FY_LANES / 2)

/* Before a loop with a small constant count, so that the arrays it indexes live in registers.
 * Under a sanitizer nothing is forced inline, so the count may not be constant. */
#if defined(FY_SANITIZED)
#define FY_UNROLL
#elif defined(__clang__)
#define FY_UNROLL _Pragma("unroll")
#else
#define FY_UNROLL _Pragma("GCC unroll 64")
#endif

typedef float fy_f32v __attribute__((vector_size(FY_VECTOR_BYTES)));
typedef double fy_f64v __attribute__((vector_size(FY_VECTOR_BYTES)));
typedef int32_t fy_i32v __attribute__((vector_size(FY_VECTOR_BYTES)));
typedef uint32_t fy_u32v __attribute__((vector_size(FY_VECTOR_BYTES)));

FY_INLINE fy_f32v fy_load(const float *source)
{
    fy_f32v vector;
    memcpy(&vector, source, sizeof vector);
    return vector;
}

FY_INLINE void fy_store(float *target, fy_f32v vector)
{
    memcpy(target, &vector, sizeof vector);
}

FY_INLINE fy_f32v fy_splat(float value)
{
    return value - (fy_f32v){0}; /* subtracting zero keeps minus zero, so it compiles to nothing */
}

FY_INLINE fy_f32v fy_abs(fy_f32v vector)
{
    return (fy_f32v)((fy_i32v)vector & INT32_MAX);
}

/* a * b + c, in one rounding where the level has the instruction. */
FY_INLINE fy_f32v fy_fma(fy_f32v a, fy_f32v b, fy_f32v c)
{
#if defined(FY_TARGET_AVX512)
    return _mm512_fmadd_ps(a, b, c);
#elif defined(FY_TARGET_AVX2)
    return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

FY_INLINE fy_f64v fy_splat_double(double value)
{
    return value - (fy_f64v){0};
}

FY_INLINE fy_f64v fy_fma_double(fy_f64v a, fy_f64v b, fy_f64v c)
{
#if defined(FY_TARGET_AVX512)
    return _mm512_fmadd_pd(a, b, c);
#elif defined(FY_TARGET_AVX2)
    return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f64(c, a, b);
#else
    return a * b + c;
#endif
}

#endif
