#include "job/arrays.h"

#include "base/memory.h"

ferry_status fy_host_array_open(const ferry_array *array, const char *name, fy_host_array *host)
{
    FY_TRY(fy_array_view(array, name, &host->view));
    if (!host->view.buffer)
        return FERRY_OK;
    host->copy = fy_alloc(fy_array_count(&host->view), (size_t)ferry_type_bytes(array->type));
    if (!host->copy)
        return FERRY_ERROR_MEMORY;
    host->view = fy_array_packed(host->copy, array->type, array->rank, array->shape);
    return ferry_array_copy(array, &host->view);
}
