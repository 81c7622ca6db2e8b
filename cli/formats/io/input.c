#include "formats/io/input.h"

#include "failure.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_to_end(int descriptor, input *file)
{
    size_t capacity = 0;
    for (;;) {
        if (file->size == capacity) {
            capacity = capacity ? 2 * capacity : 65536;
            uint8_t *grown = realloc((void *)file->bytes, capacity);
            if (!grown)
                return FAIL("%s: out of memory after %zu bytes; save it as a file first",
                            file->name, file->size);
            file->bytes = grown;
        }
        ssize_t count =
            read(descriptor, (uint8_t *)file->bytes + file->size, capacity - file->size);
        if (count == 0)
            return true;
        if (count < 0)
            return FAIL("%s: cannot read it: %s", file->name, strerror(errno));
        file->size += (size_t)count;
    }
}

static bool load(int descriptor, input *file)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return FAIL("%s: cannot read it: %s", file->name, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return FAIL("%s: this is a folder; name a file in it", file->name);
    /* /dev/zero has no end to read to. */
    if (S_ISCHR(status.st_mode) && descriptor != STDIN_FILENO)
        return FAIL("%s: this is a device; name a file or a pipe", file->name);

    if (S_ISREG(status.st_mode) && status.st_size > 0 && lseek(descriptor, 0, SEEK_CUR) == 0) {
        void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (bytes != MAP_FAILED) {
            file->bytes = bytes;
            file->size = (size_t)status.st_size;
            file->mapped = true;
            return true;
        }
        if (errno == ENOMEM)
            return FAIL("%s: its %lld bytes need more memory than there is; split it", file->name,
                        (long long)status.st_size);
    }
    return read_to_end(descriptor, file);
}

bool input_open(const char *path, input *file)
{
    bool standard = strcmp(path, "-") == 0;
    *file = (input){.name = standard ? "standard input" : path};
    int descriptor = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL("%s: cannot open it: %s; check the path", path, strerror(errno));

    bool ok = load(descriptor, file);
    if (!standard)
        close(descriptor);
    if (!ok)
        input_close(file);
    return ok;
}

void input_close(input *file)
{
    if (file->mapped)
        munmap((void *)file->bytes, file->size);
    else
        free((void *)file->bytes);
    *file = (input){.name = file->name};
}

bool input_starts_with(const input *file, const char *magic)
{
    size_t length = strlen(magic);
    return file->size >= length && memcmp(file->bytes, magic, length) == 0;
}
