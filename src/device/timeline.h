/* Tracing a device's queues by the device's own clock. Each command goes between two timed events,
 * which are read once the second has passed, so that nothing waits on the trace's account. */
#ifndef FY_TIMELINE_H
#define FY_TIMELINE_H

#include <ferry/queue.h>
#include <ferry/trace.h>

#include "device/backend.h"

/* For a device that runs kernels and has a trace. It is to be stopped even if it fails to start. */
ferry_status fy_timeline_start(ferry_device *device);
void fy_timeline_stop(ferry_device *device);

/* Ties the device's clock to the host's, before anything is traced. */
ferry_status fy_timeline_anchor(ferry_queue *queue);

/* These surround one command, and do nothing without a timeline. Closing passes `status` through.
 */
void fy_timeline_open(ferry_queue *queue, ferry_lane lane, const char *name, int64_t bytes);
ferry_status fy_timeline_close(ferry_queue *queue, ferry_status status);

#endif
