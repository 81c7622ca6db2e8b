/* Tap design. */
#include <math.h>

#include "support.h"

/* Of symmetric taps, at a frequency in cycles a sample. */
static double gain_at(const float *taps, int64_t count, double frequency)
{
    double sum = 0;
    for (int64_t m = 0; m < count; m++)
        sum += taps[m] * cos(2 * M_PI * frequency * ((double)m - (double)(count - 1) / 2));
    return fabs(sum);
}

static void check_design(test *t, int64_t channels, double attenuation, double pass, double stop)
{
    test_describe("%d channels, %g dB, edges %g and %g", (int)channels, attenuation, pass, stop);
    ferry_channelizer_design_options options =
        FERRY_INIT(ferry_channelizer_design_options, .channels = channels,
                   .attenuation = attenuation, .pass_edge = pass, .stop_edge = stop);
    int64_t count;
    CHECK_OK(ferry_channelizer_design(&options, NULL, 0, &count));
    float *taps = test_alloc(count, sizeof *taps);
    CHECK_OK(ferry_channelizer_design(&options, taps, count, &count));
    for (int64_t m = 0; m < count; m++)
        CHECK(taps[m] == taps[count - 1 - m]);
    CHECK(fabs(gain_at(taps, count, 0) - 1) < 1e-6);

    double spacing = 1 / (double)channels;
    double ripple = pow(10, -attenuation / 20);
    double estimate = (attenuation - 7.95) / (14.36 * (stop - pass) * spacing);
    CHECK_THAT((double)count < 1.25 * estimate + 1 / ((stop - pass) * spacing),
               "%d taps are too many", (int)count);

    /* Half of the probes crowd against each edge, where the ripple is worst. */
    int probes = (int)fmin(400, 3e6 / (double)count);
    for (int probe = 0; probe < probes; probe++) {
        double reach = probe % 2 ? 0.5 : 4 / (double)count;
        double offset = probe == 0 ? 0 : rng_uniform(&t->rng, 0, reach);
        double rejected = gain_at(taps, count, fmin(stop * spacing + offset, 0.5));
        CHECK_THAT(rejected <= ripple, "the stop band reaches %g dB", 20 * log10(rejected));
        double passed = gain_at(taps, count, fmax(pass * spacing - offset, 0));
        CHECK_THAT(fabs(passed - 1) <= 3 * ripple, "the pass band has a gain of %.9g", passed);
    }
}

TEST(channelizer_design_meets_its_attenuation)
{
    check_design(t, 2, 10, 0.4, 0.6);
    check_design(t, 16, 140, 0.4, 0.6);
    check_design(t, 3, 140, 0.55, 1.13); /* the rounding of the taps outdoes their side lobes */
    check_design(t, 2, 125, 0.23, 0.77); /* the highest lobe is at half the sample rate */
    for (int round = 0; round < (t->small ? 2 : 24); round++) {
        double pass = round % 2 ? 0.4 : rng_uniform(&t->rng, 0.2, 0.6);
        double stop = round % 2 ? 0.6 : pass + rng_uniform(&t->rng, 0.1, 0.4);
        check_design(t, 1 + test_awkward_size(t, 40), rng_uniform(&t->rng, 10, 140), pass, stop);
    }
    if (!t->small)
        check_design(t, 4096, 100, 0.4, 0.6);
}

TEST(channelizer_design_refuses_what_cannot_be_met)
{
    typedef ferry_channelizer_design_options options;
    const ferry_status bad = FERRY_ERROR_ARGUMENT;
    int64_t count;
    float tap;
    options asked = FERRY_INIT(options, .channels = 8, .attenuation = NAN);
    CHECK_FAILS(ferry_channelizer_design(&asked, NULL, 0, &count), bad, "attenuation");
    asked = FERRY_INIT(options, .channels = 8, .pass_edge = 0.7);
    CHECK_FAILS(ferry_channelizer_design(&asked, NULL, 0, &count), bad, "in order");
    asked = FERRY_INIT(options, .channels = 8, .pass_edge = 0.6 - 1e-12);
    CHECK_FAILS(ferry_channelizer_design(&asked, NULL, 0, &count), FERRY_ERROR_LIMIT, "limit");
    asked = FERRY_INIT(options, .channels = 8);
    CHECK_FAILS(ferry_channelizer_design(&asked, &tap, 1, &count), bad, "capacity");

    /* One channel has no stop band. */
    asked.channels = 1;
    CHECK_OK(ferry_channelizer_design(&asked, &tap, 1, &count));
    CHECK(count == 1 && tap == 1);
    (void)t;
}

TEST(channelizer_with_default_taps_puts_a_tone_in_its_channel_alone)
{
    bank_shape shape = OVERSAMPLED_SHAPE;
    trial given = trial_create(t, shape, 1, 60);
    given.options.taps = NULL;
    given.options.tap_count = 0;
    given.options.attenuation = 60;
    float *samples = given.samples.data;
    for (int64_t i = 0; i < given.samples.shape[0]; i++) {
        double phase = 2 * M_PI * (-2 + 0.3) / (double)shape.channels * (double)i;
        samples[2 * i] = (float)cos(phase);
        samples[2 * i + 1] = (float)sin(phase);
    }

    ferry_array output = trial_run(t->device, &given);
    for (int64_t channel = 0; channel < shape.channels; channel++) {
        const float *y = frame_value(&output, channel, given.frames - 1);
        double wanted = channel == shape.channels - 2;
        CHECK(fabs(hypotf(y[0], y[1]) - wanted) < (wanted ? 2e-3 : 1e-3));
    }
}
