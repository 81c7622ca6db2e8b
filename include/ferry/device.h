/* Devices: where a job runs. Every call here is thread-safe. */
#ifndef FERRY_DEVICE_H
#define FERRY_DEVICE_H

#include <ferry/base.h>

FERRY_BEGIN_DECLS

typedef struct ferry_device ferry_device;
typedef struct ferry_trace ferry_trace; /* trace.h */
struct ferry_workload;                  /* plan.h */

typedef struct ferry_device_options {
    size_t size;
    /* The host's instruction set: "baseline", "avx2", "avx512" or "neon".
     * Default: $FERRY_ISA, else the best that the processor has. */
    const char *isa;
    /* Host threads for one call, at most 1,024. Default: as many as the affinity mask allows. */
    int64_t threads;
    /* Ceilings below the device's own limits, to leave room for others or to try a kernel as it
     * would run on a smaller device. */
    int64_t max_buffer_bytes;
    int64_t max_local_bytes;
    int64_t max_group_size;
    bool without_float64; /* in kernels, where most consumer cards are slow at it */
    uint8_t reserved[7];
    ferry_trace *trace; /* records the device's work */
} ferry_device_options;

typedef struct ferry_device_info {
    size_t size;
    char name[32];         /* what ferry_device_create takes: "cpu", "opencl:0", "cuda:1" */
    char description[160]; /* the maker's name for it */
    char driver[160];
    char problem[512]; /* why it cannot be used; empty if it can */
    char isa[16];
    int64_t threads;
    int64_t compute_units;
    int64_t memory_bytes;
    int64_t max_buffer_bytes;
    int64_t max_local_bytes; /* of one work-group; 0 on "cpu" */
    int64_t max_group_size;  /* 0 on "cpu" */
    bool available;
    bool runs_kernels; /* false for "cpu" alone */
    bool is_gpu;       /* false for "cpu", and for an OpenCL device that is really a processor */
    bool has_float64;
    bool is_auto; /* then the rest describes "cpu" */
    uint8_t reserved[3];
    /* Of one work-group whose local memory is sized at launch (program.h), SHARED arrays included.
     * On CUDA this is past max_local_bytes, which bounds the SHARED arrays alone. */
    int64_t max_launch_local_bytes;
    int64_t compute_capability; /* 90 for NVIDIA's 9.0, under CUDA or OpenCL; 0 for other makers */
} ferry_device_info;

/* Opens "auto", "cpu", "opencl[:N]" or "cuda[:N]". NULL means $FERRY_DEVICE, else "auto".
 * OpenCL devices are numbered with GPUs first. A device that is not there gives
 * FERRY_ERROR_UNAVAILABLE and the reason, never another device.
 *
 * An image set, channelizer, tuner or locator on "auto" chooses its own device (plan.h).
 * For everything else, "auto" is "cpu".
 *
 * GPU drivers do not survive fork(): in the child of a process that has used one, its devices
 * give an error and "cpu" works on. */
FERRY_API ferry_status ferry_device_create(const char *name, const ferry_device_options *options,
                                           ferry_device **device);

/* The device closes once nothing that was made on it is left. On CUDA, unloading its kernels then
 * waits for every stream on the card. */
FERRY_API void ferry_device_destroy(ferry_device *device);

/* Like ferry_device_create, for a call that is given only a name: the device is opened once, and
 * stays open with its kernels and its pools. `threads` may be 0, for the default. The caller still
 * ends each handle with ferry_device_destroy. An image set, channelizer, tuner, locator or pipeline
 * that is created on a NULL device shares the default one. */
FERRY_API ferry_status ferry_device_share(const char *name, int64_t threads, ferry_device **device);

/* Lets those devices close, each once its last handle is destroyed. */
FERRY_API void ferry_device_unshare_all(void);

FERRY_API ferry_status ferry_device_get_info(const ferry_device *device, ferry_device_info *info);

/* The cl_context, or CUDA's primary CUcontext; NULL on "cpu". Borrowed. */
FERRY_API void *ferry_device_native(const ferry_device *device);

/* Memory that is freed on a GPU lies idle in a pool until it is wanted again, so that a warm call
 * asks the driver for nothing. All the handles on one device share its pools. They are emptied when
 * the last one closes, and before an allocation is reported as failed. "cpu" has none. */
typedef struct ferry_pool_counters {
    size_t size;
    int64_t device_used_bytes; /* also what is over the limit, until it has gone back */
    int64_t device_idle_bytes;
    int64_t device_limit_bytes; /* of those that are idle */
    int64_t device_allocations; /* from the driver, so far */
    int64_t pinned_used_bytes;
    int64_t pinned_idle_bytes;
    int64_t pinned_limit_bytes;
    int64_t pinned_allocations;
    int64_t queues_created;
} ferry_pool_counters;

FERRY_API ferry_status ferry_device_get_pools(ferry_device *device, ferry_pool_counters *counters);

/* The most that may lie idle. Default: $FERRY_POOL_BYTES for each, else an eighth of the device's
 * memory and 512 MiB. With 0, no memory is used twice. */
FERRY_API ferry_status ferry_device_limit_pools(ferry_device *device, int64_t device_bytes,
                                                int64_t pinned_bytes);

/* Gives all that is idle back to the driver. On CUDA, that waits for every stream on the card. */
FERRY_API void ferry_device_trim_pools(ferry_device *device);

/* Describes entry `index` of this machine's device list, or returns FERRY_END past the last.
 * Entry 0 is "cpu". A back end with no device has one entry, which says why. */
FERRY_API ferry_status ferry_device_list(int64_t index, ferry_device_info *info);

/* The name of instruction set `index` among those that this processor runs, from the plainest to
 * the best; NULL past the last. */
FERRY_API const char *ferry_isa_list(int64_t index);

FERRY_END_DECLS

#endif
