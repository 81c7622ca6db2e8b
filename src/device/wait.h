/* The one way in which the host waits for a device. */
#ifndef FY_WAIT_H
#define FY_WAIT_H

#include "device/device.h"

/* Waits for a back end's event until `deadline`, on the clock of fy_now, which may be infinite.
 * After that it gives FERRY_AGAIN. */
ferry_status fy_event_wait(const ferry_device *device, void *event, double deadline);

#endif
