/* Buffers, which stay on a device, and pinned host memory, which travels to it fastest. Both come
 * from the device's pools. Every call here is thread-safe; the bytes are the caller's to keep free
 * of races. */
#ifndef FERRY_BUFFER_H
#define FERRY_BUFFER_H

#include <ferry/device.h>

FERRY_BEGIN_DECLS

typedef struct ferry_buffer ferry_buffer;
typedef struct ferry_pinned ferry_pinned;

/* The contents start undefined. `bytes` may be 0. */
FERRY_API ferry_status ferry_buffer_create(ferry_device *device, int64_t bytes,
                                           ferry_buffer **buffer);

/* Uses the caller's memory without a copy: a pointer on "cpu", a CUdeviceptr of the primary
 * context on CUDA (CuPy, PyTorch, CUDA.jl), a cl_mem of ferry_device_native() on OpenCL. The
 * memory stays the caller's, and must outlive the buffer and whatever was built on it. To order
 * Ferry's work against the stream that writes it, see ferry_queue_wrap. */
FERRY_API ferry_status ferry_buffer_wrap(ferry_device *device, void *native, int64_t bytes,
                                         ferry_buffer **buffer);

/* Work that Ferry has queued may still be using the buffer: it ends unharmed, and is not waited
 * for. For another library's work, see ferry_queue_hold. Memory that the pool has no room for goes
 * back to the driver once Ferry has no work on the device. If that is now, CUDA makes this call
 * wait for other libraries' streams. All this holds for ferry_pinned_destroy too. */
FERRY_API void ferry_buffer_destroy(ferry_buffer *buffer);

/* Makes the buffer's memory go back to the driver when it is destroyed, and not to the pool. This
 * is for one that another library uses on unknown queues, as only the driver can outlast those. */
FERRY_API void ferry_buffer_forgo_pool(ferry_buffer *buffer);

FERRY_API int64_t ferry_buffer_bytes(const ferry_buffer *buffer);
FERRY_API ferry_device *ferry_buffer_device(const ferry_buffer *buffer); /* borrowed */
FERRY_API void *ferry_buffer_native(const ferry_buffer *buffer); /* as ferry_buffer_wrap takes */

/* Copy from and to any host memory, and return when the copy is complete. Unless the buffer is
 * wrapped, they come after the work that Ferry has queued on it. */
FERRY_API ferry_status ferry_buffer_write(ferry_buffer *buffer, int64_t offset, const void *source,
                                          int64_t bytes);
FERRY_API ferry_status ferry_buffer_read(const ferry_buffer *buffer, int64_t offset, void *target,
                                         int64_t bytes);

/* Host memory that `device` reads and writes directly. Any array that lies in it crosses the bus
 * with no staging copy. On "cpu" it is ordinary memory. The contents start undefined. */
FERRY_API ferry_status ferry_pinned_create(ferry_device *device, int64_t bytes,
                                           ferry_pinned **pinned);
FERRY_API void ferry_pinned_destroy(ferry_pinned *pinned);
FERRY_API void *ferry_pinned_data(const ferry_pinned *pinned); /* aligned to 64 bytes */

FERRY_END_DECLS

#endif
