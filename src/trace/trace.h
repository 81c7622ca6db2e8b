/* A trace, as those who record in it see it. */
#ifndef FY_TRACE_H
#define FY_TRACE_H

#include <ferry/trace.h>

/* Something that learns of its spans only after they end. While it is attached, `collect` is asked
 * for them whenever the trace is read. */
typedef struct fy_trace_source {
    void (*collect)(struct fy_trace_source *source);
    struct fy_trace_source *next;
} fy_trace_source;

void fy_trace_attach(ferry_trace *trace, fy_trace_source *source);
void fy_trace_detach(ferry_trace *trace, fy_trace_source *source);

/* Accepts NULL. Ended by ferry_trace_destroy. */
ferry_trace *fy_trace_retain(ferry_trace *trace);

/* A span with its labels, and no times yet. */
ferry_span fy_trace_span(const char *device, ferry_lane lane, const char *name, int64_t bytes);

/* `span` starts on the clock of fy_now. NULL counts one that was lost. Tracing never fails. */
void fy_trace_add(ferry_trace *trace, const ferry_span *span);

/* A copy of the spans so far, by their start. The caller frees `spans`. */
typedef struct fy_trace_snapshot {
    ferry_span *spans;
    int64_t count;
    int64_t dropped;
} fy_trace_snapshot;
ferry_status fy_trace_read(ferry_trace *trace, fy_trace_snapshot *snapshot);

#endif
