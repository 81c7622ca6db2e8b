/* The frames themselves, through the blocking call. */
#include <math.h>
#include <string.h>

#include "support.h"

static void check_shape(test *t, ferry_device *device, bank_shape shape, int64_t tap_count,
                        int64_t frames)
{
    trial given = trial_create(t, shape, tap_count, frames);
    given.options.order = (ferry_channelizer_order)rng_between(&t->rng, 0, 1);
    ferry_array output = trial_run(device, &given);
    check_definition(t, &given, &output, 0, frames);
}

static bank_shape common_shape(int index)
{
    return (bank_shape[]){FUSED_SHAPE, OVERSAMPLED_SHAPE, UNEVEN_SHAPE, PRIME_SHAPE,
                          REAL_SHAPE}[index % 5];
}

/* On a device, every radix, a single channel and a frame too large to fuse come on top. */
TEST(channelizer_matches_the_definition_at_common_shapes)
{
    for (int i = 0; i < (t->small ? 5 : 15); i++) {
        bank_shape shape = common_shape(i);
        int64_t taps = trial_tap_count(t, shape, 20);
        check_shape(t, t->device, shape, taps, t->small ? 18 : 64 + test_awkward_size(t, 600));
    }
    if (t->small)
        return;
    check_shape(t, t->device, (bank_shape){1, 1, FERRY_CF32}, 31, 1000);
    check_shape(t, t->device, (bank_shape){143, 143, FERRY_CF32}, 1000, 70);
    check_shape(t, t->device, (bank_shape){1000, 250, FERRY_CI16}, 5001, 150);
    if (t->info.runs_kernels)
        return;
    /* The CPU filters these rows in strips, up to some 40 taps a branch. */
    static const int64_t branch_taps[] = {16, 33, 34, 41, 42};
    for (int i = 0; i < 5; i++)
        check_shape(t, t->device, (bank_shape){512, 256, FERRY_CF32}, 512 * branch_taps[i], 130);
}

/* A device would compile kernels for each shape, so it gets one. */
TEST(channelizer_matches_the_definition_at_random_shapes)
{
    static const ferry_type formats[] = {FERRY_CF32,    FERRY_CI16,  FERRY_CI8,  FERRY_CU8,
                                         FERRY_FLOAT32, FERRY_INT16, FERRY_INT8, FERRY_UINT8};
    int rounds = t->info.runs_kernels ? 1 : t->small ? 8 : 200;
    bool interpreted = t->small && t->info.runs_kernels;
    int64_t most_channels = interpreted ? 40 : 1100;
    for (int round = 0; round < rounds; round++) {
        int64_t channels = round % 2 ? round / 2 + 1 : test_awkward_size(t, most_channels);
        int64_t decimation = rng_between(&t->rng, 1, channels);
        if (round % 3 != 0) {
            int64_t step = rng_between(&t->rng, 1, 10);
            decimation = channels % step == 0 ? channels / step : channels;
        }
        bank_shape shape = {channels, decimation, formats[rng_between(&t->rng, 0, 7)]};
        check_shape(t, t->device, shape, test_awkward_size(t, (interpreted ? 4 : 20) * channels),
                    test_awkward_size(t, interpreted ? 20 : 300));
    }
}

TEST(channelizer_reaches_the_largest_size_and_the_largest_prime)
{
    if (t->small) {
        /* With this little local memory, a short FFT is split as a long one is. */
        ferry_device_options options = t->device_options;
        options.max_local_bytes = 9000;
        ferry_device *device;
        CHECK_OK(ferry_device_create(t->info.name, &options, &device));
        check_shape(t, device, (bank_shape){1296, 1000, FERRY_CF32}, 1500, 1);
        ferry_device_destroy(device);
        return;
    }
    check_shape(t, t->device, (bank_shape){65536, 65536, FERRY_CI16}, 100000, 18);
    check_shape(t, t->device, (bank_shape){65521, 40000, FERRY_CF32}, 70000, 3);
}

/* Constant taps on a constant signal make every rounding error pull the same way. */
TEST(channelizer_stays_accurate_with_very_long_branches)
{
    bank_shape shape = OVERSAMPLED_SHAPE;
    int64_t tap_count = shape.channels * (t->small ? 260 : 5000);
    trial given = trial_create(t, shape, tap_count, t->small ? 3 : 10100);
    for (int64_t m = 0; m < tap_count; m++)
        ((float *)given.options.taps)[m] = 0.1F;
    for (int64_t i = 0; i < 2 * given.samples.shape[0]; i++)
        ((float *)given.samples.data)[i] = 0.7F;
    given.options.select = (const int64_t[]){0};
    given.options.select_count = 1;

    /* The frames before the filter is full are of no interest, so seek past them. */
    int64_t first = given.frames - 3;
    ferry_channelizer *channelizer = trial_open(t->device, &given);
    ferry_array before = trial_samples(&given, 0, first * shape.decimation);
    CHECK_OK(ferry_channelizer_seek(channelizer, before.shape[0], &before));
    ferry_array output = trial_output(&given, FERRY_FRAME_MAJOR);
    trial_feed(&given, channelizer, before.shape[0], given.samples.shape[0], &output);
    check_definition(t, &given, &output, first, given.frames);
    ferry_channelizer_destroy(channelizer);
}

TEST(channelizer_gives_the_same_bits_however_the_input_is_cut)
{
    for (int i = 0; i < (t->small ? 2 : 12); i++) {
        bank_shape shape = common_shape(t->small ? 3 * i : i);
        int64_t taps = trial_tap_count(t, shape, 20);
        trial given = trial_create(t, shape, taps, t->small ? 10 : 700);
        ferry_array whole = trial_run(t->device, &given);

        given.options.slot_samples = t->small ? 1500 : 200 + test_awkward_size(t, 5000);
        ferry_channelizer *channelizer = trial_open(t->device, &given);
        ferry_array cut = trial_output(&given, i % 3 ? FERRY_FRAME_MAJOR : FERRY_CHANNEL_MAJOR);
        int64_t count = given.samples.shape[0];
        for (int64_t first = 0, call = 0; first < count; call++) {
            int64_t most = call % 2 ? count - first : shape.decimation + 1;
            int64_t end = call == 2 ? first : first + rng_between(&t->rng, 1, most);
            end = end < count ? end : count;
            trial_feed(&given, channelizer, first, end, &cut);
            first = end;
        }
        check_same_bits(&cut, &whole, 0, given.frames);
        ferry_channelizer_destroy(channelizer);
    }
}

TEST(channelizer_gives_the_same_bits_with_any_threads_and_buffer_limit)
{
    for (int i = 0; i < (t->small ? 1 : 5); i++) {
        bank_shape shape = common_shape(t->small ? 3 : i);
        trial given = trial_create(t, shape, BRANCH_TAPS * shape.channels, t->small ? 15 : 5000);
        ferry_array usual = trial_run(t->device, &given);

        ferry_device_options options = t->device_options;
        options.threads = t->info.threads == 1 ? 5 : 1;
        options.max_buffer_bytes = t->small ? 8192 : 65536;
        ferry_device *device;
        CHECK_OK(ferry_device_create(t->info.name, &options, &device));
        ferry_array other = trial_run(device, &given);
        ferry_device_destroy(device);
        check_same_bits(&other, &usual, 0, given.frames);
    }
}

TEST(channelizer_takes_any_strides_and_a_type_other_than_its_slots)
{
    bank_shape shape = OVERSAMPLED_SHAPE;
    trial given = trial_create(t, shape, 35, t->small ? 60 : 900);
    given.options.format = FERRY_CU8;
    given.options.slot_samples = 1000;

    /* Every third sample from the end, into reversed rows with gaps of half a value. */
    int64_t count = given.samples.shape[0];
    given.samples = trial_samples(&given, count - 1, count - 1 + count / 3);
    given.samples.strides[0] *= -3;
    given.frames = given.samples.shape[0] / shape.decimation;
    int64_t row_floats = 3 * given.frames;
    float *memory = test_alloc(shape.channels * row_floats, sizeof *memory);
    ferry_array output = {
        .data = memory + (shape.channels - 1) * row_floats,
        .type = FERRY_CF32,
        .rank = 2,
        .shape = {shape.channels, given.frames},
        .strides = {-row_floats * 4, 12},
    };

    ferry_channelizer *channelizer = trial_open(t->device, &given);
    trial_feed(&given, channelizer, 0, given.samples.shape[0], &output);
    check_definition(t, &given, &output, 0, given.frames);
    for (int64_t gap = 2; gap < shape.channels * row_floats; gap += 3)
        CHECK(*(const uint8_t *)&memory[gap] == 0xA5);
    ferry_channelizer_destroy(channelizer);
}

/* The array's own layout, on the device. */
static ferry_array make_resident(test *t, const ferry_array *host, int64_t bytes)
{
    ferry_array resident = *host;
    resident.data = NULL;
    resident.offset = 24;
    bytes += resident.offset;
    char *whole = test_alloc(bytes, 1);
    memcpy(whole + resident.offset, host->data, (size_t)(bytes - resident.offset));
    CHECK_OK(ferry_buffer_create(t->device, bytes, &resident.buffer));
    CHECK_OK(ferry_buffer_write(resident.buffer, 0, whole, bytes));
    return resident;
}

TEST(channelizer_reads_and_writes_resident_arrays)
{
    for (int i = 0; i < (t->small ? 3 : 12); i++) {
        bank_shape shape = common_shape(t->small ? 3 * i : i);
        trial given = trial_create(t, shape, BRANCH_TAPS * shape.channels, t->small ? 5 : 300);
        ferry_array wanted = trial_run(t->device, &given);

        ferry_array got = trial_output(&given, i / 2 % 2 ? FERRY_CHANNEL_MAJOR : FERRY_FRAME_MAJOR);
        int64_t output_bytes = got.shape[0] * given.frames * 8;
        ferry_array samples = given.samples;
        ferry_array output = got;
        if (i % 3 != 0)
            samples = make_resident(t, &samples, samples.shape[0] * samples.strides[0]);
        if (i % 3 != 1)
            output = make_resident(t, &got, output_bytes);

        given.options.slot_samples = 1000;
        ferry_channelizer *channelizer = trial_open(t->device, &given);
        CHECK_OK(ferry_channelizer_process(channelizer, &samples, &output, NULL, NULL));
        if (output.buffer)
            CHECK_OK(ferry_buffer_read(output.buffer, output.offset, got.data, output_bytes));
        check_same_bits(&got, &wanted, 0, given.frames);

        ferry_pipeline_counters counters = FERRY_EMPTY(ferry_pipeline_counters);
        CHECK_OK(ferry_channelizer_get_counters(channelizer, &counters));
        CHECK(!samples.buffer || counters.input_bytes == 0);
        CHECK(!output.buffer || counters.output_bytes == 0);
        ferry_channelizer_destroy(channelizer);
        ferry_buffer_destroy(samples.buffer);
        ferry_buffer_destroy(output.buffer);
    }
}

TEST(channelizer_continues_a_stream_from_a_seek)
{
    for (int i = 0; i < (t->small ? 1 : 8); i++) {
        bank_shape shape = common_shape(i + 2);
        int64_t taps = trial_tap_count(t, shape, 5);
        trial given = trial_create(t, shape, taps, 30);
        ferry_array whole = trial_run(t->device, &given);

        /* The formula repeats every M * D samples, so the stream may be moved far along. */
        int64_t moved = i % 2 ? 0 : shape.channels * shape.decimation * (INT64_C(1) << 40);
        int64_t position = rng_between(&t->rng, taps, given.samples.shape[0] - shape.decimation);
        ferry_array before = trial_samples(&given, i < 4 ? position - (taps - 1) : 0, position);
        ferry_array rest = trial_output(&given, FERRY_FRAME_MAJOR);
        ferry_channelizer *channelizer = trial_open(t->device, &given);
        trial_feed(&given, channelizer, 0, position / 2, &rest);
        CHECK_OK(ferry_channelizer_seek(channelizer, moved + position, &before));
        trial_feed(&given, channelizer, position, given.samples.shape[0], &rest);
        check_same_bits(&rest, &whole, position / shape.decimation, given.frames);

        CHECK_OK(ferry_channelizer_reset(channelizer));
        trial_feed(&given, channelizer, 0, given.samples.shape[0], &rest);
        check_same_bits(&rest, &whole, 0, given.frames);
        ferry_channelizer_destroy(channelizer);
    }
}

TEST(channelizer_recovers_once_a_nan_has_left_the_filter)
{
    bank_shape shape = OVERSAMPLED_SHAPE;
    trial given = trial_create(t, shape, 4 * shape.channels, 80);
    ferry_array clean = trial_run(t->device, &given);
    ((float *)given.samples.data)[2 * 30 * shape.decimation] = NAN;
    ferry_array spoilt = trial_run(t->device, &given);
    check_same_bits(&spoilt, &clean, 0, 30);
    for (int64_t frame = 30; frame < 38; frame++)
        CHECK(isnan(*frame_value(&spoilt, 0, frame)));
    check_same_bits(&spoilt, &clean, 38, given.frames);
}

static bool stop_at_once(void *user, int64_t done, int64_t total)
{
    CHECK(done > 0 && done <= total);
    ++*(int *)user;
    return false;
}

/* "cpu" reports its progress only after millions of samples. */
TEST_WHERE(channelizer_can_be_stopped_and_resumed, t->info.runs_kernels || !t->small)
{
    bank_shape shape = FUSED_SHAPE;
    bool in_slots = t->info.runs_kernels;
    trial given = trial_create(t, shape, 150, in_slots ? 5 : 270000);
    given.options.select = (const int64_t[]){5};
    given.options.select_count = 1;
    given.options.slot_samples = 100;
    given.options.slots = 2;
    ferry_channelizer *channelizer = trial_open(t->device, &given);
    ferry_array output = trial_output(&given, FERRY_FRAME_MAJOR);

    int reports = 0;
    int64_t frames;
    ferry_progress progress = {stop_at_once, &reports};
    CHECK(ferry_channelizer_process(channelizer, &given.samples, &output, &progress, &frames) ==
          FERRY_CANCELLED);
    ferry_channelizer_info info = FERRY_EMPTY(ferry_channelizer_info);
    CHECK_OK(ferry_channelizer_get_info(channelizer, &info));
    CHECK(reports == 1);
    CHECK(info.position > 0 && info.position < given.samples.shape[0]);
    CHECK(frames == info.position / shape.decimation);

    trial_feed(&given, channelizer, info.position, given.samples.shape[0], &output);
    check_definition(t, &given, &output, 0, given.frames);
    check_definition(t, &given, &output, frames - 1, frames + 2);
    ferry_channelizer_destroy(channelizer);
}
