/* Between the driver and a program that the host's compiler has built with cuda_on_host.hpp. */
#ifndef TEST_CUDA_KERNEL_INTERFACE_H
#define TEST_CUDA_KERNEL_INTERFACE_H

enum {
    MAX_PARAMETERS = 33
};

typedef struct triple {
    unsigned x;
    unsigned y;
    unsigned z;
} triple;

typedef struct host_kernel {
    const char *name;
    void (*run)(void **arguments);
    unsigned parameter_count;
    unsigned parameter_bytes[MAX_PARAMETERS];
    unsigned char is_pointer[MAX_PARAMETERS];
} host_kernel;

/* What a work-item sees. The driver sets it before it resumes one. */
typedef struct host_state {
    triple item;
    triple group;
    triple group_size;
    triple group_count;
    void (*barrier)(void);
} host_state;

/* Exported as `module_on_host`. */
typedef struct host_module {
    host_state *state;
    const host_kernel *kernels; /* up to one with no name */
    char *shared_start;
    char *shared_end;
} host_module;

#endif
