#include "formats/image/codec.h"

#include "failure.h"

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

bool image_reserve(const image_sink *sink, int64_t bytes)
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
    if (!image_reserve(sink, (int64_t)bytes))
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
