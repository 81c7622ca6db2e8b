/* The lifetime of the library's objects, and who is using each. The GIL guards all of it. */
#include "native.h"

static const char capsule_name[] = "ferry.handle";

static void end_handle(PyObject *capsule)
{
    handle *ended = PyCapsule_GetPointer(capsule, capsule_name);
    if (ended->destroy)
        ended->destroy(ended->object);
    Py_XDECREF(ended->kept);
    PyMem_Free(ended);
}

PyObject *handle_create(void *object, destroyer destroy, PyObject *kept)
{
    handle *made = PyMem_Malloc(sizeof *made);
    PyObject *capsule = made ? PyCapsule_New(made, capsule_name, end_handle) : PyErr_NoMemory();
    if (!made || !capsule) {
        PyMem_Free(made);
        if (destroy)
            destroy(object);
        return NULL;
    }
    *made = (handle){.object = object, .destroy = destroy};
    if (kept && !handle_keep(made, kept))
        Py_CLEAR(capsule);
    return capsule;
}

bool handle_keep(handle *owner, PyObject *kept)
{
    if (!owner->kept)
        owner->kept = PyList_New(0);
    return owner->kept && PyList_Append(owner->kept, kept) == 0;
}

void handle_revoke(PyObject *capsule)
{
    handle *revoked = PyCapsule_GetPointer(capsule, capsule_name);
    revoked->object = NULL;
}

bool handle_claim(handle *claimed, role wanted)
{
    unsigned taken = claimed->roles | (wanted == ROLE_ALONE && claimed->readers ? ROLE_READER : 0);
    if (taken & wanted) {
        PyErr_SetString(PyExc_RuntimeError,
                        "another call is using the object, and these two cannot run at once");
        return false;
    }
    if (wanted == ROLE_READER)
        claimed->readers++;
    else
        claimed->roles |= wanted;
    return true;
}

void handle_yield(handle *claimed, role held)
{
    if (held == ROLE_READER)
        claimed->readers--;
    else
        claimed->roles &= ~held;
}

int to_handle(PyObject *capsule, void *address)
{
    handle *found = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, capsule_name);
    if (found && found->object) {
        *(handle **)address = found;
        return 1;
    }
    if (!PyErr_Occurred())
        PyErr_SetString(PyExc_ValueError, "the object is closed");
    return 0;
}

int to_object(PyObject *capsule, void *address)
{
    handle *found;
    if (!to_handle(capsule, &found))
        return 0;
    memcpy(address, &found->object, sizeof found->object);
    return 1;
}

int to_optional(PyObject *capsule, void *address)
{
    return capsule == Py_None || to_object(capsule, address);
}

int to_pointer(PyObject *number, void *address)
{
    void *pointer = PyLong_AsVoidPtr(number);
    memcpy(address, &pointer, sizeof pointer);
    return pointer || !PyErr_Occurred();
}
