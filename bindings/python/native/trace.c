/* <ferry/trace.h> */
#include "native.h"

#include <stdio.h>
#include <stdlib.h>

DESTROYER(trace)

static const field span_fields[] = {
    FIELD(ferry_span, device),
    FIELD(ferry_span, name),
    FIELD(ferry_span, lane),
    FIELD(ferry_span, start),
    FIELD(ferry_span, seconds),
    FIELD(ferry_span, bytes),
    {0},
};

static const field counter_fields[] = {
    FIELD(ferry_trace_counters, spans),
    FIELD(ferry_trace_counters, dropped_spans),
    FIELD(ferry_trace_counters, upload_bytes),
    FIELD(ferry_trace_counters, download_bytes),
    FIELD(ferry_trace_counters, elapsed_seconds),
    FIELD(ferry_trace_counters, upload_seconds),
    FIELD(ferry_trace_counters, compute_seconds),
    FIELD(ferry_trace_counters, download_seconds),
    FIELD(ferry_trace_counters, overlap_seconds),
    FIELD(ferry_trace_counters, idle_seconds),
    FIELD(ferry_trace_counters, stalls),
    FIELD(ferry_trace_counters, stall_seconds),
    {0},
};

FUNCTION(trace_create)
{
    long long most;
    ferry_trace *trace;
    bool ok =
        PyArg_ParseTuple(arguments, "L", &most) &&
        succeeded(ferry_trace_create(&FERRY_INIT(ferry_trace_options, .max_spans = most), &trace));
    return ok ? handle_create(trace, destroy_trace, NULL) : NULL;
}

FUNCTION(trace_span)
{
    ferry_trace *trace;
    long long index;
    ferry_span span = FERRY_EMPTY(ferry_span);
    bool ok = PyArg_ParseTuple(arguments, "O&L", to_object, &trace, &index) &&
              CALL_FREELY(ferry_trace_get_span(trace, index, &span));
    return ok ? fields_to_dict(span_fields, &span) : NULL;
}

FUNCTION(trace_counters)
{
    ferry_trace *trace;
    ferry_trace_counters counters = FERRY_EMPTY(ferry_trace_counters);
    bool ok = PyArg_ParseTuple(arguments, "O&", to_object, &trace) &&
              CALL_FREELY(ferry_trace_get_counters(trace, &counters));
    return ok ? fields_to_dict(counter_fields, &counters) : NULL;
}

static bool write_to_stream(void *stream, const char *text, size_t bytes)
{
    return fwrite(text, 1, bytes, stream) == bytes;
}

FUNCTION(trace_json)
{
    ferry_trace *trace;
    char *text = NULL;
    size_t bytes = 0;
    if (!PyArg_ParseTuple(arguments, "O&", to_object, &trace))
        return NULL;
    FILE *stream = open_memstream(&text, &bytes);
    if (!stream)
        return PyErr_NoMemory();
    bool written = CALL_FREELY(ferry_trace_write(trace, write_to_stream, stream));
    bool closed = fclose(stream) == 0;
    PyObject *result = !written ? NULL : closed ? text_of(text) : PyErr_NoMemory();
    free(text);
    return result;
}

PyMethodDef trace_functions[] = {
    ENTRY(trace_create), ENTRY(trace_span), ENTRY(trace_counters), ENTRY(trace_json), {0},
};
