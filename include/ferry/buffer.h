/* Buffers: memory that stays on a device. Every call here is thread-safe; the bytes are the
 * caller's to keep free of races. */
#ifndef FERRY_BUFFER_H
#define FERRY_BUFFER_H

#include <ferry/device.h>

FERRY_BEGIN_DECLS

typedef struct ferry_buffer ferry_buffer;

/* The contents start undefined. `bytes` may be 0. */
FERRY_API ferry_status ferry_buffer_create(ferry_device *device, int64_t bytes,
                                           ferry_buffer **buffer);

/* Uses the caller's memory without a copy: a pointer on "cpu", a CUdeviceptr of the primary
 * context on CUDA (CuPy, PyTorch, CUDA.jl), a cl_mem of ferry_device_native() on OpenCL. The
 * memory stays the caller's, and must outlive the buffer and whatever was built on it. To order
 * Ferry's work against the stream that writes it, see ferry_queue_wrap. */
FERRY_API ferry_status ferry_buffer_wrap(ferry_device *device, void *native, int64_t bytes,
                                         ferry_buffer **buffer);

/* Queued work that uses the buffer must have finished. */
FERRY_API void ferry_buffer_destroy(ferry_buffer *buffer);

FERRY_API int64_t ferry_buffer_bytes(const ferry_buffer *buffer);
FERRY_API ferry_device *ferry_buffer_device(const ferry_buffer *buffer); /* borrowed */
FERRY_API void *ferry_buffer_native(const ferry_buffer *buffer); /* as ferry_buffer_wrap takes */

/* Copy from and to any host memory, and return when the copy is complete. */
FERRY_API ferry_status ferry_buffer_write(ferry_buffer *buffer, int64_t offset, const void *source,
                                          int64_t bytes);
FERRY_API ferry_status ferry_buffer_read(const ferry_buffer *buffer, int64_t offset, void *target,
                                         int64_t bytes);

FERRY_END_DECLS

#endif
