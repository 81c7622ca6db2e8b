/* The host's side of score.cl. */
#include <math.h>

#include "base/memory.h"
#include "device/buffer.h"
#include "device/device.h"
#include "device/program.h"
#include "tiles/gpu/gpu.h"

extern const ferry_source fy_source_tiles_score;

#define LEAST_LOCAL_BYTES (4 << 10)

/* The kernel's ARITHMETIC. */
enum {
    PACKED_BYTES,
    INTEGERS_32,
    INTEGERS_64,
    FLOATS,
    DOUBLES,
};

/* Within this much local memory, several work-groups share each of a card's multiprocessors. */
#define LOCAL_BYTES (32 << 10)
#define GROUP_SIZE 128

/* A tile is about square at this many strips, and a large query is staged in chunks this big. */
#define TILE_STRIPS 4
#define CHUNK_SIDE 24

static int choose_arithmetic(const fy_query *query, bool has_float64)
{
    if (query->score_type == FERRY_UINT64)
        return INTEGERS_64;
    if (query->score_type == FERRY_UINT32)
        return query->pixel_type == FERRY_UINT8 && query->channels <= 4 ? PACKED_BYTES
                                                                        : INTEGERS_32;
    bool wants_doubles = query->pixel_type == FERRY_FLOAT64 || fy_query_may_cancel(query);
    return wants_doubles && has_float64 ? DOUBLES : FLOATS;
}

double fy_tiles_gpu_term_cost(const fy_query *query)
{
    int arithmetic = choose_arithmetic(query, true);
    if (arithmetic == PACKED_BYTES)
        return 2 / (double)query->channels;
    if (arithmetic < FLOATS)
        return 4;
    int instructions = 1 + fy_metric_is_difference(query->metric) +
                       2 * fy_metric_is_normed(query->metric) +
                       4 * fy_metric_is_centred(query->metric);
    return instructions * (arithmetic == DOUBLES ? FY_GPU_DOUBLE_COST : 1);
}

static int64_t number_bytes(const fy_gpu_query *prepared)
{
    return prepared->arithmetic == DOUBLES ? 8 : 4;
}

/* The number of planes of taps, and of pixels. */
static int64_t count_planes(const fy_gpu_query *prepared)
{
    return prepared->arithmetic == PACKED_BYTES ? 1 : prepared->query->channels;
}

/* Integer taps: the values, then masks that keep or clear a whole pixel. */
static void write_integer_taps(const fy_gpu_query *prepared, uint32_t *taps)
{
    const fy_query *query = prepared->query;
    bool packed = prepared->arithmetic == PACKED_BYTES;
    int64_t count = count_planes(prepared) * query->height * query->width;
    uint32_t ones = packed ? UINT8_MAX : UINT32_MAX;
    for (int64_t tap = 0; tap < query->terms; tap++) {
        int64_t shift = tap / count * 8;
        taps[tap % count] |= (uint32_t)query->values[tap] << shift;
        taps[count + tap % count] |= (query->weights[tap] > 0 ? ones : 0) << shift;
    }
}

static void write_real_taps(const fy_gpu_query *prepared, void *taps)
{
    const fy_query *query = prepared->query;
    double scale = query->metric == FERRY_METRIC_SSD_NORMED ? prepared->scale : 1;
    for (int64_t at = 0; at <= 3 * query->terms; at++) {
        double tap = at < 3 * query->terms ? query->values[at] : query->norm * scale;
        if (at < query->terms)
            tap *= scale;
        if (prepared->arithmetic == DOUBLES)
            ((double *)taps)[at] = tap;
        else
            ((float *)taps)[at] = (float)tap;
    }
}

static ferry_status upload_taps(ferry_device *device, fy_gpu_query *prepared, ferry_buffer **buffer)
{
    const fy_query *query = prepared->query;
    int64_t count = count_planes(prepared) * query->height * query->width;
    int64_t bytes = (3 * count + 1) * number_bytes(prepared);
    FY_TRY(fy_buffer_reserve(device, bytes, buffer));
    prepared->taps = *buffer;
    void *taps = fy_alloc_zeroed(bytes, 1);
    if (!taps)
        return FERRY_ERROR_MEMORY;
    if (prepared->arithmetic < FLOATS)
        write_integer_taps(prepared, taps);
    else
        write_real_taps(prepared, taps);
    ferry_status status = ferry_buffer_write(*buffer, 0, taps, bytes);
    fy_free(taps);
    return status;
}

ferry_status fy_tiles_gpu_query_prepare(ferry_device *device, const fy_query *query,
                                        ferry_buffer **taps, fy_gpu_query *prepared)
{
    const ferry_device_info *info = &device->info;
    if (query->pixel_type == FERRY_FLOAT64 && !info->has_float64)
        return FY_FAIL(FERRY_ERROR_UNSUPPORTED,
                       "images: %s has no float64 arithmetic; convert them to float32", info->name);
    FY_TRY(fy_tiles_gpu_require_local_memory(info));
    *prepared = (fy_gpu_query){
        .query = query,
        .arithmetic = choose_arithmetic(query, info->has_float64),
        .group_size = fy_min(GROUP_SIZE, info->max_group_size),
        .scale = query->norm > 0 ? ldexpf(1, (int)fy_clamp(-ilogb(query->norm), -120, 120)) : 1,
    };
    /* Weights cost nothing to speak of, and save a variant, except in the plainest sums. */
    bool weighted = query->masked || query->metric > FERRY_METRIC_SSD;
    int64_t local_bytes = fy_min(LOCAL_BYTES, info->max_local_bytes);
    int64_t array_bytes = local_bytes / 128 * 8;
    prepared->tap_capacity = array_bytes / number_bytes(prepared);
    int64_t arrays = 1 + weighted + fy_metric_is_centred(query->metric);
    prepared->patch_bytes = (local_bytes - arrays * array_bytes - 256) / 16 * 16;

    FY_TRY(upload_taps(device, prepared, taps));
    const ferry_source sources[] = {fy_source_tiles_layout, fy_source_tiles_score};
    return fy_program_build(device, sources, FY_COUNT(sources), &prepared->program,
                            "COMPACT=%d METRIC=%d ARITHMETIC=%d WEIGHTED=%d GROUP=%d "
                            "PATCH_BYTES=%d TAPS=%d",
                            !info->is_gpu, (int)query->metric, prepared->arithmetic, weighted,
                            (int)prepared->group_size, (int)prepared->patch_bytes,
                            (int)prepared->tap_capacity);
}

/* Sets the patch for the layout's tile and chunk, and returns how many images' worth fit, both as
 * pixels and later as scores. */
static int64_t fit_patch(const fy_gpu_query *prepared, tiles_score_layout *layout)
{
    layout->patch_rows = layout->tile[1] + layout->chunk[0] - 1;
    layout->patch_pitch = (layout->tile[2] + layout->chunk[1] - 1) | 1;
    int64_t pixels = (int64_t)layout->patch_rows * layout->patch_pitch * layout->chunk[2];
    int64_t scores = (int64_t)layout->tile[1] * (layout->tile[2] | 1);
    int64_t sum_bytes = prepared->arithmetic == INTEGERS_64 ? 8 : number_bytes(prepared);
    return prepared->patch_bytes / fy_max(pixels * number_bytes(prepared), scores * sum_bytes);
}

/* The size of the equal pieces, of at most `most`, that `size` is cut into. */
static uint32_t even_share(int64_t size, int64_t most)
{
    return (uint32_t)fy_ceil_div(size, fy_ceil_div(size, most));
}

/* Gives every work-item a strip if it can, and stages all channels at once if they then fit. A
 * chunk's sides set the order of the sums, so they depend on the query alone. */
static void choose_tile(const fy_gpu_query *prepared, tiles_score_layout *layout)
{
    const fy_query *query = prepared->query;
    int64_t items = prepared->group_size;
    int64_t strips =
        even_share(fy_ceil_div(layout->map[2], TILES_STRIP),
                   fy_clamp(items / layout->map[1], fy_min(TILE_STRIPS, items), items));
    layout->tile[1] = even_share(layout->map[1], items / strips);
    layout->tile[2] = (uint32_t)strips * TILES_STRIP;
    layout->chunk[1] = (uint32_t)fy_min(query->width, CHUNK_SIDE);
    layout->chunk[0] =
        even_share(query->height, fy_min(CHUNK_SIDE, prepared->tap_capacity / layout->chunk[1]));
    layout->chunk[2] = (uint32_t)count_planes(prepared);
    int64_t area = query->height * query->width;
    if (area > (int64_t)layout->chunk[0] * layout->chunk[1] ||
        area * layout->chunk[2] > prepared->tap_capacity || fit_patch(prepared, layout) == 0)
        layout->chunk[2] = 1;
    while (fit_patch(prepared, layout) == 0) {
        if (strips > TILE_STRIPS || layout->tile[1] == 1)
            layout->tile[2] = (uint32_t)--strips * TILES_STRIP;
        else
            layout->tile[1] = even_share(layout->map[1], layout->tile[1] - 1);
    }
    int64_t images = fy_min(items / (strips * layout->tile[1]), fit_patch(prepared, layout));
    layout->tile[0] = (uint32_t)fy_min(images, layout->map[0]);
}

ferry_status fy_tiles_gpu_score(const fy_gpu_query *prepared, ferry_queue *queue,
                                const ferry_array *images, const ferry_array *map)
{
    const fy_query *query = prepared->query;
    int64_t pixel_bytes = ferry_type_bytes(images->type);
    int64_t score_bytes = ferry_type_bytes(map->type);
    tiles_score_layout layout = {
        .pixel_offset = images->offset / pixel_bytes,
        .score_offset = map->offset / score_bytes,
        .pixel_bytes = (uint32_t)pixel_bytes,
        .score_bytes = (uint32_t)score_bytes,
        .query = {(uint32_t)query->height, (uint32_t)query->width, (uint32_t)query->channels},
        .scale = prepared->scale,
        .clamps = !query->masked || query->metric != FERRY_METRIC_SSD_NORMED,
    };
    for (int axis = 0; axis < 4; axis++)
        layout.pixel_strides[axis] = images->strides[axis] / pixel_bytes;
    for (int axis = 0; axis < 3; axis++) {
        layout.score_strides[axis] = map->strides[axis] / score_bytes;
        layout.map[axis] = (uint32_t)map->shape[axis];
    }
    choose_tile(prepared, &layout);
    int64_t groups = 1;
    for (int axis = 0; axis < 3; axis++)
        groups *= fy_ceil_div(layout.map[axis], layout.tile[axis]);
    return FY_LAUNCH(prepared->program, queue, "tiles_score", groups, prepared->group_size,
                     FERRY_BUFFER(images->buffer), FERRY_BUFFER(prepared->taps),
                     FERRY_BUFFER(map->buffer), {.value = &layout, .bytes = sizeof layout});
}

ferry_status fy_tiles_gpu_require_local_memory(const ferry_device_info *info)
{
    if (info->max_local_bytes < LEAST_LOCAL_BYTES)
        return FY_FAIL(FERRY_ERROR_UNSUPPORTED,
                       "device: the tile search needs %d bytes of local memory", LEAST_LOCAL_BYTES);
    return FERRY_OK;
}
