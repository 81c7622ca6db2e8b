#include "tiles/gpu/fourier.h"

#include <string.h>

#include "base/memory.h"
#include "device/device.h"
#include "device/program.h"
#include "fft/factors.h"
#include "tiles/gpu/programs.h"

#define POINT_BYTES 16

/* A transform's side is a power of two that fits in local memory. */
#define LEAST_LEVELS 2
#define MOST_LEVELS 11

/* Pairs of tiles go through in rounds that fit the workspace. One pair may be larger, up to this.
 */
#define PAIR_BYTES ((int64_t)1 << 30)

/* Costs, in float32 instructions, counted from the kernels and from cards' data sheets: of each
 * point of a transform, for each level and for its two trips through memory; of the launches for
 * one block; and of a term that tiles_finish has to compute. */
#define LEVEL_COST (3 * FY_GPU_DOUBLE_COST)
#define POINT_COST 640
#define BLOCK_COST 1e9
#define REDONE_TERM_COST (8 * FY_GPU_DOUBLE_COST)

static int floor_log2(int64_t number)
{
    return 63 - __builtin_clzll((uint64_t)number);
}

static int held_levels(const ferry_device_info *info)
{
    return (int)fy_min(MOST_LEVELS, floor_log2(fy_max(1, info->max_local_bytes / POINT_BYTES)));
}

static int64_t count_planes(const tiles_expansion *expansion)
{
    return (int64_t)expansion->channels + expansion->squares + expansion->sums;
}

static void set_size(const ferry_device_info *info, int down, int across,
                     tiles_fourier_layout *layout)
{
    layout->levels[0] = (u32)down;
    layout->levels[1] = (u32)across;
    layout->strip_levels = (u32)fy_min(held_levels(info), down + across);
    int64_t points = (int64_t)1 << (down + across);
    layout->plane_pitch = points + fy_round_up(points >> layout->strip_levels, 8);
}

/* Cuts a map into tiles, and returns the number of pairs. */
static int64_t cut_map(const int64_t shape[3], tiles_fourier_layout *layout)
{
    for (int axis = 0; axis < 3; axis++)
        layout->map[axis] = (u32)shape[axis];
    for (int axis = 0; axis < 2; axis++) {
        int64_t most = ((int64_t)1 << layout->levels[axis]) - layout->query[axis] + 1;
        layout->step[axis] = (u32)fy_min(most, shape[1 + axis]);
        layout->tiles[axis] = (u32)fy_ceil_div(shape[1 + axis], most);
    }
    return fy_ceil_div(shape[0] * layout->tiles[0] * layout->tiles[1], 2);
}

double fy_tiles_gpu_count_terms(const fy_image_list *images, const fy_query *query)
{
    double windows = 0;
    for (int64_t index = 0; index < images->part_count; index++) {
        const ferry_array *view = &images->parts[index].view;
        windows += (double)view->shape[FY_AXIS_IMAGE] *
                   (double)(fy_map_rows(query, view) * fy_map_columns(query, view));
    }
    return windows * (double)query->terms;
}

/* Host images of one size share their blocks. */
static double estimate_cost(const fy_image_list *images, const fy_query *query,
                            tiles_fourier_layout layout)
{
    double transforms = layout.expansion.filters;
    double blocks = 0;
    for (int64_t index = 0; index < images->part_count; index++) {
        const ferry_array *view = &images->parts[index].view;
        const int64_t shape[] = {view->shape[FY_AXIS_IMAGE], fy_map_rows(query, view),
                                 fy_map_columns(query, view)};
        if (shape[1] == 0 || shape[2] == 0)
            continue;
        blocks += view->buffer || shape[1] != layout.map[1] || shape[2] != layout.map[2];
        transforms += (double)cut_map(shape, &layout) * (double)count_planes(&layout.expansion);
    }
    int levels = (int)(layout.levels[0] + layout.levels[1]);
    double points =
        (double)fy_max((int64_t)1 << levels, 4 * FY_GPU_GROUP_SIZE); /* or work-items idle */
    double cost = transforms * points * (LEVEL_COST * levels + POINT_COST) + blocks * BLOCK_COST;
    if (!fy_tiles_expansion_should_round(query, &layout.expansion, levels))
        cost += fy_tiles_gpu_count_terms(images, query) * REDONE_TERM_COST;
    return cost;
}

/* The error of a correlation is far larger against a raw product than against the others. */
static void choose_rounding(const fy_query *query, tiles_fourier_layout *layout)
{
    bool difference = fy_metric_is_difference(query->metric);
    bool normed = fy_metric_is_normed(query->metric);
    layout->kept_bits = difference || normed ? 32 : 26;
    layout->least_size = normed && !difference ? 0.5 : 0;
}

bool fy_tiles_gpu_fourier_choose(const ferry_device_info *info, const fy_tiles_job *job,
                                 const fy_query *query, double term_cost,
                                 tiles_fourier_layout *chosen)
{
    if (job->method == FERRY_TILES_DIRECT || !info->has_float64 || !fy_tiles_fourier_applies(query))
        return false;
    double least = job->method == FERRY_TILES_FFT
                       ? INFINITY
                       : fy_tiles_gpu_count_terms(job->images, query) * term_cost;
    if (least <= BLOCK_COST)
        return false;

    bool searching = !job->maps;
    bool tolerant = !searching && !fy_query_is_exact(query);
    tiles_fourier_layout layout = {
        .expansion = fy_tiles_expansion_for(query),
        .tolerance = {tolerant ? FY_FOURIER_TOLERANCE : 0,
                      tolerant && query->metric == FERRY_METRIC_NCC ? FY_FOURIER_TOLERANCE : 0},
        .pixel_bytes = (u32)ferry_type_bytes(query->pixel_type),
        .score_bytes = (u32)ferry_type_bytes(query->score_type),
        .exact = fy_query_is_exact(query),
        .query = {(u32)query->height, (u32)query->width},
    };
    if (searching && query->score_type == FERRY_FLOAT64)
        choose_rounding(query, &layout);
    int64_t room = fy_min(PAIR_BYTES, fy_min(info->max_buffer_bytes, info->memory_bytes / 8));
    int64_t planes = fy_max(count_planes(&layout.expansion), layout.expansion.filters);
    if (fy_max(fy_tiles_gpu_fourier_bytes(query, &layout), POINT_BYTES << held_levels(info)) > room)
        return false;

    bool found = false;
    for (int down = LEAST_LEVELS; down <= held_levels(info); down++) {
        for (int across = LEAST_LEVELS; across <= held_levels(info); across++) {
            set_size(info, down, across, &layout);
            if (1 << down < query->height || 1 << across < query->width ||
                planes > room / (layout.plane_pitch * POINT_BYTES))
                continue;
            double cost = estimate_cost(job->images, query, layout);
            if (cost < least) {
                least = cost;
                *chosen = layout;
                found = true;
            }
        }
    }
    return found;
}

double fy_tiles_gpu_fourier_cost(const fy_image_list *images, const fy_query *query,
                                 const tiles_fourier_layout *layout)
{
    return estimate_cost(images, query, *layout) - BLOCK_COST;
}

/* Among the constants, the filters follow the pivots, the anchors, and the arrays of the query. */
static int64_t first_filter(const fy_query *query)
{
    return 3 * query->terms + 3 * query->channels;
}

int64_t fy_tiles_gpu_fourier_bytes(const fy_query *query, const tiles_fourier_layout *layout)
{
    int64_t count = first_filter(query) + layout->expansion.filters * query->height * query->width;
    return (int64_t)sizeof(tiles_query) + fy_round_up(count, 2) * (int64_t)sizeof(double);
}

void fy_tiles_gpu_fourier_write(const fy_gpu_batch *batch, void *record)
{
    const fy_query *query = batch->query;
    const tiles_expansion *expansion = &batch->fourier.expansion;
    int64_t area = query->height * query->width;
    int64_t channels = query->channels;
    memset(record, 0, (size_t)batch->bytes);
    tiles_query *head = record;
    head->tag = (u32)batch->members[0];
    double *constants = (double *)(head + 1);
    for (int64_t channel = 0; channel < channels; channel++) {
        int64_t anchor = 0;
        while (anchor < area - 1 && query->weights[channel * area + anchor] == 0)
            anchor++;
        constants[channel] = fy_tiles_expansion_pivot(query, channel);
        constants[channels + channel] = (double)anchor;
    }
    memcpy(constants + 2 * channels, query->values,
           (size_t)(3 * query->terms + channels) * sizeof(double));
    for (int64_t index = 0; index < expansion->filters; index++)
        fy_tiles_expansion_write_filter(query, expansion, index,
                                        constants + first_filter(query) + index * area);
}

static ferry_status upload_roots(fy_workspace *space)
{
    int64_t count = (int64_t)1 << held_levels(&space->device->info);
    FY_TRY(fy_tiles_gpu_reserve(space, FY_SCRATCH_ROOTS, count * POINT_BYTES));
    void *roots;
    FY_TRY(fy_call_pinned(&space->call, count * POINT_BYTES, &roots));
    fy_fft_double_roots(count, roots);
    return fy_call_write(&space->call, space->scratch[FY_SCRATCH_ROOTS], 0, roots,
                         count * POINT_BYTES);
}

/* Some pairs of tiles on their way through the passes. */
typedef struct fourier_round {
    const fy_workspace *space;
    const fy_gpu_kernel *kernel;
    const ferry_buffer *pixels;
    const ferry_buffer *filters;
    ferry_buffer *planes;
    tiles_fourier_layout layout;
    int64_t pairs;
} fourier_round;

static ferry_status run_pass(const fourier_round *round, tiles_pass pass)
{
    const fy_workspace *space = round->space;
    return FY_LAUNCH(round->kernel->program, space->queue, "tiles_transform",
                     round->pairs * pass.planes * pass.strips, round->kernel->group_size,
                     FERRY_BUFFER(round->pixels), FERRY_BUFFER(space->constants),
                     FERRY_BUFFER(space->scratch[FY_SCRATCH_ROOTS]), FERRY_BUFFER(round->filters),
                     FERRY_BUFFER(round->planes),
                     {.value = &round->layout, .bytes = sizeof round->layout},
                     {.value = &pass, .bytes = sizeof pass});
}

static u32 count_strips(const tiles_fourier_layout *layout)
{
    return 1U << (layout->levels[0] + layout->levels[1] - layout->strip_levels);
}

static ferry_status transform_planes(const fourier_round *round)
{
    u32 planes = round->layout.expansion.channels + round->layout.expansion.squares;
    u32 strips = count_strips(&round->layout);
    FY_TRY(run_pass(round, (tiles_pass){TILES_FROM_PIXELS, false, 0, planes, strips}));
    return run_pass(round, (tiles_pass){TILES_FROM_PLANES, true, 0, planes, strips});
}

/* The last pass skips the rows that hold no window. */
static ferry_status correlate(const fourier_round *round)
{
    const tiles_fourier_layout *layout = &round->layout;
    u32 first = layout->expansion.channels + layout->expansion.squares;
    u32 sums = layout->expansion.sums;
    u32 strips = 1 + ((layout->step[0] - 1) >> (layout->strip_levels - layout->levels[1]));
    FY_TRY(transform_planes(round));
    FY_TRY(run_pass(round,
                    (tiles_pass){TILES_FROM_PRODUCTS, true, first, sums, count_strips(layout)}));
    return run_pass(round, (tiles_pass){TILES_FROM_PLANES, false, first, sums, strips});
}

/* The filters go through as the channels of an image with one window. A trip's queries take turns
 * with one buffer for the spectra, which cost about as much to make as one pair of tiles. */
static ferry_status transform_filters(fy_workspace *space, const fy_gpu_kernel *kernel,
                                      const fy_query *query, tiles_fourier_layout layout)
{
    layout.expansion = (tiles_expansion){.channels = layout.expansion.filters};
    layout.pixel_bytes = sizeof(double);
    layout.pixel_offset = layout.constants + first_filter(query);
    layout.pixel_strides[FY_AXIS_Y] = query->width;
    layout.pixel_strides[FY_AXIS_X] = 1;
    layout.pixel_strides[FY_AXIS_CHANNEL] = query->height * query->width;
    cut_map((int64_t[]){1, 1, 1}, &layout);
    FY_TRY(fy_tiles_gpu_reserve(space, FY_SCRATCH_FILTERS,
                                layout.expansion.channels * layout.plane_pitch * POINT_BYTES));
    return transform_planes(&(fourier_round){space, kernel, space->constants, NULL,
                                             space->scratch[FY_SCRATCH_FILTERS], layout, 1});
}

static ferry_status score_pairs(fy_workspace *space, const fy_gpu_kernel *kernel,
                                tiles_fourier_layout layout, const ferry_array *images,
                                const ferry_array *map)
{
    layout.pixel_offset = images->offset / layout.pixel_bytes;
    layout.score_offset = map->offset / layout.score_bytes;
    for (int axis = 0; axis < 4; axis++)
        layout.pixel_strides[axis] = images->strides[axis] / layout.pixel_bytes;
    for (int axis = 0; axis < 3; axis++)
        layout.score_strides[axis] = map->strides[axis] / layout.score_bytes;
    int64_t pairs = cut_map(map->shape, &layout);
    int64_t pair_bytes = count_planes(&layout.expansion) * layout.plane_pitch * POINT_BYTES;
    int64_t at_once = fy_clamp(fy_tiles_gpu_room(space) / pair_bytes, 1, pairs);
    FY_TRY(fy_tiles_gpu_reserve(space, FY_SCRATCH_PLANES, at_once * pair_bytes));
    ferry_buffer *planes = space->scratch[FY_SCRATCH_PLANES];

    int64_t groups = 2 * (int64_t)layout.step[0] * fy_ceil_div(layout.step[1], kernel->group_size);
    for (; layout.first_pair < pairs; layout.first_pair += (u32)at_once) {
        int64_t count = fy_min(at_once, pairs - layout.first_pair);
        FY_TRY(
            correlate(&(fourier_round){space, kernel, images->buffer,
                                       space->scratch[FY_SCRATCH_FILTERS], planes, layout, count}));
        FY_TRY(FY_LAUNCH(kernel->program, space->queue, "tiles_finish", count * groups,
                         kernel->group_size, FERRY_BUFFER(images->buffer),
                         FERRY_BUFFER(space->constants), FERRY_BUFFER(planes),
                         FERRY_BUFFER(map->buffer), {.value = &layout, .bytes = sizeof layout}));
    }
    return FERRY_OK;
}

ferry_status fy_tiles_gpu_fourier_score(fy_workspace *space, const fy_gpu_batch *batch,
                                        const ferry_array *images, const ferry_array *map)
{
    tiles_fourier_layout layout = batch->fourier;
    layout.constants = (batch->records + (int64_t)sizeof(tiles_query)) / (int64_t)sizeof(double);
    if (!space->scratch[FY_SCRATCH_ROOTS])
        FY_TRY(upload_roots(space));
    fy_gpu_kernel kernel = {0};
    ferry_status status =
        fy_tiles_gpu_build_fourier(space->device, held_levels(&space->device->info), &kernel);
    if (status == FERRY_OK && space->filters_owner != batch)
        status = transform_filters(space, &kernel, batch->query, layout);
    space->filters_owner = batch;
    if (status == FERRY_OK)
        status = score_pairs(space, &kernel, layout, images, map);
    ferry_program_destroy(kernel.program);
    return status;
}
