/* ferry plan */
#include "commands/commands.h"
#include "options.h"
#include "plan/profiles.h"
#include "plan/report.h"
#include "plan/workloads.h"

enum {
    CHECK_ROUNDS = 5
};

typedef struct request {
    invocation run;
    ferry_workload workload;
    const char *profile;
    bool started;
    bool check;
} request;

static bool parse_request(int argc, char **argv, request *ask)
{
    const option shared[] = {
        {"reuse", "N", "how many calls one object serves (default: 1)",
         .count = &ask->workload.calls},
        {"resident", NULL, "each call's input and results stay on the device",
         .flag = &ask->workload.resident},
        {"pinned-input", NULL, "each call's input is in pinned memory",
         .flag = &ask->workload.pinned_input},
        {"pinned-output", NULL, "each call's results go into pinned memory",
         .flag = &ask->workload.pinned_output},
        {"started", NULL, "the program has used the devices already", .flag = &ask->started},
        {"profile", "FILE", "plan for the machine that 'ferry profile -o FILE' measured",
         .text = &ask->profile},
        {"check", NULL, "also run a call on each device, and print its real time",
         .flag = &ask->check},
        {0},
    };
    if (!workload_parse(argc, argv, shared, &ask->run, &ask->workload))
        return false;
    const ferry_workload *workload = &ask->workload;
    if ((workload->pinned_input || workload->pinned_output) &&
        (workload->resident || workload->rate > 0))
        return FAIL_USAGE("--pinned-input and --pinned-output are for host arrays, so they do not "
                          "go with --resident or --rate");
    if (ask->profile && (ask->check || ask->run.device || ask->run.threads))
        return FAIL_USAGE("a saved profile is of another machine, so --check, --device and "
                          "--threads do not go with --profile");
    return true;
}

static bool time_call(const request *ask, const char *name, double *seconds)
{
    invocation named = ask->run;
    named.device = name;
    ferry_device *device = NULL;
    ferry_timing timing = FERRY_EMPTY(ferry_timing);
    ferry_workload call = ask->workload;
    if (call.rate > 0)
        call.samples = (int64_t)call.rate;
    bool ok = options_open_device(&named, &device) &&
              succeeded(ferry_workload_time(device, &call, CHECK_ROUNDS, &timing));
    ferry_device_destroy(device);
    *seconds = timing.call_seconds;
    return ok;
}

static bool gather(const request *ask, const ferry_plan *plan, plan_report *report)
{
    *report = (plan_report){
        .workload = &ask->workload, .verdict = ferry_plan_verdict(plan), .checked = ask->check};
    for (; report->count < REPORT_DEVICES; report->count++) {
        ferry_estimate *estimate = &report->estimates[report->count];
        *estimate = FERRY_EMPTY(ferry_estimate);
        if (ferry_plan_get_estimate(plan, report->count, estimate) != FERRY_OK)
            break;
        if (ask->check && estimate->runs &&
            !time_call(ask, estimate->device, &report->measured[report->count]))
            return false;
    }
    return true;
}

static bool create_plan(const request *ask, const ferry_profile *profile, ferry_plan **plan)
{
    ferry_plan_options options = FERRY_INIT(ferry_plan_options, .started = ask->started);
    ferry_status status = ferry_plan_create(profile, &ask->workload, &options, plan);
    if (status == FERRY_ERROR_ARGUMENT && ask->profile)
        return FAIL("%s: %s", ask->profile, ferry_last_error());
    return succeeded(status);
}

bool command_plan(int argc, char **argv)
{
    request ask = {.workload = FERRY_EMPTY(ferry_workload)};
    ferry_profile *profile = NULL;
    ferry_plan *plan = NULL;
    plan_report report;
    bool ok = parse_request(argc, argv, &ask) &&
              (ask.profile ? profile_read(ask.profile, &profile)
                           : profile_measure(&ask.run, ask.workload.job, false, &profile)) &&
              create_plan(&ask, profile, &plan) && gather(&ask, plan, &report);
    if (ok && ask.run.json)
        ok = report_json(&report);
    else if (ok)
        report_print(&report);
    ferry_plan_destroy(plan);
    ferry_profile_destroy(profile);
    return ok;
}
