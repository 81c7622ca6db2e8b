/* What the launches of one call share. They all run in order on one queue, so each can reuse the
 * scratch memory of the one before. */
#ifndef FY_TILES_GPU_WORKSPACE_H
#define FY_TILES_GPU_WORKSPACE_H

#include "base/status.h"
#include "device/call.h"

typedef enum fy_scratch_kind {
    FY_SCRATCH_TABLES, /* a search's; see layout.cl */
    FY_SCRATCH_LISTS,  /* these two are for matches that stay on the device */
    FY_SCRATCH_FINALISTS,
    FY_SCRATCH_RECORDS, /* of pairs */
    FY_SCRATCH_MAP,     /* for the peaks of pairs, and for a search by FFT */
    FY_SCRATCH_ROOTS,   /* the rest are for the FFT */
    FY_SCRATCH_PLANES,
    FY_SCRATCH_FILTERS,
    FY_SCRATCH_KINDS
} fy_scratch_kind;

typedef struct fy_workspace {
    fy_call call;
    ferry_device *device;
    ferry_queue *queue;
    int64_t group_limit;     /* falls if a compiled kernel allows less than its device does */
    ferry_buffer *constants; /* the records of the queries in hand */
    ferry_buffer *scratch[FY_SCRATCH_KINDS];
    const struct fy_gpu_batch *filters_owner;
} fy_workspace;

/* As fy_call_begin and fy_call_end. */
ferry_status fy_tiles_gpu_begin(fy_workspace *space, ferry_device *device, ferry_queue *queue);
ferry_status fy_tiles_gpu_end(fy_workspace *space, ferry_status status);

/* Makes that scratch hold at least `bytes`. If it has to grow, its contents are dropped. */
ferry_status fy_tiles_gpu_reserve(fy_workspace *space, fy_scratch_kind kind, int64_t bytes);

/* Likewise, for a packed array of scores. */
ferry_status fy_tiles_gpu_reserve_map(fy_workspace *space, ferry_type type, const int64_t shape[3],
                                      ferry_array *map);

/* The most that a block may ask of each kind of working memory, if it can be made smaller. */
int64_t fy_tiles_gpu_room(const fy_workspace *space);

#endif
