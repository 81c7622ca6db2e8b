/* Device memory and pinned memory, from the device's pools.
 *
 * Asking the driver is slow: pinning takes milliseconds, and a free waits for every stream on the
 * card, other libraries' too. So memory that is released lies idle, up to a limit, until it is
 * wanted again. It may be released while queued work uses it, since it remembers that work.
 *
 * What a pool has no room for is surplus. So that no release waits for Ferry's own work, surplus
 * goes back to the driver only when the device is quiet, with every fence passed, or else before
 * the driver is asked for more. Until then it counts as used. */
#ifndef FY_ALLOCATION_H
#define FY_ALLOCATION_H

#include "device/backend.h"
#include "device/fence.h"
#include "device/pools.h"

typedef struct fy_allocation {
    fy_memory_kind kind;
    int64_t bytes; /* at least those asked for */
    void *memory;  /* one of these two is set, by the kind */
    fy_pinned pinned;
    /* Held by a caller or an object, and not one call's staging or scratch. If it is pinned, it may
     * change as soon as a call returns. */
    bool is_callers;
    atomic_bool forgoes_pool;

    /* Under the pools' lock. */
    struct fy_allocation *next;
    int64_t references;
    fy_uses uses;
} fy_allocation;

/* No earlier work is using the memory, unless that work is on `queue`, which may be NULL. If the
 * driver has no more, the pools are emptied and it is asked again. */
ferry_status fy_allocation_take(const ferry_device *device, fy_memory_kind kind, int64_t bytes,
                                const ferry_queue *queue, fy_allocation **allocation);

/* Accepts NULL. */
void fy_allocation_release(const ferry_device *device, fy_allocation *allocation);

/* Pinned memory for one transfer, aligned to 64 bytes. Small ones share an allocation. */
ferry_status fy_allocation_take_staging(const ferry_device *device, int64_t bytes,
                                        fy_allocation **allocation, char **host);

/* A new reference to the pinned allocation that holds all those bytes, or NULL. */
fy_allocation *fy_allocation_find_pinned(const ferry_device *device, const void *host,
                                         int64_t bytes);

/* These give idle memory back to the driver. The first tells whether there was any. */
bool fy_allocations_free_idle(const ferry_device *device);
void fy_allocations_keep_to_limits(const ferry_device *device);

/* For after a wait, which may have been for the last of the work. */
void fy_allocations_free_surplus_if_quiet(const ferry_device *device);

#endif
