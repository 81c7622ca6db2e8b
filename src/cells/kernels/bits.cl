/* Doubles, for kernels that must not need them: the few operations that a query takes, done on the
 * bits. Most cards do these faster than they do double arithmetic. */

#define SIGN_BIT ((u64)1 << 63)
#define HIDDEN_BIT ((u64)1 << 52)
#define INFINITE_BITS ((u64)0x7ff << 52)

#ifdef NATIVE_COORDINATES

DEVICE coordinate widen(real value)
{
    return value;
}

#else

DEVICE bool bits_are_nan(u64 bits)
{
    return (bits & ~SIGN_BIT) > INFINITE_BITS;
}

/* An integer in the same order as the double, with the two zeroes equal. */
DEVICE i64 rank_of(u64 bits)
{
    i64 size = (i64)(bits & ~SIGN_BIT);
    return (bits & SIGN_BIT) != 0 ? -size : size;
}

DEVICE bool at_most(coordinate a, coordinate b)
{
    return rank_of(a) <= rank_of(b) && !bits_are_nan(a) && !bits_are_nan(b);
}

/* The biased exponent; a subnormal number has that of the smallest normal one. */
DEVICE int exponent_of(u64 bits)
{
    return max((int)(bits >> 52 & 0x7ff), 1);
}

/* The double in units of 2^(exponent - 1084), where `exponent` is at least its own. The nine spare
 * bits keep this exact unless the number is much smaller than that. */
DEVICE i64 aligned_to(u64 bits, int exponent)
{
    u64 digits = (bits & (HIDDEN_BIT - 1)) | ((bits & INFINITE_BITS) != 0 ? HIDDEN_BIT : 0);
    i64 size = (i64)(digits << 9 >> min(exponent - exponent_of(bits), 63));
    return (bits & SIGN_BIT) != 0 ? -size : size;
}

/* (a - b) * 2^shift, where b is finite. Converting the integer is the one rounding. */
DEVICE float shifted_difference(u64 a, u64 b, int shift)
{
    if ((a & INFINITE_BITS) == INFINITE_BITS)
        return bits_are_nan(a) ? NAN : (a & SIGN_BIT) != 0 ? -INFINITY : INFINITY;
    int exponent = max(exponent_of(a), exponent_of(b));
    float digits = (float)(aligned_to(a, exponent) - aligned_to(b, exponent));
    /* Two powers of two, as one may be out of a float's range. */
    int power = max(-252, min(exponent - 1084 + shift, 254));
    float first = float_of_bits((u32)(power / 2 + 127) << 23);
    float second = float_of_bits((u32)(power - power / 2 + 127) << 23);
    return digits * first * second;
}

DEVICE real scaled_difference(GLOBAL const struct frame *frame, coordinate a, coordinate b)
{
    return shifted_difference(a, b, frame->exponent);
}

DEVICE void direction_of(const coordinate *vector, float *direction)
{
    int largest = max(exponent_of(vector[0]), max(exponent_of(vector[1]), exponent_of(vector[2])));
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        direction[axis] = shifted_difference(vector[axis], 0, 1022 - largest);
}

DEVICE real real_of(coordinate value)
{
    return shifted_difference(value, 0, 0);
}

DEVICE coordinate widen(real value)
{
    u32 bits = bits_of_float(value);
    u64 sign = (u64)(bits >> 31) << 63;
    u32 size = bits & 0x7fffffff;
    if (size == 0)
        return sign;
    if (size >= 0x7f800000)
        return sign | INFINITE_BITS | (u64)size << 29;
    u32 shift = max(leading_zeros(size), 8U) - 8; /* that makes a subnormal number normal */
    return sign | (((u64)size << shift << 29) + ((u64)(1023 - 127 - shift) << 52));
}

#endif
