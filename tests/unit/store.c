/* Kept measurements whose checksum is right and whose contents cannot be. */
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "channelizer/model/model.h"
#include "device/cache.h"
#include "device/device.h"
#include "formats/io/input.h"
#include "placement/store.h"
#include "support/unit.h"

static char folder[] = "/tmp/ferry-store-XXXXXX";

typedef struct forgery {
    size_t offset;
    const void *value; /* NULL for bytes of 0xff */
    size_t bytes;
} forgery;

#define SPOIL(type, member) offsetof(type, member), NULL, sizeof(((type *)0)->member)
#define SET(type, member, kind, value) offsetof(type, member), &(kind){value}, sizeof(kind)

typedef struct entry {
    char *key;
    char *data;
    size_t bytes;
} entry;

static glob_t list_files(const char *ending)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "%s/*%s", folder, ending);
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    return found;
}

/* The one entry of this size. A file is a magic, two sizes, a checksum, the data and the key. */
static entry find_entry(size_t bytes)
{
    entry found = {.data = malloc(bytes), .bytes = bytes};
    glob_t files = list_files(".bin");
    for (size_t i = 0; i < files.gl_pathc && !found.key; i++) {
        input file;
        assert_true(input_open(files.gl_pathv[i], &file));
        const int64_t *header = (const int64_t *)file.bytes;
        if (header[1] == (int64_t)bytes) {
            memcpy(found.data, header + 4, bytes);
            found.key = strndup((const char *)(header + 4) + bytes, (size_t)header[2]);
        }
        input_close(&file);
    }
    globfree(&files);
    assert_non_null(found.key);
    return found;
}

static void assert_misses(bool (*recall)(ferry_device *), ferry_device *host, size_t bytes,
                          const forgery *forgeries)
{
    entry sound = find_entry(bytes);
    char *forged = malloc(bytes);
    for (const forgery *each = forgeries; each->bytes; each++) {
        memcpy(forged, sound.data, bytes);
        if (each->value)
            memcpy(forged + each->offset, each->value, each->bytes);
        else
            memset(forged + each->offset, 0xff, each->bytes);
        assert_true(fy_cache_store(sound.key, forged, (int64_t)bytes));
        if (recall(host))
            fail_msg("forgery %td was believed", each - forgeries);
    }
    assert_true(fy_cache_store(sound.key, sound.data, (int64_t)bytes));
    assert_true(recall(host));
    free(forged);
    free(sound.data);
    free(sound.key);
}

static bool recall_survey(ferry_device *host)
{
    (void)host;
    fy_survey survey;
    return fy_survey_recall(&survey);
}

static bool recall_record(ferry_device *host)
{
    fy_record record;
    return fy_record_recall(host, &host->info, &fy_channelizer_model, &record);
}

static void impossible_survey_is_a_miss(void **state)
{
    (void)state;
    fy_survey survey;
    fy_survey_take(&survey);
    assert_true(survey.count > 0);
    const forgery forgeries[] = {
        {SET(fy_survey, count, int64_t, FY_MAX_DEVICES)},
        {SPOIL(fy_survey, count)},
        {SPOIL(fy_survey, seconds)},
        {SPOIL(fy_survey, devices[0].name)},
        {SPOIL(fy_survey, devices[0].driver)},
        {SPOIL(fy_survey, devices[0].is_gpu)},
        {0},
    };
    assert_misses(recall_survey, NULL, sizeof survey, forgeries);
}

static void impossible_record_is_a_miss(void **state)
{
    (void)state;
    ferry_device *host;
    fy_record record;
    assert_ok(ferry_device_create("cpu", NULL, &host));
    assert_ok(fy_record_obtain(host, &host->info, &(const fy_job_model *){&fy_channelizer_model}, 1,
                               false, &(fy_meter){0}, &record));
    const forgery of_the_link[] = {
        {SPOIL(fy_record, device.name[0])},
        {SPOIL(fy_record, device.description)},
        {SPOIL(fy_record, device.problem)},
        {SPOIL(fy_record, has_float64)},
        {SET(fy_record, runs_kernels, bool, true)},
        {SET(fy_record, device.pageable_upload_rate, double, 0)},
        {SET(fy_record, device.start_seconds, double, INFINITY)},
        {SET(fy_record, device.copy_overlap, double, 2)},
        {0},
    };
    const forgery of_the_costs[] = {
        {0, &(double){-1}, sizeof(double)},
        {sizeof record.costs[0] - sizeof(double), &(double){NAN}, sizeof(double)},
        {0},
    };
    assert_misses(recall_record, host, sizeof record, of_the_link);
    assert_misses(recall_record, host, sizeof record.costs[0], of_the_costs);
    ferry_device_destroy(host);
}

static int remove_folder(void **state)
{
    (void)state;
    glob_t files = list_files("");
    for (size_t i = 0; i < files.gl_pathc; i++)
        unlink(files.gl_pathv[i]);
    globfree(&files);
    return rmdir(folder);
}

int main(void)
{
    if (!mkdtemp(folder))
        return 1;
    setenv("FERRY_CACHE_DIR", folder, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(impossible_survey_is_a_miss),
        cmocka_unit_test(impossible_record_is_a_miss),
    };
    return cmocka_run_group_tests(tests, NULL, remove_folder);
}
