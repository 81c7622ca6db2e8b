/* The screen for sad on uint8, in 16-bit integers: exact, and half the work of floats. A bound
 * that wraps round is only the lower for it, and so is still a bound. */
#include "tiles/lanes.h"

typedef uint16_t level;
typedef uint16_t levelv __attribute__((vector_size(FY_VECTOR_BYTES / 2)));
typedef int16_t signed_levelv __attribute__((vector_size(FY_VECTOR_BYTES / 2)));

FY_INLINE levelv add_distance(bool squared, levelv sum, levelv a, levelv b)
{
    (void)squared;
#if defined(FY_TARGET_AVX512)
    return sum + (levelv)_mm256_abs_epi16((__m256i)(b - a));
#elif defined(FY_TARGET_AVX2)
    return sum + (levelv)_mm_abs_epi16((__m128i)(b - a));
#else
    levelv sign = (levelv)((signed_levelv)(b - a) >> 15);
    return sum + (((b - a) ^ sign) - sign);
#endif
}

FY_INLINE levelv lower(levelv a, levelv b)
{
    levelv is_lower = (levelv)(a < b);
    return (is_lower & a) | (~is_lower & b);
}

#include "tiles/block_bounds.h"

uint32_t fy_screen_bytes(const fy_batch_work *work, const double *cutoffs)
{
    const fy_u32v *words = fy_gather_words(work);
    levelv *pixels = work->memory->pixels;
    int64_t count = work->batch->shape.words;
    for (int64_t word = 0; word < count; word++) {
        levelv low = __builtin_convertvector(words[word], levelv);
        levelv high = __builtin_convertvector(words[word] >> 16, levelv);
        pixels[4 * word] = low & 255;
        pixels[4 * word + 1] = low >> 8;
        pixels[4 * word + 2] = high & 255;
        pixels[4 * word + 3] = high >> 8;
    }
    levelv bounds = lowest_bounds(work, pixels, false, UINT16_MAX);
    uint32_t survivors = 0;
    for (int lane = 0; lane < work->batch->count; lane++)
        survivors |= (uint32_t)(bounds[lane] <= cutoffs[lane]) << lane;
    return survivors;
}
