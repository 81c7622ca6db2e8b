/* Work on the caller's queues. */
#include "support.h"

static ferry_array part_of(ferry_array array, int axis, int64_t first, int64_t end)
{
    array.offset += first * array.strides[axis];
    array.shape[axis] = end - first;
    return array;
}

/* Parts of the stream take turns on two queues that know nothing of each other. Then come slots,
 * which have queues of their own. */
TEST(channelizer_keeps_its_order_across_queues)
{
    bank_shape shape = OVERSAMPLED_SHAPE;
    trial given = trial_create(t, shape, BRANCH_TAPS * shape.channels, t->small ? 16 : 800);
    given.options.measure_power = true;
    ferry_array wanted = trial_run(t->device, &given);

    ferry_array got = trial_output(&given, FERRY_FRAME_MAJOR);
    ferry_array samples = trial_upload(t, &given.samples);
    samples.strides[0] = given.samples.strides[0];
    ferry_array output = got;
    output.data = NULL;
    CHECK_OK(ferry_buffer_create(t->device, 12 * given.frames * 8, &output.buffer));
    ferry_queue *queues[2];
    CHECK_OK(ferry_queue_create(t->device, &queues[0]));
    CHECK_OK(ferry_queue_create(t->device, &queues[1]));

    ferry_channelizer *channelizer = trial_open(t->device, &given);
    int64_t length = samples.shape[0] / 4;
    int64_t done = 0;
    for (int i = 0; i < 3; i++) {
        ferry_array part = part_of(samples, 0, i * length, (i + 1) * length);
        ferry_array rest = part_of(output, 1, done, given.frames);
        int64_t frames;
        CHECK_OK(ferry_channelizer_enqueue(channelizer, queues[i % 2], &part, &rest, &frames));
        done += frames;
        /* The old taps are freed while the work that uses them may not have run. */
        CHECK_OK(
            ferry_channelizer_set_taps(channelizer, given.options.taps, given.options.tap_count));
    }
    CHECK(done == 3 * length / shape.decimation);

    ferry_slot slot;
    ferry_channelizer_result result = FERRY_EMPTY(ferry_channelizer_result);
    CHECK_OK(ferry_channelizer_acquire(channelizer, FERRY_FOREVER, &slot));
    for (int64_t i = 0; i < 2 * length; i++)
        ((float *)slot.data)[i] = ((const float *)given.samples.data)[6 * length + i];
    CHECK_OK(ferry_channelizer_submit(channelizer, length, 0));
    CHECK_OK(ferry_channelizer_receive(channelizer, FERRY_FOREVER, &result));
    CHECK_OK(ferry_queue_finish(queues[0]));
    CHECK_OK(ferry_buffer_read(output.buffer, 0, got.data, 12 * done * 8));
    for (int64_t i = 0; i < 2 * 12 * result.frames; i++)
        frame_value(&got, 0, done)[i] = result.data[i];
    done += result.frames;
    check_same_bits(&got, &wanted, 0, done);

    double power[12];
    int64_t measured;
    CHECK_OK(ferry_channelizer_get_power(channelizer, false, power, &measured));
    CHECK(measured == done && power[0] > 0);
    ferry_channelizer_destroy(channelizer);
    ferry_queue_destroy(queues[0]);
    ferry_queue_destroy(queues[1]);
    ferry_buffer_destroy(samples.buffer);
    ferry_buffer_destroy(output.buffer);
}

KERNEL_TEST(channelizer_refuses_host_arrays_on_a_queue)
{
    trial given = trial_create(t, OVERSAMPLED_SHAPE, 30, 5);
    ferry_channelizer *channelizer = trial_open(t->device, &given);
    ferry_array output = trial_output(&given, FERRY_FRAME_MAJOR);
    ferry_queue *queue;
    CHECK_OK(ferry_queue_create(t->device, &queue));
    CHECK_FAILS(ferry_channelizer_enqueue(channelizer, queue, &given.samples, &output, NULL),
                FERRY_ERROR_ARGUMENT, "resident");
    trial_feed(&given, channelizer, 0, given.samples.shape[0], &output);
    check_definition(t, &given, &output, 0, given.frames);
    ferry_queue_destroy(queue);
    ferry_channelizer_destroy(channelizer);
}
