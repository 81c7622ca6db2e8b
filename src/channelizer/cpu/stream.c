#include "channelizer/cpu/stream.h"

#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"

/* A sample's turn is that of its place in a stretch, times that of the stretch. Stretches start at
 * multiples of this in the stream, so the product is the same wherever the stream is cut. */
#define STRETCH 1024

static void write_phasor(uint64_t phase, float *phasor)
{
    double angle = 2 * M_PI * ldexp((double)phase, -64);
    phasor[0] = (float)cos(angle);
    phasor[1] = (float)-sin(angle);
}

ferry_status fy_channelizer_reader_init(fy_reader *reader, const fy_spec *spec, fy_isa isa)
{
    *reader = (fy_reader){.spec = spec, .isa = isa};
    if (spec->mix_step == 0)
        return FERRY_OK;
    reader->phasors = fy_alloc(STRETCH, FY_SAMPLE_BYTES);
    if (!reader->phasors)
        return FERRY_ERROR_MEMORY;
    for (uint64_t place = 0; place < STRETCH; place++)
        write_phasor(place * spec->mix_step, reader->phasors + 2 * place);
    return FERRY_OK;
}

static size_t bytes_of(const fy_reader *reader, int64_t samples)
{
    return (size_t)(samples * fy_spec_sample_bytes(reader->spec));
}

static void mix(const fy_reader *reader, int64_t position, int64_t count, float *samples)
{
    const struct fy_channelizer_filter_kernels *kernels =
        FY_ISA_PICK(fy_channelizer_filter_kernels, reader->isa);
    for (int64_t done = 0; done < count;) {
        int64_t place = (position + done) % STRETCH;
        int64_t length = fy_min(count - done, STRETCH - place);
        float common[2];
        write_phasor(fy_spec_mix_phase(reader->spec, position + done - place), common);
        kernels->mix(samples + 2 * done, reader->phasors + 2 * place, common, length);
        done += length;
    }
}

static void make_complex(float *samples, int64_t count)
{
    for (int64_t i = count - 1; i >= 0; i--) {
        samples[2 * i + 1] = 0;
        samples[2 * i] = samples[i];
    }
}

static void read_piece(const fy_reader *reader, const fy_piece *piece, int64_t first, int64_t count,
                       float *target)
{
    if (piece->silent) {
        memset(target, 0, bytes_of(reader, count));
        return;
    }
    fy_samples_decode(reader->isa, &piece->samples, first, count, target);
    if (fy_sample_parts(piece->samples.type) < reader->spec->parts)
        make_complex(target, count);
    if (reader->phasors)
        mix(reader, piece->position + first, count, target);
}

static void read_stream(const fy_reader *reader, const fy_history *history, const fy_piece *piece,
                        int64_t first, int64_t end, float *target)
{
    int64_t parts = reader->spec->parts;
    while (first < end) {
        int64_t offset = first - piece->position;
        int64_t count = end - first;
        if (offset < 0) {
            const float *ring = ferry_buffer_native(history->ring);
            int64_t index = first & (history->size - 1);
            count = fy_min(count, fy_min(-offset, history->size - index));
            memcpy(target, ring + parts * index, bytes_of(reader, count));
        } else if (offset < piece->samples.shape[0]) {
            count = fy_min(count, piece->samples.shape[0] - offset);
            read_piece(reader, piece, offset, count, target);
        } else {
            memset(target, 0, bytes_of(reader, count));
        }
        first += count;
        target += parts * count;
    }
}

static bool needs_no_decoding(const fy_reader *reader, const fy_piece *piece)
{
    ferry_type floats = reader->spec->parts == 1 ? FERRY_FLOAT32 : FERRY_CF32;
    return piece->samples.type == floats && piece->samples.strides[0] == ferry_type_bytes(floats) &&
           !piece->silent && !reader->phasors;
}

const float *fy_channelizer_reader_view(const fy_reader *reader, const fy_history *history,
                                        const fy_piece *piece, fy_window *window, int64_t first,
                                        int64_t end)
{
    int64_t parts = reader->spec->parts;
    int64_t offset = first - piece->position;
    if (needs_no_decoding(reader, piece) && offset >= 0 &&
        offset + (end - first) <= piece->samples.shape[0])
        return (const float *)piece->samples.data + parts * offset;

    if (first < window->first || first >= window->end) {
        window->first = first;
        window->end = first;
    } else if (end - window->first > window->capacity) {
        memmove(window->samples, window->samples + parts * (first - window->first),
                bytes_of(reader, window->end - first));
        window->first = first;
    }
    read_stream(reader, history, piece, window->end, end,
                window->samples + parts * (window->end - window->first));
    window->end = fy_max(window->end, end);
    return window->samples + parts * (first - window->first);
}

void fy_channelizer_reader_remember(const fy_reader *reader, fy_history *history,
                                    const fy_piece *piece)
{
    float *ring = ferry_buffer_native(history->ring);
    int64_t count = piece->samples.shape[0];
    int64_t index = piece->position & (history->size - 1);
    int64_t before_wrap = fy_min(count, history->size - index);
    read_piece(reader, piece, 0, before_wrap, ring + reader->spec->parts * index);
    if (before_wrap < count)
        read_piece(reader, piece, before_wrap, count - before_wrap, ring);
}

void fy_channelizer_reader_refill(const fy_reader *reader, fy_history *history, fy_history older,
                                  int64_t position)
{
    int64_t parts = reader->spec->parts;
    float *ring = ferry_buffer_native(history->ring);
    const float *old_ring = older.ring ? ferry_buffer_native(older.ring) : ring;
    memset(ring, 0, bytes_of(reader, history->size));
    for (int64_t sample = position - older.size; sample < position; sample++)
        memcpy(ring + parts * (sample & (history->size - 1)),
               old_ring + parts * (sample & (older.size - 1)), bytes_of(reader, 1));
}
