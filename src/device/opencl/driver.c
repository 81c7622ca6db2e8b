/* Loading OpenCL, and translating its errors. */
#include <dlfcn.h>

#include "base/checked.h"
#include "device/opencl/opencl.h"

struct fy_opencl_api fy_cl;

#define SYMBOL(result, name, parameters) FY_API_SYMBOL(fy_cl, name)

ferry_status fy_opencl_load(void)
{
    static const fy_symbol symbols[] = {FY_OPENCL_FUNCTIONS(SYMBOL)};
    /* An OpenCL that is already in the process comes first: that is how debuggers step in. */
    void *library = RTLD_DEFAULT;
    if (!dlsym(library, "clGetPlatformIDs")) {
        library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
        if (!library)
            return FY_FAIL(FERRY_ERROR_UNAVAILABLE,
                           "no OpenCL loader (%s); install ocl-icd-libopencl1 and a driver",
                           dlerror());
    }
    return fy_library_bind(library, "libOpenCL.so.1", dlsym, symbols, FY_COUNT(symbols));
}

ferry_status fy_opencl_check(cl_int error, const char *function)
{
    switch (error) {
    case FY_CL_SUCCESS:
        return FERRY_OK;
    case FY_CL_MEM_OBJECT_ALLOCATION_FAILURE:
        return FY_FAIL(FERRY_ERROR_MEMORY, "%s: the device is out of memory", function);
    case FY_CL_OUT_OF_HOST_MEMORY:
        return FY_FAIL(FERRY_ERROR_MEMORY, "%s: the host is out of memory", function);
    case FY_CL_OUT_OF_RESOURCES:
        return FY_FAIL(FERRY_ERROR_DEVICE,
                       "%s: the device is out of resources, or a kernel has faulted", function);
    default:
        return FY_FAIL(FERRY_ERROR_DEVICE, "%s failed with OpenCL error %d", function, error);
    }
}
