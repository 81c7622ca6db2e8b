/* Streams a tone through 64 channels, as 16-bit samples, and downloads only two of them.
 * Set FERRY_DEVICE to choose where it runs. */
#include <ferry/ferry.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define CHANNELS 64
#define TONE_CHANNEL 11
#define AMPLITUDE 0.5
#define SLOT_SAMPLES 16384
#define SLOTS 4
#define BLOCKS 40

static void require(ferry_status status)
{
    if (status != FERRY_OK) {
        fprintf(stderr, "%s\n", ferry_last_error());
        exit(1);
    }
}

/* Stands in for a receiver, which would write straight into the slot. */
static void send_block(ferry_channelizer *channelizer, int64_t block)
{
    ferry_slot slot;
    require(ferry_channelizer_acquire(channelizer, FERRY_FOREVER, &slot));
    int16_t *samples = slot.data;
    for (int64_t i = 0; i < SLOT_SAMPLES; i++) {
        double time = (double)(block * SLOT_SAMPLES + i);
        double phase = 2 * M_PI * (TONE_CHANNEL + 0.25) / CHANNELS * time;
        samples[2 * i] = (int16_t)lround(32768 * AMPLITUDE * cos(phase));
        samples[2 * i + 1] = (int16_t)lround(32768 * AMPLITUDE * sin(phase));
    }
    require(ferry_channelizer_submit(channelizer, SLOT_SAMPLES, 0));
}

/* Gives the magnitude of each output in the block's last frame. */
static void receive_block(ferry_channelizer *channelizer, double *levels)
{
    ferry_channelizer_result result = FERRY_EMPTY(ferry_channelizer_result);
    require(ferry_channelizer_receive(channelizer, FERRY_FOREVER, &result));
    for (int64_t i = 0; i < result.outputs; i++) {
        const float *y = result.data +
                         2 * (i * result.output_stride + (result.frames - 1) * result.frame_stride);
        levels[i] = hypotf(y[0], y[1]);
    }
    require(ferry_channelizer_release(channelizer));
}

int main(void)
{
    const int64_t select[] = {TONE_CHANNEL, TONE_CHANNEL + 1};
    ferry_channelizer_options options = FERRY_INIT(
        ferry_channelizer_options, .channels = CHANNELS, .format = FERRY_CI16, .select = select,
        .select_count = 2, .slot_samples = SLOT_SAMPLES, .slots = SLOTS);
    ferry_channelizer *channelizer;
    require(ferry_channelizer_create(NULL, &options, &channelizer));

    /* The results trail the samples by the depth of the ring, so the device always has work. */
    double levels[2] = {0};
    for (int64_t block = 0; block < BLOCKS + SLOTS; block++) {
        if (block >= SLOTS)
            receive_block(channelizer, levels);
        if (block < BLOCKS)
            send_block(channelizer, block);
    }
    ferry_channelizer_destroy(channelizer);

    printf("channel %d has the tone at %.4f, and its neighbour at %.1e\n", TONE_CHANNEL, levels[0],
           levels[1]);
    return fabs(levels[0] - AMPLITUDE) < 1e-4 && levels[1] < 1e-4 ? 0 : 1;
}
