/* Both filters come from Kaiser's window. The resampler is a sinc under one, so its taps end and
 * its stop band only falls. The weights are the other way round: their edge is a window's integral,
 * so their stop band is exactly zero, and it is their impulse response that only falls, to the
 * attenuation, within the blocks' overlap.
 *
 * Either way, a window of shape beta that lasts T makes an edge that reaches beta / (pi T) to each
 * side of its middle. */
#include "tuner/design.h"

#include <inttypes.h>
#include <math.h>

#include "base/checked.h"
#include "base/status.h"

/* In bandwidths. */
#define PASS_EDGE 0.5
#define STOP_EDGE 0.75
#define LEAST_RATE (PASS_EDGE + STOP_EDGE) /* the transition then aliases only onto itself */
#define DEFAULT_RATE 2

#define MOST_INTERPOLATION 1024
#define MOST_TAPS (1 << 22)

/* A table this small stays in the nearest cache, so it may have a row for every delay. */
#define SMALL_TABLE_TAPS 4096

/* An edge is close to the integral of a normal distribution. The pass band ends this many standard
 * deviations before its middle, where each filter has lost under 0.04 dB. */
#define PASS_DEVIATIONS 2.7

/* ---- Kaiser's window ---- */

/* Kaiser's formula, kept from the low attenuations at which the pass band would ripple too much. */
static double beta_for(double attenuation)
{
    return 0.1102 * (fmax(attenuation, 66) - 8.7);
}

/* A tone's images add up in the output, and the formula falls short as the attenuation rises. */
static double filter_beta(const fy_tuner_grid *grid)
{
    return beta_for(1.03 * grid->attenuation + 6);
}

/* What outlasts the overlap is an error at the ends of each block. A narrow channel's resampler
 * smooths that away, and a wide one's does not. `bandwidth` is in bins. */
static double weights_beta(const fy_tuner_grid *grid, double bandwidth)
{
    return beta_for(grid->attenuation + fmin(bandwidth / 5, 9));
}

/* Where the pass band ends, as a share of the way from an edge's middle to its top. */
static double pass_share(double beta)
{
    double root = 1 - PASS_DEVIATIONS * PASS_DEVIATIONS / (2 * beta);
    return sqrt(1 - root * root);
}

/* The window I0(beta sqrt(1 - x^2)), which is the sum over k of (beta/2)^2k (1 - x^2)^k / k!^2. */
static double window_at(double beta, double x)
{
    double square = beta * beta / 4 * (1 - x * x);
    double sum = 1;
    double term = 1;
    for (int k = 1; term > 1e-12 * sum; k++) {
        term *= square / (k * k);
        sum += term;
    }
    return sum;
}

/* Its integral from 0 to x, term by term. */
static double window_area(double beta, double x)
{
    double sum = x;
    double factor = 1;
    double power = 1; /* (1 - x^2)^k */
    double area = x;  /* under that */
    for (int k = 1; factor > 1e-12; k++) {
        factor *= beta * beta / 4 / (k * k);
        power *= 1 - x * x;
        area = (x * power + 2 * k * area) / (2 * k + 1);
        sum += factor * area;
    }
    return sum;
}

/* ---- Choosing the sizes; frequencies are in bins ---- */

/* The edge fills the channel's transition if that is wide enough. If not, it is as steep as the
 * overlap allows, and leaves the rest to the resampler. It ends within half the input's rate if it
 * can, since beyond that it would let each tone in twice. */
static void place_edge(const fy_tuner_grid *grid, double bandwidth, fy_tuner_design *design)
{
    double beta = design->beta = weights_beta(grid, bandwidth);
    double share = pass_share(beta);
    double steepest = beta / M_PI * (double)grid->length / (double)grid->overlap;
    double pass = fmax(PASS_EDGE * bandwidth, (1 - share) * steepest); /* or the edges would meet */
    double stop = fmin(STOP_EDGE * bandwidth, (double)grid->length / 2);
    design->edge = fmax(stop, pass + (1 + share) * steepest);
    design->flat = design->edge - 2 * (design->edge - pass) / (1 + share);
    design->reach = fy_round_up((int64_t)ceil(design->edge + 0.5), 8);
}

/* Sizes the resampler for design->points. It must stop what the weights let through beyond the
 * channel, or if there is none, the band's first image. */
static void size_filter(const fy_tuner_grid *grid, const ferry_tuner_channel *channel,
                        fy_tuner_design *design)
{
    double points = (double)design->points;
    double bandwidth = channel->bandwidth / fy_tuner_bin_width(grid);
    double pass = PASS_EDGE * bandwidth;
    double stop =
        design->edge > STOP_EDGE * bandwidth ? STOP_EDGE * bandwidth : points - design->edge;
    double beta = filter_beta(grid);
    double share = pass_share(beta);
    double half_edge = (stop - pass) / (1 + share);
    double taps = fmin(beta / M_PI * points / half_edge, 2 * MOST_TAPS);
    design->taps = fy_round_up((int64_t)ceil(taps), 8);
    design->cutoff = (stop - half_edge) / points;

    /* Blending rows that are 1 / P apart gives a tone at f cycles a sample images of (f / P)^2. */
    double image = pow(10, -(grid->attenuation + 12) / 20);
    double highest = (PASS_EDGE + STOP_EDGE) / 2 * bandwidth / points;
    int64_t blended = (int64_t)ceil(highest / sqrt(fmin(image, 1e-4)));
    int64_t period = fy_tuner_period(grid, design->points, channel->rate);
    design->blends = period > fy_max(blended, SMALL_TABLE_TAPS / design->taps);
    design->phases = design->blends ? blended : period;
}

/* For a second of the stream, in the time of one tap. */
static double cost_of(const fy_tuner_grid *grid, const ferry_tuner_channel *channel,
                      const fy_tuner_design *design)
{
    const double point_cost = 24;
    return point_cost * (double)design->points * fy_tuner_bin_width(grid) +
           (design->blends ? 1.4 : 1) * (double)design->taps * (double)channel->rate;
}

/* A band may be narrower than its weights, whose ends then fold over, as long as they land outside
 * the channel. A wider band costs more to make, and may cost less to resample. */
static void choose_points(const fy_tuner_grid *grid, const ferry_tuner_channel *channel,
                          fy_tuner_design *design)
{
    double stop = STOP_EDGE * channel->bandwidth / fy_tuner_bin_width(grid);
    double least = fmax(design->edge + fmin(design->edge, stop), (double)design->reach);
    design->points = FY_TUNER_LEAST_POINTS;
    while ((double)design->points < least)
        design->points *= 2;
    size_filter(grid, channel, design);

    fy_tuner_design wider = *design;
    wider.points *= 2;
    size_filter(grid, channel, &wider);
    if (cost_of(grid, channel, &wider) < cost_of(grid, channel, design))
        *design = wider;
}

/* ---- Checks ---- */

static ferry_status check_band(const fy_tuner_grid *grid, const ferry_tuner_channel *channel)
{
    double top = grid->rate / 2;
    double half = channel->bandwidth / 2;
    FY_REQUIRE(isfinite(channel->offset), "the offset is %g; it must be finite", channel->offset);
    FY_REQUIRE(channel->bandwidth > 0 && isfinite(channel->bandwidth),
               "the bandwidth is %g Hz; it must be above 0, and finite", channel->bandwidth);
    FY_REQUIRE(fabs(channel->offset) + half <= top,
               "offsets from %.12g to %.12g Hz reach outside the input's band, which is from "
               "%.12g to %.12g Hz",
               channel->offset - half, channel->offset + half, -top, top);
    return FERRY_OK;
}

static ferry_status check_rate(const fy_tuner_grid *grid, const ferry_tuner_channel *channel)
{
    FY_REQUIRE((double)channel->rate >= LEAST_RATE * channel->bandwidth,
               "a bandwidth of %.12g Hz is too wide for a rate of %" PRId64
               " Hz; the rate must be at least %.0f",
               channel->bandwidth, channel->rate, ceil(LEAST_RATE * channel->bandwidth));
    if ((double)channel->rate > MOST_INTERPOLATION * grid->rate)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "the rate is %" PRId64 " Hz; the limit is %d times the input's",
                       channel->rate, MOST_INTERPOLATION);
    return FERRY_OK;
}

ferry_status fy_tuner_design_for(const fy_tuner_grid *grid, ferry_tuner_channel *channel,
                                 fy_tuner_design *design)
{
    FY_TRY(check_band(grid, channel));
    if (channel->rate == 0)
        channel->rate = (int64_t)ceil(DEFAULT_RATE * channel->bandwidth);
    FY_TRY(check_rate(grid, channel));

    place_edge(grid, channel->bandwidth / fy_tuner_bin_width(grid), design);
    choose_points(grid, channel, design);
    if (design->taps > MOST_TAPS)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "a bandwidth of %g Hz is too narrow: its filter would have over %d taps",
                       channel->bandwidth, MOST_TAPS);
    return FERRY_OK;
}

/* ---- Tables ---- */

static float *write_copies(float *target, double value, int64_t copies)
{
    for (int64_t copy = 0; copy < copies; copy++)
        *target++ = (float)value;
    return target;
}

void fy_tuner_design_weights(const fy_tuner_grid *grid, const fy_tuner_design *design,
                             double residue, int64_t copies, float *weights)
{
    double beta = design->beta;
    double whole_area = 2 * window_area(beta, 1);
    for (int64_t bin = -design->reach; bin < design->reach; bin++) {
        double distance = fabs((double)bin - residue);
        double x = (design->flat + design->edge - 2 * distance) / (design->edge - design->flat);
        double weight = fabs(x) < 1 ? 0.5 + window_area(beta, x) / whole_area : x > 0;
        weights = write_copies(weights, weight / (double)grid->length, copies);
    }
}

void fy_tuner_design_filter(const fy_tuner_grid *grid, const fy_tuner_design *design,
                            int64_t copies, float *rows)
{
    double beta = filter_beta(grid);
    double peak = window_at(beta, 0);
    double half = (double)design->taps / 2;
    for (int64_t phase = 0; phase <= design->phases; phase++) {
        for (int64_t tap = 0; tap < design->taps; tap++) {
            double time = (double)(tap + 1) - half - (double)phase / (double)design->phases;
            double angle = 2 * M_PI * design->cutoff * time;
            double sinc = 2 * design->cutoff * (angle == 0 ? 1 : sin(angle) / angle);
            rows = write_copies(rows, sinc * window_at(beta, time / half) / peak, copies);
        }
    }
}

/* Half of the two filters' length together, in samples of the input. */
static double half_response(const fy_tuner_grid *grid, const fy_tuner_design *design)
{
    double filter = (double)(design->taps * grid->length) / (double)design->points;
    return ((double)grid->overlap + filter) / 2;
}

double fy_tuner_design_delay(const fy_tuner_grid *grid, const fy_tuner_design *design)
{
    return (double)grid->hop + half_response(grid, design);
}

int64_t fy_tuner_design_tail(const fy_tuner_grid *grid, const fy_tuner_design *design)
{
    return grid->hop + (int64_t)ceil(2 * half_response(grid, design));
}
