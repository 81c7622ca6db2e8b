/* A device, as the jobs see it. */
#ifndef FY_DEVICE_H
#define FY_DEVICE_H

#include <ferry/trace.h>

#include <pthread.h>
#include <stdatomic.h>

#include "base/isa.h"

struct ferry_device {
    ferry_device_info info; /* with the caller's ceilings applied; see info.runs_kernels */
    fy_isa isa;
    int threads;
    ferry_device_options options; /* as given, to open others alike; it holds the trace */

    /* The rest belongs to src/device. */
    const struct fy_backend *backend;
    struct fy_context *context;
    void *native;
    long generation; /* of the process that opened it */
    atomic_long references;
    pthread_mutex_t module_lock;
    struct fy_module *modules; /* most recently used first */
    pthread_mutex_t queue_lock;
    struct ferry_queue *queue;    /* for blocking copies; made on first use */
    struct fy_timeline *timeline; /* NULL unless it runs kernels and is traced */
};

/* The device on which a new object will live, given the one in its options, which may be NULL or
 * "auto". The object ends its reference with ferry_device_destroy. */
ferry_status fy_device_place(ferry_device *requested, ferry_device **device);

ferry_device *fy_device_retain(ferry_device *device);

/* Adds to the device's trace, if it has one, what the host has been doing since fy_now gave
 * `start`. Passes `status` through. */
ferry_status fy_device_trace(const ferry_device *device, ferry_lane lane, const char *name,
                             double start, ferry_status status);

/* Whether buffers and queues of one can be used on the other. */
bool fy_device_same(const ferry_device *a, const ferry_device *b);

#endif
