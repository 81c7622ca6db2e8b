/* Reading a workload, and running one on generated data. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/thread.h"
#include "device/device.h"
#include "placement/measure.h"

const char *ferry_job_name(ferry_job job)
{
    static const char *const names[] = {NULL, "tiles", "channelizer", "cells"};
    return (uint32_t)job < FY_COUNT(names) ? names[job] : NULL;
}

ferry_status fy_workload_read(ferry_job job, const ferry_workload *given, ferry_workload *workload)
{
    FY_TRY(FY_OPTIONS_READ(workload, given));
    FY_REQUIRE(workload->job == 0 || workload->job == job, "workload: the job must be %s here",
               ferry_job_name(job));
    const struct {
        const char *name;
        double value;
    } numbers[] = {
        {"calls", workload->calls},
        {"queries", workload->queries},
        {"channels", workload->channels},
        {"images", workload->images},
        {"height", workload->height},
        {"width", workload->width},
        {"query_height", workload->query_height},
        {"query_width", workload->query_width},
        {"samples", workload->samples},
        {"decimation", workload->decimation},
        {"tap_count", workload->tap_count},
        {"outputs", workload->outputs},
        {"rate", workload->rate},
        {"max_latency", workload->max_latency},
        {"cells", workload->cells},
        {"hits", workload->hits},
    };
    for (int64_t i = 0; i < FY_COUNT(numbers); i++)
        FY_REQUIRE(numbers[i].value >= 0 && numbers[i].value <= 1e18,
                   "workload: %s is %g; it must be from 0 to 1e18", numbers[i].name,
                   numbers[i].value);
    workload->job = job;
    workload->calls = fy_max(workload->calls, 1);
    if (job != FERRY_JOB_CHANNELIZER)
        workload->rate = 0;
    return FERRY_OK;
}

ferry_status fy_trial_array_create(ferry_array *array, ferry_device *device)
{
    int64_t bytes = ferry_type_bytes(array->type);
    for (int axis = 0; axis < array->rank; axis++)
        bytes = fy_size_mul(bytes, array->shape[axis]);
    if (device)
        return ferry_buffer_create(device, bytes, &array->buffer);
    array->data = fy_alloc(bytes, 1);
    return array->data ? FERRY_OK : FERRY_ERROR_MEMORY;
}

ferry_status fy_trial_array_upload(ferry_array *array, ferry_device *device)
{
    if (!device->info.runs_kernels)
        return FERRY_OK;
    ferry_array resident;
    FY_TRY(ferry_array_upload(device, array, &resident));
    fy_trial_array_free(array);
    *array = resident;
    return FERRY_OK;
}

void fy_trial_array_free(ferry_array *array)
{
    fy_free(array->data);
    ferry_buffer_destroy(array->buffer);
}

typedef struct trial {
    const fy_job_trial *job;
    const ferry_workload *workload;
    void *state;
} trial;

static ferry_status call(void *context)
{
    const trial *run = context;
    return run->job->call(run->state, run->workload);
}

static ferry_status time_trial(trial *run, ferry_device *device, int64_t rounds,
                               ferry_timing *timing)
{
    ferry_device *placed;
    FY_TRY(run->job->generate(run->state, run->workload));
    double start = fy_now();
    FY_TRY(run->job->create(run->state, run->workload, device, &placed));
    timing->setup_seconds = fy_now() - start;
    memcpy(timing->device, placed->info.name, sizeof timing->device);
    FY_TRY(run->job->stage(run->state, run->workload, placed));
    FY_TRY(fy_time_median(call, run, 1, &timing->first_seconds));
    timing->call_seconds = timing->first_seconds;
    return rounds > 0 ? fy_time_median(call, run, rounds, &timing->call_seconds) : FERRY_OK;
}

ferry_status fy_workload_time(ferry_device *device, const fy_job_model *model,
                              const ferry_workload *workload, int64_t rounds, ferry_timing *timing)
{
    trial run = {model->trial, workload, fy_alloc_zeroed(1, model->trial->state_bytes)};
    if (!run.state)
        return FERRY_ERROR_MEMORY;
    *timing = FERRY_EMPTY(ferry_timing);
    ferry_status status = time_trial(&run, device, rounds, timing);
    run.job->end(run.state);
    fy_free(run.state);
    return status;
}
