/* Four stations of very different widths in one band: tuned, checked against what was sent, and
 * drawn. */
#include "console.h"
#include "demo/demo.h"
#include "failure.h"
#include "plot/canvas.h"
#include "units.h"

#include <ferry/tuner.h>

#include <complex.h>
#include <math.h>
#include <stdlib.h>

enum {
    STATIONS = 4,
    SAMPLES = 1 << 20,
    TIMED_RUNS = 3,
    SHOWN = 220, /* outputs of each channel */

    WIDTH = 960,
    MARGIN = 40,
    BAND_TOP = 64,
    BAND_HEIGHT = 44,
    TRACES_TOP = 150,
    TRACE_HEIGHT = 120,
};

#define RATE 20e6
#define CENTER 100e6
#define LEVEL 0.2
#define TOLERANCE 0.012 /* 0.1 dB */

static const ferry_tuner_channel channels[STATIONS] = {
    {-8123456, 3000, 8000},
    {-3001700, 12500, 44100},
    {2300000, 200e3, 768000},
    {6500000, 2e6, 6e6},
};

typedef struct scene {
    float complex *samples;
    float complex *outputs;
    int64_t counts[STATIONS];
    double delays[STATIONS];
    ferry_tuner *tuner;
} scene;

/* What a station sends, before it is moved up to its frequency. `time` is in seconds. */
static double complex sent(int station, double time)
{
    double angle = 2 * M_PI * channels[station].bandwidth * time;
    switch (station) {
    case 0: /* two tones on one sideband */
        return LEVEL * (cexp(0.19 * I * angle) + cexp(0.23 * I * angle)) / 2;
    case 1: /* amplitude modulation */
        return LEVEL * (0.6 + 0.4 * cos(0.05 * angle)) * cexp(0.3 * I * angle);
    case 2: /* frequency modulation */
        return LEVEL * cexp(5 * I * sin(0.035 * angle));
    default: /* pulses */
        return LEVEL * pow(cos(0.02 * angle), 8) * cexp(0.25 * I * angle);
    }
}

static bool prepare(ferry_device *device, scene *band)
{
    ferry_tuner_options options = FERRY_INIT(ferry_tuner_options, .rate = RATE,
                                             .channels = channels, .channel_count = STATIONS);
    if (!succeeded(ferry_tuner_create(device, &options, &band->tuner)))
        return false;
    int64_t outputs = ferry_tuner_count(band->tuner, SAMPLES, band->counts);
    band->samples = calloc(SAMPLES, sizeof *band->samples);
    band->outputs = calloc((size_t)outputs, sizeof *band->outputs);
    if (!band->samples || !band->outputs)
        return FAIL("out of memory");

    for (int station = 0; station < STATIONS; station++) {
        ferry_tuner_channel_info info = FERRY_EMPTY(ferry_tuner_channel_info);
        if (!succeeded(ferry_tuner_get_channel(band->tuner, station, &info)))
            return false;
        band->delays[station] = info.delay;
        double complex turn = cexp(2 * M_PI * I * channels[station].offset / RATE);
        double complex carrier = 1;
        for (int64_t n = 0; n < SAMPLES; n++, carrier *= turn)
            band->samples[n] += (float complex)(sent(station, (double)n / RATE) * carrier);
    }
    return true;
}

/* The best of a few runs, since the first also touches new memory. */
static bool run(scene *band, double *seconds)
{
    ferry_array samples = {
        .data = band->samples, .type = FERRY_CF32, .rank = 1, .shape = {SAMPLES}};
    ferry_array outputs = {.data = band->outputs,
                           .type = FERRY_CF32,
                           .rank = 1,
                           .shape = {ferry_tuner_count(band->tuner, SAMPLES, NULL)}};
    *seconds = INFINITY;
    for (int i = 0; i < TIMED_RUNS; i++) {
        if (!succeeded(ferry_tuner_reset(band->tuner)))
            return false;
        double start = console_seconds();
        if (!succeeded(ferry_tuner_process(band->tuner, &samples, &outputs, NULL)))
            return false;
        *seconds = fmin(*seconds, console_seconds() - start);
    }
    return true;
}

/* Every output once the filter has filled, relative to the station's peak. */
static bool check(const scene *band, double *error)
{
    const float complex *y = band->outputs;
    *error = 0;
    for (int station = 0; station < STATIONS; y += band->counts[station++]) {
        double rate = (double)channels[station].rate;
        double delay = band->delays[station];
        for (int64_t m = llround(2 * delay * rate); m < band->counts[station]; m++) {
            double difference = cabs(y[m] - sent(station, (double)m / rate - delay)) / LEVEL;
            *error = isnan(difference) ? INFINITY : fmax(*error, difference);
        }
    }
    return *error <= TOLERANCE || FAIL("tuner: the result is %.1e from what was sent", *error);
}

static void draw_band(canvas *picture)
{
    const int span = WIDTH - 2 * MARGIN;
    const int floor = BAND_TOP + BAND_HEIGHT;
    canvas_fill(picture, MARGIN, floor, span, 1, COLOUR_MUTED);
    for (int tick = 0; tick <= 4; tick++) {
        int x = MARGIN + span * tick / 4;
        canvas_fill(picture, x, floor, 1, 5, COLOUR_MUTED);
        canvas_text(picture, x - 3 * CANVAS_GLYPH_WIDTH, floor + 9, 1, COLOUR_MUTED, "%.0f MHz",
                    1e-6 * (CENTER + RATE * (tick - 2) / 4));
    }
    for (int station = 0; station < STATIONS; station++) {
        int x = MARGIN + (int)(span * (0.5 + channels[station].offset / RATE));
        int width = (int)ceil(span * channels[station].bandwidth / RATE);
        canvas_fill(picture, x - width / 2, BAND_TOP + 14, width, BAND_HEIGHT - 14, COLOUR_ACCENT);
        canvas_text(picture, x - 2, BAND_TOP, 1, COLOUR_TEXT, "%d", station);
    }
}

static void draw_trace(canvas *picture, int station, const float complex *y)
{
    const ferry_tuner_channel *channel = &channels[station];
    const double step = (WIDTH - 2.0 * MARGIN) / (SHOWN - 1);
    const double scale = (TRACE_HEIGHT - 36) / 2.0 / LEVEL;
    int top = TRACES_TOP + station * TRACE_HEIGHT;
    int middle = top + TRACE_HEIGHT / 2;
    canvas_text(picture, MARGIN, top, 1, COLOUR_TEXT, "%d: %.6f MHz, %s wide, at %s", station,
                1e-6 * (CENTER + channel->offset), units_scaled(channel->bandwidth, "Hz").text,
                units_scaled((double)channel->rate, "sps").text);
    canvas_fill(picture, MARGIN, middle, WIDTH - 2 * MARGIN, 1, COLOUR_GRID);
    for (int m = 1; m < SHOWN; m++) {
        double x = MARGIN + m * step;
        canvas_line(picture, x - step, middle - scale * cimagf(y[m - 1]), x,
                    middle - scale * cimagf(y[m]), COLOUR_SECOND);
        canvas_line(picture, x - step, middle - scale * crealf(y[m - 1]), x,
                    middle - scale * crealf(y[m]), COLOUR_ACCENT);
    }
}

static bool draw(const scene *band, const char *path)
{
    canvas picture;
    if (!canvas_create(&picture, WIDTH, TRACES_TOP + STATIONS * TRACE_HEIGHT + MARGIN / 2))
        return false;
    canvas_text(&picture, MARGIN, 22, 2, COLOUR_TEXT, "Tuner: I and Q of four stations in 20 MHz");
    draw_band(&picture);
    const float complex *end = band->outputs;
    for (int station = 0; station < STATIONS; station++) {
        end += band->counts[station];
        draw_trace(&picture, station, end - SHOWN);
    }
    bool ok = canvas_save(&picture, path);
    canvas_destroy(&picture);
    return ok;
}

bool demo_tuner(ferry_device *device, const char *path)
{
    scene band = {0};
    double seconds;
    double error;
    bool ok =
        prepare(device, &band) && run(&band, &seconds) && check(&band, &error) && draw(&band, path);
    if (ok)
        printf("tuner: %d samples into %d channels from 3 kHz to 2 MHz, within %.0e of what was "
               "sent; %.0f Msps; %s\n",
               SAMPLES, STATIONS, error, 1e-6 * SAMPLES / seconds, path);
    ferry_tuner_destroy(band.tuner);
    free(band.outputs);
    free(band.samples);
    return ok;
}
