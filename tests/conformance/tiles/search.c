/* Searches against the matches that a plain sort picks from the same device's maps. */
#include <inttypes.h>
#include <math.h>
#include <pthread.h>

#include "reference.h"

#define PARTS 4

/* Parts of different sizes and layouts, some borrowed and some resident, with each one's map. */
typedef struct collection {
    ferry_image_set *set;
    ferry_array maps[PARTS];
} collection;

static collection collect(test *t, ferry_device *device, const ferry_tiles_query *query,
                          ferry_metric metric, bool smooth)
{
    collection made = {0};
    const int64_t *shape = query->pixels.shape;
    CHECK_OK(ferry_image_set_create(device, NULL, &made.set));
    int64_t rows = 0;
    int64_t columns = 0;
    for (int part = 0; part < PARTS; part++) {
        if (part != 2) { /* which has the size of the one before */
            rows = part == 3 ? 0 : test_awkward_size(t, t->small ? 5 : 45);
            columns = test_awkward_size(t, t->small ? 6 : 80);
        }
        int64_t count = test_awkward_size(t, t->small ? 2 : 1 + 4000 / (100 + rows * columns));
        ferry_array images = tiles_images(
            query->pixels.type, (tiles_layout)rng_between(&t->rng, 0, LAYOUT_COUNT - 1), count,
            rows + shape[0] - 1, columns + shape[1] - 1, shape[2]);
        if (smooth)
            tiles_fill_smooth(t, &images);
        else
            tiles_fill(t, &images, 0, 2); /* as integers, these tie all the time */
        bool resident = rng_between(&t->rng, 0, 2) == 0;
        CHECK_OK((resident ? ferry_image_set_add : ferry_image_set_borrow)(made.set, &images));
        made.maps[part] = (ferry_array){.rank = 4, .shape = {count}};
        if (rows > 0) {
            ferry_image_set *alone = tiles_borrow(device, &images);
            made.maps[part] = tiles_map(alone, &images, query, metric, FERRY_TILES_DIRECT);
            ferry_image_set_destroy(alone);
        }
    }
    return made;
}

static ferry_tiles_options random_options(test *t, ferry_metric metric, const ferry_array *map)
{
    ferry_tiles_options options = FERRY_INIT(ferry_tiles_options, .metric = metric);
    options.top = rng_between(&t->rng, 0, 3) ? test_awkward_size(t, 70) : 0;
    options.per_image = rng_between(&t->rng, 0, 2) == 0;
    options.min_distance = rng_between(&t->rng, 0, 1) ? test_awkward_size(t, 20) : 0;
    options.has_threshold = rng_between(&t->rng, 0, 2) == 0;
    if (options.has_threshold)
        options.threshold = tiles_get(map, 0, map->shape[1] / 2, map->shape[2] / 2, 0);
    return options;
}

TEST(tiles_search_picks_what_the_map_holds)
{
    static const struct {
        ferry_metric metric;
        ferry_type type;
        tiles_mask mask;
    } kinds[] = {
        {FERRY_METRIC_SAD, FERRY_UINT8, NO_MASK},   {FERRY_METRIC_SSD, FERRY_UINT16, BINARY_MASK},
        {FERRY_METRIC_NCC, FERRY_UINT8, WEIGHTS},   {FERRY_METRIC_CCOEFF, FERRY_FLOAT64, WEIGHTS},
        {FERRY_METRIC_SAD, FERRY_FLOAT32, NO_MASK}, {FERRY_METRIC_SSD, FERRY_FLOAT32, NO_MASK},
    };
    ferry_device *device = tiles_open_limited(t, t->info.runs_kernels ? 256 << 10 : 0, 3);
    for (int round = 0; round < (t->small ? 2 : 24); round++) {
        ferry_metric metric = kinds[round % 6].metric;
        ferry_type type = kinds[round % 6].type;
        if (type == FERRY_FLOAT64 && !t->info.has_float64)
            continue;
        ferry_tiles_query query =
            tiles_random_query(t, type, kinds[round % 6].mask, t->small ? 2 : 5, 5, 1 + round % 3);
        tiles_fill(t, &query.pixels, 100, 150);
        collection images = collect(t, device, &query, metric, round / 6 % 2);
        for (int search = 0; search < (t->small ? 1 : 4); search++) {
            ferry_tiles_options options = random_options(t, metric, &images.maps[0]);
            test_describe(
                "round %d: top %" PRId64 ", per image %d, distance %" PRId64 ", threshold %d",
                round, options.top, options.per_image, options.min_distance, options.has_threshold);
            tiles_check_matches(tiles_search(images.set, &query, 1, &options),
                                tiles_reference_matches(images.maps, PARTS, &options));
        }
        ferry_image_set_destroy(images.set);
    }
    ferry_device_destroy(device);
}

TEST(tiles_ties_go_by_image_then_y_then_x)
{
    ferry_array images = tiles_images(FERRY_UINT8, PLANAR, t->small ? 2 : 90, 34, 33, 1);
    tiles_fill(t, &images, 7, 7);
    ferry_tiles_query query = tiles_random_query(t, FERRY_UINT8, NO_MASK, 1, 2, 1);
    tiles_fill(t, &query.pixels, 0, 0);
    ferry_image_set *set = tiles_borrow(t->device, &images);
    int64_t top = t->small ? 40 : 1200;
    tiles_matches matches =
        tiles_search(set, &query, 1, &FERRY_INIT(ferry_tiles_options, .top = top));
    CHECK(matches.count == top);
    for (int64_t rank = 0; rank < top; rank++) {
        const ferry_match *match = &matches.items[rank];
        CHECK((match->image * 34 + match->y) * 32 + match->x == rank && match->score == 14);
    }
    ferry_image_set_destroy(set);
}

TEST_WHERE(tiles_ties_across_a_flat_image_keep_their_order_and_distance, !t->small)
{
    ferry_array images = tiles_images(FERRY_UINT8, INTERLEAVED, 2, 150, 300, 1);
    tiles_fill(t, &images, 7, 7);
    ferry_tiles_query query = tiles_random_query(t, FERRY_UINT8, NO_MASK, 5, 5, 1);
    ferry_image_set *set = tiles_borrow(t->device, &images);
    ferry_array map = tiles_map(set, &images, &query, FERRY_METRIC_SAD, FERRY_TILES_AUTO);
    for (int round = 0; round < 6; round++) {
        ferry_tiles_options options = FERRY_INIT(
            ferry_tiles_options, .top = 100, .per_image = round % 2, .min_distance = round / 2 * 9);
        test_describe("round %d", round);
        tiles_check_matches(tiles_search(set, &query, 1, &options),
                            tiles_reference_matches(&map, 1, &options));
    }
    ferry_image_set_destroy(set);
}

TEST(tiles_equal_windows_tie_in_images_of_any_size)
{
    int64_t height = t->small ? 2 : 17;
    ferry_array small = tiles_images(FERRY_FLOAT32, INTERLEAVED, 1, height, 29, 1);
    tiles_fill_noise(t, &small);
    ferry_array large =
        tiles_images(FERRY_FLOAT32, PLANAR, 1, t->small ? 3 : 90, t->small ? 30 : 700, 1);
    tiles_fill(t, &large, 50, 60);
    ferry_array window = tiles_crop(&small, 0, 0, 0, height, 29);
    tiles_paste(&window, &large, 0, 1, 1);
    ferry_image_set *set = tiles_borrow(t->device, &large);
    CHECK_OK(ferry_image_set_borrow(set, &small));
    for (int round = 0; round < (t->small ? 1 : 8); round++) {
        ferry_tiles_query query = tiles_random_query(t, FERRY_FLOAT32, NO_MASK, height, 29, 1);
        tiles_matches pair =
            tiles_search(set, &query, 1, &FERRY_INIT(ferry_tiles_options, .top = 2));
        CHECK(pair.count == 2 && pair.items[0].image == 0 && pair.items[1].image == 1);
        CHECK(pair.items[0].score == pair.items[1].score);
    }
    ferry_image_set_destroy(set);
}

TEST_WHERE(tiles_pruning_changes_no_match, !t->info.runs_kernels)
{
    static const ferry_type types[] = {FERRY_UINT8, FERRY_FLOAT32, FERRY_UINT16};
    for (int round = 0; round < (t->small ? 6 : 36); round++) {
        ferry_type type = types[round % 3];
        int64_t height = rng_between(&t->rng, 5, 19);
        int64_t width = rng_between(&t->rng, 5, 19);
        ferry_array images =
            tiles_images(type, (tiles_layout)(round / 6 % LAYOUT_COUNT), 70, height + round % 7 * 3,
                         width + round % 5 * 9, 1 + round % 4);
        tiles_fill_smooth(t, &images);
        ferry_tiles_query query = {.pixels = tiles_crop(&images, 0, 0, 0, height, width)};
        /* Copies that differ from the query by a constant, whose bound is their very score. */
        for (int64_t image = 5; image < 70; image += 4) {
            int64_t y = rng_between(&t->rng, 0, images.shape[1] - height);
            int64_t x = rng_between(&t->rng, 0, images.shape[2] - width);
            double shift = (double)(70 - image) / 23;
            for (int64_t at = 0; at < height * width * images.shape[3]; at++) {
                int64_t i = at / width % height;
                int64_t channel = at / width / height;
                tiles_put(&images, image, y + i, x + at % width, channel,
                          tiles_get(&query.pixels, 0, i, at % width, channel) + shift);
            }
            if (type == FERRY_FLOAT32 && (y > 0 || x > 0))
                tiles_put(&images, image, 0, 0, 0, image % 3 ? NAN : 1e30);
        }
        ferry_tiles_options options =
            FERRY_INIT(ferry_tiles_options, .metric = (ferry_metric)(round / 3 % 2), .top = 12,
                       .method = FERRY_TILES_DIRECT);
        ferry_image_set *set = tiles_borrow(t->device, &images);
        test_describe("round %d", round);
        tiles_matches dense = tiles_search(set, &query, 1, &options);
        options.method = FERRY_TILES_AUTO;
        tiles_check_matches(tiles_search(set, &query, 1, &options), dense);
        options.has_threshold = true;
        options.threshold = dense.items[11].score;
        tiles_check_matches(tiles_search(set, &query, 1, &options), dense);
        ferry_image_set_destroy(set);
    }
}

TEST(tiles_many_queries_match_as_they_do_alone)
{
    enum {
        QUERIES = 34
    };
    int count = t->small ? 2 : QUERIES;
    ferry_array images =
        tiles_images(FERRY_UINT8, INTERLEAVED, 2, t->small ? 8 : 50, t->small ? 8 : 70, 3);
    tiles_fill_noise(t, &images);
    ferry_tiles_query queries[QUERIES];
    for (int index = 0; index < count; index++)
        queries[index] =
            (ferry_tiles_query){.pixels = tiles_crop(&images, index % 2, index, index + 1,
                                                     2 + index % 7, 6 - index % 4)};
    ferry_device *device = tiles_open_limited(t, t->info.runs_kernels ? 512 << 10 : 0, 0);
    ferry_image_set *set = tiles_borrow(device, &images);
    ferry_tiles_options options = FERRY_INIT(ferry_tiles_options, .top = 3);
    tiles_matches all = tiles_search(set, queries, count, &options);
    CHECK(all.count == 3 * count);
    for (int index = 0; index < count; index++) {
        ferry_match *own = &all.items[3 * index];
        CHECK(own[0].query == index && own[2].query == index);
        CHECK(own->image == index % 2 && own->y == index && own->x == index + 1 && own->score == 0);
        tiles_check_matches((tiles_matches){own, 3},
                            tiles_search(set, &queries[index], 1, &options));
    }
    ferry_image_set_destroy(set);
    ferry_device_destroy(device);
}

static void draw_bowl(const ferry_array *array, int64_t image, double y, double x)
{
    const int64_t *shape = array->shape + array->rank - 3;
    for (int64_t i = 0; i < shape[0]; i++)
        for (int64_t j = 0; j < shape[1]; j++)
            tiles_put(array, image, i, j, 0, pow((double)i - y, 2) + pow((double)j - x, 2));
}

TEST(tiles_subpixel_peaks_find_a_shift_between_pixels)
{
    static const double places[][2] = {{3.3, 4.75}, {2.6, 1.1}, {0.2, 5.4}, {3.8, 8.1}};
    ferry_array images = tiles_images(FERRY_FLOAT32, PLANAR, 4, 13, 15, 1);
    for (int image = 0; image < 4; image++)
        draw_bowl(&images, image, places[image][0] + 3, places[image][1] + 3);
    ferry_tiles_query query = tiles_random_query(t, FERRY_FLOAT32, NO_MASK, 7, 7, 1);
    draw_bowl(&query.pixels, 0, 3, 3);

    for (int resident = 0; resident < 2; resident++) {
        ferry_image_set *set = NULL;
        CHECK_OK(ferry_image_set_create(t->device, NULL, &set));
        CHECK_OK((resident ? ferry_image_set_add : ferry_image_set_borrow)(set, &images));
        ferry_metric metric = resident && !t->small ? FERRY_METRIC_SSD : FERRY_METRIC_NCC;
        tiles_matches matches = tiles_search(set, &query, 1,
                                             &FERRY_INIT(ferry_tiles_options, .metric = metric,
                                                         .per_image = true, .subpixel = true));
        CHECK(matches.count == 4);
        for (const ferry_match *match = matches.items; match < matches.items + 4; match++) {
            const double *place = places[match->image];
            test_describe("image %" PRId64 ": %g, %g", match->image, match->subpixel_y,
                          match->subpixel_x);
            CHECK(match->y == lround(place[0]) && match->x == lround(place[1]));
            CHECK(match->y == 0 ? match->subpixel_y == 0
                                : fabs(match->subpixel_y - place[0]) < 0.08);
            CHECK(match->x == 8 ? match->subpixel_x == 8
                                : fabs(match->subpixel_x - place[1]) < 0.08);
        }
        ferry_image_set_destroy(set);
    }
}

typedef struct searcher {
    ferry_image_set *set;
    ferry_tiles_query query;
    ferry_matches *matches;
} searcher;

static void *search_on_a_thread(void *context)
{
    searcher *own = context;
    ferry_tiles_search(own->set, &own->query, 1, NULL, &own->matches);
    return NULL;
}

TEST(tiles_threads_may_search_one_set_at_once)
{
    ferry_array images = tiles_images(FERRY_UINT8, PLANAR, t->small ? 3 : 200, 12, 12, 3);
    tiles_fill_noise(t, &images);
    ferry_image_set *set = tiles_borrow(t->device, &images);
    searcher searchers[3];
    pthread_t threads[3];
    for (int index = 0; index < 3; index++) {
        searchers[index] =
            (searcher){set, {.pixels = tiles_crop(&images, index, 1, 2, 10, 9)}, NULL};
        CHECK(pthread_create(&threads[index], NULL, search_on_a_thread, &searchers[index]) == 0);
    }
    for (int index = 0; index < 3; index++)
        pthread_join(threads[index], NULL);
    for (int index = 0; index < 3; index++) {
        CHECK(ferry_matches_count(searchers[index].matches) == 1);
        const ferry_match *match = ferry_matches_data(searchers[index].matches);
        CHECK(match->image == index && match->y == 1 && match->x == 2);
        ferry_matches_destroy(searchers[index].matches);
    }
    ferry_image_set_destroy(set);
}
