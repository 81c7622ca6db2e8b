/* The headline workloads as a C program would call them, on the arrays that headline.py holds. */
#include <ferry/ferry.h>

ferry_status score_tiles(ferry_device *device, ferry_type type, void *images, void *query,
                         void *scores);
ferry_status split(ferry_channelizer *channelizer, int64_t count, void *samples, void *frames);
ferry_status make_channelizer(ferry_device *device, const float *taps, ferry_channelizer **made);
ferry_status find_boxes(ferry_locator *locator, int64_t count, void *boxes, int64_t *hit_count);
ferry_status make_locator(ferry_device *device, int64_t count, void *bounds, ferry_locator **made);

ferry_status score_tiles(ferry_device *device, ferry_type type, void *images, void *query,
                         void *scores)
{
    ferry_array pixels = {.data = images, .type = type, .rank = 4, .shape = {20000, 32, 32, 3}};
    ferry_tiles_query tile = {{.data = query, .type = type, .rank = 3, .shape = {10, 10, 3}}, {0}};
    ferry_array map = {.data = scores,
                       .type = type == FERRY_UINT8 ? FERRY_UINT32 : FERRY_FLOAT32,
                       .rank = 3,
                       .shape = {20000, 23, 23}};
    ferry_image_set *set;
    ferry_status status = ferry_image_set_create(device, NULL, &set);
    if (status == FERRY_OK)
        status = ferry_image_set_borrow(set, &pixels);
    if (status == FERRY_OK)
        status = ferry_tiles_scores(set, &tile, 1, NULL, &map);
    ferry_image_set_destroy(set);
    return status;
}

ferry_status make_channelizer(ferry_device *device, const float *taps, ferry_channelizer **made)
{
    return ferry_channelizer_create(
        device,
        &FERRY_INIT(ferry_channelizer_options, .channels = 64, .taps = taps, .tap_count = 64 * 16),
        made);
}

ferry_status split(ferry_channelizer *channelizer, int64_t count, void *samples, void *frames)
{
    ferry_array input = {.data = samples, .type = FERRY_CF32, .rank = 1, .shape = {count}};
    ferry_array output = {.data = frames,
                          .type = FERRY_CF32,
                          .rank = 2,
                          .shape = {64, count / 64},
                          .strides = {8, 8 * 64}};
    return ferry_channelizer_process(channelizer, &input, &output, NULL, NULL);
}

ferry_status make_locator(ferry_device *device, int64_t count, void *bounds, ferry_locator **made)
{
    ferry_array rows = {.data = bounds, .type = FERRY_FLOAT64, .rank = 2, .shape = {count, 6}};
    return ferry_locator_create_from_bounds(device, &rows, NULL, made);
}

/* Into new memory, as Python's result is. */
ferry_status find_boxes(ferry_locator *locator, int64_t count, void *boxes, int64_t *hit_count)
{
    ferry_array rows = {.data = boxes, .type = FERRY_FLOAT64, .rank = 2, .shape = {count, 6}};
    ferry_hits *hits;
    ferry_status status = ferry_hits_create(&hits);
    if (status == FERRY_OK)
        status = ferry_locator_find(locator, FERRY_SHAPE_BOX, &rows, NULL, hits);
    ferry_array offsets;
    ferry_array ids = {0};
    if (status == FERRY_OK)
        status = ferry_hits_get(hits, &offsets, &ids);
    *hit_count = ids.shape[0];
    ferry_hits_destroy(hits);
    return status;
}
