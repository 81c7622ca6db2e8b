#include "device/command.h"

#include "base/status.h"
#include "device/buffer.h"
#include "device/queue.h"
#include "device/timeline.h"

/* Follows a command that is on the queue. Any of `used` may be NULL. */
static ferry_status note_uses(ferry_queue *queue, fy_allocation *const *used, int64_t count)
{
    queue->commands++;
    if (!queue->device->pools)
        return FERRY_OK;
    FY_TRY(fy_pools_lock(queue->device));
    ferry_status status = FERRY_OK;
    for (int64_t index = 0; index < count && status == FERRY_OK; index++)
        if (used[index])
            status = fy_uses_add(&used[index]->uses, queue);
    FY_TRY(fy_pools_unlock(queue->device, status));
    /* Another library's stream may be gone by the time that anybody asks. */
    return queue->owned || queue->in_call ? FERRY_OK : fy_fence_close(queue);
}

typedef struct command {
    enum {
        UPLOAD,
        DOWNLOAD,
        LAUNCH,
        COPY,
        FILL
    } kind;
    const char *name;
    int64_t bytes;
    fy_allocation *used[FERRY_MAX_ARGUMENTS];
    int64_t used_count;

    const fy_bus_copy *bus;
    void *kernel;
    const ferry_launch *launch;
    void *target;
    int64_t target_offset;
    void *source;
    int64_t source_offset;
    uint8_t value;
} command;

static ferry_status cross_bus(const ferry_queue *queue, const fy_bus_copy *copy, bool up)
{
    const ferry_device *device = queue->device;
    void *memory = copy->buffer->native;
    if (copy->rows > 1) {
        fy_rows rows = {memory,     copy->offset,    copy->host, copy->bytes / copy->rows,
                        copy->rows, copy->host_pitch};
        return up ? FY_CALL(device, upload_rows, queue->native, &rows)
                  : FY_CALL(device, download_rows, queue->native, &rows);
    }
    if (up)
        return FY_CALL(device, upload, queue->native, memory, copy->offset, copy->host,
                       copy->bytes);
    return FY_CALL(device, download, queue->native, memory, copy->offset, copy->host, copy->bytes);
}

static ferry_status tell_driver(const ferry_queue *queue, const command *work)
{
    switch (work->kind) {
    case LAUNCH:
        return FY_CALL(queue->device, launch, queue->native, work->kernel, work->launch);
    case COPY:
        return FY_CALL(queue->device, copy, queue->native, work->target, work->target_offset,
                       work->source, work->source_offset, work->bytes);
    case FILL:
        return FY_CALL(queue->device, fill, queue->native, work->target, work->target_offset,
                       work->value, work->bytes);
    default:
        return cross_bus(queue, work->bus, work->kind == UPLOAD);
    }
}

static ferry_status enqueue(ferry_queue *queue, const command *work)
{
    ferry_lane lane = work->kind == UPLOAD     ? FERRY_LANE_UPLOAD
                      : work->kind == DOWNLOAD ? FERRY_LANE_DOWNLOAD
                                               : FERRY_LANE_COMPUTE;
    fy_timeline_open(queue, lane, work->name, work->bytes);
    ferry_status status = tell_driver(queue, work);
    /* An OpenCL driver may find a buffer its memory only when a command first uses it. */
    if (status == FERRY_ERROR_MEMORY && fy_allocations_free_idle(queue->device))
        status = tell_driver(queue, work);
    if (status == FERRY_OK)
        status = note_uses(queue, work->used, work->used_count);
    return fy_timeline_close(queue, status);
}

static ferry_status enqueue_bus_copy(ferry_queue *queue, const fy_bus_copy *copy, bool up)
{
    return enqueue(queue, &(command){.kind = up ? UPLOAD : DOWNLOAD,
                                     .name = copy->name,
                                     .bytes = copy->bytes,
                                     .used = {copy->buffer->allocation, copy->pinned},
                                     .used_count = 2,
                                     .bus = copy});
}

ferry_status fy_command_upload(ferry_queue *queue, const fy_bus_copy *copy)
{
    return enqueue_bus_copy(queue, copy, true);
}

ferry_status fy_command_download(ferry_queue *queue, const fy_bus_copy *copy)
{
    return enqueue_bus_copy(queue, copy, false);
}

ferry_status fy_command_launch(ferry_queue *queue, void *kernel, const char *name,
                               const ferry_launch *launch)
{
    command work = {.kind = LAUNCH, .name = name, .kernel = kernel, .launch = launch};
    for (int64_t index = 0; index < launch->argument_count; index++)
        if (launch->arguments[index].buffer)
            work.used[work.used_count++] = launch->arguments[index].buffer->allocation;
    return enqueue(queue, &work);
}

ferry_status ferry_queue_copy(ferry_queue *queue, ferry_buffer *target, int64_t target_offset,
                              const ferry_buffer *source, int64_t source_offset, int64_t bytes)
{
    FY_REQUIRE(queue, "queue is NULL");
    FY_TRY(fy_buffer_check(target, "target", queue->device, target_offset, bytes));
    FY_TRY(fy_buffer_check(source, "source", queue->device, source_offset, bytes));
    if (bytes == 0)
        return FERRY_OK;
    FY_REQUIRE(source->native != target->native || source_offset + bytes <= target_offset ||
                   target_offset + bytes <= source_offset,
               "source and target overlap");
    return enqueue(queue, &(command){.kind = COPY,
                                     .name = "copy",
                                     .bytes = bytes,
                                     .used = {target->allocation, source->allocation},
                                     .used_count = 2,
                                     .target = target->native,
                                     .target_offset = target_offset,
                                     .source = source->native,
                                     .source_offset = source_offset});
}

ferry_status ferry_queue_fill(ferry_queue *queue, ferry_buffer *target, int64_t offset,
                              uint8_t value, int64_t bytes)
{
    FY_REQUIRE(queue, "queue is NULL");
    FY_TRY(fy_buffer_check(target, "target", queue->device, offset, bytes));
    if (bytes == 0)
        return FERRY_OK;
    return enqueue(queue, &(command){.kind = FILL,
                                     .name = "fill",
                                     .bytes = bytes,
                                     .used = {target->allocation},
                                     .used_count = 1,
                                     .target = target->native,
                                     .target_offset = offset,
                                     .value = value});
}

ferry_status ferry_queue_hold(ferry_queue *queue, const ferry_buffer *buffer)
{
    FY_REQUIRE(queue, "queue is NULL");
    FY_TRY(fy_buffer_check(buffer, "buffer", queue->device, 0, 0));
    return note_uses(queue, &buffer->allocation, 1);
}

ferry_status fy_queue_follow_buffer(ferry_queue *queue, const ferry_buffer *buffer,
                                    const ferry_queue *other)
{
    if (!queue->device->pools || !buffer->allocation)
        return FERRY_OK;
    FY_TRY(fy_pools_lock(queue->device));
    return fy_pools_unlock(queue->device, fy_uses_order(&buffer->allocation->uses, other, queue));
}
