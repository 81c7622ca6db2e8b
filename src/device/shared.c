/* The devices that stay open for calls that give only a name. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "base/thread.h"
#include "device/device.h"

typedef struct shared_device {
    struct shared_device *next;
    ferry_device *device;
    char name[]; /* as it was asked for */
} shared_device;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static shared_device *shared;

/* The child of a fork cannot use its parent's cards, and may find the lock held. */
static void forget_all(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    shared = NULL;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_all);
}

static void lock_list(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
}

static ferry_device *find(const char *name, int64_t threads, fy_isa isa)
{
    lock_list();
    shared_device *entry = shared;
    while (entry && (strcmp(entry->name, name) != 0 || entry->device->threads != threads ||
                     entry->device->isa != isa))
        entry = entry->next;
    ferry_device *device = entry ? fy_device_retain(entry->device) : NULL;
    pthread_mutex_unlock(&lock);
    return device;
}

/* Opening takes up to a second, so it is done outside the lock. If two threads open one name at
 * once, both handles are kept, and they share the device's pools. */
static ferry_status open_and_keep(const char *name, int64_t threads, ferry_device **device)
{
    size_t name_bytes = strlen(name) + 1;
    shared_device *entry = fy_alloc(1, sizeof *entry + name_bytes);
    if (!entry)
        return FERRY_ERROR_MEMORY;
    ferry_status status =
        ferry_device_create(name, &FERRY_INIT(ferry_device_options, .threads = threads), device);
    if (status != FERRY_OK) {
        fy_free(entry);
        return status;
    }
    memcpy(entry->name, name, name_bytes);
    entry->device = fy_device_retain(*device);
    lock_list();
    entry->next = shared;
    shared = entry;
    pthread_mutex_unlock(&lock);
    return FERRY_OK;
}

ferry_status ferry_device_share(const char *name, int64_t threads, ferry_device **device)
{
    FY_REQUIRE(device, "device is NULL");
    *device = NULL;
    if (!name)
        name = getenv("FERRY_DEVICE");
    if (!name || !*name)
        name = "auto";
    if (threads == 0)
        threads = fy_processor_count();
    fy_isa isa;
    FY_TRY(fy_isa_choose(NULL, &isa));
    *device = find(name, threads, isa);
    return *device ? FERRY_OK : open_and_keep(name, threads, device);
}

void ferry_device_unshare_all(void)
{
    lock_list();
    shared_device *entry = shared;
    shared = NULL;
    pthread_mutex_unlock(&lock);
    for (shared_device *next; entry; entry = next) {
        next = entry->next;
        ferry_device_destroy(entry->device);
        fy_free(entry);
    }
}

ferry_status fy_device_or_default(ferry_device *requested, ferry_device **device)
{
    if (!requested)
        return ferry_device_share(NULL, 0, device);
    *device = fy_device_retain(requested);
    return FERRY_OK;
}
