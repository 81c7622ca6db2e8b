#include "simulated/clock.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define WRAP(name) __typeof__(name) __wrap_##name, __real_##name

WRAP(clock_gettime);
WRAP(nanosleep);
WRAP(pthread_cond_wait);
WRAP(pthread_cond_timedwait);
WRAP(pthread_cond_signal);
WRAP(pthread_cond_broadcast);
WRAP(pthread_create);
WRAP(pthread_join);

/* All conditions are one, which is allowed, as any wait may wake for no reason. */
static pthread_cond_t stirred = PTHREAD_COND_INITIALIZER;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for all that follows */
static _Atomic double now;
static double next_alarm = INFINITY;
static long wakings;
static int threads = 1; /* but for those that are joining another */
static int sleepers;
static int joiners;

static void wake_all(void)
{
    wakings++;
    sleepers = 0;
    next_alarm = INFINITY;
    __real_pthread_cond_broadcast(&stirred);
}

static void advance_if_all_sleep(void)
{
    if (sleepers < threads || (isinf(next_alarm) && joiners > 0))
        return;
    if (isinf(next_alarm)) {
        fputs("deadlock: every thread sleeps, and none has an alarm\n", stderr);
        abort();
    }
    now = fmax(now, next_alarm);
    wake_all();
}

static void sleep_once(double alarm, pthread_mutex_t *held)
{
    pthread_mutex_lock(&lock);
    if (held)
        pthread_mutex_unlock(held);
    long seen = wakings;
    sleepers++;
    next_alarm = fmin(next_alarm, alarm);
    advance_if_all_sleep();
    while (wakings == seen)
        __real_pthread_cond_wait(&stirred, &lock);
    pthread_mutex_unlock(&lock);
    if (held)
        pthread_mutex_lock(held);
}

static void count_threads(int more, int more_joiners)
{
    pthread_mutex_lock(&lock);
    threads += more;
    joiners += more_joiners;
    advance_if_all_sleep();
    pthread_mutex_unlock(&lock);
}

/* The end of the time that this thread has spent, if the others have yet to get there. */
static _Thread_local double busy_until;

double clock_now(void)
{
    return fmax(now, busy_until);
}

void clock_spend(double seconds)
{
    busy_until = clock_now() + seconds;
}

void clock_sleep_until(double time)
{
    while (now < time)
        sleep_once(time, NULL);
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    long long nanoseconds = llround(clock_now() * 1e9);
    *time = (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
    return 0;
}

int __wrap_nanosleep(const struct timespec *length, struct timespec *left)
{
    (void)left;
    clock_sleep((double)length->tv_sec + 1e-9 * (double)(length->tv_nsec + 1));
    return 0;
}

int __wrap_pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *held)
{
    (void)condition;
    sleep_once(INFINITY, held);
    return 0;
}

int __wrap_pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *held,
                                  const struct timespec *until)
{
    (void)condition;
    sleep_once((double)until->tv_sec + 1e-9 * (double)(until->tv_nsec + 2), held);
    return 0;
}

int __wrap_pthread_cond_broadcast(pthread_cond_t *condition)
{
    (void)condition;
    pthread_mutex_lock(&lock);
    wake_all();
    pthread_mutex_unlock(&lock);
    return 0;
}

int __wrap_pthread_cond_signal(pthread_cond_t *condition)
{
    return __wrap_pthread_cond_broadcast(condition);
}

typedef struct start {
    void *(*run)(void *);
    void *context;
} start;

static void *run_counted(void *context)
{
    start given = *(start *)context;
    free(context);
    void *result = given.run(given.context);
    count_threads(-1, 0);
    return result;
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *context)
{
    start *given = malloc(sizeof *given);
    if (!given)
        abort();
    *given = (start){run, context};
    count_threads(1, 0);
    if (__real_pthread_create(thread, attributes, run_counted, given) != 0)
        abort();
    return 0;
}

int __wrap_pthread_join(pthread_t thread, void **result)
{
    count_threads(-1, 1);
    int error = __real_pthread_join(thread, result);
    count_threads(1, -1);
    return error;
}
