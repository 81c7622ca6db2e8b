/* <ferry/array.h> and <ferry/buffer.h> */
#include "native.h"

DESTROYER(buffer)
DEVICE_OF(buffer)
DESTROYER(pinned)

/* The type that a format of the struct module stands for, or 0. */
static ferry_type type_of(const char *format, Py_ssize_t bytes)
{
    int doublings = __builtin_ctzll(bytes | 8);
    format += format[0] == '=' || format[0] == '<';
    if (strcmp(format, "Zf") == 0)
        return FERRY_CF32;
    if (strlen(format) != 1)
        return 0;
    if (strchr("BHILQ", format[0]))
        return FERRY_UINT8 + doublings;
    if (strchr("bhilq", format[0]))
        return FERRY_INT8 + doublings;
    return format[0] == 'f' ? FERRY_FLOAT32 : format[0] == 'd' ? FERRY_FLOAT64 : 0;
}

static bool set_rank(ferry_array *array, Py_ssize_t rank)
{
    array->rank = (int32_t)rank;
    if (rank > FERRY_MAX_RANK)
        PyErr_Format(PyExc_ValueError, "an array has %zd axes; the limit is %d", rank,
                     FERRY_MAX_RANK);
    return !PyErr_Occurred();
}

/* NumPy never moves the memory of an array that is referred to, so the view need not be held. */
static bool read_host(PyObject *object, ferry_array *array)
{
    Py_buffer view;
    if (PyObject_GetBuffer(object, &view, PyBUF_RECORDS_RO) < 0)
        return false;
    array->data = view.buf;
    array->type = type_of(view.format, view.itemsize);
    bool ok = set_rank(array, view.ndim);
    for (int axis = 0; ok && axis < view.ndim; axis++) {
        array->shape[axis] = view.shape[axis];
        array->strides[axis] = view.strides[axis];
    }
    PyBuffer_Release(&view);
    return ok;
}

static bool read_resident(PyObject *tuple, ferry_array *array)
{
    long long offset;
    unsigned type;
    PyObject *shape;
    PyObject *strides;
    if (!PyArg_ParseTuple(tuple, "O&LIOO", to_object, &array->buffer, &offset, &type, &shape,
                          &strides) ||
        !set_rank(array, PyTuple_Size(shape)))
        return false;
    array->offset = offset;
    array->type = type;
    for (int axis = 0; axis < array->rank; axis++) {
        array->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        array->strides[axis] = PyLong_AsLongLong(PyTuple_GetItem(strides, axis));
    }
    return !PyErr_Occurred();
}

int to_array(PyObject *object, void *address)
{
    ferry_array *array = address;
    *array = (ferry_array){.literal_strides = object != Py_None};
    if (object == Py_None)
        return 1;
    return PyTuple_Check(object) ? read_resident(object, array) : read_host(object, array);
}

/* NumPy has no complex integers, so a last axis of packed pairs stands for them. */
static int to_complex(PyObject *object, ferry_array *array, int rank)
{
    static const ferry_type paired[FERRY_CU8 + 1] = {
        [FERRY_FLOAT32] = FERRY_CF32,
        [FERRY_INT16] = FERRY_CI16,
        [FERRY_INT8] = FERRY_CI8,
        [FERRY_UINT8] = FERRY_CU8,
    };
    if (!to_array(object, array))
        return 0;
    if (array->rank == rank + 1) {
        array->type = paired[array->type];
        array->rank = rank;
        array->shape[rank] = array->strides[rank] = 0;
    }
    return 1;
}

int to_samples(PyObject *object, void *address)
{
    return to_complex(object, address, 1);
}

int to_frames(PyObject *object, void *address)
{
    return to_complex(object, address, 2);
}

PyObject *buffer_borrow(ferry_buffer *buffer, PyObject *owner)
{
    return handle_create(buffer, NULL, owner);
}

FUNCTION(array_copy)
{
    ferry_array source;
    ferry_array target;
    return none_if(PyArg_ParseTuple(arguments, "O&O&", to_array, &source, to_array, &target) &&
                   CALL_FREELY(ferry_array_copy(&source, &target)));
}

FUNCTION(buffer_create)
{
    ferry_device *device;
    long long bytes;
    ferry_buffer *buffer;
    bool ok = PyArg_ParseTuple(arguments, "O&L", to_object, &device, &bytes) &&
              CALL_FREELY(ferry_buffer_create(device, bytes, &buffer));
    return ok ? handle_create(buffer, destroy_buffer, NULL) : NULL;
}

FUNCTION(buffer_wrap)
{
    ferry_device *device;
    void *native;
    long long bytes;
    PyObject *owner;
    ferry_buffer *buffer;
    bool ok = PyArg_ParseTuple(arguments, "O&O&LO", to_object, &device, to_pointer, &native, &bytes,
                               &owner) &&
              CALL_FREELY(ferry_buffer_wrap(device, native, bytes, &buffer));
    return ok ? handle_create(buffer, destroy_buffer, owner) : NULL;
}

FUNCTION(buffer_forgo_pool)
{
    ferry_buffer *buffer;
    bool ok = PyArg_ParseTuple(arguments, "O&", to_object, &buffer);
    if (ok)
        ferry_buffer_forgo_pool(buffer);
    return none_if(ok);
}

FUNCTION(buffer_native)
{
    ferry_buffer *buffer;
    bool ok = PyArg_ParseTuple(arguments, "O&", to_object, &buffer);
    return ok ? PyLong_FromVoidPtr(ferry_buffer_native(buffer)) : NULL;
}

/* (a handle, its address) */
FUNCTION(pinned_create)
{
    ferry_device *device;
    long long bytes;
    ferry_pinned *pinned;
    if (!PyArg_ParseTuple(arguments, "O&L", to_object, &device, &bytes) ||
        !CALL_FREELY(ferry_pinned_create(device, bytes, &pinned)))
        return NULL;
    unsigned long long address = address_of(ferry_pinned_data(pinned));
    return Py_BuildValue("NK", handle_create(pinned, destroy_pinned, NULL), address);
}

PyMethodDef array_functions[] = {
    ENTRY(array_copy),    ENTRY(buffer_create), ENTRY(buffer_wrap),   ENTRY(buffer_forgo_pool),
    ENTRY(buffer_native), ENTRY(buffer_device), ENTRY(pinned_create), {0},
};
