/* The channelizer beside liquid-dsp, from memory to memory, with memcpy as the floor. Each peer's
 * threads take equal stretches of the stream. */
#include <complex.h>
#include <liquid/liquid.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

#define SAMPLES (1 << 23)
#define LIQUID_SHARE 0.25

/* ---- Threads for the peers ---- */

typedef struct stretch {
    const workload *load;
    int64_t first; /* frames */
    int64_t end;
    firpfbch_crcf critical; /* one of liquid-dsp's two channelizers */
    firpfbch2_crcf oversampled;
    float complex *samples; /* of one frame */
    float complex *discarded;
    pthread_t thread;
} stretch;

typedef struct crew {
    void *(*work)(void *stretch);
    stretch *stretches;
    int threads;
} crew;

static crew crew_create(const workload *load, int64_t frames, int threads, void *(*work)(void *))
{
    crew made = {work, race_alloc(threads, sizeof(stretch)), threads};
    for (int i = 0; i < threads; i++)
        made.stretches[i] =
            (stretch){load, frames * i / threads, .end = frames * (i + 1) / threads};
    return made;
}

static void run_crew(void *state)
{
    crew *all = state;
    for (int i = 1; i < all->threads; i++) {
        if (pthread_create(&all->stretches[i].thread, NULL, all->work, &all->stretches[i]) != 0)
            abort();
    }
    all->work(&all->stretches[0]);
    for (int i = 1; i < all->threads; i++)
        pthread_join(all->stretches[i].thread, NULL);
}

/* ---- memcpy, of as many bytes as the frames hold ---- */

static void *copy_stretch(void *argument)
{
    stretch *own = argument;
    const workload *load = own->load;
    int64_t frame_bytes = load->channels * (int64_t)sizeof(float complex);
    memcpy((char *)load->output.data + own->first * frame_bytes,
           (char *)load->samples.data + own->first * frame_bytes,
           (size_t)((own->end - own->first) * frame_bytes));
    return NULL;
}

/* ---- liquid-dsp ---- */

static float complex *frame_samples(stretch *own, int64_t frame)
{
    const workload *load = own->load;
    if (load->samples.type == FERRY_CF32)
        return (float complex *)load->samples.data + frame * load->decimation;
    const int16_t *parts = (const int16_t *)load->samples.data + 2 * frame * load->decimation;
    for (int64_t i = 0; i < 2 * load->decimation; i++)
        ((float *)own->samples)[i] = (float)parts[i] * 0x1p-15F;
    return own->samples;
}

static void *liquid_stretch(void *argument)
{
    stretch *own = argument;
    const workload *load = own->load;
    if (own->critical)
        firpfbch_crcf_reset(own->critical);
    else
        firpfbch2_crcf_reset(own->oversampled);

    /* It fills its filter first, from an even frame, where the oversampled phase starts. */
    int64_t lead = own->first == 0 ? 0 : 2 * BRANCH_TAPS + own->first % 2;
    for (int64_t frame = own->first > lead ? own->first - lead : 0; frame < own->end; frame++) {
        float complex *output = (float complex *)load->output.data + frame * load->channels;
        output = frame < own->first ? own->discarded : output;
        if (own->critical)
            firpfbch_crcf_analyzer_execute(own->critical, frame_samples(own, frame), output);
        else
            firpfbch2_crcf_execute(own->oversampled, frame_samples(own, frame), output);
    }
    return NULL;
}

/* Its channels differ from the definition's by a fixed phase, and by a gain when oversampled. */
static double complex liquid_value(const workload *load, int64_t channel, int64_t frame)
{
    double channels = (double)load->channels;
    double complex value = workload_value(load, channel, frame);
    if (load->decimation == load->channels)
        return value * cexp(2 * M_PI * I * (double)channel / channels);
    return value / channels;
}

static bool check_liquid(void *state)
{
    const crew *all = state;
    const stretch *last = &all->stretches[all->threads - 1];
    return workload_check(last->load, last->end, liquid_value);
}

static crew liquid_create(const workload *load, int threads)
{
    int64_t frames = (int64_t)(LIQUID_SHARE * (double)load->frames);
    crew made = crew_create(load, frames, threads, liquid_stretch);
    unsigned channels = (unsigned)load->channels;
    for (stretch *own = made.stretches; own < made.stretches + threads; own++) {
        if (load->decimation == load->channels)
            own->critical =
                firpfbch_crcf_create(LIQUID_ANALYZER, channels, BRANCH_TAPS, load->taps);
        else
            own->oversampled =
                firpfbch2_crcf_create(LIQUID_ANALYZER, channels, BRANCH_TAPS / 2, load->taps);
        own->samples = race_alloc(channels, sizeof *own->samples);
        own->discarded = race_alloc(channels, sizeof *own->discarded);
    }
    return made;
}

static void liquid_destroy(crew *all)
{
    for (stretch *own = all->stretches; own < all->stretches + all->threads; own++) {
        if (own->critical)
            firpfbch_crcf_destroy(own->critical);
        else
            firpfbch2_crcf_destroy(own->oversampled);
        free(own->samples);
        free(own->discarded);
    }
    free(all->stretches);
}

/* ---- Races ---- */

static void race_liquid(const race_settings *settings, int64_t channels, int64_t decimation,
                        ferry_type format)
{
    char title[96];
    snprintf(title, sizeof title, "channelizer %d channels%s %s", (int)channels,
             decimation < channels ? " oversampled" : "", ferry_type_name(format));
    if (!race_wanted(title))
        return;

    workload load = workload_create(channels, decimation, format, SAMPLES);
    blocking_call call;
    crew liquid = liquid_create(&load, settings->threads);
    crew copy = crew_create(&load, load.frames, settings->threads, copy_stretch);
    const contender contenders[] = {
        blocking_call_start(&call, "ferry", &load, settings->device, false),
        {decimation == channels ? "liquid-dsp " LIQUID_VERSION " firpfbch"
                                : "liquid-dsp " LIQUID_VERSION " firpfbch2",
         run_crew, check_liquid, &liquid, LIQUID_SHARE},
        {"memcpy", run_crew, .state = &copy},
    };
    bool has_floor = format == FERRY_CF32 && decimation == channels;
    race_run(
        &(race){title, (double)load.samples.shape[0] / 1e6, "Msps", contenders, has_floor ? 3 : 2});
    free(copy.stretches);
    liquid_destroy(&liquid);
    blocking_call_end(&call);
    workload_destroy(&load);
}

/* As many real samples as complex ones, into as many channels. */
static void race_real(const race_settings *settings, int64_t channels, ferry_type real_format,
                      ferry_type complex_format)
{
    char title[96];
    snprintf(title, sizeof title, "channelizer %d channels real %s", (int)channels,
             ferry_type_name(real_format));
    if (!race_wanted(title))
        return;

    workload loads[] = {workload_create(channels, channels, real_format, SAMPLES),
                        workload_create(channels, channels, complex_format, SAMPLES)};
    blocking_call calls[2];
    const contender contenders[] = {
        blocking_call_start(&calls[0], "ferry, real samples", &loads[0], settings->device, false),
        blocking_call_start(&calls[1], "ferry, complex ones", &loads[1], settings->device, false),
    };
    race_run(&(race){title, (double)loads[0].samples.shape[0] / 1e6, "Msps", contenders, 2});
    for (int i = 0; i < 2; i++) {
        blocking_call_end(&calls[i]);
        workload_destroy(&loads[i]);
    }
}

/* Twice the threads against the threads asked for, and the same for memcpy. */
static void race_threads(const race_settings *settings, int64_t channels)
{
    char title[96];
    snprintf(title, sizeof title, "channelizer %d channels cf32 thread scaling", (int)channels);
    if (settings->info.runs_kernels || !race_wanted(title))
        return;

    ferry_device *doubled;
    race_require(ferry_device_create("cpu",
                                     &FERRY_INIT(ferry_device_options, .isa = settings->info.isa,
                                                 .threads = 2 * settings->threads),
                                     &doubled));
    workload load = workload_create(channels, channels, FERRY_CF32, SAMPLES);
    blocking_call calls[2];
    crew copies[] = {crew_create(&load, load.frames, 2 * settings->threads, copy_stretch),
                     crew_create(&load, load.frames, settings->threads, copy_stretch)};
    const contender contenders[] = {
        blocking_call_start(&calls[0], "ferry, threads doubled", &load, doubled, false),
        blocking_call_start(&calls[1], "ferry", &load, settings->device, false),
        {"memcpy, threads doubled", run_crew, .state = &copies[0]},
        {"memcpy", run_crew, .state = &copies[1]},
    };
    race_run(&(race){title, (double)load.samples.shape[0] / 1e6, "Msps", contenders, 4});
    for (int i = 0; i < 2; i++) {
        free(copies[i].stretches);
        blocking_call_end(&calls[i]);
    }
    workload_destroy(&load);
    ferry_device_destroy(doubled);
}

int main(int argc, char **argv)
{
    static const int64_t channel_counts[] = {16, 64, 100, 1024, 4096};
    const race_settings *settings = race_begin(argc, argv);
    for (size_t i = 0; i < sizeof channel_counts / sizeof *channel_counts; i++) {
        race_liquid(settings, channel_counts[i], channel_counts[i], FERRY_CF32);
        race_liquid(settings, channel_counts[i], channel_counts[i], FERRY_CI16);
    }
    race_liquid(settings, 64, 32, FERRY_CF32);
    race_liquid(settings, 1021, 1021, FERRY_CF32);
    for (int64_t channels = 64; channels <= 1024; channels *= 16) {
        race_real(settings, channels, FERRY_FLOAT32, FERRY_CF32);
        race_real(settings, channels, FERRY_INT16, FERRY_CI16);
    }
    race_threads(settings, 64);
    race_threads(settings, 4096);
    return race_end();
}
