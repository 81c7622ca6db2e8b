/* If much has to cross the bus, the blocks stream, so that copies overlap kernels. Otherwise they
 * are all queued on the one call, which then waits once. */
#include "tiles/gpu/trip.h"

#include <inttypes.h>

#include "device/array.h"
#include "job/stream.h"

/* A block's map of one query has at most this many windows. */
#define BLOCK_WINDOWS ((int64_t)1 << 26)

/* A call that does not stream stops to receive and to report after this many blocks with results,
 * or terms. The terms take a card about a tenth of a second. */
#define PARCELS 64
#define TERMS_BETWEEN_REPORTS 0x1p40

typedef struct trip_state {
    const fy_tiles_trip *trip;
    const fy_trip_task *task;
    fy_block_cutter cutter;
    double window_terms; /* over all the queries */
    fy_parcel *parcels;
} trip_state;

static double count_host_bytes(const fy_image_list *images)
{
    double bytes = 0;
    for (int64_t index = 0; index < images->part_count; index++) {
        const ferry_array *view = &images->parts[index].view;
        if (!view->buffer)
            bytes += (double)fy_array_count(view) * (double)ferry_type_bytes(view->type);
    }
    return bytes;
}

static ferry_status plan_cuts(trip_state *state, double host_bytes)
{
    const fy_tiles_trip *trip = state->trip;
    const ferry_device_info *info = &trip->space->device->info;
    fy_block_cutter *cutter = &state->cutter;
    *cutter = (fy_block_cutter){
        .images = trip->images,
        .smallest = {INT64_MAX, INT64_MAX},
        .max_windows = BLOCK_WINDOWS,
        .whole_images = state->task->whole_images,
    };
    for (int64_t index = 0; index < trip->batch_count; index++) {
        const fy_query *query = trip->batches[index].query;
        const int64_t sides[] = {query->height, query->width};
        for (int axis = 0; axis < 2; axis++) {
            cutter->smallest[axis] = fy_min(cutter->smallest[axis], sides[axis]);
            cutter->largest[axis] = fy_max(cutter->largest[axis], sides[axis]);
        }
        state->window_terms += (double)query->terms * (double)trip->batches[index].count;
    }
    const fy_query *query = trip->batches[0].query;
    int64_t window_bytes = fy_size_mul(cutter->largest[0] * cutter->largest[1],
                                       query->channels * ferry_type_bytes(query->pixel_type));
    if (fmin((double)window_bytes, host_bytes) > (double)info->max_buffer_bytes)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "query: a window takes %" PRId64 " bytes, and a buffer on %s holds %" PRId64,
                       window_bytes, info->name, info->max_buffer_bytes);
    /* With room for nine windows, less than half of a block is overlap. */
    int64_t planned = trip->set->choice.slot_bytes;
    cutter->host_bytes = fy_min(info->max_buffer_bytes, fy_max(planned ? planned : FY_BLOCK_BYTES,
                                                               fy_size_mul(9, window_bytes)));
    return FERRY_OK;
}

/* Gives FERRY_END if there are no more blocks. */
static ferry_status send_parcel(trip_state *state, fy_call *call, fy_parcel *parcel)
{
    const fy_trip_task *task = state->task;
    fy_tiles_block *block = &parcel->block;
    *parcel = (fy_parcel){0};
    for (;;) {
        fy_block_cutter advanced = state->cutter;
        if (!fy_tiles_block_cutter_next(&advanced, block))
            return FERRY_END;
        int64_t images = block->pixels.shape[FY_AXIS_IMAGE];
        int64_t windows = images * block->rows * block->columns;
        ferry_status status =
            task->prepare(task->context, block, (task->whole_images ? images : windows) == 1);
        if (status != FERRY_AGAIN) {
            FY_TRY(status);
            state->cutter = advanced;
            break;
        }
        state->cutter.max_windows = windows / 2;
    }
    FY_TRY(fy_tiles_block_upload(call, state->trip->images, block));
    return task->send(task->context, call, parcel);
}

static ferry_status receive_parcel(const trip_state *state, fy_call *call, const fy_parcel *parcel)
{
    const fy_tiles_trip *trip = state->trip;
    const fy_tiles_block *block = &parcel->block;
    if (state->task->receive)
        FY_TRY(state->task->receive(state->task->context, call, parcel));
    double images = (double)block->first_image + (double)block->y / (double)block->size[0];
    double share = trip->shares[0] +
                   (trip->shares[1] - trip->shares[0]) * images / (double)trip->images->image_count;
    return fy_progress_report(trip->progress, (int64_t)(share * FY_TILES_PROGRESS),
                              FY_TILES_PROGRESS);
}

static ferry_status send_streamed(void *context, int64_t index, fy_call *call)
{
    trip_state *state = context;
    return send_parcel(state, call, &state->parcels[index % FY_MAX_BLOCKS_IN_FLIGHT]);
}

static ferry_status receive_streamed(void *context, int64_t index, fy_call *call)
{
    const trip_state *state = context;
    return receive_parcel(state, call, &state->parcels[index % FY_MAX_BLOCKS_IN_FLIGHT]);
}

/* Queues blocks until it is time to wait, and then receives them. */
static ferry_status run_stretch(trip_state *state, fy_call *call)
{
    int64_t count = 0;
    int64_t held_bytes = 0;
    double terms = 0;
    ferry_status sending = FERRY_OK;
    while (count < PARCELS && held_bytes <= fy_tiles_gpu_room(state->trip->space) &&
           terms < TERMS_BETWEEN_REPORTS) {
        fy_parcel sent;
        sending = send_parcel(state, call, &sent);
        if (sending != FERRY_OK)
            break;
        count = state->task->receive ? count + 1 : 1; /* else only the last is reported */
        state->parcels[count - 1] = sent;
        held_bytes += sent.held_bytes;
        terms += (double)(sent.block.pixels.shape[FY_AXIS_IMAGE] * sent.block.rows *
                          sent.block.columns) *
                 state->window_terms;
    }
    if (sending != FERRY_END)
        FY_TRY(sending);
    if (!call->waits)
        return sending;
    FY_TRY(fy_call_wait(call));
    for (int64_t index = 0; index < count; index++)
        FY_TRY(receive_parcel(state, call, &state->parcels[index]));
    return sending;
}

/* Each later stretch is a call of its own, so that its memory goes back before the next. */
static ferry_status run_stretches(trip_state *state, fy_call *call)
{
    ferry_status status = run_stretch(state, call);
    while (status == FERRY_OK) {
        fy_call later;
        FY_TRY(fy_call_begin(&later, call->device, call->queue, NULL));
        later.waits = call->waits;
        status = run_stretch(state, &later);
        FY_TRY(fy_call_end(&later, status == FERRY_END ? FERRY_OK : status));
    }
    return status == FERRY_END ? FERRY_OK : status;
}

ferry_status fy_tiles_gpu_trip_run(const fy_tiles_trip *trip, const fy_trip_task *task)
{
    fy_call *call = &trip->space->call;
    fy_parcel parcels[PARCELS];
    trip_state state = {.trip = trip, .task = task, .parcels = parcels};
    double image_bytes = count_host_bytes(trip->images);
    FY_TRY(plan_cuts(&state, image_bytes));
    if (!call->waits || image_bytes + task->host_bytes <= (double)FY_BLOCK_BYTES)
        return run_stretches(&state, call);
    return fy_stream_blocks(
        call, &(fy_blocks){send_streamed, receive_streamed, &state, trip->set->choice.slots});
}
