/* unit-call [DEVICE]: calls and streams, as an engine uses them. */
#include "device/array.h"
#include "device/program.h"
#include "job/stream.h"
#include "support/unit.h"

enum {
    ITEMS = 1000,
    BYTES = ITEMS * sizeof(uint32_t),
    GROUP = 8,
    BLOCKS = 10,
};

static const char *device_name = "opencl";
static ferry_device *device;
static ferry_program *program;

static int open_device(void **state)
{
    (void)state;
    const ferry_source source = {"add.cl", "KERNEL void add(GLOBAL u32 *sums, GLOBAL u32 *more)\n"
                                           "{ sums[global_id(0)] += more[global_id(0)]; }"};
    return ferry_device_create(device_name, NULL, &device) != FERRY_OK ||
           fy_program_build(device, &source, 1, &program, "%s", "") != FERRY_OK;
}

static int close_device(void **state)
{
    (void)state;
    ferry_program_destroy(program);
    ferry_device_destroy(device);
    return 0;
}

static void add(const fy_call *call, const ferry_buffer *sums, const ferry_buffer *more)
{
    assert_ok(FY_LAUNCH(program, call->queue, "add", ITEMS / GROUP, GROUP, FERRY_BUFFER(sums),
                        FERRY_BUFFER(more)));
}

static void count_from(uint32_t first, uint32_t *items)
{
    for (uint32_t index = 0; index < ITEMS; index++)
        items[index] = first + index;
}

/* Adds the numbers from `first` on to `sums`. */
static void add_on(ferry_queue *queue, fy_guard *guard, const ferry_buffer *sums, uint32_t first)
{
    uint32_t items[ITEMS];
    count_from(first, items);
    fy_call call;
    ferry_buffer *more;
    assert_ok(fy_call_begin(&call, device, queue, guard));
    assert_ok(fy_call_constant(&call, items, BYTES, &more));
    memset(items, 0, BYTES);
    add(&call, sums, more);
    assert_ok(fy_call_end(&call, FERRY_OK));
}

static ferry_buffer *zeroes(void)
{
    ferry_buffer *buffer;
    assert_ok(ferry_buffer_create(device, BYTES, &buffer));
    assert_ok(ferry_buffer_write(buffer, 0, (uint32_t[ITEMS]){0}, BYTES));
    return buffer;
}

static void a_guard_orders_calls_on_different_queues(void **state)
{
    (void)state;
    enum {
        QUEUES = 12, /* more than a buffer can remember */
        CALLS = 300  /* whose constants fill a page */
    };
    ferry_queue *queues[QUEUES];
    for (int index = 0; index < QUEUES; index++)
        assert_ok(ferry_queue_create(device, &queues[index]));
    fy_guard guard;
    fy_guard_init(&guard);
    ferry_buffer *sums = zeroes();
    for (uint32_t turn = 0; turn < CALLS; turn++)
        add_on(queues[turn / 2 % QUEUES], &guard, sums, turn);

    uint32_t items[ITEMS];
    fy_call call;
    assert_ok(fy_call_begin(&call, device, NULL, &guard));
    assert_ok(fy_call_end(&call, fy_call_read(&call, items, sums, 0, BYTES)));
    for (uint32_t index = 0; index < ITEMS; index++)
        assert_int_equal(items[index], CALLS * index + CALLS * (CALLS - 1) / 2);
    ferry_buffer_destroy(sums);
    fy_guard_destroy(&guard, device);
    for (int index = 0; index < QUEUES; index++)
        ferry_queue_destroy(queues[index]);
}

static void a_guard_refuses_its_own_thread_and_stays_usable(void **state)
{
    (void)state;
    fy_guard guard;
    fy_call outer;
    fy_call inner;
    fy_guard_init(&guard);
    assert_ok(fy_call_begin(&outer, device, NULL, &guard));
    assert_outcome(fy_call_begin(&inner, device, NULL, &guard), FERRY_ERROR_UNSUPPORTED,
                   "callback");
    assert_ok(fy_call_end(&outer, FERRY_OK));
    assert_ok(fy_call_begin(&inner, device, NULL, &guard));
    assert_ok(fy_call_end(&inner, FERRY_OK));
    fy_guard_destroy(&guard, device);
}

/* Running sums of the rows of `input`. Each block reads its second half only when received. */
typedef struct running_sums {
    uint32_t input[BLOCKS][2 * ITEMS]; /* every other item */
    uint32_t output[BLOCKS][ITEMS];
    ferry_buffer *sums;
    ferry_buffer *results[FY_MAX_BLOCKS_IN_FLIGHT];
    int64_t fail_at;
    int64_t received;
} running_sums;

static ferry_status send_row(void *context, int64_t index, fy_call *block)
{
    running_sums *work = context;
    if (index == BLOCKS)
        return FERRY_END;
    ferry_array row = fy_array_packed(work->input[index], FERRY_UINT32, 1, (int64_t[]){ITEMS});
    row.strides[0] *= 2;
    ferry_array more;
    assert_ok(fy_call_input(block, &row, &more));
    if (index == work->fail_at)
        return FERRY_ERROR_LIMIT;
    add(block, work->sums, more.buffer);

    ferry_buffer **result = &work->results[index % FY_MAX_BLOCKS_IN_FLIGHT];
    assert_ok(fy_call_scratch(block, BYTES, result));
    assert_ok(ferry_queue_copy(block->queue, *result, 0, work->sums, 0, BYTES));
    return fy_call_read(block, work->output[index], *result, 0, BYTES / 2);
}

static ferry_status receive_row(void *context, int64_t index, fy_call *block)
{
    running_sums *work = context;
    assert_int_equal(index, work->received++);
    assert_int_equal(work->output[index][1], index + 1);
    return fy_call_read(block, work->output[index] + ITEMS / 2,
                        work->results[index % FY_MAX_BLOCKS_IN_FLIGHT], BYTES / 2, BYTES / 2);
}

static void stream_rows(int64_t in_flight, int64_t fail_at)
{
    static running_sums work;
    work = (running_sums){.sums = zeroes(), .fail_at = fail_at};
    for (int row = 0; row < BLOCKS; row++)
        for (uint32_t index = 0; index < ITEMS; index++)
            work.input[row][(size_t)2 * index] = index;
    fy_call call;
    uint32_t at_first = 1;
    assert_ok(fy_call_begin(&call, device, NULL, NULL));
    assert_ok(fy_call_read(&call, &at_first, work.sums, sizeof at_first, sizeof at_first));
    ferry_status status =
        fy_stream_blocks(&call, &(fy_blocks){send_row, receive_row, &work, in_flight});
    assert_int_equal(fy_call_end(&call, status), fail_at < BLOCKS ? FERRY_ERROR_LIMIT : FERRY_OK);
    assert_int_equal(at_first, fail_at < BLOCKS);
    assert_int_equal(work.received, fail_at);
    for (int row = 0; row < work.received; row++)
        for (uint32_t index = 0; index < ITEMS; index++)
            assert_int_equal(work.output[row][index], (row + 1) * index);
    ferry_buffer_destroy(work.sums);
}

static void blocks_run_in_order_and_may_read_more_when_received(void **state)
{
    (void)state;
    for (int64_t in_flight = 0; in_flight <= FY_MAX_BLOCKS_IN_FLIGHT; in_flight++)
        stream_rows(in_flight, BLOCKS);
}

static void blocks_before_a_failure_are_still_received(void **state)
{
    (void)state;
    stream_rows(0, 6);
}

static void packed_arrays_stand_in_for_others(void **state)
{
    (void)state;
    uint32_t items[ITEMS];
    uint32_t doubled[ITEMS];
    count_from(0, items);
    ferry_array reversed = fy_array_packed(&items[ITEMS - 1], FERRY_UINT32, 1, (int64_t[]){ITEMS});
    reversed.strides[0] = -4;
    ferry_array host = fy_array_packed(doubled, FERRY_UINT32, 1, reversed.shape);

    fy_call call;
    ferry_array as_given;
    ferry_array packed;
    ferry_array output;
    assert_ok(fy_call_begin(&call, device, NULL, NULL));
    assert_ok(fy_call_input(&call, &reversed, &as_given));
    assert_int_equal(as_given.strides[0], -4);
    assert_ok(fy_call_packed_input(&call, &as_given, 16, &packed));
    assert_ok(fy_call_output(&call, &host, &output));
    assert_ok(fy_call_copy(&call, &packed, &output));
    add(&call, output.buffer, packed.buffer);
    assert_ok(fy_call_end(&call, FERRY_OK));
    for (uint32_t index = 0; index < ITEMS; index++)
        assert_int_equal(doubled[index], 2 * (ITEMS - 1 - index));
}

int main(int argc, char **argv)
{
    if (argc > 1)
        device_name = argv[1];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_guard_orders_calls_on_different_queues),
        cmocka_unit_test(a_guard_refuses_its_own_thread_and_stays_usable),
        cmocka_unit_test(blocks_run_in_order_and_may_read_more_when_received),
        cmocka_unit_test(blocks_before_a_failure_are_still_received),
        cmocka_unit_test(packed_arrays_stand_in_for_others),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
