/* A profile as text: a heading, and then lines of a name and a value, in a group for each device.
 *
 *     ferry-profile 1
 *
 *     device cuda:0
 *     pinned_upload_rate 2.4e+10
 *     tiles.call 3.1e-05
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/checked.h"
#include "base/status.h"
#include "base/text.h"
#include "plan/profile.h"

static const char heading[] = "ferry-profile";
static const char format_version[] = "1";

/* On two hosts of an H100, 16 threads staged 5.4 and 7 times as fast as one. */
#define STAGING_SCALING 0.6
#define MOST_STAGING_GAIN 5.4

typedef enum kind {
    TEXT,
    FLAG,
    BYTES,
    SECONDS,
    RATE,
    SHARE,
} kind;

/* What a value of each kind but text may be. */
static const struct range {
    double least;
    double most;
} ranges[] = {[FLAG] = {0, 1},
              [BYTES] = {0, FY_MOST_BYTES},
              [SECONDS] = {0, FY_MOST_SECONDS},
              [RATE] = {1, FY_MOST_BYTES},
              [SHARE] = {0, 1}};

typedef struct field {
    const char *name;
    size_t offset;
    size_t bytes;
    kind kind;
    bool needs_kernels; /* "cpu" has none */
} field;

#define AT(member) offsetof(fy_record, member), sizeof(((fy_record *)0)->member)

static const field fields[] = {
    {"description", AT(device.description), TEXT, false},
    {"driver", AT(device.driver), TEXT, false},
    {"problem", AT(device.problem), TEXT, true},
    {"is_gpu", AT(device.is_gpu), FLAG, true},
    {"has_float64", AT(has_float64), FLAG, true},
    {"memory_bytes", AT(memory_bytes), BYTES, true},
    {"max_buffer_bytes", AT(max_buffer_bytes), BYTES, true},
    {"max_local_bytes", AT(max_local_bytes), BYTES, true},
    {"start_seconds", AT(device.start_seconds), SECONDS, true},
    {"launch_seconds", AT(device.launch_seconds), SECONDS, true},
    {"copy_seconds", AT(device.copy_seconds), SECONDS, true},
    {"pin_rate", AT(device.pin_rate), RATE, true},
    {"pinned_upload_rate", AT(device.pinned_upload_rate), RATE, true},
    {"pinned_download_rate", AT(device.pinned_download_rate), RATE, true},
    {"pageable_upload_rate", AT(device.pageable_upload_rate), RATE, false},
    {"pageable_download_rate", AT(device.pageable_download_rate), RATE, false},
    {"host_copy_rate", AT(device.host_copy_rate), RATE, true},
    {"staging_rate", AT(staging_rate), RATE, true},
    {"staging_seconds", AT(staging_seconds), SECONDS, true},
    {"copy_overlap", AT(device.copy_overlap), SHARE, true},
    {"compute_overlap", AT(device.compute_overlap), SHARE, true},
};

/* A device with a problem has no numbers. */
static bool has_field(const fy_record *record, const field *entry)
{
    return entry->kind == TEXT ||
           (!record->device.problem[0] && (record->runs_kernels || !entry->needs_kernels));
}

/* A profile may lack these two; see infer_staging. */
static bool is_staging(const field *entry)
{
    return entry->offset == offsetof(fy_record, staging_rate) ||
           entry->offset == offsetof(fy_record, staging_seconds);
}

/* ---- Printing ---- */

static void print_field(fy_text *text, const field *entry, const void *value)
{
    if (entry->kind == TEXT && *(const char *)value)
        fy_text_add(text, "%s %.*s\n", entry->name, (int)strcspn(value, "\r\n"),
                    (const char *)value);
    else if (entry->kind == FLAG)
        fy_text_add(text, "%s %d\n", entry->name, *(const bool *)value);
    else if (entry->kind == BYTES)
        fy_text_add(text, "%s %" PRId64 "\n", entry->name, *(const int64_t *)value);
    else if (entry->kind != TEXT)
        fy_text_add(text, "%s %.6g\n", entry->name, *(const double *)value);
}

ferry_status fy_profile_print(ferry_profile *profile)
{
    fy_text text = {0};
    fy_text_add(&text, "%s %s\n", heading, format_version);
    for (int64_t index = 0; index < profile->count; index++) {
        const fy_record *record = &profile->records[index];
        fy_text_add(&text, "\ndevice %s\n", record->device.name);
        for (const field *entry = fields; entry < fields + FY_COUNT(fields); entry++)
            if (has_field(record, entry) &&
                !(is_staging(entry) && profile->inferred_staging[index]))
                print_field(&text, entry, (const char *)record + entry->offset);
        const char *name;
        double seconds;
        for (int64_t cost = 0;
             ferry_profile_get_cost(profile, index, cost, &name, &seconds) == FERRY_OK; cost++)
            fy_text_add(&text, "%s %.6g\n", name, seconds);
        if (profile->unknown_costs[index].data)
            fy_text_add(&text, "%s", profile->unknown_costs[index].data);
    }
    fy_text_add(&text, "\nend\n");
    profile->text = text.data;
    return text.status;
}

/* ---- Scanning ---- */

typedef struct scanner {
    ferry_profile *profile;
    int64_t line;
    char name[64];
    char value[256];
    bool started;
    bool ended;
    /* Of the device in hand. */
    fy_record *record;
    bool seen_fields[FY_COUNT(fields)];
    bool seen_costs[FY_JOBS][FY_MAX_COSTS];
} scanner;

#define REJECT(in, format, ...) \
    FY_FAIL(FERRY_ERROR_ARGUMENT, "line %" PRId64 ": " format, (in)->line, __VA_ARGS__)

static const char blanks[] = " \t";

/* Takes the next line's name and value, both of which may be empty. */
static void split_line(const char **text, scanner *in)
{
    const char *start = *text + strspn(*text, blanks);
    const char *end = start + strcspn(start, "\r\n");
    *text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    in->line++;
    while (end > start && strchr(blanks, end[-1]))
        end--;
    int64_t name_length = (int64_t)strcspn(start, " \t\r\n");
    const char *value = start + name_length + strspn(start + name_length, blanks);
    snprintf(in->name, sizeof in->name, "%.*s", (int)fy_min(name_length, 63), start);
    snprintf(in->value, sizeof in->value, "%.*s", (int)fy_clamp(end - value, 0, 255), value);
}

static ferry_status scan_number(const scanner *in, kind sort, double *number)
{
    char *end;
    *number = fy_text_number(in->value, &end);
    struct range range = ranges[sort];
    bool whole = (sort != FLAG && sort != BYTES) || *number == floor(*number);
    char next = end[strspn(end, blanks)];
    if (end == in->value || (next && next != '#') ||
        !(*number >= range.least && *number <= range.most) || !whole)
        return REJECT(in, "%s is '%s'; it must be a %snumber from %g to %g", in->name, in->value,
                      sort == FLAG || sort == BYTES ? "whole " : "", range.least, range.most);
    return FERRY_OK;
}

static ferry_status scan_field(const scanner *in, const field *entry)
{
    void *place = (char *)in->record + entry->offset;
    if (entry->kind == TEXT) {
        snprintf(place, entry->bytes, "%s", in->value);
        return FERRY_OK;
    }
    double number;
    FY_TRY(scan_number(in, entry->kind, &number));
    if (entry->kind == FLAG)
        *(bool *)place = number != 0;
    else if (entry->kind == BYTES)
        *(int64_t *)place = (int64_t)number;
    else
        *(double *)place = number;
    return FERRY_OK;
}

static ferry_status see(const scanner *in, bool *seen)
{
    if (*seen)
        return REJECT(in, "%s has %s twice", in->record->device.name, in->name);
    *seen = true;
    return FERRY_OK;
}

/* Only costs have a dot in their names. One from another version is kept, and not used. */
static ferry_status scan_unknown_cost(const scanner *in)
{
    double seconds;
    FY_TRY(scan_number(in, SECONDS, &seconds));
    fy_text *kept = &in->profile->unknown_costs[in->profile->count - 1];
    fy_text_add(kept, "%s %.6g\n", in->name, seconds);
    return kept->status;
}

static ferry_status scan_value(scanner *in)
{
    if (!in->record)
        return REJECT(in, "%s comes before any device", in->name);
    for (int64_t index = 0; index < FY_COUNT(fields); index++) {
        if (strcmp(in->name, fields[index].name) != 0)
            continue;
        if (fields[index].needs_kernels && !in->record->runs_kernels)
            return REJECT(in, "cpu cannot have %s", in->name);
        FY_TRY(see(in, &in->seen_fields[index]));
        return scan_field(in, &fields[index]);
    }
    for (int job = 0; job < FY_JOBS; job++) {
        for (int cost = 0; cost < fy_cost_count(fy_job_models[job]); cost++) {
            if (strcmp(in->name, fy_job_models[job]->costs[cost].name) != 0)
                continue;
            FY_TRY(see(in, &in->seen_costs[job][cost]));
            in->record->measured[job] = true;
            return scan_number(in, SECONDS, &in->record->costs[job][cost]);
        }
    }
    if (strchr(in->name, '.'))
        return scan_unknown_cost(in);
    return REJECT(in, "Ferry %s does not know '%s'; correct it, or upgrade Ferry", ferry_version(),
                  in->name);
}

static ferry_status lacks(const scanner *in, const char *name)
{
    return REJECT(in, "%s ends without %s; save the profile again", in->record->device.name, name);
}

/* How many times its guesses a job's costs typically are on a device; 1 if it has none. */
static double slowness(const fy_record *record, int job)
{
    const fy_job_model *model = fy_job_models[job];
    double ratios[FY_MAX_COSTS];
    int count = 0;
    for (int cost = FY_OWN_COSTS; cost < fy_cost_count(model); cost++)
        if (record->costs[job][cost] > 0 && model->costs[cost].guess > 0)
            ratios[count++] = record->costs[job][cost] / model->costs[cost].guess;
    return count > 0 ? fy_median(ratios, count) : 1;
}

/* A profile without a staging rate has one thread's. The host's costs tell about how many cores
 * it has, and copies gain less from them than arithmetic does. */
static void infer_staging(const scanner *in)
{
    double cores[FY_JOBS];
    int count = 0;
    for (int job = 0; job < FY_JOBS; job++)
        if (in->profile->records[0].measured[job])
            cores[count++] = 1 / slowness(&in->profile->records[0], job);
    double gain = count > 0 ? pow(fmax(1, fy_median(cores, count)), STAGING_SCALING) : 1;
    in->record->staging_rate = in->record->device.host_copy_rate * fmin(gain, MOST_STAGING_GAIN);
    in->profile->inferred_staging[in->profile->count - 1] = true;
}

/* A cost that the profile lacks is its guess, scaled as the job's other costs are there. */
static void infer_costs(const scanner *in, int job)
{
    const fy_job_model *model = fy_job_models[job];
    double *costs = in->record->costs[job];
    double scale = slowness(in->record, job);
    for (int cost = 0; cost < fy_cost_count(model); cost++) {
        if (in->seen_costs[job][cost])
            continue;
        in->profile->inferred[in->profile->count - 1][job][cost] = true;
        costs[cost] =
            fmin(model->costs[cost].guess * (cost >= FY_OWN_COSTS ? scale : 1), FY_MOST_SECONDS);
    }
}

static ferry_status end_device(const scanner *in)
{
    for (int64_t index = 0; in->record && index < FY_COUNT(fields); index++)
        if (fields[index].kind != TEXT && has_field(in->record, &fields[index]) &&
            !in->seen_fields[index] && !is_staging(&fields[index]))
            return lacks(in, fields[index].name);
    if (in->record && in->record->runs_kernels && in->record->staging_rate == 0)
        infer_staging(in);
    for (int job = 0; in->record && job < FY_JOBS; job++)
        if (in->record->measured[job])
            infer_costs(in, job);
    return FERRY_OK;
}

static ferry_status begin_device(scanner *in)
{
    ferry_profile *profile = in->profile;
    ferry_device_info info = {
        .runs_kernels = profile->count > 0, .has_float64 = true, .max_buffer_bytes = INT64_MAX};
    size_t length = strlen(in->value);
    if (length == 0 || length >= sizeof info.name ||
        length != strspn(in->value, "abcdefghijklmnopqrstuvwxyz0123456789:"))
        return REJECT(in, "'%s' is not a device's name, such as cuda:0", in->value);
    if (info.runs_kernels == !strcmp(in->value, "cpu"))
        return REJECT(in, "the device is %s, but the first, and only that, must be cpu", in->value);
    if (profile->count == FY_MAX_DEVICES)
        return REJECT(in, "a profile holds at most %d devices", FY_MAX_DEVICES);
    memcpy(info.name, in->value, length);
    in->record = &profile->records[profile->count++];
    *in->record = fy_record_blank(&info);
    memset(in->seen_fields, 0, sizeof in->seen_fields);
    memset(in->seen_costs, 0, sizeof in->seen_costs);
    return FERRY_OK;
}

static ferry_status scan_line(scanner *in)
{
    if (!in->started) {
        if (strcmp(in->name, heading) != 0)
            return REJECT(in, "this is not a profile, which starts with '%s'", heading);
        if (strcmp(in->value, format_version) != 0)
            return REJECT(in, "the profile's format is '%s', and this Ferry reads %s", in->value,
                          format_version);
        in->started = true;
        return FERRY_OK;
    }
    if (in->ended)
        return REJECT(in, "'%s' comes after the end", in->name);
    in->ended = !strcmp(in->name, "end");
    if (!in->ended && strcmp(in->name, "device") != 0)
        return scan_value(in);
    FY_TRY(end_device(in));
    return in->ended ? FERRY_OK : begin_device(in);
}

ferry_status fy_profile_scan(const char *text, ferry_profile *profile)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (!strncmp(text, byte_order_mark, 3))
        text += 3;
    scanner in = {.profile = profile};
    while (*text) {
        split_line(&text, &in);
        if (in.name[0] && in.name[0] != '#')
            FY_TRY(scan_line(&in));
    }
    FY_REQUIRE(in.started, "the profile is empty");
    FY_REQUIRE(in.ended, "the profile is cut short: its last line must be 'end'");
    FY_REQUIRE(profile->count > 0, "the profile has no device");
    return FERRY_OK;
}
