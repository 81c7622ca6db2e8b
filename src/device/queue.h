/* Queues, events and pinned memory, as the library sees them. */
#ifndef FY_QUEUE_H
#define FY_QUEUE_H

#include <ferry/queue.h>

/* Reads a little of a buffer, such as a count, once the work now on the queue is complete. */
ferry_status fy_queue_read(ferry_queue *queue, const ferry_buffer *source, int64_t offset,
                           void *target, int64_t bytes);

/* Writes a little, such as a table, after the work now on the queue. Both wait. */
ferry_status fy_queue_write(ferry_queue *queue, ferry_buffer *target, int64_t offset,
                            const void *source, int64_t bytes);

#endif
