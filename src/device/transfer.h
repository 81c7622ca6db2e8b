/* A call's memory, and its copies over the bus. call.h declares most of what transfer.c defines. */
#ifndef FY_TRANSFER_H
#define FY_TRANSFER_H

#include "device/call.h"

#define FY_CHUNK_BYTES ((int64_t)8 << 20)     /* chunks of 2 MB reach little over half the speed */
#define FY_STAGING_BYTES (4 * FY_CHUNK_BYTES) /* the most that a call has in flight */

/* Gives `view` a scratch buffer, with the span that its strides need. */
ferry_status fy_transfer_place(fy_call *call, ferry_array *view);

/* Once the call's work has passed: hands staged results to the host, and frees their memory. */
void fy_transfer_deliver(fy_call *call);

/* Gives all the call's memory back, and drops what has not been delivered. */
void fy_transfer_release(fy_call *call);

#endif
