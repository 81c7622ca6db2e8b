/* Compiles only if Ferry's declarations of OpenCL agree with Khronos's. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "device/opencl/api.h"

#include "same.h"

#define SAME_CL_VALUE(name, value) SAME_VALUE(CL_##name, value)
FY_OPENCL_CONSTANTS(SAME_CL_VALUE)
FY_OPENCL_FUNCTIONS(SAME_FUNCTION)
