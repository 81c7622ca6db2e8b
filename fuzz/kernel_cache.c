/* The file of a cached kernel. Its contents are a driver's to read, so Ferry's promise is that a
 * load gives what was stored, or nothing. */
#include "base/memory.h"
#include "device/cache.h"
#include "fuzz.h"

#include <glob.h>
#include <limits.h>

static const char key[] = "kernel";

/* $FERRY_CACHE_DIR is this target's own, so the one entry there is the key's. */
static const char *entry_path(void)
{
    static glob_t found;
    if (found.gl_pathc == 0) {
        const char *folder = getenv("FERRY_CACHE_DIR");
        REQUIRE(folder && fy_cache_store(key, "binary", 6));
        char pattern[PATH_MAX];
        snprintf(pattern, sizeof pattern, "%s/*.bin", folder);
        REQUIRE(glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == 1);
    }
    return found.gl_pathv[0];
}

static void write_entry(const uint8_t *bytes, size_t size)
{
    remove(entry_path());
    FILE *file = fopen(entry_path(), "wb");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static void store(const void *data, int64_t bytes)
{
    remove(entry_path()); /* as a rename over a file waits for the disk */
    REQUIRE(fy_cache_store(key, data, bytes));
}

/* A hit must be the very file that storing its data makes. */
static void load_as_a_file(const uint8_t *bytes, size_t size)
{
    write_entry(bytes, size);
    void *data;
    int64_t data_bytes;
    if (!fy_cache_load(key, &data, &data_bytes))
        return;
    store(data, data_bytes);
    fy_free(data);
    input stored;
    REQUIRE(input_open(entry_path(), &stored));
    REQUIRE(stored.size == size && memcmp(stored.bytes, bytes, size) == 0);
    input_close(&stored);
}

static void load_as_contents(const uint8_t *bytes, size_t size)
{
    store(bytes, (int64_t)size);
    void *data;
    int64_t data_bytes;
    REQUIRE(fy_cache_load(key, &data, &data_bytes));
    REQUIRE(data_bytes == (int64_t)size && memcmp(data, bytes, size) == 0);
    fy_free(data);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    load_as_a_file(bytes, size);
    if (size > 0)
        load_as_contents(bytes, size);
    return 0;
}
