/* The classic design: one long transform of each block, and for each channel a short inverse one
 * that comes out at the channel's own rate, and then a mixer for the rest of its offset. That needs
 * every rate to be a whole number of bins, which the workloads' are, as they are multiples of 1
 * kHz.
 *
 * The overlap is the narrowest channel's filter. Transforms read the input in place, FFTW measures
 * its plans, and this file is compiled for the host's own vectors. */
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <fftw3.h>

#include "peers.h"

typedef struct band {
    int64_t points;
    int64_t bin;
    fftwf_plan inverse;
    float *response;     /* from -points / 2 up, twice each */
    float complex *ramp; /* the mixer within a block... */
    double block_cycles; /* ...and from one block to the next */
    float complex *outputs;
    int64_t count;
} band;

typedef struct overlap_save {
    const workload *load;
    int64_t length;
    int64_t hop;
    char name[64];
    fftwf_plan forward;
    float complex *spectrum;
    float complex *row;
    float complex *transformed;
    band bands[CHANNELS];
} overlap_save;

static void weigh(const float *restrict bins, const float *restrict response, float *restrict row,
                  int64_t count)
{
    for (int64_t i = 0; i < 2 * count; i++)
        row[i] = bins[i] * response[i];
}

/* `count` bins from `first`, which may run past either end of the spectrum. */
static void take_bins(const overlap_save *peer, int64_t first, int64_t count, const float *response,
                      float complex *row)
{
    first = (first + peer->length) % peer->length;
    int64_t before = count < peer->length - first ? count : peer->length - first;
    weigh((const float *)(peer->spectrum + first), response, (float *)row, before);
    weigh((const float *)peer->spectrum, response + 2 * before, (float *)(row + before),
          count - before);
}

static void extract(const overlap_save *peer, band *channel, int64_t block)
{
    int64_t half = channel->points / 2;
    take_bins(peer, channel->bin, half, channel->response + 2 * half, peer->row);
    take_bins(peer, channel->bin - half, half, channel->response, peer->row + half);
    fftwf_execute(channel->inverse);

    int64_t kept = channel->points * peer->hop / peer->length;
    float complex turn = (float complex)cexp(-2 * M_PI * I * channel->block_cycles * (double)block);
    const float complex *restrict good = peer->transformed + (channel->points - kept) / 2;
    const float complex *restrict ramp = channel->ramp;
    float complex *restrict outputs = channel->outputs + block * kept;
    for (int64_t i = 0; i < kept; i++)
        outputs[i] = good[i] * ramp[i] * turn;
    channel->count = (block + 1) * kept;
}

static int64_t blocks_of(const overlap_save *peer)
{
    return (peer->load->samples.shape[0] - peer->length) / peer->hop + 1;
}

static void run(void *state)
{
    overlap_save *peer = state;
    float complex *samples = peer->load->samples.data;
    for (int64_t block = 0; block < blocks_of(peer); block++) {
        fftwf_execute_dft(peer->forward, samples + block * peer->hop, peer->spectrum);
        for (int i = 0; i < CHANNELS; i++)
            extract(peer, &peer->bands[i], block);
    }
}

static bool check(void *state)
{
    const overlap_save *peer = state;
    for (int i = 0; i < CHANNELS; i++) {
        if (!workload_check(peer->load, i, peer->load->samples.shape[0],
                            (const float *)peer->bands[i].outputs, peer->bands[i].count))
            return false;
    }
    return true;
}

/* The response's shape costs nothing at run time, so a raised cosine stands for Kaiser's. */
static band band_create(const overlap_save *peer, const ferry_tuner_channel *channel)
{
    double width = (double)INPUT_RATE / (double)peer->length;
    int64_t points = peer->length * channel->rate / INPUT_RATE;
    band made = {
        .points = points,
        .bin = llround(channel->offset / width),
        .inverse = fftwf_plan_dft_1d((int)points, peer->row, peer->transformed, FFTW_BACKWARD,
                                     FFTW_MEASURE | FFTW_DESTROY_INPUT),
        .response = race_alloc(2 * points, sizeof(float)),
        .ramp = race_alloc(points, sizeof(float complex)),
        .block_cycles = fmod(channel->offset * (double)peer->hop / INPUT_RATE, 1),
        .outputs = race_alloc(blocks_of(peer) * points, sizeof(float complex)),
    };
    double rest = channel->offset - (double)made.bin * width;
    for (int64_t i = 0; i < points; i++) {
        double distance = fabs(((double)i - (double)points / 2) * width - rest);
        double along = fmin(fmax(4 * distance / channel->bandwidth - 2, 0), 1);
        made.response[2 * i] = (float)((1 + cos(M_PI * along)) / 2 / (double)peer->length);
        made.response[2 * i + 1] = made.response[2 * i];
        made.ramp[i] =
            (float complex)cexp(-2 * M_PI * I * rest * (double)i / (double)channel->rate);
    }
    return made;
}

static overlap_save *create(const workload *load, int64_t length, int64_t overlap)
{
    overlap_save *peer = race_alloc(1, sizeof *peer);
    *peer = (overlap_save){
        .load = load,
        .length = length,
        .hop = length - overlap,
        .spectrum = race_alloc(length, sizeof(float complex)),
        .row = race_alloc(length, sizeof(float complex)),
        .transformed = race_alloc(length, sizeof(float complex)),
    };
    snprintf(peer->name, sizeof peer->name, "overlap-save on FFTW, %d points", (int)length);
    peer->forward =
        fftwf_plan_dft_1d((int)length, peer->row, peer->spectrum, FFTW_FORWARD, FFTW_MEASURE);
    for (int i = 0; i < CHANNELS; i++)
        peer->bands[i] = band_create(peer, &load->channels[i]);
    return peer;
}

static void destroy(overlap_save *peer)
{
    for (int i = 0; i < CHANNELS; i++) {
        fftwf_destroy_plan(peer->bands[i].inverse);
        free(peer->bands[i].response);
        free(peer->bands[i].ramp);
        free(peer->bands[i].outputs);
    }
    fftwf_destroy_plan(peer->forward);
    free(peer->spectrum);
    free(peer->row);
    free(peer->transformed);
    free(peer);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

static double share_of(const overlap_save *peer)
{
    return (double)(blocks_of(peer) * peer->hop) / (double)peer->load->samples.shape[0];
}

static double seconds_of(overlap_save *peer)
{
    double least = INFINITY;
    for (int round = 0; round < 3; round++) {
        double start = race_seconds();
        run(peer);
        least = fmin(least, race_seconds() - start);
    }
    return least / share_of(peer);
}

contender overlap_save_start(const workload *load)
{
    int64_t common = INPUT_RATE;
    double narrowest = INFINITY;
    for (int i = 0; i < CHANNELS; i++) {
        common = common_divisor(common, load->channels[i].rate);
        narrowest = fmin(narrowest, load->channels[i].bandwidth);
    }
    /* A whole number of outputs of every channel; and Kaiser's length, for a transition that is a
     * quarter of the bandwidth. */
    int64_t unit = INPUT_RATE / common;
    double taps = (ATTENUATION - 7.95) / 14.36 * INPUT_RATE / (narrowest / 4);
    int64_t overlap = unit * llround(taps / (double)unit);

    overlap_save *best = NULL;
    double best_seconds = INFINITY;
    for (int64_t length = 2 * unit; length <= 10 * overlap; length *= 2) {
        if (2 * length < 3 * overlap)
            continue;
        overlap_save *tried = create(load, length, overlap);
        double seconds = seconds_of(tried);
        overlap_save *loser = seconds < best_seconds ? best : tried;
        best = seconds < best_seconds ? tried : best;
        best_seconds = fmin(seconds, best_seconds);
        if (loser)
            destroy(loser);
    }
    if (!best)
        abort();
    return (contender){best->name, run, check, best, share_of(best)};
}

void overlap_save_end(const contender *peer)
{
    destroy(peer->state);
}
