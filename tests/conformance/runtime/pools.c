/* Pools, pinned memory, events and shared devices. */
#include <math.h>
#include <string.h>

#include "harness.h"

enum {
    MEGABYTE = 1 << 20
};

static ferry_pool_counters pools_of(test *t)
{
    ferry_pool_counters counters = FERRY_EMPTY(ferry_pool_counters);
    CHECK_OK(ferry_device_get_pools(t->device, &counters));
    return counters;
}

/* Empties the pools and sets both their limits. Gives what `restore` takes. */
static ferry_pool_counters start_pools(test *t, int64_t limit)
{
    ferry_device_trim_pools(t->device);
    ferry_pool_counters before = pools_of(t);
    CHECK(before.device_idle_bytes == 0 && before.pinned_idle_bytes == 0);
    CHECK_OK(ferry_device_limit_pools(t->device, limit, limit));
    return before;
}

static void restore(test *t, ferry_pool_counters before)
{
    CHECK_OK(
        ferry_device_limit_pools(t->device, before.device_limit_bytes, before.pinned_limit_bytes));
}

static void check_filled(const ferry_buffer *buffer, uint8_t value)
{
    int64_t bytes = ferry_buffer_bytes(buffer);
    uint8_t *read = test_alloc(bytes, 1);
    CHECK_OK(ferry_buffer_read(buffer, 0, read, bytes));
    CHECK(read[0] == value && !memcmp(read, read + 1, bytes - 1));
}

KERNEL_TEST(runtime_pools_serve_a_second_round_without_the_driver)
{
    ferry_pool_counters before = start_pools(t, 8 * MEGABYTE);
    ferry_pool_counters after[2];
    for (int round = 0; round < 2; round++) {
        ferry_buffer *buffer;
        ferry_pinned *pinned;
        ferry_queue *queue;
        CHECK_OK(ferry_buffer_create(t->device, 70000 + round, &buffer));
        CHECK_OK(ferry_pinned_create(t->device, 70000 - round, &pinned));
        CHECK_OK(ferry_queue_create(t->device, &queue));
        CHECK_OK(ferry_queue_fill(queue, buffer, 0, 7, 70000 + round));
        check_filled(buffer, 7);
        CHECK(pools_of(t).device_used_bytes >= before.device_used_bytes + 70000);
        ferry_queue_destroy(queue);
        ferry_pinned_destroy(pinned);
        ferry_buffer_destroy(buffer);
        after[round] = pools_of(t);
    }
    CHECK(after[0].device_allocations == before.device_allocations + 1);
    CHECK(after[0].pinned_allocations > before.pinned_allocations);
    CHECK(after[0].device_used_bytes == before.device_used_bytes);
    CHECK(!memcmp(&after[0], &after[1], sizeof after[0]));
    restore(t, before);
}

KERNEL_TEST(runtime_pools_keep_to_their_limits)
{
    enum {
        HELD = 6,
        LIMIT = MEGABYTE / 8
    };
    ferry_pool_counters before = start_pools(t, LIMIT);
    ferry_buffer *buffers[HELD] = {0};
    ferry_pinned *pinned[HELD] = {0};
    int64_t most_idle = 0;
    int turns = t->small ? 24 : 200;
    for (int turn = 0; turn < turns + HELD; turn++) {
        int which = turn < turns ? (int)rng_between(&t->rng, 0, HELD - 1) : turn - turns;
        ferry_buffer_destroy(buffers[which]);
        ferry_pinned_destroy(pinned[which]);
        ferry_pool_counters now = pools_of(t);
        CHECK(now.device_idle_bytes <= LIMIT && now.pinned_idle_bytes <= LIMIT);
        most_idle = now.device_idle_bytes > most_idle ? now.device_idle_bytes : most_idle;
        int64_t bytes = rng_between(&t->rng, 0, 3 * LIMIT / 2);
        if (turn < turns) {
            CHECK_OK(ferry_buffer_create(t->device, bytes, &buffers[which]));
            CHECK_OK(ferry_pinned_create(t->device, bytes, &pinned[which]));
        }
    }
    CHECK(most_idle > 0);

    CHECK_OK(ferry_device_limit_pools(t->device, 0, 0));
    ferry_pool_counters after = pools_of(t);
    CHECK(after.device_idle_bytes == 0 && after.pinned_idle_bytes == 0);
    CHECK(after.device_used_bytes == before.device_used_bytes);
    CHECK(after.pinned_used_bytes == before.pinned_used_bytes);
    CHECK_FAILS(ferry_device_limit_pools(t->device, 0, -1), FERRY_ERROR_ARGUMENT, "pinned_bytes");
    restore(t, before);
}

/* The test driver runs a queue only when something waits for it, so the first fill comes last. */
KERNEL_TEST(runtime_buffer_may_be_destroyed_while_work_on_it_is_queued)
{
    enum {
        BYTES = 5000
    };
    ferry_pool_counters before = start_pools(t, 8 * MEGABYTE);
    for (int foreign = 0; foreign < 2; foreign++) {
        ferry_queue *late;
        ferry_queue *prompt;
        ferry_buffer *dropped;
        ferry_buffer *seen;
        ferry_buffer *next;
        CHECK_OK(ferry_queue_create(t->device, &late));
        CHECK_OK(ferry_queue_create(t->device, &prompt));
        CHECK_OK(ferry_buffer_create(t->device, BYTES, &dropped));
        seen = dropped;
        if (foreign) /* Ferry cannot tell that this is its own memory */
            CHECK_OK(ferry_buffer_wrap(t->device, ferry_buffer_native(dropped), BYTES, &seen));
        CHECK_OK(ferry_queue_fill(late, seen, 0, 1, BYTES));
        if (foreign) {
            CHECK_OK(ferry_queue_hold(late, dropped));
            ferry_buffer_destroy(seen);
        }
        ferry_buffer_destroy(dropped);

        CHECK_OK(ferry_buffer_create(t->device, BYTES, &next));
        CHECK_OK(ferry_queue_fill(prompt, next, 0, 2, BYTES));
        ferry_queue_destroy(prompt);
        ferry_queue_destroy(late);
        check_filled(next, 2);
        ferry_buffer_destroy(next);
    }
    restore(t, before);
}

TEST(runtime_pinned_memory_travels_with_no_staging)
{
    enum {
        ROWS = 7,
        ROW_BYTES = 10001,
        PITCH = ROW_BYTES + 20
    };
    ferry_pool_counters before = start_pools(t, 8 * MEGABYTE);
    ferry_pinned *pinned[2];
    ferry_array views[2];
    for (int side = 0; side < 2; side++) {
        CHECK_OK(ferry_pinned_create(t->device, ROWS * PITCH + 1, &pinned[side]));
        uint8_t *data = ferry_pinned_data(pinned[side]);
        CHECK((uintptr_t)data % 64 == 0);
        for (int at = 0; at <= ROWS * PITCH; at++)
            data[at] = side ? 0 : (uint8_t)(rng_next(&t->rng) | 1);
        views[side] = (ferry_array){.data = data + 1,
                                    .type = FERRY_UINT8,
                                    .rank = 2,
                                    .shape = {ROWS, ROW_BYTES},
                                    .strides = {PITCH, 1}};
    }
    int64_t allocations = pools_of(t).pinned_allocations;
    ferry_array resident = {
        .offset = 2 * ROW_BYTES + 3, .type = FERRY_UINT8, .rank = 2, .shape = {ROWS, ROW_BYTES}};
    CHECK_OK(ferry_buffer_create(t->device, 2 * ROWS * ROW_BYTES, &resident.buffer));
    CHECK_OK(ferry_array_copy(&views[0], &resident));
    CHECK_OK(ferry_array_copy(&resident, &views[1]));
    CHECK(pools_of(t).pinned_allocations == allocations);
    const uint8_t *sent = views[0].data;
    const uint8_t *returned = views[1].data;
    for (int at = 0; at < ROWS * PITCH; at++)
        CHECK(returned[at] == (at % PITCH < ROW_BYTES ? sent[at] : 0));

    ferry_buffer_destroy(resident.buffer);
    for (int side = 0; side < 2; side++)
        ferry_pinned_destroy(pinned[side]);
    CHECK_FAILS(ferry_pinned_create(t->device, -1, pinned), FERRY_ERROR_ARGUMENT, "negative");
    CHECK_FAILS(ferry_pinned_create(t->device, INT64_MAX, pinned), FERRY_ERROR_LIMIT, "limit");
    restore(t, before);
}

TEST(runtime_event_orders_a_queue_and_outlives_its_own)
{
    enum {
        BYTES = 3000
    };
    ferry_buffer *owner;
    ferry_buffer *source;
    ferry_buffer *target;
    ferry_queue *first;
    ferry_queue *second;
    ferry_event *filled;
    ferry_event *copied;
    CHECK_OK(ferry_buffer_create(t->device, BYTES, &owner));
    CHECK_OK(ferry_buffer_wrap(t->device, ferry_buffer_native(owner), BYTES, &source));
    CHECK_OK(ferry_buffer_create(t->device, BYTES, &target));
    CHECK_OK(ferry_queue_create(t->device, &first));
    CHECK_OK(ferry_queue_create(t->device, &second));
    CHECK_OK(ferry_queue_fill(first, source, 0, 9, BYTES));
    CHECK_OK(ferry_event_create(first, &filled));
    CHECK_OK(ferry_queue_wait_event(second, filled));
    CHECK_OK(ferry_queue_copy(second, target, 0, source, 0, BYTES));
    CHECK_OK(ferry_event_create(second, &copied));

    ferry_status status;
    while ((status = ferry_event_wait(copied, 0)) == FERRY_AGAIN)
        continue;
    CHECK_OK(status);
    CHECK_OK(ferry_event_wait(filled, 0));
    check_filled(target, 9);
    ferry_queue_destroy(first);
    ferry_queue_destroy(second);
    CHECK_OK(ferry_event_wait(copied, FERRY_FOREVER));
    CHECK_FAILS(ferry_event_wait(copied, NAN), FERRY_ERROR_ARGUMENT, "timeout");
    ferry_event_destroy(filled);
    ferry_event_destroy(copied);
    ferry_buffer_destroy(source);
    ferry_buffer_destroy(owner);
    ferry_buffer_destroy(target);
}

TEST(runtime_shared_device_is_opened_once_for_each_name_and_thread_count)
{
    ferry_device *first;
    ferry_device *again;
    ferry_device *wider;
    ferry_device *later;
    CHECK_OK(ferry_device_share(t->info.name, 3, &first));
    CHECK_OK(ferry_device_share(t->info.name, 3, &again));
    CHECK_OK(ferry_device_share(t->info.name, 4, &wider));
    CHECK(again == first && wider != first);
    ferry_device_destroy(again);
    ferry_device_destroy(wider);

    ferry_device_unshare_all();
    ferry_device_info info = FERRY_EMPTY(ferry_device_info);
    CHECK_OK(ferry_device_get_info(first, &info));
    CHECK(info.threads == 3 && !strcmp(info.name, t->info.name));
    CHECK_OK(ferry_device_share(t->info.name, 3, &later));
    CHECK(later != first);
    ferry_device_destroy(later);
    ferry_device_destroy(first);
    ferry_device_unshare_all();
    CHECK_FAILS(ferry_device_share("abacus", 0, &first), FERRY_ERROR_ARGUMENT, "abacus");
}

/* On CUDA and "cpu" a buffer is an address, so another library's may start at any byte. */
TEST_WHERE(runtime_array_at_any_address_is_copied_or_refused, strncmp(t->info.name, "opencl", 6))
{
    enum {
        SIDE = 7,
        BYTES = 8 * SIDE * SIDE
    };
    ferry_buffer *owner;
    CHECK_OK(ferry_buffer_create(t->device, BYTES + 16, &owner));
    for (int skew = 0; skew < 16; skew++) {
        test_describe("%d bytes in", skew);
        float written[SIDE][SIDE][2];
        float read[SIDE][SIDE][2];
        for (int at = 0; at < 2 * SIDE * SIDE; at++)
            written[at / 2 / SIDE][at / 2 % SIDE][at % 2] = (float)(at + skew);
        ferry_array host = {.data = read, .type = FERRY_CF32, .rank = 2, .shape = {SIDE, SIDE}};
        ferry_array turned = {
            .type = FERRY_CF32, .rank = 2, .shape = {SIDE, SIDE}, .strides = {8, 8 * SIDE}};
        CHECK_OK(ferry_buffer_wrap(t->device, (char *)ferry_buffer_native(owner) + skew, BYTES,
                                   &turned.buffer));
        CHECK_OK(ferry_buffer_write(turned.buffer, 0, written, BYTES));
        ferry_array packed;
        if (skew % 4 != 0) {
            CHECK_FAILS(ferry_array_upload(t->device, &turned, &packed), FERRY_ERROR_ARGUMENT,
                        "aligned to 4");
        } else {
            CHECK_OK(ferry_array_upload(t->device, &turned, &packed));
            CHECK_OK(ferry_array_copy(&packed, &host));
            for (int at = 0; at < 2 * SIDE * SIDE; at++)
                CHECK(read[at / 2 % SIDE][at / 2 / SIDE][at % 2] == (float)(at + skew));
            ferry_buffer_destroy(packed.buffer);
        }
        ferry_buffer_destroy(turned.buffer);
    }
    ferry_buffer_destroy(owner);
}
