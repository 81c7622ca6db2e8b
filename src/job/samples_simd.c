#include "base/simd.h"
#include "job/samples.h"

#define VALUES (FY_LANES / 2) /* complex ones in a vector */

/* Adding this to a small number leaves its nearest integer in the low bits of the sum. */
#define ROUNDER 0x1.8p23F

typedef int8_t bytes __attribute__((vector_size(FY_LANES)));
typedef int16_t shorts __attribute__((vector_size(2 * FY_LANES)));
typedef uint64_t pairs __attribute__((vector_size(FY_VECTOR_BYTES)));

/* ---- Decoding. The compiler vectorises these as they stand. ---- */

static void decode_int16(const int16_t *restrict source, int64_t parts, float *restrict target)
{
    for (int64_t i = 0; i < parts; i++)
        target[i] = (float)source[i] * 0x1p-15F;
}

static void decode_int8(const int8_t *restrict source, int64_t parts, float *restrict target)
{
    for (int64_t i = 0; i < parts; i++)
        target[i] = (float)source[i] * 0x1p-7F;
}

static void decode_uint8(const uint8_t *restrict source, int64_t parts, float *restrict target)
{
    for (int64_t i = 0; i < parts; i++)
        target[i] = ((float)source[i] - 127.5F) * (1 / 127.5F);
}

static void decode(const void *source, ferry_type type, int64_t parts, float *target)
{
    if (type == FERRY_CI16 || type == FERRY_INT16)
        decode_int16(source, parts, target);
    else if (type == FERRY_CI8 || type == FERRY_INT8)
        decode_int8(source, parts, target);
    else if (type == FERRY_CU8 || type == FERRY_UINT8)
        decode_uint8(source, parts, target);
    else
        memcpy(target, source, (size_t)parts * sizeof *target);
}

/* ---- Encoding ---- */

/* Rounds to integers from -full up to full, and counts each value with a part outside them. */
FY_INLINE fy_i32v saturate(fy_f32v x, int32_t full, pairs *clipped)
{
    float lowest = (float)-full - 0.5F;
    float limit = (float)full - 0.5F;
    fy_i32v inside = (x >= lowest) & (x < limit);
    fy_i32v rounded = (fy_i32v)((fy_u32v)(x + ROUNDER) - (fy_u32v)fy_splat(ROUNDER));
    pairs outside = (pairs)~inside;
    *clipped += (outside | outside >> 32) & 1;
    return (inside & rounded) | ((x >= limit) & (full - 1)) | ((x < lowest) & -full);
}

/* `count` values, which are a vector's or fewer, with parts of `part_bytes`. */
FY_INLINE void encode_vector(const float *source, int64_t count, float scale, size_t part_bytes,
                             char *target, pairs *clipped)
{
    size_t parts = 2 * (size_t)count;
    fy_f32v x = fy_splat(0);
    memcpy(&x, source, parts * sizeof *source);
    x *= scale;
    if (part_bytes == sizeof(float)) {
        memcpy(target, &x, parts * sizeof(float));
        return;
    }
    int32_t full = part_bytes == sizeof(int16_t) ? 32768 : 128;
    shorts wide = __builtin_convertvector(saturate(x, full, clipped), shorts);
    bytes narrow = __builtin_convertvector(wide, bytes);
    if (part_bytes == sizeof(int16_t))
        memcpy(target, &wide, parts * sizeof(int16_t));
    else
        memcpy(target, &narrow, parts * sizeof(int8_t));
}

FY_INLINE int64_t encode_as(const float *source, int64_t count, float scale, size_t part_bytes,
                            char *target)
{
    pairs clipped = {0};
    for (; count >= VALUES; count -= VALUES, source += FY_LANES, target += FY_LANES * part_bytes)
        encode_vector(source, VALUES, scale, part_bytes, target, &clipped);
    if (count > 0)
        encode_vector(source, count, scale, part_bytes, target, &clipped);

    int64_t total = 0;
    for (int lane = 0; lane < VALUES; lane++)
        total += (int64_t)clipped[lane];
    return total;
}

static int64_t encode(fy_encoding encoding, const float *source, int64_t count, void *target)
{
    if (encoding.type == FERRY_CI16)
        return encode_as(source, count, encoding.scale, sizeof(int16_t), target);
    if (encoding.type == FERRY_CI8)
        return encode_as(source, count, encoding.scale, sizeof(int8_t), target);
    return encode_as(source, count, encoding.scale, sizeof(float), target);
}

const struct fy_sample_loops FY_ISA_NAME(fy_sample_loops) = {.decode = decode, .encode = encode};
