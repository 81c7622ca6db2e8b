/* Commands: all the work that goes on a queue. Each is traced, and ties the memory that it uses to
 * the queue's fence. Their arguments have been checked, and none is empty. */
#ifndef FY_COMMAND_H
#define FY_COMMAND_H

#include "device/allocation.h"

/* A copy over the bus. */
typedef struct fy_bus_copy {
    const char *name; /* in a trace */
    const ferry_buffer *buffer;
    int64_t offset;
    char *host;            /* pinned */
    fy_allocation *pinned; /* that `host` lies in; NULL if it is another library's */
    int64_t bytes;
    /* Unless these are 0, the bytes are that many rows, which lie this far apart on the host. */
    int64_t rows;
    int64_t host_pitch;
} fy_bus_copy;

ferry_status fy_command_upload(ferry_queue *queue, const fy_bus_copy *copy);
ferry_status fy_command_download(ferry_queue *queue, const fy_bus_copy *copy);

/* `name` is for a trace. */
ferry_status fy_command_launch(ferry_queue *queue, void *kernel, const char *name,
                               const ferry_launch *launch);

/* Makes `queue` wait for the work on `other` that uses `buffer`. If `other` is NULL, for that on
 * any queue. Only Ferry's own buffers remember their work. */
ferry_status fy_queue_follow_buffer(ferry_queue *queue, const ferry_buffer *buffer,
                                    const ferry_queue *other);

#endif
