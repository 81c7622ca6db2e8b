#include "tiles/convert.h"

#include "failure.h"

#include <math.h>

/* The narrowest type that the library searches and that holds these samples. */
static ferry_type searchable_type(ferry_type type)
{
    switch (type) {
    case FERRY_UINT8:
    case FERRY_UINT16:
        return type;
    case FERRY_INT8:
    case FERRY_INT16:
    case FERRY_FLOAT32:
        return FERRY_FLOAT32;
    default:
        return FERRY_FLOAT64;
    }
}

bool working_type_widen(working_type *working, ferry_type met)
{
    working_type before = *working;
    ferry_type needed = searchable_type(met);
    if (ferry_type_bytes(needed) > ferry_type_bytes(working->type))
        working->type = needed;
    working->has_16_bits |= met == FERRY_UINT16;
    return working->type != before.type || working->has_16_bits != before.has_16_bits;
}

/* ITU-R BT.601's weights in 65536ths. They sum to exactly one, so a grey stays itself. */
static double luma(const ferry_array *rgb, int64_t y, int64_t x)
{
    double value = (19595 * image_value(rgb, y, x, 0) + 38470 * image_value(rgb, y, x, 1) +
                    7471 * image_value(rgb, y, x, 2)) /
                   65536;
    return is_floating(rgb->type) ? value : floor(value + 0.5);
}

static void store(ferry_type type, void *element, double value)
{
    if (type == FERRY_UINT8)
        *(uint8_t *)element = (uint8_t)value;
    else if (type == FERRY_UINT16)
        *(uint16_t *)element = (uint16_t)value;
    else if (type == FERRY_FLOAT32)
        *(float *)element = (float)value;
    else
        *(double *)element = value;
}

static void convert_image(ferry_array source, double scale, ferry_array target)
{
    bool to_luma = source.shape[AXIS_CHANNEL] != target.shape[AXIS_CHANNEL];
    for (int64_t y = 0; y < target.shape[AXIS_Y]; y++) {
        for (int64_t x = 0; x < target.shape[AXIS_X]; x++) {
            char *pixel =
                (char *)target.data + y * target.strides[AXIS_Y] + x * target.strides[AXIS_X];
            for (int64_t c = 0; c < target.shape[AXIS_CHANNEL]; c++) {
                double value = to_luma ? luma(&source, y, x) : image_value(&source, y, x, c);
                store(target.type, pixel + c * target.strides[AXIS_CHANNEL], value * scale);
            }
        }
    }
}

bool convert_pixels(const ferry_array *source, working_type working, const ferry_array *target)
{
    if (source->type == target->type && source->shape[AXIS_CHANNEL] == target->shape[AXIS_CHANNEL])
        return succeeded(ferry_array_copy(source, target));

    double scale = working.has_16_bits && source->type == FERRY_UINT8 ? 257 : 1;
    for (int64_t n = 0; n < source->shape[AXIS_IMAGE]; n++)
        convert_image(image_slice(*source, AXIS_IMAGE, n, 1), scale,
                      image_slice(*target, AXIS_IMAGE, n, 1));
    return true;
}

ferry_array repeat_grey(ferry_array grey, int64_t channels)
{
    if (channels == 1)
        return grey;
    grey.shape[AXIS_CHANNEL] = channels;
    grey.strides[AXIS_CHANNEL] = 0;
    return grey;
}

ferry_array as_query(ferry_array pixels)
{
    const int64_t *shape = pixels.shape;
    const int64_t *strides = pixels.strides;
    return (ferry_array){.data = pixels.data,
                         .type = pixels.type,
                         .rank = 3,
                         .shape = {shape[AXIS_Y], shape[AXIS_X], shape[AXIS_CHANNEL]},
                         .strides = {strides[AXIS_Y], strides[AXIS_X], strides[AXIS_CHANNEL]}};
}
