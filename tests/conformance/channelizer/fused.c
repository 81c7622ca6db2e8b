/* The forms of the kernel that filters and transforms at once. */
#include "support.h"

/* In one call, with tiles that reach into the history, tiles that do not and one that steps back;
 * and then in two, of which the second starts between the samples of a pack. */
static void check_form(test *t, ferry_device *device, bank_shape shape, int64_t branch_taps,
                       int64_t frames)
{
    trial given = trial_create(t, shape, branch_taps * shape.channels - 1, frames);
    given.options.slot_samples = given.samples.shape[0];
    ferry_array whole = trial_run(device, &given);
    check_definition(t, &given, &whole, 0, given.frames);

    ferry_channelizer *channelizer = trial_open(device, &given);
    ferry_array cut = trial_output(&given, FERRY_FRAME_MAJOR);
    trial_feed(&given, channelizer, 0, shape.decimation + 1, &cut);
    trial_feed(&given, channelizer, shape.decimation + 1, given.samples.shape[0], &cut);
    check_same_bits(&cut, &whole, 0, given.frames);
    ferry_channelizer_destroy(channelizer);
}

KERNEL_TEST(channelizer_fuses_rows_of_one_two_and_three_passes)
{
    bool interpreted = t->small && !t->info.is_gpu;
    check_form(t, t->device, (bank_shape){100, 50, FERRY_CI16}, 2, 90);
    check_form(t, t->device, (bank_shape){1024, 1024, FERRY_CI16}, 2, interpreted ? 8 : 30);
    if (!interpreted)
        check_form(t, t->device, (bank_shape){4096, 2048, FERRY_CI16}, 3, 25);
    if (!t->small)
        check_form(t, t->device, (bank_shape){14, 14, FERRY_CI8}, 5, 1000);
}

/* So long a batch gets a kernel that loads its samples one by one. */
TEST_WHERE(channelizer_fuses_a_long_stream_that_is_out_of_line, t->info.runs_kernels && !t->small)
{
    check_form(t, t->device, (bank_shape){1024, 1024, FERRY_CI16}, 2, 2100);
}

/* Their arithmetic is the same, so a smaller card's form gives the very same frames. */
TEST_WHERE(channelizer_fuses_on_a_small_device_too, t->info.runs_kernels && !t->small)
{
    bank_shape shape = {1024, 1024, FERRY_CI16};
    trial given = trial_create(t, shape, 2 * shape.channels, 20);
    ferry_array usual = trial_run(t->device, &given);

    ferry_device_options options = t->device_options;
    options.max_local_bytes = 32768;
    options.max_group_size = 24;
    ferry_device *device;
    CHECK_OK(ferry_device_create(t->info.name, &options, &device));
    ferry_array other = trial_run(device, &given);
    ferry_device_destroy(device);
    check_same_bits(&other, &usual, 0, given.frames);
}

KERNEL_TEST(channelizer_gives_the_same_bits_from_resident_samples_that_lie_apart)
{
    const bank_shape shapes[] = {OVERSAMPLED_SHAPE, FUSED_SHAPE};
    for (int i = 0; i < (t->small ? 1 : 2); i++) {
        trial given =
            trial_create(t, shapes[i], BRANCH_TAPS * shapes[i].channels, t->small ? 20 : 400);
        ferry_array samples = trial_upload(t, &given.samples);
        int64_t count = given.samples.shape[0];
        int64_t bytes = given.samples.strides[0];
        given.samples = trial_samples(&given, count - 1, count - 1 + count / 2);
        given.samples.strides[0] = samples.strides[0] = -2 * bytes;
        given.frames = count / 2 / shapes[i].decimation;
        samples.offset = (count - 1) * bytes;
        samples.shape[0] = count / 2;

        ferry_array got = trial_output(&given, FERRY_FRAME_MAJOR);
        ferry_channelizer *channelizer = trial_open(t->device, &given);
        CHECK_OK(ferry_channelizer_process(channelizer, &samples, &got, NULL, NULL));
        ferry_array wanted = trial_run(t->device, &given);
        check_same_bits(&got, &wanted, 0, given.frames);
        ferry_channelizer_destroy(channelizer);
        ferry_buffer_destroy(samples.buffer);
    }
}
