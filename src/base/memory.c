#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/checked.h"

#if defined(__SANITIZE_ADDRESS__)
#define HAS_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define HAS_ADDRESS_SANITIZER
#endif
#endif
#ifdef HAS_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)(start), (void)(bytes))
#endif

/* Blocks come from malloc and realloc, which moves large ones by remapping their pages. To align
 * them we ask for a little more, and keep this record just before the address that we hand out. */
typedef struct header {
    int64_t bytes;
    int64_t lead; /* from malloc's address to ours */
} header;

enum {
    SLACK = FY_ALIGNMENT + sizeof(header)
};

#define HUGE_PAGE_BYTES ((int64_t)2 << 20)
#define LARGEST_BLOCK ((int64_t)1 << 46)

static header header_of(const void *memory)
{
    header record;
    memcpy(&record, (const char *)memory - sizeof record, sizeof record);
    return record;
}

static int64_t lead_of(const char *block)
{
    return sizeof(header) + (-((uintptr_t)block + sizeof(header)) & (FY_ALIGNMENT - 1));
}

/* Huge pages make the first touch of a large block several times cheaper, and spare the TLB. The
 * advice covers all of malloc's mapping, which could not be remapped if it were split. */
static void advise_huge_pages(char *block, int64_t bytes)
{
    if (bytes < 2 * HUGE_PAGE_BYTES)
        return;
    size_t skew = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
    madvise(block - skew, skew + bytes + SLACK, MADV_HUGEPAGE);
}

static void *hand_out(char *block, int64_t bytes)
{
    if (!block) {
        fy_set_message("out of memory: cannot allocate %" PRId64 " bytes", bytes);
        return NULL;
    }
    header record = {.bytes = bytes, .lead = lead_of(block)};
    char *memory = block + record.lead;
    memcpy(memory - sizeof record, &record, sizeof record);
    ASAN_POISON_MEMORY_REGION(memory + bytes, SLACK - record.lead);
    advise_huge_pages(block, bytes);
    return memory;
}

static int64_t total_bytes(int64_t count, size_t item_bytes)
{
    return count < 0 ? INT64_MAX : fy_size_mul(count, (int64_t)item_bytes);
}

void *fy_alloc(int64_t count, size_t item_bytes)
{
    int64_t bytes = total_bytes(count, item_bytes);
    return hand_out(bytes < LARGEST_BLOCK ? malloc(bytes + SLACK) : NULL, bytes);
}

void *fy_alloc_zeroed(int64_t count, size_t item_bytes)
{
    int64_t bytes = total_bytes(count, item_bytes);
    return hand_out(bytes < LARGEST_BLOCK ? calloc(1, bytes + SLACK) : NULL, bytes);
}

void *fy_realloc(void *memory, int64_t count, size_t item_bytes)
{
    if (!memory)
        return fy_alloc(count, item_bytes);
    int64_t bytes = total_bytes(count, item_bytes);
    header old = header_of(memory);
    char *block = bytes < LARGEST_BLOCK ? realloc((char *)memory - old.lead, bytes + SLACK) : NULL;
    if (block && lead_of(block) != old.lead)
        memmove(block + lead_of(block), block + old.lead, fy_min(bytes, old.bytes));
    return hand_out(block, bytes);
}

void fy_free(void *memory)
{
    if (memory)
        free((char *)memory - header_of(memory).lead);
}

/* Growth is by half, so that a list built in many steps is moved only a few times. */
ferry_status fy_scratch_reserve(fy_scratch *store, int64_t count, size_t item_bytes)
{
    int64_t bytes = fy_max(fy_size_mul(count, (int64_t)item_bytes), 1);
    if (bytes <= store->bytes)
        return FERRY_OK;
    bytes = fy_max(bytes, store->bytes + store->bytes / 2);
    void *data = store->data ? fy_realloc(store->data, bytes, 1) : fy_alloc(bytes, 1);
    if (!data)
        return FERRY_ERROR_MEMORY;
    *store = (fy_scratch){data, bytes};
    return FERRY_OK;
}
