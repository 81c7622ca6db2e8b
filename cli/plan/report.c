#include "plan/report.h"

#include "formats/io/json.h"
#include "units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    LABEL_WIDTH = 20,
    COLUMN_WIDTH = 13
};

/* ---- As a table ---- */

static void print_label(const char *label)
{
    printf("\n%-*s", LABEL_WIDTH, label);
}

static void print_cell(bool applies, const char *text)
{
    printf(" %*s", COLUMN_WIDTH, applies ? text : "-");
}

static void print_times(const plan_report *report, const char *label, size_t offset)
{
    print_label(label);
    for (int device = 0; device < report->count; device++) {
        double seconds = *(const double *)((const char *)&report->estimates[device] + offset);
        print_cell(seconds > 0, units_seconds(seconds).text);
    }
}

#define PRINT_TIMES(report, label, field) \
    print_times(report, label, offsetof(ferry_estimate, field))

static void print_call(const plan_report *report, bool live)
{
    printf("\n%s", live ? "each second" : "each call");
    if (!live)
        PRINT_TIMES(report, "  host copy", host_seconds);
    PRINT_TIMES(report, "  upload", upload_seconds);
    PRINT_TIMES(report, "  compute", compute_seconds);
    PRINT_TIMES(report, "  download", download_seconds);
    PRINT_TIMES(report, "  all, overlapped", call_seconds);
    if (!report->checked)
        return;
    print_label("  all, measured");
    for (int device = 0; device < report->count; device++)
        print_cell(report->estimates[device].runs, units_seconds(report->measured[device]).text);
}

static void print_outcome(const plan_report *report, bool live)
{
    const ferry_estimate *first = report->estimates;
    const ferry_estimate *end = first + report->count;
    char text[64];
    if (live) {
        print_label("highest rate");
        for (const ferry_estimate *each = first; each < end; each++)
            print_cell(each->runs, units_scaled(each->max_rate, "sps").text);
        PRINT_TIMES(report, "latency", latency);
    } else {
        int64_t calls = report->workload->calls > 1 ? report->workload->calls : 1;
        snprintf(text, sizeof text, "total, %" PRId64 " call%s", calls, calls > 1 ? "s" : "");
        PRINT_TIMES(report, text, total_seconds);
    }
    print_label("bottleneck");
    for (const ferry_estimate *each = first; each < end; each++)
        print_cell(each->runs, ferry_bottleneck_name(each->bottleneck));
    print_label("input slots");
    for (const ferry_estimate *each = first; each < end; each++) {
        snprintf(text, sizeof text, "%" PRId64 " x %.20s", each->slots,
                 units_scaled((double)each->slot_bytes, "B").text);
        print_cell(each->slots > 0, text);
    }
}

void report_print(const plan_report *report)
{
    bool live = report->workload->rate > 0;
    printf("%*s", LABEL_WIDTH, "");
    for (int device = 0; device < report->count; device++)
        print_cell(true, report->estimates[device].device);
    PRINT_TIMES(report, "compile, then cached", compile_seconds);
    PRINT_TIMES(report, "start-up", start_seconds);
    if (report->workload->job == FERRY_JOB_TILES || report->workload->job == FERRY_JOB_CELLS)
        PRINT_TIMES(report, "resident data", setup_seconds);
    print_call(report, live);
    print_outcome(report, live);

    /* The plan's own verdict quotes the winner's and, for calls, that of the best GPU. */
    printf("\n\n");
    for (int device = 0; device < report->count; device++) {
        const ferry_estimate *each = &report->estimates[device];
        if (!strstr(report->verdict, each->verdict) && (live || device > 0))
            printf("%s.\n", each->verdict);
    }
    printf("%s.\n", report->verdict);
}

/* ---- As JSON ---- */

static json_t *with_figures(json_t *object, const ferry_estimate *estimate, double measured)
{
    const json_member numbers[] = {
        {"compile_seconds", estimate->compile_seconds},
        {"start_seconds", estimate->start_seconds},
        {"setup_seconds", estimate->setup_seconds},
        {"host_seconds", estimate->host_seconds},
        {"upload_seconds", estimate->upload_seconds},
        {"compute_seconds", estimate->compute_seconds},
        {"download_seconds", estimate->download_seconds},
        {"call_seconds", estimate->call_seconds},
        {"measured_call_seconds", measured},
        {"total_seconds", estimate->total_seconds},
        {"max_rate", estimate->max_rate},
        {"latency", estimate->latency},
        {"break_even", (double)estimate->break_even},
        {"slot_bytes", (double)estimate->slot_bytes},
        {"slots", (double)estimate->slots},
        {0},
    };
    return json_with_figures(object, numbers);
}

static json_t *describe(const ferry_estimate *estimate, double measured)
{
    bool runs = estimate->runs;
    json_t *object =
        json_pack("{s:s, s:o, s:b, s:b, s:s*, s:o*}", "device", estimate->device, "verdict",
                  json_text(estimate->verdict), "runs", runs, "wins", estimate->wins, "bottleneck",
                  runs ? ferry_bottleneck_name(estimate->bottleneck) : NULL, "holds_rate",
                  runs ? json_boolean(estimate->holds_rate) : NULL);
    return runs ? with_figures(object, estimate, measured) : object;
}

bool report_json(const plan_report *report)
{
    const char *winner = NULL;
    json_t *devices = json_array();
    for (int device = 0; device < report->count; device++) {
        const ferry_estimate *estimate = &report->estimates[device];
        winner = estimate->wins ? estimate->device : winner;
        devices = json_with_item(
            devices, describe(estimate, report->checked ? report->measured[device] : NAN));
    }
    return json_print(stdout, json_pack("{s:s, s:s*, s:o, s:o}", "job",
                                        ferry_job_name(report->workload->job), "winner", winner,
                                        "verdict", json_text(report->verdict), "devices", devices));
}
