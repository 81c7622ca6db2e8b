/* Calls that may wait for ever for a pipe's reader, so that a request to stop can end them. */
#ifndef CLI_FORMATS_IO_STALL_H
#define CLI_FORMATS_IO_STALL_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

typedef struct waiter {
    LIST_ENTRY(waiter) link;
    pthread_t thread;
    bool seen;
} waiter;

/* These surround such a call. The second passes `ok` through, and keeps errno. */
void stall_begin(waiter *self);
bool stall_end(waiter *self, bool ok);

/* Sends a signal to each thread whose call was already waiting the last time. A write that has made
 * progress since then goes on, and one that has not fails with EINTR. */
void stall_interrupt(int number);

#endif
