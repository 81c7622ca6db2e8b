/* Finding, describing and opening NVIDIA's cards. */
#include <stdio.h>

#include "base/checked.h"
#include "device/cuda/cuda.h"

static pthread_mutex_t cards_lock = PTHREAD_MUTEX_INITIALIZER;
static fy_context cards[FY_MAX_BACKEND_DEVICES];
static int64_t card_count;
static fy_failure discovery;

static ferry_status find_cards(void)
{
    int count = 0;
    FY_TRY(fy_cuda_load());
    FY_TRY(CU(cuDeviceGetCount, &count));
    if (count == 0)
        return FY_FAIL(FERRY_ERROR_UNAVAILABLE, "NVIDIA's driver sees no card");
    for (int i = 0; i < fy_min(count, FY_MAX_BACKEND_DEVICES); i++) {
        cards[i].ordinal = i;
        FY_TRY(CU(cuDeviceGet, &cards[i].device, i));
    }
    card_count = fy_min(count, FY_MAX_BACKEND_DEVICES);
    return FERRY_OK;
}

static void discover(void)
{
    fy_failure_capture(&discovery, find_cards());
}

ferry_status fy_cuda_count(int64_t *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, discover);
    *count = card_count;
    return discovery.status == FERRY_OK ? FERRY_OK : fy_failure_raise(&discovery);
}

static ferry_status ask(const fy_context *card, CUdevice_attribute which, int64_t *number)
{
    int value;
    FY_TRY(CU(cuDeviceGetAttribute, &value, which, card->device));
    *number = value;
    return FERRY_OK;
}

ferry_status fy_cuda_describe(int64_t index, ferry_device_info *info)
{
    fy_context *card = &cards[index];
    size_t memory_bytes;
    int version;
    FY_TRY(CU(cuDeviceGetName, info->description, sizeof info->description, card->device));
    FY_TRY(CU(cuDeviceTotalMem, &memory_bytes, card->device));
    FY_TRY(CU(cuDriverGetVersion, &version));
    info->memory_bytes = info->max_buffer_bytes = (int64_t)memory_bytes;
    FY_TRY(ask(card, FY_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &info->compute_units));
    FY_TRY(ask(card, FY_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, &info->max_local_bytes));
    FY_TRY(ask(card, FY_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &info->max_group_size));
    FY_TRY(ask(card, FY_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
               &info->max_launch_local_bytes));
    info->max_launch_local_bytes = fy_max(info->max_launch_local_bytes, info->max_local_bytes);
    info->is_gpu = true;
    info->has_float64 = true;

    int64_t major;
    int64_t minor;
    FY_TRY(ask(card, FY_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major));
    FY_TRY(ask(card, FY_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor));
    int capability = (int)(10 * major + minor);
    info->compute_capability = capability;
    pthread_mutex_lock(&cards_lock);
    ferry_status status =
        card->nvrtc.major ? FERRY_OK : fy_nvrtc_find(version, capability, &card->nvrtc);
    pthread_mutex_unlock(&cards_lock);
    FY_TRY(status);
    snprintf(info->driver, sizeof info->driver, "CUDA %d.%d, NVRTC %d.%d, sm_%d", version / 1000,
             version % 1000 / 10, card->nvrtc.major, card->nvrtc.minor, capability);
    return FERRY_OK;
}

ferry_status fy_cuda_open(int64_t index, fy_context **context, void **native)
{
    fy_context *card = *context = &cards[index];
    pthread_mutex_lock(&cards_lock);
    ferry_status status =
        card->users > 0 ? FERRY_OK : CU(cuDevicePrimaryCtxRetain, &card->primary, card->device);
    if (status == FERRY_OK)
        card->users++;
    *native = card->primary;
    pthread_mutex_unlock(&cards_lock);
    return status;
}

void fy_cuda_close(fy_context *context)
{
    pthread_mutex_lock(&cards_lock);
    if (--context->users == 0)
        fy_cu.cuDevicePrimaryCtxRelease(context->device);
    pthread_mutex_unlock(&cards_lock);
}
