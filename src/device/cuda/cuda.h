/* What the files of the CUDA back end share. */
#ifndef FY_CUDA_H
#define FY_CUDA_H

#include "base/status.h"
#include "device/backend.h"
#include "device/cuda/api.h"
#include "device/library.h"

/* An NVRTC that suits one card and its driver. */
typedef struct fy_nvrtc {
    FY_NVRTC_FUNCTIONS(FY_API_POINTER)
    int major;
    int minor;
    int architecture; /* 90 for sm_90 */
    bool emits_ptx;   /* the card is newer than it knows, and the driver finishes the job */
} fy_nvrtc;

/* One for each card, for the life of the process. The card's primary context, which other
 * libraries use too, is retained while a ferry_device is open. */
struct fy_context {
    int ordinal;
    CUdevice device;
    CUcontext primary;
    int64_t users;
    fy_nvrtc nvrtc; /* found when the card is first described */
};

/* driver.c */
extern struct fy_cuda_api {
    FY_CUDA_FUNCTIONS(FY_API_POINTER)
    FY_CUDA_LATER_FUNCTIONS(FY_API_POINTER)
} fy_cu;
ferry_status fy_cuda_load(void);
ferry_status fy_cuda_check(CUresult result, const char *function);

/* Calls the driver, and gives a ferry_status. */
#define CU(function, ...) fy_cuda_check(fy_cu.function(__VA_ARGS__), #function)

/* card.c */
ferry_status fy_cuda_count(int64_t *count);
ferry_status fy_cuda_describe(int64_t index, ferry_device_info *info);
ferry_status fy_cuda_open(int64_t index, fy_context **context, void **native);
void fy_cuda_close(fy_context *context);

/* nvrtc.c. `driver_version` is 12040 for 12.4, and `capability` 90 for 9.0. */
ferry_status fy_nvrtc_find(int driver_version, int capability, fy_nvrtc *nvrtc);
void fy_nvrtc_choose_architecture(fy_nvrtc *nvrtc, const int *known, int count, int capability);

/* program.c */
ferry_status fy_cuda_target(fy_context *context, char *text, size_t capacity);
ferry_status fy_cuda_compile(fy_context *context, const char *text, void **module,
                             fy_binary *binary);
ferry_status fy_cuda_load_binary(fy_context *context, const fy_binary *binary, void **module);
void fy_cuda_module_destroy(fy_context *context, void *module);
ferry_status fy_cuda_kernel_create(fy_context *context, void *module, const char *name,
                                   void **kernel, int64_t *max_group_size);
void fy_cuda_kernel_destroy(fy_context *context, void *kernel);
ferry_status fy_cuda_launch(fy_context *context, void *queue, void *kernel,
                            const ferry_launch *launch);

#endif
