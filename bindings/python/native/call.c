/* Calling the library without the GIL, and turning its failures into exceptions. */
#include "native.h"

#include <time.h>

/* Taking the GIL from a busy thread costs 5 ms, so long calls look for signals only this often. */
#define SECONDS_BETWEEN_LOOKS 0.1

bool succeeded(ferry_status status)
{
    if (status == FERRY_OK)
        return true;
    if (PyErr_Occurred()) /* a callback's own exception is the reason */
        return false;
    PyObject *message = text_of(ferry_last_error());
    PyObject *errors = message ? PyImport_ImportModule("ferry._errors") : NULL;
    PyObject *kind = errors ? PyObject_CallMethod(errors, "for_status", "i", (int)status) : NULL;
    if (kind)
        PyErr_SetObject(kind, message);
    Py_XDECREF(kind);
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return false;
}

PyObject *none_if(bool ok)
{
    return ok ? Py_NewRef(Py_None) : NULL;
}

bool call_begin(call *state)
{
    if (state->progress == Py_None)
        state->progress = NULL;
    if (state->on && !handle_claim(state->on, state->as))
        return false;
    state->thread = PyEval_SaveThread();
    return true;
}

bool call_end(call *state, ferry_status status)
{
    PyEval_RestoreThread(state->thread);
    if (state->on)
        handle_yield(state->on, state->as);
    return succeeded(status) && !PyErr_Occurred();
}

static bool is_time_to_look(call *state)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    if (state->last_look == 0)
        state->last_look = now;
    if (now - state->last_look < SECONDS_BETWEEN_LOOKS)
        return false;
    state->last_look = now;
    return true;
}

static bool ask_user(PyObject *progress, long long done, long long total)
{
    PyObject *answer = PyObject_CallFunction(progress, "LL", done, total);
    int go_on = !answer ? 0 : answer == Py_None ? 1 : PyObject_IsTrue(answer);
    Py_XDECREF(answer);
    return go_on > 0;
}

static bool report(void *user, int64_t done, int64_t total)
{
    call *state = user;
    if (!state->progress && !is_time_to_look(state))
        return true;
    PyEval_RestoreThread(state->thread);
    bool go_on = !PyErr_Occurred() && PyErr_CheckSignals() == 0 &&
                 (!state->progress || ask_user(state->progress, done, total));
    state->thread = PyEval_SaveThread();
    return go_on;
}

ferry_progress call_progress(call *state)
{
    return (ferry_progress){report, state};
}
