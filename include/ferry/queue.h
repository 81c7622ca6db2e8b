/* Queues: work that a device does in order, while the host goes on. On "cpu" the work is done
 * before the call returns. One thread at a time may use a queue. */
#ifndef FERRY_QUEUE_H
#define FERRY_QUEUE_H

#include <ferry/buffer.h>

FERRY_BEGIN_DECLS

typedef struct ferry_queue ferry_queue;

FERRY_API ferry_status ferry_queue_create(ferry_device *device, ferry_queue **queue);

/* Uses the caller's CUstream (NULL is CUDA's default stream), or in-order cl_command_queue, which
 * stays the caller's. Finish it before a job reads what the stream writes, or tie it to a queue
 * of Ferry's with ferry_queue_wait. A job's results are complete when its call returns. */
FERRY_API ferry_status ferry_queue_wrap(ferry_device *device, void *native, ferry_queue **queue);

/* Waits for the work on a queue that Ferry created, then frees it. */
FERRY_API void ferry_queue_destroy(ferry_queue *queue);

FERRY_API void *ferry_queue_native(const ferry_queue *queue); /* as ferry_queue_wrap takes */

/* The two ranges must not overlap. */
FERRY_API ferry_status ferry_queue_copy(ferry_queue *queue, ferry_buffer *target,
                                        int64_t target_offset, const ferry_buffer *source,
                                        int64_t source_offset, int64_t bytes);

FERRY_API ferry_status ferry_queue_fill(ferry_queue *queue, ferry_buffer *target, int64_t offset,
                                        uint8_t value, int64_t bytes);

/* Later work on `queue` waits for all that is now on `other`. The host does not wait. */
FERRY_API ferry_status ferry_queue_wait(ferry_queue *queue, ferry_queue *other);

/* Sleeps until all that is on the queue is complete. */
FERRY_API ferry_status ferry_queue_finish(ferry_queue *queue);

FERRY_END_DECLS

#endif
