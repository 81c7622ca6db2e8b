/* Changes of layout on the device. */
#ifndef FY_RELAYOUT_H
#define FY_RELAYOUT_H

#include <ferry/array.h>
#include <ferry/queue.h>

/* Queues a copy between resident views of one type and shape, which are not empty. */
ferry_status fy_relayout(ferry_queue *queue, const ferry_array *source, const ferry_array *target);

#endif
