/* The pools' life, and the public calls on them. allocation.c, fence.c and queue.c fill them. */
#include "device/pools.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/options.h"
#include "device/allocation.h"

/* The default limits of what lies idle. */
#define DEVICE_MEMORY_SHARE 8
#define PINNED_LIMIT ((int64_t)512 << 20)

static pthread_mutex_t all_pools_lock = PTHREAD_MUTEX_INITIALIZER;
static fy_pools *all_pools;

static ferry_status read_limit_from_environment(int64_t *limit)
{
    const char *text = getenv("FERRY_POOL_BYTES");
    *limit = -1;
    if (!text || !*text)
        return FERRY_OK;
    char *end;
    *limit = strtoll(text, &end, 10);
    FY_REQUIRE(!*end && *limit >= 0, "FERRY_POOL_BYTES is '%s'; it must be a number of bytes",
               text);
    return FERRY_OK;
}

static ferry_status create_pools(const ferry_device *device, fy_pools **pools)
{
    int64_t limit;
    FY_TRY(read_limit_from_environment(&limit));
    *pools = fy_alloc(1, sizeof **pools);
    if (!*pools)
        return FERRY_ERROR_MEMORY;
    **pools = (fy_pools){
        .lock = PTHREAD_MUTEX_INITIALIZER, .backend = device->backend, .native = device->native};
    fy_memory_pool *memory = (*pools)->memory;
    memory[FY_MEMORY_DEVICE].limit =
        limit < 0 ? device->info.memory_bytes / DEVICE_MEMORY_SHARE : limit;
    memory[FY_MEMORY_PINNED].limit = limit < 0 ? PINNED_LIMIT : limit;
    return FERRY_OK;
}

ferry_status fy_pools_attach(ferry_device *device)
{
    pthread_mutex_lock(&all_pools_lock);
    fy_pools **link = &all_pools;
    while (*link && ((*link)->backend != device->backend || (*link)->native != device->native))
        link = &(*link)->next;
    ferry_status status = *link ? FERRY_OK : create_pools(device, link);
    if (status == FERRY_OK) {
        device->pools = *link;
        device->pools->handles++;
    }
    pthread_mutex_unlock(&all_pools_lock);
    return status;
}

static void destroy_idle_queues(const ferry_device *device)
{
    fy_pools *pools = device->pools;
    while (fy_pools_lock(device) == FERRY_OK) {
        bool any = pools->idle_queue_count > 0;
        void *native = any ? pools->idle_queues[--pools->idle_queue_count].native : NULL;
        fy_pools_unlock(device, FERRY_OK);
        if (!any)
            return;
        FY_RELEASE(device, queue_destroy, native);
    }
}

void ferry_device_trim_pools(ferry_device *device)
{
    if (!device || !device->pools)
        return;
    destroy_idle_queues(device);
    fy_allocations_free_idle(device);
    fy_fences_free_spare(device);
}

void fy_pools_detach(ferry_device *device)
{
    fy_pools *pools = device->pools;
    if (!pools || fy_device_lost_to_fork(device))
        return;
    pthread_mutex_lock(&all_pools_lock);
    bool last = --pools->handles == 0;
    fy_pools **link = &all_pools;
    while (*link != pools)
        link = &(*link)->next;
    if (last)
        *link = pools->next;
    pthread_mutex_unlock(&all_pools_lock);
    if (last) {
        ferry_device_trim_pools(device);
        fy_free(pools);
    }
}

ferry_status ferry_device_limit_pools(ferry_device *device, int64_t device_bytes,
                                      int64_t pinned_bytes)
{
    FY_REQUIRE(device, "device is NULL");
    FY_REQUIRE(device_bytes >= 0 && pinned_bytes >= 0, "%s is %" PRId64 "; it must not be negative",
               device_bytes < 0 ? "device_bytes" : "pinned_bytes",
               device_bytes < 0 ? device_bytes : pinned_bytes);
    if (!device->pools)
        return FERRY_OK;
    FY_TRY(fy_pools_lock(device));
    device->pools->memory[FY_MEMORY_DEVICE].limit = device_bytes;
    device->pools->memory[FY_MEMORY_PINNED].limit = pinned_bytes;
    fy_pools_unlock(device, FERRY_OK);
    fy_allocations_keep_to_limits(device);
    return FERRY_OK;
}

ferry_status ferry_device_get_pools(ferry_device *device, ferry_pool_counters *counters)
{
    FY_REQUIRE(device, "device is NULL");
    ferry_pool_counters own = FERRY_EMPTY(ferry_pool_counters);
    if (device->pools) {
        FY_TRY(fy_pools_lock(device));
        const fy_memory_pool *on_device = &device->pools->memory[FY_MEMORY_DEVICE];
        const fy_memory_pool *pinned = &device->pools->memory[FY_MEMORY_PINNED];
        own.device_used_bytes = on_device->used_bytes;
        own.device_idle_bytes = on_device->idle_bytes;
        own.device_limit_bytes = on_device->limit;
        own.device_allocations = on_device->allocations;
        own.pinned_used_bytes = pinned->used_bytes;
        own.pinned_idle_bytes = pinned->idle_bytes;
        own.pinned_limit_bytes = pinned->limit;
        own.pinned_allocations = pinned->allocations;
        own.queues_created = device->pools->queues_created;
        fy_pools_unlock(device, FERRY_OK);
    }
    return FY_OPTIONS_WRITE(counters, &own);
}
