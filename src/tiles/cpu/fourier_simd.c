/* Two-dimensional correlation by FFT. */
#include "fft/cpu/planes.h"
#include "tiles/cpu/fourier.h"
#include "tiles/cpu/lanes.h"

#define LANES FY_DOUBLE_LANES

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
