/* One slot of the ring: its memory on both sides, and its three steps on the device. */
#ifndef FY_SLOT_H
#define FY_SLOT_H

#include <ferry/pipeline.h>

#include "device/allocation.h"

/* Pinned memory and its twin on the device. On "cpu" they are the same bytes. */
typedef struct fy_mirror {
    fy_allocation *pinned;
    char *host;
    ferry_buffer *buffer;
} fy_mirror;

typedef enum fy_step {
    FY_UPLOAD,
    FY_COMPUTE,
    FY_DOWNLOAD,
    FY_STEPS
} fy_step;

typedef struct fy_slot {
    ferry_block block; /* first, so that a block leads back to its slot */
    ferry_device *device;
    fy_mirror input; /* the history, then the data, which is what is aligned */
    fy_mirror output;
    fy_fence *done[FY_STEPS];
} fy_slot;

/* `slot` starts as zeroes, and is to be cleared whether or not this succeeds. */
ferry_status fy_slot_init(fy_slot *slot, ferry_device *device,
                          const ferry_pipeline_options *options);
void fy_slot_clear(fy_slot *slot);

/* Each puts its step on that step's queue, behind the step before, and does not wait. */
ferry_status fy_slot_upload(fy_slot *slot, ferry_queue *queue, int64_t bytes);
ferry_status fy_slot_compute(fy_slot *slot, ferry_queue *queue, ferry_stage stage, void *user);
ferry_status fy_slot_download(fy_slot *slot, ferry_queue *queue);

#endif
