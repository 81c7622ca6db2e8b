/* ferry._decoders: the program's image decoders, so that Dask's workers read files as it does.
 *
 * It is apart from ferry._native because it needs the program's libraries, which may be missing. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdlib.h>

#include "failure.h"
#include "formats/image/image.h"

/* The decoders run without the GIL, which their sink takes back to list each image. */
typedef struct reading {
    PyThreadState *thread;
    PyObject *stacks;
} reading;

/* Lists a stack, and gives the memory for its pixels; or NULL, with an exception. */
static void *list_stack(PyObject *stacks, const ferry_array *packed, bool has_alpha)
{
    PyObject *bytes = PyByteArray_FromStringAndSize(NULL, image_packed_bytes(packed));
    if (!bytes)
        return NULL;
    const int64_t *shape = packed->shape;
    PyObject *entry = Py_BuildValue("Ni(LLLL)O", bytes, (int)packed->type, (long long)shape[0],
                                    (long long)shape[1], (long long)shape[2], (long long)shape[3],
                                    has_alpha ? Py_True : Py_False);
    bool ok = entry && PyList_Append(stacks, entry) == 0;
    Py_XDECREF(entry);
    return ok ? PyByteArray_AsString(bytes) : NULL;
}

static bool take(void *user, image_stack stack)
{
    reading *own = user;
    const int64_t *shape = stack.pixels.shape;
    ferry_array packed = image_packed(NULL, stack.pixels.type, shape[AXIS_IMAGE], shape[AXIS_Y],
                                      shape[AXIS_X], shape[AXIS_CHANNEL]);
    PyEval_RestoreThread(own->thread);
    packed.data = list_stack(own->stacks, &packed, stack.has_alpha);
    own->thread = PyEval_SaveThread();
    bool ok = packed.data && succeeded(ferry_array_copy(&stack.pixels, &packed));
    free(stack.storage);
    return ok;
}

/* The message holds the file's name, which need not be UTF-8. */
static void raise_failure(void)
{
    PyObject *message = PyUnicode_DecodeFSDefault(failure_message());
    if (message)
        PyErr_SetObject(PyExc_ValueError, message);
    Py_XDECREF(message);
}

static PyObject *decode(PyObject *module __attribute__((unused)), PyObject *arguments)
{
    const char *name;
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "yy#", &name, &bytes, &size))
        return NULL;
    input file = {.name = name, .bytes = (const uint8_t *)bytes, .size = (size_t)size};
    reading own = {.stacks = PyList_New(0)};
    if (!own.stacks)
        return NULL;
    own.thread = PyEval_SaveThread();
    bool ok = image_decode(&file, IMAGE_ANY_CHANNELS, &(image_sink){.take = take, .user = &own});
    PyEval_RestoreThread(own.thread);
    if (!ok && !PyErr_Occurred())
        raise_failure();
    if (!ok)
        Py_CLEAR(own.stacks);
    return own.stacks;
}

static PyMethodDef functions[] = {{"decode", decode, METH_VARARGS, NULL}, {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ferry._decoders", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__decoders(void);

PyMODINIT_FUNC PyInit__decoders(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "formats", FORMATS) < 0)
        Py_CLEAR(module);
    return module;
}
