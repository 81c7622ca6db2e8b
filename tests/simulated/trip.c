/* What the trip costs on a simulated H100: waits, pools and staging. */
#include <math.h>

#include "device/program.h"
#include "simulated/machine.h"
#include "support/unit.h"

#define MEGABYTE ((int64_t)1 << 20)

static ferry_device *device;
static ferry_program *program;
static ferry_queue *queue;

static int open_device(void **state)
{
    (void)state;
    machine = machine_h100;
    machine.item_rate = 1e6;
    return ferry_device_create("sim", &FERRY_INIT(ferry_device_options, .threads = 16), &device) ||
           fy_program_build(device, &(ferry_source){"any.cl", ""}, 1, &program, "%s", "") ||
           ferry_queue_create(device, &queue);
}

static int close_device(void **state)
{
    (void)state;
    ferry_queue_destroy(queue);
    ferry_program_destroy(program);
    ferry_device_destroy(device);
    return 0;
}

static ferry_status queue_kernel(ferry_queue *on, double seconds)
{
    int64_t items = llround(seconds * machine.item_rate);
    return ferry_program_launch(program, on,
                                &FERRY_INIT(ferry_launch, .kernel = "any", .groups = {items}));
}

static void a_wait_ends_soon_after_the_work_although_callbacks_are_late(void **state)
{
    (void)state;
    machine.callback_period = 20e-3;
    for (int doublings = 0; doublings < 20; doublings++) {
        double seconds = ldexp(3e-6, doublings);
        double start = clock_now();
        machine_calls.polls = 0;
        assert_ok(queue_kernel(queue, seconds));
        assert_ok(ferry_queue_finish(queue));
        double nap = seconds < 400e-6 ? 0 : fmin(seconds / 16, 2e-3);
        assert_between(clock_now() - start - seconds, 0, nap + 12e-6);
        assert_between(machine_calls.polls, 1, 80 + seconds / 2e-3);
    }
}

static void a_wait_for_an_event_keeps_to_its_time_limit(void **state)
{
    (void)state;
    ferry_event *event;
    assert_ok(queue_kernel(queue, 1));
    assert_ok(ferry_event_create(queue, &event));
    double start = clock_now();
    assert_outcome(ferry_event_wait(event, 0), FERRY_AGAIN, "not finished");
    assert_between(clock_now() - start, 0, 2e-6);
    assert_outcome(ferry_event_wait(event, 0.3), FERRY_AGAIN, "not finished");
    assert_near(clock_now() - start, 0.3, 1e-4);
    assert_ok(ferry_event_wait(event, 5));
    assert_near(clock_now() - start, 1, 3e-3);
    ferry_event_destroy(event);
}

static ferry_status stage(void *user, ferry_block *block)
{
    (void)user;
    return queue_kernel(block->queue, 1e-3);
}

static void an_idle_pipeline_never_polls(void **state)
{
    (void)state;
    ferry_pipeline *pipeline;
    ferry_slot slot;
    assert_ok(ferry_pipeline_create(device, &FERRY_INIT(ferry_pipeline_options, .stage = stage),
                                    &pipeline));
    assert_ok(ferry_pipeline_acquire(pipeline, 0, &slot));
    assert_ok(ferry_pipeline_submit(pipeline, 0, 0));
    assert_ok(ferry_pipeline_receive(pipeline, FERRY_FOREVER, &slot));
    assert_ok(ferry_pipeline_release(pipeline));
    machine_calls.polls = 0;
    assert_outcome(ferry_pipeline_receive(pipeline, 60, &slot), FERRY_AGAIN, "");
    assert_int_equal(machine_calls.polls, 0);
    ferry_pipeline_destroy(pipeline);
}

/* The time of a second trip up and a second trip down, each in a buffer of its own. */
static void time_trips(const ferry_array *host, double seconds[2])
{
    for (int round = 0; round < 2; round++) {
        ferry_array resident;
        double start = clock_now();
        assert_ok(ferry_array_upload(device, host, &resident));
        seconds[0] = clock_now() - start;
        assert_ok(ferry_array_copy(&resident, host));
        ferry_buffer_destroy(resident.buffer);
        seconds[1] = clock_now() - start - seconds[0];
    }
}

static void warm_copies_do_not_wait_for_another_librarys_kernel(void **state)
{
    (void)state;
    static char bytes[1000];
    ferry_array host = {.data = bytes, .type = FERRY_UINT8, .rank = 1, .shape = {sizeof bytes}};
    double seconds[2];
    time_trips(&host, seconds);
    double start = clock_now();
    machine_start_stranger(1);
    time_trips(&host, seconds);
    assert_between(clock_now() - start, 0, 100e-6);
    ferry_device_trim_pools(device);
    assert_between(clock_now() - start, 1, 1.01);
}

static void pageable_arrays_go_at_the_pools_speed_and_pinned_ones_at_the_buss(void **state)
{
    (void)state;
    const int64_t bytes = 256 * MEGABYTE;
    double seconds[2];
    ferry_array host = {.type = FERRY_FLOAT32, .rank = 2, .shape = {8192, 8192}};
    host.data = malloc(bytes);
    time_trips(&host, seconds);
    for (int way = 0; way < 2; way++)
        assert_between((double)bytes / seconds[way], 19e9, 21.2e9);

    /* The device transposes, so the host still copies whole runs. */
    machine.item_rate = 1e11;
    host.strides[0] = 4;
    host.strides[1] = 4 * host.shape[0];
    machine_calls.launches = 0;
    time_trips(&host, seconds);
    assert_true(machine_calls.launches > 0);
    for (int way = 0; way < 2; way++)
        assert_between((double)bytes / seconds[way], 17e9, 21.2e9);
    free(host.data);

    ferry_pinned *pinned;
    assert_ok(ferry_pinned_create(device, bytes, &pinned));
    time_trips(
        &(ferry_array){
            .data = ferry_pinned_data(pinned), .type = FERRY_UINT8, .rank = 1, .shape = {bytes}},
        seconds);
    assert_near((double)bytes / seconds[0], machine.upload_rate, 0.07);
    assert_near((double)bytes / seconds[1], machine.download_rate, 0.07);
    ferry_pinned_destroy(pinned);
}

static void pools_are_emptied_before_an_allocation_fails(void **state)
{
    (void)state;
    machine.memory_bytes = 100 * MEGABYTE;
    ferry_buffer *buffer;
    ferry_buffer *another;
    assert_ok(ferry_buffer_create(device, 60 * MEGABYTE, &buffer));
    assert_ok(queue_kernel(queue, 0.5));
    assert_ok(ferry_queue_fill(queue, buffer, 0, 0, 1));
    ferry_buffer_destroy(buffer);

    /* Rounded up, as the pool would have it, this would not fit even then. */
    assert_ok(ferry_buffer_create(device, 97 * MEGABYTE, &buffer));
    assert_outcome(ferry_buffer_create(device, 4 * MEGABYTE, &another), FERRY_ERROR_MEMORY,
                   "out of memory");
    ferry_buffer_destroy(buffer);
}

static ferry_pool_counters pools(void)
{
    ferry_pool_counters counters = FERRY_EMPTY(ferry_pool_counters);
    assert_ok(ferry_device_get_pools(device, &counters));
    return counters;
}

static void a_free_beyond_the_limit_does_not_wait_for_queued_work(void **state)
{
    (void)state;
    assert_ok(ferry_device_limit_pools(device, MEGABYTE, MEGABYTE));
    ferry_buffer *busy;
    ferry_buffer *unused;
    ferry_pinned *pinned;
    assert_ok(ferry_buffer_create(device, 2 * MEGABYTE, &busy));
    assert_ok(ferry_buffer_create(device, 2 * MEGABYTE, &unused));
    assert_ok(ferry_pinned_create(device, 2 * MEGABYTE, &pinned));
    assert_ok(queue_kernel(queue, 1));
    assert_ok(ferry_queue_fill(queue, busy, 0, 0, 1));

    double start = clock_now();
    ferry_buffer_destroy(unused);
    ferry_buffer_destroy(busy);
    ferry_pinned_destroy(pinned);
    assert_between(clock_now() - start, 0, 100e-6);
    assert_int_equal(pools().device_idle_bytes + pools().pinned_idle_bytes, 0);
    assert_int_equal(pools().device_used_bytes + pools().pinned_used_bytes, 6 * MEGABYTE);
    assert_ok(ferry_queue_finish(queue));
    assert_int_equal(pools().device_used_bytes + pools().pinned_used_bytes, 0);

    assert_ok(ferry_buffer_create(device, 2 * MEGABYTE, &unused));
    ferry_buffer_destroy(unused);
    assert_int_equal(pools().device_used_bytes, 0);
}

static void memory_beyond_the_limit_does_not_pile_up_on_a_busy_device(void **state)
{
    (void)state;
    assert_ok(ferry_device_limit_pools(device, MEGABYTE, MEGABYTE));
    for (int round = 0; round < 3; round++) {
        ferry_buffer *buffer;
        assert_ok(ferry_buffer_create(device, 2 * MEGABYTE, &buffer));
        assert_ok(queue_kernel(queue, 1));
        assert_ok(ferry_queue_fill(queue, buffer, 0, 0, 1));
        ferry_buffer_destroy(buffer);
        assert_int_equal(pools().device_used_bytes, 2 * MEGABYTE);
    }
}

/* The array is transposed, so its trips need scratch on the device as well as staging. */
static void what_a_caller_frees_does_not_push_a_calls_memory_out_of_the_pools(void **state)
{
    (void)state;
    const int64_t limit = 64 * MEGABYTE;
    assert_ok(ferry_device_limit_pools(device, limit, limit));
    ferry_array host = {
        .type = FERRY_UINT8, .rank = 2, .shape = {4096, 4096}, .strides = {1, 4096}};
    host.data = malloc(16 * MEGABYTE);
    machine.item_rate = 1e11;
    ferry_array resident;
    assert_ok(ferry_array_upload(device, &host, &resident));
    for (int64_t bytes = limit / 4; bytes <= limit; bytes += limit / 4) {
        ferry_buffer *buffer;
        ferry_pinned *pinned;
        assert_ok(ferry_buffer_create(device, bytes, &buffer));
        assert_ok(ferry_pinned_create(device, bytes, &pinned));
        ferry_buffer_destroy(buffer);
        ferry_pinned_destroy(pinned);
        ferry_pool_counters before = pools();
        assert_true(before.device_idle_bytes <= limit && before.pinned_idle_bytes <= limit);
        assert_ok(ferry_array_copy(&host, &resident));
        assert_int_equal(pools().device_allocations, before.device_allocations);
        assert_int_equal(pools().pinned_allocations, before.pinned_allocations);
    }
    ferry_buffer_destroy(resident.buffer);
    free(host.data);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_device, close_device)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_wait_ends_soon_after_the_work_although_callbacks_are_late),
        TEST(a_wait_for_an_event_keeps_to_its_time_limit),
        TEST(an_idle_pipeline_never_polls),
        TEST(warm_copies_do_not_wait_for_another_librarys_kernel),
        TEST(pageable_arrays_go_at_the_pools_speed_and_pinned_ones_at_the_buss),
        TEST(pools_are_emptied_before_an_allocation_fails),
        TEST(a_free_beyond_the_limit_does_not_wait_for_queued_work),
        TEST(memory_beyond_the_limit_does_not_pile_up_on_a_busy_device),
        TEST(what_a_caller_frees_does_not_push_a_calls_memory_out_of_the_pools),
    };
    setenv("FERRY_CACHE_DIR", "", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
