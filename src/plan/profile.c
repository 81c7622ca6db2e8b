/* Making a profile. */
#include "plan/profile.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/options.h"
#include "device/device.h"

/* The survey is taken even for one device, as "auto" uses only those that are in it. */
static ferry_status list_devices(const ferry_profile_options *options, fy_survey *others,
                                 bool *named)
{
    ferry_device *device;
    FY_TRY(ferry_device_create(options->device ? options->device : "auto", options->device_options,
                               &device));
    *named = !device->info.is_auto;
    others->count = 0;
    if (!*named || device->info.runs_kernels)
        fy_survey_take(others);
    if (*named && device->info.runs_kernels) {
        others->devices[0] = device->info;
        others->count = 1;
    }
    ferry_device_destroy(device);
    return FERRY_OK;
}

static ferry_status measure_devices(const ferry_profile_options *options, const ferry_device *host,
                                    fy_survey *others, ferry_profile *profile)
{
    bool named;
    FY_TRY(list_devices(options, others, &named));
    const fy_job_model *const *models = fy_job_models + (options->job ? options->job - 1 : 0);
    int64_t jobs = options->job ? 1 : FY_JOBS;
    int64_t steps = 1;
    for (int64_t job = 0; job < jobs; job++)
        steps += models[job]->probe_count;

    profile->count = 1 + others->count;
    fy_meter meter = {.progress = &options->progress, .total = steps * profile->count};
    for (int64_t index = 0; index < profile->count; index++) {
        const ferry_device_info *info = index ? &others->devices[index - 1] : &host->info;
        fy_record *record = &profile->records[index];
        ferry_status status =
            fy_record_obtain(host, info, models, jobs, options->fresh, &meter, record);
        if (status != FERRY_OK && (status == FERRY_CANCELLED || named || index == 0))
            return status;
        if (status != FERRY_OK) { /* one bad device does not hide the rest */
            *record = fy_record_blank(info);
            snprintf(record->device.problem, sizeof record->device.problem, "%s",
                     ferry_last_error());
        }
        FY_TRY(fy_meter_advance(&meter, steps * (index + 1) - meter.done));
    }
    return FERRY_OK;
}

static ferry_status measure(const ferry_profile_options *given, ferry_profile *profile)
{
    ferry_profile_options options;
    FY_TRY(FY_OPTIONS_READ(&options, given));
    if (options.job)
        FY_TRY(fy_job_check(options.job));
    ferry_device *host;
    FY_TRY(ferry_device_create("cpu", options.device_options, &host));
    fy_survey *others = fy_alloc(1, sizeof *others);
    ferry_status status =
        others ? measure_devices(&options, host, others, profile) : FERRY_ERROR_MEMORY;
    fy_free(others);
    ferry_device_destroy(host);
    return status;
}

/* By parsing `text`, or if that is NULL by measuring. */
static ferry_status create(const ferry_profile_options *options, const char *text,
                           ferry_profile **profile)
{
    ferry_profile *made = fy_alloc_zeroed(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    ferry_status status = text ? fy_profile_scan(text, made) : measure(options, made);
    if (status == FERRY_OK)
        status = fy_profile_print(made);
    if (status == FERRY_OK)
        *profile = made;
    else
        ferry_profile_destroy(made);
    return status;
}

ferry_status ferry_profile_measure(const ferry_profile_options *options, ferry_profile **profile)
{
    FY_REQUIRE(profile, "profile is NULL");
    *profile = NULL;
    return create(options, NULL, profile);
}

ferry_status ferry_profile_parse(const char *text, ferry_profile **profile)
{
    FY_REQUIRE(profile, "profile is NULL");
    *profile = NULL;
    FY_REQUIRE(text, "text is NULL");
    return create(NULL, text, profile);
}

void ferry_profile_destroy(ferry_profile *profile)
{
    if (!profile)
        return;
    for (int64_t index = 0; index < profile->count; index++)
        fy_free(profile->unknown_costs[index].data);
    fy_free(profile->text);
    fy_free(profile);
}

const char *ferry_profile_text(const ferry_profile *profile)
{
    return profile ? profile->text : "";
}
