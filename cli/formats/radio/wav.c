/* libsndfile reads the header only. The samples then take the path of raw ones: from a pipe too,
 * and to the device in the form in which they are stored. */
#include "formats/radio/wav.h"

#include "console.h"
#include "failure.h"
#include "formats/io/bytes.h"

#include <inttypes.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>

/* The start of a file, shown as that of an endless one, so that libsndfile reports the length that
 * the header claims and does not quietly trim it. */
typedef struct header_view {
    const input *start;
    sf_count_t position;
    size_t tells;
} header_view;

#define ENDLESS ((sf_count_t)1 << 60)

static sf_count_t view_length(void *user)
{
    (void)user;
    return ENDLESS;
}

/* libsndfile takes a chunk of nearly 4 GiB, which an endless file could hold, for a step back, and
 * may then go round for ever. It asks where it is on each round, so that is where it is stopped. */
static sf_count_t view_tell(void *user)
{
    header_view *view = user;
    if (++view->tells > view->start->size)
        view->position = ENDLESS;
    return view->position;
}

static sf_count_t view_seek(sf_count_t offset, int whence, void *user)
{
    header_view *view = user;
    sf_count_t origin = whence == SEEK_CUR ? view->position : whence == SEEK_END ? ENDLESS : 0;
    if (offset < -origin || offset > ENDLESS - origin)
        return -1;
    view->position = origin + offset;
    return view->position;
}

/* Running out of bytes jumps to the end, which is how libsndfile knows to stop. */
static sf_count_t view_read(void *target, sf_count_t wanted, void *user)
{
    header_view *view = user;
    sf_count_t left = (sf_count_t)view->start->size - view->position;
    sf_count_t count = left < 0 ? 0 : left < wanted ? left : wanted;
    if (count > 0)
        memcpy(target, view->start->bytes + view->position, (size_t)count);
    view->position = count < wanted ? ENDLESS : view->position + count;
    return count;
}

static bool read_format(const input *start, const SF_INFO *sound, sample_format *format)
{
    static const struct {
        int subtype;
        char kind;
        int part_bytes;
    } encodings[] = {
        {SF_FORMAT_PCM_U8, 'u', 1}, {SF_FORMAT_PCM_16, 'i', 2}, {SF_FORMAT_PCM_24, 'i', 3},
        {SF_FORMAT_PCM_32, 'i', 4}, {SF_FORMAT_FLOAT, 'f', 4},  {SF_FORMAT_DOUBLE, 'f', 8},
    };
    if (sound->channels != 2)
        return FAIL("%s: it has %d channel%s where IQ has 2; record I on the left and Q on the "
                    "right",
                    start->name, sound->channels, sound->channels == 1 ? "" : "s");
    for (size_t i = 0; i < sizeof encodings / sizeof *encodings; i++) {
        if (encodings[i].subtype == (sound->format & SF_FORMAT_SUBMASK)) {
            *format = (sample_format){encodings[i].kind, encodings[i].part_bytes,
                                      input_starts_with(start, "RIFX")};
            return true;
        }
    }
    return FAIL("%s: its samples are compressed; convert it to PCM or floating point", start->name);
}

/* Radio programs add an "auxi" chunk: two dates of 16 bytes, each starting with its year and
 * month, and then the centre frequency. Some put XML there instead, which has no such month. */
static void read_center(SNDFILE *file, double *center)
{
    uint8_t bytes[36];
    SF_CHUNK_INFO chunk = {.id = "auxi", .id_size = 4};
    SF_CHUNK_ITERATOR *found = sf_get_chunk_iterator(file, &chunk);
    if (!found || sf_get_chunk_size(found, &chunk) != 0 || chunk.datalen < sizeof bytes)
        return;
    memset(bytes, 0, sizeof bytes);
    chunk.data = bytes;
    chunk.datalen = sizeof bytes;
    if (sf_get_chunk_data(found, &chunk) != 0)
        return;
    uint64_t month = unsigned_from_bytes(bytes + 2, 2, false);
    uint64_t hertz = unsigned_from_bytes(bytes + 32, 4, false);
    if (month >= 1 && month <= 12 && hertz > 0)
        *center = (double)hertz;
}

/* A writer that cannot seek puts a length just under 2 or 4 GiB in the header. */
static bool is_placeholder(int64_t bytes)
{
    const int64_t slack = 8192;
    return (bytes > INT32_MAX - slack && bytes <= (int64_t)INT32_MAX + 1) ||
           (bytes > UINT32_MAX - slack && bytes <= UINT32_MAX) || bytes > ENDLESS / 2;
}

static bool check_length(const char *name, int64_t file_bytes, recording_info *info)
{
    if (file_bytes < 0) {
        if (info->bytes == 0 || is_placeholder(info->bytes))
            info->bytes = -1;
        return true;
    }
    int64_t held = file_bytes - info->first_byte;
    if (info->bytes == 0 && held > 0)
        console_warn("%s: its header was never finished; reading to the end of the file", name);
    if (info->bytes == 0 || is_placeholder(info->bytes))
        info->bytes = held;
    if (info->bytes - held >= sample_bytes(info->format))
        return FAIL("%s: its header claims %" PRId64 " bytes of samples, but it holds %" PRId64
                    "; to use those, pipe the file in as '-'",
                    name, info->bytes, held);
    /* More than any list of tags: a 32-bit length that wrapped round, or was last updated early. */
    const int64_t most_trailing_bytes = 1 << 20;
    if (held - info->bytes > most_trailing_bytes)
        console_warn("%s: %" PRId64 " bytes after the length in its header are left out", name,
                     held - info->bytes);
    return true;
}

static bool read_header(const input *start, recording_info *info)
{
    SF_VIRTUAL_IO access = {view_length, view_seek, view_read, NULL, view_tell};
    header_view view = {.start = start};
    SF_INFO sound = {0};
    SNDFILE *file = sf_open_virtual(&access, SFM_READ, &sound, &view);
    if (!file)
        return FAIL("%s: its WAV header is damaged (%s); record or export it again", start->name,
                    sf_strerror(NULL));

    bool ok = read_format(start, &sound, &info->format);
    if (ok && (sf_seek(file, 0, SEEK_SET) != 0 || view.position > (sf_count_t)start->size ||
               sound.frames < 0 || sound.frames > ENDLESS / sample_bytes(info->format)))
        ok = FAIL("%s: its WAV header is cut short; record or export it again", start->name);
    if (ok) {
        info->first_byte = view.position;
        info->bytes = sound.frames * sample_bytes(info->format);
        info->rate = sound.samplerate;
        read_center(file, &info->center);
    }
    sf_close(file);
    return ok;
}

/* libsndfile can also go round for ever inside a list of tags, where it asks the view nothing. No
 * tag is wanted, so such lists are renamed as padding. */
static void hide_tags(uint8_t *bytes, size_t size)
{
    static const char padding[4] = {'J', 'U', 'N', 'K'};
    for (size_t at = 0; at + 4 <= size; at++)
        if (memcmp(bytes + at, "LIST", 4) == 0 || memcmp(bytes + at, "INFO", 4) == 0)
            memcpy(bytes + at, padding, sizeof padding);
}

bool wav_parse(const input *start, int64_t file_bytes, recording_info *info)
{
    if (!wav_recognise(start))
        return FAIL("%s: it has no WAV header; if it holds raw samples, give --format",
                    start->name);
    uint8_t *bytes = malloc(start->size);
    if (!bytes)
        return FAIL("%s: out of memory", start->name);
    hide_tags(memcpy(bytes, start->bytes, start->size), start->size);
    bool ok = read_header(&(input){.name = start->name, .bytes = bytes, .size = start->size}, info);
    free(bytes);
    return ok && check_length(start->name, file_bytes, info);
}
