/* Traces: when each copy and kernel ran, by the device's own clock.
 *
 *     ferry_trace_create(NULL, &trace);
 *     ferry_device_create("cuda", &FERRY_INIT(ferry_device_options, .trace = trace), &device);
 *     ... any work on the device ...
 *     ferry_trace_write(trace, write_to_file, file);           open it at ui.perfetto.dev
 *
 * Any number of devices may record in one trace, and "auto" hands it on to those that it chooses.
 * Every call here is thread-safe, and sees the work that is complete when it is made.
 */
#ifndef FERRY_TRACE_H
#define FERRY_TRACE_H

#include <ferry/device.h>

FERRY_BEGIN_DECLS

typedef struct ferry_trace_options {
    size_t size;
    int64_t max_spans; /* later ones are dropped and counted; default 1,000,000 */
} ferry_trace_options;

FERRY_API ferry_status ferry_trace_create(const ferry_trace_options *options, ferry_trace **trace);
FERRY_API void ferry_trace_destroy(ferry_trace *trace);

typedef enum ferry_lane {
    FERRY_LANE_UPLOAD = 0,
    FERRY_LANE_COMPUTE = 1, /* kernels, and a job's work on the host's processor */
    FERRY_LANE_DOWNLOAD = 2,
    FERRY_LANE_STALL = 3, /* a caller waits for a pipeline: for a free slot, or for a result */
} ferry_lane;

typedef struct ferry_span {
    size_t size;
    char device[32];
    char name[48];
    double start; /* in seconds since the trace was created */
    double seconds;
    int64_t bytes; /* of a copy */
    ferry_lane lane;
    uint8_t reserved[4];
} ferry_span;

/* Spans are numbered as they become known, which is not always by time; FERRY_END past the last. */
FERRY_API ferry_status ferry_trace_get_span(ferry_trace *trace, int64_t index, ferry_span *span);

/* Over all the trace's devices. A lane's seconds are those in which it holds any span. */
typedef struct ferry_trace_counters {
    size_t size;
    int64_t spans;
    int64_t dropped_spans; /* beyond max_spans, or on a wrapped queue that keeps no time */
    int64_t upload_bytes;
    int64_t download_bytes;
    double elapsed_seconds; /* from the first copy or compute to the end of the last */
    double upload_seconds;
    double compute_seconds;
    double download_seconds;
    double overlap_seconds; /* in which at least two of those three lanes are busy */
    double idle_seconds;    /* in which none is */
    int64_t stalls;
    double stall_seconds;
} ferry_trace_counters;

FERRY_API ferry_status ferry_trace_get_counters(ferry_trace *trace, ferry_trace_counters *counters);

/* Takes the next piece of a text. Returning false stops the call with FERRY_CANCELLED. */
typedef bool (*ferry_text_writer)(void *user, const char *text, size_t bytes);

/* Writes JSON in Chrome's trace format, with the counters under "otherData". */
FERRY_API ferry_status ferry_trace_write(ferry_trace *trace, ferry_text_writer write, void *user);

FERRY_END_DECLS

#endif
