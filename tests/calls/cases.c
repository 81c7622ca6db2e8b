#include "calls/cases.h"

#include <stdlib.h>

#include "base/status.h"
#include "support/random.h"

#define EVERY_KIND (1U << FROM_HOST | 1U << RESIDENT | 1U << ON_QUEUE)
#define BLOCKING (1U << FROM_HOST | 1U << RESIDENT)

/* Adds a packed array of noise, from 0 to 100, that lies on the host. */
static ferry_array *add_host_array(call_state *state, ferry_array array)
{
    int64_t count = 1;
    for (int axis = 0; axis < array.rank; axis++)
        count *= array.shape[axis];
    int64_t bytes = count * ferry_type_bytes(array.type);
    array.data = malloc((size_t)bytes);
    if (!array.data)
        abort();
    rng random = {(uint64_t)state->array_count};
    bool doubles = array.type == FERRY_FLOAT64;
    for (int64_t at = 0; at < (doubles ? count : bytes); at++) {
        if (doubles)
            ((double *)array.data)[at] = rng_uniform(&random, 0, 100);
        else
            ((uint8_t *)array.data)[at] = (uint8_t)rng_between(&random, 0, 99);
    }
    state->arrays[state->array_count] = array;
    return &state->arrays[state->array_count++];
}

/* Likewise, where the kind of call wants it. */
static ferry_status add_array(call_state *state, ferry_array shape)
{
    ferry_array *array = add_host_array(state, shape);
    if (state->kind == FROM_HOST)
        return FERRY_OK;
    ferry_array host = *array;
    FY_TRY(ferry_array_upload(state->device, &host, array));
    free(host.data);
    return FERRY_OK;
}

#define SHAPE(element, ...)                                                    \
    ((ferry_array){.type = (element),                                          \
                   .rank = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), \
                   .shape = {__VA_ARGS__}})

void call_state_clear(call_state *state)
{
    ferry_queue_destroy(state->queue);
    ferry_image_set_destroy(state->set);
    ferry_channelizer_destroy(state->channelizer);
    ferry_tuner_destroy(state->tuner);
    ferry_locator_destroy(state->locator);
    for (int index = 0; index < state->array_count; index++) {
        free(state->arrays[index].data);
        ferry_buffer_destroy(state->arrays[index].buffer);
    }
}

/* ---- Tiles ---- */

enum {
    IMAGES = 4,
    SIDE = 20,
    QUERY_SIDE = 5,
    MAP_SIDE = SIDE - QUERY_SIDE + 1,
    TOP = 3,
};

enum {
    TILES_QUERY,
    TILES_IMAGES,
    TILES_MAP,
    TILES_POSITIONS,
    TILES_SCORES,
    TILES_COUNTS,
};

static ferry_status open_images(call_state *state)
{
    FY_TRY(ferry_image_set_create(state->device, NULL, &state->set));
    return ferry_image_set_borrow(state->set, &state->arrays[TILES_IMAGES]);
}

static ferry_status prepare_tiles(call_state *state)
{
    add_host_array(state, SHAPE(FERRY_UINT8, QUERY_SIDE, QUERY_SIDE, 3));
    FY_TRY(add_array(state, SHAPE(FERRY_UINT8, IMAGES, SIDE, SIDE, 3)));
    FY_TRY(add_array(state, SHAPE(FERRY_UINT32, IMAGES, MAP_SIDE, MAP_SIDE)));
    FY_TRY(add_array(state, SHAPE(FERRY_INT64, TOP, 3)));
    FY_TRY(add_array(state, SHAPE(FERRY_UINT32, TOP)));
    FY_TRY(add_array(state, SHAPE(FERRY_INT64, 1)));
    return open_images(state);
}

static ferry_status score(call_state *state, ferry_tiles_options options)
{
    options.queue = state->queue;
    return ferry_tiles_scores(state->set,
                              &(ferry_tiles_query){.pixels = state->arrays[TILES_QUERY]}, 1,
                              &options, &state->arrays[TILES_MAP]);
}

static ferry_status score_directly(call_state *state)
{
    return score(state, FERRY_EMPTY(ferry_tiles_options));
}

static ferry_status score_by_fft(call_state *state)
{
    return score(state, FERRY_INIT(ferry_tiles_options, .metric = FERRY_METRIC_SSD,
                                   .method = FERRY_TILES_FFT));
}

static ferry_status search_for(call_state *state, int64_t count)
{
    ferry_tiles_query queries[64];
    for (int64_t index = 0; index < count; index++)
        queries[index] = (ferry_tiles_query){.pixels = state->arrays[TILES_QUERY]};
    ferry_matches *matches;
    FY_TRY(ferry_tiles_search(state->set, queries, count,
                              &FERRY_INIT(ferry_tiles_options, .top = TOP), &matches));
    ferry_matches_destroy(matches);
    return FERRY_OK;
}

static ferry_status search(call_state *state)
{
    return search_for(state, 1);
}

static ferry_status search_for_many(call_state *state)
{
    return search_for(state, 64);
}

static ferry_status search_a_new_set(call_state *state)
{
    ferry_image_set_destroy(state->set);
    FY_TRY(open_images(state));
    return search(state);
}

static ferry_status search_into(call_state *state)
{
    const ferry_array *arrays = state->arrays;
    return ferry_tiles_search_into(
        state->set, &(ferry_tiles_query){.pixels = arrays[TILES_QUERY]}, 1,
        &FERRY_INIT(ferry_tiles_options, .top = TOP, .queue = state->queue),
        &arrays[TILES_POSITIONS], &arrays[TILES_SCORES], &arrays[TILES_COUNTS]);
}

/* ---- The channelizer ---- */

enum {
    CHANNELS = 16,
    FRAMES = 100,
};

static ferry_status open_channelizer(call_state *state)
{
    return ferry_channelizer_create(state->device,
                                    &FERRY_INIT(ferry_channelizer_options, .channels = CHANNELS,
                                                .format = FERRY_CI16, .measure_power = true),
                                    &state->channelizer);
}

static ferry_status prepare_channelizer(call_state *state)
{
    FY_TRY(add_array(state, SHAPE(FERRY_CI16, CHANNELS * FRAMES)));
    FY_TRY(add_array(state, SHAPE(FERRY_CF32, CHANNELS, FRAMES)));
    return open_channelizer(state);
}

static ferry_status channelize(call_state *state)
{
    const ferry_array *arrays = state->arrays;
    if (state->queue)
        return ferry_channelizer_enqueue(state->channelizer, state->queue, &arrays[0], &arrays[1],
                                         NULL);
    return ferry_channelizer_process(state->channelizer, &arrays[0], &arrays[1], NULL, NULL);
}

static ferry_status channelize_anew(call_state *state)
{
    ferry_channelizer_destroy(state->channelizer);
    FY_TRY(open_channelizer(state));
    return channelize(state);
}

/* ---- The tuner ---- */

#define TUNED_SAMPLES \
    2000 /* a whole number of each channel's outputs, so that all calls are alike */

static ferry_status prepare_tuner(call_state *state)
{
    const ferry_tuner_channel channels[] = {{-2e4, 4e3, 10000}, {3e4, 1e4, 25000}};
    FY_TRY(add_array(state, SHAPE(FERRY_CI16, TUNED_SAMPLES)));
    FY_TRY(add_array(state, SHAPE(FERRY_CF32, TUNED_SAMPLES)));
    return ferry_tuner_create(state->device,
                              &FERRY_INIT(ferry_tuner_options, .rate = 1e5, .channels = channels,
                                          .channel_count = 2, .format = FERRY_CI16),
                              &state->tuner);
}

static ferry_status tune(call_state *state)
{
    const ferry_array *arrays = state->arrays;
    if (state->queue)
        return ferry_tuner_enqueue(state->tuner, state->queue, &arrays[0], &arrays[1]);
    return ferry_tuner_process(state->tuner, &arrays[0], &arrays[1], NULL);
}

/* ---- Cells ---- */

enum {
    POINTS = 100,
    CELLS = 60,
    QUERIES = 40,
};

enum {
    CELLS_POINTS,
    CELLS_CORNERS,
    CELLS_SPHERES,
    CELLS_PROBES,
    CELLS_FOUND,
    CELLS_COUNTS,
};

static ferry_status prepare_cells(call_state *state)
{
    ferry_mesh mesh = FERRY_INIT(ferry_mesh, .cell_type = FERRY_CELL_TETRA);
    mesh.points = *add_host_array(state, SHAPE(FERRY_FLOAT64, POINTS, 3));
    mesh.connectivity = *add_host_array(state, SHAPE(FERRY_UINT8, CELLS, 4));
    FY_TRY(add_array(state, SHAPE(FERRY_FLOAT64, QUERIES, 4)));
    FY_TRY(add_array(state, SHAPE(FERRY_FLOAT64, QUERIES, 3)));
    FY_TRY(add_array(state, SHAPE(FERRY_INT32, QUERIES)));
    FY_TRY(add_array(state, SHAPE(FERRY_INT64, QUERIES)));
    return ferry_locator_create(state->device, &mesh, NULL, &state->locator);
}

/* Into new hits each time, as the bindings do. */
static ferry_status find(call_state *state)
{
    ferry_find_options options =
        FERRY_INIT(ferry_find_options, .resident = state->kind != FROM_HOST, .queue = state->queue,
                   .capacity = state->queue ? CELLS * QUERIES : 0);
    ferry_hits *hits;
    FY_TRY(ferry_hits_create(&hits));
    ferry_status status = ferry_locator_find(state->locator, FERRY_SHAPE_SPHERE,
                                             &state->arrays[CELLS_SPHERES], &options, hits);
    ferry_hits_destroy(hits);
    return status;
}

static ferry_status count(call_state *state)
{
    return ferry_locator_count(state->locator, FERRY_SHAPE_SPHERE, &state->arrays[CELLS_SPHERES],
                               &FERRY_INIT(ferry_find_options, .queue = state->queue),
                               &state->arrays[CELLS_COUNTS]);
}

static ferry_status locate(call_state *state)
{
    return ferry_locator_locate(state->locator, &state->arrays[CELLS_PROBES],
                                &FERRY_INIT(ferry_locate_options, .queue = state->queue),
                                &FERRY_INIT(ferry_locations, .cells = state->arrays[CELLS_FOUND]));
}

static ferry_status find_closest(call_state *state)
{
    return ferry_locator_closest(state->locator, &state->arrays[CELLS_PROBES],
                                 &FERRY_INIT(ferry_closest_options, .queue = state->queue),
                                 &FERRY_INIT(ferry_contacts, .cells = state->arrays[CELLS_FOUND]));
}

static ferry_status intersect(call_state *state)
{
    const ferry_array *arrays = state->arrays;
    return ferry_locator_intersect(state->locator, &arrays[CELLS_PROBES], &arrays[CELLS_PROBES],
                                   &FERRY_INIT(ferry_intersect_options, .queue = state->queue),
                                   &FERRY_INIT(ferry_contacts, .cells = arrays[CELLS_FOUND]));
}

const call_case call_cases[] = {
    {"tiles scores", prepare_tiles, score_directly, EVERY_KIND},
    {"tiles scores by FFT", prepare_tiles, score_by_fft, EVERY_KIND},
    {"tiles search", prepare_tiles, search, BLOCKING},
    {"tiles search for 64 queries", prepare_tiles, search_for_many, BLOCKING},
    {"tiles search of a new set", prepare_tiles, search_a_new_set, BLOCKING},
    {"tiles search into arrays", prepare_tiles, search_into, 1U << RESIDENT | 1U << ON_QUEUE},
    {"channelizer", prepare_channelizer, channelize, EVERY_KIND},
    {"channelizer that is new", prepare_channelizer, channelize_anew, 1U << FROM_HOST},
    {"tuner", prepare_tuner, tune, EVERY_KIND},
    {"cells find", prepare_cells, find, EVERY_KIND},
    {"cells count", prepare_cells, count, EVERY_KIND},
    {"cells locate", prepare_cells, locate, EVERY_KIND},
    {"cells closest", prepare_cells, find_closest, EVERY_KIND},
    {"cells intersect", prepare_cells, intersect, EVERY_KIND},
    {0},
};
