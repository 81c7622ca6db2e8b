/* ferry._native: the C API as Python functions, nearly one for one.
 *
 * It is private to the package, whose Python side checks and converts what users give. This side
 * has what only C can do: it lets go of the GIL, notices signals, and keeps handles alive.
 */
#ifndef FERRY_PYTHON_NATIVE_H
#define FERRY_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <string.h>

#include <ferry/ferry.h>

/* Each file's functions. */
extern PyMethodDef array_functions[];
extern PyMethodDef cells_functions[];
extern PyMethodDef channelizer_functions[];
extern PyMethodDef device_functions[];
extern PyMethodDef dlpack_functions[];
extern PyMethodDef pipeline_functions[];
extern PyMethodDef plan_functions[];
extern PyMethodDef program_functions[];
extern PyMethodDef queue_functions[];
extern PyMethodDef tiles_functions[];
extern PyMethodDef trace_functions[];
extern PyMethodDef tuner_functions[];

#define FUNCTION(name) \
    static PyObject *name(PyObject *module __attribute__((unused)), PyObject *arguments)

/* clang-format off */
#define ENTRY(name) {#name, name, METH_VARARGS, NULL}
/* clang-format on */

/* ---- handle.c ---- */

/* What a call does with an object. A call that would race with another raises an exception. */
typedef enum role {
    ROLE_ANY = 0, /* may run beside anything */
    ROLE_READER = 1,
    ROLE_PRODUCER = 2,
    ROLE_CONSUMER = 4,
    ROLE_ALONE = ROLE_READER | ROLE_PRODUCER | ROLE_CONSUMER,
} role;

typedef void (*destroyer)(void *object);

/* One of the library's objects, inside a capsule. It ends with the capsule's last reference, and
 * a call's arguments are references, so closing an object never pulls it from under a call. */
typedef struct handle {
    void *object;      /* NULL once it has been revoked */
    destroyer destroy; /* NULL if it is borrowed; runs with the GIL */
    PyObject *kept;    /* a list of what must outlive it, or NULL */
    int64_t readers;
    unsigned roles; /* those of the calls in progress, but for the readers */
} handle;

/* Defines destroy_TYPE. Freeing may wait for a device, so other threads run meanwhile. */
#define DESTROYER(type)                              \
    static void destroy_##type(void *object)         \
    {                                                \
        PyThreadState *thread = PyEval_SaveThread(); \
        ferry_##type##_destroy(object);              \
        PyEval_RestoreThread(thread);                \
    }

/* Defines the function TYPE_device. The device is borrowed, and keeps the object alive. */
#define DEVICE_OF(type)                                                                  \
    FUNCTION(type##_device)                                                              \
    {                                                                                    \
        PyObject *owner;                                                                 \
        ferry_##type *object;                                                            \
        bool ok = PyArg_ParseTuple(arguments, "O", &owner) && to_object(owner, &object); \
        return ok ? handle_create(ferry_##type##_device(object), NULL, owner) : NULL;    \
    }

/* Takes `object` over, even if it fails. `kept` may be NULL. */
PyObject *handle_create(void *object, destroyer destroy, PyObject *kept);
bool handle_keep(handle *owner, PyObject *kept);
void handle_revoke(PyObject *capsule);

bool handle_claim(handle *claimed, role wanted);
void handle_yield(handle *claimed, role held);

/* Converters for "O&": to a `handle *`, and to the object inside it. None is a closed object. */
int to_handle(PyObject *capsule, void *address);
int to_object(PyObject *capsule, void *address);

/* As to_object, but None leaves the pointer as it is. */
int to_optional(PyObject *capsule, void *address);

/* Addresses are ints in Python: a converter for "O&" to a `void *`, and the way back for "K". */
int to_pointer(PyObject *number, void *address);

static inline unsigned long long address_of(const void *pointer)
{
    return (uintptr_t)pointer;
}

/* ---- call.c ---- */

/* A call into the library, without the GIL. All but the first three fields start at zero. */
typedef struct call {
    handle *on; /* may be NULL */
    role as;
    PyObject *progress; /* a callable, None or NULL */
    PyThreadState *thread;
    double last_look; /* for signals */
} call;

/* Evaluates to true, or to false with an exception set. */
#define CALL(state, status) (call_begin(state) && call_end((state), (status)))
#define CALL_ON(target, how, status)                 \
    __extension__({                                  \
        call state_ = {.on = (target), .as = (how)}; \
        CALL(&state_, status);                       \
    })
#define CALL_FREELY(status) CALL_ON(NULL, ROLE_ANY, status)

bool call_begin(call *state);
bool call_end(call *state, ferry_status status);

/* Stops the call when a signal's handler or the user's callback raises, or that returns False. */
ferry_progress call_progress(call *state);

/* For a quick call that keeps the GIL: like call_end. */
bool succeeded(ferry_status status);

PyObject *none_if(bool ok);

/* ---- fields.c ---- */

typedef enum field_kind {
    FIELD_BOOL,
    FIELD_ENUM,
    FIELD_INT64,
    FIELD_DOUBLE,
    FIELD_TEXT,  /* a pointer */
    FIELD_CHARS, /* an array, which Python only reads */
} field_kind;

/* A member of an options or info struct. A table of them ends with a zeroed one. */
typedef struct field {
    const char *name;
    size_t offset;
    field_kind kind;
} field;

/* clang-format off */
#define FIELD(type, member)                                                             \
    {#member, offsetof(type, member),                                                   \
     _Generic(((type *)NULL)->member, bool: FIELD_BOOL, unsigned: FIELD_ENUM,           \
              int64_t: FIELD_INT64, double: FIELD_DOUBLE, const char *: FIELD_TEXT,     \
              char *: FIELD_CHARS)}
/* clang-format on */

/* Sets the members that a dict names, unless to None. Texts stay the dict's. */
bool fields_read(PyObject *dict, const field *table, void *target);
PyObject *fields_to_dict(const field *table, const void *source);

/* A str, whatever the bytes are; None for NULL. */
PyObject *text_of(const char *text);

/* ---- array.c ---- */

/* A converter for "O&" to a ferry_array, which lasts as long as the object. That is a NumPy array,
 * (buffer, offset, type, shape, strides) for a resident one, or None, which leaves it zeroed. */
int to_array(PyObject *object, void *address);

/* As to_array, for [n] samples and for [outputs, frames]. One more axis holds I and Q. */
int to_samples(PyObject *object, void *address);
int to_frames(PyObject *object, void *address);

/* A buffer of the library's that is not the caller's to destroy, and that lasts as `owner` does. */
PyObject *buffer_borrow(ferry_buffer *buffer, PyObject *owner);

/* ---- workload.c ---- */

typedef struct hint {
    const ferry_workload *pointer; /* to the next member, or NULL if none was given */
    ferry_workload workload;
} hint;

/* A converter for "O&" from a dict, or None, to a hint. */
int to_hint(PyObject *dict, void *address);

/* ---- pipeline.c ---- */

PyObject *counters_to_dict(const ferry_pipeline_counters *counters);

#endif
