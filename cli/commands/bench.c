/* ferry bench */
#include "commands/commands.h"
#include "console.h"
#include "formats/io/json.h"
#include "options.h"
#include "plan/workloads.h"
#include "units.h"

#include <stdlib.h>

enum {
    MOST_DEVICES = 64,
    SMALL_SHARE = 50, /* --small runs this many times less */
};

typedef struct benchmark {
    const char *title;
    ferry_workload workload;
} benchmark;

#define TILES(...)                                                             \
    {                                                                          \
        sizeof(ferry_workload), FERRY_JOB_TILES, .borrowed = true, __VA_ARGS__ \
    }
#define CHANNELIZER(...)                                           \
    {                                                              \
        sizeof(ferry_workload), FERRY_JOB_CHANNELIZER, __VA_ARGS__ \
    }
#define TUNER(...)                                           \
    {                                                        \
        sizeof(ferry_workload), FERRY_JOB_TUNER, __VA_ARGS__ \
    }
#define CELLS(...)                                           \
    {                                                        \
        sizeof(ferry_workload), FERRY_JOB_CELLS, __VA_ARGS__ \
    }

static const benchmark benchmarks[] = {
    {"sad map, 10x10 in 32x32x3 float32",
     TILES(.type = FERRY_FLOAT32, .images = 5000, .height = 32, .width = 32, .channels = 3,
           .query_height = 10, .query_width = 10, .maps = true)},
    {"sad search, 16x16 in 256x256x3 uint8",
     TILES(.images = 100, .height = 256, .width = 256, .channels = 3, .query_height = 16,
           .query_width = 16)},
    {"ncc search, 64x64 in 1024x1024 uint8",
     TILES(.metric = FERRY_METRIC_NCC, .images = 2, .height = 1024, .width = 1024,
           .query_height = 64, .query_width = 64)},
    {"64 channels of 16 taps, cf32",
     CHANNELIZER(.channels = 64, .tap_count = 64 * 16, .samples = 1 << 23)},
    {"1024 channels of 16 taps, ci16",
     CHANNELIZER(.type = FERRY_CI16, .channels = 1024, .tap_count = 1024 * 16, .samples = 1 << 23)},
    {"100 channels at 1/800 the rate, ci16",
     TUNER(.type = FERRY_CI16, .channels = 100, .decimation = 800, .samples = 1 << 23)},
    {"boxes of 10 hits in tetrahedra", CELLS(.cells = 1000000, .queries = 200000, .hits = 10)},
    {"points in tetrahedra", CELLS(.cells = 1000000, .queries = 200000, .locates = true)},
};

typedef struct request {
    invocation run;
    ferry_job job; /* 0 for all */
    int64_t rounds;
    bool small;
} request;

typedef struct row {
    const char *title;
    ferry_workload workload;
    const char *unit;
    int64_t items; /* in a call */
    ferry_timing from_host;
    ferry_timing resident;
} row;

static row row_for(const benchmark *entry, bool small)
{
    row made = {entry->title, entry->workload, .from_host = FERRY_EMPTY(ferry_timing),
                .resident = FERRY_EMPTY(ferry_timing)};
    ferry_workload *workload = &made.workload;
    int64_t *items = workload->images    ? &workload->images
                     : workload->samples ? &workload->samples
                                         : &workload->queries;
    if (small) {
        *items = (*items + SMALL_SHARE - 1) / SMALL_SHARE;
        workload->cells /= SMALL_SHARE;
    }
    made.items = *items;
    made.unit = workload->images ? "images" : workload->samples ? "samples" : "queries";
    return made;
}

static void print_row(const row *result, bool first)
{
    if (first)
        printf("%-12s %-37s %-9s %18s %18s\n", "job", "workload", "device", "from host memory",
               "resident");
    printf("%-12s %-37s %-9s", ferry_job_name(result->workload.job), result->title,
           result->from_host.device);
    const double seconds[] = {result->from_host.call_seconds, result->resident.call_seconds};
    for (int i = 0; i < 2; i++)
        printf(" %8s %7s/s", units_scaled((double)result->items / seconds[i], "").text,
               result->unit);
    putchar('\n');
}

static json_t *describe(const row *result)
{
    const json_member numbers[] = {
        {"items", (double)result->items},
        {"setup_seconds", result->from_host.setup_seconds},
        {"first_seconds", result->from_host.first_seconds},
        {"seconds", result->from_host.call_seconds},
        {"resident_seconds", result->resident.call_seconds},
        {0},
    };
    return json_with_figures(
        json_pack("{s:s, s:s, s:s, s:s}", "job", ferry_job_name(result->workload.job), "workload",
                  result->title, "device", result->from_host.device, "unit", result->unit),
        numbers);
}

static bool measure(const request *ask, ferry_device *device, row *result)
{
    ferry_workload resident = result->workload;
    resident.resident = true;
    return succeeded(
               ferry_workload_time(device, &result->workload, ask->rounds, &result->from_host)) &&
           succeeded(ferry_workload_time(device, &resident, ask->rounds, &result->resident));
}

static bool run_benchmarks(const request *ask, ferry_device *const *devices, int device_count)
{
    const int64_t count = sizeof benchmarks / sizeof *benchmarks;
    int printed = 0;
    for (int64_t index = 0; index < count; index++) {
        if (ask->job && ask->job != benchmarks[index].workload.job)
            continue;
        for (int device = 0; device < device_count; device++) {
            row result = row_for(&benchmarks[index], ask->small);
            console_progress("measuring", index * device_count + device, count * device_count);
            if (!measure(ask, devices[device], &result))
                return false;
            console_clear();
            if (!ask->run.json)
                print_row(&result, printed == 0);
            else if (!json_print_item(stdout, printed, describe(&result)))
                return false;
            fflush(stdout);
            printed++;
        }
    }
    if (ask->run.json)
        json_print_end(stdout, printed);
    return true;
}

/* The one that is named, or else all that are available. */
static bool open_devices(invocation run, ferry_device **devices, int *count)
{
    const char *preset = getenv("FERRY_DEVICE");
    if (run.device || (preset && *preset))
        return options_open_device(&run, &devices[(*count)++]);
    ferry_device_info info = FERRY_EMPTY(ferry_device_info);
    run.device = info.name;
    for (int64_t index = 0; *count < MOST_DEVICES; index++) {
        ferry_status status = ferry_device_list(index, &info);
        if (status == FERRY_END)
            break;
        if (!succeeded(status) ||
            (info.available && !options_open_device(&run, &devices[(*count)++])))
            return false;
    }
    return true;
}

bool command_bench(int argc, char **argv)
{
    request ask = {.rounds = 5};
    const option options[] = {
        {"rounds", "N", "calls to take the median of (default: 5)", .integer = &ask.rounds,
         .least = 1, .most = 10000},
        {"small", NULL, "a fiftieth of the data, for a quick look", .flag = &ask.small},
        {0},
    };
    const command_syntax syntax = {
        .usage = "bench [JOB]",
        .about =
            "Times each job on each device, on generated data: with the input and the results\n"
            "in host memory, and with both resident. JOB is tiles, channelize, tune or cells.",
        .options = options,
        .most_operands = 1,
    };
    ferry_device *devices[MOST_DEVICES] = {0};
    int count = 0;
    bool ok = options_parse(&syntax, argc, argv, &ask.run) &&
              (ask.run.operand_count == 0 || workload_find_job(ask.run.operands[0], &ask.job)) &&
              open_devices(ask.run, devices, &count) && run_benchmarks(&ask, devices, count);
    for (int device = 0; device < count; device++)
        ferry_device_destroy(devices[device]);
    return ok;
}
