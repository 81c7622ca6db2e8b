/* Streaming through the slots. */
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "support.h"

#define PATIENCE 120.0 /* seconds */

/* Checks nothing, since a producer's thread may not. */
static ferry_status send_samples(ferry_channelizer *channelizer, const trial *given, int64_t first,
                                 int64_t end)
{
    ferry_slot slot;
    ferry_status status = ferry_channelizer_acquire(channelizer, PATIENCE, &slot);
    if (status != FERRY_OK)
        return status;
    ferry_array samples = trial_samples(given, first, end);
    memcpy(slot.data, samples.data, (size_t)(samples.shape[0] * samples.strides[0]));
    return ferry_channelizer_submit(channelizer, end - first, (uint64_t)end);
}

static void keep_frames(const ferry_channelizer_result *result, const ferry_array *output)
{
    CHECK(result->outputs == output->shape[0]);
    CHECK(result->first_frame + result->frames <= output->shape[1]);
    for (int64_t row = 0; row < result->outputs; row++) {
        for (int64_t frame = 0; frame < result->frames; frame++)
            memcpy(frame_value(output, row, result->first_frame + frame),
                   result->data + 2 * (row * result->output_stride + frame * result->frame_stride),
                   2 * sizeof(float));
    }
}

typedef struct producer {
    ferry_channelizer *channelizer;
    const trial *given;
    rng rng;
    ferry_status status;
} producer;

static void *produce(void *argument)
{
    producer *own = argument;
    int64_t count = own->given->samples.shape[0];
    int64_t capacity = own->given->options.slot_samples;
    for (int64_t first = 0, turn = 0; first < count && own->status == FERRY_OK; turn++) {
        int64_t end = first + (turn % 3 == 0   ? capacity
                               : turn % 3 == 1 ? rng_between(&own->rng, 0, 2)
                                               : rng_between(&own->rng, 0, capacity));
        end = end < count ? end : count;
        own->status = send_samples(own->channelizer, own->given, first, end);
        first = end;
    }
    if (own->status == FERRY_OK)
        own->status = ferry_channelizer_finish(own->channelizer);
    return NULL;
}

static void consume(ferry_channelizer *channelizer, const trial *given, const ferry_array *output)
{
    ferry_channelizer_result result = FERRY_EMPTY(ferry_channelizer_result);
    int64_t position = 0;
    ferry_status status;
    while ((status = ferry_channelizer_receive(channelizer, PATIENCE, &result)) == FERRY_OK) {
        CHECK_OK(ferry_channelizer_receive(channelizer, 0, &result));
        CHECK(result.first_sample == position);
        CHECK(result.first_frame == position / given->options.decimation);
        position += result.samples;
        CHECK(result.tag == (uint64_t)position);
        bool frame_major = given->options.order == FERRY_FRAME_MAJOR;
        CHECK(result.output_stride == (frame_major ? 1 : result.frames));
        CHECK(result.frame_stride == (frame_major ? result.outputs : 1));
        keep_frames(&result, output);
        CHECK_OK(ferry_channelizer_release(channelizer));
    }
    CHECK(status == FERRY_END);
    CHECK(position == given->samples.shape[0]);
}

TEST(channelizer_streams_the_same_bits_between_two_threads)
{
    const bank_shape shapes[] = {UNEVEN_SHAPE, PRIME_SHAPE, FUSED_SHAPE, OVERSAMPLED_SHAPE};
    for (int i = 0; i < (t->small ? 1 : 8); i++) {
        bank_shape shape = shapes[i % 4];
        trial given = trial_create(t, shape, BRANCH_TAPS * shape.channels, t->small ? 30 : 1000);
        given.options.measure_power = true;
        ferry_array wanted = trial_run(t->device, &given);

        given.options.order = i % 3 ? FERRY_FRAME_MAJOR : FERRY_CHANNEL_MAJOR;
        given.options.slots = rng_between(&t->rng, 1, 5);
        given.options.slot_samples = given.samples.shape[0] / (t->small ? 2 : 17);
        producer feeder = {trial_open(t->device, &given), &given, {rng_next(&t->rng)}, FERRY_OK};
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, produce, &feeder) == 0);
        ferry_array got = trial_output(&given, FERRY_FRAME_MAJOR);
        consume(feeder.channelizer, &given, &got);
        pthread_join(thread, NULL);
        CHECK(feeder.status == FERRY_OK);
        check_same_bits(&got, &wanted, 0, given.frames);

        /* Each result was received twice, and must count once. */
        double *power = test_alloc(shape.channels, sizeof *power);
        int64_t frames;
        CHECK_OK(ferry_channelizer_get_power(feeder.channelizer, false, power, &frames));
        CHECK(frames == given.frames);
        double sum = 0;
        for (int64_t frame = 0; frame < frames; frame++)
            sum += pow(frame_value(&got, 3, frame)[0], 2) + pow(frame_value(&got, 3, frame)[1], 2);
        CHECK(fabs(power[3] * (double)frames - sum) <= 1e-5 * sum);
        ferry_channelizer_destroy(feeder.channelizer);
    }
}

TEST(channelizer_leaves_slots_in_flight_as_they_were_submitted)
{
    static const int64_t few[] = {3, 1};
    static const int64_t many[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 11, 0, 5};
    trial stages[3];
    stages[0] = trial_create(t, OVERSAMPLED_SHAPE, 30, 60);
    stages[0].options.max_tap_count = 100;
    stages[0].options.slot_samples = 120;
    stages[0].options.select = few;
    stages[0].options.select_count = 2;
    stages[1] = stages[0];
    stages[1].options.select = many;
    stages[1].options.select_count = 15;
    stages[2] = stages[0];
    stages[2].options.select = NULL;
    stages[2].options.select_count = 0;
    stages[2].options.taps = trial_random_taps(t, 100);
    stages[2].options.tap_count = 100;

    ferry_channelizer *channelizer = trial_open(t->device, &stages[0]);
    for (int i = 0; i < 3; i++) {
        const ferry_channelizer_options *now = &stages[i].options;
        CHECK_OK(ferry_channelizer_set_taps(channelizer, now->taps, now->tap_count));
        CHECK_OK(ferry_channelizer_set_select(channelizer, now->select, now->select_count));
        CHECK_OK(send_samples(channelizer, &stages[i], 120 * i, 120 * (i + 1)));
    }
    CHECK_OK(ferry_channelizer_set_select(channelizer, few, 1));

    for (int i = 0; i < 3; i++) {
        ferry_channelizer_result result = FERRY_EMPTY(ferry_channelizer_result);
        CHECK_OK(ferry_channelizer_receive(channelizer, PATIENCE, &result));
        ferry_array output = trial_output(&stages[i], FERRY_FRAME_MAJOR);
        keep_frames(&result, &output);
        check_definition(t, &stages[i], &output, 20 * i, 20 * (i + 1));
        CHECK(result.select[1] == 1 && result.select[0] == (i == 0 ? 3 : 0));
        CHECK_OK(ferry_channelizer_release(channelizer));
    }
    ferry_channelizer_destroy(channelizer);
}

TEST(channelizer_pushes_back_and_takes_turns_with_blocking_calls)
{
    trial given = trial_create(t, OVERSAMPLED_SHAPE, 30, 20);
    given.options.slots = 1;
    given.options.slot_samples = 40;
    ferry_channelizer *channelizer = trial_open(t->device, &given);
    ferry_array output = trial_output(&given, FERRY_FRAME_MAJOR);
    ferry_channelizer_result result = FERRY_EMPTY(ferry_channelizer_result);
    ferry_slot slot;

    trial_feed(&given, channelizer, 0, 31, &output);
    CHECK(ferry_channelizer_receive(channelizer, 0.01, &result) == FERRY_AGAIN);
    CHECK_OK(ferry_channelizer_acquire(channelizer, 0, &slot));
    CHECK(slot.bytes == 40 * 8);
    CHECK_FAILS(ferry_channelizer_submit(channelizer, 41, 0), FERRY_ERROR_ARGUMENT, "slot holds");
    CHECK_OK(send_samples(channelizer, &given, 31, 71));
    CHECK(ferry_channelizer_acquire(channelizer, 0.01, &slot) == FERRY_AGAIN);
    ferry_array next = trial_samples(&given, 71, 80);
    CHECK_FAILS(ferry_channelizer_process(channelizer, &next, &output, NULL, NULL),
                FERRY_ERROR_ARGUMENT, "in flight");

    CHECK_OK(ferry_channelizer_receive(channelizer, PATIENCE, &result));
    keep_frames(&result, &output);
    CHECK_OK(ferry_channelizer_release(channelizer));
    trial_feed(&given, channelizer, 71, given.samples.shape[0], &output);
    check_definition(t, &given, &output, 0, given.frames);

    CHECK_OK(ferry_channelizer_finish(channelizer));
    CHECK_FAILS(ferry_channelizer_process(channelizer, &next, &output, NULL, NULL),
                FERRY_ERROR_ARGUMENT, "finished");
    ferry_channelizer_destroy(channelizer);
}

static void *cancel(void *channelizer)
{
    ferry_channelizer_cancel(channelizer);
    return NULL;
}

TEST(channelizer_wakes_on_cancel_and_starts_afresh_on_reset)
{
    trial given = trial_create(t, OVERSAMPLED_SHAPE, 30, 20);
    given.options.slot_samples = 200;
    ferry_channelizer *channelizer = trial_open(t->device, &given);
    ferry_channelizer_result result = FERRY_EMPTY(ferry_channelizer_result);
    ferry_array output = trial_output(&given, FERRY_FRAME_MAJOR);

    /* First before any slot has been used, and then while the consumer waits. */
    ferry_channelizer_cancel(channelizer);
    CHECK(ferry_channelizer_process(channelizer, &given.samples, &output, NULL, NULL) ==
          FERRY_CANCELLED);
    CHECK(send_samples(channelizer, &given, 0, 1) == FERRY_CANCELLED);
    CHECK_OK(ferry_channelizer_reset(channelizer));
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, cancel, channelizer) == 0);
    ferry_status status = ferry_channelizer_receive(channelizer, PATIENCE, &result);
    pthread_join(thread, NULL);
    CHECK(status == FERRY_CANCELLED);

    CHECK_OK(ferry_channelizer_reset(channelizer));
    CHECK_OK(send_samples(channelizer, &given, 50, 100));
    CHECK_OK(ferry_channelizer_reset(channelizer));
    CHECK_OK(send_samples(channelizer, &given, 0, given.samples.shape[0]));
    CHECK_OK(ferry_channelizer_finish(channelizer));
    consume(channelizer, &given, &output);
    check_definition(t, &given, &output, 0, given.frames);

    ferry_pipeline_counters counters = FERRY_EMPTY(ferry_pipeline_counters);
    CHECK_OK(ferry_channelizer_get_counters(channelizer, &counters));
    CHECK(counters.released == 1 && counters.input_bytes == given.samples.shape[0] * 8);
    ferry_channelizer_destroy(channelizer);
}
