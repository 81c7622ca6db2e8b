/* Radio samples as they travel; job/samples.h is the same for the host, and gives the defines.
 *
 * A `wire` is one sample in the INPUT_ format, and a `decoded` is its value: a float where
 * REAL_INPUT is 1, and otherwise a float2. An `encoded` is one result in the OUTPUT_ format.
 */

/* ---- Input ---- */

#if defined(INPUT_RF32) || defined(INPUT_RI16) || defined(INPUT_RI8) || defined(INPUT_RU8)
#define REAL_INPUT 1
typedef float decoded;
#else
#define REAL_INPUT 0
typedef float2 decoded;
#endif

#if defined(INPUT_CF32) || defined(INPUT_RF32)
typedef decoded wire;
#elif defined(INPUT_CI16)
typedef u32 wire;
#elif defined(INPUT_RI8) || defined(INPUT_RU8)
typedef u8 wire;
#else
typedef u16 wire;
#endif

/* A power of two, so a filter gets the same bits if it scales its taps and not its samples. */
#if defined(INPUT_CI16) || defined(INPUT_RI16)
#define WIRE_UNIT (1 / 32768.0f)
#elif defined(INPUT_CI8) || defined(INPUT_RI8)
#define WIRE_UNIT (1 / 128.0f)
#else
#define WIRE_UNIT 1.0f
#endif

DEVICE float decode_unsigned(u32 byte)
{
    return (byte - 127.5f) * 0.00784313725490196f; /* 1 / 127.5 */
}

/* A sample's value in WIRE_UNITs. */
DEVICE decoded decode_in_units(wire sample)
{
#if defined(INPUT_CI16)
    return make_float2((float)(i16)sample, (float)((i32)sample >> 16));
#elif defined(INPUT_CI8)
    return make_float2((float)(i8)sample, (float)(i8)(sample >> 8));
#elif defined(INPUT_CU8)
    return make_float2(decode_unsigned(sample & 255), decode_unsigned(sample >> 8));
#elif defined(INPUT_RI16)
    return (float)(i16)sample;
#elif defined(INPUT_RI8)
    return (float)(i8)sample;
#elif defined(INPUT_RU8)
    return decode_unsigned(sample);
#else
    return sample;
#endif
}

DEVICE decoded decoded_times(decoded x, float factor)
{
#if REAL_INPUT
    return x * factor;
#else
    return make_float2(x.x * factor, x.y * factor);
#endif
}

DEVICE decoded decode(wire sample)
{
    return decoded_times(decode_in_units(sample), WIRE_UNIT);
}

DEVICE float2 decoded_as_complex(decoded x)
{
#if REAL_INPUT
    return make_float2(x, 0.0f);
#else
    return x;
#endif
}

/* ---- Output ---- */

#if defined(OUTPUT_CI16)
#define PART_BITS 16
typedef u32 encoded;
#elif defined(OUTPUT_CI8)
#define PART_BITS 8
typedef u16 encoded;
#else
typedef float2 encoded;
#endif

#ifdef PART_BITS

#define FULL_SCALE ((float)(1 << (PART_BITS - 1)))

DEVICE bool part_fits(float x)
{
    return x >= -FULL_SCALE - 0.5f && x < FULL_SCALE - 0.5f;
}

/* Adding 1.5 * 2^23 leaves the nearest integer in the low bits of the sum. */
DEVICE u32 encode_part(float x)
{
    float held = isnan(x) ? 0.0f : fmin(fmax(x, -FULL_SCALE), FULL_SCALE - 1);
    return bits_of_float(held + 12582912.0f) & ((1 << PART_BITS) - 1);
}

#endif

/* `scale` is fy_encoding's. Adds one to the item's own `clipped` if either part does not fit. */
DEVICE encoded encode(float2 y, float scale, u32 *clipped)
{
    y = make_float2(y.x * scale, y.y * scale);
#ifdef PART_BITS
    *clipped += part_fits(y.x) && part_fits(y.y) ? 0 : 1;
    return (encoded)(encode_part(y.x) | encode_part(y.y) << PART_BITS);
#else
    return y;
#endif
}

/* Adds an item's count to a total of 64 bits, whose low word is first. */
DEVICE void add_clipped(GLOBAL u32 *total, u32 clipped)
{
    if (clipped > 0 && atomic_add_u32(total, clipped) > ~clipped)
        atomic_add_u32(total + 1, 1);
}
