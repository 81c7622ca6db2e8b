/* Buffers, queues and resident arrays. */
#include <string.h>

#include "harness.h"

static uint8_t *random_bytes(test *t, int64_t count)
{
    uint8_t *bytes = test_alloc(count, 1);
    for (int64_t i = 0; i < count; i += 8)
        memcpy(bytes + i, &(uint64_t){rng_next(&t->rng)}, count - i < 8 ? count - i : 8);
    return bytes;
}

TEST(runtime_buffer_returns_what_was_written)
{
    /* The last is more than all the staging memory that may be in flight. */
    const int64_t sizes[] = {0, 1, 4095, 4097, 70001, (41 << 20) + 13};
    for (int i = 0; i < (t->small ? 5 : 6); i++) {
        test_describe("%lld bytes", (long long)sizes[i]);
        const uint8_t *written = random_bytes(t, sizes[i]);
        uint8_t *read = test_alloc(sizes[i], 1);
        ferry_buffer *buffer;
        CHECK_OK(ferry_buffer_create(t->device, sizes[i] + 7, &buffer));
        CHECK_OK(ferry_buffer_write(buffer, 7, written, sizes[i]));
        CHECK_OK(ferry_buffer_read(buffer, 7, read, sizes[i]));
        CHECK(!memcmp(written, read, sizes[i]));
        ferry_buffer_destroy(buffer);
    }
}

TEST(runtime_buffer_refuses_ranges_outside_it)
{
    uint8_t bytes[32] = {0};
    ferry_buffer *buffer;
    CHECK_FAILS(ferry_buffer_create(t->device, -1, &buffer), FERRY_ERROR_ARGUMENT, "negative");
    CHECK_FAILS(ferry_buffer_create(t->device, INT64_MAX, &buffer), FERRY_ERROR_LIMIT, "limit");
    CHECK(buffer == NULL);
    CHECK_OK(ferry_buffer_create(t->device, 16, &buffer));
    CHECK_FAILS(ferry_buffer_write(buffer, 1, bytes, 16), FERRY_ERROR_ARGUMENT, "outside");
    CHECK_FAILS(ferry_buffer_read(buffer, -1, bytes, 1), FERRY_ERROR_ARGUMENT, "outside");
    CHECK_FAILS(ferry_buffer_read(buffer, INT64_MAX, bytes, 2), FERRY_ERROR_ARGUMENT, "outside");
    CHECK_FAILS(ferry_buffer_read(NULL, 0, bytes, 1), FERRY_ERROR_ARGUMENT, "NULL");
    ferry_buffer_destroy(buffer);
}

TEST(runtime_buffer_wraps_foreign_memory_and_outlives_its_device_handle)
{
    const uint8_t *written = random_bytes(t, 100);
    ferry_buffer *owner;
    CHECK_OK(ferry_buffer_create(t->device, 100, &owner));

    ferry_device *second;
    ferry_buffer *wrapped;
    void *native = ferry_buffer_native(owner);
    CHECK_OK(ferry_device_create(t->info.name, &t->device_options, &second));
    if (t->info.runs_kernels)
        CHECK_FAILS(ferry_buffer_wrap(second, native, 1 << 30, &wrapped), FERRY_ERROR_ARGUMENT,
                    "holds");
    CHECK_OK(ferry_buffer_wrap(second, native, 100, &wrapped));
    ferry_device_destroy(second);
    CHECK_OK(ferry_buffer_write(wrapped, 0, written, 100));
    ferry_buffer_destroy(wrapped);

    uint8_t read[100];
    CHECK_OK(ferry_buffer_read(owner, 0, read, 100));
    CHECK(!memcmp(written, read, 100));
    ferry_buffer_destroy(owner);
}

TEST(runtime_queue_waits_for_a_foreign_queue)
{
    enum {
        BYTES = 4000
    };
    ferry_buffer *source;
    ferry_buffer *target;
    ferry_queue *theirs;
    ferry_queue *wrapped;
    ferry_queue *ours;
    CHECK_OK(ferry_buffer_create(t->device, BYTES, &source));
    CHECK_OK(ferry_buffer_create(t->device, BYTES, &target));
    CHECK_OK(ferry_queue_create(t->device, &theirs));
    CHECK_OK(ferry_queue_wrap(t->device, ferry_queue_native(theirs), &wrapped));
    CHECK_OK(ferry_queue_create(t->device, &ours));

    CHECK_OK(ferry_queue_fill(theirs, source, 0, 1, BYTES));
    CHECK_OK(ferry_queue_fill(theirs, source, 3, 2, 1001));
    CHECK_OK(ferry_queue_wait(ours, wrapped));
    CHECK_OK(ferry_queue_copy(ours, target, 1, source, 0, BYTES - 1));
    CHECK_FAILS(ferry_queue_copy(ours, source, 0, source, 5, 6), FERRY_ERROR_ARGUMENT, "overlap");
    CHECK_OK(ferry_queue_finish(ours));

    uint8_t read[BYTES - 1];
    CHECK_OK(ferry_buffer_read(target, 1, read, BYTES - 1));
    for (int i = 0; i < BYTES - 1; i++)
        CHECK(read[i] == (i >= 3 && i < 1004 ? 2 : 1));
    ferry_queue_destroy(wrapped);
    ferry_queue_destroy(theirs);
    ferry_queue_destroy(ours);
    ferry_buffer_destroy(source);
    ferry_buffer_destroy(target);
}

/* An array of the given shape with its axes in a random order, some reversed and some with gaps,
 * inside `bytes` of random memory. */
typedef struct scrambled {
    ferry_array array;
    uint8_t *memory;
    int64_t bytes;
    int64_t first;
} scrambled;

static scrambled scramble(test *t, const ferry_array *like)
{
    scrambled made = {.array = *like, .bytes = ferry_type_bytes(like->type)};
    int start = (int)rng_between(&t->rng, 0, 5);
    bool backwards = rng_between(&t->rng, 0, 1);
    for (int i = 0; i < like->rank; i++) {
        int axis = (start + (backwards ? like->rank - 1 - i : i)) % like->rank;
        int64_t stride = made.bytes * (rng_between(&t->rng, 0, 4) ? 1 : 2);
        bool reversed = rng_between(&t->rng, 0, 4) == 0;
        made.array.strides[axis] = reversed ? -stride : stride;
        made.first += reversed ? stride * (like->shape[axis] - 1) : 0;
        made.bytes = stride * like->shape[axis];
    }
    made.memory = random_bytes(t, made.bytes);
    made.array.data = made.memory + made.first;
    return made;
}

static void move_to_device(test *t, scrambled *array)
{
    CHECK_OK(ferry_buffer_create(t->device, array->bytes, &array->array.buffer));
    CHECK_OK(ferry_buffer_write(array->array.buffer, 0, array->memory, array->bytes));
    array->array.data = NULL;
    array->array.offset = array->first;
}

static int64_t offset_of(const scrambled *in, int64_t element)
{
    int64_t offset = in->first;
    for (int axis = 0; axis < in->array.rank; element /= in->array.shape[axis++])
        offset += element % in->array.shape[axis] * in->array.strides[axis];
    return offset;
}

static void check_copy(test *t, const ferry_array *like, bool from_device, bool to_device)
{
    scrambled source = scramble(t, like);
    scrambled target = scramble(t, like);
    uint8_t *expected = memcpy(test_alloc(target.bytes, 1), target.memory, target.bytes);
    int64_t count = 1;
    for (int axis = 0; axis < like->rank; axis++)
        count *= like->shape[axis];
    for (int64_t i = 0; i < count; i++)
        memcpy(expected + offset_of(&target, i), source.memory + offset_of(&source, i),
               ferry_type_bytes(like->type));

    if (from_device)
        move_to_device(t, &source);
    if (to_device)
        move_to_device(t, &target);
    CHECK_OK(ferry_array_copy(&source.array, &target.array));
    if (to_device)
        CHECK_OK(ferry_buffer_read(target.array.buffer, 0, target.memory, target.bytes));
    CHECK(!memcmp(target.memory, expected, target.bytes));
    ferry_buffer_destroy(source.array.buffer);
    ferry_buffer_destroy(target.array.buffer);
}

TEST(runtime_array_copies_between_any_strides_and_places)
{
    const ferry_type types[] = {FERRY_UINT8, FERRY_UINT16, FERRY_FLOAT32, FERRY_CF32};
    for (int round = 0; round < (t->small ? 40 : 400); round++) {
        test_describe("round %d", round);
        ferry_array like = {.type = types[round / 4 % 4], .rank = (int)rng_between(&t->rng, 0, 4)};
        for (int axis = 0; axis < like.rank; axis++)
            like.shape[axis] = test_awkward_size(t, 9);
        check_copy(t, &like, round & 1, round & 2);
    }
}

/* These cross in the host's order, and the device changes their layout. The last takes two chunks.
 */
TEST(runtime_large_array_copies_between_any_strides_and_places)
{
    const ferry_array likes[] = {
        {.type = FERRY_CF32, .rank = 2, .shape = {131, 127}},
        {.type = FERRY_UINT8, .rank = 4, .shape = {5, 301, 257, 3}},
        {.type = FERRY_UINT16, .rank = 3, .shape = {3, 2, 100003}},
        {.type = FERRY_FLOAT64, .rank = 2, .shape = {1051, 1049}},
    };
    for (int round = 1; round < (t->small ? 3 : 16); round++) {
        test_describe("round %d", round);
        check_copy(t, &likes[round / 4], round & 1, round & 2);
    }
}

TEST(runtime_array_upload_packs_its_source)
{
    int16_t columns[] = {1, 4, 2, 5, 3, 6};
    ferry_array source = {
        .data = columns, .type = FERRY_INT16, .rank = 2, .shape = {2, 3}, .strides = {2, 4}};
    ferry_array resident;
    int16_t rows[6];
    CHECK_OK(ferry_array_upload(t->device, &source, &resident));
    CHECK_OK(ferry_buffer_read(resident.buffer, 0, rows, sizeof rows));
    CHECK(!memcmp(rows, (int16_t[]){1, 2, 3, 4, 5, 6}, sizeof rows));

    ferry_array repeated = {
        .data = columns, .type = FERRY_INT16, .rank = 2, .shape = {2, 3}, .literal_strides = true};
    CHECK_OK(ferry_array_copy(&repeated, &resident));
    CHECK_OK(ferry_buffer_read(resident.buffer, 0, rows, sizeof rows));
    CHECK(!memcmp(rows, (int16_t[]){1, 1, 1, 1, 1, 1}, sizeof rows));
    ferry_buffer_destroy(resident.buffer);
}

TEST(runtime_array_that_is_malformed_is_named)
{
    float memory[8] = {0};
    const ferry_array good = {.data = memory, .type = FERRY_FLOAT32, .rank = 1, .shape = {4}};
    ferry_array bad = good;
    bad.type = 0;
    CHECK_FAILS(ferry_array_copy(&bad, &good), FERRY_ERROR_ARGUMENT, "source: 0 is not");
    bad = good;
    bad.shape[0] = -1;
    CHECK_FAILS(ferry_array_copy(&good, &bad), FERRY_ERROR_ARGUMENT, "target: axis 0");
    bad.shape[0] = INT64_MAX / 2;
    CHECK_FAILS(ferry_array_copy(&bad, &good), FERRY_ERROR_LIMIT, "63 bits");
    bad.shape[0] = 3;
    CHECK_FAILS(ferry_array_copy(&bad, &good), FERRY_ERROR_ARGUMENT, "differ in shape");
    bad = good;
    bad.strides[0] = 6;
    CHECK_FAILS(ferry_array_copy(&bad, &good), FERRY_ERROR_ARGUMENT, "aligned");

    CHECK_OK(ferry_array_upload(t->device, &good, &bad));
    bad.strides[0] = -4;
    CHECK_FAILS(ferry_array_copy(&bad, &good), FERRY_ERROR_ARGUMENT, "outside");
    ferry_buffer_destroy(bad.buffer);
}
