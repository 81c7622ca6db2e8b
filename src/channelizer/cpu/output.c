#include "channelizer/cpu/output.h"

#include <string.h>

#include "base/checked.h"
#include "base/memory.h"

#define PATCH_VALUES 2048 /* that are encoded at a time, from the first-level cache */
#define PATCH_FRAMES 64

/* Some of the outputs in some of the frames. */
typedef struct patch {
    fy_fft_view spectra;     /* from its first frame */
    const int64_t *channels; /* of its outputs */
    bool in_order;           /* whether those follow one another */
    int64_t outputs;
    int64_t frames;
} patch;

/* Where a patch goes. The strides are in bytes. */
typedef struct place {
    char *data;
    int64_t output_stride;
    int64_t frame_stride;
} place;

/* The inner loop runs along whichever axis of the target is the denser. */
static void gather(patch from, place to)
{
    int64_t row_floats = 2 * from.spectra.transform_stride;
    if (to.output_stride == FY_SAMPLE_BYTES && from.outputs >= from.frames) {
        for (int64_t frame = 0; frame < from.frames; frame++) {
            const float *row = from.spectra.data + frame * row_floats;
            for (int64_t i = 0; i < from.outputs; i++)
                memcpy(to.data + frame * to.frame_stride + i * FY_SAMPLE_BYTES,
                       row + 2 * from.channels[i], FY_SAMPLE_BYTES);
        }
        return;
    }
    for (int64_t i = 0; i < from.outputs; i++) {
        const float *column = from.spectra.data + 2 * from.channels[i];
        for (int64_t frame = 0; frame < from.frames; frame++)
            memcpy(to.data + i * to.output_stride + frame * to.frame_stride,
                   column + frame * row_floats, FY_SAMPLE_BYTES);
    }
}

static void copy(fy_isa isa, patch from, place to)
{
    const struct fy_channelizer_filter_kernels *kernels =
        FY_ISA_PICK(fy_channelizer_filter_kernels, isa);
    if (from.in_order && to.frame_stride == FY_SAMPLE_BYTES &&
        to.output_stride % FY_SAMPLE_BYTES == 0 &&
        fy_min(from.frames, from.outputs) >= kernels->lanes)
        kernels->transpose(from.spectra.data + 2 * from.channels[0], from.spectra.transform_stride,
                           from.frames, from.outputs, (float *)to.data,
                           to.output_stride / FY_SAMPLE_BYTES);
    else
        gather(from, to);
}

/* `lines` of `length` values, which lie together in `source`. */
static int64_t encode_lines(fy_isa isa, fy_encoding encoding, const float *source, int64_t lines,
                            int64_t length, char *target, int64_t line_stride, int64_t stride)
{
    int64_t value_bytes = ferry_type_bytes(encoding.type);
    if (stride == value_bytes && line_stride == length * value_bytes)
        return fy_samples_encode(isa, encoding, source, lines * length, target);

    int64_t run = stride == value_bytes ? length : 1;
    int64_t clipped = 0;
    for (int64_t line = 0; line < lines; line++) {
        for (int64_t i = 0; i < length; i += run)
            clipped += fy_samples_encode(isa, encoding, source + 2 * (line * length + i), run,
                                         target + line * line_stride + i * stride);
    }
    return clipped;
}

/* Puts a patch in the target's order, and then encodes it. */
static int64_t encode_patch(fy_isa isa, fy_encoding encoding, patch from, place to)
{
    _Alignas(FY_ALIGNMENT) float values[2 * PATCH_VALUES];
    if (to.frame_stride == ferry_type_bytes(encoding.type)) {
        copy(isa, from, (place){(char *)values, from.frames * FY_SAMPLE_BYTES, FY_SAMPLE_BYTES});
        return encode_lines(isa, encoding, values, from.outputs, from.frames, to.data,
                            to.output_stride, to.frame_stride);
    }
    copy(isa, from, (place){(char *)values, FY_SAMPLE_BYTES, from.outputs * FY_SAMPLE_BYTES});
    return encode_lines(isa, encoding, values, from.frames, from.outputs, to.data, to.frame_stride,
                        to.output_stride);
}

static int64_t encode_in_patches(fy_isa isa, fy_encoding encoding, patch whole, place to)
{
    int64_t clipped = 0;
    for (int64_t frame = 0; frame < whole.frames; frame += PATCH_FRAMES) {
        patch part = whole;
        part.spectra.data += 2 * frame * whole.spectra.transform_stride;
        part.frames = fy_min(whole.frames - frame, PATCH_FRAMES);
        for (int64_t i = 0; i < whole.outputs; i += part.outputs) {
            part.channels = whole.channels + i;
            part.outputs = fy_min(whole.outputs - i, PATCH_VALUES / part.frames);
            place corner = to;
            corner.data += i * to.output_stride + frame * to.frame_stride;
            clipped += encode_patch(isa, encoding, part, corner);
        }
    }
    return clipped;
}

static int64_t encode_rows(fy_isa isa, fy_encoding encoding, patch from, place to)
{
    int64_t clipped = 0;
    for (int64_t frame = 0; frame < from.frames; frame++) {
        const float *row = from.spectra.data + 2 * frame * from.spectra.transform_stride;
        clipped +=
            fy_samples_encode(isa, encoding, row, from.outputs, to.data + frame * to.frame_stride);
    }
    return clipped;
}

int64_t fy_channelizer_output_write(fy_isa isa, const fy_spec *spec, const fy_piece *piece,
                                    fy_fft_view spectra, int64_t first, int64_t frames)
{
    const fy_selection *selection = piece->settings.selection;
    const int64_t *strides = piece->output.strides;
    patch from = {spectra, selection->channels, !selection->table, selection->count, frames};
    place to = {(char *)piece->output.data + first * strides[1], strides[0], strides[1]};
    if (fy_encoding_is_plain(spec->encoding)) {
        copy(isa, from, to);
        return 0;
    }
    if (from.in_order && to.output_stride == ferry_type_bytes(spec->encoding.type))
        return encode_rows(isa, spec->encoding, from, to);
    return encode_in_patches(isa, spec->encoding, from, to);
}
