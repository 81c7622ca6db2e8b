#include "tuner/grid.h"

#include <math.h>

#include "base/status.h"
#include "job/samples.h"

#define MAX_RATE 1e11
#define DEFAULT_ATTENUATION 80
#define MIN_ATTENUATION 10
#define MAX_ATTENUATION 130 /* float32's rounding is not far below */

/* Bins this fine cut a voice channel out tightly, and make a block last about a millisecond. */
#define WIDEST_BIN 1500
#define MIN_LENGTH 256
#define MAX_LENGTH 65536

#define SIGNIFICAND_BITS 53

/* Gives the whole number that is `value` times 2^shift. */
static uint64_t scaled_to_whole(double value, int *shift)
{
    int exponent;
    double fraction = frexp(value, &exponent);
    *shift = SIGNIFICAND_BITS - exponent;
    return (uint64_t)ldexp(fraction, SIGNIFICAND_BITS);
}

/* The low 128 bits of dividend * 2^shift / divisor, by long division. */
static fy_u128 divide(fy_u128 dividend, int shift, uint64_t divisor, bool *exact)
{
    if (shift < 0)
        dividend = shift > -128 ? dividend >> -shift : 0;
    fy_u128 quotient = dividend / divisor;
    fy_u128 rest = dividend - quotient * divisor;
    for (; shift > 0; shift -= 64) {
        int bits = shift < 64 ? shift : 64;
        quotient = (quotient << bits) + (rest << bits) / divisor;
        rest = (rest << bits) % divisor;
    }
    if (exact)
        *exact = rest == 0;
    return quotient;
}

ferry_status fy_tuner_grid_init(fy_tuner_grid *grid, const ferry_tuner_options *options)
{
    double attenuation = options->attenuation != 0 ? options->attenuation : DEFAULT_ATTENUATION;
    FY_REQUIRE(options->rate >= 1 && options->rate <= MAX_RATE,
               "rate is %g; it must be from 1 to %g samples a second", options->rate, MAX_RATE);
    FY_REQUIRE(attenuation >= MIN_ATTENUATION && attenuation <= MAX_ATTENUATION,
               "attenuation is %g; it must be from %d to %d dB", attenuation, MIN_ATTENUATION,
               MAX_ATTENUATION);
    FY_REQUIRE(options->format == 0 || fy_is_sample_type(options->format),
               "format must be " FY_SAMPLE_FORMAT_NAMES);

    *grid = (fy_tuner_grid){
        .rate = options->rate,
        .attenuation = attenuation,
        .real = options->format != 0 && fy_sample_is_real(options->format),
        .length = MIN_LENGTH,
    };
    while (grid->length < MAX_LENGTH && fy_tuner_bin_width(grid) > WIDEST_BIN)
        grid->length *= 2;
    grid->overlap = fy_tuner_overlap(grid->length);
    grid->hop = fy_tuner_hop(grid->length);

    grid->numerator = scaled_to_whole(grid->rate, &grid->shift);
    for (; grid->shift > 0 && grid->numerator % 2 == 0; grid->shift--)
        grid->numerator /= 2;
    return FERRY_OK;
}

int64_t fy_tuner_outputs_before(const fy_tuner_grid *grid, int64_t output_rate, int64_t position)
{
    bool exact;
    fy_u128 outputs =
        divide((fy_u128)position * (uint64_t)output_rate, grid->shift, grid->numerator, &exact);
    return outputs < INT64_MAX ? (int64_t)outputs + !exact : INT64_MAX;
}

uint64_t fy_tuner_turn(const fy_tuner_grid *grid, double frequency, int64_t samples)
{
    int shift;
    fy_u128 cycles = (fy_u128)scaled_to_whole(fabs(frequency), &shift) * (uint64_t)samples;
    uint64_t turn = (uint64_t)divide(cycles, 64 + grid->shift - shift, grid->numerator, NULL);
    return frequency < 0 ? -turn : turn;
}

fy_u128 fy_tuner_step(const fy_tuner_grid *grid, int64_t points, int64_t output_rate)
{
    int shift = 64 - grid->shift - __builtin_ctzll((uint64_t)grid->length);
    return divide((fy_u128)grid->numerator * (uint64_t)points, shift, (uint64_t)output_rate, NULL);
}

int64_t fy_tuner_period(const fy_tuner_grid *grid, int64_t points, int64_t output_rate)
{
    fy_u128 denominator = (fy_u128)(grid->length * output_rate) << grid->shift;
    fy_u128 common = denominator;
    for (fy_u128 rest = (fy_u128)grid->numerator * (uint64_t)points; rest != 0;) {
        fy_u128 next = common % rest;
        common = rest;
        rest = next;
    }
    fy_u128 period = denominator / common;
    return period < INT64_MAX ? (int64_t)period : INT64_MAX;
}
