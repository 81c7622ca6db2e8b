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
    {0},
};

FUNCTION(device_create)
{
    const char *name;
    PyObject *given;
    PyObject *trace;
    ferry_device_options options = FERRY_EMPTY(ferry_device_options);
    ferry_device *device;
    bool ok = PyArg_ParseTuple(arguments, "zOO", &name, &given, &trace) &&
              (trace == Py_None || to_object(trace, &options.trace)) &&
              fields_read(given, option_fields, &options) &&
              CALL_FREELY(ferry_device_create(name, &options, &device));
    return ok ? handle_create(device, destroy_device, NULL) : NULL;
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
    ENTRY(device_create), ENTRY(device_info), ENTRY(device_native),
    ENTRY(device_list),   ENTRY(isa_list),    {0},
};
