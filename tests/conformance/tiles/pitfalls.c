/* What users of other template matchers have tripped over. */
#include <math.h>

#include "reference.h"

/* Whether a case is worth compiling its kernel for; the maps' own test builds these. The FFT has
 * one program for all, but is slow to interpret. */
static bool is_affordable(const test *t, ferry_metric metric, ferry_tiles_method method)
{
    if (!t->info.runs_kernels)
        return true;
    if (method == FERRY_TILES_FFT)
        return tiles_has_fft(t) && (!t->small || metric == FERRY_METRIC_SSD);
    return metric == FERRY_METRIC_NCC || metric == FERRY_METRIC_SSD_NORMED ||
           metric == FERRY_METRIC_SAD;
}

TEST(tiles_flat_windows_score_a_number)
{
    static const ferry_metric metrics[] = {FERRY_METRIC_NCC, FERRY_METRIC_SSD_NORMED,
                                           FERRY_METRIC_CCORR_NORMED};
    for (int round = 0; round < (t->small ? 2 : 2 * 18); round++) {
        ferry_metric metric = metrics[round % 3];
        ferry_type type = round / 9 % 2 ? FERRY_UINT8 : FERRY_FLOAT32;
        if (!is_affordable(t, metric, 1 + round / 18))
            continue;
        test_describe("round %d", round);
        ferry_array images = tiles_images(type, PLANAR, 1, 8, 24, 2);
        tiles_fill_noise(t, &images);
        ferry_array black = tiles_crop(&images, 0, 0, 0, 7, 7);
        ferry_array grey = tiles_crop(&images, 0, 0, 10, 7, 7);
        tiles_fill(t, &black, 0, 0);
        tiles_fill(t, &grey, 77.7, 77.7);
        ferry_tiles_query query =
            tiles_random_query(t, type, (tiles_mask)((round / 3 + 2) % 3), 5, 6, 2);
        ferry_array map = tiles_checked_map(t, &images, &query, metric, 1 + round / 18);
        CHECK(tiles_get(&map, 0, 1, 1, 0) == (metric == FERRY_METRIC_SSD_NORMED));
        CHECK(metric != FERRY_METRIC_NCC || tiles_get(&map, 0, 1, 11, 0) == 0);

        if (metric != FERRY_METRIC_NCC) {
            tiles_fill(t, &query.pixels, 0, 0);
            map = tiles_checked_map(t, &images, &query, metric, 1 + round / 18);
            CHECK(tiles_get(&map, 0, 1, 1, 0) == 0);
        }
    }
}

TEST(tiles_ncc_refuses_a_flat_query)
{
    ferry_array images = tiles_images(FERRY_FLOAT32, PLANAR, 1, 9, 9, 3);
    tiles_fill_noise(t, &images);
    ferry_tiles_query query = tiles_random_query(t, FERRY_FLOAT32, WEIGHTS, 7, 7, 3);
    tiles_fill(t, &query.pixels, 0.1, 0.1);
    tiles_put(&query.pixels, 0, 0, 0, 0, 5); /* which the mask hides */
    ferry_image_set *set = tiles_borrow(t->device, &images);
    ferry_matches *matches = NULL;
    CHECK_FAILS(ferry_tiles_search(set, &query, 1,
                                   &FERRY_INIT(ferry_tiles_options, .metric = FERRY_METRIC_NCC),
                                   &matches),
                FERRY_ERROR_ARGUMENT, "flat");
    ferry_image_set_destroy(set);
}

TEST(tiles_a_perfect_match_far_from_zero_is_exactly_zero_and_ncc_is_at_most_one)
{
    for (int round = 0; round < 2 * 7; round++) {
        ferry_metric metric = (ferry_metric)(round % 7);
        if (!is_affordable(t, metric, 1 + round / 7))
            continue;
        ferry_array images = tiles_images(FERRY_FLOAT32, INTERLEAVED, 1, 12, t->small ? 13 : 50, 3);
        tiles_fill(t, &images, 1000, 1001);
        ferry_tiles_query query = {.pixels = tiles_crop(&images, 0, 1, 2, 10, 10)};
        ferry_array map = tiles_checked_map(t, &images, &query, metric, 1 + round / 7);
        double score = tiles_get(&map, 0, 1, 2, 0);
        CHECK(!ferry_metric_lowest_is_best(metric) || score == 0);
        CHECK(metric != FERRY_METRIC_NCC || (score > 0.9999 && score <= 1));
    }
}

TEST(tiles_a_nan_spoils_only_its_own_windows_and_never_matches)
{
    for (int round = 0; round < 2 * 7; round++) {
        ferry_metric metric = (ferry_metric)(round % 7);
        if (!is_affordable(t, metric, 1 + round / 7))
            continue;
        ferry_array images = tiles_images(FERRY_FLOAT32, PLANAR, 2, 7, t->small ? 6 : 10, 2);
        tiles_fill_noise(t, &images);
        tiles_put(&images, 1, 4, 4, 1, NAN);
        ferry_tiles_query query = tiles_random_query(t, FERRY_FLOAT32, NO_MASK, 3, 2, 2);
        ferry_tiles_options options =
            FERRY_INIT(ferry_tiles_options, .metric = metric, .method = 1 + round / 7, .top = 1000);
        tiles_checked_map(t, &images, &query, metric, options.method);
        ferry_image_set *set = tiles_borrow(t->device, &images);
        CHECK(tiles_search(set, &query, 1, &options).count ==
              2 * 5 * (images.shape[2] - 1) - 3 * 2);
        ferry_image_set_destroy(set);
    }
}

TEST(tiles_a_query_larger_than_the_image_is_an_error)
{
    ferry_array images = tiles_images(FERRY_UINT8, PLANAR, 1, 4, 9, 1);
    ferry_tiles_query query = tiles_random_query(t, FERRY_UINT8, NO_MASK, 5, 5, 1);
    ferry_image_set *set = tiles_borrow(t->device, &images);
    ferry_matches *matches = NULL;
    CHECK_FAILS(ferry_tiles_search(set, &query, 1, NULL, &matches), FERRY_ERROR_ARGUMENT,
                "larger than the image");
    CHECK(!matches);
    ferry_image_set_destroy(set);
}

TEST(tiles_differences_of_integers_do_not_wrap_round)
{
    for (int round = 0; round < 2; round++) {
        ferry_type type = round ? FERRY_UINT16 : FERRY_UINT8;
        double white = round ? UINT16_MAX : UINT8_MAX;
        ferry_array images = tiles_images(type, PLANAR, 1, 11, 11, 3);
        tiles_fill(t, &images, white, white);
        ferry_tiles_query query =
            tiles_random_query(t, type, round ? BINARY_MASK : NO_MASK, 10, 10, 3);
        tiles_fill(t, &query.pixels, 0, 0);
        if (round)
            tiles_fill(t, &query.mask, 255, 255);
        ferry_array map =
            tiles_checked_map(t, &images, &query, (ferry_metric)round, FERRY_TILES_AUTO);
        CHECK(tiles_get(&map, 0, 1, 1, 0) == 300 * (round ? white * white : white));
    }
}
