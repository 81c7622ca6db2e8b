/* Queries that share a pass, and the cases that must not fall off the fast paths. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "reference.h"

#define MOST_QUERIES 7

/* Checks the maps of one call against the definition, and its matches against those maps. */
static void check_batch(test *t, const ferry_array *images, const ferry_tiles_query *queries,
                        int count, ferry_tiles_options options)
{
    ferry_array maps[MOST_QUERIES];
    ferry_array scores[MOST_QUERIES];
    for (int index = 0; index < count; index++) {
        const int64_t *shape = queries[index].pixels.shape;
        ferry_type type = FERRY_UINT8;
        CHECK_OK(ferry_tiles_score_type(&queries[index], options.metric, &type));
        maps[index] =
            tiles_images(type, index % 3 ? INTERLEAVED : SCATTERED, images->shape[0],
                         images->shape[1] - shape[0] + 1, images->shape[2] - shape[1] + 1, 1);
        scores[index] = maps[index];
        scores[index].rank = 3;
    }
    ferry_image_set *set = tiles_borrow(t->device, images);
    CHECK_OK(ferry_tiles_scores(set, queries, count, &options, scores));
    options.top = 3;
    tiles_matches all = tiles_search(set, queries, count, &options);
    ferry_image_set_destroy(set);
    CHECK(all.count == 3 * count);
    for (int index = 0; index < count; index++) {
        tiles_check_map(&maps[index], images, &queries[index], options.metric);
        tiles_matches wanted = tiles_reference_matches(&maps[index], 1, &options);
        for (int rank = 0; rank < 3; rank++) {
            const ferry_match *match = &all.items[3 * index + rank];
            double score = tiles_get(&maps[index], match->image, match->y, match->x, 0);
            double slack = 2e-5 * fabs(score) + (options.metric == FERRY_METRIC_NCC ? 2e-5 : 0);
            CHECK(match->query == index && fabs(match->score - score) <= slack);
            CHECK(fabs(score - wanted.items[rank].score) <= slack);
        }
    }
}

TEST_WHERE(tiles_a_batch_of_one_shape_scores_as_defined, !t->info.runs_kernels)
{
    static const ferry_type types[] = {FERRY_UINT8, FERRY_UINT8, FERRY_FLOAT32, FERRY_FLOAT64};
    for (int round = 0; round < (t->small ? 14 : 56); round++) {
        ferry_type type = types[round / 7 % 4];
        setenv("FERRY_DOT_PRODUCTS", round / 7 % 4 == 1 ? "0" : "1", 1);
        int64_t height = rng_between(&t->rng, 2, 7);
        int64_t width = rng_between(&t->rng, 2, 7);
        int64_t channels = rng_between(&t->rng, 1, 4);
        tiles_mask mask = round >= 28 ? BINARY_MASK : NO_MASK;
        test_describe("round %d: %" PRId64 " by %" PRId64 " by %" PRId64, round, height, width,
                      channels);
        ferry_array images =
            tiles_images(type, (tiles_layout)rng_between(&t->rng, 0, LAYOUT_COUNT - 1),
                         t->small ? 18 : 37, height + round % 3, width + round % 5, channels);
        tiles_fill_noise(t, &images);
        ferry_tiles_query queries[MOST_QUERIES];
        for (int index = 0; index < 5; index++)
            queries[index] = tiles_random_query(t, type, mask, height, width, channels);
        check_batch(t, &images, queries, 5,
                    FERRY_INIT(ferry_tiles_options, .metric = (ferry_metric)(round % 7)));
    }
    unsetenv("FERRY_DOT_PRODUCTS");
}

TEST_WHERE(tiles_queries_of_several_sizes_share_their_transforms, tiles_has_fft(t) && !t->small)
{
    static const ferry_type types[] = {FERRY_UINT8, FERRY_FLOAT32, FERRY_FLOAT64};
    for (int round = 0; round < 18; round += t->info.runs_kernels ? 7 : 1) {
        test_describe("round %d", round);
        ferry_array images = tiles_images(types[round / 6], INTERLEAVED, 1, 43, 75, 2);
        tiles_fill_smooth(t, &images);
        ferry_array flat = tiles_crop(&images, 0, 20, 30, 20, 30);
        tiles_fill(t, &flat, round % 2 * 200.3, round % 2 * 200.3);
        ferry_tiles_query queries[MOST_QUERIES];
        for (int index = 0; index < 5; index++)
            queries[index] =
                tiles_random_query(t, images.type, (tiles_mask)(index < 2 ? 0 : index - 2),
                                   4 + index / 2, 7 - index / 2, 2);
        check_batch(t, &images, queries, 5,
                    FERRY_INIT(ferry_tiles_options, .metric = (ferry_metric)(1 + round % 6),
                               .method = FERRY_TILES_FFT));
    }
}

/* A disc, with a soft rim if the type can hold one. */
static ferry_array round_mask(ferry_type type, int64_t side)
{
    ferry_array image = tiles_images(type, PLANAR, 1, side, side, 1);
    double middle = (double)(side - 1) / 2;
    for (int64_t y = 0; y < side; y++)
        for (int64_t x = 0; x < side; x++)
            tiles_put(&image, 0, y, x, 0,
                      fmax(0, fmin(1, middle - hypot((double)y - middle, (double)x - middle))));
    return tiles_crop(&image, 0, 0, 0, side, side);
}

TEST_WHERE(tiles_a_round_icon_is_found_on_a_flat_screen, !t->small)
{
    static const ferry_type types[] = {FERRY_UINT8, FERRY_FLOAT32, FERRY_FLOAT64};
    for (int round = t->info.runs_kernels ? 13 : 0; round < 42;
         round += t->info.runs_kernels ? 42 : 1) {
        test_describe("round %d", round);
        ferry_type type = types[round / 14];
        if (type == FERRY_FLOAT64 && !tiles_has_fft(t))
            continue;
        ferry_array screen = tiles_images(type, INTERLEAVED, 1, 45, 70, 1);
        tiles_fill(t, &screen, round % 4 ? 245.1 : 0, round % 4 ? 245.1 : 0);
        ferry_tiles_query icon = {tiles_crop(&screen, 0, 19, 40, 21, 21),
                                  round_mask(round / 7 % 2 ? FERRY_FLOAT32 : FERRY_UINT8, 21)};
        tiles_fill(t, &icon.pixels, 0, 256);
        ferry_metric metric = (ferry_metric)(round % 7);
        check_batch(t, &screen, &icon, 1,
                    FERRY_INIT(ferry_tiles_options, .metric = metric, .method = FERRY_TILES_FFT));
    }
}

TEST_WHERE(tiles_pruning_under_a_mask_or_in_float64_changes_no_match, !t->info.runs_kernels)
{
    static const ferry_type types[] = {FERRY_UINT8, FERRY_FLOAT32, FERRY_FLOAT64};
    for (int round = 0; round < (t->small ? 6 : 18); round++) {
        test_describe("round %d", round);
        int64_t side = round % 4 < 2 ? 20 : 25;
        ferry_array images = tiles_images(types[round % 3], INTERLEAVED, 90, side + 2, side + 3, 1);
        tiles_fill_smooth(t, &images);
        ferry_tiles_query query = {.pixels = tiles_crop(&images, 2, 1, 1, side, side)};
        if (round < 12)
            query.mask = round_mask(round < 6 ? FERRY_FLOAT32 : FERRY_UINT8, side);
        ferry_tiles_options options =
            FERRY_INIT(ferry_tiles_options, .metric = (ferry_metric)(round / 3 % 2), .top = 20,
                       .method = FERRY_TILES_DIRECT);
        ferry_image_set *set = tiles_borrow(t->device, &images);
        tiles_matches dense = tiles_search(set, &query, 1, &options);
        options.method = FERRY_TILES_AUTO;
        tiles_check_matches(tiles_search(set, &query, 1, &options), dense);
        ferry_image_set_destroy(set);
    }
}

TEST_WHERE(tiles_a_float64_search_by_fft_keeps_ties_and_every_digit, !t->info.runs_kernels)
{
    ferry_array images = tiles_images(FERRY_FLOAT64, PLANAR, 1, 60, 90, 1);
    tiles_fill_noise(t, &images);
    ferry_array patch = tiles_crop(&images, 0, 3, 4, 13, 11);
    for (int copy = 1; copy < 4; copy++)
        tiles_paste(&patch, &images, 0, 3 + 13 * copy, 4 + 21 * copy);
    ferry_tiles_query query = tiles_random_query(t, FERRY_FLOAT64, NO_MASK, 13, 11, 1);
    CHECK_OK(ferry_array_copy(&patch, &query.pixels));
    tiles_put(&query.pixels, 0, 5, 5, 0, 1.25);
    ferry_image_set *set = tiles_borrow(t->device, &images);
    for (ferry_metric metric = FERRY_METRIC_SSD; metric <= FERRY_METRIC_NCC; metric += 5) {
        tiles_matches found = tiles_search(set, &query, 1,
                                           &FERRY_INIT(ferry_tiles_options, .metric = metric,
                                                       .method = FERRY_TILES_FFT, .top = 3));
        double wanted = tiles_reference_score(&images, &query, metric, 0, 3, 4);
        CHECK(found.count == 3 && fabs(found.items[0].score - wanted) < 1e-13);
        for (int rank = 0; rank < 3; rank++)
            CHECK(found.items[rank].y == 3 + 13 * rank &&
                  found.items[rank].score == found.items[0].score);
    }
    ferry_image_set_destroy(set);
}
