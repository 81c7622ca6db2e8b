/* Queues, as the library sees them. */
#ifndef FY_QUEUE_H
#define FY_QUEUE_H

#include <ferry/queue.h>

struct ferry_queue {
    ferry_device *device;
    void *native;
    void *event;
    struct fy_staging *staging;     /* made on first use */
    struct fy_timed_command *timed; /* the one that is being queued, if the device is traced */
    bool owned;
    bool holds_device; /* all but the device's own queue do */
};

/* Locks the device's own queue, for a blocking copy. Unlocking passes `status` through. */
ferry_status fy_queue_borrow(ferry_device *device, ferry_queue **queue);
ferry_status fy_queue_return(ferry_queue *queue, ferry_status status);

void fy_staging_destroy(ferry_queue *queue);

/* Reads into any host memory, once the work now on the queue is complete. */
ferry_status fy_queue_read(ferry_queue *queue, const ferry_buffer *source, int64_t offset,
                           void *target, int64_t bytes);

/* Writes from any host memory, after the work now on the queue. Both wait. */
ferry_status fy_queue_write(ferry_queue *queue, ferry_buffer *target, int64_t offset,
                            const void *source, int64_t bytes);

#endif
