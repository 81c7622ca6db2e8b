/* A timed run of the tile search, on images that are smooth with some noise, as photographs are. */
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "device/array.h"
#include "job/trial.h"
#include "tiles/image_set.h"
#include "tiles/model/model.h"

/* After this much, the images repeat. */
#define DISTINCT_BYTES (4 << 20)

typedef struct trial {
    fy_trial_operand images;
    ferry_array tiles;
    fy_trial_operand maps; /* [queries, N, rows, columns] */
    ferry_tiles_query *queries;
    ferry_array *scores;
    ferry_image_set *set;
} trial;

static void store(const ferry_array *array, int64_t at, double value)
{
    if (array->type == FERRY_UINT8)
        ((uint8_t *)array->data)[at] = (uint8_t)value;
    else if (array->type == FERRY_UINT16)
        ((uint16_t *)array->data)[at] = (uint16_t)(value * 257);
    else if (array->type == FERRY_FLOAT32)
        ((float *)array->data)[at] = (float)value;
    else
        ((double *)array->data)[at] = value;
}

/* From 0 up to 1 and back, once for each unit. */
static double zigzag(double phase)
{
    return fabs(2 * (phase - (double)(int64_t)phase) - 1);
}

/* Two ripples that cross, with their own directions in each image and phases in each channel. */
static void paint(const ferry_array *images, int64_t image, uint64_t *random)
{
    const int64_t *shape = images->shape;
    double slopes[4];
    for (int slope = 0; slope < 4; slope++)
        slopes[slope] = fy_random(random) / (slope % 3 ? 100 : 20);
    double phase = fy_random(random);
    int64_t at = image * shape[FY_AXIS_Y] * shape[FY_AXIS_X] * shape[FY_AXIS_CHANNEL];
    for (int64_t y = 0; y < shape[FY_AXIS_Y]; y++) {
        for (int64_t x = 0; x < shape[FY_AXIS_X]; x++) {
            double first = slopes[0] * (double)y + slopes[1] * (double)x;
            double second = slopes[2] * (double)y + slopes[3] * (double)x;
            for (int64_t channel = 1; channel <= shape[FY_AXIS_CHANNEL]; channel++)
                store(images, at++,
                      140 * zigzag(first + phase * (double)channel) +
                          100 * zigzag(second + 3 * phase) + 15 * fy_random(random));
        }
    }
}

static ferry_status generate_images(ferry_array *images, uint64_t seed)
{
    FY_TRY(fy_trial_array_create(images));
    int64_t bytes = images->strides[FY_AXIS_IMAGE];
    int64_t distinct = fy_ceil_div(DISTINCT_BYTES, bytes);
    char *pixels = images->data;
    for (int64_t image = 0; image < images->shape[FY_AXIS_IMAGE]; image++) {
        if (image < distinct)
            paint(images, image, &seed);
        else
            memcpy(pixels + image * bytes, pixels + image % distinct * bytes, (size_t)bytes);
    }
    return FERRY_OK;
}

/* Item `index` along the first axis. */
static ferry_array item_of(const ferry_array *array, int64_t index)
{
    ferry_array item = fy_array_slice(array, 0, index, 1);
    item.rank--;
    memmove(item.shape, item.shape + 1, (size_t)item.rank * sizeof *item.shape);
    memmove(item.strides, item.strides + 1, (size_t)item.rank * sizeof *item.strides);
    item.shape[item.rank] = item.strides[item.rank] = 0;
    return item;
}

static ferry_status generate(void *state, const ferry_workload *workload)
{
    trial *run = state;
    run->queries = fy_alloc_zeroed(workload->queries, sizeof *run->queries);
    run->scores = fy_alloc_zeroed(workload->queries, sizeof *run->scores);
    if (!run->queries || !run->scores)
        return FERRY_ERROR_MEMORY;
    run->images.array = fy_array_packed(
        NULL, workload->type, 4,
        (int64_t[]){workload->images, workload->height, workload->width, workload->channels});
    run->tiles = fy_array_packed(NULL, workload->type, 4,
                                 (int64_t[]){workload->queries, workload->query_height,
                                             workload->query_width, workload->channels});
    FY_TRY(generate_images(&run->images.array, 1));
    FY_TRY(generate_images(&run->tiles, 2));
    for (int64_t query = 0; query < workload->queries; query++)
        run->queries[query].pixels = item_of(&run->tiles, query);
    return FERRY_OK;
}

static ferry_status create(void *state, const ferry_workload *workload, ferry_device *device,
                           ferry_device **placed)
{
    trial *run = state;
    FY_TRY(ferry_image_set_create(
        device, &FERRY_INIT(ferry_image_set_options, .workload = workload), &run->set));
    *placed = run->set->device;
    return workload->borrowed ? FERRY_OK : ferry_image_set_add(run->set, &run->images.array);
}

static ferry_status stage(void *state, const ferry_workload *workload, ferry_device *placed)
{
    trial *run = state;
    if (workload->borrowed) {
        FY_TRY(fy_trial_place_input(&run->images, workload, placed));
        FY_TRY(ferry_image_set_borrow(run->set, &run->images.array));
    }
    if (!workload->maps)
        return FERRY_OK;
    ferry_type type;
    FY_TRY(ferry_tiles_score_type(run->queries, workload->metric, &type));
    int64_t rows = workload->height - workload->query_height + 1;
    int64_t columns = workload->width - workload->query_width + 1;
    run->maps.array = fy_array_packed(
        NULL, type, 4, (int64_t[]){workload->queries, workload->images, rows, columns});
    FY_TRY(fy_trial_place_output(&run->maps, workload, placed));
    for (int64_t index = 0; index < workload->queries; index++)
        run->scores[index] = item_of(&run->maps.array, index);
    return FERRY_OK;
}

static ferry_status call(void *state, const ferry_workload *workload)
{
    trial *run = state;
    ferry_tiles_options options = FERRY_INIT(ferry_tiles_options, .metric = workload->metric);
    if (workload->maps)
        return ferry_tiles_scores(run->set, run->queries, workload->queries, &options, run->scores);
    ferry_matches *matches;
    FY_TRY(ferry_tiles_search(run->set, run->queries, workload->queries, &options, &matches));
    ferry_matches_destroy(matches);
    return FERRY_OK;
}

static void end(void *state)
{
    trial *run = state;
    ferry_image_set_destroy(run->set);
    fy_trial_operand_free(&run->images);
    fy_trial_array_free(&run->tiles);
    fy_trial_operand_free(&run->maps);
    fy_free(run->queries);
    fy_free(run->scores);
}

const fy_job_trial fy_tiles_trial = {
    .state_bytes = sizeof(trial),
    .generate = generate,
    .create = create,
    .stage = stage,
    .call = call,
    .end = end,
};
