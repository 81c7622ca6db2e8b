/* DLPack's capsules, with and without a version. Python sees a tensor as
 * (data, (device type, number), (type code, bits), shape, strides in elements, offset, read-only).
 */
#include "native.h"

#include <stdlib.h>

/* The layouts that DLPack 1.0 fixes. */

typedef struct tensor {
    void *data;
    int32_t device_type;
    int32_t device_id;
    int32_t rank;
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides; /* NULL if it is packed */
    uint64_t offset;
} tensor;

typedef struct legacy_tensor {
    tensor view;
    void *manager;
    void (*deleter)(struct legacy_tensor *self);
} legacy_tensor;

typedef struct versioned_tensor {
    uint32_t major;
    uint32_t minor;
    void *manager;
    void (*deleter)(struct versioned_tensor *self);
    uint64_t flags;
    tensor view;
} versioned_tensor;

enum {
    READ_ONLY = 1,
    IS_COPY = 2,
};

static const char legacy_name[] = "dltensor";
static const char versioned_name[] = "dltensor_versioned";

/* ---- Giving ---- */

typedef struct loan {
    legacy_tensor legacy; /* one of these two is handed out */
    versioned_tensor versioned;
    int64_t shape[FERRY_MAX_RANK];
    int64_t strides[FERRY_MAX_RANK];
    PyObject *owner;
} loan;

/* The consumer may call this from any thread, even after Python has ended. */
static void end_loan(loan *ended)
{
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(ended->owner);
        PyGILState_Release(state);
    }
    free(ended);
}

static void delete_legacy(legacy_tensor *self)
{
    end_loan(self->manager);
}

static void delete_versioned(versioned_tensor *self)
{
    end_loan(self->manager);
}

/* A consumer renames the capsule; one that still has its name was never taken. */
static void end_capsule(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, legacy_name))
        delete_legacy(PyCapsule_GetPointer(capsule, legacy_name));
    else if (PyCapsule_IsValid(capsule, versioned_name))
        delete_versioned(PyCapsule_GetPointer(capsule, versioned_name));
}

/* (tensor, owner, whether with a version, whether it is a copy) */
FUNCTION(dlpack_give)
{
    tensor view = {.lanes = 1};
    PyObject *shape;
    PyObject *strides;
    PyObject *owner;
    unsigned long long offset;
    int read_only;
    int has_version;
    int is_copy;
    if (!PyArg_ParseTuple(arguments, "(O&(ii)(bb)OOKp)Opp", to_pointer, &view.data,
                          &view.device_type, &view.device_id, &view.code, &view.bits, &shape,
                          &strides, &offset, &read_only, &owner, &has_version, &is_copy))
        return NULL;
    loan *made = malloc(sizeof *made);
    if (!made)
        return PyErr_NoMemory();
    view.shape = made->shape;
    view.strides = made->strides;
    view.offset = offset;
    for (; view.rank < PyTuple_Size(shape) && view.rank < FERRY_MAX_RANK; view.rank++) {
        made->shape[view.rank] = PyLong_AsLongLong(PyTuple_GetItem(shape, view.rank));
        made->strides[view.rank] = PyLong_AsLongLong(PyTuple_GetItem(strides, view.rank));
    }
    uint64_t flags = (read_only ? READ_ONLY : 0) | (is_copy ? IS_COPY : 0);
    made->owner = Py_NewRef(owner);
    made->legacy = (legacy_tensor){view, made, delete_legacy};
    made->versioned = (versioned_tensor){1, 0, made, delete_versioned, flags, view};
    PyObject *capsule = has_version ? PyCapsule_New(&made->versioned, versioned_name, end_capsule)
                                    : PyCapsule_New(&made->legacy, legacy_name, end_capsule);
    if (!capsule)
        end_loan(made);
    return capsule;
}

/* ---- Taking ---- */

static void return_legacy(void *object)
{
    legacy_tensor *taken = object;
    if (taken->deleter)
        taken->deleter(taken);
}

static void return_versioned(void *object)
{
    versioned_tensor *taken = object;
    if (taken->deleter)
        taken->deleter(taken);
}

static PyObject *tuple_of(const int64_t *numbers, int32_t count)
{
    if (!numbers && count > 0)
        return none_if(true);
    PyObject *tuple = PyTuple_New(count);
    for (int32_t i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* Vectors are given a type code that nothing has, and so are refused like any unknown type. */
static PyObject *describe(const tensor *view, bool read_only, PyObject *owner)
{
    if (!owner)
        return NULL;
    return Py_BuildValue("(K(ii)(ii)NNKN)N", address_of(view->data), view->device_type,
                         view->device_id, view->lanes == 1 ? view->code : -1, view->bits,
                         tuple_of(view->shape, view->rank), tuple_of(view->strides, view->rank),
                         (unsigned long long)view->offset, PyBool_FromLong(read_only), owner);
}

/* Gives (tensor, an object that keeps it alive). */
FUNCTION(dlpack_take)
{
    PyObject *capsule;
    if (!PyArg_ParseTuple(arguments, "O", &capsule))
        return NULL;
    if (PyCapsule_IsValid(capsule, legacy_name)) {
        legacy_tensor *taken = PyCapsule_GetPointer(capsule, legacy_name);
        PyCapsule_SetName(capsule, "used_dltensor");
        return describe(&taken->view, false, handle_create(taken, return_legacy, NULL));
    }
    if (!PyCapsule_IsValid(capsule, versioned_name))
        return PyErr_Format(PyExc_TypeError, "__dlpack__ gave %R, not an unused tensor", capsule);
    versioned_tensor *taken = PyCapsule_GetPointer(capsule, versioned_name);
    if (taken->major != 1)
        return PyErr_Format(PyExc_BufferError, "the tensor is of DLPack %u, not 1", taken->major);
    PyCapsule_SetName(capsule, "used_dltensor_versioned");
    return describe(&taken->view, taken->flags & READ_ONLY,
                    handle_create(taken, return_versioned, NULL));
}

PyMethodDef dlpack_functions[] = {ENTRY(dlpack_give), ENTRY(dlpack_take), {0}};
