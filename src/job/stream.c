#include "job/stream.h"

#include "base/checked.h"
#include "base/status.h"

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
