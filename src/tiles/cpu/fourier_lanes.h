/* What the vector files of the FFT method share. A vector holds neighbouring columns. */
#ifndef FY_TILES_CPU_FOURIER_LANES_H
#define FY_TILES_CPU_FOURIER_LANES_H

#include "fft/cpu/planes.h"
#include "tiles/cpu/fourier.h"
#include "tiles/cpu/vectors.h"

#define LANES FY_DOUBLE_LANES

/* Sums of integers below this are exact, and adding ROUNDER to one drops its fraction. */
#define EXACT_LIMIT 0x1p50
#define ROUNDER 0x1.8p52

#define fy_tiles_fourier_send_back FY_ISA_NAME(fy_tiles_fourier_send_back)
#define fy_tiles_fourier_finish_strip FY_ISA_NAME(fy_tiles_fourier_finish_strip)
#define fy_tiles_fourier_measure FY_ISA_NAME(fy_tiles_fourier_measure)
#define fy_tiles_fourier_transform FY_ISA_NAME(fy_tiles_fourier_transform)
#define fy_tiles_fourier_transform_filter FY_ISA_NAME(fy_tiles_fourier_transform_filter)
#define fy_tiles_fourier_load FY_ISA_NAME(fy_tiles_fourier_load)

/* Starts one of a query's sums on its way back, and sets the work's sum_error. */
void fy_tiles_fourier_send_back(fy_fourier_work *work, const fy_fourier_query *query, u32 sum,
                                bool last);

/* See fy_tiles_fourier_kernels. */
void fy_tiles_fourier_load(const fy_fourier_plan *plan, const char *pixels,
                           const int64_t strides[3], fy_fourier_tile *tile);
void fy_tiles_fourier_transform_filter(const fy_fourier_work *work, fy_fourier_query *query,
                                       int64_t index, const double *filter);
void fy_tiles_fourier_transform(fy_fourier_work *work);
void fy_tiles_fourier_finish_strip(const fy_fourier_work *work, int64_t x);
void fy_tiles_fourier_measure(fy_fourier_work *work, const fy_fourier_query *prepared);

/* One channel of a tile. */
typedef struct fy_channel {
    const char *pixels;
    int64_t pitch;
    bool wide; /* doubles, not floats */
    bool spoiled;
    double pivot;
} fy_channel;

FY_INLINE fy_channel fy_channel_of(const fy_fourier_plan *plan, const fy_fourier_tile *tile,
                                   int64_t channel)
{
    bool wide = plan->query->pixel_type == FERRY_FLOAT64;
    return (fy_channel){(const char *)tile->pixels + channel * plan->plane * (wide ? 8 : 4),
                        plan->pitch, wide, tile->spoiled, tile->pivots[channel]};
}

FY_INLINE double fy_channel_pixel(const fy_channel *channel, int64_t y, int64_t x)
{
    int64_t at = y * channel->pitch + x;
    return channel->wide ? ((const double *)channel->pixels)[at]
                         : ((const float *)channel->pixels)[at];
}

FY_INLINE fy_f64v fy_channel_pixels(const fy_channel *channel, int64_t y, int64_t x)
{
    int64_t at = y * channel->pitch + x;
    return channel->wide ? fy_load_double((const double *)channel->pixels + at)
                         : fy_widen((const float *)channel->pixels + at);
}

/* The pixels as the transforms see them. */
FY_INLINE fy_f64v fy_channel_offsets(const fy_channel *channel, int64_t y, int64_t x)
{
    fy_f64v pixels = fy_channel_pixels(channel, y, x);
    fy_f64v offsets = pixels - channel->pivot;
    return channel->spoiled ? fy_select(pixels * 0 == 0, offsets, (fy_f64v){0}) : offsets;
}

/* The lanes of a vector from column `x` that are among the first `count` columns. */
FY_INLINE fy_i64v fy_lanes_within(int64_t x, int64_t count)
{
    static const int64_t numbers[FY_STRIP_LANES] = {0, 1, 2, 3, 4, 5, 6, 7};
    fy_i64v lanes;
    memcpy(&lanes, numbers, sizeof lanes);
    return lanes < count - x;
}

FY_INLINE double fy_sum_lanes(fy_f64v vector)
{
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += vector[lane];
    return sum;
}

FY_INLINE fy_f64v fy_round_double(fy_f64v vector)
{
    return (vector + ROUNDER) - ROUNDER;
}

/* A tile's part of a row of the strip. */
FY_INLINE fy_f64v fy_strip_row(const fy_fourier_work *work, int tile, int64_t y)
{
    return ((const fy_f64v *)work->strip)[2 * y + tile];
}

#endif
