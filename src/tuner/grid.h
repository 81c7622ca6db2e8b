/* The input's blocks, and exact arithmetic on its rate. */
#ifndef FY_TUNER_GRID_H
#define FY_TUNER_GRID_H

#include <ferry/tuner.h>

#include "tuner/records.h"

__extension__ typedef unsigned __int128 fy_u128;

/* Block b is the `length` samples that end just before (b + 1) * hop. Nothing here depends on the
 * channels, which is why they cannot disturb one another. */
typedef struct fy_tuner_grid {
    double rate;
    double attenuation;
    bool real;
    int64_t length; /* a power of two */
    int64_t overlap;
    int64_t hop;
    uint64_t numerator; /* the rate is numerator / 2^shift */
    int shift;
} fy_tuner_grid;

/* Of every `points` in a block, those that it shares with the next, and those that are new. */
static inline int64_t fy_tuner_overlap(int64_t points)
{
    return points / FY_TUNER_OVERLAPS;
}

static inline int64_t fy_tuner_hop(int64_t points)
{
    return points - fy_tuner_overlap(points);
}

/* Checks the options' rate, attenuation and format. */
ferry_status fy_tuner_grid_init(fy_tuner_grid *grid, const ferry_tuner_options *options);

/* The width of a bin, in hertz. */
static inline double fy_tuner_bin_width(const fy_tuner_grid *grid)
{
    return grid->rate / (double)grid->length;
}

/* The outputs at `output_rate` whose time is before that of sample `position`. */
int64_t fy_tuner_outputs_before(const fy_tuner_grid *grid, int64_t output_rate, int64_t position);

/* How far a tone at `frequency` turns in `samples`; see kernels/records.cl. */
uint64_t fy_tuner_turn(const fy_tuner_grid *grid, double frequency, int64_t samples);

/* The samples of a band of `points` bins from one output to the next, in 2^-64ths, rounded down. */
fy_u128 fy_tuner_step(const fy_tuner_grid *grid, int64_t points, int64_t output_rate);

/* After how many outputs those steps add up to whole samples; at most INT64_MAX. */
int64_t fy_tuner_period(const fy_tuner_grid *grid, int64_t points, int64_t output_rate);

#endif
