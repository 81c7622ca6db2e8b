/* A small CUDA program that streams two blocks through one slot, correctly unless its argument
 * names a fault to plant. It shows that the test driver catches each of them. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/cuda/cuda.h"

enum {
    ITEMS = 64,
    BYTES = ITEMS * sizeof(unsigned),
    BLOCKS = 2
};

static const char kernel_text[] =
    "extern \"C\" __global__ void reverse(const unsigned *in, unsigned *out, int skip_barrier,\n"
    "                                     int overrun, int misaligned)\n"
    "{\n"
    "    __shared__ unsigned staged[64];\n"
    "    staged[threadIdx.x] = in[threadIdx.x];\n"
    "    if (misaligned)\n"
    "        staged[threadIdx.x] = ((const uint2 *)(in + misaligned))->y;\n"
    "    if (!skip_barrier)\n"
    "        __syncthreads();\n"
    "    out[threadIdx.x + overrun] = staged[63 - threadIdx.x];\n"
    "}\n";

static const char *fault = "none";

static int planted(const char *name)
{
    return !strcmp(fault, name);
}

static void require(ferry_status status)
{
    if (status != FERRY_OK) {
        fprintf(stderr, "%s\n", ferry_last_error());
        exit(2);
    }
}

typedef struct slot {
    CUstream upload, compute, download;
    CUevent uploaded, computed, downloaded;
    CUdeviceptr device_in, device_out;
    unsigned *host_in, *host_out;
    void *module;
    CUfunction kernel;
} slot;

static void *create_streams(void *context)
{
    slot *s = context;
    unsigned stream_flags = planted("blocking-stream") ? 0 : FY_CU_STREAM_NON_BLOCKING;
    unsigned event_flags = planted("spinning-wait") ? 0 : FY_CU_EVENT_BLOCKING_SYNC;
    require(CU(cuStreamCreate, &s->upload, stream_flags));
    require(CU(cuStreamCreate, &s->compute, stream_flags));
    require(CU(cuStreamCreate, &s->download, stream_flags));
    require(CU(cuEventCreate, &s->uploaded, event_flags));
    require(CU(cuEventCreate, &s->computed, event_flags));
    require(CU(cuEventCreate, &s->downloaded, event_flags));
    return NULL;
}

static void set_up(slot *s)
{
    static unsigned pageable[ITEMS];
    int64_t count;
    ferry_device_info info = {0};
    fy_context *card;
    void *primary;
    fy_binary binary;
    require(fy_cuda_count(&count));
    require(fy_cuda_describe(0, &info));
    require(fy_cuda_open(0, &card, &primary));
    require(CU(cuCtxPushCurrent, primary));
    require(fy_cuda_compile(card, kernel_text, &s->module, &binary));
    require(CU(cuModuleGetFunction, &s->kernel, s->module, "reverse"));

    pthread_t other;
    if (planted("no-context") && pthread_create(&other, NULL, create_streams, s) == 0)
        pthread_join(other, NULL);
    else
        create_streams(s);
    require(CU(cuMemAlloc, &s->device_in, BYTES));
    require(CU(cuMemAlloc, &s->device_out, BYTES));
    require(CU(cuMemHostAlloc, (void **)&s->host_in, BYTES, 0));
    require(CU(cuMemHostAlloc, (void **)&s->host_out, BYTES, 0));
    if (planted("pageable-copy"))
        s->host_in = pageable;
    if (planted("default-stream"))
        s->compute = NULL;
}

static void fill(const slot *s, unsigned block)
{
    for (unsigned i = 0; i < ITEMS; i++)
        s->host_in[i] = 1000 * block + i;
}

static void submit(slot *s)
{
    require(CU(cuMemcpyHtoDAsync, s->device_in, s->host_in, BYTES, s->upload));
    require(CU(cuEventRecord, s->uploaded, s->upload));
    if (!planted("no-wait-for-upload"))
        require(CU(cuStreamWaitEvent, s->compute, s->uploaded, 0));
    void *arguments[] = {&s->device_in, &s->device_out, &(int){planted("no-barrier")},
                         &(int){planted("overrun")}, &(int){planted("misaligned-load")}};
    require(CU(cuLaunchKernel, s->kernel, 1, 1, 1, ITEMS, 1, 1, 0, s->compute, arguments, NULL));
    require(CU(cuEventRecord, s->computed, s->compute));
    if (!planted("no-wait-for-kernel"))
        require(CU(cuStreamWaitEvent, s->download, s->computed, 0));
    require(CU(cuMemcpyDtoHAsync, s->host_out, s->device_out, BYTES, s->download));
    require(CU(cuEventRecord, s->downloaded, s->download));
}

static void forbid_stalls(void)
{
    void *address = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "test_driver_forbid_stalls");
    void (*forbid)(bool);
    memcpy(&forbid, &address, sizeof forbid);
    forbid(true);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        fault = argv[1];
    slot s = {0};
    set_up(&s);
    if (planted("stalling-free") || planted("late-wait"))
        forbid_stalls();
    if (planted("stalling-free"))
        require(CU(cuMemFree, s.device_in));
    for (unsigned block = 0; block < BLOCKS; block++) {
        fill(&s, block);
        submit(&s);
        if (planted("early-unload"))
            require(CU(cuModuleUnload, s.module));
        if (planted("early-reuse"))
            fill(&s, block + 1);
        if (!planted("early-read"))
            require(CU(cuEventSynchronize, s.downloaded));
        const unsigned *result = s.host_out;
        if (planted("host-dereference"))
            memcpy(&result, &s.device_out, sizeof result);
        for (unsigned i = 0; i < ITEMS; i++) {
            if (result[i] != 1000 * block + ITEMS - 1 - i) {
                fputs("wrong result\n", stderr);
                return 1;
            }
        }
    }
    puts("right result");
    return 0;
}
