/* The screen for sad on uint8, in 16-bit integers: exact, and half the work of floats. A bound
 * that wraps round is only the lower for it, and so is still a bound. */
#include "tiles/cpu/lanes.h"

typedef uint16_t level;
typedef uint16_t levelv __attribute__((vector_size(FY_VECTOR_BYTES / 2)));
typedef uint16_t spanv __attribute__((vector_size(FY_VECTOR_BYTES)));
typedef int16_t signed_spanv __attribute__((vector_size(FY_VECTOR_BYTES)));
typedef uint8_t pixelv __attribute__((vector_size(FY_LANES)));

FY_INLINE levelv level_of(const pixelv *pixels)
{
#if defined(FY_TARGET_AVX512)
    return (levelv)_mm256_cvtepu8_epi16((__m128i)*pixels);
#elif defined(FY_TARGET_AVX2)
    return (levelv)_mm_cvtepu8_epi16(_mm_loadl_epi64((const __m128i *)pixels));
#else
    return __builtin_convertvector(*pixels, levelv);
#endif
}

FY_INLINE spanv add_distance(bool squared, spanv sum, spanv a, spanv b)
{
    (void)squared;
#if defined(FY_TARGET_AVX512)
    return sum + (spanv)_mm512_abs_epi16((__m512i)(b - a));
#elif defined(FY_TARGET_AVX2)
    return sum + (spanv)_mm256_abs_epi16((__m256i)(b - a));
#else
    spanv sign = (spanv)((signed_spanv)(b - a) >> 15);
    return sum + (((b - a) ^ sign) - sign);
#endif
}

FY_INLINE levelv lower(levelv a, levelv b)
{
#if defined(FY_TARGET_AVX512)
    return (levelv)_mm256_min_epu16((__m256i)a, (__m256i)b);
#elif defined(FY_TARGET_AVX2)
    return (levelv)_mm_min_epu16((__m128i)a, (__m128i)b);
#else
    levelv is_lower = (levelv)(a < b);
    return (is_lower & a) | (~is_lower & b);
#endif
}

#include "tiles/cpu/block_bounds.h"

uint32_t fy_tiles_screen_bytes(const fy_batch_work *work, const double *cutoffs)
{
    levelv bounds =
        lowest_bounds(work, (const pixelv *)fy_tiles_gather_bytes(work), false, UINT16_MAX);
    const fy_cpu_query *plan = work->plan;
    double weight = plan->screen.weight * (fy_query_is_exact(plan->query) ? 1 : 1 - FY_SCORE_ERROR);
    uint32_t survivors = 0;
    for (int lane = 0; lane < work->batch->count; lane++)
        survivors |= (uint32_t)(bounds[lane] * weight <= cutoffs[lane]) << lane;
    return survivors;
}
