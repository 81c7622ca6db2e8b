/* <ferry/channelizer.h> */
#include "native.h"

DESTROYER(channelizer)
DEVICE_OF(channelizer)

static const field option_fields[] = {
    FIELD(ferry_channelizer_options, channels),
    FIELD(ferry_channelizer_options, decimation),
    FIELD(ferry_channelizer_options, attenuation),
    FIELD(ferry_channelizer_options, max_tap_count),
    FIELD(ferry_channelizer_options, slot_samples),
    FIELD(ferry_channelizer_options, slots),
    FIELD(ferry_channelizer_options, format),
    FIELD(ferry_channelizer_options, order),
    FIELD(ferry_channelizer_options, measure_power),
    FIELD(ferry_channelizer_options, gain),
    FIELD(ferry_channelizer_options, output_format),
    FIELD(ferry_channelizer_options, keep_edges),
    FIELD(ferry_channelizer_options, offset),
    {0},
};

static const field info_fields[] = {
    FIELD(ferry_channelizer_info, channels),  FIELD(ferry_channelizer_info, decimation),
    FIELD(ferry_channelizer_info, tap_count), FIELD(ferry_channelizer_info, outputs),
    FIELD(ferry_channelizer_info, position),  FIELD(ferry_channelizer_info, slot_samples),
    FIELD(ferry_channelizer_info, slots),     FIELD(ferry_channelizer_info, available_channels),
    FIELD(ferry_channelizer_info, tail),      {0},
};

static const field design_fields[] = {
    FIELD(ferry_channelizer_design_options, channels),
    FIELD(ferry_channelizer_design_options, attenuation),
    FIELD(ferry_channelizer_design_options, pass_edge),
    FIELD(ferry_channelizer_design_options, stop_edge),
    {0},
};

/* Taps and selections come as packed arrays of the library's types, or as None. */
FUNCTION(channelizer_create)
{
    ferry_device *device;
    ferry_array taps;
    ferry_array select;
    PyObject *given;
    hint expected;
    ferry_channelizer_options options = FERRY_EMPTY(ferry_channelizer_options);
    if (!PyArg_ParseTuple(arguments, "O&O&O&OO&", to_object, &device, to_array, &taps, to_array,
                          &select, &given, to_hint, &expected) ||
        !fields_read(given, option_fields, &options))
        return NULL;
    options.workload = expected.pointer;
    options.taps = taps.data;
    options.tap_count = taps.shape[0];
    options.select = select.data;
    options.select_count = select.shape[0];
    ferry_channelizer *made;
    bool ok = CALL_FREELY(ferry_channelizer_create(device, &options, &made));
    return ok ? handle_create(made, destroy_channelizer, NULL) : NULL;
}

FUNCTION(channelizer_info)
{
    ferry_channelizer *channelizer;
    ferry_channelizer_info info = FERRY_EMPTY(ferry_channelizer_info);
    bool ok = PyArg_ParseTuple(arguments, "O&", to_object, &channelizer) &&
              succeeded(ferry_channelizer_get_info(channelizer, &info));
    return ok ? fields_to_dict(info_fields, &info) : NULL;
}

/* The shape of what the next samples will give. */
FUNCTION(channelizer_shape)
{
    ferry_channelizer *channelizer;
    long long samples;
    ferry_channelizer_info info = FERRY_EMPTY(ferry_channelizer_info);
    if (!PyArg_ParseTuple(arguments, "O&L", to_object, &channelizer, &samples) ||
        !succeeded(ferry_channelizer_get_info(channelizer, &info)))
        return NULL;
    return Py_BuildValue("LL", (long long)info.outputs,
                         (long long)ferry_channelizer_frames(channelizer, samples));
}

FUNCTION(channelizer_process)
{
    call state = {.as = ROLE_ALONE};
    ferry_progress progress = call_progress(&state);
    ferry_array samples;
    ferry_array output;
    int64_t frames;
    bool ok = PyArg_ParseTuple(arguments, "O&O&O&O", to_handle, &state.on, to_samples, &samples,
                               to_frames, &output, &state.progress) &&
              CALL(&state, ferry_channelizer_process(state.on->object, &samples, &output, &progress,
                                                     &frames));
    return ok ? PyLong_FromLongLong(frames) : NULL;
}

FUNCTION(channelizer_flush)
{
    handle *owner;
    ferry_array output;
    return none_if(
        PyArg_ParseTuple(arguments, "O&O&", to_handle, &owner, to_frames, &output) &&
        CALL_ON(owner, ROLE_ALONE, ferry_channelizer_flush(owner->object, &output, NULL)));
}

/* With None for the samples, it is a flush. */
FUNCTION(channelizer_enqueue)
{
    handle *owner;
    ferry_queue *queue;
    ferry_array samples;
    ferry_array output;
    return none_if(
        PyArg_ParseTuple(arguments, "O&O&O&O&", to_handle, &owner, to_object, &queue, to_samples,
                         &samples, to_frames, &output) &&
        CALL_ON(owner, ROLE_ALONE,
                samples.rank
                    ? ferry_channelizer_enqueue(owner->object, queue, &samples, &output, NULL)
                    : ferry_channelizer_enqueue_flush(owner->object, queue, &output, NULL)));
}

FUNCTION(channelizer_acquire)
{
    handle *owner;
    double timeout;
    ferry_slot slot;
    bool ok =
        PyArg_ParseTuple(arguments, "O&d", to_handle, &owner, &timeout) &&
        CALL_ON(owner, ROLE_PRODUCER, ferry_channelizer_acquire(owner->object, timeout, &slot));
    return ok ? Py_BuildValue("KL", address_of(slot.data), (long long)slot.bytes) : NULL;
}

FUNCTION(channelizer_submit)
{
    handle *owner;
    long long samples;
    unsigned long long tag;
    return none_if(
        PyArg_ParseTuple(arguments, "O&LK", to_handle, &owner, &samples, &tag) &&
        CALL_ON(owner, ROLE_PRODUCER, ferry_channelizer_submit(owner->object, samples, tag)));
}

FUNCTION(channelizer_finish)
{
    handle *owner;
    return none_if(PyArg_ParseTuple(arguments, "O&", to_handle, &owner) &&
                   CALL_ON(owner, ROLE_PRODUCER, ferry_channelizer_finish(owner->object)));
}

FUNCTION(channelizer_receive)
{
    handle *owner;
    double timeout;
    ferry_channelizer_result got = FERRY_EMPTY(ferry_channelizer_result);
    if (!PyArg_ParseTuple(arguments, "O&d", to_handle, &owner, &timeout) ||
        !CALL_ON(owner, ROLE_CONSUMER, ferry_channelizer_receive(owner->object, timeout, &got)))
        return NULL;
    return Py_BuildValue("K(LL)y#LLLK", address_of(got.values), (long long)got.outputs,
                         (long long)got.frames, (const char *)got.select,
                         (Py_ssize_t)(got.outputs * sizeof *got.select), (long long)got.first_frame,
                         (long long)got.first_sample, (long long)got.samples,
                         (unsigned long long)got.tag);
}

FUNCTION(channelizer_release)
{
    handle *owner;
    return none_if(PyArg_ParseTuple(arguments, "O&", to_handle, &owner) &&
                   CALL_ON(owner, ROLE_CONSUMER, ferry_channelizer_release(owner->object)));
}

FUNCTION(channelizer_cancel)
{
    ferry_channelizer *channelizer;
    return none_if(PyArg_ParseTuple(arguments, "O&", to_object, &channelizer) &&
                   CALL_FREELY((ferry_channelizer_cancel(channelizer), FERRY_OK)));
}

FUNCTION(channelizer_counters)
{
    ferry_channelizer *channelizer;
    ferry_pipeline_counters counters = FERRY_EMPTY(ferry_pipeline_counters);
    bool ok = PyArg_ParseTuple(arguments, "O&", to_object, &channelizer) &&
              CALL_FREELY(ferry_channelizer_get_counters(channelizer, &counters));
    return ok ? counters_to_dict(&counters) : NULL;
}

FUNCTION(channelizer_reset)
{
    handle *owner;
    return none_if(PyArg_ParseTuple(arguments, "O&", to_handle, &owner) &&
                   CALL_ON(owner, ROLE_ALONE, ferry_channelizer_reset(owner->object)));
}

FUNCTION(channelizer_seek)
{
    handle *owner;
    long long position;
    ferry_array before;
    return none_if(
        PyArg_ParseTuple(arguments, "O&LO&", to_handle, &owner, &position, to_samples, &before) &&
        CALL_ON(owner, ROLE_ALONE,
                ferry_channelizer_seek(owner->object, position, before.rank ? &before : NULL)));
}

FUNCTION(channelizer_set_taps)
{
    ferry_channelizer *channelizer;
    ferry_array taps;
    return none_if(PyArg_ParseTuple(arguments, "O&O&", to_object, &channelizer, to_array, &taps) &&
                   CALL_FREELY(ferry_channelizer_set_taps(channelizer, taps.data, taps.shape[0])));
}

/* Gives their number, and writes them unless the array is None. */
FUNCTION(channelizer_get_taps)
{
    ferry_channelizer *channelizer;
    ferry_array taps;
    int64_t count;
    bool ok =
        PyArg_ParseTuple(arguments, "O&O&", to_object, &channelizer, to_array, &taps) &&
        CALL_FREELY(ferry_channelizer_get_taps(channelizer, taps.data, taps.shape[0], &count));
    return ok ? PyLong_FromLongLong(count) : NULL;
}

FUNCTION(channelizer_set_select)
{
    ferry_channelizer *channelizer;
    ferry_array select;
    return none_if(
        PyArg_ParseTuple(arguments, "O&O&", to_object, &channelizer, to_array, &select) &&
        CALL_FREELY(ferry_channelizer_set_select(channelizer, select.data, select.shape[0])));
}

FUNCTION(channelizer_power)
{
    ferry_channelizer *channelizer;
    int restart;
    ferry_array power;
    int64_t frames;
    bool ok =
        PyArg_ParseTuple(arguments, "O&pO&", to_object, &channelizer, &restart, to_array, &power) &&
        CALL_FREELY(ferry_channelizer_get_power(channelizer, restart, power.data, &frames));
    return ok ? PyLong_FromLongLong(frames) : NULL;
}

FUNCTION(channelizer_clipped)
{
    ferry_channelizer *channelizer;
    int64_t count;
    bool ok = PyArg_ParseTuple(arguments, "O&", to_object, &channelizer) &&
              CALL_FREELY(ferry_channelizer_get_clipped(channelizer, false, &count));
    return ok ? PyLong_FromLongLong(count) : NULL;
}

/* Like channelizer_get_taps. */
FUNCTION(channelizer_design)
{
    PyObject *given;
    ferry_array taps;
    ferry_channelizer_design_options options = FERRY_EMPTY(ferry_channelizer_design_options);
    int64_t count;
    bool ok = PyArg_ParseTuple(arguments, "OO&", &given, to_array, &taps) &&
              fields_read(given, design_fields, &options) &&
              CALL_FREELY(ferry_channelizer_design(&options, taps.data, taps.shape[0], &count));
    return ok ? PyLong_FromLongLong(count) : NULL;
}

PyMethodDef channelizer_functions[] = {
    ENTRY(channelizer_create),
    ENTRY(channelizer_device),
    ENTRY(channelizer_info),
    ENTRY(channelizer_shape),
    ENTRY(channelizer_process),
    ENTRY(channelizer_acquire),
    ENTRY(channelizer_submit),
    ENTRY(channelizer_finish),
    ENTRY(channelizer_receive),
    ENTRY(channelizer_release),
    ENTRY(channelizer_cancel),
    ENTRY(channelizer_counters),
    ENTRY(channelizer_reset),
    ENTRY(channelizer_seek),
    ENTRY(channelizer_set_taps),
    ENTRY(channelizer_get_taps),
    ENTRY(channelizer_set_select),
    ENTRY(channelizer_power),
    ENTRY(channelizer_design),
    ENTRY(channelizer_flush),
    ENTRY(channelizer_enqueue),
    ENTRY(channelizer_clipped),
    {0},
};
