#include "workload.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

#include "support/random.h"

#define TONE_LEVEL 0.005
#define NOISE_LEVEL 1e-4
#define PERIOD 100000 /* of the input, so its tones are multiples of 200 Hz */

static double tone_of(const ferry_tuner_channel *channel)
{
    const double spacing = (double)INPUT_RATE / PERIOD;
    return spacing * round((channel->offset + channel->bandwidth / 4) / spacing);
}

/* Side by side, at odd frequencies, with no channel in another's transition. */
static void place_channels(bool mixed, ferry_tuner_channel *channels)
{
    static const struct {
        int count;
        double bandwidth;
        int64_t rate;
    } kinds[] = {
        {30, 3e3, 8000},    {40, 12.5e3, 25000}, {20, 25e3, 48000},
        {8, 200e3, 250000}, {1, 1e6, 1250000},   {1, 2e6, 2500000},
    };
    int kind = mixed ? 0 : 1;
    int used = 0;
    double edge = -0.49 * INPUT_RATE;
    for (int i = 0; i < CHANNELS; i++, used++) {
        if (mixed && used == kinds[kind].count) {
            kind++;
            used = 0;
        }
        double room = 0.75 * kinds[kind].bandwidth + (mixed ? 43211 : 87643);
        channels[i] = (ferry_tuner_channel){edge + room, kinds[kind].bandwidth, kinds[kind].rate};
        edge += 2 * room;
    }
}

static void write_period(const workload *load, float complex *period)
{
    rng generator = {1};
    for (int64_t n = 0; n < PERIOD; n++)
        period[n] = (float complex)(
            NOISE_LEVEL * (rng_uniform(&generator, -1, 1) + I * rng_uniform(&generator, -1, 1)));
    for (int i = 0; i < CHANNELS; i++) {
        double complex step = cexp(2 * M_PI * I * tone_of(&load->channels[i]) / INPUT_RATE);
        double complex tone = TONE_LEVEL * cexp(I * rng_uniform(&generator, 0, 2 * M_PI));
        for (int64_t n = 0; n < PERIOD; n++, tone *= step)
            period[n] += (float complex)tone;
    }
}

workload workload_create(bool mixed, ferry_type format, int64_t samples)
{
    workload load = {.samples = {.data = race_alloc(samples, (size_t)ferry_type_bytes(format)),
                                 .type = format,
                                 .rank = 1,
                                 .shape = {samples}}};
    place_channels(mixed, load.channels);
    float *period = race_alloc(PERIOD, sizeof(float complex));
    write_period(&load, (float complex *)period);
    for (int64_t i = 0; i < 2 * samples; i++) {
        float part = period[i % (2 * (int64_t)PERIOD)];
        if (format == FERRY_CF32)
            ((float *)load.samples.data)[i] = part;
        else
            ((int16_t *)load.samples.data)[i] = (int16_t)lrintf(32768 * part);
    }
    free(period);
    return load;
}

bool workload_check(const workload *load, int64_t channel, int64_t samples, const float *outputs,
                    int64_t count)
{
    const ferry_tuner_channel *about = &load->channels[channel];
    if (count < 8 || (double)count < 0.9 * (double)samples * (double)about->rate / INPUT_RATE)
        return false;
    const float complex *last = (const float complex *)outputs + count - 1;
    double complex step =
        cexp(2 * M_PI * I * (tone_of(about) - about->offset) / (double)about->rate);
    for (int age = 0; age < 7; age++, last--) {
        if (fabs(cabsf(*last) / TONE_LEVEL - 1) > 0.05 ||
            cabs(last[0] - last[-1] * step) > 0.05 * TONE_LEVEL)
            return false;
    }
    return true;
}

/* ---- Ferry ---- */

static void tune(void *state)
{
    tuning *run = state;
    race_require(ferry_tuner_reset(run->tuner));
    race_require(ferry_tuner_process(run->tuner, &run->samples, &run->output, NULL));
}

static bool check_tuning(void *state)
{
    tuning *run = state;
    if (run->output.buffer)
        race_require(ferry_array_copy(&run->output, &run->host_output));
    int64_t counts[CHANNELS];
    race_require(ferry_tuner_reset(run->tuner));
    ferry_tuner_count(run->tuner, run->samples.shape[0], counts);
    const float *outputs = run->host_output.data;
    for (int64_t i = 0; i < CHANNELS; outputs += 2 * counts[i++]) {
        if (!workload_check(run->load, i, run->samples.shape[0], outputs, counts[i]))
            return false;
    }
    return true;
}

contender tuning_start(tuning *run, const char *name, const workload *load, ferry_device *device,
                       bool resident)
{
    *run = (tuning){.load = load, .samples = load->samples};
    ferry_tuner_options options = FERRY_INIT(
        ferry_tuner_options, .rate = INPUT_RATE, .channels = load->channels,
        .channel_count = CHANNELS, .attenuation = ATTENUATION, .format = load->samples.type);
    race_require(ferry_tuner_create(device, &options, &run->tuner));
    int64_t outputs = ferry_tuner_count(run->tuner, load->samples.shape[0], NULL);
    run->host_output = (ferry_array){.data = race_alloc(outputs, sizeof(float complex)),
                                     .type = FERRY_CF32,
                                     .rank = 1,
                                     .shape = {outputs}};
    run->output = run->host_output;
    if (resident) {
        race_require(ferry_array_upload(device, &load->samples, &run->samples));
        race_require(ferry_array_upload(device, &run->host_output, &run->output));
    }
    return (contender){name, tune, check_tuning, .state = run};
}

void tuning_end(tuning *run)
{
    ferry_tuner_destroy(run->tuner);
    ferry_buffer_destroy(run->samples.buffer);
    ferry_buffer_destroy(run->output.buffer);
    free(run->host_output.data);
}
