#include "pipeline/slot.h"

#include <inttypes.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/thread.h"
#include "device/buffer.h"
#include "device/command.h"

static bool needs_transfers(const ferry_device *device)
{
    return device->info.runs_kernels;
}

static void mirror_clear(fy_mirror *mirror, ferry_device *device)
{
    ferry_buffer_destroy(mirror->buffer);
    fy_allocation_release(device, mirror->pinned);
    *mirror = (fy_mirror){0};
}

/* On the host, the byte at `aligned_offset` starts a cache line. */
static ferry_status mirror_init(fy_mirror *mirror, ferry_device *device, int64_t bytes,
                                int64_t aligned_offset)
{
    if (needs_transfers(device))
        FY_TRY(ferry_buffer_create(device, bytes, &mirror->buffer));
    FY_TRY(fy_allocation_take(device, FY_MEMORY_PINNED, fy_size_add(bytes, FY_ALIGNMENT), NULL,
                              &mirror->pinned));
    mirror->pinned->is_callers = true;
    char *start = mirror->pinned->pinned.host;
    mirror->host = start + (-((uintptr_t)start + aligned_offset) & (FY_ALIGNMENT - 1));
    if (needs_transfers(device))
        return FERRY_OK;
    return ferry_buffer_wrap(device, mirror->host, bytes, &mirror->buffer);
}

ferry_status fy_slot_init(fy_slot *slot, ferry_device *device,
                          const ferry_pipeline_options *options)
{
    slot->device = device;
    int64_t input_bytes = fy_size_add(options->history_bytes, options->input_bytes);
    FY_TRY(mirror_init(&slot->input, device, input_bytes, options->history_bytes));
    return mirror_init(&slot->output, device, options->output_bytes, 0);
}

void fy_slot_clear(fy_slot *slot)
{
    if (!slot->device)
        return;
    mirror_clear(&slot->input, slot->device);
    mirror_clear(&slot->output, slot->device);
    for (int step = 0; step < FY_STEPS; step++)
        fy_fence_release(slot->device, slot->done[step]);
}

static ferry_status mark_step(fy_slot *slot, fy_step step, ferry_queue *queue)
{
    fy_fence_release(slot->device, slot->done[step]);
    return fy_fence_create(queue, &slot->done[step]);
}

static fy_bus_copy first_bytes(const fy_mirror *mirror, int64_t bytes)
{
    return (fy_bus_copy){.name = "block",
                         .buffer = mirror->buffer,
                         .host = mirror->host,
                         .pinned = mirror->pinned,
                         .bytes = bytes};
}

ferry_status fy_slot_upload(fy_slot *slot, ferry_queue *queue, int64_t bytes)
{
    fy_bus_copy copy = first_bytes(&slot->input, bytes);
    if (needs_transfers(slot->device) && bytes > 0)
        FY_TRY(fy_command_upload(queue, &copy));
    return mark_step(slot, FY_UPLOAD, queue);
}

ferry_status fy_slot_compute(fy_slot *slot, ferry_queue *queue, ferry_stage stage, void *user)
{
    ferry_block *block = &slot->block;
    block->queue = queue;
    block->input = slot->input.buffer;
    block->output = slot->output.buffer;
    FY_TRY(fy_fence_order(slot->done[FY_UPLOAD], queue));

    fy_set_message("the stage failed on block %" PRId64, block->sequence); /* unless it says more */
    double start = fy_now();
    FY_TRY(stage(user, block));
    if (!needs_transfers(slot->device))
        fy_device_trace(slot->device, FERRY_LANE_COMPUTE, "block", start, FERRY_OK);
    FY_REQUIRE(block->output_bytes >= 0 && block->output_bytes <= slot->output.buffer->bytes,
               "the stage set output_bytes to %" PRId64 ", but the output holds %" PRId64,
               block->output_bytes, slot->output.buffer->bytes);
    return mark_step(slot, FY_COMPUTE, queue);
}

ferry_status fy_slot_download(fy_slot *slot, ferry_queue *queue)
{
    fy_bus_copy copy = first_bytes(&slot->output, slot->block.output_bytes);
    FY_TRY(fy_fence_order(slot->done[FY_COMPUTE], queue));
    if (needs_transfers(slot->device) && copy.bytes > 0)
        FY_TRY(fy_command_download(queue, &copy));
    return mark_step(slot, FY_DOWNLOAD, queue);
}

ferry_status ferry_block_reserve(ferry_block *block, int64_t bytes)
{
    FY_REQUIRE(block, "block is NULL");
    fy_slot *slot = (fy_slot *)block;
    int64_t capacity = slot->output.buffer->bytes;
    if (bytes <= capacity)
        return FERRY_OK;

    /* Growing by half at least makes it rare. */
    int64_t roomy = fy_min(capacity + capacity / 2, slot->device->info.max_buffer_bytes);
    fy_mirror grown = {0};
    ferry_status status = mirror_init(&grown, slot->device, fy_max(bytes, roomy), 0);
    if (status != FERRY_OK) {
        mirror_clear(&grown, slot->device);
        return status;
    }
    mirror_clear(&slot->output, slot->device);
    slot->output = grown;
    block->output = grown.buffer;
    return FERRY_OK;
}
