/* Programs: kernels written once in Ferry's dialect of C (docs/kernels.md), compiled at run time
 * for OpenCL or CUDA and cached on disk. Every call here is thread-safe, but a launch uses its
 * queue, which is for one thread at a time. */
#ifndef FERRY_PROGRAM_H
#define FERRY_PROGRAM_H

#include <ferry/queue.h>

FERRY_BEGIN_DECLS

typedef struct ferry_program ferry_program;

typedef struct ferry_source {
    const char *name; /* shown in compile errors, with the text's own line numbers */
    const char *text;
} ferry_source;

typedef struct ferry_program_options {
    size_t size;
    const ferry_source *sources; /* compiled as one text, in this order */
    int64_t source_count;
    const char *defines; /* "NAME" or "NAME=VALUE", separated by spaces */
} ferry_program_options;

/* A kernel's argument: a buffer, for a GLOBAL or CONSTANT pointer, or the bytes of a value.
 * With neither, it is a null pointer. */
typedef struct ferry_argument {
    const ferry_buffer *buffer;
    const void *value;
    size_t bytes;
} ferry_argument;

#define FERRY_MAX_ARGUMENTS 32

#ifndef __cplusplus
#define FERRY_BUFFER(handle) ((ferry_argument){.buffer = (handle)})
#define FERRY_VALUE(type, v) ((ferry_argument){.value = &(type){(v)}, .bytes = sizeof(type)})
#endif

typedef struct ferry_launch {
    size_t size;
    const char *kernel;
    /* Work-groups along each axis: at most 2^31 - 1 along the first and 65,535 along the others.
     * No groups along the first axis is no work; elsewhere 0 means 1. */
    int64_t groups[3];
    int64_t group_size[3]; /* 0 means 1 */
    const ferry_argument *arguments;
    int64_t argument_count;
    /* Local memory for each group, if the kernel's last parameter is SHARED_AT_LAUNCH. That
     * parameter is not among the arguments. */
    int64_t local_bytes;
} ferry_launch;

/* Fails with FERRY_ERROR_UNSUPPORTED on "cpu", which has no compiler. A device remembers its
 * recent programs, so asking for one again is cheap. */
FERRY_API ferry_status ferry_program_create(ferry_device *device,
                                            const ferry_program_options *options,
                                            ferry_program **program);

/* Its launches may still be queued, and end unharmed. */
FERRY_API void ferry_program_destroy(ferry_program *program);

/* The largest work-group that `kernel` can run with, which its registers may hold below the
 * device's limit. */
FERRY_API ferry_status ferry_program_max_group_size(ferry_program *program, const char *kernel,
                                                    int64_t *group_size);

/* Puts a kernel on the queue. The arguments' values are copied before this returns. */
FERRY_API ferry_status ferry_program_launch(ferry_program *program, ferry_queue *queue,
                                            const ferry_launch *launch);

/* A family of the dialect's functions for which NVIDIA's cards have instructions. */
typedef struct ferry_instructions_info {
    size_t size;
    char name[16];     /* "bytes", "teams" or "matrix" */
    char problem[512]; /* why kernels use the portable form; empty if they do not */
    bool native;       /* kernels use the instructions */
    bool failed;       /* the device should have them, but they failed their self-test */
    uint8_t reserved[6];
} ferry_instructions_info;

/* Describes family `index`, or returns FERRY_END past the last. The first time that a process asks
 * this, or builds a program that uses the family, a self-test compares the instructions with their
 * portable form on the device. */
FERRY_API ferry_status ferry_instructions_list(ferry_device *device, int64_t index,
                                               ferry_instructions_info *info);

FERRY_END_DECLS

#endif
