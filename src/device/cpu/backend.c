/* The CPU as a device: its memory is the host's, and its queues do their work at once. */
#include "device/backend.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/memory.h"
#include "base/pool.h"

static ferry_status cpu_count(int64_t *count)
{
    *count = 1;
    return FERRY_OK;
}

static void name_processor(char *name, size_t capacity)
{
    snprintf(name, capacity, "host processor");
#ifdef __x86_64__
    unsigned brand[13] = {0};
    for (unsigned leaf = 0, *word = brand; leaf < 3; leaf++, word += 4)
        if (!__get_cpuid(0x80000002 + leaf, &word[0], &word[1], &word[2], &word[3]))
            return;
    const char *text = (const char *)brand + strspn((const char *)brand, " ");
    int length = (int)strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    snprintf(name, capacity, "%.*s", length, text);
#endif
}

static ferry_status cpu_describe(int64_t index, ferry_device_info *info)
{
    (void)index;
    name_processor(info->description, sizeof info->description);
    snprintf(info->driver, sizeof info->driver, "Ferry %s", ferry_version());
    info->compute_units = fy_processor_count();
    info->memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    info->max_buffer_bytes = info->memory_bytes;
    info->has_float64 = true;
    return FERRY_OK;
}

static ferry_status cpu_open(int64_t index, fy_context **context, void **native)
{
    (void)index;
    *context = NULL;
    *native = NULL;
    return FERRY_OK;
}

static void cpu_close(fy_context *context)
{
    (void)context;
}

static ferry_status cpu_memory_create(fy_context *context, int64_t bytes, void **memory)
{
    (void)context;
    *memory = fy_alloc(bytes, 1);
    return *memory ? FERRY_OK : FERRY_ERROR_MEMORY;
}

static void cpu_free(fy_context *context, void *memory)
{
    (void)context;
    fy_free(memory);
}

static ferry_status cpu_memory_check(fy_context *context, void *memory, int64_t bytes,
                                     uintptr_t *address)
{
    (void)context, (void)bytes;
    *address = (uintptr_t)memory;
    return FERRY_OK;
}

static ferry_status cpu_pinned_create(fy_context *context, int64_t bytes, fy_pinned *pinned)
{
    return cpu_memory_create(context, bytes, &pinned->host);
}

static void cpu_pinned_destroy(fy_context *context, const fy_pinned *pinned)
{
    cpu_free(context, pinned->host);
}

static ferry_status cpu_copy(fy_context *context, void *queue, void *target, int64_t target_offset,
                             void *source, int64_t source_offset, int64_t bytes)
{
    (void)context, (void)queue;
    memcpy((char *)target + target_offset, (char *)source + source_offset, bytes);
    return FERRY_OK;
}

static ferry_status cpu_upload(fy_context *context, void *queue, void *target, int64_t offset,
                               const void *source, int64_t bytes)
{
    return cpu_copy(context, queue, target, offset, (void *)source, 0, bytes);
}

static ferry_status cpu_download(fy_context *context, void *queue, void *source, int64_t offset,
                                 void *target, int64_t bytes)
{
    return cpu_copy(context, queue, target, 0, source, offset, bytes);
}

static ferry_status cpu_fill(fy_context *context, void *queue, void *target, int64_t offset,
                             uint8_t value, int64_t bytes)
{
    (void)context, (void)queue;
    memset((char *)target + offset, value, bytes);
    return FERRY_OK;
}

/* Nothing is ever pending, so queues and events have no state, and every event is complete. */

static ferry_status cpu_no_handle(fy_context *context, void **handle)
{
    (void)context;
    *handle = NULL;
    return FERRY_OK;
}

static ferry_status cpu_nothing_to_do(fy_context *context, void *handle)
{
    (void)context, (void)handle;
    return FERRY_OK;
}

static ferry_status cpu_nothing_to_order(fy_context *context, void *event, void *queue)
{
    (void)context, (void)event, (void)queue;
    return FERRY_OK;
}

static ferry_status cpu_event_query(fy_context *context, void *event, bool *complete)
{
    (void)context, (void)event;
    *complete = true;
    return FERRY_OK;
}

const fy_backend fy_cpu_backend = {
    .name = "cpu",
    .count = cpu_count,
    .describe = cpu_describe,
    .open = cpu_open,
    .close = cpu_close,
    .memory_create = cpu_memory_create,
    .memory_destroy = cpu_free,
    .memory_check = cpu_memory_check,
    .pinned_create = cpu_pinned_create,
    .pinned_destroy = cpu_pinned_destroy,
    .queue_create = cpu_no_handle,
    .queue_destroy = cpu_free,
    .queue_drain = cpu_free,
    .queue_check = cpu_nothing_to_do,
    .upload = cpu_upload,
    .download = cpu_download,
    .copy = cpu_copy,
    .fill = cpu_fill,
    .event_create = cpu_no_handle,
    .event_destroy = cpu_free,
    .event_record = cpu_nothing_to_order,
    .event_order = cpu_nothing_to_order,
    .event_query = cpu_event_query,
};
