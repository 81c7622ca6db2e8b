/* Asynchronous copies and fills. They touch their memory only when their stream gets to them. */
#include <string.h>

#include "driver.h"

typedef struct transfer {
    void *target;
    const void *source; /* NULL for a fill */
    size_t bytes;
    unsigned char value;
} transfer;

static void run_transfer(void *work)
{
    const transfer *job = work;
    if (job->source)
        memcpy(job->target, job->source, job->bytes);
    else
        memset(job->target, job->value, job->bytes);
}

static CUresult enqueue_transfer(CUstream stream, transfer job)
{
    enqueue(stream, run_transfer, memcpy(allocate(sizeof job), &job, sizeof job));
    return SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void *source, size_t bytes, CUstream stream)
{
    IN_CONTEXT();
    require_pinned(source, bytes);
    return enqueue_transfer(stream, (transfer){storage_of(target, bytes), source, bytes, 0});
}

CUresult cuMemcpyDtoHAsync(void *target, CUdeviceptr source, size_t bytes, CUstream stream)
{
    IN_CONTEXT();
    require_pinned(target, bytes);
    return enqueue_transfer(stream, (transfer){target, storage_of(source, bytes), bytes, 0});
}

static char *storage_of_row(const struct fy_cuda_rows_side *side, size_t row, size_t bytes)
{
    size_t offset = (side->y + row) * side->pitch + side->x;
    if (side->memory_type == FY_CU_MEMORYTYPE_DEVICE)
        return storage_of(side->device + offset, bytes);
    require_pinned((char *)side->host + offset, bytes);
    return (char *)side->host + offset;
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    IN_CONTEXT();
    size_t bytes = copy->row_bytes;
    for (int side = 0; side < 2; side++) {
        size_t pitch = side ? copy->target.pitch : copy->source.pitch;
        if (pitch < bytes || pitch > INT32_MAX)
            return INVALID_VALUE;
    }
    for (size_t row = 0; row < copy->count; row++)
        enqueue_transfer(stream, (transfer){storage_of_row(&copy->target, row, bytes),
                                            storage_of_row(&copy->source, row, bytes), bytes, 0});
    return SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream)
{
    IN_CONTEXT();
    return enqueue_transfer(
        stream, (transfer){storage_of(target, bytes), storage_of(source, bytes), bytes, 0});
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t bytes, CUstream stream)
{
    IN_CONTEXT();
    return enqueue_transfer(stream, (transfer){storage_of(target, bytes), NULL, bytes, value});
}
