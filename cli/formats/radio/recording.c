/* The samples lie in runs, between which a container may have bytes of its own. */
#include "formats/radio/recording.h"

#include "console.h"
#include "failure.h"
#include "formats/io/npy.h"
#include "formats/io/path.h"
#include "formats/radio/recording_name.h"
#include "formats/radio/sigmf_files.h"
#include "formats/radio/wav.h"
#include "signals.h"
#include "smaller.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    SCRATCH_BYTES = 1 << 18,
    WIDEST_SAMPLE = 16,
};

struct recording {
    recording_info info;
    source from;
    /* Moves on to the next run, and gives its bytes; -1 after the last. */
    bool (*next_run)(recording *in, int64_t *bytes);
    wav_reader wav;
    sigmf_reader sigmf;

    int64_t run_left;   /* INT64_MAX if it goes on to the end; -1 after the last run */
    int64_t bytes_read; /* of samples */
    int64_t spare_count;
    uint8_t spare[WIDEST_SAMPLE]; /* the start of a sample whose rest has not come */
    uint8_t unconverted[SCRATCH_BYTES];
};

static bool next_raw_run(recording *in, int64_t *bytes)
{
    *bytes = in->from.position == 0 ? INT64_MAX : -1;
    return true;
}

static bool next_wav_run(recording *in, int64_t *bytes)
{
    return wav_next_run(&in->wav, bytes);
}

static bool next_sigmf_run(recording *in, int64_t *bytes)
{
    return sigmf_next_run(&in->sigmf, bytes);
}

/* Raw samples have no header, so the magic of another format means a mistake. */
static bool refuse_containers(const input *start)
{
    if (npy_recognise(start))
        return FAIL("%s: this is a NumPy file; save raw samples with tofile()", start->name);
    if (has_extension(start->name, ".gz") || has_extension(start->name, ".xz") ||
        has_extension(start->name, ".zst") || has_extension(start->name, ".zip"))
        return FAIL("%s: this is compressed; unpack it, or pipe the samples in as '-'",
                    start->name);
    return true;
}

static bool open_raw(recording *in, const char *path, sample_format format)
{
    const char *dot = strrchr(path, '.');
    if (format.kind || (dot && sample_format_find(dot + 1, &format)))
        in->info.format = format;
    recording_name_read(path, &in->info);
    in->info.bytes = in->from.size;
    in->next_run = next_raw_run;
    return in->info.format.kind ||
           FAIL("%s: cannot tell how its samples are stored; give --format cf32, ci16, ci8 or cu8",
                in->from.name);
}

static bool open_wav(recording *in, const char *path, sample_format format)
{
    if (!wav_open(&in->from, &in->info, &in->wav))
        return false;
    if (format.kind)
        console_warn("%s: this is a WAV file, so its header counts and not --format",
                     in->from.name);
    recording_name_read(path, &in->info);
    in->next_run = next_wav_run;
    return true;
}

static bool open_any(recording *in, const char *path, sample_format format)
{
    if (sigmf_is_named_by(path, format)) {
        in->next_run = next_sigmf_run;
        return sigmf_open(path, format, &in->from, &in->info, &in->sigmf);
    }
    input start;
    if (!source_open(path, &in->from) || !source_peek(&in->from, WAV_MAGIC_BYTES, &start))
        return false;
    bool is_wav = wav_recognise(&start) || (has_extension(path, ".wav") && !format.kind);
    if (!(is_wav ? open_wav(in, path, format)
                 : refuse_containers(&start) && open_raw(in, path, format)))
        return false;
    in->info.sigmf = json_pack("{s:[{s:i, s:s*}]}", "captures", "core:sample_start", 0,
                               "core:datetime", in->info.time[0] ? in->info.time : NULL);
    return in->info.sigmf || FAIL("%s: out of memory", in->from.name);
}

bool recording_open(const char *path, sample_format format, recording **opened)
{
    *opened = calloc(1, sizeof **opened);
    if (!*opened)
        return FAIL("out of memory");
    (*opened)->info.center = NAN;
    if (open_any(*opened, path, format))
        return true;
    recording_close(*opened);
    *opened = NULL;
    return false;
}

void recording_close(recording *in)
{
    if (!in)
        return;
    source_close(&in->from);
    json_decref(in->info.sigmf);
    free(in->sigmf.dataset);
    free(in);
}

const recording_info *recording_get_info(const recording *in)
{
    return &in->info;
}

static void warn_of_short_end(const recording *in)
{
    int64_t missing = in->run_left < WAV_WRAP_BYTES / 2 ? in->run_left : 0;
    if (signals_stop_requested())
        return;
    if (in->spare_count > 0)
        console_warn("%s: it ends in part of a sample (%" PRId64 " of %" PRId64
                     " bytes), which is left out",
                     in->from.name, in->spare_count, sample_bytes(in->info.format));
    else if (missing > 0 || in->bytes_read < in->info.bytes)
        console_warn("%s: it ends after %" PRId64 " of the %" PRId64 " bytes that were expected",
                     in->from.name, in->bytes_read,
                     missing > 0 ? in->bytes_read + missing : in->info.bytes);
}

/* Fills `target` from one run after another. A pipe is not asked for a new run while there are
 * samples to pass on, as its header may be slow to come. */
static bool gather_runs(recording *in, uint8_t *target, int64_t unit, int64_t most, int64_t *filled)
{
    while (*filled < most && in->run_left >= 0) {
        if (in->run_left == 0) {
            if (in->from.size < 0 && *filled >= unit)
                break;
            if (!in->next_run(in, &in->run_left))
                return false;
            continue;
        }
        int64_t before = *filled;
        int64_t end = before + smaller(most - before, in->run_left);
        if (!source_gather(&in->from, target, unit, end, filled))
            return false;
        in->bytes_read += *filled - before;
        in->run_left -= *filled - before;
        if (*filled < end)
            break;
    }
    return true;
}

static bool read_stored(recording *in, uint8_t *target, int64_t capacity, int64_t *count)
{
    int64_t unit = sample_bytes(in->info.format);
    int64_t filled = in->spare_count;
    memcpy(target, in->spare, (size_t)filled);
    if (!gather_runs(in, target, unit, capacity * unit, &filled))
        return false;
    *count = filled / unit;
    in->spare_count = filled % unit;
    memcpy(in->spare, target + *count * unit, (size_t)in->spare_count);
    if (*count == 0)
        warn_of_short_end(in);
    return true;
}

bool recording_read(recording *in, void *samples, int64_t capacity, int64_t *count)
{
    sample_format format = in->info.format;
    if (sample_format_is_native(format))
        return read_stored(in, samples, capacity, count);

    capacity = smaller(capacity, SCRATCH_BYTES / sample_bytes(format));
    if (!read_stored(in, in->unconverted, capacity, count))
        return false;
    samples_convert(format, in->unconverted, *count, samples);
    return true;
}
