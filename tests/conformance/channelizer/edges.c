/* The end of a stream, the edges of channels, and grids with an offset. */
#include <complex.h>
#include <math.h>

#include "support.h"

static int64_t tail_of(ferry_channelizer *channelizer)
{
    ferry_channelizer_info info = FERRY_EMPTY(ferry_channelizer_info);
    CHECK_OK(ferry_channelizer_get_info(channelizer, &info));
    return info.tail;
}

static ferry_array frames_from(const ferry_array *output, int64_t first)
{
    ferry_array rest = *output;
    rest.data = frame_bytes(output, 0, first);
    rest.shape[1] -= first;
    return rest;
}

/* No cu8 sample is zero, so that format shows that these are true zeros. */
TEST(channelizer_flushes_every_frame_that_holds_a_sample)
{
    const bank_shape shapes[] = {UNEVEN_SHAPE, OVERSAMPLED_SHAPE, REAL_SHAPE, FUSED_SHAPE};
    for (int i = 0; i < (t->small ? 2 : 8); i++) {
        bank_shape shape = shapes[i % 4];
        int64_t taps = trial_tap_count(t, shape, 20);
        trial given = trial_create(t, shape, taps, i < 4 ? 9 : 1);
        int64_t count = given.samples.shape[0];
        int64_t first = given.frames;
        given.frames = (count + taps - 1) / shape.decimation;
        given.options.slot_samples = taps / 2 + 1;
        ferry_channelizer *channelizer = trial_open(t->device, &given);
        ferry_array output = trial_output(&given, FERRY_FRAME_MAJOR);

        CHECK(tail_of(channelizer) == 0);
        trial_feed(&given, channelizer, 0, count, &output);
        CHECK(tail_of(channelizer) == taps - 1);
        ferry_array rest = frames_from(&output, first);
        int64_t frames;
        CHECK_OK(ferry_channelizer_flush(channelizer, &rest, &frames));
        CHECK(first + frames == given.frames);
        check_definition(t, &given, &output, 0, given.frames);
        CHECK_OK(ferry_channelizer_flush(channelizer, &rest, &frames));
        CHECK(frames == 0);

        ferry_array again = trial_output(&given, FERRY_FRAME_MAJOR);
        trial_feed(&given, channelizer, 0, count, &again);
        check_same_bits(&again, &output, 0, first);
        ferry_channelizer_destroy(channelizer);
    }
}

TEST(channelizer_goes_on_after_a_gap_of_zeros)
{
    trial given = trial_create(t, OVERSAMPLED_SHAPE, 30, 20);
    for (int64_t i = 2 * 41; i < 2 * 60; i++)
        ((float *)given.samples.data)[i] = 0;
    ferry_array wanted = trial_run(t->device, &given);

    ferry_channelizer *channelizer = trial_open(t->device, &given);
    ferry_array output = trial_output(&given, FERRY_FRAME_MAJOR);
    trial_feed(&given, channelizer, 0, 41, &output);
    ferry_slot slot;
    CHECK_OK(ferry_channelizer_acquire(channelizer, FERRY_FOREVER, &slot));
    *(float *)slot.data = NAN;
    CHECK_OK(ferry_channelizer_submit_zeros(channelizer, 19, 0));
    CHECK(tail_of(channelizer) == 10);
    ferry_channelizer_result result = FERRY_EMPTY(ferry_channelizer_result);
    CHECK_OK(ferry_channelizer_receive(channelizer, FERRY_FOREVER, &result));
    CHECK(result.first_frame == 6 && result.frames == 4 && result.values == result.data);
    for (int64_t i = 0; i < 2 * 12 * 4; i++)
        frame_value(&output, 0, 6)[i] = result.data[i];
    CHECK_OK(ferry_channelizer_release(channelizer));

    trial_feed(&given, channelizer, 60, given.samples.shape[0], &output);
    check_same_bits(&output, &wanted, 0, given.frames);
    ferry_channelizer_destroy(channelizer);
}

TEST(channelizer_moves_its_grid_by_an_offset)
{
    const bank_shape shapes[] = {OVERSAMPLED_SHAPE, {12, 6, FERRY_INT16}, UNEVEN_SHAPE};
    for (int i = 0; i < (t->small ? 2 : 6); i++) {
        bank_shape shape = shapes[i % 3];
        trial given = trial_create(t, shape, trial_tap_count(t, shape, 20), t->small ? 20 : 900);
        given.options.offset = i == 1 ? 0.5 : rng_uniform(&t->rng, -1, 1);
        ferry_array whole = trial_run(t->device, &given);
        check_definition(t, &given, &whole, 0, given.frames);

        /* Half a spacing repeats every 2 M samples, so that stream may be moved far along. */
        int64_t moved = i == 1 ? 2 * shape.channels * shape.decimation << 34 : 0;
        int64_t position = given.samples.shape[0] / 2 + 1;
        ferry_array before = trial_samples(&given, 0, position);
        ferry_array rest = trial_output(&given, FERRY_FRAME_MAJOR);
        ferry_channelizer *channelizer = trial_open(t->device, &given);
        CHECK_OK(ferry_channelizer_seek(channelizer, moved + position, &before));
        trial_feed(&given, channelizer, position, given.samples.shape[0], &rest);
        if (moved)
            check_definition(t, &given, &rest, position / shape.decimation, given.frames);
        else
            check_same_bits(&rest, &whole, position / shape.decimation, given.frames);
        ferry_channelizer_destroy(channelizer);
    }
}

/* The gain of the taps at this many spacings from a channel's centre, in dB. */
static double gain_at(const float *taps, int64_t count, int64_t channels, double spacings)
{
    double complex sum = 0;
    for (int64_t m = 0; m < count; m++)
        sum += taps[m] * cexp(2 * M_PI * I * spacings * (double)m / (double)channels);
    return 20 * log10(cabs(sum));
}

TEST_WHERE(channelizer_can_keep_what_lies_on_a_channels_edge, !t->info.runs_kernels)
{
    static const int64_t decimations[] = {0, 1, 12, 15};
    for (int i = 0; i < 4; i++) {
        ferry_channelizer *channelizer;
        ferry_channelizer_options options =
            FERRY_INIT(ferry_channelizer_options, .channels = 16, .decimation = decimations[i],
                       .keep_edges = true, .attenuation = 80);
        CHECK_OK(ferry_channelizer_create(t->device, &options, &channelizer));
        ferry_channelizer_info info = FERRY_EMPTY(ferry_channelizer_info);
        CHECK_OK(ferry_channelizer_get_info(channelizer, &info));
        CHECK(info.decimation == (i == 0 ? 8 : decimations[i]));
        float *taps = test_alloc(info.tap_count, sizeof *taps);
        int64_t count;
        CHECK_OK(ferry_channelizer_get_taps(channelizer, taps, info.tap_count, &count));
        ferry_channelizer_destroy(channelizer);

        /* Whatever is kept is level, and whatever would alias onto it is gone. */
        double kept = i < 2 ? 0.85 : 0.5;
        for (int tenth = 0; tenth <= 10; tenth++) {
            double spacings = kept * tenth / 10;
            CHECK(fabs(gain_at(taps, count, 16, spacings)) < 0.01);
            CHECK(gain_at(taps, count, 16, fmin(16.0 / (double)info.decimation, 2) - spacings) <
                  -80);
        }
    }
}
