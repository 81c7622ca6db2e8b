#include "device/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

/* An entry is a file named by its key's hash, which holds this header, the data and the whole key.
 * So a collision is a miss too, and a driver is never given a damaged binary. */
typedef struct header {
    char magic[8];
    int64_t data_bytes;
    int64_t key_bytes;
    uint64_t data_hash;
} header;

enum {
    LARGEST_ENTRY = 256 << 20
};

/* FNV-1a. */
static uint64_t hash(const void *data, int64_t bytes)
{
    uint64_t value = 0xcbf29ce484222325U;
    for (int64_t i = 0; i < bytes; i++)
        value = (value ^ ((const uint8_t *)data)[i]) * 0x100000001b3U;
    return value;
}

static header header_for(const char *key, const void *data, int64_t bytes)
{
    return (header){.magic = {'f', 'e', 'r', 'r', 'y', 'c', '0', '1'},
                    .data_bytes = bytes,
                    .key_bytes = (int64_t)strlen(key),
                    .data_hash = hash(data, bytes)};
}

static bool entry_path(const char *key, const char *suffix, char path[PATH_MAX])
{
    const char *root = secure_getenv("FERRY_CACHE_DIR");
    const char *below = "";
    if (!root) {
        root = secure_getenv("XDG_CACHE_HOME");
        below = "/ferry";
        if (!root || *root != '/') {
            root = secure_getenv("HOME");
            below = "/.cache/ferry";
        }
    }
    return root && *root &&
           snprintf(path, PATH_MAX, "%s%s/%016" PRIx64 "%s", root, below,
                    hash(key, (int64_t)strlen(key)), suffix) < PATH_MAX;
}

static void *read_entry(FILE *file, const char *key, int64_t *bytes)
{
    struct stat status;
    header found;
    if (fstat(fileno(file), &status) != 0 || status.st_size > LARGEST_ENTRY ||
        fread(&found, sizeof found, 1, file) != 1)
        return NULL;
    int64_t body_bytes = status.st_size - (int64_t)sizeof found;
    *bytes = body_bytes - (int64_t)strlen(key);
    char *body = *bytes > 0 ? fy_alloc(body_bytes, 1) : NULL;
    if (body && fread(body, body_bytes, 1, file) == 1) {
        header expected = header_for(key, body, *bytes);
        if (!memcmp(&found, &expected, sizeof found) && !memcmp(body + *bytes, key, strlen(key)))
            return body;
    }
    fy_free(body);
    return NULL;
}

bool fy_cache_load(const char *key, void **data, int64_t *bytes)
{
    char path[PATH_MAX];
    FILE *file = entry_path(key, ".bin", path) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    *data = read_entry(file, key, bytes);
    fclose(file);
    return *data != NULL;
}

static void make_parent_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

static bool write_all(int file, const void *data, int64_t bytes)
{
    return write(file, data, bytes) == bytes;
}

bool fy_cache_store(const char *key, const void *data, int64_t bytes)
{
    char path[PATH_MAX];
    char temporary[PATH_MAX];
    if (!entry_path(key, ".bin", path) || !entry_path(key, ".XXXXXX", temporary))
        return false;
    make_parent_folders(path);
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return false;
    header head = header_for(key, data, bytes);
    bool written = write_all(file, &head, sizeof head) && write_all(file, data, bytes) &&
                   write_all(file, key, head.key_bytes);
    if (close(file) == 0 && written && rename(temporary, path) == 0)
        return true;
    unlink(temporary);
    return false;
}

bool fy_cache_try_lock(int *lock)
{
    char path[PATH_MAX];
    *lock = -1;
    if (!entry_path("lock", ".lock", path))
        return true;
    make_parent_folders(path);
    *lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (*lock < 0 || flock(*lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return true;
    close(*lock);
    *lock = -1;
    return false;
}

void fy_cache_unlock(int lock)
{
    if (lock < 0)
        return;
    flock(lock, LOCK_UN); /* closing is not enough if a child has inherited it */
    close(lock);
}
