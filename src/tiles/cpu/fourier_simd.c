/* Two-dimensional correlation by FFT. A spectrum has a line of `pitch` points for each vector of
 * vertical frequencies. */
#include "tiles/cpu/fourier_lanes.h"

/* ---- Reading a tile ---- */

/* Tells whether any pixel is not finite. */
FY_INLINE bool copy_row(ferry_type type, const char *restrict pixels, int64_t stride, int64_t count,
                        void *restrict row)
{
    int spoiled = 0;
    for (int64_t x = 0; x < count; x++) {
        const char *pixel = pixels + x * stride;
        if (type == FERRY_FLOAT64) {
            ((double *)row)[x] = *(const double *)pixel;
            spoiled |= *(const double *)pixel * 0 != 0;
        } else if (type == FERRY_FLOAT32) {
            ((float *)row)[x] = *(const float *)pixel;
            spoiled |= *(const float *)pixel * 0 != 0;
        } else {
            ((float *)row)[x] =
                type == FERRY_UINT8 ? *(const uint8_t *)pixel : *(const uint16_t *)pixel;
        }
    }
    return spoiled;
}

/* With a constant stride, the compiler makes vector code of a row. */
FY_INLINE bool read_row(ferry_type type, int64_t bytes, const char *pixels, int64_t stride,
                        int64_t count, void *row)
{
    if (stride == bytes)
        return copy_row(type, pixels, bytes, count, row);
    if (stride == 3 * bytes)
        return copy_row(type, pixels, 3 * bytes, count, row);
    return copy_row(type, pixels, stride, count, row);
}

static bool read_any_row(ferry_type type, const char *pixels, int64_t stride, int64_t count,
                         void *row)
{
    switch (type) {
    case FERRY_UINT8:
        return read_row(FERRY_UINT8, 1, pixels, stride, count, row);
    case FERRY_UINT16:
        return read_row(FERRY_UINT16, 2, pixels, stride, count, row);
    case FERRY_FLOAT32:
        return read_row(FERRY_FLOAT32, 4, pixels, stride, count, row);
    default:
        return read_row(FERRY_FLOAT64, 8, pixels, stride, count, row);
    }
}

/* Under a centred metric any pivot will do, and one of the tile's own pixels keeps errors small. */
void fy_tiles_fourier_load(const fy_fourier_plan *plan, const char *pixels,
                           const int64_t strides[3], fy_fourier_tile *tile)
{
    const fy_query *query = plan->query;
    for (int64_t channel = 0; channel < query->channels; channel++) {
        double own = ferry_element_value(query->pixel_type, pixels + channel * strides[2]);
        bool takes_own = fy_metric_is_centred(query->metric) && isfinite(own);
        tile->pivots[channel] = takes_own ? own : plan->pivots[channel];
    }
    bool wide = query->pixel_type == FERRY_FLOAT64;
    int64_t end = fy_round_up(tile->extent[1], LANES);
    for (int64_t y = 0; y < tile->extent[0]; y++) {
        const char *ahead = pixels + fy_min(y + 4, tile->extent[0] - 1) * strides[0];
        for (int64_t byte = 0; strides[1] <= 32 && byte < tile->extent[1] * strides[1]; byte += 64)
            __builtin_prefetch(ahead + byte, 0, 2);
        for (int64_t channel = 0; channel < query->channels; channel++) {
            void *row =
                (char *)tile->pixels + (channel * plan->plane + y * plan->pitch) * (wide ? 8 : 4);
            tile->spoiled |=
                read_any_row(query->pixel_type, pixels + y * strides[0] + channel * strides[2],
                             strides[1], tile->extent[1], row);
            for (int64_t x = tile->extent[1]; x < end; x++)
                fy_store_score(wide ? FERRY_FLOAT64 : FERRY_FLOAT32, tile->pivots[channel],
                               (char *)row + x * (wide ? 8 : 4));
        }
    }
}

/* ---- Forward ---- */

static complexv *spectrum_line(const fy_fourier_plan *plan, double *spectra, int64_t index,
                               int64_t line)
{
    return (complexv *)(spectra + 2 * index * plan->plane) + line * plan->pitch;
}

/* Transforms the strip, and makes it the part of spectrum `index` that starts at column `x`. */
static void transform_strip(const fy_fourier_work *work, double *spectra, int64_t index, int64_t x)
{
    const fy_fourier_plan *plan = work->plan;
    complexv *strip = (complexv *)work->strip;
    transform(strip, plan->size[0], plan->twiddles[0]);
    for (int64_t line = 0; line < plan->size[0] / LANES; line++)
        transpose_square(strip + line * LANES, spectrum_line(plan, spectra, index, line) + x);
}

void fy_tiles_fourier_transform_filter(const fy_fourier_work *work, fy_fourier_query *query,
                                       int64_t index, const double *filter)
{
    const fy_fourier_plan *plan = work->plan;
    int64_t height = query->target->query->height;
    int64_t width = query->target->query->width;
    double scale = 1 / (double)(plan->size[0] * plan->size[1]);
    complexv *strip = (complexv *)work->strip;
    fy_f64v energy = {0};
    int64_t x = 0;
    for (; x < width; x += LANES) {
        memset(strip, 0, (size_t)plan->size[0] * sizeof *strip);
        for (int64_t y = 0; y < height; y++) {
            fy_f64v taps = fy_select(fy_lanes_within(x, width),
                                     fy_load_double(filter + y * width + x), (fy_f64v){0});
            energy += taps * taps;
            strip[y].re = taps * scale;
        }
        transform_strip(work, query->spectra, index, x);
    }
    query->energies[index] = fy_sum_lanes(energy);
    for (int64_t line = 0; line < plan->size[0] / LANES; line++) {
        complexv *points = spectrum_line(plan, query->spectra, index, line);
        memset(points + x, 0, (size_t)(plan->size[1] - x) * sizeof *points);
        transform(points, plan->size[1], plan->twiddles[1]);
        for (int64_t at = 0; at < plan->size[1]; at++)
            points[at] = conjugate(points[at]);
    }
}

/* Fills one tile's half of the strip from a channel, or from the squares of `count` of them. */
FY_INLINE void fill_strip(bool squared, const fy_fourier_work *work, int tile, int64_t first,
                          int64_t count, int64_t x, fy_f64v *energy, fy_f64v *peak)
{
    const fy_fourier_tile *source = &work->tiles[tile];
    fy_f64v *strip = (fy_f64v *)work->strip + tile;
    int64_t rows = x < source->extent[1] ? source->extent[0] : 0;
    fy_f64v sum = {0};
    fy_f64v highest = *peak;
    for (int64_t index = 0; index < count && rows > 0; index++) {
        fy_channel channel = fy_channel_of(work->plan, source, first + index);
        for (int64_t y = 0; y < rows; y++) {
            fy_f64v value = fy_channel_offsets(&channel, y, x);
            if (squared)
                value = index ? fy_fma_double(value, value, strip[2 * y]) : value * value;
            strip[2 * y] = value;
            if (!squared || index == count - 1) {
                fy_f64v square = value * value;
                sum += square;
                highest = squared ? highest : fy_higher_double(square, highest);
            }
        }
    }
    for (int64_t y = rows; y < work->plan->size[0]; y++)
        strip[2 * y] = (fy_f64v){0};
    *energy += sum;
    *peak = highest;
}

/* The rows' transforms wait for the first product, which then finds each line in the cache. */
void fy_tiles_fourier_transform(fy_fourier_work *work)
{
    const fy_fourier_plan *plan = work->plan;
    int64_t channels = plan->query->channels;
    fy_f64v peak = {0};
    for (int64_t index = 0; index < channels + plan->squares; index++) {
        fy_f64v energy = {0};
        for (int64_t x = 0; x < plan->size[1]; x += LANES) {
            for (int tile = 0; tile < FY_FOURIER_TILES; tile++) {
                if (index < channels)
                    fill_strip(false, work, tile, index, 1, x, &energy, &peak);
                else
                    fill_strip(true, work, tile, index - channels, channels / plan->squares, x,
                               &energy, &peak);
            }
            transform_strip(work, work->spectra, index, x);
        }
        work->energies[index] = fy_sum_lanes(energy);
    }
    work->half_done = true;
    for (int lane = 0; lane < LANES; lane++)
        work->peak = fmax(work->peak, sqrt(peak[lane]));
}

/* ---- Back ---- */

void fy_tiles_fourier_send_back(fy_fourier_work *work, const fy_fourier_query *query, u32 sum,
                                bool last)
{
    const fy_fourier_plan *plan = work->plan;
    tiles_route route = tiles_route_of(&query->expansion, sum);
    int64_t size = plan->size[1];
    if (last)
        work->product = work->spectra;
    for (int64_t line = 0; line < plan->size[0] / LANES; line++) {
        for (int64_t index = 0; work->half_done && index < plan->query->channels + plan->squares;
             index++)
            transform(spectrum_line(plan, work->spectra, index, line), size, plan->twiddles[1]);
        complexv *product = spectrum_line(plan, work->product, 0, line);
        for (int64_t term = 0; term < route.count; term++) {
            const complexv *points = spectrum_line(plan, work->spectra, route.plane + term, line);
            const complexv *filter = spectrum_line(plan, query->spectra, route.filter + term, line);
            for (int64_t x = 0; x < size; x++) {
                complexv added = multiply(points[x], filter[x]);
                product[x] = term ? add(product[x], added) : added;
            }
        }
        transform_back(product, size, plan->twiddles[1]);
    }
    work->half_done = false;
    u32 levels = (u32)__builtin_ctzll((uint64_t)(plan->size[0] * size));
    work->sum_error = 0;
    for (int64_t term = 0; term < route.count; term++)
        work->sum_error +=
            tiles_correlation_error(&query->expansion, levels, work->energies[route.plane + term],
                                    query->energies[route.filter + term]);
}

void fy_tiles_fourier_finish_strip(const fy_fourier_work *work, int64_t x)
{
    const fy_fourier_plan *plan = work->plan;
    complexv *strip = (complexv *)work->strip;
    for (int64_t line = 0; line < plan->size[0] / LANES; line++)
        transpose_square(spectrum_line(plan, work->product, 0, line) + x, strip + line * LANES);
    transform_back(strip, plan->size[0], plan->twiddles[0]);
}
