/* The FFT method on a GPU: choosing it, and the host's side of transform.cl and
 * finish.cl. */
#include <string.h>

#include "base/memory.h"
#include "device/buffer.h"
#include "device/device.h"
#include "device/program.h"
#include "fft/factors.h"
#include "tiles/gpu/gpu.h"

extern const ferry_source fy_source_fft_planes;
extern const ferry_source fy_source_tiles_expansion;
extern const ferry_source fy_source_tiles_fourier_layout;
extern const ferry_source fy_source_tiles_transform;
extern const ferry_source fy_source_tiles_finish;

#define POINT_BYTES 16
#define GROUP_SIZE 128

/* A transform's side is a power of two that fits in local memory. */
#define LEAST_LEVELS 2
#define MOST_LEVELS 11

/* Pairs of tiles go through in rounds of about this size. One pair may be larger, up to a point. */
#define ROUND_BYTES ((int64_t)128 << 20)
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

static int64_t group_size(const ferry_device_info *info)
{
    return fy_min(fy_min(GROUP_SIZE, info->max_group_size), (int64_t)1 << held_levels(info) >> 1);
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

static double count_terms(const fy_image_list *images, const fy_query *query)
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
    double points = (double)fy_max((int64_t)1 << levels, 4 * GROUP_SIZE); /* or work-items idle */
    double cost = transforms * points * (LEVEL_COST * levels + POINT_COST) + blocks * BLOCK_COST;
    if (!fy_tiles_expansion_should_round(query, &layout.expansion, levels))
        cost += count_terms(images, query) * REDONE_TERM_COST;
    return cost;
}

bool fy_tiles_gpu_fourier_choose(const ferry_device_info *info, const fy_tiles_job *job,
                                 const fy_query *query, tiles_fourier_layout *chosen)
{
    if (job->method == FERRY_TILES_DIRECT || !info->has_float64 ||
        !fy_tiles_fourier_applies(query, job->shortlists))
        return false;
    double least = job->method == FERRY_TILES_FFT
                       ? INFINITY
                       : count_terms(job->images, query) * fy_tiles_gpu_term_cost(query);
    if (least <= BLOCK_COST)
        return false;

    bool searching = job->shortlists;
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
    int64_t room = fy_min(PAIR_BYTES, fy_min(info->max_buffer_bytes, info->memory_bytes / 8));
    int64_t planes = fy_max(count_planes(&layout.expansion), layout.expansion.filters);
    int64_t constants = (3 * query->channels + layout.expansion.filters) *
                        (query->height * query->width + 1) * (int64_t)sizeof(double);
    if (fy_max(constants, POINT_BYTES << held_levels(info)) > room)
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

fy_tiles_method_cost fy_tiles_gpu_cost(const ferry_device_info *info, const fy_image_list *images,
                                       const fy_query *query, bool maps)
{
    fy_tiles_job job = {.images = images, .shortlists = maps ? NULL : &(fy_shortlist){0}};
    tiles_fourier_layout layout;
    if (!fy_tiles_gpu_fourier_choose(info, &job, query, &layout))
        return (fy_tiles_method_cost){.term_cost = fy_tiles_gpu_term_cost(query)};
    return (fy_tiles_method_cost){.fourier_cost =
                                      estimate_cost(images, query, layout) - BLOCK_COST};
}

static ferry_status upload_roots(ferry_device *device, ferry_buffer **buffer)
{
    int64_t count = (int64_t)1 << held_levels(&device->info);
    double *roots = fy_alloc(count, POINT_BYTES);
    if (!roots)
        return FERRY_ERROR_MEMORY;
    fy_fft_double_roots(count, roots);
    ferry_status status = fy_buffer_create_from(device, roots, count * POINT_BYTES, buffer);
    fy_free(roots);
    return status;
}

/* Among the constants, the filters follow the pivots, the anchors, and the arrays of the query. */
static int64_t first_filter(const fy_query *query)
{
    return 3 * query->terms + 3 * query->channels;
}

static ferry_status upload_constants(ferry_device *device, const fy_query *query,
                                     const tiles_expansion *expansion, ferry_buffer **buffer)
{
    int64_t area = query->height * query->width;
    int64_t channels = query->channels;
    int64_t bytes = (first_filter(query) + expansion->filters * area) * (int64_t)sizeof(double);
    FY_TRY(fy_buffer_reserve(device, bytes, buffer));
    double *constants = fy_alloc(bytes, 1);
    if (!constants)
        return FERRY_ERROR_MEMORY;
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
    ferry_status status = ferry_buffer_write(*buffer, 0, constants, bytes);
    fy_free(constants);
    return status;
}

ferry_status fy_tiles_gpu_fourier_prepare(ferry_device *device, fy_tiles_gpu *gpu,
                                          ferry_buffer **taps, fy_gpu_query *prepared)
{
    gpu->filters_owner = NULL;
    if (!gpu->roots)
        FY_TRY(upload_roots(device, &gpu->roots));
    FY_TRY(upload_constants(device, prepared->query, &prepared->fourier.expansion, taps));
    prepared->taps = *taps;
    prepared->group_size = group_size(&device->info);
    const ferry_source sources[] = {fy_source_tiles_layout,         fy_source_tiles_expansion,
                                    fy_source_tiles_fourier_layout, fy_source_fft_planes,
                                    fy_source_tiles_transform,      fy_source_tiles_finish};
    return fy_program_build(device, sources, FY_COUNT(sources), &prepared->program,
                            "COMPACT=%d GROUP=%d LEVELS=%d", !device->info.is_gpu,
                            (int)prepared->group_size, held_levels(&device->info));
}

/* Some pairs of tiles on their way through the passes. */
typedef struct fourier_round {
    const fy_gpu_query *prepared;
    ferry_queue *queue;
    const ferry_buffer *pixels;
    const ferry_buffer *roots;
    const ferry_buffer *filters;
    ferry_buffer *planes;
    tiles_fourier_layout layout;
    int64_t pairs;
} fourier_round;

static ferry_status run_pass(const fourier_round *round, tiles_pass pass)
{
    const fy_gpu_query *prepared = round->prepared;
    return FY_LAUNCH(
        prepared->program, round->queue, "tiles_transform",
        round->pairs * pass.planes * pass.strips, prepared->group_size, FERRY_BUFFER(round->pixels),
        FERRY_BUFFER(prepared->taps), FERRY_BUFFER(round->roots), FERRY_BUFFER(round->filters),
        FERRY_BUFFER(round->planes), {.value = &round->layout, .bytes = sizeof round->layout},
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
static ferry_status transform_filters(ferry_device *device, fy_tiles_gpu *gpu,
                                      const fy_gpu_query *prepared, ferry_queue *queue)
{
    const fy_query *query = prepared->query;
    tiles_fourier_layout layout = prepared->fourier;
    layout.expansion = (tiles_expansion){.channels = prepared->fourier.expansion.filters};
    layout.pixel_bytes = sizeof(double);
    layout.pixel_offset = first_filter(query);
    layout.pixel_strides[FY_AXIS_Y] = query->width;
    layout.pixel_strides[FY_AXIS_X] = 1;
    layout.pixel_strides[FY_AXIS_CHANNEL] = query->height * query->width;
    cut_map((int64_t[]){1, 1, 1}, &layout);
    FY_TRY(fy_buffer_reserve_after(queue, device,
                                   layout.expansion.channels * layout.plane_pitch * POINT_BYTES,
                                   &gpu->filters));
    gpu->filters_owner = prepared;
    return transform_planes(&(fourier_round){prepared, queue, prepared->taps, gpu->roots, NULL,
                                             gpu->filters, layout, 1});
}

ferry_status fy_tiles_gpu_fourier_score(ferry_device *device, fy_tiles_gpu *gpu,
                                        const fy_gpu_query *prepared, ferry_queue *queue,
                                        const ferry_array *images, const ferry_array *map)
{
    tiles_fourier_layout layout = prepared->fourier;
    layout.pixel_offset = images->offset / layout.pixel_bytes;
    layout.score_offset = map->offset / layout.score_bytes;
    for (int axis = 0; axis < 4; axis++)
        layout.pixel_strides[axis] = images->strides[axis] / layout.pixel_bytes;
    for (int axis = 0; axis < 3; axis++)
        layout.score_strides[axis] = map->strides[axis] / layout.score_bytes;
    int64_t pairs = cut_map(map->shape, &layout);
    int64_t pair_bytes = count_planes(&layout.expansion) * layout.plane_pitch * POINT_BYTES;
    int64_t at_once =
        fy_clamp(fy_min(ROUND_BYTES, device->info.max_buffer_bytes) / pair_bytes, 1, pairs);
    FY_TRY(fy_buffer_reserve_after(queue, device, at_once * pair_bytes, &gpu->planes));
    if (gpu->filters_owner != prepared)
        FY_TRY(transform_filters(device, gpu, prepared, queue));

    int64_t groups = fy_ceil_div((int64_t)layout.step[0] * layout.step[1], prepared->group_size);
    for (; layout.first_pair < pairs; layout.first_pair += (u32)at_once) {
        int64_t count = fy_min(at_once, pairs - layout.first_pair);
        FY_TRY(correlate(&(fourier_round){prepared, queue, images->buffer, gpu->roots, gpu->filters,
                                          gpu->planes, layout, count}));
        FY_TRY(FY_LAUNCH(prepared->program, queue, "tiles_finish", count * groups,
                         prepared->group_size, FERRY_BUFFER(images->buffer),
                         FERRY_BUFFER(prepared->taps), FERRY_BUFFER(gpu->planes),
                         FERRY_BUFFER(map->buffer), {.value = &layout, .bytes = sizeof layout}));
    }
    return FERRY_OK;
}
