/* <ferry/tiles.h> */
#include "native.h"

DESTROYER(image_set)
DEVICE_OF(image_set)

static const field option_fields[] = {
    FIELD(ferry_tiles_options, metric),
    FIELD(ferry_tiles_options, method),
    FIELD(ferry_tiles_options, top),
    FIELD(ferry_tiles_options, threshold),
    FIELD(ferry_tiles_options, min_distance),
    FIELD(ferry_tiles_options, has_threshold),
    FIELD(ferry_tiles_options, per_image),
    FIELD(ferry_tiles_options, subpixel),
    FIELD(ferry_tiles_options, min_distance_y),
    FIELD(ferry_tiles_options, min_distance_x),
    FIELD(ferry_tiles_options, max_overlap),
    FIELD(ferry_tiles_options, has_max_overlap),
    FIELD(ferry_tiles_options, joint),
    FIELD(ferry_tiles_options, skip_flat),
    FIELD(ferry_tiles_options, skip_large),
    {0},
};

/* One call that reads a set. */
typedef struct tiles_call {
    call state;
    ferry_tiles_options options;
} tiles_call;

/* From (set, options, progress, queue). */
static int to_tiles_call(PyObject *tuple, void *address)
{
    tiles_call *own = address;
    own->state = (call){.as = ROLE_READER};
    own->options = FERRY_INIT(ferry_tiles_options, .progress = call_progress(&own->state));
    PyObject *given;
    return PyArg_ParseTuple(tuple, "O&OOO&", to_handle, &own->state.on, &given,
                            &own->state.progress, to_optional, &own->options.queue) &&
           fields_read(given, option_fields, &own->options);
}

FUNCTION(metric_from_name)
{
    const char *name;
    ferry_metric metric;
    bool ok =
        PyArg_ParseTuple(arguments, "s", &name) && succeeded(ferry_metric_from_name(name, &metric));
    return ok ? PyLong_FromLong(metric) : NULL;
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

/* (call, queries, as many maps as queries) */
FUNCTION(tiles_scores)
{
    tiles_call own;
    PyObject *query_list;
    PyObject *map_list;
    if (!PyArg_ParseTuple(arguments, "O&OO", to_tiles_call, &own, &query_list, &map_list))
        return NULL;
    int64_t count = PyList_Size(query_list);
    ferry_tiles_query *queries = convert_all(query_list, to_query, sizeof *queries);
    ferry_array *maps = queries ? convert_all(map_list, to_array, sizeof *maps) : NULL;
    bool ok = maps && CALL(&own.state, ferry_tiles_scores(own.state.on->object, queries, count,
                                                          &own.options, maps));
    PyMem_Free(maps);
    PyMem_Free(queries);
    return none_if(ok);
}

/* (call, queries, positions, scores, counts) */
FUNCTION(tiles_search_into)
{
    tiles_call own;
    PyObject *query_list;
    ferry_array results[3];
    if (!PyArg_ParseTuple(arguments, "O&OO&O&O&", to_tiles_call, &own, &query_list, to_array,
                          &results[0], to_array, &results[1], to_array, &results[2]))
        return NULL;
    int64_t count = PyList_Size(query_list);
    ferry_tiles_query *queries = convert_all(query_list, to_query, sizeof *queries);
    bool ok = queries && CALL(&own.state, ferry_tiles_search_into(own.state.on->object, queries,
                                                                  count, &own.options, &results[0],
                                                                  &results[1], &results[2]));
    PyMem_Free(queries);
    return none_if(ok);
}

/* (call, queries, maps) */
FUNCTION(tiles_scores_pairs)
{
    tiles_call own;
    ferry_array queries;
    ferry_array maps;
    return none_if(PyArg_ParseTuple(arguments, "O&O&O&", to_tiles_call, &own, to_array, &queries,
                                    to_array, &maps) &&
                   CALL(&own.state, ferry_tiles_scores_pairs(own.state.on->object, &queries,
                                                             &own.options, &maps)));
}

/* A record has a match's fields from `image` to `score`; then, as the options ask, its subpixel
 * position, its query and its box. */
static PyObject *pack_records(const ferry_matches *matches, int64_t first, int64_t count,
                              const ferry_tiles_options *options)
{
    const ferry_match *all = ferry_matches_data(matches);
    const ferry_match_box *boxes = ferry_matches_boxes(matches);
    size_t end = options->subpixel ? sizeof *all : offsetof(ferry_match, subpixel_y);
    size_t match_bytes = end - offsetof(ferry_match, image);
    size_t query_bytes = options->joint ? sizeof all->query : 0;
    size_t record_bytes = match_bytes + query_bytes + (boxes ? sizeof *boxes : 0);
    PyObject *packed = PyByteArray_FromStringAndSize(NULL, count * record_bytes);
    for (int64_t i = first; packed && i < first + count; i++) {
        char *record = PyByteArray_AsString(packed) + (i - first) * record_bytes;
        memcpy(record, (const char *)&all[i] + offsetof(ferry_match, image), match_bytes);
        memcpy(record + match_bytes, &all[i].query, query_bytes);
        if (boxes)
            memcpy(record + match_bytes + query_bytes, &boxes[i], sizeof *boxes);
    }
    return packed;
}

/* A bytearray for each ranking. */
static PyObject *pack_rankings(const ferry_matches *matches, int64_t query_count,
                               const ferry_tiles_options *options)
{
    const ferry_match *all = ferry_matches_data(matches);
    int64_t total = ferry_matches_count(matches);
    int64_t rankings = options->joint ? 1 : query_count;
    PyObject *list = PyList_New(rankings);
    for (int64_t ranking = 0, first = 0, end = 0; list && ranking < rankings;
         ranking++, first = end) {
        while (end < total && (options->joint || all[end].query == ranking))
            end++;
        PyObject *packed = pack_records(matches, first, end - first, options);
        if (!packed || PyList_SetItem(list, ranking, packed) < 0)
            Py_CLEAR(list);
    }
    return list;
}

/* Each list is a packed float64 array, or zeroed. */
static void set_poses(ferry_tiles_options *options, const ferry_array *angles,
                      const ferry_array *scales)
{
    static const double nothing; /* an empty array need not have an address */
    options->angles = angles->type && !angles->data ? &nothing : angles->data;
    options->angle_count = angles->shape[0];
    options->scales = scales->type && !scales->data ? &nothing : scales->data;
    options->scale_count = scales->shape[0];
}

/* (the query's size, the image's, angles, scales) */
FUNCTION(tiles_fits)
{
    long long sides[4];
    ferry_array angles;
    ferry_array scales;
    if (!PyArg_ParseTuple(arguments, "(LL)(LL)O&O&", &sides[0], &sides[1], &sides[2], &sides[3],
                          to_array, &angles, to_array, &scales))
        return NULL;
    ferry_tiles_options options = FERRY_EMPTY(ferry_tiles_options);
    set_poses(&options, &angles, &scales);
    bool fits;
    bool ok = succeeded(ferry_tiles_fits((int64_t[]){sides[0], sides[1]},
                                         (int64_t[]){sides[2], sides[3]}, &options, &fits));
    return ok ? PyBool_FromLong(fits) : NULL;
}

/* (call, queries, angles, scales), where the last two may be None. */
FUNCTION(tiles_search)
{
    tiles_call own;
    PyObject *query_list;
    ferry_array angles;
    ferry_array scales;
    if (!PyArg_ParseTuple(arguments, "O&OO&O&", to_tiles_call, &own, &query_list, to_array, &angles,
                          to_array, &scales))
        return NULL;
    set_poses(&own.options, &angles, &scales);
    int64_t count = PyList_Size(query_list);
    ferry_tiles_query *queries = convert_all(query_list, to_query, sizeof *queries);
    ferry_matches *matches = NULL;
    bool ok = queries && CALL(&own.state, ferry_tiles_search(own.state.on->object, queries, count,
                                                             &own.options, &matches));
    PyObject *result = ok ? pack_rankings(matches, count, &own.options) : NULL;
    ferry_matches_destroy(matches);
    PyMem_Free(queries);
    return result;
}

/* (call, queries) */
FUNCTION(tiles_search_pairs)
{
    tiles_call own;
    ferry_array queries;
    ferry_matches *matches = NULL;
    bool ok = PyArg_ParseTuple(arguments, "O&O&", to_tiles_call, &own, to_array, &queries) &&
              CALL(&own.state, ferry_tiles_search_pairs(own.state.on->object, &queries,
                                                        &own.options, &matches));
    PyObject *result =
        ok ? pack_records(matches, 0, ferry_matches_count(matches), &own.options) : NULL;
    ferry_matches_destroy(matches);
    return result;
}

/* (options, ferry_match structs as packed int64 [count, 7], packed int64 [count] for their order).
 * Gives the number that are kept. */
FUNCTION(tiles_merge)
{
    PyObject *given;
    ferry_array matches;
    ferry_array order;
    ferry_tiles_options options = FERRY_EMPTY(ferry_tiles_options);
    int64_t kept;
    bool ok =
        PyArg_ParseTuple(arguments, "OO&O&", &given, to_array, &matches, to_array, &order) &&
        fields_read(given, option_fields, &options) &&
        succeeded(ferry_tiles_merge(matches.data, order.shape[0], &options, order.data, &kept));
    return ok ? PyLong_FromLongLong(kept) : NULL;
}

PyMethodDef tiles_functions[] = {
    ENTRY(metric_from_name),   ENTRY(image_set_create),
    ENTRY(image_set_add),      ENTRY(image_set_borrow),
    ENTRY(image_set_clear),    ENTRY(image_set_count),
    ENTRY(image_set_device),   ENTRY(tiles_score_type),
    ENTRY(tiles_scores),       ENTRY(tiles_search),
    ENTRY(tiles_search_into),  ENTRY(tiles_scores_pairs),
    ENTRY(tiles_search_pairs), ENTRY(tiles_merge),
    ENTRY(tiles_fits),         {0},
};
