/* Long streams and wide frames. The streams are silent but for a few impulses, so that each output
 * is a sum of a few terms of the definition. */
#include <complex.h>
#include <math.h>
#include <string.h>

#include "large.h"

enum {
    IMPULSES = 4
};

/* Each impulse, as a ci8 sample. */
static const int8_t impulse[2] = {100, -60};

typedef struct stream {
    ferry_channelizer *channelizer;
    ferry_channelizer_info info;
    const int64_t *select;
    float *taps;
    double tolerance;
    int64_t impulses[IMPULSES];
} stream;

static stream stream_start(test *t, ferry_channelizer_options options,
                           const int64_t impulses[IMPULSES])
{
    stream made = {.info = FERRY_EMPTY(ferry_channelizer_info), .select = options.select};
    memcpy(made.impulses, impulses, sizeof made.impulses);
    options.size = sizeof options;
    options.format = FERRY_CI8;
    CHECK_OK(ferry_channelizer_create(t->device, &options, &made.channelizer));
    CHECK_OK(ferry_channelizer_get_info(made.channelizer, &made.info));
    int64_t count = made.info.tap_count;
    made.taps = test_alloc(count, sizeof *made.taps);
    CHECK_OK(ferry_channelizer_get_taps(made.channelizer, made.taps, count, &count));
    made.tolerance = 1e-5 * made.taps[count / 2];
    return made;
}

/* Checks how far the stream has come, and destroys it. */
static void stream_end(stream *ended, int64_t position)
{
    CHECK_OK(ferry_channelizer_get_info(ended->channelizer, &ended->info));
    CHECK_THAT(ended->info.position == position, "the position is %" PRId64, ended->info.position);
    ferry_channelizer_destroy(ended->channelizer);
}

/* Adds the impulses to silence that starts at sample `first`. */
static void write_impulses(const stream *given, int64_t first, int64_t count, int8_t *samples)
{
    for (int i = 0; i < IMPULSES; i++) {
        int64_t at = given->impulses[i] - first;
        if (at >= 0 && at < count)
            memcpy(samples + 2 * at, impulse, sizeof impulse);
    }
}

static ferry_array samples_from(const stream *given, int64_t first, int64_t count)
{
    ferry_array samples = {
        .data = large_zeroes(2 * count), .type = FERRY_CI8, .rank = 1, .shape = {count}};
    write_impulses(given, first, count, samples.data);
    return samples;
}

static double complex definition(const stream *given, int64_t channel, int64_t frame)
{
    int64_t channels = given->info.channels;
    int64_t decimation = given->info.decimation;
    double complex sum = 0;
    for (int i = 0; i < IMPULSES; i++) {
        int64_t m = frame * decimation + decimation - 1 - given->impulses[i];
        if (m < 0 || m >= given->info.tap_count)
            continue;
        int64_t turn = (given->impulses[i] + decimation + 1) % channels * channel % channels;
        sum += given->taps[m] * cexp(-2 * M_PI * I * (double)turn / (double)channels);
    }
    return sum * (impulse[0] + impulse[1] * I) / 128;
}

/* `values` is frame-major. */
static void check_frames(const stream *given, int64_t first, int64_t count, const float *values)
{
    for (int64_t frame = first; frame < first + count; frame++) {
        for (int64_t output = 0; output < given->info.outputs; output++, values += 2) {
            int64_t channel = given->select ? given->select[output] : output;
            double complex error = values[0] + values[1] * I - definition(given, channel, frame);
            CHECK_THAT(error == 0 || cabs(error) <= given->tolerance,
                       "channel %" PRId64 " is off by %g in frame %" PRId64, channel, cabs(error),
                       frame);
        }
    }
}

/* Frame-major room for the frames of the next `samples`, filled with what no frame holds. */
static ferry_array output_for(const stream *given, int64_t samples)
{
    int64_t outputs = given->info.outputs;
    int64_t frames = ferry_channelizer_frames(given->channelizer, samples);
    void *values = large_zeroes(8 * outputs * frames);
    memset(values, 0xff, (size_t)(8 * outputs * frames));
    return (ferry_array){.data = values,
                         .type = FERRY_CF32,
                         .rank = 2,
                         .shape = {outputs, frames},
                         .strides = {8, 8 * outputs}};
}

static void check_call(const stream *given, int64_t first, int64_t count)
{
    int64_t decimation = given->info.decimation;
    ferry_array samples = samples_from(given, first, count);
    ferry_array output = output_for(given, count);
    int64_t frames;
    CHECK_OK(ferry_channelizer_process(given->channelizer, &samples, &output, NULL, &frames));
    CHECK(frames == (first + count) / decimation - first / decimation);
    check_frames(given, first / decimation, frames, output.data);
}

/* No power of two is a multiple of this many channels, so an index that wraps turns the phase. */
static stream start_long_stream(test *t)
{
    static const int64_t select[] = {1, 777};
    return stream_start(
        t,
        (ferry_channelizer_options){
            .channels = 1200, .attenuation = 20, .select = select, .select_count = COUNT(select)},
        (int64_t[]){TWO_TO_31 - 1, TWO_TO_31 + 50001, TWO_TO_32 - 1, TWO_TO_32 + 50001});
}

#define LONG_STREAM (TWO_TO_32 + 1000003)

TEST_ON_CPU(channelizer_takes_over_2_to_32_samples_in_one_call)
{
    stream given = start_long_stream(t);
    check_call(&given, 0, LONG_STREAM);
    stream_end(&given, LONG_STREAM);
}

static void check_slot(const stream *given, int64_t first, int64_t count)
{
    ferry_slot slot;
    CHECK_OK(ferry_channelizer_acquire(given->channelizer, FERRY_FOREVER, &slot));
    memset(slot.data, 0, (size_t)(2 * count));
    write_impulses(given, first, count, slot.data);
    CHECK_OK(ferry_channelizer_submit(given->channelizer, count, 0));

    ferry_channelizer_result result = FERRY_EMPTY(ferry_channelizer_result);
    CHECK_OK(ferry_channelizer_receive(given->channelizer, FERRY_FOREVER, &result));
    CHECK(result.first_sample == first && result.first_frame == first / given->info.decimation);
    CHECK(result.first_frame + result.frames == (first + count) / given->info.decimation);
    check_frames(given, result.first_frame, result.frames, result.data);
    CHECK_OK(ferry_channelizer_release(given->channelizer));
}

TEST_ON_CPU(channelizer_streams_over_2_to_32_samples_in_constant_memory)
{
    peak_reset();
    stream given = start_long_stream(t);
    int64_t count = given.info.slot_samples - 1;
    int64_t sent = 0;
    for (; sent < LONG_STREAM; sent += count)
        check_slot(&given, sent, count);
    stream_end(&given, sent);
    CHECK_THAT(peak_growth() < 16 * MEGABYTE, "it took %" PRId64 " bytes", peak_growth());
}

/* A call, and then a slot, that each start before `mark` and end after it. */
static void cross(test *t, int64_t channels, int64_t decimation, int64_t mark)
{
    test_describe("%" PRId64 " channels, decimation %" PRId64 ", across %" PRId64, channels,
                  decimation, mark);
    const int64_t start = mark - 1001;
    const int64_t count = 20 * channels + 2000;
    stream given = stream_start(t,
                                (ferry_channelizer_options){.channels = channels,
                                                            .decimation = decimation,
                                                            .attenuation = 40,
                                                            .slot_samples = count},
                                (int64_t[]){start - 5, mark - 1, mark, mark + 501});
    ferry_array before = samples_from(&given, start - 100, 100);
    CHECK_OK(ferry_channelizer_seek(given.channelizer, start, &before));
    check_call(&given, start, count);
    CHECK_OK(ferry_channelizer_seek(given.channelizer, start, &before));
    check_slot(&given, start, count);
    stream_end(&given, start + count);
    large_release();
}

TEST_ON_BOTH(channelizer_counts_samples_and_frames_past_2_to_31_and_2_to_32)
{
    const int64_t shapes[][2] = {{12, 12}, {12, 5}, {1200, 1200}};
    for (int i = 0; i < COUNT(shapes); i++) {
        int64_t decimation = shapes[i][1];
        const int64_t marks[] = {TWO_TO_31, TWO_TO_32, TWO_TO_31 * decimation,
                                 TWO_TO_32 * decimation, INT64_C(1) << 62};
        for (int mark = 0; mark < COUNT(marks); mark++)
            cross(t, shapes[i][0], decimation, marks[mark]);
    }
}

TEST_ON_BOTH(channelizer_makes_65536_channels)
{
    const int64_t shapes[][2] = {{65536, 65536}, {65536, 32768}, {65521, 40000}}; /* a prime, too */
    for (int i = 0; i < COUNT(shapes); i++) {
        test_describe("%" PRId64 " channels, decimation %" PRId64, shapes[i][0], shapes[i][1]);
        const int64_t count = 36 * shapes[i][0] + 7;
        stream given = stream_start(
            t, (ferry_channelizer_options){.channels = shapes[i][0], .decimation = shapes[i][1]},
            (int64_t[]){0, 65535, 100003, count - 70000});
        check_call(&given, 0, count);
        stream_end(&given, count);
    }
}

static void check_spread(test *t, ferry_channelizer_options options, int axis, bool resident)
{
    test_describe("%" PRId64 " channels along axis %d, %s", options.channels, axis,
                  resident ? "resident" : "on the host");
    const int64_t count = 240;
    options.taps = (const float[]){0.25F, -0.5F, 0.5F, 0.75F, 1, 0.75F, 0.5F, -0.25F};
    options.tap_count = 8;
    stream given = stream_start(t, options, (int64_t[]){7, 119, 191, 239});
    ferry_array samples = samples_from(&given, 0, count);
    ferry_array output = output_for(&given, count);

    ferry_array far_samples = large_spread(t, &samples, 0, resident);
    ferry_array far_output = large_spread(t, &output, axis, resident);
    CHECK_OK(ferry_channelizer_process(given.channelizer, &far_samples, &far_output, NULL, NULL));
    CHECK_OK(ferry_array_copy(&far_output, &output));
    check_frames(&given, 0, output.shape[1], output.data);
    stream_end(&given, count);
    large_release();
}

TEST_ON_BOTH(channelizer_reaches_samples_and_frames_past_2_to_32_bytes)
{
    static const int64_t select[] = {1199, 0, 600, 7};
    const ferry_channelizer_options narrow = {.channels = 12};
    const ferry_channelizer_options wide = {.channels = 1200, .decimation = 12};
    const ferry_channelizer_options selected = {
        .channels = 1200, .decimation = 12, .select = select, .select_count = COUNT(select)};
    for (int resident = 0; resident <= t->info.runs_kernels; resident++) {
        check_spread(t, narrow, 0, resident);
        check_spread(t, narrow, 1, resident);
        check_spread(t, wide, 1, resident);
        check_spread(t, selected, 0, resident);
    }
}
