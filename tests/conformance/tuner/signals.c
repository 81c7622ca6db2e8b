/* The signal specification: gain, rejection, spurs, phase and delay. */
#include <math.h>

#include "support.h"

#define PASS_BAND_DB 0.1

__extension__ typedef __int128 int128;

/* exp(2 pi j frequency index / rate), with the whole cycles taken out exactly. Frequencies and
 * rates are multiples of 1/1024 Hz. */
static double complex oscillator(double frequency, int64_t index, double rate)
{
    int64_t period = llround(1024 * rate);
    int64_t phase = (int64_t)((int128)llround(1024 * frequency) * index % period);
    return cexp(2 * M_PI * I * (double)phase / (double)period);
}

static double on_grid(double frequency)
{
    return trunc(1024 * frequency) / 1024;
}

/* ---- Tones ---- */

/* A tuner of one channel, and a stream that starts at `position`. */
typedef struct bench {
    ferry_tuner *tuner;
    ferry_tuner_options options;
    ferry_tuner_channel channel;
    int64_t position;
    double delay;
    ferry_array samples;
    int64_t settled; /* the first output that has seen nothing but the tone */
} bench;

static bench bench_open(test *t, ferry_tuner_options options, int64_t position)
{
    bench on = {.tuner = tuner_open(t, options), .options = options, .position = position};
    ferry_tuner_channel_info about = tuner_channel(on.tuner, 0);
    on.channel = about.channel;
    on.delay = about.delay;
    on.settled = (int64_t)ceil(2 * on.delay * (double)on.channel.rate) + 1;
    double seconds = (t->small ? 2.5 : 4) * on.delay + 8 / (double)on.channel.rate;
    on.samples = tuner_array(options.format ? options.format : FERRY_CF32,
                             (int64_t)(seconds * options.rate));
    return on;
}

/* A real tone has twice the amplitude, as half of it lies at minus its frequency. */
static void write_tone(bench *on, double frequency)
{
    double complex step = oscillator(frequency, 1, on->options.rate);
    double complex x = 0;
    for (int64_t n = 0; n < on->samples.shape[0]; n++) {
        x = n % 1024 ? x * step : oscillator(frequency, on->position + n, on->options.rate);
        if (on->samples.type == FERRY_CF32)
            ((float complex *)on->samples.data)[n] = (float complex)x;
        else
            ((float *)on->samples.data)[n] = (float)(2 * creal(x));
    }
}

/* The output is gain times the tone, moved down and delayed, plus the rest. A phase that is wrong
 * counts towards the rest, since the gain is real. */
typedef struct response {
    double gain;
    double rest; /* its root mean square */
    double peak; /* of the whole */
} response;

static response respond(bench *on, double distance)
{
    write_tone(on, on->channel.offset + distance);
    CHECK_OK(ferry_tuner_seek(on->tuner, on->position));
    int64_t first = tuner_channel(on->tuner, 0).position;
    tuned *y = tuner_make_room(on->tuner, on->samples.shape[0]);
    tuner_feed(on->tuner, &on->samples, y);
    CHECK(y->count > on->settled);

    double complex late = cexp(-2 * M_PI * I * distance * on->delay);
    double sum = 0;
    double squares = 0;
    double peak = 0;
    for (int64_t m = on->settled; m < y->count; m++) {
        double complex tone = late * oscillator(distance, first + m, (double)on->channel.rate);
        double complex ratio = tuned_at(*y, m) * conj(tone);
        peak = fmax(peak, cabs(ratio));
        sum += creal(ratio);
        squares += creal(ratio * conj(ratio));
    }
    double count = (double)(y->count - on->settled);
    return (response){sum / count, sqrt(fmax(0, squares / count - pow(sum / count, 2))), peak};
}

static void check_tone(bench *on, double distance)
{
    double bandwidth = on->channel.bandwidth;
    double rate = on->options.rate;
    double frequency = on->channel.offset + distance;
    /* A real tone's mirror image must be well out of the channel. */
    double mirror = fmin(frequency + on->channel.offset, rate - frequency - on->channel.offset);
    if (fabs(distance) > rate / 2 || (on->samples.type != FERRY_CF32 && mirror < bandwidth))
        return;

    response got = respond(on, distance);
    double floor = pow(10, -on->options.attenuation / 20);
    if (fabs(distance) <= bandwidth / 2)
        CHECK_THAT(fabs(20 * log10(got.gain)) <= PASS_BAND_DB, "%g Hz away, the gain is %g dB",
                   distance, 20 * log10(got.gain));
    double unwanted = fabs(distance) >= 0.75 * bandwidth ? got.peak : got.rest;
    CHECK_THAT(unwanted <= floor, "%.4f Hz away, what is unwanted reaches %g dB", distance,
               20 * log10(unwanted));
}

static void check_channel(test *t, ferry_tuner_options options, int64_t position, int tones)
{
    ferry_tuner_channel channel = options.channels[0];
    test_describe("%.4f Hz wide at %.4f Hz, from %.4f to %lld Hz, %g dB, %s", channel.bandwidth,
                  channel.offset, options.rate, (long long)channel.rate, options.attenuation,
                  options.format ? "real" : "complex");
    bench on = bench_open(t, options, position);
    double width = channel.bandwidth;
    for (int tone = 0; tone < tones; tone++) {
        const double distances[] = {
            width / 2,
            0.75 * width + 0.001,
            rng_uniform(&t->rng, 0, 0.75 * width),
            rng_uniform(&t->rng, 0.75 * width, 0.9 * width),
            (double)channel.rate + rng_uniform(&t->rng, -width / 2, width / 2), /* an alias */
            0.75 * width * pow(fmax(1, options.rate / width), rng_uniform(&t->rng, 0, 1)),
            rng_uniform(&t->rng, 0, options.rate / fmin(64, options.rate / 2000 + 2)),
        };
        double distance = on_grid(distances[tone % COUNT(distances)]);
        check_tone(&on, rng_next(&t->rng) % 2 ? distance : -distance);
    }
    ferry_tuner_destroy(on.tuner);
}

static double log_uniform(test *t, double low, double high)
{
    return low * pow(high / low, rng_uniform(&t->rng, 0, 1));
}

/* Kernels are compiled for each size of block and of band, so they get the lowest rates alone. */
TEST_WHERE(tuner_meets_its_specification_for_any_channel, !t->small)
{
    static const double rates[] = {8000, 44100, 250000, 333333.25, 2.048e6, 2.4e6, 10e6, 61.44e6};
    bool host = !t->info.runs_kernels;
    for (int round = 0; round < (host ? 60 : 12); round++) {
        double rate = rates[rng_between(&t->rng, 0, host ? COUNT(rates) - 1 : 3)];
        bool real = host && round % 4 == 3;
        double width = on_grid(rate * log_uniform(t, 1 / 2000.0, real ? 0.3 : 0.66));
        double room = (rate - width) / 2;
        double ratio = round % 3 ? log_uniform(t, 1.25, 8) : 1.25;
        const ferry_tuner_channel channel[] = {
            {on_grid(rng_uniform(&t->rng, real ? 0 : -room, room)), width,
             round % 5 ? (int64_t)ceil(ratio * width) : 1000 * (int64_t)ceil(width / 800)},
        };
        double attenuation = round % 2 ? rng_uniform(&t->rng, 10, 130) : 80;
        check_channel(
            t,
            TUNING(rate, channel, .attenuation = attenuation, .format = real ? FERRY_FLOAT32 : 0),
            0, 7);
    }
}

TEST_WHERE(tuner_meets_its_specification_at_the_extremes, !t->small)
{
    static const struct {
        double rate;
        ferry_tuner_channel channel[1];
        double attenuation;
    } cases[] = {
        {LOW_RATE, {{0, 0.8 * LOW_RATE, LOW_RATE}}, 100},
        {LOW_RATE, {{LOW_RATE / 2.0 - 6250, 12500, 15625}}, 130},
        {LOW_RATE, {{-LOW_RATE / 2.0 + 50000, 100000, 3 * (int64_t)LOW_RATE + 1}}, 130},
        {LOW_RATE, {{1000.5, 20, 25}}, 120},
        {LOW_RATE, {{-70000, 500, 48000}}, 10},
        {10, {{1, 2.5, 4}}, 80},
        {20e6, {{-7654321, 12500, 25000}}, 80},
    };
    for (int64_t i = 0; i < COUNT(cases); i++)
        check_channel(
            t, TUNING(cases[i].rate, cases[i].channel, .attenuation = cases[i].attenuation), 0, 7);
}

TEST(tuner_keeps_exact_phase_far_into_a_stream)
{
    static const ferry_tuner_channel exact[] = {{31234.5 + 1 / 1024.0, 12500, 25000}};
    static const ferry_tuner_channel blended[] = {{-54321, 11111, 22051}};
    int64_t position = (INT64_C(1) << 40) + rng_between(&t->rng, 0, 1 << 30);
    check_channel(t, TUNING(LOW_RATE, exact, .attenuation = 110), position, t->small ? 1 : 3);
    check_channel(t, TUNING(LOW_RATE + 0.125, blended, .attenuation = 110), position,
                  t->small ? 1 : 3);
}

/* ---- Against a mixer, a filter and a resampler ---- */

/* Nuttall's window over a sinc, at a time in seconds: flat to `pass`, and 100 dB down at `stop`. */
static double low_pass(double time, double pass, double stop)
{
    double angle = M_PI * time * (stop - pass) / 4;
    if (fabs(angle) >= M_PI)
        return 0;
    double window =
        0.355768 + 0.487396 * cos(angle) + 0.144232 * cos(2 * angle) + 0.012604 * cos(3 * angle);
    return window * (time == 0 ? pass + stop : sin(M_PI * (pass + stop) * time) / (M_PI * time));
}

/* A stream of `count` values at `rate`, filtered to within half a bandwidth, at some time. */
static double complex filtered(const double complex *x, int64_t count, double rate, double time,
                               double bandwidth)
{
    double reach = 4 / (0.2 * bandwidth);
    double complex sum = 0;
    for (int64_t n = (int64_t)fmax(0, (time - reach) * rate);
         n < count && (double)n < (time + reach) * rate; n++)
        sum += x[n] * low_pass(time - (double)n / rate, 0.3 * bandwidth, 0.5 * bandwidth) / rate;
    return sum;
}

/* The shape of the transition is the tuner's own, so both sides are cut to the bandwidth. */
static void check_against_reference(tuned got, ferry_tuner_channel_info about,
                                    const ferry_array *samples, double rate)
{
    ferry_tuner_channel channel = about.channel;
    int64_t count = samples->shape[0];
    double complex *mixed = test_alloc(count, sizeof *mixed);
    for (int64_t n = 0; n < count; n++)
        mixed[n] = tuner_value(samples, n) * oscillator(-channel.offset, n, rate);
    double complex *y = test_alloc(got.count, sizeof *y);
    for (int64_t m = 0; m < got.count; m++)
        y[m] = tuned_at(got, m);

    double errors = 0;
    double power = 0;
    for (int point = 0; point <= 12; point++) {
        double time = (double)count / rate * point / 12;
        double complex wanted = filtered(mixed, count, rate, time, channel.bandwidth);
        double complex found =
            filtered(y, got.count, (double)channel.rate, time + about.delay, channel.bandwidth);
        errors += pow(cabs(found - wanted), 2);
        power += pow(cabs(wanted), 2);
    }
    CHECK_THAT(sqrt(errors / power) < 1e-3, "the channel at %g Hz is out by %g of its level",
               channel.offset, sqrt(errors / power));
}

TEST(tuner_matches_a_mixer_filter_and_resampler_in_every_format)
{
    static const ferry_type formats[] = {FERRY_CI16, FERRY_UINT8,   FERRY_CF32,  FERRY_CI8,
                                         FERRY_CU8,  FERRY_FLOAT32, FERRY_INT16, FERRY_INT8};
    static const ferry_tuner_channel channels[] = {
        {12345.5, 6250, 8000}, {100000, 12500, 25000}, {-3000, 5000, 44101}, {60000, 30000, 48000}};
    for (int64_t i = 0; i < (t->small ? 2 : COUNT(formats)); i++) {
        test_describe("%s", ferry_type_name(formats[i]));
        ferry_array samples = tuner_noise(t, formats[i], t->small ? 600 : 5000);
        ferry_tuner_options options = TUNING(LOW_RATE, channels, .format = formats[i]);
        tuned *got = tuner_run(t, options, samples);
        ferry_tuner *tuner = tuner_open(t, options);
        for (int64_t channel = 0; channel < COUNT(channels); channel++)
            check_against_reference(got[channel], tuner_channel(tuner, channel), &samples,
                                    LOW_RATE);
        ferry_tuner_destroy(tuner);
    }
}
