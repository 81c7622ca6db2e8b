/* The process's one thread pool. It starts threads when first asked, and again after fork(). */
#ifndef FY_POOL_H
#define FY_POOL_H

#include <ferry/base.h>

#define FY_MAX_THREADS 1024

/* `worker` is below the loop's thread count and is not shared by tasks that run at once, so it
 * can index scratch memory. The calling thread is worker 0. */
typedef ferry_status (*fy_task)(void *context, int64_t index, int worker);

/* Runs task(context, index, worker) for each index below `count`, handing them out in ascending
 * order to at most `threads` threads. With one thread or one task, the pool is not touched.
 *
 * After a failure no more tasks start, and its status and message are returned. `progress`, which
 * may be NULL, counts tasks. Loops may run from several threads at once, and may nest. */
ferry_status fy_parallel_for(int threads, int64_t count, fy_task task, void *context,
                             const ferry_progress *progress);

/* Has idle threads poll for that long before they sleep. It is for a row of loops so short that
 * waking the threads for each would take much of its time. */
void fy_pool_stay_awake(double seconds);

/* The number of processors in this thread's affinity mask. */
int fy_processor_count(void);

#endif
