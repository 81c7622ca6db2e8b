/* Cached surveys and measurements that have the right checksum and the wrong contents.
 *
 * Those are structs, which a seed could not keep up with. So the entries are made from the example
 * profile, and the input is a list of patches to them: two bytes of offset, one of length, and the
 * new bytes. */
#include "base/memory.h"
#include "device/device.h"
#include "plan/profile.h"
#include "plan/profiles.h"
#include "plans.h"

typedef struct entries {
    fy_record records[2];
    fy_survey survey;
} entries;

typedef struct entry {
    const void *data;
    int64_t bytes;
} entry;

/* What the next loads find, whatever their keys. */
static const entry *next_entry;

bool __wrap_fy_cache_load(const char *key, void **data, int64_t *bytes);
bool __wrap_fy_cache_load(const char *key, void **data, int64_t *bytes)
{
    (void)key;
    *bytes = next_entry->bytes;
    *data = memcpy(fy_alloc(*bytes, 1), next_entry->data, (size_t)*bytes);
    next_entry++;
    return true;
}

static bool recall_survey(const fy_survey *kept, fy_survey *survey)
{
    static entry whole;
    whole = (entry){kept, sizeof *kept};
    next_entry = &whole;
    return fy_survey_recall(survey);
}

static bool recall_record(const ferry_device *host, const ferry_device_info *device, int job,
                          const fy_record *kept, fy_record *record)
{
    static entry link_and_costs[2];
    link_and_costs[0] = (entry){kept, sizeof *kept};
    link_and_costs[1] = (entry){kept->costs[job], sizeof kept->costs[job]};
    next_entry = link_and_costs;
    return fy_record_recall(host, device, fy_job_models[job], record);
}

/* Takes the steps that "auto" does. False if it would have had to measure. */
static bool plan_from(const entries *kept, const ferry_device *host, int job)
{
    static fy_survey survey;
    static ferry_profile profile;
    if (!recall_survey(&kept->survey, &survey) ||
        !recall_record(host, &host->info, job, &kept->records[0], &profile.records[0]))
        return false;
    REQUIRE(survey.seconds >= 0 && survey.count >= 0 && survey.count < FY_MAX_DEVICES);
    profile.count = 1;
    for (const ferry_device_info *info = survey.devices; info < survey.devices + survey.count;
         info++) {
        REQUIRE(strlen(info->description) < sizeof info->description);
        REQUIRE(strlen(info->driver) < sizeof info->driver);
        /* The name is part of a record's key. */
        if (info->is_gpu && strcmp(info->name, "cuda:0") == 0)
            profile.count +=
                recall_record(host, info, job, &kept->records[1], &profile.records[profile.count]);
    }
    REQUIRE(fy_profile_print(&profile) == FERRY_OK);
    check_profile(&profile);
    fy_free(profile.text);
    return profile.count > 1;
}

static void make_entries(entries *made)
{
    ferry_profile *example;
    REQUIRE(profile_read(EXAMPLES "/h100.profile", &example));
    memcpy(made->records, example->records, sizeof made->records);
    ferry_profile_destroy(example);
    made->survey = (fy_survey){
        .seconds = 0.1,
        .count = 1,
        .devices = {FERRY_INIT(ferry_device_info, .name = "cuda:0", .available = true,
                               .runs_kernels = true, .is_gpu = true)},
    };
}

static void patch(entries *kept, const uint8_t *bytes, size_t size)
{
    /* The survey's later devices would take most of the patches, and show nothing new. */
    size_t reach = offsetof(entries, survey.devices[2]);
    for (size_t at = 0; at + 3 <= size;) {
        size_t offset = (bytes[at] | (size_t)bytes[at + 1] << 8) % reach;
        size_t length = bytes[at + 2];
        at += 3;
        length = length < size - at ? length : size - at;
        memcpy((char *)kept + offset, bytes + at, length);
        at += length;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static ferry_device *host;
    static entries sound;
    if (!host) {
        REQUIRE(succeeded(ferry_device_create("cpu", NULL, &host)));
        make_entries(&sound);
        REQUIRE(plan_from(&sound, host, 0));
    }
    entries damaged = sound;
    patch(&damaged, bytes, size);
    plan_from(&damaged, host, (int)(size % FY_JOBS));
    return 0;
}
