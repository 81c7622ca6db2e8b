/* Buffers, as the library sees them. */
#ifndef FY_BUFFER_H
#define FY_BUFFER_H

#include <ferry/queue.h>

#include <stdatomic.h>

/* Of the buffers that Ferry makes. */
#define FY_BUFFER_ALIGNMENT 64

struct ferry_buffer {
    ferry_device *device;
    void *native;
    int64_t bytes;
    int64_t alignment;                /* of its true address; a power of two, up to the above */
    struct fy_allocation *allocation; /* NULL if the memory is the caller's */
    atomic_long references;
};

/* ferry_buffer_create, for a buffer that only `queue` will use. Work that is already on that queue
 * may still be using the memory, since it comes first. */
ferry_status fy_buffer_create_for(ferry_device *device, int64_t bytes, const ferry_queue *queue,
                                  ferry_buffer **buffer);

/* For an object that goes on using a caller's buffer. Ended by ferry_buffer_destroy. */
ferry_buffer *fy_buffer_retain(ferry_buffer *buffer);

/* A new buffer that holds a copy of `bytes` of host memory. */
ferry_status fy_buffer_create_from(ferry_device *device, const void *source, int64_t bytes,
                                   ferry_buffer **buffer);

/* Scratch memory: replaces *buffer, which may be NULL, if it holds fewer than `bytes`. The
 * contents are dropped. */
ferry_status fy_buffer_reserve(ferry_device *device, int64_t bytes, ferry_buffer **buffer);

/* Fails unless `buffer` is on `device` and holds the range. Messages call it `name`. */
ferry_status fy_buffer_check(const ferry_buffer *buffer, const char *name,
                             const ferry_device *device, int64_t offset, int64_t bytes);

#endif
