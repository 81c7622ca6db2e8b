/* Compiles only if Ferry's declarations of CUDA and NVRTC agree with NVIDIA's. */
#include <cuda.h>
#include <nvrtc.h>

#define FY_CUDA_VENDOR_TYPES
#include "device/cuda/api.h"

#include "same.h"

FY_CUDA_CONSTANTS(SAME_VALUE)
FY_CUDA_FUNCTIONS(SAME_FUNCTION)
FY_CUDA_LATER_FUNCTIONS(SAME_FUNCTION)
FY_NVRTC_FUNCTIONS(SAME_FUNCTION)

SAME_TYPE(CUresult, unsigned)
SAME_TYPE(CUdevice_attribute, unsigned)
SAME_TYPE(CUfunction_attribute, unsigned)
SAME_TYPE(CUpointer_attribute, unsigned)
SAME_TYPE(nvrtcResult, unsigned)
