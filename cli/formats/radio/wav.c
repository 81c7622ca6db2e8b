/* A WAV file is a list of chunks, each a name, a 32-bit length and a body. Radio programs bend that
 * in ways that audio libraries do not follow: a KiwiSDR writes a data chunk for every 512 samples,
 * and a long recording's length wraps round, or is never written. */
#include "formats/radio/wav.h"

#include "console.h"
#include "failure.h"
#include "formats/io/bytes.h"
#include "smaller.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    HEADING_BYTES = 8,
    BODY_BYTES = 40, /* the most that is wanted of any chunk but the samples */
    PCM = 1,
    FLOATING_POINT = 3,
    EXTENSIBLE = 0xfffe,
    /* After the samples, a longer chunk is taken for more samples that happen to spell a name... */
    LONGEST_TAGS = 1 << 24,
    /* ...and up to this many bytes that are no chunk, for padding to a disk's block. */
    LONGEST_PADDING = 4096,
};

typedef struct chunk {
    char name[5];
    int64_t length;
} chunk;

bool wav_recognise(const input *start)
{
    return start->size >= WAV_MAGIC_BYTES && memcmp(start->bytes + 8, "WAVE", 4) == 0 &&
           (input_starts_with(start, "RIFF") || input_starts_with(start, "RIFX") ||
            input_starts_with(start, "RF64") || input_starts_with(start, "BW64"));
}

static bool is(chunk heading, const char *name)
{
    return strcmp(heading.name, name) == 0;
}

static int64_t number_at(const wav_reader *wav, const uint8_t *bytes, int size)
{
    return (int64_t)(unsigned_from_bytes(bytes, size, wav->big_endian) & INT64_MAX);
}

static int64_t bytes_left(const source *from)
{
    return from->size < 0 ? INT64_MAX : from->size - from->position;
}

/* ---- The chunks that describe the samples ---- */

static bool read_format(wav_reader *wav, const uint8_t *body)
{
    const char *name = wav->from->name;
    int64_t encoding = number_at(wav, body, 2);
    int channels = (int)number_at(wav, body + 2, 2);
    int bits = (int)(number_at(wav, body + 14, 2) + 7) / 8 * 8; /* the low bits are padding */
    if (encoding == EXTENSIBLE)
        encoding = number_at(wav, body + 24, 4);
    if (encoding != PCM && encoding != FLOATING_POINT)
        return FAIL("%s: its samples are compressed; convert it to PCM or floating point", name);
    if (channels < 1 || channels > 2)
        return FAIL("%s: it has %d channels; record one of real samples, or I on the left and Q on "
                    "the right",
                    name, channels);
    /* Some writers keep 24 bits in a frame that has room for 32. */
    if (bits == 24 && number_at(wav, body + 12, 2) == 4 * (int64_t)channels)
        bits = 32;
    wav->info->rate = (double)number_at(wav, body + 4, 4);
    if (wav->info->rate == 0 ||
        (encoding == PCM ? bits < 8 || bits > 32 : bits != 32 && bits != 64))
        return FAIL("%s: its WAV header is damaged (%d bits at %.0f Hz); record or export it again",
                    name, bits, wav->info->rate);
    char kind = encoding == FLOATING_POINT ? 'f' : bits == 8 ? 'u' : 'i';
    wav->info->format = (sample_format){kind, bits, wav->big_endian, .real = channels == 1};
    return true;
}

/* Files that were joined may each have their own. */
static void note_center(wav_reader *wav, double hertz)
{
    if (hertz == 0)
        return;
    if (wav->center == 0)
        wav->info->center = hertz;
    else if (hertz != wav->center && !wav->quiet)
        console_warn("%s: byte %" PRId64 ": it is retuned to %.0f Hz, but is read as if it were "
                     "not; save each part on its own",
                     wav->from->name, wav->from->position, hertz);
    wav->center = hertz;
}

/* Two times of eight 16-bit numbers each, for the start and the end, and then the centre frequency.
 * Some programs put XML there instead, which has no such month. */
static void read_auxi(wav_reader *wav, const uint8_t *body)
{
    enum {
        YEAR,
        MONTH,
        WEEKDAY,
        DAY,
        HOUR,
        MINUTE,
        SECOND,
        MILLISECOND,
        PARTS
    };
    int time[PARTS];
    for (int64_t part = 0; part < PARTS; part++)
        time[part] = (int)unsigned_from_bytes(body + 2 * part, 2, false);
    if (time[MONTH] < 1 || time[MONTH] > 12)
        return;
    note_center(wav, (double)unsigned_from_bytes(body + 32, 4, false));
    if (!wav->info->time[0] && time[YEAR] <= 9999 && time[DAY] >= 1 && time[DAY] <= 31 &&
        time[HOUR] < 24 && time[MINUTE] < 60 && time[SECOND] <= 60 && time[MILLISECOND] < 1000)
        snprintf(wav->info->time, sizeof wav->info->time, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ",
                 time[YEAR], time[MONTH], time[DAY], time[HOUR], time[MINUTE], time[SECOND],
                 time[MILLISECOND]);
}

static bool read_body(wav_reader *wav, chunk heading)
{
    uint8_t body[BODY_BYTES] = {0};
    int64_t wanted = smaller(heading.length, BODY_BYTES);
    int64_t filled = 0;
    if (!source_gather(wav->from, body, wanted, wanted, &filled) ||
        !source_skip(wav->from, heading.length - filled))
        return false;
    if (is(heading, "ds64"))
        wav->long_length = number_at(wav, body + 8, 8);
    if (is(heading, "auxi") && filled >= 36)
        read_auxi(wav, body);
    if (!is(heading, "fmt ") || filled < wanted)
        return true;
    sample_format format = wav->info->format;
    double rate = wav->info->rate;
    if (!read_format(wav, body))
        return false;
    return wav->runs == 0 ||
           (rate == wav->info->rate && format.kind == wav->info->format.kind &&
            format.part_bits == wav->info->format.part_bits &&
            format.real == wav->info->format.real) ||
           FAIL("%s: byte %" PRId64 ": its format changes; save each part on its own",
                wav->from->name, wav->from->position);
}

/* ---- The list of chunks ---- */

/* After a run of samples there may be more, which the header does not count. Only in a finished
 * file can any chunk be believed. */
static bool could_be_samples(const wav_reader *wav, const uint8_t *name, chunk heading)
{
    bool believed = wav->finished && heading.length <= bytes_left(wav->from) - HEADING_BYTES;
    for (int i = 0; i < 4; i++)
        if (believed ? !isprint(name[i]) : !isalnum(name[i]) && name[i] != ' ' && name[i] != '_')
            return true;
    return !believed && !is(heading, "data") && heading.length > LONGEST_TAGS;
}

/* Looks at the next heading. Its name is empty if there is none, or if those bytes are no name. */
static bool peek_heading(wav_reader *wav, chunk *heading, input *next)
{
    *heading = (chunk){0};
    if (!source_peek(wav->from, HEADING_BYTES + wav->odd, next))
        return false;
    bool padded = wav->odd && next->size > 0 && !isalpha(next->bytes[0]);
    if (next->size < (size_t)HEADING_BYTES + padded)
        return true;
    const uint8_t *bytes = next->bytes + padded;
    memcpy(heading->name, bytes, 4);
    heading->name[0] = heading->name[0] ? heading->name[0] : '?';
    heading->length = number_at(wav, bytes + 4, 4);
    if (is(*heading, "RIFF")) /* files that were joined end to end */
        heading->length = 4;
    if (wav->runs > 0 && could_be_samples(wav, bytes, *heading)) {
        *heading = (chunk){0};
        return true;
    }
    wav->odd = heading->length % 2;
    return source_skip(wav->from, HEADING_BYTES + padded);
}

/* A writer that cannot seek puts a length just under 2 or 4 GiB in the header. */
static bool is_placeholder(int64_t bytes)
{
    const int64_t slack = 8192;
    return (bytes > INT32_MAX - slack && bytes <= (int64_t)INT32_MAX + 1) ||
           (bytes > UINT32_MAX - slack && bytes <= UINT32_MAX) || bytes > INT64_MAX / 16;
}

static bool measure_data(wav_reader *wav, int64_t claimed, int64_t *bytes)
{
    int64_t held = bytes_left(wav->from);
    if (claimed == UINT32_MAX && wav->long_length > 0)
        claimed = wav->long_length;
    wav->odd = claimed % 2;
    bool unwritten = is_placeholder(claimed) && (claimed > held || wav->from->size < 0);
    *bytes = unwritten ? INT64_MAX : claimed;
    if (unwritten || wav->runs > 0 || claimed - held < sample_bytes(wav->info->format))
        return true;
    return FAIL("%s: its header claims %" PRId64 " bytes of samples, but it holds %" PRId64
                "; to use those, pipe the file in as '-'",
                wav->from->name, claimed, held);
}

/* What follows the samples is no chunk. Unless it is a tag or padding, it is more samples: their
 * length has wrapped round, and is looked at again in another 4 GiB, or it was last written early.
 */
static int64_t measure_overrun(const wav_reader *wav, const input *next)
{
    int64_t held = next->size < HEADING_BYTES ? (int64_t)next->size : bytes_left(wav->from);
    if (held <= wav->odd)
        return -1;
    bool is_tag = input_starts_with(next, "ID3") || input_starts_with(next, "TAG");
    bool is_samples = !is_tag && (held > LONGEST_PADDING || !wav->has_samples);
    if (!wav->quiet && !is_samples)
        console_warn("%s: byte %" PRId64 ": what follows the samples is left out", wav->from->name,
                     wav->from->position);
    else if (!wav->quiet && held < WAV_WRAP_BYTES)
        console_warn("%s: its header was never finished; reading to the end of the file",
                     wav->from->name);
    return is_samples ? WAV_WRAP_BYTES : -1;
}

static bool find_run(wav_reader *wav, int64_t *bytes)
{
    for (bool after_samples = wav->runs > 0;; after_samples = false) {
        chunk heading;
        input next;
        if (!peek_heading(wav, &heading, &next))
            return false;
        if (!heading.name[0]) {
            *bytes = after_samples ? measure_overrun(wav, &next) : -1;
            if (!after_samples && wav->runs > 0 && next.size > HEADING_BYTES && !wav->quiet)
                console_warn("%s: byte %" PRId64 ": this is no chunk, so the rest is left out",
                             wav->from->name, wav->from->position);
            return true;
        }
        if (is(heading, "data")) {
            bool ok = measure_data(wav, heading.length, bytes);
            wav->runs++;
            wav->has_samples |= *bytes > 0;
            return ok;
        }
        if (!read_body(wav, heading))
            return false;
    }
}

bool wav_next_run(wav_reader *wav, int64_t *bytes)
{
    *bytes = wav->first_run;
    wav->first_run = -1;
    return *bytes >= 0 || find_run(wav, bytes);
}

/* Goes through a file's chunks once, for the length, and for an auxi chunk that comes late. */
static bool measure_file(wav_reader wav)
{
    int64_t start = wav.from->position;
    wav.quiet = true;
    wav.info->bytes = 0;
    for (int64_t bytes = 0; bytes >= 0;) {
        wav.info->bytes += smaller(bytes, bytes_left(wav.from));
        if (!source_skip(wav.from, bytes) || !wav_next_run(&wav, &bytes))
            return false;
    }
    return source_rewind(wav.from, start);
}

bool wav_open(source *from, recording_info *info, wav_reader *wav)
{
    input start;
    if (!source_peek(from, WAV_MAGIC_BYTES, &start))
        return false;
    if (!wav_recognise(&start))
        return FAIL("%s: it has no WAV header; if it holds raw samples, give --format", from->name);
    *wav =
        (wav_reader){.from = from, .info = info, .big_endian = input_starts_with(&start, "RIFX")};
    wav->finished = HEADING_BYTES + number_at(wav, start.bytes + 4, 4) == from->size;
    if (!source_skip(from, WAV_MAGIC_BYTES) || !find_run(wav, &wav->first_run))
        return false;
    if (wav->first_run < 0 || !info->format.kind)
        return FAIL("%s: its WAV header is cut short or out of order; record or export it again",
                    from->name);
    info->bytes = -1;
    return !source_can_rewind(from) || measure_file(*wav);
}
