/* Pairs on the CPU. */
#include <math.h>

#include "base/memory.h"
#include "base/pool.h"
#include "device/array.h"
#include "tiles/cpu/cpu.h"

static void fill_with_nan(const ferry_array *map)
{
    for (int64_t y = 0; y < map->shape[1]; y++) {
        for (int64_t x = 0; x < map->shape[2]; x++) {
            void *score = (char *)map->data + y * map->strides[1] + x * map->strides[2];
            if (map->type == FERRY_FLOAT32)
                *(float *)score = NAN;
            else
                *(double *)score = NAN;
        }
    }
}

static ferry_status run_pair(void *context, int64_t index, int worker)
{
    (void)worker;
    const fy_tiles_pairs *pairs = context;
    fy_image_part image = {.view = fy_array_slice(&pairs->images, FY_AXIS_IMAGE, index, 1)};
    ferry_tiles_query given = {.pixels = fy_array_slice(&pairs->queries, FY_AXIS_IMAGE, index, 1)};
    for (int axis = 0; axis < 3; axis++) {
        given.pixels.shape[axis] = given.pixels.shape[axis + 1];
        given.pixels.strides[axis] = given.pixels.strides[axis + 1];
    }
    given.pixels.rank = 3;
    const fy_query *outline = pairs->outline;
    const int64_t shape[] = {1, fy_map_rows(outline, &image.view),
                             fy_map_columns(outline, &image.view)};
    void *scores = pairs->maps ? NULL : fy_alloc(shape[1] * shape[2], sizeof(double));
    if (!pairs->maps && !scores)
        return FERRY_ERROR_MEMORY;
    ferry_array map = pairs->maps ? fy_array_slice(pairs->maps, 0, index, 1)
                                  : fy_array_packed(scores, outline->score_type, 3, shape);
    fy_query query;
    ferry_status status = fy_tiles_query_prepare(&given, "queries", outline->metric, &query);
    if (status == FERRY_OK) {
        fy_tiles_job job = {.set = pairs->set,
                            .images = &(fy_image_list){&image, 1, 1},
                            .queries = &query,
                            .query_count = 1,
                            .maps = &map};
        status = fy_tiles_cpu_run(&job, 1);
    } else if (status == FERRY_ERROR_ARGUMENT) {
        fill_with_nan(&map);
        status = FERRY_OK;
    }
    if (status == FERRY_OK && pairs->peaks)
        pairs->peaks[index] = fy_tiles_peak_find(outline->metric, &map, 0);
    fy_tiles_query_destroy(&query);
    fy_free(scores);
    return status;
}

ferry_status fy_tiles_cpu_run_pairs(const fy_tiles_pairs *pairs)
{
    return fy_parallel_for(pairs->set->device->threads, pairs->images.shape[FY_AXIS_IMAGE],
                           run_pair, &(fy_tiles_pairs[]){*pairs}, pairs->progress);
}
