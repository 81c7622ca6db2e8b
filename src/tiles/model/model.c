#include "tiles/model/model.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/status.h"
#include "device/array.h"
#include "tiles/cpu/batch.h"
#include "tiles/gpu/fourier.h"
#include "tiles/gpu/specialise.h"

enum {
    PIXEL_BYTE = FY_OWN_COSTS,
    WINDOW,   /* written to a map */
    SELECTED, /* a window that is ranked instead */
    NORMED,   /* more for a window that needs its own sums */
    /* A term of the direct method, by its arithmetic. */
    BYTE_TERM,
    SAD_TERM,
    SSD_TERM,
    PRODUCT_TERM,
    DOUBLE_TERM,
    /* A channel of a window that meets the screen, and a term that the screen may save. */
    BYTE_SCREEN,
    SCREEN,
    SCREENED_TERM,
    FOURIER,     /* in the units in which the FFT is chosen */
    MATRIX_TERM, /* of a batch on a GPU's tensor cores */
};

/* A GPU's terms are counted in instructions of the general kernel. One that is compiled for its
 * shape takes about this share of them. */
#define SPECIAL_SHARE 0.6

/* A query that joins another's launches costs only its preparation: this share of a call. */
#define QUERY_SHARE 0.1

static ferry_status complete(ferry_workload *workload)
{
    workload->type = workload->type ? workload->type : FERRY_UINT8;
    workload->images = fy_max(workload->images, 1);
    workload->channels = fy_max(workload->channels, 1);
    workload->queries = fy_max(workload->queries, 1);
    FY_REQUIRE(workload->type == FERRY_UINT8 || workload->type == FERRY_UINT16 ||
                   workload->type == FERRY_FLOAT32 || workload->type == FERRY_FLOAT64,
               "the type of pixels must be uint8, uint16, float32 or float64");
    FY_REQUIRE(ferry_metric_name(workload->metric), "metric is %d, which is not a ferry_metric",
               (int)workload->metric);
    FY_REQUIRE(workload->height && workload->width && workload->query_height &&
                   workload->query_width,
               "a workload of tiles needs the height and width of its images and its queries");
    FY_REQUIRE(workload->query_height <= workload->height &&
                   workload->query_width <= workload->width,
               "the queries are larger than the images");
    int64_t pixels = fy_size_mul(fy_size_mul(workload->images, workload->channels),
                                 fy_size_mul(workload->height, workload->width));
    FY_REQUIRE(fy_max(fy_max(workload->height, workload->width), workload->channels) <= INT32_MAX &&
                   pixels <= INT64_MAX / 16,
               "the images are too large to count");
    return FERRY_OK;
}

/* A query with its shape and no values, for the code that picks a method. */
static fy_query outline_query(const ferry_workload *workload)
{
    fy_query query = {
        .metric = workload->metric,
        .pixel_type = workload->type,
        .binary = true,
        .one_mask = true,
        .height = workload->query_height,
        .width = workload->query_width,
        .channels = workload->channels,
        .terms = workload->query_height * workload->query_width * workload->channels,
        .norm = 1,
    };
    query.score_type = fy_tiles_query_score_type(&query, false);
    return query;
}

static int float_term(const fy_query *query)
{
    return query->metric == FERRY_METRIC_SAD        ? SAD_TERM
           : fy_metric_is_difference(query->metric) ? SSD_TERM
                                                    : PRODUCT_TERM;
}

/* These two count what scoring one window with one query takes, and give its share of the work of
 * reading the pixels. */

static double count_on_cpu(const ferry_workload *workload, const fy_image_list *images,
                           const fy_query *query, double windows, double *units)
{
    fy_tiles_method_cost method = fy_tiles_cpu_cost(images, query, workload->maps);
    fy_arithmetic arithmetic = fy_tiles_arithmetic_for(query);
    int term = arithmetic == FY_ARITHMETIC_BYTES   ? BYTE_TERM
               : arithmetic == FY_ARITHMETIC_FLOAT ? float_term(query)
                                                   : DOUBLE_TERM;
    double weight = term == DOUBLE_TERM ? method.term_cost / 2 : 1;
    if (arithmetic == FY_ARITHMETIC_PRODUCTS) { /* which take four terms to a lane at best */
        term = method.screened ? SSD_TERM : BYTE_TERM;
        weight = 4 * method.term_cost;
    }
    units[workload->maps ? WINDOW : SELECTED] = !method.screened;
    if (method.fourier_cost > 0) {
        units[FOURIER] = method.fourier_cost / windows;
    } else if (method.screened) {
        units[term == BYTE_TERM ? BYTE_SCREEN : SCREEN] = (double)query->channels;
        units[SCREENED_TERM] = (double)query->terms / (term == BYTE_TERM ? 8 : 1);
    } else {
        units[term] = weight * (double)query->terms;
        units[NORMED] = fy_metric_is_normed(query->metric) * (double)query->channels;
    }
    return 1;
}

static double count_on_gpu(const ferry_workload *workload, const fy_record *device,
                           const fy_image_list *images, const fy_query *query, double windows,
                           double *units)
{
    int64_t batch = fy_min(workload->queries, FY_TILES_JOB_QUERIES);
    fy_tap_form form = fy_tiles_gpu_form_for(query, device->has_float64);
    bool special = device->device.is_gpu &&
                   windows * (double)query->terms * (double)batch >= FY_GPU_SPECIAL_TERMS;
    bool by_products = special && fy_tiles_gpu_suits_products(query, &form, batch);
    double term_cost = by_products ? fy_tiles_gpu_product_cost(query, batch)
                                   : fy_tiles_gpu_term_cost(query, &form);
    ferry_device_info limits = {.memory_bytes = device->memory_bytes,
                                .max_buffer_bytes = device->max_buffer_bytes,
                                .max_local_bytes = device->max_local_bytes,
                                .has_float64 = device->has_float64};
    fy_tiles_job job = {.images = images, .maps = workload->maps ? &(ferry_array){0} : NULL};
    tiles_fourier_layout layout;
    units[workload->maps ? WINDOW : SELECTED] = 1;
    if (fy_tiles_gpu_fourier_choose(&limits, &job, query, term_cost, &layout)) {
        units[FOURIER] = fy_tiles_gpu_fourier_cost(images, query, &layout) / windows;
        return 1;
    }
    if (by_products) {
        units[SELECTED] = 0;
        units[MATRIX_TERM] = term_cost * (double)query->terms;
        return 1 / (double)batch;
    }
    int term = form.form <= TILES_BYTE_RUNS ? BYTE_TERM
               : form.form == TILES_DOUBLES ? DOUBLE_TERM
                                            : float_term(query);
    units[term] = term_cost * (double)query->terms * (special ? SPECIAL_SHARE : 1);
    return 1;
}

static void count(const ferry_workload *workload, const fy_record *device, fy_demand *demand)
{
    fy_query query = outline_query(workload);
    const int64_t shape[] = {workload->images, workload->height, workload->width,
                             workload->channels};
    fy_image_part part = {.view = fy_array_packed(NULL, workload->type, 4, shape)};
    fy_image_list images = {&part, 1, workload->images};
    double queries = (double)workload->queries;
    double jobs = ceil(queries / FY_TILES_JOB_QUERIES);
    double bytes = (double)(fy_array_count(&part.view) * ferry_type_bytes(workload->type));
    double windows = (double)workload->images * (double)fy_map_rows(&query, &part.view) *
                     (double)fy_map_columns(&query, &part.view);
    if (workload->type == FERRY_FLOAT64 && !device->has_float64) {
        demand->problem = "it has no float64 arithmetic";
        return;
    }

    double *units = demand->units;
    double reading = device->runs_kernels
                         ? count_on_gpu(workload, device, &images, &query, windows, units)
                         : count_on_cpu(workload, &images, &query, windows, units);
    units[PIXEL_BYTE] = reading * bytes / windows;
    for (int cost = FY_OWN_COSTS; cost < FY_MAX_COSTS; cost++)
        units[cost] *= windows * queries;
    bool shares_launches = device->runs_kernels && units[FOURIER] == 0;
    units[FY_COST_CALL] = jobs - 1 + (queries - jobs) * (shares_launches ? QUERY_SHARE : 1);

    if (workload->maps)
        demand->download_bytes = queries * windows * (double)ferry_type_bytes(query.score_type);
    if (workload->borrowed && !workload->resident) {
        demand->upload_bytes = bytes * jobs;
    } else {
        demand->resident_bytes = workload->borrowed ? 0 : bytes;
        demand->largest_buffer_bytes = bytes / (double)workload->images;
    }
}

static void phrase(const ferry_workload *workload, int64_t calls, char *text, size_t capacity)
{
    snprintf(text, capacity, "the %" PRId64 "%s %s on %s images", calls, fy_ordinal_suffix(calls),
             workload->queries > 1 ? "batch of queries" : "query",
             workload->borrowed && !workload->resident ? "streamed" : "resident");
}

#define PROBE(pixels, measure, side, query_side, depth, keeps_maps)                              \
    {                                                                                            \
        .type = FERRY_##pixels, .metric = FERRY_METRIC_##measure, .height = (side),              \
        .width = (side), .query_height = (query_side), .query_width = (query_side),              \
        .channels = (depth), .maps = (keeps_maps), .images = (side) > 256 ? 1 : 8 * 256 / (side) \
    }

static const ferry_workload probes[] = {
    {.height = 8, .width = 8, .query_height = 4, .query_width = 4},
    PROBE(UINT8, SAD, 96, 3, 1, true),
    PROBE(UINT8, SAD, 96, 3, 1, false),
    PROBE(UINT8, SAD, 96, 16, 3, true),
    PROBE(UINT8, SAD, 96, 8, 3, false),
    PROBE(FLOAT32, SAD, 32, 3, 3, true),
    PROBE(FLOAT32, SAD, 64, 12, 3, true),
    PROBE(FLOAT32, SAD, 48, 6, 3, false),
    PROBE(FLOAT32, SAD, 96, 24, 1, false),
    PROBE(FLOAT32, SSD, 64, 8, 3, true),
    PROBE(UINT8, NCC, 96, 3, 1, true),
    PROBE(UINT8, NCC, 64, 8, 3, true),
    PROBE(FLOAT32, NCC, 64, 4, 3, true),
    PROBE(FLOAT64, SAD, 64, 8, 1, true),
    PROBE(UINT8, NCC, 512, 48, 1, false),
    {.metric = FERRY_METRIC_SSD,
     .images = 8,
     .height = 32,
     .width = 32,
     .channels = 3,
     .query_height = 10,
     .query_width = 10,
     .queries = 32},
};

const fy_job_model fy_tiles_model = {
    .job = FERRY_JOB_TILES,
    .name = "tiles",
    .costs =
        {
            [FY_COST_COMPILE] = {"tiles.compile", 0},
            [FY_COST_PREPARE] = {"tiles.prepare", 0},
            [FY_COST_BUILD] = {"tiles.build", 0},
            [FY_COST_CALL] = {"tiles.call", 5e-6},
            [PIXEL_BYTE] = {"tiles.pixel_byte", 0.1e-9},
            [WINDOW] = {"tiles.window", 0.5e-9},
            [SELECTED] = {"tiles.selected", 0.3e-9},
            [NORMED] = {"tiles.normed", 1e-9},
            [BYTE_TERM] = {"tiles.byte_term", 0.008e-9},
            [SAD_TERM] = {"tiles.sad_term", 0.04e-9},
            [SSD_TERM] = {"tiles.ssd_term", 0.03e-9},
            [PRODUCT_TERM] = {"tiles.product_term", 0.02e-9},
            [DOUBLE_TERM] = {"tiles.double_term", 0.08e-9},
            [BYTE_SCREEN] = {"tiles.byte_screen", 0.3e-9},
            [SCREEN] = {"tiles.screen", 0.7e-9},
            [SCREENED_TERM] = {"tiles.screened_term", 0.005e-9},
            [FOURIER] = {"tiles.fourier", 0.025e-9},
            [MATRIX_TERM] = {"tiles.matrix_term", 0.004e-9},
        },
    .complete = complete,
    .demand = count,
    .length_field = offsetof(ferry_workload, images),
    .reuse_field = offsetof(ferry_workload, calls),
    .phrase = phrase,
    .probes = probes,
    .probe_count = FY_COUNT(probes),
    .trial = &fy_tiles_trial,
};
