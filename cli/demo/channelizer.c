/* A busy band, as a radio would deliver it: split into channels, checked against the formula and
 * drawn as a waterfall. */
#include "console.h"
#include "demo/demo.h"
#include "failure.h"
#include "plot/waterfall.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

enum {
    CHANNELS = 64,
    FRAMES = 1 << 15,
    SAMPLES = CHANNELS * FRAMES,
    CHECKED_FRAMES = 12,
    TIMED_RUNS = 3,
};

#define RATE 50e6
#define CENTER 915e6
#define TOLERANCE 1e-5

typedef struct scene {
    int16_t (*samples)[2];
    float complex *frames; /* [FRAMES, CHANNELS] */
    float *taps;
    int64_t tap_count;
    channel_plan plan;
    ferry_channelizer *channelizer;
} scene;

typedef struct emission {
    double channel; /* from the centre */
    double amplitude;
} emission;

enum {
    TRANSMITTERS = 6
};

/* A value from 0 to 1 that depends on `index` as if by chance. */
static double scatter(uint64_t index)
{
    for (int round = 0; round < 3; round++) {
        index = (index + 1) * 0x9e3779b97f4a7c15u;
        index ^= index >> 29;
    }
    return (double)(index >> 11) * 0x1p-53;
}

/* Dips to zero at each whole `time`, smoothly enough not to splash over the band. */
static double burst(double time)
{
    double edge = fmin(1, 12 * fmin(time - floor(time), ceil(time) - time));
    return 0.5 - 0.5 * cos(M_PI * edge);
}

/* What is on the air at `time`, from 0 to 1: a carrier, a fading one, a frequency hopper, a
 * swinging tone and two senders of packets. */
static void schedule(double time, emission on_air[TRANSMITTERS])
{
    uint64_t hop = (uint64_t)(36 * time);
    uint64_t packet = (uint64_t)(52 * time);
    bool first_talks = scatter(packet + 1000) < 0.5;
    on_air[0] = (emission){-29, 0.02};
    on_air[1] = (emission){29, 0.1 * pow(10, -0.9 + 0.9 * cos(6 * M_PI * time))};
    on_air[2] = (emission){floor(-26 + 20 * scatter(hop)), 0.2 * burst(36 * time)};
    on_air[3] = (emission){15 + 11 * sin(4 * M_PI * time), 0.06};
    on_air[4] = (emission){-3, first_talks ? 0.25 * burst(52 * time) : 0};
    on_air[5] = (emission){0, first_talks ? 0 : 0.015 * burst(52 * time)};
}

static void generate(int16_t (*samples)[2])
{
    const double noise = 0.008;
    double complex phase[TRANSMITTERS] = {1, 1, 1, 1, 1, 1};
    for (int64_t frame = 0; frame < FRAMES; frame++) {
        emission on_air[TRANSMITTERS];
        double complex turn[TRANSMITTERS];
        schedule((double)frame / FRAMES, on_air);
        for (int k = 0; k < TRANSMITTERS; k++)
            turn[k] = cexp(2 * M_PI * I * on_air[k].channel / CHANNELS);

        for (int64_t i = frame * CHANNELS; i < (frame + 1) * CHANNELS; i++) {
            double complex x = noise * (scatter(2 * i) - 0.5 + I * (scatter(2 * i + 1) - 0.5));
            for (int k = 0; k < TRANSMITTERS; k++) {
                x += on_air[k].amplitude * phase[k];
                phase[k] *= turn[k];
            }
            samples[i][0] = (int16_t)lrint(32768 * creal(x));
            samples[i][1] = (int16_t)lrint(32768 * cimag(x));
        }
    }
}

static bool prepare(ferry_device *device, scene *band)
{
    ferry_channelizer_options options =
        FERRY_INIT(ferry_channelizer_options, .channels = CHANNELS, .format = FERRY_CI16);
    if (!channels_select(NULL, &band->plan) ||
        !succeeded(ferry_channelizer_create(device, &options, &band->channelizer)) ||
        !succeeded(ferry_channelizer_get_taps(band->channelizer, NULL, 0, &band->tap_count)))
        return false;
    band->samples = malloc(SAMPLES * sizeof *band->samples);
    band->frames = malloc(SAMPLES * sizeof *band->frames);
    band->taps = malloc((size_t)band->tap_count * sizeof *band->taps);
    if (!band->samples || !band->frames || !band->taps)
        return FAIL("out of memory");
    generate(band->samples);
    return succeeded(ferry_channelizer_get_taps(band->channelizer, band->taps, band->tap_count,
                                                &band->tap_count));
}

/* The best of a few runs, since the first also compiles kernels and touches new memory. */
static bool run(scene *band, double *seconds)
{
    ferry_array samples = {
        .data = band->samples, .type = FERRY_CI16, .rank = 1, .shape = {SAMPLES}};
    ferry_array frames = {
        .data = band->frames,
        .type = FERRY_CF32,
        .rank = 2,
        .shape = {CHANNELS, FRAMES},
        .strides = {sizeof *band->frames, CHANNELS * sizeof *band->frames},
    };
    *seconds = INFINITY;
    for (int i = 0; i < TIMED_RUNS; i++) {
        if (!succeeded(ferry_channelizer_reset(band->channelizer)))
            return false;
        double start = console_seconds();
        if (!succeeded(ferry_channelizer_process(band->channelizer, &samples, &frames, NULL, NULL)))
            return false;
        *seconds = fmin(*seconds, console_seconds() - start);
    }
    return true;
}

static double complex formula(const scene *band, int64_t channel, int64_t frame)
{
    int64_t t = frame * CHANNELS + CHANNELS - 1;
    double complex sum = 0;
    for (int64_t m = 0; m < band->tap_count && m <= t; m++) {
        double complex x = (band->samples[t - m][0] + I * band->samples[t - m][1]) / 32768.0;
        int64_t turns = channel * (t - m + CHANNELS + 1) % CHANNELS;
        sum += band->taps[m] * x * cexp(-2 * M_PI * I * (double)turns / CHANNELS);
    }
    return sum;
}

/* Every channel of some frames from the first to the last, relative to their peak. */
static bool check(const scene *band, double *error)
{
    double peak = 0;
    double worst = 0;
    for (int i = 0; i < CHECKED_FRAMES; i++) {
        int64_t frame = i * (FRAMES - 1) / (CHECKED_FRAMES - 1);
        for (int64_t channel = 0; channel < CHANNELS; channel++) {
            double complex expected = formula(band, channel, frame);
            double difference = cabs(band->frames[frame * CHANNELS + channel] - expected);
            peak = fmax(peak, cabs(expected));
            worst = isnan(difference) ? INFINITY : fmax(worst, difference);
        }
    }
    *error = worst / peak;
    return *error <= TOLERANCE || FAIL("channelizer: the result is %.1e from the formula", *error);
}

static bool draw(const scene *band, const char *path)
{
    ferry_channelizer_result result =
        FERRY_INIT(ferry_channelizer_result, .values = band->frames, .outputs = CHANNELS,
                   .frames = FRAMES, .output_stride = 1, .frame_stride = CHANNELS);
    waterfall *plot = NULL;
    output *out = NULL;
    bool ok = waterfall_create(&band->plan, &plot) && output_open(path, &out);
    if (ok)
        waterfall_add(plot, &result, FERRY_CF32, 1);
    ok = ok && waterfall_write(plot, "Channelizer: six transmitters in 50 MHz", out) &&
         output_commit(out);
    output_destroy(out);
    waterfall_destroy(plot);
    return ok;
}

bool demo_channelizer(ferry_device *device, const char *path)
{
    scene band = {
        .plan = {.channels = CHANNELS, .decimation = CHANNELS, .rate = RATE, .center = CENTER}};
    double seconds;
    double error;
    bool ok =
        prepare(device, &band) && run(&band, &seconds) && check(&band, &error) && draw(&band, path);
    if (ok)
        printf("channelizer: %d samples into %d channels, within %.0e of the formula; %.0f Msps; "
               "%s\n",
               SAMPLES, CHANNELS, error, 1e-6 * SAMPLES / seconds, path);
    ferry_channelizer_destroy(band.channelizer);
    free(band.plan.select);
    free(band.taps);
    free(band.frames);
    free(band.samples);
    return ok;
}
