#include "faults/faults.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "device/cuda/api.h"
#include "device/library.h"
#include "device/opencl/api.h"

static _Atomic fault_kind armed;
static _Atomic long countdown;
static const char *_Atomic victim;
static _Atomic long live_blocks;
static _Atomic long live_handles;

void faults_arm(fault_kind kind, long nth)
{
    victim = NULL;
    countdown = nth;
    armed = kind;
}

const char *faults_disarm(void)
{
    armed = FAULT_NONE;
    return victim;
}

long faults_live_blocks(void)
{
    return live_blocks;
}

long faults_live_handles(void)
{
    return live_handles;
}

static bool strikes(fault_kind kind, const char *function)
{
    if (armed != kind)
        return false;
    long left = --countdown;
    if (left == 0)
        victim = function;
    return left == 0 || (left < 0 && kind == FAULT_LOST_DEVICE);
}

/* ---- Memory and threads, through the linker's --wrap ---- */

#define WRAP(name) __typeof__(name) __wrap_##name, __real_##name

WRAP(malloc);
WRAP(calloc);
WRAP(realloc);
WRAP(free);
WRAP(pthread_create);

static void *counted(void *block)
{
    live_blocks += block != NULL;
    return block;
}

void *__wrap_malloc(size_t bytes)
{
    return strikes(FAULT_ALLOCATION, "malloc") ? NULL : counted(__real_malloc(bytes));
}

void *__wrap_calloc(size_t count, size_t bytes)
{
    return strikes(FAULT_ALLOCATION, "calloc") ? NULL : counted(__real_calloc(count, bytes));
}

void *__wrap_realloc(void *block, size_t bytes)
{
    return strikes(FAULT_ALLOCATION, "realloc") ? NULL : __real_realloc(block, bytes);
}

void __wrap_free(void *block)
{
    live_blocks -= block != NULL;
    __real_free(block);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *context)
{
    if (strikes(FAULT_ALLOCATION, "pthread_create"))
        return EAGAIN;
    return __real_pthread_create(thread, attributes, run, context);
}

/* ---- The drivers, through the library's tables of their functions ----
 *
 * Every parameter and result is an integer or a pointer, so one signature serves for them all. */

#define LAUNCH_FAILURE 719 /* of CUDA */

typedef intptr_t word;
#define WORDS                                                                               \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, \
        word l, word m, word n
typedef word (*driver_function)(WORDS);

typedef struct hook {
    const char *name;
    driver_function *entry; /* in the table */
    driver_function stand_in;
    int parameters;
    bool gives_handle; /* and so its error through the last parameter */
    driver_function real;
} hook;

static bool has_any(const char *name, const char *const *words)
{
    while (*words && !strstr(name, *words))
        words++;
    return *words != NULL;
}

#define HAS_ANY(name, ...) has_any(name, (const char *const[]){__VA_ARGS__, NULL})

/* A wait asks its event any number of times, which count as one chance while the device works. */
static bool repeats_a_poll(const char *name)
{
    static _Thread_local bool polling;
    bool repeats = polling;
    if (!HAS_ANY(name, "Current"))
        polling = HAS_ANY(name, "clGetEventInfo", "cuEventQuery");
    return repeats && polling && (armed != FAULT_LOST_DEVICE || countdown > 0);
}

static word intercept(const hook *call, const word *w)
{
    const char *name = call->name;
    bool frees = HAS_ANY(name, "Release", "Free", "Destroy", "Unload");
    /* These need only the host, and so work on after a device is lost. */
    bool survives = HAS_ANY(name, "Current", "ErrorString");
    bool starves =
        HAS_ANY(name, "Alloc", "CreateBuffer", "NDRange") && strikes(FAULT_NO_ROOM, name);
    bool fails = !repeats_a_poll(name) && (strikes(FAULT_DRIVER_CALL, name) ||
                                           (!survives && strikes(FAULT_LOST_DEVICE, name)));

    fails |= starves;

    /* What cleans up does its work even when it reports an error. */
    word result = 0;
    if (!fails || frees || HAS_ANY(name, "Finish", "Synchronize", "Unmap", "Pop"))
        result = call->real(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10],
                            w[11], w[12], w[13]);
    live_handles -= frees;
    if (!fails) {
        bool succeeded = call->gives_handle ? result != 0 : (int)result == 0;
        if (succeeded && !strcmp(name, "clCreateKernelsInProgram"))
            live_handles += (cl_uint)w[1];
        else if (succeeded)
            live_handles += HAS_ANY(name, "Create", "Alloc", "Marker", "LoadData", "Retain");
        return result;
    }
    const cl_int errors[2][2] = {{LAUNCH_FAILURE, FY_CUDA_ERROR_OUT_OF_MEMORY},
                                 {FY_CL_OUT_OF_RESOURCES, FY_CL_MEM_OBJECT_ALLOCATION_FAILURE}};
    const cl_int error = errors[name[1] == 'l'][starves];
    if (!call->gives_handle)
        return error;
    cl_int *place;
    memcpy(&place, &w[call->parameters - 1], sizeof(word));
    *place = error;
    return 0;
}

extern struct fy_opencl_api {
    FY_OPENCL_FUNCTIONS(FY_API_POINTER)
} fy_cl;
extern struct fy_cuda_api {
    FY_CUDA_FUNCTIONS(FY_API_POINTER)
    FY_CUDA_LATER_FUNCTIONS(FY_API_POINTER)
} fy_cu;

#define FIFTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, ...) o
#define COUNT(...) FIFTEENTH(__VA_ARGS__, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)

#define HOOK(table, result, name, parameters)                                               \
    static word stand_in_##name(WORDS);                                                     \
    static hook hook_##name = {#name,                                                       \
                               (driver_function *)&(table).name,                            \
                               stand_in_##name,                                             \
                               COUNT parameters,                                            \
                               sizeof(result) == sizeof(word),                              \
                               NULL};                                                       \
    static word stand_in_##name(WORDS)                                                      \
    {                                                                                       \
        return intercept(&hook_##name, (word[]){a, b, c, d, e, f, g, h, i, j, k, l, m, n}); \
    }
#define OPENCL_HOOK(...) HOOK(fy_cl, __VA_ARGS__)
#define CUDA_HOOK(...) HOOK(fy_cu, __VA_ARGS__)
#define LIST(result, name, parameters) &hook_##name,

FY_OPENCL_FUNCTIONS(OPENCL_HOOK)
FY_CUDA_FUNCTIONS(CUDA_HOOK)

void faults_attach(void)
{
    /* For good, or the test driver would object to what a failed push leaves behind. */
    if (fy_cu.cuDevicePrimaryCtxRetain)
        fy_cu.cuDevicePrimaryCtxRetain(&(CUcontext){NULL}, 0);

    static hook *const hooks[] = {FY_OPENCL_FUNCTIONS(LIST) FY_CUDA_FUNCTIONS(LIST) NULL};
    for (hook *const *each = hooks; *each; each++) {
        memcpy(&(*each)->real, (*each)->entry, sizeof(driver_function));
        if ((*each)->real)
            memcpy((*each)->entry, &(*each)->stand_in, sizeof(driver_function));
    }
}
