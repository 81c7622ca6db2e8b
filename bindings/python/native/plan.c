/* <ferry/plan.h> */
#include "native.h"

DESTROYER(profile)

static const field profile_option_fields[] = {
    FIELD(ferry_profile_options, device),
    FIELD(ferry_profile_options, job),
    FIELD(ferry_profile_options, fresh),
    {0},
};

static const field device_fields[] = {
    FIELD(ferry_device_profile, name),
    FIELD(ferry_device_profile, description),
    FIELD(ferry_device_profile, driver),
    FIELD(ferry_device_profile, problem),
    FIELD(ferry_device_profile, is_gpu),
    FIELD(ferry_device_profile, start_seconds),
    FIELD(ferry_device_profile, launch_seconds),
    FIELD(ferry_device_profile, copy_seconds),
    FIELD(ferry_device_profile, pin_rate),
    FIELD(ferry_device_profile, pinned_upload_rate),
    FIELD(ferry_device_profile, pinned_download_rate),
    FIELD(ferry_device_profile, pageable_upload_rate),
    FIELD(ferry_device_profile, pageable_download_rate),
    FIELD(ferry_device_profile, host_copy_rate),
    FIELD(ferry_device_profile, copy_overlap),
    FIELD(ferry_device_profile, compute_overlap),
    {0},
};

static const field estimate_fields[] = {
    FIELD(ferry_estimate, device),
    FIELD(ferry_estimate, verdict),
    FIELD(ferry_estimate, runs),
    FIELD(ferry_estimate, wins),
    FIELD(ferry_estimate, compile_seconds),
    FIELD(ferry_estimate, start_seconds),
    FIELD(ferry_estimate, setup_seconds),
    FIELD(ferry_estimate, host_seconds),
    FIELD(ferry_estimate, upload_seconds),
    FIELD(ferry_estimate, compute_seconds),
    FIELD(ferry_estimate, download_seconds),
    FIELD(ferry_estimate, call_seconds),
    FIELD(ferry_estimate, total_seconds),
    FIELD(ferry_estimate, break_even),
    FIELD(ferry_estimate, slot_bytes),
    FIELD(ferry_estimate, slots),
    FIELD(ferry_estimate, max_rate),
    FIELD(ferry_estimate, latency),
    FIELD(ferry_estimate, holds_rate),
    {0},
};

static const field choice_fields[] = {
    FIELD(ferry_choice, device),
    FIELD(ferry_choice, reason),
    FIELD(ferry_choice, slot_bytes),
    FIELD(ferry_choice, slots),
    {0},
};

/* (options, threads or 0, progress) */
FUNCTION(profile_measure)
{
    call state = {0};
    PyObject *given;
    long long threads;
    ferry_device_options device = FERRY_EMPTY(ferry_device_options);
    ferry_profile_options options = FERRY_INIT(ferry_profile_options, .device_options = &device,
                                               .progress = call_progress(&state));
    if (!PyArg_ParseTuple(arguments, "OLO", &given, &threads, &state.progress) ||
        !fields_read(given, profile_option_fields, &options))
        return NULL;
    device.threads = threads;
    ferry_profile *profile = NULL;
    if (CALL(&state, ferry_profile_measure(&options, &profile)))
        return handle_create(profile, destroy_profile, NULL);
    ferry_profile_destroy(profile);
    return NULL;
}

FUNCTION(profile_parse)
{
    const char *text;
    ferry_profile *profile;
    bool ok =
        PyArg_ParseTuple(arguments, "s", &text) && succeeded(ferry_profile_parse(text, &profile));
    return ok ? handle_create(profile, destroy_profile, NULL) : NULL;
}

FUNCTION(profile_text)
{
    ferry_profile *profile;
    bool ok = PyArg_ParseTuple(arguments, "O&", to_object, &profile);
    return ok ? text_of(ferry_profile_text(profile)) : NULL;
}

FUNCTION(profile_device)
{
    ferry_profile *profile;
    long long index;
    ferry_device_profile device = FERRY_EMPTY(ferry_device_profile);
    bool ok = PyArg_ParseTuple(arguments, "O&L", to_object, &profile, &index) &&
              succeeded(ferry_profile_get_device(profile, index, &device));
    return ok ? fields_to_dict(device_fields, &device) : NULL;
}

/* (name, seconds) */
FUNCTION(profile_cost)
{
    ferry_profile *profile;
    long long device;
    long long index;
    const char *name;
    double seconds;
    bool ok = PyArg_ParseTuple(arguments, "O&LL", to_object, &profile, &device, &index) &&
              succeeded(ferry_profile_get_cost(profile, device, index, &name, &seconds));
    return ok ? Py_BuildValue("sd", name, seconds) : NULL;
}

static PyObject *list_estimates(const ferry_plan *plan)
{
    PyObject *list = PyList_New(0);
    ferry_estimate each = FERRY_EMPTY(ferry_estimate);
    for (int64_t i = 0; list && ferry_plan_get_estimate(plan, i, &each) == FERRY_OK; i++) {
        PyObject *pair = Py_BuildValue("Ns", fields_to_dict(estimate_fields, &each),
                                       ferry_bottleneck_name(each.bottleneck));
        if (!pair || PyList_Append(list, pair) < 0)
            Py_CLEAR(list);
        Py_XDECREF(pair);
    }
    return list;
}

/* From (profile, workload, started) to (verdict, [(estimate, bottleneck)]). */
FUNCTION(plan_create)
{
    ferry_profile *profile;
    hint given;
    int started;
    ferry_plan *plan;
    if (!PyArg_ParseTuple(arguments, "O&O&p", to_object, &profile, to_hint, &given, &started) ||
        !succeeded(ferry_plan_create(profile, given.pointer,
                                     &FERRY_INIT(ferry_plan_options, .started = started), &plan)))
        return NULL;
    PyObject *result = Py_BuildValue("NN", text_of(ferry_plan_verdict(plan)), list_estimates(plan));
    ferry_plan_destroy(plan);
    return result;
}

/* Defines TYPE_choice. */
#define CHOICE(type)                                                       \
    FUNCTION(type##_choice)                                                \
    {                                                                      \
        ferry_##type *object;                                              \
        ferry_choice choice = FERRY_EMPTY(ferry_choice);                   \
        bool ok = PyArg_ParseTuple(arguments, "O&", to_object, &object) && \
                  succeeded(ferry_##type##_get_choice(object, &choice));   \
        return ok ? fields_to_dict(choice_fields, &choice) : NULL;         \
    }

CHOICE(image_set)
CHOICE(channelizer)
CHOICE(tuner)
CHOICE(locator)

PyMethodDef plan_functions[] = {
    ENTRY(profile_measure),
    ENTRY(profile_parse),
    ENTRY(profile_text),
    ENTRY(profile_device),
    ENTRY(profile_cost),
    ENTRY(plan_create),
    ENTRY(image_set_choice),
    ENTRY(channelizer_choice),
    ENTRY(tuner_choice),
    ENTRY(locator_choice),
    {0},
};
