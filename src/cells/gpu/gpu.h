/* What the locator's jobs on a device that runs kernels have in common. */
#ifndef FY_CELLS_GPU_GPU_H
#define FY_CELLS_GPU_GPU_H

#include <ferry/pipeline.h>

#include "cells/locator.h"
#include "device/program.h"
#include "job/stream.h"

#define FY_SCAN_PER_ITEM 8

typedef enum fy_cells_program {
    FY_PROGRAM_ORDER,
    FY_PROGRAM_BOXES,
    FY_PROGRAM_CANDIDATES,
    FY_PROGRAM_LOCATE,
    FY_PROGRAMS,
} fy_cells_program;

enum {
    /* The locator. The last four are NULL where the host's copy has none. */
    FY_BUFFER_HEADER,
    FY_BUFFER_NODES,
    FY_BUFFER_SLOT_CELLS,
    FY_BUFFER_EXACT,
    FY_BUFFER_POINTS,
    FY_BUFFER_CORNERS,
    FY_BUFFER_STARTS,
    FY_BUFFER_TYPES,
    /* Scratch. Blocks share it, as their kernels run one after another. */
    FY_BUFFER_RANKS,     /* uint64 for each query */
    FY_BUFFER_ORDER,     /* uint32 */
    FY_BUFFER_COUNTS,    /* uint32 */
    FY_BUFFER_OFFSETS,   /* int64, and one more */
    FY_BUFFER_TILE_SUMS, /* int64 */
    FY_BUFFER_FLAG,      /* one uint32 */
    FY_BUFFERS,
};

typedef struct fy_cells_gpu {
    fy_cells_engine base;
    ferry_device *device; /* the locator's reference */
    int64_t group_size;
    pthread_mutex_t lock; /* one batch at a time has the rest */
    ferry_buffer *buffers[FY_BUFFERS];
    ferry_program *programs[FY_PROGRAMS]; /* each built on first use */
    ferry_queue *queue;                   /* for work that passes through no slot */
    fy_stream stream;
} fy_cells_gpu;

static inline fy_cells_gpu *fy_cells_gpu_of(const ferry_locator *locator)
{
    return (fy_cells_gpu *)locator->engine;
}

/* The engine's queries. */
ferry_status fy_cells_gpu_find(const fy_request *request, ferry_hits *hits);
ferry_status fy_cells_gpu_find_resident(const fy_request *request, ferry_hits *hits);
ferry_status fy_cells_gpu_count(const fy_request *request, const ferry_array *counts);
ferry_status fy_cells_gpu_locate(const fy_request *request, const ferry_array outputs[FY_OUTPUTS]);

/* Some of a request's queries, on the device. */
typedef struct fy_gpu_rows {
    const fy_request *request;
    ferry_queue *queue;
    const ferry_buffer *buffer;
    struct row_layout at;
    const ferry_buffer *order; /* NULL if they are not sorted */
    int64_t first;
    int64_t count;
} fy_gpu_rows;

/* A request's way through the pipeline, a block of queries at a time. */
typedef struct fy_gpu_stream {
    const fy_request *request;
    fy_cells_program program;
    int64_t first;  /* the query to start from */
    bool downloads; /* whether `compute` leaves anything in the block */
    /* How many queries from `first`, at least 1, make the next block. If NULL, it is `most`. */
    int64_t (*cut)(void *context, int64_t first, int64_t most);
    /* Runs on the pipeline's thread, with the rows sorted. */
    ferry_status (*compute)(void *context, const fy_gpu_rows *rows, ferry_block *block);
    ferry_status (*collect)(void *context, int64_t first, int64_t count, const ferry_slot *result);
    void *context;
} fy_gpu_stream;

/* The most bytes that a block's result may have for each of its queries, apart from ids. */
#define FY_RESULT_ROW_BYTES 160

/* Takes the lock for one stream. */
ferry_status fy_cells_gpu_stream_run_alone(const fy_gpu_stream *stream);

/* For the rest, the caller holds it. */

/* Builds `program`, and the one that sorts and scans, if that is still to do. */
ferry_status fy_cells_gpu_prepare(fy_cells_gpu *gpu, fy_cells_program program);
ferry_status fy_cells_gpu_reserve_scratch(fy_cells_gpu *gpu, int64_t rows);
ferry_status fy_cells_gpu_stream_run(const fy_gpu_stream *stream);

/* Sets rows->order, using the scratch buffers, unless the rows make only one work-group. */
ferry_status fy_cells_gpu_sort_rows(fy_gpu_rows *rows);

/* Turns the first `count` of FY_BUFFER_COUNTS into count + 1 offsets. */
ferry_status fy_cells_gpu_scan(const fy_cells_gpu *gpu, ferry_queue *queue, int64_t count,
                               ferry_buffer *offsets);

/* Where the rows of a resident view are, from `first` on. */
struct row_layout fy_cells_row_layout(const ferry_array *view, int64_t first);

static inline int64_t fy_gpu_groups(const fy_cells_gpu *gpu, int64_t items)
{
    return (items + gpu->group_size - 1) / gpu->group_size;
}

static inline ferry_argument fy_row_layout_argument(const struct row_layout *at)
{
    return (ferry_argument){.value = at, .bytes = sizeof *at};
}

#endif
