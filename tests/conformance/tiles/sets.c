/* Image sets, arguments and progress. */
#include <math.h>
#include <string.h>

#include "reference.h"

static ferry_match best_match(ferry_image_set *set, const ferry_tiles_query *query)
{
    tiles_matches matches = tiles_search(set, query, 1, NULL);
    CHECK(matches.count == 1);
    return matches.items[0];
}

TEST(tiles_added_images_are_copies_and_borrowed_ones_are_not)
{
    ferry_array images = tiles_images(FERRY_UINT8, SCATTERED, 2, 6, 7, 3);
    tiles_fill_noise(t, &images);
    ferry_tiles_query query = tiles_random_query(t, FERRY_UINT8, NO_MASK, 3, 3, 3);
    ferry_image_set *set = NULL;
    CHECK_OK(ferry_image_set_create(t->device, NULL, &set));
    CHECK_OK(ferry_image_set_add(set, &images));
    CHECK_OK(ferry_image_set_borrow(set, &images));
    tiles_paste(&query.pixels, &images, 1, 2, 4);
    ferry_match match = best_match(set, &query);
    CHECK(ferry_image_set_count(set) == 4 && match.image == 3 && match.score == 0);

    ferry_image_set_clear(set);
    CHECK(tiles_search(set, &query, 1, NULL).count == 0);
    ferry_array other = tiles_images(FERRY_FLOAT32, PLANAR, 1, 2, 2, 1);
    CHECK_OK(ferry_image_set_borrow(set, &other));
    CHECK(ferry_image_set_count(set) == 1);
    ferry_image_set_destroy(set);
}

TEST(tiles_resident_images_and_queries_are_read_where_they_lie)
{
    ferry_array images = tiles_images(FERRY_FLOAT32, INTERLEAVED, 3, 7, 9, 2);
    tiles_fill_noise(t, &images);
    ferry_array resident;
    CHECK_OK(ferry_array_upload(t->device, &images, &resident));
    /* The last two images, mirrored. */
    ferry_array view = images;
    view.shape[0] = 2;
    view.strides[2] *= -1;
    int64_t offset = images.strides[0] + 8 * images.strides[2];
    view.data = (char *)images.data + offset;
    ferry_array on_device = view;
    on_device.data = NULL;
    on_device.buffer = resident.buffer;
    on_device.offset = offset;
    ferry_image_set *set = tiles_borrow(t->device, &on_device);

    ferry_tiles_query query = {.pixels = tiles_crop(&view, 1, 2, 3, 4, 4)};
    ferry_tiles_query uploaded = {0};
    CHECK_OK(ferry_array_upload(t->device, &query.pixels, &uploaded.pixels));
    ferry_buffer_destroy(resident.buffer); /* the set keeps it alive */
    ferry_array map = tiles_map(set, &view, &uploaded, FERRY_METRIC_SAD, FERRY_TILES_AUTO);
    tiles_check_map(&map, &view, &query, FERRY_METRIC_SAD);
    ferry_buffer_destroy(uploaded.pixels.buffer);
    ferry_image_set_destroy(set);
}

TEST(tiles_images_larger_than_a_buffer_stream)
{
    int64_t limit = t->small ? 1024 : 8192;
    ferry_device *device = tiles_open_limited(t, limit, 0);
    ferry_array large =
        tiles_images(FERRY_FLOAT32, INTERLEAVED, 1, t->small ? 13 : 97, t->small ? 14 : 211, 2);
    ferry_array many = tiles_images(FERRY_FLOAT32, PLANAR, t->small ? 7 : 101, 5, 5, 2);
    tiles_fill_noise(t, &large);
    tiles_fill_noise(t, &many);
    ferry_tiles_query query = {.pixels = tiles_crop(&large, 0, 9, 10, 4, 3)};
    tiles_paste(&query.pixels, &many, many.shape[0] - 1, 1, 2);

    ferry_image_set *set = tiles_borrow(device, &large);
    ferry_array map = tiles_map(set, &large, &query, FERRY_METRIC_SAD, FERRY_TILES_AUTO);
    tiles_check_map(&map, &large, &query, FERRY_METRIC_SAD);
    CHECK_FAILS(ferry_image_set_add(set, &large), FERRY_ERROR_LIMIT, "borrow");
    CHECK_OK(ferry_image_set_add(set, &many));
    tiles_matches matches =
        tiles_search(set, &query, 1, &FERRY_INIT(ferry_tiles_options, .has_threshold = true));
    ferry_match wanted[] = {{.y = 9, .x = 10}, {.image = many.shape[0], .y = 1, .x = 2}};
    tiles_check_matches(matches, (tiles_matches){wanted, 2});
    ferry_image_set_destroy(set);
    ferry_device_destroy(device);
}

typedef struct watcher {
    int64_t done;
    int64_t total;
    bool fell;
    bool cancels;
} watcher;

static bool watch(void *user, int64_t done, int64_t total)
{
    watcher *seen = user;
    seen->fell |= done < seen->done || done > total;
    seen->done = done;
    seen->total = total;
    return !seen->cancels;
}

TEST(tiles_progress_rises_to_its_total_and_can_cancel)
{
    ferry_array images = tiles_images(FERRY_UINT8, PLANAR, t->small ? 2 : 300, 12, 12, 3);
    tiles_fill_noise(t, &images);
    ferry_tiles_query queries[] = {{.pixels = tiles_crop(&images, 1, 0, 0, 9, 9)},
                                   {.pixels = tiles_crop(&images, 0, 1, 1, 10, 10)}};
    ferry_image_set *set = tiles_borrow(t->device, &images);
    watcher seen = {.cancels = true};
    ferry_tiles_options options = FERRY_INIT(ferry_tiles_options, .progress = {watch, &seen});
    ferry_matches *matches = NULL;
    CHECK(ferry_tiles_search(set, queries, 2, &options, &matches) == FERRY_CANCELLED && !matches);
    seen = (watcher){0};
    CHECK(tiles_search(set, queries, 2, &options).items[0].image == 1);
    CHECK(!seen.fell && seen.total > 0 && seen.done == seen.total);
    ferry_image_set_destroy(set);
}

static void check_refused(ferry_image_set *set, ferry_tiles_query query,
                          ferry_tiles_options options, const char *words)
{
    ferry_matches *matches = NULL;
    options.size = sizeof options;
    CHECK_FAILS(ferry_tiles_search(set, &query, 1, &options, &matches), FERRY_ERROR_ARGUMENT,
                words);
}

TEST(tiles_bad_queries_and_options_are_named)
{
    ferry_array images = tiles_images(FERRY_FLOAT32, PLANAR, 2, 6, 6, 3);
    ferry_image_set *set = tiles_borrow(t->device, &images);
    const ferry_tiles_options plain = {0};
    check_refused(set, tiles_random_query(t, FERRY_UINT8, NO_MASK, 2, 2, 3), plain,
                  "type is uint8");
    check_refused(set, tiles_random_query(t, FERRY_FLOAT32, NO_MASK, 2, 2, 2), plain, "2 channels");

    ferry_tiles_query query = tiles_random_query(t, FERRY_FLOAT32, WEIGHTS, 2, 2, 3);
    check_refused(set, query, (ferry_tiles_options){.top = -1}, "top");
    check_refused(set, query, (ferry_tiles_options){.min_distance = -1}, "min_distance");
    check_refused(set, query, (ferry_tiles_options){.metric = 7}, "metric");
    check_refused(set, query, (ferry_tiles_options){.method = 3}, "method");
    check_refused(set, query, (ferry_tiles_options){.has_threshold = true, .threshold = NAN},
                  "threshold");
    check_refused(set, query, (ferry_tiles_options){.threshold = 5}, "has_threshold");
    check_refused(NULL, query, plain, "set");
    tiles_put(&query.pixels, 0, 1, 1, 0, NAN);
    check_refused(set, query, plain, "mask such pixels out");
    tiles_fill(t, &query.mask, 0, 0);
    check_refused(set, query, plain, "zero everywhere");
    tiles_put(&query.mask, 0, 0, 1, 0, -1);
    check_refused(set, query, plain, "not negative");
    query.mask.shape[1] = 1;
    check_refused(set, query, plain, "the mask of query: the shape");
    query.pixels.shape[0] = 0;
    check_refused(set, query, plain, "is 0");
    ferry_image_set_destroy(set);
}

TEST(tiles_bad_images_and_maps_are_named)
{
    ferry_array images = tiles_images(FERRY_UINT8, PLANAR, 2, 6, 6, 3);
    ferry_image_set *set = tiles_borrow(t->device, &images);
    ferry_array other = tiles_images(FERRY_UINT16, PLANAR, 1, 6, 7, 3);
    CHECK_FAILS(ferry_image_set_add(set, &other), FERRY_ERROR_ARGUMENT, "holds uint8");
    other.type = FERRY_INT16;
    CHECK_FAILS(ferry_image_set_add(set, &other), FERRY_ERROR_ARGUMENT, "not int16");
    other.type = FERRY_UINT8;
    other.shape[3] = 2;
    CHECK_FAILS(ferry_image_set_borrow(set, &other), FERRY_ERROR_ARGUMENT, "2 channels");
    CHECK(ferry_image_set_count(set) == 2);

    ferry_tiles_query query = tiles_random_query(t, FERRY_UINT8, NO_MASK, 2, 2, 3);
    ferry_array map = {
        .data = test_alloc(60, 4), .type = FERRY_FLOAT32, .rank = 3, .shape = {2, 5, 6}};
    CHECK_FAILS(ferry_tiles_scores(set, &query, 1, NULL, &map), FERRY_ERROR_ARGUMENT,
                "must be uint32");
    map.type = FERRY_UINT32;
    CHECK_FAILS(ferry_tiles_scores(set, &query, 1, NULL, &map), FERRY_ERROR_ARGUMENT, "[2, 5, 5]");
    other.shape[3] = 3;
    CHECK_OK(ferry_image_set_borrow(set, &other));
    CHECK_FAILS(ferry_tiles_scores(set, &query, 1, NULL, &map), FERRY_ERROR_ARGUMENT,
                "image 2 differs");
    ferry_image_set_destroy(set);

    ferry_metric metric = FERRY_METRIC_SAD;
    CHECK_FAILS(ferry_metric_from_name("mse", &metric), FERRY_ERROR_ARGUMENT, "ccorr-normed");
    CHECK_OK(ferry_metric_from_name("ssd-normed", &metric));
    CHECK(metric == FERRY_METRIC_SSD_NORMED &&
          strcmp(ferry_metric_name(metric), "ssd-normed") == 0);
}

KERNEL_TEST(tiles_too_little_local_memory_is_named)
{
    ferry_device_options limits = t->device_options;
    limits.max_local_bytes = 2 << 10;
    ferry_device *device = NULL;
    CHECK_OK(ferry_device_create(t->info.name, &limits, &device));
    ferry_array images = tiles_images(FERRY_UINT8, SCATTERED, 1, 12, 12, 1);
    tiles_fill_noise(t, &images);
    ferry_tiles_query query = tiles_random_query(t, FERRY_UINT8, NO_MASK, 4, 4, 1);
    ferry_image_set *set = tiles_borrow(device, &images);
    for (ferry_tiles_method method = FERRY_TILES_DIRECT; method <= FERRY_TILES_FFT; method++) {
        ferry_tiles_options options =
            FERRY_INIT(ferry_tiles_options, .metric = FERRY_METRIC_SSD, .method = method);
        ferry_matches *matches;
        CHECK_FAILS(ferry_tiles_search(set, &query, 1, &options, &matches), FERRY_ERROR_UNSUPPORTED,
                    "local memory");
    }
    ferry_image_set_destroy(set);
    ferry_device_destroy(device);
}
