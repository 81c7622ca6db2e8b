#include "support.h"

#include <complex.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define REFERENCE_PRODUCTS 400000 /* for one check */
#define FEWEST_PROBES 24

float *trial_random_taps(test *t, int64_t count)
{
    float *taps = test_alloc(count, sizeof *taps);
    for (int64_t m = 0; m < count; m++)
        taps[m] = (float)rng_uniform(&t->rng, -1, 1);
    return taps;
}

int64_t trial_tap_count(test *t, bank_shape shape, int64_t most)
{
    if (!t->info.runs_kernels)
        return test_awkward_size(t, (t->small ? 4 : most) * shape.channels);
    return (BRANCH_TAPS - 1) * shape.channels + test_awkward_size(t, shape.channels);
}

static ferry_array random_samples(test *t, ferry_type format, int64_t count)
{
    int64_t bytes = ferry_type_bytes(format);
    void *data = test_alloc(count, (size_t)bytes);
    if (format == FERRY_CF32 || format == FERRY_FLOAT32) {
        for (int64_t i = 0; i < count * bytes / 4; i++)
            ((float *)data)[i] = (float)rng_uniform(&t->rng, -1, 1);
    } else {
        for (int64_t i = 0; i < count * bytes; i++)
            ((uint8_t *)data)[i] = (uint8_t)rng_next(&t->rng);
    }
    return (ferry_array){
        .data = data, .type = format, .rank = 1, .shape = {count}, .strides = {bytes}};
}

trial trial_create(test *t, bank_shape shape, int64_t tap_count, int64_t frames)
{
    int64_t count = frames * shape.decimation + rng_between(&t->rng, 0, shape.decimation - 1);
    test_describe("M = %" PRId64 ", D = %" PRId64 ", %" PRId64 " taps, %" PRId64 " samples of %s",
                  shape.channels, shape.decimation, tap_count, count,
                  ferry_type_name(shape.format));
    trial made = {.samples = random_samples(t, shape.format, count), .frames = frames};
    made.options = FERRY_INIT(ferry_channelizer_options, .channels = shape.channels,
                              .decimation = shape.decimation, .format = shape.format,
                              .taps = trial_random_taps(t, tap_count), .tap_count = tap_count);
    /* An interpreter is slow even to make its memory. */
    if (t->small)
        made.options.slot_samples = count + 1;
    return made;
}

ferry_channelizer *trial_open(ferry_device *device, const trial *given)
{
    ferry_channelizer *channelizer;
    CHECK_OK(ferry_channelizer_create(device, &given->options, &channelizer));
    return channelizer;
}

ferry_array trial_samples(const trial *given, int64_t first, int64_t end)
{
    ferry_array part = given->samples;
    part.data = (char *)part.data + first * part.strides[0];
    part.shape[0] = end - first;
    return part;
}

ferry_array trial_output(const trial *given, ferry_channelizer_order order)
{
    const ferry_channelizer_options *options = &given->options;
    int64_t available =
        given->samples.type < FERRY_CF32 ? options->channels / 2 + 1 : options->channels;
    int64_t outputs = options->select ? options->select_count : available;
    ferry_type type = options->output_format ? options->output_format : FERRY_CF32;
    int64_t value_bytes = ferry_type_bytes(type);
    ferry_array output = {.type = type, .rank = 2, .shape = {outputs, given->frames}};
    output.data = test_alloc(outputs * given->frames, (size_t)value_bytes);
    output.strides[0] = (order == FERRY_FRAME_MAJOR ? 1 : given->frames) * value_bytes;
    output.strides[1] = (order == FERRY_FRAME_MAJOR ? outputs : 1) * value_bytes;
    return output;
}

ferry_array trial_upload(test *t, const ferry_array *host)
{
    ferry_array resident;
    CHECK_OK(ferry_array_upload(t->device, host, &resident));
    return resident;
}

void trial_download(const ferry_array *resident, const ferry_array *host)
{
    CHECK_OK(ferry_array_copy(resident, host));
    ferry_buffer_destroy(resident->buffer);
}

void *frame_bytes(const ferry_array *output, int64_t row, int64_t frame)
{
    return (char *)output->data + row * output->strides[0] + frame * output->strides[1];
}

float *frame_value(const ferry_array *output, int64_t row, int64_t frame)
{
    return frame_bytes(output, row, frame);
}

void trial_feed(const trial *given, ferry_channelizer *channelizer, int64_t first, int64_t end,
                const ferry_array *output)
{
    int64_t first_frame = first / given->options.decimation;
    int64_t expected = end / given->options.decimation - first_frame;
    CHECK(ferry_channelizer_frames(channelizer, end - first) == expected);

    ferry_array samples = trial_samples(given, first, end);
    ferry_array rest = *output;
    rest.data = frame_bytes(output, 0, first_frame);
    rest.shape[1] -= first_frame;
    int64_t frames;
    CHECK_OK(ferry_channelizer_process(channelizer, &samples, &rest, NULL, &frames));
    CHECK(frames == expected);
}

ferry_array trial_run(ferry_device *device, const trial *given)
{
    ferry_channelizer *channelizer = trial_open(device, given);
    ferry_array output = trial_output(given, given->options.order);
    trial_feed(given, channelizer, 0, given->samples.shape[0], &output);
    ferry_channelizer_destroy(channelizer);
    return output;
}

/* ---- The definition ---- */

static double complex sample_at(const ferry_array *samples, int64_t index)
{
    const void *sample = (const char *)samples->data + index * samples->strides[0];
    const float *floats = sample;
    const int16_t *shorts = sample;
    const int8_t *bytes = sample;
    const uint8_t *unsigned_bytes = sample;
    switch (samples->type) {
    case FERRY_CI16:
        return shorts[0] / 32768.0 + shorts[1] / 32768.0 * I;
    case FERRY_CI8:
        return bytes[0] / 128.0 + bytes[1] / 128.0 * I;
    case FERRY_CU8:
        return (unsigned_bytes[0] - 127.5) / 127.5 + (unsigned_bytes[1] - 127.5) / 127.5 * I;
    case FERRY_FLOAT32:
        return floats[0];
    case FERRY_INT16:
        return shorts[0] / 32768.0;
    case FERRY_INT8:
        return bytes[0] / 128.0;
    case FERRY_UINT8:
        return (unsigned_bytes[0] - 127.5) / 127.5;
    default:
        return floats[0] + floats[1] * I;
    }
}

/* roots[i] is exp(-2 pi j i / M). */
static double complex defined_value(const trial *given, const double complex *roots, int64_t k,
                                    int64_t n)
{
    int64_t channels = given->options.channels;
    int64_t decimation = given->options.decimation;
    int64_t t = n * decimation + decimation - 1;
    double complex sum = 0;
    double offset = given->options.offset;
    for (int64_t m = 0; m < given->options.tap_count && m <= t; m++) {
        int64_t time = t - m + decimation + 1;
        if (t - m >= given->samples.shape[0])
            continue;
        double complex term =
            given->options.taps[m] * sample_at(&given->samples, t - m) * roots[k * time % channels];
        if (offset != 0)
            term *= cexp(-2 * M_PI * I * offset * (double)time / (double)channels);
        sum += term;
    }
    return sum;
}

void check_definition(test *t, const trial *given, const ferry_array *output, int64_t first,
                      int64_t end)
{
    const ferry_channelizer_options *options = &given->options;
    double complex *roots = test_alloc(options->channels, sizeof *roots);
    for (int64_t i = 0; i < options->channels; i++)
        roots[i] = cexp(-2 * M_PI * I * (double)i / (double)options->channels);

    int64_t outputs = output->shape[0];
    int64_t values = outputs * (end - first);
    int64_t probes = REFERENCE_PRODUCTS / options->tap_count + FEWEST_PROBES;
    double peak = 0;
    double worst = 0;
    for (int64_t probe = 0; probe < probes && probe < values; probe++) {
        int64_t index = probe;
        if (values > probes && probe > 0)
            index = probe == 1 ? values - 1 : rng_between(&t->rng, 0, values - 1);
        int64_t row = index % outputs;
        int64_t frame = first + index / outputs;
        int64_t channel = options->select ? options->select[row] : row;
        double complex wanted = defined_value(given, roots, channel, frame);
        const float *got = frame_value(output, row, frame);
        double error = cabs(got[0] + got[1] * I - wanted);
        CHECK_THAT(isfinite(error), "output %" PRId64 " of frame %" PRId64 " is not finite", row,
                   frame);
        peak = fmax(peak, cabs(wanted));
        worst = fmax(worst, error);
    }
    CHECK_THAT(worst <= 1e-5 * peak, "the error is %g, with a peak of %g", worst, peak);
}

static uint64_t bits_at(const ferry_array *output, int64_t row, int64_t frame)
{
    uint64_t bits = 0;
    memcpy(&bits, frame_bytes(output, row, frame), (size_t)ferry_type_bytes(output->type));
    return bits;
}

void check_same_bits(const ferry_array *got, const ferry_array *wanted, int64_t first, int64_t end)
{
    CHECK(got->shape[0] == wanted->shape[0]);
    for (int64_t frame = first; frame < end; frame++) {
        for (int64_t row = 0; row < got->shape[0]; row++)
            CHECK_THAT(bits_at(got, row, frame) == bits_at(wanted, row, frame),
                       "output %" PRId64 " of frame %" PRId64 " has the bits %" PRIx64
                       ", not %" PRIx64,
                       row, frame, bits_at(got, row, frame), bits_at(wanted, row, frame));
    }
}
