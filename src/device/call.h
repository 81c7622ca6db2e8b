/* A call: one piece of work on a device, queued from the caller's thread.
 *
 *     fy_call call;
 *     FY_TRY(fy_call_begin(&call, device, options.queue, &engine->guard));
 *     return fy_call_end(&call, run(&call, ...));
 *
 *     static ferry_status run(fy_call *call, ...)
 *     {
 *         FY_TRY(fy_call_constant(call, taps, tap_bytes, &tap_buffer));
 *         FY_TRY(fy_call_input(call, samples, &in));
 *         FY_TRY(fy_call_output(call, frames, &out));
 *         FY_TRY(FY_LAUNCH(program, call->queue, ...));
 *         return fy_call_read(call, &clipped, counter, 0, sizeof clipped);
 *     }
 *
 * Its queue and all its memory come from the device's pools, and go back as it ends. It waits once,
 * at its end; on the caller's queue, not at all, unless it has results for the host. So work on
 * resident arrays needs nothing more. For large host arrays, see job/stream.h.
 *
 * Memory is safe without any care. A buffer remembers the queued work that uses it, and may be
 * destroyed at any time: the pool hands it out again only when that work has passed. This holds
 * for an object's own buffers too, which come from the pool through ferry_buffer_create.
 *
 * Arrays here are views (see device/array.h), which may be empty. After any failure, the only thing
 * left to do is fy_call_end. On "cpu", calls work too, and every array counts as resident. */
#ifndef FY_CALL_H
#define FY_CALL_H

#include <ferry/array.h>
#include <ferry/queue.h>

#include <pthread.h>

/* For an object whose calls change its state. It admits one call at a time, and makes each call's
 * work on the device wait for that of the one before, whatever their queues. A call from the thread
 * that is in one already, as from a progress callback, fails with FERRY_ERROR_UNSUPPORTED. An
 * object that calls only read needs none. */
typedef struct fy_guard {
    pthread_mutex_t lock;
    struct fy_fence *latest;
} fy_guard;

void fy_guard_init(fy_guard *guard);
void fy_guard_destroy(fy_guard *guard, const ferry_device *device); /* it does not wait */

typedef struct fy_call {
    ferry_device *device;
    ferry_queue *queue; /* for kernels, fills and copies on the device */
    bool waits;         /* at its end: false on the caller's queue, until it has a host result */

    /* The rest belongs to src/device. */
    ferry_queue *bus; /* for uploads and downloads: `queue`, except in a block of a stream */
    bool owns_queue;
    fy_guard *guard;
    struct fy_call *whole; /* that it is a block of, or NULL */
    /* Counts of commands: of `queue`, those that its next mark need not follow, and those that its
     * mark does follow; and of `bus`, those that the host has waited for. */
    int64_t joined;
    int64_t covered;
    int64_t settled;
    struct fy_fence *mark;     /* behind its work up to the latest send or wait */
    struct fy_holding *held;   /* memory, until it ends */
    struct fy_output *outputs; /* to be copied out before the next wait */
    struct fy_chunk *chunks;   /* staging memory that is in flight, oldest first */
    struct fy_chunk *last_chunk;
    int64_t chunk_bytes;
} fy_call;

/* `queue` is the caller's, or NULL for one from the pool. `guard` may be NULL. If this fails, as
 * when the queue is on another device, there is nothing to end. */
ferry_status fy_call_begin(fy_call *call, ferry_device *device, ferry_queue *queue,
                           fy_guard *guard);

/* Waits as fy_call_wait does, if call->waits, and frees all. `status` is that of the work so far,
 * and the first failure is returned with its message. */
ferry_status fy_call_end(fy_call *call, ferry_status status);

/* Waits for the work so far, and delivers its results to the host. The call may then go on. */
ferry_status fy_call_wait(fy_call *call);

/* ---- Memory, which lasts until the call ends ---- */

/* Its contents are undefined. */
ferry_status fy_call_scratch(fy_call *call, int64_t bytes, ferry_buffer **buffer);

/* A buffer with a copy of host memory, such as taps, which is free again on return. */
ferry_status fy_call_constant(fy_call *call, const void *source, int64_t bytes,
                              ferry_buffer **buffer);

/* Pinned host memory, aligned to 64 bytes, to build an upload in or to read a result in place.
 * Copies from and to it are not staged, so it must not change after it has been given to one. */
ferry_status fy_call_pinned(fy_call *call, int64_t bytes, void **host);

/* ---- Copies, in order with the work on call->queue ----
 *
 * Host memory is staged on the thread pool, unless it is pinned. A host source is free again on
 * return, except that a pinned one is read in place while a call that waits is running. A host
 * target is filled by the end of the next wait, and must last until then, so beware of locals.
 * The host also waits, for the oldest, whenever 32 MB of staging memory are in flight. */

ferry_status fy_call_write(fy_call *call, ferry_buffer *target, int64_t offset, const void *source,
                           int64_t bytes);
ferry_status fy_call_read(fy_call *call, void *target, const ferry_buffer *source, int64_t offset,
                          int64_t bytes);

/* Between arrays of one type and shape, each on the host or resident, with any strides. A large
 * array crosses the bus in the host's order, and the device changes its layout. */
ferry_status fy_call_copy(fy_call *call, const ferry_array *source, const ferry_array *target);

/* ---- Arrays for kernels ----
 *
 * Each gives a resident view to use in the place of the caller's, which it is if that will do.
 * Otherwise it is scratch: an input is copied into it now, and an output is copied out of it, all
 * of it, before the next wait or the end. */

/* For kernels that take any strides. A host array keeps the order of its axes in memory and their
 * directions, and loses its gaps. So nothing is transposed, and the first byte is well aligned. */
ferry_status fy_call_input(fy_call *call, const ferry_array *view, ferry_array *resident);
ferry_status fy_call_output(fy_call *call, const ferry_array *view, ferry_array *resident);

/* For kernels that need a packed, row-major input whose first element is aligned to `alignment`
 * bytes, which is at most FY_BUFFER_ALIGNMENT. */
ferry_status fy_call_packed_input(fy_call *call, const ferry_array *view, int64_t alignment,
                                  ferry_array *resident);

/* ---- For job/stream.c ---- */

/* A call whose kernels go on the queue of `whole`, and whose transfers have a queue of their own,
 * so that they overlap the kernels of other blocks. */
ferry_status fy_call_begin_block(fy_call *block, fy_call *whole);

/* Sets the work so far going, without waiting. Later kernels of other blocks are no part of it. */
ferry_status fy_call_send(fy_call *block);

/* Waits for what was sent, and lets the block go on. */
ferry_status fy_call_receive(fy_call *block);

#endif
