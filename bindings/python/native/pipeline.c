/* <ferry/pipeline.h>, with a stage that is a Python callable. */
#include "native.h"

typedef struct pipeline {
    ferry_pipeline *ring;
    PyObject *stage;
    PyObject *capsule; /* our own, borrowed; NULL once that is ending */
} pipeline;

static _Thread_local bool is_stage_thread;

static const field option_fields[] = {
    FIELD(ferry_pipeline_options, input_bytes),
    FIELD(ferry_pipeline_options, output_bytes),
    FIELD(ferry_pipeline_options, history_bytes),
    FIELD(ferry_pipeline_options, slots),
    {0},
};

static const field counter_fields[] = {
    FIELD(ferry_pipeline_counters, submitted),
    FIELD(ferry_pipeline_counters, uploaded),
    FIELD(ferry_pipeline_counters, computed),
    FIELD(ferry_pipeline_counters, downloaded),
    FIELD(ferry_pipeline_counters, released),
    FIELD(ferry_pipeline_counters, input_bytes),
    FIELD(ferry_pipeline_counters, output_bytes),
    FIELD(ferry_pipeline_counters, producer_stalls),
    FIELD(ferry_pipeline_counters, producer_stall_seconds),
    FIELD(ferry_pipeline_counters, consumer_stalls),
    FIELD(ferry_pipeline_counters, consumer_stall_seconds),
    {0},
};

PyObject *counters_to_dict(const ferry_pipeline_counters *counters)
{
    return fields_to_dict(counter_fields, counters);
}

/* The block's queue is lent for the call alone. The callable gives the bytes of its output, or a
 * negative number if it has failed and kept the exception. */
static ferry_status call_stage(const pipeline *self, ferry_block *block)
{
    PyObject *queue = handle_create(block->queue, NULL, self->capsule);
    if (!queue)
        return FERRY_ERROR_MEMORY;
    PyObject *answer = PyObject_CallFunction(
        self->stage, "ONNLLLLK", queue, buffer_borrow(block->input, self->capsule),
        buffer_borrow(block->output, self->capsule), (long long)block->input_bytes,
        (long long)block->position, (long long)block->sequence, (long long)block->slot,
        (unsigned long long)block->tag);
    block->output_bytes = answer ? PyLong_AsLongLong(answer) : -1;
    Py_XDECREF(answer);
    handle_revoke(queue);
    Py_DECREF(queue);
    return block->output_bytes < 0 ? FERRY_ERROR_ARGUMENT : FERRY_OK;
}

static ferry_status run_stage(void *user, ferry_block *block)
{
    const pipeline *self = user;
    is_stage_thread = true;
    PyGILState_STATE state = PyGILState_Ensure();
    ferry_status status = self->capsule ? call_stage(self, block) : FERRY_CANCELLED;
    if (PyErr_Occurred())
        PyErr_WriteUnraisable(self->stage);
    PyGILState_Release(state);
    return status;
}

static int free_pipeline(void *object)
{
    pipeline *self = object;
    PyThreadState *thread = PyEval_SaveThread();
    ferry_pipeline_destroy(self->ring);
    PyEval_RestoreThread(thread);
    Py_DECREF(self->stage);
    PyMem_Free(self);
    return 0;
}

/* A stage may drop the last reference, and a thread cannot wait for its own end. So the main
 * thread is asked to do it; if its list is full, the pipeline lasts as long as the process. */
static void destroy_pipeline(void *object)
{
    pipeline *self = object;
    self->capsule = NULL;
    if (is_stage_thread)
        Py_AddPendingCall(free_pipeline, self);
    else
        free_pipeline(self);
}

static ferry_pipeline *ring_of(const handle *owner)
{
    return ((const pipeline *)owner->object)->ring;
}

FUNCTION(pipeline_create)
{
    ferry_device *device;
    PyObject *stage;
    PyObject *given;
    ferry_pipeline_options options = FERRY_INIT(ferry_pipeline_options, .stage = run_stage);
    if (!PyArg_ParseTuple(arguments, "O&OO", to_object, &device, &stage, &given) ||
        !fields_read(given, option_fields, &options))
        return NULL;
    pipeline *self = PyMem_Malloc(sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    *self = (pipeline){.stage = Py_NewRef(stage)};
    options.user = self;
    if (!CALL_FREELY(ferry_pipeline_create(device, &options, &self->ring))) {
        free_pipeline(self);
        return NULL;
    }
    PyObject *capsule = handle_create(self, destroy_pipeline, NULL);
    if (capsule)
        self->capsule = capsule;
    return capsule;
}

FUNCTION(pipeline_acquire)
{
    handle *owner;
    double timeout;
    ferry_slot slot;
    bool ok = PyArg_ParseTuple(arguments, "O&d", to_handle, &owner, &timeout) &&
              CALL_ON(owner, ROLE_PRODUCER, ferry_pipeline_acquire(ring_of(owner), timeout, &slot));
    return ok ? Py_BuildValue("KL", address_of(slot.data), (long long)slot.bytes) : NULL;
}

FUNCTION(pipeline_submit)
{
    handle *owner;
    long long bytes;
    unsigned long long tag;
    return none_if(
        PyArg_ParseTuple(arguments, "O&LK", to_handle, &owner, &bytes, &tag) &&
        CALL_ON(owner, ROLE_PRODUCER, ferry_pipeline_submit(ring_of(owner), bytes, tag)));
}

FUNCTION(pipeline_finish)
{
    handle *owner;
    return none_if(PyArg_ParseTuple(arguments, "O&", to_handle, &owner) &&
                   CALL_ON(owner, ROLE_PRODUCER, ferry_pipeline_finish(ring_of(owner))));
}

FUNCTION(pipeline_receive)
{
    handle *owner;
    double timeout;
    ferry_slot slot;
    if (!PyArg_ParseTuple(arguments, "O&d", to_handle, &owner, &timeout) ||
        !CALL_ON(owner, ROLE_CONSUMER, ferry_pipeline_receive(ring_of(owner), timeout, &slot)))
        return NULL;
    return Py_BuildValue("KLLK", address_of(slot.data), (long long)slot.bytes,
                         (long long)slot.sequence, (unsigned long long)slot.tag);
}

FUNCTION(pipeline_release)
{
    handle *owner;
    return none_if(PyArg_ParseTuple(arguments, "O&", to_handle, &owner) &&
                   CALL_ON(owner, ROLE_CONSUMER, ferry_pipeline_release(ring_of(owner))));
}

FUNCTION(pipeline_cancel)
{
    handle *owner;
    return none_if(PyArg_ParseTuple(arguments, "O&", to_handle, &owner) &&
                   CALL_FREELY((ferry_pipeline_cancel(ring_of(owner)), FERRY_OK)));
}

FUNCTION(pipeline_reset)
{
    handle *owner;
    if (is_stage_thread)
        return PyErr_Format(PyExc_RuntimeError, "a stage cannot reset a pipeline");
    return none_if(PyArg_ParseTuple(arguments, "O&", to_handle, &owner) &&
                   CALL_ON(owner, ROLE_ALONE, ferry_pipeline_reset(ring_of(owner))));
}

FUNCTION(pipeline_counters)
{
    handle *owner;
    ferry_pipeline_counters counters = FERRY_EMPTY(ferry_pipeline_counters);
    bool ok = PyArg_ParseTuple(arguments, "O&", to_handle, &owner) &&
              CALL_FREELY(ferry_pipeline_get_counters(ring_of(owner), &counters));
    return ok ? counters_to_dict(&counters) : NULL;
}

PyMethodDef pipeline_functions[] = {
    ENTRY(pipeline_create),   ENTRY(pipeline_acquire),
    ENTRY(pipeline_submit),   ENTRY(pipeline_finish),
    ENTRY(pipeline_receive),  ENTRY(pipeline_release),
    ENTRY(pipeline_cancel),   ENTRY(pipeline_reset),
    ENTRY(pipeline_counters), {0},
};
