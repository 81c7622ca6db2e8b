/* Moving pixels into lanes, and scores out of them. */
#include "tiles/cpu/lanes.h"

#include <math.h>

#define CACHE_LINE 64

/* Transposes FY_LANES vectors of 32-bit words: within 128-bit quarters, then among them. */
#if defined(FY_TARGET_AVX512)
FY_INLINE void transpose(fy_f32v rows[FY_LANES])
{
    fy_f32v quads[16];
    FY_UNROLL
    for (int row = 0; row < 16; row += 4) {
        fy_f32v low01 = _mm512_unpacklo_ps(rows[row], rows[row + 1]);
        fy_f32v high01 = _mm512_unpackhi_ps(rows[row], rows[row + 1]);
        fy_f32v low23 = _mm512_unpacklo_ps(rows[row + 2], rows[row + 3]);
        fy_f32v high23 = _mm512_unpackhi_ps(rows[row + 2], rows[row + 3]);
        quads[row] = _mm512_shuffle_ps(low01, low23, 0x44);
        quads[row + 1] = _mm512_shuffle_ps(low01, low23, 0xee);
        quads[row + 2] = _mm512_shuffle_ps(high01, high23, 0x44);
        quads[row + 3] = _mm512_shuffle_ps(high01, high23, 0xee);
    }
    FY_UNROLL
    for (int row = 0; row < 4; row++) {
        fy_f32v even01 = _mm512_shuffle_f32x4(quads[row], quads[row + 4], 0x88);
        fy_f32v odd01 = _mm512_shuffle_f32x4(quads[row], quads[row + 4], 0xdd);
        fy_f32v even23 = _mm512_shuffle_f32x4(quads[row + 8], quads[row + 12], 0x88);
        fy_f32v odd23 = _mm512_shuffle_f32x4(quads[row + 8], quads[row + 12], 0xdd);
        rows[row] = _mm512_shuffle_f32x4(even01, even23, 0x88);
        rows[row + 4] = _mm512_shuffle_f32x4(odd01, odd23, 0x88);
        rows[row + 8] = _mm512_shuffle_f32x4(even01, even23, 0xdd);
        rows[row + 12] = _mm512_shuffle_f32x4(odd01, odd23, 0xdd);
    }
}
#elif defined(FY_TARGET_AVX2)
FY_INLINE void transpose(fy_f32v rows[FY_LANES])
{
    fy_f32v quads[8];
    FY_UNROLL
    for (int row = 0; row < 8; row += 4) {
        fy_f32v low01 = _mm256_unpacklo_ps(rows[row], rows[row + 1]);
        fy_f32v high01 = _mm256_unpackhi_ps(rows[row], rows[row + 1]);
        fy_f32v low23 = _mm256_unpacklo_ps(rows[row + 2], rows[row + 3]);
        fy_f32v high23 = _mm256_unpackhi_ps(rows[row + 2], rows[row + 3]);
        quads[row] = _mm256_shuffle_ps(low01, low23, 0x44);
        quads[row + 1] = _mm256_shuffle_ps(low01, low23, 0xee);
        quads[row + 2] = _mm256_shuffle_ps(high01, high23, 0x44);
        quads[row + 3] = _mm256_shuffle_ps(high01, high23, 0xee);
    }
    FY_UNROLL
    for (int row = 0; row < 4; row++) {
        rows[row] = _mm256_permute2f128_ps(quads[row], quads[row + 4], 0x20);
        rows[row + 4] = _mm256_permute2f128_ps(quads[row], quads[row + 4], 0x31);
    }
}
#else
FY_INLINE void transpose(fy_f32v rows[FY_LANES])
{
    const fy_u32v old[] = {(fy_u32v)rows[0], (fy_u32v)rows[1], (fy_u32v)rows[2], (fy_u32v)rows[3]};
    FY_UNROLL
    for (int row = 0; row < 4; row++)
        rows[row] = (fy_f32v)(fy_u32v){old[0][row], old[1][row], old[2][row], old[3][row]};
}
#endif

FY_INLINE void next_line(const fy_tile_shape *shape, fy_line_cursor *cursor)
{
    for (int axis = 0; axis < 3; axis++) {
        if (++cursor->index[axis] < shape->line_counts[axis]) {
            cursor->offset += shape->strides[axis];
            return;
        }
        cursor->offset -= (shape->line_counts[axis] - 1) * shape->strides[axis];
        cursor->index[axis] = 0;
    }
}

/* Every lane's first byte, then every lane's second, and so on. */
FY_INLINE fy_u32v spread_bytes(fy_u32v words)
{
#if defined(FY_TARGET_AVX512)
    const __m512i order = _mm512_set_epi32(15, 11, 7, 3, 14, 10, 6, 2, 13, 9, 5, 1, 12, 8, 4, 0);
    const __m512i within = _mm512_set4_epi32(0x0f0b0703, 0x0e0a0602, 0x0d090501, 0x0c080400);
    return (fy_u32v)_mm512_permutexvar_epi32(order, _mm512_shuffle_epi8((__m512i)words, within));
#elif defined(FY_TARGET_AVX2)
    const __m256i order = _mm256_set_epi32(7, 3, 6, 2, 5, 1, 4, 0);
    const __m256i within =
        _mm256_broadcastsi128_si256(_mm_set_epi32(0x0f0b0703, 0x0e0a0602, 0x0d090501, 0x0c080400));
    return (fy_u32v)_mm256_permutevar8x32_epi32(_mm256_shuffle_epi8((__m256i)words, within), order);
#else
    const fy_u32v shifts = {0, 8, 16, 24};
    fy_u32v spread = {0};
    FY_UNROLL
    for (int lane = 0; lane < FY_LANES; lane++)
        spread |= (words[lane] >> shifts & 255) << 8 * lane;
    return spread;
#endif
}

/* One vector's worth of each lane's line, from `offset` bytes into its tile. */
FY_INLINE void gather_square(const char *const *tiles, int64_t offset, bool spread, fy_u32v *target)
{
    fy_f32v square[FY_LANES];
    FY_UNROLL
    for (int lane = 0; lane < FY_LANES; lane++)
        memcpy(&square[lane], tiles[lane] + offset, sizeof(fy_f32v));
    transpose(square);
    FY_UNROLL
    for (int word = 0; word < FY_LANES; word++)
        target[word] = spread ? spread_bytes((fy_u32v)square[word]) : (fy_u32v)square[word];
}

/* Never reads past the line: the last square overlaps the one before it, and what is too short
 * for a square goes a word or a byte at a time. */
FY_INLINE void gather_line(const char *const *tiles, int64_t offset, int64_t bytes, bool spread,
                           fy_u32v *target)
{
    int64_t words = bytes / 4;
    if (words >= FY_LANES) {
        for (int64_t word = 0; word < words; word += FY_LANES) {
            int64_t first = fy_min(word, words - FY_LANES);
            gather_square(tiles, offset + 4 * first, spread, target + first);
        }
    } else {
        for (int64_t word = 0; word < words; word++) {
            FY_UNROLL
            for (int lane = 0; lane < FY_LANES; lane++)
                memcpy((uint32_t *)&target[word] + lane, tiles[lane] + offset + 4 * word, 4);
        }
    }
    for (int64_t byte = 4 * words; byte < bytes; byte++) {
        FY_UNROLL
        for (int lane = 0; lane < FY_LANES; lane++)
            ((char *)&target[words])[4 * lane + byte % 4] = tiles[lane][offset + byte];
    }
    for (int64_t word = words >= FY_LANES ? words : 0; spread && 4 * word < bytes; word++)
        target[word] = spread_bytes(target[word]);
}

FY_INLINE const fy_u32v *gather(const fy_batch_work *work, bool spread)
{
    if (!work->fresh)
        return work->memory->words;
    const fy_tile_shape *shape = &work->batch->shape;
    const char *tiles[FY_LANES];
    for (int lane = 0; lane < FY_LANES; lane++)
        tiles[lane] = work->batch->tiles[lane].pixels;
    fy_u32v *words = work->memory->words;
    int64_t line_words = shape->words / shape->lines;
    fy_line_cursor cursor = {0};
    for (int64_t line = 0; line < shape->lines; line++) {
        gather_line(tiles, cursor.offset, shape->line_bytes, spread, words + line * line_words);
        next_line(shape, &cursor);
    }
    return words;
}

const fy_u32v *fy_tiles_gather_words(const fy_batch_work *work)
{
    return gather(work, false);
}

const uint8_t *fy_tiles_gather_bytes(const fy_batch_work *work)
{
    return (const uint8_t *)gather(work, true);
}

FY_INLINE void convert_fields(const fy_u32v *words, int64_t count, int bits, fy_f32v *pixels)
{
    for (int64_t word = 0; word < count; word++) {
        FY_UNROLL
        for (int shift = 0; shift < 32; shift += bits) {
            fy_u32v field = words[word] >> shift & ((1U << bits) - 1);
            *pixels++ = __builtin_convertvector((fy_i32v)field, fy_f32v);
        }
    }
}

/* The first half of the lanes' doubles, from the two words that each was gathered as. */
FY_INLINE fy_f64v join_words(const fy_u32v *words)
{
    typedef uint32_t half_words __attribute__((vector_size(FY_VECTOR_BYTES / 2)));
    half_words low;
    half_words high;
    memcpy(&low, &words[0], sizeof low);
    memcpy(&high, &words[1], sizeof high);
    return (fy_f64v)(__builtin_convertvector(low, fy_u64v) | __builtin_convertvector(high, fy_u64v)
                                                                 << 32);
}

const fy_f32v *fy_tiles_gather_floats(const fy_batch_work *work)
{
    const fy_u32v *words = fy_tiles_gather_words(work);
    int64_t count = work->batch->shape.words;
    ferry_type type = work->plan->query->pixel_type;
    fy_f32v *pixels = type == FERRY_FLOAT32 ? work->memory->words : work->memory->pixels;
    if (!work->fresh)
        return pixels;
    if (type == FERRY_UINT8)
        convert_fields(words, count, 8, pixels);
    else if (type == FERRY_UINT16)
        convert_fields(words, count, 16, pixels);
    for (int64_t at = 0; type == FERRY_FLOAT64 && at < count / 2; at++) {
        pixels[at] = (fy_f32v){0};
        fy_store_narrow((float *)&pixels[at], join_words(words + 2 * at));
    }
    return pixels;
}

const fy_f64v *fy_tiles_gather_doubles(const fy_batch_work *work)
{
    fy_f64v *pixels = work->memory->pixels;
    if (!work->fresh)
        return pixels;
    ferry_type type = work->plan->query->pixel_type;
    int64_t count = work->batch->shape.words * 4 / ferry_type_bytes(type);
    if (type == FERRY_FLOAT64) {
        const fy_u32v *words = fy_tiles_gather_words(work);
        for (int64_t at = 0; at < count; at++)
            pixels[at] = join_words(words + 2 * at);
        return pixels;
    }
    const fy_f32v *floats = fy_tiles_gather_floats(work); /* which may be in the same place */
    for (int64_t at = 0; at < count; at++) {
        fy_f64v widened = fy_widen((const float *)&floats[at]);
        memcpy(&pixels[at], &widened, sizeof widened);
    }
    return pixels;
}

/* Writes scores `from[lane]` to `count` of each lane's line, which starts at `lines[lane]`. */
static void scatter_line(const fy_f32v *scores, int64_t count, char *const *lines,
                         const int64_t *from)
{
    for (int64_t next = 0; next < count; next += FY_LANES) {
        int64_t first = fy_max(0, fy_min(next, count - FY_LANES));
        int64_t end = fy_min(first + FY_LANES, count);
        fy_f32v square[FY_LANES];
        FY_UNROLL
        for (int column = 0; column < FY_LANES; column++)
            square[column] = scores[first + column];
        transpose(square);
        FY_UNROLL
        for (int lane = 0; lane < FY_LANES; lane++) {
            if (__builtin_expect(from[lane] <= first && count >= FY_LANES, 1)) {
                memcpy(lines[lane] + 4 * first, &square[lane], sizeof(fy_f32v));
            } else if (from[lane] < end) {
                int64_t start = fy_max(first, from[lane]);
                fy_f32v part = square[lane];
                memcpy(lines[lane] + 4 * start, (float *)&part + (start - first),
                       4 * (size_t)(end - start));
            }
        }
    }
}

/* Whether a tile's scores are one contiguous run of the map. */
static bool is_one_line(const fy_tile_shape *shape, const ferry_array *map)
{
    return shape->columns == map->shape[2] && map->strides[1] == 4 * shape->columns;
}

void fy_tiles_scatter(const fy_batch_work *work)
{
    const ferry_array *map = work->map;
    const fy_batch *batch = work->batch;
    int64_t rows = batch->shape.rows;
    int64_t columns = batch->shape.columns;
    bool joined = is_one_line(&batch->shape, map);
    int64_t count = joined ? rows * columns : columns;

    for (int64_t y = 0; y < (joined ? 1 : rows); y++) {
        char *lines[FY_LANES];
        int64_t from[FY_LANES];
        for (int lane = 0; lane < FY_LANES; lane++) {
            const fy_tile *tile = &batch->tiles[lane];
            lines[lane] = fy_tile_scores(tile, map) + y * map->strides[1];
            from[lane] = joined ? tile->skip_y * columns : tile->skip_x;
            if (lane >= batch->count || (!joined && y < tile->skip_y))
                from[lane] = count;
        }
        scatter_line((const fy_f32v *)work->memory->scores + y * columns, count, lines, from);
    }
}

static void begin_fetching(fy_fetcher *fetcher, const fy_tile_shape *shape, int64_t steps)
{
    fetcher->shape = shape;
    fetcher->lines_left = shape->line_bytes < CACHE_LINE / 2 ? 0 : shape->lines;
    fetcher->pace = fy_ceil_div(shape->lines * fy_ceil_div(shape->line_bytes, CACHE_LINE), steps);
}

void fy_tiles_lookahead_begin(fy_lookahead *ahead, const fy_batch_work *work, int64_t steps)
{
    *ahead = (fy_lookahead){0};
    if (work->next) {
        for (int lane = 0; lane < FY_LANES; lane++)
            ahead->pixels.starts[lane] = work->next->tiles[lane].pixels;
        begin_fetching(&ahead->pixels, &work->next->shape, steps);
    }
    if (work->map) {
        const fy_tile_shape *shape = &work->batch->shape;
        int64_t lines = is_one_line(shape, work->map) ? 1 : shape->rows;
        ahead->map_shape = (fy_tile_shape){
            .strides = {work->map->strides[1]},
            .line_bytes = 4 * shape->columns * (shape->rows / lines),
            .line_counts = {lines, 1, 1},
            .lines = lines,
        };
        for (int lane = 0; lane < FY_LANES; lane++)
            ahead->scores.starts[lane] = fy_tile_scores(&work->batch->tiles[lane], work->map);
        begin_fetching(&ahead->scores, &ahead->map_shape, steps);
    }
}

FY_INLINE void fetch(fy_fetcher *fetcher)
{
    for (int64_t step = 0; step < fetcher->pace && fetcher->lines_left > 0; step++) {
        int64_t offset = fetcher->line.offset + fetcher->byte;
        FY_UNROLL
        for (int lane = 0; lane < FY_LANES; lane++)
            __builtin_prefetch(fetcher->starts[lane] + offset, 0, 2);
        fetcher->byte += CACHE_LINE;
        if (fetcher->byte >= fetcher->shape->line_bytes) {
            next_line(fetcher->shape, &fetcher->line);
            fetcher->byte = 0;
            fetcher->lines_left--;
        }
    }
}

void fy_tiles_lookahead_step(fy_lookahead *ahead)
{
    fetch(&ahead->pixels);
    fetch(&ahead->scores);
}

/* For scores that do not come as vectors of 32 bits. */
FY_INLINE void find_lowest(ferry_type type, int lanes, const fy_batch_work *work, double *costs)
{
    int64_t bytes = type == FERRY_UINT64 || type == FERRY_FLOAT64 ? 8 : 4;
    double sign = fy_query_sign(work->plan->query);
    int64_t count = work->batch->shape.rows * work->batch->shape.columns;
    for (int first = 0; first < lanes; first += FY_DOUBLE_LANES) {
        const char *scores = (const char *)work->memory->scores + first * bytes;
        fy_f64v lowest = fy_splat_double(INFINITY);
        for (int64_t window = 0; window < count; window++, scores += lanes * bytes) {
            fy_f64v values;
            FY_UNROLL
            for (int lane = 0; lane < FY_DOUBLE_LANES; lane++)
                values[lane] = ferry_element_value(type, scores + lane * bytes);
            lowest = fy_lower_double(values * sign, lowest);
        }
        memcpy(costs + first, &lowest, sizeof lowest);
    }
}

void fy_tiles_lowest_costs(const fy_batch_work *work, double *costs)
{
    const fy_query *query = work->plan->query;
    int lanes = work->plan->lanes;
    int64_t count = work->batch->shape.rows * work->batch->shape.columns;
    if (query->score_type == FERRY_FLOAT64) {
        find_lowest(FERRY_FLOAT64, lanes, work, costs);
        return;
    }
    if (lanes < FY_LANES || query->score_type == FERRY_UINT64) {
        find_lowest(query->score_type, lanes, work, costs);
        return;
    }
    if (query->score_type == FERRY_UINT32) {
        const fy_u32v *scores = work->memory->scores;
        fy_u32v inverse = {0};
        for (int64_t window = 0; window < count; window++)
            inverse = fy_higher_words(inverse, ~scores[window]);
        for (int lane = 0; lane < FY_LANES; lane++)
            costs[lane] = ~inverse[lane];
        return;
    }
    const fy_f32v *scores = work->memory->scores;
    float sign = (float)fy_query_sign(query);
    fy_f32v lowest = fy_splat(INFINITY);
    for (int64_t window = 0; window < count; window++)
        lowest = fy_lower(scores[window] * sign, lowest);
    for (int lane = 0; lane < FY_LANES; lane++)
        costs[lane] = lowest[lane];
}

void fy_tiles_narrow(const double *scores, int64_t count, ferry_type type, void *target)
{
    if (type == FERRY_FLOAT32) {
        for (int64_t at = 0; at < count; at++)
            ((float *)target)[at] = (float)scores[at];
    } else if (type == FERRY_UINT32) {
        for (int64_t at = 0; at < count; at++)
            ((uint32_t *)target)[at] = (uint32_t)scores[at];
    } else if (type == FERRY_UINT64) {
        for (int64_t at = 0; at < count; at++)
            ((uint64_t *)target)[at] = (uint64_t)scores[at];
    } else {
        memcpy(target, scores, (size_t)count * sizeof *scores);
    }
}
