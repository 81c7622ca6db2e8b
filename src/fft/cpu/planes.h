/* The parts of two-dimensional transforms in double, whose sides are powers of two, for a job's
 * vector code to fuse with its own loops.
 *
 * A vector holds neighbouring columns, so a transform is plain radix-4 code with no shuffles, and
 * the two passes are joined by transposing small squares. A spectrum stays in the order that the
 * forward transform leaves, which the inverse takes. A `table` is from fy_fft_double_roots. */
#ifndef FY_FFT_CPU_PLANES_H
#define FY_FFT_CPU_PLANES_H

#include <stdbool.h>

#include "base/simd.h"

typedef struct complexv {
    fy_f64v re;
    fy_f64v im;
} complexv;

FY_INLINE complexv add(complexv a, complexv b)
{
    return (complexv){a.re + b.re, a.im + b.im};
}

FY_INLINE complexv subtract(complexv a, complexv b)
{
    return (complexv){a.re - b.re, a.im - b.im};
}

FY_INLINE complexv multiply(complexv a, complexv b)
{
    return (complexv){fy_fma_double(a.re, b.re, -(a.im * b.im)),
                      fy_fma_double(a.re, b.im, a.im * b.re)};
}

FY_INLINE complexv conjugate(complexv a)
{
    return (complexv){a.re, -a.im};
}

/* The four-point transform of x[0], x[step], ... The twiddles, unless NULL, come after it going
 * forward and before it going back. */
FY_INLINE void butterfly(bool inverse, complexv *x, int64_t step, const complexv *twiddles)
{
    complexv in[4];
    FY_UNROLL
    for (int k = 0; k < 4; k++)
        in[k] = inverse && twiddles && k ? multiply(x[k * step], twiddles[k - 1]) : x[k * step];
    complexv even_sum = add(in[0], in[2]);
    complexv even_difference = subtract(in[0], in[2]);
    complexv odd_sum = add(in[1], in[3]);
    complexv odd_difference = subtract(in[1], in[3]);
    complexv turned = {odd_difference.im, -odd_difference.re};
    complexv out[4];
    out[0] = add(even_sum, odd_sum);
    out[2] = subtract(even_sum, odd_sum);
    out[inverse ? 3 : 1] = add(even_difference, turned);
    out[inverse ? 1 : 3] = subtract(even_difference, turned);
    FY_UNROLL
    for (int k = 0; k < 4; k++)
        x[k * step] = !inverse && twiddles && k ? multiply(out[k], twiddles[k - 1]) : out[k];
}

/* One stage, which splits each run of `span` points into four, or joins them. */
FY_INLINE void radix4_stage(bool inverse, complexv *x, int64_t size, int64_t span,
                            const double *table)
{
    int64_t quarter = span / 4;
    int64_t runs = size / span;
    for (int64_t first = 0; first < size; first += span)
        butterfly(inverse, x + first, quarter, NULL);
    for (int64_t offset = 1; offset < quarter; offset++) {
        complexv twiddles[3];
        FY_UNROLL
        for (int k = 0; k < 3; k++) {
            const double *root = table + 2 * (k + 1) * offset * runs;
            twiddles[k] =
                (complexv){fy_splat_double(root[0]), fy_splat_double(inverse ? -root[1] : root[1])};
        }
        for (int64_t first = offset; first < size; first += span)
            butterfly(inverse, x + first, quarter, twiddles);
    }
}

static inline void radix2_stage(complexv *x, int64_t size)
{
    for (int64_t first = 0; first < size; first += 2) {
        complexv difference = subtract(x[first], x[first + 1]);
        x[first] = add(x[first], x[first + 1]);
        x[first + 1] = difference;
    }
}

static inline void transform(complexv *x, int64_t size, const double *table)
{
    int64_t span = size;
    for (; span >= 4; span /= 4)
        radix4_stage(false, x, size, span, table);
    if (span == 2)
        radix2_stage(x, size);
}

static inline void transform_back(complexv *x, int64_t size, const double *table)
{
    bool odd_power = __builtin_ctzll((uint64_t)size) % 2;
    if (odd_power)
        radix2_stage(x, size);
    for (int64_t span = odd_power ? 8 : 4; span <= size; span *= 4)
        radix4_stage(true, x, size, span, table);
}

FY_INLINE void transpose(fy_f64v rows[FY_DOUBLE_LANES])
{
#if defined(FY_TARGET_AVX512)
    FY_UNROLL
    for (int round = 0; round < 3; round++) {
        fy_f64v mixed[8];
        FY_UNROLL
        for (int row = 0; row < 4; row++) {
            const __m512i front = _mm512_set_epi64(11, 3, 10, 2, 9, 1, 8, 0);
            const __m512i back = _mm512_set_epi64(15, 7, 14, 6, 13, 5, 12, 4);
            mixed[2 * row] = _mm512_permutex2var_pd(rows[row], front, rows[row + 4]);
            mixed[2 * row + 1] = _mm512_permutex2var_pd(rows[row], back, rows[row + 4]);
        }
        FY_UNROLL
        for (int row = 0; row < 8; row++)
            rows[row] = mixed[row];
    }
#elif defined(FY_TARGET_AVX2)
    fy_f64v low01 = _mm256_unpacklo_pd(rows[0], rows[1]);
    fy_f64v high01 = _mm256_unpackhi_pd(rows[0], rows[1]);
    fy_f64v low23 = _mm256_unpacklo_pd(rows[2], rows[3]);
    fy_f64v high23 = _mm256_unpackhi_pd(rows[2], rows[3]);
    rows[0] = _mm256_permute2f128_pd(low01, low23, 0x20);
    rows[1] = _mm256_permute2f128_pd(high01, high23, 0x20);
    rows[2] = _mm256_permute2f128_pd(low01, low23, 0x31);
    rows[3] = _mm256_permute2f128_pd(high01, high23, 0x31);
#else
    fy_f64v first = {rows[0][0], rows[1][0]};
    rows[1] = (fy_f64v){rows[0][1], rows[1][1]};
    rows[0] = first;
#endif
}

static inline void transpose_square(const complexv *source, complexv *target)
{
    fy_f64v re[FY_DOUBLE_LANES];
    fy_f64v im[FY_DOUBLE_LANES];
    FY_UNROLL
    for (int row = 0; row < FY_DOUBLE_LANES; row++) {
        re[row] = source[row].re;
        im[row] = source[row].im;
    }
    transpose(re);
    transpose(im);
    FY_UNROLL
    for (int row = 0; row < FY_DOUBLE_LANES; row++)
        target[row] = (complexv){re[row], im[row]};
}

#endif
