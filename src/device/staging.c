/* Blocking copies between a buffer and pageable memory.
 *
 * They pass through two pinned chunks in turn, so that the host's memcpy of one overlaps the
 * transfer of the other, and so that the wait is ours, which sleeps, and not the driver's. */
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "device/backend.h"
#include "device/buffer.h"
#include "device/queue.h"
#include "device/timeline.h"

enum {
    SMALLEST_CHUNK = 4 << 10,
    LARGEST_CHUNK = 4 << 20
};

typedef struct fy_staging {
    fy_pinned pinned; /* both chunks */
    int64_t chunk_bytes;
    void *transferred[2];
} fy_staging;

void fy_staging_destroy(ferry_queue *queue)
{
    fy_staging *staging = queue->staging;
    if (!staging)
        return;
    if (staging->pinned.host)
        FY_RELEASE(queue->device, pinned_destroy, &staging->pinned);
    for (int i = 0; i < 2; i++)
        FY_RELEASE(queue->device, event_destroy, staging->transferred[i]);
    fy_free(staging);
    queue->staging = NULL;
}

/* Pinning is slow, and most queues only ever read a count: chunks grow with need. */
static ferry_status prepare(ferry_queue *queue, int64_t bytes)
{
    int64_t chunk_bytes = SMALLEST_CHUNK;
    while (chunk_bytes < bytes && chunk_bytes < LARGEST_CHUNK)
        chunk_bytes *= 4;
    if (queue->staging && queue->staging->chunk_bytes >= chunk_bytes)
        return FERRY_OK;

    fy_staging_destroy(queue);
    fy_staging *staging = queue->staging = fy_alloc_zeroed(1, sizeof *staging);
    if (!staging)
        return FERRY_ERROR_MEMORY;
    for (int i = 0; i < 2; i++)
        FY_TRY(FY_CALL(queue->device, event_create, &staging->transferred[i]));
    FY_TRY(FY_CALL(queue->device, pinned_create, 2 * chunk_bytes, &staging->pinned));
    staging->chunk_bytes = chunk_bytes;
    return FERRY_OK;
}

/* One piece of a copy. */
typedef struct chunk {
    int64_t start;
    int64_t bytes;
    char *pinned;
    void *transferred;
} chunk;

static chunk chunk_at(const fy_staging *staging, int64_t index, int64_t total_bytes)
{
    int64_t start = index * staging->chunk_bytes;
    return (chunk){.start = start,
                   .bytes = fy_min(staging->chunk_bytes, total_bytes - start),
                   .pinned = (char *)staging->pinned.host + index % 2 * staging->chunk_bytes,
                   .transferred = staging->transferred[index % 2]};
}

ferry_status fy_queue_write(ferry_queue *queue, ferry_buffer *target, int64_t offset,
                            const void *source, int64_t bytes)
{
    ferry_device *device = queue->device;
    FY_TRY(fy_buffer_check(target, "target", device, offset, bytes));
    if (bytes == 0)
        return FERRY_OK;
    if (!device->info.runs_kernels)
        return FY_CALL(device, upload, queue->native, target->native, offset, source, bytes);

    FY_TRY(prepare(queue, bytes));
    int64_t count = fy_ceil_div(bytes, queue->staging->chunk_bytes);
    for (int64_t i = 0; i < count; i++) {
        chunk next = chunk_at(queue->staging, i, bytes);
        if (i >= 2)
            FY_TRY(FY_CALL(device, event_wait, next.transferred));
        memcpy(next.pinned, (const char *)source + next.start, next.bytes);
        FY_TRY(FY_ENQUEUE(queue, FERRY_LANE_UPLOAD, "write", next.bytes, upload, target->native,
                          offset + next.start, next.pinned, next.bytes));
        FY_TRY(FY_CALL(device, event_record, next.transferred, queue->native));
    }
    return FY_CALL(device, event_wait, chunk_at(queue->staging, count - 1, bytes).transferred);
}

ferry_status fy_queue_read(ferry_queue *queue, const ferry_buffer *source, int64_t offset,
                           void *target, int64_t bytes)
{
    ferry_device *device = queue->device;
    FY_TRY(fy_buffer_check(source, "source", device, offset, bytes));
    if (bytes == 0)
        return FERRY_OK;
    if (!device->info.runs_kernels)
        return FY_CALL(device, download, queue->native, source->native, offset, target, bytes);

    FY_TRY(prepare(queue, bytes));
    int64_t count = fy_ceil_div(bytes, queue->staging->chunk_bytes);
    for (int64_t i = 0; i <= count; i++) {
        if (i < count) {
            chunk next = chunk_at(queue->staging, i, bytes);
            FY_TRY(FY_ENQUEUE(queue, FERRY_LANE_DOWNLOAD, "read", next.bytes, download,
                              source->native, offset + next.start, next.pinned, next.bytes));
            FY_TRY(FY_CALL(device, event_record, next.transferred, queue->native));
        }
        if (i > 0) {
            chunk previous = chunk_at(queue->staging, i - 1, bytes);
            FY_TRY(FY_CALL(device, event_wait, previous.transferred));
            memcpy((char *)target + previous.start, previous.pinned, previous.bytes);
        }
    }
    return FERRY_OK;
}
