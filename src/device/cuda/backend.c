/* CUDA's memory, streams and events, and its table. */
#include <inttypes.h>
#include <string.h>

#include "device/cuda/cuda.h"

static CUdeviceptr address_of(const void *memory, int64_t offset)
{
    return (uintptr_t)memory + offset;
}

/* The current context belongs to the calling thread, and perhaps to another library on it. */
static ferry_status cuda_enter(fy_context *context)
{
    return CU(cuCtxPushCurrent, context->primary);
}

static void cuda_leave(fy_context *context)
{
    (void)context;
    CUcontext popped;
    fy_cu.cuCtxPopCurrent(&popped);
}

static ferry_status cuda_memory_create(fy_context *context, int64_t bytes, void **memory)
{
    (void)context;
    CUdeviceptr address;
    FY_TRY(CU(cuMemAlloc, &address, bytes));
    memcpy(memory, &address, sizeof *memory);
    return FERRY_OK;
}

static void cuda_memory_destroy(fy_context *context, void *memory)
{
    (void)context;
    fy_cu.cuMemFree(address_of(memory, 0));
}

static ferry_status cuda_memory_check(fy_context *context, void *memory, int64_t bytes,
                                      uintptr_t *pointer)
{
    CUdeviceptr address = address_of(memory, 0);
    *pointer = (uintptr_t)memory;
    int ordinal = -1;
    CUresult result =
        fy_cu.cuPointerGetAttribute(&ordinal, FY_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address);
    FY_REQUIRE(result == FY_CUDA_SUCCESS && ordinal == context->ordinal,
               "native does not point into this card's memory");

    /* Pools hand out parts of an allocation, so this can only catch a size that is far off. */
    CUdeviceptr start = 0;
    size_t size = 0;
    fy_cu.cuPointerGetAttribute(&start, FY_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address);
    fy_cu.cuPointerGetAttribute(&size, FY_CU_POINTER_ATTRIBUTE_RANGE_SIZE, address);
    FY_REQUIRE(!start || !size || (size_t)bytes <= start + size - address,
               "native holds %llu bytes, not %" PRId64, start + size - address, bytes);
    return FERRY_OK;
}

static ferry_status cuda_pinned_create(fy_context *context, int64_t bytes, fy_pinned *pinned)
{
    (void)context;
    void *host;
    FY_TRY(CU(cuMemHostAlloc, &host, bytes, 0));
    pinned->host = host;
    return FERRY_OK;
}

static void cuda_pinned_destroy(fy_context *context, const fy_pinned *pinned)
{
    (void)context;
    fy_cu.cuMemFreeHost(pinned->host);
}

/* The driver knows nothing of pageable memory, and refuses the question. */
static ferry_status cuda_pinned_check(fy_context *context, const void *host, int64_t bytes,
                                      bool *pinned)
{
    (void)context;
    CUdeviceptr address = address_of(host, 0);
    unsigned type = 0;
    CUdeviceptr start = 0;
    size_t size = 0;
    fy_cu.cuPointerGetAttribute(&type, FY_CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    if (type == FY_CU_MEMORYTYPE_HOST) {
        fy_cu.cuPointerGetAttribute(&start, FY_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address);
        fy_cu.cuPointerGetAttribute(&size, FY_CU_POINTER_ATTRIBUTE_RANGE_SIZE, address);
    }
    *pinned = start != 0 && start <= address && address + bytes <= start + size;
    return FERRY_OK;
}

/* Other streams would take turns with the default stream, on which other libraries work. */
static ferry_status cuda_queue_create(fy_context *context, void **queue)
{
    (void)context;
    CUstream stream;
    FY_TRY(CU(cuStreamCreate, &stream, FY_CU_STREAM_NON_BLOCKING));
    *queue = stream;
    return FERRY_OK;
}

static void cuda_queue_drain(fy_context *context, void *queue)
{
    (void)context;
    fy_cu.cuStreamSynchronize(queue);
}

static void cuda_queue_destroy(fy_context *context, void *queue)
{
    cuda_queue_drain(context, queue);
    fy_cu.cuStreamDestroy(queue);
}

static ferry_status cuda_queue_check(fy_context *context, void *queue)
{
    CUcontext owner = NULL;
    FY_REQUIRE(fy_cu.cuStreamGetCtx(queue, &owner) == FY_CUDA_SUCCESS && owner == context->primary,
               "native is not a stream of this card's primary context");
    return FERRY_OK;
}

static ferry_status cuda_queue_wait_all(fy_context *context, void *queue)
{
    if (!fy_cu.cuCtxRecordEvent)
        return fy_cuda_check(fy_cu.cuCtxSynchronize(), "cuCtxSynchronize");
    CUevent event;
    FY_TRY(CU(cuEventCreate, &event, FY_CU_EVENT_DISABLE_TIMING));
    ferry_status status = CU(cuCtxRecordEvent, context->primary, event);
    if (status == FERRY_OK)
        status = CU(cuStreamWaitEvent, queue, event, 0);
    fy_cu.cuEventDestroy(event);
    return status;
}

static ferry_status cuda_upload(fy_context *context, void *queue, void *target, int64_t offset,
                                const void *source, int64_t bytes)
{
    (void)context;
    return CU(cuMemcpyHtoDAsync, address_of(target, offset), source, bytes, queue);
}

static ferry_status cuda_download(fy_context *context, void *queue, void *source, int64_t offset,
                                  void *target, int64_t bytes)
{
    (void)context;
    return CU(cuMemcpyDtoHAsync, target, address_of(source, offset), bytes, queue);
}

static ferry_status move_rows(void *queue, const fy_rows *rows, bool up)
{
    struct fy_cuda_rows_side host = {
        .memory_type = FY_CU_MEMORYTYPE_HOST, .host = rows->host, .pitch = rows->host_pitch};
    struct fy_cuda_rows_side card = {.memory_type = FY_CU_MEMORYTYPE_DEVICE,
                                     .device = address_of(rows->memory, rows->offset),
                                     .pitch = rows->row_bytes};
    CUDA_MEMCPY2D copy = {up ? host : card, up ? card : host, rows->row_bytes, rows->count};
    return CU(cuMemcpy2DAsync, &copy, queue);
}

static ferry_status cuda_upload_rows(fy_context *context, void *queue, const fy_rows *rows)
{
    (void)context;
    return move_rows(queue, rows, true);
}

static ferry_status cuda_download_rows(fy_context *context, void *queue, const fy_rows *rows)
{
    (void)context;
    return move_rows(queue, rows, false);
}

static ferry_status cuda_copy(fy_context *context, void *queue, void *target, int64_t target_offset,
                              void *source, int64_t source_offset, int64_t bytes)
{
    (void)context;
    return CU(cuMemcpyDtoDAsync, address_of(target, target_offset),
              address_of(source, source_offset), bytes, queue);
}

static ferry_status cuda_fill(fy_context *context, void *queue, void *target, int64_t offset,
                              uint8_t value, int64_t bytes)
{
    (void)context;
    return CU(cuMemsetD8Async, address_of(target, offset), value, bytes, queue);
}

static ferry_status create_event(unsigned flags, void **event)
{
    CUevent made;
    FY_TRY(CU(cuEventCreate, &made, flags));
    *event = made;
    return FERRY_OK;
}

static ferry_status cuda_event_create(fy_context *context, void **event)
{
    (void)context;
    return create_event(FY_CU_EVENT_DISABLE_TIMING, event);
}

static ferry_status cuda_timed_event_create(fy_context *context, void **event)
{
    (void)context;
    return create_event(0, event);
}

static void cuda_event_destroy(fy_context *context, void *event)
{
    (void)context;
    fy_cu.cuEventDestroy(event);
}

static ferry_status cuda_event_record(fy_context *context, void *event, void *queue)
{
    (void)context;
    return CU(cuEventRecord, event, queue);
}

static ferry_status cuda_event_order(fy_context *context, void *event, void *waiting_queue)
{
    (void)context;
    return CU(cuStreamWaitEvent, waiting_queue, event, 0);
}

static ferry_status cuda_event_query(fy_context *context, void *event, bool *complete)
{
    (void)context;
    CUresult result = fy_cu.cuEventQuery(event);
    *complete = result == FY_CUDA_SUCCESS;
    return result == FY_CUDA_ERROR_NOT_READY ? FERRY_OK : fy_cuda_check(result, "cuEventQuery");
}

static ferry_status cuda_event_interval(fy_context *context, void *from, void *to, double *seconds)
{
    (void)context;
    float milliseconds;
    FY_TRY(CU(cuEventElapsedTime, &milliseconds, from, to));
    *seconds = 1e-3 * milliseconds;
    return FERRY_OK;
}

const fy_backend fy_cuda_backend = {
    .name = "cuda",
    .count = fy_cuda_count,
    .describe = fy_cuda_describe,
    .open = fy_cuda_open,
    .close = fy_cuda_close,
    .enter = cuda_enter,
    .leave = cuda_leave,
    .memory_create = cuda_memory_create,
    .memory_destroy = cuda_memory_destroy,
    .memory_check = cuda_memory_check,
    .pinned_create = cuda_pinned_create,
    .pinned_destroy = cuda_pinned_destroy,
    .pinned_check = cuda_pinned_check,
    .queue_create = cuda_queue_create,
    .queue_destroy = cuda_queue_destroy,
    .queue_drain = cuda_queue_drain,
    .queue_check = cuda_queue_check,
    .queue_wait_all = cuda_queue_wait_all,
    .upload = cuda_upload,
    .download = cuda_download,
    .upload_rows = cuda_upload_rows,
    .download_rows = cuda_download_rows,
    .copy = cuda_copy,
    .fill = cuda_fill,
    .event_create = cuda_event_create,
    .event_destroy = cuda_event_destroy,
    .event_record = cuda_event_record,
    .event_order = cuda_event_order,
    .event_query = cuda_event_query,
    .timed_queue_create = cuda_queue_create,
    .timed_event_create = cuda_timed_event_create,
    .event_interval = cuda_event_interval,
    .target = fy_cuda_target,
    .compile = fy_cuda_compile,
    .load = fy_cuda_load_binary,
    .module_destroy = fy_cuda_module_destroy,
    .kernel_create = fy_cuda_kernel_create,
    .kernel_destroy = fy_cuda_kernel_destroy,
    .launch = fy_cuda_launch,
};
