#include "placement/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
#include "device/cache.h"
#include "device/device.h"

/* A process that has held the lock this long is stopped, or is not worth waiting for. */
#define PATIENCE_SECONDS 120.0
#define LOOK_MICROSECONDS 50000

/* ---- Values of a fixed size, under a key ---- */

typedef struct kept {
    struct kept *next;
    char *key;
    char value[];
} kept;

/* What the disk would not take, newest first. Nothing is ever removed, so it needs no lock. */
static kept *_Atomic in_memory;

/* These two free the key. */

static bool load(fy_text key, void *value, int64_t bytes)
{
    const kept *entry = key.status == FERRY_OK ? in_memory : NULL;
    while (entry && strcmp(entry->key, key.data) != 0)
        entry = entry->next;
    void *data = NULL;
    int64_t found = 0;
    if (!entry && key.status == FERRY_OK && !fy_cache_load(key.data, &data, &found))
        found = 0;
    bool known = entry || found == bytes;
    if (known)
        memcpy(value, entry ? entry->value : data, (size_t)bytes);
    fy_free(data);
    fy_free(key.data);
    return known;
}

static void save(fy_text key, const void *value, int64_t bytes)
{
    bool done = key.status != FERRY_OK || fy_cache_store(key.data, value, bytes);
    kept *entry = done ? NULL : fy_alloc(1, sizeof *entry + (size_t)bytes);
    if (!entry) {
        fy_free(key.data);
        return;
    }
    entry->key = key.data;
    memcpy(entry->value, value, (size_t)bytes);
    entry->next = in_memory;
    while (!atomic_compare_exchange_weak(&in_memory, &entry->next, entry))
        continue;
}

/* ---- Checks ----
 *
 * A checksum shows only that an entry is as it was written. Another build may have written it, so
 * what could not have been measured is a miss too. The bounds are those of a saved profile. */

#define IS_TEXT(array) (memchr(array, '\0', sizeof(array)) != NULL)

static bool is_flag(const bool *flag)
{
    return *(const unsigned char *)flag <= 1;
}

static bool are_within(const double *values, int64_t count, double least, double most)
{
    for (int64_t index = 0; index < count; index++)
        if (!(values[index] >= least && values[index] <= most))
            return false;
    return true;
}

static bool is_sound_survey(const fy_survey *survey)
{
    bool sound = are_within(&survey->seconds, 1, 0, FY_MOST_SECONDS) && survey->count >= 0 &&
                 survey->count <= FY_COUNT(survey->devices);
    for (int64_t index = 0; sound && index < survey->count; index++) {
        const ferry_device_info *info = &survey->devices[index];
        sound = IS_TEXT(info->name) && IS_TEXT(info->description) && IS_TEXT(info->driver) &&
                is_flag(&info->is_gpu) && is_flag(&info->has_float64) &&
                is_flag(&info->runs_kernels) && info->runs_kernels;
    }
    return sound;
}

static bool describes(const fy_record *record, const ferry_device_info *device)
{
    const ferry_device_profile *link = &record->device;
    return IS_TEXT(link->name) && IS_TEXT(link->description) && IS_TEXT(link->driver) &&
           !link->problem[0] && strcmp(link->name, device->name) == 0 && is_flag(&link->is_gpu) &&
           is_flag(&record->has_float64) && is_flag(&record->runs_kernels) &&
           record->runs_kernels == device->runs_kernels;
}

static bool is_sound_link(const fy_record *record)
{
    const ferry_device_profile *link = &record->device;
    const double seconds[] = {link->start_seconds, link->launch_seconds, link->copy_seconds,
                              record->staging_seconds};
    const double shares[] = {link->copy_overlap, link->compute_overlap};
    const double host_rates[] = {link->pageable_upload_rate, link->pageable_download_rate};
    const double slot_rates[] = {link->pin_rate, link->pinned_upload_rate,
                                 link->pinned_download_rate, link->host_copy_rate,
                                 record->staging_rate};
    const double bytes[] = {(double)record->memory_bytes, (double)record->max_buffer_bytes,
                            (double)record->max_local_bytes};
    return are_within(seconds, FY_COUNT(seconds), 0, FY_MOST_SECONDS) &&
           are_within(shares, FY_COUNT(shares), 0, 1) &&
           are_within(host_rates, FY_COUNT(host_rates), 1, FY_MOST_BYTES) &&
           (!record->runs_kernels ||
            (are_within(slot_rates, FY_COUNT(slot_rates), 1, FY_MOST_BYTES) &&
             are_within(bytes, FY_COUNT(bytes), 0, FY_MOST_BYTES)));
}

/* ---- The survey ---- */

/* Machines may share a home, and a batch system gives each job other cards. */
static fy_text survey_key(void)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    const char *cards = getenv("CUDA_VISIBLE_DEVICES");
    fy_text key = {0};
    fy_text_add(&key, "devices; Ferry %s; %s; %s", ferry_version(), host, cards ? cards : "all");
    return key;
}

bool fy_survey_recall(fy_survey *survey)
{
    return load(survey_key(), survey, sizeof *survey) && is_sound_survey(survey);
}

void fy_survey_take(fy_survey *survey)
{
    memset(survey, 0, sizeof *survey);
    ferry_device_info info = FERRY_EMPTY(ferry_device_info);
    for (int64_t index = 1; ferry_device_list(index, &info) == FERRY_OK; index++)
        if (info.available && survey->count < FY_COUNT(survey->devices))
            survey->devices[survey->count++] = info;
    survey->seconds = fy_drivers_load_seconds();
    if (!fy_drivers_lost_to_fork())
        save(survey_key(), survey, sizeof *survey);
}

/* ---- Records ---- */

/* All that a measurement depends on. Without a model, it is that of the link. */
static fy_text record_key(const ferry_device *host, const ferry_device_info *device,
                          const fy_job_model *model)
{
    const ferry_device_options *options = &host->options;
    fy_text key = {0};
    fy_text_add(&key, "profile 2; Ferry %s; %s; %s; %s; from %s, %s, %d threads", ferry_version(),
                device->name, device->description, device->driver, host->info.description,
                host->info.isa, host->threads);
    fy_text_add(&key, "; within %" PRId64 " %" PRId64 " %" PRId64 " %d", options->max_buffer_bytes,
                options->max_local_bytes, options->max_group_size, options->without_float64);
    for (int cost = 0; model && cost < fy_cost_count(model); cost++)
        fy_text_add(&key, "; %s", model->costs[cost].name);
    return key;
}

/* The link is kept as a record with no job measured. */
static bool recall_link(const ferry_device *host, const ferry_device_info *device,
                        fy_record *record)
{
    bool known = load(record_key(host, device, NULL), record, sizeof *record);
    memset(record->measured, 0, sizeof record->measured);
    memset(record->costs, 0, sizeof record->costs);
    return known && describes(record, device) && is_sound_link(record);
}

static bool recall_costs(const ferry_device *host, const ferry_device_info *device,
                         const fy_job_model *model, fy_record *record)
{
    int job = (int)model->job - 1;
    record->measured[job] =
        load(record_key(host, device, model), record->costs[job], sizeof record->costs[job]) &&
        are_within(record->costs[job], FY_MAX_COSTS, 0, FY_MOST_SECONDS);
    return record->measured[job];
}

bool fy_record_recall(const ferry_device *host, const ferry_device_info *device,
                      const fy_job_model *model, fy_record *record)
{
    return recall_link(host, device, record) && recall_costs(host, device, model, record);
}

fy_record fy_record_blank(const ferry_device_info *device)
{
    fy_record record;
    memset(&record, 0, sizeof record); /* the padding too, as it goes to the disk */
    record.device.size = sizeof record.device;
    memcpy(record.device.name, device->name, sizeof device->name);
    memcpy(record.device.description, device->description, sizeof device->description);
    memcpy(record.device.driver, device->driver, sizeof device->driver);
    record.device.is_gpu = device->is_gpu;
    record.memory_bytes = device->memory_bytes;
    record.max_buffer_bytes = device->max_buffer_bytes;
    record.max_local_bytes = device->max_local_bytes;
    record.runs_kernels = device->runs_kernels;
    record.has_float64 = device->has_float64;
    return record;
}

typedef struct request {
    const ferry_device *host;
    const ferry_device_info *info;
    const fy_job_model *const *models;
    int64_t count;
    bool fresh;
    fy_meter *meter;
} request;

static bool recall_all(const request *asked, fy_record *record)
{
    bool known = !asked->fresh && recall_link(asked->host, asked->info, record);
    for (int64_t job = 0; job < asked->count && known; job++)
        known = recall_costs(asked->host, asked->info, asked->models[job], record);
    return known;
}

static ferry_status measure_missing(const request *asked, ferry_device *device, fy_record *record)
{
    const ferry_device *host = asked->host;
    if (asked->fresh || !recall_link(host, asked->info, record)) {
        *record = fy_record_blank(&device->info);
        FY_TRY(fy_link_measure(device, record));
        save(record_key(host, asked->info, NULL), record, sizeof *record);
    }
    FY_TRY(fy_meter_advance(asked->meter, 1));
    for (int64_t job = 0; job < asked->count; job++) {
        const fy_job_model *model = asked->models[job];
        if (!asked->fresh && recall_costs(host, asked->info, model, record)) {
            FY_TRY(fy_meter_advance(asked->meter, model->probe_count));
            continue;
        }
        FY_TRY(fy_costs_measure(device, model, asked->meter, record));
        save(record_key(host, asked->info, model), record->costs[model->job - 1],
             sizeof record->costs[0]);
    }
    return FERRY_OK;
}

/* Processes that measured at once would spoil each other's times, so they take turns; and those
 * that waited most often find that the first has done it for them. */
static ferry_status wait_for_turn(fy_meter *meter, int *lock)
{
    double deadline = fy_now() + PATIENCE_SECONDS;
    while (!fy_cache_try_lock(lock) && fy_now() < deadline) {
        FY_TRY(fy_meter_advance(meter, 0));
        usleep(LOOK_MICROSECONDS);
    }
    return FERRY_OK;
}

static ferry_status open_and_measure(const request *asked, fy_record *record)
{
    ferry_device_options options = asked->host->options;
    options.trace = NULL;
    ferry_device *device;
    FY_TRY(ferry_device_create(asked->info->name, &options, &device));
    ferry_status status = fy_device_matches(device, asked->info)
                              ? measure_missing(asked, device, record)
                              : FY_FAIL(FERRY_ERROR_UNAVAILABLE, "%s is no longer the same device",
                                        asked->info->name);
    ferry_device_destroy(device);
    return status;
}

ferry_status fy_record_obtain(const ferry_device *host, const ferry_device_info *device,
                              const fy_job_model *const *models, int64_t count, bool fresh,
                              fy_meter *meter, fy_record *record)
{
    request asked = {host, device, models, count, fresh, meter};
    if (recall_all(&asked, record))
        return FERRY_OK;
    int lock;
    FY_TRY(wait_for_turn(meter, &lock));
    ferry_status status = recall_all(&asked, record) ? FERRY_OK : open_and_measure(&asked, record);
    fy_cache_unlock(lock);
    return status;
}
