#include "device/fence.h"

#include <math.h>

#include "base/memory.h"
#include "device/backend.h"
#include "device/pools.h"
#include "device/queue.h"
#include "device/wait.h"

/* Memory keeps its last fence until it is used again, so a second call needs a few more than the
 * first. Making them in batches covers that. */
#define FENCES_AT_ONCE 8

/* All but `passed` is under the pools' lock. */
struct fy_fence {
    fy_fence *next;       /* among all the device's */
    fy_fence *next_spare; /* while it has no references */
    void *event;
    int64_t references;
    uint64_t queue_id;
    ferry_queue *open_on; /* NULL once it is closed */
    atomic_bool passed;
};

static ferry_status add_spare(const ferry_device *device)
{
    fy_fence *fence = fy_alloc_zeroed(1, sizeof *fence);
    if (!fence)
        return FERRY_ERROR_MEMORY;
    ferry_status status = FY_CALL(device, event_create, &fence->event);
    if (status != FERRY_OK) {
        fy_free(fence);
        return status;
    }
    fence->passed = true;
    fence->next = device->pools->fences;
    fence->next_spare = device->pools->spare_fences;
    device->pools->fences = device->pools->spare_fences = fence;
    return FERRY_OK;
}

void fy_fences_free_spare(const ferry_device *device)
{
    if (fy_pools_lock(device) != FERRY_OK)
        return;
    fy_fence *spare = device->pools->spare_fences;
    device->pools->spare_fences = NULL;
    for (fy_fence **link = &device->pools->fences; *link;) {
        if ((*link)->references == 0)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
    fy_pools_unlock(device, FERRY_OK);
    for (fy_fence *next; spare; spare = next) {
        next = spare->next_spare;
        FY_RELEASE(device, event_destroy, spare->event);
        fy_free(spare);
    }
}

static void release(const ferry_device *device, fy_fence *fence)
{
    if (--fence->references > 0)
        return;
    fence->next_spare = device->pools->spare_fences;
    device->pools->spare_fences = fence;
}

/* Work that no fence can mark is waited for at once, so that no memory is freed under it. */
static ferry_status drain_after_failure(const ferry_queue *queue, ferry_status status)
{
    if (status != FERRY_OK)
        FY_RELEASE_ANY(queue->device, queue_drain, queue->native);
    return status;
}

static ferry_status open_fence(ferry_queue *queue)
{
    fy_pools *pools = queue->device->pools;
    if (queue->open_fence)
        return FERRY_OK;
    for (int missing = pools->spare_fences ? 0 : FENCES_AT_ONCE; missing > 0; missing--)
        FY_TRY(drain_after_failure(queue, add_spare(queue->device)));
    fy_fence *fence = queue->open_fence = pools->spare_fences;
    pools->spare_fences = fence->next_spare;
    fence->references = 1;
    fence->queue_id = queue->id;
    fence->open_on = queue;
    fence->passed = false;
    return FERRY_OK;
}

static ferry_status close_fence(fy_fence *fence)
{
    ferry_queue *queue = fence ? fence->open_on : NULL;
    if (!queue)
        return FERRY_OK;
    ferry_status status = FY_CALL(queue->device, event_record, fence->event, queue->native);
    fence->passed = drain_after_failure(queue, status) != FERRY_OK;
    fence->open_on = NULL;
    queue->open_fence = NULL;
    release(queue->device, fence);
    return status;
}

static bool has_passed(const ferry_device *device, fy_fence *fence)
{
    bool complete = false;
    if (!fence->passed && close_fence(fence) == FERRY_OK &&
        FY_CALL(device, event_query, fence->event, &complete) == FERRY_OK && complete)
        fence->passed = true;
    return fence->passed;
}

bool fy_fences_all_passed(const ferry_device *device)
{
    for (fy_fence *fence = device->pools->fences; fence; fence = fence->next)
        if (!has_passed(device, fence))
            return false;
    return true;
}

static ferry_status order(fy_fence *fence, ferry_queue *queue)
{
    if (fence->passed || fence->queue_id == queue->id)
        return FERRY_OK;
    FY_TRY(close_fence(fence));
    queue->commands++;
    return FY_CALL(queue->device, event_order, fence->event, queue->native);
}

ferry_status fy_fence_create(ferry_queue *queue, fy_fence **fence)
{
    const ferry_device *device = queue->device;
    *fence = NULL;
    if (!device->pools)
        return FERRY_OK;
    FY_TRY(fy_pools_lock(device));
    ferry_status status = open_fence(queue);
    if (status != FERRY_OK)
        return fy_pools_unlock(device, status);
    fy_fence *made = queue->open_fence;
    made->references++;
    status = close_fence(made);
    if (status == FERRY_OK)
        *fence = made;
    else
        release(device, made);
    return fy_pools_unlock(device, status);
}

void fy_fence_release(const ferry_device *device, fy_fence *fence)
{
    if (!fence || fy_pools_lock(device) != FERRY_OK)
        return;
    release(device, fence);
    fy_pools_unlock(device, FERRY_OK);
}

ferry_status fy_fence_close(ferry_queue *queue)
{
    if (!queue->device->pools)
        return FERRY_OK;
    FY_TRY(fy_pools_lock(queue->device));
    return fy_pools_unlock(queue->device, close_fence(queue->open_fence));
}

ferry_status fy_fence_wait(const ferry_device *device, fy_fence *fence, double deadline)
{
    if (!fence || fence->passed)
        return FERRY_OK;
    FY_TRY(fy_pools_lock(device));
    FY_TRY(fy_pools_unlock(device, close_fence(fence)));
    if (!fence->passed)
        FY_TRY(fy_event_wait(device, fence->event, deadline));
    fence->passed = true;
    return FERRY_OK;
}

ferry_status fy_fence_order(fy_fence *fence, ferry_queue *queue)
{
    if (!fence)
        return FERRY_OK;
    FY_TRY(fy_pools_lock(queue->device));
    return fy_pools_unlock(queue->device, order(fence, queue));
}

/* ---- Uses ---- */

static void forget_use(const ferry_device *device, fy_uses *uses, int index)
{
    release(device, uses->fences[index]);
    uses->fences[index] = uses->fences[--uses->count];
}

ferry_status fy_uses_add(fy_uses *uses, ferry_queue *queue)
{
    const ferry_device *device = queue->device;
    FY_TRY(open_fence(queue));
    for (int index = uses->count - 1; index >= 0; index--)
        if (uses->fences[index]->passed || uses->fences[index]->queue_id == queue->id)
            forget_use(device, uses, index);
    if (uses->count == FY_MAX_USES) {
        /* Once this queue waits for another, its fence stands for both. */
        FY_TRY(drain_after_failure(queue, order(uses->fences[0], queue)));
        forget_use(device, uses, 0);
    }
    queue->open_fence->references++;
    uses->fences[uses->count++] = queue->open_fence;
    return FERRY_OK;
}

bool fy_uses_over(const ferry_device *device, fy_uses *uses, const ferry_queue *queue)
{
    for (int index = uses->count - 1; index >= 0; index--) {
        fy_fence *fence = uses->fences[index];
        if (queue && fence->queue_id == queue->id)
            continue;
        if (!has_passed(device, fence))
            return false;
        forget_use(device, uses, index);
    }
    return true;
}

ferry_status fy_uses_order(const fy_uses *uses, const ferry_queue *other, ferry_queue *queue)
{
    for (int index = 0; index < uses->count; index++)
        if (!other || uses->fences[index]->queue_id == other->id)
            FY_TRY(order(uses->fences[index], queue));
    return FERRY_OK;
}

void fy_uses_finish(const ferry_device *device, fy_uses *uses)
{
    while (uses->count > 0) {
        fy_fence *fence = uses->fences[--uses->count];
        (void)fy_fence_wait(device, fence, INFINITY); /* a device that has failed does no more */
        fy_fence_release(device, fence);
    }
}
