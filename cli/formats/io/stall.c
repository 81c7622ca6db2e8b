#include "formats/io/stall.h"

#include <signal.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, waiter) waiters;

void stall_begin(waiter *self)
{
    *self = (waiter){.thread = pthread_self()};
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&waiters, self, link);
    pthread_mutex_unlock(&lock);
}

bool stall_end(waiter *self, bool ok)
{
    pthread_mutex_lock(&lock);
    LIST_REMOVE(self, link);
    pthread_mutex_unlock(&lock);
    return ok;
}

void stall_interrupt(int number)
{
    pthread_mutex_lock(&lock);
    for (waiter *each = LIST_FIRST(&waiters); each; each = LIST_NEXT(each, link)) {
        if (each->seen)
            pthread_kill(each->thread, number);
        each->seen = true;
    }
    pthread_mutex_unlock(&lock);
}
