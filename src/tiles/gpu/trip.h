/* One trip of a set's images through a GPU, block by block. */
#ifndef FY_TILES_GPU_TRIP_H
#define FY_TILES_GPU_TRIP_H

#include "tiles/gpu/batch.h"
#include "tiles/gpu/blocks.h"
#include "tiles/gpu/workspace.h"

/* A block, from its sending until its results have been received. */
typedef struct fy_parcel {
    fy_tiles_block block;
    /* For the task's own use. */
    ferry_buffer *results;
    void *host_results;
    int64_t read_count;
    int64_t held_bytes; /* of the call's memory */
} fy_parcel;

/* What a trip is for. */
typedef struct fy_trip_task {
    /* Gets ready for a block whose pixels may not be on the device yet. Gives FERRY_AGAIN for one
     * that needs too much memory, unless it `is_least`; a smaller one then follows. */
    ferry_status (*prepare)(void *context, const fy_tiles_block *block, bool is_least);
    /* Queues that block's work on `call`. */
    ferry_status (*send)(void *context, fy_call *call, fy_parcel *parcel);
    /* May be NULL. Follows once what `send` read is on the host. */
    ferry_status (*receive)(void *context, fy_call *call, const fy_parcel *parcel);
    void *context;
    double host_bytes; /* of the results that come down */
    bool whole_images; /* no block may hold only a part of one */
} fy_trip_task;

typedef struct fy_tiles_trip {
    fy_workspace *space;
    const ferry_image_set *set;
    const fy_image_list *images;
    fy_gpu_batch *batches;
    int64_t batch_count;
    const ferry_progress *progress;
    double shares[2]; /* of the whole call's work that are done before and after this trip */
} fy_tiles_trip;

ferry_status fy_tiles_gpu_trip_run(const fy_tiles_trip *trip, const fy_trip_task *task);

/* The tasks, for the batches of a job, which are on the device already. */
ferry_status fy_tiles_gpu_write_maps(const fy_tiles_trip *trip, const fy_tiles_job *job);
ferry_status fy_tiles_gpu_find_matches(const fy_tiles_trip *trip, const fy_tiles_job *job);

/* This one makes its own trip. */
ferry_status fy_tiles_gpu_run_pairs(fy_workspace *space, const fy_tiles_pairs *pairs);

#endif
