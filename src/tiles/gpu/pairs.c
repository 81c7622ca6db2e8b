/* The task of scoring pairs. Their queries reach the device as plain pixels, and become records
 * there. */
#include <inttypes.h>

#include "device/array.h"
#include "device/program.h"
#include "job/stream.h"
#include "tiles/gpu/batching.h"
#include "tiles/gpu/fourier.h"
#include "tiles/gpu/programs.h"
#include "tiles/gpu/scorer.h"
#include "tiles/gpu/specialise.h"
#include "tiles/gpu/trip.h"

typedef struct pairing {
    fy_workspace *space;
    const fy_tiles_pairs *pairs;
    fy_gpu_batch batch;
    fy_scorer scorer; /* of the block in hand */
} pairing;

static ferry_status prepare(void *context, const fy_tiles_block *block, bool is_least)
{
    pairing *task = context;
    const fy_tiles_pairs *pairs = task->pairs;
    int64_t shape[3];
    int64_t windows = fy_tiles_block_map_shape(block, pairs->outline, shape);
    int64_t map_bytes = windows * ferry_type_bytes(pairs->outline->score_type);
    int64_t room = fy_tiles_gpu_room(task->space);
    int64_t map_room = pairs->peaks ? room : fy_min(room, 2 * FY_BLOCK_BYTES);
    int64_t pair_bytes = fy_max(task->batch.form.record_bytes,
                                pairs->outline->terms * ferry_type_bytes(pairs->queries.type));
    bool map_fits = (pairs->maps && pairs->maps->buffer) || map_bytes <= map_room;
    if (!is_least && (!map_fits || shape[0] > fy_max(1, room / pair_bytes)))
        return FERRY_AGAIN;
    if (windows > INT32_MAX)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "images: a pair has %" PRId64 " windows, and a GPU can search %d", windows,
                       INT32_MAX);
    fy_tiles_gpu_scorer_close(&task->scorer);
    return fy_tiles_gpu_scorer_open(task->space, &task->batch, block, false, &task->scorer);
}

static ferry_status make_records(const pairing *task, fy_call *call)
{
    fy_workspace *space = task->space;
    const fy_scorer *scorer = &task->scorer;
    int64_t count = scorer->maps[0];
    ferry_array given =
        fy_array_slice(&task->pairs->queries, FY_AXIS_IMAGE, scorer->block->first_image, count);
    ferry_array queries;
    FY_TRY(fy_call_input(call, &given, &queries));
    tiles_launch launch = {
        .pixels = fy_tiles_gpu_describe(&queries),
        .record_bytes = task->batch.form.record_bytes,
        .shape = scorer->tiling.shape,
    };
    FY_TRY(fy_tiles_gpu_reserve(space, FY_SCRATCH_RECORDS, count * launch.record_bytes));
    space->constants = space->scratch[FY_SCRATCH_RECORDS];
    fy_gpu_kernel kernel = {0};
    ferry_status status =
        fy_tiles_gpu_build_records(space->device, task->batch.query, &task->batch.form, &kernel);
    if (status == FERRY_OK)
        status = FY_LAUNCH(kernel.program, space->queue, "tiles_records", count, kernel.group_size,
                           FERRY_BUFFER(queries.buffer), FERRY_BUFFER(space->constants),
                           {.value = &launch, .bytes = sizeof launch});
    ferry_program_destroy(kernel.program);
    return status;
}

static ferry_status send_maps(void *context, fy_call *call, fy_parcel *parcel)
{
    const pairing *task = context;
    FY_TRY(make_records(task, call));
    ferry_array part =
        fy_tiles_block_slice_maps(&parcel->block, task->scorer.maps, task->pairs->maps);
    ferry_array maps;
    FY_TRY(fy_call_output(call, &part, &maps));
    return fy_tiles_gpu_score(task->space, &task->scorer, 0, 1, &maps, 0);
}

static ferry_status send_peaks(void *context, fy_call *call, fy_parcel *parcel)
{
    const pairing *task = context;
    fy_workspace *space = task->space;
    const int64_t *shape = task->scorer.maps;
    ferry_array maps;
    FY_TRY(make_records(task, call));
    FY_TRY(fy_tiles_gpu_reserve_map(space, task->batch.query->score_type, shape, &maps));
    FY_TRY(fy_tiles_gpu_score(space, &task->scorer, 0, 1, &maps, 0));

    parcel->held_bytes = shape[0] * (int64_t)sizeof(tiles_peak);
    FY_TRY(fy_call_scratch(call, parcel->held_bytes, &parcel->results));
    fy_gpu_kernel kernel = {0};
    ferry_status status = fy_tiles_gpu_build_peaks(space->device, task->batch.query, &kernel);
    if (status == FERRY_OK)
        status = FY_LAUNCH(kernel.program, space->queue, "tiles_peaks", shape[0], kernel.group_size,
                           FERRY_BUFFER(maps.buffer), FERRY_BUFFER(parcel->results),
                           {.value = &(u32){(u32)shape[1]}, .bytes = sizeof(u32)},
                           {.value = &(u32){(u32)shape[2]}, .bytes = sizeof(u32)});
    ferry_program_destroy(kernel.program);
    FY_TRY(status);
    FY_TRY(fy_call_pinned(call, parcel->held_bytes, &parcel->host_results));
    return fy_call_read(call, parcel->host_results, parcel->results, 0, parcel->held_bytes);
}

static double score_of(const fy_query *query, uint64_t key)
{
    return fy_tiles_gpu_key_cost(query, key) * fy_query_sign(query) + 0.0; /* never minus zero */
}

static ferry_status receive_peaks(void *context, fy_call *call, const fy_parcel *parcel)
{
    (void)call;
    const pairing *task = context;
    const fy_query *query = task->batch.query;
    const tiles_peak *found = parcel->host_results;
    fy_peak *peak = task->pairs->peaks + parcel->block.first_image;
    for (int64_t left = parcel->block.pixels.shape[FY_AXIS_IMAGE]; left > 0; left--, found++)
        *peak++ = (fy_peak){
            .y = found->y,
            .x = found->x,
            .score = score_of(query, found->best),
            .sides = {{score_of(query, found->sides[0][0]), score_of(query, found->sides[0][1])},
                      {score_of(query, found->sides[1][0]), score_of(query, found->sides[1][1])}},
            .worst = score_of(query, found->worst),
        };
    return FERRY_OK;
}

static double count_host_bytes(const ferry_array *array)
{
    if (!array || array->buffer)
        return 0;
    return (double)fy_array_count(array) * (double)ferry_type_bytes(array->type);
}

ferry_status fy_tiles_gpu_run_pairs(fy_workspace *space, const fy_tiles_pairs *pairs)
{
    const ferry_device_info *info = &space->device->info;
    const fy_query *query = pairs->outline;
    FY_TRY(fy_tiles_gpu_require_device(info, query));
    fy_image_part part = {.view = pairs->images};
    fy_image_list images = {&part, 1, pairs->images.shape[FY_AXIS_IMAGE]};
    pairing work = {
        .space = space,
        .pairs = pairs,
        .batch = {.query = query,
                  .count = 1,
                  .form = fy_tiles_gpu_form_for(query, info->has_float64),
                  .paired = true},
    };
    const int64_t *size = &pairs->images.shape[FY_AXIS_Y];
    if (fy_tiles_gpu_should_specialise(info, query, size,
                                       fy_tiles_gpu_count_terms(&images, query))) {
        work.batch.special_size[0] = size[0];
        work.batch.special_size[1] = size[1];
    }
    fy_tiles_trip trip = {space, pairs->set, &images, &work.batch, 1, pairs->progress, {0, 1}};
    fy_trip_task task = {
        .prepare = prepare,
        .send = pairs->peaks ? send_peaks : send_maps,
        .receive = pairs->peaks ? receive_peaks : NULL,
        .context = &work,
        .host_bytes = count_host_bytes(&pairs->queries) + count_host_bytes(pairs->maps),
        .whole_images = pairs->peaks,
    };
    ferry_status status = fy_tiles_gpu_trip_run(&trip, &task);
    fy_tiles_gpu_scorer_close(&work.scorer);
    return status;
}
