/* The FFT method: choosing a transform, feeding it tiles, and deciding which of its scores to
 * trust. The rest go to the direct method. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "fft/factors.h"
#include "tiles/cpu/sweep.h"

#define MAX_SIDE 4096

/* Costs, as numbers of terms of the direct method: of each point of a transform, for each level
 * and for the traffic in and out, and of finishing each window, with more for each of its sums if
 * there is a mask. Beyond CACHED_POINTS a transform slows by a quarter for each doubling. */
#define LEVEL_COST 8
#define POINT_COST 70
#define WINDOW_COST 200
#define SUM_COST 60
#define CACHED_POINTS (1 << 16)

/* A window on its own costs about this many times as much as one among its neighbours. */
#define LONE_WINDOW_COST 8

/* A transform that would take more of a thread's memory than this has sides of less than
 * LEAN_SIDES times the query's. */
#define LEAN_BYTES ((int64_t)256 << 20)
#define LEAN_SIDES 3

enum {
    MEMORY_ARRAYS = 10
};

/* All of a plan but its arrays. */
static fy_fourier_plan outline_plan(const fy_cpu_run *run, int64_t height, int64_t width)
{
    fy_fourier_plan plan = {
        .query = run->query,
        .expansion = run->expansion,
        .by_boxes = !run->query->masked || run->expansion.squares == 0,
        .size = {height, width},
        .pitch = width + FY_FOURIER_PADDING,
        .plane = height * (width + FY_FOURIER_PADDING),
    };
    if (plan.by_boxes) {
        plan.expansion.squares = 0;
        plan.expansion.filters = plan.expansion.channels;
        plan.expansion.sums = 1;
    }
    return plan;
}

/* The doubles in each array of a thread's memory, and in all. */
static int64_t count_memory(const fy_fourier_plan *plan, int64_t counts[MEMORY_ARRAYS])
{
    int64_t planes = (int64_t)plan->expansion.channels + plan->expansion.squares;
    int64_t box_rows = fy_round_up(1 + plan->query->channels, FY_FOURIER_ROW_GROUP);
    const int64_t wanted[MEMORY_ARRAYS] = {
        FY_FOURIER_TILES * planes * plan->plane,
        FY_FOURIER_TILES * plan->plane * plan->expansion.sums,
        2 * (plan->by_boxes ? 1 : planes) * plan->plane,
        2 * plan->plane,
        plan->size[0] * FY_MAX_LANES,
        box_rows * plan->pitch,
        box_rows * plan->pitch,
        plan->pitch,
        plan->pitch,
        planes,
    };
    int64_t total = 0;
    for (int index = 0; index < MEMORY_ARRAYS; index++) {
        counts[index] = wanted[index];
        total += wanted[index];
    }
    return total;
}

int64_t fy_tiles_fourier_memory_bytes(const fy_fourier_plan *plan)
{
    return fy_size_mul(count_memory(plan, (int64_t[MEMORY_ARRAYS]){0}), sizeof(double));
}

static double estimate_cost(const fy_fourier_plan *plan, const fy_sweep *sweep)
{
    const fy_query *query = plan->query;
    const tiles_expansion *expansion = &plan->expansion;
    const fy_region *region = &sweep->region;
    double tiles = (double)sweep->image_count *
                   (double)(fy_ceil_div(region->rows, plan->size[0] - query->height + 1) *
                            fy_ceil_div(region->columns, plan->size[1] - query->width + 1));
    double transforms = ceil(tiles / FY_FOURIER_TILES) *
                            ((double)expansion->channels + expansion->squares + expansion->sums) +
                        2.0 * expansion->filters;
    int64_t points = plan->size[0] * plan->size[1];
    int levels = __builtin_ctzll((uint64_t)points);
    double slowness = 1 + 0.25 * (double)fy_max(0, levels - __builtin_ctz(CACHED_POINTS));
    double window_cost = WINDOW_COST + (plan->by_boxes ? 0 : SUM_COST * (double)expansion->sums);
    if (!plan->by_boxes && !fy_tiles_expansion_should_round(query, expansion, levels))
        window_cost += 2 * (double)query->terms;
    return transforms * (double)points * (LEVEL_COST * levels + POINT_COST) * slowness +
           (double)sweep->image_count * (double)(region->rows * region->columns) * window_cost;
}

static bool is_wasteful(const fy_fourier_plan *plan)
{
    return fy_tiles_fourier_memory_bytes(plan) > LEAN_BYTES &&
           (plan->size[0] >= fy_max(2 * FY_FOURIER_MIN_SIDE, LEAN_SIDES * plan->query->height) ||
            plan->size[1] >= fy_max(2 * FY_FOURIER_MIN_SIDE, LEAN_SIDES * plan->query->width));
}

double fy_tiles_fourier_choose(const fy_cpu_run *run, const fy_sweep *sweep, int64_t size[2])
{
    const fy_query *query = run->query;
    double least = INFINITY;
    for (int64_t height = FY_FOURIER_MIN_SIDE; height <= MAX_SIDE; height *= 2) {
        for (int64_t width = FY_FOURIER_MIN_SIDE; width <= MAX_SIDE; width *= 2) {
            if (height < query->height || width < query->width)
                continue;
            fy_fourier_plan plan = outline_plan(run, height, width);
            double cost = estimate_cost(&plan, sweep);
            if (cost < least && !is_wasteful(&plan)) {
                least = cost;
                size[0] = height;
                size[1] = width;
            }
        }
    }
    return least;
}

static ferry_status prepare_memory(const fy_fourier_plan *plan, fy_fourier_memory *memory)
{
    double **arrays[MEMORY_ARRAYS] = {
        &memory->pixels,  &memory->sums,  &memory->spectrum, &memory->product, &memory->strip,
        &memory->columns, &memory->boxes, &memory->scores,   &memory->errors,  &memory->energies};
    int64_t counts[MEMORY_ARRAYS];
    int64_t total = count_memory(plan, counts);
    if (total > memory->capacity) {
        fy_free(memory->base);
        memory->base = fy_alloc(total, sizeof(double));
        memory->capacity = memory->base ? total : 0;
        if (!memory->base)
            return FERRY_ERROR_MEMORY;
    }
    double *next = memory->base;
    for (int index = 0; index < MEMORY_ARRAYS; index++) {
        *arrays[index] = next;
        next += counts[index];
    }
    return FERRY_OK;
}

static double *pixel_row(const fy_fourier_plan *plan, const fy_fourier_memory *memory,
                         int64_t plane, int tile, int64_t y)
{
    return memory->pixels + (FY_FOURIER_TILES * plane + tile) * plan->plane + y * plan->pitch;
}

/* Copies `count` pixels, less `pivot`, and pads them with zeroes to the transform's width. */
static inline __attribute__((always_inline)) void load_row(ferry_type type, const char *pixels,
                                                           int64_t stride, int64_t count,
                                                           double pivot, int64_t width, double *row)
{
    for (int64_t x = 0; x < count; x++)
        row[x] = ferry_element_value(type, pixels + x * stride) - pivot;
    memset(row + count, 0, (size_t)(width - count) * sizeof *row);
}

static ferry_status fill_plan(const fy_cpu_run *run, fy_fourier_plan *plan)
{
    const fy_query *query = run->query;
    for (int axis = 0; axis < 2; axis++)
        fy_fft_double_roots(plan->size[axis], plan->twiddles[axis]);
    for (int64_t channel = 0; channel < query->channels; channel++)
        plan->pivots[channel] = fy_tiles_expansion_pivot(query, channel);
    fy_fourier_memory memory = {0};
    FY_TRY(prepare_memory(plan, &memory));
    double *filter = memory.product;
    for (int64_t index = 0; index < plan->expansion.filters; index++) {
        fy_tiles_expansion_write_filter(query, &plan->expansion, index, filter);
        for (int64_t y = 0; y < query->height; y++)
            for (int tile = 0; tile < FY_FOURIER_TILES; tile++)
                load_row(FERRY_FLOAT64, (const char *)(filter + y * query->width), sizeof *filter,
                         tile == 0 ? query->width : 0, 0, plan->size[1],
                         pixel_row(plan, &memory, 0, tile, y));
        FY_ISA_PICK(fy_tiles_fourier_kernels, run->isa)->transform_filter(plan, &memory, index);
    }
    fy_free(memory.base);
    return FERRY_OK;
}

static ferry_status add_plan(fy_cpu_run *run, const int64_t size[2])
{
    fy_fourier_plan *plan = fy_alloc(1, sizeof *plan);
    if (!plan)
        return FERRY_ERROR_MEMORY;
    *plan = outline_plan(run, size[0], size[1]);
    plan->next = run->fourier_plans;
    run->fourier_plans = plan;
    int64_t filters = plan->expansion.filters;
    int64_t spectra = 2 * filters * plan->plane;
    plan->spectra = fy_alloc(spectra + 2 * (size[0] + size[1] + filters), sizeof(double));
    if (!plan->spectra)
        return FERRY_ERROR_MEMORY;
    plan->twiddles[0] = plan->spectra + spectra;
    plan->twiddles[1] = plan->twiddles[0] + 2 * size[0];
    plan->energies = plan->twiddles[1] + 2 * size[1];
    plan->pivots = plan->energies + filters;
    return fill_plan(run, plan);
}

ferry_status fy_tiles_sweep_use_fourier(fy_cpu_run *run, fy_sweep *sweep, const int64_t size[2])
{
    const fy_fourier_plan *plan = run->fourier_plans;
    while (plan && (plan->size[0] != size[0] || plan->size[1] != size[1]))
        plan = plan->next;
    if (!plan)
        FY_TRY(add_plan(run, size));
    sweep->fourier = plan ? plan : run->fourier_plans;
    fy_tiles_sweep_cut(run, sweep, size[0] - run->query->height + 1,
                       size[1] - run->query->width + 1);
    return FERRY_OK;
}

void fy_tiles_fourier_plans_destroy(fy_fourier_plan *plans)
{
    while (plans) {
        fy_fourier_plan *next = plans->next;
        fy_free(plans->spectra);
        fy_free(plans);
        plans = next;
    }
}

/* Fills in a row of the planes of squares from the same row of each channel. */
static void square_row(const fy_fourier_plan *plan, const fy_fourier_memory *memory, int tile,
                       int64_t y)
{
    int64_t channels = plan->expansion.channels;
    for (int64_t channel = 0; channel < channels; channel++) {
        int64_t plane = channel % plan->expansion.squares;
        const double *row = pixel_row(plan, memory, channel, tile, y);
        double *squares = pixel_row(plan, memory, channels + plane, tile, y);
        if (plane == channel)
            memset(squares, 0, (size_t)plan->size[1] * sizeof *squares);
        for (int64_t x = 0; x < plan->size[1]; x++)
            squares[x] += row[x] * row[x];
    }
}

static void load_tile(const fy_sweep *sweep, const fy_tile *tile, int place,
                      const fy_fourier_memory *memory)
{
    const fy_fourier_plan *plan = sweep->fourier;
    const fy_tile_shape *shape = &sweep->shape;
    ferry_type type = plan->query->pixel_type;
    int64_t stride = shape->strides[1];
    int64_t count = shape->extent[1];
    for (int64_t y = 0; y < shape->extent[0]; y++) {
        for (int64_t channel = 0; channel < shape->extent[2]; channel++) {
            const char *corner = tile->pixels + channel * shape->strides[2];
            const char *pixels = corner + y * shape->strides[0];
            double pivot = fy_metric_is_centred(plan->query->metric)
                               ? ferry_element_value(type, corner)
                               : plan->pivots[channel];
            double *row = pixel_row(plan, memory, channel, place, y);
            if (type == FERRY_UINT8)
                load_row(FERRY_UINT8, pixels, stride, count, pivot, plan->size[1], row);
            else if (type == FERRY_FLOAT32)
                load_row(FERRY_FLOAT32, pixels, stride, count, pivot, plan->size[1], row);
            else
                load_row(type, pixels, stride, count, pivot, plan->size[1], row);
        }
        if (plan->expansion.squares > 0)
            square_row(plan, memory, place, y);
    }
}

static void list_window(fy_candidates *list, const fy_tile *tile, int64_t y, int64_t x, double cost)
{
    list->items[list->count++] =
        (fy_candidate){cost, tile->image, (int32_t)(tile->y + y), (int32_t)(tile->x + x), 0, 0};
}

/* Writes the scores of a row that are within the tolerance, and lists the others as unsure. */
static void write_row(const fy_cpu_run *run, fy_cpu_worker *worker, const fy_tile *tile, int64_t y,
                      int64_t columns)
{
    const int64_t *strides = run->map->strides;
    char *target = fy_tile_scores(tile, run->map) + y * strides[1] + tile->skip_x * strides[2];
    ferry_type type = run->map->type;
    double part = fy_query_is_exact(run->query) ? 0 : FY_FOURIER_TOLERANCE;
    double floor = run->query->metric == FERRY_METRIC_NCC ? FY_FOURIER_TOLERANCE : 0;
    const double *scores = worker->fourier.scores;
    const double *errors = worker->fourier.errors;
    for (int64_t x = tile->skip_x; x < columns; x++, target += strides[2]) {
        if (!(errors[x] <= floor + part * fabs(scores[x]) && errors[x] < INFINITY))
            list_window(&worker->unsure, tile, y, x, 0);
        else if (type == FERRY_FLOAT32)
            *(float *)target = (float)scores[x];
        else if (type == FERRY_UINT32)
            *(uint32_t *)target = (uint32_t)scores[x];
        else if (type == FERRY_UINT64)
            *(uint64_t *)target = (uint64_t)scores[x];
        else
            *(double *)target = scores[x];
    }
}

/* Lists the windows of a row that may be matches: as found if the error cannot change how the
 * score rounds, so that equal windows tie, and otherwise as unsure. */
static void sift_row(const fy_cpu_run *run, fy_cpu_worker *worker, const fy_tile *tile, int64_t y,
                     int64_t columns)
{
    double cutoff = fy_shortlist_cutoff(run->shortlist, tile->image);
    double sign = fy_query_sign(run->query);
    bool exact = fy_query_is_exact(run->query);
    for (int64_t x = tile->skip_x; x < columns; x++) {
        double cost = sign * worker->fourier.scores[x];
        double error = worker->fourier.errors[x];
        double least = exact ? cost - error : (float)(cost - error);
        if (least > cutoff)
            continue;
        bool sure = exact ? error == 0 : least == (float)(cost + error);
        list_window(sure ? &worker->found : &worker->unsure, tile, y, x, least);
    }
}

static ferry_status redo_tile(const fy_cpu_run *run, fy_cpu_worker *worker,
                              const fy_tile_shape *shape, const fy_tile *tile)
{
    fy_sweep sweep = {
        .first_image = tile->image,
        .image_count = 1,
        .region = {tile->y + tile->skip_y, tile->x + tile->skip_x, shape->rows - tile->skip_y,
                   shape->columns - tile->skip_x},
    };
    fy_tiles_sweep_cut_for_lanes(run, &sweep, 1);
    return fy_tiles_sweep_directly(run, worker, &sweep, 0, fy_sweep_tiles(&sweep));
}

static ferry_status deliver_tile(const fy_cpu_run *run, fy_cpu_worker *worker,
                                 const fy_sweep *sweep, const fy_tile *tile, int place)
{
    const fy_tile_shape *shape = &sweep->shape;
    int64_t windows = (shape->rows - tile->skip_y) * (shape->columns - tile->skip_x);
    if (!isfinite(worker->fourier.energy))
        return redo_tile(run, worker, shape, tile);

    ferry_status status = FERRY_OK;
    worker->unsure.count = 0;
    for (int64_t y = 0; y < shape->rows && status == FERRY_OK; y++) {
        FY_ISA_PICK(fy_tiles_fourier_kernels, run->isa)
            ->score_row(sweep->fourier, shape, &worker->fourier, place, y);
        status = fy_tiles_candidates_reserve(&worker->unsure, shape->columns);
        if (status == FERRY_OK)
            status = fy_tiles_candidates_reserve(&worker->found, shape->columns);
        if (status == FERRY_OK && y >= tile->skip_y)
            (run->map ? write_row : sift_row)(run, worker, tile, y, shape->columns);
    }
    int64_t found = worker->found.count;
    worker->found.count = 0;
    FY_TRY(status);
    if (worker->unsure.count * LONE_WINDOW_COST > windows)
        return redo_tile(run, worker, shape, tile);
    if (run->shortlist) {
        FY_TRY(fy_tiles_shortlist_offer(run->shortlist, worker->found.items, found));
        FY_TRY(fy_tiles_shortlist_cover(run->shortlist, tile->image, 1,
                                        windows - worker->unsure.count));
    }
    return fy_tiles_score_windows(run, worker, &worker->unsure);
}

ferry_status fy_tiles_sweep_by_fourier(const fy_cpu_run *run, fy_cpu_worker *worker,
                                       const fy_sweep *sweep, int64_t first, int64_t end)
{
    FY_TRY(prepare_memory(sweep->fourier, &worker->fourier));
    fy_tile tiles[FY_FOURIER_TILES];
    for (int place = 0; place < FY_FOURIER_TILES; place++) {
        tiles[place] = fy_tiles_sweep_tile(run, sweep, fy_min(first + place, end - 1));
        load_tile(sweep, &tiles[place], place, &worker->fourier);
    }
    FY_ISA_PICK(fy_tiles_fourier_kernels, run->isa)
        ->correlate(sweep->fourier, &sweep->shape, &worker->fourier);
    for (int place = 0; place < FY_FOURIER_TILES && first + place < end; place++)
        FY_TRY(deliver_tile(run, worker, sweep, &tiles[place], place));
    return FERRY_OK;
}
