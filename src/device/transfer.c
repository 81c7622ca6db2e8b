/* Pageable memory crosses the bus in chunks of pinned memory. The thread pool copies one chunk
 * while the others are on their way, as one thread's memcpy is a tenth of the bus's speed. */
#include "device/transfer.h"

#include <math.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/pool.h"
#include "device/array.h"
#include "device/buffer.h"
#include "device/command.h"
#include "device/loops.h"
#include "device/queue.h"
#include "device/relayout.h"

enum {
    /* Pinned memory is copied where it lies, if its rows and their commands are this long. */
    LEAST_DIRECT_ROW = 512,
    LEAST_DIRECT_COMMAND = 64 << 10,
    /* The host changes the layout of an array up to this size, or if whole runs this long move. */
    SMALL_BYTES = 128 << 10,
    LONG_RUN = 256,
};

/* Sixteen threads stage a chunk in about 0.3 ms, so they stay awake until the next is due. */
#define AWAKE_SECONDS 1e-3

/* The sides of a transfer's loops. */
enum {
    DEVICE_SIDE = FY_LEADING,
    HOST_SIDE = FY_TRAILING
};

typedef enum direction {
    UP,
    DOWN
} direction;

/* ---- Memory ---- */

typedef struct fy_holding {
    struct fy_holding *next;
    ferry_buffer *buffer;
    fy_allocation *pinned;
} fy_holding;

static ferry_status add_holding(fy_call *call)
{
    fy_holding *holding = fy_alloc(1, sizeof *holding);
    if (!holding)
        return FERRY_ERROR_MEMORY;
    *holding = (fy_holding){.next = call->held};
    call->held = holding;
    return FERRY_OK;
}

ferry_status fy_call_scratch(fy_call *call, int64_t bytes, ferry_buffer **buffer)
{
    FY_TRY(add_holding(call));
    const ferry_queue *only_queue = call->bus == call->queue ? call->queue : NULL;
    FY_TRY(fy_buffer_create_for(call->device, bytes, only_queue, &call->held->buffer));
    *buffer = call->held->buffer;
    return FERRY_OK;
}

ferry_status fy_call_pinned(fy_call *call, int64_t bytes, void **host)
{
    char *taken;
    FY_TRY(add_holding(call));
    FY_TRY(fy_allocation_take_staging(call->device, bytes, &call->held->pinned, &taken));
    *host = taken;
    return FERRY_OK;
}

ferry_status fy_transfer_place(fy_call *call, ferry_array *view)
{
    fy_span span = fy_array_span(view);
    view->data = NULL;
    view->offset = -span.start;
    return fy_call_scratch(call, span.bytes, &view->buffer);
}

/* ---- Chunks ---- */

typedef struct fy_chunk {
    struct fy_chunk *next;
    fy_allocation *pinned;
    fy_fence *arrival; /* NULL if only the call's wait tells of it */
    direction way;
    int64_t bytes;
    fy_loops loops;        /* between the chunk and the caller's array... */
    char *first[FY_SIDES]; /* ...which lie here */
} fy_chunk;

static void drop_oldest(fy_call *call)
{
    fy_chunk *chunk = call->chunks;
    call->chunks = chunk->next;
    call->chunk_bytes -= chunk->bytes;
    fy_fence_release(call->device, chunk->arrival);
    fy_allocation_release(call->device, chunk->pinned);
    fy_free(chunk);
}

static void stage(const fy_call *call, const fy_chunk *chunk)
{
    if (chunk->bytes >= FY_LARGE_COPY_BYTES && call->device->info.is_gpu)
        fy_pool_stay_awake(AWAKE_SECONDS);
    fy_loops_stream(&chunk->loops, chunk->first, chunk->way == UP ? DEVICE_SIDE : HOST_SIDE,
                    call->device->threads);
}

static void deliver_oldest(fy_call *call)
{
    if (call->chunks->way == DOWN)
        stage(call, call->chunks);
    drop_oldest(call);
}

/* Waits for the oldest chunk that has a fence, and delivers it and those before it. */
static ferry_status retire_some(fy_call *call)
{
    fy_chunk *marked = call->chunks;
    while (!marked->arrival && marked->next)
        marked = marked->next;
    if (!marked->arrival)
        FY_TRY(fy_fence_create(call->bus, &marked->arrival));
    FY_TRY(fy_fence_wait(call->device, marked->arrival, INFINITY));
    for (const fy_chunk *rest = marked->next; call->chunks != rest;)
        deliver_oldest(call);
    return FERRY_OK;
}

void fy_transfer_deliver(fy_call *call)
{
    while (call->chunks)
        deliver_oldest(call);
}

void fy_transfer_release(fy_call *call)
{
    while (call->chunks)
        drop_oldest(call);
    while (call->held) {
        fy_holding *holding = call->held;
        call->held = holding->next;
        ferry_buffer_destroy(holding->buffer);
        fy_allocation_release(call->device, holding->pinned);
        fy_free(holding);
    }
}

static ferry_status add_chunk(fy_call *call, const fy_loops *piece, char *host, direction way)
{
    int64_t bytes = fy_loops_bytes(piece);
    while (call->chunk_bytes + bytes > FY_STAGING_BYTES)
        FY_TRY(retire_some(call));
    fy_chunk *chunk = fy_alloc(1, sizeof *chunk);
    if (!chunk)
        return FERRY_ERROR_MEMORY;
    *chunk = (fy_chunk){.way = way, .bytes = bytes, .loops = *piece};
    chunk->loops.starts[DEVICE_SIDE] = 0;
    chunk->first[HOST_SIDE] = host;
    *(call->chunks ? &call->last_chunk->next : &call->chunks) = chunk;
    call->last_chunk = chunk;
    call->chunk_bytes += bytes;
    return fy_allocation_take_staging(call->device, bytes, &chunk->pinned,
                                      &chunk->first[DEVICE_SIDE]);
}

/* ---- Crossing the bus ---- */

/* The device's side of the loops has no gaps. */
typedef struct crossing {
    direction way;
    fy_loops loops;
    const ferry_array *host;
    const ferry_array *resident;
} crossing;

/* `copy` holds the host's side. */
static ferry_status queue_piece(fy_call *call, const crossing *trip, const fy_loops *piece,
                                fy_bus_copy copy)
{
    copy.name = trip->way == UP ? "write" : "read";
    copy.buffer = trip->resident->buffer;
    copy.offset = trip->resident->offset + piece->starts[DEVICE_SIDE];
    copy.bytes = fy_loops_bytes(piece);
    return (trip->way == UP ? fy_command_upload : fy_command_download)(call->bus, &copy);
}

static ferry_status cross_staged(fy_call *call, const crossing *trip)
{
    int64_t count = fy_loops_count_pieces(&trip->loops, FY_CHUNK_BYTES);
    for (int64_t index = 0; index < count; index++) {
        fy_loops piece = fy_loops_piece(&trip->loops, FY_CHUNK_BYTES, index);
        FY_TRY(add_chunk(call, &piece, trip->host->data, trip->way));
        fy_chunk *chunk = call->last_chunk;
        if (trip->way == UP)
            stage(call, chunk);
        FY_TRY(
            queue_piece(call, trip, &piece,
                        (fy_bus_copy){.host = chunk->first[DEVICE_SIDE], .pinned = chunk->pinned}));
        if (index + 1 < count || chunk->bytes >= FY_LARGE_COPY_BYTES)
            FY_TRY(fy_fence_create(call->bus, &chunk->arrival));
    }
    return FERRY_OK;
}

/* What one command can move where it lies: a run, or the rows of the loop around it. */
static int64_t direct_bytes(const fy_loops *loops)
{
    int64_t row_bytes = loops->levels[0].count;
    int64_t pitch = loops->depth > 1 ? loops->levels[1].strides[HOST_SIDE] : 0;
    bool has_rows = row_bytes >= LEAST_DIRECT_ROW && pitch >= row_bytes && pitch <= INT32_MAX;
    return has_rows ? row_bytes * loops->levels[1].count : row_bytes;
}

static ferry_status cross_directly(fy_call *call, const crossing *trip, fy_allocation *pinned)
{
    int64_t bytes = direct_bytes(&trip->loops);
    for (int64_t index = 0; index < fy_loops_count_pieces(&trip->loops, bytes); index++) {
        fy_loops piece = fy_loops_piece(&trip->loops, bytes, index);
        fy_bus_copy copy = {.host = (char *)trip->host->data + piece.starts[HOST_SIDE],
                            .pinned = pinned,
                            .rows = bytes / piece.levels[0].count,
                            .host_pitch = piece.levels[1].strides[HOST_SIDE]};
        FY_TRY(queue_piece(call, trip, &piece, copy));
    }
    return FERRY_OK;
}

static bool is_pinned_by_others(const ferry_device *device, const void *host, int64_t bytes)
{
    bool pinned = false;
    return bytes > SMALL_BYTES && device->backend->pinned_check &&
           FY_CALL(device, pinned_check, host, bytes, &pinned) == FERRY_OK && pinned;
}

static ferry_status cross_either_way(fy_call *call, const crossing *trip)
{
    if (trip->loops.depth > 1 && direct_bytes(&trip->loops) < LEAST_DIRECT_COMMAND)
        return cross_staged(call, trip);
    fy_span span = fy_array_span(trip->host);
    const char *start = (const char *)trip->host->data + span.start;
    fy_allocation *pinned = fy_allocation_find_pinned(call->device, start, span.bytes);
    bool direct = pinned ? call->waits || !pinned->is_callers
                         : call->waits && is_pinned_by_others(call->device, start, span.bytes);
    ferry_status status = direct ? cross_directly(call, trip, pinned) : cross_staged(call, trip);
    fy_allocation_release(call->device, pinned);
    return status;
}

/* In a block of a stream, a transfer waits only for the kernels that use its buffer. */
static ferry_status cross(fy_call *call, direction way, const ferry_array *host,
                          const ferry_array *resident)
{
    crossing trip = {way, fy_loops_plan(resident, host), host, resident};
    call->waits |= way == DOWN;
    if (call->bus == call->queue)
        return cross_either_way(call, &trip);
    FY_TRY(resident->buffer->allocation
               ? fy_queue_follow_buffer(call->bus, resident->buffer, call->queue)
               : ferry_queue_wait(call->bus, call->queue));
    FY_TRY(cross_either_way(call, &trip));
    return way == UP ? ferry_queue_wait(call->queue, call->bus) : FERRY_OK;
}

/* Whether the host can make the device's layout as it stages, at no cost worth a kernel. */
static bool crosses_as_it_is(const ferry_array *host, const ferry_array *resident,
                             const ferry_array *twin)
{
    fy_loops loops = fy_loops_plan(resident, host);
    int64_t longest_run = fy_loops_plan(twin, host).levels[0].count;
    return fy_loops_lead_densely(&loops) &&
           (fy_loops_bytes(&loops) <= SMALL_BYTES ||
            loops.levels[0].count >= fy_min(longest_run, LONG_RUN));
}

/* Otherwise the array crosses in the host's order, a chunk at a time, through a twin of that
 * layout on the device. The twins take turns in the same memory. */
static ferry_status cross_through_twin(fy_call *call, direction way, const ferry_array *host,
                                       const ferry_array *resident, ferry_buffer *room)
{
    ferry_array twin = fy_array_dense_like(host);
    if (fy_array_span(&twin).bytes > room->bytes) {
        ferry_array halves[FY_SIDES][2];
        int axis = fy_array_outermost_axis(&twin);
        fy_array_halve(host, axis, halves[HOST_SIDE]);
        fy_array_halve(resident, axis, halves[DEVICE_SIDE]);
        for (int half = 0; half < 2; half++)
            FY_TRY(cross_through_twin(call, way, &halves[HOST_SIDE][half],
                                      &halves[DEVICE_SIDE][half], room));
        return FERRY_OK;
    }
    twin.buffer = room;
    twin.offset = -fy_array_span(&twin).start;
    if (way == DOWN)
        FY_TRY(fy_relayout(call->queue, resident, &twin));
    FY_TRY(cross(call, way, host, &twin));
    if (way == UP)
        return fy_relayout(call->queue, &twin, resident);
    return fy_queue_follow_buffer(call->queue, room, call->bus);
}

static ferry_status transfer(fy_call *call, direction way, const ferry_array *host,
                             const ferry_array *resident)
{
    ferry_array twin = fy_array_dense_like(host);
    if (crosses_as_it_is(host, resident, &twin))
        return cross(call, way, host, resident);
    ferry_buffer *room;
    int64_t most_bytes = fy_min(FY_CHUNK_BYTES, call->device->info.max_buffer_bytes);
    most_bytes = fy_max(most_bytes, ferry_type_bytes(host->type));
    FY_TRY(fy_call_scratch(call, fy_min(fy_array_span(&twin).bytes, most_bytes), &room));
    return cross_through_twin(call, way, host, resident, room);
}

ferry_status fy_call_copy(fy_call *call, const ferry_array *source, const ferry_array *target)
{
    if (fy_array_count(source) == 0)
        return FERRY_OK;
    if (source->buffer && target->buffer)
        return fy_relayout(call->queue, source, target);
    if (target->buffer)
        return transfer(call, UP, source, target);
    if (source->buffer)
        return transfer(call, DOWN, target, source);
    fy_array_repack_on(call->device->threads, source, target);
    return FERRY_OK;
}

static ferry_status view_bytes(const fy_call *call, const ferry_buffer *buffer, int64_t offset,
                               int64_t bytes, ferry_array *view)
{
    FY_TRY(fy_buffer_check(buffer, "buffer", call->device, offset, bytes));
    ferry_array range = {.buffer = (ferry_buffer *)buffer,
                         .offset = offset,
                         .type = FERRY_UINT8,
                         .rank = 1,
                         .shape = {bytes}};
    return fy_array_view(&range, "buffer", view);
}

ferry_status fy_call_write(fy_call *call, ferry_buffer *target, int64_t offset, const void *source,
                           int64_t bytes)
{
    ferry_array host = fy_array_packed((void *)source, FERRY_UINT8, 1, &bytes);
    ferry_array resident;
    FY_TRY(view_bytes(call, target, offset, bytes, &resident));
    return fy_call_copy(call, &host, &resident);
}

ferry_status fy_call_read(fy_call *call, void *target, const ferry_buffer *source, int64_t offset,
                          int64_t bytes)
{
    ferry_array host = fy_array_packed(target, FERRY_UINT8, 1, &bytes);
    ferry_array resident;
    FY_TRY(view_bytes(call, source, offset, bytes, &resident));
    return fy_call_copy(call, &resident, &host);
}
