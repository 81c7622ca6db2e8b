/* The part of OpenCL 1.2 that Ferry calls, so that it builds without the SDK.
 * tests/abi/opencl.c checks the two lists against Khronos's header. */
#ifndef FY_OPENCL_API_H
#define FY_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_ulong;
typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;

/* clang-format off */
#define FY_OPENCL_CONSTANTS(X) \
    X(SUCCESS, 0) \
    X(MEM_OBJECT_ALLOCATION_FAILURE, -4) \
    X(OUT_OF_RESOURCES, -5) \
    X(OUT_OF_HOST_MEMORY, -6) \
    X(BUILD_PROGRAM_FAILURE, -11) \
    X(MAP_FAILURE, -12) \
    X(INVALID_KERNEL_NAME, -46) \
    X(INVALID_WORK_GROUP_SIZE, -54) \
    X(INVALID_WORK_ITEM_SIZE, -55) \
    X(INVALID_BUFFER_SIZE, -61) \
    X(COMPLETE, 0) \
    X(PLATFORM_NAME, 0x0902) \
    X(DEVICE_TYPE_CPU, 2) \
    X(DEVICE_TYPE_GPU, 4) \
    X(DEVICE_TYPE_ACCELERATOR, 8) \
    X(DEVICE_TYPE, 0x1000) \
    X(DEVICE_MAX_COMPUTE_UNITS, 0x1002) \
    X(DEVICE_MAX_WORK_GROUP_SIZE, 0x1004) \
    X(DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010) \
    X(DEVICE_GLOBAL_MEM_SIZE, 0x101F) \
    X(DEVICE_LOCAL_MEM_SIZE, 0x1023) \
    X(DEVICE_ENDIAN_LITTLE, 0x1026) \
    X(DEVICE_COMPILER_AVAILABLE, 0x1028) \
    X(DEVICE_NAME, 0x102B) \
    X(DRIVER_VERSION, 0x102D) \
    X(DEVICE_VERSION, 0x102F) \
    X(DEVICE_DOUBLE_FP_CONFIG, 0x1032) \
    X(DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, 0x4000) \
    X(DEVICE_COMPUTE_CAPABILITY_MINOR_NV, 0x4001) \
    X(CONTEXT_PLATFORM, 0x1084) \
    X(QUEUE_CONTEXT, 0x1090) \
    X(QUEUE_PROPERTIES, 0x1093) \
    X(QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 1) \
    X(QUEUE_PROFILING_ENABLE, 2) \
    X(MEM_READ_WRITE, 1) \
    X(MEM_ALLOC_HOST_PTR, 16) \
    X(MEM_SIZE, 0x1102) \
    X(MEM_HOST_PTR, 0x1103) \
    X(MEM_CONTEXT, 0x1106) \
    X(MAP_READ, 1) \
    X(MAP_WRITE, 2) \
    X(PROGRAM_BINARY_SIZES, 0x1165) \
    X(PROGRAM_BINARIES, 0x1166) \
    X(PROGRAM_BUILD_LOG, 0x1183) \
    X(KERNEL_NUM_ARGS, 0x1191) \
    X(KERNEL_WORK_GROUP_SIZE, 0x11B0) \
    X(KERNEL_COMPILE_WORK_GROUP_SIZE, 0x11B1) \
    X(KERNEL_LOCAL_MEM_SIZE, 0x11B2) \
    X(EVENT_COMMAND_EXECUTION_STATUS, 0x11D3) \
    X(PROFILING_COMMAND_END, 0x1283)

#define FY_OPENCL_QUERY cl_uint, size_t, void *, size_t *
#define FY_OPENCL_RECTANGLE const size_t *, const size_t *, const size_t *, \
    size_t, size_t, size_t, size_t
#define FY_OPENCL_EVENTS cl_uint, const cl_event *, cl_event *

#define FY_OPENCL_FUNCTIONS(X) \
    X(cl_int, clGetPlatformIDs, (cl_uint, cl_platform_id *, cl_uint *)) \
    X(cl_int, clGetPlatformInfo, (cl_platform_id, FY_OPENCL_QUERY)) \
    X(cl_int, clGetDeviceIDs, (cl_platform_id, cl_ulong, cl_uint, cl_device_id *, cl_uint *)) \
    X(cl_int, clGetDeviceInfo, (cl_device_id, FY_OPENCL_QUERY)) \
    X(cl_context, clCreateContext, (const intptr_t *, cl_uint, const cl_device_id *, \
        void (*)(const char *, const void *, size_t, void *), void *, cl_int *)) \
    X(cl_command_queue, clCreateCommandQueue, (cl_context, cl_device_id, cl_ulong, cl_int *)) \
    X(cl_int, clGetCommandQueueInfo, (cl_command_queue, FY_OPENCL_QUERY)) \
    X(cl_int, clReleaseCommandQueue, (cl_command_queue)) \
    X(cl_int, clFlush, (cl_command_queue)) \
    X(cl_int, clFinish, (cl_command_queue)) \
    X(cl_mem, clCreateBuffer, (cl_context, cl_ulong, size_t, void *, cl_int *)) \
    X(cl_int, clGetMemObjectInfo, (cl_mem, FY_OPENCL_QUERY)) \
    X(cl_int, clReleaseMemObject, (cl_mem)) \
    X(void *, clEnqueueMapBuffer, (cl_command_queue, cl_mem, cl_uint, cl_ulong, size_t, size_t, \
        FY_OPENCL_EVENTS, cl_int *)) \
    X(cl_int, clEnqueueUnmapMemObject, (cl_command_queue, cl_mem, void *, FY_OPENCL_EVENTS)) \
    X(cl_int, clEnqueueWriteBuffer, (cl_command_queue, cl_mem, cl_uint, size_t, size_t, \
        const void *, FY_OPENCL_EVENTS)) \
    X(cl_int, clEnqueueReadBuffer, (cl_command_queue, cl_mem, cl_uint, size_t, size_t, void *, \
        FY_OPENCL_EVENTS)) \
    X(cl_int, clEnqueueWriteBufferRect, (cl_command_queue, cl_mem, cl_uint, FY_OPENCL_RECTANGLE, \
        const void *, FY_OPENCL_EVENTS)) \
    X(cl_int, clEnqueueReadBufferRect, (cl_command_queue, cl_mem, cl_uint, FY_OPENCL_RECTANGLE, \
        void *, FY_OPENCL_EVENTS)) \
    X(cl_int, clEnqueueCopyBuffer, (cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t, \
        FY_OPENCL_EVENTS)) \
    X(cl_int, clEnqueueFillBuffer, (cl_command_queue, cl_mem, const void *, size_t, size_t, \
        size_t, FY_OPENCL_EVENTS)) \
    X(cl_int, clEnqueueMarkerWithWaitList, (cl_command_queue, FY_OPENCL_EVENTS)) \
    X(cl_int, clEnqueueBarrierWithWaitList, (cl_command_queue, FY_OPENCL_EVENTS)) \
    X(cl_int, clWaitForEvents, (cl_uint, const cl_event *)) \
    X(cl_int, clGetEventInfo, (cl_event, FY_OPENCL_QUERY)) \
    X(cl_int, clGetEventProfilingInfo, (cl_event, FY_OPENCL_QUERY)) \
    X(cl_int, clReleaseEvent, (cl_event)) \
    X(cl_program, clCreateProgramWithSource, (cl_context, cl_uint, const char **, const size_t *, \
        cl_int *)) \
    X(cl_program, clCreateProgramWithBinary, (cl_context, cl_uint, const cl_device_id *, \
        const size_t *, const unsigned char **, cl_int *, cl_int *)) \
    X(cl_int, clBuildProgram, (cl_program, cl_uint, const cl_device_id *, const char *, \
        void (*)(cl_program, void *), void *)) \
    X(cl_int, clGetProgramInfo, (cl_program, FY_OPENCL_QUERY)) \
    X(cl_int, clGetProgramBuildInfo, (cl_program, cl_device_id, FY_OPENCL_QUERY)) \
    X(cl_int, clReleaseProgram, (cl_program)) \
    X(cl_kernel, clCreateKernel, (cl_program, const char *, cl_int *)) \
    X(cl_int, clGetKernelInfo, (cl_kernel, FY_OPENCL_QUERY)) \
    X(cl_int, clGetKernelWorkGroupInfo, (cl_kernel, cl_device_id, FY_OPENCL_QUERY)) \
    X(cl_int, clSetKernelArg, (cl_kernel, cl_uint, size_t, const void *)) \
    X(cl_int, clEnqueueNDRangeKernel, (cl_command_queue, cl_kernel, cl_uint, const size_t *, \
        const size_t *, const size_t *, FY_OPENCL_EVENTS)) \
    X(cl_int, clCreateKernelsInProgram, (cl_program, cl_uint, cl_kernel *, cl_uint *)) \
    X(cl_int, clReleaseKernel, (cl_kernel))
/* clang-format on */

#define FY_OPENCL_ENUMERATOR(name, value) FY_CL_##name = (value),
enum {
    FY_OPENCL_CONSTANTS(FY_OPENCL_ENUMERATOR)
};

#endif
