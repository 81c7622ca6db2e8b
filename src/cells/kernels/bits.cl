/* Doubles, for kernels that must not need them: the few operations that a build or a query takes,
 * done on the bits, with the results that IEEE 754 gives. */

#define SIGN_BIT ((u64)1 << 63)
#define HIDDEN_BIT ((u64)1 << 52)
#define INFINITE_BITS ((u64)0x7ff << 52)

#ifdef NATIVE_COORDINATES

/* A device may take a subnormal float for 0, even as it converts it. */
DEVICE coordinate widen(float value)
{
    u32 bits = bits_of_float(value);
    if ((bits & 0x7f800000) != 0)
        return value;
    return (bits & 0x7fffff) * (bits >> 31 ? -0x1p-149 : 0x1p-149);
}

#else

DEVICE coordinate negated(coordinate value)
{
    return value ^ SIGN_BIT;
}

DEVICE coordinate magnitude_of(coordinate value)
{
    return value & ~SIGN_BIT;
}

DEVICE bool bits_are_nan(u64 bits)
{
    return magnitude_of(bits) > INFINITE_BITS;
}

/* An integer in the same order as the double, with the two zeroes equal. NaN ranks beyond the
 * infinity of its sign. */
DEVICE i64 rank_of(coordinate value)
{
    i64 size = (i64)magnitude_of(value);
    return (value & SIGN_BIT) != 0 ? -size : size;
}

DEVICE coordinate with_rank(i64 rank)
{
    return rank < 0 ? negated((u64)-rank) : (u64)rank;
}

DEVICE bool at_most(coordinate a, coordinate b)
{
    return rank_of(a) <= rank_of(b) && !bits_are_nan(a) && !bits_are_nan(b);
}

/* A finite double is its digits times 2^(exponent - 1075), apart from its sign. */
DEVICE int exponent_of(u64 bits)
{
    return max((int)(bits >> 52 & 0x7ff), 1);
}

DEVICE u64 digits_of(u64 bits)
{
    return (bits & (HIDDEN_BIT - 1)) | ((bits & INFINITE_BITS) != 0 ? HIDDEN_BIT : 0);
}

/* The exponent that frexp gives, but no less than -1022. */
DEVICE int binade_of(coordinate value)
{
    return magnitude_of(value) == 0 ? 0 : (int)(value >> 52 & 0x7ff) - 1022;
}

DEVICE coordinate power_of_two(int exponent)
{
    return (u64)(exponent + 1023) << 52;
}

DEVICE coordinate half_of(coordinate value)
{
    u64 size = magnitude_of(value);
    if (size >= 2 * HIDDEN_BIT)
        return value - HIDDEN_BIT;
    return (value & SIGN_BIT) | ((size >> 1) + (size & size >> 1 & 1));
}

/* Of finite numbers, rounded as IEEE 754 has it. The digits get nine spare bits, of which the last
 * records whether anything was shifted out. */
DEVICE coordinate sum_of(coordinate a, coordinate b)
{
    u64 large = magnitude_of(a) > magnitude_of(b) ? a : b;
    u64 small = a ^ b ^ large;
    int exponent = exponent_of(large);
    int gap = min(exponent - exponent_of(small), 63);
    u64 addend = digits_of(small) << 9;
    addend = addend >> gap | (u64)(addend >> gap << gap != addend);
    u64 sum = (digits_of(large) << 9) + (((a ^ b) & SIGN_BIT) != 0 ? -addend : addend);
    if (sum == 0)
        return 0;

    u32 upper = (u32)(sum >> 32);
    int zeros = (int)(upper != 0 ? leading_zeros(upper) : 32 + leading_zeros((u32)sum));
    int shift = min(zeros - 1, exponent);
    sum <<= shift;
    u64 size = ((u64)(exponent - shift) << 52) + ((sum + 511 + (sum >> 10 & 1)) >> 10);
    return (large & SIGN_BIT) | (size < INFINITE_BITS ? size : INFINITE_BITS);
}

/* (float)((a - b) * 2^shift), where b is finite. */
DEVICE float shifted_difference(coordinate a, coordinate b, int shift)
{
    if (b != 0 && magnitude_of(a) < INFINITE_BITS)
        a = sum_of(a, negated(b));
    /* Two powers of two, as one may be out of a float's range. */
    int power = max(-252, min(exponent_of(a) - 1075 + shift, 254));
    float first = float_of_bits((u32)(power / 2 + 127) << 23);
    float second = float_of_bits((u32)(power - power / 2 + 127) << 23);
    float size = (float)digits_of(a) * first * second;
    if (magnitude_of(a) >= INFINITE_BITS)
        size = bits_are_nan(a) ? NAN : INFINITY;
    return (a & SIGN_BIT) != 0 ? -size : size;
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

DEVICE coordinate widen(float value)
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
