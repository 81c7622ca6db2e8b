/* ferry profile */
#include "commands/commands.h"
#include "formats/io/json.h"
#include "formats/io/output.h"
#include "options.h"
#include "plan/profiles.h"
#include "plan/workloads.h"

static json_t *describe_device(const ferry_device_profile *device, json_t *costs)
{
    const json_member numbers[] = {
        {"start_seconds", device->start_seconds},
        {"launch_seconds", device->launch_seconds},
        {"copy_seconds", device->copy_seconds},
        {"pin_rate", device->pin_rate},
        {"pinned_upload_rate", device->pinned_upload_rate},
        {"pinned_download_rate", device->pinned_download_rate},
        {"pageable_upload_rate", device->pageable_upload_rate},
        {"pageable_download_rate", device->pageable_download_rate},
        {"host_copy_rate", device->host_copy_rate},
        {"copy_overlap", device->copy_overlap},
        {"compute_overlap", device->compute_overlap},
        {0},
    };
    return json_with_figures(
        json_pack("{s:s, s:b, s:o, s:o, s:o, s:o}", "name", device->name, "is_gpu", device->is_gpu,
                  "description", json_text(device->description), "driver",
                  json_text(device->driver), "problem", json_text(device->problem), "costs", costs),
        numbers);
}

static json_t *describe_costs(const ferry_profile *profile, int64_t device)
{
    json_t *costs = json_object();
    json_member cost[2] = {0};
    for (int64_t index = 0;
         ferry_profile_get_cost(profile, device, index, &cost->name, &cost->value) == FERRY_OK;
         index++)
        costs = json_with_figures(costs, cost);
    return costs;
}

static bool write_json(output *out, const ferry_profile *profile)
{
    json_t *devices = json_array();
    ferry_device_profile device = FERRY_EMPTY(ferry_device_profile);
    for (int64_t index = 0; ferry_profile_get_device(profile, index, &device) == FERRY_OK; index++)
        devices = json_with_item(devices, describe_device(&device, describe_costs(profile, index)));
    return json_print(output_stream(out), devices);
}

bool command_profile(int argc, char **argv)
{
    const char *path = "-";
    bool fresh = false;
    const option options[] = {
        {"output", "FILE", "save it, for 'ferry plan --profile FILE'", 'o', .text = &path},
        {"fresh", NULL, "measure again what was measured before", .flag = &fresh},
        {0},
    };
    const command_syntax syntax = {
        .usage = "profile [JOB] [-o FILE]",
        .about =
            "Measures each device and prints its profile: times in seconds, rates in bytes a\n"
            "second, and the cost of each unit of each job's work. The measurements are kept,\n"
            "and 'ferry plan' and --device auto use them. Run it on an idle machine.",
        .options = options,
        .most_operands = 1,
    };
    invocation run;
    ferry_job job = 0;
    ferry_profile *profile = NULL;
    output *out = NULL;
    bool ok = options_parse(&syntax, argc, argv, &run) &&
              (run.operand_count == 0 || workload_find_job(run.operands[0], &job)) &&
              output_open(path, &out) && profile_measure(&run, job, fresh, &profile) &&
              (run.json ? write_json(out, profile)
                        : output_print(out, "%s", ferry_profile_text(profile))) &&
              output_commit(out);
    output_destroy(out);
    ferry_profile_destroy(profile);
    return ok;
}
