#include "formats/io/source.h"

#include "console.h"
#include "failure.h"
#include "formats/io/output.h"
#include "signals.h"
#include "smaller.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIPE_BYTES (1 << 20)
#define GATHER_SECONDS 0.02 /* how long a slow pipe may take to fill a block */

static bool cannot_read(const source *from)
{
    return FAIL("%s: cannot read: %s", from->name, strerror(errno));
}

bool source_open(const char *path, source *from)
{
    bool standard = strcmp(path, "-") == 0;
    from->name = standard ? "standard input" : path;
    from->descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    from->open = from->descriptor >= 0;
    struct stat status;
    if (!from->open || fstat(from->descriptor, &status) != 0)
        return FAIL("%s: cannot open: %s; check the path", from->name, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return FAIL("%s: this is a folder; name a recording in it", from->name);
    if (isatty(from->descriptor))
        return FAIL("%s: this is a terminal; pipe samples in, or name a file", from->name);

    from->size = -1;
    if (S_ISREG(status.st_mode))
        from->size = status.st_size - lseek(from->descriptor, 0, SEEK_CUR);
#ifdef F_SETPIPE_SZ
    if (S_ISFIFO(status.st_mode)) /* a radio that cannot wait gets more slack */
        fcntl(from->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
#endif
    return output_protect(path);
}

bool source_open_member(const char *path, const char *member, source *from)
{
    from->name = path;
    return output_protect(path) && archive_member_open(path, member, &from->member, &from->size);
}

void source_close(source *from)
{
    if (from->open)
        close(from->descriptor);
    archive_member_close(from->member);
    *from = (source){0};
}

/* How many of `wanted` bytes to ask for; 0 if the input is slow or finished. After a request to
 * stop, what then lay in a pipe is still read: its writer counts that as delivered. */
static int64_t wait_for_bytes(source *from, int64_t wanted, double deadline)
{
    if (from->size >= 0 || from->member)
        return signals_stop_requested() ? 0 : wanted;
    if (signals_wait_readable(from->descriptor, deadline))
        return wanted;
    if (!signals_stop_requested())
        return 0;
    if (!from->stopping && ioctl(from->descriptor, FIONREAD, &from->last_bytes) != 0)
        from->last_bytes = 0;
    from->stopping = true;
    wanted = smaller(wanted, from->last_bytes);
    from->last_bytes -= (int)wanted;
    return wanted;
}

static bool read_some(source *from, uint8_t *target, int64_t wanted, int64_t *count)
{
    if (from->member) {
        bool ok = archive_member_read(from->member, target, wanted, count);
        from->ended = *count == 0;
        return ok;
    }
    ssize_t got = read(from->descriptor, target, (size_t)wanted);
    from->ended = got == 0;
    *count = got < 0 ? 0 : got;
    return got >= 0 || errno == EINTR || errno == EAGAIN || cannot_read(from);
}

static bool fill(source *from, uint8_t *target, int64_t least, int64_t most, int64_t *filled)
{
    double deadline = INFINITY;
    while (*filled < most && !from->ended) {
        if (*filled >= least && isinf(deadline))
            deadline = console_seconds() + GATHER_SECONDS;
        int64_t wanted = wait_for_bytes(from, most - *filled, deadline);
        if (wanted == 0)
            break;
        int64_t count;
        if (!read_some(from, target + *filled, wanted, &count))
            return false;
        *filled += count;
    }
    return true;
}

bool source_gather(source *from, void *target, int64_t least, int64_t most, int64_t *filled)
{
    int64_t before = *filled;
    int64_t taken = smaller(from->ahead_count, most - *filled);
    memcpy((uint8_t *)target + *filled, from->ahead, (size_t)taken);
    from->ahead_count -= taken;
    memmove(from->ahead, from->ahead + taken, (size_t)from->ahead_count);
    *filled += taken;
    bool ok = fill(from, target, least, most, filled);
    from->position += *filled - before;
    return ok;
}

bool source_peek(source *from, int64_t bytes, input *next)
{
    bool ok = fill(from, from->ahead, bytes, bytes, &from->ahead_count);
    size_t shown = (size_t)smaller(bytes, from->ahead_count);
    *next = (input){.name = from->name, .bytes = from->ahead, .size = shown};
    return ok;
}

bool source_rewind(source *from, int64_t position)
{
    if (lseek(from->descriptor, position - from->position - from->ahead_count, SEEK_CUR) < 0)
        return cannot_read(from);
    from->position = position;
    from->ahead_count = 0;
    from->ended = false;
    return true;
}

bool source_skip(source *from, int64_t bytes)
{
    if (source_can_rewind(from))
        return source_rewind(from, from->position + smaller(bytes, from->size - from->position));
    uint8_t dropped[4096];
    for (int64_t count = 1; bytes > 0 && count > 0; bytes -= count) {
        int64_t wanted = smaller(bytes, sizeof dropped);
        count = 0;
        if (!source_gather(from, dropped, wanted, wanted, &count))
            return false;
    }
    return true;
}
