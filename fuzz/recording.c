/* A recording that is one file, read to its end: WAV, or a SigMF archive. */
#include "formats/radio/recording.h"
#include "console.h"
#include "fuzz.h"

#include <unistd.h>

#define MOST_SAMPLES (1 << 20) /* a compressed archive may hold any number */

/* Otherwise each input would stay on the list of files that no output may replace. */
bool __wrap_output_protect(const char *path);
bool __wrap_output_protect(const char *path)
{
    return path != NULL;
}

static void read_whole(recording *in)
{
    const recording_info *info = recording_get_info(in);
    REQUIRE(info->format.kind && info->rate >= 0 && recording_capture_count(info) > 0);
    float samples[2 * 100];
    int64_t total = 0;
    for (int64_t count = 1; count > 0; total += count)
        if (total > MOST_SAMPLES || !recording_read(in, samples, 100, &count))
            return;
    bool measured = strstr(FILE_NAME, ".wav") != NULL;
    REQUIRE(!measured || total == info->bytes / sample_bytes(info->format));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    console_set_quiet(true);
    char path[64];
    snprintf(path, sizeof path, "/tmp/ferry-fuzz-%d-%s", (int)getpid(), FILE_NAME);
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    recording *in;
    failure_record("none");
    if (recording_open(path, (sample_format){0}, &in))
        read_whole(in);
    else
        REQUIRE(strncmp(failure_message(), path, strlen(path)) == 0);
    recording_close(in);
    unlink(path);
    return 0;
}
