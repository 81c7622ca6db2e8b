/* <ferry/tuner.h> */
#include "native.h"

DESTROYER(tuner)
DEVICE_OF(tuner)

static const field option_fields[] = {
    FIELD(ferry_tuner_options, rate),   FIELD(ferry_tuner_options, attenuation),
    FIELD(ferry_tuner_options, format), FIELD(ferry_tuner_options, output_format),
    FIELD(ferry_tuner_options, gain),   {0},
};

static const field info_fields[] = {
    FIELD(ferry_tuner_info, rate),
    FIELD(ferry_tuner_info, attenuation),
    FIELD(ferry_tuner_info, channel_count),
    FIELD(ferry_tuner_info, position),
    {0},
};

/* Channels come as bytes that hold their structs. */
static int64_t channels_in(Py_ssize_t bytes)
{
    return bytes / (Py_ssize_t)sizeof(ferry_tuner_channel);
}

FUNCTION(tuner_create)
{
    ferry_device *device;
    const char *channels;
    Py_ssize_t bytes;
    PyObject *given;
    hint expected;
    ferry_tuner_options options = FERRY_EMPTY(ferry_tuner_options);
    if (!PyArg_ParseTuple(arguments, "O&y#OO&", to_object, &device, &channels, &bytes, &given,
                          to_hint, &expected) ||
        !fields_read(given, option_fields, &options))
        return NULL;
    options.workload = expected.pointer;
    options.channels = (const void *)channels;
    options.channel_count = channels_in(bytes);
    ferry_tuner *made;
    bool ok = CALL_FREELY(ferry_tuner_create(device, &options, &made));
    return ok ? handle_create(made, destroy_tuner, NULL) : NULL;
}

FUNCTION(tuner_info)
{
    ferry_tuner *tuner;
    ferry_tuner_info info = FERRY_EMPTY(ferry_tuner_info);
    bool ok = PyArg_ParseTuple(arguments, "O&", to_object, &tuner) &&
              succeeded(ferry_tuner_get_info(tuner, &info));
    return ok ? fields_to_dict(info_fields, &info) : NULL;
}

/* Its offset, bandwidth, rate and delay. */
FUNCTION(tuner_channel)
{
    ferry_tuner *tuner;
    long long index;
    ferry_tuner_channel_info info = FERRY_EMPTY(ferry_tuner_channel_info);
    if (!PyArg_ParseTuple(arguments, "O&L", to_object, &tuner, &index) ||
        !succeeded(ferry_tuner_get_channel(tuner, index, &info)))
        return NULL;
    return Py_BuildValue("ddLd", info.channel.offset, info.channel.bandwidth,
                         (long long)info.channel.rate, info.delay);
}

/* Fills an array of int64, which has an element for each channel. */
FUNCTION(tuner_count)
{
    ferry_tuner *tuner;
    long long samples;
    ferry_array counts;
    if (!PyArg_ParseTuple(arguments, "O&LO&", to_object, &tuner, &samples, to_array, &counts))
        return NULL;
    return PyLong_FromLongLong(ferry_tuner_count(tuner, samples, counts.data));
}

/* In these two, None for the samples makes it a flush. */
FUNCTION(tuner_process)
{
    call state = {.as = ROLE_ALONE};
    ferry_progress progress = call_progress(&state);
    ferry_array samples;
    ferry_array output;
    return none_if(PyArg_ParseTuple(arguments, "O&O&O&O", to_handle, &state.on, to_samples,
                                    &samples, to_samples, &output, &state.progress) &&
                   CALL(&state, samples.rank ? ferry_tuner_process(state.on->object, &samples,
                                                                   &output, &progress)
                                             : ferry_tuner_flush(state.on->object, &output)));
}

FUNCTION(tuner_enqueue)
{
    handle *owner;
    ferry_queue *queue;
    ferry_array samples;
    ferry_array output;
    return none_if(PyArg_ParseTuple(arguments, "O&O&O&O&", to_handle, &owner, to_object, &queue,
                                    to_samples, &samples, to_samples, &output) &&
                   CALL_ON(owner, ROLE_ALONE,
                           samples.rank
                               ? ferry_tuner_enqueue(owner->object, queue, &samples, &output)
                               : ferry_tuner_enqueue_flush(owner->object, queue, &output)));
}

FUNCTION(tuner_seek)
{
    handle *owner;
    long long position;
    return none_if(PyArg_ParseTuple(arguments, "O&L", to_handle, &owner, &position) &&
                   CALL_ON(owner, ROLE_ALONE, ferry_tuner_seek(owner->object, position)));
}

FUNCTION(tuner_clipped)
{
    handle *owner;
    int restart;
    int64_t count;
    bool ok = PyArg_ParseTuple(arguments, "O&p", to_handle, &owner, &restart) &&
              CALL_ON(owner, ROLE_ALONE, ferry_tuner_get_clipped(owner->object, restart, &count));
    return ok ? PyLong_FromLongLong(count) : NULL;
}

FUNCTION(tuner_add)
{
    handle *owner;
    const char *channels;
    Py_ssize_t bytes;
    return none_if(
        PyArg_ParseTuple(arguments, "O&y#", to_handle, &owner, &channels, &bytes) &&
        CALL_ON(owner, ROLE_ALONE,
                ferry_tuner_add(owner->object, (const void *)channels, channels_in(bytes))));
}

FUNCTION(tuner_move)
{
    handle *owner;
    long long index;
    double offset;
    return none_if(PyArg_ParseTuple(arguments, "O&Ld", to_handle, &owner, &index, &offset) &&
                   CALL_ON(owner, ROLE_ALONE, ferry_tuner_move(owner->object, index, offset)));
}

FUNCTION(tuner_remove)
{
    handle *owner;
    long long index;
    return none_if(PyArg_ParseTuple(arguments, "O&L", to_handle, &owner, &index) &&
                   CALL_ON(owner, ROLE_ALONE, ferry_tuner_remove(owner->object, index)));
}

PyMethodDef tuner_functions[] = {
    ENTRY(tuner_create),
    ENTRY(tuner_device),
    ENTRY(tuner_info),
    ENTRY(tuner_channel),
    ENTRY(tuner_count),
    ENTRY(tuner_process),
    ENTRY(tuner_enqueue),
    ENTRY(tuner_seek),
    ENTRY(tuner_clipped),
    ENTRY(tuner_add),
    ENTRY(tuner_move),
    ENTRY(tuner_remove),
    {0},
};
