#include "job/samples.h"

#include <math.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/status.h"

#define MOST_GAIN 1e30    /* so that the scale is a normal float, as it is at 1 / MOST_GAIN */
#define STRIDED_BATCH 512 /* samples that are packed at a time */

static const struct {
    ferry_type type;
    const char *define;
} formats[FY_SAMPLE_FORMATS] = {
    {FERRY_CF32, "INPUT_CF32"}, {FERRY_CI16, "INPUT_CI16"},    {FERRY_CI8, "INPUT_CI8"},
    {FERRY_CU8, "INPUT_CU8"},   {FERRY_FLOAT32, "INPUT_RF32"}, {FERRY_INT16, "INPUT_RI16"},
    {FERRY_INT8, "INPUT_RI8"},  {FERRY_UINT8, "INPUT_RU8"},
};

int fy_sample_format_index(ferry_type type)
{
    for (int index = 0; index < FY_SAMPLE_FORMATS; index++) {
        if (formats[index].type == type)
            return index;
    }
    return -1;
}

int64_t fy_sample_units(ferry_type type)
{
    if (type == FERRY_CI16 || type == FERRY_INT16)
        return 32768;
    return type == FERRY_CI8 || type == FERRY_INT8 ? 128 : 1;
}

const char *fy_samples_input_define(ferry_type type)
{
    int index = fy_sample_format_index(type);
    return index < 0 ? "" : formats[index].define;
}

const char *fy_samples_output_define(ferry_type type)
{
    return type == FERRY_CI16 ? "OUTPUT_CI16" : type == FERRY_CI8 ? "OUTPUT_CI8" : "OUTPUT_CF32";
}

ferry_status fy_samples_addressable(const ferry_array *view, const char *name,
                                    const ferry_device *device)
{
    FY_TRY(fy_array_reachable(view, name, device));
    int64_t bytes = ferry_type_bytes(view->type);
    int64_t places = view->offset;
    for (int axis = 0; axis < view->rank; axis++)
        places |= view->strides[axis];
    if (view->buffer && (places % bytes != 0 || fy_array_start_alignment(view) < bytes))
        return FY_FAIL(
            FERRY_ERROR_UNSUPPORTED,
            "%s is resident, so its address, offset and strides must be multiples of %d bytes",
            name, (int)bytes);
    return FERRY_OK;
}

ferry_status fy_samples_view(const ferry_array *samples, const char *name,
                             const ferry_device *device, ferry_array *view)
{
    FY_TRY(fy_array_view(samples, name, view));
    FY_REQUIRE(fy_is_sample_type(view->type), "%s is %s; it must be " FY_SAMPLE_FORMAT_NAMES, name,
               ferry_type_name(view->type));
    FY_REQUIRE(view->rank == 1, "%s has %d axes; it must have one", name, (int)view->rank);
    return fy_samples_addressable(view, name, device);
}

ferry_status fy_encoding_read(ferry_type output_format, double gain, fy_encoding *encoding)
{
    ferry_type type = output_format ? output_format : FERRY_CF32;
    FY_REQUIRE(type == FERRY_CF32 || type == FERRY_CI16 || type == FERRY_CI8,
               "output_format must be cf32, ci16 or ci8");
    FY_REQUIRE(gain == 0 || (fabs(gain) <= MOST_GAIN && fabs(gain) >= 1 / MOST_GAIN),
               "gain is %g; its size must be from %g to %g", gain, 1 / MOST_GAIN, MOST_GAIN);
    double full_scale = (double)fy_sample_units(type);
    *encoding = (fy_encoding){type, (float)((gain != 0 ? gain : 1) * full_scale)};
    return FERRY_OK;
}

void fy_samples_decode(fy_isa isa, const ferry_array *samples, int64_t first, int64_t count,
                       float *target)
{
    const struct fy_sample_loops *loops = FY_ISA_PICK(fy_sample_loops, isa);
    int64_t parts = fy_sample_parts(samples->type);
    int64_t stride = samples->strides[0];
    if (stride == ferry_type_bytes(samples->type)) {
        loops->decode((const char *)samples->data + first * stride, samples->type, parts * count,
                      target);
        return;
    }

    _Alignas(FY_ALIGNMENT) char packed[STRIDED_BATCH * FY_SAMPLE_BYTES];
    for (int64_t done = 0; done < count; done += STRIDED_BATCH) {
        int64_t batch = fy_min(STRIDED_BATCH, count - done);
        ferry_array from = fy_array_slice(samples, 0, first + done, batch);
        ferry_array to = fy_array_packed(packed, from.type, 1, from.shape);
        fy_array_repack(&from, &to);
        loops->decode(packed, from.type, parts * batch, target + parts * done);
    }
}

int64_t fy_samples_encode(fy_isa isa, fy_encoding encoding, const float *source, int64_t count,
                          void *target)
{
    return FY_ISA_PICK(fy_sample_loops, isa)->encode(encoding, source, count, target);
}
