/* The stream: cuts, counts, changes of channels, narrow outputs, queues and refusals. */
#include <math.h>
#include <string.h>

#include "support.h"

static const ferry_tuner_channel four[] = {
    {-100000, 12500, 25000}, {12345.5, 5000, 44101}, {60000, 30000, 48000}, {0, 2000, 2500}};

static ferry_tuner_options plain_options(void)
{
    return TUNING(LOW_RATE, four, .format = FERRY_CF32);
}

TEST_WHERE(tuner_gives_the_same_bits_however_the_input_is_cut, !t->small)
{
    ferry_array samples = tuner_noise(t, FERRY_CF32, 400000);
    tuned *whole = tuner_run(t, plain_options(), samples);

    ferry_tuner *tuner = tuner_open(t, plain_options());
    tuned *pieces = tuner_make_room(tuner, samples.shape[0]);
    for (int64_t done = 0, call = 0; done < samples.shape[0]; call++) {
        int64_t count = call == 1 ? 0 : test_awkward_size(t, call < 40 ? 300 : 200000);
        count = count < samples.shape[0] - done ? count : samples.shape[0] - done;
        ferry_array piece = tuner_slice(samples, done, count);
        tuner_feed(tuner, &piece, pieces);
        done += count;
        for (int64_t i = 0; i < COUNT(four); i++)
            CHECK(pieces[i].count == (done * four[i].rate + LOW_RATE - 1) / LOW_RATE);
    }
    tuner_feed(tuner, NULL, pieces);
    for (int64_t i = 0; i < COUNT(four); i++)
        tuner_check_same(pieces[i], whole[i]);
    ferry_tuner_destroy(tuner);
}

TEST_WHERE(tuner_flush_gives_all_that_zeroes_would_and_starts_again, !t->small)
{
    int64_t count = 3000;
    ferry_array padded = tuner_noise(t, FERRY_CF32, count + 10000);
    memset(tuner_slice(padded, count, 1).data, 0, (size_t)(padded.shape[0] - count) * 8);
    ferry_array samples = tuner_slice(padded, 0, count);
    ferry_tuner_options options = plain_options();
    tuned *longer = tuner_run(t, options, padded);

    ferry_tuner *tuner = tuner_open(t, options);
    for (int stream = 0; stream < 2; stream++) {
        CHECK(ferry_tuner_count(tuner, FERRY_TUNER_FLUSH, NULL) == 0);
        tuned *got = tuner_make_room(tuner, count);
        tuner_feed(tuner, &samples, got);
        tuner_feed(tuner, NULL, got);
        for (int64_t i = 0; i < options.channel_count; i++) {
            tuner_check_same(got[i], (tuned){longer[i].bytes, got[i].count});
            for (int64_t m = got[i].count; m < longer[i].count; m++)
                CHECK(cabs(tuned_at(longer[i], m)) < 1e-4);
        }
    }
    ferry_tuner_destroy(tuner);
}

/* The two end alike, over all but the first `settling` seconds of the one that changed. */
static void check_same_end(tuned changed, tuned steady, double settling, int64_t rate)
{
    int64_t count = changed.count - (int64_t)ceil(settling * (double)rate);
    tuner_check_same((tuned){changed.bytes + 8 * (changed.count - count), count},
                     (tuned){steady.bytes + 8 * (steady.count - count), count});
}

TEST(tuner_channels_come_move_and_go_with_no_gap_in_the_others)
{
    int64_t third = t->small ? 300 : 6000;
    ferry_array samples = tuner_noise(t, FERRY_CI16, 3 * third);
    const ferry_tuner_channel all[] = {four[0], four[1], four[2], {-33333, 12500, 25000}};
    ferry_tuner_options options = TUNING(LOW_RATE, all, .format = FERRY_CI16);
    tuned *steady = tuner_run(t, options, samples);

    ferry_tuner *tuner = tuner_open(t, options);
    tuned *got = tuner_make_room(tuner, samples.shape[0]);
    CHECK_OK(ferry_tuner_remove(tuner, 3));
    CHECK_OK(ferry_tuner_remove(tuner, 2));
    ferry_array part = tuner_slice(samples, 0, third);
    tuner_feed(tuner, &part, got);

    CHECK_OK(ferry_tuner_add(tuner, &four[2], 1));
    CHECK_OK(ferry_tuner_move(tuner, 0, all[3].offset));
    CHECK_FAILS(ferry_tuner_move(tuner, 1, LOW_RATE), FERRY_ERROR_ARGUMENT, "channel 1: offsets");
    part = tuner_slice(samples, third, third);
    tuner_feed(tuner, &part, got);
    tuned moved = {got[0].bytes + 8 * (third / 10 + 1), got[0].count - third / 10 - 1};
    double moved_delay = tuner_channel(tuner, 0).delay;
    if (!t->small)
        check_same_end(moved, (tuned){steady[3].bytes, got[0].count}, 2 * moved_delay, 25000);

    CHECK_OK(ferry_tuner_remove(tuner, 0));
    CHECK(tuner_channel(tuner, 0).channel.offset == four[1].offset);
    part = tuner_slice(samples, 2 * third, third);
    tuner_feed(tuner, &part, got + 1);
    tuner_feed(tuner, NULL, got + 1);
    tuner_check_same(got[1], steady[1]);
    check_same_end(got[2], steady[2], 2 * tuner_channel(tuner, 1).delay, four[2].rate);
    ferry_tuner_destroy(tuner);
}

/* So many channels shorten the pieces, and with them the first channel's ring. */
TEST_WHERE(tuner_takes_the_most_channels_while_it_runs, !t->small)
{
    ferry_array samples = tuner_noise(t, FERRY_CF32, 2400);
    ferry_tuner_options options = plain_options();
    options.channel_count = 1;
    tuned *steady = tuner_run(t, options, samples);

    ferry_tuner *tuner = tuner_open(t, options);
    tuned *got = tuner_make_room(tuner, samples.shape[0]);
    ferry_array part = tuner_slice(samples, 0, 2000);
    tuner_feed(tuner, &part, got);
    ferry_tuner_channel *crowd = test_alloc(FERRY_MAX_TUNER_CHANNELS, sizeof *crowd);
    for (int64_t i = 0; i < FERRY_MAX_TUNER_CHANNELS; i++)
        crowd[i] = (ferry_tuner_channel){(double)i, 2000, 2500};
    CHECK_FAILS(ferry_tuner_add(tuner, crowd, FERRY_MAX_TUNER_CHANNELS), FERRY_ERROR_LIMIT,
                "65536");
    CHECK_OK(ferry_tuner_add(tuner, crowd, FERRY_MAX_TUNER_CHANNELS - 1));

    part = tuner_slice(samples, 2000, 400);
    ferry_array output = tuner_array(FERRY_CF32, ferry_tuner_count(tuner, 400, NULL));
    CHECK_OK(ferry_tuner_process(tuner, &part, &output, NULL));
    tuner_check_same((tuned){output.data, 40}, (tuned){steady->bytes + 8 * got->count, 40});
    ferry_tuner_destroy(tuner);
}

TEST(tuner_with_no_channels_keeps_its_place)
{
    ferry_array samples = tuner_noise(t, FERRY_CF32, 1500);
    ferry_tuner_options options = plain_options();
    options.channel_count = 1;
    tuned *steady = tuner_run(t, options, samples);

    ferry_tuner *tuner = tuner_open(t, FERRY_INIT(ferry_tuner_options, .rate = LOW_RATE));
    ferry_array part = tuner_slice(samples, 0, 500);
    tuner_feed(tuner, &part, NULL);
    CHECK_OK(ferry_tuner_add(tuner, four, 1));
    CHECK(tuner_channel(tuner, 0).position == 50);
    tuned *got = tuner_make_room(tuner, 1000);
    part = tuner_slice(samples, 500, 1000);
    tuner_feed(tuner, &part, got);
    tuner_feed(tuner, NULL, got);
    check_same_end(*got, *steady, 2 * tuner_channel(tuner, 0).delay, four[0].rate);
    ferry_tuner_destroy(tuner);
}

static void check_narrow(test *t, ferry_array samples, const tuned *plain, ferry_type type)
{
    const float gain = 4;
    float full = type == FERRY_CI16 ? 32768 : 128;
    ferry_tuner *tuner = tuner_open(t, TUNING(LOW_RATE, four, .output_format = type, .gain = gain));
    tuned *got = tuner_make_room(tuner, samples.shape[0]);
    tuner_feed(tuner, &samples, got);

    int64_t wanted_clipped = 0;
    for (int64_t i = 0; i < COUNT(four); i++) {
        for (int64_t m = 0; m < got[i].count; m++) {
            bool clips = false;
            for (int64_t part = 2 * m; part < 2 * m + 2; part++) {
                float rounded = nearbyintf(((float *)plain[i].bytes)[part] * gain * full);
                float held = fminf(fmaxf(rounded, -full), full - 1);
                clips |= held != rounded;
                CHECK((int)held == (type == FERRY_CI16 ? ((int16_t *)got[i].bytes)[part]
                                                       : ((int8_t *)got[i].bytes)[part]));
            }
            wanted_clipped += clips;
        }
    }
    int64_t clipped;
    CHECK_OK(ferry_tuner_get_clipped(tuner, true, &clipped));
    CHECK(clipped == wanted_clipped && clipped > 0);
    CHECK_OK(ferry_tuner_get_clipped(tuner, false, &clipped));
    CHECK(clipped == 0);
    ferry_tuner_destroy(tuner);
}

TEST(tuner_narrow_output_is_rounded_saturated_and_counted)
{
    ferry_array samples = tuner_noise(t, FERRY_CF32, t->small ? 400 : 20000);
    tuned *plain = tuner_run(t, plain_options(), samples);
    check_narrow(t, samples, plain, FERRY_CI16);
    if (!t->small)
        check_narrow(t, samples, plain, FERRY_CI8);
}

static ferry_array uploaded(test *t, ferry_array host)
{
    ferry_array resident;
    CHECK_OK(ferry_array_upload(t->device, &host, &resident));
    resident.strides[0] = host.strides[0];
    return resident;
}

/* Calls 0 to 3 block, with each array on the host or resident; 4 and 5 go on two queues, and the
 * flush on the first again. The samples run backwards through memory. */
TEST(tuner_takes_arrays_wherever_they_lie_and_on_any_queue)
{
    enum {
        CALLS = 7
    };
    int64_t count = t->small ? 150 : 140001;
    ferry_array stored = tuner_noise(t, FERRY_CI16, count * (CALLS - 1));
    ferry_array samples[] = {stored, uploaded(t, stored)};
    for (int i = 0; i < 2; i++) {
        samples[i] = tuner_slice(samples[i], stored.shape[0] - 1, stored.shape[0]);
        samples[i].strides[0] *= -1;
    }
    ferry_tuner_options options = TUNING(LOW_RATE, four, .format = FERRY_CI16);
    options.channel_count = 1;
    tuned *wanted = tuner_run(t, options, samples[0]);

    ferry_tuner *tuner = tuner_open(t, options);
    ferry_queue *queues[2];
    CHECK_OK(ferry_queue_create(t->device, &queues[0]));
    CHECK_OK(ferry_queue_create(t->device, &queues[1]));
    ferry_array outputs[2] = {tuner_array(FERRY_CF32, wanted->count)};
    outputs[1] = uploaded(t, outputs[0]);
    int64_t done = 0;
    int64_t on_host = 0;
    for (int call = 0; call < CALLS; call++) {
        int64_t made = ferry_tuner_count(tuner, call < CALLS - 1 ? count : FERRY_TUNER_FLUSH, NULL);
        ferry_array in = tuner_slice(samples[call >= 4 || call % 2], call % 6 * count, count);
        ferry_array out = tuner_slice(outputs[call >= 2], done, made);
        CHECK_OK(call < 4   ? ferry_tuner_process(tuner, &in, &out, NULL)
                 : call < 6 ? ferry_tuner_enqueue(tuner, queues[call % 2], &in, &out)
                            : ferry_tuner_enqueue_flush(tuner, queues[0], &out));
        done += made;
        on_host += call < 2 ? made : 0;
    }
    CHECK_OK(ferry_queue_finish(queues[0]));
    ferry_array source = tuner_slice(outputs[1], on_host, done - on_host);
    ferry_array target = tuner_slice(outputs[0], on_host, done - on_host);
    CHECK_OK(ferry_array_copy(&source, &target));
    tuner_check_same((tuned){outputs[0].data, done}, *wanted);

    if (t->info.runs_kernels)
        CHECK_FAILS(ferry_tuner_enqueue(tuner, queues[0], &stored, &outputs[1]),
                    FERRY_ERROR_ARGUMENT, "resident");
    ferry_tuner_destroy(tuner);
    ferry_queue_destroy(queues[0]);
    ferry_queue_destroy(queues[1]);
    ferry_buffer_destroy(samples[1].buffer);
    ferry_buffer_destroy(outputs[1].buffer);
}

static bool refuse(void *user, int64_t done, int64_t total)
{
    *(bool *)user = done > 0 && done < total;
    return false;
}

TEST_WHERE(tuner_goes_on_from_where_a_call_was_stopped, !t->small && !t->info.is_gpu)
{
    ferry_array samples = tuner_noise(t, FERRY_CI8, 1000000 + 100000 * t->info.threads);
    ferry_tuner_options options = TUNING(LOW_RATE, four, .format = FERRY_CI8);
    options.channel_count = 1;
    tuned *wanted = tuner_run(t, options, samples);

    ferry_tuner *tuner = tuner_open(t, options);
    ferry_array output = tuner_array(FERRY_CF32, wanted->count);
    bool partway = false;
    CHECK(ferry_tuner_process(tuner, &samples, &output, &(ferry_progress){refuse, &partway}) ==
          FERRY_CANCELLED);
    ferry_tuner_info info = FERRY_EMPTY(ferry_tuner_info);
    CHECK_OK(ferry_tuner_get_info(tuner, &info));
    CHECK(partway && info.position < samples.shape[0]);

    tuned got = {output.data, tuner_channel(tuner, 0).position};
    samples = tuner_slice(samples, info.position, samples.shape[0] - info.position);
    tuner_feed(tuner, &samples, &got);
    tuner_feed(tuner, NULL, &got);
    tuner_check_same(got, *wanted);
    ferry_tuner_destroy(tuner);
}

TEST(tuner_refuses_a_bad_channel_by_its_number)
{
    static const struct {
        ferry_tuner_channel channel;
        ferry_type format;
        ferry_status status;
        const char *words;
    } cases[] = {
        {{120000, 12500, 25000}, FERRY_CF32, FERRY_ERROR_ARGUMENT, "outside the input's band"},
        {{-130000, 100, 200}, FERRY_INT16, FERRY_ERROR_ARGUMENT, "from -125000 to 125000 Hz"},
        {{0, 12500, 15624}, FERRY_CF32, FERRY_ERROR_ARGUMENT, "at least 15625"},
        {{0, 12500, -1}, FERRY_CF32, FERRY_ERROR_ARGUMENT, "too wide for a rate of -1"},
        {{NAN, 12500, 25000}, FERRY_CF32, FERRY_ERROR_ARGUMENT, "offset is nan"},
        {{0, 0, 25000}, FERRY_CF32, FERRY_ERROR_ARGUMENT, "bandwidth is 0"},
        {{0, 1e-300, 1}, FERRY_CF32, FERRY_ERROR_LIMIT, "too narrow"},
        {{0, 12500, INT64_MAX}, FERRY_CF32, FERRY_ERROR_LIMIT, "1024 times"},
    };
    for (int64_t i = 0; i < COUNT(cases); i++) {
        const ferry_tuner_channel channels[] = {four[2], cases[i].channel};
        ferry_tuner_options options = TUNING(LOW_RATE, channels, .format = cases[i].format);
        ferry_tuner *tuner;
        CHECK_FAILS(ferry_tuner_create(t->device, &options, &tuner), cases[i].status,
                    "channel 1: ");
        CHECK_FAILS(ferry_tuner_check_channel(&options, &channels[1]), cases[i].status,
                    cases[i].words);
        CHECK_OK(ferry_tuner_check_channel(&options, &channels[0]));
    }
}

TEST(tuner_refuses_bad_arguments_and_goes_on)
{
    ferry_tuner *tuner;
    CHECK_FAILS(ferry_tuner_create(t->device, NULL, &tuner), FERRY_ERROR_ARGUMENT, "rate is 0");
    CHECK_FAILS(ferry_tuner_create(t->device, &TUNING(LOW_RATE, four, .attenuation = 131), &tuner),
                FERRY_ERROR_ARGUMENT, "attenuation");
    CHECK_FAILS(
        ferry_tuner_create(t->device, &TUNING(LOW_RATE, four, .format = FERRY_INT64), &tuner),
        FERRY_ERROR_ARGUMENT, "format");

    tuner = tuner_open(t, plain_options());
    ferry_array samples = tuner_noise(t, FERRY_CF32, 100);
    ferry_array real = tuner_noise(t, FERRY_FLOAT32, 100);
    ferry_array output = tuner_array(FERRY_CF32, 200);
    ferry_array cramped = tuner_slice(output, 0, 48);
    ferry_array gapped = tuner_slice(output, 0, 100);
    gapped.strides[0] *= 2;
    CHECK_FAILS(ferry_tuner_process(tuner, &real, &output, NULL), FERRY_ERROR_ARGUMENT, "complex");
    CHECK_FAILS(ferry_tuner_process(tuner, &samples, &real, NULL), FERRY_ERROR_ARGUMENT, "cf32");
    CHECK_FAILS(ferry_tuner_process(tuner, &samples, &cramped, NULL), FERRY_ERROR_ARGUMENT, "49");
    CHECK_FAILS(ferry_tuner_process(tuner, &samples, &gapped, NULL), FERRY_ERROR_ARGUMENT, "gaps");
    CHECK_FAILS(ferry_tuner_remove(tuner, 4), FERRY_ERROR_ARGUMENT, "4 channels");
    CHECK_FAILS(ferry_tuner_seek(tuner, INT64_MAX), FERRY_ERROR_LIMIT, "2^52");
    CHECK(tuner_channel(tuner, 0).position == 0);
    CHECK_OK(ferry_tuner_process(tuner, &samples, &output, NULL));
    ferry_tuner_destroy(tuner);
}
