/* Plans: whether a GPU pays for a workload, from measurements of each device.
 * docs/will-the-gpu-help.md walks through them, and docs/placement.md has the model.
 *
 *     ferry_profile_measure(NULL, &profile);              or ferry_profile_parse, from elsewhere
 *     ferry_plan_create(profile, &workload, NULL, &plan);
 *     puts(ferry_plan_verdict(plan));
 *
 * The device "auto" does the same for each new object, from the workload in its options. Profiles
 * and plans never change, and every call here is thread-safe. Times are in seconds.
 */
#ifndef FERRY_PLAN_H
#define FERRY_PLAN_H

#include <ferry/cells.h>
#include <ferry/channelizer.h>
#include <ferry/tiles.h>
#include <ferry/tuner.h>

FERRY_BEGIN_DECLS

/* ---- Workloads ---- */

typedef enum ferry_job {
    FERRY_JOB_TILES = 1,
    FERRY_JOB_CHANNELIZER = 2,
    FERRY_JOB_CELLS = 3,
    FERRY_JOB_TUNER = 4,
} ferry_job;

/* "tiles", "channelizer", "cells" or "tuner"; NULL if `job` is none of them. */
FERRY_API const char *ferry_job_name(ferry_job job);

/* What one object will be asked to do in its life. A job ignores the others' fields. In an object's
 * options it is a hint: it limits nothing, and what the object knows for itself may be left out. */
typedef struct ferry_workload {
    size_t size;
    ferry_job job;
    ferry_type type;  /* of pixels or samples; default FERRY_UINT8 or FERRY_CF32 */
    int64_t calls;    /* the reuse: searches, process calls or batches; default 1 */
    int64_t queries;  /* in each call; default 1 tile, or as many as there are cells */
    int64_t channels; /* of an image, default 1; or of a channelizer or tuner, required */

    /* Tiles. The four sides are required. */
    int64_t images; /* default 1 */
    int64_t height;
    int64_t width;
    int64_t query_height;
    int64_t query_width;

    /* The channelizer and the tuner, which need `samples` or `rate`. A tuner's decimation is its
     * input's rate over the mean of its channels', and it has no tap_count or outputs. */
    int64_t samples;    /* in each call */
    int64_t decimation; /* default: channels */
    int64_t tap_count;  /* default: as many as the default taps */
    int64_t outputs;    /* selected channels; default: all */
    double rate;        /* samples a second, of a live stream through the slots */
    double max_latency; /* from such a sample's arrival to its frame; default 0.05 */

    /* Cells. */
    int64_t cells; /* required */
    double hits;   /* that a query finds, on average; default 8 */

    ferry_metric metric;
    bool maps;     /* tiles: ferry_tiles_scores, and not ferry_tiles_search */
    bool borrowed; /* tiles: ferry_image_set_borrow of host memory, and not ferry_image_set_add */
    bool locates;  /* cells: ferry_locator_locate, and not ferry_locator_find */
    bool resident; /* each call's input and results lie on the device */

    ferry_type output_type; /* of a radio job; default FERRY_CF32 */
    /* Each call's host input, or the host array for its results, is pinned for the device that runs
     * it (buffer.h), and so is not staged. ferry_locator_find keeps its own results. */
    bool pinned_input;
    bool pinned_output;
    uint8_t reserved[2];
} ferry_workload;

typedef struct ferry_timing {
    size_t size;
    char device[32];      /* where it ran, which "auto" leaves open */
    double setup_seconds; /* making the object and giving it its data */
    double first_seconds; /* the first call, which may compile */
    double call_seconds;  /* the median of the later calls */
} ferry_timing;

/* Runs a workload on generated data, for a first call and `rounds` more. A radio job needs
 * `samples`, and takes no notice of `rate`. With no rounds, call_seconds is the first call's. */
FERRY_API ferry_status ferry_workload_time(ferry_device *device, const ferry_workload *workload,
                                           int64_t rounds, ferry_timing *timing);

/* ---- Profiles ---- */

/* The measurements of one machine's devices. The first is "cpu". */
typedef struct ferry_profile ferry_profile;

typedef struct ferry_profile_options {
    size_t size;
    const char *device; /* only "cpu" and this one; default, or "auto": all that are available */
    const ferry_device_options *device_options;
    ferry_progress progress;
    ferry_job job; /* only this one; default: all */
    bool fresh;    /* measure again what is in the cache */
    uint8_t reserved[3];
} ferry_profile_options;

/* Measures what the cache lacks, which takes seconds and is best done on an idle machine. */
FERRY_API ferry_status ferry_profile_measure(const ferry_profile_options *options,
                                             ferry_profile **profile);

/* A profile as text, to be saved and parsed on any machine. Borrowed. */
FERRY_API const char *ferry_profile_text(const ferry_profile *profile);
FERRY_API ferry_status ferry_profile_parse(const char *text, ferry_profile **profile);

FERRY_API void ferry_profile_destroy(ferry_profile *profile);

/* Rates are in bytes a second. On "cpu" all is 0 but the pageable rates, which are memcpy's. */
typedef struct ferry_device_profile {
    size_t size;
    char name[32];
    char description[160];
    char driver[160];
    double start_seconds;  /* loading the driver and opening the device */
    double launch_seconds; /* from launching an empty kernel to seeing it end */
    double copy_seconds;   /* likewise for an empty copy */
    double pin_rate;       /* of making a pipeline's slots */
    double pinned_upload_rate;
    double pinned_download_rate;
    double pageable_upload_rate; /* into a new buffer */
    double pageable_download_rate;
    double host_copy_rate; /* of one thread, between the caller's memory and a slot */
    /* How much of the shorter of two steps hides behind the longer, from 0 to 1. */
    double copy_overlap;    /* an upload and a download */
    double compute_overlap; /* a copy and a kernel */
    bool is_gpu;
    uint8_t reserved[7];
    char problem[256]; /* why it could not be measured; empty if it was */
} ferry_device_profile;

/* FERRY_END past the last device. */
FERRY_API ferry_status ferry_profile_get_device(const ferry_profile *profile, int64_t index,
                                                ferry_device_profile *device);

/* What one unit of a job's work costs on a device. Gives FERRY_END past the last. `name`, such as
 * "channelizer.tap", is borrowed; later versions may have other names. */
FERRY_API ferry_status ferry_profile_get_cost(const ferry_profile *profile, int64_t device,
                                              int64_t index, const char **name, double *seconds);

/* ---- Plans ---- */

typedef struct ferry_plan ferry_plan;

typedef struct ferry_plan_options {
    size_t size;
    bool started; /* the devices have run such jobs already, so starting costs nothing */
    uint8_t reserved[7];
} ferry_plan_options;

typedef enum ferry_bottleneck {
    FERRY_BOTTLENECK_COMPUTE = 0,
    FERRY_BOTTLENECK_UPLOAD = 1,
    FERRY_BOTTLENECK_DOWNLOAD = 2,
    FERRY_BOTTLENECK_HOST = 3,  /* copying between the caller's arrays and the slots */
    FERRY_BOTTLENECK_START = 4, /* what is paid once outweighs all the calls */
} ferry_bottleneck;

/* "compute", "upload", "download", "host copy" or "start-up"; NULL for anything else. */
FERRY_API const char *ferry_bottleneck_name(ferry_bottleneck bottleneck);

/* A workload on one device. For a live stream, a call is one second of it. */
typedef struct ferry_estimate {
    size_t size;
    char device[32];
    char verdict[256]; /* "cuda:0 wins from the 4th query on resident images" */

    double compile_seconds; /* once on a machine, as kernels are cached; not in the total */
    double start_seconds;   /* the driver, the kernels and the slots */
    double setup_seconds;   /* building and uploading what stays resident */
    /* Each step of a call on its own, and then the call, in which they overlap. */
    double host_seconds;
    double upload_seconds;
    double compute_seconds;
    double download_seconds;
    double call_seconds;
    double total_seconds; /* start, setup and every call */

    /* The fewest calls, or for a radio job samples, with which it beats "cpu"; 0 if never. */
    int64_t break_even;
    int64_t slot_bytes; /* of input; these two are 0 where the model leaves them to the job */
    int64_t slots;
    double max_rate; /* these two, and holds_rate, are for a live stream */
    double latency;

    ferry_bottleneck bottleneck;
    bool runs; /* if not, the verdict says why and the numbers are 0 */
    bool wins; /* true of one device: the one that "auto" takes */
    bool holds_rate;
    uint8_t reserved[1];
} ferry_estimate;

/* Only calculates: no device is opened. */
FERRY_API ferry_status ferry_plan_create(const ferry_profile *profile,
                                         const ferry_workload *workload,
                                         const ferry_plan_options *options, ferry_plan **plan);
FERRY_API void ferry_plan_destroy(ferry_plan *plan);

/* One for each of the profile's devices, in its order; FERRY_END past the last. */
FERRY_API ferry_status ferry_plan_get_estimate(const ferry_plan *plan, int64_t index,
                                               ferry_estimate *estimate);

/* The winner and the reason, in one sentence. Borrowed. */
FERRY_API const char *ferry_plan_verdict(const ferry_plan *plan);

/* ---- What "auto" chose ---- */

typedef struct ferry_choice {
    size_t size;
    char device[32];
    char reason[256];
    int64_t slot_bytes; /* as in ferry_estimate */
    int64_t slots;
} ferry_choice;

FERRY_API ferry_status ferry_image_set_get_choice(const ferry_image_set *set, ferry_choice *choice);
FERRY_API ferry_status ferry_channelizer_get_choice(const ferry_channelizer *channelizer,
                                                    ferry_choice *choice);
FERRY_API ferry_status ferry_locator_get_choice(const ferry_locator *locator, ferry_choice *choice);
FERRY_API ferry_status ferry_tuner_get_choice(const ferry_tuner *tuner, ferry_choice *choice);

/* Chooses as an object would, for a caller who must know the device first. Any device but "auto"
 * is its own answer. The caller destroys `chosen`; `choice` may be NULL. */
FERRY_API ferry_status ferry_device_choose(ferry_device *device, const ferry_workload *workload,
                                           ferry_device **chosen, ferry_choice *choice);

FERRY_END_DECLS

#endif
