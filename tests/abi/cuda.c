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

#define SAME_PLACE(theirs, ours) \
    _Static_assert(offsetof(CUDA_MEMCPY2D, theirs) == offsetof(struct fy_cuda_rows, ours), #theirs);

SAME_PLACE(srcMemoryType, source.memory_type)
SAME_PLACE(srcHost, source.host)
SAME_PLACE(srcDevice, source.device)
SAME_PLACE(srcPitch, source.pitch)
SAME_PLACE(dstXInBytes, target.x)
SAME_PLACE(dstPitch, target.pitch)
SAME_PLACE(WidthInBytes, row_bytes)
SAME_PLACE(Height, count)
SAME_VALUE(sizeof(CUDA_MEMCPY2D), sizeof(struct fy_cuda_rows))
