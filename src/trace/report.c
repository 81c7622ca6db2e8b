/* What is made of a trace's spans: the counters, and Chrome's JSON. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "base/text.h"
#include "trace/trace.h"

enum {
    LANES = FERRY_LANE_STALL + 1,
    /* Viewers drop spans that overlap on one row, as those of several queues or threads may. */
    ROWS_PER_LANE = 32,
    MOST_DEVICES = 32,
    PIECE_BYTES = 1 << 16,
};

static const char *const lane_names[LANES] = {"upload", "compute", "download", "stalls"};

/* ---- Counters ---- */

/* The time from which at most one of the three working lanes is busy, and none. */
static double second_latest(const double ends[LANES])
{
    return fmax(fmin(ends[0], ends[1]), fmin(fmax(ends[0], ends[1]), ends[2]));
}

static double latest(const double ends[LANES])
{
    return fmax(fmax(ends[0], ends[1]), ends[2]);
}

/* In the order of their starts, each span can only push the end of its lane's busy time on. So it
 * adds what it pushes: to its lane, to the overlap and to the whole. */
static ferry_trace_counters count(const fy_trace_snapshot *all)
{
    ferry_trace_counters counters =
        FERRY_INIT(ferry_trace_counters, .spans = all->count, .dropped_spans = all->dropped);
    double *busy[LANES] = {&counters.upload_seconds, &counters.compute_seconds,
                           &counters.download_seconds, &counters.stall_seconds};
    double ends[LANES] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
    for (const ferry_span *span = all->spans; span < all->spans + all->count; span++) {
        double working_until = latest(ends);
        double overlapping_until = fmax(second_latest(ends), span->start);
        double lane_until = fmax(ends[span->lane], span->start);
        ends[span->lane] = fmax(lane_until, span->start + span->seconds);
        *busy[span->lane] += ends[span->lane] - lane_until;
        if (span->lane == FERRY_LANE_STALL) {
            counters.stalls++;
            continue;
        }
        if (isinf(working_until))
            working_until = span->start;
        counters.overlap_seconds += fmax(0, second_latest(ends) - overlapping_until);
        counters.idle_seconds += fmax(0, span->start - working_until);
        counters.elapsed_seconds += latest(ends) - working_until;
        counters.upload_bytes += span->lane == FERRY_LANE_UPLOAD ? span->bytes : 0;
        counters.download_bytes += span->lane == FERRY_LANE_DOWNLOAD ? span->bytes : 0;
    }
    return counters;
}

ferry_status ferry_trace_get_counters(ferry_trace *trace, ferry_trace_counters *counters)
{
    fy_trace_snapshot all;
    FY_TRY(fy_trace_read(trace, &all));
    ferry_trace_counters own = count(&all);
    fy_free(all.spans);
    return FY_OPTIONS_WRITE(counters, &own);
}

/* ---- JSON, in which a device is a process and each row of a lane is a thread ---- */

typedef struct device_rows {
    const char *name;
    int rows[LANES];
    double ends[LANES][ROWS_PER_LANE];
} device_rows;

typedef struct exporter {
    fy_text text;
    device_rows devices[MOST_DEVICES];
    int device_count;
} exporter;

static void name_row(exporter *out, int device, ferry_lane lane, int row)
{
    int thread = 1 + (int)lane * ROWS_PER_LANE + row;
    fy_text_add(&out->text,
                ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%d,"
                "\"args\":{\"name\":\"%s\"}}",
                1 + device, thread, lane_names[lane]);
    fy_text_add(&out->text,
                ",\n{\"ph\":\"M\",\"name\":\"thread_sort_index\",\"pid\":%d,\"tid\":%d,"
                "\"args\":{\"sort_index\":%d}}",
                1 + device, thread, thread);
}

static int find_device(exporter *out, const char *name)
{
    for (int device = 0; device < out->device_count; device++)
        if (!strcmp(out->devices[device].name, name) || device == MOST_DEVICES - 1)
            return device;
    out->devices[out->device_count].name = name;
    fy_text_add(&out->text,
                "%s\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,"
                "\"args\":{\"name\":\"%s\"}}",
                out->device_count ? "," : "", 1 + out->device_count, name);
    return out->device_count++;
}

/* A viewer keeps nanoseconds, so spans are rounded to those before they are fitted together. */
static void put_span(exporter *out, const ferry_span *span)
{
    double start = round(1e9 * fmax(span->start, 0));
    double end = fmax(start, round(1e9 * (span->start + span->seconds)));
    int device = find_device(out, span->device);
    int *rows = &out->devices[device].rows[span->lane];
    double *ends = out->devices[device].ends[span->lane];
    int row = 0;
    while (row < *rows && row < ROWS_PER_LANE - 1 && ends[row] > start)
        row++;
    if (row == *rows)
        name_row(out, device, span->lane, (*rows)++);
    ends[row] = end;

    /* Names are Ferry's own or those of kernels, which are identifiers, so none needs escaping. */
    fy_text_add(&out->text,
                ",\n{\"ph\":\"X\",\"name\":\"%s\",\"cat\":\"%s\",\"pid\":%d,\"tid\":%d,"
                "\"ts\":%.3f,\"dur\":%.3f",
                span->name, lane_names[span->lane], 1 + device,
                1 + (int)span->lane * ROWS_PER_LANE + row, start / 1e3, (end - start) / 1e3);
    if (span->bytes > 0)
        fy_text_add(&out->text, ",\"args\":{\"bytes\":%" PRId64 "}", span->bytes);
    fy_text_add(&out->text, "}");
}

static void put_counters(fy_text *text, ferry_trace_counters counters)
{
    fy_text_add(text,
                "{\"spans\":%" PRId64 ",\"dropped_spans\":%" PRId64 ",\"upload_bytes\":%" PRId64
                ",\"download_bytes\":%" PRId64 ",\"elapsed_seconds\":%.9f,\"upload_seconds\":%.9f,"
                "\"compute_seconds\":%.9f,\"download_seconds\":%.9f,\"overlap_seconds\":%.9f,"
                "\"idle_seconds\":%.9f,\"stalls\":%" PRId64 ",\"stall_seconds\":%.9f}",
                counters.spans, counters.dropped_spans, counters.upload_bytes,
                counters.download_bytes, counters.elapsed_seconds, counters.upload_seconds,
                counters.compute_seconds, counters.download_seconds, counters.overlap_seconds,
                counters.idle_seconds, counters.stalls, counters.stall_seconds);
}

static ferry_status flush(fy_text *text, ferry_text_writer write, void *user)
{
    FY_TRY(text->status);
    if (!write(user, text->data, (size_t)text->length))
        return FY_FAIL(FERRY_CANCELLED, "the trace's writer asked to stop");
    text->length = 0;
    return FERRY_OK;
}

static ferry_status export(exporter *out, const fy_trace_snapshot *all, ferry_text_writer write,
                           void *user)
{
    fy_text_add(&out->text, "{\"traceEvents\":[");
    for (int64_t index = 0; index < all->count; index++) {
        put_span(out, &all->spans[index]);
        if (out->text.length >= PIECE_BYTES)
            FY_TRY(flush(&out->text, write, user));
    }
    fy_text_add(&out->text, "\n],\n\"otherData\":");
    put_counters(&out->text, count(all));
    fy_text_add(&out->text, "}\n");
    return flush(&out->text, write, user);
}

ferry_status ferry_trace_write(ferry_trace *trace, ferry_text_writer write, void *user)
{
    FY_REQUIRE(write, "write is NULL");
    fy_trace_snapshot all;
    FY_TRY(fy_trace_read(trace, &all));
    exporter *out = fy_alloc_zeroed(1, sizeof *out);
    ferry_status status = out ? export(out, &all, write, user) : FERRY_ERROR_MEMORY;
    if (out)
        fy_free(out->text.data);
    fy_free(out);
    fy_free(all.spans);
    return status;
}
