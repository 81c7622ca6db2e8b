/* What the vector files of the tile search share. */
#ifndef FY_TILES_CPU_LANES_H
#define FY_TILES_CPU_LANES_H

#include "base/simd.h"
#include "tiles/cpu/batch.h"
#include "tiles/cpu/fourier.h"

typedef int64_t fy_i64v __attribute__((vector_size(FY_VECTOR_BYTES)));
typedef uint64_t fy_u64v __attribute__((vector_size(FY_VECTOR_BYTES)));

/* Stops the compiler from regrouping a chain of integer additions, which spills their operands. */
#ifdef FY_X86_REGISTERS
#define FY_KEEP_IN_REGISTER(vector) __asm__("" : "+v"(vector))
#else
#define FY_KEEP_IN_REGISTER(vector) ((void)0)
#endif

#define fy_tiles_gather_words FY_ISA_NAME(fy_tiles_gather_words)
#define fy_tiles_gather_bytes FY_ISA_NAME(fy_tiles_gather_bytes)
#define fy_tiles_gather_floats FY_ISA_NAME(fy_tiles_gather_floats)
#define fy_tiles_score_bytes FY_ISA_NAME(fy_tiles_score_bytes)
#define fy_tiles_score_floats FY_ISA_NAME(fy_tiles_score_floats)
#define fy_tiles_score_doubles FY_ISA_NAME(fy_tiles_score_doubles)
#define fy_tiles_scatter FY_ISA_NAME(fy_tiles_scatter)
#define fy_tiles_lowest_costs FY_ISA_NAME(fy_tiles_lowest_costs)
#define fy_tiles_screen FY_ISA_NAME(fy_tiles_screen)
#define fy_tiles_screen_bytes FY_ISA_NAME(fy_tiles_screen_bytes)
#define fy_tiles_fourier_score_row FY_ISA_NAME(fy_tiles_fourier_score_row)
#define fy_tiles_lookahead_begin FY_ISA_NAME(fy_tiles_lookahead_begin)
#define fy_tiles_lookahead_step FY_ISA_NAME(fy_tiles_lookahead_step)
#define fy_tiles_normalise FY_ISA_NAME(fy_tiles_normalise)
#define fy_tiles_narrow FY_ISA_NAME(fy_tiles_narrow)

/* Each gathers the batch's pixels and returns them: as they are; as a byte from each tile in
 * turn; or converted. */
const fy_u32v *fy_tiles_gather_words(const fy_batch_work *work);
const uint8_t *fy_tiles_gather_bytes(const fy_batch_work *work);
const fy_f32v *fy_tiles_gather_floats(const fy_batch_work *work);

void fy_tiles_score_bytes(const fy_batch_work *work);
void fy_tiles_score_floats(const fy_batch_work *work);
void fy_tiles_score_doubles(const fy_batch_work *work);
void fy_tiles_scatter(const fy_batch_work *work);
void fy_tiles_lowest_costs(const fy_batch_work *work, double *costs);
uint32_t fy_tiles_screen(const fy_batch_work *work, const double *cutoffs);
uint32_t fy_tiles_screen_bytes(const fy_batch_work *work, const double *cutoffs);
void fy_tiles_fourier_score_row(const fy_fourier_plan *plan, const fy_tile_shape *shape,
                                const fy_fourier_memory *memory, int tile, int64_t y);

/* Turns `count` vectors of sums into the scores of a normed metric. */
void fy_tiles_normalise(const fy_query *query, fy_f64v *sums, const fy_f64v *energies,
                        int64_t count);

/* Converts `count` scores to `type`. */
void fy_tiles_narrow(const double *scores, int64_t count, ferry_type type, void *target);

/* Walks the lines of a tile. */
typedef struct fy_line_cursor {
    int64_t offset; /* in bytes, from the tile's first pixel */
    int64_t index[3];
} fy_line_cursor;

/* Walks the cache lines of some tiles, or of their places in the map. */
typedef struct fy_fetcher {
    const char *starts[FY_LANES];
    const fy_tile_shape *shape;
    fy_line_cursor line;
    int64_t byte;
    int64_t lines_left;
    int64_t pace; /* cache lines of each tile in one step */
} fy_fetcher;

/* Fetches the next batch's pixels and this batch's part of the map into the cache, a little at a
 * time, so that the wait for memory overlaps the arithmetic. */
typedef struct fy_lookahead {
    fy_fetcher pixels;
    fy_fetcher scores;
    fy_tile_shape map_shape;
} fy_lookahead;

/* Everything will have been fetched after `steps` steps. */
void fy_tiles_lookahead_begin(fy_lookahead *ahead, const fy_batch_work *work, int64_t steps);
void fy_tiles_lookahead_step(fy_lookahead *ahead);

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

#endif
