#include "large.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define HOST_SPREAD_BYTES (INT64_C(1) << 36)

/* Host memory, or a buffer. */
typedef struct holding {
    void *memory;
    int64_t bytes;
    ferry_buffer *buffer;
} holding;

static holding holdings[32];
static int holding_count;
static int64_t bytes_at_reset;
static struct rlimit usual_address_space;
static void **plugs; /* a list of blocks, each of which starts with the next */

static holding *new_holding(void)
{
    CHECK(holding_count < COUNT(holdings));
    holdings[holding_count] = (holding){0};
    return &holdings[holding_count++];
}

void large_release(void)
{
    while (holding_count > 0) {
        const holding *held = &holdings[--holding_count];
        if (held->memory)
            munmap(held->memory, (size_t)held->bytes);
        ferry_buffer_destroy(held->buffer);
    }
}

void large_run(test *t, bool on_kernels, void (*body)(test *))
{
    large_release(); /* what a failed test has left */
    const char *name = !on_kernels ? "cpu" : t->info.runs_kernels ? t->info.name : "opencl";
    test own = *t;
    CHECK_OK(ferry_device_create(name, &own.device_options, &own.device));
    CHECK_OK(ferry_device_get_info(own.device, &own.info));
    body(&own);
    large_release();
    ferry_device_destroy(own.device);
}

static void *map_zeroes(int64_t bytes)
{
    holding *held = new_holding();
    void *memory = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK_THAT(memory && memory != MAP_FAILED, "cannot map %" PRId64 " bytes", bytes);
    *held = (holding){.memory = memory, .bytes = bytes};
    return memory;
}

void *large_zeroes(int64_t bytes)
{
    void *memory = map_zeroes(bytes);
    madvise(memory, (size_t)bytes, MADV_HUGEPAGE); /* or the time would go on page faults */
    return memory;
}

uint8_t *large_noise(test *t, int64_t bytes)
{
    int64_t count = bytes / 8 + 1;
    uint64_t *words = large_zeroes(8 * count);
    for (int64_t i = 0; i < count; i++)
        words[i] = rng_next(&t->rng);
    return (uint8_t *)words;
}

static int64_t device_spread_bytes(const ferry_device_info *info)
{
    int64_t bytes = info->memory_bytes / 2;
    return bytes < info->max_buffer_bytes ? bytes : info->max_buffer_bytes;
}

ferry_array large_spread(test *t, const ferry_array *packed, int axis, bool resident)
{
    ferry_array spread = {.type = packed->type, .rank = packed->rank};
    int64_t slab_bytes = ferry_type_bytes(packed->type);
    for (int other = packed->rank - 1; other >= 0; other--) {
        spread.shape[other] = packed->shape[other];
        spread.strides[other] = slab_bytes;
        slab_bytes *= other == axis ? 1 : packed->shape[other];
    }
    int64_t bytes = resident ? device_spread_bytes(&t->info) : HOST_SPREAD_BYTES;
    int64_t gaps = packed->shape[axis] - 1;
    spread.strides[axis] = (bytes - slab_bytes) / gaps / 8 * 8;
    CHECK_THAT(gaps * spread.strides[axis] > TWO_TO_32, "a buffer on %s cannot pass 2^32 bytes",
               t->info.name);
    if (resident) {
        holding *held = new_holding();
        CHECK_OK(ferry_buffer_create(t->device, bytes, &held->buffer));
        spread.buffer = held->buffer;
    } else {
        spread.data = map_zeroes(bytes);
    }
    CHECK_OK(ferry_array_copy(packed, &spread));
    return spread;
}

static int64_t process_bytes(const char *field)
{
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    int64_t kilobytes = -1;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, field, strlen(field)) == 0)
            kilobytes = strtoll(line + strlen(field), NULL, 10);
    fclose(status);
    CHECK_THAT(kilobytes >= 0, "the process's status has no %s", field);
    return kilobytes * 1024;
}

void peak_reset(void)
{
    malloc_trim(0); /* or what is measured could hide in memory that malloc has kept */
    FILE *references = fopen("/proc/self/clear_refs", "w");
    CHECK(references);
    fputs("5", references);
    CHECK(fclose(references) == 0);
    bytes_at_reset = process_bytes("VmHWM:");
}

int64_t peak_growth(void)
{
    return process_bytes("VmHWM:") - bytes_at_reset;
}

void address_space_cap(int64_t bytes)
{
    CHECK(getrlimit(RLIMIT_AS, &usual_address_space) == 0);
    struct rlimit capped = {(rlim_t)(process_bytes("VmSize:") + bytes),
                            usual_address_space.rlim_max};
    CHECK(setrlimit(RLIMIT_AS, &capped) == 0);
    /* Holes that earlier tests left in the heap would take a block of more than that. */
    for (void **plug; (plug = malloc((size_t)(bytes + MEGABYTE))); plugs = plug)
        *plug = plugs;
}

void address_space_lift(void)
{
    while (plugs) {
        void **next = *plugs;
        free(plugs);
        plugs = next;
    }
    CHECK(setrlimit(RLIMIT_AS, &usual_address_space) == 0);
}
