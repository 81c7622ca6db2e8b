/* Sorting a job's queries into batches, and choosing each one's method. */
#ifndef FY_TILES_GPU_BATCHING_H
#define FY_TILES_GPU_BATCHING_H

#include "tiles/gpu/batch.h"

typedef struct fy_gpu_batches {
    fy_gpu_batch *items;
    int64_t count;
    int32_t members[FY_TILES_JOB_QUERIES];
} fy_gpu_batches;

/* No batch's constants take more than `most_bytes`, unless one query's do. The caller frees the
 * items, even if this fails. */
ferry_status fy_tiles_gpu_batch_queries(const fy_tiles_job *job, int64_t most_bytes,
                                        fy_gpu_batches *batches);

/* Writes a batch's constants, `offset` bytes into `constants`. */
void fy_tiles_gpu_batch_write(const fy_tiles_job *job, fy_gpu_batch *batch, int64_t offset,
                              char *constants);

/* Fails unless the device can run the kernels for this query. */
ferry_status fy_tiles_gpu_require_device(const ferry_device_info *info, const fy_query *query);

#endif
