#include "formats/radio/recording.h"

#include "console.h"
#include "failure.h"
#include "formats/io/npy.h"
#include "formats/io/output.h"
#include "formats/io/path.h"
#include "formats/radio/sigmf.h"
#include "formats/radio/wav.h"
#include "signals.h"
#include "smaller.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAGIC_BYTES = 12,
    SCRATCH_BYTES = 1 << 18, /* also the most that may come before a WAV file's samples */
    PIPED_HEADER_BYTES = 1 << 16,
    PIPE_BYTES = 1 << 20,
};

#define GATHER_SECONDS 0.02 /* how long a slow pipe may take to fill a block */

struct recording {
    recording_info info;
    const char *name;
    char *dataset; /* the path of a SigMF recording's samples */
    int descriptor;
    int64_t file_bytes; /* -1 for a pipe */
    int64_t bytes_read; /* of samples */
    bool ended;
    bool stopping;
    int last_bytes; /* in the pipe, still to be read while stopping */

    /* Bytes taken from the file but not yet given out: what came with the header, or a part of a
     * sample. */
    int64_t ahead_start;
    int64_t ahead_end;
    uint8_t ahead[SCRATCH_BYTES];
    uint8_t unconverted[SCRATCH_BYTES];
};

/* How many of `wanted` bytes to ask the file for; 0 if it is slow or finished. After a request to
 * stop, what then lay in a pipe is still read: its writer counts that as delivered. */
static int64_t wait_for_bytes(recording *source, int64_t wanted, double deadline)
{
    if (signals_wait_readable(source->descriptor, deadline))
        return wanted;
    if (!signals_stop_requested() || source->file_bytes >= 0)
        return 0;
    if (!source->stopping && ioctl(source->descriptor, FIONREAD, &source->last_bytes) != 0)
        source->last_bytes = 0;
    source->stopping = true;
    wanted = smaller(wanted, source->last_bytes);
    source->last_bytes -= (int)wanted;
    return wanted;
}

/* Adds to the `*filled` bytes at `target` until there are `most`, the file ends, or there are
 * `least` and the file has been slow. */
static bool gather(recording *source, uint8_t *target, int64_t least, int64_t most, int64_t *filled)
{
    double deadline = INFINITY;
    while (*filled < most && !source->ended) {
        if (*filled >= least && isinf(deadline))
            deadline = console_seconds() + GATHER_SECONDS;
        int64_t wanted = wait_for_bytes(source, most - *filled, deadline);
        if (wanted == 0)
            break;
        ssize_t count = read(source->descriptor, target + *filled, (size_t)wanted);
        if (count < 0 && (errno == EINTR || errno == EAGAIN))
            continue;
        if (count < 0)
            return FAIL("%s: cannot read: %s", source->name, strerror(errno));
        source->ended = count == 0;
        *filled += count;
    }
    return true;
}

static bool read_ahead(recording *source, int64_t bytes)
{
    return gather(source, source->ahead, bytes, bytes, &source->ahead_end);
}

static input bytes_ahead(const recording *source)
{
    return (input){.name = source->name, .bytes = source->ahead, .size = (size_t)source->ahead_end};
}

static bool open_samples(recording *source, const char *path)
{
    bool standard = strcmp(path, "-") == 0;
    source->name = standard ? "standard input" : path;
    source->descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (source->descriptor < 0 || fstat(source->descriptor, &status) != 0)
        return FAIL("%s: cannot open: %s; check the path", source->name, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return FAIL("%s: this is a folder; name a recording in it", source->name);
    if (isatty(source->descriptor))
        return FAIL("%s: this is a terminal; pipe samples in, or name a file", source->name);

    source->file_bytes = -1;
    if (S_ISREG(status.st_mode))
        source->file_bytes = status.st_size - lseek(source->descriptor, 0, SEEK_CUR);
#ifdef F_SETPIPE_SZ
    if (S_ISFIFO(status.st_mode)) /* a radio that cannot wait gets more slack */
        fcntl(source->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
#endif
    return output_protect(path);
}

static bool open_sigmf(recording *source, const char *path, sample_format format)
{
    char *metadata_path = sigmf_sibling(path, ".sigmf-meta");
    input metadata = {0};
    bool ok = (metadata_path || FAIL("out of memory")) && output_protect(metadata_path);
    if (ok && strcmp(path, metadata_path) != 0 && access(metadata_path, F_OK) != 0)
        ok = FAIL("%s: its metadata, %s, is missing; restore it, or give --format and --rate", path,
                  metadata_path);
    ok = ok && input_open(metadata_path, &metadata) &&
         sigmf_parse(&metadata, format, &source->info) &&
         sigmf_find_dataset(metadata_path, &source->info, &source->dataset) &&
         open_samples(source, source->dataset) &&
         sigmf_measure(metadata_path, source->file_bytes, &source->info);
    if (ok && source->info.first_byte > 0 &&
        lseek(source->descriptor, source->info.first_byte, SEEK_SET) < 0)
        ok = FAIL("%s: cannot skip its header: %s", source->name, strerror(errno));
    input_close(&metadata);
    free(metadata_path);
    return ok;
}

static bool read_wav_header(recording *source, sample_format format)
{
    if (!read_ahead(source, source->file_bytes < 0 ? PIPED_HEADER_BYTES : SCRATCH_BYTES))
        return false;
    input header = bytes_ahead(source);
    if (!wav_parse(&header, source->file_bytes, &source->info))
        return false;
    if (format.kind)
        console_warn("%s: this is a WAV file, so its header counts and not --format", source->name);
    source->ahead_start = source->info.first_byte;
    return true;
}

/* Raw samples have no header, so the magic of another format means a mistake. */
static bool refuse_containers(const input *start)
{
    if (npy_recognise(start))
        return FAIL("%s: this is a NumPy file; save raw samples with tofile()", start->name);
    if (has_extension(start->name, ".sigmf"))
        return FAIL("%s: this is a SigMF archive; unpack it with tar xf, and name its .sigmf-meta",
                    start->name);
    if (has_extension(start->name, ".gz") || has_extension(start->name, ".xz") ||
        has_extension(start->name, ".zst") || has_extension(start->name, ".zip"))
        return FAIL("%s: this is compressed; unpack it, or pipe the samples in as '-'",
                    start->name);
    return true;
}

static bool open_raw_or_wav(recording *source, const char *path, sample_format format)
{
    if (!open_samples(source, path) || !read_ahead(source, MAGIC_BYTES))
        return false;
    input start = bytes_ahead(source);
    if (wav_recognise(&start) || (has_extension(path, ".wav") && !format.kind))
        return read_wav_header(source, format);
    if (!refuse_containers(&start))
        return false;

    const char *dot = strrchr(path, '.');
    if (!format.kind && !(dot && sample_format_find(dot + 1, &format)))
        return FAIL("%s: cannot tell how its samples are stored; give --format cf32, ci16, ci8 or "
                    "cu8",
                    source->name);
    source->info.format = format;
    source->info.bytes = source->file_bytes;
    return true;
}

/* SigMF is named by either of its files or by their common stem. With --format, a dataset that
 * has lost its metadata is raw samples. */
static bool is_sigmf(const char *path, sample_format format)
{
    bool dataset = has_extension(path, ".sigmf-data");
    if (has_extension(path, ".sigmf-meta") || (dataset && !format.kind))
        return true;
    if (!dataset && (strcmp(path, "-") == 0 || access(path, F_OK) == 0))
        return false;
    char *metadata_path = sigmf_sibling(path, ".sigmf-meta");
    bool found = metadata_path && access(metadata_path, F_OK) == 0;
    free(metadata_path);
    return found;
}

bool recording_open(const char *path, sample_format format, recording **source)
{
    *source = calloc(1, sizeof **source);
    if (!*source)
        return FAIL("out of memory");
    (*source)->descriptor = -1;
    (*source)->info.center = NAN;
    if (is_sigmf(path, format) ? open_sigmf(*source, path, format)
                               : open_raw_or_wav(*source, path, format))
        return true;
    recording_close(*source);
    *source = NULL;
    return false;
}

void recording_close(recording *source)
{
    if (!source)
        return;
    if (source->descriptor >= 0)
        close(source->descriptor);
    json_decref(source->info.sigmf);
    free(source->dataset);
    free(source);
}

const recording_info *recording_get_info(const recording *source)
{
    return &source->info;
}

static void warn_of_short_end(const recording *source, int64_t spare_bytes)
{
    if (signals_stop_requested())
        return;
    if (spare_bytes > 0)
        console_warn("%s: it ends in part of a sample (%" PRId64 " of %" PRId64
                     " bytes), which is left out",
                     source->name, spare_bytes, sample_bytes(source->info.format));
    else if (source->bytes_read < source->info.bytes)
        console_warn("%s: it ends after %" PRId64 " of the %" PRId64 " bytes that were expected",
                     source->name, source->bytes_read, source->info.bytes);
}

static bool read_stored(recording *source, uint8_t *target, int64_t capacity, int64_t *count)
{
    int64_t unit = sample_bytes(source->info.format);
    int64_t most = capacity * unit;
    if (source->info.bytes >= 0)
        most = smaller(most, source->info.bytes - source->bytes_read);

    int64_t filled = smaller(most, source->ahead_end - source->ahead_start);
    memcpy(target, source->ahead + source->ahead_start, (size_t)filled);
    source->ahead_start += filled;
    if (!gather(source, target, unit, most, &filled))
        return false;

    *count = filled / unit;
    source->bytes_read += *count * unit;
    int64_t spare = filled % unit;
    if (*count == 0) {
        warn_of_short_end(source, spare);
    } else if (spare > 0) {
        memcpy(source->ahead, target + filled - spare, (size_t)spare);
        source->ahead_start = 0;
        source->ahead_end = spare;
    }
    return true;
}

bool recording_read(recording *source, void *samples, int64_t capacity, int64_t *count)
{
    sample_format format = source->info.format;
    if (sample_format_is_native(format))
        return read_stored(source, samples, capacity, count);

    capacity = smaller(capacity, SCRATCH_BYTES / sample_bytes(format));
    if (!read_stored(source, source->unconverted, capacity, count))
        return false;
    samples_convert(format, source->unconverted, *count, samples);
    return true;
}
