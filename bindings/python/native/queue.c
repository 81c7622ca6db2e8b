/* <ferry/queue.h> */
#include "native.h"

DESTROYER(queue)

/* This waits for nothing, so it keeps the GIL. */
static void destroy_event(void *event)
{
    ferry_event_destroy(event);
}

FUNCTION(queue_create)
{
    ferry_device *device;
    ferry_queue *queue;
    PyObject *kept;
    bool ok = PyArg_ParseTuple(arguments, "O&O", to_object, &device, &kept) &&
              CALL_FREELY(ferry_queue_create(device, &queue));
    return ok ? handle_create(queue, destroy_queue, kept) : NULL;
}

/* The library leaves another's queue running, but what its work uses is about to be let go. */
static void destroy_wrapped_queue(void *queue)
{
    PyThreadState *thread = PyEval_SaveThread();
    ferry_queue_finish(queue);
    ferry_queue_destroy(queue);
    PyEval_RestoreThread(thread);
}

/* Without `kept`, the queue is only for ordering others against, and its end waits for nothing. */
FUNCTION(queue_wrap)
{
    ferry_device *device;
    void *native;
    PyObject *kept = NULL;
    ferry_queue *queue;
    bool ok =
        PyArg_ParseTuple(arguments, "O&O&|O", to_object, &device, to_pointer, &native, &kept) &&
        CALL_FREELY(ferry_queue_wrap(device, native, &queue));
    return ok ? handle_create(queue, kept ? destroy_wrapped_queue : destroy_queue, kept) : NULL;
}

FUNCTION(queue_native)
{
    ferry_queue *queue;
    bool ok = PyArg_ParseTuple(arguments, "O&", to_object, &queue);
    return ok ? PyLong_FromVoidPtr(ferry_queue_native(queue)) : NULL;
}

FUNCTION(queue_copy)
{
    handle *queue;
    ferry_array to;
    ferry_array from;
    long long bytes;
    return none_if(PyArg_ParseTuple(arguments, "O&O&O&L", to_handle, &queue, to_array, &to,
                                    to_array, &from, &bytes) &&
                   CALL_ON(queue, ROLE_ALONE,
                           ferry_queue_copy(queue->object, to.buffer, to.offset, from.buffer,
                                            from.offset, bytes)));
}

FUNCTION(queue_fill)
{
    handle *queue;
    ferry_array to;
    unsigned char value;
    long long bytes;
    return none_if(
        PyArg_ParseTuple(arguments, "O&O&bL", to_handle, &queue, to_array, &to, &value, &bytes) &&
        CALL_ON(queue, ROLE_ALONE,
                ferry_queue_fill(queue->object, to.buffer, to.offset, value, bytes)));
}

FUNCTION(queue_wait)
{
    handle *queue;
    ferry_queue *other;
    return none_if(PyArg_ParseTuple(arguments, "O&O&", to_handle, &queue, to_object, &other) &&
                   CALL_ON(queue, ROLE_ALONE, ferry_queue_wait(queue->object, other)));
}

FUNCTION(queue_wait_event)
{
    handle *queue;
    ferry_event *event;
    return none_if(PyArg_ParseTuple(arguments, "O&O&", to_handle, &queue, to_object, &event) &&
                   CALL_ON(queue, ROLE_ALONE, ferry_queue_wait_event(queue->object, event)));
}

FUNCTION(queue_wait_all)
{
    handle *queue;
    return none_if(PyArg_ParseTuple(arguments, "O&", to_handle, &queue) &&
                   CALL_ON(queue, ROLE_ALONE, ferry_queue_wait_all(queue->object)));
}

FUNCTION(queue_hold)
{
    handle *queue;
    ferry_buffer *buffer;
    return none_if(PyArg_ParseTuple(arguments, "O&O&", to_handle, &queue, to_object, &buffer) &&
                   CALL_ON(queue, ROLE_ALONE, ferry_queue_hold(queue->object, buffer)));
}

FUNCTION(event_create)
{
    handle *queue;
    ferry_event *event;
    bool ok = PyArg_ParseTuple(arguments, "O&", to_handle, &queue) &&
              CALL_ON(queue, ROLE_ALONE, ferry_event_create(queue->object, &event));
    return ok ? handle_create(event, destroy_event, NULL) : NULL;
}

FUNCTION(event_poll)
{
    ferry_event *event;
    if (!PyArg_ParseTuple(arguments, "O&", to_object, &event))
        return NULL;
    ferry_status status = ferry_event_wait(event, 0);
    return status == FERRY_AGAIN || succeeded(status) ? PyBool_FromLong(status == FERRY_OK) : NULL;
}

FUNCTION(event_wait)
{
    ferry_event *event;
    double timeout;
    return none_if(PyArg_ParseTuple(arguments, "O&d", to_object, &event, &timeout) &&
                   CALL_FREELY(ferry_event_wait(event, timeout)));
}

FUNCTION(queue_finish)
{
    handle *queue;
    return none_if(PyArg_ParseTuple(arguments, "O&", to_handle, &queue) &&
                   CALL_ON(queue, ROLE_ALONE, ferry_queue_finish(queue->object)));
}

PyMethodDef queue_functions[] = {
    ENTRY(queue_create),     ENTRY(queue_wrap),
    ENTRY(queue_native),     ENTRY(queue_copy),
    ENTRY(queue_fill),       ENTRY(queue_wait),
    ENTRY(queue_wait_event), ENTRY(queue_wait_all),
    ENTRY(queue_hold),       ENTRY(queue_finish),
    ENTRY(event_create),     ENTRY(event_poll),
    ENTRY(event_wait),       {0},
};
