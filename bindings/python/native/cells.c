/* <ferry/cells.h> */
#include "native.h"

DESTROYER(locator)
DEVICE_OF(locator)
DESTROYER(hits)

static const field info_fields[] = {
    FIELD(ferry_locator_info, cells),
    FIELD(ferry_locator_info, points),
    FIELD(ferry_locator_info, unlocatable_cells),
    FIELD(ferry_locator_info, tree_bytes),
    FIELD(ferry_locator_info, exact_bytes),
    FIELD(ferry_locator_info, geometry_bytes),
    FIELD(ferry_locator_info, device_bytes),
    FIELD(ferry_locator_info, survey_bytes),
    FIELD(ferry_locator_info, max_weights),
    FIELD(ferry_locator_info, solves_on_host),
    {0},
};

static const field find_fields[] = {
    FIELD(ferry_find_options, margin),
    FIELD(ferry_find_options, ascending),
    FIELD(ferry_find_options, resident),
    FIELD(ferry_find_options, capacity),
    {0},
};

static const field locate_fields[] = {
    FIELD(ferry_locate_options, tolerance),
    FIELD(ferry_locate_options, has_tolerance),
    FIELD(ferry_locate_options, allow_undecided),
    {0},
};

static const field closest_fields[] = {
    FIELD(ferry_closest_options, radius),
    FIELD(ferry_closest_options, is_signed),
    {0},
};

static const field intersect_fields[] = {
    FIELD(ferry_intersect_options, t_max),
    {0},
};

static const field sample_fields[] = {
    FIELD(ferry_sample_options, tolerance),
    FIELD(ferry_sample_options, has_tolerance),
    FIELD(ferry_sample_options, allow_undecided),
    FIELD(ferry_sample_options, snap),
    FIELD(ferry_sample_options, fill),
    {0},
};

/* The last report of progress may raise, when the locator is already built. */
static PyObject *locator_if(bool ok, ferry_locator *locator)
{
    if (ok)
        return handle_create(locator, destroy_locator, NULL);
    ferry_locator_destroy(locator);
    return NULL;
}

FUNCTION(locator_create)
{
    call state = {0};
    ferry_device *device;
    hint given;
    long long cell_type;
    ferry_mesh mesh = FERRY_EMPTY(ferry_mesh);
    if (!PyArg_ParseTuple(arguments, "O&(O&O&O&O&O&O&O&O&L)O&O", to_object, &device, to_array,
                          &mesh.points, to_array, &mesh.connectivity, to_array, &mesh.offsets,
                          to_array, &mesh.types, to_array, &mesh.faces, to_array,
                          &mesh.face_offsets, to_array, &mesh.cell_faces, to_array, &mesh.ghosts,
                          &cell_type, to_hint, &given, &state.progress))
        return NULL;
    ferry_locator_options options = FERRY_INIT(
        ferry_locator_options, .progress = call_progress(&state), .workload = given.pointer);
    mesh.cell_type = cell_type;
    ferry_locator *locator = NULL;
    bool ok = CALL(&state, ferry_locator_create(device, &mesh, &options, &locator));
    return locator_if(ok, locator);
}

FUNCTION(locator_create_from_bounds)
{
    call state = {0};
    ferry_device *device;
    ferry_array bounds;
    hint given;
    if (!PyArg_ParseTuple(arguments, "O&O&O&O", to_object, &device, to_array, &bounds, to_hint,
                          &given, &state.progress))
        return NULL;
    ferry_locator_options options = FERRY_INIT(
        ferry_locator_options, .progress = call_progress(&state), .workload = given.pointer);
    ferry_locator *locator = NULL;
    bool ok = CALL(&state, ferry_locator_create_from_bounds(device, &bounds, &options, &locator));
    return locator_if(ok, locator);
}

FUNCTION(locator_refit)
{
    handle *locator;
    ferry_array moved;
    return none_if(PyArg_ParseTuple(arguments, "O&O&", to_handle, &locator, to_array, &moved) &&
                   CALL_ON(locator, ROLE_ALONE, ferry_locator_refit(locator->object, &moved)));
}

/* (the counts and sizes, the bounds) */
FUNCTION(locator_info)
{
    handle *locator;
    ferry_locator_info info = FERRY_EMPTY(ferry_locator_info);
    if (!PyArg_ParseTuple(arguments, "O&", to_handle, &locator) ||
        !CALL_ON(locator, ROLE_READER, ferry_locator_get_info(locator->object, &info)))
        return NULL;
    const double *sides = info.bounds;
    return Py_BuildValue("N(dddddd)", fields_to_dict(info_fields, &info), sides[0], sides[1],
                         sides[2], sides[3], sides[4], sides[5]);
}

FUNCTION(hits_create)
{
    ferry_hits *hits;
    bool ok = PyArg_ParseTuple(arguments, "") && succeeded(ferry_hits_create(&hits));
    return ok ? handle_create(hits, destroy_hits, NULL) : NULL;
}

/* (its buffer if it is resident and otherwise its address, its length) */
static PyObject *describe_list(const ferry_array *list, PyObject *owner)
{
    PyObject *place =
        list->buffer ? buffer_borrow(list->buffer, owner) : PyLong_FromVoidPtr(list->data);
    return Py_BuildValue("NL", place, (long long)list->shape[0]);
}

/* The caller must be the only one to hold `hits`, or anything that lies in it. */
FUNCTION(locator_find)
{
    call state = {.as = ROLE_READER};
    unsigned shape;
    ferry_array queries;
    PyObject *given;
    PyObject *owner;
    ferry_hits *hits;
    ferry_array offsets;
    ferry_array ids;
    ferry_find_options options = FERRY_INIT(ferry_find_options, .progress = call_progress(&state));
    if (!PyArg_ParseTuple(arguments, "O&IOOO&O&O", to_handle, &state.on, &shape, &given,
                          &state.progress, to_optional, &options.queue, to_array, &queries,
                          &owner) ||
        !to_object(owner, &hits) || !fields_read(given, find_fields, &options) ||
        !CALL(&state, ferry_locator_find(state.on->object, shape, &queries, &options, hits)) ||
        !succeeded(ferry_hits_get(hits, &offsets, &ids)))
        return NULL;
    return Py_BuildValue("NN", describe_list(&offsets, owner), describe_list(&ids, owner));
}

FUNCTION(locator_count)
{
    call state = {.as = ROLE_READER};
    unsigned shape;
    ferry_array queries;
    ferry_array counts;
    PyObject *given;
    ferry_find_options options = FERRY_INIT(ferry_find_options, .progress = call_progress(&state));
    return none_if(
        PyArg_ParseTuple(arguments, "O&IOOO&O&O&", to_handle, &state.on, &shape, &given,
                         &state.progress, to_optional, &options.queue, to_array, &queries, to_array,
                         &counts) &&
        fields_read(given, find_fields, &options) &&
        CALL(&state, ferry_locator_count(state.on->object, shape, &queries, &options, &counts)));
}

/* `query` is packed float64 and `ids` packed int64. Gives the number of cells found. */
FUNCTION(locator_find_one)
{
    handle *locator;
    unsigned shape;
    ferry_array query;
    double margin;
    ferry_array ids;
    int64_t count;
    bool ok = PyArg_ParseTuple(arguments, "O&IO&dO&", to_handle, &locator, &shape, to_array, &query,
                               &margin, to_array, &ids) &&
              CALL_ON(locator, ROLE_READER,
                      ferry_locator_find_one(locator->object, shape, query.data, margin, ids.data,
                                             ids.shape[0], &count));
    return ok ? PyLong_FromLongLong(count) : NULL;
}

static double visit(void *callable, int64_t cell)
{
    PyObject *answer = PyObject_CallFunction(callable, "L", (long long)cell);
    double radius = answer ? PyFloat_AsDouble(answer) : -1;
    Py_XDECREF(answer);
    return radius; /* -1 after an exception, which ends the search */
}

/* Most of its time is the visitor's, so it keeps the GIL. */
FUNCTION(locator_visit_nearest)
{
    handle *locator;
    double point[3];
    double radius;
    PyObject *visitor;
    if (!PyArg_ParseTuple(arguments, "O&(ddd)dO", to_handle, &locator, &point[0], &point[1],
                          &point[2], &radius, &visitor) ||
        !handle_claim(locator, ROLE_READER))
        return NULL;
    ferry_status status =
        ferry_locator_visit_nearest(locator->object, point, radius, visit, visitor);
    handle_yield(locator, ROLE_READER);
    return none_if(succeeded(status) && !PyErr_Occurred());
}

FUNCTION(locator_locate)
{
    call state = {.as = ROLE_READER};
    ferry_array points;
    PyObject *given;
    ferry_locations out = FERRY_EMPTY(ferry_locations);
    ferry_locate_options options =
        FERRY_INIT(ferry_locate_options, .progress = call_progress(&state));
    return none_if(PyArg_ParseTuple(arguments, "O&OOO&O&O&O&O&O&", to_handle, &state.on, &given,
                                    &state.progress, to_optional, &options.queue, to_array, &points,
                                    to_array, &out.cells, to_array, &out.parametric, to_array,
                                    &out.weights, to_array, &out.corners) &&
                   fields_read(given, locate_fields, &options) &&
                   CALL(&state, ferry_locator_locate(state.on->object, &points, &options, &out)));
}

FUNCTION(locator_closest)
{
    call state = {.as = ROLE_READER};
    ferry_array points;
    PyObject *given;
    ferry_contacts out = FERRY_EMPTY(ferry_contacts);
    ferry_closest_options options =
        FERRY_INIT(ferry_closest_options, .progress = call_progress(&state), .radius = INFINITY,
                   .has_radius = true);
    return none_if(PyArg_ParseTuple(arguments, "O&OOO&O&O&O&O&", to_handle, &state.on, &given,
                                    &state.progress, to_optional, &options.queue, to_array, &points,
                                    to_array, &out.cells, to_array, &out.points, to_array,
                                    &out.distances) &&
                   fields_read(given, closest_fields, &options) &&
                   CALL(&state, ferry_locator_closest(state.on->object, &points, &options, &out)));
}

FUNCTION(locator_intersect)
{
    call state = {.as = ROLE_READER};
    ferry_array origins;
    ferry_array directions;
    PyObject *given;
    ferry_contacts out = FERRY_EMPTY(ferry_contacts);
    ferry_intersect_options options =
        FERRY_INIT(ferry_intersect_options, .progress = call_progress(&state), .t_max = INFINITY,
                   .has_t_max = true);
    return none_if(PyArg_ParseTuple(arguments, "O&OOO&O&O&O&O&O&", to_handle, &state.on, &given,
                                    &state.progress, to_optional, &options.queue, to_array,
                                    &origins, to_array, &directions, to_array, &out.cells, to_array,
                                    &out.distances, to_array, &out.points) &&
                   fields_read(given, intersect_fields, &options) &&
                   CALL(&state, ferry_locator_intersect(state.on->object, &origins, &directions,
                                                        &options, &out)));
}

/* Reads a list of (values, samples, on_cells). */
static bool read_fields(PyObject *list, Py_ssize_t count, ferry_field *fields)
{
    for (Py_ssize_t i = 0; i < count; i++) {
        int on_cells;
        if (!PyArg_ParseTuple(PyList_GetItem(list, i), "O&O&p", to_array, &fields[i].values,
                              to_array, &fields[i].samples, &on_cells))
            return false;
        fields[i].on_cells = on_cells;
    }
    return true;
}

FUNCTION(locator_sample)
{
    call state = {.as = ROLE_READER};
    ferry_array points;
    ferry_array cells;
    PyObject *given;
    PyObject *list;
    ferry_sample_options options = FERRY_INIT(
        ferry_sample_options, .progress = call_progress(&state), .fill = NAN, .has_fill = true);
    if (!PyArg_ParseTuple(arguments, "O&OOO&O&O&O!", to_handle, &state.on, &given, &state.progress,
                          to_optional, &options.queue, to_array, &points, to_array, &cells,
                          &PyList_Type, &list) ||
        !fields_read(given, sample_fields, &options))
        return NULL;
    Py_ssize_t count = PyList_Size(list);
    ferry_field *fields = PyMem_Calloc((size_t)count, sizeof *fields);
    if (!fields)
        return PyErr_NoMemory();
    bool ok = read_fields(list, count, fields) &&
              CALL(&state, ferry_locator_sample(state.on->object, &points, fields, count, &options,
                                                &cells));
    PyMem_Free(fields);
    return none_if(ok);
}

PyMethodDef cells_functions[] = {
    ENTRY(locator_create),
    ENTRY(locator_create_from_bounds),
    ENTRY(locator_device),
    ENTRY(locator_refit),
    ENTRY(locator_info),
    ENTRY(hits_create),
    ENTRY(locator_find),
    ENTRY(locator_count),
    ENTRY(locator_find_one),
    ENTRY(locator_visit_nearest),
    ENTRY(locator_locate),
    ENTRY(locator_closest),
    ENTRY(locator_intersect),
    ENTRY(locator_sample),
    {0},
};
