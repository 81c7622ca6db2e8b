/* Exact copies, and peaks between pixels. */
#include <math.h>

#include "reference.h"

TEST(tiles_an_exact_copy_scores_exactly_one)
{
    static const ferry_type types[] = {FERRY_UINT8, FERRY_FLOAT32, FERRY_UINT16, FERRY_FLOAT64};
    for (int round = 0; round < 48; round += t->small ? 47 : t->info.runs_kernels ? 17 : 1) {
        ferry_type type = types[round / 2 % 4];
        if (!tiles_has_fft(t) && (type == FERRY_FLOAT64 || round >= 24))
            continue;
        ferry_array images = tiles_images(type, INTERLEAVED, 1, t->small ? 8 : 18, 18, 3);
        tiles_fill(t, &images, round % 5 * 40, 256);
        ferry_image_set *set = tiles_borrow(t->device, &images);
        ferry_tiles_options options = FERRY_INIT(
            ferry_tiles_options, .metric = round % 2 ? FERRY_METRIC_NCC : FERRY_METRIC_CCORR_NORMED,
            .method = 1 + round / 24, .has_threshold = true, .threshold = 1);
        for (int place = 0; place < (t->small ? 2 : 12); place++) {
            test_describe("round %d, place %d", round, place);
            ferry_tiles_query query =
                tiles_random_query(t, type, (tiles_mask)(round / 8 % 3), 7, 6, 3);
            query.pixels = tiles_crop(&images, 0, place, place, 7, 6);
            tiles_matches found = tiles_search(set, &query, 1, &options);
            CHECK(found.count == 1 && found.items->y == place && found.items->score == 1);
            ferry_array map = tiles_map(set, &images, &query, options.metric, options.method);
            CHECK(tiles_get(&map, 0, place, place, 0) == 1);
        }
        ferry_image_set_destroy(set);
    }
}

static ferry_match refined_match(test *t, const ferry_array *images, const ferry_tiles_query *query,
                                 ferry_metric metric)
{
    ferry_image_set *set = tiles_borrow(t->device, images);
    tiles_matches found = tiles_search(
        set, query, 1, &FERRY_INIT(ferry_tiles_options, .metric = metric, .subpixel = true));
    ferry_image_set_destroy(set);
    CHECK(found.count == 1);
    return found.items[0];
}

TEST_WHERE(tiles_an_edge_beside_a_copy_does_not_shift_it, !t->small)
{
    ferry_array images = tiles_images(FERRY_UINT8, PLANAR, 1, 40, 40, 1);
    tiles_fill(t, &images, 100, 120);
    ferry_array edge = tiles_crop(&images, 0, 0, 26, 40, 1);
    tiles_fill(t, &edge, 255, 255);
    ferry_tiles_query query = tiles_random_query(t, FERRY_UINT8, NO_MASK, 16, 16, 1);
    ferry_array window = tiles_crop(&images, 0, 10, 10, 16, 16);
    for (ferry_metric metric = FERRY_METRIC_SAD; metric <= FERRY_METRIC_NCC; metric++) {
        if (metric == FERRY_METRIC_CCORR || (t->info.runs_kernels && metric % 6))
            continue; /* ccorr prefers the bright edge to the copy */
        test_describe("%s", ferry_metric_name(metric));
        CHECK_OK(ferry_array_copy(&window, &query.pixels));
        ferry_match match = refined_match(t, &images, &query, metric);
        if (metric != FERRY_METRIC_CCOEFF || match.x == 10)
            CHECK(match.subpixel_y == 10 && match.subpixel_x == 10);
        tiles_put(&query.pixels, 0, 3, 3, 0, tiles_get(&window, 0, 3, 3, 0) + 1);
        match = refined_match(t, &images, &query, metric);
        CHECK(metric == FERRY_METRIC_CCOEFF || fabs(match.subpixel_x - 10) < 0.02);
    }
}

static ferry_array draw_dots(rng dice, double shift)
{
    ferry_array image = tiles_images(FERRY_FLOAT32, PLANAR, 1, 48, 48, 1);
    float *pixels = image.data;
    for (int at = 0; at < 48 * 48; at++)
        pixels[at] = 0;
    for (int dot = 0; dot < 110; dot++) {
        double y = rng_uniform(&dice, 0, 48);
        double x = rng_uniform(&dice, 0, 48) + shift;
        for (int row = 0; row < 48; row++)
            for (int column = 0; column < 48; column++)
                pixels[row * 48 + column] +=
                    (float)exp(-(pow(row - y, 2) + pow(column - x, 2)) / 4);
    }
    return image;
}

/* A parabola would read a quarter of a pixel as a sixth under sad. */
TEST_WHERE(tiles_each_metric_reads_a_fractional_shift, !t->small)
{
    static const ferry_metric metrics[] = {FERRY_METRIC_SAD, FERRY_METRIC_SSD, FERRY_METRIC_NCC};
    ferry_array still = draw_dots((rng){5}, 0);
    ferry_tiles_query query = {.pixels = tiles_crop(&still, 0, 6, 6, 36, 36)};
    for (int round = 0; round < 2; round++) {
        double shift = round ? -0.4 : 0.25;
        ferry_array moved = draw_dots((rng){5}, shift);
        for (int index = 0; index < 3; index++) {
            ferry_match match = refined_match(t, &moved, &query, metrics[index]);
            test_describe("%s reads %g as %g", ferry_metric_name(metrics[index]), shift,
                          match.subpixel_x - 6);
            CHECK(fabs(match.subpixel_x - 6 - shift) < 0.04);
        }
    }
}
