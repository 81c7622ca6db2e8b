#include "device/timeline.h"

#include <math.h>

#include "base/memory.h"
#include "base/thread.h"
#include "device/queue.h"
#include "device/wait.h"
#include "trace/trace.h"

/* CUDA gives intervals as floats, so they are measured from a recent event. */
#define ANCHOR_SECONDS 1.0

typedef struct fy_timed_command {
    struct fy_timed_command *next;
    void *before;
    void *after;
    ferry_span span;
} fy_timed_command;

typedef struct fy_timeline {
    fy_trace_source source; /* first, so that it leads back here */
    ferry_device *device;
    pthread_mutex_t lock;
    void *anchor;              /* an event that has passed... */
    double anchor_time;        /* ...and when, on the host's clock */
    fy_timed_command *pending; /* oldest first */
    fy_timed_command **pending_end;
    fy_timed_command *spare;
} fy_timeline;

static ferry_status read_times(fy_timeline *timeline, fy_timed_command *command)
{
    ferry_device *device = timeline->device;
    double offset = 0;
    FY_TRY(FY_CALL(device, event_interval, timeline->anchor, command->before, &offset));
    FY_TRY(
        FY_CALL(device, event_interval, command->before, command->after, &command->span.seconds));
    command->span.start = timeline->anchor_time + offset;
    if (offset > ANCHOR_SECONDS) {
        void *old = timeline->anchor;
        timeline->anchor = command->before;
        timeline->anchor_time = command->span.start;
        command->before = old;
    }
    return FERRY_OK;
}

/* Hands complete commands to the trace: all of them, or those before the first that is not. */
static void harvest(fy_timeline *timeline, bool all)
{
    fy_timed_command **link = &timeline->pending;
    while (*link) {
        fy_timed_command *command = *link;
        bool complete = false;
        ferry_status status = FY_CALL(timeline->device, event_query, command->after, &complete);
        if (status == FERRY_OK && !complete) {
            if (!all)
                return;
            link = &command->next;
            continue;
        }
        if (status == FERRY_OK)
            status = read_times(timeline, command);
        fy_trace_add(timeline->device->options.trace, status == FERRY_OK ? &command->span : NULL);
        *link = command->next;
        command->next = timeline->spare;
        timeline->spare = command;
    }
    timeline->pending_end = link;
}

static void collect(fy_trace_source *source)
{
    fy_timeline *timeline = (fy_timeline *)source;
    pthread_mutex_lock(&timeline->lock);
    harvest(timeline, true);
    pthread_mutex_unlock(&timeline->lock);
}

/* The anchor passes between its recording and the end of the wait. The first try wakes the device,
 * so the second is the closer. */
ferry_status fy_timeline_anchor(ferry_queue *queue)
{
    fy_timeline *timeline = queue->device->timeline;
    for (int attempt = 0; attempt < 2; attempt++) {
        double recorded = fy_now();
        FY_TRY(FY_CALL(timeline->device, event_record, timeline->anchor, queue->native));
        FY_TRY(fy_event_wait(timeline->device, timeline->anchor, INFINITY));
        timeline->anchor_time = (recorded + fy_now()) / 2;
    }
    return FERRY_OK;
}

ferry_status fy_timeline_start(ferry_device *device)
{
    fy_timeline *timeline = device->timeline = fy_alloc(1, sizeof *timeline);
    if (!timeline)
        return FERRY_ERROR_MEMORY;
    *timeline = (fy_timeline){.source = {.collect = collect},
                              .device = device,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .pending_end = &timeline->pending};
    fy_trace_attach(device->options.trace, &timeline->source);
    return FY_CALL(device, timed_event_create, &timeline->anchor);
}

static void free_command(ferry_device *device, fy_timed_command *command)
{
    FY_RELEASE(device, event_destroy, command->before);
    FY_RELEASE(device, event_destroy, command->after);
    fy_free(command);
}

static void free_commands(ferry_device *device, fy_timed_command *list)
{
    for (fy_timed_command *next; list; list = next) {
        next = list->next;
        free_command(device, list);
    }
}

void fy_timeline_stop(ferry_device *device)
{
    fy_timeline *timeline = device->timeline;
    if (!timeline)
        return;
    fy_trace_detach(device->options.trace, &timeline->source);
    harvest(timeline, true);
    for (fy_timed_command *late = timeline->pending; late; late = late->next)
        fy_trace_add(device->options.trace, NULL); /* on a wrapped queue, which goes on */
    free_commands(device, timeline->pending);
    free_commands(device, timeline->spare);
    FY_RELEASE(device, event_destroy, timeline->anchor);
    fy_free(timeline);
}

static fy_timed_command *take_command(fy_timeline *timeline)
{
    pthread_mutex_lock(&timeline->lock);
    harvest(timeline, false);
    fy_timed_command *command = timeline->spare;
    if (command)
        timeline->spare = command->next;
    pthread_mutex_unlock(&timeline->lock);
    if (command)
        return command;

    command = fy_alloc_zeroed(1, sizeof *command);
    if (command && (FY_CALL(timeline->device, timed_event_create, &command->before) != FERRY_OK ||
                    FY_CALL(timeline->device, timed_event_create, &command->after) != FERRY_OK)) {
        free_command(timeline->device, command);
        return NULL;
    }
    return command;
}

void fy_timeline_open(ferry_queue *queue, ferry_lane lane, const char *name, int64_t bytes)
{
    ferry_device *device = queue->device;
    if (!device->timeline)
        return;
    fy_timed_command *command = take_command(device->timeline);
    if (command && FY_CALL(device, event_record, command->before, queue->native) == FERRY_OK) {
        command->span = fy_trace_span(device->info.name, lane, name, bytes);
        command->next = NULL;
        queue->timed = command;
        return;
    }
    if (command)
        free_command(device, command);
    fy_trace_add(device->options.trace, NULL);
}

ferry_status fy_timeline_close(ferry_queue *queue, ferry_status status)
{
    fy_timed_command *command = queue->timed;
    if (!command)
        return status;
    queue->timed = NULL;
    if (status == FERRY_OK)
        status = FY_CALL(queue->device, event_record, command->after, queue->native);
    if (status != FERRY_OK) {
        free_command(queue->device, command);
        return status;
    }
    fy_timeline *timeline = queue->device->timeline;
    pthread_mutex_lock(&timeline->lock);
    *timeline->pending_end = command;
    timeline->pending_end = &command->next;
    pthread_mutex_unlock(&timeline->lock);
    return FERRY_OK;
}
