/* Between the driver and a program that the host's compiler has built with cuda_on_host.hpp. */
#ifndef TEST_CUDA_KERNEL_INTERFACE_H
#define TEST_CUDA_KERNEL_INTERFACE_H

enum {
    MAX_PARAMETERS = 34,
    WARP = 32,
    OFFERED_WORDS = 6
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

/* What a lane brings to an instruction that its whole warp runs. */
typedef struct offer {
    unsigned words[OFFERED_WORDS];
} offer;

/* What a work-item sees. The driver sets it before it resumes one. */
typedef struct host_state {
    triple item;
    triple group;
    triple group_size;
    triple group_count;
    unsigned lane;
    void *launch_shared;
    const char *faulty_instruction; /* the start of its name, or NULL */
    void (*barrier)(void);
    /* Waits for every lane to reach the same instruction, and gives all their offers. */
    const offer *(*meet)(const char *instruction, offer own);
} host_state;

/* Exported as `module_on_host`. */
typedef struct host_module {
    host_state *state;
    const host_kernel *kernels; /* up to one with no name */
    char *shared_start;
    char *shared_end;
} host_module;

#endif
