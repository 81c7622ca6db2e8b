#include "faults/runs.h"

#include <string.h>

#include "base/status.h"

static void deliver(delivery *results, const void *data, int64_t bytes)
{
    memcpy(results->data + results->bytes, data, (size_t)bytes);
    results->bytes += bytes;
}

/* The same noise, as any small type. */
static void *noise(void)
{
    static _Alignas(8) uint8_t bytes[1 << 16];
    uint32_t state = 1;
    for (size_t at = 0; at < sizeof bytes; at++)
        bytes[at] = (uint8_t)((state = state * 1664525 + 1013904223) >> 24);
    return bytes;
}

/* ---- The runtime ---- */

enum {
    ROWS = 128,
    ROW_BYTES = 512,
};

typedef struct trip_parts {
    ferry_pinned *pinned;
    ferry_queue *queue;
    ferry_event *event;
    ferry_array resident;
    ferry_buffer *dropped;
} trip_parts;

/* Up through staging, transposed on the device, changed on a queue, and down to pinned rows. */
static ferry_status make_trip(ferry_device *device, trip_parts *parts, delivery *results)
{
    ferry_array host = {
        .data = noise(), .type = FERRY_UINT8, .rank = 2, .shape = {ROWS, ROW_BYTES}};
    ferry_array first;
    FY_TRY(ferry_array_upload(device, &host, &first));
    parts->dropped = first.buffer;
    first.strides[0] = 1;
    first.strides[1] = ROWS;
    FY_TRY(ferry_array_upload(device, &first, &parts->resident));

    FY_TRY(ferry_queue_create(device, &parts->queue));
    FY_TRY(ferry_queue_copy(parts->queue, parts->resident.buffer, 0, first.buffer, 0, ROW_BYTES));
    ferry_buffer_destroy(parts->dropped);
    parts->dropped = NULL;
    FY_TRY(ferry_event_create(parts->queue, &parts->event));

    FY_TRY(ferry_pinned_create(device, 2 * ROWS * ROW_BYTES, &parts->pinned));
    host.data = ferry_pinned_data(parts->pinned);
    host.strides[0] = 2 * ROW_BYTES;
    host.strides[1] = 1;
    FY_TRY(ferry_array_copy(&parts->resident, &host));
    FY_TRY(ferry_event_wait(parts->event, FERRY_FOREVER));
    for (int64_t row = 0; row < ROWS; row++)
        deliver(results, (char *)host.data + row * host.strides[0], ROW_BYTES);
    return FERRY_OK;
}

static ferry_status run_trip(ferry_device *device, delivery *results)
{
    trip_parts parts = {0};
    ferry_status status = make_trip(device, &parts, results);
    ferry_pinned_destroy(parts.pinned);
    ferry_buffer_destroy(parts.resident.buffer);
    ferry_buffer_destroy(parts.dropped);
    ferry_queue_destroy(parts.queue);
    ferry_event_destroy(parts.event);
    return status;
}

/* ---- Tiles ---- */

static ferry_status search_and_score(ferry_image_set *set, delivery *results)
{
    ferry_array images = {.data = noise(), .type = FERRY_UINT8, .rank = 4, .shape = {3, 20, 24, 3}};
    ferry_tiles_query query = {
        .pixels = {.data = images.data, .type = FERRY_UINT8, .rank = 3, .shape = {5, 4, 3}}};
    FY_TRY(ferry_image_set_add(set, &images));
    FY_TRY(ferry_image_set_borrow(set, &images));

    ferry_matches *matches;
    FY_TRY(ferry_tiles_search(
        set, &query, 1,
        &FERRY_INIT(ferry_tiles_options, .top = 5, .min_distance = 2, .subpixel = true), &matches));
    deliver(results, ferry_matches_data(matches),
            ferry_matches_count(matches) * (int64_t)sizeof(ferry_match));
    ferry_matches_destroy(matches);

    static uint32_t scores[6][16][21];
    ferry_array map = {.data = scores, .type = FERRY_UINT32, .rank = 3, .shape = {6, 16, 21}};
    ferry_tiles_options by_fft =
        FERRY_INIT(ferry_tiles_options, .metric = FERRY_METRIC_SSD, .method = FERRY_TILES_FFT);
    memset(scores, 0, sizeof scores);
    FY_TRY(ferry_tiles_scores(set, &query, 1, &by_fft, &map));
    deliver(results, scores, sizeof scores);
    return FERRY_OK;
}

static ferry_status run_tiles(ferry_device *device, delivery *results)
{
    ferry_image_set *set;
    FY_TRY(ferry_image_set_create(device, NULL, &set));
    ferry_status status = search_and_score(set, results);
    ferry_image_set_destroy(set);
    return status;
}

/* ---- The channelizer ---- */

enum {
    CHANNELS = 17,
    SLOT_SAMPLES = 20 * CHANNELS,
    BLOCKS = 6,
    FRAME_BYTES = 8 * CHANNELS,
};

static ferry_status split_array(ferry_channelizer *channelizer, delivery *results)
{
    ferry_array samples = {
        .data = noise(), .type = FERRY_CI16, .rank = 1, .shape = {BLOCKS * SLOT_SAMPLES}};
    ferry_array output = {.data = results->data,
                          .type = FERRY_CF32,
                          .rank = 2,
                          .shape = {CHANNELS, samples.shape[0] / CHANNELS},
                          .strides = {8, FRAME_BYTES}};
    int64_t frames = -1;
    ferry_status status = ferry_channelizer_process(channelizer, &samples, &output, NULL, &frames);
    results->bytes = frames * FRAME_BYTES;
    return status;
}

static ferry_status feed_slots(ferry_channelizer *channelizer)
{
    for (int block = 0; block < 3; block++) {
        ferry_slot slot;
        FY_TRY(ferry_channelizer_acquire(channelizer, FERRY_FOREVER, &slot));
        memcpy(slot.data, noise(), (size_t)slot.bytes);
        FY_TRY(ferry_channelizer_submit(channelizer, SLOT_SAMPLES, 0));
        FY_TRY(ferry_channelizer_set_taps(channelizer, (float[]){1, 2, (float)block}, 3));
    }
    return FERRY_OK;
}

static ferry_status split_slots(ferry_channelizer *channelizer, delivery *results)
{
    ferry_status fed = feed_slots(channelizer);
    ferry_channelizer_finish(channelizer);
    ferry_channelizer_result result = FERRY_EMPTY(ferry_channelizer_result);
    ferry_status status;
    while ((status = ferry_channelizer_receive(channelizer, FERRY_FOREVER, &result)) == FERRY_OK) {
        deliver(results, result.data, result.frames * FRAME_BYTES);
        FY_TRY(ferry_channelizer_release(channelizer));
    }
    FY_TRY(fed);
    FY_TRY(status == FERRY_END ? FERRY_OK : status);
    double power[CHANNELS];
    FY_TRY(ferry_channelizer_get_power(channelizer, false, power, NULL));
    deliver(results, power, sizeof power);
    return FERRY_OK;
}

static ferry_status split(ferry_device *device, delivery *results,
                          ferry_status (*feed)(ferry_channelizer *, delivery *))
{
    ferry_channelizer *channelizer;
    FY_TRY(ferry_channelizer_create(
        device,
        &FERRY_INIT(ferry_channelizer_options, .channels = CHANNELS, .attenuation = 30,
                    .format = FERRY_CI16, .slot_samples = SLOT_SAMPLES, .measure_power = true),
        &channelizer));
    ferry_status status = feed(channelizer, results);
    ferry_channelizer_destroy(channelizer);
    return status;
}

static ferry_status run_channelizer(ferry_device *device, delivery *results)
{
    return split(device, results, split_array);
}

static ferry_status run_slots(ferry_device *device, delivery *results)
{
    return split(device, results, split_slots);
}

/* ---- The tuner ---- */

/* Without `samples`, it flushes. */
static ferry_status tune(ferry_tuner *tuner, const ferry_array *samples, delivery *results)
{
    int64_t count = ferry_tuner_count(tuner, samples ? samples->shape[0] : FERRY_TUNER_FLUSH, NULL);
    ferry_array output = {
        .data = results->data + results->bytes, .type = FERRY_CI16, .rank = 1, .shape = {count}};
    FY_TRY(samples ? ferry_tuner_process(tuner, samples, &output, NULL)
                   : ferry_tuner_flush(tuner, &output));
    results->bytes += 4 * count;
    return FERRY_OK;
}

static ferry_status tune_and_change(ferry_tuner *tuner, delivery *results)
{
    ferry_array samples = {.data = noise(), .type = FERRY_INT16, .rank = 1, .shape = {700}};
    FY_TRY(tune(tuner, &samples, results));
    FY_TRY(ferry_tuner_add(tuner, &(ferry_tuner_channel){2000, 500, 1001}, 1));
    FY_TRY(ferry_tuner_move(tuner, 0, 3000));
    FY_TRY(tune(tuner, &samples, results));
    FY_TRY(ferry_tuner_remove(tuner, 0));
    FY_TRY(tune(tuner, NULL, results));
    int64_t clipped;
    FY_TRY(ferry_tuner_get_clipped(tuner, false, &clipped));
    deliver(results, &clipped, sizeof clipped);
    return FERRY_OK;
}

static ferry_status run_tuner(ferry_device *device, delivery *results)
{
    ferry_tuner *tuner;
    FY_TRY(ferry_tuner_create(device,
                              &FERRY_INIT(ferry_tuner_options, .rate = 48000, .channel_count = 1,
                                          .channels = &(ferry_tuner_channel){1000, 600, 0},
                                          .attenuation = 40, .format = FERRY_INT16,
                                          .output_format = FERRY_CI16, .gain = 20),
                              &tuner));
    ferry_status status = tune_and_change(tuner, results);
    ferry_tuner_destroy(tuner);
    return status;
}

/* ---- Cells ---- */

enum {
    CELLS = 200,
    QUERIES = 40,
};

static bool take_hits(void *results, int64_t first_query, const ferry_hits *hits)
{
    (void)first_query;
    ferry_array ids;
    ferry_hits_get(hits, NULL, &ids);
    deliver(results, ids.data, 4 * ids.shape[0]);
    return true;
}

static ferry_status query_cells(ferry_locator *locator, const ferry_array *points,
                                delivery *results)
{
    FY_TRY(ferry_locator_refit(locator, points));
    ferry_array spheres = {
        .data = points->data, .type = FERRY_FLOAT64, .rank = 2, .shape = {QUERIES, 4}};
    FY_TRY(ferry_locator_find_in_parts(locator, FERRY_SHAPE_SPHERE, &spheres,
                                       &FERRY_INIT(ferry_find_options, .ascending = true),
                                       CELLS * QUERIES / 2, take_hits, results));
    int32_t cells[QUERIES] = {0};
    ferry_array first_points = *points;
    first_points.shape[0] = QUERIES;
    ferry_array found = {.data = cells, .type = FERRY_INT32, .rank = 1, .shape = {QUERIES}};
    FY_TRY(ferry_locator_locate(locator, &first_points, NULL,
                                &FERRY_INIT(ferry_locations, .cells = found)));
    deliver(results, cells, sizeof cells);
    return FERRY_OK;
}

static ferry_status run_cells(ferry_device *device, delivery *results)
{
    static double coordinates[3 * 256];
    const uint8_t *bytes = noise();
    for (int at = 0; at < 3 * 256; at++)
        coordinates[at] = bytes[at];
    ferry_mesh mesh = FERRY_INIT(
        ferry_mesh, .cell_type = FERRY_CELL_TETRA,
        .points = {.data = coordinates, .type = FERRY_FLOAT64, .rank = 2, .shape = {256, 3}},
        .connectivity = {.data = noise(), .type = FERRY_UINT8, .rank = 2, .shape = {CELLS, 4}});
    ferry_locator *locator;
    FY_TRY(ferry_locator_create(device, &mesh, NULL, &locator));
    ferry_status status = query_cells(locator, &mesh.points, results);
    ferry_locator_destroy(locator);
    return status;
}

/* ---- A profile and a plan ---- */

static ferry_status plan_from(const ferry_profile *measured, const ferry_workload *workload,
                              delivery *results)
{
    ferry_profile *parsed;
    ferry_plan *plan;
    FY_TRY(ferry_profile_parse(ferry_profile_text(measured), &parsed));
    ferry_status status = ferry_plan_create(parsed, workload, NULL, &plan);
    if (status == FERRY_OK)
        deliver(results, ferry_plan_verdict(plan), (int64_t)strlen("cpu wins"));
    ferry_plan_destroy(plan);
    ferry_profile_destroy(parsed);
    return status;
}

static ferry_status run_plan(ferry_device *device, delivery *results)
{
    ferry_workload workload =
        FERRY_INIT(ferry_workload, .job = FERRY_JOB_CHANNELIZER, .channels = CHANNELS,
                   .tap_count = 3, .samples = SLOT_SAMPLES);
    FY_TRY(ferry_workload_time(device, &workload, 1, &FERRY_EMPTY(ferry_timing)));
    ferry_profile *profile;
    FY_TRY(ferry_profile_measure(
        &FERRY_INIT(ferry_profile_options, .device = "cpu", .job = workload.job), &profile));
    ferry_status status = plan_from(profile, &workload, results);
    ferry_profile_destroy(profile);
    return status;
}

const job_run job_runs[] = {
    {"trip", run_trip, false},
    {"tiles", run_tiles, false},
    {"channelizer", run_channelizer, true},
    {"slots", run_slots, false},
    {"tuner", run_tuner, false},
    {"cells", run_cells, false},
    {"plan", run_plan, false},
    {0},
};
