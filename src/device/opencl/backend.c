/* OpenCL's memory and queues, and its table. */
#include <inttypes.h>

#include "base/memory.h"
#include "device/opencl/opencl.h"

static void opencl_close(fy_context *context)
{
    (void)context; /* it lasts as long as the process */
}

/* Drivers have several ways to say that there is no room, and none means that the device is lost.
 */
static ferry_status check_allocation(cl_int error, const char *function)
{
    if (error == FY_CL_OUT_OF_RESOURCES || error == FY_CL_MAP_FAILURE ||
        error == FY_CL_INVALID_BUFFER_SIZE)
        error = FY_CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return fy_opencl_check(error, function);
}

static ferry_status create_buffer(fy_context *context, cl_ulong flags, int64_t bytes, void **memory)
{
    cl_int error;
    *memory = fy_cl.clCreateBuffer(context->native, flags, bytes, NULL, &error);
    return check_allocation(error, "clCreateBuffer");
}

static ferry_status opencl_memory_create(fy_context *context, int64_t bytes, void **memory)
{
    return create_buffer(context, FY_CL_MEM_READ_WRITE, bytes, memory);
}

static void opencl_memory_destroy(fy_context *context, void *memory)
{
    (void)context;
    fy_cl.clReleaseMemObject(memory);
}

static ferry_status opencl_memory_check(fy_context *context, void *memory, int64_t bytes,
                                        uintptr_t *address)
{
    void *owner = NULL;
    size_t size = 0;
    /* Drivers align their own buffers, but may use a caller's host memory where it lies. */
    fy_cl.clGetMemObjectInfo(memory, FY_CL_MEM_HOST_PTR, sizeof *address, address, NULL);
    fy_cl.clGetMemObjectInfo(memory, FY_CL_MEM_CONTEXT, sizeof owner, &owner, NULL);
    fy_cl.clGetMemObjectInfo(memory, FY_CL_MEM_SIZE, sizeof size, &size, NULL);
    FY_REQUIRE(owner == context->native, "native is not a cl_mem of this device's context");
    FY_REQUIRE((size_t)bytes <= size, "native holds %zu bytes, not %" PRId64, size, bytes);
    return FERRY_OK;
}

/* OpenCL has no call that pins. Drivers pin a buffer that asks for host memory, and copy from its
 * mapping at the bus's full speed; so we keep one mapped, and never give it to a kernel. */
static ferry_status opencl_pinned_create(fy_context *context, int64_t bytes, fy_pinned *pinned)
{
    void *memory;
    bytes += FY_ALIGNMENT;
    FY_TRY(create_buffer(context, FY_CL_MEM_READ_WRITE | FY_CL_MEM_ALLOC_HOST_PTR, bytes, &memory));
    cl_int error;
    char *mapping =
        fy_cl.clEnqueueMapBuffer(context->mapping_queue, memory, true,
                                 FY_CL_MAP_READ | FY_CL_MAP_WRITE, 0, bytes, 0, NULL, NULL, &error);
    if (error == FY_CL_SUCCESS)
        *pinned = (fy_pinned){.host = mapping + (-(uintptr_t)mapping & (FY_ALIGNMENT - 1)),
                              .handle = memory,
                              .mapping = mapping};
    else
        fy_cl.clReleaseMemObject(memory);
    return check_allocation(error, "clEnqueueMapBuffer");
}

static void opencl_pinned_destroy(fy_context *context, const fy_pinned *pinned)
{
    fy_cl.clEnqueueUnmapMemObject(context->mapping_queue, pinned->handle, pinned->mapping, 0, NULL,
                                  NULL);
    fy_cl.clFinish(context->mapping_queue);
    fy_cl.clReleaseMemObject(pinned->handle);
}

static ferry_status create_queue(fy_context *context, cl_ulong properties, void **queue)
{
    cl_int error;
    *queue = fy_cl.clCreateCommandQueue(context->native, context->device, properties, &error);
    return fy_opencl_check(error, "clCreateCommandQueue");
}

static ferry_status opencl_queue_create(fy_context *context, void **queue)
{
    return create_queue(context, 0, queue);
}

static ferry_status opencl_timed_queue_create(fy_context *context, void **queue)
{
    return create_queue(context, FY_CL_QUEUE_PROFILING_ENABLE, queue);
}

static void opencl_queue_drain(fy_context *context, void *queue)
{
    (void)context;
    fy_cl.clFinish(queue);
}

static void opencl_queue_destroy(fy_context *context, void *queue)
{
    opencl_queue_drain(context, queue);
    fy_cl.clReleaseCommandQueue(queue);
}

static ferry_status opencl_queue_check(fy_context *context, void *queue)
{
    FY_REQUIRE(queue, "native is NULL");
    void *owner = NULL;
    cl_ulong properties = 0;
    fy_cl.clGetCommandQueueInfo(queue, FY_CL_QUEUE_CONTEXT, sizeof owner, &owner, NULL);
    fy_cl.clGetCommandQueueInfo(queue, FY_CL_QUEUE_PROPERTIES, sizeof properties, &properties,
                                NULL);
    FY_REQUIRE(owner == context->native &&
                   !(properties & FY_CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
               "native is not an in-order cl_command_queue of this device's context");
    return FERRY_OK;
}

static ferry_status opencl_upload(fy_context *context, void *queue, void *target, int64_t offset,
                                  const void *source, int64_t bytes)
{
    (void)context;
    return CL(clEnqueueWriteBuffer, queue, target, false, offset, bytes, source, 0, NULL, NULL);
}

static ferry_status opencl_download(fy_context *context, void *queue, void *source, int64_t offset,
                                    void *target, int64_t bytes)
{
    (void)context;
    return CL(clEnqueueReadBuffer, queue, source, false, offset, bytes, target, 0, NULL, NULL);
}

/* The arguments that the two directions share: both origins, the region, and the four pitches. */
#define RECTANGLE(rows)                                                                            \
    (size_t[]){(rows)->offset, 0, 0}, (size_t[]){0, 0, 0},                                         \
        (size_t[]){(rows)->row_bytes, (rows)->count, 1}, (rows)->row_bytes, 0, (rows)->host_pitch, \
        0

static ferry_status opencl_upload_rows(fy_context *context, void *queue, const fy_rows *rows)
{
    (void)context;
    return CL(clEnqueueWriteBufferRect, queue, rows->memory, false, RECTANGLE(rows), rows->host, 0,
              NULL, NULL);
}

static ferry_status opencl_download_rows(fy_context *context, void *queue, const fy_rows *rows)
{
    (void)context;
    return CL(clEnqueueReadBufferRect, queue, rows->memory, false, RECTANGLE(rows), rows->host, 0,
              NULL, NULL);
}

static ferry_status opencl_copy(fy_context *context, void *queue, void *target,
                                int64_t target_offset, void *source, int64_t source_offset,
                                int64_t bytes)
{
    (void)context;
    return CL(clEnqueueCopyBuffer, queue, source, target, source_offset, target_offset, bytes, 0,
              NULL, NULL);
}

static ferry_status opencl_fill(fy_context *context, void *queue, void *target, int64_t offset,
                                uint8_t value, int64_t bytes)
{
    (void)context;
    /* Drivers write one pattern at a time, so the widest that fits is the fastest. */
    uint8_t pattern[16];
    size_t width = sizeof pattern;
    while ((offset | bytes) % width != 0)
        width /= 2;
    for (size_t i = 0; i < width; i++)
        pattern[i] = value;
    return CL(clEnqueueFillBuffer, queue, target, pattern, width, offset, bytes, 0, NULL, NULL);
}

const fy_backend fy_opencl_backend = {
    .name = "opencl",
    .count = fy_opencl_count,
    .describe = fy_opencl_describe,
    .open = fy_opencl_open,
    .close = opencl_close,
    .memory_create = opencl_memory_create,
    .memory_destroy = opencl_memory_destroy,
    .memory_check = opencl_memory_check,
    .pinned_create = opencl_pinned_create,
    .pinned_destroy = opencl_pinned_destroy,
    .queue_create = opencl_queue_create,
    .queue_destroy = opencl_queue_destroy,
    .queue_drain = opencl_queue_drain,
    .queue_check = opencl_queue_check,
    .upload = opencl_upload,
    .download = opencl_download,
    .upload_rows = opencl_upload_rows,
    .download_rows = opencl_download_rows,
    .copy = opencl_copy,
    .fill = opencl_fill,
    .event_create = fy_opencl_event_create,
    .event_destroy = fy_opencl_event_destroy,
    .event_record = fy_opencl_event_record,
    .event_order = fy_opencl_event_order,
    .event_query = fy_opencl_event_query,
    .timed_queue_create = opencl_timed_queue_create,
    .timed_event_create = fy_opencl_event_create,
    .event_interval = fy_opencl_event_interval,
    .target = fy_opencl_target,
    .compile = fy_opencl_compile,
    .load = fy_opencl_load_binary,
    .module_destroy = fy_opencl_module_destroy,
    .module_group_limit = fy_opencl_module_group_limit,
    .kernel_create = fy_opencl_kernel_create,
    .kernel_destroy = fy_opencl_kernel_destroy,
    .launch = fy_opencl_launch,
};
