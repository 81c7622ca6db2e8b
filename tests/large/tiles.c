/* Huge images, collections and maps, in which a patch of noise is planted. */
#include <math.h>
#include <string.h>

#include "large.h"

typedef struct place {
    int64_t image;
    int64_t y;
    int64_t x;
} place;

static ferry_array grey_images(void *pixels, int64_t count, int64_t height, int64_t width)
{
    return (ferry_array){
        .data = pixels, .type = FERRY_UINT8, .rank = 4, .shape = {count, height, width, 1}};
}

static ferry_array black_images(int64_t count, int64_t height, int64_t width)
{
    return grey_images(large_zeroes(count * height * width), count, height, width);
}

static ferry_array noise_patch(test *t, int64_t height, int64_t width, int64_t channels)
{
    return (ferry_array){.data = large_noise(t, height * width * channels),
                         .type = FERRY_UINT8,
                         .rank = 3,
                         .shape = {height, width, channels}};
}

/* The first pixel of a window's row, in packed images. */
static uint8_t *row_of(const ferry_array *images, place window, int64_t row)
{
    const int64_t *shape = images->shape;
    return (uint8_t *)images->data +
           ((window.image * shape[1] + window.y + row) * shape[2] + window.x) * shape[3];
}

static void plant(const ferry_array *images, const ferry_array *patch, const place *places,
                  int count)
{
    int64_t row_bytes = patch->shape[1] * patch->shape[2];
    for (int i = 0; i < count; i++)
        for (int64_t row = 0; row < patch->shape[0]; row++)
            memcpy(row_of(images, places[i], row), (uint8_t *)patch->data + row * row_bytes,
                   (size_t)row_bytes);
}

/* The definition of sad and of ssd. */
static int64_t score_at(const ferry_array *images, const ferry_array *patch, ferry_metric metric,
                        place window)
{
    const uint8_t *value = patch->data;
    int64_t sum = 0;
    for (int64_t row = 0; row < patch->shape[0]; row++) {
        for (int64_t at = 0; at < patch->shape[1] * patch->shape[2]; at++) {
            int64_t distance = imaxabs(row_of(images, window, row)[at] - *value++);
            sum += metric == FERRY_METRIC_SAD ? distance : distance * distance;
        }
    }
    return sum;
}

static ferry_image_set *borrowing(test *t, const ferry_array *images)
{
    ferry_image_set *set;
    CHECK_OK(ferry_image_set_create(t->device, NULL, &set));
    CHECK_OK(ferry_image_set_borrow(set, images));
    return set;
}

/* The matches are perfect, and are just these. */
static void check_search(ferry_image_set *set, const ferry_array *patch,
                         const ferry_tiles_options *options, const place *wanted, int count)
{
    ferry_matches *matches;
    CHECK_OK(ferry_tiles_search(set, &(ferry_tiles_query){.pixels = *patch}, 1, options, &matches));
    CHECK_THAT(ferry_matches_count(matches) == count, "%" PRId64 " matches",
               ferry_matches_count(matches));
    double perfect = options->metric == FERRY_METRIC_NCC ? 1 : 0;
    for (int i = 0; i < count; i++) {
        const ferry_match *match = &ferry_matches_data(matches)[i];
        CHECK_THAT(match->image == wanted[i].image && match->y == wanted[i].y &&
                       match->x == wanted[i].x,
                   "match %d is in image %" PRId64 " at y %" PRId64 ", x %" PRId64, i, match->image,
                   match->y, match->x);
        CHECK(fabs(match->score - perfect) <= 1e-4);
        CHECK(fabs(match->subpixel_y - (double)match->y) <= 0.5);
        CHECK(fabs(match->subpixel_x - (double)match->x) <= 0.5);
    }
    ferry_matches_destroy(matches);
}

/* Every exact copy is found, in little memory. */
static void check_planted(test *t, const ferry_array *images, const ferry_array *patch,
                          const place *places, int count)
{
    plant(images, patch, places, count);
    peak_reset();
    ferry_image_set *set = borrowing(t, images);
    check_search(set, patch,
                 &FERRY_INIT(ferry_tiles_options, .has_threshold = true, .subpixel = true), places,
                 count);
    ferry_image_set_destroy(set);
    CHECK_THAT(peak_growth() < 16 * MEGABYTE, "it took %" PRId64 " bytes", peak_growth());
}

static void search_a_gigapixel(test *t, int64_t side, ferry_tiles_options options)
{
    const int64_t height = 32771;
    const int64_t width = 32779;
    ferry_array image = grey_images(large_noise(t, height * width), 1, height, width);
    ferry_array patch = noise_patch(t, side, side, 1);
    const place places[] = {
        {0, 0, width - side}, {0, 16383, 16385}, {0, height - side, width - side}};
    plant(&image, &patch, places, COUNT(places));

    ferry_image_set *set;
    CHECK_OK(ferry_image_set_create(t->device, NULL, &set));
    CHECK_OK(ferry_image_set_add(set, &image));
    options.top = COUNT(places);
    check_search(set, &patch, &options, places, COUNT(places));
    ferry_image_set_destroy(set);
}

TEST_ON_CPU(tiles_search_a_gigapixel_image)
{
    search_a_gigapixel(t, 4, FERRY_EMPTY(ferry_tiles_options));
}

TEST_ON_CPU(tiles_search_a_gigapixel_image_by_fft)
{
    search_a_gigapixel(t, 32,
                       FERRY_INIT(ferry_tiles_options, .metric = FERRY_METRIC_NCC,
                                  .method = FERRY_TILES_FFT, .min_distance = 32));
}

TEST_ON_CPU(tiles_search_an_image_of_over_2_to_32_windows)
{
    const int64_t side = 66000;
    ferry_array image = black_images(1, side, side);
    ferry_array patch = noise_patch(t, 8, 8, 1);
    const place places[] = {{0, TWO_TO_31 / side, TWO_TO_31 % side - 4},
                            {0, TWO_TO_32 / side, TWO_TO_32 % side - 4},
                            {0, side - 8, side - 8}};
    check_planted(t, &image, &patch, places, COUNT(places));
}

TEST_ON_CPU(tiles_search_the_widest_image)
{
    ferry_array image = black_images(1, 3, INT32_MAX);
    ferry_array patch = noise_patch(t, 3, 4, 1);
    const place places[] = {{0, 0, INT32_MAX - 20}, {0, 0, INT32_MAX - 4}};
    check_planted(t, &image, &patch, places, COUNT(places));
}

TEST_ON_CPU(tiles_search_a_collection_of_over_2_to_32_windows)
{
    const int64_t count = TWO_TO_32 / (23 * 23) + 1000;
    ferry_array images = black_images(count, 32, 32);
    ferry_array patch = noise_patch(t, 10, 10, 1);
    const place places[] = {
        {TWO_TO_31 / (32 * 32), 0, 0}, {TWO_TO_32 / (32 * 32), 5, 7}, {count - 1, 22, 22}};
    check_planted(t, &images, &patch, places, COUNT(places));
}

/* Images that are smaller than the query cost nothing. */
TEST_ON_BOTH(tiles_number_images_past_2_to_32)
{
    ferry_array specks = black_images(TWO_TO_32, 1, 1);
    ferry_array images = black_images(3, 20, 20);
    ferry_array patch = noise_patch(t, 4, 4, 1);
    plant(&images, &patch, &(place){2, 9, 11}, 1);

    ferry_image_set *set = borrowing(t, &specks);
    CHECK_OK(ferry_image_set_borrow(set, &images));
    CHECK(ferry_image_set_count(set) == TWO_TO_32 + 3);
    check_search(set, &patch, &FERRY_INIT(ferry_tiles_options, .subpixel = true),
                 &(place){TWO_TO_32 + 2, 9, 11}, 1);
    ferry_image_set_destroy(set);
}

static void check_map_row(const ferry_array *images, const ferry_array *patch, ferry_metric metric,
                          const ferry_array *map, int64_t image, int64_t y)
{
    const uint32_t *row = (uint32_t *)map->data + (image * map->shape[1] + y) * map->shape[2];
    for (int64_t x = 0; x < map->shape[2]; x++)
        CHECK_THAT(row[x] == score_at(images, patch, metric, (place){image, y, x}),
                   "image %" PRId64 " scores %" PRIu32 " at y %" PRId64 ", x %" PRId64, image,
                   row[x], y, x);
}

TEST_ON_CPU(tiles_fill_a_map_of_over_2_to_32_bytes)
{
    const int64_t side = 33000;
    ferry_array image = black_images(1, side + 3, side + 3);
    ferry_array patch = noise_patch(t, 4, 4, 1);
    const place places[] = {
        {0, TWO_TO_31 / 4 / side, 100}, {0, TWO_TO_32 / 4 / side, 200}, {0, side - 1, side - 1}};
    plant(&image, &patch, places, COUNT(places));

    uint32_t *scores = large_zeroes(4 * side * side);
    ferry_array map = {.data = scores, .type = FERRY_UINT32, .rank = 3, .shape = {1, side, side}};
    ferry_image_set *set = borrowing(t, &image);
    CHECK_OK(ferry_tiles_scores(set, &(ferry_tiles_query){.pixels = patch}, 1, NULL, &map));
    ferry_image_set_destroy(set);

    for (int64_t y = 0; y < side; y++) {
        bool like_the_first = y > 0;
        for (int i = 0; i < COUNT(places); i++)
            like_the_first &= imaxabs(y - places[i].y) >= 4;
        if (like_the_first)
            CHECK_THAT(memcmp(scores + y * side, scores, (size_t)(4 * side)) == 0,
                       "row %" PRId64 " is wrong", y);
        else
            check_map_row(&image, &patch, FERRY_METRIC_SAD, &map, 0, y);
    }
}

static void check_spread(test *t, ferry_tiles_options options, int axis, bool resident)
{
    test_describe("%s along axis %d, %s", ferry_metric_name(options.metric), axis,
                  resident ? "resident" : "on the host");
    ferry_array images = {.data = large_noise(t, 5 * 24 * 40 * 3),
                          .type = FERRY_UINT8,
                          .rank = 4,
                          .shape = {5, 24, 40, 3}};
    ferry_array map = {
        .data = test_alloc(5 * 17 * 33, 4), .type = FERRY_UINT32, .rank = 3, .shape = {5, 17, 33}};
    ferry_array patch = noise_patch(t, 8, 8, 3);
    const place last = {4, 16, 32};
    plant(&images, &patch, &last, 1);

    ferry_array far_images = large_spread(t, &images, axis, resident);
    ferry_array far_map = large_spread(t, &map, axis % 3, resident);
    ferry_image_set *set = borrowing(t, &far_images);
    check_search(set, &patch, &options, &last, 1);
    CHECK_OK(ferry_tiles_scores(set, &(ferry_tiles_query){.pixels = patch}, 1, &options, &far_map));
    ferry_image_set_destroy(set);

    CHECK_OK(ferry_array_copy(&far_map, &map));
    for (int64_t image = 0; image < map.shape[0]; image++)
        for (int64_t y = 0; y < map.shape[1]; y++)
            check_map_row(&images, &patch, options.metric, &map, image, y);
    large_release();
}

TEST_ON_BOTH(tiles_reach_pixels_and_scores_past_2_to_32_bytes)
{
    ferry_tiles_options by_fft =
        FERRY_INIT(ferry_tiles_options, .metric = FERRY_METRIC_SSD, .method = FERRY_TILES_FFT);
    for (int resident = 0; resident <= t->info.runs_kernels; resident++) {
        for (int axis = 0; axis < 4; axis++) {
            check_spread(t, FERRY_EMPTY(ferry_tiles_options), axis, resident);
            check_spread(t, by_fft, axis, resident);
        }
    }
}
