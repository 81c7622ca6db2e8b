/* bench-simulated [WORD]: warm calls on a simulated H100; see tests/simulated/machine.h.
 *
 * It shows what the trip costs, and nothing about kernels: whatever a call launches is given the
 * time that Ferry 0.1's kernels took for that work on the card. The clock is virtual, so one call
 * is exact. Where results steer the host, the kernels really run, on OpenCL. */
#include <ferry/ferry.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "simulated/machine.h"
#include "support/random.h"

#define THREADS 16
#define CALLBACK_PERIOD 20e-3 /* of NVIDIA's OpenCL */

typedef struct work {
    ferry_device *device;
    ferry_array input;
    ferry_array output;
    ferry_tiles_query query;
    ferry_metric metric;
    ferry_image_set *set;
    ferry_locator *locator;
    ferry_pinned *pinned[2];
    void *blocks[4];
    int block_count;
    rng random;
} work;

static void require(ferry_status status)
{
    if (status != FERRY_OK) {
        fprintf(stderr, "%s\n", ferry_last_error());
        exit(1);
    }
}

static void *allocate(work *job, int64_t bytes)
{
    void *block = job->blocks[job->block_count++] = calloc(1, (size_t)bytes);
    if (!block)
        abort();
    return block;
}

/* ---- Tiles ---- */

static void fill_with_noise(work *job, ferry_array *array)
{
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count *= array->shape[axis];
    array->data = allocate(job, count * ferry_type_bytes(array->type));
    for (int64_t at = 0; at < count; at++) {
        uint8_t value = (uint8_t)rng_next(&job->random);
        if (array->type == FERRY_UINT8)
            ((uint8_t *)array->data)[at] = value;
        else
            ((float *)array->data)[at] = value;
    }
}

static void make_images(work *job, ferry_array images, int64_t query_side)
{
    job->input = images;
    job->query.pixels = (ferry_array){
        .type = images.type, .rank = 3, .shape = {query_side, query_side, images.shape[3]}};
    fill_with_noise(job, &job->input);
    fill_with_noise(job, &job->query.pixels);
}

static void make_float_headline(work *job)
{
    make_images(job, (ferry_array){.type = FERRY_FLOAT32, .rank = 4, .shape = {20000, 32, 32, 3}},
                10);
}

static void make_byte_headline(work *job)
{
    make_images(job, (ferry_array){.type = FERRY_UINT8, .rank = 4, .shape = {20000, 32, 32, 3}},
                10);
}

static void make_frame(work *job)
{
    make_images(job, (ferry_array){.type = FERRY_FLOAT32, .rank = 4, .shape = {1, 1080, 1920, 1}},
                16);
    job->metric = FERRY_METRIC_NCC;
}

static void make_small_set(work *job)
{
    make_images(job, (ferry_array){.type = FERRY_UINT8, .rank = 4, .shape = {10, 32, 32, 3}}, 10);
    require(ferry_image_set_create(job->device, NULL, &job->set));
    require(ferry_image_set_add(job->set, &job->input));
}

static void search_set(work *job)
{
    ferry_matches *matches;
    require(ferry_tiles_search(job->set, &job->query, 1,
                               &FERRY_INIT(ferry_tiles_options, .metric = job->metric, .top = 10),
                               &matches));
    ferry_matches_destroy(matches);
}

static void search_once(work *job)
{
    require(ferry_image_set_create(job->device, NULL, &job->set));
    require(ferry_image_set_borrow(job->set, &job->input));
    search_set(job);
    ferry_image_set_destroy(job->set);
    job->set = NULL;
}

/* ---- The channelizer ---- */

#define SAMPLES ((int64_t)1 << 26)
#define CHANNELS ((int64_t)64)

static void lay_out_stream(work *job, void *samples, void *frames)
{
    job->input = (ferry_array){.data = samples, .type = FERRY_CI16, .rank = 1, .shape = {SAMPLES}};
    job->output = (ferry_array){.data = frames,
                                .type = FERRY_CF32,
                                .rank = 2,
                                .shape = {CHANNELS, SAMPLES / CHANNELS},
                                .strides = {8, 8 * CHANNELS}};
}

static void make_stream(work *job)
{
    void *samples = allocate(job, 4 * SAMPLES);
    lay_out_stream(job, samples, allocate(job, 8 * SAMPLES));
}

static void make_pinned_stream(work *job)
{
    require(ferry_pinned_create(job->device, 4 * SAMPLES, &job->pinned[0]));
    require(ferry_pinned_create(job->device, 8 * SAMPLES, &job->pinned[1]));
    lay_out_stream(job, ferry_pinned_data(job->pinned[0]), ferry_pinned_data(job->pinned[1]));
}

static void channelize_once(work *job)
{
    ferry_channelizer *channelizer;
    require(ferry_channelizer_create(
        job->device,
        &FERRY_INIT(ferry_channelizer_options, .channels = CHANNELS, .format = FERRY_CI16),
        &channelizer));
    require(ferry_channelizer_process(channelizer, &job->input, &job->output, NULL, NULL));
    ferry_channelizer_destroy(channelizer);
}

/* ---- Cells ---- */

#define SIDE ((int64_t)100)
#define CELLS (SIDE * SIDE * SIDE)
#define HITS 10

/* A block of unit cubes, and as many boxes. One of width w meets (1 + w)^3 of them. */
static void make_mesh(work *job)
{
    const int64_t row = SIDE + 1;
    double *points = allocate(job, 3 * row * row * row * 8);
    int32_t *corners = allocate(job, 8 * CELLS * 4);
    double *boxes = allocate(job, 6 * CELLS * 8);
    for (int64_t at = 0; at < 3 * row * row * row; at++) {
        const int64_t node[] = {at / 3 % row, at / 3 / row % row, at / 3 / row / row};
        points[at] = (double)node[at % 3];
    }
    for (int64_t at = 0; at < 8 * CELLS; at++) {
        int64_t x = at / 8 % SIDE + (at & 1);
        int64_t y = at / 8 / SIDE % SIDE + (at >> 1 & 1);
        int64_t z = at / 8 / SIDE / SIDE + (at >> 2 & 1);
        corners[at] = (int32_t)(x + row * (y + row * z));
    }
    double width = cbrt(HITS) - 1;
    for (int64_t at = 0; at < 6 * CELLS; at += 2) {
        boxes[at] = rng_uniform(&job->random, 0, SIDE - width);
        boxes[at + 1] = boxes[at] + width;
    }
    job->input =
        (ferry_array){.data = boxes, .type = FERRY_FLOAT64, .rank = 2, .shape = {CELLS, 6}};
    ferry_mesh mesh = FERRY_INIT(
        ferry_mesh, .cell_type = FERRY_CELL_VOXEL,
        .points = {.data = points, .type = FERRY_FLOAT64, .rank = 2, .shape = {row * row * row, 3}},
        .connectivity = {.data = corners, .type = FERRY_INT32, .rank = 2, .shape = {CELLS, 8}});
    require(ferry_locator_create(job->device, &mesh, NULL, &job->locator));
}

static void find_boxes(work *job)
{
    ferry_hits *hits;
    require(ferry_hits_create(&hits));
    require(ferry_locator_find(job->locator, FERRY_SHAPE_BOX, &job->input, NULL, hits));
    ferry_hits_destroy(hits);
}

/* ---- The table ---- */

typedef struct row {
    const char *name;
    void (*make)(work *job);
    void (*call)(work *job);
    double kernel_milliseconds;
    bool computes;
} row;

static const row rows[] = {
    {"tiles: headline top 10, float32", make_float_headline, search_once, 3.1, true},
    {"tiles: headline top 10, uint8", make_byte_headline, search_once, 1.1, true},
    {"tiles: ncc search of a 1080p frame", make_frame, search_once, 1.0, true},
    {"tiles: a small resident search", make_small_set, search_set, 0.005, true},
    {"channelizer: 2^26 ci16 into 64", make_stream, channelize_once, 5.9, false},
    {"channelizer: the same, pinned", make_pinned_stream, channelize_once, 5.9, false},
    {"cells: a million boxes", make_mesh, find_boxes, 2.5, true},
};

static double milliseconds_of(const row *each, work *job)
{
    double start = clock_now();
    each->call(job);
    return 1e3 * (clock_now() - start);
}

static void run_row(const row *each)
{
    machine = machine_h100;
    machine.computes = each->computes;
    work job = {0};
    require(ferry_device_create("sim", &FERRY_INIT(ferry_device_options, .threads = THREADS),
                                &job.device));
    each->make(&job);
    machine_calls.items = 0;
    each->call(&job);
    machine.item_rate = (double)machine_calls.items / (1e-3 * each->kernel_milliseconds);

    double prompt = milliseconds_of(each, &job);
    machine.callback_period = CALLBACK_PERIOD;
    printf("%-36s %9.3f %15.3f\n", each->name, prompt, milliseconds_of(each, &job));
    fflush(stdout);

    ferry_image_set_destroy(job.set);
    ferry_locator_destroy(job.locator);
    ferry_pinned_destroy(job.pinned[0]);
    ferry_pinned_destroy(job.pinned[1]);
    ferry_device_destroy(job.device);
    for (int block = 0; block < job.block_count; block++)
        free(job.blocks[block]);
}

int main(int argc, char **argv)
{
    printf("%-36s %9s %15s\n", "Simulated H100, 16 threads", "ms", "late callbacks");
    for (const row *each = rows; each < rows + sizeof rows / sizeof *rows; each++)
        if (argc < 2 || strstr(each->name, argv[1]))
            run_row(each);
    return 0;
}
