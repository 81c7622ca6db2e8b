#include "job/trial.h"

#include "base/checked.h"
#include "base/memory.h"
#include "device/device.h"

ferry_status fy_trial_array_create(ferry_array *array, ferry_device *device)
{
    int64_t bytes = ferry_type_bytes(array->type);
    for (int axis = 0; axis < array->rank; axis++)
        bytes = fy_size_mul(bytes, array->shape[axis]);
    if (device)
        return ferry_buffer_create(device, bytes, &array->buffer);
    array->data = fy_alloc(bytes, 1);
    return array->data ? FERRY_OK : FERRY_ERROR_MEMORY;
}

ferry_status fy_trial_array_upload(ferry_array *array, ferry_device *device)
{
    if (!device->info.runs_kernels)
        return FERRY_OK;
    ferry_array resident;
    FY_TRY(ferry_array_upload(device, array, &resident));
    fy_trial_array_free(array);
    *array = resident;
    return FERRY_OK;
}

void fy_trial_array_free(ferry_array *array)
{
    fy_free(array->data);
    ferry_buffer_destroy(array->buffer);
}
