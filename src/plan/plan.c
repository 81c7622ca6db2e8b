/* The calls that take a workload of any job. */
#include <inttypes.h>

#include "base/memory.h"
#include "base/options.h"
#include "device/device.h"
#include "placement/estimate.h"
#include "plan/profile.h"

#define MOST_ROUNDS 1000000

struct ferry_plan {
    char verdict[FY_VERDICT_BYTES];
    int64_t count;
    fy_device_plan plans[];
};

static ferry_status read_workload(const ferry_workload *given, ferry_workload *workload,
                                  const fy_job_model **model)
{
    FY_REQUIRE(given, "workload is NULL");
    FY_TRY(FY_OPTIONS_READ(workload, given));
    FY_TRY(fy_job_check(workload->job));
    *model = fy_job_models[workload->job - 1];
    return fy_workload_read(*model, given, workload);
}

ferry_status ferry_plan_create(const ferry_profile *profile, const ferry_workload *workload,
                               const ferry_plan_options *options, ferry_plan **plan)
{
    FY_REQUIRE(plan, "plan is NULL");
    *plan = NULL;
    FY_REQUIRE(profile, "profile is NULL");
    ferry_plan_options own;
    ferry_workload complete;
    const fy_job_model *model;
    FY_TRY(FY_OPTIONS_READ(&own, options));
    FY_TRY(read_workload(workload, &complete, &model));
    FY_TRY(model->complete(&complete));
    FY_REQUIRE(profile->records[0].measured[model->job - 1],
               "the profile lacks the job %s; make one that has it", ferry_job_name(model->job));

    ferry_plan *made = fy_alloc(1, sizeof *made + (size_t)profile->count * sizeof(fy_device_plan));
    if (!made)
        return FERRY_ERROR_MEMORY;
    made->count = profile->count;
    for (int64_t index = 0; index < made->count; index++)
        made->plans[index] = (fy_device_plan){.record = profile->records[index],
                                              .readiness = own.started ? FY_WARM : FY_CLOSED};
    fy_judge(model, &complete, made->plans, made->count, made->verdict);
    *plan = made;
    return FERRY_OK;
}

void ferry_plan_destroy(ferry_plan *plan)
{
    fy_free(plan);
}

ferry_status ferry_plan_get_estimate(const ferry_plan *plan, int64_t index,
                                     ferry_estimate *estimate)
{
    FY_REQUIRE(plan, "plan is NULL");
    FY_REQUIRE(index >= 0, "index is %" PRId64 "; it must not be negative", index);
    if (index >= plan->count)
        return FY_FAIL(FERRY_END, "there are no more devices");
    return FY_OPTIONS_WRITE(estimate, &plan->plans[index].estimate);
}

const char *ferry_plan_verdict(const ferry_plan *plan)
{
    return plan ? plan->verdict : "";
}

ferry_status ferry_device_choose(ferry_device *device, const ferry_workload *workload,
                                 ferry_device **chosen, ferry_choice *choice)
{
    FY_REQUIRE(chosen, "chosen is NULL");
    *chosen = NULL;
    ferry_workload hint;
    const fy_job_model *model;
    ferry_choice own;
    FY_TRY(read_workload(workload, &hint, &model));
    FY_TRY(fy_place(device, model, &hint, chosen, &own));
    ferry_status status = choice ? FY_OPTIONS_WRITE(choice, &own) : FERRY_OK;
    if (status != FERRY_OK) {
        ferry_device_destroy(*chosen);
        *chosen = NULL;
    }
    return status;
}

ferry_status ferry_workload_time(ferry_device *device, const ferry_workload *workload,
                                 int64_t rounds, ferry_timing *timing)
{
    ferry_workload complete;
    const fy_job_model *model;
    FY_TRY(read_workload(workload, &complete, &model));
    complete.rate = 0;
    FY_TRY(model->complete(&complete));
    FY_REQUIRE(rounds >= 0 && rounds <= MOST_ROUNDS,
               "rounds is %" PRId64 "; it must be from 0 to %d", rounds, MOST_ROUNDS);
    FY_REQUIRE(timing, "timing is NULL");
    ferry_timing own;
    FY_TRY(fy_workload_time(device, model, &complete, rounds, &own));
    return FY_OPTIONS_WRITE(timing, &own);
}
