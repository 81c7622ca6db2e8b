/* Queues, as the library sees them. */
#ifndef FY_QUEUE_H
#define FY_QUEUE_H

#include <ferry/queue.h>

struct ferry_queue {
    ferry_device *device;
    void *native;
    uint64_t id;                    /* never used again, unlike an address */
    int64_t commands;               /* queued so far */
    struct fy_fence *open_fence;    /* under the pools' lock; see fence.h */
    struct fy_timed_command *timed; /* the one that is being queued, if the device is traced */
    bool owned;
    bool in_call; /* which will close the open fence as it ends */
};

/* ferry_queue_destroy without its wait, for a queue of Ferry's whose work has been waited for. */
void fy_queue_give_back(ferry_queue *queue);

#endif
