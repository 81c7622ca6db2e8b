/* Real samples in, and integers out. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "support.h"

/* Each way of taking them: fused, of general shape, and made complex since M is odd. */
TEST(channelizer_gives_half_of_the_channels_of_real_samples)
{
    static const bank_shape shapes[] = {
        {34, 9, FERRY_UINT8}, {67, 67, FERRY_INT8}, {256, 256, FERRY_FLOAT32}, {2, 1, FERRY_INT16}};
    for (int i = 0; i < (t->small ? 2 : 4); i++) {
        bank_shape shape = shapes[i];
        trial given = trial_create(t, shape, trial_tap_count(t, shape, 20), t->small ? 9 : 1500);
        given.options.slot_samples = given.samples.shape[0] / 2 - 1;
        ferry_channelizer *channelizer = trial_open(t->device, &given);
        ferry_channelizer_info info = FERRY_EMPTY(ferry_channelizer_info);
        CHECK_OK(ferry_channelizer_get_info(channelizer, &info));
        CHECK(info.available_channels == shape.channels / 2 + 1);
        CHECK(info.outputs == info.available_channels);

        ferry_array output = trial_output(&given, FERRY_FRAME_MAJOR);
        ferry_array complex_samples = trial_samples(&given, 0, 0);
        complex_samples.type = FERRY_CI8;
        CHECK_FAILS(ferry_channelizer_process(channelizer, &complex_samples, &output, NULL, NULL),
                    FERRY_ERROR_ARGUMENT, "real");
        trial_feed(&given, channelizer, 0, given.samples.shape[0], &output);
        check_definition(t, &given, &output, 0, given.frames);
        ferry_channelizer_destroy(channelizer);
    }
}

/* ---- Narrow output ---- */

static double part_at(const ferry_array *output, int64_t row, int64_t frame, int part)
{
    const void *value = frame_bytes(output, row, frame);
    if (output->type == FERRY_CI16)
        return ((const int16_t *)value)[part];
    return output->type == FERRY_CI8 ? ((const int8_t *)value)[part] : ((const float *)value)[part];
}

/* Holds `got` to the plain frames, and gives how many of its values must have clipped. */
static int64_t check_encoded(const trial *given, const ferry_array *got, const ferry_array *plain)
{
    double full = got->type == FERRY_CI16 ? 32768 : got->type == FERRY_CI8 ? 128 : 1;
    float scale = (float)(given->options.gain * full);
    int64_t clipped = 0;
    for (int64_t i = 0; i < got->shape[0] * given->frames; i++) {
        int64_t row = i / given->frames;
        int64_t frame = i % given->frames;
        int64_t channel = given->options.select ? given->options.select[row] : row;
        bool fits = true;
        for (int part = 0; part < 2; part++) {
            double wanted = (float)(frame_value(plain, channel, frame)[part] * scale);
            if (got->type != FERRY_CF32) {
                double rounded = nearbyint(wanted);
                wanted = isnan(rounded) ? 0 : fmin(fmax(rounded, -full), full - 1);
                fits = fits && wanted == rounded;
            }
            CHECK_THAT(part_at(got, row, frame, part) == wanted,
                       "output %" PRId64 " of frame %" PRId64 " has %g, not %g", row, frame,
                       part_at(got, row, frame, part), wanted);
        }
        clipped += !fits;
    }
    return clipped;
}

static int64_t take_clipped(ferry_channelizer *channelizer)
{
    int64_t count;
    CHECK_OK(ferry_channelizer_get_clipped(channelizer, true, &count));
    return count;
}

/* From host arrays in either order, and then resident. */
static void check_output_format(test *t, trial given, const ferry_array *plain)
{
    ferry_channelizer *channelizer = trial_open(t->device, &given);
    for (int way = t->small; way < 3; way++) {
        ferry_array got = trial_output(&given, way ? FERRY_CHANNEL_MAJOR : FERRY_FRAME_MAJOR);
        CHECK_OK(ferry_channelizer_reset(channelizer));
        if (way < 2) {
            trial_feed(&given, channelizer, 0, 101, &got);
            trial_feed(&given, channelizer, 101, given.samples.shape[0], &got);
        } else {
            ferry_array samples = trial_upload(t, &given.samples);
            ferry_array output = trial_upload(t, &got);
            CHECK_OK(ferry_channelizer_process(channelizer, &samples, &output, NULL, NULL));
            trial_download(&output, &got);
            ferry_buffer_destroy(samples.buffer);
        }
        int64_t clipped = check_encoded(&given, &got, plain);
        CHECK(got.type == FERRY_CF32 || (clipped > 0 && clipped < got.shape[0] * given.frames));
        CHECK(take_clipped(channelizer) == clipped);
        CHECK(take_clipped(channelizer) == 0);
    }
    ferry_channelizer_destroy(channelizer);
}

TEST(channelizer_rounds_saturates_and_counts_what_clips)
{
    static const int64_t select[] = {5, 0, 20, 5, 11};
    const bank_shape shapes[] = {FUSED_SHAPE, PRIME_SHAPE, REAL_SHAPE};
    const ferry_type formats[] = {FERRY_CI16, FERRY_CI8, FERRY_CF32};
    int rounds = t->info.runs_kernels ? (t->small ? 2 : 3) : 9;
    for (int i = 0; i < rounds; i++) {
        bank_shape shape = shapes[i % 3];
        trial given = trial_create(t, shape, BRANCH_TAPS * shape.channels, t->small ? 12 : 300);
        ferry_array plain = trial_run(t->device, &given);

        given.options.order = FERRY_CHANNEL_MAJOR;
        given.options.output_format = formats[(i + i / 3) % 3];
        given.options.gain = 0.3;
        check_output_format(t, given, &plain);
        given.options.select = select;
        given.options.select_count = 5;
        if (!t->small)
            check_output_format(t, given, &plain);
    }
}

/* With one channel and one tap, the frames are the samples. */
TEST(channelizer_rounds_ties_to_even_and_writes_a_nan_as_zero)
{
    static const float parts[] = {0.5F,     1.5F,      -2.5F, 127.49F, 127.5F, 0,
                                  -128.5F,  0,         1,     -128.6F, NAN,    3,
                                  INFINITY, -INFINITY, -0.4F, 1e30F,   126.5F, -127.5F};
    static const int8_t wanted[] = {0,    2, -2, 127, 127,  0, -128, 0,   1,
                                    -128, 0, 3,  127, -128, 0, 127,  126, -128};
    ferry_channelizer *channelizer;
    ferry_channelizer_options options =
        FERRY_INIT(ferry_channelizer_options, .channels = 1, .taps = (float[]){1}, .tap_count = 1,
                   .output_format = FERRY_CI8, .gain = 1 / 128.0, .slot_samples = 16);
    CHECK_OK(ferry_channelizer_create(t->device, &options, &channelizer));

    ferry_slot slot;
    CHECK_OK(ferry_channelizer_acquire(channelizer, FERRY_FOREVER, &slot));
    memcpy(slot.data, parts, sizeof parts);
    CHECK_OK(ferry_channelizer_submit(channelizer, 9, 0));
    ferry_channelizer_result result = FERRY_EMPTY(ferry_channelizer_result);
    CHECK_OK(ferry_channelizer_receive(channelizer, FERRY_FOREVER, &result));
    CHECK(result.frames == 9 && !result.data);
    for (int i = 0; i < 18; i++)
        CHECK_THAT(((const int8_t *)result.values)[i] == wanted[i], "%g gives %d", parts[i],
                   ((const int8_t *)result.values)[i]);
    CHECK(take_clipped(channelizer) == 5);
    ferry_channelizer_destroy(channelizer);
}
