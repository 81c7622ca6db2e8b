#include "plan/workloads.h"

#include "formats/radio/output_type.h"
#include "formats/radio/samples.h"
#include "units.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_OPTIONS = 24
};

/* The options that need more than storing. */
typedef struct words {
    const char *size;
    const char *query;
    const char *type;
    const char *output_type;
    const char *metric;
    bool has_boxes;
} words;

bool workload_find_job(const char *name, ferry_job *job)
{
    if (strcmp(name, "channelize") == 0)
        name = "channelizer";
    if (strcmp(name, "tune") == 0)
        name = "tuner";
    for (*job = FERRY_JOB_TILES; ferry_job_name(*job); ++*job)
        if (strcmp(name, ferry_job_name(*job)) == 0)
            return true;
    return FAIL_USAGE("the job must be tiles, channelize, tune or cells, not '%s'", name);
}

/* "640x480", or one number for a square. */
static bool read_size(const char *name, const char *text, int64_t *width, int64_t *height)
{
    if (!text)
        return FAIL_USAGE("--%s is missing: give it as WIDTHxHEIGHT", name);
    char *end;
    *width = *height = strtoll(text, &end, 10);
    if (tolower((unsigned char)*end) == 'x')
        *height = strtoll(end + 1, &end, 10);
    if (*end || *width < 1 || *height < 1 || *width > INT32_MAX || *height > INT32_MAX)
        return FAIL_USAGE("--%s takes WIDTHxHEIGHT, such as 640x480, not '%s'", name, text);
    return true;
}

static bool read_type(const char *name, const char *text, const ferry_type choices[4],
                      ferry_type *type)
{
    for (int i = 0; i < 4; i++) {
        *type = choices[i];
        if (!text || strcmp(text, ferry_type_name(*type)) == 0)
            return true;
    }
    return FAIL_USAGE("--%s takes %s, %s, %s or %s, not '%s'", name, ferry_type_name(choices[0]),
                      ferry_type_name(choices[1]), ferry_type_name(choices[2]),
                      ferry_type_name(choices[3]), text);
}

static bool finish_tiles(const words *given, ferry_workload *workload)
{
    static const ferry_type types[] = {FERRY_UINT8, FERRY_UINT16, FERRY_FLOAT32, FERRY_FLOAT64};
    if (!read_size("size", given->size, &workload->width, &workload->height) ||
        !read_size("query", given->query, &workload->query_width, &workload->query_height) ||
        !read_type("type", given->type, types, &workload->type))
        return false;
    if (given->metric && ferry_metric_from_name(given->metric, &workload->metric) != FERRY_OK)
        return FAIL_USAGE("%s", ferry_last_error());
    if (workload->query_width > workload->width || workload->query_height > workload->height)
        return FAIL_USAGE("--query is larger than --size");
    return true;
}

static bool finish_radio(const words *given, ferry_workload *workload)
{
    sample_format format;
    if (given->type && !sample_format_find(given->type, &format))
        return FAIL_USAGE("--format takes cf32, ci16, ci8, cu8, rf32, ri16, ri8 or ru8, not '%s'",
                          given->type);
    workload->type = given->type ? sample_format_type(format) : FERRY_CF32;
    if (!output_type_choose(given->output_type, NULL, &workload->output_type))
        return false;
    if (!workload->channels)
        return FAIL_USAGE("--channels is missing: say how many channels to make");
    if (workload->job == FERRY_JOB_CHANNELIZER && workload->decimation > workload->channels)
        return FAIL_USAGE("--decimation takes 1 to the number of channels");
    if (!workload->samples == (workload->rate == 0))
        return FAIL_USAGE("give either --samples, for a recording, or --rate, for a live stream");
    if (workload->rate != 0 && (workload->rate < 1 || workload->rate > MOST_HERTZ))
        return FAIL_USAGE("--rate must be from 1 to 1000G");
    if (workload->max_latency < 0 || (workload->max_latency > 0 && workload->rate == 0))
        return FAIL_USAGE("--latency takes seconds above 0, and goes with --rate");
    if (workload->rate > 0 && (workload->calls || workload->resident))
        return FAIL_USAGE("--reuse and --resident do not go with --rate");
    return true;
}

static bool finish_cells(const words *given, ferry_workload *workload)
{
    if (workload->cells < 1 || workload->cells > FERRY_MAX_CELLS)
        return FAIL_USAGE("--cells must say how many cells the mesh has, up to %d",
                          FERRY_MAX_CELLS);
    if (workload->locates == given->has_boxes)
        return FAIL_USAGE("give either --boxes or --points, with the number in one batch");
    if (workload->hits < 0 || (workload->hits > 0 && workload->locates))
        return FAIL_USAGE("--hits takes a number above 0, and goes with --boxes");
    return true;
}

/* The job is the first word that is not a common flag, and it decides which options there are. */
static bool find_job(int argc, char **argv, ferry_job *job)
{
    int index = 1 + options_count_common(argc - 1, argv + 1);
    *job = 0;
    if (index < argc && argv[index][0] == '-')
        return FAIL_USAGE("the job comes first: ferry plan tiles|channelize|tune|cells ...");
    return index == argc || workload_find_job(argv[index], job);
}

static void append(option *table, const option *more)
{
    while (table->name)
        table++;
    while (more->name)
        *table++ = *more++;
}

bool workload_parse(int argc, char **argv, const option *shared, invocation *run,
                    ferry_workload *workload)
{
    words given = {0};
    const option tiles[] = {
        {"size", "WxH", "of each image", .text = &given.size},
        {"query", "WxH", "the size of a query", .text = &given.query},
        {"images", "N", "how many images (default: 1)", .count = &workload->images},
        {"channels", "C", "of a pixel (default: 1)", .integer = &workload->channels, .least = 1,
         .most = INT32_MAX},
        {"type", "NAME", "uint8 (default), uint16, float32 or float64", .text = &given.type},
        {"metric", "NAME", "as for 'ferry tiles' (default: sad)", .text = &given.metric},
        {"queries", "Q", "in each call (default: 1)", .count = &workload->queries},
        {"map", NULL, "fetch every score, and not only the best matches", .flag = &workload->maps},
        {"stream", NULL, "send the images on every call, and keep none",
         .flag = &workload->borrowed},
        {0},
    };
    const option channelizer[] = {
        {"channels", "M", "how many channels", .integer = &workload->channels, .least = 1,
         .most = FERRY_MAX_CHANNELS},
        {"samples", "N", "in a recording, or in each call", .count = &workload->samples},
        {"rate", "HZ", "of a live stream, such as 100M", .frequency = &workload->rate},
        {"latency", "S", "the most seconds that a live sample may take (default: 0.05)",
         .number = &workload->max_latency},
        {"decimation", "D", "samples for each frame (default: M)", .integer = &workload->decimation,
         .least = 1, .most = FERRY_MAX_CHANNELS},
        {"taps", "N", "how many taps (default: about 32 for each channel)",
         .integer = &workload->tap_count, .least = 1, .most = FERRY_MAX_TAPS},
        {"outputs", "N", "how many channels are selected (default: all)",
         .integer = &workload->outputs, .least = 1, .most = FERRY_MAX_CHANNELS},
        {"format", "NAME", "of the samples, such as ci16 or ri16 (default: cf32)",
         .text = &given.type},
        {"output-format", "NAME", "cf32 (default), ci16 or ci8", .text = &given.output_type},
        {0},
    };
    const option tuner[] = {
        {"channels", "N", "how many channels", .integer = &workload->channels, .least = 1,
         .most = FERRY_MAX_TUNER_CHANNELS},
        {"decimation", "D", "the input's rate over the channels' mean rate (default: N)",
         .count = &workload->decimation},
        {"samples", "N", "in a recording, or in each call", .count = &workload->samples},
        {"rate", "HZ", "of a live stream, such as 20M", .frequency = &workload->rate},
        {"latency", "S", "the most seconds that a live sample may take (default: 0.05)",
         .number = &workload->max_latency},
        {"format", "NAME", "of the samples, such as ci16 or ri16 (default: cf32)",
         .text = &given.type},
        {"output-format", "NAME", "cf32 (default), ci16 or ci8", .text = &given.output_type},
        {0},
    };
    const option cells[] = {
        {"cells", "N", "in the mesh", .count = &workload->cells},
        {"boxes", "N", "in each batch", .count = &workload->queries, .given = &given.has_boxes},
        {"points", "N", "to be located in each batch", .count = &workload->queries,
         .given = &workload->locates},
        {"hits", "H", "cells that a box finds, on average (default: 8)", .number = &workload->hits},
        {0},
    };
    const struct {
        const char *usage;
        const option *options;
        bool (*finish)(const words *, ferry_workload *);
    } forms[] = {
        {"plan tiles|channelize|tune|cells [OPTION...]", (const option[]){{0}}, NULL},
        {"plan tiles --size WxH --query WxH [OPTION...]", tiles, finish_tiles},
        {"plan channelize --channels M (--samples N | --rate HZ) [OPTION...]", channelizer,
         finish_radio},
        {"plan cells --cells N (--boxes N | --points N) [OPTION...]", cells, finish_cells},
        {"plan tune --channels N (--samples N | --rate HZ) [OPTION...]", tuner, finish_radio},
    };
    if (!find_job(argc, argv, &workload->job))
        return false;
    option table[MOST_OPTIONS] = {{0}};
    append(table, forms[workload->job].options);
    append(table, shared);
    const command_syntax syntax = {
        .usage = forms[workload->job].usage,
        .about = "Says which device would run a job soonest, where its time would go, and from\n"
                 "what reuse a GPU pays. The first plan of a job measures each device, for some\n"
                 "seconds. 'ferry plan JOB --help' lists a job's options; counts take k, M and G.",
        .options = table,
        .least_operands = 1,
        .most_operands = 1,
    };
    return options_parse(&syntax, argc, argv, run) && forms[workload->job].finish &&
           forms[workload->job].finish(&given, workload);
}
