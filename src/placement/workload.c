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

ferry_status fy_workload_read(const fy_job_model *model, const ferry_workload *given,
                              ferry_workload *workload)
{
    FY_TRY(FY_OPTIONS_READ(workload, given));
    FY_REQUIRE(workload->job == 0 || workload->job == model->job,
               "workload: the job must be %s here", model->name);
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
    workload->job = model->job;
    workload->calls = fy_max(workload->calls, 1);
    if (!model->streams)
        workload->rate = 0;
    return FERRY_OK;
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
