/* Compiling and launching on OpenCL. */
#include "base/checked.h"
#include "base/memory.h"
#include "device/buffer.h"
#include "device/opencl/opencl.h"
#include "device/program_launch.h"

/* Without -w, some drivers print a count of warnings on the program's standard error. */
static const char build_options[] = "-cl-std=CL1.2 -w";

static ferry_status fail_with_log(const fy_context *context, cl_program program)
{
    size_t bytes = 0;
    FY_TRY(CL(clGetProgramBuildInfo, program, context->device, FY_CL_PROGRAM_BUILD_LOG, 0, NULL,
              &bytes));
    char *log = fy_alloc_zeroed((int64_t)bytes + 1, 1);
    if (!log)
        return FERRY_ERROR_MEMORY;
    fy_cl.clGetProgramBuildInfo(program, context->device, FY_CL_PROGRAM_BUILD_LOG, bytes, log,
                                NULL);
    fy_set_message("a kernel did not compile: %s", log);
    fy_free(log);
    return FERRY_ERROR_COMPILE;
}

/* Takes the program, and hands it on if it builds. */
static ferry_status build(const fy_context *context, cl_program program, void **module)
{
    cl_int error = fy_cl.clBuildProgram(program, 1, &context->device, build_options, NULL, NULL);
    ferry_status status = error == FY_CL_BUILD_PROGRAM_FAILURE
                              ? fail_with_log(context, program)
                              : fy_opencl_check(error, "clBuildProgram");
    if (status == FERRY_OK)
        *module = program;
    else
        fy_cl.clReleaseProgram(program);
    return status;
}

/* The program runs without one, so any failure here just leaves `binary` empty. */
static void fetch_binary(cl_program program, fy_binary *binary)
{
    size_t bytes = 0;
    fy_cl.clGetProgramInfo(program, FY_CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL);
    void *data = bytes > 0 ? fy_alloc((int64_t)bytes, 1) : NULL;
    if (data && fy_cl.clGetProgramInfo(program, FY_CL_PROGRAM_BINARIES, sizeof data, &data, NULL) ==
                    FY_CL_SUCCESS)
        *binary = (fy_binary){.data = data, .bytes = (int64_t)bytes};
    else
        fy_free(data);
}

ferry_status fy_opencl_compile(fy_context *context, const char *text, void **module,
                               fy_binary *binary)
{
    cl_int error;
    cl_program program = fy_cl.clCreateProgramWithSource(context->native, 1, &text, NULL, &error);
    FY_TRY(fy_opencl_check(error, "clCreateProgramWithSource"));
    FY_TRY(build(context, program, module));
    fetch_binary(program, binary);
    return FERRY_OK;
}

ferry_status fy_opencl_load_binary(fy_context *context, const fy_binary *binary, void **module)
{
    cl_int error;
    size_t bytes = binary->bytes;
    const unsigned char *data = binary->data;
    cl_program program = fy_cl.clCreateProgramWithBinary(context->native, 1, &context->device,
                                                         &bytes, &data, NULL, &error);
    FY_TRY(fy_opencl_check(error, "clCreateProgramWithBinary"));
    return build(context, program, module);
}

void fy_opencl_module_destroy(fy_context *context, void *module)
{
    (void)context;
    fy_cl.clReleaseProgram(module);
}

static ferry_status lower_to_limit_of(const fy_context *context, cl_kernel kernel, int64_t *limit)
{
    size_t items;
    size_t required[3];
    FY_TRY(CL(clGetKernelWorkGroupInfo, kernel, context->device, FY_CL_KERNEL_WORK_GROUP_SIZE,
              sizeof items, &items, NULL));
    FY_TRY(CL(clGetKernelWorkGroupInfo, kernel, context->device,
              FY_CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required, required, NULL));
    if (required[0] == 0 || required[0] > items)
        *limit = fy_min(*limit, (int64_t)items);
    return FERRY_OK;
}

ferry_status fy_opencl_module_group_limit(fy_context *context, void *module, int64_t *limit)
{
    cl_uint count;
    FY_TRY(CL(clCreateKernelsInProgram, module, 0, NULL, &count));
    cl_kernel *kernels = fy_alloc_zeroed(count + 1, sizeof(cl_kernel));
    if (!kernels)
        return FERRY_ERROR_MEMORY;
    *limit = INT64_MAX;
    ferry_status status = CL(clCreateKernelsInProgram, module, count, kernels, NULL);
    for (cl_kernel *kernel = kernels; *kernel; kernel++) {
        if (status == FERRY_OK)
            status = lower_to_limit_of(context, *kernel, limit);
        fy_cl.clReleaseKernel(*kernel);
    }
    fy_free(kernels);
    return status;
}

ferry_status fy_opencl_kernel_create(fy_context *context, void *module, const char *name,
                                     void **kernel, int64_t *max_group_size)
{
    cl_int error;
    *kernel = fy_cl.clCreateKernel(module, name, &error);
    FY_REQUIRE(error != FY_CL_INVALID_KERNEL_NAME, "the program has no kernel called %s", name);
    FY_TRY(fy_opencl_check(error, "clCreateKernel"));
    size_t items;
    FY_TRY(CL(clGetKernelWorkGroupInfo, *kernel, context->device, FY_CL_KERNEL_WORK_GROUP_SIZE,
              sizeof items, &items, NULL));
    *max_group_size = (int64_t)items;
    return FERRY_OK;
}

void fy_opencl_kernel_destroy(fy_context *context, void *kernel)
{
    (void)context;
    fy_cl.clReleaseKernel(kernel);
}

static ferry_status set_arguments(cl_kernel kernel, const ferry_launch *launch)
{
    /* A kernel remembers its arguments, so one that was left out would not be missed. */
    cl_uint count;
    FY_TRY(CL(clGetKernelInfo, kernel, FY_CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    FY_TRY(fy_program_check_parameters(launch, count));
    for (cl_uint i = 0; i < launch->argument_count; i++) {
        const ferry_argument *argument = &launch->arguments[i];
        void *memory = ferry_buffer_native(argument->buffer);
        cl_int error = argument->value
                           ? fy_cl.clSetKernelArg(kernel, i, argument->bytes, argument->value)
                           : fy_cl.clSetKernelArg(kernel, i, sizeof memory, &memory);
        FY_REQUIRE(error >= FY_CL_OUT_OF_HOST_MEMORY, /* the codes below say "invalid" */
                   "kernel %s: argument %u does not fit its parameter (OpenCL error %d)",
                   launch->kernel, i, error);
        FY_TRY(fy_opencl_check(error, "clSetKernelArg"));
    }
    return FERRY_OK;
}

/* Some drivers run a kernel that asks for more local memory than there is, or end the process. */
static ferry_status set_local_memory(const fy_context *context, cl_kernel kernel,
                                     const ferry_launch *launch)
{
    cl_int error = fy_cl.clSetKernelArg(kernel, launch->argument_count, launch->local_bytes, NULL);
    FY_REQUIRE(error >= FY_CL_OUT_OF_HOST_MEMORY,
               "kernel %s: with local_bytes, its last parameter must be SHARED_AT_LAUNCH",
               launch->kernel);
    FY_TRY(fy_opencl_check(error, "clSetKernelArg"));
    cl_ulong used;
    cl_ulong limit;
    FY_TRY(CL(clGetKernelWorkGroupInfo, kernel, context->device, FY_CL_KERNEL_LOCAL_MEM_SIZE,
              sizeof used, &used, NULL));
    FY_TRY(CL(clGetDeviceInfo, context->device, FY_CL_DEVICE_LOCAL_MEM_SIZE, sizeof limit, &limit,
              NULL));
    return fy_program_check_local_bytes(launch, (int64_t)used, (int64_t)limit);
}

ferry_status fy_opencl_launch(fy_context *context, void *queue, void *kernel,
                              const ferry_launch *launch)
{
    FY_TRY(set_arguments(kernel, launch));
    if (launch->local_bytes > 0)
        FY_TRY(set_local_memory(context, kernel, launch));
    size_t local[3];
    size_t global[3];
    for (int axis = 0; axis < 3; axis++) {
        local[axis] = launch->group_size[axis];
        global[axis] = launch->groups[axis] * launch->group_size[axis];
    }
    cl_int error =
        fy_cl.clEnqueueNDRangeKernel(queue, kernel, 3, NULL, global, local, 0, NULL, NULL);
    FY_REQUIRE(error != FY_CL_INVALID_WORK_GROUP_SIZE && error != FY_CL_INVALID_WORK_ITEM_SIZE,
               "kernel %s cannot run in groups of %zu x %zu x %zu", launch->kernel, local[0],
               local[1], local[2]);
    return fy_opencl_check(error, "clEnqueueNDRangeKernel");
}
