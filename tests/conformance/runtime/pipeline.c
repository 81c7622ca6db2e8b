/* The pipeline, with a stage that adds to each word the one DELAY words before it. */
#include <pthread.h>
#include <string.h>

#include "harness.h"

enum {
    DELAY = 37,
    SLOT_WORDS = 300,
    WORD = sizeof(uint32_t),
    FAIL_HERE = 999,
    GROW_HERE = 998
};

static const char echo_kernel[] =
    "KERNEL void echo(GLOBAL const u32 *input, GLOBAL u32 *output, i64 count, i64 copies)\n"
    "{\n"
    "    i64 i = global_id(0);\n"
    "    if (i < count * copies)\n"
    "        output[i] = input[i % count + DELAY] + input[i % count];\n"
    "}\n";

typedef struct fixture {
    ferry_program *program;
    ferry_pipeline *pipeline;
} fixture;

static ferry_status echo_stage(void *user, ferry_block *block)
{
    const fixture *f = user;
    if (block->tag == FAIL_HERE)
        return ferry_queue_fill(block->queue, block->output, -1, 0, 1);
    int64_t count = block->input_bytes / WORD;
    int64_t copies = block->tag == GROW_HERE ? 5 : 1;
    block->output_bytes = block->input_bytes * copies;
    ferry_status status = ferry_block_reserve(block, block->output_bytes);
    if (status != FERRY_OK)
        return status;
    if (f->program) {
        ferry_argument arguments[] = {FERRY_BUFFER(block->input), FERRY_BUFFER(block->output),
                                      FERRY_VALUE(int64_t, count), FERRY_VALUE(int64_t, copies)};
        return ferry_program_launch(
            f->program, block->queue,
            &FERRY_INIT(ferry_launch, .kernel = "echo", .groups = {(count * copies + 31) / 32},
                        .group_size = {32}, .arguments = arguments, .argument_count = 4));
    }
    const uint32_t *input = ferry_buffer_native(block->input);
    uint32_t *output = ferry_buffer_native(block->output);
    for (int64_t i = 0; i < count * copies; i++)
        output[i] = input[i % count + DELAY] + input[i % count];
    return FERRY_OK;
}

static fixture *set_up(test *t, int64_t slots)
{
    fixture *f = test_alloc(1, sizeof *f);
    *f = (fixture){0};
    ferry_source source = {"echo.cl", echo_kernel};
    if (t->info.runs_kernels)
        CHECK_OK(ferry_program_create(t->device,
                                      &FERRY_INIT(ferry_program_options, .sources = &source,
                                                  .source_count = 1, .defines = "DELAY=37"),
                                      &f->program));
    CHECK_OK(ferry_pipeline_create(t->device,
                                   &FERRY_INIT(ferry_pipeline_options, .stage = echo_stage,
                                               .user = f, .input_bytes = SLOT_WORDS * WORD,
                                               .output_bytes = SLOT_WORDS * WORD,
                                               .history_bytes = DELAY * WORD, .slots = slots),
                                   &f->pipeline));
    return f;
}

static void tear_down(fixture *f)
{
    ferry_pipeline_destroy(f->pipeline);
    ferry_program_destroy(f->program);
}

static uint32_t word_at(int64_t position)
{
    return position < 0 ? 0 : (uint32_t)rng_next(&(rng){position});
}

static ferry_status send(ferry_pipeline *pipeline, int64_t position, int64_t count, uint64_t tag)
{
    ferry_slot slot;
    ferry_status status = ferry_pipeline_acquire(pipeline, FERRY_FOREVER, &slot);
    if (status != FERRY_OK)
        return status;
    for (int64_t i = 0; i < count; i++)
        ((uint32_t *)slot.data)[i] = word_at(position + i);
    return ferry_pipeline_submit(pipeline, count * WORD, tag);
}

static void check_words(const uint32_t *words, int64_t position, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        CHECK_THAT(words[i] == word_at(position + i) + word_at(position + i - DELAY),
                   "word %lld of the stream is wrong", (long long)(position + i));
}

static void expect(ferry_pipeline *pipeline, int64_t position, int64_t count)
{
    ferry_slot slot;
    CHECK_OK(ferry_pipeline_receive(pipeline, FERRY_FOREVER, &slot));
    CHECK(slot.bytes == count * WORD);
    check_words(slot.data, position, count);
    CHECK_OK(ferry_pipeline_release(pipeline));
}

typedef struct producer {
    ferry_pipeline *pipeline;
    rng rng;
    int64_t blocks;
    int64_t words_sent;
    ferry_status status;
} producer;

static void *produce(void *context)
{
    producer *p = context;
    for (int64_t block = 0; block < p->blocks && p->status == FERRY_OK; block++) {
        /* A third of the blocks are shorter than the history, or empty. */
        int64_t count = rng_between(&p->rng, 0, block % 3 ? SLOT_WORDS : 5);
        p->status = send(p->pipeline, p->words_sent, count, 2000 + block);
        p->words_sent += count;
    }
    if (p->status == FERRY_OK)
        p->status = ferry_pipeline_finish(p->pipeline);
    return NULL;
}

TEST(runtime_pipeline_delivers_a_stream_in_order_between_two_threads)
{
    for (int64_t slots = 1; slots <= 5; slots += 2) {
        test_describe("%lld slots", (long long)slots);
        fixture *f = set_up(t, slots);
        producer *p = test_alloc(1, sizeof *p);
        *p = (producer){f->pipeline, {rng_next(&t->rng)}, t->small ? 12 : 300, 0, FERRY_OK};
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, produce, p) == 0);

        int64_t position = 0;
        ferry_slot slot;
        for (int64_t block = 0; block < p->blocks; block++) {
            CHECK_OK(ferry_pipeline_receive(f->pipeline, FERRY_FOREVER, &slot));
            CHECK(slot.sequence == block && slot.tag == 2000 + (uint64_t)block);
            CHECK((uintptr_t)slot.data % 64 == 0);
            expect(f->pipeline, position, slot.bytes / WORD);
            position += slot.bytes / WORD;
        }
        CHECK(ferry_pipeline_receive(f->pipeline, FERRY_FOREVER, &slot) == FERRY_END);
        pthread_join(thread, NULL);
        CHECK(p->status == FERRY_OK && position == p->words_sent);

        ferry_pipeline_counters counters = FERRY_EMPTY(ferry_pipeline_counters);
        CHECK_OK(ferry_pipeline_get_counters(f->pipeline, &counters));
        CHECK(counters.uploaded == p->blocks && counters.computed == p->blocks);
        CHECK(counters.released == p->blocks && counters.output_bytes == position * WORD);
        tear_down(f);
    }
}

TEST(runtime_pipeline_pushes_back_and_times_out)
{
    fixture *f = set_up(t, 2);
    ferry_slot slot;
    CHECK(ferry_pipeline_receive(f->pipeline, 0.01, &slot) == FERRY_AGAIN);
    CHECK_OK(send(f->pipeline, 0, 100, 0));
    CHECK_OK(send(f->pipeline, 100, 50, 0));
    CHECK(ferry_pipeline_acquire(f->pipeline, 0, &slot) == FERRY_AGAIN);
    CHECK(ferry_pipeline_acquire(f->pipeline, 0.01, &slot) == FERRY_AGAIN);
    expect(f->pipeline, 0, 100);
    CHECK_OK(ferry_pipeline_acquire(f->pipeline, 0, &slot));
    CHECK(slot.bytes == SLOT_WORDS * WORD && (uintptr_t)slot.data % 64 == 0);
    tear_down(f); /* with a block in flight and a slot in hand */
}

TEST(runtime_pipeline_cancel_wakes_a_wait_and_reset_starts_afresh)
{
    fixture *f = set_up(t, 2);
    producer *p = test_alloc(1, sizeof *p);
    *p = (producer){.pipeline = f->pipeline, .blocks = 100};
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, produce, p) == 0);
    ferry_slot slot;
    CHECK_OK(ferry_pipeline_receive(f->pipeline, FERRY_FOREVER, &slot));
    ferry_pipeline_cancel(f->pipeline);
    pthread_join(thread, NULL);
    CHECK(p->status == FERRY_CANCELLED);
    CHECK(ferry_pipeline_receive(f->pipeline, FERRY_FOREVER, &slot) == FERRY_CANCELLED);

    CHECK_OK(ferry_pipeline_reset(f->pipeline));
    CHECK_OK(send(f->pipeline, 0, 60, 0));
    expect(f->pipeline, 0, 60);
    tear_down(f);
}

TEST(runtime_pipeline_delivers_what_came_before_a_failure)
{
    fixture *f = set_up(t, 4);
    CHECK_OK(send(f->pipeline, 0, 10, 0));
    CHECK_OK(send(f->pipeline, 10, 70, 0));
    CHECK_OK(send(f->pipeline, 80, 10, FAIL_HERE));
    expect(f->pipeline, 0, 10);
    expect(f->pipeline, 10, 70);
    ferry_slot slot;
    CHECK_FAILS(ferry_pipeline_receive(f->pipeline, FERRY_FOREVER, &slot), FERRY_ERROR_ARGUMENT,
                "offset -1");
    CHECK_FAILS(ferry_pipeline_acquire(f->pipeline, 0, &slot), FERRY_ERROR_ARGUMENT, "offset -1");

    CHECK_OK(ferry_pipeline_reset(f->pipeline));
    CHECK_OK(send(f->pipeline, 0, 60, 0));
    expect(f->pipeline, 0, 60);
    tear_down(f);
}

TEST(runtime_pipeline_slot_grows_for_a_large_result)
{
    fixture *f = set_up(t, 1);
    CHECK_OK(send(f->pipeline, 0, SLOT_WORDS, GROW_HERE));
    ferry_slot slot;
    CHECK_OK(ferry_pipeline_receive(f->pipeline, FERRY_FOREVER, &slot));
    CHECK(slot.bytes == 5 * SLOT_WORDS * WORD);
    for (int copy = 0; copy < 5; copy++)
        check_words((uint32_t *)slot.data + copy * SLOT_WORDS, 0, SLOT_WORDS);
    tear_down(f);
}

TEST(runtime_pipeline_refuses_calls_out_of_order)
{
    fixture *f = set_up(t, 0);
    ferry_slot slot;
    CHECK_FAILS(ferry_pipeline_submit(f->pipeline, 0, 0), FERRY_ERROR_ARGUMENT, "acquired");
    CHECK_FAILS(ferry_pipeline_release(f->pipeline), FERRY_ERROR_ARGUMENT, "received");
    CHECK_OK(ferry_pipeline_acquire(f->pipeline, 0, &slot));
    CHECK_FAILS(ferry_pipeline_submit(f->pipeline, slot.bytes + 1, 0), FERRY_ERROR_ARGUMENT,
                "holds");
    CHECK_OK(ferry_pipeline_finish(f->pipeline));
    CHECK_FAILS(ferry_pipeline_acquire(f->pipeline, 0, &slot), FERRY_ERROR_ARGUMENT, "finished");
    CHECK(ferry_pipeline_receive(f->pipeline, 0, &slot) == FERRY_END);
    tear_down(f);
}
