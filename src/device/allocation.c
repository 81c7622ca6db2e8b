#include "device/allocation.h"

#include "base/checked.h"
#include "base/memory.h"

enum {
    /* Sizes are rounded up, so that calls of about one size share their memory: to a power of two
     * up to here, and beyond by at most an eighth. */
    COARSE_BYTES = 8 << 20,
    FINE_STEPS = 8,
    LEAST_DEVICE_BYTES = 512,
    LEAST_PINNED_BYTES = 64 << 10,

    PAGE_BYTES = 1 << 20,
    MOST_SHARED_BYTES = PAGE_BYTES / 4,
    /* In a pool, of the calls' own and of the callers', since they are searched one by one. */
    MOST_IDLE = 512,
};

static int64_t size_class(const ferry_device *device, fy_memory_kind kind, int64_t bytes)
{
    int64_t power = kind == FY_MEMORY_PINNED ? LEAST_PINNED_BYTES : LEAST_DEVICE_BYTES;
    while (power < bytes && power <= INT64_MAX / 2)
        power *= 2;
    int64_t rounded = power <= COARSE_BYTES ? power : fy_round_up(bytes, power / 2 / FINE_STEPS);
    /* What the pool could never keep has its exact size, as the tools that find overruns need. */
    bool keepable = rounded <= device->pools->memory[kind].limit;
    /* Not up to the device's limit itself, since OpenCL pins a little more than it is asked to. */
    return keepable && rounded < device->info.max_buffer_bytes ? rounded : bytes;
}

/* ---- The driver's side, without the lock ---- */

static ferry_status create(const ferry_device *device, fy_memory_kind kind, int64_t bytes,
                           fy_allocation **allocation)
{
    fy_allocation *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    *made = (fy_allocation){.kind = kind, .bytes = bytes};
    ferry_status status = kind == FY_MEMORY_PINNED
                              ? FY_CALL(device, pinned_create, bytes, &made->pinned)
                              : FY_CALL(device, memory_create, bytes, &made->memory);
    if (status == FERRY_OK)
        *allocation = made;
    else
        fy_free(made);
    return status;
}

static void destroy_list(const ferry_device *device, fy_allocation *list)
{
    for (fy_allocation *next; list; list = next) {
        next = list->next;
        fy_uses_finish(device, &list->uses);
        if (list->kind == FY_MEMORY_PINNED)
            FY_RELEASE_ANY(device, pinned_destroy, &list->pinned);
        else
            FY_RELEASE(device, memory_destroy, list->memory);
        fy_free(list);
    }
}

/* ---- The pools' side, under the lock ---- */

static void push(fy_allocation **list, fy_allocation *allocation)
{
    allocation->next = *list;
    *list = allocation;
}

static fy_allocation *unlink_idle(fy_memory_pool *pool, fy_allocation **link)
{
    fy_allocation *allocation = *link;
    *link = allocation->next;
    pool->idle_count--;
    pool->idle_bytes -= allocation->bytes;
    return allocation;
}

static int64_t idle_bytes_of_calls(const fy_memory_pool *pool)
{
    int64_t bytes = 0;
    for (const fy_allocation *each = pool->idle; each; each = each->next)
        bytes += each->is_callers ? 0 : each->bytes;
    return bytes;
}

/* Keeps the latest that fit in `room`, and makes the rest surplus. Up to half the room is reserved
 * for the calls' staging and scratch, or one large array that a caller frees would push them out.
 */
static void shed(fy_pools *pools, fy_memory_kind kind, int64_t room)
{
    fy_memory_pool *pool = &pools->memory[kind];
    if (pool->idle_bytes <= room && pool->idle_count <= 2 * MOST_IDLE)
        return;
    int64_t reserved = fy_min(idle_bytes_of_calls(pool), room / 2);
    int64_t kept[2] = {0}; /* by is_callers */
    for (fy_allocation **link = &pool->idle; *link;) {
        fy_allocation *each = *link;
        if (!each->is_callers)
            reserved = fy_max(reserved - each->bytes, 0);
        if (each->bytes <= room - (each->is_callers ? reserved : 0) &&
            kept[each->is_callers]++ < MOST_IDLE) {
            room -= each->bytes;
            link = &each->next;
        } else {
            pool->used_bytes += each->bytes;
            push(&pools->surplus, unlink_idle(pool, link));
        }
    }
}

static fy_allocation *take_surplus(fy_pools *pools)
{
    fy_allocation *surplus = pools->surplus;
    pools->surplus = NULL;
    for (const fy_allocation *each = surplus; each; each = each->next)
        pools->memory[each->kind].used_bytes -= each->bytes;
    return surplus;
}

static fy_allocation *take_surplus_if_quiet(const ferry_device *device)
{
    bool is_due = device->pools->surplus && fy_fences_all_passed(device);
    return is_due ? take_surplus(device->pools) : NULL;
}

static void start_using(fy_pools *pools, fy_allocation *allocation)
{
    allocation->references = 1;
    allocation->is_callers = false;
    pools->memory[allocation->kind].used_bytes += allocation->bytes;
    if (allocation->kind == FY_MEMORY_PINNED)
        push(&pools->pinned_in_use, allocation);
}

static void stop_using(fy_pools *pools, fy_allocation *allocation)
{
    if (!allocation || --allocation->references > 0)
        return;
    if (allocation->kind == FY_MEMORY_PINNED) {
        fy_allocation **link = &pools->pinned_in_use;
        while (*link != allocation)
            link = &(*link)->next;
        *link = allocation->next;
    }
    if (allocation->forgoes_pool) {
        push(&pools->surplus, allocation);
        return;
    }
    fy_memory_pool *pool = &pools->memory[allocation->kind];
    pool->used_bytes -= allocation->bytes;
    pool->idle_bytes += allocation->bytes;
    pool->idle_count++;
    push(&pool->idle, allocation);
    shed(pools, allocation->kind, pool->limit);
}

static fy_allocation *reuse(const ferry_device *device, fy_memory_kind kind, int64_t bytes,
                            const ferry_queue *queue)
{
    fy_memory_pool *pool = &device->pools->memory[kind];
    for (fy_allocation **link = &pool->idle; *link; link = &(*link)->next) {
        if ((*link)->bytes == bytes && fy_uses_over(device, &(*link)->uses, queue)) {
            fy_allocation *found = unlink_idle(pool, link);
            start_using(device->pools, found);
            return found;
        }
    }
    return NULL;
}

/* ---- The calls ---- */

ferry_status fy_allocation_take(const ferry_device *device, fy_memory_kind kind, int64_t bytes,
                                const ferry_queue *queue, fy_allocation **allocation)
{
    *allocation = NULL;
    bytes = fy_round_up(fy_max(bytes, 1), kind == FY_MEMORY_PINNED ? FY_ALIGNMENT : 1);
    if (!device->pools)
        return create(device, kind, bytes, allocation);

    FY_TRY(fy_pools_lock(device));
    int64_t rounded = size_class(device, kind, bytes);
    *allocation = reuse(device, kind, rounded, queue);
    fy_allocation *surplus = *allocation ? NULL : take_surplus(device->pools);
    fy_pools_unlock(device, FERRY_OK);
    if (*allocation)
        return FERRY_OK;

    destroy_list(device, surplus); /* or it would pile up on a device that is never quiet */
    ferry_status status = create(device, kind, rounded, allocation);
    if (status == FERRY_ERROR_MEMORY) {
        fy_allocations_free_idle(device);
        status = create(device, kind, bytes, allocation);
    }
    FY_TRY(status);
    FY_TRY(fy_pools_lock(device));
    device->pools->memory[kind].allocations++;
    start_using(device->pools, *allocation);
    return fy_pools_unlock(device, FERRY_OK);
}

void fy_allocation_release(const ferry_device *device, fy_allocation *allocation)
{
    fy_allocation *surplus = NULL;
    if (!device->pools) {
        surplus = allocation;
    } else if (allocation && fy_pools_lock(device) == FERRY_OK) {
        stop_using(device->pools, allocation);
        surplus = take_surplus_if_quiet(device);
        fy_pools_unlock(device, FERRY_OK);
    }
    destroy_list(device, surplus);
}

/* The page fills from its start, and starts again whenever nothing is using it. */
static ferry_status share_page(const ferry_device *device, int64_t bytes,
                               fy_allocation **allocation, char **host)
{
    FY_TRY(fy_pools_lock(device));
    fy_pools *pools = device->pools;
    fy_allocation *page = pools->page;
    if (page && page->references == 1 && fy_uses_over(device, &page->uses, NULL))
        pools->page_used = 0;
    if (page && pools->page_used + bytes <= PAGE_BYTES) {
        page->references++;
        *allocation = page;
        *host = (char *)page->pinned.host + pools->page_used;
        pools->page_used += bytes;
    }
    return fy_pools_unlock(device, FERRY_OK);
}

/* The first `bytes` of `page` are taken. */
static ferry_status turn_page(const ferry_device *device, fy_allocation *page, int64_t bytes)
{
    FY_TRY(fy_pools_lock(device));
    fy_allocation *full = device->pools->page;
    page->references++;
    device->pools->page = page;
    device->pools->page_used = bytes;
    fy_pools_unlock(device, FERRY_OK);
    fy_allocation_release(device, full);
    return FERRY_OK;
}

ferry_status fy_allocation_take_staging(const ferry_device *device, int64_t bytes,
                                        fy_allocation **allocation, char **host)
{
    *allocation = NULL;
    bytes = fy_round_up(bytes, FY_ALIGNMENT);
    bool shares = device->pools && bytes <= MOST_SHARED_BYTES;
    if (shares)
        FY_TRY(share_page(device, bytes, allocation, host));
    if (*allocation)
        return FERRY_OK;
    FY_TRY(fy_allocation_take(device, FY_MEMORY_PINNED, shares ? PAGE_BYTES : bytes, NULL,
                              allocation));
    *host = (*allocation)->pinned.host;
    return shares ? turn_page(device, *allocation, bytes) : FERRY_OK;
}

fy_allocation *fy_allocation_find_pinned(const ferry_device *device, const void *host,
                                         int64_t bytes)
{
    if (!device->pools || fy_pools_lock(device) != FERRY_OK)
        return NULL;
    fy_allocation *found = device->pools->pinned_in_use;
    for (; found; found = found->next) {
        uintptr_t offset = (uintptr_t)host - (uintptr_t)found->pinned.host;
        if (offset < (uintptr_t)found->bytes && bytes <= found->bytes - (int64_t)offset) {
            found->references++;
            break;
        }
    }
    fy_pools_unlock(device, FERRY_OK);
    return found;
}

static bool shed_all(const ferry_device *device, bool keep_within_limits)
{
    if (!device->pools || fy_pools_lock(device) != FERRY_OK)
        return false;
    fy_pools *pools = device->pools;
    if (!keep_within_limits) {
        stop_using(pools, pools->page);
        pools->page = NULL;
    }
    for (fy_memory_kind kind = 0; kind < FY_MEMORY_KINDS; kind++)
        shed(pools, kind, keep_within_limits ? pools->memory[kind].limit : 0);
    fy_allocation *surplus = take_surplus(pools);
    fy_pools_unlock(device, FERRY_OK);
    bool any = surplus != NULL;
    destroy_list(device, surplus);
    return any;
}

bool fy_allocations_free_idle(const ferry_device *device)
{
    return shed_all(device, false);
}

void fy_allocations_free_surplus_if_quiet(const ferry_device *device)
{
    if (!device->pools || fy_pools_lock(device) != FERRY_OK)
        return;
    fy_allocation *surplus = take_surplus_if_quiet(device);
    fy_pools_unlock(device, FERRY_OK);
    destroy_list(device, surplus);
}

void fy_allocations_keep_to_limits(const ferry_device *device)
{
    shed_all(device, true);
}
