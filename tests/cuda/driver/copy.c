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
