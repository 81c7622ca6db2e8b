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
    struct fy_driver *driver;
    int64_t index;
    uint64_t salt;   /* see fy_device_forgo_caches */
    long generation; /* of the process that opened it */
    atomic_long references;
    void (*close)(ferry_device *device); /* once there are none */
    pthread_mutex_t module_lock;
    struct fy_module *modules;    /* most recently used first */
    struct fy_pools *pools;       /* NULL unless it runs kernels */
    struct fy_timeline *timeline; /* NULL unless it runs kernels and is traced */
    pthread_mutex_t beside_lock;
    struct ferry_device *beside; /* the list of those that it keeps open, linked by... */
    struct ferry_device *next_beside;
    double forgone_seconds; /* by "auto", for want of an open GPU; under the same lock */
};

/* A new reference to `requested`, or if that is NULL to the default device, which is shared. */
ferry_status fy_device_or_default(ferry_device *requested, ferry_device **device);

/* A device with the options of `host`, which keeps it open so that all its objects share one. */
ferry_status fy_device_open_beside(ferry_device *host, const char *name, ferry_device **device);
bool fy_device_has_beside(ferry_device *host, const char *name);

/* Whether it has that name, maker's name and driver. */
bool fy_device_matches(const ferry_device *device, const ferry_device_info *info);

/* Whether this process has that device open now. */
bool fy_device_is_open(const char *name);

/* What this process has spent to load the device's driver and open it; and to load every driver. */
double fy_device_start_seconds(const ferry_device *device);
double fy_drivers_load_seconds(void);

/* Whether this is the child of a process that had used the device, or any driver. */
bool fy_device_lost_to_fork(const ferry_device *device);
bool fy_drivers_lost_to_fork(void);
extern const char fy_device_forked[]; /* the words for that */

/* False, with the message set, if the device is lost to a fork. */
bool fy_device_check_process(const ferry_device *device);

/* For timing the compiler: makes the device's programs ones that no cache has seen. */
void fy_device_forgo_caches(ferry_device *device);

ferry_device *fy_device_retain(ferry_device *device);

/* Adds to the device's trace, if it has one, what the host has been doing since fy_now gave
 * `start`. Passes `status` through. */
ferry_status fy_device_trace(const ferry_device *device, ferry_lane lane, const char *name,
                             double start, ferry_status status);

/* Whether buffers and queues of one can be used on the other. */
bool fy_device_same(const ferry_device *a, const ferry_device *b);

#endif
