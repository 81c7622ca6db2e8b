/* What a device keeps from call to call, so that a warm call asks its driver for nothing.
 *
 * All the handles on one device share its pools, which are emptied when the last one closes. What
 * lies idle in them belongs to no handle, so each function takes the handle to work through.
 * "cpu" has none. */
#ifndef FY_POOLS_H
#define FY_POOLS_H

#include "device/device.h"

typedef enum fy_memory_kind {
    FY_MEMORY_DEVICE,
    FY_MEMORY_PINNED,
    FY_MEMORY_KINDS,
} fy_memory_kind;

#define FY_MAX_IDLE_QUEUES 32

typedef struct fy_memory_pool {
    struct fy_allocation *idle; /* the latest first */
    int64_t idle_count;
    int64_t idle_bytes;
    int64_t used_bytes;
    int64_t limit; /* of idle_bytes */
    int64_t allocations;
} fy_memory_pool;

typedef struct fy_idle_queue {
    void *native;
    bool timed;
} fy_idle_queue;

typedef struct fy_pools {
    pthread_mutex_t lock; /* for what follows, and for the device's fences and allocations */
    fy_memory_pool memory[FY_MEMORY_KINDS];
    struct fy_allocation *pinned_in_use;
    struct fy_allocation *surplus; /* of both kinds; see allocation.h */
    struct fy_allocation *page;    /* pinned memory that small transfers share */
    int64_t page_used;
    struct fy_fence *fences; /* all of them */
    struct fy_fence *spare_fences;
    fy_idle_queue idle_queues[FY_MAX_IDLE_QUEUES];
    int64_t idle_queue_count;
    int64_t queues_created;

    /* Under the lock of the list of all pools. */
    struct fy_pools *next;
    const struct fy_backend *backend;
    void *native;
    int64_t handles;
} fy_pools;

/* Fails in the child of a fork, where the lock may be held by a thread that is not there. */
static inline ferry_status fy_pools_lock(const ferry_device *device)
{
    if (!fy_device_check_process(device))
        return FERRY_ERROR_DEVICE;
    pthread_mutex_lock(&device->pools->lock);
    return FERRY_OK;
}

/* Passes `status` through. */
static inline ferry_status fy_pools_unlock(const ferry_device *device, ferry_status status)
{
    pthread_mutex_unlock(&device->pools->lock);
    return status;
}

/* As a device that runs kernels opens, and as it closes. */
ferry_status fy_pools_attach(ferry_device *device);
void fy_pools_detach(ferry_device *device);

#endif
