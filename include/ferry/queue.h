/* Queues: work that a device does in order, while the host goes on. On "cpu" the work is done
 * before the call returns. One thread at a time may use a queue.
 *
 * A job on resident arrays can be given a queue, in its options or through an `enqueue` call. It
 * then runs after what is already there, and its call returns at once. Without one, a job is
 * ordered with no queue of the caller's, and its results are complete when its call returns. */
#ifndef FERRY_QUEUE_H
#define FERRY_QUEUE_H

#include <ferry/buffer.h>

FERRY_BEGIN_DECLS

typedef struct ferry_queue ferry_queue;
typedef struct ferry_event ferry_event;

/* Timeouts are in seconds. 0 only looks, and this waits without limit. */
#define FERRY_FOREVER (-1.0)

FERRY_API ferry_status ferry_queue_create(ferry_device *device, ferry_queue **queue);

/* Uses the caller's CUstream (NULL is CUDA's default stream), or in-order cl_command_queue, which
 * stays the caller's. Give the queue to a job that reads what the stream writes, or else finish it
 * first. Keep it for later calls: those on one queue can share their scratch memory. The stream
 * must not be capturing a graph, nor be CU_STREAM_PER_THREAD if several threads use the device. */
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

/* On CUDA: later work on `queue` waits for all that is now on any of the card's streams. This is
 * for memory that was lent to a library whose streams are unknown. With a driver older than CUDA
 * 12.5, the host waits too. Other devices give FERRY_ERROR_UNSUPPORTED. */
FERRY_API ferry_status ferry_queue_wait_all(ferry_queue *queue);

/* Tells Ferry that another library's work, now on the queue, uses a buffer of Ferry's. If the
 * buffer is destroyed, its memory is not used again before that work is complete. */
FERRY_API ferry_status ferry_queue_hold(ferry_queue *queue, const ferry_buffer *buffer);

/* Waits until all that is on the queue is complete. Like every wait for a device, it polls for half
 * a millisecond, and after that sleeps between looks. */
FERRY_API ferry_status ferry_queue_finish(ferry_queue *queue);

/* An event passes once all that is now on the queue is complete. It may outlive the queue, and any
 * number of threads may wait for it. */
FERRY_API ferry_status ferry_event_create(ferry_queue *queue, ferry_event **event);
FERRY_API void ferry_event_destroy(ferry_event *event);

/* FERRY_AGAIN if it has not passed in time. */
FERRY_API ferry_status ferry_event_wait(ferry_event *event, double timeout);

/* Later work on `queue` waits for the event. The host does not wait. */
FERRY_API ferry_status ferry_queue_wait_event(ferry_queue *queue, ferry_event *event);

FERRY_END_DECLS

#endif
