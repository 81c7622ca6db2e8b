/* The store of spans. */
#include "trace/trace.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/thread.h"

#define DEFAULT_MAX_SPANS 1000000

struct ferry_trace {
    atomic_long references;
    double origin;
    int64_t max_spans;

    pthread_mutex_t sources_lock; /* held while they add spans, so it is taken first */
    fy_trace_source *sources;

    pthread_mutex_t lock; /* for the rest */
    ferry_span *spans;
    int64_t count;
    int64_t capacity;
    int64_t dropped;
};

ferry_status ferry_trace_create(const ferry_trace_options *options, ferry_trace **trace)
{
    FY_REQUIRE(trace, "trace is NULL");
    *trace = NULL;
    ferry_trace_options own;
    FY_TRY(FY_OPTIONS_READ(&own, options));
    FY_REQUIRE(own.max_spans >= 0, "max_spans is negative");
    *trace = fy_alloc(1, sizeof **trace);
    if (!*trace)
        return FERRY_ERROR_MEMORY;
    **trace = (ferry_trace){.references = 1,
                            .origin = fy_now(),
                            .max_spans = own.max_spans ? own.max_spans : DEFAULT_MAX_SPANS,
                            .sources_lock = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    return FERRY_OK;
}

void ferry_trace_destroy(ferry_trace *trace)
{
    if (!trace || --trace->references > 0)
        return;
    fy_free(trace->spans);
    fy_free(trace);
}

ferry_trace *fy_trace_retain(ferry_trace *trace)
{
    if (trace)
        trace->references++;
    return trace;
}

void fy_trace_attach(ferry_trace *trace, fy_trace_source *source)
{
    pthread_mutex_lock(&trace->sources_lock);
    source->next = trace->sources;
    trace->sources = source;
    pthread_mutex_unlock(&trace->sources_lock);
}

void fy_trace_detach(ferry_trace *trace, fy_trace_source *source)
{
    pthread_mutex_lock(&trace->sources_lock);
    fy_trace_source **link = &trace->sources;
    while (*link != source)
        link = &(*link)->next;
    *link = source->next;
    pthread_mutex_unlock(&trace->sources_lock);
}

ferry_span fy_trace_span(const char *device, ferry_lane lane, const char *name, int64_t bytes)
{
    ferry_span span = FERRY_INIT(ferry_span, .bytes = bytes, .lane = lane);
    snprintf(span.device, sizeof span.device, "%s", device);
    snprintf(span.name, sizeof span.name, "%s", name);
    return span;
}

static bool make_room(ferry_trace *trace)
{
    if (trace->count < trace->capacity)
        return true;
    int64_t capacity = fy_min(fy_max(256, 2 * trace->capacity), trace->max_spans);
    ferry_span *spans =
        capacity > trace->count ? fy_realloc(trace->spans, capacity, sizeof *spans) : NULL;
    if (!spans)
        return false;
    trace->spans = spans;
    trace->capacity = capacity;
    return true;
}

void fy_trace_add(ferry_trace *trace, const ferry_span *span)
{
    pthread_mutex_lock(&trace->lock);
    if (span && make_room(trace)) {
        trace->spans[trace->count] = *span;
        trace->spans[trace->count++].start -= trace->origin;
    } else {
        trace->dropped++;
    }
    pthread_mutex_unlock(&trace->lock);
}

static void collect(ferry_trace *trace)
{
    pthread_mutex_lock(&trace->sources_lock);
    for (fy_trace_source *source = trace->sources; source; source = source->next)
        source->collect(source);
    pthread_mutex_unlock(&trace->sources_lock);
}

ferry_status ferry_trace_get_span(ferry_trace *trace, int64_t index, ferry_span *span)
{
    FY_REQUIRE(trace, "trace is NULL");
    FY_REQUIRE(index >= 0, "index is %" PRId64 "; it must not be negative", index);
    collect(trace);
    pthread_mutex_lock(&trace->lock);
    ferry_status status = index < trace->count ? FY_OPTIONS_WRITE(span, &trace->spans[index])
                                               : FY_FAIL(FERRY_END, "there are no more spans");
    pthread_mutex_unlock(&trace->lock);
    return status;
}

static int by_start(const void *a, const void *b)
{
    double first = ((const ferry_span *)a)->start;
    double second = ((const ferry_span *)b)->start;
    return (first > second) - (first < second);
}

ferry_status fy_trace_read(ferry_trace *trace, fy_trace_snapshot *snapshot)
{
    FY_REQUIRE(trace, "trace is NULL");
    collect(trace);
    pthread_mutex_lock(&trace->lock);
    *snapshot = (fy_trace_snapshot){fy_alloc(trace->count, sizeof(ferry_span)), trace->count,
                                    trace->dropped};
    if (snapshot->spans && trace->count > 0)
        memcpy(snapshot->spans, trace->spans, (size_t)trace->count * sizeof(ferry_span));
    pthread_mutex_unlock(&trace->lock);
    if (!snapshot->spans)
        return FERRY_ERROR_MEMORY;
    qsort(snapshot->spans, (size_t)snapshot->count, sizeof(ferry_span), by_start);
    return FERRY_OK;
}
