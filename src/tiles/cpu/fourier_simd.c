/* Two-dimensional correlation by FFT. A vector holds neighbouring columns, so a transform is plain
 * radix-4 code with no shuffles, and the two passes are joined by transposing small squares. A
 * spectrum stays in the order that the forward transform leaves, which the inverse takes. */
#include "tiles/cpu/fourier.h"
#include "tiles/cpu/lanes.h"

#define LANES FY_DOUBLE_LANES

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

static void radix2_stage(complexv *x, int64_t size)
{
    for (int64_t first = 0; first < size; first += 2) {
        complexv difference = subtract(x[first], x[first + 1]);
        x[first] = add(x[first], x[first + 1]);
        x[first + 1] = difference;
    }
}

static void transform(complexv *x, int64_t size, const double *table)
{
    int64_t span = size;
    for (; span >= 4; span /= 4)
        radix4_stage(false, x, size, span, table);
    if (span == 2)
        radix2_stage(x, size);
}

static void transform_back(complexv *x, int64_t size, const double *table)
{
    bool odd_power = __builtin_ctzll((uint64_t)size) % 2;
    if (odd_power)
        radix2_stage(x, size);
    for (int64_t span = odd_power ? 8 : 4; span <= size; span *= 4)
        radix4_stage(true, x, size, span, table);
}

FY_INLINE void transpose(fy_f64v rows[LANES])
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

static void transpose_square(const complexv *source, complexv *target)
{
    fy_f64v re[LANES];
    fy_f64v im[LANES];
    FY_UNROLL
    for (int row = 0; row < LANES; row++) {
        re[row] = source[row].re;
        im[row] = source[row].im;
    }
    transpose(re);
    transpose(im);
    FY_UNROLL
    for (int row = 0; row < LANES; row++)
        target[row] = (complexv){re[row], im[row]};
}

/* Transforms the columns of one plane's first `rows` rows. The result has a line of `pitch`
 * points for each vector of vertical frequencies. Returns the pixels' energy. */
static double transform_columns(const fy_fourier_plan *plan, const fy_fourier_memory *memory,
                                int64_t plane, int64_t rows, complexv *spectrum)
{
    const double *pixels = memory->pixels + FY_FOURIER_TILES * plane * plan->plane;
    complexv *strip = (complexv *)memory->strip;
    complexv squares = {{0}, {0}};
    for (int64_t x = 0; x < plan->size[1]; x += LANES) {
        for (int64_t y = 0; y < rows; y++) {
            const double *pixel = pixels + y * plan->pitch + x;
            complexv point = {*(const fy_f64v *)pixel, *(const fy_f64v *)(pixel + plan->plane)};
            __builtin_prefetch(pixel + 8, 0, 2);
            __builtin_prefetch(pixel + plan->plane + 8, 0, 2);
            squares = add(squares, (complexv){point.re * point.re, point.im * point.im});
            strip[y] = point;
        }
        memset(strip + rows, 0, (size_t)(plan->size[0] - rows) * sizeof *strip);
        transform(strip, plan->size[0], plan->twiddles[0]);
        for (int64_t line = 0; line < plan->size[0] / LANES; line++)
            transpose_square(strip + line * LANES, spectrum + line * plan->pitch + x);
    }
    double energy = 0;
    for (int lane = 0; lane < LANES; lane++)
        energy += squares.re[lane] + squares.im[lane];
    return energy;
}

static complexv *spectrum_line(const fy_fourier_plan *plan, double *spectra, int64_t index,
                               int64_t line)
{
    return (complexv *)(spectra + 2 * index * plan->plane) + line * plan->pitch;
}

static void transform_filter(fy_fourier_plan *plan, fy_fourier_memory *memory, int64_t filter)
{
    double scale = 1 / (double)(plan->size[0] * plan->size[1]);
    plan->energies[filter] = transform_columns(plan, memory, 0, plan->query->height,
                                               spectrum_line(plan, plan->spectra, filter, 0));
    plan->energy += plan->energies[filter];
    for (int64_t line = 0; line < plan->size[0] / LANES; line++) {
        complexv *points = spectrum_line(plan, plan->spectra, filter, line);
        transform(points, plan->size[1], plan->twiddles[1]);
        for (int64_t x = 0; x < plan->size[1]; x++)
            points[x] = conjugate((complexv){points[x].re * scale, points[x].im * scale});
    }
}

/* Adds one term of a sum to the product, a line at a time while that line is in the cache. If the
 * spectrum is `fresh`, the line's transform is finished first; after the last term, the line
 * starts on its way back. */
static void multiply_lines(const fy_fourier_plan *plan, const fy_fourier_memory *memory,
                           int64_t spectrum, bool fresh, tiles_route route, int64_t term)
{
    int64_t size = plan->size[1];
    for (int64_t line = 0; line < plan->size[0] / LANES; line++) {
        complexv *points = spectrum_line(plan, memory->spectrum, spectrum, line);
        complexv *product = spectrum_line(plan, memory->product, 0, line);
        const complexv *filter = spectrum_line(plan, plan->spectra, route.filter + term, line);
        if (fresh)
            transform(points, size, plan->twiddles[1]);
        for (int64_t x = 0; x < size; x++) {
            complexv added = multiply(points[x], filter[x]);
            product[x] = term ? add(product[x], added) : added;
        }
        if (term == route.count - 1)
            transform_back(product, size, plan->twiddles[1]);
    }
}

static void transform_columns_back(const fy_fourier_plan *plan, const fy_tile_shape *shape,
                                   const fy_fourier_memory *memory, double *sums)
{
    complexv *strip = (complexv *)memory->strip;
    for (int64_t x = 0; x < shape->columns; x += LANES) {
        for (int64_t line = 0; line < plan->size[0] / LANES; line++)
            transpose_square((complexv *)memory->product + line * plan->pitch + x,
                             strip + line * LANES);
        transform_back(strip, plan->size[0], plan->twiddles[0]);
        for (int64_t y = 0; y < shape->rows; y++) {
            double *sum = sums + y * plan->pitch + x;
            *(fy_f64v *)sum = strip[y].re;
            *(fy_f64v *)(sum + plan->plane) = strip[y].im;
        }
    }
}

/* The first two sums meet every plane once, and any others use those spectra again. */
static void correlate(const fy_fourier_plan *plan, const fy_tile_shape *shape,
                      fy_fourier_memory *memory)
{
    u32 levels = (u32)__builtin_ctzll((uint64_t)(plan->size[0] * plan->size[1]));
    memory->energy = 0;
    for (u32 sum = 0; sum < plan->expansion.sums; sum++) {
        tiles_route route = tiles_route_of(&plan->expansion, sum);
        bool fresh = sum < TILES_CHANNEL_SUMS;
        double error = 0;
        for (int64_t term = 0; term < route.count; term++) {
            int64_t plane = route.plane + term;
            int64_t spectrum = plan->by_boxes ? 0 : plane;
            if (fresh) {
                memory->energies[plane] =
                    transform_columns(plan, memory, plane, shape->extent[0],
                                      spectrum_line(plan, memory->spectrum, spectrum, 0));
                memory->energy += memory->energies[plane];
            }
            multiply_lines(plan, memory, spectrum, fresh, route, term);
            error += tiles_correlation_error(&plan->expansion, levels, memory->energies[plane],
                                             plan->energies[route.filter + term]);
        }
        transform_columns_back(plan, shape, memory,
                               memory->sums + FY_FOURIER_TILES * plan->plane * sum);
        *fy_fourier_error(plan, memory, sum) = error;
    }
}

const fy_tiles_fourier_kernels FY_ISA_NAME(fy_tiles_fourier_kernels) = {
    .transform_filter = transform_filter,
    .correlate = correlate,
    .score_row = fy_tiles_fourier_score_row,
};
