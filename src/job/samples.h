/* Radio samples as they travel: reading every format, and narrowing results to integers.
 * kernels/samples.cl is the same for devices, and gives the same bits.
 *
 * A real sample has one part and a complex one two, I and then Q. A part scales alike in both. */
#ifndef FY_JOB_SAMPLES_H
#define FY_JOB_SAMPLES_H

#include <ferry/program.h>

#include "base/isa.h"
#include "device/array.h"

#define FY_SAMPLE_BYTES ((int64_t)(2 * sizeof(float))) /* of a decoded complex sample */
#define FY_SAMPLE_FORMATS 8
#define FY_SAMPLE_FORMAT_NAMES "cf32, ci16, ci8, cu8, or the real float32, int16, int8 or uint8"

extern const ferry_source fy_source_job_samples;

/* ---- Formats ---- */

/* From 0 up to FY_SAMPLE_FORMATS, or -1 if samples cannot have this type. */
int fy_sample_format_index(ferry_type type);

static inline bool fy_is_sample_type(ferry_type type)
{
    return fy_sample_format_index(type) >= 0;
}

static inline bool fy_sample_is_real(ferry_type type)
{
    return type < FERRY_CF32;
}

static inline int64_t fy_sample_parts(ferry_type type)
{
    return fy_sample_is_real(type) ? 1 : 2;
}

/* samples.cl's WIRE_UNIT is 1 over this. */
int64_t fy_sample_units(ferry_type type);

/* The defines that samples.cl needs, such as "INPUT_CI16" and "OUTPUT_CF32". */
const char *fy_samples_input_define(ferry_type type);
const char *fy_samples_output_define(ferry_type type);

/* ---- Checks ---- */

/* Fails unless kernels on `device` can address a view, which they do in whole elements. */
ferry_status fy_samples_addressable(const ferry_array *view, const char *name,
                                    const ferry_device *device);

/* fy_array_view for a stream: it has one axis and a sample's type, and is addressable. */
ferry_status fy_samples_view(const ferry_array *samples, const char *name,
                             const ferry_device *device, ferry_array *view);

/* How results leave: each is multiplied by `scale`, and then an integer type rounds it to the
 * nearest value, with ties to even, and saturates. A NaN becomes 0, and counts as clipped. */
typedef struct fy_encoding {
    ferry_type type; /* FERRY_CF32, FERRY_CI16 or FERRY_CI8 */
    float scale;     /* the gain, times the type's full scale */
} fy_encoding;

/* Checks the options `output_format` and `gain`, whose zeroes mean cf32 and 1. */
ferry_status fy_encoding_read(ferry_type output_format, double gain, fy_encoding *encoding);

/* Whether it leaves results as they are. */
static inline bool fy_encoding_is_plain(fy_encoding encoding)
{
    return encoding.type == FERRY_CF32 && encoding.scale == 1;
}

/* ---- On the host ---- */

/* Writes a float for each part of `count` samples of a host view, from `first` on. */
void fy_samples_decode(fy_isa isa, const ferry_array *samples, int64_t first, int64_t count,
                       float *target);

/* Encodes `count` complex values, side by side. Gives how many had a part that clipped. */
int64_t fy_samples_encode(fy_isa isa, fy_encoding encoding, const float *source, int64_t count,
                          void *target);

/* The loops under those two, in samples_simd.c. */
struct fy_sample_loops {
    void (*decode)(const void *source, ferry_type type, int64_t parts, float *target);
    int64_t (*encode)(fy_encoding encoding, const float *source, int64_t count, void *target);
};

FY_ISA_DECLARE(struct fy_sample_loops, fy_sample_loops);

#endif
