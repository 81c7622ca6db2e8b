/* Fences: how the library knows that queued work has passed, and so that its memory is free.
 *
 * A fence is a point in a queue. Each command ties the memory that it uses to its queue's open
 * fence, which stands for "all so far" and costs the driver nothing. The fence is closed, by
 * recording an event, when the call ends or when somebody needs to wait for it.
 *
 * NULL is a fence that has passed. On "cpu" there is no other. */
#ifndef FY_FENCE_H
#define FY_FENCE_H

#include <ferry/queue.h>

typedef struct fy_fence fy_fence;

/* A fence behind all that is on the queue, which it also sets going. The caller releases it. */
ferry_status fy_fence_create(ferry_queue *queue, fy_fence **fence);
void fy_fence_release(const ferry_device *device, fy_fence *fence);

/* Closes the queue's open fence, if it has one. */
ferry_status fy_fence_close(ferry_queue *queue);

/* The host waits; see fy_event_wait. */
ferry_status fy_fence_wait(const ferry_device *device, fy_fence *fence, double deadline);

/* Later work on `queue` waits for the fence. The host does not. */
ferry_status fy_fence_order(fy_fence *fence, ferry_queue *queue);

/* Whether Ferry has no work on the device, as far as its fences tell. With the pools locked. */
bool fy_fences_all_passed(const ferry_device *device);

void fy_fences_free_spare(const ferry_device *device);

/* The work that may still be using some memory: the latest fence of each queue that has. */
#define FY_MAX_USES 8
typedef struct fy_uses {
    fy_fence *fences[FY_MAX_USES];
    int count;
} fy_uses;

/* The first three are called with the pools locked. */

/* Adds all that is now on `queue`. */
ferry_status fy_uses_add(fy_uses *uses, ferry_queue *queue);

/* Whether all have passed, but for those on `queue`, which may be NULL. */
bool fy_uses_over(const ferry_device *device, fy_uses *uses, const ferry_queue *queue);

/* Makes `queue` wait for the uses on `other`, or if that is NULL for all of them. */
ferry_status fy_uses_order(const fy_uses *uses, const ferry_queue *other, ferry_queue *queue);

/* Waits for them all and forgets them, for memory that nobody else can reach any more. */
void fy_uses_finish(const ferry_device *device, fy_uses *uses);

#endif
