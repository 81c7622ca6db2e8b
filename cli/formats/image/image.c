#include "formats/image/codec.h"

#include "failure.h"
#include "formats/io/npy.h"
#include "formats/io/path.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Adds the axes that `array` lacks. */
static ferry_array as_stack(const ferry_array *array, int64_t channels)
{
    int64_t last = array->shape[array->rank - 1];
    bool is_batch = array->rank == 4 || (array->rank == 3 && channels != IMAGE_ANY_CHANNELS &&
                                         last > 4 && last != channels);
    ferry_array pixels = image_packed(array->data, array->type, 1, 1, 1, 1);
    int first = is_batch ? AXIS_IMAGE : AXIS_Y;
    for (int axis = 0; axis < array->rank; axis++) {
        pixels.shape[first + axis] = array->shape[axis];
        pixels.strides[first + axis] = array->strides[axis];
    }
    return pixels;
}

static bool holds_images(const char *name, const npy_array *npy)
{
    if (npy->array.type == FERRY_CF32)
        return FAIL("%s: holds complex numbers; save real pixels", name);
    if (npy->array.rank < 2 || npy->array.rank > 4)
        return FAIL("%s: has %d axes; save [H,W], [H,W,C], [N,H,W] or [N,H,W,C]", name,
                    npy->array.rank);
    return npy->count > 0 || FAIL("%s: the array is empty; save one with pixels", name);
}

static bool decode_npy(const input *file, int64_t channels, const image_sink *sink)
{
    npy_array npy = {0};
    bool ok = image_reserve(sink, (int64_t)file->size) && npy_parse(file, &npy) &&
              holds_images(file->name, &npy);
    image_stack stack = {.storage = npy.converted};
    if (ok)
        stack.pixels = as_stack(&npy.array, channels);
    return image_deliver(sink, ok, stack, 1);
}

bool image_decode(const input *file, int64_t channels, const image_sink *sink)
{
    if (file->size == 0)
        return FAIL("%s: the file is empty; copy or save it again", file->name);
    if (input_starts_with(file, "\x89PNG"))
        return image_decode_png(file, sink);
    if (input_starts_with(file, "\xff\xd8"))
        return image_decode_jpeg(file, sink);
    if (input_starts_with(file, "II") || input_starts_with(file, "MM"))
        return image_decode_tiff(file, sink);
    if (input_starts_with(file, "RIFF") && file->size >= 12 &&
        memcmp(file->bytes + 8, "WEBP", 4) == 0)
        return image_decode_webp(file, sink);
    if (input_starts_with(file, "BM"))
        return image_decode_bmp(file, sink);
    if (file->size >= 2 && file->bytes[0] == 'P' && file->bytes[1] >= '1' && file->bytes[1] <= '7')
        return image_decode_pnm(file, sink);
    if (npy_recognise(file) || has_extension(file->name, ".npz"))
        return decode_npy(file, channels, sink);
    return FAIL("%s: does not start as a PNG, JPEG, TIFF, WebP, BMP, PNM or .npy file does; "
                "convert it to one",
                file->name);
}
