/* CIE L*a*b* through Little CMS. */
#include "formats/image/codec.h"

#include "failure.h"
#include "smaller.h"

#include <lcms2.h>
#include <math.h>

#define RUN_PIXELS 256

static cmsCIELab decode(const ferry_array *pixels, bool icc, const uint8_t *pixel)
{
    double step = pixels->type == FERRY_UINT8 ? 1 : 256; /* of a and b */
    double parts[3];
    for (int64_t i = 0; i < 3; i++)
        parts[i] =
            ferry_element_value(pixels->type, pixel + i * pixels->strides[AXIS_CHANNEL]) / step;
    for (int i = 1; i < 3; i++)
        parts[i] -= icc ? 128 : parts[i] >= 128 ? 256 : 0;
    double lightest = icc ? 255 : 256 - 1 / step;
    return (cmsCIELab){100 * parts[0] / lightest, parts[1], parts[2]};
}

/* The result is no larger, so it can be written over what has been read. */
static void convert(cmsHTRANSFORM transform, bool icc, const ferry_array *pixels)
{
    int64_t channels = pixels->shape[AXIS_CHANNEL];
    int64_t count = pixels->shape[AXIS_Y] * pixels->shape[AXIS_X];
    uint8_t *target = pixels->data;
    for (int64_t first = 0; first < count; first += RUN_PIXELS) {
        int64_t run = smaller(RUN_PIXELS, count - first);
        const uint8_t *source = (uint8_t *)pixels->data + first * pixels->strides[AXIS_X];
        cmsCIELab colours[RUN_PIXELS];
        uint8_t rgb[RUN_PIXELS][3];
        for (int64_t i = 0; i < run; i++)
            colours[i] = decode(pixels, icc, source + i * pixels->strides[AXIS_X]);
        cmsDoTransform(transform, colours, rgb, (cmsUInt32Number)run);
        for (int64_t i = 0; i < run; i++, source += pixels->strides[AXIS_X]) {
            for (int64_t channel = 0; channel < channels; channel++) {
                double kept = ferry_element_value(pixels->type,
                                                  source + channel * pixels->strides[AXIS_CHANNEL]);
                *target++ = channel < 3
                                ? rgb[i][channel]
                                : (uint8_t)lround(pixels->type == FERRY_UINT8 ? kept : kept / 257);
            }
        }
    }
}

/* The file's white becomes sRGB's, whatever it is. */
bool image_convert_lab(const input *file, bool icc, ferry_array *pixels)
{
    cmsHPROFILE lab = cmsCreateLab4Profile(NULL);
    cmsHPROFILE srgb = cmsCreate_sRGBProfile();
    cmsHTRANSFORM transform = lab && srgb ? cmsCreateTransform(lab, TYPE_Lab_DBL, srgb, TYPE_RGB_8,
                                                               INTENT_RELATIVE_COLORIMETRIC, 0)
                                          : NULL;
    cmsCloseProfile(lab);
    cmsCloseProfile(srgb);
    if (!transform)
        return FAIL("%s: out of memory", file->name);
    convert(transform, icc, pixels);
    cmsDeleteTransform(transform);
    *pixels = image_packed(pixels->data, FERRY_UINT8, 1, pixels->shape[AXIS_Y],
                           pixels->shape[AXIS_X], pixels->shape[AXIS_CHANNEL]);
    return true;
}
