/* sad on uint8, with the instruction that sums eight absolute differences in each 64-bit lane.
 *
 * A column of a tile, taken row by row and within a row channel by channel, is cut into groups of
 * eight bytes. A window's column is a run of those bytes, which may start anywhere in a group; so
 * the query is laid out for each of the eight starts, with masks for the bytes outside it.
 * A vector of 64-bit lanes holds half of the tiles: the even ones or the odd ones. */
#include "tiles/lanes.h"

#define TAP_BLOCK 5

FY_INLINE fy_u64v sum_differences(fy_u64v a, fy_u64v b)
{
#if defined(FY_TARGET_AVX512)
    return (fy_u64v)_mm512_sad_epu8((__m512i)a, (__m512i)b);
#elif defined(FY_TARGET_AVX2)
    return (fy_u64v)_mm256_sad_epu8((__m256i)a, (__m256i)b);
#elif defined(__x86_64__)
    return (fy_u64v)_mm_sad_epu8((__m128i)a, (__m128i)b);
#elif defined(__aarch64__)
    return (fy_u64v)vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vabdq_u8((uint8x16_t)a, (uint8x16_t)b))));
#else
    fy_u64v sum = {0};
    for (int shift = 0; shift < 64; shift += 8) {
        fy_i64v difference = (fy_i64v)((a >> shift & 255) - (b >> shift & 255));
        sum += (fy_u64v)((difference ^ difference >> 63) - (difference >> 63));
    }
    return sum;
#endif
}

/* Joins four bytes of each tile, each from a word and a shift of its own. */
FY_INLINE fy_u32v pick_bytes(const fy_u32v *words, const int64_t *at, const int *shifts)
{
    fy_u32v quad = {0};
    FY_UNROLL
    for (int byte = 0; byte < 4; byte++)
        quad |= (words[at[byte]] >> shifts[byte] & 255) << 8 * byte;
    return quad;
}

/* Regroups the gathered words as [group][even or odd tiles][x]. Columns four apart have their
 * bytes at the same place in a word, so they share their shifts. */
static void form_groups(const fy_tile_shape *shape, const fy_u32v *words, fy_u64v *groups)
{
    int64_t width = shape->extent[1];
    int64_t depth = shape->extent[0] * shape->extent[2];
    int64_t y = 0;
    int64_t channel = 0;
    for (int64_t level = 0; level < depth; level += 8, groups += 2 * width) {
        int64_t starts[8];
        for (int byte = 0; byte < 8; byte++) {
            starts[byte] =
                level + byte < depth ? y * shape->steps[0] + channel * shape->steps[2] : 0;
            if (++channel == shape->extent[2]) {
                channel = 0;
                y++;
            }
        }
        for (int first = 0; first < 4; first++) {
            int64_t at[8];
            int shifts[8];
            FY_UNROLL
            for (int byte = 0; byte < 8; byte++) {
                int64_t position = starts[byte] + first * shape->steps[1];
                at[byte] = position >> 2;
                shifts[byte] = (int)(position & 3) * 8;
            }
            for (int64_t x = first; x < width; x += 4) {
                const fy_u32v *column = words + (x >> 2) * shape->steps[1];
                fy_u64v low = (fy_u64v)pick_bytes(column, at, shifts);
                fy_u64v high = (fy_u64v)pick_bytes(column, at + 4, shifts + 4);
                groups[x] = (low & UINT32_MAX) | high << 32;
                groups[width + x] = low >> 32 | (high & ~(uint64_t)UINT32_MAX);
            }
        }
    }
}

/* As in window_sums.h, each group of pixels is loaded once for all the taps that meet it. */
FY_INLINE void add_taps(int taps, fy_u64v *sums, const fy_u64v *pixels, const uint64_t *values,
                        fy_u64v mask)
{
    fy_u64v value[TAP_BLOCK];
    FY_UNROLL
    for (int tap = 0; tap < taps; tap++)
        value[tap] = values[tap] + (fy_u64v){0};
    FY_UNROLL
    for (int x = 0; x < FY_WINDOW_BLOCK + taps - 1; x++) {
        fy_u64v pixel = pixels[x] & mask;
        FY_UNROLL
        for (int tap = 0; tap < taps; tap++) {
            if (x >= tap && x - tap < FY_WINDOW_BLOCK) {
                sums[x - tap] += sum_differences(pixel, value[tap]);
                FY_KEEP_IN_REGISTER(sums[x - tap]);
            }
        }
    }
}

/* The scores of a block of windows, in half of the tiles. */
FY_INLINE void sum_block(const fy_u64v *pixels, int64_t group_pitch, const uint64_t *taps,
                         int64_t groups, int64_t width, fy_u64v *sums)
{
    FY_UNROLL
    for (int window = 0; window < FY_WINDOW_BLOCK; window++)
        sums[window] = (fy_u64v){0};
    for (int64_t group = 0; group < groups; group++, pixels += group_pitch, taps += width) {
        fy_u64v mask = *taps++ + (fy_u64v){0};
        int64_t x = 0;
        for (; x + TAP_BLOCK <= width; x += TAP_BLOCK)
            add_taps(TAP_BLOCK, sums, pixels + x, taps + x, mask);
        for (; x + 2 <= width; x += 2)
            add_taps(2, sums, pixels + x, taps + x, mask);
        if (x < width)
            add_taps(1, sums, pixels + x, taps + x, mask);
    }
}

void fy_score_bytes(const fy_batch_work *work)
{
    const fy_cpu_query *plan = work->plan;
    const fy_query *query = plan->query;
    const fy_tile_shape *shape = &work->batch->shape;
    int64_t width = shape->extent[1];
    fy_u64v *groups = work->memory->pixels;
    form_groups(shape, fy_gather_words(work), groups);
    fy_lookahead ahead =
        fy_lookahead_begin(work->next, shape->rows * fy_ceil_div(shape->columns, FY_WINDOW_BLOCK));

    for (int64_t y = 0; y < shape->rows; y++) {
        int64_t level = y * query->channels;
        int64_t phase = level % 8;
        int64_t count = (phase + query->height * query->channels + 7) / 8;
        const uint64_t *taps = plan->byte_groups + phase * plan->group_count * (1 + query->width);
        for (int64_t x = 0; x < shape->columns; x += FY_WINDOW_BLOCK) {
            fy_lookahead_step(&ahead);
            fy_u64v *scores = (fy_u64v *)work->memory->scores + y * shape->columns + x;
            for (int odd = 0; odd < 2; odd++) {
                fy_u64v sums[FY_WINDOW_BLOCK];
                sum_block(groups + (level / 8 * 2 + odd) * width + x, 2 * width, taps, count,
                          query->width, sums);
                FY_UNROLL
                for (int window = 0; window < FY_WINDOW_BLOCK; window++)
                    scores[window] = odd ? scores[window] | sums[window] << 32 : sums[window];
            }
        }
    }
}
