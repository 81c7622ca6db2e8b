/* Finding, describing and opening OpenCL's devices. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "device/opencl/opencl.h"

enum {
    MAX_PLATFORMS = 16,
    TEXT_BYTES = 1024
};

static fy_context devices[FY_MAX_BACKEND_DEVICES];
static int64_t device_count;
static fy_failure discovery;

static ferry_status ask_text(cl_device_id device, cl_uint what, char text[TEXT_BYTES])
{
    return CL(clGetDeviceInfo, device, what, TEXT_BYTES, text, NULL);
}

/* A number of 4 or 8 bytes. The host is little-endian. */
static ferry_status ask_number(cl_device_id device, cl_uint what, int64_t *number)
{
    *number = 0;
    return CL(clGetDeviceInfo, device, what, sizeof *number, number, NULL);
}

static void add_devices(cl_platform_id platform, bool gpus)
{
    cl_device_id found[FY_MAX_BACKEND_DEVICES];
    cl_uint count = 0;
    cl_ulong types = FY_CL_DEVICE_TYPE_CPU | FY_CL_DEVICE_TYPE_GPU | FY_CL_DEVICE_TYPE_ACCELERATOR;
    if (fy_cl.clGetDeviceIDs(platform, types, FY_MAX_BACKEND_DEVICES, found, &count) !=
        FY_CL_SUCCESS)
        return;
    for (int64_t i = 0;
         i < fy_min(count, FY_MAX_BACKEND_DEVICES) && device_count < FY_MAX_BACKEND_DEVICES; i++) {
        int64_t type;
        if (ask_number(found[i], FY_CL_DEVICE_TYPE, &type) == FERRY_OK &&
            !(type & FY_CL_DEVICE_TYPE_CPU) == gpus)
            devices[device_count++] =
                (fy_context){.platform = platform, .device = found[i], .is_gpu = gpus};
    }
}

static ferry_status explain_absence(void)
{
    void *nvidia = dlopen("libnvidia-opencl.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!nvidia)
        return FY_FAIL(FERRY_ERROR_UNAVAILABLE,
                       "no OpenCL driver offers a device; install your GPU's, or pocl-opencl-icd");
    dlclose(nvidia);
    return FY_FAIL(FERRY_ERROR_UNAVAILABLE,
                   "NVIDIA's OpenCL driver is installed but offers no device; in a container, "
                   "write libnvidia-opencl.so.1 into /etc/OpenCL/vendors/nvidia.icd");
}

static ferry_status find_devices(void)
{
    FY_TRY(fy_opencl_load());
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (fy_cl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != FY_CL_SUCCESS)
        count = 0;
    for (int gpus = 1; gpus >= 0; gpus--)
        for (int64_t i = 0; i < fy_min(count, MAX_PLATFORMS); i++)
            add_devices(platforms[i], gpus);
    return device_count > 0 ? FERRY_OK : explain_absence();
}

static void discover(void)
{
    fy_failure_capture(&discovery, find_devices());
}

ferry_status fy_opencl_count(int64_t *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, discover);
    *count = device_count;
    return discovery.status == FERRY_OK ? FERRY_OK : fy_failure_raise(&discovery);
}

static ferry_status check_usable(cl_device_id device)
{
    char version[TEXT_BYTES];
    int64_t has_compiler;
    int64_t is_little_endian;
    FY_TRY(ask_text(device, FY_CL_DEVICE_VERSION, version));
    FY_TRY(ask_number(device, FY_CL_DEVICE_COMPILER_AVAILABLE, &has_compiler));
    FY_TRY(ask_number(device, FY_CL_DEVICE_ENDIAN_LITTLE, &is_little_endian));
    if (!strncmp(version, "OpenCL 1.0", 10) || !strncmp(version, "OpenCL 1.1", 10))
        return FY_FAIL(FERRY_ERROR_UNAVAILABLE, "it has %s, and Ferry needs 1.2", version);
    if (!has_compiler)
        return FY_FAIL(FERRY_ERROR_UNAVAILABLE, "its driver has no compiler");
    return is_little_endian ? FERRY_OK : FY_FAIL(FERRY_ERROR_UNAVAILABLE, "it is big-endian");
}

/* Only NVIDIA's cards answer these questions. */
static int64_t compute_capability(cl_device_id device)
{
    int64_t major;
    int64_t minor;
    if (ask_number(device, FY_CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, &major) != FERRY_OK ||
        ask_number(device, FY_CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, &minor) != FERRY_OK)
        return 0;
    return 10 * major + minor;
}

ferry_status fy_opencl_describe(int64_t index, ferry_device_info *info)
{
    cl_device_id device = devices[index].device;
    char name[TEXT_BYTES];
    char platform[TEXT_BYTES];
    char driver[TEXT_BYTES];
    FY_TRY(ask_text(device, FY_CL_DEVICE_NAME, name));
    FY_TRY(ask_text(device, FY_CL_DRIVER_VERSION, driver));
    FY_TRY(CL(clGetPlatformInfo, devices[index].platform, FY_CL_PLATFORM_NAME, TEXT_BYTES, platform,
              NULL));
    snprintf(info->description, sizeof info->description, "%.159s", name);
    snprintf(info->driver, sizeof info->driver, "%.79s %.79s", platform, driver);
    info->is_gpu = devices[index].is_gpu;
    FY_TRY(check_usable(device));

    int64_t float64_features;
    FY_TRY(ask_number(device, FY_CL_DEVICE_MAX_COMPUTE_UNITS, &info->compute_units));
    FY_TRY(ask_number(device, FY_CL_DEVICE_GLOBAL_MEM_SIZE, &info->memory_bytes));
    FY_TRY(ask_number(device, FY_CL_DEVICE_MAX_MEM_ALLOC_SIZE, &info->max_buffer_bytes));
    FY_TRY(ask_number(device, FY_CL_DEVICE_LOCAL_MEM_SIZE, &info->max_local_bytes));
    FY_TRY(ask_number(device, FY_CL_DEVICE_MAX_WORK_GROUP_SIZE, &info->max_group_size));
    FY_TRY(ask_number(device, FY_CL_DEVICE_DOUBLE_FP_CONFIG, &float64_features));
    info->has_float64 = float64_features != 0;
    info->compute_capability = compute_capability(device);
    /* NVIDIA's driver keeps a few bytes of each group's local memory for itself. */
    info->max_launch_local_bytes = info->max_local_bytes - (info->compute_capability ? 64 : 0);
    return FERRY_OK;
}

ferry_status fy_opencl_target(fy_context *context, char *text, size_t capacity)
{
    char name[TEXT_BYTES];
    char version[TEXT_BYTES];
    char driver[TEXT_BYTES];
    FY_TRY(ask_text(context->device, FY_CL_DEVICE_NAME, name));
    FY_TRY(ask_text(context->device, FY_CL_DEVICE_VERSION, version));
    FY_TRY(ask_text(context->device, FY_CL_DRIVER_VERSION, driver));
    snprintf(text, capacity, "%s; %s; %s", name, version, driver);
    return FERRY_OK;
}

static ferry_status connect(fy_context *context)
{
    cl_int error = FY_CL_SUCCESS;
    intptr_t properties[] = {FY_CL_CONTEXT_PLATFORM, (intptr_t)context->platform, 0};
    if (!context->native)
        context->native =
            fy_cl.clCreateContext(properties, 1, &context->device, NULL, NULL, &error);
    FY_TRY(fy_opencl_check(error, "clCreateContext"));
    if (!context->mapping_queue)
        context->mapping_queue =
            fy_cl.clCreateCommandQueue(context->native, context->device, 0, &error);
    return fy_opencl_check(error, "clCreateCommandQueue");
}

ferry_status fy_opencl_open(int64_t index, fy_context **context, void **native)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    ferry_status status = connect(&devices[index]);
    *context = &devices[index];
    *native = devices[index].native;
    pthread_mutex_unlock(&lock);
    return status;
}
