/* Streams a tone through a tuner, and partway moves a channel onto it.
 * Set FERRY_DEVICE to choose where it runs. */
#include <ferry/ferry.h>

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define RATE 2.4e6
#define TONE 300e3
#define AMPLITUDE 0.5
#define BLOCK 24000 /* 10 ms */
#define CHANNELS 2

static void require(ferry_status status)
{
    if (status != FERRY_OK) {
        fprintf(stderr, "%s\n", ferry_last_error());
        exit(1);
    }
}

/* Tunes the next block, and gives the magnitude of each channel's last output. */
static void tune_block(ferry_tuner *tuner, int64_t block, double *levels)
{
    static float complex samples[BLOCK];
    static float complex outputs[BLOCK];
    for (int64_t i = 0; i < BLOCK; i++) {
        double time = (double)(block * BLOCK + i) / RATE;
        samples[i] = (float complex)(AMPLITUDE * cexp(2 * M_PI * I * TONE * time));
    }

    int64_t counts[CHANNELS];
    ferry_tuner_count(tuner, BLOCK, counts);
    ferry_array in = {.data = samples, .type = FERRY_CF32, .rank = 1, .shape = {BLOCK}};
    ferry_array out = {.data = outputs, .type = FERRY_CF32, .rank = 1, .shape = {BLOCK}};
    require(ferry_tuner_process(tuner, &in, &out, NULL));

    /* The channels' outputs follow one another. */
    const float complex *end = outputs;
    for (int channel = 0; channel < CHANNELS; channel++) {
        end += counts[channel];
        levels[channel] = cabsf(end[-1]);
    }
}

int main(void)
{
    const ferry_tuner_channel channels[CHANNELS] = {
        {.offset = 250e3, .bandwidth = 200e3, .rate = 250000},
        {.offset = -431250, .bandwidth = 12500, .rate = 44100},
    };
    ferry_tuner_options options = FERRY_INIT(ferry_tuner_options, .rate = RATE,
                                             .channels = channels, .channel_count = CHANNELS);
    ferry_tuner *tuner;
    require(ferry_tuner_create(NULL, &options, &tuner));

    double before[CHANNELS];
    double after[CHANNELS];
    tune_block(tuner, 0, before);
    require(ferry_tuner_move(tuner, 1, TONE - 1000));
    tune_block(tuner, 1, after);
    ferry_tuner_destroy(tuner);

    printf(
        "the wide channel has the tone at %.3f; the narrow one at %.1e, and at %.3f once moved\n",
        after[0], before[1], after[1]);
    bool right = fabs(after[0] - AMPLITUDE) < 0.005 && fabs(after[1] - AMPLITUDE) < 0.005;
    return right && before[1] < 1e-4 * AMPLITUDE ? 0 : 1;
}
