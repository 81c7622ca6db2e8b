/* The vector operations that the cell locator needs beyond base/simd.h. */
#ifndef FY_CELLS_CPU_LANES_H
#define FY_CELLS_CPU_LANES_H

#include "base/simd.h"

typedef fy_f32v lanes;

/* Two doubles: a width that every processor has. */
typedef double pair __attribute__((vector_size(16)));

FY_INLINE lanes lanes_of(float value)
{
    return fy_splat(value);
}

#if defined(FY_TARGET_AVX512)
#define X86(name) _mm512_##name
#elif defined(FY_TARGET_AVX2)
#define X86(name) _mm256_##name
#elif defined(__x86_64__)
#define X86(name) _mm_##name
#endif

/* If `a` is NaN, these two give `b`. */

FY_INLINE lanes lanes_min(lanes a, lanes b)
{
#ifdef X86
    return X86(min_ps)(a, b);
#else
    fy_i32v first = a < b;
    return (lanes)(((fy_i32v)a & first) | ((fy_i32v)b & ~first));
#endif
}

FY_INLINE lanes lanes_max(lanes a, lanes b)
{
#ifdef X86
    return X86(max_ps)(a, b);
#else
    fy_i32v first = a > b;
    return (lanes)(((fy_i32v)a & first) | ((fy_i32v)b & ~first));
#endif
}

/* A bit for each lane in which a <= b. */
FY_INLINE uint32_t lanes_at_most(lanes a, lanes b)
{
#if defined(FY_TARGET_AVX512)
    return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
#elif defined(X86)
    return (uint32_t)X86(movemask_ps)((lanes)(a <= b));
#else
    fy_i32v bits = (a <= b) & (fy_i32v){1, 2, 4, 8};
    return (uint32_t)(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

/* `mask` is the result of a comparison. */
FY_INLINE lanes lanes_select(fy_i32v mask, lanes if_set, lanes if_clear)
{
    return (lanes)(((fy_i32v)if_set & mask) | ((fy_i32v)if_clear & ~mask));
}

/* The smallest lane, in every lane. None is NaN. */
FY_INLINE lanes lanes_least(lanes all)
{
#if defined(FY_TARGET_AVX512)
    all = lanes_min(all, __builtin_shufflevector(all, all, 8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3,
                                                 4, 5, 6, 7));
    all = lanes_min(all, __builtin_shufflevector(all, all, 4, 5, 6, 7, 0, 1, 2, 3, 12, 13, 14, 15,
                                                 8, 9, 10, 11));
    all = lanes_min(all, __builtin_shufflevector(all, all, 2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9, 14,
                                                 15, 12, 13));
    return lanes_min(all, __builtin_shufflevector(all, all, 1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10,
                                                  13, 12, 15, 14));
#elif defined(FY_TARGET_AVX2)
    all = lanes_min(all, __builtin_shufflevector(all, all, 4, 5, 6, 7, 0, 1, 2, 3));
    all = lanes_min(all, __builtin_shufflevector(all, all, 2, 3, 0, 1, 6, 7, 4, 5));
    return lanes_min(all, __builtin_shufflevector(all, all, 1, 0, 3, 2, 5, 4, 7, 6));
#else
    all = lanes_min(all, __builtin_shufflevector(all, all, 2, 3, 0, 1));
    return lanes_min(all, __builtin_shufflevector(all, all, 1, 0, 3, 2));
#endif
}

FY_INLINE pair pair_load(const double *source)
{
    pair both;
    memcpy(&both, source, sizeof both);
    return both;
}

FY_INLINE pair pair_min(pair a, pair b)
{
#ifdef X86
    return _mm_min_pd(a, b);
#else
    return (pair){a[0] < b[0] ? a[0] : b[0], a[1] < b[1] ? a[1] : b[1]};
#endif
}

FY_INLINE pair pair_max(pair a, pair b)
{
#ifdef X86
    return _mm_max_pd(a, b);
#else
    return (pair){a[0] > b[0] ? a[0] : b[0], a[1] > b[1] ? a[1] : b[1]};
#endif
}

/* Stores past the caches, which saves reading the line first. `target` is aligned to 16 bytes.
 * Another thread may see the data only after end_streaming. */
FY_INLINE void pair_stream(double *target, pair both)
{
#ifdef X86
    _mm_stream_pd(target, both);
#else
    memcpy(target, &both, sizeof both);
#endif
}

/* Likewise, to a `target` that is aligned to a vector. */
FY_INLINE void lanes_stream(float *target, lanes all)
{
#ifdef X86
    X86(stream_ps)(target, all);
#else
    fy_store(target, all);
#endif
}

FY_INLINE void end_streaming(void)
{
#ifdef X86
    _mm_sfence();
#endif
}

#if defined(FY_TARGET_AVX2)
/* For each byte, the positions of its set bits, one to a byte. */
#define POSITION(m, bit) \
    ((uint64_t)(((m) >> (bit)&1) * (bit)) << 8 * __builtin_popcount((m) & ((1 << (bit)) - 1)))
#define POSITIONS(m)                                                                      \
    (POSITION(m, 1) | POSITION(m, 2) | POSITION(m, 3) | POSITION(m, 4) | POSITION(m, 5) | \
     POSITION(m, 6) | POSITION(m, 7))
#define POSITIONS_4(m) POSITIONS(m), POSITIONS((m) + 1), POSITIONS((m) + 2), POSITIONS((m) + 3)
#define POSITIONS_16(m) \
    POSITIONS_4(m), POSITIONS_4((m) + 4), POSITIONS_4((m) + 8), POSITIONS_4((m) + 12)
#define POSITIONS_64(m) \
    POSITIONS_16(m), POSITIONS_16((m) + 16), POSITIONS_16((m) + 32), POSITIONS_16((m) + 48)

FY_INLINE __m256i positions_of(uint32_t byte)
{
    __extension__ static const uint64_t table[256] = {POSITIONS_64(0), POSITIONS_64(64),
                                                      POSITIONS_64(128), POSITIONS_64(192)};
    return _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&table[byte]));
}
#endif

/* Writes sixteen copies. */
FY_INLINE void repeat_query(uint16_t *target, uint16_t query)
{
    for (int lane = 0; lane < 16; lane++)
        target[lane] = query;
}

/* These two write one value for each set bit of a 16-bit mask, and give how many. They may write
 * all sixteen places. */

/* The values are first + bit. */
FY_INLINE int pack_positions(int32_t *target, int32_t first, uint32_t mask)
{
#if defined(FY_TARGET_AVX512)
    fy_i32v all = first + (fy_i32v){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    _mm512_storeu_si512(target,
                        _mm512_mask_compress_epi32((__m512i)all, (__mmask16)mask, (__m512i)all));
    return __builtin_popcount(mask);
#elif defined(FY_TARGET_AVX2)
    fy_i32v low = first + (fy_i32v)positions_of(mask & 255);
    fy_i32v high = first + 8 + (fy_i32v)positions_of(mask >> 8);
    memcpy(target, &low, sizeof low);
    memcpy(target + __builtin_popcount(mask & 255), &high, sizeof high);
    return __builtin_popcount(mask);
#else
    int count = 0;
    for (; mask != 0; mask &= mask - 1)
        target[count++] = first + __builtin_ctz(mask);
    return count;
#endif
}

/* The values are source[bit], which may really be floats. */
FY_INLINE int pack_values(int32_t *target, const int32_t *source, uint32_t mask)
{
#if defined(FY_TARGET_AVX512)
    __m512i all = _mm512_loadu_si512(source);
    _mm512_storeu_si512(target, _mm512_mask_compress_epi32(all, (__mmask16)mask, all));
    return __builtin_popcount(mask);
#elif defined(FY_TARGET_AVX2)
    const __m256i *halves = (const __m256i *)source;
    __m256i low = _mm256_permutevar8x32_epi32(_mm256_loadu_si256(halves), positions_of(mask & 255));
    __m256i high =
        _mm256_permutevar8x32_epi32(_mm256_loadu_si256(halves + 1), positions_of(mask >> 8));
    memcpy(target, &low, sizeof low);
    memcpy(target + __builtin_popcount(mask & 255), &high, sizeof high);
    return __builtin_popcount(mask);
#else
    int count = 0;
    for (; mask != 0; mask &= mask - 1)
        memcpy(target + count++, source + __builtin_ctz(mask), sizeof *target);
    return count;
#endif
}

#endif
