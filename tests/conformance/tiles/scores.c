/* Maps against the definition. */
#include <inttypes.h>
#include <math.h>

#include "reference.h"

typedef struct variant {
    ferry_metric metric;
    ferry_type type;
    tiles_mask mask;
} variant;

/* A GPU compiles a kernel for most of these, so it gets a choice that takes each of the kernel's
 * branches; an interpreter gets the first few. */
static const variant gpu_variants[] = {
    {FERRY_METRIC_SAD, FERRY_UINT8, NO_MASK},
    {FERRY_METRIC_SAD, FERRY_FLOAT32, NO_MASK},
    {FERRY_METRIC_SSD, FERRY_UINT16, BINARY_MASK},
    {FERRY_METRIC_NCC, FERRY_UINT8, WEIGHTS},
    {FERRY_METRIC_SSD_NORMED, FERRY_FLOAT32, NO_MASK},
    {FERRY_METRIC_CCOEFF, FERRY_FLOAT64, WEIGHTS},
    {FERRY_METRIC_SSD, FERRY_UINT8, BINARY_MASK},
    {FERRY_METRIC_SSD, FERRY_FLOAT32, NO_MASK},
    {FERRY_METRIC_SAD, FERRY_UINT16, NO_MASK},
    {FERRY_METRIC_SAD, FERRY_UINT8, WEIGHTS},
    {FERRY_METRIC_SSD_NORMED, FERRY_UINT16, WEIGHTS},
    {FERRY_METRIC_CCORR, FERRY_FLOAT32, BINARY_MASK},
    {FERRY_METRIC_CCORR_NORMED, FERRY_UINT8, NO_MASK},
    {FERRY_METRIC_NCC, FERRY_FLOAT32, NO_MASK},
};
#define SMALL_VARIANTS 6

static const ferry_type pixel_types[] = {FERRY_UINT8, FERRY_UINT16, FERRY_FLOAT32, FERRY_FLOAT64};

/* Random shapes with at most about `terms` terms. */
static void check_random_case(test *t, variant kind, ferry_tiles_method method, int64_t query_side,
                              int64_t terms)
{
    if (kind.type == FERRY_FLOAT64 && !t->info.has_float64)
        kind.type = FERRY_FLOAT32;
    bool packs_bytes = t->info.runs_kernels && kind.type == FERRY_UINT8;
    int64_t channels = rng_between(&t->rng, 1, packs_bytes ? 4 : 5);
    int64_t height = test_awkward_size(t, query_side);
    int64_t width = test_awkward_size(t, query_side);
    /* With fewer pixels than this, ncc has nothing to compare and ssd may fit 32 bits. */
    if (kind.metric == FERRY_METRIC_NCC || kind.type == FERRY_UINT16)
        width += height * width < 5 ? 4 : 0;
    int64_t windows = 1 + terms / (height * width * channels);
    int64_t columns = test_awkward_size(t, windows < 150 ? windows : 150);
    int64_t rows = test_awkward_size(t, windows / columns < 70 ? windows / columns : 70);
    int64_t count =
        test_awkward_size(t, windows / columns / rows < 40 ? windows / columns / rows : 40);
    tiles_layout layout = (tiles_layout)rng_between(&t->rng, 0, LAYOUT_COUNT - 1);
    test_describe("%s, mask %d, layout %d: %" PRId64 " maps of %" PRId64 " x %" PRId64
                  ", query %" PRId64 " x %" PRId64 " x %" PRId64,
                  ferry_type_name(kind.type), kind.mask, layout, count, rows, columns, height,
                  width, channels);

    ferry_array images =
        tiles_images(kind.type, layout, count, rows + height - 1, columns + width - 1, channels);
    tiles_fill_noise(t, &images);
    ferry_tiles_query query = tiles_random_query(t, kind.type, kind.mask, height, width, channels);
    if (rng_between(&t->rng, 0, 1))
        tiles_paste(&query.pixels, &images, count - 1, rows - 1, columns - 1);
    tiles_checked_map(t, &images, &query, kind.metric, method);
}

TEST(tiles_maps_follow_the_definition)
{
    if (t->info.runs_kernels) {
        int count = t->small ? SMALL_VARIANTS : (int)(sizeof gpu_variants / sizeof *gpu_variants);
        for (int index = 0; index < count; index++)
            for (int round = 0; round < (t->small ? 1 : 8); round++)
                check_random_case(t, gpu_variants[index], FERRY_TILES_AUTO, round % 2 ? 40 : 11,
                                  t->small ? 5000 : 300000);
        return;
    }
    for (int index = 0; index < 7 * 4 * 3; index++) {
        variant kind = {(ferry_metric)(index % 7), pixel_types[index / 7 % 4],
                        (tiles_mask)(index / 28)};
        int rounds = kind.metric <= FERRY_METRIC_SSD && kind.mask == NO_MASK ? 16 : 4;
        for (int round = 0; round < (t->small ? 1 : rounds); round++)
            check_random_case(t, kind, FERRY_TILES_DIRECT, round % 2 ? 40 : 11,
                              t->small ? 20000 : 300000);
    }
}

/* One program serves every variant, so a GPU gets them all. */
TEST_WHERE(tiles_maps_by_fft_follow_the_definition, tiles_has_fft(t))
{
    for (int index = 0; index < 2 * 6 * 4 * 3; index += t->small ? 29 : 1) {
        variant kind = {(ferry_metric)(1 + index % 6), pixel_types[index / 6 % 4],
                        (tiles_mask)(index / 24 % 3)};
        check_random_case(t, kind, FERRY_TILES_FFT, index < 72 || t->small ? 9 : 40,
                          t->small ? 600 : 200000);
    }
}

TEST(tiles_queries_may_be_long_wide_or_deep)
{
    static const int64_t shapes[][3] = {{23, 25, 1}, {1, 300, 2}, {290, 1, 1}, {2, 3, 100}};
    for (int index = 0; index < (t->small ? 2 : 12); index++) {
        const int64_t *shape = shapes[t->small ? 0 : index % 4];
        ferry_metric metric = index % 3 == 1 ? FERRY_METRIC_NCC : FERRY_METRIC_SAD;
        ferry_type type = index % 3 == 2 ? FERRY_UINT8 : FERRY_FLOAT32;
        test_describe("case %d", index);
        int64_t spare = t->small ? 1 : 13;
        ferry_array images =
            tiles_images(type, INTERLEAVED, 2, shape[0] + spare, shape[1] + spare, shape[2]);
        tiles_fill_noise(t, &images);
        ferry_tiles_query query =
            tiles_random_query(t, type, NO_MASK, shape[0], shape[1], shape[2]);
        tiles_checked_map(t, &images, &query, metric, FERRY_TILES_DIRECT);
    }
}

TEST(tiles_long_float_sums_do_not_drift)
{
    /* Equal terms round the same way every time. */
    int64_t side = t->small ? 12 : 400;
    ferry_array images = tiles_images(FERRY_FLOAT32, PLANAR, 1, side + 1, side + 1, 3);
    tiles_fill(t, &images, 0.1, 0.1);
    ferry_tiles_query query = tiles_random_query(t, FERRY_FLOAT32, NO_MASK, side, side, 3);
    tiles_fill(t, &query.pixels, 0, 0);
    tiles_checked_map(t, &images, &query, FERRY_METRIC_SAD, FERRY_TILES_DIRECT);
}

TEST(tiles_score_type_holds_the_worst_case)
{
    static const struct {
        variant kind;
        int width;
        ferry_type wanted;
    } cases[] = {
        {{FERRY_METRIC_SSD, FERRY_UINT8, NO_MASK}, 66051, FERRY_UINT32},
        {{FERRY_METRIC_SSD, FERRY_UINT8, NO_MASK}, 66052, FERRY_UINT64},
        {{FERRY_METRIC_SAD, FERRY_UINT16, BINARY_MASK}, 65537, FERRY_UINT32},
        {{FERRY_METRIC_SAD, FERRY_UINT16, NO_MASK}, 65538, FERRY_UINT64},
        {{FERRY_METRIC_SAD, FERRY_UINT8, WEIGHTS}, 5, FERRY_FLOAT32},
        {{FERRY_METRIC_CCORR, FERRY_UINT8, NO_MASK}, 5, FERRY_FLOAT32},
        {{FERRY_METRIC_SAD, FERRY_FLOAT64, NO_MASK}, 5, FERRY_FLOAT64},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        variant kind = cases[index].kind;
        test_describe("case %zu", index);
        int64_t width = cases[index].width;
        ferry_tiles_query query = tiles_random_query(t, kind.type, kind.mask, 1, width, 1);
        ferry_type type = FERRY_UINT8;
        CHECK_OK(ferry_tiles_score_type(&query, kind.metric, &type));
        CHECK(type == cases[index].wanted);
        if (width == 5 || (t->small && t->info.runs_kernels))
            continue;
        ferry_array images = tiles_images(kind.type, PLANAR, 1, 1, width + 1, 1);
        double white = kind.type == FERRY_UINT8 ? UINT8_MAX : UINT16_MAX;
        tiles_fill(t, &images, white, white);
        tiles_fill(t, &query.pixels, 0, 0);
        tiles_checked_map(t, &images, &query, kind.metric, FERRY_TILES_AUTO);
    }
}

TEST_WHERE(tiles_ssd_stays_exact_beyond_53_bits, !t->small)
{
    const int64_t side = 1449;
    uint16_t white = UINT16_MAX;
    uint16_t black = 0;
    ferry_array image = {.data = &white,
                         .type = FERRY_UINT16,
                         .rank = 2,
                         .shape = {side, side},
                         .literal_strides = true};
    ferry_tiles_query query = {.pixels = image};
    query.pixels.data = &black;
    uint64_t score = 0;
    ferry_array map = {.data = &score, .type = FERRY_UINT64, .rank = 2, .shape = {1, 1}};
    ferry_image_set *set = tiles_borrow(t->device, &image);
    CHECK_OK(ferry_tiles_scores(
        set, &query, 1, &FERRY_INIT(ferry_tiles_options, .metric = FERRY_METRIC_SSD), &map));
    CHECK(score == (uint64_t)(side * side) * UINT16_MAX * UINT16_MAX);
    ferry_image_set_destroy(set);
}

TEST(tiles_normed_metrics_ignore_the_scale_and_ncc_the_offset)
{
    static const double ranges[][2] = {{1000, 1000.01}, {0, 1e-21}, {0, 1e21}};
    for (int index = 0; index < (t->small ? 2 : 12); index++) {
        const double *range = ranges[index / 2 % 3];
        test_describe("pixels from %g to %g, case %d", range[0], range[1], index);
        ferry_array images = tiles_images(FERRY_FLOAT32, PLANAR, 2, 11, t->small ? 9 : 40, 2);
        tiles_fill(t, &images, range[0], range[1]);
        ferry_tiles_query query = {.pixels = tiles_crop(&images, 1, 2, 1, 7, 6)};
        tiles_checked_map(t, &images, &query,
                          index % 2 ? FERRY_METRIC_NCC : FERRY_METRIC_SSD_NORMED,
                          index < 6 ? FERRY_TILES_DIRECT : FERRY_TILES_FFT);
    }
}

TEST(tiles_maps_of_many_queries_go_to_any_strides_on_host_or_device)
{
    enum {
        QUERIES = 35
    };
    int count = t->small ? 3 : QUERIES;
    ferry_array images =
        tiles_images(FERRY_UINT8, PLANAR, 3, t->small ? 9 : 41, t->small ? 8 : 90, 3);
    tiles_fill_noise(t, &images);
    ferry_device *device = tiles_open_limited(t, t->info.runs_kernels ? 64 << 10 : 0, 3);
    ferry_tiles_query queries[QUERIES];
    ferry_array maps[QUERIES];
    ferry_array scores[QUERIES];
    for (int index = 0; index < count; index++) {
        int64_t height = rng_between(&t->rng, 1, 6);
        int64_t width = rng_between(&t->rng, 1, 6);
        queries[index] = tiles_random_query(t, FERRY_UINT8, NO_MASK, height, width, 3);
        maps[index] = tiles_images(FERRY_UINT32, (tiles_layout)(index % LAYOUT_COUNT), 3,
                                   images.shape[1] - height + 1, images.shape[2] - width + 1, 1);
        ferry_array host = maps[index];
        host.rank = 3;
        scores[index] = host;
        if (index % 3 == 1)
            CHECK_OK(ferry_array_upload(device, &host, &scores[index]));
    }
    ferry_image_set *set = tiles_borrow(device, &images);
    CHECK_OK(ferry_tiles_scores(set, queries, count, NULL, scores));
    for (int index = 0; index < count; index++) {
        test_describe("query %d", index);
        ferry_array host = maps[index];
        host.rank = 3;
        if (scores[index].buffer)
            CHECK_OK(ferry_array_copy(&scores[index], &host));
        ferry_buffer_destroy(scores[index].buffer);
        tiles_check_map(&maps[index], &images, &queries[index], FERRY_METRIC_SAD);
    }
    ferry_image_set_destroy(set);
    ferry_device_destroy(device);
}
