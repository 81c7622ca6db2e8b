/* What is over a documented limit is refused before memory is taken for it. */
#include "large.h"

/* With the address space capped, allocating first would fail as a lack of memory instead. */
#define CHECK_REFUSED(call, status, words)   \
    do {                                     \
        address_space_cap(16 * MEGABYTE);    \
        ferry_status status_ = (call);       \
        address_space_lift();                \
        CHECK_FAILS(status_, status, words); \
    } while (0)

#define CHECK_OVER_LIMIT(call, words) CHECK_REFUSED(call, FERRY_ERROR_LIMIT, words)

/* One zero on the device, repeated to any shape. The caller destroys the buffer. */
static ferry_array resident_zero(test *t)
{
    ferry_array zero = {.data = &(double){0}, .type = FERRY_FLOAT64};
    ferry_array resident;
    CHECK_OK(ferry_array_upload(t->device, &zero, &resident));
    return resident;
}

static ferry_array repeated(const ferry_array *zero, ferry_type type, int64_t rows, int64_t columns)
{
    return (ferry_array){.buffer = zero->buffer,
                         .type = type,
                         .rank = columns > 0 ? 2 : 1,
                         .shape = {rows, columns},
                         .literal_strides = true};
}

TEST_ON_BOTH(limits_of_tiles_are_checked_first)
{
    ferry_array zero = resident_zero(t);
    ferry_image_set *set;
    CHECK_OK(ferry_image_set_create(t->device, NULL, &set));
    ferry_array too_wide = repeated(&zero, FERRY_UINT8, 1, TWO_TO_31);
    ferry_array too_high = repeated(&zero, FERRY_UINT8, TWO_TO_31, 1);
    ferry_array largest = repeated(&zero, FERRY_UINT8, INT32_MAX, INT32_MAX);
    CHECK_OVER_LIMIT(ferry_image_set_add(set, &too_wide), "limit of 2147483647");
    CHECK_OVER_LIMIT(ferry_image_set_add(set, &too_high), "limit of 2147483647");
    CHECK_OVER_LIMIT(ferry_image_set_add(set, &largest), "borrow them instead");

    CHECK_OK(ferry_image_set_borrow(set, &largest));
    ferry_tiles_query query = {.pixels = repeated(&zero, FERRY_UINT8, 65536, 32768)};
    ferry_matches *matches;
    CHECK_OVER_LIMIT(ferry_tiles_search(set, &query, 1, NULL, &matches), "limit of 2147483647");
    ferry_image_set_destroy(set);
    ferry_buffer_destroy(zero.buffer);
}

static ferry_status try_channelizer(ferry_device *device, ferry_channelizer_options options)
{
    options.size = sizeof options;
    ferry_channelizer *channelizer;
    ferry_status status = ferry_channelizer_create(device, &options, &channelizer);
    ferry_channelizer_destroy(channelizer);
    return status;
}

TEST_ON_BOTH(limits_of_a_new_channelizer_are_checked_first)
{
    const int64_t most = FERRY_MAX_CHANNELS;
    const float *taps = large_zeroes(4 * (FERRY_MAX_TAPS + 1));
    const int64_t *select = large_zeroes(8 * (most + 1));
    const ferry_channelizer_options refused[] = {
        {.channels = most + 1},
        {.channels = TWO_TO_32 + 4},
        {.channels = most, .taps = taps, .tap_count = FERRY_MAX_TAPS + 1},
        {.channels = most, .taps = taps, .tap_count = INT64_MAX},
        {.channels = most, .max_tap_count = FERRY_MAX_TAPS + 1},
        {.channels = most, .select = select, .select_count = most + 1},
    };
    for (int i = 0; i < COUNT(refused); i++) {
        test_describe("options %d", i);
        CHECK_OVER_LIMIT(try_channelizer(t->device, refused[i]), "limit");
    }
    ferry_channelizer_design_options steep =
        FERRY_INIT(ferry_channelizer_design_options, .channels = most, .stop_edge = 0.4001);
    CHECK_OVER_LIMIT(ferry_channelizer_design(&steep, NULL, 0, &(int64_t){0}), "limit");
}

TEST_ON_BOTH(limits_of_a_running_channelizer_are_checked_first)
{
    ferry_device_options options = t->device_options;
    options.max_buffer_bytes = 256 * MEGABYTE;
    ferry_device *device;
    CHECK_OK(ferry_device_create(t->info.name, &options, &device));
    ferry_channelizer *channelizer;
    CHECK_OK(ferry_channelizer_create(
        device, &FERRY_INIT(ferry_channelizer_options, .channels = 12, .format = FERRY_CI8),
        &channelizer));

    const float *taps = large_zeroes(4 * (FERRY_MAX_TAPS + 1));
    CHECK_OVER_LIMIT(ferry_channelizer_set_taps(channelizer, taps, FERRY_MAX_TAPS + 1), "limit");
    CHECK_OVER_LIMIT(ferry_channelizer_set_taps(channelizer, taps, FERRY_MAX_TAPS), "history");
    CHECK_OVER_LIMIT(ferry_channelizer_seek(channelizer, (INT64_C(1) << 62) + 1, NULL), "2^62");
    ferry_channelizer_destroy(channelizer);
    ferry_device_destroy(device);
}

TEST_ON_CPU(limits_of_memory_that_spoil_a_seek_stop_the_stream)
{
    const int64_t tap_count = 1 << 23;
    ferry_channelizer *channelizer;
    CHECK_OK(ferry_channelizer_create(
        t->device, &FERRY_INIT(ferry_channelizer_options, .channels = 4), &channelizer));
    CHECK_OK(ferry_channelizer_set_taps(channelizer, large_zeroes(4 * tap_count), tap_count));
    ferry_array samples = {.data = large_zeroes(32), .type = FERRY_CF32, .rank = 1, .shape = {4}};
    ferry_array frame = {.data = large_zeroes(32), .type = FERRY_CF32, .rank = 2, .shape = {4, 1}};

    CHECK_REFUSED(ferry_channelizer_seek(channelizer, 100, &samples), FERRY_ERROR_MEMORY, "memory");
    CHECK_FAILS(ferry_channelizer_process(channelizer, &samples, &frame, NULL, NULL),
                FERRY_CANCELLED, "reset");
    CHECK_OK(ferry_channelizer_seek(channelizer, 100, &samples));
    CHECK_OK(ferry_channelizer_process(channelizer, &samples, &frame, NULL, NULL));
    ferry_channelizer_destroy(channelizer);
}

TEST_ON_BOTH(limits_of_cells_are_checked_first)
{
    ferry_array zero = resident_zero(t);
    ferry_array most_points = repeated(&zero, FERRY_FLOAT64, FERRY_MAX_CELLS, 3);
    const ferry_mesh refused[] = {
        FERRY_INIT(ferry_mesh, .points = repeated(&zero, FERRY_FLOAT64, TWO_TO_31, 3),
                   .connectivity = repeated(&zero, FERRY_INT32, 1, 4)),
        FERRY_INIT(ferry_mesh, .points = most_points,
                   .connectivity = repeated(&zero, FERRY_INT32, TWO_TO_31, 4)),
        FERRY_INIT(ferry_mesh, .points = most_points,
                   .connectivity = repeated(&zero, FERRY_INT32, TWO_TO_32, 0),
                   .offsets = repeated(&zero, FERRY_INT64, TWO_TO_31 + 1, 0)),
    };
    ferry_locator *locator;
    for (int i = 0; i < COUNT(refused); i++) {
        test_describe("mesh %d", i);
        CHECK_OVER_LIMIT(ferry_locator_create(t->device, &refused[i], NULL, &locator),
                         "limit is 2147483647");
    }
    test_describe("bounds");
    ferry_array too_many = repeated(&zero, FERRY_FLOAT64, TWO_TO_32 + 1, 6);
    CHECK_OVER_LIMIT(ferry_locator_create_from_bounds(t->device, &too_many, NULL, &locator),
                     "limit is 2147483647");

    ferry_array one = repeated(&zero, FERRY_FLOAT64, 1, 6);
    CHECK_OK(ferry_locator_create_from_bounds(t->device, &one, NULL, &locator));
    CHECK_REFUSED(ferry_locator_refit(locator, &too_many), FERRY_ERROR_ARGUMENT, "4294967297");
    if (t->info.runs_kernels) {
        ferry_hits *hits;
        CHECK_OK(ferry_hits_create(&hits));
        ferry_find_options resident = FERRY_INIT(ferry_find_options, .resident = true);
        ferry_array boxes = repeated(&zero, FERRY_FLOAT64, t->info.max_buffer_bytes / 8, 6);
        CHECK_OVER_LIMIT(ferry_locator_find(locator, FERRY_SHAPE_BOX, &boxes, &resident, hits),
                         "bytes for their offsets");
        ferry_hits_destroy(hits);
    }
    ferry_locator_destroy(locator);
    ferry_buffer_destroy(zero.buffer);
}
