/* What a job tells the cost model about itself.
 *
 * A job counts the units of each kind of work in a call: terms, windows, taps, hits. A call's
 * compute time is the sum of each count times that unit's cost on the device, and the costs are
 * fitted to the times of the job's probes. So the counts must follow the job's code, but no speed
 * is ever assumed.
 */
#ifndef FY_MODEL_H
#define FY_MODEL_H

#include <ferry/plan.h>

#define FY_MAX_JOBS 4
#define FY_MAX_COSTS 24
#define FY_MAX_PLANNED_SLOTS 8

/* Every job's costs start with these. */
enum {
    FY_COST_COMPILE, /* compiling its kernels */
    FY_COST_PREPARE, /* loading them, and whatever else makes a small first call slow */
    FY_COST_BUILD,   /* one unit of making the object, on the host */
    FY_COST_CALL,    /* a call with next to nothing in it, which each block also pays */
    FY_OWN_COSTS,
};

/* A device's measurements, and the limits that decide what it can run. */
typedef struct fy_record {
    ferry_device_profile device;
    /* A large copy between the caller's memory and pinned memory, on the thread pool: its rate, and
     * what it takes besides. A small one has the device's host_copy_rate. */
    double staging_rate;
    double staging_seconds;
    int64_t memory_bytes;
    int64_t max_buffer_bytes;
    int64_t max_local_bytes;
    bool runs_kernels;
    bool has_float64;
    bool measured[FY_MAX_JOBS]; /* these two are indexed by ferry_job - 1 */
    double costs[FY_MAX_JOBS][FY_MAX_COSTS];
} fy_record;

typedef struct fy_demand {
    const char *problem;        /* why the device cannot do it at all; else NULL */
    double units[FY_MAX_COSTS]; /* of the build; and of one call, less its first FY_COST_CALL */
    double resident_bytes;
    double largest_buffer_bytes; /* of those */
    double upload_bytes;         /* in one call, unless the workload is resident */
    double download_bytes;
    /* What is uploaded to make the resident data, if the device builds the rest; else 0. */
    double setup_bytes;
    bool in_one_piece; /* a call is not cut into blocks, so its kernels overlap no copy */
} fy_demand;

static inline double fy_setup_bytes(const fy_demand *demand)
{
    return demand->setup_bytes > 0 ? demand->setup_bytes : demand->resident_bytes;
}

typedef struct fy_cost {
    const char *name; /* NULL past the last */
    /* Seconds on one core of an ordinary processor. It only tells a job that is too short to repay
     * any measuring, and never chooses between devices. */
    double guess;
} fy_cost;

/* A run on generated data. Its state starts as `state_bytes` of zeroes, and is ended whatever
 * fails. Only `create` and `call` are timed; between them, `stage` makes each call's arrays. */
typedef struct fy_job_trial {
    size_t state_bytes;
    ferry_status (*generate)(void *state, const ferry_workload *workload);
    ferry_status (*create)(void *state, const ferry_workload *workload, ferry_device *device,
                           ferry_device **placed);
    ferry_status (*stage)(void *state, const ferry_workload *workload, ferry_device *placed);
    ferry_status (*call)(void *state, const ferry_workload *workload);
    void (*end)(void *state);
} fy_job_trial;

typedef struct fy_job_model {
    ferry_job job;
    const char *name;
    bool streams; /* whether its input can arrive live, at a workload's rate */
    fy_cost costs[FY_MAX_COSTS];

    /* Checks the job's own fields, none of which is negative, and writes out their defaults. */
    ferry_status (*complete)(ferry_workload *workload);
    /* `demand` starts as zeroes. */
    void (*demand)(const ferry_workload *workload, const fy_record *device, fy_demand *demand);

    /* The offsets of two int64_t fields: the one that makes a call longer, and the one in which
     * the break-even point is counted. */
    size_t length_field;
    size_t reuse_field;
    /* Ends the sentence "cuda:0 wins from ...", given the break-even point. */
    void (*phrase)(const ferry_workload *workload, int64_t break_even, char *text, size_t capacity);

    /* Each is lengthened until it can be timed, except the first, which stands for FY_COST_CALL. */
    const ferry_workload *probes;
    int64_t probe_count;
    const fy_job_trial *trial;
} fy_job_model;

static inline int fy_cost_count(const fy_job_model *model)
{
    int count = 0;
    while (count < FY_MAX_COSTS && model->costs[count].name)
        count++;
    return count;
}

static inline int64_t *fy_workload_field(ferry_workload *workload, size_t offset)
{
    return (int64_t *)((char *)workload + offset);
}

/* Copies a caller's workload, which may be NULL, and checks what is the same for every job. */
ferry_status fy_workload_read(const fy_job_model *model, const ferry_workload *given,
                              ferry_workload *workload);

/* The device for a new object, which ends its reference with ferry_device_destroy. `requested` may
 * be NULL or "auto". `hint` is from fy_workload_read, with all that the object knows filled in. */
ferry_status fy_place(ferry_device *requested, const fy_job_model *model,
                      const ferry_workload *hint, ferry_device **device, ferry_choice *choice);

/* "st", "nd", "rd" or "th". */
const char *fy_ordinal_suffix(int64_t number);

#endif
