/* Host memory. All of the library's comes from here, aligned to a cache line. */
#ifndef FY_MEMORY_H
#define FY_MEMORY_H

#include "base/status.h"

#define FY_ALIGNMENT 64

/* Room for `count` items, of which there may be none. On failure these set the message and give
 * NULL, and the caller returns FERRY_ERROR_MEMORY. */
__attribute__((malloc)) void *fy_alloc(int64_t count, size_t item_bytes);
__attribute__((malloc)) void *fy_alloc_zeroed(int64_t count, size_t item_bytes);

/* Like realloc: on failure the old memory is untouched. Very large blocks move without a copy. */
void *fy_realloc(void *memory, int64_t count, size_t item_bytes);

void fy_free(void *memory);

/* Host memory that only grows, and keeps its contents when it does. */
typedef struct fy_scratch {
    void *data;
    int64_t bytes;
} fy_scratch;

/* Afterwards `data` is not NULL, even for no items. */
ferry_status fy_scratch_reserve(fy_scratch *store, int64_t count, size_t item_bytes);

#endif
