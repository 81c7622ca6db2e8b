#include "formats/image/codec.h"

#include "failure.h"
#include "formats/io/npy.h"
#include "formats/io/path.h"

#include <inttypes.h>
#include <stdlib.h>

ferry_array image_packed(void *data, ferry_type type, int64_t count, int64_t height, int64_t width,
                         int64_t channels)
{
    int64_t sample = ferry_type_bytes(type);
    int64_t pixel = channels * sample;
    return (ferry_array){.data = data,
                         .type = type,
                         .rank = 4,
                         .shape = {count, height, width, channels},
                         .strides = {height * width * pixel, width * pixel, pixel, sample}};
}

bool image_check_claim(const input *file, int64_t height, int64_t width, double least_bytes)
{
    if ((double)file->size >= least_bytes)
        return true;
    return FAIL("%s: its header claims %" PRId64 "x%" PRId64
                " pixels, which %zu bytes cannot hold; copy or save it again",
                file->name, width, height, file->size);
}

static bool reserve(const image_sink *sink, int64_t bytes)
{
    return !sink->reserve || sink->reserve(sink->user, bytes);
}

bool image_allocate(const input *file, const image_sink *sink, ferry_type type, int64_t height,
                    int64_t width, int64_t channels, image_stack *stack)
{
    double bytes = (double)height * width * channels * ferry_type_bytes(type);
    if (bytes == 0)
        return FAIL("%s: the image has no pixels; save it again", file->name);
    if (height > IMAGE_MAX_SIDE || width > IMAGE_MAX_SIDE || bytes > IMAGE_MAX_BYTES)
        return FAIL("%s: an image of %" PRId64 "x%" PRId64
                    " pixels is beyond the limit of 64 GiB and 2^31 - 1 a side; cut it into parts",
                    file->name, width, height);
    if (!reserve(sink, (int64_t)bytes))
        return false;
    stack->storage = malloc((size_t)bytes);
    if (!stack->storage)
        return FAIL("%s: out of memory for %" PRId64 "x%" PRId64 " pixels; cut it into parts",
                    file->name, width, height);
    stack->pixels = image_packed(stack->storage, type, 1, height, width, channels);
    return true;
}

static void reverse_axis(ferry_array *pixels, int axis)
{
    pixels->data = (char *)pixels->data + (pixels->shape[axis] - 1) * pixels->strides[axis];
    pixels->strides[axis] = -pixels->strides[axis];
}

static void swap_y_and_x(int64_t *axes)
{
    int64_t y = axes[AXIS_Y];
    axes[AXIS_Y] = axes[AXIS_X];
    axes[AXIS_X] = y;
}

/* Only the view turns. Orientations 5 to 8 are 1 to 4 after a transposition. */
static void turn_upright(ferry_array *pixels, int orientation)
{
    if (orientation >= 5 && orientation <= 8) {
        swap_y_and_x(pixels->shape);
        swap_y_and_x(pixels->strides);
        orientation -= 4;
    }
    if (orientation == 2 || orientation == 3)
        reverse_axis(pixels, AXIS_X);
    if (orientation == 3 || orientation == 4)
        reverse_axis(pixels, AXIS_Y);
}

bool image_deliver(const image_sink *sink, bool was_read, image_stack stack, int orientation)
{
    if (!was_read) {
        free(stack.storage);
        return false;
    }
    turn_upright(&stack.pixels, orientation);
    return sink->take(sink->user, stack);
}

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
    bool ok = reserve(sink, (int64_t)file->size) && npy_parse(file, &npy) &&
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
    if (npy_recognise(file) || has_extension(file->name, ".npz"))
        return decode_npy(file, channels, sink);
    return FAIL("%s: does not start as a PNG, JPEG, TIFF or .npy file does; convert it to one",
                file->name);
}
