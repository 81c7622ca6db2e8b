/* The kernels that a GPU compiles for a shape, and the ways in which it selects matches. Small work
 * reaches those kernels through FERRY_SPECIALIZE. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reference.h"

static void specialise(bool always)
{
    CHECK(setenv("FERRY_SPECIALIZE", always ? "1" : "0", 1) == 0);
}

/* Each case compiles a kernel, which a card does far faster than a processor's OpenCL. */
static size_t count_cases(const test *t, size_t all)
{
    return t->small ? 2 : t->info.is_gpu ? all : 3;
}

static void check_same_maps(const ferry_array *got, const ferry_array *wanted)
{
    int64_t count = got->shape[0] * got->shape[1] * got->shape[2];
    CHECK(memcmp(got->data, wanted->data, (size_t)(count * ferry_type_bytes(got->type))) == 0);
}

/* A device that records its launches. The caller destroys both. */
static ferry_device *open_traced(test *t, ferry_trace **trace)
{
    CHECK_OK(ferry_trace_create(NULL, trace));
    ferry_device_options options = t->device_options;
    options.trace = *trace;
    ferry_device *device = NULL;
    CHECK_OK(ferry_device_create(t->info.name, &options, &device));
    return device;
}

/* Of the kernels whose names start so. */
static int64_t count_launches(ferry_trace *trace, const char *start)
{
    int64_t count = 0;
    ferry_span span = FERRY_EMPTY(ferry_span);
    for (int64_t index = 0; ferry_trace_get_span(trace, index, &span) == FERRY_OK; index++)
        count += span.lane == FERRY_LANE_COMPUTE && strncmp(span.name, start, strlen(start)) == 0;
    return count;
}

typedef struct shaped_case {
    ferry_metric metric;
    ferry_type type;
    tiles_mask mask;
    tiles_layout layout;
    int64_t images[4];
    int64_t query[2];
} shaped_case;

/* Between them: each way to read pixels, whole maps and tiles, one chunk and several. */
static const shaped_case shaped_cases[] = {
    {FERRY_METRIC_SAD, FERRY_UINT8, NO_MASK, INTERLEAVED, {5, 5, 8, 3}, {3, 4}},
    {FERRY_METRIC_NCC, FERRY_FLOAT32, NO_MASK, PLANAR, {1, 4, 20, 2}, {2, 5}},
    {FERRY_METRIC_SAD, FERRY_FLOAT32, NO_MASK, INTERLEAVED, {9, 32, 32, 3}, {10, 10}},
    {FERRY_METRIC_SSD, FERRY_UINT8, BINARY_MASK, PLANAR, {1, 90, 140, 4}, {7, 21}},
    {FERRY_METRIC_NCC, FERRY_UINT8, BINARY_MASK, PLANAR, {2, 75, 100, 1}, {35, 42}},
    {FERRY_METRIC_NCC, FERRY_FLOAT32, NO_MASK, SCATTERED, {1, 50, 99, 3}, {36, 40}},
};

KERNEL_TEST(tiles_specialised_kernels_give_the_same_bits_as_the_general_one)
{
    for (size_t index = 0; index < count_cases(t, sizeof shaped_cases / sizeof *shaped_cases);
         index++) {
        const shaped_case *kind = &shaped_cases[index];
        const int64_t *shape = kind->images;
        test_describe("case %zu", index);
        ferry_array images =
            tiles_images(kind->type, kind->layout, shape[0], shape[1], shape[2], shape[3]);
        tiles_fill_noise(t, &images);
        ferry_tiles_query query =
            tiles_random_query(t, kind->type, kind->mask, kind->query[0], kind->query[1], shape[3]);
        tiles_paste(&query.pixels, &images, shape[0] - 1, 2, 3);
        ferry_image_set *set = tiles_borrow(t->device, &images);
        ferry_tiles_options options = FERRY_INIT(ferry_tiles_options, .metric = kind->metric,
                                                 .method = FERRY_TILES_DIRECT, .top = 3);
        specialise(true);
        ferry_array map = tiles_map(set, &images, &query, kind->metric, FERRY_TILES_DIRECT);
        tiles_matches matches = tiles_search(set, &query, 1, &options);
        specialise(false);
        ferry_array general = tiles_map(set, &images, &query, kind->metric, FERRY_TILES_DIRECT);
        ferry_image_set_destroy(set);

        tiles_check_map(&map, &images, &query, kind->metric);
        check_same_maps(&map, &general);
        tiles_check_matches(matches, tiles_reference_matches(&map, 1, &options));
        CHECK(matches.items[0].score == (kind->metric == FERRY_METRIC_NCC));
    }
}

/* Crops of the images, so that each has an exact copy. */
static ferry_tiles_query *crop_queries(test *t, const ferry_array *images, int64_t count,
                                       int64_t height, int64_t width)
{
    ferry_tiles_query *queries = test_alloc(count, sizeof *queries);
    for (int64_t index = 0; index < count; index++)
        queries[index] = (ferry_tiles_query){
            .pixels = tiles_crop(images, rng_between(&t->rng, 0, images->shape[0] - 1),
                                 rng_between(&t->rng, 0, images->shape[1] - height),
                                 rng_between(&t->rng, 0, images->shape[2] - width), height, width)};
    return queries;
}

/* The maps of a batch, made in one call. */
static ferry_array *batch_maps(ferry_image_set *set, const ferry_array *like,
                               const ferry_tiles_query *queries, int64_t count, ferry_metric metric)
{
    ferry_array *maps = test_alloc(count, sizeof *maps);
    for (int64_t index = 0; index < count; index++) {
        maps[index] = tiles_images(like->type, INTERLEAVED, like->shape[0], like->shape[1],
                                   like->shape[2], 1);
        maps[index].rank = 3;
    }
    CHECK_OK(ferry_tiles_scores(set, queries, count,
                                &FERRY_INIT(ferry_tiles_options, .metric = metric), maps));
    return maps;
}

typedef struct product_case {
    ferry_metric metric;
    int64_t images[4];
    int64_t query[2];
    int64_t count;
    int64_t top; /* 0 for maps, and -1 for a threshold alone */
} product_case;

/* Taps in registers and not, grey runs and whole pixels, one band and several. */
static const product_case product_cases[] = {
    {FERRY_METRIC_SSD, {2, 3, 4, 3}, {2, 2}, 4, 1},
    {FERRY_METRIC_NCC, {1, 3, 8, 1}, {2, 6}, 4, 0},
    {FERRY_METRIC_NCC, {3, 50, 70, 3}, {11, 12}, 35, 1},
    {FERRY_METRIC_SSD, {70, 32, 32, 3}, {10, 10}, 33, 2},
    {FERRY_METRIC_CCOEFF, {9, 20, 30, 4}, {5, 3}, 70, 2},
    {FERRY_METRIC_SSD_NORMED, {2, 9, 30, 2}, {3, 5}, 131, -1},
};

KERNEL_TEST(tiles_a_batch_as_a_matrix_product_scores_as_each_query_does_alone)
{
    ferry_trace *trace = NULL;
    ferry_device *device = open_traced(t, &trace);
    for (size_t index = 0; index < count_cases(t, sizeof product_cases / sizeof *product_cases);
         index++) {
        const product_case *kind = &product_cases[index];
        const int64_t *shape = kind->images;
        test_describe("case %zu", index);
        ferry_array images =
            tiles_images(FERRY_UINT8, INTERLEAVED, shape[0], shape[1], shape[2], shape[3]);
        tiles_fill(t, &images, kind->metric == FERRY_METRIC_SSD ? 254 : 0, 256); /* those tie */
        ferry_tiles_query *queries =
            crop_queries(t, &images, kind->count, kind->query[0], kind->query[1]);
        ferry_image_set *set = tiles_borrow(device, &images);
        ferry_array *alone = test_alloc(kind->count, sizeof *alone);
        for (int64_t query = 0; query < kind->count; query++)
            alone[query] = tiles_map(set, &images, &queries[query], kind->metric, FERRY_TILES_AUTO);
        tiles_check_map(&alone[0], &images, &queries[0], kind->metric);

        ferry_tiles_options options = FERRY_INIT(
            ferry_tiles_options, .metric = kind->metric, .top = kind->top > 0 ? kind->top : 0,
            .has_threshold = kind->top < 0, .threshold = kind->top < 0 ? 0.3 : 0);
        int64_t before = count_launches(trace, "tiles_products");
        specialise(true);
        ferry_array *maps =
            kind->top ? NULL : batch_maps(set, alone, queries, kind->count, kind->metric);
        tiles_matches rest =
            kind->top ? tiles_search(set, queries, kind->count, &options) : (tiles_matches){0};
        specialise(false);
        ferry_image_set_destroy(set);
        CHECK(count_launches(trace, "tiles_products") > before || t->info.max_group_size < 32 ||
              t->info.max_local_bytes < 32 << 10);

        for (int64_t query = 0; query < kind->count; query++) {
            if (maps) {
                check_same_maps(&maps[query], &alone[query]);
                continue;
            }
            tiles_matches wanted = tiles_reference_matches(&alone[query], 1, &options);
            CHECK(wanted.count > 0 && wanted.count <= rest.count);
            tiles_check_matches((tiles_matches){rest.items, wanted.count}, wanted);
            rest = (tiles_matches){rest.items + wanted.count, rest.count - wanted.count};
        }
        CHECK(rest.count == 0);
    }
    ferry_device_destroy(device);
    ferry_trace_destroy(trace);
}

/* As `top` grows, the units go from groups of images to tiles, to rows of strips, and then to none.
 * Two levels of grey make ties at every bound. */
KERNEL_TEST(tiles_searches_agree_with_the_map_whatever_the_units)
{
    static const int64_t shapes[][3] = {{40, 5, 6}, {1, 150, 210}, {3, 70, 130}};
    for (int index = 0; index < (t->small ? 1 : 6); index++) {
        const int64_t *shape = shapes[index % 3];
        ferry_array images =
            tiles_images(FERRY_UINT8, PLANAR, t->small ? 6 : shape[0], shape[1], shape[2], 3);
        if (index < 3)
            tiles_fill(t, &images, 0, 2);
        else
            tiles_fill_smooth(t, &images);
        ferry_tiles_query *query = crop_queries(t, &images, 1, 2, 2);
        ferry_image_set *set = tiles_borrow(t->device, &images);
        ferry_array map = tiles_map(set, &images, query, FERRY_METRIC_SAD, FERRY_TILES_AUTO);
        for (int64_t top = 1, round = 0; top < (t->small ? 10 : 3000); top += top + 1) {
            for (int rules = 0; rules < (t->small ? 1 : 4); rules++, round++) {
                ferry_tiles_options options =
                    FERRY_INIT(ferry_tiles_options, .top = top, .per_image = round % 4 == 2,
                               .min_distance = round % 2 && top < 500 ? 2 + round % 7 : 0);
                test_describe("shape %d, top %" PRId64 ", round %" PRId64, index, top, round);
                tiles_check_matches(tiles_search(set, query, 1, &options),
                                    tiles_reference_matches(&map, 1, &options));
            }
        }
        ferry_image_set_destroy(set);
    }
}

KERNEL_TEST(tiles_a_search_takes_three_launches_however_many_queries_and_downloads_no_map)
{
    ferry_trace *trace = NULL;
    ferry_device *device = open_traced(t, &trace);
    ferry_array images = tiles_images(FERRY_UINT8, INTERLEAVED, t->small ? 4 : 500,
                                      t->small ? 3 : 9, t->small ? 5 : 14, 3);
    tiles_fill_noise(t, &images);
    int64_t count = t->small ? 2 : 64;
    ferry_tiles_query *queries = crop_queries(t, &images, count, 2, 3);
    ferry_image_set *set = NULL;
    CHECK_OK(ferry_image_set_create(device, NULL, &set));
    CHECK_OK(ferry_image_set_add(set, &images));
    ferry_tiles_options options = FERRY_INIT(ferry_tiles_options, .top = t->small ? 2 : 10);
    CHECK(tiles_search(set, queries, 1, &options).count == options.top);
    CHECK(count_launches(trace, "tiles_") == 3);
    CHECK(tiles_search(set, queries, count, &options).count == count * options.top);
    CHECK(count_launches(trace, "tiles_") == 6);

    ferry_trace_counters counters = FERRY_EMPTY(ferry_trace_counters);
    CHECK_OK(ferry_trace_get_counters(trace, &counters));
    CHECK(counters.download_bytes < 128 << 10);
    ferry_image_set_destroy(set);
    ferry_device_destroy(device);
    ferry_trace_destroy(trace);
}

/* Rows that would suit wide loads, but for where they start. */
KERNEL_TEST(tiles_resident_images_may_start_at_any_element)
{
    for (int round = 0; round < (t->small ? 2 : 8); round++) {
        ferry_type type = round % 2 ? FERRY_FLOAT32 : FERRY_UINT8;
        test_describe("round %d", round);
        ferry_array images = tiles_images(type, round % 4 ? PLANAR : INTERLEAVED, 2, 4, 8, 3);
        tiles_fill_noise(t, &images);
        int64_t bytes = 2 * 4 * 8 * 3 * ferry_type_bytes(type);
        ferry_array resident = images;
        resident.data = NULL;
        resident.offset = (1 + round / 2) * ferry_type_bytes(type);
        CHECK_OK(ferry_buffer_create(t->device, resident.offset + bytes, &resident.buffer));
        char *contents = test_alloc(resident.offset + bytes, 1); /* Oclgrind tracks whole writes */
        memcpy(contents + resident.offset, images.data, (size_t)bytes);
        CHECK_OK(ferry_buffer_write(resident.buffer, 0, contents, resident.offset + bytes));
        ferry_image_set *set = tiles_borrow(t->device, &resident);
        ferry_buffer_destroy(resident.buffer);
        ferry_tiles_query query = tiles_random_query(t, type, NO_MASK, 2, 3, 3);
        ferry_array map = tiles_map(set, &images, &query, FERRY_METRIC_SAD, FERRY_TILES_AUTO);
        ferry_image_set_destroy(set);
        tiles_check_map(&map, &images, &query, FERRY_METRIC_SAD);
    }
}

/* Windows that equal their neighbours share one score, which a lone pixel must interrupt. */
TEST_WHERE(tiles_flat_regions_by_fft_keep_their_edges, t->info.runs_kernels &&tiles_has_fft(t))
{
    for (int round = 0; round < (t->small ? 1 : 6); round++) {
        ferry_metric metric = round % 3 == 0   ? FERRY_METRIC_NCC
                              : round % 3 == 1 ? FERRY_METRIC_SSD
                                               : FERRY_METRIC_CCOEFF;
        test_describe("round %d", round);
        int64_t width = t->small ? 16 : 300;
        ferry_array images = tiles_images(FERRY_FLOAT32, PLANAR, 1, t->small ? 4 : 9, width, 2);
        tiles_fill(t, &images, 245, 245);
        tiles_put(&images, 0, 3, 8, 1, 244.5);
        tiles_put(&images, 0, 0, width - 1, 0, round < 3 ? 1e9 : NAN);
        ferry_tiles_query query = tiles_random_query(t, FERRY_FLOAT32, WEIGHTS, 3, 4, 2);
        tiles_fill(t, &query.pixels, 244, 246);
        ferry_array map = tiles_checked_map(t, &images, &query, metric, FERRY_TILES_FFT);
        for (int64_t x = 0; x < 10; x++) {
            double wanted = tiles_reference_score(&images, &query, metric, 0, 1, x);
            CHECK(fabs(tiles_get(&map, 0, 1, x, 0) - wanted) <= 1e-5 * (1 + fabs(wanted)));
        }
    }
}

TEST_WHERE(tiles_a_float64_search_by_fft_keeps_ties_and_copies,
           t->info.runs_kernels &&tiles_has_fft(t))
{
    ferry_trace *trace = NULL;
    ferry_device *device = open_traced(t, &trace);
    ferry_device *cpu = NULL;
    CHECK_OK(ferry_device_create("cpu", NULL, &cpu));
    int64_t unit = t->small ? 2 : 20;
    for (int metric = t->small ? FERRY_METRIC_NCC : 1; metric <= FERRY_METRIC_NCC; metric++) {
        test_describe("metric %d", metric);
        ferry_array images = tiles_images(FERRY_FLOAT64, PLANAR, 1, 2 * unit, 5 * unit, 1);
        tiles_fill_noise(t, &images);
        ferry_array left = tiles_crop(&images, 0, 0, 0, 2 * unit, 2 * unit);
        tiles_paste(&left, &images, 0, 0, 3 * unit - 1);
        ferry_tiles_query query = {.pixels = tiles_crop(&images, 0, 1, 1, unit + 1, unit)};
        ferry_image_set *set = tiles_borrow(device, &images);
        ferry_tiles_options options =
            FERRY_INIT(ferry_tiles_options, .metric = (ferry_metric)metric,
                       .method = FERRY_TILES_DIRECT, .top = 12);
        ferry_image_set *on_cpu = tiles_borrow(cpu, &images);
        tiles_matches direct = tiles_search(on_cpu, &query, 1, &options);
        ferry_image_set_destroy(on_cpu);
        int64_t before = count_launches(trace, "tiles_finish");
        options.method = FERRY_TILES_FFT;
        tiles_matches by_fft = tiles_search(set, &query, 1, &options);
        ferry_image_set_destroy(set);
        CHECK(count_launches(trace, "tiles_finish") > before && by_fft.count == direct.count);
        for (int64_t rank = 0; rank < direct.count; rank++) {
            const ferry_match *got = &by_fft.items[rank];
            const ferry_match *wanted = &direct.items[rank];
            bool perfect = wanted->score == 0 || wanted->score == 1;
            CHECK(got->y == wanted->y && got->x == wanted->x);
            CHECK(fabs(got->score - wanted->score) <=
                  (perfect ? 0 : 1e-7 * fabs(wanted->score) + 1e-9));
        }
    }
    ferry_device_destroy(cpu);
    ferry_device_destroy(device);
    ferry_trace_destroy(trace);
}
