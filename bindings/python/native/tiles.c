/* <ferry/tiles.h> */
#include "native.h"

DESTROYER(image_set)

static const field option_fields[] = {
    FIELD(ferry_tiles_options, metric),
    FIELD(ferry_tiles_options, method),
    FIELD(ferry_tiles_options, top),
    FIELD(ferry_tiles_options, threshold),
    FIELD(ferry_tiles_options, min_distance),
    FIELD(ferry_tiles_options, has_threshold),
    FIELD(ferry_tiles_options, per_image),
    FIELD(ferry_tiles_options, subpixel),
    {0},
};

/* (its number, whether the lowest score is the best) */
FUNCTION(metric_from_name)
{
    const char *name;
    ferry_metric metric;
    if (!PyArg_ParseTuple(arguments, "s", &name) ||
        !succeeded(ferry_metric_from_name(name, &metric)))
        return NULL;
    return Py_BuildValue("IN", metric, PyBool_FromLong(ferry_metric_lowest_is_best(metric)));
}

FUNCTION(image_set_create)
{
    ferry_device *device;
    hint given;
    if (!PyArg_ParseTuple(arguments, "O&O&", to_object, &device, to_hint, &given))
        return NULL;
    ferry_image_set_options options =
        FERRY_INIT(ferry_image_set_options, .workload = given.pointer);
    ferry_image_set *set;
    bool ok = CALL_FREELY(ferry_image_set_create(device, &options, &set));
    return ok ? handle_create(set, destroy_image_set, NULL) : NULL;
}

FUNCTION(image_set_add)
{
    handle *set;
    ferry_array images;
    return none_if(PyArg_ParseTuple(arguments, "O&O&", to_handle, &set, to_array, &images) &&
                   CALL_ON(set, ROLE_ALONE, ferry_image_set_add(set->object, &images)));
}

FUNCTION(image_set_borrow)
{
    handle *set;
    PyObject *owner;
    ferry_array images;
    if (!PyArg_ParseTuple(arguments, "O&O", to_handle, &set, &owner) || !to_array(owner, &images) ||
        !handle_keep(set, owner) || !handle_claim(set, ROLE_ALONE))
        return NULL;
    ferry_status status = ferry_image_set_borrow(set->object, &images);
    handle_yield(set, ROLE_ALONE);
    return none_if(succeeded(status));
}

FUNCTION(image_set_clear)
{
    handle *set;
    if (!PyArg_ParseTuple(arguments, "O&", to_handle, &set) ||
        !CALL_ON(set, ROLE_ALONE, (ferry_image_set_clear(set->object), FERRY_OK)))
        return NULL;
    Py_CLEAR(set->kept);
    Py_RETURN_NONE;
}

FUNCTION(image_set_count)
{
    ferry_image_set *set;
    bool ok = PyArg_ParseTuple(arguments, "O&", to_object, &set);
    return ok ? PyLong_FromLongLong(ferry_image_set_count(set)) : NULL;
}

FUNCTION(image_set_device)
{
    PyObject *owner;
    ferry_image_set *set;
    bool ok = PyArg_ParseTuple(arguments, "O", &owner) && to_object(owner, &set);
    return ok ? handle_create(ferry_image_set_device(set), NULL, owner) : NULL;
}

/* From (pixels, mask). */
static int to_query(PyObject *pair, void *address)
{
    ferry_tiles_query *query = address;
    return PyArg_ParseTuple(pair, "O&O&", to_array, &query->pixels, to_array, &query->mask);
}

/* Converts each item of a list that no other thread has. The caller frees the result. */
static void *convert_all(PyObject *list, int (*convert)(PyObject *, void *), size_t item_bytes)
{
    Py_ssize_t count = PyList_Size(list);
    char *items = PyMem_Calloc(count, item_bytes);
    if (!items)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!convert(PyList_GetItem(list, i), items + i * item_bytes)) {
            PyMem_Free(items);
            return NULL;
        }
    }
    return items;
}

FUNCTION(tiles_score_type)
{
    ferry_tiles_query query;
    unsigned metric;
    ferry_type type;
    bool ok = PyArg_ParseTuple(arguments, "O&I", to_query, &query, &metric) &&
              succeeded(ferry_tiles_score_type(&query, metric, &type));
    return ok ? PyLong_FromLong(type) : NULL;
}

/* (set, queries, options, progress, as many maps as queries) */
FUNCTION(tiles_scores)
{
    call state = {.as = ROLE_READER};
    PyObject *query_list;
    PyObject *map_list;
    PyObject *given;
    ferry_tiles_options options =
        FERRY_INIT(ferry_tiles_options, .progress = call_progress(&state));
    if (!PyArg_ParseTuple(arguments, "O&OOOO", to_handle, &state.on, &query_list, &given,
                          &state.progress, &map_list) ||
        !fields_read(given, option_fields, &options))
        return NULL;
    int64_t count = PyList_Size(query_list);
    ferry_tiles_query *queries = convert_all(query_list, to_query, sizeof *queries);
    ferry_array *maps = queries ? convert_all(map_list, to_array, sizeof *maps) : NULL;
    bool ok =
        maps && CALL(&state, ferry_tiles_scores(state.on->object, queries, count, &options, maps));
    PyMem_Free(maps);
    PyMem_Free(queries);
    return none_if(ok);
}

/* A bytearray for each query, whose records are a match's fields from `image` on. */
static PyObject *pack_matches(const ferry_matches *matches, int64_t query_count, bool subpixel)
{
    size_t end = subpixel ? sizeof(ferry_match) : offsetof(ferry_match, subpixel_y);
    size_t record_bytes = end - offsetof(ferry_match, image);
    const ferry_match *all = ferry_matches_data(matches);
    int64_t total = ferry_matches_count(matches);
    PyObject *list = PyList_New(query_count);
    for (int64_t query = 0, first = 0; list && query < query_count; query++) {
        int64_t count = 0;
        while (first + count < total && all[first + count].query == query)
            count++;
        PyObject *packed = PyByteArray_FromStringAndSize(NULL, count * record_bytes);
        if (!packed || PyList_SetItem(list, query, packed) < 0) {
            Py_DECREF(list);
            return NULL;
        }
        char *records = PyByteArray_AsString(packed);
        for (int64_t i = 0; i < count; i++, first++)
            memcpy(records + i * record_bytes,
                   (const char *)&all[first] + offsetof(ferry_match, image), record_bytes);
    }
    return list;
}

FUNCTION(tiles_search)
{
    call state = {.as = ROLE_READER};
    PyObject *query_list;
    PyObject *given;
    ferry_tiles_options options =
        FERRY_INIT(ferry_tiles_options, .progress = call_progress(&state));
    if (!PyArg_ParseTuple(arguments, "O&OOO", to_handle, &state.on, &query_list, &given,
                          &state.progress) ||
        !fields_read(given, option_fields, &options))
        return NULL;
    int64_t count = PyList_Size(query_list);
    ferry_tiles_query *queries = convert_all(query_list, to_query, sizeof *queries);
    ferry_matches *matches = NULL;
    bool ok = queries && CALL(&state, ferry_tiles_search(state.on->object, queries, count, &options,
                                                         &matches));
    PyObject *result = ok ? pack_matches(matches, count, options.subpixel) : NULL;
    ferry_matches_destroy(matches);
    PyMem_Free(queries);
    return result;
}

PyMethodDef tiles_functions[] = {
    ENTRY(metric_from_name),
    ENTRY(image_set_create),
    ENTRY(image_set_add),
    ENTRY(image_set_borrow),
    ENTRY(image_set_clear),
    ENTRY(image_set_count),
    ENTRY(image_set_device),
    ENTRY(tiles_score_type),
    ENTRY(tiles_scores),
    ENTRY(tiles_search),
    {0},
};
