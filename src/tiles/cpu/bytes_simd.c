/* sad on uint8, with the instruction that sums eight absolute differences in each 64-bit lane.
 *
 * A column of a tile, taken row by row and within a row channel by channel, is cut into groups of
 * eight bytes. A window's column is a run of those bytes, which may start anywhere in a group; so
 * the query is laid out for each of the eight phases, and the bytes outside it are masked. Those
 * that run on into an extra group take the places that the first group leaves empty.
 * A vector of 64-bit lanes holds half of the tiles: the even ones or the odd ones.
 *
 * Under a mask, pixels are cleared where the weight is not 1. Any taps with other weights than 0
 * and 1 are then added one by one. */
#include "tiles/cpu/lanes.h"

#define TAP_BLOCK 5

/* Soft taps are summed in runs of this many, which bounds their rounding. */
#define SOFT_RUN 128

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
FY_INLINE void add_taps(bool masked, int windows, int taps, fy_u64v *sums, const fy_u64v *pixels,
                        const uint64_t *values, int64_t to_masks)
{
    fy_u64v value[TAP_BLOCK];
    fy_u64v mask[TAP_BLOCK];
    FY_UNROLL
    for (int tap = 0; tap < taps; tap++) {
        value[tap] = values[tap] + (fy_u64v){0};
        mask[tap] = (masked ? values[to_masks + tap] : UINT64_MAX) + (fy_u64v){0};
    }
    FY_UNROLL
    for (int x = 0; x < windows + taps - 1; x++) {
        fy_u64v pixel = pixels[x];
        FY_KEEP_IN_REGISTER(pixel);
        FY_UNROLL
        for (int tap = 0; tap < taps; tap++) {
            if (x >= tap && x - tap < windows) {
                sums[x - tap] += sum_differences(pixel & mask[tap], value[tap]);
                FY_KEEP_IN_REGISTER(sums[x - tap]);
            }
        }
    }
}

/* The groups under one row of windows, in half of the tiles. */
typedef struct group_rows {
    const fy_u64v *first; /* these two are masked copies */
    const fy_u64v *last;
    const fy_u64v *all;
    int64_t pitch;
    int64_t count;
    const uint64_t *taps;
    int64_t to_masks; /* from the taps; 0 without a mask */
    int64_t width;
} group_rows;

FY_INLINE void score_block(bool masked, int windows, const group_rows *rows, int64_t first,
                           bool odd, fy_u64v *scores)
{
    fy_u64v sums[FY_WINDOW_BLOCK] = {0};
    const uint64_t *taps = rows->taps;
    for (int64_t group = 0; group < rows->count; group++, taps += rows->width) {
        const fy_u64v *pixels =
            group == rows->count - 1 ? rows->last : rows->all + group * rows->pitch;
        pixels = (group == 0 ? rows->first : pixels) + first;
        int64_t x = 0;
        for (; x + TAP_BLOCK <= rows->width; x += TAP_BLOCK)
            add_taps(masked, windows, TAP_BLOCK, sums, pixels + x, taps + x, rows->to_masks);
        for (; x < rows->width; x++)
            add_taps(masked, windows, 1, sums, pixels + x, taps + x, rows->to_masks);
    }
    FY_UNROLL
    for (int window = 0; window < windows; window++)
        scores[first + window] = odd ? scores[first + window] | sums[window] << 32 : sums[window];
}

static void score_row(const group_rows *rows, int64_t windows, bool odd, fy_u64v *scores,
                      fy_lookahead *ahead)
{
    for (int64_t first = 0; first < windows; first += FY_WINDOW_BLOCK) {
        fy_tiles_lookahead_step(ahead);
        int64_t left = windows - first;
        if (rows->to_masks)
            score_block(true, 8, rows, first, odd, scores);
        else if (left >= 8)
            score_block(false, 8, rows, first, odd, scores);
        else if (left == 7)
            score_block(false, 7, rows, first, odd, scores);
        else if (left > 3)
            score_block(false, 6, rows, first, odd, scores);
        else
            score_block(false, 3, rows, first, odd, scores);
    }
}

/* Turns the whole sums of a row of windows into floats, and adds the soft taps. */
static void add_soft_taps(const fy_batch_work *work, int64_t y, fy_u32v *scores)
{
    const fy_byte_query *query = &work->plan->bytes;
    const fy_tile_shape *shape = &work->batch->shape;
    const fy_u32v *words = work->memory->words;
    for (int64_t first = 0; first < shape->columns; first += FY_WINDOW_BLOCK) {
        fy_f32v totals[FY_WINDOW_BLOCK] = {0};
        for (int64_t run = 0; run < query->soft_count; run += SOFT_RUN) {
            fy_f32v sums[FY_WINDOW_BLOCK] = {0};
            for (int64_t index = run; index < fy_min(run + SOFT_RUN, query->soft_count); index++) {
                const fy_soft_tap *tap = &query->soft_taps[index];
                int64_t position = (y + tap->place[0]) * shape->steps[0] +
                                   (first + tap->place[1]) * shape->steps[1] +
                                   tap->place[2] * shape->steps[2];
                FY_UNROLL
                for (int window = 0; window < FY_WINDOW_BLOCK;
                     window++, position += shape->steps[1]) {
                    fy_u32v pixel = words[position >> 2] >> (int)(position & 3) * 8 & UINT8_MAX;
                    fy_f32v level = __builtin_convertvector((fy_i32v)pixel, fy_f32v);
                    sums[window] =
                        fy_fma(fy_abs(level - tap->value), fy_splat(tap->weight), sums[window]);
                }
            }
            FY_UNROLL
            for (int window = 0; window < FY_WINDOW_BLOCK; window++)
                totals[window] += sums[window];
        }
        for (int64_t x = first; x < fy_min(first + FY_WINDOW_BLOCK, shape->columns); x++)
            scores[x] =
                (fy_u32v)(__builtin_convertvector((fy_i32v)scores[x], fy_f32v) + totals[x - first]);
    }
}

void fy_tiles_score_bytes(const fy_batch_work *work)
{
    const fy_cpu_query *plan = work->plan;
    const fy_tile_shape *shape = &work->batch->shape;
    int64_t width = shape->extent[1];
    fy_u64v *groups = work->memory->pixels;
    if (work->fresh)
        form_groups(shape, fy_tiles_gather_words(work), groups);
    fy_lookahead ahead;
    fy_tiles_lookahead_begin(&ahead, work,
                             2 * shape->rows * fy_ceil_div(shape->columns, FY_WINDOW_BLOCK));
    fy_u64v *first = work->memory->rows;
    fy_u64v *last = first + fy_row_vectors(shape);
    group_rows rows = {.first = first,
                       .last = last,
                       .pitch = 2 * width,
                       .count = plan->bytes.group_count,
                       .to_masks = plan->bytes.masks ? plan->bytes.masks - plan->bytes.groups : 0,
                       .width = plan->query->width};

    for (int64_t y = 0; y < shape->rows; y++) {
        int64_t level = y * shape->extent[2];
        const uint64_t *masks = plan->bytes.ends[level % 8];
        const fy_u64v zero = {0};
        const fy_u64v mask[] = {masks[0] + zero, masks[1] + zero, masks[2] + zero};
        rows.taps = plan->bytes.groups + level % 8 * rows.count * rows.width;
        for (int odd = 0; odd < 2; odd++) {
            const fy_u64v *top = groups + level / 8 * rows.pitch + odd * width;
            const fy_u64v *bottom = top + (rows.count - 1) * rows.pitch;
            for (int64_t x = 0; x < width; x++) {
                first[x] = (top[x] & mask[0]) | (bottom[rows.pitch + x] & mask[2]);
                last[x] = bottom[x] & mask[1];
            }
            rows.all = top;
            score_row(&rows, shape->columns, odd,
                      (fy_u64v *)work->memory->scores + y * shape->columns, &ahead);
        }
        if (!fy_query_is_exact(plan->query))
            add_soft_taps(work, y, (fy_u32v *)work->memory->scores + y * shape->columns);
    }
}
