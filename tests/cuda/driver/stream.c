/* Streams and events, and the scheduler that picks what runs next. Nothing runs in the background:
 * work is done inside the driver's calls, on whichever thread made them. */
#include <stdlib.h>
#include <time.h>

#include "driver.h"

/* The moment at which `stream` has done `count` steps. With no stream, it has passed. */
typedef struct point {
    CUstream stream;
    int64_t count;
} point;

typedef struct step {
    struct step *next;
    point after;
    void (*run)(void *work); /* NULL for a wait */
    void *work;
} step;

/* A stream is kept after it is destroyed, since events may still point to it. */
struct CUstream_st {
    CUstream next;
    step *first;
    step *last;
    int64_t queued;
    int64_t done;
    bool destroyed;
};

struct CUevent_st {
    point at;
    int64_t patience; /* the steps that the next query will run */
    bool sleeps;
    bool keeps_time;
    double milliseconds; /* at which it passed, if it keeps time */
};

/* The legacy default stream, which is 0 or 1, and one that only ever waits for all the others. */
static struct CUstream_st default_stream;
static struct CUstream_st whole_context = {.next = &default_stream};
static CUstream streams = &whole_context;
static bool default_is_adopted;

static bool has_passed(point at)
{
    return !at.stream || at.stream->done >= at.count;
}

static void run_first_step(CUstream stream)
{
    step *first = stream->first;
    stream->first = first->next;
    if (first->run)
        first->run(first->work);
    stream->done++;
    free(first->work);
    free(first);
}

/* One step of any stream that can go on. */
static void run_random_step(void)
{
    CUstream chosen = NULL;
    int64_t ready = 0;
    for (CUstream each = streams; each; each = each->next)
        if (each->first && has_passed(each->first->after) && rng_between(&order, 0, ready++) == 0)
            chosen = each;
    if (chosen)
        run_first_step(chosen);
}

static void advance_toward(point goal)
{
    if (!lazy) {
        run_random_step();
        return;
    }
    CUstream needed = goal.stream;
    while (!has_passed(needed->first->after))
        needed = needed->first->after.stream;
    run_first_step(needed);
}

static void wait_for(point goal)
{
    while (!has_passed(goal))
        advance_toward(goal);
}

void adopt_stream(CUstream stream)
{
    default_is_adopted |= (uintptr_t)stream <= 1;
}

static point end_of(CUstream stream)
{
    if ((uintptr_t)stream <= 1 && !default_is_adopted)
        violation("use of the default stream, which takes turns with other libraries' work");
    if ((uintptr_t)stream <= 1)
        stream = &default_stream;
    if (stream->destroyed)
        violation("use of a destroyed stream");
    return (point){stream, stream->queued};
}

static void append(CUstream stream, step added)
{
    stream = end_of(stream).stream;
    step *last = allocate(sizeof *last);
    *last = added;
    *(stream->first ? &stream->last->next : &stream->first) = last;
    stream->last = last;
    stream->queued++;
    while (!lazy && rng_between(&order, 0, 2) == 0)
        run_random_step();
}

void enqueue(CUstream stream, void (*run)(void *work), void *work)
{
    append(stream, (step){.run = run, .work = work});
}

void finish_all_streams(void)
{
    for (CUstream each = streams; each; each = each->next)
        wait_for((point){each, each->queued});
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    IN_CONTEXT();
    if (flags != FY_CU_STREAM_NON_BLOCKING)
        violation("a blocking stream, which takes turns with the default stream");
    *stream = allocate(sizeof **stream);
    (*stream)->next = streams;
    streams = *stream;
    live_objects++;
    return SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream)
{
    IN_CONTEXT();
    end_of(stream);
    stream->destroyed = true;
    live_objects--;
    return SUCCESS;
}

static void check_may_block(void)
{
    if (stalls_forbidden)
        violation("the driver's own wait, which spins or is woken by a late callback");
}

CUresult cuStreamSynchronize(CUstream stream)
{
    IN_CONTEXT();
    check_may_block();
    wait_for(end_of(stream));
    return SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    IN_CONTEXT();
    append(stream, (step){.after = event->at});
    return flags ? INVALID_VALUE : SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    IN_CONTEXT();
    *event = allocate(sizeof **event);
    (*event)->sleeps = flags & FY_CU_EVENT_BLOCKING_SYNC;
    (*event)->keeps_time = !(flags & FY_CU_EVENT_DISABLE_TIMING);
    live_objects++;
    return SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    IN_CONTEXT();
    if (event->keeps_time)
        wait_for(event->at); /* a step still points to it */
    free(event);
    live_objects--;
    return SUCCESS;
}

static void note_time(void *work)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    **(double **)work = 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    IN_CONTEXT();
    if (event->keeps_time) {
        double **place = allocate(sizeof *place);
        *place = &event->milliseconds;
        enqueue(stream, note_time, place);
    }
    event->at = end_of(stream);
    event->patience = 0;
    return SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    IN_CONTEXT();
    (void)context;
    for (CUstream each = streams; each; each = each->next)
        if (each->first && each != &whole_context)
            append(&whole_context, (step){.after = {each, each->queued}});
    event->at = end_of(&whole_context);
    event->patience = 0;
    return SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    IN_CONTEXT();
    finish_all_streams();
    return SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    IN_CONTEXT();
    if (has_passed(event->at))
        return SUCCESS;
    /* The first look finds nothing done. Each later one does twice as much, so that polling ends.
     */
    for (int64_t steps = event->patience; steps > 0 && !has_passed(event->at); steps--)
        advance_toward(event->at);
    event->patience = 2 * event->patience + 1;
    return FY_CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event)
{
    IN_CONTEXT();
    check_may_block();
    if (!event->sleeps)
        violation("a wait that spins: the event lacks CU_EVENT_BLOCKING_SYNC");
    wait_for(event->at);
    return SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    IN_CONTEXT();
    if (!start->keeps_time || !end->keeps_time || !start->at.stream || !end->at.stream)
        violation("the time of an event that keeps none, or was never recorded");
    if (!has_passed(start->at) || !has_passed(end->at))
        return FY_CUDA_ERROR_NOT_READY;
    *milliseconds = (float)(end->milliseconds - start->milliseconds);
    return SUCCESS;
}
