/* ferry-stress DEVICE ROUNDS [SEED]: pipelines with random stalls, cancels and early destruction,
 * and queries and pools from several threads. It is meant for ThreadSanitizer. */
#include <ferry/ferry.h>

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "support/random.h"

enum {
    HANG_SECONDS = 180,
    BLOCKS = 40,
    BLOCK_BYTES = 256,
    USERS = 4,
};

static ferry_device *device;
static ferry_trace *trace;

#define CHECK(condition)                                                            \
    do {                                                                            \
        if (!(condition)) {                                                         \
            printf("line %d: %s (%s)\n", __LINE__, #condition, ferry_last_error()); \
            exit(1);                                                                \
        }                                                                           \
    } while (0)

static int64_t below(rng *random, int64_t limit)
{
    return rng_between(random, 0, limit - 1);
}

static void stall(rng *random)
{
    int64_t way = below(random, 8);
    if (way == 0)
        usleep((useconds_t)below(random, 500));
    else if (way == 1)
        sched_yield();
}

static double any_timeout(rng *random)
{
    return (const double[]){0, 1e-4, FERRY_FOREVER}[below(random, 3)];
}

static pthread_t start(void *(*run)(void *), void *context)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, context) == 0);
    return thread;
}

/* ---- A pipeline that copies, or a channelizer of one channel and one tap, which does too ---- */

typedef struct ring {
    ferry_pipeline *pipeline;
    ferry_channelizer *channelizer;
    rng producer, consumer, stage, meddler; /* one for each thread */
    int64_t failing_block;                  /* -1 for none */
    int64_t abandoned_at;                   /* both sides leave after this many blocks */
    bool cancels;
} ring;

#define EITHER(on, call, ...)                                            \
    ((on)->pipeline ? ferry_pipeline_##call((on)->pipeline, __VA_ARGS__) \
                    : ferry_channelizer_##call((on)->channelizer, __VA_ARGS__))
#define EITHER_ALONE(on, call)                              \
    ((on)->pipeline ? ferry_pipeline_##call((on)->pipeline) \
                    : ferry_channelizer_##call((on)->channelizer))

static ferry_status copy_block(void *user, ferry_block *block)
{
    ring *on = user;
    stall(&on->stage);
    if (block->sequence == on->failing_block)
        return FERRY_ERROR_LIMIT;
    block->output_bytes = block->input_bytes;
    ferry_status status = ferry_block_reserve(block, block->input_bytes);
    if (status != FERRY_OK)
        return status;
    return ferry_queue_copy(block->queue, block->output, 0, block->input, 0, block->input_bytes);
}

static void check_ending(const ring *on, ferry_status status)
{
    CHECK((status == FERRY_CANCELLED && on->cancels) ||
          (status == FERRY_ERROR_LIMIT && on->failing_block >= 0));
}

static void *produce(void *context)
{
    ring *on = context;
    for (int64_t block = 0; block < BLOCKS && block <= on->abandoned_at;) {
        ferry_slot slot;
        ferry_status status = EITHER(on, acquire, any_timeout(&on->producer), &slot);
        stall(&on->producer);
        if (status == FERRY_OK) {
            for (int i = 0; i < BLOCK_BYTES / 4; i++)
                ((float *)slot.data)[i] = (float)block;
            status = EITHER(on, submit, on->pipeline ? BLOCK_BYTES : BLOCK_BYTES / 8, block++);
        }
        if (status != FERRY_OK && status != FERRY_AGAIN) {
            check_ending(on, status);
            return NULL;
        }
    }
    EITHER_ALONE(on, finish);
    return NULL;
}

static ferry_status receive(ring *on, const float **data)
{
    ferry_slot slot = {0};
    ferry_channelizer_result result = FERRY_EMPTY(ferry_channelizer_result);
    double timeout = any_timeout(&on->consumer);
    ferry_status status = on->pipeline
                              ? ferry_pipeline_receive(on->pipeline, timeout, &slot)
                              : ferry_channelizer_receive(on->channelizer, timeout, &result);
    *data = on->pipeline ? slot.data : result.data;
    return status;
}

static void *consume(void *context)
{
    ring *on = context;
    for (int64_t block = 0; block < on->abandoned_at;) {
        const float *data;
        ferry_status status = receive(on, &data);
        stall(&on->consumer);
        if (status == FERRY_OK) {
            CHECK(data[0] == (float)block && data[BLOCK_BYTES / 4 - 1] == (float)block);
            CHECK(EITHER_ALONE(on, release) == FERRY_OK);
            block++;
        } else if (status == FERRY_END) {
            CHECK(block == BLOCKS);
            break;
        } else if (status != FERRY_AGAIN) {
            check_ending(on, status);
            break;
        }
    }
    return NULL;
}

/* Makes the calls that any thread may make at any time. */
static void meddle(ring *on)
{
    for (int64_t turns = below(&on->meddler, 60); turns > 0; turns--) {
        ferry_pipeline_counters counts = FERRY_EMPTY(ferry_pipeline_counters);
        CHECK(EITHER(on, get_counters, &counts) == FERRY_OK);
        CHECK(counts.submitted >= counts.uploaded && counts.uploaded >= counts.computed &&
              counts.computed >= counts.downloaded && counts.downloaded >= counts.released);
        CHECK(ferry_trace_get_counters(trace, &FERRY_EMPTY(ferry_trace_counters)) == FERRY_OK);
        if (on->channelizer) {
            double power;
            CHECK(ferry_channelizer_set_taps(on->channelizer, &(float){1}, 1) == FERRY_OK);
            CHECK(ferry_channelizer_set_select(on->channelizer, NULL, 0) == FERRY_OK);
            CHECK(ferry_channelizer_get_power(on->channelizer, true, &power, NULL) == FERRY_OK);
        }
        stall(&on->meddler);
    }
    if (on->cancels)
        EITHER_ALONE(on, cancel);
}

static void stress_ring(rng *random)
{
    ring on = {.producer = {rng_next(random)},
               .consumer = {rng_next(random)},
               .stage = {rng_next(random)},
               .meddler = {rng_next(random)},
               .failing_block = below(random, 4) ? -1 : below(random, BLOCKS)};
    int64_t slots = 1 + below(random, 5);
    if (below(random, 2))
        CHECK(ferry_pipeline_create(device,
                                    &FERRY_INIT(ferry_pipeline_options, .stage = copy_block,
                                                .user = &on, .input_bytes = BLOCK_BYTES,
                                                .slots = slots),
                                    &on.pipeline) == FERRY_OK);
    else
        CHECK(ferry_channelizer_create(device,
                                       &FERRY_INIT(ferry_channelizer_options, .channels = 1,
                                                   .taps = &(float){1}, .tap_count = 1,
                                                   .slot_samples = BLOCK_BYTES / 8, .slots = slots,
                                                   .measure_power = true),
                                       &on.channelizer) == FERRY_OK);
    for (int64_t streams = 1 + below(random, 3); streams > 0; streams--) {
        on.cancels = below(random, 3) == 0;
        on.abandoned_at = below(random, 3) ? BLOCKS + 1 : below(random, BLOCKS);
        pthread_t producer = start(produce, &on);
        pthread_t consumer = start(consume, &on);
        meddle(&on);
        pthread_join(producer, NULL);
        pthread_join(consumer, NULL);
        if (streams > 1) /* and the last is destroyed with whatever is in flight */
            CHECK(EITHER_ALONE(&on, reset) == FERRY_OK);
    }
    ferry_pipeline_destroy(on.pipeline);
    ferry_channelizer_destroy(on.channelizer);
}

/* ---- Queries, whose loops share the pool ---- */

enum {
    IMAGES = 64,
    SIDE = 48,
    CELLS = 6000,
};

static uint8_t pixels[IMAGES][SIDE][SIDE];
static double bounds[CELLS][6];

typedef struct user {
    ferry_image_set *set;
    ferry_locator *locator;
    rng random;
} user;

static bool sometimes_stop(void *context, int64_t done, int64_t total)
{
    (void)done, (void)total;
    stall(context);
    return below(context, 10) != 0;
}

static void search(user *one)
{
    int64_t image = below(&one->random, IMAGES);
    ferry_tiles_query query = {.pixels = {.data = &pixels[image][3][5],
                                          .type = FERRY_UINT8,
                                          .rank = 2,
                                          .shape = {8, 8},
                                          .strides = {SIDE, 1}}};
    ferry_tiles_options options =
        FERRY_INIT(ferry_tiles_options, .progress = {sometimes_stop, &one->random}, .top = 3,
                   .metric = below(&one->random, 2) ? FERRY_METRIC_SAD : FERRY_METRIC_SSD,
                   .method = (ferry_tiles_method)below(&one->random, 3));
    ferry_matches *matches;
    ferry_status status = ferry_tiles_search(one->set, &query, 1, &options, &matches);
    const ferry_match *best = ferry_matches_data(matches);
    CHECK(status == FERRY_CANCELLED ||
          (status == FERRY_OK && best->image == image && best->y == 3 && best->x == 5));
    ferry_matches_destroy(matches);
}

/* No two cells touch, so each finds itself alone. */
static void find(user *one)
{
    ferry_array boxes = {.data = bounds, .type = FERRY_FLOAT64, .rank = 2, .shape = {CELLS, 6}};
    ferry_hits *hits;
    ferry_array ids;
    CHECK(ferry_hits_create(&hits) == FERRY_OK);
    ferry_status status = ferry_locator_find(
        one->locator, FERRY_SHAPE_BOX, &boxes,
        &FERRY_INIT(ferry_find_options, .progress = {sometimes_stop, &one->random}), hits);
    CHECK(ferry_hits_get(hits, NULL, &ids) == FERRY_OK);
    CHECK(status == FERRY_CANCELLED || (status == FERRY_OK && ids.shape[0] == CELLS));
    for (int32_t cell = 0; cell < ids.shape[0]; cell++)
        CHECK(((int32_t *)ids.data)[cell] == cell);
    ferry_hits_destroy(hits);
}

static void *ask(void *context)
{
    user *one = context;
    for (int turn = 0; turn < 4; turn++)
        (below(&one->random, 2) ? search : find)(one);
    return NULL;
}

static void stress_queries(rng *random)
{
    for (size_t at = 0; at < sizeof pixels; at++)
        ((uint8_t *)pixels)[at] = (uint8_t)rng_next(random);
    for (int cell = 0; cell < CELLS; cell++) {
        const int corner[] = {cell % 20, cell / 20 % 20, cell / 400};
        for (int axis = 0; axis < 3; axis++) {
            bounds[cell][2 * axis] = corner[axis];
            bounds[cell][2 * axis + 1] = corner[axis] + 0.5;
        }
    }
    ferry_array images = {
        .data = pixels, .type = FERRY_UINT8, .rank = 4, .shape = {IMAGES, SIDE, SIDE, 1}};
    ferry_array cells = {.data = bounds, .type = FERRY_FLOAT64, .rank = 2, .shape = {CELLS, 6}};
    user shared;
    CHECK(ferry_image_set_create(device, NULL, &shared.set) == FERRY_OK);
    CHECK(ferry_image_set_add(shared.set, &images) == FERRY_OK);
    CHECK(ferry_locator_create_from_bounds(device, &cells, NULL, &shared.locator) == FERRY_OK);

    user users[USERS];
    pthread_t threads[USERS];
    for (int i = 0; i < USERS; i++) {
        users[i] = (user){shared.set, shared.locator, {rng_next(random)}};
        threads[i] = start(ask, &users[i]);
    }
    for (int i = 0; i < USERS; i++)
        pthread_join(threads[i], NULL);
    ferry_image_set_destroy(shared.set);
    ferry_locator_destroy(shared.locator);
}

/* ---- Pools: buffers that are dropped with work queued, beside trims and one shared source ---- */

enum {
    POOLED_BYTES = 3000,
    SHARED_VALUE = 200,
};

static ferry_buffer *shared_source;

static void *churn_pools(void *context)
{
    rng *random = context;
    ferry_queue *queue;
    CHECK(ferry_queue_create(device, &queue) == FERRY_OK);
    for (int turn = 0; turn < BLOCKS; turn++) {
        uint8_t value = (uint8_t)below(random, SHARED_VALUE);
        uint8_t read[POOLED_BYTES];
        ferry_buffer *buffer;
        CHECK(ferry_buffer_create(device, POOLED_BYTES, &buffer) == FERRY_OK);
        CHECK(ferry_queue_fill(queue, buffer, 0, value, POOLED_BYTES) == FERRY_OK);
        CHECK(ferry_queue_copy(queue, buffer, 0, shared_source, 0, 1) == FERRY_OK);
        stall(random);
        if (below(random, 2)) {
            CHECK(ferry_buffer_read(buffer, 0, read, POOLED_BYTES) == FERRY_OK);
            CHECK(read[0] == SHARED_VALUE && read[1] == value && read[POOLED_BYTES - 1] == value);
        }
        ferry_buffer_destroy(buffer);
        if (below(random, 20) == 0)
            ferry_device_trim_pools(device);
    }
    ferry_queue_destroy(queue);
    return NULL;
}

static void stress_pools(rng *random)
{
    CHECK(ferry_buffer_create(device, 1, &shared_source) == FERRY_OK);
    CHECK(ferry_buffer_write(shared_source, 0, &(uint8_t){SHARED_VALUE}, 1) == FERRY_OK);
    rng randoms[USERS];
    pthread_t threads[USERS];
    for (int i = 0; i < USERS; i++) {
        randoms[i] = (rng){rng_next(random)};
        threads[i] = start(churn_pools, &randoms[i]);
    }
    for (int i = 0; i < USERS; i++)
        pthread_join(threads[i], NULL);
    ferry_buffer_destroy(shared_source);
}

int main(int argc, char **argv)
{
    CHECK(argc > 2);
    unsigned long seed = argc > 3 ? strtoul(argv[3], NULL, 10) : (unsigned long)time(NULL);
    printf("seed %lu\n", seed);
    fflush(stdout);
    rng random = {seed};
    CHECK(ferry_trace_create(&FERRY_INIT(ferry_trace_options, .max_spans = 500), &trace) ==
          FERRY_OK);
    CHECK(ferry_device_create(argv[1],
                              &FERRY_INIT(ferry_device_options, .threads = 3, .trace = trace),
                              &device) == FERRY_OK);
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        alarm(HANG_SECONDS);
        for (int turn = 0; turn < 10; turn++)
            stress_ring(&random);
        stress_queries(&random);
        stress_pools(&random);
    }
    ferry_device_destroy(device);
    ferry_trace_destroy(trace);
    return 0;
}
