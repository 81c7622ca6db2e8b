#include "job/trial.h"

#include "base/checked.h"
#include "base/memory.h"
#include "base/status.h"
#include "device/array.h"
#include "device/device.h"

static int64_t bytes_of(const ferry_array *array)
{
    return fy_size_mul(fy_array_count(array), ferry_type_bytes(array->type));
}

ferry_status fy_trial_array_create(ferry_array *array)
{
    array->data = fy_alloc(bytes_of(array), 1);
    return array->data ? FERRY_OK : FERRY_ERROR_MEMORY;
}

void fy_trial_array_free(ferry_array *array)
{
    fy_free(array->data);
}

static ferry_status place(fy_trial_operand *operand, bool resident, bool pinned,
                          ferry_device *device)
{
    ferry_array *array = &operand->array;
    if (resident)
        return ferry_buffer_create(device, bytes_of(array), &array->buffer);
    if (!pinned)
        return fy_trial_array_create(array);
    FY_TRY(ferry_pinned_create(device, bytes_of(array), &operand->pinned));
    array->data = ferry_pinned_data(operand->pinned);
    return FERRY_OK;
}

ferry_status fy_trial_place_input(fy_trial_operand *input, const ferry_workload *workload,
                                  ferry_device *device)
{
    if (!device->info.runs_kernels || !(workload->resident || workload->pinned_input))
        return FERRY_OK;
    ferry_array generated = input->array;
    input->array.data = NULL;
    ferry_status status = place(input, workload->resident, workload->pinned_input, device);
    if (status == FERRY_OK)
        status = ferry_array_copy(&generated, &input->array);
    fy_trial_array_free(&generated);
    return status;
}

ferry_status fy_trial_place_output(fy_trial_operand *output, const ferry_workload *workload,
                                   ferry_device *device)
{
    return place(output, workload->resident, workload->pinned_output, device);
}

void fy_trial_operand_free(fy_trial_operand *operand)
{
    if (operand->pinned)
        ferry_pinned_destroy(operand->pinned);
    else
        fy_free(operand->array.data);
    ferry_buffer_destroy(operand->array.buffer);
}
