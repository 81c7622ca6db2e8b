/* Reading the figures in a profile. */
#include <inttypes.h>

#include "base/options.h"
#include "base/status.h"
#include "plan/profile.h"

static ferry_status check_device(const ferry_profile *profile, int64_t index)
{
    FY_REQUIRE(profile, "profile is NULL");
    FY_REQUIRE(index >= 0, "the device's index is %" PRId64 "; it must not be negative", index);
    return index < profile->count ? FERRY_OK : FY_FAIL(FERRY_END, "there are no more devices");
}

ferry_status ferry_profile_get_device(const ferry_profile *profile, int64_t index,
                                      ferry_device_profile *device)
{
    FY_TRY(check_device(profile, index));
    return FY_OPTIONS_WRITE(device, &profile->records[index].device);
}

ferry_status ferry_profile_get_cost(const ferry_profile *profile, int64_t device, int64_t index,
                                    const char **name, double *seconds)
{
    FY_TRY(check_device(profile, device));
    FY_REQUIRE(index >= 0, "index is %" PRId64 "; it must not be negative", index);
    FY_REQUIRE(name && seconds, "name or seconds is NULL");
    const fy_record *record = &profile->records[device];
    for (int job = 0; job < FY_JOBS; job++) {
        int count = record->measured[job] ? fy_cost_count(fy_job_models[job]) : 0;
        for (int cost = 0; cost < count; cost++) {
            if (profile->inferred[device][job][cost] || index-- > 0)
                continue;
            *name = fy_job_models[job]->costs[cost].name;
            *seconds = record->costs[job][cost];
            return FERRY_OK;
        }
    }
    return FY_FAIL(FERRY_END, "there are no more costs");
}
