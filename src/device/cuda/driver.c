/* Loading CUDA's driver, and translating its errors. */
#include <dlfcn.h>

#include "base/checked.h"
#include "device/cuda/cuda.h"

struct fy_cuda_api fy_cu;

static const char library_name[] = "libcuda.so.1";

/* The only two that are found by their symbols. For most others, the plain symbol is an ancient
 * version with 32-bit sizes. */
static struct {
    CUresult (*cuInit)(unsigned);
    CUresult (*cuGetProcAddress)(const char *, void **, int, uint64_t);
} entry;

static void *find_at_version(void *version, const char *name)
{
    void *address = NULL;
    CUresult result = entry.cuGetProcAddress(name, &address, *(int *)version,
                                             FY_CU_GET_PROC_ADDRESS_LEGACY_STREAM);
    return result == FY_CUDA_SUCCESS ? address : NULL;
}

#define SYMBOL(result, name, parameters) FY_API_SYMBOL(fy_cu, name)

ferry_status fy_cuda_load(void)
{
    static const fy_symbol first[] = {FY_API_SYMBOL(entry, cuInit)
                                          FY_API_SYMBOL(entry, cuGetProcAddress)};
    static const fy_symbol required[] = {FY_CUDA_FUNCTIONS(SYMBOL)};
    static const fy_symbol optional[] = {FY_CUDA_LATER_FUNCTIONS(SYMBOL)};

    void *library = dlopen(library_name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return FY_FAIL(FERRY_ERROR_UNAVAILABLE, "no NVIDIA driver (%s)", dlerror());
    FY_TRY(fy_library_bind(library, library_name, dlsym, first, FY_COUNT(first)));

    CUresult started = entry.cuInit(0);
    if (started == FY_CUDA_ERROR_STUB_LIBRARY)
        return FY_FAIL(
            FERRY_ERROR_UNAVAILABLE,
            "%s is the toolkit's stub, not a driver; take its folder off LD_LIBRARY_PATH",
            library_name);
    if (started == FY_CUDA_ERROR_NO_DEVICE)
        return FY_FAIL(FERRY_ERROR_UNAVAILABLE,
                       "NVIDIA's driver sees no card; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    ferry_status bound = fy_library_bind(&(int){FY_CUDA_VERSION}, library_name, find_at_version,
                                         required, FY_COUNT(required));
    if (fy_cuda_check(started, "cuInit") != FERRY_OK || bound != FERRY_OK)
        return FERRY_ERROR_UNAVAILABLE;
    int version = FY_CUDA_VERSION;
    fy_cu.cuDriverGetVersion(&version);
    version = (int)fy_min(version, FY_CUDA_LATER_VERSION);
    fy_library_bind(&version, library_name, find_at_version, optional, FY_COUNT(optional));
    return FERRY_OK;
}

ferry_status fy_cuda_check(CUresult result, const char *function)
{
    if (result == FY_CUDA_SUCCESS)
        return FERRY_OK;
    const char *text = NULL;
    if (fy_cu.cuGetErrorString)
        fy_cu.cuGetErrorString(result, &text);
    return FY_FAIL(result == FY_CUDA_ERROR_OUT_OF_MEMORY ? FERRY_ERROR_MEMORY : FERRY_ERROR_DEVICE,
                   "%s: %s (CUDA error %u)", function, text ? text : "failed", result);
}
