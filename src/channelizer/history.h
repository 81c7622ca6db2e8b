/* The latest samples of the stream, decoded, in a ring on the device: sample s is at s modulo the
 * ring's size. Each call writes only its own samples, so short calls stay cheap. */
#ifndef FY_CHANNELIZER_HISTORY_H
#define FY_CHANNELIZER_HISTORY_H

#include <ferry/queue.h>

#define FY_SAMPLE_BYTES ((int64_t)(2 * sizeof(float)))

typedef struct fy_history {
    ferry_buffer *ring;
    int64_t size; /* in samples: a power of two, or 0 at first */
} fy_history;

/* The size of a ring that holds `samples`. */
int64_t fy_history_size_for(int64_t samples);

/* Enlarges the ring, if need be, keeping the samples that lead up to `position`. */
ferry_status fy_history_reserve(fy_history *history, ferry_device *device, ferry_queue *queue,
                                int64_t size, int64_t position);

ferry_status fy_history_clear(fy_history *history, ferry_queue *queue);

#endif
