/* A CUDA driver for tests, built as libcuda.so.1 and never installed.
 *
 * It runs a program's real calls on the host, as unkindly as CUDA allows: streams run late or in a
 * seeded order, new memory is poison, device memory is out of the host's reach, and each work-item
 * runs alone until its next barrier. What is legal but slow ends the process with a message. It
 * shows nothing about speed.
 *
 *     FERRY_TEST_CUDA_SEED   0 (default): a stream runs only when it is waited for; else at random
 *     FERRY_TEST_CUDA_SM     the card's compute capability; default 90
 *     FERRY_TEST_CUDA_USAGE  a file to which ptxas's report on each kernel is added
 *     FERRY_TEST_CUDA_WRONG  a PTX instruction, such as dp4a, that gives wrong results
 *     FERRY_TEST_CUDA_REFUSE a define, such as NATIVE_MATRIX, with which nothing compiles
 */
#ifndef TEST_CUDA_DRIVER_H
#define TEST_CUDA_DRIVER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "device/cuda/api.h"
#include "kernel_interface.h"
#include "support/random.h"

#define EXPORT __attribute__((visibility("default")))

/* The driver's functions have no symbols of their own: they are found by cuGetProcAddress. */
#define DECLARE(result, name, parameters) result name parameters;
FY_CUDA_FUNCTIONS(DECLARE)
FY_CUDA_LATER_FUNCTIONS(DECLARE)

enum {
    SUCCESS = FY_CUDA_SUCCESS,
    INVALID_VALUE = FY_CUDA_ERROR_INVALID_VALUE,
    POISON = 0xFF
};

/* context.c */
extern rng order;
extern bool lazy;
extern long live_objects;
__attribute__((format(printf, 1, 2), noreturn)) void violation(const char *format, ...);
__attribute__((returns_nonnull)) void *allocate(size_t bytes);
int enter_driver(const char *function);
void leave_driver(const int *unused);

/* Starts a function that needs a context, and holds the driver's one lock until it returns. */
#define IN_CONTEXT() \
    __attribute__((cleanup(leave_driver), unused)) const int entered = enter_driver(__func__)

/* memory.c. A test finds the first by dlsym, and brackets with it what must not hold up the host:
 * a free waits for other libraries' kernels, and the driver's own waits end late. */
EXPORT void test_driver_forbid_stalls(bool forbidden);
extern bool stalls_forbidden;
void watch_for_faults(void);
/* Where the host keeps `bytes` of device memory. A violation if they are not all allocated. */
char *storage_of(CUdeviceptr address, size_t bytes);
void require_pinned(const void *host, size_t bytes);
void check_guards(const char *kernel);

/* stream.c. Takes `work`, from allocate(), and calls run(work) when the stream gets there. */
void enqueue(CUstream stream, void (*run)(void *work), void *work);
void finish_all_streams(void);
/* Ferry asks about each stream that its caller hands it. Only then may it use the default one. */
void adopt_stream(CUstream stream);

/* fibers.c */
extern _Thread_local const char *running_kernel;
void run_grid(const host_module *module, const host_kernel *kernel, void **arguments,
              size_t shared_bytes);

/* module.c */
int most_shared_bytes(void);

/* translate.c. Writes CUDA C++ as the host's compiler can take it. */
void translate_for_host(FILE *file, const char *source);

/* nvrtc.c. An image is this mark, the source with its terminating zero, and NVRTC's real cubin. */
#define IMAGE_MARK "// an image for the test driver\n"

#endif
