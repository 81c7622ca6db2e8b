/* The signals are blocked everywhere and taken by one thread, which may therefore lock and free
 * as any other code does, and no driver's system call is ever interrupted. */
#include "signals.h"

#include "console.h"
#include "failure.h"
#include "formats/io/output.h"
#include "formats/io/stall.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define INTERRUPT SIGURG /* which is otherwise ignored */
#define STALL_SECONDS 1

static sigset_t watched;
static atomic_bool deferred;
static atomic_bool stop_requested;
static int stop_pipe[2] = {-1, -1}; /* its writing end is closed to wake every poll */

void signals_defer(void)
{
    deferred = true;
}

void signals_resume(void)
{
    deferred = false;
}

void signals_request_stop(void)
{
    if (!atomic_exchange(&stop_requested, true))
        close(stop_pipe[1]);
}

bool signals_stop_requested(void)
{
    return stop_requested;
}

bool signals_wait_readable(int descriptor, double deadline)
{
    struct pollfd waits[] = {{descriptor, POLLIN, 0}, {stop_pipe[0], POLLIN, 0}};
    int ready;
    do {
        double milliseconds = fmax(0, ceil(1e3 * (deadline - console_seconds())));
        ready = poll(waits, 2, isinf(deadline) ? -1 : (int)milliseconds);
    } while (ready < 0 && errno == EINTR);
    return ready != 0 && !stop_requested;
}

/* Gives the signal that is to end the program: a second one, or the first if it is no longer
 * deferred. Until then, a write whose reader has stalled is made to fail. */
static int stop_and_wait(int first_number)
{
    /* timeout(1) signals the process and then its group: that is one request, not two. */
    const double echo_seconds = 0.2;
    double first = console_seconds();
    signals_request_stop();
    for (bool overdue = false; !overdue || deferred;) {
        overdue = !deferred;
        stall_interrupt(INTERRUPT);
        int number;
        do
            number = sigtimedwait(&watched, NULL, &(struct timespec){.tv_sec = STALL_SECONDS});
        while (number > 0 && console_seconds() - first < echo_seconds);
        if (number > 0)
            return number;
    }
    return first_number;
}

static void interrupt_call(int number)
{
    (void)number;
}

static void *watch(void *unused)
{
    int number = SIGINT;
    sigwait(&watched, &number);
    if (deferred)
        number = stop_and_wait(number);
    output_abandon_all();
    console_clear();
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &watched, NULL);
    raise(number);
    return unused;
}

bool signals_install(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigaction(INTERRUPT, &(struct sigaction){.sa_handler = interrupt_call}, NULL);

    sigemptyset(&watched);
    sigaddset(&watched, SIGINT);
    sigaddset(&watched, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup */
        sigaddset(&watched, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &watched, NULL);

    if (pipe2(stop_pipe, O_CLOEXEC) != 0)
        return FAIL("cannot watch for signals: %s", strerror(errno));
    pthread_t thread;
    int error = pthread_create(&thread, NULL, watch, NULL);
    if (error)
        return FAIL("cannot watch for signals: %s", strerror(error));
    pthread_detach(thread);
    return true;
}
