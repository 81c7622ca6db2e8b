/* The host's side of select.cl. */
#include <math.h>
#include <string.h>

#include "base/status.h"
#include "device/array.h"
#include "device/buffer.h"
#include "device/device.h"
#include "device/program.h"
#include "device/queue.h"
#include "tiles/gpu/gpu.h"

extern const ferry_source fy_source_tiles_select;

#define GROUP_SIZE 128
#define CACHED_KEYS 2048
#define STATE_BYTES 2048 /* more than the kernel's other local memory */

/* Each round leaves at most one window in this many. */
#define REDUCTION 4

ferry_status fy_tiles_gpu_selector_prepare(ferry_device *device, fy_tiles_gpu *gpu,
                                           fy_gpu_selector *selector)
{
    FY_TRY(fy_tiles_gpu_require_local_memory(&device->info));
    *selector = (fy_gpu_selector){
        .device = device,
        .gpu = gpu,
        .group_size = fy_min(GROUP_SIZE, device->info.max_group_size),
        .cached_keys = fy_min(CACHED_KEYS, (device->info.max_local_bytes - STATE_BYTES) / 8),
    };
    FY_TRY(fy_buffer_reserve(device, sizeof(uint32_t), &gpu->list_length));
    const ferry_source sources[] = {fy_source_tiles_layout, fy_source_tiles_select};
    return fy_program_build(device, sources, FY_COUNT(sources), &selector->program,
                            "COMPACT=%d GROUP=%d CACHED=%d", !device->info.is_gpu,
                            (int)selector->group_size, (int)selector->cached_keys);
}

/* A float's key is the middle of the range of keys, plus or minus the bits of its magnitude. */
static uint64_t middle_key(const fy_query *query)
{
    return (uint64_t)1 << (8 * ferry_type_bytes(query->score_type) - 1);
}

/* A key that is no lower than that of any score that costs at most `cost`. */
static uint64_t cost_key(const fy_query *query, double cost)
{
    if (fy_query_is_exact(query))
        return cost < 0x1p63 ? (uint64_t)fmax(0, cost * (1 + 0x1p-52)) : UINT64_MAX;
    double magnitude = fabs(cost);
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    if (query->score_type == FERRY_FLOAT32) {
        uint32_t narrow;
        memcpy(&narrow, &(float){(float)magnitude}, sizeof narrow);
        bits = narrow;
    }
    return cost < 0 ? middle_key(query) - bits : middle_key(query) + bits;
}

double fy_tiles_gpu_key_cost(const fy_query *query, uint64_t key)
{
    if (fy_query_is_exact(query))
        return (double)key;
    bool negative = key < middle_key(query);
    uint64_t bits = negative ? middle_key(query) - key : key - middle_key(query);
    double magnitude;
    memcpy(&magnitude, &bits, sizeof magnitude);
    if (query->score_type == FERRY_FLOAT32) {
        float narrow;
        memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
        magnitude = narrow;
    }
    return negative ? -magnitude : magnitude;
}

static int64_t count_rankings(const fy_shortlist *shortlist, const int64_t shape[3])
{
    return shortlist->per_image ? shape[0] : 1;
}

/* Whether so many of a ranking's windows win that selecting among them is not worth a round. */
static bool keeps_most(const fy_shortlist *shortlist, int64_t ranking_length)
{
    return shortlist->keep > ranking_length / REDUCTION;
}

int64_t fy_tiles_gpu_count_winners(const fy_shortlist *shortlist, const int64_t shape[3])
{
    int64_t windows = shape[0] * shape[1] * shape[2];
    int64_t rankings = count_rankings(shortlist, shape);
    return keeps_most(shortlist, windows / rankings) ? windows : rankings * shortlist->keep;
}

ferry_status fy_tiles_gpu_select_begin(const fy_gpu_selector *selector, ferry_queue *queue,
                                       int64_t map_bytes, int64_t winners)
{
    fy_tiles_gpu *gpu = selector->gpu;
    FY_TRY(fy_buffer_reserve_after(queue, selector->device, map_bytes, &gpu->map));
    FY_TRY(fy_buffer_reserve_after(queue, selector->device, winners * (int64_t)sizeof(tiles_entry),
                                   &gpu->list));
    return ferry_queue_fill(queue, gpu->list_length, 0, 0, sizeof(uint32_t));
}

ferry_status fy_tiles_gpu_select(const fy_gpu_selector *selector, ferry_queue *queue,
                                 const fy_query *query, const fy_shortlist *shortlist,
                                 const ferry_array *map, uint32_t tag)
{
    fy_tiles_gpu *gpu = selector->gpu;
    int64_t rankings = count_rankings(shortlist, map->shape);
    int64_t length = fy_array_count(map) / rankings;
    double cutoff = shortlist->per_image ? shortlist->threshold : fy_shortlist_cutoff(shortlist, 0);
    tiles_select_layout layout = {
        .cutoff = cost_key(query, cutoff),
        .sign = fy_query_sign(query) < 0 ? middle_key(query) : 0,
        .source = fy_query_is_exact(query) ? TILES_INTEGERS : TILES_FLOATS,
        .key_bytes = (uint32_t)ferry_type_bytes(map->type),
        .keep = (uint32_t)fy_min(shortlist->keep, length),
        .span = (uint32_t)selector->cached_keys,
        .query = tag,
    };
    bool one_round = keeps_most(shortlist, length);
    if (!one_round)
        layout.span = (uint32_t)fy_max(layout.span, REDUCTION * layout.keep);

    const ferry_buffer *source = map->buffer;
    for (int round = 0; !layout.appends; round++) {
        layout.ranking_length = (uint32_t)length;
        layout.spans = (uint32_t)fy_ceil_div(length, layout.span);
        layout.appends = one_round || layout.spans == 1;
        length = (int64_t)layout.spans * layout.keep;
        ferry_buffer **target = layout.appends ? &gpu->list : &gpu->rounds[round % 2];
        if (!layout.appends)
            FY_TRY(fy_buffer_reserve_after(
                queue, selector->device, rankings * length * (int64_t)sizeof(tiles_entry), target));
        FY_TRY(FY_LAUNCH(selector->program, queue, "tiles_select", rankings * layout.spans,
                         selector->group_size, FERRY_BUFFER(source), FERRY_BUFFER(*target),
                         FERRY_BUFFER(gpu->list_length),
                         {.value = &layout, .bytes = sizeof layout}));
        source = *target;
        layout.source = TILES_ENTRIES;
    }
    return FERRY_OK;
}

ferry_status fy_tiles_gpu_select_end(const fy_gpu_selector *selector, ferry_block *block)
{
    uint32_t length;
    FY_TRY(fy_queue_read(block->queue, selector->gpu->list_length, 0, &length, sizeof length));
    block->output_bytes = length * (int64_t)sizeof(tiles_entry);
    FY_TRY(ferry_block_reserve(block, block->output_bytes));
    return ferry_queue_copy(block->queue, block->output, 0, selector->gpu->list, 0,
                            block->output_bytes);
}
