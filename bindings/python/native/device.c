/* <ferry/device.h> */
#include "native.h"

DESTROYER(device)

static const field option_fields[] = {
    FIELD(ferry_device_options, isa),
    FIELD(ferry_device_options, threads),
    FIELD(ferry_device_options, max_buffer_bytes),
    FIELD(ferry_device_options, max_local_bytes),
    FIELD(ferry_device_options, max_group_size),
    FIELD(ferry_device_options, without_float64),
    {0},
};

static const field info_fields[] = {
    FIELD(ferry_device_info, name),
    FIELD(ferry_device_info, description),
    FIELD(ferry_device_info, driver),
    FIELD(ferry_device_info, problem),
    FIELD(ferry_device_info, isa),
    FIELD(ferry_device_info, threads),
    FIELD(ferry_device_info, compute_units),
    FIELD(ferry_device_info, memory_bytes),
    FIELD(ferry_device_info, max_buffer_bytes),
    FIELD(ferry_device_info, max_local_bytes),
    FIELD(ferry_device_info, max_group_size),
    FIELD(ferry_device_info, available),
    FIELD(ferry_device_info, runs_kernels),
    FIELD(ferry_device_info, is_gpu),
    FIELD(ferry_device_info, has_float64),
    FIELD(ferry_device_info, is_auto),
    FIELD(ferry_device_info, max_launch_local_bytes),
    FIELD(ferry_device_info, compute_capability),
    {0},
};

static const field pool_fields[] = {
    FIELD(ferry_pool_counters, device_used_bytes),  FIELD(ferry_pool_counters, device_idle_bytes),
    FIELD(ferry_pool_counters, device_limit_bytes), FIELD(ferry_pool_counters, device_allocations),
    FIELD(ferry_pool_counters, pinned_used_bytes),  FIELD(ferry_pool_counters, pinned_idle_bytes),
    FIELD(ferry_pool_counters, pinned_limit_bytes), FIELD(ferry_pool_counters, pinned_allocations),
    FIELD(ferry_pool_counters, queues_created),     {0},
};

static const field instruction_fields[] = {
    FIELD(ferry_instructions_info, name),
    FIELD(ferry_instructions_info, problem),
    FIELD(ferry_instructions_info, native),
    FIELD(ferry_instructions_info, failed),
    {0},
};

FUNCTION(device_create)
{
    const char *name;
    PyObject *given;
    ferry_device_options options = FERRY_EMPTY(ferry_device_options);
    ferry_device *device;
    bool ok = PyArg_ParseTuple(arguments, "zOO&", &name, &given, to_optional, &options.trace) &&
              fields_read(given, option_fields, &options) &&
              CALL_FREELY(ferry_device_create(name, &options, &device));
    return ok ? handle_create(device, destroy_device, NULL) : NULL;
}

FUNCTION(device_share)
{
    const char *name;
    long long threads;
    ferry_device *device;
    bool ok = PyArg_ParseTuple(arguments, "zL", &name, &threads) &&
              CALL_FREELY(ferry_device_share(name, threads, &device));
    return ok ? handle_create(device, destroy_device, NULL) : NULL;
}

FUNCTION(device_pools)
{
    ferry_device *device;
    ferry_pool_counters counters = FERRY_EMPTY(ferry_pool_counters);
    bool ok = PyArg_ParseTuple(arguments, "O&", to_object, &device) &&
              CALL_FREELY(ferry_device_get_pools(device, &counters));
    return ok ? fields_to_dict(pool_fields, &counters) : NULL;
}

FUNCTION(device_limit_pools)
{
    ferry_device *device;
    long long device_bytes;
    long long pinned_bytes;
    return none_if(
        PyArg_ParseTuple(arguments, "O&LL", to_object, &device, &device_bytes, &pinned_bytes) &&
        CALL_FREELY(ferry_device_limit_pools(device, device_bytes, pinned_bytes)));
}

FUNCTION(device_trim_pools)
{
    ferry_device *device;
    return none_if(PyArg_ParseTuple(arguments, "O&", to_object, &device) &&
                   CALL_FREELY((ferry_device_trim_pools(device), FERRY_OK)));
}

FUNCTION(device_instructions)
{
    ferry_device *device;
    long long index;
    ferry_instructions_info info = FERRY_EMPTY(ferry_instructions_info);
    bool ok = PyArg_ParseTuple(arguments, "O&L", to_object, &device, &index) &&
              CALL_FREELY(ferry_instructions_list(device, index, &info));
    return ok ? fields_to_dict(instruction_fields, &info) : NULL;
}

FUNCTION(device_info)
{
    ferry_device *device;
    ferry_device_info info = FERRY_EMPTY(ferry_device_info);
    bool ok = PyArg_ParseTuple(arguments, "O&", to_object, &device) &&
              succeeded(ferry_device_get_info(device, &info));
    return ok ? fields_to_dict(info_fields, &info) : NULL;
}

FUNCTION(device_native)
{
    ferry_device *device;
    bool ok = PyArg_ParseTuple(arguments, "O&", to_object, &device);
    return ok ? PyLong_FromVoidPtr(ferry_device_native(device)) : NULL;
}

FUNCTION(device_list)
{
    long long index;
    ferry_device_info info = FERRY_EMPTY(ferry_device_info);
    bool ok =
        PyArg_ParseTuple(arguments, "L", &index) && CALL_FREELY(ferry_device_list(index, &info));
    return ok ? fields_to_dict(info_fields, &info) : NULL;
}

FUNCTION(isa_list)
{
    long long index;
    bool ok = PyArg_ParseTuple(arguments, "L", &index);
    return ok ? Py_BuildValue("z", ferry_isa_list(index)) : NULL;
}

PyMethodDef device_functions[] = {
    ENTRY(device_create),
    ENTRY(device_share),
    ENTRY(device_pools),
    ENTRY(device_limit_pools),
    ENTRY(device_trim_pools),
    ENTRY(device_instructions),
    ENTRY(device_info),
    ENTRY(device_native),
    ENTRY(device_list),
    ENTRY(isa_list),
    {0},
};
