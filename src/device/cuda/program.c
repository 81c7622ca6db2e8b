/* Compiling and launching on CUDA. */
#include <inttypes.h>
#include <stdio.h>

#include "base/checked.h"
#include "base/memory.h"
#include "device/buffer.h"
#include "device/cuda/cuda.h"
#include "device/program_launch.h"

/* The dialect fuses a multiply and an add only where fma() is written. */
static const char no_fusing[] = "--fmad=false";

static void write_architecture(const fy_nvrtc *nvrtc, char option[64])
{
    snprintf(option, 64, "--gpu-architecture=%s_%d", nvrtc->emits_ptx ? "compute" : "sm",
             nvrtc->architecture);
}

ferry_status fy_cuda_target(fy_context *context, char *text, size_t capacity)
{
    char architecture[64];
    write_architecture(&context->nvrtc, architecture);
    snprintf(text, capacity, "NVRTC %d.%d %s %s", context->nvrtc.major, context->nvrtc.minor,
             architecture, no_fusing);
    return FERRY_OK;
}

static ferry_status check(const fy_nvrtc *nvrtc, nvrtcResult result)
{
    if (result == FY_NVRTC_SUCCESS)
        return FERRY_OK;
    return FY_FAIL(result == FY_NVRTC_ERROR_OUT_OF_MEMORY ? FERRY_ERROR_MEMORY
                                                          : FERRY_ERROR_COMPILE,
                   "NVRTC failed with %s", nvrtc->nvrtcGetErrorString(result));
}

/* NVRTC gives each of its products through a pair of calls like these. */
static ferry_status fetch(const fy_nvrtc *nvrtc, nvrtcProgram program,
                          nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                          nvrtcResult (*get)(nvrtcProgram, char *), fy_binary *product)
{
    size_t bytes = 0;
    FY_TRY(check(nvrtc, get_size(program, &bytes)));
    *product = (fy_binary){.data = fy_alloc_zeroed((int64_t)bytes + 1, 1), .bytes = (int64_t)bytes};
    return product->data ? check(nvrtc, get(program, product->data)) : FERRY_ERROR_MEMORY;
}

static ferry_status translate(const fy_nvrtc *nvrtc, nvrtcProgram program, fy_binary *binary)
{
    char architecture[64];
    write_architecture(nvrtc, architecture);
    const char *options[] = {architecture, no_fusing, "--disable-warnings"};
    nvrtcResult result = nvrtc->nvrtcCompileProgram(program, FY_COUNT(options), options);
    if (result == FY_NVRTC_ERROR_COMPILATION) {
        fy_binary log = {0};
        if (fetch(nvrtc, program, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog, &log) ==
            FERRY_OK)
            fy_set_message("a kernel did not compile: %s", (const char *)log.data);
        fy_free(log.data);
        return FERRY_ERROR_COMPILE;
    }
    FY_TRY(check(nvrtc, result));
    if (nvrtc->emits_ptx)
        return fetch(nvrtc, program, nvrtc->nvrtcGetPTXSize, nvrtc->nvrtcGetPTX, binary);
    return fetch(nvrtc, program, nvrtc->nvrtcGetCUBINSize, nvrtc->nvrtcGetCUBIN, binary);
}

ferry_status fy_cuda_compile(fy_context *context, const char *text, void **module,
                             fy_binary *binary)
{
    const fy_nvrtc *nvrtc = &context->nvrtc;
    nvrtcProgram program;
    FY_TRY(check(nvrtc, nvrtc->nvrtcCreateProgram(&program, text, "ferry.cu", 0, NULL, NULL)));
    ferry_status status = translate(nvrtc, program, binary);
    nvrtc->nvrtcDestroyProgram(&program);
    FY_TRY(status);
    return fy_cuda_load_binary(context, binary, module);
}

ferry_status fy_cuda_load_binary(fy_context *context, const fy_binary *binary, void **module)
{
    (void)context;
    CUmodule loaded;
    FY_TRY(CU(cuModuleLoadData, &loaded, binary->data));
    *module = loaded;
    return FERRY_OK;
}

/* Its kernels may still be on a caller's stream, and unlike OpenCL, CUDA does not keep them. */
void fy_cuda_module_destroy(fy_context *context, void *module)
{
    (void)context;
    fy_cu.cuCtxSynchronize();
    fy_cu.cuModuleUnload(module);
}

typedef struct cuda_kernel {
    CUfunction function;
    int64_t local_bytes;     /* the most that a launch may ask for so far */
    int64_t parameter_count; /* -1 if the driver is too old to say */
    size_t parameter_bytes[FERRY_MAX_ARGUMENTS + 2];
} cuda_kernel;

ferry_status fy_cuda_kernel_create(fy_context *context, void *module, const char *name,
                                   void **kernel, int64_t *max_group_size)
{
    (void)context;
    cuda_kernel *made = *kernel = fy_alloc_zeroed(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    CUresult result = fy_cu.cuModuleGetFunction(&made->function, module, name);
    FY_REQUIRE(result != FY_CUDA_ERROR_NOT_FOUND, "the program has no kernel called %s", name);
    FY_TRY(fy_cuda_check(result, "cuModuleGetFunction"));
    int items;
    FY_TRY(
        CU(cuFuncGetAttribute, &items, FY_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, made->function));
    *max_group_size = items;

    /* The list of parameters ends at the first index that is an invalid value. */
    made->parameter_count = -1;
    for (size_t i = 0, offset; fy_cu.cuFuncGetParamInfo && i <= FERRY_MAX_ARGUMENTS + 1; i++) {
        result = fy_cu.cuFuncGetParamInfo(made->function, i, &offset, &made->parameter_bytes[i]);
        if (result != FY_CUDA_SUCCESS) {
            made->parameter_count = result == FY_CUDA_ERROR_INVALID_VALUE ? (int64_t)i : -1;
            break;
        }
    }
    return FERRY_OK;
}

void fy_cuda_kernel_destroy(fy_context *context, void *kernel)
{
    (void)context;
    fy_free(kernel);
}

/* The driver reads as many arguments, and as many bytes of each, as the kernel has parameters. */
static ferry_status check_arguments(const cuda_kernel *kernel, const ferry_launch *launch)
{
    if (kernel->parameter_count < 0)
        return FERRY_OK;
    FY_TRY(fy_program_check_parameters(launch, kernel->parameter_count));
    FY_REQUIRE(launch->local_bytes == 0 ||
                   kernel->parameter_bytes[launch->argument_count] == sizeof(uint32_t),
               "kernel %s: with local_bytes, its last parameter must be SHARED_AT_LAUNCH",
               launch->kernel);
    for (int i = 0; i < launch->argument_count; i++) {
        const ferry_argument *argument = &launch->arguments[i];
        size_t bytes = argument->value ? argument->bytes : sizeof(CUdeviceptr);
        FY_REQUIRE(bytes == kernel->parameter_bytes[i],
                   "kernel %s: argument %d has %zu bytes, but its parameter has %zu",
                   launch->kernel, i, bytes, kernel->parameter_bytes[i]);
    }
    return FERRY_OK;
}

/* A kernel has 48 KB of local memory until more is asked for. */
static ferry_status allow_local_memory(const fy_context *context, cuda_kernel *kernel,
                                       const ferry_launch *launch)
{
    if (launch->local_bytes <= kernel->local_bytes)
        return FERRY_OK;
    int declared;
    int usual;
    int most;
    FY_TRY(CU(cuFuncGetAttribute, &declared, FY_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
              kernel->function));
    FY_TRY(CU(cuDeviceGetAttribute, &usual, FY_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK,
              context->device));
    FY_TRY(CU(cuDeviceGetAttribute, &most, FY_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
              context->device));
    int64_t used = declared + launch->local_bytes;
    FY_TRY(fy_program_check_local_bytes(launch, used, fy_max(usual, most)));
    if (used > usual)
        FY_TRY(CU(cuFuncSetAttribute, kernel->function,
                  FY_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)launch->local_bytes));
    kernel->local_bytes = launch->local_bytes;
    return FERRY_OK;
}

ferry_status fy_cuda_launch(fy_context *context, void *queue, void *kernel,
                            const ferry_launch *launch)
{
    FY_TRY(check_arguments(kernel, launch));
    FY_TRY(allow_local_memory(context, kernel, launch));
    uint32_t local_bytes = launch->local_bytes;
    CUdeviceptr addresses[FERRY_MAX_ARGUMENTS];
    void *values[FERRY_MAX_ARGUMENTS + 1] = {0};
    values[launch->argument_count] = &local_bytes; /* for SHARED_AT_LAUNCH, if the kernel has it */
    for (int i = 0; i < launch->argument_count; i++) {
        const ferry_argument *argument = &launch->arguments[i];
        addresses[i] = (uintptr_t)ferry_buffer_native(argument->buffer);
        values[i] = argument->value ? (void *)argument->value : &addresses[i];
    }
    const int64_t *groups = launch->groups;
    const int64_t *size = launch->group_size;
    CUresult result =
        fy_cu.cuLaunchKernel(((cuda_kernel *)kernel)->function, groups[0], groups[1], groups[2],
                             size[0], size[1], size[2], local_bytes, queue, values, NULL);
    FY_REQUIRE(result != FY_CUDA_ERROR_INVALID_VALUE,
               "kernel %s cannot run in groups of %" PRId64 " x %" PRId64 " x %" PRId64
               " with these arguments",
               launch->kernel, size[0], size[1], size[2]);
    return fy_cuda_check(result, "cuLaunchKernel");
}
