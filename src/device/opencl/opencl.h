/* What the files of the OpenCL back end share. */
#ifndef FY_OPENCL_H
#define FY_OPENCL_H

#include "base/status.h"
#include "device/backend.h"
#include "device/library.h"
#include "device/opencl/api.h"

/* One for each device, for the life of the process, so that all who open it can share memory. */
struct fy_context {
    cl_platform_id platform;
    cl_device_id device;
    cl_context native;
    cl_command_queue mapping_queue;
    bool is_gpu;
};

/* driver.c */
extern struct fy_opencl_api {
    FY_OPENCL_FUNCTIONS(FY_API_POINTER)
} fy_cl;
ferry_status fy_opencl_load(void);
ferry_status fy_opencl_check(cl_int error, const char *function);

/* Calls a function that returns an error code, and gives a ferry_status. */
#define CL(function, ...) fy_opencl_check(fy_cl.function(__VA_ARGS__), #function)

/* platform.c */
ferry_status fy_opencl_count(int64_t *count);
ferry_status fy_opencl_describe(int64_t index, ferry_device_info *info);
ferry_status fy_opencl_open(int64_t index, fy_context **context, void **native);
ferry_status fy_opencl_target(fy_context *context, char *text, size_t capacity);

/* event.c */
ferry_status fy_opencl_event_create(fy_context *context, void **event);
void fy_opencl_event_destroy(fy_context *context, void *event);
ferry_status fy_opencl_event_record(fy_context *context, void *event, void *queue);
ferry_status fy_opencl_event_order(fy_context *context, void *event, void *waiting_queue);
ferry_status fy_opencl_event_query(fy_context *context, void *event, bool *complete);
ferry_status fy_opencl_event_interval(fy_context *context, void *from, void *to, double *seconds);

/* program.c */
ferry_status fy_opencl_compile(fy_context *context, const char *text, void **module,
                               fy_binary *binary);
ferry_status fy_opencl_load_binary(fy_context *context, const fy_binary *binary, void **module);
void fy_opencl_module_destroy(fy_context *context, void *module);
ferry_status fy_opencl_module_group_limit(fy_context *context, void *module, int64_t *limit);
ferry_status fy_opencl_kernel_create(fy_context *context, void *module, const char *name,
                                     void **kernel, int64_t *max_group_size);
void fy_opencl_kernel_destroy(fy_context *context, void *kernel);
ferry_status fy_opencl_launch(fy_context *context, void *queue, void *kernel,
                              const ferry_launch *launch);

#endif
