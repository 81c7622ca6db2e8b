/* The workloads of <ferry/plan.h>, which the jobs take as hints. */
#include "native.h"

static const field workload_fields[] = {
    FIELD(ferry_workload, job),
    FIELD(ferry_workload, type),
    FIELD(ferry_workload, calls),
    FIELD(ferry_workload, queries),
    FIELD(ferry_workload, channels),
    FIELD(ferry_workload, images),
    FIELD(ferry_workload, height),
    FIELD(ferry_workload, width),
    FIELD(ferry_workload, query_height),
    FIELD(ferry_workload, query_width),
    FIELD(ferry_workload, metric),
    FIELD(ferry_workload, maps),
    FIELD(ferry_workload, borrowed),
    FIELD(ferry_workload, resident),
    FIELD(ferry_workload, pinned_input),
    FIELD(ferry_workload, pinned_output),
    FIELD(ferry_workload, output_type),
    FIELD(ferry_workload, samples),
    FIELD(ferry_workload, decimation),
    FIELD(ferry_workload, tap_count),
    FIELD(ferry_workload, outputs),
    FIELD(ferry_workload, rate),
    FIELD(ferry_workload, max_latency),
    FIELD(ferry_workload, cells),
    FIELD(ferry_workload, hits),
    FIELD(ferry_workload, locates),
    {0},
};

int to_hint(PyObject *dict, void *address)
{
    hint *given = address;
    given->workload = FERRY_EMPTY(ferry_workload);
    given->pointer = dict == Py_None ? NULL : &given->workload;
    return dict == Py_None || fields_read(dict, workload_fields, &given->workload);
}
