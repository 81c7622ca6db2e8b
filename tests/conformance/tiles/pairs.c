/* Pairs, and the calls that leave their results on the device. */
#include <math.h>

#include "reference.h"

static ferry_array one_of(const ferry_array *array, int64_t index)
{
    ferry_array one = *array;
    one.data = (char *)one.data + index * one.strides[0];
    one.shape[0] = 1;
    return one;
}

static tiles_matches search_pairs(ferry_image_set *set, const ferry_array *queries,
                                  const ferry_tiles_options *options)
{
    ferry_matches *found = NULL;
    CHECK_OK(ferry_tiles_search_pairs(set, queries, options, &found));
    return tiles_take_matches(found);
}

static void check_pairs(test *t, const ferry_array *images, const ferry_array *queries,
                        const ferry_tiles_options *options)
{
    const int64_t *shape = queries->shape;
    ferry_tiles_query query = {.pixels = tiles_crop(queries, 0, 0, 0, shape[1], shape[2])};
    ferry_type type = FERRY_UINT8;
    CHECK_OK(ferry_tiles_score_type(&query, options->metric, &type));
    ferry_array maps = tiles_images(type, INTERLEAVED, shape[0], images->shape[1] - shape[1] + 1,
                                    images->shape[2] - shape[2] + 1, 1);
    ferry_array scores = maps;
    scores.rank = 3;
    ferry_image_set *set = tiles_borrow(t->device, images);
    CHECK_OK(ferry_tiles_scores_pairs(set, queries, options, &scores));
    tiles_matches found = search_pairs(set, queries, options);
    ferry_image_set_destroy(set);
    CHECK(found.count == shape[0]);
    for (int64_t pair = 0; pair < shape[0]; pair++) {
        ferry_array map = one_of(&maps, pair);
        ferry_array image = one_of(images, pair);
        query.pixels = tiles_crop(queries, pair, 0, 0, shape[1], shape[2]);
        tiles_check_map(&map, &image, &query, options->metric);
        ferry_match match = found.items[pair];
        CHECK(match.image == pair && match.query == pair);
        match.image = 0;
        tiles_check_matches((tiles_matches){&match, 1}, tiles_reference_matches(&map, 1, options));
    }
}

TEST(tiles_pairs_score_each_query_in_its_own_image)
{
    static const ferry_type types[] = {FERRY_UINT8, FERRY_FLOAT32, FERRY_UINT16, FERRY_FLOAT64};
    for (int round = 0; round < 56; round += !t->info.runs_kernels ? 1 : t->small ? 56 : 20) {
        test_describe("round %d", round);
        ferry_type type = types[round / 7 % 4];
        if (type == FERRY_FLOAT64 && !tiles_has_fft(t))
            continue;
        int64_t count = t->small || round >= 28 ? 3 : 19;
        int64_t height = rng_between(&t->rng, 2, 6);
        int64_t width = rng_between(&t->rng, 3, 9);
        int64_t channels = rng_between(&t->rng, 1, 3);
        ferry_array images = tiles_images(type, (tiles_layout)(round % LAYOUT_COUNT), count,
                                          height + 1 + round % 4, width + round % 11, channels);
        ferry_array queries = tiles_images(type, (tiles_layout)(round / 3 % LAYOUT_COUNT), count,
                                           height, width, channels);
        tiles_fill_noise(t, &images);
        tiles_fill_noise(t, &queries);
        check_pairs(t, &images, &queries,
                    &FERRY_INIT(ferry_tiles_options, .metric = (ferry_metric)(round % 7),
                                .method = round >= 28 ? FERRY_TILES_FFT : FERRY_TILES_AUTO));
    }
}

TEST(tiles_pairs_may_overlap_and_may_have_nothing_to_match)
{
    ferry_array frame = tiles_images(FERRY_FLOAT32, PLANAR, 1, 9, 60, 1);
    tiles_fill_noise(t, &frame);
    ferry_array flat = tiles_crop(&frame, 0, 0, 12, 9, 10);
    tiles_fill(t, &flat, 0.3, 0.3);
    tiles_put(&frame, 0, 4, 41, 0, NAN);
    ferry_array images = frame;
    images.shape[0] = 9;
    images.shape[2] = 10;
    images.strides[0] = 6 * frame.strides[2];
    ferry_array queries = images;
    queries.data = tiles_crop(&frame, 0, 2, 3, 1, 1).data;
    queries.shape[1] = 5;
    queries.shape[2] = 4;

    ferry_image_set *set = tiles_borrow(t->device, &images);
    ferry_tiles_options options =
        FERRY_INIT(ferry_tiles_options, .metric = FERRY_METRIC_NCC, .subpixel = true);
    tiles_matches found = search_pairs(set, &queries, &options);
    for (const ferry_match *match = found.items; match < found.items + 9; match++) {
        test_describe("pair %d", (int)match->image);
        if (match->image == 2 || match->image == 6)
            CHECK(isnan(match->score) && isnan(match->subpixel_x));
        else
            CHECK(match->score == 1 && match->subpixel_y == 2 && match->subpixel_x == 3);
    }
    ferry_matches *matches = NULL;
    ferry_tiles_options sifting = FERRY_INIT(ferry_tiles_options, .has_threshold = true);
    CHECK_FAILS(ferry_tiles_search_pairs(set, &queries, &sifting, &matches), FERRY_ERROR_ARGUMENT,
                "threshold: pairs do not take it");
    queries.shape[0] = 8;
    CHECK_FAILS(ferry_tiles_search_pairs(set, &queries, &options, &matches), FERRY_ERROR_ARGUMENT,
                "queries: there are 8 for 9 images");
    ferry_image_set_destroy(set);
}

static ferry_array upload(test *t, ferry_array array, int rank)
{
    ferry_array resident;
    array.rank = rank;
    CHECK_OK(ferry_array_upload(t->device, &array, &resident));
    return resident;
}

static void download(ferry_array resident, ferry_array array)
{
    array.rank = resident.rank;
    CHECK_OK(ferry_array_copy(&resident, &array));
    ferry_buffer_destroy(resident.buffer);
}

/* Searches for two queries into room for four matches each. */
static void check_search_into(test *t, ferry_image_set *set, const ferry_tiles_query queries[2],
                              ferry_tiles_options options)
{
    int64_t positions[2][4][3] = {0};
    uint32_t scores[2][4] = {0};
    int64_t counts[2] = {0};
    const ferry_array arrays[] = {{.data = positions, .type = FERRY_INT64, .shape = {2, 4, 3}},
                                  {.data = scores, .type = FERRY_UINT32, .shape = {2, 4}},
                                  {.data = counts, .type = FERRY_INT64, .shape = {2}}};
    ferry_array results[3];
    for (int index = 0; index < 3; index++)
        results[index] = upload(t, arrays[index], 3 - index);
    CHECK_OK(
        ferry_tiles_search_into(set, queries, 2, &options, &results[0], &results[1], &results[2]));
    if (options.queue)
        CHECK_OK(ferry_queue_finish(options.queue));
    for (int index = 0; index < 3; index++)
        download(results[index], arrays[index]);

    options.queue = NULL;
    options.top = options.top || options.has_threshold ? options.top : 4;
    for (int query = 0; query < 2; query++) {
        tiles_matches wanted = tiles_search(set, &queries[query], 1, &options);
        CHECK(counts[query] == wanted.count);
        for (int rank = 0; rank < 4; rank++) {
            ferry_match match = rank < wanted.count ? wanted.items[rank]
                                                    : (ferry_match){.image = -1, .y = -1, .x = -1};
            const int64_t *got = positions[query][rank];
            CHECK(got[0] == match.image && got[1] == match.y && got[2] == match.x);
            CHECK(scores[query][rank] == match.score);
        }
    }
}

TEST(tiles_results_stay_on_the_device_and_on_the_callers_queue)
{
    ferry_array images = tiles_images(FERRY_UINT8, INTERLEAVED, 2, 7, 9, 1);
    tiles_fill(t, &images, 0, 3);
    ferry_tiles_query queries[] = {{.pixels = tiles_crop(&images, 0, 1, 2, 3, 3)},
                                   {.pixels = tiles_crop(&images, 1, 4, 0, 3, 3)}};
    ferry_image_set *set = NULL;
    ferry_queue *queue = NULL;
    CHECK_OK(ferry_image_set_create(t->device, NULL, &set));
    CHECK_OK(ferry_image_set_add(set, &images));
    CHECK_OK(ferry_queue_create(t->device, &queue));
    ferry_tiles_options options = FERRY_INIT(ferry_tiles_options, .queue = queue);

    ferry_array map = tiles_images(FERRY_UINT32, INTERLEAVED, 2, 5, 7, 1);
    ferry_array resident = upload(t, map, 3);
    CHECK_OK(ferry_tiles_scores(set, queries, 1, &options, &resident));
    CHECK_OK(ferry_queue_finish(queue));
    download(resident, map);
    tiles_check_map(&map, &images, queries, FERRY_METRIC_SAD);

    check_search_into(t, set, queries, options);
    check_search_into(t, set, queries, FERRY_INIT(ferry_tiles_options, .top = 2));
    options.has_threshold = true;
    options.threshold = 7; /* which more windows pass than there is room for */
    check_search_into(t, set, queries, options);

    ferry_matches *matches = NULL;
    CHECK_FAILS(ferry_tiles_search(set, queries, 1, &options, &matches), FERRY_ERROR_ARGUMENT,
                "queue");
    options.min_distance = 2;
    CHECK_FAILS(ferry_tiles_search_into(set, queries, 1, &options, &map, &map, &map),
                FERRY_ERROR_ARGUMENT, "min_distance");
    map.rank = 3;
    if (t->info.runs_kernels)
        CHECK_FAILS(ferry_tiles_scores(set, queries, 1, &options, &map), FERRY_ERROR_ARGUMENT,
                    "not in host memory");
    ferry_queue_destroy(queue);
    ferry_image_set_destroy(set);
}
