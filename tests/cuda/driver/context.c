/* The driver's entry points, its one card and that card's primary context. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver.h"

rng order;
bool lazy;
long live_objects;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st {
    _Atomic long retained;
} primary;
static _Thread_local int pushed;

void violation(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("test driver: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    _exit(86);
}

void *allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        violation("the host is out of memory");
    return memory;
}

int enter_driver(const char *function)
{
    if (pushed == 0 || primary.retained == 0)
        violation("%s on a thread with no context", function);
    return pthread_mutex_lock(&lock);
}

void leave_driver(const int *unused)
{
    (void)unused;
    pthread_mutex_unlock(&lock);
}

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

EXPORT CUresult cuInit(unsigned flags);
CUresult cuInit(unsigned flags)
{
    static bool started;
    if (!started) {
        order.state = setting("FERRY_TEST_CUDA_SEED", 0);
        lazy = order.state == 0;
        watch_for_faults();
        started = true;
    }
    return flags ? INVALID_VALUE : SUCCESS;
}

#define ENTRY(result, name, parameters) {#name, (void (*)(void))(name)},

EXPORT CUresult cuGetProcAddress(const char *name, void **address, int version, uint64_t flags);
CUresult cuGetProcAddress(const char *name, void **address, int version, uint64_t flags)
{
    static const struct {
        const char *name;
        void (*function)(void);
    } entries[] = {FY_CUDA_FUNCTIONS(ENTRY) FY_CUDA_LATER_FUNCTIONS(ENTRY)};
    (void)flags;
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
        if (!strcmp(name, entries[i].name) && version <= FY_CUDA_LATER_VERSION) {
            memcpy(address, &entries[i].function, sizeof *address);
            return SUCCESS;
        }
    }
    return FY_CUDA_ERROR_NOT_FOUND;
}

/* NVRTC loads whatever libcuda.so.1 there is, and calls this without checking that it exists. */
EXPORT CUresult cuGetExportTable(const void **table, const void *id);
CUresult cuGetExportTable(const void **table, const void *id)
{
    (void)id;
    *table = NULL;
    return FY_CUDA_ERROR_NOT_FOUND;
}

CUresult cuGetErrorString(CUresult result, const char **text)
{
    *text = result == FY_CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "refused by the test driver";
    return SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = 13990;
    return SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 1;
    return SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return ordinal == 0 ? SUCCESS : INVALID_VALUE;
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice device)
{
    snprintf(name, capacity, "test driver, card %d", device);
    return SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    (void)device;
    *bytes = (size_t)4 << 30;
    return SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    (void)device;
    int capability = (int)setting("FERRY_TEST_CUDA_SM", 90);
    const int values[] = {
        [FY_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [FY_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 48 << 10,
        [FY_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = most_shared_bytes(),
        [FY_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 4,
        [FY_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = capability / 10,
        [FY_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = capability % 10,
    };
    if (attribute >= sizeof values / sizeof *values)
        return INVALID_VALUE;
    *value = values[attribute];
    return SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    (void)device;
    primary.retained++;
    *context = &primary;
    return SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    (void)device;
    if (--primary.retained == 0 && live_objects > 0)
        violation("%ld objects outlive their context", live_objects);
    return SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    if (context != &primary)
        return INVALID_VALUE;
    pushed++;
    return SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    if (pushed-- == 0)
        violation("cuCtxPopCurrent on a thread with no context");
    *context = &primary;
    return SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    IN_CONTEXT();
    adopt_stream(stream);
    *context = &primary;
    return SUCCESS;
}
