/* Selections, new taps, power, and what is refused. */
#include <math.h>
#include <string.h>

#include "support.h"

static int64_t *random_selection(test *t, int64_t channels, int64_t count)
{
    int64_t *select = test_alloc(count, sizeof *select);
    for (int64_t i = 0; i < count; i++)
        select[i] = rng_between(&t->rng, 0, channels - 1);
    return select;
}

TEST(channelizer_returns_only_the_selected_channels)
{
    for (int i = 0; i < (t->small ? 3 : 12); i++) {
        bank_shape shape = (bank_shape[]){FUSED_SHAPE, PRIME_SHAPE, REAL_SHAPE}[i % 3];
        trial given = trial_create(t, shape, BRANCH_TAPS * shape.channels, t->small ? 4 : 150);
        ferry_array all = trial_run(t->device, &given);

        int64_t count = i == 4 ? all.shape[0] : test_awkward_size(t, 2 * shape.channels);
        given.options.select = random_selection(t, all.shape[0], count);
        given.options.select_count = count;
        ferry_channelizer *channelizer = trial_open(t->device, &given);
        ferry_array some =
            trial_output(&given, i % 4 < 2 ? FERRY_FRAME_MAJOR : FERRY_CHANNEL_MAJOR);
        trial_feed(&given, channelizer, 0, given.samples.shape[0], &some);
        for (int64_t row = 0; row < count; row++) {
            ferry_array got = some;
            ferry_array wanted = all;
            got.data = frame_value(&some, row, 0);
            wanted.data = frame_value(&all, given.options.select[row], 0);
            got.shape[0] = wanted.shape[0] = 1;
            check_same_bits(&got, &wanted, 0, given.frames);
        }

        ferry_pipeline_counters counters = FERRY_EMPTY(ferry_pipeline_counters);
        CHECK_OK(ferry_channelizer_get_counters(channelizer, &counters));
        CHECK(!t->info.runs_kernels || counters.output_bytes == count * given.frames * 8);
        ferry_channelizer_destroy(channelizer);
    }
}

TEST(channelizer_switches_taps_without_a_transient)
{
    bank_shape shape = UNEVEN_SHAPE;
    trial given = trial_create(t, shape, 40, t->small ? 30 : 400);
    given.options.max_tap_count = 300;
    ferry_channelizer *channelizer = trial_open(t->device, &given);
    ferry_array output = trial_output(&given, FERRY_FRAME_MAJOR);

    static const int64_t tap_counts[] = {300, 1, 211};
    for (int64_t i = 0, first = 0; i < 3; i++) {
        int64_t end = given.samples.shape[0] * (i + 3) / 6 + 1;
        trial_feed(&given, channelizer, first, end, &output);
        check_definition(t, &given, &output, first / shape.decimation, end / shape.decimation);
        first = end;

        given.options.tap_count = tap_counts[i];
        given.options.taps = trial_random_taps(t, tap_counts[i]);
        CHECK_OK(ferry_channelizer_set_taps(channelizer, given.options.taps, tap_counts[i]));
    }

    float taps[211];
    int64_t count;
    CHECK_FAILS(ferry_channelizer_get_taps(channelizer, taps, 210, &count), FERRY_ERROR_ARGUMENT,
                "capacity");
    CHECK_OK(ferry_channelizer_get_taps(channelizer, taps, 211, &count));
    CHECK(count == 211);
    for (int m = 0; m < 211; m++)
        CHECK(taps[m] == given.options.taps[m]);
    ferry_channelizer_destroy(channelizer);
}

/* The samples that the short taps no longer reach are zero anyway, so nothing may be missed. */
TEST(channelizer_keeps_its_history_when_the_taps_outgrow_it)
{
    bank_shape shape = OVERSAMPLED_SHAPE;
    for (int round = 0; round < (t->small ? 1 : 8); round++) {
        trial given = trial_create(t, shape, 48, 90);
        int64_t change = rng_between(&t->rng, 100, 400);
        memset(given.samples.data, 0, (size_t)(change - 48) * 2 * sizeof(float));
        ferry_channelizer *channelizer = trial_open(t->device, &given);
        ferry_array output = trial_output(&given, FERRY_FRAME_MAJOR);
        trial_feed(&given, channelizer, 0, change, &output);

        given.options.tap_count = 200;
        given.options.taps = trial_random_taps(t, 200);
        CHECK_OK(ferry_channelizer_set_taps(channelizer, given.options.taps, 200));
        trial_feed(&given, channelizer, change, given.samples.shape[0], &output);
        check_definition(t, &given, &output, change / shape.decimation, given.frames);
        ferry_channelizer_destroy(channelizer);
    }
}

static void check_power(ferry_channelizer *channelizer, const ferry_array *all, int64_t first,
                        int64_t end)
{
    double *power = test_alloc(all->shape[0], sizeof *power);
    int64_t frames;
    CHECK_OK(ferry_channelizer_get_power(channelizer, true, power, &frames));
    CHECK(frames == end - first);
    for (int64_t channel = 0; channel < all->shape[0]; channel++) {
        double wanted = 0;
        for (int64_t frame = first; frame < end; frame++) {
            const float *y = frame_value(all, channel, frame);
            wanted += ((double)y[0] * y[0] + (double)y[1] * y[1]) / (double)frames;
        }
        CHECK_THAT(fabs(power[channel] - wanted) <= 1e-5 * wanted, "channel %d has %g, not %g",
                   (int)channel, power[channel], wanted);
    }
}

TEST(channelizer_measures_the_power_of_every_channel)
{
    for (int i = 0; i < (t->small ? 2 : 6); i++) {
        bank_shape shape = (bank_shape[]){FUSED_SHAPE, PRIME_SHAPE, REAL_SHAPE}[i % 3];
        trial given = trial_create(t, shape, BRANCH_TAPS * shape.channels, t->small ? 7 : 3000);
        ferry_array all = trial_run(t->device, &given);

        given.options.measure_power = true;
        given.options.slot_samples = t->small ? 1000 : 50000;
        if (i < 2) {
            given.options.select = random_selection(t, all.shape[0], 1);
            given.options.select_count = 1;
        }
        ferry_channelizer *channelizer = trial_open(t->device, &given);
        ferry_array output = trial_output(&given, i < 4 ? FERRY_FRAME_MAJOR : FERRY_CHANNEL_MAJOR);
        check_power(channelizer, &all, 0, 0);
        trial_feed(&given, channelizer, 0, 5 * shape.decimation + 1, &output);
        check_power(channelizer, &all, 0, 5);

        /* A resident call has its own way of bringing the power back. */
        ferry_array rest = trial_samples(&given, 5 * shape.decimation + 1, given.samples.shape[0]);
        if (i % 4 < 2) {
            ferry_array on_host[] = {rest, output};
            CHECK_OK(ferry_array_upload(t->device, &on_host[0], &rest));
            CHECK_OK(ferry_array_upload(t->device, &on_host[1], &output));
        }
        CHECK_OK(ferry_channelizer_process(channelizer, &rest, &output, NULL, NULL));
        check_power(channelizer, &all, 5, given.frames);
        ferry_channelizer_destroy(channelizer);
        ferry_buffer_destroy(rest.buffer);
        ferry_buffer_destroy(output.buffer);
    }
}

static void check_refused(test *t, ferry_channelizer_options options, ferry_status status,
                          const char *words)
{
    options.size = sizeof options;
    ferry_channelizer *channelizer = (ferry_channelizer *)t;
    CHECK_FAILS(ferry_channelizer_create(t->device, &options, &channelizer), status, words);
    CHECK(channelizer == NULL);
}

TEST(channelizer_refuses_bad_options)
{
    typedef ferry_channelizer_options options;
    const ferry_status bad = FERRY_ERROR_ARGUMENT;
    const float taps[] = {1, NAN};
    const int64_t select[] = {0, 12};
    check_refused(t, (options){0}, bad, "channels");
    check_refused(t, (options){.channels = 65537}, FERRY_ERROR_LIMIT, "65536");
    check_refused(t, (options){.channels = 4, .decimation = 5}, bad, "decimation");
    check_refused(t, (options){.channels = 4, .format = FERRY_INT32}, bad, "format");
    check_refused(t, (options){.channels = 4, .output_format = FERRY_CU8}, bad, "output_format");
    check_refused(t, (options){.channels = 4, .gain = NAN}, bad, "gain");
    check_refused(t, (options){.channels = 4, .offset = 1.5}, bad, "offset");
    check_refused(t, (options){.channels = 4, .offset = NAN}, bad, "offset");
    check_refused(t, (options){.channels = 4, .decimation = 4, .keep_edges = true}, bad,
                  "keep_edges");
    check_refused(t, (options){.channels = 4, .taps = taps, .tap_count = 1, .keep_edges = true},
                  bad, "keep_edges");
    check_refused(
        t, (options){.channels = 22, .format = FERRY_INT16, .select = select, .select_count = 2},
        bad, "from 0 to 11");
    check_refused(t, (options){.channels = 4, .slots = 65}, bad, "slots");
    check_refused(t, (options){.channels = 4, .slot_samples = -1}, bad, "slot_samples");
    check_refused(t, (options){.channels = 4, .max_tap_count = -1}, bad, "max_tap_count");
    check_refused(t, (options){.channels = 4, .taps = taps, .tap_count = 1, .attenuation = 60}, bad,
                  "attenuation");
    check_refused(t, (options){.channels = 12, .decimation = 6, .attenuation = 500}, bad,
                  "attenuation");
    check_refused(t, (options){.channels = 12, .decimation = 6, .taps = taps, .tap_count = 2}, bad,
                  "tap 1");
    check_refused(t, (options){.channels = 12, .decimation = 6, .taps = taps}, bad, "tap count");
    check_refused(t, (options){.channels = 12, .decimation = 6, .tap_count = 2}, bad,
                  "taps is NULL");
    check_refused(t,
                  (options){.channels = 12, .decimation = 6, .select = select, .select_count = 2},
                  bad, "channel 12");
    check_refused(t, (options){.channels = 12, .decimation = 6, .select_count = INT64_MAX}, bad,
                  "select is NULL");
}

TEST(channelizer_is_unchanged_by_a_refused_call)
{
    const ferry_status bad = FERRY_ERROR_ARGUMENT;
    trial given = trial_create(t, OVERSAMPLED_SHAPE, 30, 20);
    ferry_channelizer *channelizer = trial_open(t->device, &given);
    ferry_array output = trial_output(&given, FERRY_FRAME_MAJOR);
    trial_feed(&given, channelizer, 0, 50, &output);

    ferry_array samples = given.samples;
    ferry_array wrong = output;
    wrong.shape[1] = 19;
    CHECK_FAILS(ferry_channelizer_process(channelizer, &samples, &wrong, NULL, NULL), bad, "shape");
    wrong = output;
    wrong.type = FERRY_FLOAT32;
    CHECK_FAILS(ferry_channelizer_process(channelizer, &samples, &wrong, NULL, NULL), bad, "cf32");
    wrong = output;
    wrong.strides[1] = 0;
    samples.shape[0] = 60;
    CHECK_FAILS(ferry_channelizer_process(channelizer, &samples, &wrong, NULL, NULL), bad,
                "stride of 0");
    CHECK_FAILS(ferry_channelizer_process(channelizer, &output, &output, NULL, NULL), bad, "axes");
    CHECK_FAILS(ferry_channelizer_seek(channelizer, 59, &samples), bad, "lead up");
    CHECK_FAILS(ferry_channelizer_seek(channelizer, -1, NULL), bad, "position");
    samples.type = FERRY_FLOAT32;
    CHECK_FAILS(ferry_channelizer_process(channelizer, &samples, &output, NULL, NULL), bad, "ci16");
    CHECK_FAILS(ferry_channelizer_set_taps(channelizer, (float[]){INFINITY}, 1), bad, "finite");
    CHECK_FAILS(ferry_channelizer_set_select(channelizer, (int64_t[]){-1}, 1), bad, "channel -1");
    CHECK_FAILS(ferry_channelizer_get_power(channelizer, false, (double[12]){0}, NULL), bad,
                "measure_power");
    CHECK_FAILS(ferry_channelizer_submit(channelizer, 0, 0), bad, "acquire");

    trial_feed(&given, channelizer, 50, given.samples.shape[0], &output);
    check_definition(t, &given, &output, 0, given.frames);
    ferry_channelizer_destroy(channelizer);
}
