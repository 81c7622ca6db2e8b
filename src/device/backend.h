/* The one seam between Ferry and a driver.
 *
 * The front end checks every argument, so a back end only translates. Memory, queues, events,
 * modules and kernels are the back end's own handles. No copy or launch is ever empty.
 */
#ifndef FY_BACKEND_H
#define FY_BACKEND_H

#include <ferry/program.h>

#include "device/device.h"

/* The most devices of one back end that can be opened. */
#define FY_MAX_BACKEND_DEVICES 64

typedef struct fy_context fy_context;

/* Host memory that the device can copy from and to while the host goes on. */
typedef struct fy_pinned {
    void *host; /* aligned to FY_ALIGNMENT */
    void *handle;
    void *mapping; /* where the driver's own memory starts */
} fy_pinned;

/* A compiled program, from fy_alloc. */
typedef struct fy_binary {
    void *data;
    int64_t bytes;
} fy_binary;

/* Rows that are packed in a buffer, and `host_pitch` bytes apart in pinned memory. */
typedef struct fy_rows {
    void *memory;
    int64_t offset;
    char *host;
    int64_t row_bytes;
    int64_t count;
    int64_t host_pitch; /* from row_bytes to INT32_MAX */
} fy_rows;

typedef struct fy_backend {
    const char *name;

    /* Loads the driver. With no device, fails and says why. */
    ferry_status (*count)(int64_t *count);
    ferry_status (*describe)(int64_t index, ferry_device_info *info);
    /* `native` is the same for all who open one device. */
    ferry_status (*open)(int64_t index, fy_context **context, void **native);
    void (*close)(fy_context *context);

    /* These two, which may be NULL, surround each of the calls below, on the same thread. */
    ferry_status (*enter)(fy_context *context);
    void (*leave)(fy_context *context);

    ferry_status (*memory_create)(fy_context *context, int64_t bytes, void **memory);
    void (*memory_destroy)(fy_context *context, void *memory);
    /* Whether a caller's memory is this device's, and holds `bytes`. `address` is one that has its
     * alignment. */
    ferry_status (*memory_check)(fy_context *context, void *memory, int64_t bytes,
                                 uintptr_t *address);
    ferry_status (*pinned_create)(fy_context *context, int64_t bytes, fy_pinned *pinned);
    void (*pinned_destroy)(fy_context *context, const fy_pinned *pinned);
    /* Whether another library has pinned all those bytes. NULL if the driver cannot tell. */
    ferry_status (*pinned_check)(fy_context *context, const void *host, int64_t bytes,
                                 bool *pinned);

    ferry_status (*queue_create)(fy_context *context, void **queue);
    void (*queue_destroy)(fy_context *context, void *queue);
    /* The driver's own wait, which may spin. It is for when an event has failed. */
    void (*queue_drain)(fy_context *context, void *queue);
    ferry_status (*queue_check)(fy_context *context, void *queue);
    /* See ferry_queue_wait_all. NULL where the driver cannot do it. */
    ferry_status (*queue_wait_all)(fy_context *context, void *queue);
    /* The host's side of these four is pinned. "cpu" lacks the last two. */
    ferry_status (*upload)(fy_context *context, void *queue, void *target, int64_t offset,
                           const void *source, int64_t bytes);
    ferry_status (*download)(fy_context *context, void *queue, void *source, int64_t offset,
                             void *target, int64_t bytes);
    ferry_status (*upload_rows)(fy_context *context, void *queue, const fy_rows *rows);
    ferry_status (*download_rows)(fy_context *context, void *queue, const fy_rows *rows);
    ferry_status (*copy)(fy_context *context, void *queue, void *target, int64_t target_offset,
                         void *source, int64_t source_offset, int64_t bytes);
    ferry_status (*fill)(fy_context *context, void *queue, void *target, int64_t offset,
                         uint8_t value, int64_t bytes);

    /* An event marks a point in a queue, and can be recorded again. It is recorded before any
     * other use. Recording also starts the queue's work. The host waits by asking; see wait.c. */
    ferry_status (*event_create)(fy_context *context, void **event);
    void (*event_destroy)(fy_context *context, void *event);
    ferry_status (*event_record)(fy_context *context, void *event, void *queue);
    ferry_status (*event_order)(fy_context *context, void *event, void *waiting_queue);
    ferry_status (*event_query)(fy_context *context, void *event, bool *complete);

    /* The rest are NULL where there is no compiler. */

    /* For traces: on such a queue, such events keep the time at which they passed. */
    ferry_status (*timed_queue_create)(fy_context *context, void **queue);
    ferry_status (*timed_event_create)(fy_context *context, void **event);
    ferry_status (*event_interval)(fy_context *context, void *from, void *to, double *seconds);

    /* All that a binary depends on besides its text: the compiler and its target. */
    ferry_status (*target)(fy_context *context, char *text, size_t capacity);
    /* Gives a module, and a binary for `load` if the driver has one to give. */
    ferry_status (*compile)(fy_context *context, const char *text, void **module,
                            fy_binary *binary);
    ferry_status (*load)(fy_context *context, const fy_binary *binary, void **module);
    void (*module_destroy)(fy_context *context, void *module);
    /* The lowest limit on a group's size among the kernels, but for those whose GROUP_SIZE is
     * within their limit. NULL where the compiler keeps every kernel within its GROUP_SIZE. */
    ferry_status (*module_group_limit)(fy_context *context, void *module, int64_t *limit);
    ferry_status (*kernel_create)(fy_context *context, void *module, const char *name,
                                  void **kernel, int64_t *max_group_size);
    void (*kernel_destroy)(fy_context *context, void *kernel);
    /* One thread at a time launches a kernel. No size in `launch` is 0. */
    ferry_status (*launch)(fy_context *context, void *queue, void *kernel,
                           const ferry_launch *launch);
} fy_backend;

extern const fy_backend fy_cpu_backend;
extern const fy_backend fy_opencl_backend;
extern const fy_backend fy_cuda_backend;

bool fy_device_enter(const ferry_device *device);
ferry_status fy_device_leave(const ferry_device *device, ferry_status status);

/* Calls an entry of the device's table that returns a status. */
#define FY_CALL(device, entry, ...)                                                            \
    (fy_device_enter(device)                                                                   \
         ? fy_device_leave((device), (device)->backend->entry((device)->context, __VA_ARGS__)) \
         : FERRY_ERROR_DEVICE)

/* Calls one that returns nothing. */
#define FY_RELEASE_ANY(device, entry, handle)                      \
    do {                                                           \
        if (fy_device_enter(device)) {                             \
            (device)->backend->entry((device)->context, (handle)); \
            fy_device_leave((device), FERRY_OK);                   \
        }                                                          \
    } while (0)

/* Likewise, unless `handle` is NULL. */
#define FY_RELEASE(device, entry, handle)          \
    do {                                           \
        if (handle)                                \
            FY_RELEASE_ANY(device, entry, handle); \
    } while (0)

#endif
