/* Low-pass design by Kaiser's window, which takes linear time where Remez's method takes minutes.
 * Kaiser's formulas miss by a decibel or more either way, so each design is measured, and made
 * again with a higher aim until it passes. */
#include "job/lowpass.h"

#include <math.h>

#include "base/memory.h"
#include "base/status.h"

#define LEAST_ATTENUATION 10
#define MOST_ATTENUATION 140 /* float32 taps can hold little more */

/* The side lobes fall away from the stop edge, where the first few crowd into two bins. These are
 * probed so closely that a peak between two probes is less than SAFETY above both. */
#define PROBES 64
#define PROBED_BINS 2.0
#define SAFETY 0.25 /* dB */
#define SHORT_REACH 64
#define MOST_ATTEMPTS 32

static double bessel_i0(double x)
{
    double sum = 1;
    double term = 1;
    for (int k = 1; term > 1e-12 * sum; k++) {
        term *= x * x / (4.0 * k * k);
        sum += term;
    }
    return sum;
}

static double kaiser_beta(double attenuation)
{
    if (attenuation > 50)
        return 0.1102 * (attenuation - 8.7);
    double excess = fmax(attenuation - 21, 0);
    return 0.5842 * pow(excess, 0.4) + 0.07886 * excess;
}

/* The taps on either side of the middle one. */
static double kaiser_reach(double attenuation, fy_band edges)
{
    return ceil((attenuation - 7.95) / (14.36 * (edges.stop - edges.pass)) / 2);
}

/* `half` has room for the middle tap and those after it. */
static void fill_half(double *half, int64_t reach, double beta, fy_band edges)
{
    double cutoff = M_PI * (edges.pass + edges.stop);
    half[0] = cutoff * bessel_i0(beta);
    double gain = half[0];
    for (int64_t n = 1; n <= reach; n++) {
        double place = (double)n / (double)reach;
        half[n] = sin(cutoff * (double)n) / (double)n * bessel_i0(beta * sqrt(1 - place * place));
        gain += 2 * half[n];
    }
    for (int64_t n = 0; n <= reach; n++)
        half[n] /= gain;
}

/* Returns the most that rounding adds to the gain at any frequency. Unlike the side lobes, this
 * does not fall away from the stop edge, so probes would miss it. */
static double round_taps(float *taps, const double *half, int64_t reach)
{
    double error = 0;
    for (int64_t n = -reach; n <= reach; n++) {
        double exact = half[n < 0 ? -n : n];
        taps[reach + n] = (float)exact;
        error += fabs(taps[reach + n] - exact);
    }
    return error;
}

/* Each probe's cosine comes from a turning phasor, and the probes fill the vectors. */
static double highest_probe(const double *half, int64_t reach, double from)
{
    double step_cos[PROBES];
    double step_sin[PROBES];
    double phase_cos[PROBES];
    double phase_sin[PROBES];
    double response[PROBES];
    for (int i = 0; i < PROBES; i++) {
        double frequency = fmin(from + PROBED_BINS * i / PROBES / (double)(2 * reach), 0.5);
        step_cos[i] = phase_cos[i] = cos(2 * M_PI * frequency);
        step_sin[i] = phase_sin[i] = sin(2 * M_PI * frequency);
        response[i] = half[0];
    }
    for (int64_t n = 1; n <= reach; n++) {
        double pair = 2 * half[n];
        for (int i = 0; i < PROBES; i++) {
            response[i] += pair * phase_cos[i];
            double next_cos = phase_cos[i] * step_cos[i] - phase_sin[i] * step_sin[i];
            phase_sin[i] = phase_sin[i] * step_cos[i] + phase_cos[i] * step_sin[i];
            phase_cos[i] = next_cos;
        }
    }
    double worst = 0;
    for (int i = 0; i < PROBES; i++)
        worst = fmax(worst, fabs(response[i]));
    return worst;
}

/* A short filter's lobes meet their mirror images before they have fallen, so all are probed. */
static double highest_side_lobe(const double *half, int64_t reach, fy_band edges)
{
    double worst = highest_probe(half, reach, edges.stop);
    double width = PROBED_BINS / (double)(2 * reach);
    for (int run = 1; reach <= SHORT_REACH && edges.stop + run * width < 0.5 + width; run++)
        worst = fmax(worst, highest_probe(half, reach, edges.stop + run * width));
    return worst;
}

/* `reached` is the attenuation of the taps, in dB. */
static ferry_status design_for(double aim, fy_band edges, float **taps, int64_t *count,
                               double *reached)
{
    /* With no stop band below half the sample rate, the one tap 1 is perfect. */
    double reach = edges.stop > 0.5 ? 0 : kaiser_reach(aim, edges);
    if (2 * reach + 1 > FY_LOWPASS_MAX_TAPS)
        return FY_FAIL(FERRY_ERROR_LIMIT, "these edges need %.3g taps; the limit is %d",
                       2 * reach + 1, FY_LOWPASS_MAX_TAPS);
    *count = 2 * (int64_t)reach + 1;
    double *half = fy_alloc((int64_t)reach + 1, sizeof *half);
    *taps = half ? fy_alloc(*count, sizeof **taps) : NULL;
    if (*taps) {
        fill_half(half, *count / 2, kaiser_beta(aim), edges);
        double noise = round_taps(*taps, half, *count / 2);
        *reached = *count == 1 ? INFINITY
                               : -20 * log10(highest_side_lobe(half, *count / 2, edges) + noise);
    }
    fy_free(half);
    return *taps ? FERRY_OK : FERRY_ERROR_MEMORY;
}

ferry_status fy_lowpass_check(double attenuation)
{
    FY_REQUIRE(attenuation >= LEAST_ATTENUATION && attenuation <= MOST_ATTENUATION,
               "attenuation is %g dB; it must be from %d to %d", attenuation, LEAST_ATTENUATION,
               MOST_ATTENUATION);
    return FERRY_OK;
}

ferry_status fy_lowpass_design(double attenuation, fy_band edges, float **taps, int64_t *count)
{
    double aim = attenuation + SAFETY;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        double reached = 0;
        FY_TRY(design_for(aim, edges, taps, count, &reached));
        double shortfall = attenuation + SAFETY - reached;
        if (shortfall <= 0)
            return FERRY_OK;
        fy_free(*taps);
        aim += fmin(1.25 * shortfall + SAFETY, 8);
    }
    return FY_FAIL(FERRY_ERROR_UNSUPPORTED, "float32 taps cannot reach %g dB with these edges",
                   attenuation);
}

int64_t fy_lowpass_expected(double attenuation, fy_band edges)
{
    double reach =
        kaiser_reach(fmin(fmax(attenuation, LEAST_ATTENUATION), MOST_ATTENUATION), edges);
    return edges.stop > 0.5 ? 1 : (int64_t)fmin(2 * reach + 1, FY_LOWPASS_MAX_TAPS);
}
