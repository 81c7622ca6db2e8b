#include "base/pool.h"

#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/status.h"
#include "base/thread.h"

/* One call of fy_parallel_for, on its caller's stack. The caller works on it too, so it finishes
 * even if no helper is free, and loops can nest. */
typedef struct loop {
    fy_task task;
    void *context;
    int64_t count;
    _Atomic int64_t claimed;
    _Atomic int64_t done;
    atomic_bool failed;
    fy_failure failure; /* written by the thread that sets `failed` */

    /* Under the pool's lock. */
    int vacancies;        /* helpers that may still join */
    _Atomic long helpers; /* at work */
    struct loop *next;
} loop;

static struct pool {
    pthread_mutex_t lock;
    pthread_cond_t loop_offered;
    pthread_cond_t helper_left;
    loop *loops;
    int threads;
} pool;

static _Atomic long offers;
static _Atomic double awake_until;

void fy_pool_stay_awake(double seconds)
{
    awake_until = fy_now() + seconds;
}

/* Stands in for a wait on a condition: releases the lock until `count` changes, or until the time
 * to stay awake is over. False if it is over already. */
static bool watch(const _Atomic long *count)
{
    long seen = *count;
    if (fy_now() >= awake_until)
        return false;
    pthread_mutex_unlock(&pool.lock);
    while ((*count == seen && fy_now() < awake_until) || pthread_mutex_trylock(&pool.lock) != 0)
        sched_yield();
    return true;
}

/* Also runs in the child of a fork, which has none of the threads and perhaps a held lock. */
static void empty_pool(void)
{
    pool = (struct pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                         .loop_offered = PTHREAD_COND_INITIALIZER,
                         .helper_left = PTHREAD_COND_INITIALIZER};
}

static void create_pool(void)
{
    empty_pool();
    pthread_atfork(NULL, NULL, empty_pool);
}

static void run_tasks(loop *work, int worker, const ferry_progress *progress)
{
    while (!work->failed) {
        int64_t index = work->claimed++;
        if (index >= work->count)
            return;
        ferry_status status = work->task(work->context, index, worker);
        int64_t done = ++work->done;
        if (status == FERRY_OK && done < work->count)
            status = fy_progress_report(progress, done, work->count);
        if (status != FERRY_OK && !atomic_exchange(&work->failed, true))
            fy_failure_capture(&work->failure, status);
    }
}

static void *help(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        loop *work = pool.loops;
        while (work && work->vacancies == 0)
            work = work->next;
        if (!work) {
            if (!watch(&offers))
                pthread_cond_wait(&pool.loop_offered, &pool.lock);
            continue;
        }
        int worker = work->vacancies--;
        work->helpers++;
        pthread_mutex_unlock(&pool.lock);
        run_tasks(work, worker, NULL);
        pthread_mutex_lock(&pool.lock);
        if (--work->helpers == 0)
            pthread_cond_broadcast(&pool.helper_left);
    }
    return NULL;
}

/* If the system will not give us more threads, the loop runs on those that there are. */
static void offer(loop *work)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_pool);

    pthread_mutex_lock(&pool.lock);
    pthread_t thread;
    while (pool.threads < work->vacancies &&
           fy_thread_start(&thread, "ferry-pool", help, NULL) == FERRY_OK) {
        pthread_detach(thread);
        pool.threads++;
    }
    work->next = pool.loops;
    pool.loops = work;
    offers++;
    for (int helper = 0; helper < work->vacancies; helper++)
        pthread_cond_signal(&pool.loop_offered);
    pthread_mutex_unlock(&pool.lock);
}

static void withdraw(loop *work)
{
    pthread_mutex_lock(&pool.lock);
    loop **link = &pool.loops;
    while (*link != work)
        link = &(*link)->next;
    *link = work->next;
    while (work->helpers > 0)
        if (!watch(&work->helpers))
            pthread_cond_wait(&pool.helper_left, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

ferry_status fy_parallel_for(int threads, int64_t count, fy_task task, void *context,
                             const ferry_progress *progress)
{
    if (threads <= 1 || count <= 1) {
        for (int64_t index = 0; index < count; index++) {
            FY_TRY(task(context, index, 0));
            FY_TRY(fy_progress_report(progress, index + 1, count));
        }
        return FERRY_OK;
    }
    loop work = {.task = task, .context = context, .count = count};
    work.vacancies = (int)fy_min(fy_min(threads, FY_MAX_THREADS), count) - 1;
    offer(&work);
    run_tasks(&work, 0, progress);
    withdraw(&work);
    if (work.failed)
        return fy_failure_raise(&work.failure);
    return fy_progress_report(progress, count, count);
}

int fy_processor_count(void)
{
    cpu_set_t mask;
    long count = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask)
                                                               : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)fy_clamp(count, 1, FY_MAX_THREADS);
}
