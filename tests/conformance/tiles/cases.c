/* Making the inputs of the tile search's tests, and calling it. */
#include <math.h>
#include <string.h>

#include "reference.h"

ferry_array tiles_images(ferry_type type, tiles_layout layout, int64_t count, int64_t height,
                         int64_t width, int64_t channels)
{
    static const int orders[LAYOUT_COUNT][4] = {
        {3, 2, 1, 0}, {2, 1, 3, 0}, {1, 2, 3, 0}, {3, 2, 1, 0}};
    ferry_array images = {.type = type, .rank = 4, .shape = {count, height, width, channels}};
    int64_t stride = ferry_type_bytes(type) * (layout == SCATTERED ? 2 : 1);
    for (int place = 0; place < 4; place++) {
        int axis = orders[layout][place];
        images.strides[axis] = stride;
        stride *= images.shape[axis] + (layout == SCATTERED && place < 3);
    }
    images.data = test_alloc(stride, 1);
    if (layout == SCATTERED) {
        images.data = (char *)images.data + (height - 1) * images.strides[1];
        images.strides[1] *= -1;
    }
    return images;
}

static void *element(const ferry_array *array, int64_t image, int64_t y, int64_t x, int64_t channel)
{
    const int64_t *strides = array->strides + array->rank - 3;
    return (char *)array->data + image * array->strides[0] + y * strides[0] + x * strides[1] +
           channel * strides[2];
}

double tiles_get(const ferry_array *array, int64_t image, int64_t y, int64_t x, int64_t channel)
{
    const void *at = element(array, image, y, x, channel);
    switch (array->type) {
    case FERRY_UINT8:
        return *(const uint8_t *)at;
    case FERRY_UINT16:
        return *(const uint16_t *)at;
    case FERRY_UINT32:
        return *(const uint32_t *)at;
    case FERRY_UINT64:
        return (double)*(const uint64_t *)at;
    case FERRY_FLOAT32:
        return *(const float *)at;
    default:
        return *(const double *)at;
    }
}

void tiles_put(const ferry_array *array, int64_t image, int64_t y, int64_t x, int64_t channel,
               double value)
{
    void *at = element(array, image, y, x, channel);
    if (array->type == FERRY_UINT8)
        *(uint8_t *)at = (uint8_t)value;
    else if (array->type == FERRY_UINT16)
        *(uint16_t *)at = (uint16_t)value;
    else if (array->type == FERRY_FLOAT32)
        *(float *)at = (float)value;
    else
        *(double *)at = value;
}

void tiles_fill(test *t, const ferry_array *array, double low, double high)
{
    const int64_t *shape = array->shape + array->rank - 3;
    for (int64_t image = 0; image < (array->rank == 4 ? array->shape[0] : 1); image++)
        for (int64_t y = 0; y < shape[0]; y++)
            for (int64_t x = 0; x < shape[1]; x++)
                for (int64_t channel = 0; channel < shape[2]; channel++)
                    tiles_put(array, image, y, x, channel, rng_uniform(&t->rng, low, high));
}

void tiles_fill_noise(test *t, const ferry_array *array)
{
    if (array->type == FERRY_UINT8 || array->type == FERRY_UINT16)
        tiles_fill(t, array, 0, array->type == FERRY_UINT8 ? 256 : 65536);
    else
        tiles_fill(t, array, -1, 1);
}

void tiles_fill_smooth(test *t, const ferry_array *images)
{
    for (int64_t image = 0; image < images->shape[0]; image++) {
        for (int64_t channel = 0; channel < images->shape[3]; channel++) {
            double level = rng_uniform(&t->rng, 60, 190);
            double down = rng_uniform(&t->rng, 0, 0.2);
            double across = rng_uniform(&t->rng, 0, 0.2);
            for (int64_t y = 0; y < images->shape[1]; y++)
                for (int64_t x = 0; x < images->shape[2]; x++)
                    tiles_put(images, image, y, x, channel,
                              level + 50 * sin(level + down * (double)y + across * (double)x) +
                                  rng_uniform(&t->rng, -4, 4));
        }
    }
}

ferry_array tiles_crop(const ferry_array *images, int64_t image, int64_t y, int64_t x,
                       int64_t height, int64_t width)
{
    return (ferry_array){
        .data = element(images, image, y, x, 0),
        .type = images->type,
        .rank = 3,
        .shape = {height, width, images->shape[3]},
        .strides = {images->strides[1], images->strides[2], images->strides[3]},
    };
}

void tiles_paste(const ferry_array *crop, const ferry_array *images, int64_t image, int64_t y,
                 int64_t x)
{
    ferry_array place = tiles_crop(images, image, y, x, crop->shape[0], crop->shape[1]);
    CHECK_OK(ferry_array_copy(crop, &place));
}

static ferry_array new_patch(test *t, ferry_type type, int64_t height, int64_t width,
                             int64_t channels)
{
    tiles_layout layout = (tiles_layout)rng_between(&t->rng, 0, LAYOUT_COUNT - 1);
    ferry_array image = tiles_images(type, layout, 1, height, width, channels);
    return tiles_crop(&image, 0, 0, 0, height, width);
}

ferry_tiles_query tiles_random_query(test *t, ferry_type type, tiles_mask mask, int64_t height,
                                     int64_t width, int64_t channels)
{
    ferry_tiles_query query = {.pixels = new_patch(t, type, height, width, channels)};
    tiles_fill_noise(t, &query.pixels);
    if (mask != NO_MASK) {
        query.mask = new_patch(t, mask == WEIGHTS ? FERRY_FLOAT32 : FERRY_UINT8, height, width,
                               rng_between(&t->rng, 0, 1) ? channels : 1);
        tiles_fill(t, &query.mask, 0, 3);
        tiles_put(&query.mask, 0, 0, 0, 0, 0);
        tiles_put(&query.mask, 0, height / 2, width / 2, 0, 1);
        tiles_put(&query.mask, 0, height - 1, width - 1, 0, 2);
    }
    /* So that it is not flat, unless it is one pixel. */
    tiles_put(&query.pixels, 0, height / 2, width / 2, 0, 0);
    tiles_put(&query.pixels, 0, height - 1, width - 1, 0, 1);
    return query;
}

ferry_image_set *tiles_borrow(ferry_device *device, const ferry_array *images)
{
    ferry_image_set *set = NULL;
    CHECK_OK(ferry_image_set_create(device, NULL, &set));
    CHECK_OK(ferry_image_set_borrow(set, images));
    return set;
}

ferry_device *tiles_open_limited(test *t, int64_t max_buffer_bytes, int64_t threads)
{
    ferry_device_options options = t->device_options;
    options.max_buffer_bytes = max_buffer_bytes ? max_buffer_bytes : options.max_buffer_bytes;
    options.threads = threads ? threads : options.threads;
    ferry_device *device = NULL;
    CHECK_OK(ferry_device_create(t->info.name, &options, &device));
    return device;
}

ferry_array tiles_map(ferry_image_set *set, const ferry_array *images,
                      const ferry_tiles_query *query, ferry_metric metric,
                      ferry_tiles_method method)
{
    ferry_type type = FERRY_UINT8;
    CHECK_OK(ferry_tiles_score_type(query, metric, &type));
    ferry_array map = tiles_images(type, INTERLEAVED, images->shape[0],
                                   images->shape[1] - query->pixels.shape[0] + 1,
                                   images->shape[2] - query->pixels.shape[1] + 1, 1);
    ferry_array scores = map;
    scores.rank = 3;
    ferry_tiles_options options =
        FERRY_INIT(ferry_tiles_options, .metric = metric, .method = method);
    CHECK_OK(ferry_tiles_scores(set, query, 1, &options, &scores));
    return map;
}

ferry_array tiles_checked_map(test *t, const ferry_array *images, const ferry_tiles_query *query,
                              ferry_metric metric, ferry_tiles_method method)
{
    ferry_image_set *set = tiles_borrow(t->device, images);
    ferry_array map = tiles_map(set, images, query, metric, method);
    ferry_image_set_destroy(set);
    tiles_check_map(&map, images, query, metric);
    return map;
}

tiles_matches tiles_search(ferry_image_set *set, const ferry_tiles_query *queries, int64_t count,
                           const ferry_tiles_options *options)
{
    ferry_matches *found = NULL;
    CHECK_OK(ferry_tiles_search(set, queries, count, options, &found));
    return tiles_take_matches(found);
}

tiles_matches tiles_take_matches(ferry_matches *found)
{
    tiles_matches matches = {.count = ferry_matches_count(found)};
    matches.items = test_alloc(matches.count, sizeof(ferry_match));
    if (matches.count > 0)
        memcpy(matches.items, ferry_matches_data(found),
               (size_t)matches.count * sizeof(ferry_match));
    ferry_matches_destroy(found);
    return matches;
}
