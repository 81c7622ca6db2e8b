#include "workload.h"

#include <math.h>
#include <stdlib.h>

#include "support/random.h"

#define SAMPLED_WINDOWS 300
#define MAX_QUERIES 64

static ferry_array allocate(ferry_type type, bool planar, const int64_t shape[4])
{
    static const int orders[2][4] = {{3, 2, 1, 0}, {2, 1, 3, 0}};
    ferry_array array = {.type = type, .rank = 4};
    int64_t stride = ferry_type_bytes(type);
    for (int place = 0; place < 4; place++) {
        int axis = orders[planar][place];
        array.shape[axis] = shape[axis];
        array.strides[axis] = stride;
        stride *= shape[axis];
    }
    array.data = race_alloc(stride, 1);
    return array;
}

static void fill_with_noise(const ferry_array *array, uint64_t seed)
{
    rng noise = {seed};
    int64_t count = array->shape[0] * array->strides[0] / ferry_type_bytes(array->type);
    for (int64_t at = 0; at < count; at++) {
        if (array->type == FERRY_UINT8)
            ((uint8_t *)array->data)[at] = (uint8_t)rng_next(&noise);
        else
            ((float *)array->data)[at] = (float)rng_uniform(&noise, 0, 255);
    }
}

workload workload_create(ferry_metric metric, ferry_type type, bool planar, const int64_t shape[4],
                         int64_t query_side, int64_t query_count)
{
    workload work = {
        .metric = metric,
        .images = allocate(type, planar, shape),
        .queries =
            allocate(type, planar, (int64_t[]){query_count, query_side, query_side, shape[3]}),
        .rows = shape[1] - query_side + 1,
        .columns = shape[2] - query_side + 1,
    };
    fill_with_noise(&work.images, 1);
    fill_with_noise(&work.queries, 2);
    return work;
}

workload workload_headline(ferry_metric metric, ferry_type type, bool planar, int64_t images,
                           int64_t query_count)
{
    const int64_t shape[] = {images, HEADLINE_SIDE, HEADLINE_SIDE, HEADLINE_CHANNELS};
    return workload_create(metric, type, planar, shape, HEADLINE_QUERY, query_count);
}

void workload_destroy(workload *work)
{
    free(work->images.data);
    free(work->queries.data);
}

workload workload_rearranged(const workload *work)
{
    bool planar = work->images.strides[3] < work->images.strides[2];
    workload other = *work;
    other.images = allocate(work->images.type, planar, work->images.shape);
    other.queries = allocate(work->queries.type, planar, work->queries.shape);
    race_require(ferry_array_copy(&work->images, &other.images));
    race_require(ferry_array_copy(&work->queries, &other.queries));
    return other;
}

double workload_terms(const workload *work)
{
    const int64_t *query = work->queries.shape;
    return 1e-9 * (double)(work->images.shape[0] * work->rows * work->columns) *
           (double)(query[1] * query[2] * query[3]);
}

ferry_array workload_item(const ferry_array *array, int64_t index)
{
    return (ferry_array){
        .data = (char *)array->data + index * array->strides[0],
        .type = array->type,
        .rank = 3,
        .shape = {array->shape[1], array->shape[2], array->shape[3]},
        .strides = {array->strides[1], array->strides[2], array->strides[3]},
    };
}

ferry_array workload_map(const workload *work, int64_t images, ferry_type type)
{
    ferry_array map = allocate(type, false, (int64_t[]){images, work->rows, work->columns, 1});
    map.rank = 3;
    return map;
}

static double value_at(const ferry_array *array, int64_t i, int64_t j, int64_t k)
{
    const void *at =
        (char *)array->data + i * array->strides[0] + j * array->strides[1] + k * array->strides[2];
    if (array->type == FERRY_UINT8)
        return *(const uint8_t *)at;
    return array->type == FERRY_UINT32 ? (double)*(const uint32_t *)at : *(const float *)at;
}

/* sad, ssd or ncc. */
static double reference_score(const workload *work, const ferry_match *window)
{
    ferry_array image = workload_item(&work->images, window->image);
    ferry_array query = workload_item(&work->queries, window->query);
    int64_t side = query.shape[0];
    double area = (double)(side * side);
    double distance = 0;
    double ab = 0;
    double aa = 0;
    double bb = 0;
    for (int64_t channel = 0; channel < query.shape[2]; channel++) {
        double sum_a = 0;
        double sum_b = 0;
        for (int64_t at = 0; at < side * side; at++) {
            double a = value_at(&query, at / side, at % side, channel);
            double b = value_at(&image, window->y + at / side, window->x + at % side, channel);
            distance += work->metric == FERRY_METRIC_SAD ? fabs(a - b) : (a - b) * (a - b);
            sum_a += a;
            sum_b += b;
            ab += a * b;
            aa += a * a;
            bb += b * b;
        }
        ab -= sum_a * sum_b / area;
        aa -= sum_a * sum_a / area;
        bb -= sum_b * sum_b / area;
    }
    return work->metric == FERRY_METRIC_NCC ? ab / sqrt(aa * bb) : distance;
}

/* The last window first, and then windows at random. */
static ferry_match sample_window(const workload *work, int64_t images, int sample, rng *dice)
{
    ferry_match last = {.image = images - 1, .y = work->rows - 1, .x = work->columns - 1};
    if (sample == 0)
        return last;
    return (ferry_match){.image = rng_between(dice, 0, last.image),
                         .y = rng_between(dice, 0, last.y),
                         .x = rng_between(dice, 0, last.x)};
}

bool workload_check_map(const workload *work, const ferry_array *map, double tolerance)
{
    rng dice = {3};
    double largest = work->metric == FERRY_METRIC_NCC ? 1 : 0;
    double worst = 0;
    for (int sample = 0; sample < SAMPLED_WINDOWS; sample++) {
        ferry_match window = sample_window(work, map->shape[0], sample, &dice);
        double wanted = reference_score(work, &window);
        double error = fabs(value_at(map, window.image, window.y, window.x) - wanted);
        if (isnan(error))
            return false;
        largest = fmax(largest, fabs(wanted));
        worst = fmax(worst, error);
    }
    return worst <= tolerance * largest;
}

static ferry_matches *search(const ferry_entry *entry, const ferry_tiles_options *options)
{
    ferry_tiles_query queries[MAX_QUERIES];
    int64_t count = entry->work->queries.shape[0];
    for (int64_t index = 0; index < count; index++)
        queries[index] = (ferry_tiles_query){.pixels = workload_item(&entry->work->queries, index)};
    ferry_matches *matches = NULL;
    race_require(ferry_tiles_search(entry->set, queries, count, options, &matches));
    return matches;
}

static void run_search(void *state)
{
    ferry_entry *entry = state;
    ferry_matches_destroy(entry->matches);
    entry->matches = search(entry, &entry->options);
}

/* The matches have the scores that they claim, and are those of a search that prunes nothing. */
static bool check_search(void *state)
{
    ferry_entry *entry = state;
    ferry_tiles_options options = entry->options;
    options.method = FERRY_TILES_DIRECT;
    ferry_matches *dense = search(entry, &options);
    int64_t count = options.top * entry->work->queries.shape[0];
    bool right =
        ferry_matches_count(dense) == count && ferry_matches_count(entry->matches) == count;
    for (int64_t rank = 0; rank < count && right; rank++) {
        const ferry_match *got = &ferry_matches_data(entry->matches)[rank];
        const ferry_match *wanted = &ferry_matches_data(dense)[rank];
        right = got->image == wanted->image && got->y == wanted->y && got->x == wanted->x &&
                fabs(got->score - reference_score(entry->work, got)) <= 1e-5 * fabs(got->score);
    }
    ferry_matches_destroy(dense);
    return right;
}

static void run_map(void *state)
{
    ferry_entry *entry = state;
    ferry_tiles_query query = {.pixels = workload_item(&entry->work->queries, 0)};
    const ferry_array *map = entry->device_map.buffer ? &entry->device_map : &entry->map;
    race_require(ferry_tiles_scores(entry->set, &query, 1, &entry->options, map));
}

static bool check_map(void *state)
{
    ferry_entry *entry = state;
    if (entry->device_map.buffer)
        race_require(ferry_array_copy(&entry->device_map, &entry->map));
    return workload_check_map(entry->work, &entry->map, entry->map.type == FERRY_UINT32 ? 0 : 1e-5);
}

contender ferry_enter(ferry_entry *entry, const char *name, ferry_device *device,
                      const workload *work, int64_t top, bool resident)
{
    *entry = (ferry_entry){
        .work = work,
        .options = FERRY_INIT(ferry_tiles_options, .metric = work->metric, .top = top),
    };
    race_require(ferry_image_set_create(device, NULL, &entry->set));
    race_require(
        (resident ? ferry_image_set_add : ferry_image_set_borrow)(entry->set, &work->images));
    if (top > 0)
        return (contender){name, run_search, check_search, entry, (double)work->queries.shape[0]};

    ferry_tiles_query query = {.pixels = workload_item(&work->queries, 0)};
    ferry_type type = FERRY_FLOAT32;
    race_require(ferry_tiles_score_type(&query, work->metric, &type));
    entry->map = workload_map(work, work->images.shape[0], type);
    if (resident)
        race_require(ferry_array_upload(device, &entry->map, &entry->device_map));
    return (contender){name, run_map, check_map, entry, 0};
}

void ferry_leave(ferry_entry *entry)
{
    ferry_matches_destroy(entry->matches);
    ferry_buffer_destroy(entry->device_map.buffer);
    free(entry->map.data);
    ferry_image_set_destroy(entry->set);
}
