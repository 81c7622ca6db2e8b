/* One ranking over queries, angles and scales, and the rules that keep matches apart. */
#include <math.h>
#include <stdlib.h>

#include "reference.h"

#define MOST_QUERIES 3

static int compare_jointly(const void *first, const void *second)
{
    const ferry_match *a = first;
    const ferry_match *b = second;
    const double differences[] = {a->score - b->score, (double)(a->query - b->query),
                                  (double)(a->image - b->image), (double)(a->y - b->y),
                                  (double)(a->x - b->x)};
    for (int key = 0; key < 5; key++)
        if (differences[key] != 0)
            return differences[key] < 0 ? -1 : 1;
    return 0;
}

static bool are_too_close(const ferry_match *a, const ferry_match *b,
                          const ferry_tiles_query *queries, const ferry_tiles_options *options)
{
    const int64_t *a_size = queries[a->query].pixels.shape;
    const int64_t *b_size = queries[b->query].pixels.shape;
    const int64_t starts[2][2] = {{a->y, b->y}, {a->x, b->x}};
    const int64_t distances[] = {options->min_distance_y, options->min_distance_x};
    bool near = true;
    double shared = 1;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t *start = starts[axis];
        near &=
            llabs(2 * start[0] + a_size[axis] - 2 * start[1] - b_size[axis]) < 2 * distances[axis];
        shared *=
            fmax(0, fmin((double)(start[0] + a_size[axis]), (double)(start[1] + b_size[axis])) -
                        fmax((double)start[0], (double)start[1]));
    }
    double both = (double)(a_size[0] * a_size[1] + b_size[0] * b_size[1]);
    return near || (options->has_max_overlap && shared / (both - shared) > options->max_overlap);
}

/* Sorts every window of the queries' sad maps, and goes through them from the best. */
static tiles_matches rank_by_definition(ferry_image_set *set, const ferry_array *images,
                                        const ferry_tiles_query *queries, int count,
                                        const ferry_tiles_options *options)
{
    const int64_t *shape = images->shape;
    tiles_matches all = {test_alloc(count * shape[0] * shape[1] * shape[2], sizeof(ferry_match)),
                         0};
    for (int query = 0; query < count; query++) {
        ferry_array map =
            tiles_map(set, images, &queries[query], FERRY_METRIC_SAD, FERRY_TILES_AUTO);
        for (int64_t image = 0; image < shape[0]; image++)
            for (int64_t y = 0; y < map.shape[1]; y++)
                for (int64_t x = 0; x < map.shape[2]; x++)
                    all.items[all.count++] =
                        (ferry_match){query, image, y, x, tiles_get(&map, image, y, x, 0), 0, 0};
    }
    qsort(all.items, (size_t)all.count, sizeof(ferry_match), compare_jointly);
    int64_t kept = 0;
    for (int64_t at = 0; at < all.count && (options->per_image || kept < options->top); at++) {
        const ferry_match window = all.items[at];
        int64_t in_image = 0;
        bool crowded = false;
        for (int64_t earlier = kept - 1; earlier >= 0 && !crowded; earlier--) {
            if (all.items[earlier].image == window.image) {
                in_image++;
                crowded = are_too_close(&all.items[earlier], &window, queries, options);
            }
        }
        if (!crowded && in_image < options->top)
            all.items[kept++] = window;
    }
    return (tiles_matches){all.items, kept};
}

static void check_ranking(test *t, const ferry_array *images, const ferry_tiles_query *queries,
                          int count, const ferry_tiles_options *options)
{
    ferry_image_set *set = tiles_borrow(t->device, images);
    tiles_matches found = tiles_search(set, queries, count, options);
    tiles_matches wanted = rank_by_definition(set, images, queries, count, options);
    ferry_image_set_destroy(set);
    tiles_check_matches(found, wanted);
    for (int64_t rank = 0; rank < found.count; rank++)
        CHECK(found.items[rank].query == wanted.items[rank].query);
}

static ferry_tiles_options random_spacing(test *t, int round)
{
    return FERRY_INIT(ferry_tiles_options, .joint = true, .top = test_awkward_size(t, 300),
                      .per_image = round % 5 == 4, .has_max_overlap = round % 3 > 0,
                      .max_overlap = round % 3 ? (double)rng_between(&t->rng, 0, 2) / 4 : 0,
                      .min_distance_y = round % 3 == 1 ? 0 : rng_between(&t->rng, 1, 9),
                      .min_distance_x = rng_between(&t->rng, 3, 14));
}

TEST(tiles_a_joint_ranking_keeps_its_matches_apart)
{
    for (int round = t->small; round < (t->small ? 3 : 15); round++) {
        test_describe("round %d", round);
        ferry_array images =
            tiles_images(FERRY_UINT8, PLANAR, 2, t->small ? 9 : 25, t->small ? 12 : 38, 1);
        tiles_fill(t, &images, 0, round % 2 ? 3 : 256);
        ferry_tiles_query queries[MOST_QUERIES];
        for (int index = 0; index < MOST_QUERIES; index++)
            queries[index] = (ferry_tiles_query){
                .pixels = tiles_crop(&images, index % 2, index, 2, 5 + index % 2, 7 - index)};
        ferry_tiles_options options = random_spacing(t, round);
        check_ranking(t, &images, queries, MOST_QUERIES, &options);
    }
}

/* So many windows are in the running here that they are kept as a map. */
TEST_WHERE(tiles_a_large_top_of_separate_matches_is_the_greedy_one, !t->small)
{
    for (int round = 0; round < 6; round++) {
        test_describe("round %d", round);
        ferry_array images = tiles_images(FERRY_UINT8, PLANAR, 2, 80, 110, 1);
        tiles_fill_smooth(t, &images);
        ferry_tiles_query query = {.pixels = tiles_crop(&images, 1, 9, 9, 8, 11)};
        ferry_tiles_options options = random_spacing(t, round + 1);
        options.top = round % 2 ? 1000 : 90;
        check_ranking(t, &images, &query, 1, &options);
    }
}

/* A ranking that has seen only the first two small queries is sure that it has enough, and closes.
 * The large one then beats and covers all of their matches. */
TEST_WHERE(tiles_a_ranking_that_closes_too_early_is_run_again, !t->small)
{
    ferry_array images = tiles_images(FERRY_UINT8, PLANAR, 1, 30, 90, 1);
    tiles_fill(t, &images, 100, 256);
    ferry_array dark = tiles_crop(&images, 0, 3, 4, 20, 20);
    tiles_fill(t, &dark, 1, 9);
    ferry_tiles_query queries[] = {tiles_random_query(t, FERRY_UINT8, NO_MASK, 2, 2, 1),
                                   tiles_random_query(t, FERRY_UINT8, NO_MASK, 2, 2, 1),
                                   {.pixels = dark}};
    tiles_fill(t, &queries[0].pixels, 0, 0);
    tiles_fill(t, &queries[1].pixels, 10, 10);
    for (int per_image = 0; per_image < 2; per_image++)
        check_ranking(t, &images, queries, 3,
                      &FERRY_INIT(ferry_tiles_options, .joint = true, .top = 5,
                                  .has_max_overlap = true, .per_image = per_image));
}

/* A pattern with no symmetry, about its own centre. */
static double pattern(double y, double x)
{
    return 128 + 50 * sin(0.45 * x + 0.2 * y + 1) + 45 * sin(0.5 * y - 0.02 * x * x) + 0.9 * x;
}

/* Draws the pattern's 16 by 24 box, turned anticlockwise and resized. */
static void draw_pattern(const ferry_array *image, ferry_match_box box)
{
    double cosine = cos(box.angle * M_PI / 180) / box.scale;
    double sine = sin(box.angle * M_PI / 180) / box.scale;
    for (int64_t y = 0; y < image->shape[1]; y++) {
        for (int64_t x = 0; x < image->shape[2]; x++) {
            double down = ((double)y - box.centre_y) * cosine + ((double)x - box.centre_x) * sine;
            double across = ((double)x - box.centre_x) * cosine - ((double)y - box.centre_y) * sine;
            if (fabs(down) < 8 && fabs(across) < 12)
                tiles_put(image, 0, y, x, 0, pattern(down, across));
        }
    }
}

/* The scores are high only if the corners, which are noise, are left out. */
TEST_WHERE(tiles_turned_and_resized_copies_are_found_once_each, !t->small)
{
    static const double angles[] = {0, 30, 90, 135, -60};
    static const double scales[] = {0.75, 1, 1.25, 9};
    static const ferry_match_box boxes[] = {{90, 1, 18.5, 13.5, 16, 24},
                                            {30, 1.25, 25.5, 47.5, 20, 30},
                                            {-60, 0.75, 22.5, 80.5, 12, 18}};
    ferry_array image = tiles_images(FERRY_UINT8, PLANAR, 1, 50, 98, 1);
    tiles_fill_noise(t, &image);
    for (int index = 0; index < 3; index++)
        draw_pattern(&image, boxes[index]);
    ferry_array upright = tiles_images(FERRY_UINT8, PLANAR, 1, 16, 24, 1);
    draw_pattern(&upright, (ferry_match_box){0, 1, 7.5, 11.5, 16, 24});
    ferry_tiles_query query = {.pixels = tiles_crop(&upright, 0, 0, 0, 16, 24)};

    ferry_image_set *set = tiles_borrow(t->device, &image);
    ferry_matches *matches = NULL;
    CHECK_OK(ferry_tiles_search(
        set, &query, 1,
        &FERRY_INIT(ferry_tiles_options, .metric = FERRY_METRIC_NCC, .has_threshold = true,
                    .threshold = 0.9, .has_max_overlap = true, .max_overlap = 0.2, .subpixel = true,
                    .angles = angles, .angle_count = 5, .scales = scales, .scale_count = 4),
        &matches));
    CHECK(ferry_matches_count(matches) == 3);
    const ferry_match *best = ferry_matches_data(matches);
    CHECK(best->score == 1 && best->y == 7 && best->x == 6);
    for (int rank = 0; rank < 3; rank++) {
        const ferry_match_box *got = &ferry_matches_boxes(matches)[rank];
        const ferry_match_box *wanted = &boxes[lround(got->centre_x) / 33];
        CHECK(got->angle == wanted->angle && got->scale == wanted->scale &&
              best[rank].score > 0.99);
        CHECK(got->height == wanted->height && got->width == wanted->width);
        CHECK(hypot(got->centre_y - wanted->centre_y, got->centre_x - wanted->centre_x) < 0.15);
    }
    ferry_matches_destroy(matches);
    ferry_image_set_destroy(set);
}

TEST(tiles_bad_angles_scales_and_overlaps_are_named)
{
    ferry_array images = tiles_images(FERRY_UINT8, PLANAR, 1, 9, 9, 1);
    ferry_tiles_query query = tiles_random_query(t, FERRY_UINT8, NO_MASK, 4, 4, 1);
    ferry_image_set *set = tiles_borrow(t->device, &images);
    static const double values[] = {0.1, NAN, 3};
    const struct {
        ferry_tiles_options options;
        const char *words;
    } cases[] = {
        {{.angles = values}, "angles: the list is empty"},
        {{.angles = values, .angle_count = 2}, "angles: nan"},
        {{.scales = values, .scale_count = 1}, "scales: 0.1 leaves no pixels"},
        {{.scales = values + 2, .scale_count = 1}, "larger than the image"},
        {{.has_max_overlap = true, .max_overlap = 1.5}, "max_overlap"},
        {{.min_distance_x = -1}, "min_distance"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        ferry_tiles_options options = cases[index].options;
        options.size = sizeof options;
        ferry_matches *matches = NULL;
        CHECK_FAILS(ferry_tiles_search(set, &query, 1, &options, &matches), FERRY_ERROR_ARGUMENT,
                    cases[index].words);
    }
    ferry_image_set_destroy(set);
}

TEST(tiles_a_query_fits_where_a_search_takes_it)
{
    ferry_tiles_query query = tiles_random_query(t, FERRY_UINT8, NO_MASK, 4, 9, 1);
    ferry_array images = tiles_images(FERRY_UINT8, PLANAR, 1, 9, 7, 1);
    tiles_fill_noise(t, &images);
    ferry_device *cpu = NULL;
    CHECK_OK(ferry_device_create("cpu", NULL, &cpu));
    ferry_image_set *set = tiles_borrow(cpu, &images);
    for (int degrees = 0; degrees <= 90; degrees += 10) {
        ferry_tiles_options options = FERRY_INIT(ferry_tiles_options, .skip_large = true,
                                                 .angles = &(double){degrees}, .angle_count = 1);
        bool fits = false;
        CHECK_OK(ferry_tiles_fits(query.pixels.shape, &images.shape[1], &options, &fits));
        CHECK(fits == tiles_search(set, &query, 1, &options).count);
        CHECK(degrees % 90 != 0 || fits == (degrees == 90));
    }
    ferry_image_set_destroy(set);
    ferry_device_destroy(cpu);
}

/* There are more queries here than one job takes. */
TEST_WHERE(tiles_flat_and_large_queries_can_be_skipped, !t->small)
{
    enum {
        COUNT = 300
    };
    ferry_array images = tiles_images(FERRY_UINT8, PLANAR, COUNT, 5, 5, 1);
    tiles_fill_noise(t, &images);
    ferry_tiles_query *queries = test_alloc(COUNT, sizeof *queries);
    for (int index = 0; index < COUNT; index++)
        queries[index] = (ferry_tiles_query){.pixels = tiles_crop(&images, index, 1, 0, 4, 4)};
    tiles_fill(t, &queries[32].pixels, 9, 9);
    queries[270] = tiles_random_query(t, FERRY_UINT8, NO_MASK, 6, 2, 1);
    ferry_image_set *set = tiles_borrow(t->device, &images);
    tiles_matches found = tiles_search(set, queries, COUNT,
                                       &FERRY_INIT(ferry_tiles_options, .metric = FERRY_METRIC_NCC,
                                                   .skip_flat = true, .skip_large = true));
    ferry_image_set_destroy(set);
    CHECK(found.count == COUNT - 2);
    for (const ferry_match *match = found.items; match < found.items + found.count; match++)
        CHECK(match->query != 32 && match->query != 270 && match->image == match->query);
}

TEST(tiles_rankings_of_batches_merge_into_that_of_them_all)
{
    static const ferry_match matches[] = {
        {.query = 1, .image = 0, .score = 5}, {.query = 0, .image = 3, .score = 7},
        {.query = 0, .image = 1, .score = 7}, {.query = 1, .image = 2, .score = 9},
        {.query = 0, .image = 4, .score = 8},
    };
    ferry_tiles_options options =
        FERRY_INIT(ferry_tiles_options, .metric = FERRY_METRIC_NCC, .top = 2);
    int64_t order[5];
    int64_t kept = 0;
    CHECK_OK(ferry_tiles_merge(matches, 5, &options, order, &kept));
    CHECK(kept == 4 && order[0] == 4 && order[1] == 2 && order[2] == 3 && order[3] == 0);
    options.joint = true;
    CHECK_OK(ferry_tiles_merge(matches, 5, &options, order, &kept));
    CHECK(kept == 2 && order[0] == 3 && order[1] == 4);
    (void)t;
}
