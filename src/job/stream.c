#include "job/stream.h"

#include "base/checked.h"
#include "base/status.h"
#include "device/device.h"

#define DEFAULT_IN_FLIGHT 4

/* The blocks from `received` up to `sent` have begun, and not yet ended. */
typedef struct block_ring {
    const fy_blocks *blocks;
    fy_call calls[FY_MAX_BLOCKS_IN_FLIGHT];
    int64_t sent;
    int64_t received;
} block_ring;

static ferry_status send_next(block_ring *ring, fy_call *whole)
{
    fy_call *block = &ring->calls[ring->sent % FY_MAX_BLOCKS_IN_FLIGHT];
    FY_TRY(fy_call_begin_block(block, whole));
    ferry_status status = ring->blocks->send(ring->blocks->context, ring->sent, block);
    if (status == FERRY_END) {
        FY_TRY(fy_call_end(block, FERRY_OK));
        return FERRY_END;
    }
    if (status == FERRY_OK)
        status = fy_call_send(block);
    if (status != FERRY_OK)
        return fy_call_end(block, status);
    ring->sent++;
    return FERRY_OK;
}

/* Ends the oldest block, which is only received if `status` is FERRY_OK. */
static ferry_status end_oldest(block_ring *ring, ferry_status status)
{
    int64_t index = ring->received++;
    fy_call *block = &ring->calls[index % FY_MAX_BLOCKS_IN_FLIGHT];
    if (status == FERRY_OK)
        status = fy_call_receive(block);
    if (status == FERRY_OK && ring->blocks->receive)
        status = ring->blocks->receive(ring->blocks->context, index, block);
    return fy_call_end(block, status);
}

ferry_status fy_stream_blocks(fy_call *call, const fy_blocks *blocks)
{
    block_ring ring = {.blocks = blocks};
    int64_t in_flight =
        blocks->in_flight ? fy_min(blocks->in_flight, FY_MAX_BLOCKS_IN_FLIGHT) : DEFAULT_IN_FLIGHT;
    ferry_status sending = FERRY_OK;
    ferry_status receiving = FERRY_OK;
    while (sending == FERRY_OK && receiving == FERRY_OK) {
        if (ring.sent - ring.received < in_flight)
            sending = send_next(&ring, call);
        else
            receiving = end_oldest(&ring, FERRY_OK);
    }
    fy_failure failure;
    fy_failure_capture(&failure, sending);
    while (ring.received < ring.sent)
        receiving = end_oldest(&ring, receiving);
    FY_TRY(receiving);
    return sending == FERRY_END ? FERRY_OK : fy_failure_raise(&failure);
}

static ferry_status pump_blocks(ferry_pipeline *pipeline, const fy_pump *pump)
{
    int64_t filled = 0;
    int64_t drained = 0;
    bool more = true;
    while (more || drained < filled) {
        ferry_slot slot;
        ferry_status status = more ? ferry_pipeline_acquire(pipeline, 0, &slot) : FERRY_AGAIN;
        if (status == FERRY_OK) {
            status = pump->fill(pump->context, filled, &slot);
            more = status != FERRY_END;
            if (!more)
                continue;
            FY_TRY(status);
            status = ferry_pipeline_submit(pipeline, slot.bytes, slot.tag);
            if (status == FERRY_OK) {
                filled++;
                continue;
            }
        }
        /* The ring is full or the input is over. Or a block has failed, and then the results
         * before it are drained first. */
        if (drained == filled)
            return status;
        FY_TRY(ferry_pipeline_receive(pipeline, FERRY_FOREVER, &slot));
        FY_TRY(pump->drain(pump->context, drained++, &slot));
        FY_TRY(ferry_pipeline_release(pipeline));
    }
    return FERRY_OK;
}

ferry_status fy_pump_run(ferry_pipeline *pipeline, const fy_pump *pump)
{
    ferry_status status = pump_blocks(pipeline, pump);
    if (status == FERRY_OK)
        return FERRY_OK;
    fy_failure failure;
    fy_failure_capture(&failure, status);
    ferry_pipeline_reset(pipeline);
    return fy_failure_raise(&failure);
}

static ferry_status compute(void *user, ferry_block *block)
{
    const fy_stream_work *work = ((const fy_stream *)user)->work;
    return work->compute(work->pump.context, block);
}

ferry_status fy_stream_run(fy_stream *stream, ferry_device *device, const fy_stream_work *work)
{
    if (!stream->pipeline || stream->slot_bytes < work->slot_bytes) {
        ferry_pipeline_destroy(stream->pipeline);
        /* Slots grow by doubling, so that small calls pin little and the ring is seldom remade. */
        stream->slot_bytes =
            fy_max(work->slot_bytes, fy_min(2 * stream->slot_bytes, device->info.max_buffer_bytes));
        ferry_pipeline_options options =
            FERRY_INIT(ferry_pipeline_options, .stage = compute, .user = stream,
                       .input_bytes = stream->slot_bytes, .slots = work->slots);
        FY_TRY(ferry_pipeline_create(device, &options, &stream->pipeline));
    }
    stream->work = work;
    ferry_status status = fy_pump_run(stream->pipeline, &work->pump);
    stream->work = NULL;
    return status;
}

void fy_stream_destroy(fy_stream *stream)
{
    ferry_pipeline_destroy(stream->pipeline);
}

ferry_status fy_stream_size_result(const ferry_device *device, ferry_block *block, int64_t bytes)
{
    /* Room to spare, as the next block's result is likely to be a little larger. */
    int64_t roomy = fy_min(bytes + bytes / 4, device->info.max_buffer_bytes);
    if (!block->output || ferry_buffer_bytes(block->output) < bytes)
        FY_TRY(ferry_block_reserve(block, fy_max(bytes, roomy)));
    block->output_bytes = bytes;
    return FERRY_OK;
}
