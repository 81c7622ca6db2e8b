/* What the FFT method has to take special care over. */
#include <math.h>

#include "reference.h"

/* A search by FFT gives the true scores, correctly rounded. Sums in float32 would not. */
static void check_search(ferry_image_set *set, const ferry_array *images,
                         const ferry_tiles_query *query, const ferry_tiles_options *options)
{
    int64_t rows = images->shape[1] - query->pixels.shape[0] + 1;
    int64_t columns = images->shape[2] - query->pixels.shape[1] + 1;
    ferry_type type = FERRY_UINT8;
    CHECK_OK(ferry_tiles_score_type(query, options->metric, &type));
    ferry_array map = tiles_images(type == FERRY_FLOAT32 ? type : FERRY_FLOAT64, PLANAR,
                                   images->shape[0], rows, columns, 1);
    for (int64_t image = 0; image < images->shape[0]; image++)
        for (int64_t y = 0; y < rows; y++)
            for (int64_t x = 0; x < columns; x++)
                tiles_put(&map, image, y, x, 0,
                          tiles_reference_score(images, query, options->metric, image, y, x));
    tiles_check_matches(tiles_search(set, query, 1, options),
                        tiles_reference_matches(&map, 1, options));
}

TEST_WHERE(tiles_search_by_fft_keeps_ties_and_zeroes, tiles_has_fft(t))
{
    static const ferry_type types[] = {FERRY_FLOAT32, FERRY_UINT8, FERRY_UINT16};
    int64_t unit = t->small ? 1 : 6;
    for (int round = 0; round < 6 * 3 * 3; round += t->small ? 35 : 1) {
        test_describe("round %d", round);
        ferry_type type = types[round / 6 % 3];
        ferry_array images = tiles_images(type, INTERLEAVED, 2, 8 * unit, 9 * unit + 1, 2);
        tiles_fill_smooth(t, &images);
        ferry_tiles_query query =
            tiles_random_query(t, type, (tiles_mask)(round / 18), unit + 2, unit + 3, 2);
        query.pixels = tiles_crop(&images, 0, 1, 1, unit + 2, unit + 3);
        ferry_array band = tiles_crop(&images, 0, 0, 0, 4 * unit, 7 * unit);
        tiles_paste(&band, &images, 0, 4 * unit, 2 * unit);
        tiles_paste(&band, &images, 1, 3 * unit, 1);

        ferry_image_set *set = tiles_borrow(t->device, &images);
        check_search(set, &images, &query,
                     &FERRY_INIT(ferry_tiles_options, .metric = (ferry_metric)(1 + round % 6),
                                 .method = FERRY_TILES_FFT, .top = 20, .per_image = round % 2,
                                 .min_distance = round % 5));
        ferry_image_set_destroy(set);
    }
}

/* Whole pixels have whole sums, so a fraction is the mark of a transform's rounding. This fails if
 * the FFT is not chosen, or if its scores are all thrown away. */
TEST_WHERE(tiles_large_queries_go_through_the_fft_unasked, tiles_has_fft(t) && !t->small)
{
    ferry_array bytes = tiles_images(FERRY_UINT8, PLANAR, 1, 250, 250, 1);
    ferry_array images = tiles_images(FERRY_FLOAT64, PLANAR, 1, 250, 250, 1);
    tiles_fill_noise(t, &bytes);
    /* Stripes whose period divided the transform's would fill one bin, which can round exactly. */
    for (int64_t at = 0; at < 250 * 250; at++)
        ((double *)images.data)[at] = ((uint8_t *)bytes.data)[at] + 3e3 * (double)(at % 7);
    ferry_image_set *set = tiles_borrow(t->device, &images);
    for (int round = 0; round < 2; round++) {
        test_describe("round %d", round);
        ferry_metric metric = FERRY_METRIC_SSD;
        ferry_tiles_query query =
            tiles_random_query(t, FERRY_FLOAT64, round ? BINARY_MASK : NO_MASK, 90, 90, 1);
        query.pixels = tiles_crop(&images, 0, 20, 30, 90, 90);
        ferry_array map = tiles_map(set, &images, &query, metric, FERRY_TILES_AUTO);
        int fractions = 0;
        for (int64_t y = 0; y < 161; y++) {
            double score = tiles_get(&map, 0, y, 30, 0);
            CHECK(rint(score) == tiles_reference_score(&images, &query, metric, 0, y, 30));
            fractions += score != floor(score);
        }
        CHECK(fractions > 16);
        CHECK(tiles_get(&map, 0, 20, 30, 0) == 0);
    }
    ferry_image_set_destroy(set);
}

/* The error of a transform is relative to the largest pixels anywhere in its tile. */
TEST_WHERE(tiles_fft_scores_faint_windows_beside_a_bright_pixel, tiles_has_fft(t))
{
    for (int round = 0; round < 24; round += t->small ? 23 : 1) {
        test_describe("round %d", round);
        ferry_metric metric = round % 2 ? FERRY_METRIC_NCC : FERRY_METRIC_SSD;
        ferry_array images = tiles_images(FERRY_FLOAT32, PLANAR, 1, 7, t->small ? 6 : 30, 1);
        tiles_fill_noise(t, &images);
        tiles_put(&images, 0, 1, 1, 0, pow(100, 1 + round % 8 * 0.5));
        ferry_tiles_query query =
            tiles_random_query(t, FERRY_FLOAT32, (tiles_mask)(round / 8), 4, 5, 1);
        ferry_image_set *set = tiles_borrow(t->device, &images);
        check_search(set, &images, &query,
                     &FERRY_INIT(ferry_tiles_options, .metric = metric, .method = FERRY_TILES_FFT,
                                 .top = 8));
        ferry_image_set_destroy(set);
        tiles_checked_map(t, &images, &query, metric, FERRY_TILES_FFT);
    }
}

/* On a GPU this takes several blocks, several rounds in each, and several strips in each plane. */
TEST_WHERE(tiles_fft_serves_several_queries_in_little_memory, tiles_has_fft(t))
{
    ferry_device_options limits = t->device_options;
    limits.max_buffer_bytes = t->small ? 32 << 10 : 1 << 20;
    limits.max_local_bytes = t->small ? 2 << 10 : limits.max_local_bytes;
    ferry_device *device = NULL;
    CHECK_OK(ferry_device_create(t->info.name, &limits, &device));
    int64_t side = t->small ? 9 : 25;
    ferry_array images =
        tiles_images(FERRY_UINT8, SCATTERED, 1, t->small ? 12 : 70, t->small ? 30 : 1400, 1);
    tiles_fill_noise(t, &images);
    ferry_tiles_query queries[] = {tiles_random_query(t, FERRY_UINT8, NO_MASK, side, side, 1),
                                   tiles_random_query(t, FERRY_UINT8, BINARY_MASK, 3, side, 1)};
    ferry_array maps[2];
    ferry_array scores[2];
    for (int index = 0; index < 2; index++) {
        const int64_t *shape = queries[index].pixels.shape;
        maps[index] = tiles_images(FERRY_UINT32, SCATTERED, 1, images.shape[1] - shape[0] + 1,
                                   images.shape[2] - shape[1] + 1, 1);
        scores[index] = maps[index];
        scores[index].rank = 3;
    }
    ferry_image_set *set = tiles_borrow(device, &images);
    CHECK_OK(ferry_tiles_scores(
        set, queries, 2,
        &FERRY_INIT(ferry_tiles_options, .metric = FERRY_METRIC_SSD, .method = FERRY_TILES_FFT),
        scores));
    for (int index = 0; index < 2; index++)
        tiles_check_map(&maps[index], &images, &queries[index], FERRY_METRIC_SSD);
    ferry_image_set_destroy(set);
    ferry_device_destroy(device);
}

/* Such a mask is neither binary nor the same in every channel, though its squares are both. */
TEST_WHERE(tiles_fft_takes_weights_whose_squares_underflow, tiles_has_fft(t))
{
    ferry_array images = tiles_images(FERRY_FLOAT32, PLANAR, 1, 7, 8, 2);
    ferry_array mask = tiles_images(FERRY_FLOAT64, PLANAR, 1, 4, 5, 2);
    tiles_fill_noise(t, &images);
    tiles_fill(t, &mask, 1, 1);
    tiles_put(&mask, 0, 2, 3, 0, 0);
    tiles_put(&mask, 0, 2, 3, 1, 1e-200);
    ferry_tiles_query query = tiles_random_query(t, FERRY_FLOAT32, NO_MASK, 4, 5, 2);
    query.mask = tiles_crop(&mask, 0, 0, 0, 4, 5);
    tiles_checked_map(t, &images, &query, FERRY_METRIC_SSD, FERRY_TILES_FFT);
    tiles_checked_map(t, &images, &query, FERRY_METRIC_NCC, FERRY_TILES_FFT);
}
