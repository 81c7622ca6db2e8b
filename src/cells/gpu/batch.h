/* What every batch on a device does: take the queries a block at a time, bring them to the device
 * if they are on the host, and sort them if they are many. */
#ifndef FY_CELLS_GPU_BATCH_H
#define FY_CELLS_GPU_BATCH_H

#include "cells/gpu/gpu.h"

typedef struct fy_gpu_block {
    fy_call call; /* each block is one */
    const fy_request *request;
    fy_cells_gpu *gpu;
    const fy_kernels *kernels;
    int64_t first;
    int64_t count;
    ferry_array queries; /* the block's own, resident */
    ferry_buffer *order; /* NULL if they are taken as they come */
} fy_gpu_block;

typedef struct fy_gpu_batch {
    const fy_request *request;
    fy_cells_program program;
    /* The most that a query takes of any one buffer. Blocks are cut by this, and are otherwise as
     * large as they can be, since the denser the queries are, the more nodes they share. */
    int64_t row_bytes;
    ferry_status (*run)(void *context, fy_gpu_block *block);
    void *context;
} fy_gpu_batch;

/* Reports progress after each block. */
ferry_status fy_cells_gpu_batch_run(const fy_gpu_batch *batch);

/* The block's rows of an array with one for each query, as a resident view. */
ferry_status fy_cells_gpu_block_input(fy_gpu_block *block, const ferry_array *array,
                                      ferry_array *resident);
ferry_status fy_cells_gpu_block_output(fy_gpu_block *block, const ferry_array *array,
                                       ferry_array *resident);

/* Enough queries to keep all of the device busy. */
static inline int64_t fy_full_batch(const ferry_device *device)
{
    return 1024 * fy_max(device->info.compute_units, 1);
}

static inline struct batch fy_batch_of(const fy_gpu_block *block)
{
    return (struct batch){fy_row_layout_of(&block->queries), block->request->margin,
                          (uint32_t)block->count, block->request->shape};
}

/* A block's queries, as a pointer and a struct batch. */
#define FY_QUERIES(block) \
    FERRY_BUFFER((block)->queries.buffer), FY_STRUCT(struct batch, fy_batch_of(block))

#endif
