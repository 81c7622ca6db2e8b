#include "formats/io/output.h"

#include "failure.h"
#include "formats/io/path.h"
#include "formats/io/stall.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

struct output {
    FILE *stream; /* NULL while it rests */
    char *name;
    char *target;    /* with links resolved; NULL if it is written in place */
    char *temporary; /* NULL unless that file exists, and then the output is in `unfinished` */
    bool replaces;
    LIST_ENTRY(output) link;
};

typedef struct known_file {
    SLIST_ENTRY(known_file) link;
    dev_t device;
    ino_t inode;
    char path[];
} known_file;

typedef SLIST_HEAD(file_list, known_file) file_list;

/* The lock is held while a name is made or removed, so that a signal finds the lists true. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, output) unfinished;
static file_list inputs;
static file_list new_folders; /* the deepest first */

static bool cannot_write(const output *out, int error)
{
    if (error == EINTR)
        return FAIL("%s: interrupted while waiting for its reader", out->name);
    if (error == EPIPE)
        return FAIL("%s: the reader closed the pipe before the end", out->name);
    const char *remedy = "";
    if (error == ENOSPC || error == EDQUOT || error == EFBIG)
        remedy = "; free some space or write elsewhere";
    else if (error == ENOENT)
        remedy = "; create its folder first";
    else if (error == EISDIR)
        remedy = "; name a file in it";
    return FAIL("%s: cannot write: %s%s", out->name, strerror(error ? error : EIO), remedy);
}

static bool remember(file_list *list, const char *path, const struct stat *status)
{
    size_t bytes = strlen(path) + 1;
    known_file *file = malloc(sizeof *file + bytes);
    if (!file)
        return FAIL("out of memory");
    file->device = status->st_dev;
    file->inode = status->st_ino;
    memcpy(file->path, path, bytes);
    SLIST_INSERT_HEAD(list, file, link);
    return true;
}

bool output_protect(const char *input_path)
{
    struct stat status;
    int error = strcmp(input_path, "-") ? stat(input_path, &status) : fstat(STDIN_FILENO, &status);
    if (error || !S_ISREG(status.st_mode))
        return true;
    pthread_mutex_lock(&lock);
    bool ok = remember(&inputs, input_path, &status);
    pthread_mutex_unlock(&lock);
    return ok;
}

static bool spares_inputs(const output *out, const struct stat *status)
{
    for (const known_file *file = SLIST_FIRST(&inputs); file; file = SLIST_NEXT(file, link))
        if (file->device == status->st_dev && file->inode == status->st_ino)
            return FAIL("%s: this would overwrite the input %s; choose another output", out->name,
                        file->path);
    return true;
}

/* A hidden name beside the target. It is the same for one target throughout a run, so two outputs
 * that name one file collide. */
static char *temporary_name(const char *target)
{
    static uint64_t run;
    if (!run)
        run = (uint64_t)time(NULL) << 22 | (uint64_t)getpid();
    const char *base = path_base(target);
    char *name;
    int length = asprintf(&name, "%.*s.%.64s.%" PRIx64 "-%lx.part", (int)(base - target), target,
                          base, run, crc32(0, (const Bytef *)base, (uInt)strlen(base)));
    return length < 0 ? NULL : name;
}

static bool open_temporary(output *out, const struct stat *replaced)
{
    if (replaced && access(out->name, W_OK) != 0)
        return cannot_write(out, errno);
    out->replaces = replaced != NULL;
    out->target = replaced ? realpath(out->name, NULL) : strdup(out->name);
    char *temporary = out->target ? temporary_name(out->target) : NULL;
    if (!temporary)
        return cannot_write(out, errno);

    out->stream = fopen(temporary, "wbxe");
    if (!out->stream) {
        int error = errno;
        free(temporary);
        if (error == EEXIST)
            return FAIL("%s: two outputs have this name; give each its own", out->name);
        return cannot_write(out, error);
    }
    out->temporary = temporary;
    LIST_INSERT_HEAD(&unfinished, out, link);
    if (replaced)
        fchmod(fileno(out->stream), (replaced->st_mode & 0777) | S_IWUSR);
    return true;
}

static bool open_stream(output *out, bool standard)
{
    struct stat status;
    if (standard ? fstat(STDOUT_FILENO, &status) : stat(out->name, &status))
        return !standard && errno == ENOENT ? open_temporary(out, NULL) : cannot_write(out, errno);
    if (!spares_inputs(out, &status))
        return false;
    if (S_ISREG(status.st_mode) && !standard)
        return open_temporary(out, &status);
    out->stream = standard ? stdout : NULL;
    return true;
}

/* A named pipe opens only once it has a reader, so the lock is not held. */
static bool open_in_place(output *out)
{
    waiter self;
    stall_begin(&self);
    out->stream = fopen(out->name, "wbe");
    return stall_end(&self, out->stream != NULL) || cannot_write(out, errno);
}

bool output_is_standard(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool output_is_stream(const char *path)
{
    struct stat status;
    return output_is_standard(path) ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

bool output_open(const char *path, output **out)
{
    bool standard = output_is_standard(path);
    *out = calloc(1, sizeof **out);
    if (!*out)
        return FAIL("out of memory");
    (*out)->name = strdup(standard ? "standard output" : path);

    pthread_mutex_lock(&lock);
    bool ok = (*out)->name ? open_stream(*out, standard) : FAIL("out of memory");
    pthread_mutex_unlock(&lock);
    ok = ok && ((*out)->stream || open_in_place(*out));
    if (!ok) {
        output_destroy(*out);
        *out = NULL;
    }
    return ok;
}

static bool wake(output *out)
{
    if (out->stream)
        return true;
    out->stream = fopen(out->temporary, "r+be");
    return (out->stream && fseeko(out->stream, 0, SEEK_END) == 0) || cannot_write(out, errno);
}

bool output_write(output *out, const void *data, size_t bytes)
{
    if (bytes == 0)
        return true;
    if (!wake(out))
        return false;
    waiter self;
    stall_begin(&self);
    return stall_end(&self, fwrite(data, 1, bytes, out->stream) == bytes) ||
           cannot_write(out, errno);
}

bool output_print(output *out, const char *format, ...)
{
    if (!wake(out))
        return false;
    va_list arguments;
    va_start(arguments, format);
    int length = vfprintf(out->stream, format, arguments);
    va_end(arguments);
    return length >= 0 || cannot_write(out, errno);
}

FILE *output_stream(output *out)
{
    return out->stream;
}

bool output_check(output *out)
{
    return !out->stream || !ferror(out->stream) || cannot_write(out, errno);
}

const char *output_name(const output *out)
{
    return out->name;
}

bool output_can_rewrite(const output *out)
{
    return out->temporary != NULL;
}

bool output_rewrite(output *out, int64_t offset, const void *data, size_t bytes)
{
    if (!output_can_rewrite(out))
        return FAIL("%s: this format needs a regular file, not a pipe or a device", out->name);
    if (!wake(out))
        return false;
    if (fseeko(out->stream, offset, SEEK_SET) != 0 ||
        fwrite(data, 1, bytes, out->stream) != bytes || fseeko(out->stream, 0, SEEK_END) != 0)
        return cannot_write(out, errno);
    return true;
}

bool output_flush(output *out)
{
    waiter self;
    stall_begin(&self);
    if (!stall_end(&self, !out->stream || fflush(out->stream) == 0))
        return cannot_write(out, errno);
    return output_check(out);
}

bool output_flush_standard(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return FAIL("standard output: cannot write: %s", strerror(errno));
    return true;
}

static bool close_stream(output *out)
{
    FILE *stream = out->stream;
    out->stream = NULL;
    if (stream && ferror(stream))
        __fpurge(stream); /* or closing would try the write again, and might wait again */
    return !stream || stream == stdout || fclose(stream) == 0;
}

bool output_rest(output *out)
{
    return output_flush(out) && (!out->temporary || close_stream(out) || cannot_write(out, errno));
}

bool output_cut_short(output *out, int64_t header_bytes, int64_t unit, int64_t *units)
{
    struct stat status;
    *units = 0;
    if (!out->temporary)
        return false;
    close_stream(out);
    if (stat(out->temporary, &status) != 0 || status.st_size < header_bytes)
        return false;
    *units = (status.st_size - header_bytes) / unit;
    return truncate(out->temporary, header_bytes + *units * unit) == 0;
}

static void forget_temporary(output *out)
{
    LIST_REMOVE(out, link);
    free(out->temporary);
    out->temporary = NULL;
}

static bool take_name(output *out)
{
    struct stat status;
    if (stat(out->target, &status) == 0 && !spares_inputs(out, &status))
        return false;
    if (rename(out->temporary, out->target) != 0)
        return cannot_write(out, errno);
    forget_temporary(out);
    return true;
}

bool output_commit(output *out)
{
    if (!output_flush(out))
        return false;
    /* An older file gives way only to bytes that are on the disk. */
    if (out->replaces && !(wake(out) && (fsync(fileno(out->stream)) == 0 || errno == EINVAL)))
        return cannot_write(out, errno);
    if (!close_stream(out))
        return cannot_write(out, errno);

    pthread_mutex_lock(&lock);
    bool ok = !out->temporary || take_name(out);
    pthread_mutex_unlock(&lock);
    return ok;
}

void output_destroy(output *out)
{
    if (!out)
        return;
    close_stream(out);
    pthread_mutex_lock(&lock);
    if (out->temporary) {
        unlink(out->temporary);
        forget_temporary(out);
    }
    pthread_mutex_unlock(&lock);
    free(out->target);
    free(out->name);
    free(out);
}

static bool make_one_folder(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) || FAIL("%s: this is a file; name a folder", path);
    if (mkdir(path, 0777) != 0 || stat(path, &status) != 0)
        return FAIL("%s: cannot create this folder: %s", path, strerror(errno));
    return remember(&new_folders, path, &status);
}

bool output_make_folder(const char *path)
{
    char *prefix = strdup(path);
    if (!prefix)
        return FAIL("out of memory");
    bool ok = true;
    pthread_mutex_lock(&lock);
    for (size_t end = 1; ok && path[end - 1]; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        prefix[end] = '\0';
        ok = make_one_folder(prefix);
        prefix[end] = path[end];
    }
    pthread_mutex_unlock(&lock);
    free(prefix);
    return ok;
}

void output_abandon_all(void)
{
    pthread_mutex_lock(&lock); /* for good: other threads must make nothing more */
    for (const output *out = LIST_FIRST(&unfinished); out; out = LIST_NEXT(out, link))
        unlink(out->temporary);
    for (const known_file *file = SLIST_FIRST(&new_folders); file; file = SLIST_NEXT(file, link))
        rmdir(file->path);
}
