/* <ferry/program.h> */
#include "native.h"

DESTROYER(program)

/* (device, ((name, text), ...), defines) */
FUNCTION(program_create)
{
    ferry_device *device;
    PyObject *texts;
    ferry_program_options options = FERRY_EMPTY(ferry_program_options);
    if (!PyArg_ParseTuple(arguments, "O&O!s", to_object, &device, &PyTuple_Type, &texts,
                          &options.defines))
        return NULL;
    options.source_count = PyTuple_Size(texts);
    ferry_source *sources = PyMem_Calloc(options.source_count, sizeof *sources);
    if (!sources)
        return PyErr_NoMemory();
    options.sources = sources;
    bool ok = true;
    for (int64_t i = 0; ok && i < options.source_count; i++)
        ok = PyArg_ParseTuple(PyTuple_GetItem(texts, i), "ss", &sources[i].name, &sources[i].text);
    ferry_program *program;
    ok = ok && CALL_FREELY(ferry_program_create(device, &options, &program));
    PyMem_Free(sources);
    return ok ? handle_create(program, destroy_program, NULL) : NULL;
}

FUNCTION(program_max_group_size)
{
    ferry_program *program;
    const char *kernel;
    int64_t size;
    bool ok = PyArg_ParseTuple(arguments, "O&s", to_object, &program, &kernel) &&
              CALL_FREELY(ferry_program_max_group_size(program, kernel, &size));
    return ok ? PyLong_FromLongLong(size) : NULL;
}

/* A buffer, the bytes of a value, or () for a null pointer. */
static bool read_argument(PyObject *object, ferry_argument *argument)
{
    *argument = (ferry_argument){0};
    if (!PyBytes_Check(object))
        return PyTuple_Check(object) || to_object(object, &argument->buffer);
    argument->value = PyBytes_AsString(object);
    argument->bytes = PyBytes_Size(object);
    return true;
}

FUNCTION(program_launch)
{
    ferry_program *program;
    handle *queue;
    PyObject *given;
    long long groups[3];
    long long sizes[3];
    long long local_bytes;
    ferry_argument values[FERRY_MAX_ARGUMENTS];
    ferry_launch launch = FERRY_INIT(ferry_launch, .arguments = values);
    if (!PyArg_ParseTuple(arguments, "O&O&s(LLL)(LLL)LO!", to_object, &program, to_handle, &queue,
                          &launch.kernel, &groups[0], &groups[1], &groups[2], &sizes[0], &sizes[1],
                          &sizes[2], &local_bytes, &PyTuple_Type, &given))
        return NULL;
    launch.local_bytes = local_bytes;
    for (int axis = 0; axis < 3; axis++) {
        launch.groups[axis] = groups[axis];
        launch.group_size[axis] = sizes[axis];
    }
    launch.argument_count = PyTuple_Size(given);
    if (launch.argument_count > FERRY_MAX_ARGUMENTS)
        return PyErr_Format(PyExc_ValueError, "a kernel takes at most %d arguments",
                            FERRY_MAX_ARGUMENTS);
    for (int64_t i = 0; i < launch.argument_count; i++)
        if (!read_argument(PyTuple_GetItem(given, i), &values[i]))
            return NULL;
    return none_if(
        CALL_ON(queue, ROLE_ALONE, ferry_program_launch(program, queue->object, &launch)));
}

PyMethodDef program_functions[] = {
    ENTRY(program_create),
    ENTRY(program_max_group_size),
    ENTRY(program_launch),
    {0},
};
