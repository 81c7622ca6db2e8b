/* Small calls of each job, from host arrays, on resident ones, and on the caller's queue. */
#ifndef CALLS_CASES_H
#define CALLS_CASES_H

#include <ferry/ferry.h>

typedef enum call_kind {
    FROM_HOST,
    RESIDENT,
    ON_QUEUE,
    CALL_KINDS
} call_kind;

/* All that a case makes, to be destroyed by call_state_clear. */
typedef struct call_state {
    ferry_device *device;
    call_kind kind;
    ferry_queue *queue; /* NULL unless the kind is ON_QUEUE */
    ferry_array arrays[8];
    int array_count;
    ferry_image_set *set;
    ferry_channelizer *channelizer;
    ferry_tuner *tuner;
    ferry_locator *locator;
} call_state;

typedef struct call_case {
    const char *name;
    ferry_status (*prepare)(call_state *state);
    ferry_status (*call)(call_state *state);
    unsigned kinds; /* a bit for each that it has */
} call_case;

/* It ends with one that has no name. */
extern const call_case call_cases[];

void call_state_clear(call_state *state);

#endif
