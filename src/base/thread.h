/* Threads, deadlines and fork(). */
#ifndef FY_THREAD_H
#define FY_THREAD_H

#include <ferry/base.h>

#include <pthread.h>

/* Starts a thread that leaves all signals to the program's own threads. */
ferry_status fy_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                             void *context);

/* Seconds on a clock that never steps. */
double fy_now(void);

void fy_sleep(double seconds);

/* A condition variable whose deadlines are on that clock. */
void fy_condition_init(pthread_cond_t *condition);

/* Sleeps until woken or until `deadline`, which may be infinite. False, without sleeping, once
 * the deadline has passed. */
bool fy_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline);

/* A positive number that differs in the child of a fork. State that depends on threads or on a
 * driver records it, and is dead once it has changed. */
long fy_process_generation(void);

#endif
