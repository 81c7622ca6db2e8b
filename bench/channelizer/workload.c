#include "workload.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/random.h"

#define PROBES 64

/* A Hann window on a sinc, whose cut-off is the channel's edge. */
static float *low_pass(int64_t channels)
{
    int64_t count = BRANCH_TAPS * channels;
    float *taps = race_alloc(count, sizeof *taps);
    for (int64_t m = 0; m < count; m++) {
        double x = M_PI * ((double)m - (double)(count - 1) / 2) / (double)channels;
        taps[m] = (float)(sin(x) / x * pow(cos(x / BRANCH_TAPS), 2) / (double)channels);
    }
    return taps;
}

workload workload_create(int64_t channels, int64_t decimation, ferry_type format, int64_t samples)
{
    int64_t frames = samples / decimation;
    int64_t count = frames * decimation;
    void *data = race_alloc(count, (size_t)ferry_type_bytes(format));
    rng generator = {1};
    bool real = format < FERRY_CF32;
    int64_t outputs = real ? channels / 2 + 1 : channels;
    for (int64_t i = 0; i < (real ? 1 : 2) * count; i++) {
        int16_t value = (int16_t)rng_next(&generator);
        if (format == FERRY_CI16 || format == FERRY_INT16)
            ((int16_t *)data)[i] = value;
        else
            ((float *)data)[i] = (float)value / 32768;
    }
    return (workload){
        .channels = channels,
        .decimation = decimation,
        .frames = frames,
        .taps = low_pass(channels),
        .samples = {.data = data, .type = format, .rank = 1, .shape = {count}},
        .output = {.data = race_alloc(frames * outputs, sizeof(float complex)),
                   .type = FERRY_CF32,
                   .rank = 2,
                   .shape = {outputs, frames},
                   .strides = {8, 8 * outputs}},
    };
}

void workload_destroy(workload *load)
{
    free(load->taps);
    free(load->samples.data);
    free(load->output.data);
}

ferry_channelizer_options workload_options(const workload *load)
{
    return FERRY_INIT(ferry_channelizer_options, .channels = load->channels,
                      .decimation = load->decimation, .format = load->samples.type,
                      .taps = load->taps, .tap_count = BRANCH_TAPS * load->channels);
}

static double complex sample_at(const workload *load, int64_t index)
{
    if (load->samples.type == FERRY_FLOAT32)
        return ((const float *)load->samples.data)[index];
    if (load->samples.type == FERRY_INT16)
        return ((const int16_t *)load->samples.data)[index] / 32768.0;
    if (load->samples.type == FERRY_CF32)
        return ((const float complex *)load->samples.data)[index];
    const int16_t *parts = (const int16_t *)load->samples.data + 2 * index;
    return (parts[0] + parts[1] * (double complex)I) / 32768;
}

double complex workload_value(const workload *load, int64_t channel, int64_t frame)
{
    int64_t t = (frame + 1) * load->decimation - 1;
    double complex sum = 0;
    for (int64_t m = 0; m < BRANCH_TAPS * load->channels && m <= t; m++) {
        int64_t power = channel * (t - m + load->decimation + 1) % load->channels;
        sum += load->taps[m] * sample_at(load, t - m) *
               cexp(-2 * M_PI * I * (double)power / (double)load->channels);
    }
    return sum;
}

bool workload_check(const workload *load, int64_t frames,
                    double complex (*wanted)(const workload *, int64_t, int64_t))
{
    float complex *output = load->output.data;
    int64_t outputs = load->output.shape[0];
    rng generator = {2};
    double peak = 0;
    double worst = 0;
    for (int probe = 0; probe < PROBES / (load->channels > 1000 ? 4 : 1); probe++) {
        int64_t channel = rng_between(&generator, 0, outputs - 1);
        int64_t frame = probe == 0 ? frames - 1 : rng_between(&generator, 0, frames - 1);
        double complex value = wanted(load, channel, frame);
        double error = cabs(output[frame * outputs + channel] - value);
        peak = fmax(peak, cabs(value));
        worst = isnan(error) ? INFINITY : fmax(worst, error);
    }
    memset(output, 0, (size_t)(frames * outputs) * sizeof *output);
    return worst <= 1e-5 * peak;
}

static void run_call(void *state)
{
    blocking_call *call = state;
    race_require(
        ferry_channelizer_process(call->channelizer, &call->samples, &call->output, NULL, NULL));
}

static bool check_call(void *state)
{
    blocking_call *call = state;
    const workload *load = call->load;
    if (call->output.buffer)
        race_require(ferry_buffer_read(call->output.buffer, 0, load->output.data,
                                       ferry_buffer_bytes(call->output.buffer)));
    return workload_check(load, load->frames, workload_value);
}

contender blocking_call_start(blocking_call *call, const char *name, const workload *load,
                              ferry_device *device, bool resident)
{
    *call = (blocking_call){.load = load, .samples = load->samples, .output = load->output};
    ferry_channelizer_options options = workload_options(load);
    race_require(ferry_channelizer_create(device, &options, &call->channelizer));
    if (resident) {
        race_require(ferry_array_upload(device, &load->samples, &call->samples));
        call->output.data = NULL;
        race_require(ferry_buffer_create(device, load->frames * load->output.shape[0] * 8,
                                         &call->output.buffer));
    }
    return (contender){.name = name, .run = run_call, .check = check_call, .state = call};
}

void blocking_call_end(blocking_call *call)
{
    ferry_channelizer_destroy(call->channelizer);
    ferry_buffer_destroy(call->samples.buffer);
    ferry_buffer_destroy(call->output.buffer);
}
