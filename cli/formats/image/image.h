/* Images from PNG, JPEG, TIFF, WebP, BMP, PNM and .npy files, which are told apart by their first
 * bytes. */
#ifndef CLI_FORMATS_IMAGE_IMAGE_H
#define CLI_FORMATS_IMAGE_IMAGE_H

#include "formats/io/element.h"
#include "formats/io/input.h"

/* The axes of image_stack.pixels. */
enum {
    AXIS_IMAGE,
    AXIS_Y,
    AXIS_X,
    AXIS_CHANNEL,
};

/* One or more images of one size, none of whose axes is empty. */
typedef struct image_stack {
    ferry_array pixels; /* [N, H, W, C] of a real type, upright, with every stride filled in */
    bool has_alpha;     /* in the last channel */
    void *storage;      /* to be freed; NULL if the pixels lie in the input's own bytes */
} image_stack;

/* Receives the images of one file, in order. Either function may return false to stop the reading,
 * which then fails without a message of its own. */
typedef struct image_sink {
    /* Told how much memory the next stack needs, before that is allocated. May be NULL. */
    bool (*reserve)(void *user, int64_t bytes);
    /* Owns the stack's storage from now on, whatever it returns. */
    bool (*take)(void *user, image_stack stack);
    void *user;
} image_sink;

/* An .npy array of three axes is one image if the last is at most 4 or is `channels`, and
 * otherwise a batch of grey ones. IMAGE_ANY_CHANNELS always makes it one image. */
enum {
    IMAGE_ANY_CHANNELS = 0
};
bool image_decode(const input *file, int64_t channels, const image_sink *sink);

/* Views of part of [N, H, W, C] pixels. */
static inline ferry_array image_slice(ferry_array pixels, int axis, int64_t first, int64_t count)
{
    pixels.data = (char *)pixels.data + first * pixels.strides[axis];
    pixels.shape[axis] = count;
    return pixels;
}

/* Sample (y, x, channel) of the first image. */
static inline double image_value(const ferry_array *pixels, int64_t y, int64_t x, int64_t channel)
{
    const int64_t *strides = pixels->strides;
    int64_t offset = y * strides[AXIS_Y] + x * strides[AXIS_X] + channel * strides[AXIS_CHANNEL];
    return ferry_element_value(pixels->type, (const char *)pixels->data + offset);
}

/* Describes packed, row-major pixels. */
ferry_array image_packed(void *data, ferry_type type, int64_t count, int64_t height, int64_t width,
                         int64_t channels);

/* The size of packed pixels. */
static inline int64_t image_packed_bytes(const ferry_array *pixels)
{
    return pixels->shape[AXIS_IMAGE] * pixels->strides[AXIS_IMAGE];
}

/* All the channels but alpha. */
static inline ferry_array image_colours(const image_stack *stack)
{
    int64_t channels = stack->pixels.shape[AXIS_CHANNEL] - stack->has_alpha;
    return image_slice(stack->pixels, AXIS_CHANNEL, 0, channels);
}

#endif
