#include "formats/radio/pipes.h"

#include "console.h"
#include "failure.h"
#include "signals.h"
#include "smaller.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#define LIVE_BACKLOG_SECONDS 2.0
#define LEAST_BACKLOG_BYTES (1 << 16)
#define ALL_BACKLOG_BYTES (32 << 20) /* unless that leaves each less than the least */

#define STALL_SECONDS 1.0      /* a reader that takes nothing for this long has stalled */
#define CLOCK_TOLERANCE 1.001  /* a radio's clock may be this fast */
#define GLANCE_MILLISECONDS 10 /* between looks for a new reader, or for a signal */

struct named_pipe {
    char *path;
    double rate;
    int descriptor; /* -1 while it has no reader */
    bool deserted;  /* it had one */
    bool finished;
    int64_t lost_bytes;

    /* A ring. Its end is that of a sample; its start need not be. */
    char *backlog;
    int64_t capacity;
    int64_t start;
    int64_t size;

    double behind_since;  /* when the backlog was last empty... */
    int64_t offered;      /* ...and the samples since */
    double last_progress; /* when the reader last took any, if that is later */
};

struct pipes {
    int64_t sample_bytes;
    bool live;
    struct pollfd *waits; /* the thread's: one for each pipe, and one for `wakeup` */
    int wakeup;
    bool running;
    pthread_t thread;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t progress;
    named_pipe *each;
    int64_t count;
    int64_t deserted;
    bool ending;
};

/* ---- One pipe, with the lock held ---- */

/* The reader keeps its place among I and Q, as it still gets the rest of a sample that it began. */
static void drop_backlog(const pipes *set, named_pipe *pipe)
{
    int64_t begun = pipe->size % set->sample_bytes;
    pipe->lost_bytes += pipe->size - begun;
    pipe->size = begun;
}

static void lose_reader(pipes *set, named_pipe *pipe)
{
    console_warn("%s: its reader has gone; the other channels go on", pipe->path);
    close(pipe->descriptor);
    pipe->descriptor = -1;
    pipe->deserted = true;
    pipe->lost_bytes += pipe->size;
    pipe->size = 0;
    set->deserted++;
}

/* False for any other failure than the lack of a reader. */
static bool look_for_reader(pipes *set, named_pipe *pipe)
{
    pipe->descriptor = open(pipe->path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (pipe->descriptor < 0)
        return errno == ENXIO;
    set->deserted -= pipe->deserted;
    pipe->deserted = false;
    return true;
}

/* Gives how many of the bytes the pipe took at once. */
static int64_t offer(pipes *set, named_pipe *pipe, const char *bytes, int64_t count)
{
    if (pipe->descriptor < 0)
        return 0;
    ssize_t taken = write(pipe->descriptor, bytes, (size_t)count);
    if (taken < 0 && errno != EAGAIN && errno != EINTR)
        lose_reader(set, pipe);
    if (taken > 0)
        pipe->last_progress = console_seconds();
    return taken > 0 ? taken : 0;
}

static void pass_backlog_on(pipes *set, named_pipe *pipe)
{
    for (int64_t taken = 1; taken > 0 && pipe->size > 0;) {
        taken = offer(set, pipe, pipe->backlog + pipe->start,
                      smaller(pipe->size, pipe->capacity - pipe->start));
        pipe->start = (pipe->start + taken) % pipe->capacity;
        pipe->size -= taken;
    }
}

static void add_to_backlog(named_pipe *pipe, const char *bytes, int64_t count)
{
    int64_t end = (pipe->start + pipe->size) % pipe->capacity;
    int64_t before_turn = smaller(count, pipe->capacity - end);
    memcpy(pipe->backlog + end, bytes, (size_t)before_turn);
    memcpy(pipe->backlog, bytes + before_turn, (size_t)(count - before_turn));
    pipe->size += count;
}

/* ---- The thread ---- */

/* Serves every pipe, and gives the timeout for the poll that it prepares. */
static int serve_all(pipes *set)
{
    int timeout = -1;
    for (int64_t i = 0; i < set->count; i++) {
        named_pipe *pipe = &set->each[i];
        if (pipe->descriptor < 0 && !pipe->finished)
            look_for_reader(set, pipe);
        pass_backlog_on(set, pipe);
        if (pipe->descriptor < 0)
            timeout = GLANCE_MILLISECONDS;
        set->waits[1 + i] = (struct pollfd){pipe->size > 0 ? pipe->descriptor : -1, POLLOUT, 0};
    }
    return timeout;
}

static void *serve(void *user)
{
    pipes *set = user;
    pthread_mutex_lock(&set->lock);
    while (!set->ending) {
        int timeout = serve_all(set);
        nfds_t count = (nfds_t)set->count + 1;
        pthread_cond_broadcast(&set->progress);
        pthread_mutex_unlock(&set->lock);

        set->waits[0] = (struct pollfd){set->wakeup, POLLIN, 0};
        poll(set->waits, count, timeout);
        eventfd_read(set->wakeup, &(eventfd_t){0});
        pthread_mutex_lock(&set->lock);
    }
    pthread_mutex_unlock(&set->lock);
    return NULL;
}

static void wake_thread(const pipes *set)
{
    eventfd_write(set->wakeup, 1);
}

/* ---- Waiting, with the lock held ---- */

static void await_progress(pipes *set)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += GLANCE_MILLISECONDS * 1000000L;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&set->progress, &set->lock, &until);
}

static bool has_stalled(const pipes *set, const named_pipe *pipe)
{
    return (set->live || signals_stop_requested()) &&
           console_seconds() - pipe->last_progress > STALL_SECONDS;
}

/* Whether the samples have been coming no faster than a radio would send them. A recording that is
 * piped in gains on the clock by a whole backlog while that fills. */
static bool keeps_real_time(const pipes *set, const named_pipe *pipe)
{
    int64_t gained = pipe->offered - pipe->capacity / set->sample_bytes / 2;
    double seconds = console_seconds() - pipe->behind_since;
    return set->live && (double)gained < CLOCK_TOLERANCE * seconds * pipe->rate;
}

static bool make_room(pipes *set, named_pipe *pipe, int64_t bytes)
{
    while (pipe->capacity - pipe->size < bytes) {
        if (!has_stalled(set, pipe) && !keeps_real_time(set, pipe)) {
            await_progress(set);
        } else if (!set->live) {
            return FAIL("%s: interrupted while waiting for its reader", pipe->path);
        } else {
            if (pipe->lost_bytes == 0)
                console_warn("%s: its reader is not keeping up, and loses samples; the other "
                             "channels go on",
                             pipe->path);
            drop_backlog(set, pipe);
        }
    }
    return true;
}

/* `count` is whole samples, and at most a quarter of the backlog. */
static bool write_part(pipes *set, named_pipe *pipe, const char *bytes, int64_t count)
{
    if (!make_room(set, pipe, count))
        return false;
    bool was_empty = pipe->size == 0;
    int64_t taken = was_empty ? offer(set, pipe, bytes, count) : 0;
    if (pipe->deserted) {
        pipe->lost_bytes += count;
        return true;
    }
    add_to_backlog(pipe, bytes + taken, count - taken);
    if (was_empty && taken < count) {
        pipe->behind_since = pipe->last_progress = console_seconds();
        pipe->offered = 0;
        wake_thread(set);
    }
    pipe->offered += count / set->sample_bytes;
    return true;
}

/* ---- The set ---- */

bool pipes_create(int64_t most, int64_t sample_bytes, bool live, pipes **set)
{
    pipes *made = *set = malloc(sizeof *made);
    if (!made)
        return FAIL("out of memory");
    *made = (pipes){
        .sample_bytes = sample_bytes,
        .live = live,
        .waits = calloc((size_t)most + 1, sizeof *made->waits),
        .each = calloc((size_t)most, sizeof *made->each),
        .wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&made->progress, &monotonic);
    pthread_condattr_destroy(&monotonic);
    if (!made->waits || !made->each)
        return FAIL("out of memory");
    int error = made->wakeup < 0 ? errno : pthread_create(&made->thread, NULL, serve, made);
    made->running = error == 0;
    return made->running || FAIL("cannot serve named pipes: %s", strerror(error));
}

bool pipes_add(pipes *set, const char *path, double rate, double share, named_pipe **added)
{
    double bytes = share * ALL_BACKLOG_BYTES;
    if (set->live && rate > 0)
        bytes = fmin(bytes, LIVE_BACKLOG_SECONDS * rate * (double)set->sample_bytes);
    int64_t capacity = (int64_t)fmax(LEAST_BACKLOG_BYTES, bytes);

    pthread_mutex_lock(&set->lock);
    named_pipe *pipe = *added = &set->each[set->count];
    *pipe = (named_pipe){.path = strdup(path),
                         .rate = rate,
                         .descriptor = -1,
                         .backlog = malloc((size_t)capacity),
                         .capacity = capacity};
    bool ok = ((pipe->path && pipe->backlog) || FAIL("out of memory")) &&
              (look_for_reader(set, pipe) || FAIL("%s: cannot write: %s", path, strerror(errno)));
    if (ok) {
        set->count++;
    } else {
        free(pipe->path);
        free(pipe->backlog);
    }
    pthread_mutex_unlock(&set->lock);
    wake_thread(set);
    return ok;
}

bool pipes_write(pipes *set, named_pipe *target, const void *samples, int64_t count)
{
    int64_t part = target->capacity / 4 / set->sample_bytes;
    bool ok = true;
    pthread_mutex_lock(&set->lock);
    bool was_deserted = target->deserted;
    for (int64_t done = 0; ok && done < count; done += part)
        ok = write_part(set, target, (const char *)samples + done * set->sample_bytes,
                        smaller(part, count - done) * set->sample_bytes);
    if (target->deserted && !was_deserted)
        wake_thread(set);
    pthread_mutex_unlock(&set->lock);
    return ok;
}

int64_t pipes_deserted(pipes *set)
{
    pthread_mutex_lock(&set->lock);
    int64_t deserted = set->deserted;
    pthread_mutex_unlock(&set->lock);
    return deserted;
}

/* A pipe closes as soon as it is done, since one reader may take the pipes one after another. */
static bool close_finished(pipes *set)
{
    bool all = true;
    for (named_pipe *pipe = set->each; pipe < set->each + set->count; pipe++) {
        if (pipe->finished)
            continue;
        if (pipe->size > 0 && !has_stalled(set, pipe)) {
            all = false;
            continue;
        }
        if (pipe->descriptor >= 0)
            close(pipe->descriptor);
        pipe->descriptor = -1;
        pipe->lost_bytes += pipe->size;
        pipe->size = 0;
        pipe->finished = true;
    }
    return all;
}

bool pipes_finish(pipes *set)
{
    pthread_mutex_lock(&set->lock);
    while (!close_finished(set))
        await_progress(set);
    pthread_mutex_unlock(&set->lock);

    bool ok = true;
    for (const named_pipe *pipe = set->each; pipe < set->each + set->count; pipe++) {
        int64_t lost = (pipe->lost_bytes + set->sample_bytes - 1) / set->sample_bytes;
        if (lost > 0 && (set->live || !ok))
            console_warn("%s: %" PRId64 " samples did not reach its reader", pipe->path, lost);
        else if (lost > 0)
            ok = FAIL("%s: %" PRId64 " samples did not reach its reader", pipe->path, lost);
    }
    return ok;
}

void pipes_destroy(pipes *set)
{
    if (!set)
        return;
    if (set->running) {
        pthread_mutex_lock(&set->lock);
        set->ending = true;
        pthread_mutex_unlock(&set->lock);
        wake_thread(set);
        pthread_join(set->thread, NULL);
    }
    for (int64_t i = 0; i < set->count; i++) {
        if (set->each[i].descriptor >= 0)
            close(set->each[i].descriptor);
        free(set->each[i].backlog);
        free(set->each[i].path);
    }
    if (set->wakeup >= 0)
        close(set->wakeup);
    free(set->each);
    free(set->waits);
    free(set);
}
